//! Each node's centre and spread, which give a sum of squared distances with no visit to a point.

use fearless_simd::prelude::*;

use super::boxes::Boxes;
use super::tree::PointTree;
use crate::Result;
use crate::runtime::memory::zeroed;
use crate::runtime::simd::Lanes;

pub struct Moments {
    /// Measured from the node's lowest corner, to keep their precision far from the origin.
    centres: Vec<f64>,
    /// The weighted mean of the squared distances to the centre.
    spreads: Vec<f64>,
}

impl Moments {
    pub fn of(
        tree: &PointTree,
        boxes: &Boxes,
        weights: &[f64],
        node_weights: &[f64],
    ) -> Result<Self> {
        let dim = tree.dim;
        let mut centres: Vec<f64> = zeroed(tree.nodes.len() * dim)?;
        let mut spreads: Vec<f64> = zeroed(tree.nodes.len())?;
        let (zero, mut coordinates) = (vec![0.0; dim], Vec::new());
        for node in (0..spreads.len()).rev() {
            let (centre, later) = centres[node * dim..].split_at_mut(dim);
            let low = boxes.corners::<0>(node).0;
            let (mut total, mut spread) = (0.0, 0.0);
            let mut absorb = |weight: f64, origin: &[f64], offset: &[f64], own_spread: f64| {
                total += weight;
                let share = if weight > 0.0 { weight / total } else { 0.0 };
                let mut apart = 0.0;
                for axis in 0..dim {
                    let step = (origin[axis] - low[axis]) + offset[axis] - centre[axis];
                    centre[axis] += share * step;
                    apart += step * step;
                }
                spread = (1.0 - share) * (spread + share * apart) + share * own_spread;
            };
            if let Some(children) = tree.children(node) {
                for child in children {
                    let offset = &later[(child - node - 1) * dim..][..dim];
                    absorb(
                        node_weights[child],
                        boxes.corners::<0>(child).0,
                        offset,
                        spreads[child],
                    );
                }
            } else {
                for point in tree.span(node) {
                    coordinates.clear();
                    tree.append(point, &mut coordinates);
                    absorb(weights[point], &coordinates, &zero, 0.0);
                }
            }
            spreads[node] = spread;
        }
        Ok(Self { centres, spreads })
    }

    /// The weighted mean of the squared distances from each lane to a node's points.
    #[inline(always)]
    pub fn mean_square<S: Simd, const D: usize>(
        &self,
        boxes: &Boxes,
        columns: &[Lanes<S>],
        node: usize,
    ) -> Lanes<S> {
        let low = boxes.corners::<D>(node).0;
        let centre = &self.centres[node * low.len()..];
        let mut sum = Lanes::splat(columns[0].simd, self.spreads[node]);
        for ((&query, &low), &centre) in columns.iter().zip(low).zip(centre) {
            let step = query - low - centre;
            sum += step * step;
        }
        sum
    }
}
