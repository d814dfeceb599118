//! Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), with held-out votes.

use rayon::prelude::*;

use super::draw;
use crate::error::{require, require_length};
use crate::runtime::interrupt;
use crate::{Result, Rows};

/// Each tree leaves one fold out: few enough examples to be missed little, often enough to judge.
const FOLDS: usize = 6;
const TREES: usize = 8 * FOLDS;
/// Random cuts compared at each node.
const TRIES: usize = 8;
/// Rows that go down the trees together.
const BATCH: usize = 2048;

/// Labeled rows, whose classes are numbered from 0.
#[derive(Clone, Copy)]
pub struct Examples<'a> {
    /// The coordinates.
    pub rows: Rows<'a>,
    /// One class for each row.
    pub classes: &'a [u32],
    /// One more than the highest class.
    pub n_classes: usize,
}

#[derive(Clone, Copy)]
enum Node {
    Leaf { class: u32 },
    Cut { column: usize, threshold: f64, below: usize },
}

/// A forest that depends on its examples and their order alone.
pub struct Forest<'a> {
    examples: Examples<'a>,
    /// For each tree: its nodes, and the examples that it did not see.
    trees: Vec<(Vec<Node>, Vec<u32>)>,
}

impl<'a> Forest<'a> {
    /// Grows each tree until its leaves are pure.
    pub fn grow(examples: Examples<'a>) -> Result<Self> {
        require_length("classes", examples.rows.len(), examples.classes.len())?;
        examples.rows.check_indexable()?;
        let mut members = vec![vec![]; examples.n_classes];
        for (example, &class) in examples.classes.iter().enumerate() {
            require((class as usize) < members.len(), "a class", "below n_classes", class.into())?;
            members[class as usize].push(example as u32);
        }
        members.sort(); // by first example, so that the classes' numbers do not matter
        let columns = Columns::of(examples.rows, 0..examples.rows.len());
        let grow_tree = |tree| {
            interrupt::check()?;
            let (mut seen, unseen) = hold_out(&members, tree);
            let counts = vec![[0; 2]; examples.n_classes];
            let grower = Grower { columns: &columns, classes: examples.classes, tree, counts };
            Ok((grower.grow(&mut seen), unseen))
        };
        let trees = (0..TREES).into_par_iter().map(grow_tree).collect::<Result<_>>()?;
        Ok(Self { examples, trees })
    }

    /// For each row, the share of the trees that vote for each class.
    pub fn votes(&self, rows: Rows) -> Result<Vec<f64>> {
        require_length("columns", self.examples.rows.dim(), rows.dim())?;
        let width = self.examples.n_classes;
        let mut votes = vec![0.0; rows.len() * width];
        votes.par_chunks_mut(BATCH * width).enumerate().try_for_each(|(batch, votes)| {
            let len = votes.len() / width;
            let columns = Columns::of(rows, batch * BATCH..batch * BATCH + len);
            let mut asked: Vec<u32> = (0..len as u32).collect();
            for (nodes, _) in &self.trees {
                columns.vote(nodes, &mut asked, votes, TREES);
            }
            interrupt::check()
        })?;
        Ok(votes)
    }

    /// The same for the examples, by the trees that did not see them; none for a class's only one.
    pub fn held_out_votes(&self) -> Vec<f64> {
        let Examples { rows, n_classes, .. } = self.examples;
        let columns = Columns::of(rows, 0..rows.len());
        let mut votes = vec![0.0; rows.len() * n_classes];
        for (nodes, unseen) in &self.trees {
            columns.vote(nodes, &mut unseen.clone(), &mut votes, TREES / FOLDS);
        }
        votes
    }
}

/// Deals each class's examples into the folds, anew for each round of trees.
fn hold_out(members: &[Vec<u32>], tree: usize) -> (Vec<u32>, Vec<u32>) {
    let (mut seen, mut unseen) = (vec![], vec![]);
    for class in members {
        let mut shuffled = class.clone();
        shuffled
            .sort_by_cached_key(|&example| draw(TREES + tree / FOLDS, example as usize).to_bits());
        for example in shuffled {
            let held = class.len() > 1 && (seen.len() + unseen.len()) % FOLDS == tree % FOLDS;
            if held { &mut unseen } else { &mut seen }.push(example);
        }
    }
    (seen, unseen)
}

struct Columns(Vec<Vec<f64>>);

impl Columns {
    fn of(rows: Rows, range: std::ops::Range<usize>) -> Self {
        Self((0..rows.dim()).map(|j| range.clone().map(|i| rows.get(i, j)).collect()).collect())
    }

    /// Moves the rows at or below the threshold to the front, with no branch to mispredict.
    fn split<'r>(&self, rows: &'r mut [u32], column: usize, threshold: f64) -> [&'r mut [u32]; 2] {
        let (values, mut below) = (&self.0[column], 0);
        for at in 0..rows.len() {
            let low = values[rows[at] as usize] <= threshold;
            rows.swap(below, at);
            below += usize::from(low);
        }
        rows.split_at_mut(below).into()
    }

    /// Adds one tree's vote, as one of `voters`, to each of the rows `asked`.
    fn vote(&self, nodes: &[Node], asked: &mut [u32], votes: &mut [f64], voters: usize) {
        let (width, share) = (votes.len() / self.0[0].len(), (voters as f64).recip());
        let mut pending = vec![(0, asked)];
        while let Some((node, rows)) = pending.pop() {
            match nodes[node] {
                Node::Leaf { class } => {
                    rows.iter().for_each(|&i| votes[i as usize * width + class as usize] += share);
                }
                Node::Cut { column, threshold, below } => {
                    let sides = (below..).zip(self.split(rows, column, threshold));
                    pending.extend(sides.filter(|(_, rows)| !rows.is_empty()));
                }
            }
        }
    }
}

struct Grower<'a> {
    columns: &'a Columns,
    classes: &'a [u32],
    tree: usize,
    /// For each class, its examples on either side of a cut. Zero between uses.
    counts: Vec<[u32; 2]>,
}

impl Grower<'_> {
    fn grow(mut self, examples: &mut [u32]) -> Vec<Node> {
        let mut nodes = vec![Node::Leaf { class: 0 }];
        let mut pending = vec![(0, examples)];
        while let Some((node, examples)) = pending.pop() {
            let class = self.classes[examples[0] as usize];
            let mixed = examples.iter().any(|&example| self.classes[example as usize] != class);
            let cut = if mixed { self.best_cut(node, examples) } else { None };
            nodes[node] = if let Some((column, threshold)) = cut {
                let below = nodes.len();
                nodes.extend([Node::Leaf { class }; 2]);
                pending.extend((below..).zip(self.columns.split(examples, column, threshold)));
                Node::Cut { column, threshold, below }
            } else {
                // Where equal rows disagree, each tree believes another of them.
                let believed = examples[self.tree % examples.len()];
                Node::Leaf { class: self.classes[believed as usize] }
            };
        }
        nodes
    }

    fn best_cut(&mut self, node: usize, examples: &[u32]) -> Option<(usize, f64)> {
        let (mut best, mut best_purity, mut tried) = (None, 0.0, 0);
        // A column that is constant here does not count as a try.
        for attempt in 0..4 * TRIES {
            let random = |which| draw(self.tree, 2 * (4 * TRIES * node + attempt) + which);
            let column = (random(0) * self.columns.0.len() as f64) as usize;
            let values = &self.columns.0[column];
            let (low, high) = examples.iter().fold((f64::MAX, f64::MIN), |(low, high), &i| {
                (low.min(values[i as usize]), high.max(values[i as usize]))
            });
            let threshold = low + (high - low) * random(1);
            if threshold >= high {
                continue;
            }
            let purity = self.purity(examples, values, threshold);
            if purity > best_purity {
                (best, best_purity) = (Some((column, threshold)), purity);
            }
            tried += 1;
            if tried == TRIES {
                break;
            }
        }
        best
    }

    /// The number of examples less their Gini impurity, summed over both sides.
    fn purity(&mut self, examples: &[u32], values: &[f64], threshold: f64) -> f64 {
        let (mut sizes, mut squares) = ([0u32; 2], [0u64; 2]);
        for &example in examples {
            let side = usize::from(values[example as usize] > threshold);
            let count = &mut self.counts[self.classes[example as usize] as usize][side];
            squares[side] += 2 * u64::from(*count) + 1;
            *count += 1;
            sizes[side] += 1;
        }
        examples.iter().for_each(|&i| self.counts[self.classes[i as usize] as usize] = [0; 2]);
        squares[0] as f64 / f64::from(sizes[0]) + squares[1] as f64 / f64::from(sizes[1])
    }
}
