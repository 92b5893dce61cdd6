//! Small blocks, which a thread takes and frees without a lock.
//!
//! A thread cuts new blocks from a slab, and keeps a list of free ones for each size. A block joins the
//! list of the thread that frees it. A list that grows long, or whose thread ends, goes to a common
//! store, so that what one thread frees is not lost to the others. A block never changes its size.

use std::alloc::Layout;
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::shared;

const GRAIN: usize = 16;
const CLASSES: usize = 64;
const SLAB: Layout = Layout::new::<[u128; 1024]>();
/// A list goes to the store when it has grown by this many blocks.
const LONG_LIST: usize = 512;

/// The blocks of one size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Class(usize);

impl Class {
    #[inline]
    pub fn of(layout: Layout) -> Option<Self> {
        let index = layout.size().wrapping_sub(1) / GRAIN;
        (index < CLASSES && layout.align() <= GRAIN).then_some(Self(index))
    }

    fn bytes(self) -> usize {
        (self.0 + 1) * GRAIN
    }
}

/// What a free block holds.
struct Free {
    next: *mut Free,
    /// In the first block of a list that is in the store.
    next_list: *mut Free,
}

struct List {
    first: Cell<*mut Free>,
    growth: Cell<usize>,
}

struct Local {
    lists: [List; CLASSES],
    /// Where the rest of the slab starts, and its size.
    slab: Cell<(*mut u8, usize)>,
}

/// Hands a thread's lists over when it ends. It is apart from them, since a value with a destructor
/// is slower to reach, and cannot be reached from later destructors.
struct Bequest;

thread_local! {
    static LOCAL: Local = const {
        Local {
            lists: [const { List { first: Cell::new(null_mut()), growth: Cell::new(0) } }; CLASSES],
            slab: Cell::new((null_mut(), 0)),
        }
    };
    static BEQUEST: Bequest = const { Bequest };
}

/// The lists of each class that no thread has. They change only under `STORE_LOCK`.
static STORE: [AtomicPtr<Free>; CLASSES] = [const { AtomicPtr::new(null_mut()) }; CLASSES];
static STORE_LOCK: Mutex<()> = Mutex::new(());

impl Drop for Bequest {
    fn drop(&mut self) {
        (0..CLASSES).for_each(|index| local().store(Class(index)));
    }
}

impl Local {
    /// Gives a list to the store.
    #[cold]
    fn store(&self, class: Class) {
        let list = &self.lists[class.0];
        list.growth.set(0);
        let first = list.first.replace(null_mut());
        if !first.is_null() {
            let _lock = STORE_LOCK.lock();
            // SAFETY: The block is free, and was this thread's.
            unsafe { (*first).next_list = STORE[class.0].swap(first, Ordering::Relaxed) };
        }
    }

    /// Takes a list from the store, and returns its first block, or null if there is none.
    #[cold]
    fn adopt(&self, class: Class) -> *mut Free {
        _ = BEQUEST.try_with(|_| ());
        let _lock = STORE_LOCK.lock();
        let first = STORE[class.0].load(Ordering::Relaxed);
        // SAFETY: The block is free, and the lock keeps other threads from it.
        if let Some(block) = unsafe { first.as_ref() } {
            STORE[class.0].store(block.next_list, Ordering::Relaxed);
            self.lists[class.0].first.set(block.next);
        }
        first
    }

    #[cold]
    fn new_slab(&self) -> (*mut u8, usize) {
        _ = BEQUEST.try_with(|_| ());
        (shared::allocate(SLAB), SLAB.size())
    }

    /// A block of a class whose list is empty.
    #[inline(never)]
    fn find(&self, class: Class) -> *mut u8 {
        if !STORE[class.0].load(Ordering::Relaxed).is_null() {
            let adopted = self.adopt(class);
            if !adopted.is_null() {
                return adopted.cast();
            }
        }
        let (block, left) = match self.slab.get() {
            (_, left) if left < class.bytes() => self.new_slab(),
            rest => rest,
        };
        self.slab
            .set((block.wrapping_add(class.bytes()), left - class.bytes()));
        block
    }
}

#[inline(always)]
fn local() -> &'static Local {
    // SAFETY: It has no destructor, and a reference to its cells cannot leave the thread.
    unsafe { &*LOCAL.with(std::ptr::from_ref) }
}

#[inline(always)]
pub fn allocate(class: Class) -> *mut u8 {
    let list = &local().lists[class.0];
    let first = list.first.get();
    if first.is_null() {
        return local().find(class);
    }
    // SAFETY: The block is free, and this thread's.
    list.first.set(unsafe { (*first).next });
    list.growth.update(|it| it.saturating_sub(1));
    first.cast()
}

/// # Safety
/// The block must be of this class, and no longer used.
#[inline(always)]
pub unsafe fn free(block: *mut u8, class: Class) {
    let (list, block) = (&local().lists[class.0], block.cast::<Free>());
    unsafe { (*block).next = list.first.replace(block) };
    list.growth.update(|it| it + 1);
    if list.growth.get() == LONG_LIST {
        local().store(class);
    }
}
