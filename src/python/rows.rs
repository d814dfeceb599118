//! The passes over rows.

use numpy::prelude::*;
use pyo3::prelude::*;

use super::arrays::{Floats, Ids, ListArg, RowsArg, Table, TableArg, ids};
use super::index::PyIndex;
use super::threads::run;
use crate::rows::anchors::Anchors;
use crate::rows::view::{self, View};
use crate::rows::{groups, scaling};

/// Any object with these attributes.
#[derive(FromPyObject)]
pub struct ViewArg<'py> {
    centre: ListArg<'py, f64>,
    scale: ListArg<'py, f64>,
    compress: bool,
    axes: Option<TableArg<'py, f64>>,
}

impl ViewArg<'_> {
    fn borrow(&self) -> View<'_> {
        let (centre, scale) = (self.centre.values(), self.scale.values());
        let axes = self.axes.as_ref().map(|axes| (axes.values(), axes.width()));
        View { centre, scale, compress: self.compress, axes }
    }
}

/// Any object with these attributes.
#[derive(FromPyObject)]
pub struct AnchorsArg<'py> {
    landmarks: TableArg<'py, i32>,
    weights: TableArg<'py, f32>,
    chosen: Option<ListArg<'py, i32>>,
}

impl AnchorsArg<'_> {
    fn borrow(&self) -> Anchors<'_> {
        Anchors {
            landmarks: bytemuck::cast_slice(self.landmarks.values()),
            weights: self.weights.values(),
            k: self.landmarks.width(),
            chosen: self.chosen.as_ref().map(ListArg::unsigned),
        }
    }
}

fn table<T: numpy::Element>(
    py: Python<'_>,
    values: Vec<T>,
    width: usize,
) -> PyResult<Table<'_, T>> {
    let shape = [values.len() / width, width];
    values.into_pyarray(py).reshape(shape)
}

#[pyfunction]
pub fn project<'py>(py: Python<'py>, rows: RowsArg, view: ViewArg) -> PyResult<Table<'py, f64>> {
    let (rows, views) = (rows.borrow(), [view.borrow()]);
    let (values, width) = run(py, || {
        let rows = rows.check()?;
        Ok((view::project(rows, &views)?, view::width(rows.dim(), &views)?))
    })?;
    table(py, values, width)
}

#[pyfunction]
pub fn find_anchors<'py>(
    py: Python<'py>,
    landmarks: &PyIndex,
    rows: RowsArg,
    views: Vec<ViewArg>,
    k: usize,
) -> PyResult<(Table<'py, i32>, Table<'py, f32>)> {
    let (rows, views): (_, Vec<_>) = (rows.borrow(), views.iter().map(ViewArg::borrow).collect());
    let (anchors, weights) = run(py, || landmarks.0.anchors(rows.check()?, &views, k))?;
    Ok((table(py, bytemuck::cast_vec(anchors), k)?, table(py, weights, k)?))
}

#[pyfunction]
pub fn longest_steps<'py>(py: Python<'py>, index: &PyIndex, count: usize) -> PyResult<Ids<'py>> {
    Ok(ids(py, run(py, || Ok(index.0.longest_steps(count)))?))
}

#[pyfunction]
pub fn interpolate<'py>(
    py: Python<'py>,
    anchors: AnchorsArg,
    values: TableArg<f64>,
) -> PyResult<Table<'py, f64>> {
    let (anchors, width, values) = (anchors.borrow(), values.width(), values.values());
    table(py, run(py, || anchors.interpolate(values, width))?, width)
}

#[pyfunction]
pub fn interpolate_argmax<'py>(
    py: Python<'py>,
    anchors: AnchorsArg,
    values: TableArg<f64>,
    leaders: ListArg<i32>,
) -> PyResult<Ids<'py>> {
    let (anchors, leaders) = (anchors.borrow(), leaders.unsigned());
    let (width, values) = (values.width(), values.values());
    Ok(ids(py, run(py, || anchors.argmax(values, width, leaders))?))
}

#[pyfunction]
pub fn gather<'py>(
    py: Python<'py>,
    values: ListArg<i32>,
    positions: ListArg<i32>,
) -> PyResult<Ids<'py>> {
    let (values, positions) = (values.unsigned(), positions.unsigned());
    let gather = || groups::gather(values, positions);
    // Waking the workers would cost a one-row prediction more than the work does.
    let is_short = positions.len() <= crate::runtime::GRAIN;
    Ok(ids(py, if is_short { gather()? } else { run(py, gather)? }))
}

#[pyfunction]
pub fn within_limits<'py>(
    py: Python<'py>,
    groups: ListArg<i32>,
    values: ListArg<f64>,
    limits: ListArg<f64>,
) -> PyResult<Ids<'py>> {
    let (groups, values, limits) = (groups.unsigned(), values.values(), limits.values());
    Ok(ids(py, run(py, || groups::within_limits(groups, values, limits))?))
}

#[pyfunction]
pub fn log_add<'py>(
    py: Python<'py>,
    logs: ListArg<f64>,
    log_unit: f64,
    weights: ListArg<f64>,
) -> PyResult<Floats<'py>> {
    let (logs, weights) = (logs.values(), weights.values());
    Ok(run(py, || groups::log_add(logs, log_unit, weights))?.into_pyarray(py))
}

#[pyfunction]
pub fn log_moments<'py>(
    py: Python<'py>,
    groups: ListArg<i32>,
    values: ListArg<f64>,
    weights: ListArg<f64>,
    n_groups: usize,
) -> PyResult<Table<'py, f64>> {
    let (groups, values, weights) = (groups.unsigned(), values.values(), weights.values());
    table(
        py,
        run(py, || groups::log_moments(groups, values, weights, n_groups))?.into_flattened(),
        3,
    )
}

#[pyfunction]
pub fn rescale<'py>(
    py: Python<'py>,
    rows: RowsArg,
    divisors: Option<ListArg<f64>>,
    unit: bool,
    single: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (width, rows) = (rows.width(), rows.borrow());
    let divisors = divisors.as_ref().map(ListArg::values);
    if single {
        let job = || scaling::rescale::<f32>(rows.check()?, divisors, unit, f32::MAX.into());
        return Ok(table(py, run(py, job)?, width)?.into_any());
    }
    let job = || scaling::rescale::<f64>(rows.check()?, divisors, unit, f64::MAX);
    Ok(table(py, run(py, job)?, width)?.into_any())
}

#[pyfunction]
pub fn column_summaries<'py>(
    py: Python<'py>,
    rows: RowsArg,
    weights: Option<ListArg<f64>>,
    tail: f64,
) -> PyResult<Table<'py, f64>> {
    let (rows, weights) = (rows.borrow(), weights.as_ref().map(ListArg::values));
    let summaries = run(py, || scaling::column_summaries(rows.check()?, weights, tail))?;
    table(py, summaries.into_flattened(), 3)
}
