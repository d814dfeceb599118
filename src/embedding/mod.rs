//! A neighbour embedding: a few coordinates for each node of a k-NN graph.
//!
//! Neighbours attract each other and all pairs repel, under t-SNE's Cauchy kernel (van der Maaten
//! and Hinton, 2008). The repulsion has a fixed strength and is estimated from a few other nodes,
//! so an epoch takes linear time. All nodes move at once, from the positions of the epoch before,
//! which makes the result the same on any number of threads.

mod adjacency;

use std::array::from_fn;

use rayon::prelude::*;

use crate::Result;
use crate::error::{require, require_length};
use crate::runtime::{GRAIN, interrupt, memory::zeroed};
use crate::spread::draw;
use adjacency::Adjacency;

/// The nodes that repel each node in an epoch.
const SAMPLES: usize = 8;
const MOMENTUM: f32 = 0.8;
/// The share of the epochs over which the repulsion rises, so that groups gather before they part.
const WARM_UP: f32 = 0.3;

/// How to embed a graph.
#[derive(Clone, Copy, Debug)]
pub struct Embedding {
    /// The push of all other nodes against the pull of the neighbours. Near 1, groups become
    /// tight clumps; near 10, they spread out and show their insides.
    pub repulsion: f32,
    /// How many times each node moves.
    pub epochs: usize,
}

impl Embedding {
    /// Moves the nodes from their first `positions`, whose deviation should be about 1.
    /// `neighbors` lists the same number of other nodes for each.
    pub fn run<const D: usize>(self, neighbors: &[u32], positions: &mut [[f32; D]]) -> Result<()> {
        let repulsion = self.repulsion;
        require((0.0..=1e6).contains(&repulsion), "repulsion", "from 0 to 1e6", repulsion.into())?;
        let k = neighbors.len() / positions.len().max(1);
        require(k > 0, "the number of neighbours", "at least 1", k as f64)?;
        require_length("neighbours", k * positions.len(), neighbors.len())?;
        let graph = Adjacency::new(neighbors, k)?;
        let mut velocities: Vec<f32> = zeroed(positions.len() * D)?;
        let velocities = velocities.as_chunks_mut::<D>().0;
        for epoch in 0..self.epochs {
            interrupt::check()?;
            let progress = epoch as f32 / self.epochs as f32;
            let push = repulsion * (progress / WARM_UP).min(1.0);
            let rate = (2.0 * (1.0 - progress)).min(1.0);
            velocities.par_iter_mut().with_min_len(GRAIN / 4).enumerate().for_each(|(node, it)| {
                let step = step(positions, node, graph.around(node), push, draw(epoch, node));
                *it = from_fn(|axis| MOMENTUM * it[axis] + rate * step[axis]);
            });
            let moves = positions.par_iter_mut().zip(&*velocities).with_min_len(16 * GRAIN);
            moves.for_each(|(it, velocity)| *it = from_fn(|axis| it[axis] + velocity[axis]));
        }
        Ok(())
    }
}

/// The force on a node over the sum of its stiffnesses, which bounds the step whatever its degree.
///
/// The repelling nodes are evenly spaced, from a random `phase` in [0, 1).
#[inline]
fn step<const D: usize>(
    positions: &[[f32; D]],
    node: usize,
    neighbors: &[u32],
    push: f32,
    phase: f64,
) -> [f32; D] {
    let towards = |other: usize| {
        let offset: [f32; D] = from_fn(|axis| positions[other][axis] - positions[node][axis]);
        (offset, 1.0 / (1.0 + offset.iter().map(|it| it * it).sum::<f32>()))
    };
    let (mut force, mut stiffness) = ([0.0; D], f32::MIN_POSITIVE);
    let mut add = |offset: [f32; D], pull: f32| {
        force = from_fn(|axis| force[axis] + pull * offset[axis]);
        stiffness += pull.abs();
    };
    for &other in neighbors {
        let (offset, kernel) = towards(other as usize);
        add(offset, kernel);
    }
    let push = push * neighbors.len() as f32 / SAMPLES as f32;
    let first = (phase * positions.len() as f64) as usize;
    for sample in 0..SAMPLES {
        let (offset, kernel) = towards((first + sample * positions.len()) / SAMPLES);
        add(offset, -push * kernel * kernel);
    }
    force.map(|it| it / stiffness)
}
