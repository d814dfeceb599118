//! `Hierarchy`, with the same methods as in Rust.

use numpy::prelude::*;
use pyo3::prelude::*;

use super::arrays::{Floats, Ids, ListArg, Table, TableArg, ids, view};
use super::threads::run;
use crate::Hierarchy;
use crate::error::require_length;

#[pyclass(frozen, name = "Hierarchy", module = "levelvote._core")]
pub struct PyHierarchy(pub Hierarchy);

#[pymethods]
impl PyHierarchy {
    #[new]
    fn restore(
        children: TableArg<i32>,
        heights: ListArg<f64>,
        weights: ListArg<f64>,
    ) -> PyResult<Self> {
        require_length("children of a merge", 2, children.width())?;
        let children = bytemuck::cast_slice(children.values()).to_vec();
        Ok(Self(Hierarchy::restore(children, heights.values().to_vec(), weights.values())?))
    }

    fn __getnewargs__<'py>(this: &Bound<'py, Self>) -> (Table<'py, i32>, Floats<'py>, Floats<'py>) {
        let weights = view(this, |Self(tree)| (tree.n_points(), &tree.sizes()[..tree.n_points()]));
        (Self::children(this), Self::heights(this), weights)
    }

    #[getter]
    fn children<'py>(this: &Bound<'py, Self>) -> Table<'py, i32> {
        view(this, |Self(tree)| ([tree.children().len(), 2], bytemuck::cast_slice(tree.children())))
    }

    #[getter]
    fn heights<'py>(this: &Bound<'py, Self>) -> Floats<'py> {
        view(this, |Self(tree)| (tree.heights().len(), tree.heights()))
    }

    #[getter]
    fn sizes<'py>(this: &Bound<'py, Self>) -> Floats<'py> {
        view(this, |Self(tree)| (tree.sizes().len(), tree.sizes()))
    }

    fn runt_sizes<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        Ok(run(py, || Ok(self.0.runt_sizes()))?.into_pyarray(py))
    }

    fn cut<'py>(&self, py: Python<'py>, height: f64) -> Ids<'py> {
        ids(py, py.detach(|| self.0.cut(height)))
    }

    fn branches<'py>(&self, py: Python<'py>, min_runt_size: f64) -> (Ids<'py>, Ids<'py>, Ids<'py>) {
        let branches = py.detach(|| self.0.branches(min_runt_size));
        (ids(py, branches.of_point), ids(py, branches.parents), ids(py, branches.tops))
    }

    fn ordering<'py>(&self, py: Python<'py>) -> (Ids<'py>, Floats<'py>) {
        let (order, heights) = py.detach(|| self.0.ordering());
        (ids(py, order), heights.into_pyarray(py))
    }
}
