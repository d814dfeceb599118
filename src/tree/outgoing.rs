//! The search for edges between components that no list of neighbours holds.

use fearless_simd::prelude::*;

use super::Neighborhoods;
use super::edge::{Edge, Lowest};
use crate::index::{
    CellNearest, Cells, EXACT, Groups, Neighbor, Packet, Search, Stack, Visitor, sole_group,
};
use crate::runtime::memory::require_memory;
use crate::runtime::simd::{LANES, Lanes, bits, each_bit};
use crate::{Index, Queries, Result, WIDE};

/// An approximate tree searches from one in this many of a component's points.
const SAMPLED: u32 = 16;

/// Searches from each point that may have a lower edge than its component has been offered.
pub fn offer_unlisted(
    index: &Index,
    near: &Neighborhoods,
    component: &[u32],
    lowest: &[Lowest],
) -> Result<()> {
    // Only the exact tree minds which of several equally high edges it takes.
    let minds_ties = near.probes == EXACT;
    let may_improve = |point: usize| {
        let (lower_bound, height) =
            (near.lower_bounds.get(point), lowest[component[point] as usize].squared_height());
        (lower_bound < height) | (minds_ties & (lower_bound == height))
    };
    let points = index.points_where(may_improve)?;
    if points.is_empty() {
        return Ok(());
    }
    // Only the tree's walk takes the nearest first, and so does well with no bound to start from.
    if (near.probes != EXACT || index.dim() >= WIDE)
        && let Some(cells) = index.cells(near.probes)?
    {
        return offer_from_cells(index, cells, near, component, lowest, points);
    }
    require_memory(index.tree.nodes.len(), 4)?;
    let margin = 1.0 + (index.dim() as f64).recip();
    let node_component =
        index.tree.summarize(|span| sole_group(&component[span]), |a, b| sole_group(&[a, b]));
    index.search(
        Queries::Points(&points),
        &Outgoing { near, component, node_component, lowest, margin },
    )
}

fn offer_from_cells(
    index: &Index,
    cells: &Cells,
    near: &Neighborhoods,
    component: &[u32],
    lowest: &[Lowest],
    mut points: Vec<u32>,
) -> Result<()> {
    require_memory(index.n_points(), 20)?;
    let is_exact = near.probes == EXACT;
    let side = |point: u32| component[point as usize] as usize;
    let mut seen = vec![0; lowest.len()];
    points.retain(|&point| {
        seen[side(point)] += 1;
        is_exact || seen[side(point)] % SAMPLED == 1
    });
    // The radius decides which cells are probed, so there it must not depend on thread timing.
    let before: Vec<_> = lowest.iter().map(Lowest::squared_height).collect();
    let max_squared = |slot: usize| match side(points[slot]) {
        side if is_exact => lowest[side].squared_height(),
        side => before[side],
    };
    let sink = |slot: usize, found: &mut [Neighbor]| {
        for it in found {
            let edge = Edge::new(points[slot], it.point, it.squared, &near.cores);
            // An approximate search need not find the same edge from its other end.
            edge.ends.into_iter().for_each(|end| lowest[side(end)].offer(edge));
        }
        if is_exact {
            near.raise_lower_bound(points[slot] as usize, max_squared(slot));
        }
    };
    let (queries, groups) =
        (Queries::Points(&points), Some(Groups::new(cells, component, &near.cores)));
    CellNearest {
        index,
        queries,
        k: 1,
        max_squared: &max_squared,
        groups,
        probes: near.probes,
        sink: &sink,
    }
    .run(cells)
}

struct Outgoing<'a> {
    near: &'a Neighborhoods,
    component: &'a [u32],
    /// [`NONE`](crate::NONE) for a node that holds several.
    node_component: Vec<u32>,
    lowest: &'a [Lowest],
    /// A search looks this much past the lowest edge. The bound that it proves then also holds in
    /// later rounds, whose edges are seldom much higher.
    margin: f64,
}

impl Search for Outgoing<'_> {
    type Scratch = ();

    #[inline(always)]
    fn run<S: Simd, const D: usize>(
        &self,
        packet: &Packet<S, D>,
        stack: &mut Stack<S>,
        (): &mut (),
    ) {
        let (simd, points, near) = (packet.simd, packet.points, self.near);
        let own = points.map(|point| self.component[point as usize]);
        let cores = Lanes::from_fn(simd, |lane| near.cores[points[lane] as usize]);
        let lower_bounds =
            Lanes::from_fn(simd, |lane| near.lower_bounds.get(points[lane] as usize));
        let lowest = Lanes::from_fn(simd, |lane| self.lowest[own[lane] as usize].squared_height());
        let lowest = lower_bounds.simd_le(lowest).select(lowest, packet.splat(-1.0));
        let max_squared = (lowest * self.margin).min(f64::MAX);
        let own = Lanes::from_fn(simd, |lane| own[lane].into());
        let mut visitor = OutgoingVisitor::<S, D> {
            job: self,
            points: &packet.points,
            own,
            cores,
            lower_bounds,
            lowest,
            max_squared,
        };
        packet.walk(stack, &mut visitor);
        for (point, bound) in
            points.into_iter().zip(visitor.max_squared.to_array()).take(packet.len)
        {
            near.raise_lower_bound(point as usize, bound);
        }
    }
}

struct OutgoingVisitor<'a, S: Simd, const D: usize> {
    job: &'a Outgoing<'a>,
    points: &'a [u32; LANES],
    /// Each lane's component.
    own: Lanes<S>,
    cores: Lanes<S>,
    /// Any lower edge is a listed one.
    lower_bounds: Lanes<S>,
    /// No higher edge is worth offering.
    lowest: Lanes<S>,
    max_squared: Lanes<S>,
}

impl<S: Simd, const D: usize> Visitor<S> for OutgoingVisitor<'_, S, D> {
    #[inline(always)]
    fn max_squared(&self) -> Lanes<S> {
        self.max_squared
    }

    #[inline(always)]
    fn enter_node(&mut self, node: usize, near: u8) -> bool {
        near & bits(self.own.simd_ne(f64::from(self.job.node_component[node]))) != 0
    }

    /// In few dimensions, a distance costs less than a branch that is hard to predict.
    #[inline(always)]
    fn needs_point(&mut self, point: usize) -> bool {
        let outside = self.own.simd_ne(f64::from(self.job.component[point]));
        D > 0 || (outside & self.max_squared.simd_ge(self.job.near.cores[point])).any_true()
    }

    #[inline(always)]
    fn visit_point(&mut self, point: usize, distance: Lanes<S>) {
        let job = self.job;
        let heights = distance.max(self.cores).max(job.near.cores[point]);
        let outside = self.own.simd_ne(f64::from(job.component[point]));
        let counts = outside & heights.simd_ge(self.lower_bounds);
        let heights = counts.select(heights, Lanes::splat(distance.simd, f64::INFINITY));
        self.max_squared = self.max_squared.min(heights);
        let lower = bits(heights.simd_le(self.lowest));
        if lower != 0 {
            self.lowest = self.lowest.min(heights);
            job.offer(lower, self.points, point as u32, distance.to_array());
        }
    }
}

impl Outgoing<'_> {
    /// Offers the edges from the `lanes` of `points` to another point.
    #[cold]
    fn offer(&self, lanes: u8, points: &[u32; LANES], other: u32, squared: [f64; LANES]) {
        for lane in each_bit(lanes) {
            let edge = Edge::new(points[lane], other, squared[lane], &self.near.cores);
            self.lowest[self.component[points[lane] as usize] as usize].offer(edge);
        }
    }
}
