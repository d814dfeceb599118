//! Joins the present points within a radius of each other, through the cells.

use fearless_simd::prelude::*;

use super::union_find::Witnesses;
use crate::index::{Catch, Hits, Panel, Probe};
use crate::{Index, NONE, Queries};

/// A probe's group is its root. A stale one costs needless products, never a missed union.
pub struct SweptLink<'a> {
    pub index: &'a Index,
    pub queries: Queries<'a>,
    pub reach: f64,
    pub witnesses: Witnesses<'a>,
}

impl Catch for SweptLink<'_> {
    type Haul = ();

    fn starts(&self, probe: &mut Probe) {
        let point = self.queries.point(probe.slot).expect("only points of the index are linked");
        (probe.reach, probe.group) = (self.reach, self.witnesses.sets.find(point as u32));
    }

    /// Pairs with a later cell are left to that cell.
    #[inline(always)]
    fn opens(&self, probe: &Probe, cell: u32) -> bool {
        cell < probe.home
    }

    #[inline(always)]
    fn group_of(&self, panel: Panel) -> u32 {
        let present = panel.members.iter().filter(|&&it| self.index.weights()[it as usize] > 0.0);
        let roots = present.map(|&point| Some(self.witnesses.sets.find(point)));
        self.witnesses.common_root(panel.number, roots).unwrap_or(NONE)
    }

    #[inline(always)]
    fn takes<S: Simd>(&self, _: S, probe: &mut Probe, (): &mut (), hits: Hits) {
        let (sets, sure) = (self.witnesses.sets, hits.gauge.sure(self.reach));
        probe.group = sets.find(probe.group);
        for (point, score) in hits.each() {
            let squared =
                || self.index.tree.squared_from::<0>(probe.coordinates.iter().copied(), point);
            if sets.find(point) != probe.group && (score > sure || squared() <= self.reach) {
                probe.group = sets.union(point, probe.group);
            }
        }
    }

    fn ends(&self, _: &Probe, (): ()) {}
}
