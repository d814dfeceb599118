//! Edges in a strict order, which makes the spanning tree unique.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use crate::NONE;

/// Non-negative floats are held as their bits, which sort in the same way.
///
/// Mutual reachability gives many equal heights. Length breaks those ties, so that the tree
/// survives a rotation of the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Zeroable)]
pub struct Edge {
    height: u64,
    length: u64,
    pub ends: [u32; 2],
}

impl Edge {
    pub const MISSING: Self = Self { height: f64::MAX.to_bits(), length: 0, ends: [NONE; 2] };

    /// The length and the cores are squared.
    #[inline(always)]
    pub fn new(a: u32, b: u32, length: f64, cores: &[f64]) -> Self {
        let length = length.to_bits();
        let height = length.max(cores[a as usize].to_bits()).max(cores[b as usize].to_bits());
        Self { height, length, ends: [a.min(b), a.max(b)] }
    }

    #[inline(always)]
    pub fn squared_height(&self) -> f64 {
        f64::from_bits(self.height)
    }
}

/// The lowest edge offered so far, by any thread.
pub struct Lowest {
    /// A copy of the edge's height, which turns most offers away without the lock.
    height: AtomicU64,
    edge: Mutex<Edge>,
}

impl Lowest {
    pub fn new() -> Self {
        Self { height: Edge::MISSING.height.into(), edge: Edge::MISSING.into() }
    }

    /// Turns away every edge that has a height.
    pub fn closed() -> Self {
        Self { height: 0.into(), ..Self::new() }
    }

    #[inline(always)]
    pub fn squared_height(&self) -> f64 {
        f64::from_bits(self.height.load(Relaxed))
    }

    #[inline]
    pub fn offer(&self, edge: Edge) {
        if edge.height <= self.height.load(Relaxed) {
            let mut held = self.edge.lock().unwrap_or_else(PoisonError::into_inner);
            *held = edge.min(*held);
            self.height.store(held.height, Relaxed);
        }
    }

    pub fn into_edge(self) -> Edge {
        self.edge.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
