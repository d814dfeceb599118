//! A binary tree of tight boxes over points that are stored in its order.

use std::ops::Range;

use crate::runtime::simd::known;

/// Nodes are in depth-first order, so a left child follows its parent.
#[derive(Clone, Copy)]
pub struct Node {
    pub start: u32,
    pub end: u32,
    /// How far ahead the right child is; 0 in a leaf.
    pub skip: u32,
    pub axis: u32,
}

pub struct BoxTree {
    pub dim: usize,
    pub coordinates: Vec<f64>,
    pub nodes: Vec<Node>,
    /// For each node, its lowest corner and then its highest.
    pub corners: Vec<f64>,
}

impl BoxTree {
    #[inline(always)]
    pub fn point<const D: usize>(&self, point: usize) -> &[f64] {
        let dim = known::<D>(self.dim);
        &self.coordinates[point * dim..][..dim]
    }

    #[inline(always)]
    pub fn corners<const D: usize>(&self, node: usize) -> (&[f64], &[f64]) {
        let dim = known::<D>(self.dim);
        self.corners[2 * node * dim..][..2 * dim].split_at(dim)
    }

    #[inline(always)]
    pub fn span(&self, node: usize) -> Range<usize> {
        self.nodes[node].start as usize..self.nodes[node].end as usize
    }

    #[inline(always)]
    pub fn children(&self, node: usize) -> Option<[usize; 2]> {
        let skip = self.nodes[node].skip as usize;
        (skip > 0).then_some([node + 1, node + skip])
    }

    /// The leaf that a new point would have fallen into.
    pub fn home(&self, coordinate: impl Fn(usize) -> f64) -> usize {
        let mut node = 0;
        while let Some([left, right]) = self.children(node) {
            let axis = self.nodes[node].axis as usize;
            let is_left = coordinate(axis) <= self.corners::<0>(left).1[axis];
            node = std::hint::select_unpredictable(is_left, left, right);
        }
        node
    }

    /// A value for each node: `of_leaf` over a leaf's points, and `merge` of the children above.
    pub fn summarize<T: Copy + Default>(
        &self,
        of_leaf: impl Fn(Range<usize>) -> T,
        merge: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let mut values = vec![T::default(); self.nodes.len()];
        for node in (0..values.len()).rev() {
            values[node] = match self.children(node) {
                Some([left, right]) => merge(values[left], values[right]),
                None => of_leaf(self.span(node)),
            };
        }
        values
    }
}
