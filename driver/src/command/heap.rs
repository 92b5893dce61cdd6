//! The command's allocator, which ends the process with a message when memory runs out.
//!
//! Huge blocks come straight from the kernel. It grows them without copying and takes them back at
//! once, whereas mimalloc would keep every outgrown copy of a large initializer in memory for some
//! time.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use mimalloc::MiMalloc;
use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};

use super::temporary;

/// The least size of a huge block. Smaller blocks gain more from being reused.
const HUGE_BLOCK: usize = 8 << 20;
/// The kernel aligns a mapping for huge pages if its length is a multiple of their size.
const HUGE_PAGE: usize = 2 << 20;
/// No system has smaller pages, so any mapping has this alignment.
const MIN_PAGE_SIZE: usize = 4 << 10;

pub struct Heap;

#[inline]
fn is_huge(size: usize, layout: Layout) -> bool {
    size >= HUGE_BLOCK && layout.align() <= MIN_PAGE_SIZE
}

#[expect(
    unsafe_code,
    reason = "Rust offers no stable hook for a failed allocation"
)]
// SAFETY: A block's layout decides whether mimalloc or the kernel owns it, and only its owner is
// given it back.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(if is_huge(layout.size(), layout) {
            map(layout.size())
        } else {
            unsafe { MiMalloc.alloc(layout) }
        })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let size = layout.size();
        checked(if is_huge(size, layout) {
            map(size)
        } else {
            unsafe { MiMalloc.alloc_zeroed(layout) }
        })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        if is_huge(layout.size().max(new_size), layout) {
            return checked(unsafe { resize_huge(block, layout, new_size) });
        }
        checked(unsafe { MiMalloc.realloc(block, layout, new_size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if is_huge(layout.size(), layout) {
            return unsafe { unmap(block, layout.size()) };
        }
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

/// Maps zeroed memory. Gives null if that fails.
#[cold]
#[expect(unsafe_code, reason = "The standard library cannot map memory")]
fn map(size: usize) -> *mut u8 {
    let length = size.next_multiple_of(HUGE_PAGE);
    // SAFETY: The kernel picks an unused address, and the advice changes no contents.
    unsafe {
        let mapped = mm::mmap_anonymous(
            null_mut(),
            length,
            ProtFlags::READ | ProtFlags::WRITE,
            MapFlags::PRIVATE,
        );
        mapped
            .inspect(|&block| _ = mm::madvise(block, length, Advice::LinuxHugepage))
            .map_or(null_mut(), <*mut _>::cast)
    }
}

/// # Safety
/// The block must be huge, of this size, and no longer used.
#[cold]
#[expect(unsafe_code, reason = "The standard library cannot map memory")]
unsafe fn unmap(block: *mut u8, size: usize) {
    _ = unsafe { mm::munmap(block.cast(), size.next_multiple_of(HUGE_PAGE)) };
}

/// Resizes a block that is huge before, after, or both. Gives null if it cannot.
///
/// # Safety
/// As for [`GlobalAlloc::realloc`].
#[cold]
#[expect(unsafe_code, reason = "The standard library cannot map memory")]
unsafe fn resize_huge(block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
    let kept = layout.size().min(new_size);
    unsafe {
        if is_huge(kept, layout) {
            let [old, new] = [layout.size(), new_size].map(|size| size.next_multiple_of(HUGE_PAGE));
            return mm::mremap(block.cast(), old, new, MremapFlags::MAYMOVE)
                .map_or(null_mut(), <*mut _>::cast);
        }
        let moved = Heap.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
        moved.copy_from_nonoverlapping(block, kept);
        Heap.dealloc(block, layout);
        moved
    }
}

#[inline]
fn checked(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        out_of_memory()
    } else {
        block
    }
}

/// Ends the process. Removing a folder takes memory, and may lead here again. Other threads may
/// arrive here as well.
#[cold]
fn out_of_memory() -> ! {
    static MESSAGE: Once = Once::new();
    static IS_CLEANING: AtomicBool = AtomicBool::new(false);
    MESSAGE.call_once(|| _ = rustix::io::write(std::io::stderr(), b"rcc: error: out of memory\n"));
    if !IS_CLEANING.swap(true, Ordering::Relaxed) {
        temporary::remove_all();
    }
    signal_hook::low_level::exit(1)
}
