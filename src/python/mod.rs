//! The `levelvote._core` extension module: conversions only.

#[cfg(target_os = "linux")]
mod allocator;
mod arrays;
mod embedding;
mod graph;
mod hierarchy;
mod index;
mod rows;
mod spread;
mod threads;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyValueError};
use pyo3::prelude::*;

use crate::Error;

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            Error::OutOfMemory(_) => PyMemoryError::new_err(format!("{error}.")),
            _ => PyValueError::new_err(format!("{error}.")),
        }
    }
}

// The thread pools rely on the GIL to keep a fork away from their lock.
#[pymodule(gil_used = true)]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::embedding::embed;
    #[pymodule_export]
    use super::graph::{kneighbors, radius_graph};
    #[pymodule_export]
    use super::hierarchy::PyHierarchy;
    #[pymodule_export]
    use super::index::PyIndex;
    #[pymodule_export]
    use super::rows::{
        column_summaries, find_anchors, gather, interpolate, interpolate_argmax, log_add,
        log_moments, longest_steps, project, rescale, within_limits,
    };
    #[pymodule_export]
    use super::spread::{PyLaplacian, forest_votes, grow_forest};
    #[pymodule_export]
    use super::threads::set_threads;

    #[pyfunction]
    fn vector_level() -> &'static str {
        crate::vector_level()
    }

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("MAX_ROWS", crate::MAX_ROWS)?;
        module.add("WIDE", crate::WIDE)?;
        module.add("KERNELS", crate::Kernel::names())
    }
}
