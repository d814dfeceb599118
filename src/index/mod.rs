//! Neighbour search over distinct, weighted points.
//!
//! The structures (`tree`, `boxes`, `moments`, `kd`, the cells of `ivf`) know nothing of [`Index`],
//! which holds them. The searches (`packet`, `queries`, `nearest`, the scan of `ivf`) read an
//! index, and `backend` chooses among them.

mod backend;
mod boxes;
mod build;
mod cost;
mod ivf;
mod kd;
mod moments;
mod nearest;
mod neighbor;
mod packet;
mod quantized;
mod queries;
mod tree;

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use boxes::Boxes;
pub(crate) use ivf::{
    CellNearest, CellVisitor, Cells, EXACT, Groups, Hits, Panel, Query, WIDTH, sole_group, spaced,
};
use kd::KdTree;
use moments::Moments;
pub(crate) use neighbor::Neighbor;
pub(crate) use packet::{Packet, Stack, Visitor};
pub use queries::Queries;
pub(crate) use queries::Search;
use tree::PointTree;
pub use tree::WIDE;

use crate::error::require;
use crate::points::check_weights;
use crate::runtime::GRAIN;
use crate::runtime::gather::positions_where;
use crate::runtime::memory::{require_memory, zeroed};
use crate::runtime::slots::Slots;
use crate::{Error, Result, Rows};

/// Distinct weighted points, ready to be searched.
///
/// Their order depends on their coordinates alone, and ties in any search go to the earlier
/// point, so no result depends on the order of the rows or on the number of threads.
/// A point of weight zero is absent: it can be asked about, but no search finds it.
pub struct Index {
    pub(crate) tree: Arc<PointTree>,
    backends: Arc<Backends>,
    weights: Vec<f64>,
    pub(crate) node_weights: Vec<f64>,
    n_present: usize,
    moments: OnceLock<Option<Moments>>,
    present_lanes: OnceLock<Vec<u64>>,
}

/// The structures that are built on first use, and shared by all weightings of the points.
#[derive(Default)]
struct Backends {
    kd: OnceLock<Option<KdTree>>,
    boxes: OnceLock<Boxes>,
    cells: OnceLock<Cells>,
    /// The points that a packet scans in the tree, on a sample.
    scanned: OnceLock<usize>,
    /// The squared distance within which too many of the pairs lie for the cells.
    crowded: OnceLock<f64>,
}

/// Builds outside the lock: a thread that waits in a parallel build may steal a task that needs it.
fn lazily<T>(cell: &OnceLock<T>, build: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(built) => Ok(built),
        None => build().map(|built| cell.get_or_init(|| built)),
    }
}

impl Index {
    /// Merges equal rows, summing their weights (1 each by default). Also gives each row's point.
    pub fn build(rows: Rows, weights: Option<&[f64]>) -> Result<(Self, Vec<u32>)> {
        rows.check_indexable()?;
        weights.map_or(Ok(()), |weights| check_weights(weights, rows.len()))?;
        let mut point_of_row = rows.representatives()?;
        let mut distinct = positions_where(rows.len(), |row| point_of_row[row] == row as u32);
        let tree = PointTree::build(rows, &mut distinct)?;

        let position = Slots::zeroed(rows.len())?;
        let placed = distinct.par_iter().enumerate().with_min_len(GRAIN);
        placed.for_each(|(point, &row)| position.set(row as usize, point as u32));
        let rows_left = point_of_row.par_iter_mut().with_min_len(GRAIN);
        rows_left.for_each(|row| *row = position.get(*row as usize));

        let mut summed = zeroed(distinct.len())?;
        if weights.is_none() && distinct.len() == rows.len() {
            summed.par_chunks_mut(16 * GRAIN).for_each(|chunk| chunk.fill(1.0));
        } else {
            for (row, &point) in point_of_row.iter().enumerate() {
                summed[point as usize] += weights.map_or(1.0, |weights| weights[row]);
            }
        }
        Ok((Self::assemble(Arc::new(tree), Arc::default(), summed)?, point_of_row))
    }

    /// The index that gave these [`points`](Self::points) and [`weights`](Self::weights).
    pub fn restore(points: Rows, weights: &[f64]) -> Result<Self> {
        let (index, point_of_row) = Self::build(points, Some(weights))?;
        let same = point_of_row.into_iter().eq(0..points.len() as u32);
        same.then_some(index).ok_or(Error::Damaged("the points are not in index order"))
    }

    /// The same points under other weights. The search tree is shared.
    pub fn weighted(&self, weights: Vec<f64>) -> Result<Self> {
        check_weights(&weights, self.n_points())?;
        Self::assemble(self.tree.clone(), self.backends.clone(), weights)
    }

    fn assemble(tree: Arc<PointTree>, backends: Arc<Backends>, weights: Vec<f64>) -> Result<Self> {
        require_memory(tree.nodes.len(), 8)?;
        let node_weights = tree.summarize(|points| weights[points].iter().sum(), |a, b| a + b);
        let total: f64 = node_weights[0];
        require(total.is_finite(), "the sum of the weights", "finite", total)?;
        let present = |chunk: &[f64]| chunk.iter().filter(|&&weight| weight > 0.0).count();
        let n_present = weights.par_chunks(16 * GRAIN).map(present).sum();
        let (moments, present_lanes) = Default::default();
        Ok(Self { tree, backends, weights, node_weights, n_present, moments, present_lanes })
    }

    /// The number of distinct points, absent ones included.
    pub fn n_points(&self) -> usize {
        self.weights.len()
    }

    /// The number of columns.
    pub fn dim(&self) -> usize {
        self.tree.dim
    }

    /// The coordinates, point after point.
    pub fn points(&self) -> Rows<'_> {
        Rows::stored(self.tree.values(), self.dim())
    }

    /// The weight of each point.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The sum of the weights.
    pub fn total_weight(&self) -> f64 {
        self.node_weights[0]
    }

    fn boxes(&self) -> Result<&Boxes> {
        lazily(&self.backends.boxes, || Boxes::build(&self.tree))
    }

    /// `None` if they do not fit in memory.
    pub(crate) fn moments(&self, boxes: &Boxes) -> Option<&Moments> {
        let build = || Moments::of(&self.tree, boxes, &self.weights, &self.node_weights).ok();
        self.moments.get_or_init(build).as_ref()
    }

    pub(crate) fn n_present(&self) -> usize {
        self.n_present
    }

    #[inline]
    pub(crate) fn all_present(&self) -> bool {
        self.n_present == self.n_points()
    }

    pub(crate) fn points_where(&self, keep: impl Fn(usize) -> bool + Sync) -> Result<Vec<u32>> {
        require_memory(self.n_points(), 8)?;
        Ok(positions_where(self.n_points(), keep))
    }
}
