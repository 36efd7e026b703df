//! An allocator that ends the command with a message and a status, where Rust's would abort.

use std::alloc::{GlobalAlloc, Layout, System};

pub struct Explaining;

fn or_exit(memory: *mut u8) -> *mut u8 {
    const MESSAGE: &str = "aoclsim: error: out of memory; raise the limit (`ulimit -v`), or give a smaller file\n";
    if memory.is_null() {
        // SAFETY: the message is static, and neither call allocates. Outputs appear whole or not at all.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }
    memory
}

// SAFETY: each call goes to the system's allocator with the caller's own guarantees.
unsafe impl GlobalAlloc for Explaining {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
