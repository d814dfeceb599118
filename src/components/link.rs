//! Joins the present points within a radius of each other, with no list of edges.

use fearless_simd::{prelude::*, u32x8};

use super::cells::CellLink;
use super::union_find::{RootCache, UnionFind};
use crate::index::{Packet, Search, Stack, Visitor};
use crate::points::squared_radius;
use crate::runtime::simd::{LANES, Lanes, bits, each_bit};
use crate::{Index, Queries, Result};

impl Index {
    /// Each point's component, when steps of at most `radius` between present points connect.
    /// Components are numbered from 0, and an absent point gets [`NONE`](crate::NONE).
    pub fn components(&self, radius: f64) -> Result<Vec<u32>> {
        let (max_squared, sets) = (squared_radius(radius)?, UnionFind::new(self.n_points())?);
        let present = |point: usize| self.weights()[point] > 0.0;
        let some = (!self.all_present()).then(|| self.points_where(present)).transpose()?;
        let queries = some.as_deref().map_or(Queries::All, Queries::Points);
        if let Some(cells) = self.cells_for(max_squared)? {
            let cache = RootCache::new(&sets, cells.n_panels())?;
            self.scan_cells(
                cells,
                queries,
                &CellLink { index: self, queries, max_squared, cache },
            )?;
        } else {
            let cache = RootCache::new(&sets, self.tree.nodes.len())?;
            self.search(queries, &Link { index: self, max_squared, cache })?;
        }
        Ok(sets.into_labels(present).0)
    }
}

struct Link<'a> {
    index: &'a Index,
    max_squared: f64,
    cache: RootCache<'a>,
}

impl Link<'_> {
    /// The root of all of a node's points, if they can be seen to have one.
    #[inline(always)]
    fn common_root(&self, node: usize) -> Option<u32> {
        let (index, cache) = (self.index, &self.cache);
        if let Some(children) = index.tree.children(node) {
            let occupied = children.into_iter().filter(|&child| index.node_weights[child] > 0.0);
            cache.common_root(node, occupied.map(|child| cache.known_root(child)))
        } else {
            let present = index.tree.span(node).filter(|&point| index.weights()[point] > 0.0);
            cache.common_root(node, present.map(|it| Some(cache.sets.find(it as u32))))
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
        let roots = u32x8::from_fn(packet.simd, |lane| self.cache.sets.find(packet.points[lane]));
        let last = packet.points[LANES - 1] as usize;
        packet.walk(
            stack,
            &mut LinkVisitor {
                link: self,
                max_squared: packet.splat(self.max_squared),
                roots,
                last,
                is_wide: packet.columns().len() >= 16,
            },
        );
    }
}

struct LinkVisitor<'a, S: Simd> {
    link: &'a Link<'a>,
    max_squared: Lanes<S>,
    /// A stale root costs a needless union, never a missed one.
    roots: u32x8<S>,
    /// Pairs with a later point than this are left to that point.
    last: usize,
    /// Whether a point's distances cost more than its root.
    is_wide: bool,
}

impl<S: Simd> LinkVisitor<'_, S> {
    #[inline(always)]
    fn outside(&self, root: u32) -> u8 {
        self.roots.simd_ne(root).to_bitmask() as u8
    }
}

impl<S: Simd> Visitor<S> for LinkVisitor<'_, S> {
    #[inline(always)]
    fn max_squared(&self) -> Lanes<S> {
        self.max_squared
    }

    #[inline(always)]
    fn enter_node(&mut self, node: usize, near: u8) -> bool {
        let span = self.link.index.tree.span(node);
        span.start < self.last
            && (span.end > self.last
                || self.link.common_root(node).is_none_or(|root| near & self.outside(root) != 0))
    }

    #[inline(always)]
    fn needs_point(&mut self, point: usize) -> bool {
        point < self.last
            && (!self.is_wide || self.outside(self.link.cache.sets.find(point as u32)) != 0)
    }

    #[inline(always)]
    fn visit_point(&mut self, point: usize, distance: Lanes<S>) {
        let near = bits(distance.simd_le(self.max_squared));
        if near == 0 {
            return;
        }
        let mut root = self.link.cache.sets.find(point as u32);
        while let Some(lane) = each_bit(near & self.outside(root)).next() {
            let joined = self.roots.simd_eq(root) | self.roots.simd_eq(self.roots[lane]);
            root = self.link.cache.sets.union(root, self.roots[lane]);
            self.roots = joined.select(u32x8::splat(self.roots.simd, root), self.roots);
        }
    }
}
