//! The tight box around each node of the tree.

use super::quantized::{QUANTIZED, QuantizedLeaves};
use super::tree::PointTree;
use crate::Result;
use crate::real::{Real, either};
use crate::runtime::memory::zeroed;
use crate::runtime::simd::known;

pub struct Boxes {
    dim: usize,
    /// For each node, its lowest corner and then its highest.
    corners: Vec<f64>,
    pub leaves: Option<QuantizedLeaves>,
}

impl Boxes {
    pub fn build(tree: &PointTree) -> Result<Self> {
        let mut corners = zeroed(2 * tree.dim * tree.nodes.len())?;
        match tree.dim {
            2 => fill::<2>(tree, &mut corners),
            3 => fill::<3>(tree, &mut corners),
            _ => fill::<0>(tree, &mut corners),
        }
        let mut boxes = Self { dim: tree.dim, corners, leaves: None };
        if QUANTIZED.contains(&tree.dim) {
            boxes.leaves = Some(QuantizedLeaves::build(tree, |node| boxes.corners::<0>(node))?);
        }
        Ok(boxes)
    }

    #[inline(always)]
    pub fn corners<const D: usize>(&self, node: usize) -> (&[f64], &[f64]) {
        let dim = known::<D>(self.dim);
        self.corners[2 * node * dim..][..2 * dim].split_at(dim)
    }

    /// The leaf that a new point would have fallen into.
    pub fn home(&self, tree: &PointTree, coordinate: impl Fn(usize) -> f64) -> usize {
        let mut node = 0;
        while let Some([left, right]) = tree.children(node) {
            let axis = tree.nodes[node].axis as usize;
            let is_left = coordinate(axis) <= self.corners::<0>(left).1[axis];
            node = std::hint::select_unpredictable(is_left, left, right);
        }
        node
    }
}

fn fill<const D: usize>(tree: &PointTree, corners: &mut [f64]) {
    let dim = || known::<D>(tree.dim);
    tree.fill_upwards(
        0,
        corners,
        &|| 2 * dim(),
        &|span, own| {
            clear(own);
            let values = span.start * dim()..span.end * dim();
            either!(tree.values(), |all| expand::<_, _, D>(own, &all[values]));
        },
        &|children, own| {
            own.copy_from_slice(children[0]);
            expand::<_, _, D>(own, children[1]);
        },
    );
}

/// Makes a box that holds nothing.
#[inline(always)]
pub fn clear<T: Real>(corners: &mut [T]) {
    let (low, high) = corners.split_at_mut(corners.len() / 2);
    low.fill(T::narrow(f64::INFINITY));
    high.fill(T::narrow(f64::NEG_INFINITY));
}

/// Stretches a box to hold the points.
#[inline(always)]
pub fn expand<C: Real, T: Real + Into<C>, const D: usize>(corners: &mut [C], points: &[T]) {
    let dim = known::<D>(corners.len() / 2);
    let (low, high) = corners[..2 * dim].split_at_mut(dim);
    for point in points.chunks_exact(dim) {
        for ((low, high), &value) in low.iter_mut().zip(&mut *high).zip(point) {
            let value: C = value.into();
            // The comparisons are quicker in registers. In memory they become slow masked stores.
            (*low, *high) = match D {
                0 => (low.min(value), high.max(value)),
                _ => (
                    if value < *low { value } else { *low },
                    if value > *high { value } else { *high },
                ),
            };
        }
    }
}
