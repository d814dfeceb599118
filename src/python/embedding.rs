//! The neighbour embedding.

use numpy::prelude::*;
use pyo3::prelude::*;

use super::arrays::{Table, TableArg};
use super::threads::run;
use crate::Embedding;
use crate::error::require;
use crate::runtime::memory::zeroed;

#[pyfunction]
pub fn embed<'py>(
    py: Python<'py>,
    neighbors: TableArg<i32>,
    start: TableArg<f32>,
    repulsion: f32,
    epochs: usize,
) -> PyResult<Table<'py, f32>> {
    let (dim, mut positions) = (start.width(), zeroed(start.values().len())?);
    positions.copy_from_slice(start.values());
    require(dim == 2 || dim == 4, "the embedding's dimension", "2 or 4", dim as f64)?;
    let neighbors = bytemuck::cast_slice(neighbors.values());
    let embedding = Embedding { repulsion, epochs };
    run(py, || match dim {
        2 => embedding.run::<2>(neighbors, positions.as_chunks_mut().0),
        _ => embedding.run::<4>(neighbors, positions.as_chunks_mut().0),
    })?;
    let shape = [positions.len() / dim, dim];
    positions.into_pyarray(py).reshape(shape)
}
