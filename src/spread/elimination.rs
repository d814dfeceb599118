//! Gaussian elimination on a graph that stays sparse (after Kyng and Sachdeva, 2016).
//!
//! Removing a node joins all its neighbours to each other. Here each neighbour is joined to only a
//! few of the others, drawn so that the expected result is exact.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::draw;
use crate::runtime::{GRAIN, interrupt};
use crate::{NONE, Result};

/// Parallel edges merge into one that is redrawn up to this many times. More is closer to exact.
const MAX_DRAWS: u32 = 3;

#[derive(Clone, Copy)]
struct Link {
    to: u32,
    draws: u32,
    weight: f64,
}

/// The triangular factor. Nodes are numbered by the `step` at which they were removed.
pub struct Factor {
    pub step: Vec<u32>,
    pub pivots: Vec<f64>,
    starts: Vec<usize>,
    shares: Vec<(u32, f32)>,
}

impl Factor {
    pub fn new(ends: &[[u32; 2]], weights: &[f64], leaks: &[f64]) -> Result<Self> {
        let n = leaks.len();
        let mut graph = Remainder::new(ends, weights, leaks);
        let mut queue: BinaryHeap<_> = (0..n).map(|v| Reverse((graph.degrees[v], v))).collect();
        let mut factor =
            Self { step: vec![NONE; n], pivots: vec![], starts: vec![0], shares: vec![] };
        while let Some(Reverse((degree, node))) = queue.pop() {
            if graph.degrees[node] > degree {
                queue.push(Reverse((graph.degrees[node], node)));
                continue;
            }
            if factor.pivots.len().is_multiple_of(GRAIN) {
                interrupt::check()?;
            }
            factor.step[node] = factor.pivots.len() as u32;
            graph.gather_star(node, &factor.step);
            let pivot = graph.replace_star(node);
            factor.shares.extend(graph.star.iter().map(|e| (e.to, (e.weight / pivot) as f32)));
            factor.starts.push(factor.shares.len());
            factor.pivots.push(pivot);
        }
        for (to, _) in &mut factor.shares {
            *to = factor.step[*to as usize];
        }
        Ok(factor)
    }

    /// The later nodes that take over from this one, each with its share.
    #[inline(always)]
    pub fn heirs(&self, step: usize) -> &[(u32, f32)] {
        &self.shares[self.starts[step]..self.starts[step + 1]]
    }
}

/// The graph of the nodes that are left, and scratch space for the one being removed.
struct Remainder {
    links: Vec<Vec<Link>>,
    degrees: Vec<u32>,
    leaks: Vec<f64>,
    star: Vec<Link>,
    place_in_star: Vec<u32>,
    running_weight: Vec<f64>,
}

impl Remainder {
    fn new(ends: &[[u32; 2]], weights: &[f64], leaks: &[f64]) -> Self {
        let n = leaks.len();
        let room = 4 * ends.len() / n.max(1);
        let mut graph = Self {
            links: (0..n).map(|_| Vec::with_capacity(room)).collect(),
            degrees: vec![0; n],
            leaks: leaks.to_vec(),
            star: vec![],
            place_in_star: vec![NONE; n],
            running_weight: vec![],
        };
        for (&[a, b], &weight) in ends.iter().zip(weights).filter(|([a, b], _)| a != b) {
            graph.join(a, b, weight);
        }
        graph
    }

    fn join(&mut self, a: u32, b: u32, weight: f64) {
        for (from, to) in [(a, b), (b, a)] {
            self.links[from as usize].push(Link { to, draws: 1, weight });
            self.degrees[from as usize] += 1;
        }
    }

    /// Collects the links of `node` to the nodes that have no step yet, the lightest first.
    fn gather_star(&mut self, node: usize, step: &[u32]) {
        self.star.clear();
        for link in std::mem::take(&mut self.links[node]) {
            let to = link.to as usize;
            if step[to] != NONE {
                continue;
            }
            self.degrees[to] -= 1;
            if let Some(merged) = self.star.get_mut(self.place_in_star[to] as usize) {
                merged.weight += link.weight;
                merged.draws = MAX_DRAWS.min(merged.draws + 1);
            } else {
                self.place_in_star[to] = self.star.len() as u32;
                self.star.push(link);
            }
        }
        // Weights that differ by rounding alone must sort alike, or rescaling would redraw them.
        self.star.sort_unstable_by_key(|link| link.weight.to_bits() >> 44 << 32 | link.to as u64);
        self.running_weight.clear();
        let mut total = 0.0;
        for link in &self.star {
            self.place_in_star[link.to as usize] = NONE;
            total += link.weight;
            self.running_weight.push(total);
        }
    }

    /// Joins each neighbour to heavier ones, hands the node's leak on, and returns its pivot.
    fn replace_star(&mut self, node: usize) -> f64 {
        let total = self.running_weight.last().copied().unwrap_or(0.0);
        let pivot = total + self.leaks[node];
        for place in 0..self.star.len() {
            let Link { to, draws, weight } = self.star[place];
            self.leaks[to as usize] += weight / pivot * self.leaks[node];
            let lighter = self.running_weight[place];
            let part = (total - lighter) / f64::from(draws);
            if part == 0.0 {
                continue;
            }
            let offset = draw(node, to as usize);
            for stratum in 0..draws {
                let target = lighter + part * (f64::from(stratum) + offset);
                let heavier = &self.running_weight[place + 1..self.star.len() - 1];
                let partner = place + 1 + heavier.partition_point(|&sum| sum < target);
                self.join(to, self.star[partner].to, weight / pivot * part);
            }
        }
        pivot
    }
}
