//! The choice of the back end for each search. Exact searches give the same answers on all.

use super::ivf::{CellNearest, Cells, EXACT, spaced};
use super::kd::KdTree;
use super::nearest::Nearest;
use super::neighbor::{Neighbor, Sink};
use super::quantized::QUANTIZED;
use super::queries::Queries;
use super::tree::WIDE;
use super::{Index, lazily};
use crate::Result;
use crate::real::Precision;
use crate::runtime::slots::Slots;

/// With this many points to a query, a packet's queries are too far apart to share a walk.
const SCATTERED: usize = 8;
/// With fewer than one point in this many present, the boxes skip the absent ones better.
const THINNED: usize = 8;
/// With more of the pairs in range, the boxes do better by taking nodes whole.
const MAX_SHARE_IN_RANGE: f64 = 0.3;
const SHARE_SAMPLE: usize = 32;
/// The coordinates that a packet scans in the tree in the time of an approximate search in cells.
const MAX_SCANNED: usize = 64_000;
/// The same for an exact search, over the root of the number of points, as the cells grow with it.
/// Both were measured on round and curved clusters of 20,000 to 400,000 points.
const MAX_SCANNED_PER_ROOT: usize = 750;
/// The share of true neighbours that an approximate search finds on a sample. The margin over
/// the promised 0.95 is three standard errors, even if a few points have all the misses.
const RECALL: f64 = 0.97;
/// The most points that an approximate search compares a query with, which keeps its time linear.
/// Only noise in many directions needs more, and there the next nearest points are nearly as near.
const MAX_COMPARED: usize = 1 << 15;
const RECALL_SAMPLE: usize = 1000;

impl Index {
    /// Gives `sink` each query's `k` nearest points within `max_squared`, in order.
    /// A point of the index is not its own neighbour.
    pub(crate) fn each_nearest(
        &self,
        queries: Queries,
        k: usize,
        max_squared: f64,
        sink: Sink,
    ) -> Result<()> {
        self.each_probed(queries, k, max_squared, EXACT, sink)
    }

    /// The same, but where the points are in cells a query opens only `probes` besides its own.
    pub(crate) fn each_probed(
        &self,
        queries: Queries,
        k: usize,
        max_squared: f64,
        probes: usize,
        sink: Sink,
    ) -> Result<()> {
        let (k, len) = (k.clamp(1, self.n_points()), self.count(queries)?);
        if len == 0 {
            return Ok(());
        }
        if let Some(cells) = self.cells(probes)? {
            let sink: Sink = &|slot, found| {
                found.sort_unstable_by_key(Neighbor::key);
                let within = found.partition_point(|it| it.squared <= max_squared);
                sink(slot, &mut found[..within.min(k)]);
            };
            let max_squared = &|_| max_squared;
            return CellNearest {
                index: self,
                queries,
                k,
                max_squared,
                groups: None,
                probes,
                sink,
            }
            .run(cells);
        }
        if let Queries::Rows(rows) = queries
            && len * SCATTERED <= self.n_points()
            && self.all_present()
            && let Precision::Double(points) = self.tree.values()
            && let Some(kd) = lazily(&self.backends.kd, || KdTree::build(points, self.dim()))?
        {
            return kd.each_nearest(rows, k, max_squared, sink);
        }
        self.search(queries, &Nearest { k, max_squared, sink })
    }

    /// Gives `sink` all the points within `max_squared` of each query, in no order.
    pub(crate) fn each_within(&self, queries: Queries, max_squared: f64, sink: Sink) -> Result<()> {
        let Some(cells) = self.cells_for(max_squared)? else {
            return self.search(queries, &Nearest { k: usize::MAX, max_squared, sink });
        };
        let sink: Sink = &|slot, found| {
            let mut within = 0;
            for at in 0..found.len() {
                found.swap(within, at);
                within += usize::from(found[within].squared <= max_squared);
            }
            sink(slot, &mut found[..within]);
        };
        let (k, max_squared) = (usize::MAX, &|_| max_squared);
        CellNearest { index: self, queries, k, max_squared, groups: None, probes: EXACT, sink }
            .run(cells)
    }

    /// The cells, if they are the back end for a search with this many `probes`.
    pub(crate) fn cells(&self, probes: usize) -> Result<Option<&Cells>> {
        let pays = self.n_present() * THINNED >= self.n_points() && self.prunes_badly(probes)?;
        pays.then(|| lazily(&self.backends.cells, || Cells::build(&self.tree))).transpose()
    }

    /// Whether the tree would scan so many points for each query that the cells cost less.
    fn prunes_badly(&self, probes: usize) -> Result<bool> {
        let limit = match probes {
            EXACT => MAX_SCANNED.max(MAX_SCANNED_PER_ROOT * self.n_points().isqrt()),
            _ => MAX_SCANNED,
        };
        // The tree always does well in fewer dimensions. In more, its boxes alone cost too much.
        if !QUANTIZED.contains(&self.dim()) || self.n_points() * self.dim() <= limit {
            return Ok(self.dim() >= WIDE);
        }
        Ok(lazily(&self.backends.scanned, || self.points_scanned())? * self.dim() > limit)
    }

    /// The cells, if they are the back end for all the points within `max_squared`.
    pub(crate) fn cells_for(&self, max_squared: f64) -> Result<Option<&Cells>> {
        let crowded = || {
            let sample = spaced(self.n_points(), SHARE_SAMPLE);
            let pairs = sample
                .iter()
                .enumerate()
                .flat_map(|(at, &a)| sample[..at].iter().map(move |&b| (a, b)));
            let mut squares: Vec<_> = pairs.map(|(a, b)| self.tree.squared_between(a, b)).collect();
            squares.sort_by(f64::total_cmp);
            squares
                .get((squares.len() as f64 * MAX_SHARE_IN_RANGE) as usize)
                .copied()
                .unwrap_or(0.0)
        };
        let pays =
            self.prunes_badly(EXACT)? && max_squared < *self.backends.crowded.get_or_init(crowded);
        if pays { self.cells(EXACT) } else { Ok(None) }
    }

    /// The fewest probes with which a sample of the points finds nearly all its `k` neighbours.
    pub(crate) fn probes_for(&self, k: usize) -> Result<usize> {
        let Some(cells) = self.cells(1)? else { return Ok(EXACT) };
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
        let enough = needed.get((needed.len() as f64 * RECALL) as usize);
        Ok(enough.map_or(EXACT, |&it| (it as usize).min(MAX_COMPARED / cells.mean_size()).max(1)))
    }
}
