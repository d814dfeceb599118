//! Connected components within a radius, and DBSCAN (Ester, Kriegel, Sander and Xu, 1996).

mod cells;
mod link;
mod summary;
mod union_find;

use rayon::prelude::*;

pub use summary::ClusterSummary;
pub(crate) use union_find::UnionFind;

use crate::error::require;
use crate::points::squared_radius;
use crate::runtime::memory::require_memory;
use crate::runtime::{GRAIN, slots::Slots};
use crate::{Index, NONE, Queries, Result};

impl Index {
    /// Each point's DBSCAN cluster, or [`NONE`] for noise.
    ///
    /// A core point has `min_weight` within `eps`, its own included. Any other point takes the
    /// cluster of its nearest core point within `eps`.
    pub fn dbscan(&self, eps: f64, min_weight: f64) -> Result<Vec<u32>> {
        require(min_weight > 0.0, "min_samples", "positive", min_weight)?;
        let is_core = self.holds(Queries::All, eps, min_weight)?;
        require_memory(self.n_points(), 8)?;
        let kept = self.weights().par_iter().zip(&is_core).with_min_len(4 * GRAIN);
        let cores =
            self.weighted(kept.map(|(&weight, &core)| if core { weight } else { 0.0 }).collect())?;
        let mut labels = cores.components(eps)?;

        let others = self.points_where(|point| labels[point] == NONE)?;
        let joined = Slots::zeroed(others.len())?;
        cores.each_nearest(Queries::Points(&others), 1, squared_radius(eps)?, &|slot, found| {
            joined.set(slot, found.first().map_or(NONE, |core| labels[core.point as usize]));
        })?;
        others
            .iter()
            .enumerate()
            .for_each(|(slot, &point)| labels[point as usize] = joined.get(slot));
        Ok(labels)
    }
}
