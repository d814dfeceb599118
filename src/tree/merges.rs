//! The two nodes that each edge of a spanning tree merges.
//!
//! The points' first edges join them into basins. A point is alone until its first edge, and from
//! then on it is in its basin's cluster. So the one pass that must go in order tracks only basins.

use std::hint::select_unpredictable;

use rayon::prelude::*;

use crate::components::UnionFind;
use crate::runtime::memory::require_memory;
use crate::runtime::{GRAIN, slots::Slots};
use crate::{NONE, Result};

/// How many edges ahead a point is fetched.
const AHEAD: usize = 16;

/// The edges are in ascending order, and edge i makes node n + i.
pub fn children(edges: &[[u32; 2]]) -> Result<Vec<[u32; 2]>> {
    if edges.is_empty() {
        return Ok(Vec::new());
    }
    let n_points = edges.len() + 1;
    require_memory(n_points, 32)?;
    let (points, n_basins) = basins(edges)?;
    let (mut children, sides): (Vec<_>, Vec<_>) =
        (edges.par_iter().enumerate().with_min_len(GRAIN))
            .map(|(rank, ends)| {
                let [a, b] = ends.map(|end| points[end as usize]);
                let alone =
                    |at, it: Point| select_unpredictable(it.first == rank as u32, ends[at], NONE);
                ([alone(0, a), alone(1, b)], [a.basin, b.basin])
            })
            .unzip();
    drop(points);

    let (sets, mut tops) = (UnionFind::new(n_basins)?, vec![NONE; n_basins]);
    for (merged, (pair, [a, b])) in (n_points as u32..).zip(children.iter_mut().zip(sides)) {
        let roots = if a == b { [sets.find(a); 2] } else { [sets.find(a), sets.find(b)] };
        for (child, root) in pair.iter_mut().zip(roots) {
            *child = select_unpredictable(*child == NONE, tops[root as usize], *child);
        }
        let root = if a == b { roots[0] } else { sets.union(roots[0], roots[1]) };
        tops[root as usize] = merged;
    }
    Ok(children)
}

#[derive(Clone, Copy)]
struct Point {
    /// The rank of its first edge.
    first: u32,
    basin: u32,
}

/// Also gives the number of basins.
fn basins(edges: &[[u32; 2]]) -> Result<(Vec<Point>, usize)> {
    // The inverted rank of each point's first edge, and then that edge's other end.
    let firsts = Slots::<u64>::zeroed(edges.len() + 1)?;
    edges.par_iter().enumerate().with_min_len(GRAIN).for_each(|(rank, &[a, b])| {
        for &end in edges.get(rank + AHEAD).into_iter().flatten() {
            firsts.prefetch(end as usize..end as usize + 1);
        }
        for (end, other) in [(a, b), (b, a)] {
            firsts.raise(end as usize, u64::from(!(rank as u32)) << 32 | u64::from(other));
        }
    });
    let (firsts, sets) = (firsts.into_vec(), UnionFind::new(edges.len() + 1)?);
    firsts.par_iter().enumerate().with_min_len(GRAIN).for_each(|(point, &first)| {
        sets.union(point as u32, first as u32);
    });
    let (basins, count) = sets.into_labels(|_| true);
    let point = |(&first, basin): (&u64, u32)| Point { first: !(first >> 32) as u32, basin };
    Ok((firsts.par_iter().zip(basins).with_min_len(GRAIN).map(point).collect(), count))
}
