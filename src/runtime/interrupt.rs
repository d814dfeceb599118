//! Lets the owner of a thread pool stop the work that runs on it.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Error, Result};

thread_local! {
    static STOP: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() };
}

/// Makes [`check`] fail on this thread whenever `stop` is set.
#[cfg(feature = "python")]
pub fn obey(stop: Arc<AtomicBool>) {
    STOP.with(|cell| drop(cell.set(stop)));
}

#[inline]
pub fn check() -> Result<()> {
    let stopped = STOP.with(|cell| cell.get().is_some_and(|stop| stop.load(Relaxed)));
    if stopped { Err(Error::Interrupted) } else { Ok(()) }
}
