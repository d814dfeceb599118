//! The k nearest neighbours.

use super::copies::Copies;
use crate::error::require;
use crate::points::squared_radius;
use crate::runtime::slots::Slots;
use crate::{Error, Index, NONE, Queries, Result, Rows};

/// The same number of neighbours for each query, nearest first, query after query.
#[derive(Clone, Debug, PartialEq)]
pub struct Neighbors {
    /// Infinite where there is no neighbour.
    pub distances: Vec<f64>,
    /// [`NONE`] where there is no neighbour.
    pub indices: Vec<u32>,
}

impl Neighbors {
    /// The `k` nearest other rows of each row. Copies of a row are its neighbours at distance 0.
    pub fn of_rows(rows: Rows, k: usize) -> Result<Self> {
        if k >= rows.len() {
            return Err(Error::TooFewRows { asked: k, weight: rows.len() as f64 });
        }
        let table = Table::new(rows.len(), k)?;
        let copies = Copies::build(rows)?;
        copies.index.each_nearest(Queries::All, k, f64::MAX, &|point, found| {
            if let Some(row) = copies.row_ahead_of(point) {
                table.0.prefetch(row * k..(row + 1) * k);
                table.1.prefetch(row * k..(row + 1) * k);
            }
            let own = copies.rows_of(point);
            for &row in own {
                let mut entries = row as usize * k..(row as usize + 1) * k;
                for (&twin, entry) in own.iter().filter(|&&twin| twin != row).zip(&mut entries) {
                    table.set(entry, 0.0, twin);
                }
                for neighbor in &*found {
                    let distance = neighbor.squared.sqrt();
                    for (&other, entry) in
                        copies.rows_of(neighbor.point as usize).iter().zip(&mut entries)
                    {
                        table.set(entry, distance, other);
                    }
                }
            }
        })?;
        Ok(table.finish())
    }
}

impl Index {
    /// The `k` nearest points within `radius` of each query. A point is not its own neighbour.
    pub fn nearest(&self, queries: Queries, k: usize, radius: f64) -> Result<Neighbors> {
        let table = Table::new(self.count(queries)?, k)?;
        self.each_nearest(queries, k, squared_radius(radius)?, &|slot, found| {
            for rank in 0..k {
                match found.get(rank) {
                    Some(it) => table.set(slot * k + rank, it.squared.sqrt(), it.point),
                    None => table.set(slot * k + rank, f64::INFINITY, NONE),
                }
            }
        })?;
        Ok(table.finish())
    }
}

struct Table(Slots<f64>, Slots<u32>);

impl Table {
    fn new(len: usize, k: usize) -> Result<Self> {
        require(k > 0, "the number of neighbours", "at least 1", k as f64)?;
        let entries = len.saturating_mul(k);
        Ok(Self(Slots::zeroed(entries)?, Slots::zeroed(entries)?))
    }

    #[inline]
    fn set(&self, entry: usize, distance: f64, index: u32) {
        self.0.set(entry, distance);
        self.1.set(entry, index);
    }

    fn finish(self) -> Neighbors {
        Neighbors { distances: self.0.into_vec(), indices: self.1.into_vec() }
    }
}
