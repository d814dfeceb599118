//! Each leaf's points as small integers, which rule most of them out before any is measured.
//!
//! From about six dimensions a search opens many leaves and keeps few of their points. Like a
//! VA-file (Weber, Schek and Blott, 1998), this bounds the distances on a grid first. Each leaf has
//! a grid of its own, so neither outliers nor a large offset cost any precision.

use std::ops::RangeInclusive;

use fearless_simd::{prelude::*, u64x8};

use super::tree::{MAX_LEAF, PointTree, WIDE};
use crate::real::{either, wide};
use crate::runtime::GRAIN;
use crate::runtime::memory::zeroed;
use crate::runtime::simd::{Lanes, each_bit};
use crate::{MAX_COORDINATE, Result};

/// In fewer dimensions, measuring a point costs no more than ruling it out.
pub const QUANTIZED: RangeInclusive<usize> = 6..=WIDE - 1;
/// The steps across the widest side of a leaf's box.
const STEPS: f64 = 1024.0;
/// A query is moved to within this many steps, so that its sums of squares fit an `i32`.
const FARTHEST: f64 = 8.0 * STEPS;
/// Adding this leaves the nearest integer in the lowest bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

pub struct QuantizedLeaves {
    /// Two axes to an entry. Each leaf is stored column after column.
    pairs: Vec<[i16; 2]>,
    /// For each leaf, the steps in one unit of length.
    scales: Vec<f64>,
}

impl QuantizedLeaves {
    /// `corners` gives the lowest and highest corner of a node's box.
    pub fn build<'a>(
        tree: &PointTree,
        corners: impl Fn(usize) -> (&'a [f64], &'a [f64]) + Sync,
    ) -> Result<Self> {
        let (n_pairs, len) = (tree.dim.div_ceil(2), tree.span(0).len());
        // A scan reads whole vectors, so it runs past the end of a leaf.
        let mut leaves =
            Self { pairs: zeroed(len * n_pairs + MAX_LEAF)?, scales: zeroed(tree.nodes.len())? };
        fill(tree, &corners, 0, &mut leaves.pairs[..len * n_pairs], &mut leaves.scales);
        Ok(leaves)
    }

    /// A bit for each point of a leaf that may be in range of one of the `near` lanes.
    #[inline(always)]
    pub fn in_range<S: Simd>(
        &self,
        tree: &PointTree,
        (leaf, low): (usize, &[f64]),
        columns: &[Lanes<S>],
        max_squared: Lanes<S>,
        near: u8,
    ) -> u64 {
        let (simd, scale, span) = (max_squared.simd, self.scales[leaf], tree.span(leaf));
        let mut queries = [u64x8::splat(simd, 0); WIDE / 2];
        let queries = &mut queries[..columns.len().div_ceil(2)];
        for (pair, query) in queries.iter_mut().enumerate() {
            *query = on_grid(columns[2 * pair] - low[2 * pair], scale);
            if 2 * pair + 1 < columns.len() {
                *query |= on_grid(columns[2 * pair + 1] - low[2 * pair + 1], scale) << 16;
            }
        }
        // Rounding moves the point and the query by half a step each, on each axis.
        let radius = max_squared.max(0.0).sqrt() * scale + (columns.len() as f64 + 1.0).sqrt();
        let limits = ((radius * radius).min(f64::from(i32::MAX)) + ROUNDER).bitcast::<u64x8<S>>();

        let (pairs, width) = (&self.pairs[span.start * queries.len()..], S::i32s::LEN);
        let mut found = 0;
        for lane in each_bit(near) {
            for first in (0..span.len()).step_by(4 * width) {
                let mut sums = [S::i32s::splat(simd, 0); 4];
                for (pair, query) in queries.iter().enumerate() {
                    let query: S::i16s = S::i32s::splat(simd, query[lane] as i32).bitcast();
                    let column = &pairs[pair * span.len() + first..][..4 * width];
                    for (sum, points) in sums.iter_mut().zip(column.chunks_exact(width)) {
                        let step = S::i16s::from_slice(simd, points.as_flattened()) - query;
                        *sum += step.pairwise_dot_product(step);
                    }
                }
                for (at, sum) in sums.iter().enumerate() {
                    found |= sum.simd_le(limits[lane] as i32).to_bitmask() << (first + at * width);
                }
            }
        }
        found & u64::MAX >> (64 - span.len())
    }
}

/// The nearest step to each offset, in the low 16 bits.
#[inline(always)]
fn on_grid<S: Simd>(offsets: Lanes<S>, scale: f64) -> u64x8<S> {
    ((offsets * scale).max(-FARTHEST).min(FARTHEST) + ROUNDER).bitcast::<u64x8<S>>() & 0xffff
}

/// `pairs` and `scales` are those of the subtree at `node`.
fn fill<'a>(
    tree: &PointTree,
    corners: &(impl Fn(usize) -> (&'a [f64], &'a [f64]) + Sync),
    node: usize,
    pairs: &mut [[i16; 2]],
    scales: &mut [f64],
) {
    if let Some([left, right]) = tree.children(node) {
        let is_large = pairs.len() > 8 * GRAIN;
        let pairs = pairs.split_at_mut(tree.span(left).len() * tree.dim.div_ceil(2));
        let scales = scales[1..].split_at_mut(right - left);
        let mut fill_left = || fill(tree, corners, left, pairs.0, scales.0);
        let mut fill_right = || fill(tree, corners, right, pairs.1, scales.1);
        if is_large {
            rayon::join(fill_left, fill_right);
        } else {
            fill_left();
            fill_right();
        }
        return;
    }
    let ((low, high), span) = (corners(node), tree.span(node));
    // The squares of shorter lengths underflow, which only a coarse grid allows for.
    let extent = low
        .iter()
        .zip(high)
        .fold(MAX_COORDINATE.recip(), |widest, (low, high)| widest.max(high - low));
    scales[0] = STEPS / extent;
    for (at, point) in span.clone().enumerate() {
        either!(tree.point::<0>(point), |point| {
            for (axis, (value, low)) in wide(point).zip(low).enumerate() {
                let steps = (value - low) * scales[0] + ROUNDER;
                pairs[axis / 2 * span.len() + at][axis % 2] = steps.to_bits() as i16;
            }
        });
    }
}
