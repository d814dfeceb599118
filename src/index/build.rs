//! Builds the tree, in parallel and whatever the order of the rows.

use std::cmp::Ordering;

use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::boxes::{clear, expand};
use super::quantized::QUANTIZED;
use super::tree::{Coordinates, MAX_DEPTH, MAX_LEAF, Node, PointTree, WIDE};
use crate::real::{Precision, Real};
use crate::runtime::gather::concat;
use crate::runtime::memory::{require_memory, zeroed};
use crate::runtime::simd::{LANES, Lanes, bits, each_bit, known, specialize};
use crate::runtime::{GRAIN, interrupt};
use crate::{Error, MAX_COORDINATE, Result, Rows};

/// Larger nodes split in the middle of their box, which parts clusters from the noise around
/// them. Smaller ones split by count, which fills packets.
const SMALL: usize = 128;
/// Past this depth every split is by count, which takes at most 30 more levels.
const MAX_MIDPOINT_DEPTH: usize = MAX_DEPTH - 32;
/// Nodes with more coordinates than this are shared between threads.
const PARALLEL: usize = 8 * GRAIN;

impl PointTree {
    /// Builds over the distinct rows `ids`, and puts those in tree order.
    pub fn build(rows: Rows, ids: &mut [u32]) -> Result<Self> {
        match rows.values {
            Precision::Single(_) if rows.dim() >= WIDE => Self::hold(rows, ids, Precision::Single),
            _ => Self::hold(rows, ids, Precision::Double),
        }
    }

    fn hold<T: Real>(rows: Rows, ids: &mut [u32], wrap: fn(Vec<T>) -> Coordinates) -> Result<Self> {
        let dim = rows.dim();
        let mut coordinates = zeroed(ids.len() * dim)?;
        require_memory(ids.len(), 24)?;
        let points = coordinates.par_chunks_mut(dim).zip(&*ids).with_min_len(GRAIN.div_ceil(dim));
        points.for_each(|(point, &row)| rows.copy(row as usize, point));
        let serial = ids.len().div_ceil(rayon::current_num_threads()).max(PARALLEL / dim + 1);
        let pieces = grow_in_parallel(
            Block { coordinates: &mut coordinates, ids, dim, start: 0, serial },
            0,
        )?;
        let extent = pieces[0].extent;
        if extent > 0.0 && extent < 1e20 / MAX_COORDINATE {
            return Err(Error::TooSmall(extent));
        }
        let nodes = concat(&pieces.iter().map(|piece| &piece.nodes[..]).collect::<Vec<_>>());
        let packets = pieces.iter().map(|piece| &piece.packets[..]);
        let packets = concat(&packets.chain([&[nodes[0].end][..]]).collect::<Vec<_>>());
        Ok(Self { dim, coordinates: wrap(coordinates), nodes, packets })
    }
}

/// Consecutive nodes of the finished tree.
#[derive(Default)]
struct Piece {
    nodes: Vec<Node>,
    packets: Vec<u32>,
    /// The widest side of any node's box.
    extent: f64,
}

fn grow_in_parallel<T: Real>(block: Block<T>, depth: usize) -> Result<Vec<Piece>> {
    interrupt::check()?;
    let (mut piece, scratch) = (Piece::default(), &mut Vec::new());
    if block.coordinates.len() <= PARALLEL || block.ids.len() <= SMALL {
        piece.grow(block, depth, scratch);
        return Ok(vec![piece]);
    }
    let (left, right) = piece.split(block, depth, scratch);
    let (left, right) =
        rayon::join(|| grow_in_parallel(left, depth + 1), || grow_in_parallel(right, depth + 1));
    let (left, right) = (left?, right?);
    piece.nodes[0].skip = 1 + left.iter().map(|piece| piece.nodes.len() as u32).sum::<u32>();
    Ok([piece].into_iter().chain(left).chain(right).collect())
}

impl Piece {
    fn grow<T: Real>(&mut self, block: Block<T>, depth: usize, scratch: &mut Vec<T>) {
        let (node, len, dim) = (self.nodes.len(), block.ids.len(), block.dim);
        let start = block.start;
        let (left, right) = self.split(block, depth, scratch);
        if len <= 2 * LANES {
            self.packets.extend((start..start + len as u32).step_by(LANES));
        } else {
            self.grow(left, depth + 1, scratch);
            self.nodes[node].skip = (self.nodes.len() - node) as u32;
            self.grow(right, depth + 1, scratch);
        }
        // A box prunes less in more dimensions, so there a leaf holds more points.
        if dim > 4 && len <= if QUANTIZED.contains(&dim) { MAX_LEAF } else { MAX_LEAF / 2 } {
            self.nodes.truncate(node + 1);
            self.nodes[node].skip = 0;
        }
    }

    /// Adds the block's node, and halves the block across its widest side.
    fn split<'a, T: Real>(
        &mut self,
        mut block: Block<'a, T>,
        depth: usize,
        scratch: &mut Vec<T>,
    ) -> (Block<'a, T>, Block<'a, T>) {
        let (len, dim) = (block.ids.len(), block.dim);
        scratch.resize(2 * dim, T::zeroed());
        enclose(block.coordinates, scratch);
        let (axis, extent) = widest(scratch);
        let low: f64 = scratch[axis].into();
        self.extent = self.extent.max(extent);
        let (start, end) = (block.start, block.start + len as u32);
        self.nodes.push(Node { start, end, skip: 0, axis: axis as u32 });

        let n_left = if len <= SMALL {
            specialize!(dim, |simd, D| block.sort::<_, D>(simd, axis, scratch));
            (len / 2).next_multiple_of(LANES).min(len)
        } else if depth < MAX_MIDPOINT_DEPTH {
            let middle = (low + extent / 2.0).max(low.next_up());
            block.partition_in_parallel(&|point| point[axis].into() < middle)
        } else {
            let mut points: Vec<_> = block.coordinates.chunks(dim).collect();
            let median =
                points.select_nth_unstable_by(len / 2, |a, b| along(axis, a, b)).1.to_vec();
            block.partition_in_parallel(&|point| along(axis, point, &median).is_lt())
        };
        block.split_at(n_left)
    }
}

/// A total order on distinct points.
fn along<T: Real>(axis: usize, a: &[T], b: &[T]) -> Ordering {
    (a[axis], a).partial_cmp(&(b[axis], b)).unwrap_or(Ordering::Equal)
}

/// The axis on which a box is widest, and its width there.
fn widest<T: Real>(corners: &[T]) -> (usize, f64) {
    let (low, high) = corners.split_at(corners.len() / 2);
    let widths = low.iter().zip(high).map(|(&low, &high)| high.into() - low.into()).enumerate();
    widths.fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best })
}

/// Sets `corners` to the smallest box around the points.
fn enclose<T: Real>(coordinates: &[T], corners: &mut [T]) {
    let dim = corners.len() / 2;
    if coordinates.len() > 8 * PARALLEL.max(dim) {
        let (a, b) = coordinates.split_at(coordinates.len() / dim / 2 * dim);
        let mut both = vec![T::zeroed(); 4 * dim];
        let (of_a, of_b) = both.split_at_mut(2 * dim);
        rayon::join(|| enclose(a, of_a), || enclose(b, of_b));
        return enclose(&both, corners);
    }
    if (6..WIDE).contains(&dim) && coordinates.len() > 8 * LANES * dim {
        // Several short rows make one that fills whole vectors.
        let (mut boxes, long) = ([T::zeroed(); 3 * LANES * WIDE], LANES * dim);
        let (whole, rest) = coordinates.split_at(coordinates.len() / long * long);
        enclose(whole, &mut boxes[..2 * long]);
        boxes[2 * long..][..rest.len()].copy_from_slice(rest);
        return enclose(&boxes[..2 * long + rest.len()], corners);
    }
    specialize!(dim, |simd, D| {
        if D != 0 {
            enclose_short::<_, T, D>(simd, coordinates, corners);
        } else {
            clear(corners);
            expand::<T, T, 0>(corners, coordinates);
        }
    });
}

/// Eight rows fill `D` vectors, in which each lane keeps to one axis.
#[inline(always)]
fn enclose_short<S: Simd, T: Real, const D: usize>(simd: S, coordinates: &[T], corners: &mut [T]) {
    let (mut low, mut high) = ([f64::INFINITY; D], [f64::NEG_INFINITY; D]);
    let (mut lows, mut highs) =
        ([Lanes::splat(simd, f64::INFINITY); D], [Lanes::splat(simd, f64::NEG_INFINITY); D]);
    let groups = coordinates.chunks_exact(LANES * D);
    let rest = groups.remainder();
    for group in groups {
        for at in 0..D {
            let values = Lanes::from_fn(simd, |lane| group[at * LANES + lane].into());
            (lows[at], highs[at]) = (lows[at].min(values), highs[at].max(values));
        }
    }
    let mut widen = |axis: usize, least: f64, most: f64| {
        low[axis] = if least < low[axis] { least } else { low[axis] };
        high[axis] = if most > high[axis] { most } else { high[axis] };
    };
    for row in 0..LANES {
        for (axis, at) in (row * D..(row + 1) * D).enumerate() {
            widen(axis, lows[at / LANES][at % LANES], highs[at / LANES][at % LANES]);
        }
    }
    for row in rest.chunks_exact(D) {
        (0..D).for_each(|axis| widen(axis, row[axis].into(), row[axis].into()));
    }
    for axis in 0..D {
        (corners[axis], corners[D + axis]) = (T::narrow(low[axis]), T::narrow(high[axis]));
    }
}

/// The points of one node, with the rows that they came from.
struct Block<'a, T> {
    coordinates: &'a mut [T],
    ids: &'a mut [u32],
    dim: usize,
    start: u32,
    /// The most points that one thread partitions alone.
    serial: usize,
}

impl<T: Real> Block<'_, T> {
    fn split_at(self, at: usize) -> (Self, Self) {
        let Self { dim, start, serial, .. } = self;
        let (left, right) = self.coordinates.split_at_mut(at * dim);
        let (left_ids, right_ids) = self.ids.split_at_mut(at);
        (
            Self { coordinates: left, ids: left_ids, dim, start, serial },
            Self { coordinates: right, ids: right_ids, dim, start: start + at as u32, serial },
        )
    }

    /// Moves the points that are `is_left` to the front, and counts them.
    fn partition_in_parallel(&mut self, is_left: &(impl Fn(&[T]) -> bool + Sync)) -> usize {
        let (half, dim) = (self.ids.len() / 2, self.dim);
        // Halving costs extra swaps, so it stops once each thread has a share of all the points.
        if self.ids.len() <= self.serial {
            return specialize!(dim, |_, D| self.partition::<D>(is_left));
        }
        let whole = Block { coordinates: self.coordinates, ids: self.ids, ..*self };
        let (mut a, mut b) = whole.split_at(half);
        let (in_a, in_b) =
            rayon::join(|| a.partition_in_parallel(is_left), || b.partition_in_parallel(is_left));
        let misplaced = in_b.min(half - in_a);
        a.ids[in_a..][..misplaced].swap_with_slice(&mut b.ids[in_b - misplaced..in_b]);
        let from_a = a.coordinates[in_a * dim..][..misplaced * dim].par_chunks_mut(PARALLEL);
        let from_b = b.coordinates[(in_b - misplaced) * dim..in_b * dim].par_chunks_mut(PARALLEL);
        from_a.zip(from_b).for_each(|(a, b)| a.swap_with_slice(b));
        in_a + in_b
    }

    /// Notes the sides as bits, so that no branch depends on a point and only the misplaced move.
    #[inline(always)]
    fn partition<const D: usize>(&mut self, is_left: impl Fn(&[T]) -> bool) -> usize {
        let dim = known::<D>(self.dim);
        let flag = |bits: u64, point| bits << 1 | u64::from(is_left(point));
        let words = self.coordinates.chunks(64 * dim);
        let flags: Vec<_> = words.map(|it| it.chunks_exact(dim).rev().fold(0, flag)).collect();
        let n_left: usize = flags.iter().map(|word| word.count_ones() as usize).sum();
        let (mut word, mut vacant) = (0, !flags[0]);
        for (at, &lefts) in flags.iter().enumerate().skip(n_left / 64) {
            let beyond = u64::MAX << n_left.saturating_sub(64 * at);
            for from in each_bit(lefts & beyond).map(|bit| 64 * at + bit) {
                while vacant == 0 {
                    word += 1;
                    vacant = !flags[word];
                }
                let to = 64 * word + vacant.trailing_zeros() as usize;
                vacant &= vacant - 1;
                let (before, rest) = self.coordinates.split_at_mut(from * dim);
                before[to * dim..][..dim].swap_with_slice(&mut rest[..dim]);
                self.ids.swap(to, from);
            }
        }
        n_left
    }

    /// Sorts a small block with no branches on the data, by counting the points below each.
    #[inline(always)]
    fn sort<S: Simd, const D: usize>(&mut self, simd: S, axis: usize, scratch: &mut Vec<T>) {
        let (len, dim) = (self.ids.len(), known::<D>(self.dim));
        scratch.clear();
        scratch.extend_from_slice(self.coordinates);
        let point = |at: usize| &scratch[at * dim..][..dim];
        let mut keys = [f64::INFINITY; SMALL];
        (0..len).for_each(|at| keys[at] = point(at)[axis].into());
        let groups = &keys.as_chunks::<LANES>().0[..len.div_ceil(LANES)];

        let mut order = [0u8; SMALL];
        let mut ties = [0u8; SMALL];
        for (at, &key) in keys[..len].iter().enumerate() {
            let mut rank = 0;
            for group in groups {
                rank += bits(Lanes::load_array_ref(simd, group).simd_lt(key)).count_ones() as usize;
            }
            order[rank + usize::from(ties[rank])] = at as u8;
            ties[rank] += 1;
        }
        for (rank, &count) in ties[..len].iter().enumerate().filter(|(_, count)| **count > 1) {
            let tied = &mut order[rank..][..count.into()];
            tied.sort_unstable_by(|&a, &b| along(axis, point(a.into()), point(b.into())));
        }

        let mut ids = [0; SMALL];
        ids[..len].copy_from_slice(self.ids);
        let places = self.coordinates.chunks_exact_mut(dim).zip(&mut *self.ids);
        for ((place, id), from) in places.zip(order) {
            place.copy_from_slice(point(from.into()));
            *id = ids[usize::from(from)];
        }
    }
}
