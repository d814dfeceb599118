//! Passes over all rows that the Python package would otherwise make in NumPy.

pub mod anchors;
pub mod groups;
pub mod scaling;
pub mod view;
