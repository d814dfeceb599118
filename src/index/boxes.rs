//! A binary tree of tight boxes over points that are stored in its order.

use std::ops::Range;

use crate::runtime::GRAIN;
use crate::runtime::simd::known;

/// Nodes are in depth-first order, so a left child follows its parent.
#[derive(Clone, Copy, bytemuck::Zeroable)]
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
    /// Where each run of up to eight points within one leaf starts, and then the number of points.
    pub packets: Vec<u32>,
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
    pub fn summarize<T: Copy + Default + Send>(
        &self,
        of_leaf: impl Fn(Range<usize>) -> T + Sync,
        merge: impl Fn(T, T) -> T + Sync,
    ) -> Vec<T> {
        let mut values = vec![T::default(); self.nodes.len()];
        self.fill(0, &mut values, &of_leaf, &merge);
        values
    }

    /// Fills the values of the subtree at `root`.
    fn fill<T: Copy + Send>(
        &self,
        root: usize,
        values: &mut [T],
        of_leaf: &(impl Fn(Range<usize>) -> T + Sync),
        merge: &(impl Fn(T, T) -> T + Sync),
    ) {
        let mut unfilled = values.len();
        if let Some([left, right]) = self.children(root).filter(|_| unfilled > GRAIN) {
            let (of_left, of_right) = values[1..].split_at_mut(right - left);
            rayon::join(
                || self.fill(left, of_left, of_leaf, merge),
                || self.fill(right, of_right, of_leaf, merge),
            );
            unfilled = 1;
        }
        for at in (0..unfilled).rev() {
            values[at] = match self.children(root + at) {
                Some([left, right]) => merge(values[left - root], values[right - root]),
                None => of_leaf(self.span(root + at)),
            };
        }
    }
}
