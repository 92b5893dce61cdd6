//! The command's allocator, which ends the process with a message when memory runs out.
//!
//! A run is short, so what it pays for is the memory that it touches. The heap therefore lies in the
//! kernel's huge pages, which spare nine in ten page faults, and is dense, since each of those must
//! be cleared whole. General allocators spread their size classes and threads over many pages.
//!
//! A block's layout alone decides which of three owners it has, so no block needs a header for that.

#![expect(unsafe_code, reason = "An allocator deals in raw memory")]

mod pages;
mod shared;
mod small;

use std::alloc::{GlobalAlloc, Layout};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use super::temporary;

/// The kernel grows a block of this size without copying it, and takes it back at once. Smaller
/// blocks gain more from being reused.
const HUGE_BLOCK: usize = 8 << 20;

pub struct Heap;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Thread(small::Class),
    Shared,
    Kernel,
}

impl Owner {
    #[inline]
    fn of(layout: Layout) -> Self {
        match small::Class::of(layout) {
            Some(class) => Self::Thread(class),
            None if layout.size() >= HUGE_BLOCK && layout.align() <= pages::ALIGNMENT => {
                Self::Kernel
            }
            None => Self::Shared,
        }
    }
}

// SAFETY: Each owner gives out blocks that are large enough, aligned and apart from all others, and is
// given back only its own.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match Owner::of(layout) {
            Owner::Thread(class) => small::allocate(class),
            Owner::Shared => shared::allocate(layout),
            Owner::Kernel => pages::map(layout.size()),
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let block = unsafe { self.alloc(layout) };
        if Owner::of(layout) != Owner::Kernel {
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        unsafe {
            let wanted = Layout::from_size_align_unchecked(new_size, layout.align());
            match [layout, wanted].map(Owner::of) {
                [Owner::Thread(old), Owner::Thread(new)] if old == new => block,
                [Owner::Shared, Owner::Shared] if shared::resize(block, layout, new_size) => block,
                [Owner::Kernel, Owner::Kernel] => pages::remap(block, layout.size(), new_size),
                _ => {
                    let moved = self.alloc(wanted);
                    moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                    self.dealloc(block, layout);
                    moved
                }
            }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe {
            match Owner::of(layout) {
                Owner::Thread(class) => small::free(block, class),
                Owner::Shared => shared::free(block, layout),
                Owner::Kernel => pages::unmap(block, layout.size()),
            }
        }
    }
}

/// Ends the process. Removing a folder takes memory, and may lead here again, so the caller must hold
/// no lock. Other threads may arrive here as well.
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

#[cfg(test)]
mod tests {
    use super::*;

    /// A block that is filled with one byte.
    struct Block(usize, Layout, u8);

    impl Block {
        fn bytes(&mut self) -> &mut [u8] {
            unsafe { std::slice::from_raw_parts_mut(self.0 as *mut u8, self.1.size()) }
        }

        fn check(&mut self, length: usize) {
            let mark = self.2;
            assert!(self.0.is_multiple_of(self.1.align()));
            assert!(self.bytes()[..length].iter().all(|&it| it == mark));
        }

        fn fill(&mut self, mark: u8) {
            self.2 = mark;
            self.bytes().fill(mark);
        }
    }

    /// Mostly small, and now and then huge.
    fn random_size(random: &mut fastrand::Rng) -> usize {
        let bits = match random.u32(..2000) {
            0 => 25,
            other => [6, 6, 6, 11, 11, 16][other as usize % 6],
        };
        1 + random.usize(..1 << bits)
    }

    fn churn(mut blocks: Vec<Block>, seed: u64) -> Vec<Block> {
        let mut random = fastrand::Rng::with_seed(seed);
        for step in 0..20_000 {
            let size = random_size(&mut random);
            if blocks.is_empty() || random.u32(..20_000) > step {
                let layout = Layout::from_size_align(size, 1 << random.u32(..7)).unwrap();
                let mut block = Block(unsafe { Heap.alloc_zeroed(layout) } as usize, layout, 0);
                block.check(size);
                block.fill(random.u8(..));
                blocks.push(block);
                continue;
            }
            let mut block = blocks.swap_remove(random.usize(..blocks.len()));
            let Block(address, layout, _) = block;
            block.check(layout.size());
            if random.u32(..4) != 0 {
                unsafe { Heap.dealloc(address as *mut u8, layout) };
                continue;
            }
            block.0 = unsafe { Heap.realloc(address as *mut u8, layout, size) } as usize;
            block.1 = Layout::from_size_align(size, layout.align()).unwrap();
            block.check(size.min(layout.size()));
            block.fill(random.u8(..));
            blocks.push(block);
        }
        blocks
    }

    #[test]
    fn blocks_stay_apart_as_they_pass_between_threads() {
        let mut heaps: Vec<Vec<Block>> = (0..3).map(|_| Vec::new()).collect();
        for round in 0..4 {
            let start = |(seed, blocks)| std::thread::spawn(move || churn(blocks, seed));
            let threads: Vec<_> = (10 * round..).zip(heaps).map(start).collect();
            heaps = threads.into_iter().map(|it| it.join().unwrap()).collect();
        }
        for block in heaps.iter_mut().flatten() {
            block.check(block.1.size());
        }
    }
}
