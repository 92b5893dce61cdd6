//! Finds what a mnemonic stands for, in a hash table that is built while rcc is compiled.

/// An open-addressed table of `SLOTS` positions in a list.
pub struct MnemonicTable<T: 'static, const SLOTS: usize> {
    entries: &'static [(&'static str, T)],
    slots: [u16; SLOTS],
}

/// No list has an entry at this position.
const EMPTY: u16 = u16::MAX;

impl<T: Copy, const SLOTS: usize> MnemonicTable<T, SLOTS> {
    pub const fn new(entries: &'static [(&'static str, T)]) -> Self {
        assert!(
            SLOTS <= EMPTY as usize && 2 * entries.len() <= SLOTS,
            "half the slots must stay empty"
        );
        let mut slots = [EMPTY; SLOTS];
        let mut position = 0;
        while position < entries.len() {
            let mut slot = Self::first_slot(entries[position].0.as_bytes());
            while slots[slot] != EMPTY {
                slot = (slot + 1) % SLOTS;
            }
            slots[slot] = position as u16;
            position += 1;
        }
        Self { entries, slots }
    }

    #[inline]
    const fn first_slot(mut mnemonic: &[u8]) -> usize {
        const GOLDEN_RATIO: u32 = 0x9e37_79b1;
        let mut hash = 0_u32;
        while let [byte, rest @ ..] = mnemonic {
            hash = (hash ^ *byte as u32).wrapping_mul(GOLDEN_RATIO);
            mnemonic = rest;
        }
        (hash >> 16) as usize % SLOTS
    }

    #[inline]
    pub fn get(&self, mnemonic: &[u8]) -> Option<T> {
        let mut slot = Self::first_slot(mnemonic);
        loop {
            let (known, value) = *self.entries.get(usize::from(self.slots[slot]))?;
            if known.as_bytes() == mnemonic {
                return Some(value);
            }
            slot = (slot + 1) % SLOTS;
        }
    }
}
