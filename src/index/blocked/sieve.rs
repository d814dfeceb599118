//! The nearest points through the cells: bounds sift them, and the few left are measured.

use rayon::prelude::*;

use super::Cells;
use super::block::TILE;
use super::sweep::{Hit, Probe, Sweep, Uniform};
use crate::index::nearest::{Neighbor, Sink};
use crate::points::squared_distances;
use crate::{Index, NONE, Queries, Result};

/// Queries that share one pass through the cells. Its size does not change any answer.
const BATCH: usize = 512;

/// What to look for. All distances are squared.
pub struct Sieve<'a> {
    pub k: usize,
    /// How far the query in a slot looks.
    pub reach: &'a (dyn Fn(usize) -> f64 + Sync),
    pub groups: Option<Groups<'a>>,
    /// The most cells that a query opens besides its own.
    pub probes: usize,
    /// Takes the best k and a few others, in no order.
    pub sink: Sink<'a>,
}

/// Makes a query skip its own group, and rank a point by its floor where that is the larger.
#[derive(Clone, Copy)]
pub struct Groups<'a> {
    pub of_point: &'a [u32],
    pub floors: &'a [f64],
}

/// What one query has found so far.
#[derive(Clone, Default)]
struct Finds {
    /// The k least upper bounds, in order.
    uppers: Vec<f64>,
    /// Points and their lower bounds.
    candidates: Vec<Neighbor>,
}

impl Sieve<'_> {
    pub fn run(&self, index: &Index, cells: &Cells, queries: Queries) -> Result<()> {
        let (len, dim) = (index.count(queries)?, index.dim());
        let widened =
            if let Queries::Rows(rows) = queries { rows.widened() } else { [][..].into() };
        let coordinates = |slot: usize| match queries.point(slot) {
            Some(point) => index.tree.point::<0>(point),
            None => &widened[slot * dim..][..dim],
        };
        let homes = match queries {
            Queries::Rows(_) => cells.centres.nearest_members(len, coordinates)?,
            _ => (0..len)
                .filter_map(|slot| Some(cells.cell_of_point[queries.point(slot)?]))
                .collect(),
        };
        let mut order: Vec<u32> = (0..len as u32).collect();
        order.par_sort_by_key(|&slot| homes[slot as usize]);

        let uniform = self.groups.map(|groups| Uniform::of(cells, groups.of_point));
        let sweep = Sweep { cells, uniform: uniform.as_ref(), probes: self.probes };
        let batch = len.div_ceil(2 * rayon::current_num_threads()).clamp(TILE, BATCH);
        order.par_chunks(batch).with_max_len(1).try_for_each(|slots| {
            let slots = || slots.iter().map(|&slot| slot as usize);
            let own: Vec<_> = slots()
                .map(|slot| queries.point(slot).map_or(NONE, |it| self.rank(it).0))
                .collect();
            let start = |(slot, &group)| Probe {
                coordinates: coordinates(slot),
                reach: (self.reach)(slot),
                home: homes[slot],
                group,
            };
            let mut batch: Vec<_> = slots().zip(&own).map(start).collect();
            let mut finds = vec![Finds::default(); batch.len()];
            sweep.run(&mut batch, |hit, reach| {
                self.offer(&hit, own[hit.query], reach, &mut finds[hit.query])
            })?;
            for ((slot, query), Finds { mut candidates, .. }) in slots().zip(batch).zip(finds) {
                candidates.retain(|it| it.squared <= query.reach);
                for four in candidates.chunks_mut(4) {
                    let point =
                        |at: usize| index.tree.point::<0>(four[at % four.len()].point as usize);
                    let exact: [_; 4] =
                        squared_distances(query.coordinates, std::array::from_fn(point));
                    four.iter_mut().zip(exact).for_each(|(it, exact)| it.squared = exact);
                }
                (self.sink)(slot, &mut candidates);
            }
            Ok(())
        })
    }

    /// A point's group and floor. Without groups, each point is alone in one.
    #[inline]
    fn rank(&self, point: usize) -> (u32, f64) {
        self.groups.map_or((point as u32, 0.0), |it| (it.of_point[point], it.floors[point]))
    }

    #[inline]
    fn offer(&self, hit: &Hit, own: u32, reach: &mut f64, finds: &mut Finds) {
        let (group, floor) = self.rank(hit.point as usize);
        let (lower, upper) = (hit.lower.max(floor), hit.upper.max(floor));
        if group == own || lower > *reach {
            return;
        }
        finds.candidates.push(Neighbor { squared: lower, point: hit.point });
        if upper < *reach {
            finds.uppers.truncate(self.k - 1);
            finds.uppers.insert(finds.uppers.partition_point(|&it| it <= upper), upper);
            *reach = finds.uppers.get(self.k - 1).copied().unwrap_or(*reach);
        }
    }
}
