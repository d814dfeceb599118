//! Exact nearest neighbours in the k-d tree.

use fearless_simd::{prelude::*, u64x8};

use super::neighbor::{Neighbor, Sink};
use super::packet::{Packet, Stack, Visitor};
use super::queries::Search;
use super::tree::MAX_LEAF;
use crate::runtime::simd::{LANES, Lanes, bits, each_bit};

/// The most neighbours that are kept sorted in vectors.
const FEW: usize = 64;

/// The k nearest within `max_squared`, in order; or with k = `usize::MAX`, all in no order.
pub struct Nearest<'a> {
    pub k: usize,
    pub max_squared: f64,
    pub sink: Sink<'a>,
}

type Found = [Vec<Neighbor>; LANES];

impl Search for Nearest<'_> {
    type Scratch = Found;

    #[inline(always)]
    fn run<S: Simd, const D: usize>(
        &self,
        packet: &Packet<S, D>,
        stack: &mut Stack<S>,
        found: &mut Found,
    ) {
        let own = Lanes::from_fn(packet.simd, |lane| packet.points[lane].into());
        let mut unsettled = u8::MAX >> (LANES - packet.len);
        let mut max_squared = packet.splat(self.max_squared);
        if self.k <= FEW {
            let mut vectors = std::mem::take(&mut stack.vectors);
            let mut top = TopK::new(packet, self.k, max_squared, own, &mut vectors);
            packet.walk(stack, &mut top);
            max_squared = top.max_squared;
            let tied = top.tied();
            for lane in each_bit(unsettled & !tied) {
                top.read(packet, lane, &mut found[lane]);
                (self.sink)(packet.slots[lane] as usize, &mut found[lane]);
            }
            unsettled &= tied;
            stack.vectors = vectors;
        }
        if unsettled == 0 {
            return;
        }
        each_bit(!unsettled).for_each(|lane| max_squared[lane] = -1.0);
        found.iter_mut().for_each(Vec::clear);
        packet.walk(stack, &mut Lists { k: self.k, max_squared, own, found });
        for lane in each_bit(unsettled) {
            let found = &mut found[lane];
            if self.k < usize::MAX {
                found.sort_unstable_by_key(Neighbor::key);
                found.truncate(self.k);
            }
            (self.sink)(packet.slots[lane] as usize, found);
        }
    }
}

/// Keeps the best few in sorted vectors. A key is a squared distance whose last bits are replaced
/// by the point's number, so an insertion takes only minima and maxima.
struct TopK<'a, S: Simd> {
    k: usize,
    /// The best k, then the runner-up.
    best: &'a mut [Lanes<S>],
    waiting: &'a mut [Lanes<S>; MAX_LEAF],
    n_waiting: usize,
    point_bits: u64,
    own: Lanes<S>,
    max_squared: Lanes<S>,
}

const EMPTY: f64 = f64::MAX;

impl<'a, S: Simd> TopK<'a, S> {
    #[inline(always)]
    fn new<const D: usize>(
        packet: &Packet<S, D>,
        k: usize,
        max_squared: Lanes<S>,
        own: Lanes<S>,
        vectors: &'a mut Vec<Lanes<S>>,
    ) -> Self {
        vectors.resize(MAX_LEAF + k + 1, packet.splat(EMPTY));
        let (waiting, best) = vectors.split_first_chunk_mut().expect("it was just sized");
        best.fill(packet.splat(EMPTY));
        let point_bits = (packet.index.n_points() as u64).next_power_of_two() - 1;
        Self { k, best, waiting, n_waiting: 0, point_bits, own, max_squared }
    }

    /// The largest distance that a key may stand for.
    #[inline(always)]
    fn ceiling(&self, key: Lanes<S>) -> Lanes<S> {
        (key.bitcast::<u64x8<S>>() | self.point_bits).bitcast()
    }

    /// The lanes whose keys are too coarse to tell the last neighbour from the runner-up.
    #[inline(always)]
    fn tied(&self) -> u8 {
        let runner_up = self.best[self.k];
        bits(runner_up.simd_le(self.ceiling(self.best[self.k - 1])) & runner_up.simd_lt(EMPTY))
    }

    #[inline(always)]
    fn read<const D: usize>(&self, packet: &Packet<S, D>, lane: usize, found: &mut Vec<Neighbor>) {
        let columns = packet.columns();
        found.clear();
        for key in self.best[..self.k].iter().map(|keys| keys[lane]).take_while(|&key| key < EMPTY)
        {
            let point = (key.to_bits() & self.point_bits) as u32;
            let query = columns.iter().map(|column| column[lane]);
            let squared = packet.index.tree.squared_from::<D>(query, point);
            found.push(Neighbor { squared, point });
        }
        if !found.is_sorted_by(|a, b| a.squared < b.squared) {
            found.sort_unstable_by_key(Neighbor::key);
        }
    }
}

impl<S: Simd> Visitor<S> for TopK<'_, S> {
    #[inline(always)]
    fn max_squared(&self) -> Lanes<S> {
        self.max_squared
    }

    #[inline(always)]
    fn visit_point(&mut self, point: usize, distance: Lanes<S>) {
        let near = distance.simd_le(self.max_squared) & self.own.simd_ne(f64::from(point as u32));
        let key = (distance.bitcast::<u64x8<S>>() & !self.point_bits | point as u64).bitcast();
        self.waiting[self.n_waiting % MAX_LEAF] =
            near.select(key, Lanes::splat(distance.simd, EMPTY));
        self.n_waiting += usize::from(near.any_true());
    }

    #[inline(always)]
    fn finish_leaf(&mut self) {
        let (pairs, odd) = self.waiting[..self.n_waiting].as_chunks();
        let best = &mut self.best[..=self.k];
        // Two keys go in on one pass, which halves the loads and stores.
        for &[a, b] in pairs {
            let (low, high) = (a.min(b), a.max(b));
            let mut before = [Lanes::splat(a.simd, 0.0); 2];
            for slot in best.iter_mut() {
                let held = *slot;
                *slot = held.min(before[0].max(low)).min(before[1].max(high));
                before = [held, before[0]];
            }
        }
        for &(mut key) in odd {
            for slot in best.iter_mut() {
                (*slot, key) = (slot.min(key), slot.max(key));
            }
        }
        self.n_waiting = 0;
        self.max_squared = self.max_squared.min(self.ceiling(self.best[self.k - 1]));
    }
}

/// Keeps a list for each lane, and cuts it back to the best k when it is twice as long.
struct Lists<'a, S: Simd> {
    k: usize,
    max_squared: Lanes<S>,
    own: Lanes<S>,
    found: &'a mut Found,
}

impl<S: Simd> Visitor<S> for Lists<'_, S> {
    #[inline(always)]
    fn max_squared(&self) -> Lanes<S> {
        self.max_squared
    }

    #[inline(always)]
    fn visit_point(&mut self, point: usize, distance: Lanes<S>) {
        let point = point as u32;
        for lane in
            each_bit(bits(distance.simd_le(self.max_squared) & self.own.simd_ne(f64::from(point))))
        {
            let list = &mut self.found[lane];
            list.push(Neighbor { squared: distance[lane], point });
            if list.len() / 2 >= self.k {
                self.max_squared[lane] =
                    list.select_nth_unstable_by_key(self.k - 1, Neighbor::key).1.squared;
                list.truncate(self.k);
            }
        }
    }
}
