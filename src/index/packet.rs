//! The one walk through the box tree, made by eight queries at once.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::Index;
use super::build::MAX_LEAF;
use crate::runtime::simd::{LANES, Lanes, bits, known};

/// What a search does on its walk. All distances are squared.
pub trait Visitor<S: Simd> {
    /// How far each lane still looks; negative once it has its answer.
    fn reach(&self) -> Lanes<S>;

    /// Whether to open a node, which the lanes `near` reach.
    #[inline(always)]
    fn enters(&mut self, _node: usize, _near: u8) -> bool {
        true
    }

    /// Whether a present point's distances are worth computing.
    #[inline(always)]
    fn wants(&mut self, _point: usize) -> bool {
        true
    }

    /// Takes the distances to a point, which may be beyond reach.
    fn meets(&mut self, point: usize, distance: Lanes<S>);

    /// Follows the last point of each leaf.
    #[inline(always)]
    fn leaves(&mut self) {}
}

/// Up to eight nearby queries, stored by column. Spare lanes repeat the last query.
pub struct Packet<'a, S: Simd, const D: usize> {
    pub simd: S,
    pub index: &'a Index,
    pub len: usize,
    /// Where each lane's answer goes.
    pub slots: [u32; LANES],
    /// The point that each lane is, or `NONE` for a new row.
    pub points: [u32; LANES],
    pub columns: &'a [Lanes<S>],
}

/// Nodes put off until later, with each lane's distance to them.
pub type Stack<S> = Vec<(usize, Lanes<S>)>;

impl<S: Simd, const D: usize> Packet<'_, S, D> {
    #[inline(always)]
    pub fn splat(&self, value: f64) -> Lanes<S> {
        Lanes::splat(self.simd, value)
    }

    #[inline(always)]
    pub fn columns(&self) -> &[Lanes<S>] {
        &self.columns[..known::<D>(self.columns.len())]
    }

    /// The distance to the nearest place in a node's box. Rounding is monotone, so this never
    /// exceeds the computed distance to a point inside.
    #[inline(always)]
    fn gaps(&self, nodes: [usize; 2]) -> [Lanes<S>; 2] {
        let columns = self.columns();
        let (low_a, high_a) = self.index.tree.corners::<D>(nodes[0]);
        let (low_b, high_b) = self.index.tree.corners::<D>(nodes[1]);
        let mut sums = [self.splat(0.0); 2];
        let sides = low_a.iter().zip(high_a).zip(low_b.iter().zip(high_b));
        for (&query, ((&low_a, &high_a), (&low_b, &high_b))) in columns.iter().zip(sides) {
            let a = query - query.max(low_a).min(high_a);
            let b = query - query.max(low_b).min(high_b);
            sums = [sums[0] + a * a, sums[1] + b * b];
        }
        sums
    }

    /// The distance to the farthest corner of a node's box.
    #[inline(always)]
    pub fn farthest(&self, node: usize) -> Lanes<S> {
        let (low, high) = self.index.tree.corners::<D>(node);
        let mut sum = self.splat(0.0);
        for ((&query, &low), &high) in self.columns().iter().zip(low).zip(high) {
            let side = (query - low).max(self.splat(high) - query);
            sum += side * side;
        }
        sum
    }

    /// Shows `visitor` every present point that a lane may reach, the nearer boxes first.
    #[inline(always)]
    pub fn walk(&self, stack: &mut Stack<S>, visitor: &mut impl Visitor<S>) {
        let tree = &*self.index.tree;
        stack.push((0, self.splat(0.0)));
        while let Some((mut node, mut gap)) = stack.pop() {
            loop {
                let near = bits(gap.simd_le(visitor.reach()));
                if near == 0 || self.index.node_weights[node] == 0.0 || !visitor.enters(node, near)
                {
                    break;
                }
                let Some(children) = tree.children(node) else {
                    self.scan(tree.span(node), visitor);
                    break;
                };
                let gaps = self.gaps(children);
                let for_left = bits(gaps[0].simd_lt(gaps[1])) & near;
                let for_right = bits(gaps[1].simd_lt(gaps[0])) & near;
                let first = usize::from(for_right.count_ones() > for_left.count_ones());
                stack.push((children[1 - first], gaps[1 - first]));
                (node, gap) = (children[first], gaps[first]);
            }
        }
    }

    #[inline(always)]
    fn scan(&self, leaf: Range<usize>, visitor: &mut impl Visitor<S>) {
        let mut wanted = [0; MAX_LEAF];
        let mut count = 0;
        for (point, &weight) in leaf.clone().zip(&self.index.weights[leaf]) {
            wanted[count % MAX_LEAF] = point as u32;
            count += usize::from(weight > 0.0 && visitor.wants(point));
        }
        let mut wanted = &wanted[..count];
        if D == 0 {
            // One sum at a time would wait on its own additions.
            if S::f64s::LEN >= LANES {
                wanted = self.measure::<8>(wanted, visitor);
            }
            wanted = self.measure::<4>(wanted, visitor);
        }
        self.measure::<1>(wanted, visitor);
        visitor.leaves();
    }

    /// Measures the points `N` at a time, and returns those left over.
    #[inline(always)]
    fn measure<'p, const N: usize>(
        &self,
        points: &'p [u32],
        visitor: &mut impl Visitor<S>,
    ) -> &'p [u32] {
        let columns = self.columns();
        let (tiles, rest) = points.as_chunks::<N>();
        for tile in tiles {
            let mut rows = [&[][..]; N];
            for at in 0..N {
                rows[at] = &self.index.tree.point::<D>(tile[at] as usize)[..columns.len()];
            }
            let mut sums = [self.splat(0.0); N];
            for axis in 0..columns.len() {
                for at in 0..N {
                    let step = columns[axis] - rows[at][axis];
                    sums[at] =
                        if axis == 0 && D > 0 { step * step } else { sums[at] + step * step };
                }
            }
            for at in 0..N {
                visitor.meets(tile[at] as usize, sums[at]);
            }
        }
        rest
    }
}
