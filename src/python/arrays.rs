//! NumPy arrays in and out, without copies.

use numpy::ndarray::{ArrayView, Dimension, IntoDimension};
use numpy::prelude::*;
use numpy::{
    Element, PyArray, PyArray1, PyArray2, PyReadonlyArray, PyReadonlyArray1, PyReadonlyArray2,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::{Queries, Result, Rows};

pub type Floats<'py> = Bound<'py, PyArray1<f64>>;
pub type Ids<'py> = Bound<'py, PyArray1<i32>>;
pub type Table<'py, T> = Bound<'py, PyArray2<T>>;

#[derive(FromPyObject)]
pub enum RowsArg<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
}

#[derive(FromPyObject)]
pub enum QueriesArg<'py> {
    Rows(RowsArg<'py>),
    Points(PyReadonlyArray1<'py, i32>),
}

/// An argument that has left Python, and is yet to be checked by the workers.
#[derive(Clone, Copy)]
pub enum Unchecked<'a> {
    Double(&'a [f64], usize),
    Single(&'a [f32], usize),
}

impl<'a> Unchecked<'a> {
    pub fn check(self) -> Result<Rows<'a>> {
        match self {
            Self::Double(values, dim) => Rows::from_f64(values, dim),
            Self::Single(values, dim) => Rows::from_f32(values, dim),
        }
    }
}

impl RowsArg<'_> {
    pub fn borrow(&self) -> PyResult<Unchecked<'_>> {
        Ok(match self {
            Self::Double(array) => Unchecked::Double(slice(array)?, array.shape()[1]),
            Self::Single(array) => Unchecked::Single(slice(array)?, array.shape()[1]),
        })
    }
}

/// Runs `job` on the workers, with its queries checked there.
pub fn ask<T: Send>(
    py: Python,
    queries: Option<QueriesArg>,
    job: impl FnOnce(Queries) -> Result<T> + Send,
) -> PyResult<T> {
    let (rows, points) = match &queries {
        Some(QueriesArg::Rows(rows)) => (Some(rows.borrow()?), None),
        Some(QueriesArg::Points(points)) => (None, Some(bytemuck::cast_slice(slice(points)?))),
        None => (None, None),
    };
    super::threads::run(py, || match rows {
        Some(rows) => job(Queries::Rows(rows.check()?)),
        None => job(points.map_or(Queries::All, Queries::Points)),
    })
}

/// `as_slice` alone would accept Fortran order.
pub fn slice<'a, T: Element, D: Dimension>(array: &'a PyReadonlyArray<T, D>) -> PyResult<&'a [T]> {
    let values = array.as_slice().ok().filter(|_| array.is_c_contiguous());
    values.ok_or_else(|| PyValueError::new_err("the core takes aligned, C-contiguous arrays."))
}

/// `NONE` becomes -1.
pub fn ids(py: Python<'_>, values: Vec<u32>) -> Ids<'_> {
    bytemuck::cast_vec(values).into_pyarray(py)
}

/// A read-only array over data inside the frozen `owner`, which it keeps alive.
pub fn view<'py, Owner, T: Element, Shape: IntoDimension>(
    owner: &Bound<'py, Owner>,
    part: impl FnOnce(&Owner) -> (Shape, &[T]),
) -> Bound<'py, PyArray<T, Shape::Dim>>
where
    Owner: pyo3::PyClass<Frozen = pyo3::pyclass::boolean_struct::True> + Sync,
{
    let (shape, values) = part(owner.get());
    let values = ArrayView::from_shape(shape.into_dimension(), values).expect("the shape fits");
    // SAFETY: the owner is frozen, so it never moves or frees the data while the array holds it.
    let array = unsafe { PyArray::borrow_from_array(&values, owner.clone().into_any()) };
    array.readwrite().make_nonwriteable();
    array
}
