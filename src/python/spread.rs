//! `Laplacian` and the forest's votes.

use numpy::prelude::*;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::arrays::{Floats, RowsArg, Table, slice};
use super::threads::run;
use crate::error::require_length;
use crate::{Examples, Forest, Laplacian};

#[pyclass(frozen, name = "Laplacian", module = "levelvote._core")]
pub struct PyLaplacian(Laplacian);

#[pymethods]
impl PyLaplacian {
    #[new]
    fn new(
        py: Python,
        ends: PyReadonlyArray2<i32>,
        weights: PyReadonlyArray1<f64>,
        leaks: PyReadonlyArray1<f64>,
    ) -> PyResult<Self> {
        require_length("ends of an edge", 2, ends.shape()[1])?;
        let ends = bytemuck::cast_slice(slice(&ends)?);
        let (weights, leaks) = (slice(&weights)?, slice(&leaks)?);
        Ok(Self(run(py, || Laplacian::new(ends, weights, leaks))?))
    }

    fn solve<'py>(&self, py: Python<'py>, values: PyReadonlyArray1<f64>) -> PyResult<Floats<'py>> {
        Ok(self.0.solve(slice(&values)?)?.into_pyarray(py))
    }

    fn spread<'py>(
        &self,
        py: Python<'py>,
        sources: PyReadonlyArray1<i32>,
        values: PyReadonlyArray2<f64>,
        targets: PyReadonlyArray1<i32>,
    ) -> PyResult<Table<'py, f64>> {
        let (sources, targets) = (unsigned(&sources)?, unsigned(&targets)?);
        let (width, values) = (values.shape()[1], slice(&values)?);
        let table = run(py, || self.0.spread(sources, values, width, targets))?;
        table.into_pyarray(py).reshape([targets.len(), width])
    }

    fn covariance<'py>(
        &self,
        py: Python<'py>,
        sources: PyReadonlyArray1<i32>,
        targets: PyReadonlyArray1<i32>,
    ) -> PyResult<Table<'py, f64>> {
        let (sources, targets) = (unsigned(&sources)?, unsigned(&targets)?);
        let table = run(py, || self.0.covariance(sources, targets))?;
        table.into_pyarray(py).reshape([targets.len(), sources.len()])
    }
}

#[pyfunction]
pub fn forest_votes<'py>(
    py: Python<'py>,
    rows: RowsArg,
    classes: PyReadonlyArray1<i32>,
    n_classes: usize,
    queries: RowsArg,
) -> PyResult<(Table<'py, f64>, Table<'py, f64>)> {
    let (rows, classes, queries) = (rows.borrow()?, unsigned(&classes)?, queries.borrow()?);
    let (votes, held_out) = run(py, || {
        let forest = Forest::grow(Examples { rows: rows.check()?, classes, n_classes })?;
        Ok((forest.votes(queries.check()?)?, forest.held_out_votes()))
    })?;
    let table = |values: Vec<f64>| {
        let shape = [values.len() / n_classes, n_classes];
        values.into_pyarray(py).reshape(shape)
    };
    Ok((table(votes)?, table(held_out)?))
}

fn unsigned<'a>(ids: &'a PyReadonlyArray1<i32>) -> PyResult<&'a [u32]> {
    Ok(bytemuck::cast_slice(slice(ids)?))
}
