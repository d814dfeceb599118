//! How work runs: on which vector instructions, into which memory, and until when.

pub mod gather;
pub mod interrupt;
pub mod memory;
pub mod simd;
pub mod slots;
pub mod sort;

/// The fewest cheap items worth handing to another thread.
pub const GRAIN: usize = 4096;
