//! The one walk through the k-d tree, made by eight queries at once, one in each vector lane.
//!
//! This is the packet traversal of ray tracing (Wald, Slusallek, Benthin and Wagner, 2001).

use fearless_simd::prelude::*;

use super::Index;
use super::boxes::Boxes;
use super::tree::{MAX_DEPTH, MAX_LEAF};
use crate::real::Precision;
use crate::runtime::simd::{LANES, Lanes, bits, each_bit, known};

/// What a search does on its walk. All distances are squared.
pub trait Visitor<S: Simd> {
    /// How far each lane still looks; negative once it has its answer.
    fn max_squared(&self) -> Lanes<S>;

    /// Whether to open a node, which is in range of the lanes `near`.
    #[inline(always)]
    fn enter_node(&mut self, _node: usize, _near: u8) -> bool {
        true
    }

    /// Whether a present point's distances are worth computing.
    #[inline(always)]
    fn needs_point(&mut self, _point: usize) -> bool {
        true
    }

    /// Takes the distances to a point, which may be out of range.
    fn visit_point(&mut self, point: usize, distance: Lanes<S>);

    /// Follows the last point of each leaf.
    #[inline(always)]
    fn finish_leaf(&mut self) {}
}

/// Up to eight nearby queries, stored by column. Spare lanes repeat the last query.
pub struct Packet<'a, S: Simd, const D: usize> {
    pub simd: S,
    pub index: &'a Index,
    pub boxes: &'a Boxes,
    pub len: usize,
    /// Where each lane's answer goes.
    pub slots: [u32; LANES],
    /// The point that each lane is, or `NONE` for a new row.
    pub points: [u32; LANES],
    /// A point near the queries, whose leaf is opened first.
    pub anchor: usize,
    pub columns: &'a [Lanes<S>],
}

/// Nodes put off until later, with each lane's distance to them.
pub struct Stack<S: Simd> {
    nodes: [usize; MAX_DEPTH],
    gaps: [Lanes<S>; MAX_DEPTH],
    /// Room for some points that are stored in single precision.
    widened: Vec<f64>,
    /// Room that a search keeps from one packet to the next.
    pub vectors: Vec<Lanes<S>>,
}

impl<S: Simd> Stack<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self {
            nodes: [0; _],
            gaps: [Lanes::splat(simd, 0.0); _],
            widened: Vec::new(),
            vectors: Vec::new(),
        }
    }
}

impl<S: Simd, const D: usize> Packet<'_, S, D> {
    #[inline(always)]
    pub fn splat(&self, value: f64) -> Lanes<S> {
        Lanes::splat(self.simd, value)
    }

    #[inline(always)]
    pub fn columns(&self) -> &[Lanes<S>] {
        &self.columns[..known::<D>(self.columns.len())]
    }

    /// The distance to the nearest place in each node's box. Rounding is monotone, so this never
    /// exceeds the computed distance to a point inside.
    #[inline(always)]
    fn gaps<const N: usize>(&self, nodes: [usize; N]) -> [Lanes<S>; N] {
        let columns = self.columns();
        let mut corners = [(&[][..], &[][..]); N];
        for at in 0..N {
            let (low, high) = self.boxes.corners::<D>(nodes[at]);
            corners[at] = (&low[..columns.len()], &high[..columns.len()]);
        }
        let mut sums = [self.splat(0.0); N];
        for (axis, &query) in columns.iter().enumerate() {
            for (sum, (low, high)) in sums.iter_mut().zip(&corners) {
                let step = query - query.max(low[axis]).min(high[axis]);
                *sum = Self::add_square(*sum, step, axis);
            }
        }
        sums
    }

    /// Skips the addition to zero where the loop over axes is unrolled.
    #[inline(always)]
    fn add_square(sum: Lanes<S>, step: Lanes<S>, axis: usize) -> Lanes<S> {
        if D > 0 && axis == 0 { step * step } else { sum + step * step }
    }

    /// The distance to the farthest corner of a node's box.
    #[inline(always)]
    pub fn farthest(&self, node: usize) -> Lanes<S> {
        let (low, high) = self.boxes.corners::<D>(node);
        let mut sum = self.splat(0.0);
        for ((&query, &low), &high) in self.columns().iter().zip(low).zip(high) {
            let side = (query - low).max(self.splat(high) - query);
            sum += side * side;
        }
        sum
    }

    /// Shows `visitor` every present point that may be in range of a lane, the nearer boxes first.
    #[inline(always)]
    pub fn walk(&self, stack: &mut Stack<S>, visitor: &mut impl Visitor<S>) {
        let tree = &*self.index.tree;
        // The way down to the packet's own leaf needs no distances, so these gaps overlap.
        let (mut node, mut depth) = (0, 0);
        while let Some([left, right]) = tree.children(node) {
            let other;
            (node, other) =
                if self.anchor < tree.span(left).end { (left, right) } else { (right, left) };
            (stack.nodes[depth], [stack.gaps[depth]]) = (other, self.gaps([other]));
            depth += 1;
        }
        let [mut gap] = self.gaps([node]);
        loop {
            let near = bits(gap.simd_le(visitor.max_squared()));
            if near != 0 && self.index.node_weights[node] > 0.0 && visitor.enter_node(node, near) {
                if let Some([left, right]) = tree.children(node) {
                    let [to_left, to_right] = self.gaps([left, right]);
                    let for_left = bits(to_left.simd_lt(to_right)) & near;
                    let for_right = bits(to_right.simd_lt(to_left)) & near;
                    if for_right.count_ones() > for_left.count_ones() {
                        (node, gap, stack.nodes[depth], stack.gaps[depth]) =
                            (right, to_right, left, to_left);
                    } else {
                        (node, gap, stack.nodes[depth], stack.gaps[depth]) =
                            (left, to_left, right, to_right);
                    }
                    depth += 1;
                    continue;
                }
                self.scan(node, near, &mut stack.widened, visitor);
            }
            let Some(below) = depth.checked_sub(1) else { return };
            (depth, node, gap) = (below, stack.nodes[below], stack.gaps[below]);
        }
    }

    #[inline(always)]
    fn scan(&self, node: usize, near: u8, widened: &mut Vec<f64>, visitor: &mut impl Visitor<S>) {
        let leaf = self.index.tree.span(node);
        if let (1.., Precision::Double(values)) = (D, self.index.tree.values()) {
            let weights = &self.index.weights[leaf.clone()];
            let columns: [_; D] = std::array::from_fn(|axis| self.columns[axis]);
            let rows = values[leaf.start * D..leaf.end * D].chunks_exact(D);
            let all_present = self.index.all_present();
            for ((point, row), &weight) in leaf.zip(rows).zip(weights) {
                if (all_present || weight > 0.0) && visitor.needs_point(point) {
                    let [distance] = self.distances(&columns, [row]);
                    visitor.visit_point(point, distance);
                }
            }
            return visitor.finish_leaf();
        }
        if D == 0 {
            let candidates = match &self.boxes.leaves {
                Some(leaves) => {
                    let (tree, low) = (&self.index.tree, self.boxes.corners::<0>(node).0);
                    leaves.in_range(tree, (node, low), self.columns, visitor.max_squared(), near)
                }
                None => u64::MAX >> (64 - leaf.len()),
            };
            if candidates != 0 {
                self.scan_any_width(leaf.start, candidates, widened, visitor);
                visitor.finish_leaf();
            }
        }
    }

    #[inline(always)]
    fn scan_any_width(
        &self,
        first: usize,
        candidates: u64,
        widened: &mut Vec<f64>,
        visitor: &mut impl Visitor<S>,
    ) {
        let (mut wanted, mut count) = ([0; MAX_LEAF], 0);
        let all_present = self.index.all_present();
        for point in each_bit(candidates).map(|at| first + at) {
            wanted[count % MAX_LEAF] = point as u32;
            let is_present = all_present || self.index.weights[point] > 0.0;
            count += usize::from(is_present && visitor.needs_point(point));
        }
        // One sum at a time would wait on its own additions.
        let mut wanted = &wanted[..count];
        if S::f64s::LEN >= LANES {
            wanted = self.measure::<8>(wanted, widened, visitor);
        }
        wanted = self.measure::<4>(wanted, widened, visitor);
        self.measure::<1>(wanted, widened, visitor);
    }

    /// Measures the points `N` at a time, and returns those left over.
    #[inline(always)]
    fn measure<'p, const N: usize>(
        &self,
        points: &'p [u32],
        widened: &mut Vec<f64>,
        visitor: &mut impl Visitor<S>,
    ) -> &'p [u32] {
        let (tree, dim) = (&*self.index.tree, self.columns.len());
        let (tiles, rest) = points.as_chunks::<N>();
        for tile in tiles {
            let (values, places) = match tree.values() {
                Precision::Double(values) => (values, *tile),
                Precision::Single(_) => {
                    widened.clear();
                    tile.iter().for_each(|&point| tree.append(point as usize, widened));
                    (&widened[..], std::array::from_fn(|at| at as u32))
                }
            };
            let mut rows = [&[][..]; N];
            for (row, place) in rows.iter_mut().zip(places) {
                *row = &values[place as usize * dim..][..dim];
            }
            let distances = self.distances(self.columns, rows);
            let least = distances[1..].iter().fold(distances[0], |least, &it| least.min(it));
            if !least.simd_le(visitor.max_squared()).any_true() {
                continue;
            }
            for (&point, &distance) in tile.iter().zip(&distances) {
                visitor.visit_point(point as usize, distance);
            }
        }
        rest
    }

    #[inline(always)]
    fn distances<const N: usize>(&self, columns: &[Lanes<S>], rows: [&[f64]; N]) -> [Lanes<S>; N] {
        let mut sums = [self.splat(0.0); N];
        for (axis, &query) in columns.iter().enumerate() {
            for (sum, row) in sums.iter_mut().zip(&rows) {
                *sum = Self::add_square(*sum, query - row[axis], axis);
            }
        }
        sums
    }
}
