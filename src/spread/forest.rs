//! A random forest (Breiman, 2001) whose trees each leave a fold of the examples out.

use std::cell::OnceCell;
use std::ops::Range;

use rayon::prelude::*;

use super::draw;
use crate::error::{require, require_length};
use crate::runtime::interrupt;
use crate::runtime::memory::{require_memory, zeroed};
use crate::{Error, NONE, Result, Rows};

/// A tree sees two thirds of the examples, about as many as a bootstrap sample holds.
const FOLDS: usize = 3;
/// The most examples in one tree, which bounds its size. Each tree draws its own.
const TREE_EXAMPLES: usize = 1 << 15;
/// The most examples on which a node compares its cuts.
const NODE_EXAMPLES: usize = 256;
/// Rows that go down the trees together.
const BATCH: usize = 2048;

/// Labeled rows, whose classes are numbered from 0.
#[derive(Clone, Copy)]
pub struct Examples<'a> {
    /// The coordinates.
    pub rows: Rows<'a>,
    /// One class for each row.
    pub classes: &'a [u32],
    /// How many times each row counts.
    pub weights: &'a [f64],
    /// One more than the highest class.
    pub n_classes: usize,
}

/// How a forest is grown.
#[derive(Clone, Copy)]
pub struct Growth<'a> {
    /// Each round deals the examples into three folds, and grows a tree without each.
    pub rounds: usize,
    /// The columns that a node compares.
    pub tries: usize,
    /// For each column, the chance that it is tried when its turn comes.
    pub chances: &'a [f64],
}

/// Trees as plain arrays. A forest depends on its examples and their order alone.
#[derive(Clone, Copy)]
pub struct Forest<'a> {
    /// The first node of each tree.
    pub roots: &'a [u32],
    /// For a cut: its column, and how far ahead its two children lie. For a leaf: [`NONE`], and
    /// its class.
    pub nodes: &'a [[u32; 2]],
    /// For each cut, the largest value that goes to its first child.
    pub thresholds: &'a [f64],
}

/// The arrays of a [`Forest`], and how it does on its own examples.
#[derive(Default)]
pub struct Grown {
    /// See [`Forest::roots`].
    pub roots: Vec<u32>,
    /// See [`Forest::nodes`].
    pub nodes: Vec<[u32; 2]>,
    /// See [`Forest::thresholds`].
    pub thresholds: Vec<f64>,
    /// Each example's votes by the trees that did not see it; none for a class's only one.
    pub held_out_votes: Vec<f64>,
}

impl Forest<'_> {
    /// Grows each tree until its leaves are pure.
    pub fn grow(examples: Examples, growth: Growth) -> Result<Grown> {
        let Examples { rows, classes, weights, n_classes } = examples;
        require_length("classes", rows.len(), classes.len())?;
        require_length("weights", rows.len(), weights.len())?;
        require_length("chances", rows.dim(), growth.chances.len())?;
        rows.check_indexable()?;
        for (&class, &weight) in classes.iter().zip(weights) {
            require((class as usize) < n_classes, "a class", "below n_classes", class.into())?;
            require(weight > 0.0 && weight.is_finite(), "a weight", "positive", weight)?;
        }
        let held_out_votes = zeroed(rows.len().saturating_mul(n_classes))?;
        let mut grown = Grown { held_out_votes, ..Grown::default() };
        require_memory(
            rows.len(),
            growth.rounds.saturating_mul(256).saturating_add(16 * rows.dim()),
        )?;
        let mut members = vec![vec![]; n_classes];
        (0..).zip(classes).for_each(|(example, &class)| members[class as usize].push(example));
        members.sort(); // by first example, so that the classes' numbers do not matter
        let columns: Vec<_> = (0..rows.dim()).map(|j| column(rows, 0..rows.len(), j)).collect();

        let grow_round = |round| {
            let folds = deal(&members, round);
            let grow_tree = |fold: usize| {
                interrupt::check()?;
                let tree = FOLDS * round + fold;
                let mut seen: Vec<u32> = (0..=FOLDS)
                    .filter(|&other| other != fold)
                    .flat_map(|other| folds[other].iter().copied())
                    .collect();
                let grower = Grower::new(examples, growth, &columns, tree);
                Ok((grower.grow(&mut seen), folds[fold].clone()))
            };
            (0..FOLDS).into_par_iter().map(grow_tree).collect::<Result<Vec<_>>>()
        };
        let rounds: Vec<_> =
            (0..growth.rounds).into_par_iter().map(grow_round).collect::<Result<_>>()?;

        let (values, share) = (|j: usize| Some(&columns[j][..]), (growth.rounds as f64).recip());
        for (tree, mut unseen) in rounds.into_iter().flatten() {
            interrupt::check()?;
            let own = Forest { roots: &[0], nodes: &tree.nodes, thresholds: &tree.thresholds };
            own.vote(0, values, &mut unseen, &mut grown.held_out_votes, n_classes, share)?;
            grown.roots.push(grown.nodes.len() as u32);
            grown.nodes.extend(tree.nodes);
            grown.thresholds.extend(tree.thresholds);
        }
        Ok(grown)
    }

    /// For each row, the share of the trees that vote for each class.
    pub fn votes(&self, rows: Rows, n_classes: usize) -> Result<Vec<f64>> {
        require_length("thresholds", self.nodes.len(), self.thresholds.len())?;
        require(n_classes > 0, "n_classes", "positive", 0.0)?;
        let mut votes = zeroed(rows.len().saturating_mul(n_classes))?;
        let share = (self.roots.len() as f64).recip();
        let batches = votes.par_chunks_mut(n_classes.saturating_mul(BATCH)).enumerate();
        batches.try_for_each(|(batch, votes)| {
            let own = batch * BATCH..batch * BATCH + votes.len() / n_classes;
            let columns = vec![OnceCell::new(); rows.dim()];
            let values =
                |j: usize| Some(&columns.get(j)?.get_or_init(|| column(rows, own.clone(), j))[..]);
            let mut asked: Vec<u32> = (0..own.len() as u32).collect();
            for &root in self.roots {
                self.vote(root as usize, values, &mut asked, votes, n_classes, share)?;
            }
            interrupt::check()
        })?;
        Ok(votes)
    }

    /// Adds one tree's `share` to the votes of each of the rows `asked`.
    fn vote<'v>(
        &self,
        root: usize,
        values: impl Fn(usize) -> Option<&'v [f64]>,
        asked: &mut [u32],
        votes: &mut [f64],
        n_classes: usize,
        share: f64,
    ) -> Result<()> {
        let damaged = || Error::Damaged("a tree leads nowhere");
        let mut pending = vec![(root, asked)];
        while let Some((node, rows)) = pending.pop() {
            match *self.nodes.get(node).ok_or_else(damaged)? {
                [NONE, class] if (class as usize) < n_classes => {
                    let votes = &mut votes[class as usize..];
                    rows.iter().for_each(|&row| votes[row as usize * n_classes] += share);
                }
                [NONE, _] | [_, 0] => return Err(damaged()),
                [column, ahead] => {
                    let values = values(column as usize).ok_or_else(damaged)?;
                    let sides = split(rows, values, self.thresholds[node]);
                    let sides = (node + ahead as usize..).zip(sides);
                    pending.extend(sides.filter(|(_, rows)| !rows.is_empty()));
                }
            }
        }
        Ok(())
    }
}

fn column(rows: Rows, range: Range<usize>, column: usize) -> Vec<f64> {
    range.map(|row| rows.get(row, column)).collect()
}

/// Moves the rows at or below the threshold to the front, with no branch to mispredict.
fn split<'r>(rows: &'r mut [u32], values: &[f64], threshold: f64) -> [&'r mut [u32]; 2] {
    let mut below = 0;
    for at in 0..rows.len() {
        let low = values[rows[at] as usize] <= threshold;
        rows.swap(below, at);
        below += usize::from(low);
    }
    rows.split_at_mut(below).into()
}

/// Deals each class's examples into the folds. The last holds those that are alone in their class.
fn deal(members: &[Vec<u32>], round: usize) -> [Vec<u32>; FOLDS + 1] {
    let (mut folds, mut random) = ([const { vec![] }; FOLDS + 1], Random::new(2 * round));
    let mut turns = (0..FOLDS).cycle();
    for class in members {
        let mut shuffled = class.clone();
        random.shuffle_first(&mut shuffled, class.len());
        for (example, fold) in shuffled.into_iter().zip(&mut turns) {
            folds[if class.len() > 1 { fold } else { FOLDS }].push(example);
        }
    }
    folds
}

/// A stream of numbers that is fixed by its key.
struct Random {
    key: usize,
    drawn: usize,
}

impl Random {
    fn new(key: usize) -> Self {
        Self { key, drawn: 0 }
    }

    fn unit(&mut self) -> f64 {
        self.drawn += 1;
        draw(self.key, self.drawn)
    }

    /// Fills the first `count` places with a sample of the items.
    fn shuffle_first(&mut self, items: &mut [u32], count: usize) {
        for at in 0..count {
            items.swap(at, at + (self.unit() * (items.len() - at) as f64) as usize);
        }
    }

    /// All of the items, or a sample if they are more than `most`.
    fn sample<'i>(&mut self, items: &'i mut [u32], most: usize) -> &'i mut [u32] {
        let count = items.len().min(most);
        if count < items.len() {
            self.shuffle_first(items, count);
        }
        &mut items[..count]
    }
}

struct Tree {
    nodes: Vec<[u32; 2]>,
    thresholds: Vec<f64>,
}

/// A column, and the two values between which it is cut.
struct Cut {
    purity: f64,
    column: u32,
    gap: [f64; 2],
}

struct Grower<'a> {
    examples: Examples<'a>,
    growth: Growth<'a>,
    columns: &'a [Vec<f64>],
    random: Random,
    order: Vec<u32>,
    sorted: Vec<(f64, u32)>,
    /// For each class, its weight on either side of a cut. Zero between uses.
    sides: Vec<[f64; 2]>,
}

impl<'a> Grower<'a> {
    fn new(
        examples: Examples<'a>,
        growth: Growth<'a>,
        columns: &'a [Vec<f64>],
        tree: usize,
    ) -> Self {
        let (order, sides) =
            ((0..columns.len() as u32).collect(), vec![[0.0; 2]; examples.n_classes]);
        let random = Random::new(2 * tree + 1);
        Self { examples, growth, columns, random, order, sorted: vec![], sides }
    }

    fn grow(mut self, seen: &mut [u32]) -> Tree {
        let mut tree = Tree { nodes: vec![[NONE, 0]], thresholds: vec![0.0] };
        let mut pending = vec![(0, self.random.sample(seen, TREE_EXAMPLES))];
        while let Some((node, members)) = pending.pop() {
            let class = |example: &u32| self.examples.classes[*example as usize];
            let mixed = members.iter().any(|example| class(example) != class(&members[0]));
            let Some(cut) = mixed.then(|| self.choose_cut(members)).flatten() else {
                tree.nodes[node] = [NONE, self.draw_class(members)];
                continue;
            };
            // Anywhere in the gap, so that the votes pass gradually from one class to the other.
            let [low, high] = cut.gap;
            let threshold = (low + (high - low) * self.random.unit()).min(high.next_down());
            let first = tree.nodes.len();
            tree.nodes[node] = [cut.column, (first - node) as u32];
            tree.thresholds[node] = threshold;
            tree.nodes.extend([[NONE, 0]; 2]);
            tree.thresholds.extend([0.0; 2]);
            let values = &self.columns[cut.column as usize];
            pending.extend((first..).zip(split(members, values, threshold)));
        }
        tree
    }

    /// Where equal rows disagree, the trees believe each in proportion to its weight.
    fn draw_class(&mut self, members: &[u32]) -> u32 {
        let weight = |example: &u32| self.examples.weights[*example as usize];
        let mut left = self.random.unit() * members.iter().map(weight).sum::<f64>();
        let drawn = members.iter().find(|example| {
            left -= weight(example);
            left < 0.0
        });
        drawn.or(members.last()).map_or(0, |&example| self.examples.classes[example as usize])
    }

    /// The best cut on a sample of the members, or on all if those of the sample are equal.
    fn choose_cut(&mut self, members: &mut [u32]) -> Option<Cut> {
        let sampled = members.len() > NODE_EXAMPLES;
        let sample = self.random.sample(members, NODE_EXAMPLES);
        self.best_cut(sample).or_else(|| sampled.then(|| self.best_cut(members)).flatten())
    }

    fn best_cut(&mut self, members: &[u32]) -> Option<Cut> {
        let (mut best, mut tried): (Option<Cut>, _) = (None, 0);
        for turn in 0..self.order.len() {
            self.random.shuffle_first(&mut self.order[turn..], 1);
            let column = self.order[turn];
            // A column that loses its chance still serves if no other can cut.
            let counts = self.random.unit() < self.growth.chances[column as usize];
            if !counts && best.is_some() {
                continue;
            }
            let Some(cut) = self.cut_column(members, column) else { continue };
            // Rounding must not choose between equally good cuts.
            if best.as_ref().is_none_or(|best| cut.purity > best.purity * (1.0 + 1e-9)) {
                best = Some(cut);
            }
            tried += usize::from(counts);
            if tried >= self.growth.tries {
                break;
            }
        }
        best
    }

    /// The cut with the highest purity: the weight less its Gini impurity, over both sides.
    fn cut_column(&mut self, members: &[u32], column: u32) -> Option<Cut> {
        let values = &self.columns[column as usize];
        let first = values[*members.first()? as usize];
        if members.iter().all(|&example| values[example as usize] == first) {
            return None;
        }
        self.sorted.clear();
        self.sorted.extend(members.iter().map(|&example| (values[example as usize], example)));
        self.sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let Examples { classes, weights, .. } = self.examples;
        let (mut totals, mut squares) = ([0.0; 2], [0.0; 2]);
        let mut add = |example: u32, side: usize, sign: f64| {
            let weight = sign * weights[example as usize];
            let own = &mut self.sides[classes[example as usize] as usize][side];
            squares[side] += weight * (2.0 * *own + weight);
            *own += weight;
            totals[side] += weight;
            (squares[side], totals[side])
        };
        members.iter().for_each(|&example| _ = add(example, 1, 1.0));
        let mut best: Option<Cut> = None;
        for pair in self.sorted.windows(2) {
            let (below, above) = (add(pair[0].1, 0, 1.0), add(pair[0].1, 1, -1.0));
            if pair[0].0 < pair[1].0 {
                let purity = below.0 / below.1 + above.0 / above.1;
                if best.as_ref().is_none_or(|best| purity > best.purity * (1.0 + 1e-9)) {
                    best = Some(Cut { purity, column, gap: [pair[0].0, pair[1].0] });
                }
            }
        }
        members
            .iter()
            .for_each(|&example| self.sides[classes[example as usize] as usize] = [0.0; 2]);
        best
    }
}
