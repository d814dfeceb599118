//! Changes of coordinates.

use rayon::prelude::*;

use crate::error::require_length;
use crate::runtime::{GRAIN, interrupt, memory::zeroed};
use crate::{Error, Result, Rows};

/// In units of a view's scale. Beyond it, rows are all just far away.
const FAR: f64 = 1e12;

unsafe extern "C" {
    // The standard library's own formula is slower, and less exact.
    safe fn asinh(value: f64) -> f64;
}

/// Centres and scales each column, draws its tails in, and multiplies the row by a matrix.
pub struct View<'a> {
    pub centre: &'a [f64],
    pub scale: &'a [f64],
    /// Whether the tails are drawn in by the inverse hyperbolic sine, or only clipped.
    pub compress: bool,
    /// A matrix with a row for each column, and its width.
    pub axes: Option<(&'a [f64], usize)>,
}

impl View<'_> {
    fn apply(&self, mut values: Vec<f64>) -> Vec<f64> {
        let dim = self.centre.len();
        for row in values.chunks_exact_mut(dim) {
            for ((value, centre), scale) in row.iter_mut().zip(self.centre).zip(self.scale) {
                let scaled = (*value - centre) / scale;
                *value = if self.compress { asinh(scaled) } else { scaled.clamp(-FAR, FAR) };
            }
        }
        let Some((axes, width)) = self.axes else { return values };
        let len = values.len() / dim;
        let mut product = vec![0.0; len * width];
        let (a, b, c) = (values.as_ptr(), axes.as_ptr(), product.as_mut_ptr());
        let (long, wide) = (dim as isize, width as isize);
        // SAFETY: the matrices are len x dim, dim x width (see `width`) and len x width, by rows.
        unsafe {
            matrixmultiply::dgemm(len, dim, width, 1.0, a, long, 1, b, wide, 1, 0.0, c, wide, 1);
        }
        product
    }
}

/// The number of columns that the `views` make of `dim`, if they fit each other.
pub fn width(dim: usize, views: &[View]) -> Result<usize> {
    views.iter().try_fold(dim, |dim, view| {
        require_length("columns", view.centre.len(), dim)?;
        require_length("scales", dim, view.scale.len())?;
        let Some((axes, width)) = view.axes else { return Ok(dim) };
        require_length("entries of the axes", dim * width, axes.len())?;
        if width == 0 { Err(Error::Empty) } else { Ok(width) }
    })
}

/// The rows after each of the `views` in turn. A row's result does not depend on the others.
pub fn project(rows: Rows, views: &[View]) -> Result<Vec<f64>> {
    let width = width(rows.dim(), views)?;
    let step = (GRAIN / rows.dim()).max(128);
    let mut projected = zeroed(rows.len().saturating_mul(width))?;
    projected.par_chunks_mut(step * width).enumerate().try_for_each(|(chunk, to)| {
        let values = rows.gather(chunk * step..chunk * step + to.len() / width);
        to.copy_from_slice(&views.iter().fold(values, |values, view| view.apply(values)));
        interrupt::check()
    })?;
    Ok(projected)
}
