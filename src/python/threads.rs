//! The whole thread policy: how many, after a fork, without the GIL, and until Ctrl-C.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::runtime::interrupt;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_IDLE_POOLS: usize = 8;

thread_local! {
    /// 0 leaves the number to rayon.
    static THREADS: Cell<usize> = const { Cell::new(0) };
}

/// Sets the number of workers for the calling thread's later calls, and returns the old number.
#[pyfunction]
pub fn set_threads(count: usize) -> usize {
    THREADS.replace(count)
}

/// Serves one call at a time, so that an interrupt stops that call alone.
struct Pool {
    workers: ThreadPool,
    threads: usize,
    process: u32,
    stop: Arc<AtomicBool>,
}

/// Locked only under the GIL, so never while another thread forks.
static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

impl Pool {
    fn take(_: Python) -> PyResult<Self> {
        let (threads, process) = (THREADS.get(), std::process::id());
        let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
        // A forked pool has no threads, and dropping it could wait on a lock that they held.
        idle.extract_if(.., |pool| pool.process != process).for_each(std::mem::forget);
        if let Some(at) = idle.iter().rposition(|pool| pool.threads == threads) {
            return Ok(idle.remove(at));
        }
        let stop = Arc::new(AtomicBool::new(false));
        let shared = stop.clone();
        let workers = ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|number| format!("levelvote-{number}"))
            .start_handler(move |_| interrupt::obey(shared.clone()))
            .build()
            .map_err(|error| PyRuntimeError::new_err(format!("cannot start threads: {error}")))?;
        Ok(Self { workers, threads, process, stop })
    }

    fn give_back(self, _: Python) {
        self.stop.store(false, Relaxed);
        let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
        if idle.len() == MAX_IDLE_POOLS {
            idle.remove(0);
        }
        idle.push(self);
    }
}

/// Runs `job` on the workers, while this thread lets go of the GIL and watches for signals.
pub fn run<T: Send>(py: Python, job: impl FnOnce() -> crate::Result<T> + Send) -> PyResult<T> {
    let pool = Pool::take(py)?;
    let outcome = py.detach(|| {
        let (sender, receiver) = channel();
        pool.workers.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(job())));
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(result) => return Ok(result?),
                    // The job panicked, and the scope is about to pass that on.
                    Err(RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err(())),
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| pool.stop.store(true, Relaxed))?,
                }
            }
        })
    });
    pool.give_back(py);
    outcome
}
