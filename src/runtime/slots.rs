//! An output array that threads fill in any order.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed};

use bytemuck::Zeroable;

use super::memory::zeroed;
use crate::Result;

const CACHE_LINE: usize = 64;

/// A value with an atomic twin. Relaxed stores compile to plain ones, so sharing costs nothing.
pub trait Shareable: Copy {
    type Cell: Zeroable + Sync;
    fn store(self, cell: &Self::Cell);
    fn load(cell: &Self::Cell) -> Self;
    fn take(cell: Self::Cell) -> Self;
}

macro_rules! shareable {
    ($($value:ty => $cell:ty),*) => {$(
        impl Shareable for $value {
            type Cell = $cell;
            #[inline(always)]
            fn store(self, cell: &$cell) {
                cell.store(bytemuck::cast(self), Relaxed);
            }
            #[inline(always)]
            fn load(cell: &$cell) -> Self {
                bytemuck::cast(cell.load(Relaxed))
            }
            #[inline(always)]
            fn take(cell: $cell) -> Self {
                bytemuck::cast(cell.into_inner())
            }
        }
    )*};
}
shareable!(f64 => AtomicU64, u64 => AtomicU64, u32 => AtomicU32, u8 => AtomicU8);

pub struct Slots<T: Shareable>(Vec<T::Cell>);

impl<T: Shareable> Slots<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        zeroed(len).map(Self)
    }

    #[inline(always)]
    pub fn set(&self, slot: usize, value: T) {
        value.store(&self.0[slot]);
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> T {
        T::load(&self.0[slot])
    }

    /// Starts to fetch slots that will soon be set. A store that misses the cache stalls the rest.
    #[inline(always)]
    pub fn prefetch(&self, slots: Range<usize>) {
        let cells = &self.0[slots];
        for cell in cells.iter().step_by(CACHE_LINE / size_of::<T>()).chain(cells.last()) {
            prefetch(cell);
        }
    }

    /// Reuses the allocation.
    pub fn into_vec(self) -> Vec<T> {
        self.0.into_iter().map(T::take).collect()
    }
}

impl Slots<u64> {
    /// Keeps the greatest value that any thread offers.
    #[inline(always)]
    pub fn raise(&self, slot: usize, value: u64) {
        if value > self.get(slot) {
            self.0[slot].fetch_max(value, Relaxed);
        }
    }
}

#[inline(always)]
fn prefetch<T>(_place: &T) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has this instruction, and it reads and writes nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(_place).cast()) };
    }
}
