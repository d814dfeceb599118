//! Search in many dimensions, where boxes prune little, by blocked matrix products.
//!
//! The points are grouped into cells by k-means. Products of 16-bit integers bound each distance,
//! and only what the bounds leave open is measured. An exact search opens every cell that the
//! triangle inequality cannot rule out; an approximate one opens only the nearest cells.

mod block;
mod cells;
mod gauge;
mod products;
mod sieve;
mod sweep;

pub use cells::{Cells, spaced};
pub use products::WIDTH;
pub use sieve::{Groups, Sieve, sole_group};
pub use sweep::{Catch, Hits, Panel, Probe};
