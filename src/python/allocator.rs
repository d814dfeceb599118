//! Asks Linux for huge pages under large arrays, as NumPy does. Without them, page faults take
//! as long as the searches that fill the arrays.

use std::alloc::{GlobalAlloc, Layout, System};

const LARGE: usize = 4 << 20;
const PAGE: usize = 4096;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

fn advise(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE && !block.is_null() {
        let offset = block.addr() % PAGE;
        // SAFETY: the pages are mapped, and this advice changes no contents. Failure is harmless.
        unsafe {
            libc::madvise(block.wrapping_sub(offset).cast(), size + offset, libc::MADV_HUGEPAGE)
        };
    }
    block
}

// SAFETY: each method passes its caller's guarantees to the system allocator unchanged.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advise(System.alloc(layout), layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advise(System.alloc_zeroed(layout), layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        advise(System.realloc(block, layout, size), size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        System.dealloc(block, layout);
    }
}
