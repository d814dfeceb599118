//! Interpolation from the nearest landmarks, by inverse squared distance (Shepard, 1968).

use rayon::prelude::*;

use super::view::{View, project, width};
use crate::error::{require, require_length};
use crate::real::{either, squared_distance, wide};
use crate::runtime::{GRAIN, memory::zeroed};
use crate::{Error, Index, Queries, Result, Rows};

/// The most projected coordinates that exist at one time.
const CHUNK: usize = 1 << 20;

impl Index {
    /// For each row, in the `views`: its `k` nearest points, and their weights, which sum to 1.
    pub fn anchors(&self, rows: Rows, views: &[View], k: usize) -> Result<(Vec<u32>, Vec<f32>)> {
        let rule = "from 1 to the number of landmarks";
        require((1..=self.n_present()).contains(&k), "the number of anchors", rule, k as f64)?;
        let dim = width(rows.dim(), views)?;
        let step = (CHUNK / dim.max(k)).max(GRAIN);
        let (mut anchors, mut weights) = (zeroed(rows.len() * k)?, zeroed(rows.len() * k)?);
        let chunks = anchors.chunks_mut(step * k).zip(weights.chunks_mut(step * k));
        for (first, (anchors, weights)) in (0..).step_by(step).zip(chunks) {
            let projected = project(rows.slice(first..first + anchors.len() / k), views)?;
            let queries = Queries::Rows(Rows::from_f64(&projected, dim)?);
            let found = self.nearest(queries, k, f64::INFINITY)?;
            anchors.copy_from_slice(&found.indices);
            let pairs = weights.par_chunks_mut(k).zip(found.distances.par_chunks(k));
            pairs.with_min_len(GRAIN).for_each(|(weights, distances)| weigh(weights, distances));
        }
        Ok((anchors, weights))
    }

    /// The `count` points that are farthest from the one before them, in no order.
    ///
    /// The index's order keeps neighbours together, so a distant group is entered by a long step.
    pub fn longest_steps(&self, count: usize) -> Vec<u32> {
        let keep_longest = |mut steps: Vec<(f64, u32)>| {
            if steps.len() > count {
                steps.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
                steps.truncate(count);
                steps.shrink_to_fit();
            }
            steps
        };
        let (dim, size) = (self.dim(), 16 * GRAIN);
        let step = |to: usize| {
            either!(self.points().values, |values| {
                let (from, point) = values[(to - 1) * dim..][..2 * dim].split_at(dim);
                (squared_distance(wide(from), point), to as u32)
            })
        };
        let chunks = (1..self.n_points()).into_par_iter().step_by(size).flat_map_iter(|first| {
            keep_longest((first..self.n_points().min(first + size)).map(step).collect())
        });
        keep_longest(chunks.collect()).into_iter().map(|(_, point)| point).collect()
    }
}

fn weigh(weights: &mut [f32], distances: &[f64]) {
    let nearest = distances[0] + f64::MIN_POSITIVE;
    let strength = |distance: &f64| (nearest / (distance + f64::MIN_POSITIVE)).powi(2);
    let total: f64 = distances.iter().map(strength).sum();
    weights.iter_mut().zip(distances).for_each(|(to, it)| *to = (strength(it) / total) as f32);
}

/// The result of [`Index::anchors`], for the `chosen` rows of it, or for all.
pub struct Anchors<'a> {
    pub landmarks: &'a [u32],
    pub weights: &'a [f32],
    pub k: usize,
    pub chosen: Option<&'a [u32]>,
}

impl Anchors<'_> {
    /// Each row's weighted mean of the rows of `table`, which has one for each landmark.
    pub fn interpolate(&self, table: &[f64], width: usize) -> Result<Vec<f64>> {
        let mut means = zeroed(self.len(width)?.saturating_mul(width))?;
        let rows = means.par_chunks_mut(width).enumerate().with_min_len(GRAIN.div_ceil(width));
        rows.try_for_each(|(row, mean)| add_mean(self.of(row)?, table, mean))?;
        Ok(means)
    }

    /// The largest column of each such mean. `leaders` has that of each row of the table.
    pub fn argmax(&self, table: &[f64], width: usize, leaders: &[u32]) -> Result<Vec<u32>> {
        let mut best = zeroed(self.len(width)?)?;
        let rows = best.par_iter_mut().enumerate().with_min_len(GRAIN);
        rows.try_for_each_with(vec![0.0; width], |mean, (row, best)| {
            let anchors = self.of(row)?;
            let mut own = anchors.0.iter().map(|&landmark| leaders.get(landmark as usize));
            // The mean is needed only where the anchors disagree.
            if let Some(Some(first)) = own.next()
                && own.all(|other| other == Some(first))
            {
                *best = *first;
                return Ok(());
            }
            mean.fill(0.0);
            add_mean(anchors, table, mean)?;
            *best = (1..width).fold(0, |a, b| if mean[b] > mean[a] { b } else { a }) as u32;
            Ok(())
        })?;
        Ok(best)
    }

    fn len(&self, width: usize) -> Result<usize> {
        require_length("weights", self.landmarks.len(), self.weights.len())?;
        if self.k == 0 || width == 0 {
            return Err(Error::Empty);
        }
        Ok(self.chosen.map_or(self.landmarks.len() / self.k, <[u32]>::len))
    }

    fn of(&self, row: usize) -> Result<(&[u32], &[f32])> {
        let row = self.chosen.map_or(row, |chosen| chosen[row] as usize);
        let span = row * self.k..(row + 1) * self.k;
        let landmarks = self.landmarks.get(span.clone()).ok_or(Error::NoSuchPoint(row as u32))?;
        Ok((landmarks, &self.weights[span]))
    }
}

fn add_mean((landmarks, weights): (&[u32], &[f32]), table: &[f64], mean: &mut [f64]) -> Result<()> {
    // The weights were rounded, and probabilities should still sum to 1.
    let total: f64 = wide(weights).sum();
    for (&landmark, weight) in landmarks.iter().zip(wide(weights)) {
        let start = landmark as usize * mean.len();
        let values = table.get(start..start + mean.len()).ok_or(Error::NoSuchPoint(landmark))?;
        let share = weight / total;
        mean.iter_mut().zip(values).for_each(|(sum, value)| *sum += share * value);
    }
    Ok(())
}
