//! Numbers keys densely, on many threads at once.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

const SHARDS: usize = 64;

struct Slot {
    number: u32,
    is_claimed: bool,
}

pub struct Interner<K> {
    shards: [Mutex<FxHashMap<K, Slot>>; SHARDS],
    count: AtomicU32,
}

impl<K> Default for Interner<K> {
    fn default() -> Self {
        Self { shards: std::array::from_fn(|_| Mutex::default()), count: AtomicU32::new(0) }
    }
}

impl<K: Hash + Eq> Interner<K> {
    pub fn number<Q: Hash + Eq + ?Sized>(&self, key: &Q, to_owned: impl FnOnce(&Q) -> K) -> u32
    where
        K: Borrow<Q>,
    {
        self.with_slot(key, to_owned, |slot| slot.number)
    }

    /// The number of `key`, and whether this is the first claim to it.
    pub fn claim(&self, key: K) -> (u32, bool)
    where
        K: Copy,
    {
        self.with_slot(&key, |&key| key, |slot| (slot.number, !std::mem::replace(&mut slot.is_claimed, true)))
    }

    fn with_slot<Q, T>(&self, key: &Q, to_owned: impl FnOnce(&Q) -> K, read: impl FnOnce(&mut Slot) -> T) -> T
    where
        Q: Hash + Eq + ?Sized,
        K: Borrow<Q>,
    {
        // The maps themselves use the lowest and the highest bits.
        let shard = (FxBuildHasher.hash_one(key) >> 32) as usize % SHARDS;
        let mut known = self.shards[shard].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(slot) = known.get_mut(key) {
            return read(slot);
        }
        let slot = Slot { number: self.count.fetch_add(1, Ordering::Relaxed), is_claimed: false };
        read(known.entry(to_owned(key)).or_insert(slot))
    }
}

impl<T> Interner<Box<[T]>> {
    /// In the order of their numbers.
    pub(super) fn keys(&mut self) -> Vec<&[T]> {
        let mut keys = vec![&[][..]; *self.count.get_mut() as usize];
        for shard in &mut self.shards {
            let known = &*shard.get_mut().unwrap_or_else(PoisonError::into_inner);
            known.iter().for_each(|(key, slot)| keys[slot.number as usize] = key);
        }
        keys
    }
}
