//! Nearest-neighbour and radius graphs, over points and over the rows that they came from.

mod copies;
mod knn;
mod radius;

pub use knn::Neighbors;
pub use radius::RadiusGraph;
