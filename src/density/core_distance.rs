//! The radius that holds a given weight: the nearest-neighbour view of density.

use crate::error::require;
use crate::index::Neighbor;
use crate::runtime::memory::require_memory;
use crate::runtime::slots::Slots;
use crate::{Index, Queries, Result};

impl Index {
    /// The smallest radius around each query that holds `weight`, a point's own included.
    /// It is infinite if all the points together weigh less.
    pub fn core_distances(&self, queries: Queries, weight: f64) -> Result<Vec<f64>> {
        let squared = self.squared_core_distances(queries, weight)?;
        Ok(squared.into_iter().map(f64::sqrt).collect())
    }

    pub(crate) fn squared_core_distances(&self, queries: Queries, weight: f64) -> Result<Vec<f64>> {
        require(weight > 0.0, "the weight", "positive", weight)?;
        let len = self.count(queries)?;
        require_memory(len, 12)?;
        if weight > self.total_weight() {
            return Ok(vec![f64::INFINITY; len]);
        }
        let typical = self.total_weight() / self.n_present() as f64;
        let mut k = (weight / typical).ceil() as usize;
        let cores = Slots::zeroed(len)?;
        let mut open: Vec<u32> = (0..len as u32).collect();
        // Light neighbours leave a query open, to be asked again for more of them.
        while !open.is_empty() {
            k = k.max(1);
            let last_try = k >= self.n_present();
            self.with_subset(queries, &open, |subset| {
                self.each_nearest(subset, k, f64::MAX, &|slot, found| {
                    let own = subset.point(slot).map_or(0.0, |point| self.weights()[point]);
                    let core = self.squared_core(own, found, weight);
                    // Rounding may leave the sum of all the weights just under their total.
                    let farthest = last_try.then(|| found.last().map_or(0.0, |it| it.squared));
                    cores.set(open[slot] as usize, core.or(farthest).unwrap_or(f64::NAN));
                })
            })?;
            open.retain(|&slot| cores.get(slot as usize).is_nan());
            k = k.saturating_mul(3);
        }
        Ok(cores.into_vec())
    }

    /// The squared distance at which `own` and the sorted neighbours reach `weight`, if they do.
    pub(crate) fn squared_core(&self, own: f64, found: &[Neighbor], weight: f64) -> Option<f64> {
        let mut held = own;
        let mut squared = 0.0;
        let mut neighbors = found.iter();
        while held < weight {
            let next = neighbors.next()?;
            held += self.weights()[next.point as usize];
            squared = next.squared;
        }
        Some(squared)
    }
}
