//! Joins the present points within a radius of each other, with no list of edges.

use fearless_simd::{prelude::*, u32x8};

use super::swept::SweptLink;
use super::union_find::{UnionFind, Witnesses};
use crate::index::{Packet, Search, Stack, Visitor};
use crate::points::squared_radius;
use crate::runtime::simd::{LANES, Lanes, bits, each_bit};
use crate::{Index, Queries, Result};

impl Index {
    /// Each point's component, when steps of at most `radius` between present points connect.
    /// Components are numbered from 0, and an absent point gets [`NONE`](crate::NONE).
    pub fn components(&self, radius: f64) -> Result<Vec<u32>> {
        let (reach, sets) = (squared_radius(radius)?, UnionFind::new(self.n_points()));
        let present = |point: usize| self.weights()[point] > 0.0;
        let some = (!self.all_present()).then(|| self.points_where(present));
        let queries = some.as_deref().map_or(Queries::All, Queries::Points);
        if let Some(cells) = self.cells_for(reach)? {
            let witnesses = Witnesses::new(&sets, cells.n_panels())?;
            self.sweep(cells, queries, &SweptLink { index: self, queries, reach, witnesses })?;
        } else {
            let witnesses = Witnesses::new(&sets, self.tree.nodes.len())?;
            self.search(queries, &Link { index: self, reach, witnesses })?;
        }
        Ok(sets.into_labels(present).0)
    }
}

struct Link<'a> {
    index: &'a Index,
    reach: f64,
    witnesses: Witnesses<'a>,
}

impl Link<'_> {
    /// The root of all of a node's points, if they can be seen to have one.
    #[inline(always)]
    fn common_root(&self, node: usize) -> Option<u32> {
        let (index, witnesses) = (self.index, &self.witnesses);
        if let Some(children) = index.tree.children(node) {
            let occupied = children.into_iter().filter(|&child| index.node_weights[child] > 0.0);
            witnesses.common_root(node, occupied.map(|child| witnesses.known_root(child)))
        } else {
            let present = index.tree.span(node).filter(|&point| index.weights()[point] > 0.0);
            witnesses.common_root(node, present.map(|it| Some(witnesses.sets.find(it as u32))))
        }
    }
}

impl Search for Link<'_> {
    type Scratch = ();

    #[inline(always)]
    fn run<S: Simd, const D: usize>(
        &self,
        packet: &Packet<S, D>,
        stack: &mut Stack<S>,
        (): &mut (),
    ) {
        let roots =
            u32x8::from_fn(packet.simd, |lane| self.witnesses.sets.find(packet.points[lane]));
        let last = packet.points[LANES - 1] as usize;
        packet.walk(
            stack,
            &mut Linker {
                link: self,
                reach: packet.splat(self.reach),
                roots,
                last,
                is_wide: packet.columns().len() >= 16,
            },
        );
    }
}

struct Linker<'a, S: Simd> {
    link: &'a Link<'a>,
    reach: Lanes<S>,
    /// A stale root costs a needless union, never a missed one.
    roots: u32x8<S>,
    /// Pairs with a later point than this are left to that point.
    last: usize,
    /// Whether a point's distances cost more than its root.
    is_wide: bool,
}

impl<S: Simd> Linker<'_, S> {
    #[inline(always)]
    fn outside(&self, root: u32) -> u8 {
        self.roots.simd_ne(root).to_bitmask() as u8
    }
}

impl<S: Simd> Visitor<S> for Linker<'_, S> {
    const IS_CHOOSY: bool = true;

    #[inline(always)]
    fn reach(&self) -> Lanes<S> {
        self.reach
    }

    #[inline(always)]
    fn enters(&mut self, node: usize, near: u8) -> bool {
        let span = self.link.index.tree.span(node);
        span.start < self.last
            && (span.end > self.last
                || self.link.common_root(node).is_none_or(|root| near & self.outside(root) != 0))
    }

    #[inline(always)]
    fn wants(&mut self, point: usize) -> bool {
        point < self.last
            && (!self.is_wide || self.outside(self.link.witnesses.sets.find(point as u32)) != 0)
    }

    #[inline(always)]
    fn meets(&mut self, point: usize, distance: Lanes<S>) {
        let near = bits(distance.simd_le(self.reach));
        if near == 0 {
            return;
        }
        let mut root = self.link.witnesses.sets.find(point as u32);
        while let Some(lane) = each_bit(near & self.outside(root)).next() {
            let joined = self.roots.simd_eq(root) | self.roots.simd_eq(self.roots[lane]);
            root = self.link.witnesses.sets.union(root, self.roots[lane]);
            self.roots = joined.select(u32x8::splat(self.roots.simd, root), self.roots);
        }
    }
}
