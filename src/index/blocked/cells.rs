//! The grouping of points into cells, by a few steps of k-means on a sample.

use rayon::prelude::*;

use super::block::{Block, Line, Offsets, TILE, WIDTH};
use crate::Result;
use crate::index::BoxTree;
use crate::runtime::interrupt;

/// Smaller cells would spend their time on loading queries, and leave panels part empty.
const MIN_CELL: usize = 4 * WIDTH;
const SAMPLE_PER_CELL: usize = 32;
const STEPS: usize = 4;

pub struct Cells {
    /// The origins of the cells. Its members are their numbers.
    pub centres: Block,
    pub cells: Vec<Block>,
    pub cell_of_point: Vec<u32>,
}

/// Up to `count` evenly spaced points. Tree order makes them a stratified sample.
pub fn spaced(len: usize, count: usize) -> Vec<u32> {
    let count = count.min(len);
    (0..count).map(|at| ((2 * at + 1) * len / (2 * count)) as u32).collect()
}

impl Cells {
    pub fn build(tree: &BoxTree) -> Result<Self> {
        let len = tree.span(0).len();
        let point = |point: u32| tree.point::<0>(point as usize);
        let count = (2 * len.isqrt()).min(len.div_ceil(MIN_CELL));
        let mut origins: Vec<_> = spaced(len, count).iter().map(|&it| point(it).to_vec()).collect();
        let sample = spaced(len, count * SAMPLE_PER_CELL);
        for _ in 0..STEPS {
            let homes = pack(&origins).nearest_members(sample.len(), |at| point(sample[at]))?;
            let groups = group(sample.iter().copied(), &homes, origins.len());
            let occupied = groups.par_iter().filter(|members| !members.is_empty());
            origins = occupied.map(|members| mean(members.iter().map(|&it| point(it)))).collect();
        }
        let centres = pack(&origins);
        let cell_of_point = centres.nearest_members(len, |at| point(at as u32))?;
        let groups = group(0..len as u32, &cell_of_point, origins.len());
        let cells = origins.into_par_iter().zip(groups).map(|(origin, members)| {
            interrupt::check().map(|()| Block::new(origin, &members, point))
        });
        Ok(Self { centres, cells: cells.collect::<Result<_>>()?, cell_of_point })
    }

    /// For each cell, how many have their centre nearer to the query.
    pub fn ranks_from(&self, query: &[f64]) -> Vec<u32> {
        let mut ranks = vec![0; self.cells.len()];
        self.centres.score_all([query].into_iter(), |_, _, scores| {
            let mut ranked: Vec<_> = scores.iter().zip(&self.centres.members).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(a.0));
            (0..).zip(ranked).for_each(|(rank, (_, &cell))| ranks[cell as usize] = rank);
        });
        ranks
    }
}

fn group(points: impl Iterator<Item = u32>, homes: &[u32], count: usize) -> Vec<Vec<u32>> {
    let mut groups = vec![Vec::new(); count];
    points.zip(homes).for_each(|(point, &home)| groups[home as usize].push(point));
    groups
}

fn mean<'a>(points: impl ExactSizeIterator<Item = &'a [f64]>) -> Vec<f64> {
    let (share, mut mean) = ((points.len() as f64).recip(), Vec::new());
    for point in points {
        mean.resize(point.len(), 0.0);
        mean.iter_mut().zip(point).for_each(|(mean, value)| *mean += share * value);
    }
    mean
}

/// Packs the centres around their median, which an outlier cannot drag away.
fn pack(centres: &[Vec<f64>]) -> Block {
    let median = |axis: usize| {
        let mut values: Vec<_> = centres.iter().map(|centre| centre[axis]).collect();
        *values.select_nth_unstable_by(centres.len() / 2, f64::total_cmp).1
    };
    let numbers: Vec<_> = (0..centres.len() as u32).collect();
    Block::new((0..centres[0].len()).map(median).collect(), &numbers, |it| &centres[it as usize])
}

impl Block {
    /// Gives `each` the place of a query, its distance from the origin, and every member's score.
    pub fn score_all<'a>(
        &self,
        queries: impl ExactSizeIterator<Item = &'a [f64]>,
        mut each: impl FnMut(usize, f64, &[f32]),
    ) {
        let mut offsets = Offsets::default();
        self.load(queries, &mut offsets);
        let mut scores = [Line([0.0; WIDTH]); TILE];
        let mut rows: [_; TILE] = std::array::from_fn(|_| vec![[0.0; WIDTH]; self.panels().len()]);
        let len = offsets.lengths.len();
        for start in (0..len).step_by(TILE) {
            let tile = std::array::from_fn(|at| ((start + at).min(len - 1), 0.0));
            for panel in self.panels() {
                self.multiply(panel, &offsets, tile, &mut scores);
                rows.iter_mut().zip(&scores).for_each(|(row, line)| row[panel] = line.0);
            }
            for (query, row) in (start..len).zip(&rows) {
                each(query, offsets.lengths[query], &row.as_flattened()[..self.members.len()]);
            }
        }
    }

    /// The member that scores best for each query.
    pub fn nearest_members<'a>(
        &self,
        len: usize,
        query: impl Fn(usize) -> &'a [f64] + Sync,
    ) -> Result<Vec<u32>> {
        const BATCH: usize = 16 * TILE;
        let mut nearest = vec![0; len];
        nearest.par_chunks_mut(BATCH).enumerate().try_for_each(|(batch, nearest)| {
            let queries = (0..nearest.len()).map(|at| query(batch * BATCH + at));
            self.score_all(queries, |at, _, scores| {
                let best = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
                nearest[at] = self.members[scores.iter().position(|&it| it == best).unwrap_or(0)];
            });
            interrupt::check()
        })?;
        Ok(nearest)
    }
}
