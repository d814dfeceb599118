//! The way back from points to rows.

use rayon::prelude::*;

use crate::runtime::memory::require_memory;
use crate::runtime::simd::LANES;
use crate::runtime::{GRAIN, slots::Slots};
use crate::{Index, Result, Rows};

/// An index of unweighted rows, with the rows that each point stands for.
pub struct Copies {
    pub index: Index,
    pub point_of_row: Vec<u32>,
    /// Where each point's rows start; empty if each has just one.
    starts: Vec<u32>,
    rows: Vec<u32>,
}

impl Copies {
    pub fn build(rows: Rows) -> Result<Self> {
        let (index, point_of_row) = Index::build(rows, None)?;
        let sorted = Slots::zeroed(rows.len())?;
        let mut starts = Vec::new();
        if index.n_points() == rows.len() {
            let rows = point_of_row.par_iter().enumerate().with_min_len(GRAIN);
            rows.for_each(|(row, &point)| sorted.set(point as usize, row as u32));
        } else {
            require_memory(index.n_points(), 12)?;
            starts.extend(index.weights().iter().chain(&[0.0]).scan(0, |end, &count| {
                *end += count as u32;
                Some(*end)
            }));
            for (row, &point) in point_of_row.iter().enumerate().rev() {
                starts[point as usize] -= 1;
                sorted.set(starts[point as usize] as usize, row as u32);
            }
        }
        Ok(Self { index, point_of_row, starts, rows: sorted.into_vec() })
    }

    /// A point's rows, in ascending order.
    #[inline]
    pub fn rows_of(&self, point: usize) -> &[u32] {
        match self.starts.get(point..point + 2) {
            Some(span) => &self.rows[span[0] as usize..span[1] as usize],
            None => &self.rows[point..=point],
        }
    }

    /// A row of a point that a search of all the points will reach soon after this one.
    #[inline]
    pub fn row_ahead_of(&self, point: usize) -> Option<usize> {
        let ahead = point + LANES;
        (ahead < self.index.n_points()).then(|| self.rows_of(ahead)[0] as usize)
    }
}
