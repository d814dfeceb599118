//! Checked rows, and the merging of equal ones.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::error::{require, require_length};
use crate::real::{Precision, Real, Values, either};
use crate::runtime::{GRAIN, interrupt, memory::zeroed};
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
    pub(crate) values: Values<'a>,
    len: usize,
    dim: usize,
}

impl<'a> Rows<'a> {
    /// Reads `values` as rows of `dim` columns.
    pub fn from_f64(values: &'a [f64], dim: usize) -> Result<Self> {
        Self::checked(values, dim, Precision::Double)
    }

    /// Reads `values` in place. Arithmetic is in `f64`, so both types give the same answers.
    pub fn from_f32(values: &'a [f32], dim: usize) -> Result<Self> {
        Self::checked(values, dim, Precision::Single)
    }

    fn checked<T: Real>(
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

    /// Rows that were checked when they were stored.
    pub(crate) fn stored(values: Values<'a>, dim: usize) -> Self {
        Self { values, len: either!(values, |values| values.len()) / dim, dim }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn dim(&self) -> usize {
        self.dim
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        either!(self.values, |values| tidy(values[row * self.dim + column]))
    }

    #[cfg(feature = "python")]
    pub(crate) fn slice(&self, rows: std::ops::Range<usize>) -> Self {
        let span = rows.start * self.dim..rows.end * self.dim;
        let values = match self.values {
            Precision::Single(values) => Precision::Single(&values[span]),
            Precision::Double(values) => Precision::Double(&values[span]),
        };
        Self::stored(values, self.dim)
    }

    /// Copies a row, as [`get`](Self::get) gives it.
    #[inline(always)]
    pub(crate) fn copy<T: Real>(&self, row: usize, to: &mut [T]) {
        either!(self.values, |values| {
            let pairs = to.iter_mut().zip(&values[row * self.dim..][..self.dim]);
            pairs.for_each(|(to, &value)| *to = T::narrow(tidy(value)));
        });
    }

    /// The values as `f64`, row after row.
    pub fn to_vec(&self) -> Vec<f64> {
        self.gather(0..self.len)
    }

    pub(crate) fn gather(&self, rows: impl ExactSizeIterator<Item = usize>) -> Vec<f64> {
        let mut values = vec![0.0; rows.len() * self.dim];
        rows.zip(values.chunks_mut(self.dim)).for_each(|(row, to)| self.copy(row, to));
        values
    }

    /// Refuses rows that a search may be asked about, but that cannot be indexed.
    pub(crate) fn check_indexable(&self) -> Result<()> {
        if let Precision::Double(values) = self.values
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
        chosen
            .par_chunks_mut(BURST)
            .with_min_len((GRAIN / BURST).div_ceil(self.dim.div_ceil(4)))
            .enumerate()
            .try_for_each(|(burst, chosen): (usize, &mut [u32])| {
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
            })?;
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

/// Adding zero turns -0.0 into 0.0, so that equal rows have equal bits.
#[inline(always)]
fn tidy(value: impl Real) -> f64 {
    value.into().clamp(-MAX_COORDINATE, MAX_COORDINATE) + 0.0
}

/// The row, column and value of the first entry that is NaN or larger than `limit`.
fn first_beyond<T: Real>(values: &[T], limit: f64, dim: usize) -> Option<(usize, usize, f64)> {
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
