//! Memory straight from the kernel, in huge pages where it has them.

use std::ptr::null_mut;

use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};

use super::out_of_memory;

pub const HUGE_PAGE: usize = 2 << 20;
/// No system has smaller pages, so any mapping has this alignment.
pub const ALIGNMENT: usize = 4 << 10;

/// The kernel aligns a mapping for huge pages if its length is a multiple of their size.
fn length_for(size: usize) -> usize {
    size.next_multiple_of(HUGE_PAGE)
}

/// Maps zeroed memory.
#[cold]
pub fn try_map(size: usize) -> Option<*mut u8> {
    let (length, access) = (length_for(size), ProtFlags::READ | ProtFlags::WRITE);
    // SAFETY: The kernel picks an unused address, and the advice changes no contents.
    unsafe {
        let block = mm::mmap_anonymous(null_mut(), length, access, MapFlags::PRIVATE).ok()?;
        _ = mm::madvise(block, length, Advice::LinuxHugepage);
        Some(block.cast())
    }
}

#[cold]
pub fn map(size: usize) -> *mut u8 {
    try_map(size).unwrap_or_else(|| out_of_memory())
}

/// # Safety
/// The block must have been mapped with this size, and be no longer used.
#[cold]
pub unsafe fn unmap(block: *mut u8, size: usize) {
    _ = unsafe { mm::munmap(block.cast(), length_for(size)) };
}

/// # Safety
/// As for [`unmap`].
#[cold]
pub unsafe fn remap(block: *mut u8, size: usize, new_size: usize) -> *mut u8 {
    let [old, new] = [size, new_size].map(length_for);
    let moved = unsafe { mm::mremap(block.cast(), old, new, MremapFlags::MAYMOVE) };
    moved.unwrap_or_else(|_| out_of_memory()).cast()
}
