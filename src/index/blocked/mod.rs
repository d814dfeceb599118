//! Search in many dimensions, where boxes prune little, by blocked matrix products.
//!
//! The points are grouped into cells by k-means. Products in `f32` bound each distance, and only
//! the survivors are measured exactly. An exact search opens every cell that the triangle
//! inequality cannot rule out; an approximate one opens only the nearest cells.

mod block;
mod cells;
mod sieve;
mod sweep;

pub use cells::{Cells, spaced};
pub use sieve::{Groups, Sieve};
