//! Running out of memory as an error, where `vec!` and `collect` would abort the process.
//!
//! A single array comes from [`zeroed`]. A step that builds several calls [`require_memory`] first.
//! `tests/memory.rs` runs each public call under a rising limit, and so finds a step that does not.

use bytemuck::Zeroable;

use crate::{Error, Result};

/// An array of zeros.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory(len.saturating_mul(size_of::<T>())))
}

/// Fails unless `count` items of `size` bytes can be allocated now. No page is touched.
pub fn require_memory(count: usize, size: usize) -> Result<()> {
    let (bytes, mut trial) = (count.saturating_mul(size), Vec::<u8>::new());
    trial.try_reserve_exact(bytes).map_err(|_| Error::OutOfMemory(bytes))?;
    // An unused allocation would be optimised away.
    std::hint::black_box(&trial);
    Ok(())
}
