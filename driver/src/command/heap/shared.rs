//! The one heap that all threads share, for blocks of middling size. It joins free neighbours, and
//! grows a block in place where it can.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use talc::DefaultBinning;
use talc::base::Talc;
use talc::base::binning::Binning;
use talc::source::Source;

use super::{out_of_memory, pages};

/// Addresses are reserved in regions of this size.
const REGION: usize = 64 << 20;
/// The heap marks its end, so it takes little more of a region than it needs. This leaves room for its
/// tables too.
const STEP: usize = 64 << 10;

static HEAP: Mutex<Talc<Region, DefaultBinning>> = Mutex::new(Talc::new(Region(None)));

/// The end of the heap in the latest region, and the end of that region.
#[derive(Debug)]
struct Region(Option<(NonNull<u8>, usize)>);

// SAFETY: The memory belongs to no thread.
unsafe impl Send for Region {}

// SAFETY: This allocates nothing, and gives the heap only memory that is new.
unsafe impl Source for Region {
    fn acquire<B: Binning>(heap: &mut Talc<Self, B>, layout: Layout) -> Result<(), ()> {
        let needed = layout.size() + layout.align() + STEP;
        heap.source.0 = Some(match heap.source.0 {
            Some((end, limit)) if limit - end.addr().get() >= needed => {
                (unsafe { heap.extend(end, end.as_ptr().add(needed)) }, limit)
            }
            _ => {
                let size = REGION.max(needed + pages::HUGE_PAGE);
                let region = pages::try_map(size).ok_or(())?;
                let start = region.map_addr(|it| it.next_multiple_of(pages::HUGE_PAGE));
                (
                    unsafe { heap.claim(start, needed) }.ok_or(())?,
                    region.addr() + size,
                )
            }
        });
        Ok(())
    }
}

fn heap() -> MutexGuard<'static, Talc<Region, DefaultBinning>> {
    HEAP.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline(never)]
pub fn allocate(layout: Layout) -> *mut u8 {
    // SAFETY: No block is empty.
    let block = unsafe { heap().allocate(layout) };
    block.unwrap_or_else(|| out_of_memory()).as_ptr()
}

/// Returns whether the block could change its size where it is.
///
/// # Safety
/// The block must have come from here, with this layout.
pub unsafe fn resize(block: *mut u8, layout: Layout, new_size: usize) -> bool {
    unsafe { heap().try_realloc_in_place(block, layout, new_size) }
}

/// # Safety
/// As for [`resize`], and the block must be no longer used.
#[inline(never)]
pub unsafe fn free(block: *mut u8, layout: Layout) {
    unsafe { heap().deallocate(block, layout) }
}
