//! How much of the k-d tree a search for neighbours has to scan, measured on a sample.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::prelude::*;

use super::Index;
use super::ivf::spaced;
use super::nearest::Nearest;
use super::packet::{Packet, Stack, Visitor};
use super::queries::{Queries, Search};
use super::tree::PointTree;
use crate::Result;
use crate::runtime::memory::require_memory;
use crate::runtime::simd::{LANES, Lanes};
use crate::runtime::slots::Slots;

const SAMPLE_PACKETS: usize = 24;
const NEIGHBORS: usize = 10;

impl Index {
    /// The mean number of points that a packet scans to find its queries' neighbours.
    pub(super) fn points_scanned(&self) -> Result<usize> {
        if !self.all_present() {
            // Every weighting of the points must get the same answer, whichever asks first.
            require_memory(self.n_points(), 8)?;
            return self.weighted(vec![1.0; self.n_points()])?.points_scanned();
        }
        let packets = spaced(self.n_points() / LANES, SAMPLE_PACKETS);
        let lanes = |packet: &u32| (packet * LANES as u32..).take(LANES);
        let sample: Vec<_> = packets.iter().flat_map(lanes).collect();
        let (queries, radii) = (Queries::Points(&sample), Slots::zeroed(sample.len())?);
        self.search(
            queries,
            &Nearest {
                k: NEIGHBORS,
                max_squared: f64::MAX,
                sink: &|slot, found| {
                    radii.set(slot, found.last().map_or(0.0, |last| last.squared));
                },
            },
        )?;
        let count = Count { radii, points: AtomicUsize::new(0) };
        self.search(queries, &count)?;
        Ok(count.points.into_inner() / packets.len().max(1))
    }
}

/// Counts the points of the leaves that are within each query's squared radius.
struct Count {
    radii: Slots<f64>,
    points: AtomicUsize,
}

impl Search for Count {
    type Scratch = ();

    #[inline(always)]
    fn run<S: Simd, const D: usize>(
        &self,
        packet: &Packet<S, D>,
        stack: &mut Stack<S>,
        (): &mut (),
    ) {
        let max_squared =
            Lanes::from_fn(packet.simd, |lane| self.radii.get(packet.slots[lane] as usize));
        let mut visitor = CountVisitor { tree: &packet.index.tree, max_squared, points: 0 };
        packet.walk(stack, &mut visitor);
        self.points.fetch_add(visitor.points, Relaxed);
    }
}

struct CountVisitor<'a, S: Simd> {
    tree: &'a PointTree,
    max_squared: Lanes<S>,
    points: usize,
}

impl<S: Simd> Visitor<S> for CountVisitor<'_, S> {
    #[inline(always)]
    fn max_squared(&self) -> Lanes<S> {
        self.max_squared
    }

    #[inline(always)]
    fn enter_node(&mut self, node: usize, _: u8) -> bool {
        let is_leaf = self.tree.children(node).is_none();
        self.points += if is_leaf { self.tree.span(node).len() } else { 0 };
        !is_leaf
    }

    fn visit_point(&mut self, _: usize, _: Lanes<S>) {}
}
