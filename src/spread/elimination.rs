//! Gaussian elimination on a graph that stays sparse (after Kyng and Sachdeva, 2016).
//!
//! Removing a node joins all its neighbours to each other. Here each neighbour is joined to only a
//! few of the others, drawn so that the expected result is exact.
//!
//! An exact factor fills in as the data's dimension rises. On the 10-NN graph of 10,000 points from
//! a Gaussian in 8 dimensions, faer's sparse Cholesky took 1.45 s and this took 0.03 s.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::draw;
use crate::runtime::memory::require_memory;
use crate::runtime::{GRAIN, interrupt};
use crate::{NONE, Result};

/// Parallel edges merge into one that is redrawn up to this many times. More is closer to exact.
const MAX_DRAWS: u32 = 3;

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Link {
    to: u32,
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
        // An estimate: the fill depends on the graph.
        require_memory(128 * (n + ends.len()), 1)?;
        let mut graph = Remainder::new(ends, weights, leaks);
        let entry = |graph: &Remainder, node: usize| {
            Reverse(u64::from(graph.nodes[node].degree) << 32 | node as u64)
        };
        let mut queue: BinaryHeap<_> = (0..n).map(|node| entry(&graph, node)).collect();
        let mut factor =
            Self { step: vec![NONE; n], pivots: vec![], starts: vec![0], shares: vec![] };
        while let Some(least) = queue.pop() {
            let node = least.0 as u32 as usize;
            if entry(&graph, node).0 > least.0 {
                queue.push(entry(&graph, node));
                continue;
            }
            if factor.pivots.len().is_multiple_of(GRAIN) {
                interrupt::check()?;
            }
            factor.step[node] = factor.pivots.len() as u32;
            graph.gather_star(node);
            let pivot = graph.replace_star(node);
            factor
                .shares
                .extend(graph.star.iter().map(|(it, _)| (it.to, (it.weight / pivot) as f32)));
            factor.starts.push(factor.shares.len());
            factor.pivots.push(pivot);
        }
        for (to, _) in &mut factor.shares {
            *to = factor.step[*to as usize];
        }
        Ok(factor)
    }

    /// A column of the factor, negated: the later steps that it updates, each with its share.
    #[inline(always)]
    pub fn column(&self, step: usize) -> &[(u32, f32)] {
        &self.shares[self.starts[step]..self.starts[step + 1]]
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    degree: u32,
    /// The number and the weight of its links to the node being removed.
    count: u32,
    weight: f64,
}

/// The graph of the nodes that are left, and scratch space for the one being removed.
struct Remainder {
    links: Vec<Vec<Link>>,
    nodes: Vec<Node>,
    leaks: Vec<f64>,
    /// The neighbours, each below a sort key.
    keys: Vec<u64>,
    /// The merged links, and the number of draws for each.
    star: Vec<(Link, u32)>,
    running_weight: Vec<f64>,
}

impl Remainder {
    fn new(ends: &[[u32; 2]], weights: &[f64], leaks: &[f64]) -> Self {
        let n = leaks.len();
        let room = 4 * ends.len() / n.max(1);
        let mut graph = Self {
            links: (0..n).map(|_| Vec::with_capacity(room)).collect(),
            nodes: vec![Node::default(); n],
            leaks: leaks.to_vec(),
            keys: vec![],
            star: vec![],
            running_weight: vec![],
        };
        for (&[a, b], &weight) in ends.iter().zip(weights).filter(|([a, b], _)| a != b) {
            graph.join(a, b, weight);
        }
        graph
    }

    #[inline(always)]
    fn join(&mut self, a: u32, b: u32, weight: f64) {
        for (from, to) in [(a, b), (b, a)] {
            self.links[from as usize].push(Link { to, weight });
            self.nodes[from as usize].degree += 1;
        }
    }

    /// Removes `node`, and collects its links to the nodes that are left, the lightest first.
    fn gather_star(&mut self, node: usize) {
        // A removed node keeps a count, so it never looks new and the loop needs no branch.
        self.nodes[node].count = 1;
        let (links, mut len) = (std::mem::take(&mut self.links[node]), 0);
        self.keys.resize(links.len(), 0);
        for Link { to, weight } in links {
            let other = &mut self.nodes[to as usize];
            self.keys[len] = to.into();
            len += usize::from(other.count == 0);
            other.count += 1;
            other.weight += weight;
        }
        self.keys.truncate(len);
        // Weights that differ by rounding alone must sort alike, or rescaling would redraw them.
        for key in &mut self.keys {
            *key |= self.nodes[*key as usize].weight.to_bits() >> 44 << 32;
        }
        self.keys.sort_unstable();
        self.star.clear();
        self.running_weight.clear();
        let mut total = 0.0;
        for to in self.keys.iter().map(|&key| key as u32) {
            let Node { degree, count, weight } = self.nodes[to as usize];
            self.nodes[to as usize] = Node { degree: degree - count, ..Node::default() };
            self.star.push((Link { to, weight }, count.min(MAX_DRAWS)));
            total += weight;
            self.running_weight.push(total);
        }
    }

    /// Joins each neighbour to heavier ones, shares out the node's leak, and returns its pivot.
    fn replace_star(&mut self, node: usize) -> f64 {
        let total = self.running_weight.last().copied().unwrap_or(0.0);
        let pivot = total + self.leaks[node];
        for place in 0..self.star.len() {
            let (Link { to, weight }, draws) = self.star[place];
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
                self.join(to, self.star[partner].0.to, weight / pivot * part);
            }
        }
        pivot
    }
}
