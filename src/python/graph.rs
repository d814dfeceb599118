//! Graphs over rows.

use numpy::prelude::*;
use pyo3::prelude::*;

use super::arrays::{Floats, Ids, RowsArg, Table, ids};
use super::threads::run;
use crate::{Neighbors, RadiusGraph};

pub type Tables<'py> = (Table<'py, f64>, Table<'py, i32>);

pub fn tables(py: Python<'_>, found: Neighbors, k: usize) -> PyResult<Tables<'_>> {
    let shape = [found.indices.len() / k, k];
    Ok((found.distances.into_pyarray(py).reshape(shape)?, ids(py, found.indices).reshape(shape)?))
}

#[pyfunction]
pub fn kneighbors<'py>(py: Python<'py>, rows: RowsArg, k: usize) -> PyResult<Tables<'py>> {
    let rows = rows.borrow();
    tables(py, run(py, || Neighbors::of_rows(rows.check()?, k))?, k)
}

#[pyfunction]
pub fn radius_graph<'py>(
    py: Python<'py>,
    rows: RowsArg,
    radius: f64,
    max_entries: u64,
) -> PyResult<(Floats<'py>, Ids<'py>, Ids<'py>)> {
    let rows = rows.borrow();
    let graph = run(py, || RadiusGraph::of_rows(rows.check()?, radius, max_entries))?;
    Ok((graph.distances.into_pyarray(py), ids(py, graph.indices), ids(py, graph.starts)))
}
