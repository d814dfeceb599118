//! Per-point queries in few dimensions, answered by kiddo.

use std::num::NonZero;

use kiddo::{ImmutableKdTree, SquaredEuclidean};
use rayon::prelude::*;

use super::neighbor::{Neighbor, Sink};
use crate::runtime::interrupt;
use crate::runtime::memory::require_memory;
use crate::{Result, Rows};

pub enum KdTree {
    Plane(ImmutableKdTree<f64, 2>),
    Space(ImmutableKdTree<f64, 3>),
}

impl KdTree {
    /// `None` in the dimensions where the packet walk does better.
    pub fn build(points: &[f64], dim: usize) -> Result<Option<Self>> {
        if (2..=3).contains(&dim) {
            require_memory(points.len(), 32)?;
        }
        Ok(match dim {
            2 => {
                ImmutableKdTree::new_from_slice_parallel(points.as_chunks().0).ok().map(Self::Plane)
            }
            3 => {
                ImmutableKdTree::new_from_slice_parallel(points.as_chunks().0).ok().map(Self::Space)
            }
            _ => None,
        })
    }

    pub fn each_nearest(&self, rows: Rows, k: usize, max_squared: f64, sink: Sink) -> Result<()> {
        (0..rows.len()).into_par_iter().with_min_len(256).try_for_each(|row| {
            let mut found = match self {
                Self::Plane(tree) => {
                    nearest(tree, std::array::from_fn(|axis| rows.get(row, axis)), k)
                }
                Self::Space(tree) => {
                    nearest(tree, std::array::from_fn(|axis| rows.get(row, axis)), k)
                }
            };
            found.retain(|neighbor| neighbor.squared <= max_squared);
            sink(row, &mut found);
            interrupt::check()
        })
    }
}

fn nearest<const D: usize>(
    tree: &ImmutableKdTree<f64, D>,
    query: [f64; D],
    k: usize,
) -> Vec<Neighbor> {
    // kiddo breaks ties in its own way, so ask until a farther point shows that all are in.
    let mut asked = NonZero::<usize>::MIN.saturating_add(k);
    loop {
        let answer = tree.query(&query).nearest_n::<SquaredEuclidean<f64>>(asked).execute();
        if answer.len() < asked.get() || answer[k - 1].distance < answer[asked.get() - 1].distance {
            let mut found: Vec<_> =
                answer.iter().map(|it| Neighbor { squared: it.distance, point: it.item }).collect();
            found.sort_unstable_by_key(Neighbor::key);
            found.truncate(k);
            return found;
        }
        asked = asked.saturating_add(3 * asked.get());
    }
}
