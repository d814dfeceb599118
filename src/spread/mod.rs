//! The loops behind the spreading of votes: a solver for graphs, and a forest for the labels.

mod elimination;
mod forest;
mod laplacian;

pub use forest::{Examples, Forest, Grown, Growth};
pub use laplacian::Laplacian;

/// A number in [0, 1) that looks random but is fixed by its two keys, whatever the thread.
pub(crate) fn draw(first: usize, second: usize) -> f64 {
    // SplitMix64's output function.
    let mut bits = ((first as u64) << 32 ^ second as u64).wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ bits >> 31) >> 11) as f64 / (1u64 << 53) as f64
}
