//! The one pass through the cells, made by a batch of queries at once.

use fearless_simd::{dispatch, prelude::*};
use rayon::prelude::*;

use super::Cells;
use super::block::{Offsets, SHORTEST};
use super::cells::{group, probing_key};
use super::gauge::Gauge;
use super::products::{Line, TILE, WIDTH};
use crate::index::EXACT;
use crate::real::Precision;
use crate::runtime::interrupt;
use crate::runtime::simd::{LANES, Lanes, bits, each_bit, level};
use crate::{Index, NONE, Queries, Result};

/// The most queries in a batch. Its size does not change any answer.
const BATCH: usize = 1024;
/// Covers the rounding of lengths in the triangle inequality.
const SLACK: f64 = 1.0 + 1e-9;

/// A query on its way. All distances are squared.
pub struct Probe<'a> {
    pub slot: usize,
    pub coordinates: &'a [f64],
    /// The cell that is opened first.
    pub home: u32,
    /// Negative once the query has its answer.
    pub reach: f64,
    /// Panels that hold this group alone are skipped.
    pub group: u32,
}

#[derive(Clone, Copy)]
pub struct Panel<'a> {
    pub number: usize,
    pub members: &'a [u32],
}

/// The present points of a panel that may be within a query's reach.
pub struct Hits<'a> {
    pub panel: Panel<'a>,
    pub lanes: u64,
    pub scores: &'a Line<f32>,
    pub gauge: &'a Gauge,
}

impl Hits<'_> {
    /// Each point with its score.
    #[inline(always)]
    pub fn each(&self) -> impl Iterator<Item = (u32, f32)> {
        each_bit(self.lanes).map(|lane| (self.panel.members[lane], self.scores.0[lane]))
    }
}

/// What a search does on its sweep.
pub trait Catch: Sync {
    /// What one query has found so far.
    type Haul;

    /// Sets the probe's reach and group.
    fn starts(&self, probe: &mut Probe) -> Self::Haul;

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
    fn opens(&self, _probe: &Probe, _cell: u32) -> bool {
        true
    }

    /// The one group of a panel's present points, or [`NONE`].
    #[inline(always)]
    fn group_of(&self, _panel: Panel) -> u32 {
        NONE
    }

    /// May shorten the probe's reach, and change its group.
    fn takes<S: Simd>(&self, simd: S, probe: &mut Probe, haul: &mut Self::Haul, hits: Hits);

    fn ends(&self, probe: &Probe, haul: Self::Haul);
}

impl Index {
    /// Unless the catch has a count, each query meets its home and then the other cells by number.
    pub(crate) fn sweep(&self, cells: &Cells, queries: Queries, catch: &impl Catch) -> Result<()> {
        let (len, dim) = (self.count(queries)?, self.dim());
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
        let sweep = Sweep { cells, present: self.present_lanes(cells)?, catch };
        let batch = len.div_ceil(4 * rayon::current_num_threads()).clamp(2 * TILE, BATCH);
        order.par_chunks(batch).with_max_len(1).try_for_each(|slots| {
            let slots = || slots.iter().map(|&slot| slot as usize);
            let values = self.gather(queries, slots());
            let start = |(slot, coordinates)| {
                let mut probe =
                    Probe { slot, coordinates, home: homes[slot], reach: 0.0, group: NONE };
                let haul = catch.starts(&mut probe);
                (probe, haul)
            };
            let mut batch: Vec<_> = slots().zip(values.chunks(dim)).map(start).collect();
            sweep.run(&mut batch)?;
            batch.into_iter().for_each(|(probe, haul)| catch.ends(&probe, haul));
            Ok(())
        })
    }
}

struct Sweep<'a, C> {
    cells: &'a Cells,
    /// For each panel, a bit for each present point.
    present: &'a [u64],
    catch: &'a C,
}

type Batch<'a, C> = [(Probe<'a>, <C as Catch>::Haul)];

/// What is still of interest to a query in one cell.
struct Window {
    /// The distances from the cell's origin, not squared.
    ring: [f64; 2],
    least: f32,
    group: u32,
}

impl Window {
    #[inline(always)]
    fn of(probe: &Probe, gauge: &Gauge) -> Self {
        let reach = if probe.reach < 0.0 { f64::NEG_INFINITY } else { probe.reach.sqrt() };
        // The shortest lengths are rounded up.
        let reach = reach * SLACK + gauge.length * (SLACK - 1.0) + 2.0 * SHORTEST;
        let ring = [gauge.length - reach, gauge.length + reach];
        Self { ring, least: gauge.least(probe.reach), group: probe.group }
    }
}

/// A score that the best one reaches, and `more` others.
#[inline(always)]
fn among_best(scores: &[Line<f32>], more: usize) -> f32 {
    if more >= WIDTH / 2 {
        return f32::NEG_INFINITY;
    }
    let mut by_lane = scores[0].0;
    for line in &scores[1..] {
        by_lane
            .iter_mut()
            .zip(line.0)
            .for_each(|(best, it)| *best = if it > *best { it } else { *best });
    }
    *by_lane.select_nth_unstable_by(more, |a, b| b.total_cmp(a)).1
}

impl<C: Catch> Sweep<'_, C> {
    fn run(&self, batch: &mut Batch<C>) -> Result<()> {
        let mut offsets = Offsets::default();
        for residents in batch.chunk_by_mut(|a, b| a.0.home == b.0.home) {
            let home = residents[0].0.home as usize;
            if let Some(count) = self.catch.count() {
                dispatch!(level(), simd => self.foresee(simd, home, count, residents));
            }
            let all: Vec<_> = (0..residents.len() as u32).collect();
            dispatch!(level(), simd => self.visit(simd, home, &all, residents, &mut offsets));
        }
        let mut wanted: Vec<_> = self.plan(batch).into_iter().enumerate().collect();
        wanted.retain(|(_, visitors)| !visitors.is_empty());
        if self.catch.count().is_some() {
            // No order changes which points are nearest, and the most wanted cells hold them.
            wanted.sort_by_key(|(_, visitors)| std::cmp::Reverse(visitors.len()));
        }
        wanted.into_iter().try_for_each(|(cell, mut visitors)| {
            visitors.retain(|&at| batch[at as usize].0.reach >= 0.0);
            dispatch!(level(), simd => self.visit(simd, cell, &visitors, batch, &mut offsets));
            interrupt::check()
        })
    }

    /// Draws each reach in to where the home cell alone holds `count` points, by bisection.
    #[inline(always)]
    fn foresee<S: Simd>(&self, simd: S, home: usize, count: usize, residents: &mut Batch<C>) {
        let present =
            &self.present[self.cells.first_panels[home]..self.cells.first_panels[home + 1]];
        if present.iter().map(|lanes| lanes.count_ones() as usize).sum::<usize>() < count {
            return;
        }
        let queries: Vec<_> =
            residents.iter().map(|it| Precision::Double(it.0.coordinates)).collect();
        let cell = &self.cells.cells[home];
        cell.score_all(
            simd,
            queries.into_iter(),
            #[inline(always)]
            |at, gauge, scores| {
                let probe = &mut residents[at].0;
                let farthest = (gauge.length + cell.radius).powi(2).min(probe.reach);
                let (mut low, mut high) = (gauge.least(farthest), gauge.sure(0.0));
                let mut proven = None;
                for _ in 0..16 {
                    let (middle, mut held) = (low / 2.0 + high / 2.0, 0);
                    for (line, lanes) in scores.iter().zip(present) {
                        held += (line.reaching(simd, middle) & lanes).count_ones() as usize;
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
                probe.reach = proven.map_or(probe.reach, |it| probe.reach.min(gauge.bounds(it)[1]));
            },
        );
    }

    /// For each cell, the queries that go on to open it.
    fn plan(&self, batch: &Batch<C>) -> Vec<Vec<u32>> {
        let (Cells { centres, cells, .. }, probes) = (self.cells, self.catch.probes());
        let mut radii: Vec<_> =
            centres.members.iter().map(|&cell| cells[cell as usize].radius).collect();
        radii.resize(radii.len().next_multiple_of(LANES), 0.0);
        let (mut visitors, mut open) = (vec![Vec::new(); cells.len()], vec![0u64; cells.len() + 1]);
        let seeking: Vec<_> = (0..).zip(batch).filter(|(_, it)| it.0.reach >= 0.0).collect();
        let seeks_nearest = self.catch.count().is_some();
        let queries = seeking.iter().map(|(_, it)| Precision::Double(it.0.coordinates));
        dispatch!(level(), simd => centres.score_all(simd, queries, #[inline(always)] |at, gauge, scores| {
            let (at, (probe, _)) = seeking[at];
            let (reach, mut count) = (probe.reach.sqrt(), 0);
            let least = if seeks_nearest { among_best(scores, probes) } else { f32::NEG_INFINITY };
            for (panel, radii) in radii.chunks(WIDTH).enumerate() {
                let best = scores[panel].reaching(simd, least);
                if best == 0 {
                    continue;
                }
                let error = gauge.error((gauge.length + centres.shells[panel][1]).powi(2));
                let mut near = 0;
                for (at, (scores, radii)) in scores[panel].0.chunks(LANES).zip(radii.chunks(LANES)).enumerate() {
                    let estimates = Lanes::from_fn(simd, |lane| gauge.estimate(scores[lane]));
                    let apart = Lanes::from_slice(simd, radii) + reach;
                    near |= u64::from(bits(estimates.simd_le(apart * apart * SLACK + error))) << (at * LANES);
                }
                let members = centres.members_of(panel);
                for lane in each_bit(near & best & u64::MAX >> (WIDTH - members.len())) {
                    let cell = members[lane];
                    open[count] = probing_key(scores[panel].0[lane], cell);
                    count += usize::from(cell != probe.home && self.catch.opens(probe, cell));
                }
            }
            if count > probes {
                open[..count].select_nth_unstable(probes);
            }
            for key in &open[..count.min(probes)] {
                let visitors: &mut Vec<u32> = &mut visitors[*key as u32 as usize];
                visitors.reserve(if visitors.is_empty() { seeking.len() } else { 0 });
                visitors.push(at);
            }
        }));
        visitors
    }

    #[inline(always)]
    fn visit<S: Simd>(
        &self,
        simd: S,
        cell: usize,
        visitors: &[u32],
        batch: &mut Batch<C>,
        offsets: &mut Offsets,
    ) {
        let (cell, first_panel) = (&self.cells.cells[cell], self.cells.first_panels[cell]);
        let probes = || visitors.iter().map(|&at| &batch[at as usize].0);
        cell.load(probes().map(|probe| Precision::Double(probe.coordinates)), offsets);
        let mut windows: Vec<_> =
            probes().zip(&offsets.gauges).map(|(probe, gauge)| Window::of(probe, gauge)).collect();
        let mut scores = [Line([0.0; WIDTH]); TILE];
        let mut near = vec![0; visitors.len() + 1];
        for (at, number) in cell.panels().zip(first_panel..) {
            let (panel, present) =
                (Panel { number, members: cell.members_of(at) }, self.present[number]);
            if present == 0 {
                continue;
            }
            let ([inner, outer], group, mut count) =
                (cell.shells[at], self.catch.group_of(panel), 0);
            for (loaded, window) in (0..).zip(&windows) {
                near[count] = loaded;
                let is_foreign = (group == NONE) | (group != window.group);
                count +=
                    usize::from((window.ring[0] <= outer) & (inner <= window.ring[1]) & is_foreign);
            }
            for tile in near[..count].chunks(TILE) {
                cell.multiply(simd, at, offsets, tile, &mut scores);
                for (&loaded, scores) in tile.iter().zip(&scores) {
                    let window = &mut windows[loaded as usize];
                    if !scores.highest(simd).simd_ge(window.least).any_true() {
                        continue;
                    }
                    let (probe, haul) = &mut batch[visitors[loaded as usize] as usize];
                    let (gauge, reach) = (&offsets.gauges[loaded as usize], probe.reach);
                    let lanes = scores.reaching(simd, window.least) & present;
                    self.catch.takes(simd, probe, haul, Hits { panel, lanes, scores, gauge });
                    window.group = probe.group;
                    if probe.reach < reach {
                        *window = Window::of(probe, gauge);
                    }
                }
            }
        }
    }
}
