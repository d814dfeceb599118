//! An inverted file (Jégou, Douze and Schmid, 2011), for data in which boxes prune little.
//!
//! The points are grouped into cells by k-means, and their offsets from the cell's centre are
//! quantised to 16-bit integers. Blocked matrix products of those bound each distance, and only
//! what the bounds leave open is measured. An exact search opens every cell that the triangle
//! inequality cannot rule out; an approximate one opens only the nearest cells.

mod block;
mod bounds;
mod cells;
mod nearest;
mod products;
mod scan;

pub use cells::{Cells, spaced};
pub use nearest::{CellNearest, Groups, sole_group};
pub use products::WIDTH;
pub use scan::{CellVisitor, EXACT, Hits, Panel, Query};
