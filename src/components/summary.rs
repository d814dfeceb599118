//! The size and the densest point of each cluster.

use crate::error::require_length;
use crate::{Error, Index, NONE, Result};

/// For each cluster, its weight and its densest point, the earliest of equals.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterSummary {
    /// 0 for a number that no point has.
    pub sizes: Vec<f64>,
    /// [`NONE`] for a number that no point has.
    pub peaks: Vec<u32>,
}

impl Index {
    /// Counts the `clusters`, which give each point a number from 0, or [`NONE`].
    pub fn cluster_summary(&self, clusters: &[u32], density: &[f64]) -> Result<ClusterSummary> {
        require_length("clusters", self.n_points(), clusters.len())?;
        require_length("densities", self.n_points(), density.len())?;
        let mut summary = ClusterSummary::default();
        let mut start = 0;
        // Neighbours share a cluster, so most of the work is on runs.
        for run in clusters.chunk_by(|a, b| a == b) {
            let (cluster, points) = (run[0] as usize, start..start + run.len());
            start = points.end;
            if run[0] == NONE {
                continue;
            }
            if cluster >= self.n_points() {
                return Err(Error::Damaged("there are more clusters than points"));
            }
            if cluster >= summary.sizes.len() {
                summary.sizes.resize(cluster + 1, 0.0);
                summary.peaks.resize(cluster + 1, NONE);
            }
            summary.sizes[cluster] += self.weights()[points.clone()].iter().sum::<f64>();
            let mut peak = points.start.min(summary.peaks[cluster] as usize);
            let mut highest = density[peak];
            for point in points {
                if density[point] > highest {
                    (peak, highest) = (point, density[point]);
                }
            }
            summary.peaks[cluster] = peak as u32;
        }
        Ok(summary)
    }
}
