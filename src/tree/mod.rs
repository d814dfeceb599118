//! Every level at once: the spanning tree under mutual reachability, and its tree of clusters.
//!
//! These are the edge weights of HDBSCAN (Campello, Moulavi and Sander, 2013).

mod boruvka;
mod edge;
mod hierarchy;
mod merges;
mod outgoing;

use rayon::prelude::*;

pub use hierarchy::{Branches, Hierarchy};

use crate::error::require;
use crate::index::{EXACT, Neighbor};
use crate::runtime::memory::require_memory;
use crate::runtime::simd::each_bit;
use crate::runtime::{GRAIN, interrupt, slots::Slots, sort::sorted};
use crate::{Error, Index, Queries, Result};

/// The fewest neighbours listed for a point. With fewer, most edges would need a search.
const MIN_LISTED: usize = 10;
/// The most that are listed, which bounds the memory for a point.
const MAX_LISTED: usize = 32;

/// Whether a search may miss some neighbours to save time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accuracy {
    /// Every neighbour is found. In many dimensions this can take quadratic time.
    Exact,
    /// At least 95% of the neighbours are found, as measured on a sample, unless that takes more
    /// than about 32,000 comparisons for each point. The spanning tree may be a little too long.
    /// Where an exact search costs no more, as in few dimensions, it is still exact.
    Approximate,
}

/// The clusters of an index at every radius.
pub struct ClusterTree {
    /// The merges. Their heights are the edges of the exact minimum spanning tree, where an edge
    /// is as long as the largest of its ends' distance and their two core distances.
    pub hierarchy: Hierarchy,
    /// The two points that each merge's edge joins.
    pub edges: Vec<[u32; 2]>,
    /// The smallest radius around each point that holds `n_neighbors + 1`, its own weight included.
    pub core_distances: Vec<f64>,
    /// The same number of nearest other points for each point, nearest first.
    pub neighbors: Vec<u32>,
}

/// What one search for neighbours tells about the edges at each point. Lengths are squared.
struct Neighborhoods {
    /// How many cells a search opens; with fewer than `EXACT`, the lists may miss some points.
    probes: usize,
    listed: usize,
    neighbors: Vec<u32>,
    cores: Vec<f64>,
    /// No edge from a point to an unlisted point outside its component is lower than this.
    lower_bounds: Slots<f64>,
}

impl Neighborhoods {
    fn of(index: &Index, n_neighbors: usize, accuracy: Accuracy) -> Result<Self> {
        let (len, weight) = (index.n_points(), n_neighbors as f64 + 1.0);
        let listed = n_neighbors.clamp(MIN_LISTED, MAX_LISTED).min(len - 1);
        let neighbors = Slots::zeroed(len * listed)?;
        let (cores, lower_bounds) = (Slots::zeroed(len)?, Slots::zeroed(len)?);
        let k = listed.max(n_neighbors).min(len - 1);
        let probes = if accuracy == Accuracy::Exact { EXACT } else { index.probes_for(k)? };
        let record = |point: usize, found: &mut [Neighbor]| {
            if found.len() < k {
                return lower_bounds.set(point, f64::NAN);
            }
            let core = index.squared_core(index.weights()[point], found, weight);
            cores.set(point, core.unwrap_or(f64::NAN));
            let found = &found[..listed];
            lower_bounds
                .set(point, found.last().map_or(0.0, |last| last.squared).max(core.unwrap_or(0.0)));
            (point * listed..).zip(found).for_each(|(entry, it)| neighbors.set(entry, it.point));
        };
        index.each_probed(Queries::All, k, f64::MAX, probes, &record)?;
        let short = index.points_where(|point| lower_bounds.get(point).is_nan())?;
        let again = |slot: usize, found: &mut [Neighbor]| record(short[slot] as usize, found);
        index.each_nearest(Queries::Points(&short), k, f64::MAX, &again)?;

        let mut cores = cores.into_vec();
        let light = index.points_where(|point| cores[point].is_nan())?;
        for (&point, core) in
            light.iter().zip(index.squared_core_distances(Queries::Points(&light), weight)?)
        {
            cores[point as usize] = core;
            lower_bounds.set(point as usize, core);
        }
        Ok(Self { probes, listed, neighbors: neighbors.into_vec(), cores, lower_bounds })
    }

    #[inline(always)]
    fn raise_lower_bound(&self, point: usize, height: f64) {
        self.lower_bounds.set(point, self.lower_bounds.get(point).max(height));
    }

    /// The listed neighbours that are kept, nearest first. No branch depends on any one of them.
    #[inline(always)]
    fn around_where(
        &self,
        point: usize,
        keep: impl Fn(usize) -> bool,
    ) -> impl Iterator<Item = u32> + Clone {
        let around = &self.neighbors[point * self.listed..][..self.listed];
        let flag = |bits: u32, &other: &u32| bits << 1 | u32::from(keep(other as usize));
        each_bit(around.iter().rev().fold(0, flag)).map(|at| around[at])
    }
}

impl Index {
    /// The tree of clusters. `n_neighbors` leaves out the point itself; 1 gives single linkage.
    pub fn cluster_tree(&self, n_neighbors: usize, accuracy: Accuracy) -> Result<ClusterTree> {
        require(n_neighbors > 0, "n_neighbors", "at least 1", n_neighbors as f64)?;
        require(self.all_present(), "each weight in a cluster tree", "positive", 0.0)?;
        if self.total_weight() < n_neighbors as f64 + 1.0 {
            return Err(Error::TooFewRows { asked: n_neighbors, weight: self.total_weight() });
        }
        let near = Neighborhoods::of(self, n_neighbors, accuracy)?;
        let edges = boruvka::spanning_tree(self, &near)?;
        let Neighborhoods { mut cores, neighbors, .. } = near;
        cores.par_iter_mut().with_min_len(4 * GRAIN).for_each(|core| *core = core.sqrt());
        let edges = sorted(edges, |edge| edge.squared_height().to_bits())?;
        require_memory(edges.len(), 16)?;
        let split = |edge: edge::Edge| (edge.ends, edge.squared_height().sqrt());
        let (edges, heights): (Vec<_>, _) =
            edges.into_par_iter().with_min_len(4 * GRAIN).map(split).unzip();
        interrupt::check()?;
        let hierarchy = Hierarchy::with_sizes(merges::children(&edges)?, heights, self.weights())?;
        Ok(ClusterTree { hierarchy, edges, core_distances: cores, neighbors })
    }
}
