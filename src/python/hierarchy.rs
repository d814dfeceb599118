//! `Hierarchy`, with the same methods as in Rust.

use numpy::prelude::*;
use pyo3::prelude::*;

use super::arrays::{Floats, Ids, ListArg, Table, TableArg, ids, view};
use super::threads::run;
use crate::Hierarchy;
use crate::error::require_length;
use crate::runtime::memory::require_memory;

#[pyclass(frozen, name = "Hierarchy", module = "levelvote._core")]
pub struct PyHierarchy(pub Hierarchy);

impl PyHierarchy {
    /// Runs one of the methods that cannot fail, but for the arrays that it builds.
    fn compute<T: Send>(
        &self,
        py: Python,
        method: impl FnOnce(&Hierarchy) -> T + Send,
    ) -> PyResult<T> {
        run(py, || require_memory(self.0.n_points(), 48).map(|()| method(&self.0)))
    }
}

#[pymethods]
impl PyHierarchy {
    #[new]
    fn restore(
        children: TableArg<i32>,
        heights: ListArg<f64>,
        weights: ListArg<f64>,
    ) -> PyResult<Self> {
        require_length("children of a merge", 2, children.width())?;
        require_memory(children.values().len() + 2 * heights.values().len(), 4)?;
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
        Ok(self.compute(py, Hierarchy::runt_sizes)?.into_pyarray(py))
    }

    fn merge_heights<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        Ok(run(py, || self.0.merge_heights())?.into_pyarray(py))
    }

    fn cut<'py>(&self, py: Python<'py>, height: f64) -> PyResult<Ids<'py>> {
        Ok(ids(py, self.compute(py, |tree| tree.cut(height))?))
    }

    fn branches<'py>(
        &self,
        py: Python<'py>,
        min_runt_size: f64,
    ) -> PyResult<(Ids<'py>, Ids<'py>, Ids<'py>)> {
        let branches = self.compute(py, |tree| tree.branches(min_runt_size))?;
        Ok((ids(py, branches.of_point), ids(py, branches.parents), ids(py, branches.tops)))
    }

    fn ordering<'py>(&self, py: Python<'py>) -> PyResult<(Ids<'py>, Floats<'py>)> {
        let (order, heights) = self.compute(py, Hierarchy::ordering)?;
        Ok((ids(py, order), heights.into_pyarray(py)))
    }
}
