//! The search for edges between components that no list of neighbours holds.

use fearless_simd::{prelude::*, u32x8};

use super::Neighborhoods;
use super::edge::{Edge, Lowest};
use crate::index::{
    Cells, EXACT, Groups, Neighbor, Packet, Search, Sieve, Stack, Visitor, sole_group,
};
use crate::runtime::simd::{LANES, Lanes, bits, each_bit};
use crate::{Index, Queries, Result};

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
        let (floor, height) =
            (near.floors.get(point), lowest[component[point] as usize].squared_height());
        (floor < height) | (minds_ties & (floor == height))
    };
    let points = index.points_where(may_improve);
    if let Some(cells) = index.cells()? {
        return offer_from_cells(index, cells, near, component, lowest, points);
    }
    let node_component =
        index.tree.summarize(|span| sole_group(&component[span]), |a, b| sole_group(&[a, b]));
    index.search(Queries::Points(&points), &Foreign { near, component, node_component, lowest })
}

fn offer_from_cells(
    index: &Index,
    cells: &Cells,
    near: &Neighborhoods,
    component: &[u32],
    lowest: &[Lowest],
    mut points: Vec<u32>,
) -> Result<()> {
    let is_exact = near.probes == EXACT;
    let side = |point: u32| component[point as usize] as usize;
    let mut seen = vec![0; lowest.len()];
    points.retain(|&point| {
        seen[side(point)] += 1;
        is_exact || seen[side(point)] % SAMPLED == 1
    });
    // The reach decides which cells are probed, so there it must not depend on thread timing.
    let before: Vec<_> = lowest.iter().map(Lowest::squared_height).collect();
    let reach = |slot: usize| match side(points[slot]) {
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
            near.raise_floor(points[slot] as usize, reach(slot));
        }
    };
    let (queries, groups) =
        (Queries::Points(&points), Some(Groups::new(cells, component, &near.cores)));
    Sieve { index, queries, k: 1, reach: &reach, groups, probes: near.probes, sink: &sink }
        .run(cells)
}

struct Foreign<'a> {
    near: &'a Neighborhoods,
    component: &'a [u32],
    /// [`NONE`](crate::NONE) for a node that holds several.
    node_component: Vec<u32>,
    lowest: &'a [Lowest],
}

impl Search for Foreign<'_> {
    type Scratch = ();

    #[inline(always)]
    fn run<S: Simd, const D: usize>(
        &self,
        packet: &Packet<S, D>,
        stack: &mut Stack<S>,
        (): &mut (),
    ) {
        let (points, floors) = (packet.points, &self.near.floors);
        let own = u32x8::from_fn(packet.simd, |lane| self.component[points[lane] as usize]);
        let mut reach = packet.splat(-1.0);
        for lane in 0..packet.len {
            let height = self.lowest[own[lane] as usize].squared_height();
            if floors.get(points[lane] as usize) <= height {
                reach[lane] = height;
            }
        }
        let mut seeker = Seeker { job: self, points, own, reach };
        packet.walk(stack, &mut seeker);
        for lane in each_bit(bits(seeker.reach.simd_ge(0.0))) {
            self.near.raise_floor(points[lane] as usize, seeker.reach[lane]);
        }
    }
}

struct Seeker<'a, S: Simd> {
    job: &'a Foreign<'a>,
    points: [u32; LANES],
    own: u32x8<S>,
    reach: Lanes<S>,
}

impl<S: Simd> Seeker<'_, S> {
    #[inline(always)]
    fn outside(&self, component: u32) -> u8 {
        self.own.simd_ne(component).to_bitmask() as u8
    }
}

impl<S: Simd> Visitor<S> for Seeker<'_, S> {
    const IS_CHOOSY: bool = true;

    #[inline(always)]
    fn reach(&self) -> Lanes<S> {
        self.reach
    }

    #[inline(always)]
    fn enters(&mut self, node: usize, near: u8) -> bool {
        near & self.outside(self.job.node_component[node]) != 0
    }

    #[inline(always)]
    fn wants(&mut self, point: usize) -> bool {
        let in_reach = bits(self.reach.simd_ge(self.job.near.cores[point]));
        in_reach & self.outside(self.job.component[point]) != 0
    }

    #[inline(always)]
    fn meets(&mut self, point: usize, distance: Lanes<S>) {
        let job = self.job;
        let near = bits(distance.simd_le(self.reach)) & self.outside(job.component[point]);
        for lane in each_bit(near) {
            let lowest = &job.lowest[self.own[lane] as usize];
            lowest.offer(Edge::new(
                self.points[lane],
                point as u32,
                distance[lane],
                &job.near.cores,
            ));
            self.reach[lane] = lowest.squared_height();
        }
    }
}
