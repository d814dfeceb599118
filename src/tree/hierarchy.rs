//! The binary tree of merges, and the views of it. Nothing here recurses.

use rayon::prelude::*;

use crate::error::require_length;
use crate::points::check_weights;
use crate::runtime::memory::require_memory;
use crate::{Error, MAX_ROWS, NONE, Result};

/// Merges in ascending height. Nodes below n are the points, and merge i makes node n + i.
#[derive(Clone, Debug, PartialEq)]
pub struct Hierarchy {
    children: Vec<[u32; 2]>,
    heights: Vec<f64>,
    sizes: Vec<f64>,
}

/// The tree that is left by runt pruning. Branch 0 is the root; parents precede their children.
#[derive(Clone, Debug, PartialEq)]
pub struct Branches {
    /// The last branch that each point belongs to.
    pub of_point: Vec<u32>,
    /// Each branch's parent, or [`NONE`].
    pub parents: Vec<u32>,
    /// Each branch's highest node in the hierarchy.
    pub tops: Vec<u32>,
}

impl Hierarchy {
    /// The hierarchy that gave these children and heights, over points of these weights.
    pub fn restore(children: Vec<[u32; 2]>, heights: Vec<f64>, weights: &[f64]) -> Result<Self> {
        require_length("heights", children.len(), heights.len())?;
        check_weights(weights, children.len() + 1)?;
        if weights.len() > MAX_ROWS {
            return Err(Error::TooManyRows(weights.len()));
        }
        require_memory(children.len(), 2)?;
        let mut used = vec![false; 2 * children.len()];
        let is_tree = (weights.len()..).zip(&children).all(|(merged, pair)| {
            let fresh = |&it: &u32| {
                (it as usize) < merged && !std::mem::replace(&mut used[it as usize], true)
            };
            pair.iter().all(fresh)
        });
        if !is_tree || !heights.is_sorted() {
            return Err(Error::Damaged("the merges do not form a tree"));
        }
        Self::with_sizes(children, heights, weights)
    }

    pub(super) fn with_sizes(
        children: Vec<[u32; 2]>,
        heights: Vec<f64>,
        weights: &[f64],
    ) -> Result<Self> {
        require_memory(weights.len(), 16)?;
        let mut sizes = Vec::with_capacity(weights.len() + children.len());
        sizes.extend(weights);
        for &[a, b] in &children {
            sizes.push(sizes[a as usize] + sizes[b as usize]);
        }
        Ok(Self { children, heights, sizes })
    }

    /// The two nodes that each merge joins.
    pub fn children(&self) -> &[[u32; 2]] {
        &self.children
    }

    /// The radius at which each merge happens.
    pub fn heights(&self) -> &[f64] {
        &self.heights
    }

    /// The weight of each node.
    pub fn sizes(&self) -> &[f64] {
        &self.sizes
    }

    /// The number of points.
    pub fn n_points(&self) -> usize {
        self.children.len() + 1
    }

    fn runt_size(&self, [a, b]: [u32; 2]) -> f64 {
        self.sizes[a as usize].min(self.sizes[b as usize])
    }

    /// The weight of each merge's smaller side.
    pub fn runt_sizes(&self) -> Vec<f64> {
        self.children.par_iter().map(|&pair| self.runt_size(pair)).collect()
    }

    /// Passes values down from the root, and returns the points'. `split` takes a merge and its
    /// value, and gives its children's.
    fn propagate_down(&self, root: u32, mut split: impl FnMut(usize, u32) -> [u32; 2]) -> Vec<u32> {
        let mut values = vec![root; self.sizes.len()];
        for (merge, &[a, b]) in self.children.iter().enumerate().rev() {
            [values[a as usize], values[b as usize]] =
                split(merge, values[self.n_points() + merge]);
        }
        values.truncate(self.n_points());
        values.shrink_to_fit();
        values
    }

    fn root(&self) -> u32 {
        self.sizes.len() as u32 - 1
    }

    /// Each point's highest node at or below `height`.
    pub fn cut(&self, height: f64) -> Vec<u32> {
        self.propagate_down(self.root(), |merge, top| {
            if self.heights[merge] <= height { [top; 2] } else { self.children[merge] }
        })
    }

    /// Keeps the splits whose smaller side weighs at least `min_runt_size` (Stuetzle, 2003).
    pub fn branches(&self, min_runt_size: f64) -> Branches {
        let (mut parents, mut tops) = (vec![NONE], vec![self.root()]);
        let of_point = self.propagate_down(0, |merge, branch| {
            let pair = self.children[merge];
            if self.runt_size(pair) < min_runt_size {
                return [branch; 2];
            }
            parents.extend([branch; 2]);
            tops.extend(pair);
            [tops.len() as u32 - 2, tops.len() as u32 - 1]
        });
        Branches { of_point, parents, tops }
    }

    /// The points in an order that keeps each cluster together, and the height at which each
    /// joins the one before it. The first height is infinite.
    pub fn ordering(&self) -> (Vec<u32>, Vec<f64>) {
        let mut counts = vec![1; self.n_points()];
        for &[a, b] in &self.children {
            counts.push(counts[a as usize] + counts[b as usize]);
        }
        let mut gaps = vec![f64::INFINITY; self.n_points()];
        let positions = self.propagate_down(0, |merge, start| {
            // The larger side goes first, so that a cluster's plot rises from its mode.
            let [a, b] = self.children[merge].map(|child| counts[child as usize]);
            let second = start + a.max(b);
            gaps[second as usize] = self.heights[merge];
            if a >= b { [start, second] } else { [second, start] }
        });
        let mut order = vec![0; self.n_points()];
        (0..).zip(positions).for_each(|(point, position)| order[position as usize] = point);
        (order, gaps)
    }
}
