//! Joins the present points within a radius of each other, through the cells.

use fearless_simd::prelude::*;

use super::union_find::RootCache;
use crate::index::{CellVisitor, Hits, Panel, Query};
use crate::{Index, NONE, Queries};

/// A query's group is its root. A stale one costs needless products, never a missed union.
pub struct CellLink<'a> {
    pub index: &'a Index,
    pub queries: Queries<'a>,
    pub max_squared: f64,
    pub cache: RootCache<'a>,
}

impl CellVisitor for CellLink<'_> {
    type State = ();

    fn start(&self, query: &mut Query) {
        let point = self.queries.point(query.slot).expect("only points of the index are linked");
        (query.max_squared, query.group) = (self.max_squared, self.cache.sets.find(point as u32));
    }

    /// Pairs with a later cell are left to that cell.
    #[inline(always)]
    fn needs_cell(&self, query: &Query, cell: u32) -> bool {
        cell < query.home
    }

    #[inline(always)]
    fn group_of(&self, panel: Panel) -> u32 {
        let present = panel.members.iter().filter(|&&it| self.index.weights()[it as usize] > 0.0);
        let roots = present.map(|&point| Some(self.cache.sets.find(point)));
        self.cache.common_root(panel.number, roots).unwrap_or(NONE)
    }

    #[inline(always)]
    fn visit_panel<S: Simd>(&self, _: S, query: &mut Query, (): &mut (), hits: Hits) {
        let (sets, sure) = (self.cache.sets, hits.bounds.sure(self.max_squared));
        query.group = sets.find(query.group);
        for (point, score) in hits.each() {
            let squared =
                || self.index.tree.squared_from::<0>(query.coordinates.iter().copied(), point);
            if sets.find(point) != query.group && (score > sure || squared() <= self.max_squared) {
                query.group = sets.union(point, query.group);
            }
        }
    }

    fn finish(&self, _: &Query, (): ()) {}
}
