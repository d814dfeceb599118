//! Takes large arrays straight from Linux, in huge pages. Without those, page faults take as long
//! as the searches that fill the arrays. And `malloc` would keep what a worker frees for that
//! worker alone, where NumPy cannot reuse it. mimalloc is as fast as this, but keeps freed arrays
//! too: fits on a million rows added 276 MB to the peak with it, and 181 MB with this.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE};

const HUGE_PAGE: usize = 2 << 20;
const PAGE: usize = 4096;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

/// The length of a large block's mapping. Linux aligns those that are whole huge pages.
fn mapped(size: usize, layout: Layout) -> Option<usize> {
    (size >= HUGE_PAGE && layout.align() <= PAGE).then(|| size.next_multiple_of(HUGE_PAGE))
}

/// Zeroed memory, or null.
fn map(len: usize) -> *mut u8 {
    // SAFETY: a new anonymous mapping touches no memory in use. The advice may fail harmlessly.
    unsafe {
        let block =
            libc::mmap(null_mut(), len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if block == MAP_FAILED {
            return null_mut();
        }
        libc::madvise(block, len, libc::MADV_HUGEPAGE);
        block.cast()
    }
}

// SAFETY: a block's layout alone says whether it is a mapping or the system allocator's, so each
// block goes back to where it came from.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        mapped(layout.size(), layout).map_or_else(|| System.alloc(layout), map)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        mapped(layout.size(), layout).map_or_else(|| System.alloc_zeroed(layout), map)
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match (mapped(layout.size(), layout), mapped(size, layout)) {
            (None, None) => System.realloc(block, layout, size),
            (Some(old), Some(new)) => {
                match libc::mremap(block.cast(), old, new, libc::MREMAP_MAYMOVE) {
                    MAP_FAILED => null_mut(),
                    moved => moved.cast(),
                }
            }
            _ => {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                    self.dealloc(block, layout);
                }
                moved
            }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match mapped(layout.size(), layout) {
            Some(len) => _ = libc::munmap(block.cast(), len),
            None => System.dealloc(block, layout),
        }
    }
}
