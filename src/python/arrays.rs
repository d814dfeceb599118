//! NumPy arrays in and out, without copies where their layout allows.

use numpy::ndarray::{ArrayView, Dimension, IntoDimension, Ix1, Ix2};
use numpy::prelude::*;
use numpy::{Element, PyArray, PyArray1, PyArray2, PyReadonlyArray};
use pyo3::prelude::*;

use crate::{Queries, Result, Rows};

pub type Floats<'py> = Bound<'py, PyArray1<f64>>;
pub type Ids<'py> = Bound<'py, PyArray1<i32>>;
pub type Table<'py, T> = Bound<'py, PyArray2<T>>;

/// An array that is aligned and in C order. Any other is copied: `as_slice` alone would accept
/// Fortran order, and an unpickled array may lie at any address.
pub struct ArrayArg<'py, T: Element, D: Dimension>(PyReadonlyArray<'py, T, D>);
pub type ListArg<'py, T> = ArrayArg<'py, T, Ix1>;
pub type TableArg<'py, T> = ArrayArg<'py, T, Ix2>;

impl<'py, T: Element, D: Dimension> FromPyObject<'_, 'py> for ArrayArg<'py, T, D> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array: PyReadonlyArray<T, D> = object.extract()?;
        let is_plain = array.is_aligned() && array.is_c_contiguous();
        Ok(Self(if is_plain { array } else { array.call_method0("copy")?.extract()? }))
    }
}

impl<T: Element, D: Dimension> ArrayArg<'_, T, D> {
    pub fn values(&self) -> &[T] {
        self.0.as_slice().expect("the layout was checked")
    }
}

impl ListArg<'_, i32> {
    /// -1 becomes `NONE`.
    pub fn unsigned(&self) -> &[u32] {
        bytemuck::cast_slice(self.values())
    }
}

impl<T: Element> TableArg<'_, T> {
    pub fn width(&self) -> usize {
        self.0.shape()[1]
    }
}

#[derive(FromPyObject)]
pub enum RowsArg<'py> {
    Double(TableArg<'py, f64>),
    Single(TableArg<'py, f32>),
}

#[derive(FromPyObject)]
pub enum QueriesArg<'py> {
    Rows(RowsArg<'py>),
    Points(ListArg<'py, i32>),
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
    pub fn width(&self) -> usize {
        match self {
            Self::Double(array) => array.width(),
            Self::Single(array) => array.width(),
        }
    }

    pub fn borrow(&self) -> Unchecked<'_> {
        match self {
            Self::Double(array) => Unchecked::Double(array.values(), array.width()),
            Self::Single(array) => Unchecked::Single(array.values(), array.width()),
        }
    }
}

/// Runs `job` on the workers, with its queries checked there.
pub fn ask<T: Send>(
    py: Python,
    queries: Option<QueriesArg>,
    job: impl FnOnce(Queries) -> Result<T> + Send,
) -> PyResult<T> {
    let (rows, points) = match &queries {
        Some(QueriesArg::Rows(rows)) => (Some(rows.borrow()), None),
        Some(QueriesArg::Points(points)) => (None, Some(bytemuck::cast_slice(points.values()))),
        None => (None, None),
    };
    super::threads::run(py, || match rows {
        Some(rows) => job(Queries::Rows(rows.check()?)),
        None => job(points.map_or(Queries::All, Queries::Points)),
    })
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
    // rust-numpy's own way takes a write borrow, which fails while another thread reads the data.
    array.call_method1("setflags", (false,)).expect("any array can be made read-only");
    array
}
