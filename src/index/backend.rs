//! The choice of the back end for each search. All give the same answers.

use std::sync::OnceLock;

use super::blocked::{Cells, Sieve, spaced};
use super::kd::KdTree;
use super::nearest::{Nearest, Neighbor, Sink};
use super::{Boxes, Index, Queries};
use crate::Result;
use crate::real::Precision;
use crate::runtime::slots::Slots;

/// With this many points to a query, a packet's queries are too far apart to share a walk.
const SCATTERED: usize = 8;
/// From this dimension on, searches use matrix products, and rows of `f32` are stored as such.
pub const WIDE: usize = 20;
/// With fewer than one point in this many present, the boxes skip the absent ones better.
const THINNED: usize = 8;
/// With more of the pairs in reach, the boxes do better by taking nodes whole.
const MAX_SWEPT_SHARE: f64 = 0.3;
const SHARE_SAMPLE: usize = 32;
/// The share of true neighbours that an approximate search finds on a sample. The margin over
/// the promised 0.95 is three standard errors, even if a few points have all the misses.
const RECALL: f64 = 0.97;
const RECALL_SAMPLE: usize = 1000;

/// The structures that are built on first use, and shared by all weightings of the points.
#[derive(Default)]
pub struct Backends {
    kd: OnceLock<Option<KdTree>>,
    boxes: OnceLock<Boxes>,
    cells: OnceLock<Cells>,
    /// The squared distance within which too many of the pairs lie for a sweep.
    crowded: OnceLock<f64>,
}

/// Builds outside the lock: a thread that waits in a parallel build may steal a task that needs it.
fn lazily<T>(cell: &OnceLock<T>, build: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(built) => Ok(built),
        None => build().map(|built| cell.get_or_init(|| built)),
    }
}

/// Lets a search open every cell.
pub const EXACT: usize = usize::MAX;

impl Index {
    /// Gives `sink` each query's `k` nearest points within the squared `reach`, in order.
    /// A point of the index is not its own neighbour.
    pub(crate) fn each_nearest(
        &self,
        queries: Queries,
        k: usize,
        reach: f64,
        sink: Sink,
    ) -> Result<()> {
        self.each_probed(queries, k, reach, EXACT, sink)
    }

    /// The same, but where the points are in cells a query opens only `probes` besides its own.
    pub(crate) fn each_probed(
        &self,
        queries: Queries,
        k: usize,
        reach: f64,
        probes: usize,
        sink: Sink,
    ) -> Result<()> {
        let (k, len) = (k.clamp(1, self.n_points()), self.count(queries)?);
        if len == 0 {
            return Ok(());
        }
        if let Some(cells) = self.cells()? {
            let sink: Sink = &|slot, found| {
                found.sort_unstable_by_key(Neighbor::key);
                let within = found.partition_point(|it| it.squared <= reach);
                sink(slot, &mut found[..within.min(k)]);
            };
            let reach = &|_| reach;
            return Sieve { index: self, queries, k, reach, groups: None, probes, sink }.run(cells);
        }
        if let Queries::Rows(rows) = queries
            && len * SCATTERED <= self.n_points()
            && self.all_present()
            && let Precision::Double(points) = self.tree.values()
            && let Some(kd) = lazily(&self.backends.kd, || Ok(KdTree::build(points, self.dim())))?
        {
            return kd.each_nearest(rows, k, reach, sink);
        }
        self.search(queries, &Nearest { k, reach, sink })
    }

    /// Gives `sink` all the points within the squared `reach` of each query, in no order.
    pub(crate) fn each_within(&self, queries: Queries, reach: f64, sink: Sink) -> Result<()> {
        let Some(cells) = self.cells_for(reach)? else {
            return self.search(queries, &Nearest { k: usize::MAX, reach, sink });
        };
        let sink: Sink = &|slot, found| {
            let mut within = 0;
            for at in 0..found.len() {
                found.swap(within, at);
                within += usize::from(found[within].squared <= reach);
            }
            sink(slot, &mut found[..within]);
        };
        let (k, reach) = (usize::MAX, &|_| reach);
        Sieve { index: self, queries, k, reach, groups: None, probes: EXACT, sink }.run(cells)
    }

    pub(crate) fn boxes(&self) -> Result<&Boxes> {
        lazily(&self.backends.boxes, || Boxes::build(&self.tree))
    }

    /// The cells, if they are the back end for these points.
    pub(crate) fn cells(&self) -> Result<Option<&Cells>> {
        let pays = self.dim() >= WIDE && self.n_present() * THINNED >= self.n_points();
        pays.then(|| lazily(&self.backends.cells, || Cells::build(&self.tree))).transpose()
    }

    /// The cells, if they are the back end for all the points within a squared `reach`.
    pub(crate) fn cells_for(&self, reach: f64) -> Result<Option<&Cells>> {
        let crowded = || {
            let sample = spaced(self.n_points(), SHARE_SAMPLE);
            let pairs = sample
                .iter()
                .enumerate()
                .flat_map(|(at, &a)| sample[..at].iter().map(move |&b| (a, b)));
            let mut squares: Vec<_> = pairs.map(|(a, b)| self.tree.squared_between(a, b)).collect();
            squares.sort_by(f64::total_cmp);
            squares.get((squares.len() as f64 * MAX_SWEPT_SHARE) as usize).copied().unwrap_or(0.0)
        };
        let pays = self.dim() >= WIDE && reach < *self.backends.crowded.get_or_init(crowded);
        if pays { self.cells() } else { Ok(None) }
    }

    /// For each panel of the cells, a bit for each present point.
    pub(super) fn present_lanes(&self, cells: &Cells) -> Result<&[u64]> {
        let bit =
            |lanes: u64, &point: &u32| lanes << 1 | u64::from(self.weights[point as usize] > 0.0);
        let build = || Ok(cells.by_panel(|members| members.iter().rev().fold(0, bit)));
        lazily(&self.present_lanes, build).map(Vec::as_slice)
    }

    /// The fewest probes with which a sample of the points finds nearly all its `k` neighbours.
    pub(crate) fn probes_for(&self, k: usize) -> Result<usize> {
        let Some(cells) = self.cells()? else { return Ok(EXACT) };
        let sample = spaced(self.n_points(), RECALL_SAMPLE);
        let k = k.min(self.n_points() - 1);
        let needed = Slots::zeroed(sample.len() * k)?;
        self.each_nearest(Queries::Points(&sample), k, f64::MAX, &|slot, found| {
            let point = sample[slot] as usize;
            let ranks =
                cells.probes_to_open(self.tree.point::<0>(point), cells.cell_of_point[point]);
            for (entry, it) in (slot * k..).zip(found) {
                needed.set(entry, ranks[cells.cell_of_point[it.point as usize] as usize]);
            }
        })?;
        let mut needed: Vec<u32> = needed.into_vec();
        needed.sort_unstable();
        Ok(needed
            .get((needed.len() as f64 * RECALL) as usize)
            .map_or(EXACT, |&it| it.max(1) as usize))
    }
}
