//! Each call under a rising limit on memory. An allocation that nothing guards aborts this test.

// The bindings bring an allocator of their own.
#![cfg(not(feature = "python"))]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use levelvote::{
    Accuracy, Embedding, Error, Index, Kernel, Laplacian, Neighbors, Queries, RadiusGraph, Result,
    Rows,
};

/// Smaller blocks are the working space of one task, and are always granted.
const LARGE: usize = 48 << 10;

static HELD: AtomicUsize = AtomicUsize::new(0);
static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

struct Limited;

#[global_allocator]
static ALLOCATOR: Limited = Limited;

// SAFETY: every block comes from the system's allocator and goes back to it.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() >= LARGE && HELD.load(Relaxed) + layout.size() > LIMIT.load(Relaxed) {
            return std::ptr::null_mut();
        }
        HELD.fetch_add(layout.size(), Relaxed);
        System.alloc(layout)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        System.dealloc(block, layout);
    }
}

/// Raises the limit until `call` succeeds.
fn fails_softly<T>(call: impl Fn() -> Result<T>) {
    let mut room = 0;
    loop {
        LIMIT.store(HELD.load(Relaxed) + room, Relaxed);
        let outcome = call();
        LIMIT.store(usize::MAX, Relaxed);
        match outcome {
            Ok(_) => return assert!(room > 0),
            Err(error) => assert!(matches!(error, Error::OutOfMemory(_))),
        }
        room += LARGE + room / 16;
    }
}

fn each_call(len: usize, dim: usize) -> Result<()> {
    // Points of a square, which are quick to search however many columns they have.
    let mut rng = fastrand::Rng::with_seed(0);
    let values: Vec<_> = (0..len).flat_map(|_| [rng.f64(), rng.f64()].repeat(dim / 2)).collect();
    let rows = Rows::from_f64(&values, dim)?;
    let (new, radius) = (Queries::Rows(rows), (dim as f64 / len as f64).sqrt());
    let few = Queries::Rows(Rows::from_f64(&values[..100 * dim], dim)?);
    let index = Index::build(rows, None)?.0;
    fails_softly(|| Neighbors::of_rows(rows, 3));
    fails_softly(|| RadiusGraph::of_rows(rows, radius, u64::MAX));
    fails_softly(|| index.nearest(few, 100, f64::INFINITY));
    fails_softly(|| index.core_distances(new, 3.0));
    fails_softly(|| index.log_density(new, Kernel::Epanechnikov, radius, 0.0));
    fails_softly(|| index.dbscan(radius, 3.0));
    fails_softly(|| index.cluster_tree(3, Accuracy::Exact));
    fails_softly(|| index.cluster_tree(3, Accuracy::Approximate));

    let nodes: Vec<_> = (0..len as u32).collect();
    let embedding = Embedding { repulsion: 1.0, epochs: 1 };
    let positions = std::cell::RefCell::new(vec![[0.0; 2]; len]);
    fails_softly(|| embedding.run(&nodes, &mut positions.borrow_mut()));
    let ends: Vec<_> = nodes.windows(2).map(|pair| [pair[0], pair[1]]).collect();
    let ones = vec![1.0; len];
    fails_softly(|| Laplacian::new(&ends, &ones[1..], &ones)?.covariance(&nodes[..40], &nodes));
    Ok(())
}

#[test]
fn too_little_memory_is_an_error() {
    // One thread, so that each run allocates in the same order.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        [(60_000, 2), (20_000, 8), (15_000, 24)]
            .into_iter()
            .try_for_each(|(len, dim)| each_call(len, dim))
    })
    .unwrap();
}
