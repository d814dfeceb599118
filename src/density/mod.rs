//! Kernel and nearest-neighbour estimates of the density.

mod core_distance;
mod kernel;
mod moments;
mod sum;
mod swept;

pub use kernel::Kernel;
pub(crate) use moments::Moments;
