//! Registers, and their banks and classes.
//!
//! A physical register is one unit of storage. Its narrower names (`eax`, `w0`, `s0`) are not
//! registers of their own: the instruction's row says how much of it an operand reads or writes.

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

impl Class {
    /// Set in `bytes` if the other bits are multiplied by `vscale`. Such a class is the widest of its
    /// bank.
    pub const SCALABLE: u8 = 0x80;
    pub const SCALABLE_VECTOR_BYTES: u8 = Self::SCALABLE | 16;
    pub const SCALABLE_PREDICATE_BYTES: u8 = Self::SCALABLE | 2;

    #[inline]
    pub fn is_scalable(self) -> bool {
        self.bytes >= Self::SCALABLE
    }

    /// Its size if `vscale` is 1.
    #[inline]
    pub fn least_bytes(self) -> u8 {
        self.bytes & !Self::SCALABLE
    }
    /// The class in which a value is copied between this class and `other`.
    #[inline]
    pub fn narrower(self, other: Self) -> Self {
        std::cmp::min_by_key(self, other, |class| class.bytes)
    }
}
