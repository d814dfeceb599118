//! `Laplacian` and the forest.

use numpy::prelude::*;
use pyo3::prelude::*;

use super::arrays::{Floats, Ids, ListArg, RowsArg, Table, TableArg, ids};
use super::threads::run;
use crate::error::require_length;
use crate::{Examples, Forest, Growth, Laplacian};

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
#[allow(clippy::too_many_arguments, reason = "they are the fields of `Examples` and `Growth`")]
pub fn grow_forest<'py>(
    py: Python<'py>,
    rows: RowsArg,
    classes: ListArg<i32>,
    weights: ListArg<f64>,
    n_classes: usize,
    rounds: usize,
    tries: usize,
    chances: ListArg<f64>,
) -> PyResult<(Ids<'py>, Table<'py, i32>, Floats<'py>, Table<'py, f64>)> {
    let (rows, classes, weights) = (rows.borrow(), classes.unsigned(), weights.values());
    let growth = Growth { rounds, tries, chances: chances.values() };
    let grown = run(py, || {
        Forest::grow(Examples { rows: rows.check()?, classes, weights, n_classes }, growth)
    })?;
    Ok((
        ids(py, grown.roots),
        ids(py, grown.nodes.into_flattened()).reshape([grown.thresholds.len(), 2])?,
        grown.thresholds.into_pyarray(py),
        grown.held_out_votes.into_pyarray(py).reshape([classes.len(), n_classes])?,
    ))
}

#[pyfunction]
pub fn forest_votes<'py>(
    py: Python<'py>,
    roots: ListArg<i32>,
    nodes: TableArg<i32>,
    thresholds: ListArg<f64>,
    n_classes: usize,
    rows: RowsArg,
) -> PyResult<Table<'py, f64>> {
    require_length("numbers of a node", 2, nodes.width())?;
    let (nodes, rows) = (bytemuck::cast_slice(nodes.values()), rows.borrow());
    let forest = Forest { roots: roots.unsigned(), nodes, thresholds: thresholds.values() };
    let votes = run(py, || forest.votes(rows.check()?, n_classes))?;
    let shape = [votes.len() / n_classes, n_classes];
    votes.into_pyarray(py).reshape(shape)
}
