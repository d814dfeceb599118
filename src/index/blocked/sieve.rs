//! The search through the cells, a batch of queries at a time.

use rayon::prelude::*;

use super::Cells;
use super::block::{Block, Line, Offsets, TILE, WIDTH};
use crate::index::nearest::{Neighbor, Sink};
use crate::points::squared_distances;
use crate::runtime::interrupt;
use crate::runtime::simd::each_bit;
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

struct Query<'a> {
    slot: usize,
    coordinates: &'a [f64],
    /// The query's group; without groups, its point.
    own: u32,
    home: usize,
    reach: f64,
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

        let shared_by = |members: &[u32]| self.groups.map_or(NONE, |it| it.shared_by(members));
        let of_panels =
            |cell: &Block| cell.panels().map(|at| shared_by(cell.members_of(at))).collect();
        let search = Search {
            sieve: self,
            cells,
            cell_groups: cells.cells.iter().map(|cell| shared_by(&cell.members)).collect(),
            panel_groups: self.groups.map(|_| cells.cells.iter().map(of_panels).collect()),
        };
        let batch = len.div_ceil(2 * rayon::current_num_threads()).clamp(TILE, BATCH);
        order.par_chunks(batch).with_max_len(1).try_for_each(|slots| {
            let start = |&slot: &u32| {
                let slot = slot as usize;
                let group =
                    |point: usize| self.groups.map_or(point as u32, |it| it.of_point[point]);
                Query {
                    slot,
                    coordinates: coordinates(slot),
                    own: queries.point(slot).map_or(NONE, group),
                    home: homes[slot] as usize,
                    reach: (self.reach)(slot),
                    uppers: Vec::new(),
                    candidates: Vec::new(),
                }
            };
            let mut batch: Vec<_> = slots.iter().map(start).collect();
            search.run(&mut batch)?;
            for mut query in batch {
                query.candidates.retain(|it| it.squared <= query.reach);
                for four in query.candidates.chunks_mut(4) {
                    let point =
                        |at: usize| index.tree.point::<0>(four[at % four.len()].point as usize);
                    let exact: [_; 4] =
                        squared_distances(query.coordinates, std::array::from_fn(point));
                    four.iter_mut().zip(exact).for_each(|(it, exact)| it.squared = exact);
                }
                (self.sink)(query.slot, &mut query.candidates);
            }
            Ok(())
        })
    }
}

impl Groups<'_> {
    /// The group of all these points, or [`NONE`] if they have several.
    pub fn shared_by(&self, points: &[u32]) -> u32 {
        let groups = points.iter().map(|&point| self.of_point[point as usize]);
        groups.reduce(|a, b| if a == b { a } else { NONE }).unwrap_or(NONE)
    }
}

struct Search<'a> {
    sieve: &'a Sieve<'a>,
    cells: &'a Cells,
    cell_groups: Vec<u32>,
    panel_groups: Option<Vec<Vec<u32>>>,
}

impl Search<'_> {
    fn run(&self, batch: &mut [Query]) -> Result<()> {
        let mut offsets = Offsets::default();
        let mut visitors = vec![Vec::new(); self.cells.cells.len()];
        let mut visit_all = |visitors: &mut [Vec<u16>], batch: &mut [Query]| {
            let mut wanted: Vec<_> =
                visitors.iter_mut().enumerate().filter(|it| !it.1.is_empty()).collect();
            // The cells that most queries want are the nearest, and shorten the reach soonest.
            wanted.sort_by_key(|it| std::cmp::Reverse(it.1.len()));
            wanted.into_iter().try_for_each(|(cell, visitors)| {
                self.visit(cell, &std::mem::take(visitors), batch, &mut offsets);
                interrupt::check()
            })
        };
        (0..).zip(&*batch).for_each(|(at, query)| visitors[query.home].push(at));
        visit_all(&mut visitors, batch)?;
        self.plan(batch, &mut visitors);
        visit_all(&mut visitors, batch)
    }

    /// Lists, for each cell, the queries that go on to open it.
    fn plan(&self, batch: &[Query], visitors: &mut [Vec<u16>]) {
        let Cells { centres, cells, .. } = self.cells;
        let radii: Vec<_> =
            centres.members.iter().map(|&cell| cells[cell as usize].radius).collect();
        let mut open = vec![0u64; cells.len()];
        centres.score_all(batch.iter().map(|query| query.coordinates), |at, length, scores| {
            let query = &batch[at];
            let (reach, mut count) = (query.reach.sqrt(), 0);
            for (panel, scores) in scores.chunks(WIDTH).enumerate() {
                let error = centres.error(panel, length);
                for (place, &score) in (panel * WIDTH..).zip(scores) {
                    let (cell, estimate) =
                        (centres.members[place], centres.estimate(length, score));
                    open[count] = estimate.max(0.0).to_bits() >> 20 << 20 | u64::from(cell);
                    let in_reach =
                        estimate - error <= (reach + radii[place]).powi(2) * (1.0 + 1e-9);
                    let is_foreign =
                        query.own == NONE || self.cell_groups[cell as usize] != query.own;
                    count += usize::from(in_reach & is_foreign & (cell as usize != query.home));
                }
            }
            if count > self.sieve.probes {
                open[..count].select_nth_unstable(self.sieve.probes);
            }
            for key in &open[..count.min(self.sieve.probes)] {
                visitors[*key as usize & 0xf_ffff].push(at as u16);
            }
        });
    }

    fn visit(&self, number: usize, visitors: &[u16], batch: &mut [Query], offsets: &mut Offsets) {
        let cell = &self.cells.cells[number];
        cell.load(visitors.iter().map(|&at| batch[at as usize].coordinates), offsets);
        let mut scores = [Line([0.0; WIDTH]); TILE];
        let mut near = Vec::with_capacity(visitors.len());
        for panel in cell.panels() {
            let group = self.panel_groups.as_ref().map(|groups| groups[number][panel]);
            near.clear();
            for (loaded, (&at, &length)) in visitors.iter().zip(&offsets.lengths).enumerate() {
                let query = &batch[at as usize];
                let reach = query.reach + cell.error(panel, length);
                if cell.gap(panel, length) <= reach && group != Some(query.own) {
                    near.push((loaded, cell.score(length, reach)));
                }
            }
            for tile in near.chunks(TILE) {
                let full = std::array::from_fn(|at| tile[at.min(tile.len() - 1)]);
                let passed = cell.multiply(panel, offsets, full, &mut scores);
                for ((&(loaded, _), passed), scores) in tile.iter().zip(passed).zip(&scores) {
                    for lane in each_bit(passed) {
                        let length = offsets.lengths[loaded];
                        let (estimate, error) =
                            (cell.estimate(length, scores.0[lane]), cell.error(panel, length));
                        let query = &mut batch[visitors[loaded] as usize];
                        query.offer(
                            self.sieve,
                            cell.members_of(panel)[lane],
                            estimate - error,
                            estimate + error,
                        );
                    }
                }
            }
        }
    }
}

impl Query<'_> {
    #[inline]
    fn offer(&mut self, sieve: &Sieve, point: u32, lower: f64, upper: f64) {
        let (group, floor) = match sieve.groups {
            Some(groups) => (groups.of_point[point as usize], groups.floors[point as usize]),
            None => (point, 0.0),
        };
        let (lower, upper) = (lower.max(floor), upper.max(floor));
        if group == self.own || lower > self.reach {
            return;
        }
        self.candidates.push(Neighbor { squared: lower, point });
        if upper < self.reach {
            self.uppers.truncate(sieve.k - 1);
            self.uppers.insert(self.uppers.partition_point(|&it| it <= upper), upper);
            if self.uppers.len() == sieve.k {
                self.reach = self.uppers[sieve.k - 1];
            }
        }
    }
}
