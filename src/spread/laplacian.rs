//! Solves with the Laplacian of a leaky graph, many right-hand sides at a time.

use rayon::prelude::*;

use super::elimination::Factor;
use crate::error::{require, require_length};
use crate::runtime::memory::require_memory;
use crate::runtime::{interrupt, simd};
use crate::{Error, Result};

/// Right-hand sides per pass over the factor. Each has its own lane, so none affects another.
const WIDTH: usize = 16;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Row([f64; WIDTH]);

/// A sparse factorisation of a graph's Laplacian plus a positive diagonal, its leaks.
///
/// It is exact for trees and cycles. For other graphs it is that of a graph drawn at random, but
/// reproducibly, whose Laplacian is the given one on average.
///
/// ```
/// // A unit current into node 0 can leave there, or cross the edge and leave at node 1.
/// let laplacian = levelvote::Laplacian::new(&[[0, 1]], &[1.0], &[1.0, 1.0])?;
/// let potentials = laplacian.solve(&[1.0, 0.0])?;
/// assert!((potentials[0] - 2.0 / 3.0).abs() < 1e-6);
/// # Ok::<(), levelvote::Error>(())
/// ```
pub struct Laplacian {
    factor: Factor,
    leaks: Vec<f64>,
}

impl Laplacian {
    /// Factorises the graph with these edges, which may repeat, and one leak for each node.
    pub fn new(ends: &[[u32; 2]], weights: &[f64], leaks: &[f64]) -> Result<Self> {
        require_length("weights", ends.len(), weights.len())?;
        require_nodes(ends.as_flattened(), leaks.len())?;
        for &value in weights.iter().chain(leaks) {
            require(value > 0.0 && value.is_finite(), "a weight or leak", "positive", value)?;
        }
        let factor = Factor::new(ends, weights, leaks)?;
        let mut by_step = vec![0.0; leaks.len()];
        for (&step, &leak) in factor.step.iter().zip(leaks) {
            by_step[step as usize] = leak;
        }
        Ok(Self { factor, leaks: by_step })
    }

    /// The potential of each node when these currents enter the nodes and leave by the leaks.
    pub fn solve(&self, currents: &[f64]) -> Result<Vec<f64>> {
        require_length("currents", self.leaks.len(), currents.len())?;
        require_memory(currents.len(), size_of::<Row>() + 8)?;
        let mut rows = vec![Row::default(); currents.len()];
        for (&step, &current) in self.factor.step.iter().zip(currents) {
            rows[step as usize].0[0] = current;
        }
        (0..rows.len()).for_each(|step| self.forward(step, &mut rows));
        (0..rows.len()).rev().for_each(|step| self.backward(step, &mut rows));
        Ok(self.factor.step.iter().map(|&step| rows[step as usize].0[0]).collect())
    }

    /// Applies the covariance `G diag(leaks) G`, where `G` is the inverse, to sparse columns.
    ///
    /// `values` has a row of `width` numbers for each of `sources`, and the result for each of
    /// `targets`.
    pub fn spread(
        &self,
        sources: &[u32],
        values: &[f64],
        width: usize,
        targets: &[u32],
    ) -> Result<Vec<f64>> {
        require_length("values", sources.len() * width, values.len())?;
        self.by_blocks(sources, width, targets, |first, rows| {
            for (&source, values) in sources.iter().zip(values.chunks_exact(width)) {
                let row = &mut rows[self.factor.step[source as usize] as usize];
                row.0.iter_mut().zip(&values[first..]).for_each(|(sum, value)| *sum += value);
            }
        })
    }

    /// The entries of that covariance, with a row for each target and a column for each source.
    pub fn covariance(&self, sources: &[u32], targets: &[u32]) -> Result<Vec<f64>> {
        self.by_blocks(sources, sources.len(), targets, |first, rows| {
            for (lane, &source) in sources[first..].iter().take(WIDTH).enumerate() {
                rows[self.factor.step[source as usize] as usize].0[lane] = 1.0;
            }
        })
    }

    fn by_blocks(
        &self,
        sources: &[u32],
        width: usize,
        targets: &[u32],
        fill: impl Fn(usize, &mut [Row]) + Sync,
    ) -> Result<Vec<f64>> {
        require_nodes(sources, self.leaks.len())?;
        require_nodes(targets, self.leaks.len())?;
        // The table is held twice, and each thread has a row for each node.
        let n_blocks = width.div_ceil(WIDTH);
        let scratch = n_blocks.min(rayon::current_num_threads()) * self.leaks.len();
        require_memory(
            (2 * n_blocks).saturating_mul(targets.len()).saturating_add(scratch),
            size_of::<Row>(),
        )?;
        let steps = || targets.iter().map(|&node| self.factor.step[node as usize] as usize);
        let needed = self.needed_for(steps());
        let solve_block = |rows: &mut Vec<Row>, first: usize| {
            interrupt::check()?;
            rows.clear();
            rows.resize(self.leaks.len(), Row::default());
            fill(first, rows);
            fearless_simd::dispatch!(simd::level(), _simd => self.apply(rows, &needed));
            Ok(steps().map(|step| rows[step]).collect())
        };
        let firsts = (0..width).into_par_iter().step_by(WIDTH);
        let blocks: Vec<Vec<Row>> =
            firsts.map_init(Vec::new, solve_block).collect::<Result<_>>()?;
        let mut table = Vec::with_capacity(targets.len() * width);
        for target in 0..targets.len() {
            for (block, first) in blocks.iter().zip((0..width).step_by(WIDTH)) {
                table.extend_from_slice(&block[target].0[..WIDTH.min(width - first)]);
            }
        }
        Ok(table)
    }

    /// The steps on which the solution at the given ones depends.
    fn needed_for(&self, steps: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut needed = vec![false; self.leaks.len()];
        steps.for_each(|step| needed[step] = true);
        for step in 0..needed.len() {
            if needed[step] {
                self.factor
                    .column(step)
                    .iter()
                    .for_each(|&(later, _)| needed[later as usize] = true);
            }
        }
        needed
    }

    #[inline(always)]
    fn apply(&self, rows: &mut [Row], needed: &[bool]) {
        for step in 0..rows.len() {
            if rows[step].0.iter().fold(false, |any, &value| any | (value != 0.0)) {
                self.forward(step, rows);
            }
        }
        for step in (0..rows.len()).rev() {
            self.backward(step, rows);
        }
        for (row, &leak) in rows.iter_mut().zip(&self.leaks) {
            row.0 = row.0.map(|value| value * leak);
        }
        for step in 0..rows.len() {
            self.forward(step, rows);
        }
        for step in (0..rows.len()).rev() {
            if needed[step] {
                self.backward(step, rows);
            }
        }
    }

    /// One step of forward substitution.
    #[inline(always)]
    fn forward(&self, step: usize, rows: &mut [Row]) {
        let own = rows[step];
        for &(later, share) in self.factor.column(step) {
            rows[later as usize].add(f64::from(share), &own);
        }
    }

    /// One step of back substitution.
    #[inline(always)]
    fn backward(&self, step: usize, rows: &mut [Row]) {
        let mut own = Row::default();
        own.add(self.factor.pivots[step].recip(), &rows[step]);
        for &(later, share) in self.factor.column(step) {
            own.add(f64::from(share), &rows[later as usize]);
        }
        rows[step] = own;
    }
}

impl Row {
    #[inline(always)]
    fn add(&mut self, factor: f64, other: &Self) {
        for lane in 0..WIDTH {
            self.0[lane] += factor * other.0[lane];
        }
    }
}

fn require_nodes(nodes: &[u32], n: usize) -> Result<()> {
    nodes.iter().find(|&&node| node as usize >= n).map_or(Ok(()), |&v| Err(Error::NoSuchPoint(v)))
}
