//! Borůvka's algorithm: in each round, every component takes its lowest edge to another.
//!
//! Most edges come from the lists of neighbours. The rest are searched for, with the pruning of
//! March, Ram and Gray (2010).

use rayon::prelude::*;

use super::Neighborhoods;
use super::edge::{Edge, Lowest};
use super::outgoing::offer_unlisted;
use crate::components::UnionFind;
use crate::index::EXACT;
use crate::runtime::gather::positions_where;
use crate::runtime::memory::require_memory;
use crate::runtime::slots::Slots;
use crate::runtime::{GRAIN, interrupt};
use crate::{Index, Result};

/// The edges of the minimum spanning tree, in no order.
pub fn spanning_tree(index: &Index, near: &Neighborhoods) -> Result<Vec<Edge>> {
    let len = index.n_points();
    // The first round, which has the most components, needs the most.
    require_memory(len, if near.probes == EXACT { 72 } else { 120 })?;
    let mut forest = Forest {
        index,
        near,
        component: (0..len as u32).collect(),
        count: len,
        sizes: Vec::new(),
        edges: Vec::with_capacity(len),
    };
    let first = forest.first_choices();
    forest.join(&if near.probes == EXACT { first } else { known_at_both_ends(first) })?;
    let mut border: Vec<u32> = (0..len as u32).collect();
    let bounds = Slots::zeroed(len)?;
    while forest.count > 1 {
        interrupt::check()?;
        require_memory(
            8 * border.len() + (size_of::<Lowest>() + size_of::<Edge>() + 20) * forest.count,
            1,
        )?;
        let waits = forest.waiting();
        let lowest: Vec<_> =
            waits.iter().map(|&it| if it { Lowest::closed() } else { Lowest::new() }).collect();
        let mut still =
            positions_where(border.len(), |at| forest.offer_listed(border[at], &lowest, &bounds));
        still.par_iter_mut().with_min_len(4 * GRAIN).for_each(|at| *at = border[*at as usize]);
        border = still;
        offer_unlisted(index, near, &forest.component, &lowest)?;
        let choose = |(lowest, waits): (Lowest, bool)| {
            if waits { Edge::MISSING } else { lowest.into_edge() }
        };
        forest.join(&lowest.into_iter().zip(waits).map(choose).collect::<Vec<_>>())?;
    }
    Ok(forest.edges)
}

/// Approximate lists may miss an edge at one end, and then the points' choices could form a cycle.
fn known_at_both_ends(chosen: Vec<Edge>) -> Vec<Edge> {
    let lowest: Vec<_> = chosen.par_iter().map(|_| Lowest::new()).collect();
    chosen.par_iter().filter(|&&edge| edge != Edge::MISSING).for_each(|&edge| {
        let choosers = edge.ends.into_iter().filter(|&end| chosen[end as usize] != Edge::MISSING);
        choosers.for_each(|end| lowest[end as usize].offer(edge));
    });
    lowest.into_par_iter().map(Lowest::into_edge).collect()
}

struct Forest<'a> {
    index: &'a Index,
    near: &'a Neighborhoods,
    component: Vec<u32>,
    count: usize,
    /// The points in each component; empty while each has one.
    sizes: Vec<u32>,
    edges: Vec<Edge>,
}

impl Forest<'_> {
    #[inline]
    fn edge(&self, a: u32, b: u32) -> Edge {
        Edge::new(a, b, self.index.tree.squared_between(a, b), &self.near.cores)
    }

    /// The components that choose no edge in this round. A large one would search from most of its
    /// points, and in vain if the small ones around it are about to join it. Under a quarter wait,
    /// besides the largest, so the number of rounds stays logarithmic.
    fn waiting(&self) -> Vec<bool> {
        let large = 4 * self.index.n_points() / self.count;
        let largest = (0..self.count).max_by_key(|&it| self.sizes[it]);
        // An approximate choice is safe from cycles only if both ends hear of each edge.
        let waits = |it| {
            self.near.probes == EXACT && (self.sizes[it] as usize > large || Some(it) == largest)
        };
        (0..self.count).map(waits).collect()
    }

    /// Each point's lowest edge, where its list alone proves that.
    fn first_choices(&self) -> Vec<Edge> {
        let near = self.near;
        let choose = |point: usize| {
            let mut lowest = Edge::MISSING;
            let bound = near.lower_bounds.get(point);
            for other in near.around_where(point, |other| near.cores[other] <= bound) {
                lowest = lowest.min(self.edge(point as u32, other));
                // Later neighbours are farther, and the point's own core is as low as it gets.
                if near.cores[other as usize] <= near.cores[point] {
                    break;
                }
            }
            lowest
        };
        (0..self.count).into_par_iter().with_min_len(GRAIN).map(choose).collect()
    }

    /// Offers a point's listed edges that leave its component, and says whether it may have any.
    /// `bounds` keeps a height that none of them is below, which holds in later rounds too.
    #[inline(always)]
    fn offer_listed(&self, point: u32, lowest: &[Lowest], bounds: &Slots<f64>) -> bool {
        let (own, core) = (self.component[point as usize], self.near.cores[point as usize]);
        // In few dimensions lists are nearly mutual, so a point need only serve its own component.
        let is_mutual = self.index.dim() <= 3;
        let height = lowest[own as usize].squared_height();
        if (is_mutual || height == 0.0) && core.max(bounds.get(point as usize)) > height {
            return true;
        }
        let outside = self.near.around_where(point as usize, |other| self.component[other] != own);
        let at_least = |other: u32| core.max(self.near.cores[other as usize]);
        let bound = outside.clone().map(at_least).fold(f64::INFINITY, f64::min);
        bounds.set(point as usize, bound);
        if !is_mutual {
            for other in outside {
                let sides = [own, self.component[other as usize]].map(|it| &lowest[it as usize]);
                if at_least(other) <= sides[0].squared_height().max(sides[1].squared_height()) {
                    let edge = self.edge(point, other);
                    sides.iter().for_each(|side| side.offer(edge));
                }
            }
        } else if bound <= height {
            let edges = outside.filter(|&other| at_least(other) <= height);
            lowest[own as usize]
                .offer(edges.map(|it| self.edge(point, it)).fold(Edge::MISSING, Edge::min));
        }
        bound < f64::INFINITY
    }

    /// Adds each component's chosen edge. The order is strict, so the only cycle is one edge
    /// chosen from both ends.
    fn join(&mut self, chosen: &[Edge]) -> Result<()> {
        let sets = UnionFind::new(self.count)?;
        let component = &mut self.component;

        let taken = positions_where(chosen.len(), |chooser| {
            let edge = chosen[chooser];
            if edge == Edge::MISSING {
                return false;
            }
            let [a, b] = edge.ends.map(|end| component[end as usize]);
            let is_new = chooser == a as usize || chosen[a as usize] != edge;
            if is_new {
                sets.union(a, b);
            }
            is_new
        });
        self.edges.par_extend(
            taken.par_iter().with_min_len(GRAIN).map(|&chooser| chosen[chooser as usize]),
        );
        let (labels, count) = sets.into_labels(|_| true);
        component.par_iter_mut().with_min_len(4 * GRAIN).for_each(|it| *it = labels[*it as usize]);
        let mut sizes = vec![0; count];
        (0..)
            .zip(labels)
            .for_each(|(old, new)| sizes[new as usize] += self.sizes.get(old).unwrap_or(&1));
        (self.count, self.sizes) = (count, sizes);
        Ok(())
    }
}
