//! A k-d tree (Friedman, Bentley and Finkel, 1977) over points that are stored in its order.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::neighbor::Neighbor;
use crate::real::{Precision, Real, Values, either, squared_distance, wide};
use crate::runtime::GRAIN;
use crate::runtime::simd::{LANES, Lanes, known, level};

/// From this dimension on, rows of `f32` are stored as such.
pub const WIDE: usize = 20;
/// The most points in a leaf.
pub const MAX_LEAF: usize = 64;
/// No input makes the tree deeper.
pub const MAX_DEPTH: usize = 96;

/// Nodes are in depth-first order, so a left child follows its parent.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Node {
    pub start: u32,
    pub end: u32,
    /// How far ahead the right child is; 0 in a leaf.
    pub skip: u32,
    pub axis: u32,
}

pub type Coordinates = Precision<Vec<f32>, Vec<f64>>;

pub struct PointTree {
    pub dim: usize,
    /// Single only for wide rows that came so.
    pub coordinates: Coordinates,
    pub nodes: Vec<Node>,
    /// Where each run of up to eight points within one leaf starts, and then the number of points.
    pub packets: Vec<u32>,
}

impl PointTree {
    #[inline(always)]
    pub fn values(&self) -> Values<'_> {
        match &self.coordinates {
            Precision::Single(values) => Precision::Single(values),
            Precision::Double(values) => Precision::Double(values),
        }
    }

    /// A point's coordinates. Where `D` is known, so is their precision.
    #[inline(always)]
    pub fn point<const D: usize>(&self, point: usize) -> Values<'_> {
        let dim = known::<D>(self.dim);
        match &self.coordinates {
            Precision::Double(values) => Precision::Double(&values[point * dim..][..dim]),
            Precision::Single(values) if D == 0 => Precision::Single(&values[point * dim..][..dim]),
            Precision::Single(_) => unreachable!("narrow points are held as f64"),
        }
    }

    /// Adds a point's coordinates to the end of `values`.
    #[inline(always)]
    pub fn append(&self, point: usize, values: &mut Vec<f64>) {
        either!(self.point::<0>(point), |point| values.extend(wide(point)));
    }

    #[inline(always)]
    pub fn squared_from<const D: usize>(&self, query: impl Iterator<Item = f64>, to: u32) -> f64 {
        either!(self.point::<D>(to as usize), |point| squared_distance(query, point))
    }

    #[inline(always)]
    pub fn squared_between(&self, a: u32, b: u32) -> f64 {
        either!(self.point::<0>(a as usize), |a| self.squared_from::<0>(wide(a), b))
    }

    /// Sets each neighbour's squared distance from the query.
    pub fn measure(&self, query: &[f64], found: &mut [Neighbor]) {
        either!(self.values(), |all| dispatch!(level(), simd => measure(simd, all, query, found)));
    }

    #[inline(always)]
    pub fn span(&self, node: usize) -> Range<usize> {
        self.nodes[node].start as usize..self.nodes[node].end as usize
    }

    #[inline(always)]
    pub fn children(&self, node: usize) -> Option<[usize; 2]> {
        let skip = self.nodes[node].skip as usize;
        (skip > 0).then_some([node + 1, node + skip])
    }

    /// A value for each node: `of_leaf` over a leaf's points, and `merge` of the children above.
    pub fn summarize<T: Copy + Default + Send>(
        &self,
        of_leaf: impl Fn(Range<usize>) -> T + Sync,
        merge: impl Fn(T, T) -> T + Sync,
    ) -> Vec<T> {
        let mut values = vec![T::default(); self.nodes.len()];
        self.fill_upwards(
            0,
            &mut values,
            &|| 1,
            &|span, own| own[0] = of_leaf(span),
            &|[left, right], own| own[0] = merge(left[0], right[0]),
        );
        values
    }

    /// Fills `width` values for each node of the subtree at `root`, children before parents.
    pub fn fill_upwards<T: Send>(
        &self,
        root: usize,
        values: &mut [T],
        width: &(impl Fn() -> usize + Sync),
        of_leaf: &(impl Fn(Range<usize>, &mut [T]) + Sync),
        merge: &(impl Fn([&[T]; 2], &mut [T]) + Sync),
    ) {
        let mut unfilled = values.len() / width();
        if let Some([left, right]) = self.children(root).filter(|_| values.len() > GRAIN) {
            let (of_left, of_right) = values[width()..].split_at_mut((right - left) * width());
            rayon::join(
                || self.fill_upwards(left, of_left, width, of_leaf, merge),
                || self.fill_upwards(right, of_right, width, of_leaf, merge),
            );
            unfilled = 1;
        }
        for node in (root..root + unfilled).rev() {
            let (own, later) = values[(node - root) * width()..].split_at_mut(width());
            let of_child = |child: usize| &later[(child - node - 1) * width()..][..width()];
            match self.children(node) {
                Some(children) => merge(children.map(of_child), own),
                None => of_leaf(self.span(node), own),
            }
        }
    }
}

/// One point to a lane, since each sum must be taken in the order of the axes.
#[inline(always)]
fn measure<S: Simd, T: Real>(simd: S, points: &[T], query: &[f64], found: &mut [Neighbor]) {
    let dim = query.len();
    for group in found.chunks_mut(LANES) {
        let mut rows = [&points[..dim]; LANES];
        for (row, it) in rows.iter_mut().zip(&*group) {
            *row = &points[it.point as usize * dim..];
        }
        let [a, b, c, d, e, f, g, h] = rows;
        let rows = [
            &a[..dim],
            &b[..dim],
            &c[..dim],
            &d[..dim],
            &e[..dim],
            &f[..dim],
            &g[..dim],
            &h[..dim],
        ];
        let mut sums = Lanes::splat(simd, 0.0);
        for (axis, &value) in query.iter().enumerate() {
            let step = Lanes::from_fn(simd, |lane| rows[lane][axis].into()) - value;
            sums += step * step;
        }
        group.iter_mut().zip(sums.as_slice()).for_each(|(it, &sum)| it.squared = sum);
    }
}
