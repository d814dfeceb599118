#![doc = include_str!("../docs/rust.md")]

mod components;
mod density;
mod embedding;
mod error;
mod graph;
mod index;
mod points;
#[cfg(feature = "python")]
mod python;
mod real;
#[cfg(feature = "python")]
mod rows;
mod runtime;
mod spread;
mod tree;

pub use components::ClusterSummary;
pub use density::Kernel;
pub use embedding::Embedding;
pub use error::{Error, Result};
pub use graph::{Neighbors, RadiusGraph};
pub use index::{Index, Queries, WIDE};
pub use points::{MAX_COORDINATE, MAX_ROWS, NONE, Rows};
pub use runtime::simd::vector_level;
pub use spread::{Examples, Forest, Grown, Growth, Laplacian};
pub use tree::{Accuracy, Branches, ClusterTree, Hierarchy};
