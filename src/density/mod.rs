//! Kernel and nearest-neighbour estimates of the density.

mod cells;
mod core_distance;
mod kernel;
mod sum;

pub use kernel::Kernel;
