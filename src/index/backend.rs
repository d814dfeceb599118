//! The choice of the back end for each search. All give the same answers.

use super::ivf::{CellNearest, Cells, EXACT, spaced};
use super::kd::KdTree;
use super::nearest::Nearest;
use super::neighbor::{Neighbor, Sink};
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
const MAX_SCANNED_SHARE: f64 = 0.3;
const SHARE_SAMPLE: usize = 32;
/// The share of true neighbours that an approximate search finds on a sample. The margin over
/// the promised 0.95 is three standard errors, even if a few points have all the misses.
const RECALL: f64 = 0.97;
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
        if let Some(cells) = self.cells()? {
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

    /// The cells, if they are the back end for these points.
    pub(crate) fn cells(&self) -> Result<Option<&Cells>> {
        let pays = self.dim() >= WIDE && self.n_present() * THINNED >= self.n_points();
        pays.then(|| lazily(&self.backends.cells, || Cells::build(&self.tree))).transpose()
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
            squares.get((squares.len() as f64 * MAX_SCANNED_SHARE) as usize).copied().unwrap_or(0.0)
        };
        let pays = self.dim() >= WIDE && max_squared < *self.backends.crowded.get_or_init(crowded);
        if pays { self.cells() } else { Ok(None) }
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
