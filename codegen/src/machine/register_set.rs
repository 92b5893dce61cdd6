//! Sets of physical registers.

use std::ops::{BitAnd, BitOr, BitOrAssign, BitXor, Sub};

use super::Register;

/// A set of tracked physical registers.
///
/// It is two words and not one `u128`, because testing or changing one register then touches only
/// one word.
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
    const fn locate(register: Register) -> (usize, u32) {
        (register.unit() / u64::BITS as usize, register.0 % u64::BITS)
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

impl Sub for RegisterSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.without(other)
    }
}

/// A set of registers of one bank. No bank lies in both words of a [`RegisterSet`], so this is one
/// word, and the allocators' hot loops cost the same however many banks there are.
#[derive(Clone, Copy, Debug, Default)]
pub struct BankSet {
    /// Which word of a `RegisterSet` it is.
    is_high: bool,
    bits: u64,
}

impl BankSet {
    pub const CAPACITY: usize = u64::BITS as usize;

    /// The registers of `set` that lie in the same word as `member`.
    pub(super) const fn around(member: Register, set: RegisterSet) -> Self {
        let (word, _) = RegisterSet::locate(member);
        Self {
            is_high: word != 0,
            bits: set.words[word],
        }
    }

    /// A number below [`Self::CAPACITY`] that tells a register from the others of its bank.
    #[inline]
    pub const fn position(register: Register) -> usize {
        RegisterSet::locate(register).1 as usize
    }

    #[inline]
    fn with_bits(self, bits: u64) -> Self {
        Self { bits, ..self }
    }

    #[inline]
    pub fn emptied(self) -> Self {
        self.with_bits(0)
    }

    #[inline]
    pub fn within(self, set: &RegisterSet) -> Self {
        self.with_bits(self.bits & set.words[usize::from(self.is_high)])
    }

    #[inline]
    pub fn without(self, set: &RegisterSet) -> Self {
        self.with_bits(self.bits & !set.words[usize::from(self.is_high)])
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.bits == 0
    }

    #[inline]
    fn first_number(self) -> u32 {
        u32::from(self.is_high) * u64::BITS
    }

    /// The register may be of any kind.
    #[inline]
    pub fn contains(self, register: Register) -> bool {
        let position = register.0.wrapping_sub(self.first_number());
        position < u64::BITS && self.bits >> position & 1 != 0
    }

    /// The same as `contains`, for a register that is known to be of the bank.
    #[inline]
    pub(super) fn contains_member(self, register: Register) -> bool {
        self.bits >> Self::position(register) & 1 != 0
    }

    /// Keeps the registers whose entries pass a test. `entries` is indexed by register number.
    #[inline]
    pub fn filter_by<T>(self, entries: &[T], passes: impl Fn(&T) -> bool) -> Self {
        let entries = &entries[self.first_number() as usize..];
        let mut remaining = self.bits;
        let mut kept = 0;
        while remaining != 0 {
            let position = remaining.trailing_zeros();
            // A branch here would seldom be predicted.
            kept |= u64::from(passes(&entries[position as usize])) << position;
            remaining &= remaining - 1;
        }
        self.with_bits(kept)
    }

    /// Gives the registers in ascending order.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Register> {
        std::iter::from_fn(move || {
            let lowest = (!self.is_empty()).then(|| self.bits.trailing_zeros())?;
            self.bits &= self.bits - 1;
            Some(Register(self.first_number() + lowest))
        })
    }
}

impl BitOr for BankSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.with_bits(self.bits | other.bits)
    }
}

impl BitXor for BankSet {
    type Output = Self;

    #[inline]
    fn bitxor(self, other: Self) -> Self {
        self.with_bits(self.bits ^ other.bits)
    }
}

impl Sub for BankSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.with_bits(self.bits & !other.bits)
    }
}
