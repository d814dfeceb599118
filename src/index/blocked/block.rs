//! Points packed for `f32` matrix products, with bounds on the error of those products.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use crate::MAX_COORDINATE;
use crate::runtime::simd::{LANES, level};

/// The points in a panel.
pub const WIDTH: usize = 64;
/// The queries that meet a panel at once. With four vectors each, their sums fill the registers.
pub const TILE: usize = 6;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Line(pub [f32; WIDTH]);

/// Points as offsets from an origin near them, which keeps `f32` precise wherever they lie.
pub struct Block {
    pub origin: Vec<f64>,
    /// Nearest to the origin first, so that each panel is a thin shell.
    pub members: Vec<u32>,
    /// The least and greatest distance from the origin in each panel.
    shells: Vec<[f64; 2]>,
    /// The unit of the offsets.
    pub radius: f64,
    /// For each panel, minus half of the squared offsets, and then a line for each axis.
    lines: Vec<Line>,
}

/// Queries as offsets from a block's origin.
#[derive(Default)]
pub struct Offsets {
    values: Vec<f32>,
    pub lengths: Vec<f64>,
}

impl Block {
    pub fn new<'a>(origin: Vec<f64>, members: &[u32], point: impl Fn(u32) -> &'a [f64]) -> Self {
        let dim = origin.len();
        let mut ranked: Vec<_> =
            members.iter().map(|&it| (length(point(it), &origin), it)).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let radius = ranked.last().map_or(0.0, |last| last.0).max(1.0 / MAX_COORDINATE);
        let mut lines = vec![Line([0.0; WIDTH]); ranked.len().div_ceil(WIDTH) * (dim + 1)];
        for (panel, lines) in ranked.chunks(WIDTH).zip(lines.chunks_mut(dim + 1)) {
            for (lane, &(length, member)) in panel.iter().enumerate() {
                lines[0].0[lane] = (-0.5 * (length / radius).powi(2)) as f32;
                for ((line, value), origin) in lines[1..].iter_mut().zip(point(member)).zip(&origin)
                {
                    line.0[lane] = ((value - origin) * radius.recip()) as f32;
                }
            }
        }
        let shells =
            ranked.chunks(WIDTH).map(|panel| [panel[0].0, panel[panel.len() - 1].0]).collect();
        Self { origin, members: ranked.iter().map(|it| it.1).collect(), shells, radius, lines }
    }

    pub fn panels(&self) -> Range<usize> {
        0..self.shells.len()
    }

    pub fn members_of(&self, panel: usize) -> &[u32] {
        &self.members[panel * WIDTH..self.members.len().min((panel + 1) * WIDTH)]
    }

    pub fn load<'a>(
        &self,
        queries: impl ExactSizeIterator<Item = &'a [f64]>,
        offsets: &mut Offsets,
    ) {
        let (dim, unit) = (self.origin.len(), self.radius.recip());
        offsets.values.resize(offsets.values.len().max(queries.len() * dim), 0.0);
        offsets.lengths.clear();
        dispatch!(level(), _ => for (query, values) in queries.zip(offsets.values.chunks_mut(dim)) {
            offsets.lengths.push(length(query, &self.origin));
            for ((value, query), origin) in values.iter_mut().zip(query).zip(&self.origin) {
                // So far out, the whole product is smaller than the error allowed for it.
                *value = (((query - origin) * unit) as f32).clamp(-1e20, 1e20);
            }
        });
    }

    /// How far an estimate for a query at `length` from the origin may be from the true square.
    #[inline]
    pub fn error(&self, panel: usize, length: f64) -> f64 {
        let relative = (self.origin.len() + 8) as f64 * f64::from(f32::EPSILON);
        let underflow = 1e-30 * self.radius.powi(2);
        relative * (length.powi(2) + self.shells[panel][1].powi(2)) + underflow
    }

    /// The square of the least distance that the triangle inequality allows to a panel.
    #[inline]
    pub fn gap(&self, panel: usize, length: f64) -> f64 {
        let [inner, outer] = self.shells[panel];
        (length - outer).max(inner - length).max(0.0).powi(2)
    }

    /// The squared distance that a score stands for.
    #[inline]
    pub fn estimate(&self, length: f64, score: f32) -> f64 {
        length.powi(2) - 2.0 * self.radius.powi(2) * f64::from(score)
    }

    /// The score that stands for a squared distance.
    #[inline]
    pub fn score(&self, length: f64, estimate: f64) -> f32 {
        ((length.powi(2) - estimate) / (2.0 * self.radius.powi(2))) as f32
    }

    /// Scores a panel for a tile of loaded queries; the nearer, the higher. Returns a bit for
    /// each member whose score reaches the query's `least`.
    pub fn multiply(
        &self,
        panel: usize,
        offsets: &Offsets,
        tile: [(usize, f32); TILE],
        scores: &mut [Line; TILE],
    ) -> [u64; TILE] {
        let dim = self.origin.len();
        let lines = &self.lines[panel * (dim + 1)..][..dim + 1];
        let queries = tile.map(|(query, _)| &offsets.values[query * dim..][..dim]);
        let least = tile.map(|(_, least)| least);
        let passed = dispatch!(level(), simd => products(simd, lines, queries, least, scores));
        passed.map(|bits| bits & u64::MAX >> (WIDTH - self.members_of(panel).len()))
    }
}

#[inline(always)]
fn products<S: Simd>(
    simd: S,
    lines: &[Line],
    queries: [&[f32]; TILE],
    least: [f32; TILE],
    scores: &mut [Line; TILE],
) -> [u64; TILE] {
    let len = S::f32s::LEN;
    let vectors = if len == 16 { 4 } else { 2 };
    let (norms, lines) = (&lines[0], &lines[1..]);
    assert!(queries.iter().all(|query| query.len() == lines.len()));
    let mut passed = [0; TILE];
    for start in (0..WIDTH).step_by(vectors * len) {
        let lanes = |vector: usize| start + vector * len..start + (vector + 1) * len;
        let mut sums = [[S::f32s::splat(simd, 0.0); 4]; TILE];
        for (axis, line) in lines.iter().enumerate() {
            for (sums, query) in sums.iter_mut().zip(queries) {
                for (vector, sum) in sums[..vectors].iter_mut().enumerate() {
                    *sum = S::f32s::from_slice(simd, &line.0[lanes(vector)])
                        .mul_add(query[axis], *sum);
                }
            }
        }
        for query in 0..TILE {
            for (vector, &sum) in sums[query][..vectors].iter().enumerate() {
                let score = sum + S::f32s::from_slice(simd, &norms.0[lanes(vector)]);
                score.store_slice(&mut scores[query].0[lanes(vector)]);
                passed[query] |= score.simd_ge(least[query]).to_bitmask() << lanes(vector).start;
            }
        }
    }
    passed
}

/// A distance summed in whatever order vectorises. It is never reported, only used in bounds.
#[inline(always)]
fn length(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|lane| sums[lane] += (a[lane] - b[lane]).powi(2));
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| (a - b).powi(2)).sum();
    let [a, b, c, d, e, f, g, h] = sums;
    (((a + e) + (c + g)) + ((b + f) + (d + h)) + rest).sqrt()
}
