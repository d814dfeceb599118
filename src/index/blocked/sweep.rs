//! One pass of a batch of queries over the cells that they may reach.

use super::Cells;
use super::block::{Line, Offsets, TILE, WIDTH};
use crate::runtime::interrupt;
use crate::runtime::simd::each_bit;
use crate::{NONE, Result};

/// A cell's number fits in this many bits, which leaves the rest of a sort key to its distance.
const CELL_BITS: u32 = 20;

/// All distances are squared.
pub struct Probe<'a> {
    pub coordinates: &'a [f64],
    pub reach: f64,
    /// The cell that is opened first, to shorten the reach.
    pub home: u32,
    /// Cells and panels that hold this group alone are skipped.
    pub group: u32,
}

/// The one group that each cell and each panel holds, or [`NONE`].
pub struct Uniform {
    cells: Vec<u32>,
    panels: Vec<Vec<u32>>,
}

impl Uniform {
    pub fn of(cells: &Cells, group_of_point: &[u32]) -> Self {
        let merge = |a, b| if a == b { a } else { NONE };
        let shared = |points: &[u32]| {
            points.iter().map(|&it| group_of_point[it as usize]).reduce(merge).unwrap_or(NONE)
        };
        let members = || cells.cells.iter().map(|cell| &cell.members);
        Self {
            cells: members().map(|members| shared(members)).collect(),
            panels: members().map(|members| members.chunks(WIDTH).map(shared).collect()).collect(),
        }
    }
}

pub struct Sweep<'a> {
    pub cells: &'a Cells,
    pub uniform: Option<&'a Uniform>,
    /// The most cells that a query opens besides its home.
    pub probes: usize,
}

/// A point that a query may reach, and the bounds on its distance.
pub struct Hit {
    pub query: usize,
    pub point: u32,
    pub lower: f64,
    pub upper: f64,
}

impl Sweep<'_> {
    /// Gives `take` each hit, with its query's reach, which it may shorten.
    pub fn run(&self, batch: &mut [Probe], mut take: impl FnMut(Hit, &mut f64)) -> Result<()> {
        let mut offsets = Offsets::default();
        let mut visit_all = |visitors: Vec<Vec<u32>>, batch: &mut [Probe]| {
            let mut wanted: Vec<_> =
                visitors.iter().enumerate().filter(|it| !it.1.is_empty()).collect();
            // The cells that most queries want are the nearest, and shorten the reach soonest.
            wanted.sort_by_key(|it| std::cmp::Reverse(it.1.len()));
            wanted.into_iter().try_for_each(|(cell, visitors)| {
                self.visit(cell, visitors, batch, &mut offsets, &mut take);
                interrupt::check()
            })
        };
        let mut residents = vec![Vec::new(); self.cells.cells.len()];
        for (at, query) in (0..).zip(&*batch).filter(|(_, query)| query.home != NONE) {
            residents[query.home as usize].push(at);
        }
        visit_all(residents, batch)?;
        visit_all(self.plan(batch), batch)
    }

    /// For each cell, the queries that go on to open it.
    fn plan(&self, batch: &[Probe]) -> Vec<Vec<u32>> {
        let Cells { centres, cells, .. } = self.cells;
        let radii: Vec<_> =
            centres.members.iter().map(|&cell| cells[cell as usize].radius).collect();
        let (mut visitors, mut open) = (vec![Vec::new(); cells.len()], vec![0u64; cells.len()]);
        centres.score_all(batch.iter().map(|query| query.coordinates), |at, length, scores| {
            let query = &batch[at];
            let (reach, mut count) = (query.reach.sqrt(), 0);
            for (panel, scores) in scores.chunks(WIDTH).enumerate() {
                let error = centres.error(panel, length);
                for (place, &score) in (panel * WIDTH..).zip(scores) {
                    let (cell, estimate) =
                        (centres.members[place], centres.estimate(length, score));
                    open[count] =
                        estimate.max(0.0).to_bits() >> CELL_BITS << CELL_BITS | u64::from(cell);
                    let in_reach =
                        estimate - error <= (reach + radii[place]).powi(2) * (1.0 + 1e-9);
                    let is_foreign =
                        self.uniform.is_none_or(|it| it.cells[cell as usize] != query.group);
                    count += usize::from(in_reach & is_foreign & (cell != query.home));
                }
            }
            if count > self.probes {
                open[..count].select_nth_unstable(self.probes);
            }
            for key in &open[..count.min(self.probes)] {
                visitors[*key as usize % (1 << CELL_BITS)].push(at as u32);
            }
        });
        visitors
    }

    fn visit(
        &self,
        number: usize,
        visitors: &[u32],
        batch: &mut [Probe],
        offsets: &mut Offsets,
        take: &mut impl FnMut(Hit, &mut f64),
    ) {
        let cell = &self.cells.cells[number];
        cell.load(visitors.iter().map(|&at| batch[at as usize].coordinates), offsets);
        let mut scores = [Line([0.0; WIDTH]); TILE];
        let mut near = Vec::with_capacity(visitors.len());
        for panel in cell.panels() {
            let group = self.uniform.map(|it| it.panels[number][panel]);
            near.clear();
            for (loaded, (&at, &length)) in visitors.iter().zip(&offsets.lengths).enumerate() {
                let query = &batch[at as usize];
                let reach = query.reach + cell.error(panel, length);
                if cell.gap(panel, length) <= reach && group != Some(query.group) {
                    near.push((loaded, cell.score(length, reach)));
                }
            }
            for tile in near.chunks(TILE) {
                let full = std::array::from_fn(|at| tile[at.min(tile.len() - 1)]);
                let passed = cell.multiply(panel, offsets, full, &mut scores);
                for ((&(loaded, _), passed), scores) in tile.iter().zip(passed).zip(&scores) {
                    for lane in each_bit(passed) {
                        let (query, length) = (visitors[loaded] as usize, offsets.lengths[loaded]);
                        let (estimate, error) =
                            (cell.estimate(length, scores.0[lane]), cell.error(panel, length));
                        let point = cell.members_of(panel)[lane];
                        let hit =
                            Hit { query, point, lower: estimate - error, upper: estimate + error };
                        take(hit, &mut batch[query].reach);
                    }
                }
            }
        }
    }
}

impl Cells {
    /// Calls `mark` with each query and each point that may be within its squared `reach`.
    pub fn mark_within(
        &self,
        queries: &[f64],
        reach: f64,
        mut mark: impl FnMut(usize, usize),
    ) -> Result<()> {
        let rows = queries.chunks(self.centres.origin.len());
        let mut batch: Vec<_> =
            rows.map(|coordinates| Probe { coordinates, reach, home: NONE, group: NONE }).collect();
        let sweep = Sweep { cells: self, uniform: None, probes: usize::MAX };
        sweep.run(&mut batch, |hit, _| mark(hit.query, hit.point as usize))
    }
}
