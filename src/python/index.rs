//! `Index`, with the same methods as in Rust.

use numpy::PyArray1;
use numpy::prelude::*;
use pyo3::prelude::*;

use super::arrays::{Floats, Ids, ListArg, QueriesArg, RowsArg, Table, ask, ids, view};
use super::graph::{Tables, tables};
use super::hierarchy::PyHierarchy;
use super::threads::run;
use crate::real::{Precision, Real, either};
use crate::runtime::memory::require_memory;
use crate::{Accuracy, Index};

#[pyclass(frozen, name = "Index", module = "levelvote._core")]
pub struct PyIndex(pub Index);

#[pymethods]
impl PyIndex {
    #[new]
    fn restore(py: Python, points: RowsArg, weights: ListArg<f64>) -> PyResult<Self> {
        let (points, weights) = (points.borrow(), weights.values());
        run(py, || Index::restore(points.check()?, weights)).map(Self)
    }

    fn __getnewargs__<'py>(this: &Bound<'py, Self>) -> (Bound<'py, PyAny>, Floats<'py>) {
        (Self::points(this), Self::weights(this))
    }

    #[staticmethod]
    #[pyo3(signature = (rows, weights=None))]
    fn build<'py>(
        py: Python<'py>,
        rows: RowsArg,
        weights: Option<ListArg<f64>>,
    ) -> PyResult<(Self, Ids<'py>)> {
        let (rows, weights) = (rows.borrow(), weights.as_ref().map(ListArg::values));
        let (index, point_of_row) = run(py, || Index::build(rows.check()?, weights))?;
        Ok((Self(index), ids(py, point_of_row)))
    }

    #[getter]
    fn points<'py>(this: &Bound<'py, Self>) -> Bound<'py, PyAny> {
        let index = &this.get().0;
        let shape = [index.n_points(), index.dim()];
        match index.tree.values() {
            Precision::Single(_) => {
                view(this, |Self(index)| (shape, stored::<f32>(index))).into_any()
            }
            Precision::Double(_) => {
                view(this, |Self(index)| (shape, stored::<f64>(index))).into_any()
            }
        }
    }

    #[getter]
    fn weights<'py>(this: &Bound<'py, Self>) -> Floats<'py> {
        view(this, |Self(index)| (index.n_points(), index.weights()))
    }

    fn __len__(&self) -> usize {
        self.0.n_points()
    }

    fn weighted(&self, py: Python, weights: ListArg<f64>) -> PyResult<Self> {
        let weights = weights.values();
        require_memory(weights.len(), 8)?;
        run(py, || self.0.weighted(weights.to_vec())).map(Self)
    }

    #[pyo3(signature = (k, queries=None, radius=f64::INFINITY))]
    fn nearest<'py>(
        &self,
        py: Python<'py>,
        k: usize,
        queries: Option<QueriesArg>,
        radius: f64,
    ) -> PyResult<Tables<'py>> {
        tables(py, ask(py, queries, |queries| self.0.nearest(queries, k, radius))?, k)
    }

    #[pyo3(signature = (weight, queries=None))]
    fn core_distances<'py>(
        &self,
        py: Python<'py>,
        weight: f64,
        queries: Option<QueriesArg>,
    ) -> PyResult<Floats<'py>> {
        Ok(ask(py, queries, |queries| self.0.core_distances(queries, weight))?.into_pyarray(py))
    }

    #[pyo3(signature = (radius, weight, queries=None))]
    fn holds<'py>(
        &self,
        py: Python<'py>,
        radius: f64,
        weight: f64,
        queries: Option<QueriesArg>,
    ) -> PyResult<Bound<'py, PyArray1<bool>>> {
        Ok(ask(py, queries, |queries| self.0.holds(queries, radius, weight))?.into_pyarray(py))
    }

    #[pyo3(signature = (bandwidth, kernel, queries=None, rtol=1e-6))]
    fn log_density<'py>(
        &self,
        py: Python<'py>,
        bandwidth: f64,
        kernel: &str,
        queries: Option<QueriesArg>,
        rtol: f64,
    ) -> PyResult<Floats<'py>> {
        let job =
            |queries: crate::Queries| self.0.log_density(queries, kernel.parse()?, bandwidth, rtol);
        Ok(ask(py, queries, job)?.into_pyarray(py))
    }

    fn components<'py>(&self, py: Python<'py>, radius: f64) -> PyResult<Ids<'py>> {
        Ok(ids(py, run(py, || self.0.components(radius))?))
    }

    fn dbscan<'py>(&self, py: Python<'py>, eps: f64, min_weight: f64) -> PyResult<Ids<'py>> {
        Ok(ids(py, run(py, || self.0.dbscan(eps, min_weight))?))
    }

    fn cluster_summary<'py>(
        &self,
        py: Python<'py>,
        clusters: ListArg<i32>,
        density: ListArg<f64>,
    ) -> PyResult<(Floats<'py>, Ids<'py>)> {
        let (clusters, density) = (bytemuck::cast_slice(clusters.values()), density.values());
        let summary = py.detach(|| self.0.cluster_summary(clusters, density))?;
        Ok((summary.sizes.into_pyarray(py), ids(py, summary.peaks)))
    }

    #[pyo3(signature = (n_neighbors, approximate=false))]
    fn cluster_tree<'py>(
        &self,
        py: Python<'py>,
        n_neighbors: usize,
        approximate: bool,
    ) -> PyResult<(PyHierarchy, Floats<'py>, Table<'py, i32>, Table<'py, i32>)> {
        let accuracy = if approximate { Accuracy::Approximate } else { Accuracy::Exact };
        let tree = run(py, || self.0.cluster_tree(n_neighbors, accuracy))?;
        let shape = [self.0.n_points(), tree.neighbors.len() / self.0.n_points()];
        let neighbors = ids(py, tree.neighbors).reshape(shape)?;
        let edges = ids(py, tree.edges.into_flattened()).reshape([shape[0] - 1, 2])?;
        Ok((PyHierarchy(tree.hierarchy), tree.core_distances.into_pyarray(py), neighbors, edges))
    }
}

/// The coordinates, of the type that they are known to have.
fn stored<T: Real>(index: &Index) -> &[T] {
    either!(index.tree.values(), |values| bytemuck::cast_slice(values))
}
