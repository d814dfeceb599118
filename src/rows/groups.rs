//! Passes over items that each have a value, and often a group.

use rayon::prelude::*;

use crate::error::require_length;
use crate::runtime::{GRAIN, memory::zeroed, slots::Slots};
use crate::{Error, Hierarchy, NONE, Result};

fn map<T: bytemuck::Pod + Send>(
    len: usize,
    item: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let mut items = zeroed(len)?;
    items.par_chunks_mut(4 * GRAIN).enumerate().try_for_each(|(chunk, items)| {
        (chunk * 4 * GRAIN..).zip(items).try_for_each(|(at, to)| item(at).map(|it| *to = it))
    })?;
    Ok(items)
}

/// The values at the `positions`, where [`NONE`] is the last.
pub fn gather(values: &[u32], positions: &[u32]) -> Result<Vec<u32>> {
    map(positions.len(), |at| {
        let position = positions[at];
        let value = if position == NONE { values.last() } else { values.get(position as usize) };
        value.copied().ok_or(Error::NoSuchPoint(position))
    })
}

/// Each item's group, or [`NONE`] if its value is above the group's limit.
pub fn within_limits(groups: &[u32], values: &[f64], limits: &[f64]) -> Result<Vec<u32>> {
    require_length("values", groups.len(), values.len())?;
    map(groups.len(), |at| {
        let limit = limits.get(groups[at] as usize).ok_or(Error::NoSuchPoint(groups[at]))?;
        Ok(if values[at] > *limit { NONE } else { groups[at] })
    })
}

/// The logarithms of `exp(logs) + exp(log_unit) * weights`.
pub fn log_add(logs: &[f64], log_unit: f64, weights: &[f64]) -> Result<Vec<f64>> {
    require_length("weights", logs.len(), weights.len())?;
    map(logs.len(), |at| {
        if weights[at] == 0.0 {
            return Ok(logs[at]);
        }
        let (a, b) = (logs[at], log_unit + weights[at].ln());
        Ok(a.max(b) + (-(a - b).abs()).exp().ln_1p())
    })
}

/// For each group, the weighted sums of the powers 0, 1 and 2 of its values' logarithms.
pub fn log_moments(
    groups: &[u32],
    values: &[f64],
    weights: &[f64],
    n_groups: usize,
) -> Result<Vec<[f64; 3]>> {
    require_length("values", groups.len(), values.len())?;
    require_length("weights", groups.len(), weights.len())?;
    let logs = map(values.len(), |at| Ok((values[at] + f64::MIN_POSITIVE).ln()))?;
    let mut sums: Vec<[f64; 3]> = zeroed(n_groups)?;
    for ((&group, log), weight) in groups.iter().zip(logs).zip(weights) {
        let sum = sums.get_mut(group as usize).ok_or(Error::NoSuchPoint(group))?;
        *sum = [sum[0] + weight, sum[1] + weight * log, sum[2] + weight * log * log];
    }
    Ok(sums)
}

impl Hierarchy {
    /// The height at which each node merges; infinite for the root.
    pub fn merge_heights(&self) -> Result<Vec<f64>> {
        let heights = Slots::zeroed(self.sizes().len())?;
        heights.set(self.sizes().len() - 1, f64::INFINITY);
        let merges = self.children().par_iter().zip(self.heights()).with_min_len(4 * GRAIN);
        merges.for_each(|(pair, &at)| pair.iter().for_each(|&node| heights.set(node as usize, at)));
        Ok(heights.into_vec())
    }
}
