//! `Laplacian` and the forest's votes.

use numpy::prelude::*;
use pyo3::prelude::*;

use super::arrays::{Floats, ListArg, RowsArg, Table, TableArg};
use super::threads::run;
use crate::error::require_length;
use crate::runtime::memory::require_memory;
use crate::{Examples, Forest, Laplacian};

#[pyclass(frozen, name = "Laplacian", module = "levelvote._core")]
pub struct PyLaplacian(Laplacian);

#[pymethods]
impl PyLaplacian {
    #[new]
    fn new(
        py: Python,
        ends: TableArg<i32>,
        weights: ListArg<f64>,
        leaks: ListArg<f64>,
    ) -> PyResult<Self> {
        require_length("ends of an edge", 2, ends.width())?;
        let ends = bytemuck::cast_slice(ends.values());
        let (weights, leaks) = (weights.values(), leaks.values());
        Ok(Self(run(py, || Laplacian::new(ends, weights, leaks))?))
    }

    fn solve<'py>(&self, py: Python<'py>, values: ListArg<f64>) -> PyResult<Floats<'py>> {
        Ok(self.0.solve(values.values())?.into_pyarray(py))
    }

    fn spread<'py>(
        &self,
        py: Python<'py>,
        sources: ListArg<i32>,
        values: TableArg<f64>,
        targets: ListArg<i32>,
    ) -> PyResult<Table<'py, f64>> {
        let (sources, targets) = (sources.unsigned(), targets.unsigned());
        let (width, values) = (values.width(), values.values());
        let table = run(py, || self.0.spread(sources, values, width, targets))?;
        table.into_pyarray(py).reshape([targets.len(), width])
    }

    fn covariance<'py>(
        &self,
        py: Python<'py>,
        sources: ListArg<i32>,
        targets: ListArg<i32>,
    ) -> PyResult<Table<'py, f64>> {
        let (sources, targets) = (sources.unsigned(), targets.unsigned());
        let table = run(py, || self.0.covariance(sources, targets))?;
        table.into_pyarray(py).reshape([targets.len(), sources.len()])
    }
}

#[pyfunction]
pub fn forest_votes<'py>(
    py: Python<'py>,
    rows: RowsArg,
    classes: ListArg<i32>,
    n_classes: usize,
    queries: RowsArg,
) -> PyResult<(Table<'py, f64>, Table<'py, f64>)> {
    let (rows, classes, queries) = (rows.borrow(), classes.unsigned(), queries.borrow());
    let (votes, held_out) = run(py, || {
        let (rows, queries) = (rows.check()?, queries.check()?);
        require_memory(rows.len() + queries.len() + 64, n_classes.saturating_mul(8))?;
        let forest = Forest::grow(Examples { rows, classes, n_classes })?;
        Ok((forest.votes(queries)?, forest.held_out_votes()))
    })?;
    let table = |values: Vec<f64>| {
        let shape = [values.len() / n_classes, n_classes];
        values.into_pyarray(py).reshape(shape)
    };
    Ok((table(votes)?, table(held_out)?))
}
