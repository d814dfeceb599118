//! Points and queries as rounded offsets from an origin near them.

use std::ops::Range;

use fearless_simd::{dispatch, i16x16, i32x8, prelude::*};

use super::bounds::{Bounds, STEPS, Scale};
use super::products::{Factors, Line, Pair, TILE, WIDTH};
use crate::MAX_COORDINATE;
use crate::real::{Real, Values, either, quick_squared_distance, wide};
use crate::runtime::simd::level;

pub trait Points<'a>: ExactSizeIterator<Item = Values<'a>> + Clone {}
impl<'a, I: ExactSizeIterator<Item = Values<'a>> + Clone> Points<'a> for I {}

pub struct Block {
    origin: Vec<f64>,
    /// Nearest to the origin first, so that each panel is a thin shell.
    pub members: Vec<u32>,
    /// The least and greatest distance from the origin in each panel.
    pub shells: Vec<[f64; 2]>,
    pub radius: f64,
    lines: Vec<Line<Pair>>,
    steps: Vec<Line<f32>>,
    /// Minus infinity in the spare lanes of the last panel.
    norms: Vec<Line<f32>>,
}

/// Queries that are ready to be scored in one block.
#[derive(Default)]
pub struct Offsets {
    values: Vec<Pair>,
    lengths: Vec<Length>,
    steps: Vec<f32>,
    pub bounds: Vec<Bounds>,
}

impl Block {
    pub fn new<'a>(origin: Vec<f64>, members: &[u32], point: impl Fn(u32) -> Values<'a>) -> Self {
        let (pairs, mut offsets) = (origin.len().div_ceil(2), Offsets::default());
        offsets.round(&origin, members.iter().map(|&member| point(member)));
        let mut ranked: Vec<_> = offsets.lengths.iter().zip(0..).collect();
        ranked.sort_unstable_by_key(|&(length, at)| (length.exact.to_bits(), at));
        let radius = ranked.last().map_or(SHORTEST, |last| last.0.exact);
        let n_panels = members.len().div_ceil(WIDTH);
        let mut lines = vec![Line([[0; 2]; WIDTH]); n_panels * pairs];
        let mut steps = vec![Line([0.0; WIDTH]); n_panels];
        let mut norms = vec![Line([f32::NEG_INFINITY; WIDTH]); n_panels];
        for (place, &(length, at)) in ranked.iter().enumerate() {
            let (panel, lane) = (place / WIDTH, place % WIDTH);
            steps[panel].0[lane] = length.step(radius);
            norms[panel].0[lane] = (-0.5 * length.rounded_square / radius.powi(2)) as f32;
            let lines = lines[panel * pairs..][..pairs].iter_mut();
            lines.zip(&offsets.values[at * pairs..]).for_each(|(line, &pair)| line.0[lane] = pair);
        }
        let ends = |panel: &[(&Length, _)]| [panel[0].0.exact, panel[panel.len() - 1].0.exact];
        let shells = ranked.chunks(WIDTH).map(ends).collect();
        let members = ranked.iter().map(|&(_, at)| members[at]).collect();
        Self { origin, members, shells, radius, lines, steps, norms }
    }

    pub fn panels(&self) -> Range<usize> {
        0..self.shells.len()
    }

    #[inline(always)]
    pub fn members_of(&self, panel: usize) -> &[u32] {
        &self.members[panel * WIDTH..self.members.len().min((panel + 1) * WIDTH)]
    }

    pub fn load<'a>(&self, queries: impl Points<'a>, offsets: &mut Offsets) {
        offsets.round(&self.origin, queries);
        let scale = Scale::new(self.radius, self.origin.len());
        offsets.steps.clear();
        offsets.steps.extend(offsets.lengths.iter().map(|it| it.step(self.radius)));
        offsets.bounds.clear();
        let bounds = |it: &Length| Bounds { length: it.exact, squared: it.rounded_square, scale };
        offsets.bounds.extend(offsets.lengths.iter().map(bounds));
    }

    /// Scores a panel for one to [`TILE`] of the loaded queries.
    #[inline(always)]
    pub fn multiply<S: Simd>(
        &self,
        simd: S,
        panel: usize,
        offsets: &Offsets,
        tile: &[u32],
        scores: &mut [Line<f32>; TILE],
    ) {
        match scores.first_chunk_mut::<2>() {
            Some(two) if tile.len() <= 2 => {
                self.multiply_by::<_, 2>(simd, panel, offsets, tile, two)
            }
            _ => self.multiply_by::<_, TILE>(simd, panel, offsets, tile, scores),
        }
    }

    #[inline(always)]
    fn multiply_by<S: Simd, const N: usize>(
        &self,
        simd: S,
        panel: usize,
        offsets: &Offsets,
        tile: &[u32],
        scores: &mut [Line<f32>; N],
    ) {
        let pairs = self.origin.len().div_ceil(2);
        let (mut queries, mut steps) = ([&[][..]; N], [0.0; N]);
        for at in 0..N {
            let query = tile[at.min(tile.len() - 1)] as usize;
            (queries[at], steps[at]) =
                (&offsets.values[query * pairs..][..pairs], offsets.steps[query]);
        }
        let lines = &self.lines[panel * pairs..][..pairs];
        let factors = Factors { lines, steps: &self.steps[panel], norms: &self.norms[panel] };
        factors.multiply(simd, queries, steps, scores);
    }

    /// Gives `each` the place of a query, its bounds, and its scores in every panel.
    #[inline(always)]
    pub fn score_all<'a, S: Simd>(
        &self,
        simd: S,
        queries: impl Points<'a>,
        mut each: impl FnMut(usize, &Bounds, &[Line<f32>]),
    ) {
        let (len, n_panels) = (queries.len(), self.panels().len());
        let mut offsets = Offsets::default();
        self.load(queries, &mut offsets);
        let mut scores = [Line([0.0; WIDTH]); TILE];
        let mut rows = vec![scores[0]; len.min(TILE) * n_panels];
        for tile in (0..len as u32).collect::<Vec<_>>().chunks(TILE) {
            for panel in self.panels() {
                self.multiply(simd, panel, &offsets, tile, &mut scores);
                (0..tile.len()).for_each(|at| rows[at * n_panels + panel] = scores[at]);
            }
            for (at, &query) in tile.iter().enumerate() {
                let query = query as usize;
                each(query, &offsets.bounds[query], &rows[at * n_panels..][..n_panels]);
            }
        }
    }
}

/// The squares of shorter lengths underflow.
pub const SHORTEST: f64 = 1.0 / MAX_COORDINATE;

struct Length {
    exact: f64,
    rounded_square: f64,
}

impl Length {
    #[inline(always)]
    fn step(&self, radius: f64) -> f32 {
        // So far out, the whole product is smaller than the error allowed for it.
        (self.exact * (STEPS * radius).recip()).min(1e20) as f32
    }
}

impl Offsets {
    /// Scales each point's offset to a length of [`STEPS`], and rounds it.
    fn round<'a>(&mut self, origin: &[f64], points: impl Points<'a>) {
        let pairs = origin.len().div_ceil(2);
        self.values.resize(self.values.len().max(points.len() * pairs), [0; 2]);
        self.lengths.clear();
        // Each pass is kept apart, so that one point's root or division overlaps the next one's.
        dispatch!(level(), simd => {
            for point in points.clone() {
                let squared = either!(point, |point| quick_squared_distance(simd, origin, point));
                self.lengths.push(Length { exact: squared.sqrt().max(SHORTEST), rounded_square: 0.0 });
            }
            for ((point, rounded), length) in points.zip(self.values.chunks_mut(pairs)).zip(&self.lengths) {
                either!(point, |point| round(point, origin, STEPS / length.exact, rounded));
            }
            for (rounded, length) in self.values.chunks(pairs).zip(&mut self.lengths) {
                length.rounded_square = f64::from(square(simd, rounded)) * STEPS.powi(-2) * length.exact.powi(2);
            }
        });
    }
}

#[inline(always)]
fn round<T: Real>(point: &[T], origin: &[f64], scale: f64, rounded: &mut [Pair]) {
    /// Adding this leaves the nearest integer in the lowest bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    for ((rounded, value), origin) in
        rounded.as_flattened_mut().iter_mut().zip(wide(point)).zip(origin)
    {
        *rounded = ((value - origin) * scale + ROUNDER).to_bits() as i16;
    }
}

#[inline(always)]
fn square<S: Simd>(simd: S, rounded: &[Pair]) -> i32 {
    let (chunks, rest) = rounded.as_flattened().as_chunks();
    let mut sums = i32x8::splat(simd, 0);
    for chunk in chunks {
        let values = i16x16::load_array_ref(simd, chunk);
        sums += values.pairwise_dot_product(values);
    }
    sums.reduce_sum() + rest.iter().map(|&value| i32::from(value).pow(2)).sum::<i32>()
}
