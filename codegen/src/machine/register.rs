//! Registers, their banks and classes, and sets of them.
//!
//! A physical register is one unit of storage. Its narrower names (`eax`, `w0`, `s0`) are not
//! registers of their own: the instruction's row says how much of it an operand reads or writes.

use std::ops::{BitAnd, BitOr, BitOrAssign, BitXor, Sub};

use rcc_ir::index_type;

index_type! {
    /// The number of a virtual register, counted from 0.
    pub Virtual
}

/// A register of any kind. The numbers begin with the physical registers that passes track. Then
/// come the physical registers that passes ignore, such as a zero register, and then the virtual
/// ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub u32);

impl Register {
    /// How many physical registers passes can track.
    pub const UNITS: usize = 128;
    const FIRST_VIRTUAL: u32 = 256;

    /// The physical register at `position` among those that passes ignore.
    pub const fn untracked(position: u32) -> Self {
        Self(Self::UNITS as u32 + position)
    }

    #[inline]
    pub const fn is_tracked_physical(self) -> bool {
        self.0 < Self::UNITS as u32
    }

    #[inline]
    pub const fn is_untracked(self) -> bool {
        !self.is_tracked_physical() && self.0 < Self::FIRST_VIRTUAL
    }

    #[inline]
    pub const fn as_virtual(self) -> Option<Virtual> {
        if self.0 >= Self::FIRST_VIRTUAL {
            Some(Virtual(self.0 - Self::FIRST_VIRTUAL))
        } else {
            None
        }
    }

    /// The position of a tracked register in a table that has [`Self::UNITS`] entries.
    #[inline]
    pub const fn unit(self) -> usize {
        debug_assert!(self.is_tracked_physical());
        self.0 as usize % Self::UNITS
    }
}

impl From<Virtual> for Register {
    #[inline]
    fn from(register: Virtual) -> Self {
        Self(register.0 + Self::FIRST_VIRTUAL)
    }
}

/// A group of interchangeable registers, by its position in `RegisterFile::banks`. Every target
/// begins with the two banks that are named here, and may add any number of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bank(pub u8);

impl Bank {
    pub const INTEGER: Self = Self(0);
    /// The bank of floats and vectors.
    pub const VECTOR: Self = Self(1);

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a virtual register lives, and how many of its low bytes matter.
///
/// An instruction may read fewer bytes than the class has, and may write fewer if it zeroes the
/// rest. A copy between two classes of a bank moves the bytes of the narrower; a register that
/// stands for both takes the wider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    pub bank: Bank,
    pub bytes: u8,
}

/// A set of tracked physical registers.
///
/// It is two words and not one `u128`, because testing or changing one register then touches only
/// one word. No bank lies in both words, so a hot loop over one bank can use [`Self::word`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet {
    words: [u64; 2],
}

impl RegisterSet {
    pub const EMPTY: Self = Self::from_bits(0);
    pub const ALL: Self = Self::from_bits(u128::MAX);

    /// Bit `n` stands for register `n`.
    #[inline]
    pub const fn from_bits(bits: u128) -> Self {
        Self {
            words: [bits as u64, (bits >> u64::BITS) as u64],
        }
    }

    #[inline]
    pub const fn bits(self) -> u128 {
        (self.words[1] as u128) << u64::BITS | self.words[0] as u128
    }

    pub const fn of(mut registers: &[Register]) -> Self {
        let mut set = Self::EMPTY;
        while let [first, rest @ ..] = registers {
            set.insert(*first);
            registers = rest;
        }
        set
    }

    /// The set of `register` alone, or the empty set if it is not tracked.
    #[inline]
    pub const fn single(register: Register) -> Self {
        let mut set = Self::EMPTY;
        if register.is_tracked_physical() {
            set.insert(register);
        }
        set
    }

    /// The `count` registers from `first` on.
    pub const fn consecutive(first: Register, count: u32) -> Self {
        Self::from_bits(((1 << count) - 1) << first.0)
    }

    /// The word that holds the bit of a tracked register, and the position of the bit in that word.
    #[inline]
    pub const fn locate(register: Register) -> (usize, u32) {
        (register.unit() / u64::BITS as usize, register.0 % u64::BITS)
    }

    #[inline]
    pub const fn word(&self, index: usize) -> u64 {
        self.words[index % 2]
    }

    /// The set that has `bits` in the word at `index`, and nothing in the other.
    #[inline]
    pub const fn from_word(index: usize, bits: u64) -> Self {
        Self {
            words: if index == 0 { [bits, 0] } else { [0, bits] },
        }
    }

    #[inline]
    pub const fn contains(&self, register: Register) -> bool {
        register.is_tracked_physical() && {
            let (word, bit) = Self::locate(register);
            self.words[word] >> bit & 1 != 0
        }
    }

    #[inline]
    pub const fn insert(&mut self, register: Register) {
        let (word, bit) = Self::locate(register);
        self.words[word] |= 1 << bit;
    }

    #[inline]
    pub const fn remove(&mut self, register: Register) {
        let (word, bit) = Self::locate(register);
        self.words[word] &= !(1 << bit);
    }

    #[inline]
    pub const fn union(self, other: Self) -> Self {
        Self::from_bits(self.bits() | other.bits())
    }

    #[inline]
    pub const fn without(self, other: Self) -> Self {
        Self::from_bits(self.bits() & !other.bits())
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.words[0] | self.words[1] == 0
    }

    #[inline]
    pub const fn len(self) -> usize {
        self.bits().count_ones() as usize
    }

    /// Gives the registers in ascending order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Register> + Clone {
        let [mut current, mut next] = self.words;
        let mut base = 0;
        std::iter::from_fn(move || {
            if current == 0 {
                current = Some(std::mem::take(&mut next)).filter(|&word| word != 0)?;
                base = u64::BITS;
            }
            let lowest = Register(base + current.trailing_zeros());
            current &= current - 1;
            Some(lowest)
        })
    }
}

/// Leaves out the registers that are not tracked.
impl FromIterator<Register> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        let sets = registers.into_iter().map(Self::single);
        sets.fold(Self::EMPTY, Self::union)
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl BitOrAssign for RegisterSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = self.union(other);
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self::from_bits(self.bits() & other.bits())
    }
}

impl BitXor for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitxor(self, other: Self) -> Self {
        Self::from_bits(self.bits() ^ other.bits())
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.without(other)
    }
}
