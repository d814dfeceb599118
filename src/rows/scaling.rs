//! The spread of each column, and rows divided by it or reduced to their directions.

use rayon::prelude::*;

use crate::error::require_length;
use crate::real::{Real, either, wide};
use crate::runtime::{GRAIN, interrupt, memory::zeroed};
use crate::{Result, Rows};

/// The rows over the `divisors`, and then at length 1 if `unit`. A row of zeros has no direction,
/// and becomes NaN. What overflows is clipped to the `largest` value.
pub fn rescale<T: Real>(
    rows: Rows,
    divisors: Option<&[f64]>,
    unit: bool,
    largest: f64,
) -> Result<Vec<T>> {
    let dim = rows.dim();
    require_length("divisors", dim, divisors.map_or(dim, <[f64]>::len))?;
    let mut scaled: Vec<T> = zeroed(rows.len() * dim)?;
    let each = scaled.par_chunks_mut(dim).enumerate().with_min_len(GRAIN.div_ceil(dim));
    each.for_each_with(vec![0.0; dim], |values, (row, to)| {
        either!(rows.values, |all| {
            values.iter_mut().zip(wide(&all[row * dim..][..dim])).for_each(|(to, it)| *to = it);
        });
        for (value, divisor) in values.iter_mut().zip(divisors.unwrap_or_default()) {
            *value = (*value / divisor).clamp(-f64::MAX, f64::MAX);
        }
        if unit {
            // The largest value comes first, so that no square overflows.
            let peak = values.iter().fold(0.0, |peak, value| value.abs().max(peak));
            values.iter_mut().for_each(|value| *value /= peak);
            let length = sum_of_squares(values).sqrt();
            values.iter_mut().for_each(|value| *value /= length);
        }
        to.iter_mut()
            .zip(&*values)
            .for_each(|(to, it)| *to = T::narrow(it.clamp(-largest, largest)));
    });
    Ok(scaled)
}

/// Pairwise summation in blocks of eight lanes. Saved models hold directions that were summed in
/// this order, and a fitted row must land on its own point again.
fn sum_of_squares(values: &[f64]) -> f64 {
    if values.len() > 128 {
        let (a, b) = values.split_at(values.len() / 16 * 8);
        return sum_of_squares(a) + sum_of_squares(b);
    }
    let (blocks, rest) = values.as_chunks::<8>();
    let add =
        |sums: [f64; 8], block: &[f64; 8]| std::array::from_fn(|i| sums[i] + block[i].powi(2));
    let [a, b, c, d, e, f, g, h] = blocks.iter().fold([0.0; 8], add);
    rest.iter().fold(((a + b) + (c + d)) + ((e + f) + (g + h)), |sum, value| sum + value * value)
}

/// The mean, deviation and range of each column, with the share `tail` clipped at each end.
///
/// The sums run over sorted distinct values, so neither the order of the rows nor weights in
/// place of repeats change a bit of them.
pub fn column_summaries(rows: Rows, weights: Option<&[f64]>, tail: f64) -> Result<Vec<[f64; 3]>> {
    require_length("weights", rows.len(), weights.map_or(rows.len(), <[f64]>::len))?;
    let columns = (0..rows.dim()).into_par_iter().map(|column| {
        interrupt::check()?;
        let mut counted: Vec<[f64; 2]> = zeroed(rows.len())?;
        for (row, entry) in counted.iter_mut().enumerate() {
            *entry = [rows.get(row, column), weights.map_or(1.0, |weights| weights[row])];
        }
        counted.retain(|&[_, weight]| weight > 0.0);
        counted.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
        counted.dedup_by(|next, kept| (next[0] == kept[0]).then(|| kept[1] += next[1]).is_some());
        Ok(summarize(&counted, tail))
    });
    columns.collect()
}

fn summarize(counted: &[[f64; 2]], tail: f64) -> [f64; 3] {
    let total: f64 = counted.iter().map(|[_, weight]| weight).sum();
    let quantile = |share: f64| {
        let mut below = 0.0;
        let reaches = |[_, weight]: &&[f64; 2]| {
            below += weight;
            below >= share * total
        };
        counted.iter().find(reaches).map_or(0.0, |[value, _]| *value)
    };
    let (mut low, mut high) = (quantile(tail), quantile(1.0 - tail));
    if low == high {
        // A rare flag is all tail.
        (low, high) = (quantile(0.0), quantile(1.0));
    }
    let range = high - low;
    if range == 0.0 {
        return [low, 0.0, 0.0];
    }
    let average = |term: &dyn Fn(f64) -> f64| {
        let unit = |value: f64| (value.clamp(low, high) - low) / range;
        counted.iter().map(|&[value, weight]| term(unit(value)) * weight).sum::<f64>() / total
    };
    let mean = average(&|unit| unit);
    [low + mean * range, average(&|unit| (unit - mean).powi(2)).sqrt() * range, range]
}
