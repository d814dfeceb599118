//! Sums of a compact kernel through the cells.

use fearless_simd::prelude::*;

use super::Kernel;
use crate::Index;
use crate::index::{CellVisitor, Hits, Query, WIDTH};
use crate::real::{either, quick_squared_distance, wide};
use crate::runtime::simd::{LANES, Lanes};

/// The share of the squared radius that counts as being at the radius.
const RIM: f64 = 1e-6;

pub struct CellSum<'a> {
    pub index: &'a Index,
    pub kernel: Kernel,
    /// Turns a squared distance into u².
    pub scale: f64,
    pub max_squared: f64,
    /// A query stops once its sum is this high.
    pub enough: f64,
    /// Takes a query's slot and its sum.
    pub sink: &'a (dyn Fn(usize, f64) + Sync),
}

impl CellSum<'_> {
    /// In a ball it is enough to know that a point is inside.
    #[inline(always)]
    fn count(&self, query: &Query, hits: Hits) -> f64 {
        let (sure, mut sum) = (hits.bounds.sure(self.max_squared), 0.0);
        for (point, score) in hits.each() {
            if score > sure
                || self.index.tree.squared_from::<0>(wide(query.coordinates), point)
                    <= self.max_squared
            {
                sum += self.index.weights()[point as usize];
            }
        }
        sum
    }

    /// A quick distance will do, except at the radius, where its rounding could decide on a zero.
    #[inline(always)]
    fn weigh<S: Simd>(&self, simd: S, query: &Query, hits: Hits) -> f64 {
        let tree = &*self.index.tree;
        let (mut squares, mut weights, mut len) = ([0.0; WIDTH], [0.0; WIDTH], 0);
        for (point, _) in hits.each() {
            let quick = either!(tree.point::<0>(point as usize), |point| {
                quick_squared_distance(simd, query.coordinates, point)
            });
            squares[len] = if (quick - self.max_squared).abs() > RIM * self.max_squared {
                quick
            } else {
                tree.squared_from::<0>(wide(query.coordinates), point)
            };
            (weights[len], len) = (self.index.weights()[point as usize], len + 1);
        }
        let zero = Lanes::splat(simd, 0.0);
        let mut sums = zero;
        for at in (0..len).step_by(LANES) {
            let squared = Lanes::from_slice(simd, &squares[at..at + LANES]);
            let terms = self.kernel.at(squared * self.scale, zero)
                * Lanes::from_slice(simd, &weights[at..at + LANES]);
            sums += squared.simd_le(self.max_squared).select(terms, zero);
        }
        sums.as_slice().iter().sum()
    }
}

impl CellVisitor for CellSum<'_> {
    type State = f64;

    fn start(&self, query: &mut Query) -> f64 {
        query.max_squared = self.max_squared;
        0.0
    }

    #[inline(always)]
    fn visit_panel<S: Simd>(&self, simd: S, query: &mut Query, sum: &mut f64, hits: Hits) {
        *sum += match self.kernel {
            Kernel::Ball => self.count(query, hits),
            _ => self.weigh(simd, query, hits),
        };
        if *sum >= self.enough {
            query.max_squared = -1.0;
        }
    }

    fn finish(&self, query: &Query, sum: f64) {
        (self.sink)(query.slot, sum);
    }
}
