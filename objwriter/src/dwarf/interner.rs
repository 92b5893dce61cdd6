//! Gives dense numbers to keys, for many threads at once.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

const SHARDS: usize = 64;

struct Slot<K, Note> {
    key: K,
    /// The hash is kept so that a table can grow without reading keys that other threads have
    /// written.
    hash: u32,
    number: u32,
    note: Note,
}

/// A part of the table with its own lock, in a cache line of its own.
#[repr(align(64))]
struct Shard<K, Note>(Mutex<HashTable<Slot<K, Note>>>);

pub struct Interner<K, Note = ()> {
    shards: [Shard<K, Note>; SHARDS],
    count: AtomicU32,
}

impl<K, Note> Default for Interner<K, Note> {
    fn default() -> Self {
        Self {
            shards: std::array::from_fn(|_| Shard(Mutex::default())),
            count: AtomicU32::new(0),
        }
    }
}

impl<K, Note: Default> Interner<K, Note> {
    pub fn number<Q: Hash + Eq + ?Sized>(&self, key: &Q, to_owned: impl FnOnce(&Q) -> K) -> u32
    where
        K: Borrow<Q>,
    {
        self.with_slot(key, to_owned, |slot| slot.number)
    }

    fn with_slot<Q, T>(
        &self,
        key: &Q,
        to_owned: impl FnOnce(&Q) -> K,
        read: impl FnOnce(&mut Slot<K, Note>) -> T,
    ) -> T
    where
        Q: Hash + Eq + ?Sized,
        K: Borrow<Q>,
    {
        let whole = FxBuildHasher.hash_one(key);
        let hash = whole as u32;
        let Shard(shard) = &self.shards[(whole >> 32) as usize % SHARDS];
        let mut known = shard.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = known.entry(
            spread(hash),
            |it| it.hash == hash && it.key.borrow() == key,
            |it| spread(it.hash),
        );
        let mut slot = entry.or_insert_with(|| {
            let number = self.count.fetch_add(1, Ordering::Relaxed);
            Slot {
                key: to_owned(key),
                hash,
                number,
                note: Note::default(),
            }
        });
        read(slot.get_mut())
    }
}

/// Repeats the hash, since `HashTable` uses both its lowest and its highest bits.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<K: Copy + Hash + Eq> Interner<K, bool> {
    /// The number of `key`, and whether this is the first claim to it.
    pub fn claim(&self, key: K) -> (u32, bool) {
        self.with_slot(
            &key,
            |&key| key,
            |slot| (slot.number, !std::mem::replace(&mut slot.note, true)),
        )
    }
}

impl<T> Interner<Box<[T]>> {
    /// All keys, in the order of their numbers.
    pub(super) fn keys(&mut self) -> Vec<&[T]> {
        let mut keys = vec![&[][..]; *self.count.get_mut() as usize];
        for Shard(shard) in &mut self.shards {
            let known = &*shard.get_mut().unwrap_or_else(PoisonError::into_inner);
            for slot in known.iter() {
                keys[slot.number as usize] = &slot.key;
            }
        }
        keys
    }
}
