//! The choice of the back end for each search. All give the same answers.

use std::sync::OnceLock;

use super::blocked::{Cells, Sieve, spaced};
use super::kd::KdTree;
use super::nearest::{Nearest, Neighbor, Sink};
use super::{Index, Queries};
use crate::Result;
use crate::points::squared_distance;
use crate::runtime::slots::Slots;

/// With this many points to a query, a packet's queries are too far apart to share a walk.
const SCATTERED: usize = 8;
/// From this dimension on, matrix products beat the box tree.
const MIN_BLOCKED_DIM: usize = 20;
/// From this dimension on, they also screen the points for a search within a radius.
const MIN_SCREENED_DIM: usize = 48;
const MIN_SCREENED_QUERIES: usize = 1024;
/// With more of the pairs in reach, screening would spare a packet too few of the points.
const MAX_SCREENED_SHARE: f64 = 0.03;
/// The share of true neighbours that an approximate search finds on a sample. The margin over
/// the promised 0.95 is several standard errors.
const RECALL: f64 = 0.97;
const RECALL_SAMPLE: usize = 1000;

/// The structures that are built on first use, and shared by all weightings of the points.
#[derive(Default)]
pub struct Backends {
    kd: OnceLock<Option<KdTree>>,
    cells: OnceLock<Cells>,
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
            return Sieve { k, reach: &|_| reach, groups: None, probes, sink }
                .run(self, cells, queries);
        }
        if let Queries::Rows(rows) = queries
            && len * SCATTERED <= self.n_points()
            && self.all_present()
            && let Some(kd) =
                lazily(&self.backends.kd, || Ok(KdTree::build(self.points(), self.dim())))?
        {
            return kd.each_nearest(rows, k, reach, sink);
        }
        self.search(queries, &Nearest { k, reach, sink })
    }

    /// Gives `sink` all the points within the squared `reach` of each query, in no order.
    pub(crate) fn each_within(&self, queries: Queries, reach: f64, sink: Sink) -> Result<()> {
        self.search(queries, &Nearest { k: usize::MAX, reach, sink })
    }

    /// The cells, if they are the back end for these points.
    pub(crate) fn cells(&self) -> Result<Option<&Cells>> {
        let pays = self.dim() >= MIN_BLOCKED_DIM && self.all_present();
        pays.then(|| self.build_cells()).transpose()
    }

    /// The cells, if it pays to screen `len` queries of this squared `reach` through them.
    pub(super) fn screen(&self, len: usize, reach: f64) -> Result<Option<&Cells>> {
        if self.dim() < MIN_SCREENED_DIM
            || len < MIN_SCREENED_QUERIES
            || self.n_present() < self.n_points() / 4
        {
            return Ok(None);
        }
        let sample = spaced(self.n_points(), 96);
        let point = |at: usize| self.tree.point::<0>(sample[at] as usize);
        let pairs = (0..sample.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let near =
            pairs.filter(|&(a, b)| squared_distance(point(a).iter().copied(), point(b)) <= reach);
        let is_sparse =
            (near.count() as f64) < MAX_SCREENED_SHARE * sample.len().pow(2) as f64 / 2.0;
        is_sparse.then(|| self.build_cells()).transpose()
    }

    fn build_cells(&self) -> Result<&Cells> {
        lazily(&self.backends.cells, || Cells::build(&self.tree))
    }

    /// The fewest probes with which a sample of the points finds nearly all its `k` neighbours.
    pub(crate) fn probes_for(&self, k: usize) -> Result<usize> {
        let Some(cells) = self.cells()? else { return Ok(EXACT) };
        let sample = spaced(self.n_points(), RECALL_SAMPLE.min(self.n_points().div_ceil(16)));
        let k = k.min(self.n_points() - 1);
        let needed = Slots::zeroed(sample.len() * k)?;
        self.each_nearest(Queries::Points(&sample), k, f64::MAX, &|slot, found| {
            let ranks = cells.ranks_from(self.tree.point::<0>(sample[slot] as usize));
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
