//! Checked rows, the merging of equal ones, and the one definition of distance.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::error::{require, require_length};
use crate::runtime::{GRAIN, interrupt, slots::zeroed};
use crate::{Error, Result};

/// Stands for no point, cluster or parent. It is -1 when read as `i32`.
pub const NONE: u32 = u32::MAX;
/// The most rows in one call. A cluster tree has twice as many nodes, and they fit an `i32`.
pub const MAX_ROWS: usize = 1 << 30;
/// The largest magnitude whose squared distances stay finite. Queries are clamped to it.
pub const MAX_COORDINATE: f64 = 1e150;

/// Finite coordinates, row after row.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    values: Values<'a>,
    len: usize,
    dim: usize,
}

#[derive(Clone, Copy, Debug)]
enum Values<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

impl<'a> Rows<'a> {
    /// Reads `values` as rows of `dim` columns.
    pub fn from_f64(values: &'a [f64], dim: usize) -> Result<Self> {
        Self::checked(values, dim, Values::Double)
    }

    /// Reads `values` in place. Arithmetic is in `f64`, so both types give the same answers.
    pub fn from_f32(values: &'a [f32], dim: usize) -> Result<Self> {
        Self::checked(values, dim, Values::Single)
    }

    fn checked<T: Copy + Into<f64> + Sync>(
        values: &'a [T],
        dim: usize,
        wrap: fn(&'a [T]) -> Values<'a>,
    ) -> Result<Self> {
        let len = values.len().checked_div(dim).ok_or(Error::Empty)?;
        require_length("values", len * dim, values.len())?;
        if len > MAX_ROWS {
            return Err(Error::TooManyRows(len));
        }
        match first_beyond(values, f64::MAX, dim) {
            Some((row, column, value)) => Err(Error::NotFinite { row, column, value }),
            None => Ok(Self { values: wrap(values), len, dim }),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn dim(&self) -> usize {
        self.dim
    }

    /// Adding zero turns -0.0 into 0.0, so that equal rows have equal bits.
    #[inline(always)]
    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        let at = row * self.dim + column;
        match self.values {
            Values::Single(values) => f64::from(values[at]) + 0.0,
            Values::Double(values) => values[at].clamp(-MAX_COORDINATE, MAX_COORDINATE) + 0.0,
        }
    }

    /// The values as [`get`](Self::get) gives them, copied only if need be.
    pub(crate) fn widened(&self) -> Cow<'a, [f64]> {
        match self.values {
            Values::Double(values) if self.check_indexable().is_ok() => values.into(),
            _ => self.gather(0..self.len).into(),
        }
    }

    pub(crate) fn gather(&self, rows: impl ExactSizeIterator<Item = usize>) -> Vec<f64> {
        let mut values = Vec::with_capacity(rows.len() * self.dim);
        rows.for_each(|row| values.extend((0..self.dim).map(|column| self.get(row, column))));
        values
    }

    /// Refuses rows that a search may be asked about, but that cannot be indexed.
    pub(crate) fn check_indexable(&self) -> Result<()> {
        if let Values::Double(values) = self.values
            && let Some((row, column, value)) = first_beyond(values, MAX_COORDINATE, self.dim)
        {
            return Err(Error::TooLarge { row, column, value });
        }
        if self.len == 0 { Err(Error::Empty) } else { Ok(()) }
    }

    /// For each row, the one among its copies that stands for them all.
    pub(crate) fn representatives(&self) -> Result<Vec<u32>> {
        // Open addressing. An entry is half of a row's hash, then its number plus one.
        let table: Vec<AtomicU64> = zeroed(2 * self.len)?;
        let home = |hash: u64| (((hash >> 32) * table.len() as u64) >> 32) as usize;
        let mut chosen = zeroed(self.len)?;
        chosen.par_chunks_mut(BURST).with_min_len(GRAIN / BURST).enumerate().try_for_each(
            |(burst, chosen): (usize, &mut [u32])| {
                let mut hashes = [0; BURST];
                let rows = burst * BURST..burst * BURST + chosen.len();
                rows.clone().zip(&mut hashes).for_each(|(row, hash)| *hash = self.hash(row));
                // Plain loads overlap their cache misses, which the swaps below cannot.
                hashes.iter().for_each(|&hash| _ = table[home(hash)].load(Relaxed));
                for ((row, hash), chosen) in rows.zip(hashes).zip(chosen) {
                    let entry = hash << 32 | (row as u64 + 1);
                    let mut slot = home(hash);
                    *chosen = loop {
                        let Err(held) = table[slot].compare_exchange(0, entry, Relaxed, Relaxed)
                        else {
                            break row as u32;
                        };
                        let other = held as u32 - 1;
                        if held >> 32 == entry >> 32 && self.equal(row, other as usize) {
                            break other;
                        }
                        slot = if slot + 1 == table.len() { 0 } else { slot + 1 };
                    };
                }
                interrupt::check()
            },
        )?;
        Ok(chosen)
    }

    fn hash(&self, row: usize) -> u64 {
        let mix = |value: u64| {
            let wide = u128::from(value) * 0x9e37_79b9_7f4a_7c15;
            wide as u64 ^ (wide >> 64) as u64
        };
        mix((0..self.dim).fold(1, |hash, column| mix(hash ^ self.get(row, column).to_bits())))
    }

    fn equal(&self, a: usize, b: usize) -> bool {
        (0..self.dim).all(|column| self.get(a, column) == self.get(b, column))
    }
}

const BURST: usize = 64;

/// The row, column and value of the first entry that is NaN or larger than `limit`.
fn first_beyond<T>(values: &[T], limit: f64, dim: usize) -> Option<(usize, usize, f64)>
where
    T: Copy + Into<f64> + Sync,
{
    let within = |value: &T| (*value).into().abs() <= limit;
    // A fold has no early exit, so it vectorises.
    let sound = |chunk: &[T]| chunk.iter().fold(true, |all, value| all & within(value));
    if values.par_chunks(16 * GRAIN).all(sound) {
        return None;
    }
    let at = values.iter().position(|value| !within(value))?;
    Some((at / dim, at % dim, values[at].into()))
}

pub(crate) fn check_weights(weights: &[f64], len: usize) -> Result<()> {
    require_length("weights", len, weights.len())?;
    match weights.iter().position(|weight| !(0.0..=f64::MAX).contains(weight)) {
        Some(row) => Err(Error::Weight { row, value: weights[row] }),
        None => Ok(()),
    }
}

/// Every back end adds the same terms in the same order, with no fused multiply-add, so that
/// distances agree to the bit on every processor.
#[inline(always)]
pub(crate) fn squared_distance(a: impl Iterator<Item = f64>, b: &[f64]) -> f64 {
    a.zip(b).fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b))
}

/// Several of those at once, so that their additions overlap.
#[inline]
pub(crate) fn squared_distances<const N: usize>(a: &[f64], others: [&[f64]; N]) -> [f64; N] {
    let (others, mut sums) = (others.map(|other| &other[..a.len()]), [0.0; N]);
    for (axis, a) in a.iter().enumerate() {
        sums.iter_mut().zip(others).for_each(|(sum, b)| *sum += (a - b[axis]) * (a - b[axis]));
    }
    sums
}

/// The largest square whose root is at most `radius`: a reported distance is within itself.
pub(crate) fn squared_radius(radius: f64) -> Result<f64> {
    require(radius >= 0.0, "the radius", "zero or more", radius)?;
    let mut square = (radius * radius).min(f64::MAX);
    while square.sqrt() > radius {
        square = square.next_down();
    }
    while square < f64::MAX && square.next_up().sqrt() <= radius {
        square = square.next_up();
    }
    Ok(square)
}
