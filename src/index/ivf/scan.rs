//! The one pass through the cells, made by a batch of queries at once.

use fearless_simd::{dispatch, prelude::*};
use rayon::prelude::*;

use super::block::{Offsets, SHORTEST};
use super::bounds::Bounds;
use super::cells::{Cells, group, probing_key};
use super::products::{Line, TILE, WIDTH};
use crate::index::lazily;
use crate::real::Precision;
use crate::runtime::interrupt;
use crate::runtime::memory::require_memory;
use crate::runtime::simd::{LANES, Lanes, bits, each_bit, level};
use crate::{Index, NONE, Queries, Result};

/// Lets a search open every cell.
pub const EXACT: usize = usize::MAX;
/// The most queries in a batch. Its size does not change any answer.
const BATCH: usize = 1024;
/// Makes a batch smaller when each query keeps very many neighbours.
const BATCH_BYTES: usize = 1 << 27;
/// Covers the rounding of lengths in the triangle inequality.
const SLACK: f64 = 1.0 + 1e-9;

/// One query of a scan. All distances are squared.
pub struct Query<'a> {
    pub slot: usize,
    pub coordinates: &'a [f64],
    /// The cell that is opened first.
    pub home: u32,
    /// Negative once the query has its answer.
    pub max_squared: f64,
    /// Panels that hold this group alone are skipped.
    pub group: u32,
}

#[derive(Clone, Copy)]
pub struct Panel<'a> {
    pub number: usize,
    pub members: &'a [u32],
}

/// The present points of a panel that may be within a query's radius.
pub struct Hits<'a> {
    pub panel: Panel<'a>,
    pub lanes: u64,
    pub scores: &'a Line<f32>,
    pub bounds: &'a Bounds,
}

impl Hits<'_> {
    /// Each point with its score.
    #[inline(always)]
    pub fn each(&self) -> impl Iterator<Item = (u32, f32)> {
        each_bit(self.lanes).map(|lane| (self.panel.members[lane], self.scores.0[lane]))
    }
}

/// What a search does in the cells that it opens.
pub trait CellVisitor: Sync {
    /// What one query has found so far.
    type State;

    /// Sets the query's radius and group.
    fn start(&self, query: &mut Query) -> Self::State;

    /// How many of the nearest present points are enough, if that is the question. Such a search
    /// has no groups, and the order of the cells cannot change its answer.
    fn count(&self) -> Option<usize> {
        None
    }

    /// The most cells that a query opens besides its home.
    fn probes(&self) -> usize {
        EXACT
    }

    #[inline(always)]
    fn needs_cell(&self, _probe: &Query, _cell: u32) -> bool {
        true
    }

    /// The one group of a panel's present points, or [`NONE`].
    #[inline(always)]
    fn group_of(&self, _panel: Panel) -> u32 {
        NONE
    }

    /// May shorten the query's radius, and change its group.
    fn visit_panel<S: Simd>(&self, simd: S, query: &mut Query, state: &mut Self::State, hits: Hits);

    fn finish(&self, query: &Query, state: Self::State);
}

impl Index {
    /// For each panel of the cells, a bit for each present point.
    fn present_lanes(&self, cells: &Cells) -> Result<&[u64]> {
        let bit =
            |lanes: u64, &point: &u32| lanes << 1 | u64::from(self.weights[point as usize] > 0.0);
        let build = || Ok(cells.by_panel(|members| members.iter().rev().fold(0, bit)));
        lazily(&self.present_lanes, build).map(Vec::as_slice)
    }

    /// Unless the visitor has a count, each query opens its home and then the other cells by number.
    pub(crate) fn scan_cells(
        &self,
        cells: &Cells,
        queries: Queries,
        visitor: &impl CellVisitor,
    ) -> Result<()> {
        let (len, dim) = (self.count(queries)?, self.dim());
        let threads = rayon::current_num_threads();
        let per_query = 16 * dim + 64 * visitor.count().unwrap_or(0) + 4 * cells.cells.len() + 1024;
        let batch =
            len.div_ceil(4 * threads).clamp(2 * TILE, BATCH).min(BATCH_BYTES.div_ceil(per_query));
        require_memory(16 * len + threads.min(len) * batch * per_query, 1)?;
        let homes = match queries {
            Queries::Rows(rows) => {
                let mut homes = vec![0; len];
                homes.par_chunks_mut(BATCH).enumerate().try_for_each(|(batch, homes)| {
                    let values = rows.gather(batch * BATCH..batch * BATCH + homes.len());
                    let row = |at: usize| Precision::Double(&values[at * dim..][..dim]);
                    cells
                        .centres
                        .nearest_members(homes.len(), row)
                        .map(|it| homes.copy_from_slice(&it))
                })?;
                homes
            }
            _ => (0..len).filter_map(|at| Some(cells.cell_of_point[queries.point(at)?])).collect(),
        };
        let order = group(0..len as u32, &homes, cells.cells.len()).concat();
        let scan = Scan { cells, present: self.present_lanes(cells)?, visitor };
        order.par_chunks(batch).with_max_len(1).try_for_each(|slots| {
            let slots = || slots.iter().map(|&slot| slot as usize);
            let values = self.gather(queries, slots());
            let start = |(slot, coordinates)| {
                let mut query =
                    Query { slot, coordinates, home: homes[slot], max_squared: 0.0, group: NONE };
                let state = visitor.start(&mut query);
                (query, state)
            };
            let mut batch: Vec<_> = slots().zip(values.chunks(dim)).map(start).collect();
            scan.run(&mut batch)?;
            batch.into_iter().for_each(|(query, state)| visitor.finish(&query, state));
            Ok(())
        })
    }
}

struct Scan<'a, C> {
    cells: &'a Cells,
    /// For each panel, a bit for each present point.
    present: &'a [u64],
    visitor: &'a C,
}

type Batch<'a, C> = [(Query<'a>, <C as CellVisitor>::State)];

/// What is still of interest to a query in one cell.
struct Window {
    /// The distances from the cell's origin, not squared.
    ring: [f64; 2],
    least: f32,
    group: u32,
}

impl Window {
    #[inline(always)]
    fn of(query: &Query, bounds: &Bounds) -> Self {
        let radius =
            if query.max_squared < 0.0 { f64::NEG_INFINITY } else { query.max_squared.sqrt() };
        // The shortest lengths are rounded up.
        let radius = radius * SLACK + bounds.length * (SLACK - 1.0) + 2.0 * SHORTEST;
        let ring = [bounds.length - radius, bounds.length + radius];
        Self { ring, least: bounds.least(query.max_squared), group: query.group }
    }
}

/// A score that the best one reaches, and `more` others. `maxima` is scratch space.
#[inline(always)]
fn among_best(scores: &[Line<f32>], more: usize, maxima: &mut Vec<[f32; WIDTH]>) -> f32 {
    // Twice as many lanes as are needed, so that few of the best scores share one.
    let n_lines = more / (WIDTH / 2) + 1;
    if n_lines > scores.len() {
        return f32::NEG_INFINITY;
    }
    maxima.clear();
    maxima.resize(n_lines, [f32::NEG_INFINITY; WIDTH]);
    for lines in scores.chunks(n_lines) {
        for (maxima, line) in maxima.iter_mut().zip(lines) {
            *maxima = std::array::from_fn(|lane| {
                if line.0[lane] > maxima[lane] { line.0[lane] } else { maxima[lane] }
            });
        }
    }
    *maxima.as_flattened_mut().select_nth_unstable_by(more, |a, b| b.total_cmp(a)).1
}

impl<C: CellVisitor> Scan<'_, C> {
    fn run(&self, batch: &mut Batch<C>) -> Result<()> {
        let mut offsets = Offsets::default();
        for queries in batch.chunk_by_mut(|a, b| a.0.home == b.0.home) {
            let home = queries[0].0.home as usize;
            if let Some(count) = self.visitor.count() {
                dispatch!(level(), simd => self.bound_from_home(simd, home, count, queries));
            }
            let all: Vec<_> = (0..queries.len() as u32).collect();
            dispatch!(level(), simd => self.visit(simd, home, &all, queries, &mut offsets));
        }
        let mut wanted: Vec<_> = self.plan(batch).into_iter().enumerate().collect();
        wanted.retain(|(_, slots)| !slots.is_empty());
        if self.visitor.count().is_some() {
            // No order changes which points are nearest, and the most wanted cells hold them.
            wanted.sort_by_key(|(_, slots)| std::cmp::Reverse(slots.len()));
        }
        wanted.into_iter().try_for_each(|(cell, mut slots)| {
            slots.retain(|&at| batch[at as usize].0.max_squared >= 0.0);
            dispatch!(level(), simd => self.visit(simd, cell, &slots, batch, &mut offsets));
            interrupt::check()
        })
    }

    /// Shrinks each radius to where the home cell alone holds `count` points, by bisection.
    #[inline(always)]
    fn bound_from_home<S: Simd>(&self, simd: S, home: usize, count: usize, queries: &mut Batch<C>) {
        let present =
            &self.present[self.cells.first_panels[home]..self.cells.first_panels[home + 1]];
        if present.iter().map(|lanes| lanes.count_ones() as usize).sum::<usize>() < count {
            return;
        }
        let rows: Vec<_> = queries.iter().map(|it| Precision::Double(it.0.coordinates)).collect();
        let cell = &self.cells.cells[home];
        cell.score_all(
            simd,
            rows.into_iter(),
            #[inline(always)]
            |at, bounds, scores| {
                let query = &mut queries[at].0;
                let farthest = (bounds.length + cell.radius).powi(2).min(query.max_squared);
                let (mut low, mut high) = (bounds.least(farthest), bounds.sure(0.0));
                let mut proven = None;
                for _ in 0..16 {
                    let (middle, mut held) = (low / 2.0 + high / 2.0, 0);
                    for (line, lanes) in scores.iter().zip(present) {
                        held += (line.at_least(simd, middle) & lanes).count_ones() as usize;
                    }
                    (low, high, proven) = if held >= count {
                        (middle, high, Some(middle))
                    } else {
                        (low, middle, proven)
                    };
                    if (count..=count + count / 4 + 1).contains(&held) {
                        break;
                    }
                }
                query.max_squared = proven
                    .map_or(query.max_squared, |it| query.max_squared.min(bounds.interval(it)[1]));
            },
        );
    }

    /// For each cell, the queries that go on to open it.
    fn plan(&self, batch: &Batch<C>) -> Vec<Vec<u32>> {
        let (Cells { centres, cells, .. }, probes) = (self.cells, self.visitor.probes());
        let mut radii: Vec<_> =
            centres.members.iter().map(|&cell| cells[cell as usize].radius).collect();
        radii.resize(radii.len().next_multiple_of(LANES), 0.0);
        let (mut slots, mut open) = (vec![Vec::new(); cells.len()], vec![0u64; cells.len() + 1]);
        let active: Vec<_> = (0..).zip(batch).filter(|(_, it)| it.0.max_squared >= 0.0).collect();
        let (seeks_nearest, mut maxima) = (self.visitor.count().is_some(), Vec::new());
        let rows = active.iter().map(|(_, it)| Precision::Double(it.0.coordinates));
        dispatch!(level(), simd => centres.score_all(simd, rows, #[inline(always)] |at, bounds, scores| {
            let (at, (query, _)) = active[at];
            let (radius, mut count) = (query.max_squared.sqrt(), 0);
            let least = if seeks_nearest { among_best(scores, probes, &mut maxima) } else { f32::NEG_INFINITY };
            for (panel, radii) in radii.chunks(WIDTH).enumerate() {
                let best = scores[panel].at_least(simd, least);
                if best == 0 {
                    continue;
                }
                let error = bounds.error((bounds.length + centres.shells[panel][1]).powi(2));
                let mut near = 0;
                for (at, (scores, radii)) in scores[panel].0.chunks(LANES).zip(radii.chunks(LANES)).enumerate() {
                    let estimates = Lanes::from_fn(simd, |lane| bounds.estimate(scores[lane]));
                    let apart = Lanes::from_slice(simd, radii) + radius;
                    near |= u64::from(bits(estimates.simd_le(apart * apart * SLACK + error))) << (at * LANES);
                }
                let members = centres.members_of(panel);
                for lane in each_bit(near & best & u64::MAX >> (WIDTH - members.len())) {
                    let cell = members[lane];
                    open[count] = probing_key(scores[panel].0[lane], cell);
                    count += usize::from(cell != query.home && self.visitor.needs_cell(query, cell));
                }
            }
            if count > probes {
                open[..count].select_nth_unstable(probes);
            }
            for key in &open[..count.min(probes)] {
                let slots: &mut Vec<u32> = &mut slots[*key as u32 as usize];
                slots.reserve(if slots.is_empty() { active.len() } else { 0 });
                slots.push(at);
            }
        }));
        slots
    }

    #[inline(always)]
    fn visit<S: Simd>(
        &self,
        simd: S,
        cell: usize,
        slots: &[u32],
        batch: &mut Batch<C>,
        offsets: &mut Offsets,
    ) {
        let (cell, first_panel) = (&self.cells.cells[cell], self.cells.first_panels[cell]);
        let each = || slots.iter().map(|&at| &batch[at as usize].0);
        cell.load(each().map(|query| Precision::Double(query.coordinates)), offsets);
        let mut windows: Vec<_> =
            each().zip(&offsets.bounds).map(|(query, bounds)| Window::of(query, bounds)).collect();
        let mut scores = [Line([0.0; WIDTH]); TILE];
        let mut near = vec![0; slots.len() + 1];
        for (at, number) in cell.panels().zip(first_panel..) {
            let (panel, present) =
                (Panel { number, members: cell.members_of(at) }, self.present[number]);
            if present == 0 {
                continue;
            }
            let ([inner, outer], group, mut count) =
                (cell.shells[at], self.visitor.group_of(panel), 0);
            for (loaded, window) in (0..).zip(&windows) {
                near[count] = loaded;
                let is_outside = (group == NONE) | (group != window.group);
                count +=
                    usize::from((window.ring[0] <= outer) & (inner <= window.ring[1]) & is_outside);
            }
            for tile in near[..count].chunks(TILE) {
                cell.multiply(simd, at, offsets, tile, &mut scores);
                for (&loaded, scores) in tile.iter().zip(&scores) {
                    let window = &mut windows[loaded as usize];
                    if !scores.highest(simd).simd_ge(window.least).any_true() {
                        continue;
                    }
                    let (query, state) = &mut batch[slots[loaded as usize] as usize];
                    let (bounds, max_squared) =
                        (&offsets.bounds[loaded as usize], query.max_squared);
                    let lanes = scores.at_least(simd, window.least) & present;
                    self.visitor.visit_panel(
                        simd,
                        query,
                        state,
                        Hits { panel, lanes, scores, bounds },
                    );
                    window.group = query.group;
                    if query.max_squared < max_squared {
                        *window = Window::of(query, bounds);
                    }
                }
            }
        }
    }
}
