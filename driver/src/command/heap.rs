//! The command's allocator, which ends the process with a message when memory runs out.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use mimalloc::MiMalloc;

use super::temporary;

pub struct Heap;

#[expect(unsafe_code, reason = "Rust offers no stable hook for a failed allocation")]
// SAFETY: Each method passes its arguments and its result on unchanged.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        checked(unsafe { MiMalloc.realloc(block, layout, new_size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

#[inline]
fn checked(block: *mut u8) -> *mut u8 {
    if block.is_null() { run_out() } else { block }
}

/// Removing a folder takes memory, and may lead here again. Other threads may arrive as well.
#[cold]
fn run_out() -> ! {
    static MESSAGE: Once = Once::new();
    static IS_CLEANING: AtomicBool = AtomicBool::new(false);
    MESSAGE.call_once(|| _ = rustix::io::write(std::io::stderr(), b"rcc: error: out of memory\n"));
    if !IS_CLEANING.swap(true, Ordering::Relaxed) {
        temporary::remove_all();
    }
    signal_hook::low_level::exit(1)
}
