//! The innermost loop: a tile of queries against a panel of points.

use fearless_simd::prelude::*;

/// The points in a panel.
pub const WIDTH: usize = 64;
/// The queries that are scored against a panel at once. Their sums fill the registers.
pub const TILE: usize = 6;

/// One value for each point of a panel.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Line<T>(pub [T; WIDTH]);

/// Two rounded coordinates, which one instruction multiplies by two others and adds up.
pub type Pair = [i16; 2];

/// A panel's points, by pairs of axes.
#[derive(Clone, Copy)]
pub struct Factors<'a> {
    pub lines: &'a [Line<Pair>],
    /// The length of one step of each point's coordinates.
    pub steps: &'a Line<f32>,
    /// Minus half of each point's squared length.
    pub norms: &'a Line<f32>,
}

impl Factors<'_> {
    /// The scores for queries with these coordinates and steps. They are the same on any processor.
    #[inline(always)]
    pub fn multiply<S: Simd, const N: usize>(
        self,
        simd: S,
        queries: [&[Pair]; N],
        steps: [f32; N],
        scores: &mut [Line<f32>; N],
    ) {
        let len = S::i32s::LEN;
        let vectors = if len == 16 { 4 } else { 2 };
        assert!(queries.iter().all(|query| query.len() == self.lines.len()));
        for start in (0..WIDTH).step_by(vectors * len) {
            let lanes = |vector: usize| start + vector * len..start + (vector + 1) * len;
            let mut sums = [[S::i32s::splat(simd, 0); 4]; N];
            for (axes, line) in self.lines.iter().enumerate() {
                for (sums, query) in sums.iter_mut().zip(queries) {
                    let query: S::i16s =
                        S::i32s::splat(simd, bytemuck::cast(query[axes])).bitcast();
                    for (vector, sum) in sums[..vectors].iter_mut().enumerate() {
                        let points =
                            S::i16s::from_slice(simd, line.0[lanes(vector)].as_flattened());
                        *sum += points.pairwise_dot_product(query);
                    }
                }
            }
            for query in 0..N {
                for (vector, &sum) in sums[query][..vectors].iter().enumerate() {
                    let step = S::f32s::from_slice(simd, &self.steps.0[lanes(vector)]);
                    let norm = S::f32s::from_slice(simd, &self.norms.0[lanes(vector)]);
                    let score = S::f32s::float_from(sum) * step * steps[query] + norm;
                    score.store_slice(&mut scores[query].0[lanes(vector)]);
                }
            }
        }
    }
}

impl Line<f32> {
    /// A bit for each value that is at least `least`.
    #[inline(always)]
    pub fn at_least<S: Simd>(&self, simd: S, least: f32) -> u64 {
        let mut bits = 0;
        for (at, values) in self.0.chunks_exact(S::f32s::LEN).enumerate() {
            let passed = S::f32s::from_slice(simd, values).simd_ge(least);
            bits |= passed.to_bitmask() << (at * S::f32s::LEN);
        }
        bits
    }

    #[inline(always)]
    pub fn highest<S: Simd>(&self, simd: S) -> S::f32s {
        let mut highest = S::f32s::from_slice(simd, &self.0[..S::f32s::LEN]);
        for values in self.0.chunks_exact(S::f32s::LEN).skip(1) {
            highest = highest.max(S::f32s::from_slice(simd, values));
        }
        highest
    }
}
