//! Registers and sets of them.
//!
//! A physical register is one unit of storage. Its narrower names (`eax`, `w0`, `s0`) are not
//! registers of their own: the instruction's row says how much of it an operand reads or writes.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not, Sub};

use rcc_ir::index_type;

index_type! {
    /// The number of a virtual register, counted from 0.
    pub Virtual
}

/// Below 64: a physical register that passes track. Below 128: one that they ignore, such as a zero
/// register. From 128: a virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub u32);

impl Register {
    const FIRST_VIRTUAL: u32 = 128;

    #[inline]
    pub const fn is_tracked_physical(self) -> bool {
        self.0 < 64
    }

    #[inline]
    pub const fn as_virtual(self) -> Option<Virtual> {
        if self.0 >= Self::FIRST_VIRTUAL {
            Some(Virtual(self.0 - Self::FIRST_VIRTUAL))
        } else {
            None
        }
    }
}

impl From<Virtual> for Register {
    #[inline]
    fn from(register: Virtual) -> Self {
        Self(register.0 + Self::FIRST_VIRTUAL)
    }
}

/// A group of interchangeable registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bank {
    Integer,
    /// Floats and vectors.
    Vector,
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet(pub u64);

impl RegisterSet {
    pub const EMPTY: Self = Self(0);

    pub const fn of(registers: &[Register]) -> Self {
        let mut bits = 0;
        let mut position = 0;
        while position < registers.len() {
            bits |= 1 << registers[position].0;
            position += 1;
        }
        Self(bits)
    }

    #[inline]
    pub const fn contains(self, register: Register) -> bool {
        register.is_tracked_physical() && self.0 >> register.0 & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, register: Register) {
        self.0 |= 1 << register.0;
    }

    #[inline]
    pub fn remove(&mut self, register: Register) {
        self.0 &= !(1 << register.0);
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// In ascending order.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Register> {
        std::iter::from_fn(move || {
            let lowest = (!self.is_empty()).then(|| Register(self.0.trailing_zeros()))?;
            self.0 &= self.0 - 1;
            Some(lowest)
        })
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for RegisterSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl Not for RegisterSet {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}
