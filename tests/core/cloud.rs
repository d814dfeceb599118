//! Random rows with copies and ties, and their distances by brute force.

use levelvote::{Index, Rows};
use proptest::prelude::*;

#[derive(Clone, Debug)]
pub struct Cloud {
    values: Vec<f64>,
    dim: usize,
}

/// The dimensions cover each back end: kiddo, the tree unrolled or quantised, and the cells.
pub fn clouds() -> impl Strategy<Value = Cloud> {
    let dims = prop::sample::select(&[1, 2, 3, 5, 6, 19, 24, 49][..]);
    let grids = prop::sample::select(&[1.0, 10.0, 1e12][..]);
    (dims, 2..600usize, grids, any::<u64>()).prop_map(|(dim, len, grid, seed)| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut values = Vec::new();
        for _ in 0..len {
            let centre = f64::from(rng.u8(..3)) * 5.0;
            values.extend((0..dim).map(|_| ((centre + 3.0 * rng.f64()) * grid).round() / grid));
        }
        Cloud { values, dim }
    })
}

impl Cloud {
    pub fn of(index: &Index) -> Self {
        Self { values: index.points().to_vec(), dim: index.dim() }
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.dim
    }

    pub fn iter(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks(self.dim)
    }

    pub fn rows(&self) -> Rows<'_> {
        Rows::from_f64(&self.values, self.dim).unwrap()
    }

    pub fn index(&self) -> Index {
        Index::build(self.rows(), None).unwrap().0
    }

    /// Up to `len` places, each as far from one row as from the next.
    pub fn midpoints(&self, len: usize) -> Self {
        let pairs = self.values.iter().zip(&self.values[self.dim..]).take(len * self.dim);
        Self { values: pairs.map(|(a, b)| (a + b) / 2.0).collect(), dim: self.dim }
    }

    pub fn squares_from(&self, query: &[f64]) -> Vec<f64> {
        self.iter().map(|row| row.iter().zip(query).map(|(a, b)| (a - b) * (a - b)).sum()).collect()
    }

    pub fn distances(&self) -> Vec<Vec<f64>> {
        self.iter().map(|row| self.squares_from(row).into_iter().map(f64::sqrt).collect()).collect()
    }
}
