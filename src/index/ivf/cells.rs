//! The grouping of points into cells, by a few steps of k-means on a sample.

use fearless_simd::{dispatch, prelude::*};
use rayon::prelude::*;

use super::block::Block;
use super::products::{Line, TILE, WIDTH};
use crate::Result;
use crate::index::tree::PointTree;
use crate::real::{Precision, Values, either, wide};
use crate::runtime::interrupt;
use crate::runtime::memory::require_memory;
use crate::runtime::simd::level;

/// Smaller cells would spend their time on loading queries, and leave panels part empty.
const MIN_CELL: usize = 4 * WIDTH;
const SAMPLE_PER_CELL: usize = 32;
const ROUNDS: usize = 4;

pub struct Cells {
    /// The origins of the cells. Its members are their numbers.
    pub(super) centres: Block,
    pub(super) cells: Vec<Block>,
    /// The number of each cell's first panel, and then the number of panels.
    pub(super) first_panels: Vec<usize>,
    pub cell_of_point: Vec<u32>,
}

/// Up to `count` evenly spaced points. Tree order makes them a stratified sample.
pub fn spaced(len: usize, count: usize) -> Vec<u32> {
    let count = count.min(len);
    (0..count).map(|at| ((2 * at + 1) * len / (2 * count)) as u32).collect()
}

impl Cells {
    pub fn build(tree: &PointTree) -> Result<Self> {
        let len = tree.span(0).len();
        require_memory(len, 3 * tree.dim + 48)?;
        let point = |point: u32| tree.point::<0>(point as usize);
        let centre = |members: &[u32]| mean(members.iter().map(|&it| point(it)), tree.dim);
        let count = (2 * len.isqrt()).min(len.div_ceil(MIN_CELL));
        let mut origins: Vec<_> = spaced(len, count).chunks(1).map(centre).collect();
        let sample = spaced(len, count * SAMPLE_PER_CELL);
        for _ in 0..ROUNDS {
            let homes = pack(&origins).nearest_members(sample.len(), |at| point(sample[at]))?;
            let groups = group(sample.iter().copied(), &homes, origins.len());
            let occupied = groups.par_iter().with_min_len(8).filter(|members| !members.is_empty());
            origins = occupied.map(|members| centre(members)).collect();
        }
        let mut cell_of_point = pack(&origins).nearest_members(len, |at| point(at as u32))?;
        let groups = group(0..len as u32, &cell_of_point, origins.len());
        // Empty cells could take all the probes of an approximate search.
        let occupied = origins.into_iter().zip(groups).filter(|(_, members)| !members.is_empty());
        let (origins, groups): (Vec<_>, Vec<_>) = occupied.unzip();
        for (cell, members) in (0..).zip(&groups) {
            members.iter().for_each(|&point| cell_of_point[point as usize] = cell);
        }
        let centres = pack(&origins);
        let cells = origins.into_par_iter().zip(groups).map(|(origin, members)| {
            interrupt::check().map(|()| Block::new(origin, &members, point))
        });
        let cells: Vec<_> = cells.collect::<Result<_>>()?;
        let mut first_panels = vec![0];
        cells.iter().for_each(|it| {
            first_panels.push(first_panels[first_panels.len() - 1] + it.panels().len())
        });
        Ok(Self { centres, cells, first_panels, cell_of_point })
    }

    pub fn mean_size(&self) -> usize {
        self.cell_of_point.len() / self.cells.len()
    }

    pub fn n_panels(&self) -> usize {
        self.first_panels[self.cells.len()]
    }

    /// A value for the members of each panel, in the order of the panels' numbers.
    pub fn by_panel<T: Send>(&self, value: impl Fn(&[u32]) -> T + Sync) -> Vec<T> {
        let cells = self.cells.par_iter().with_min_len(16);
        cells.flat_map_iter(|cell| cell.members.chunks(WIDTH).map(&value)).collect()
    }

    /// For each cell, the fewest probes with which a query from `home` opens it.
    pub fn probes_to_open(&self, query: Values, home: u32) -> Vec<u32> {
        let mut ranks = vec![0; self.cells.len()];
        let rank = |_, _: &_, scores: &[Line<f32>]| {
            let scores = scores.iter().flat_map(|line| line.0);
            let others = scores.zip(&self.centres.members).filter(|(_, cell)| **cell != home);
            let mut keys: Vec<_> = others.map(|(score, &cell)| probing_key(score, cell)).collect();
            keys.sort_unstable();
            (1..).zip(keys).for_each(|(rank, key)| ranks[key as u32 as usize] = rank);
        };
        dispatch!(level(), simd => self.centres.score_all(simd, [query].into_iter(), rank));
        ranks
    }
}

/// Sorts cells by falling score. Its low half is the cell.
#[inline(always)]
pub fn probing_key(score: f32, cell: u32) -> u64 {
    // The bits of a negative float already rise as it falls.
    let falling = score.to_bits() ^ if score.is_sign_negative() { 0 } else { u32::MAX >> 1 };
    u64::from(falling) << 32 | u64::from(cell)
}

pub fn group(points: impl Iterator<Item = u32>, homes: &[u32], count: usize) -> Vec<Vec<u32>> {
    let mut sizes = vec![0; count];
    homes.iter().for_each(|&home| sizes[home as usize] += 1);
    let mut groups: Vec<_> = sizes.into_iter().map(Vec::with_capacity).collect();
    points.zip(homes).for_each(|(point, &home)| groups[home as usize].push(point));
    groups
}

fn mean<'a>(points: impl ExactSizeIterator<Item = Values<'a>>, dim: usize) -> Vec<f64> {
    let (share, mut mean) = ((points.len() as f64).recip(), vec![0.0; dim]);
    for point in points {
        either!(point, |it| mean.iter_mut().zip(wide(it)).for_each(|(sum, it)| *sum += share * it));
    }
    mean
}

/// Packs the centres around their median, which an outlier cannot drag away.
fn pack(centres: &[Vec<f64>]) -> Block {
    let (sample, mut values) = (spaced(centres.len(), 63), Vec::new());
    let median = |axis: usize| {
        values.clear();
        values.extend(sample.iter().map(|&centre| centres[centre as usize][axis]));
        *values.select_nth_unstable_by(sample.len() / 2, f64::total_cmp).1
    };
    let numbers: Vec<_> = (0..centres.len() as u32).collect();
    let origin = (0..centres[0].len()).map(median).collect();
    Block::new(origin, &numbers, |it| Precision::Double(&centres[it as usize]))
}

impl Block {
    /// The member that scores best for each query.
    pub fn nearest_members<'a>(
        &self,
        len: usize,
        query: impl Fn(usize) -> Values<'a> + Sync,
    ) -> Result<Vec<u32>> {
        const BATCH: usize = 32 * TILE;
        let mut nearest = vec![0; len];
        nearest.par_chunks_mut(BATCH).enumerate().try_for_each(|(batch, nearest)| {
            let queries = (0..nearest.len()).map(|at| query(batch * BATCH + at));
            dispatch!(level(), simd => self.score_all(simd, queries, #[inline(always)] |at, _, scores| {
                nearest[at] = self.members[best(simd, scores)];
            }));
            interrupt::check()
        })?;
        Ok(nearest)
    }
}

/// The place of the first of the highest scores.
#[inline(always)]
fn best<S: Simd>(simd: S, scores: &[Line<f32>]) -> usize {
    let (mut panel, mut highest) = (0, f32::NEG_INFINITY);
    for (at, line) in scores.iter().enumerate() {
        let high = line.highest(simd).reduce_max();
        (panel, highest) = if high > highest { (at, high) } else { (panel, highest) };
    }
    panel * WIDTH + scores[panel].at_least(simd, highest).trailing_zeros() as usize
}
