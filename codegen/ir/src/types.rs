//! Value types, packed in one word.

use std::fmt;

/// A word whose low `count` bits are set, from none to all.
#[inline]
pub fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shl(count).map_or(u64::MAX, |high| !high)
}

/// What a scalar, or each lane of a vector, holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    Integer,
    /// An IEEE binary format, or x87 extended precision at 80 bits.
    Float,
    BrainFloat,
}

/// Bits 0 to 15 hold the element's width, 16 to 29 the lane count (0 for a scalar), 30 and 31 the
/// kind.
///
/// The void kind has no width and no lanes, so its other words are free for *scalable* vectors, which
/// have their kind in bits 28 and 29. Such a vector has its lanes `vscale` times, and only the
/// processor knows that number. Its lanes, bits and bytes are given for a `vscale` of 1.
///
/// Only this file knows the packing.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(u32);

impl Type {
    pub const MAX_BITS: u32 = 0xffff;
    pub const MAX_LANES: u32 = 0x3fff;
    /// An `i16` can number all lanes of such a vector.
    pub const MAX_SCALABLE_LANES: u32 = 1024;
    pub const MAX_VSCALE: u32 = 16;

    pub const VOID: Self = Self(0);
    pub const I1: Self = Self::integer(1);
    pub const I8: Self = Self::integer(8);
    pub const I16: Self = Self::integer(16);
    pub const I32: Self = Self::integer(32);
    pub const I64: Self = Self::integer(64);
    pub const I128: Self = Self::integer(128);
    pub const POINTER: Self = Self::I64;
    pub const BF16: Self = Self((Kind::BrainFloat as u32) << 30 | 16);
    pub const F16: Self = Self::float(16);
    pub const F32: Self = Self::float(32);
    pub const F64: Self = Self::float(64);
    pub const F80: Self = Self::float(80);
    pub const F128: Self = Self::float(128);
    pub const V16I8: Self = Self::I8.vector(16);
    pub const V8I16: Self = Self::I16.vector(8);
    pub const V4I32: Self = Self::I32.vector(4);
    pub const V2I64: Self = Self::I64.vector(2);
    pub const V4F32: Self = Self::F32.vector(4);
    pub const V2F64: Self = Self::F64.vector(2);
    pub const V32I8: Self = Self::I8.vector(32);
    pub const V16I16: Self = Self::I16.vector(16);
    pub const V8I32: Self = Self::I32.vector(8);
    pub const V4I64: Self = Self::I64.vector(4);
    pub const V8F32: Self = Self::F32.vector(8);
    pub const V4F64: Self = Self::F64.vector(4);
    pub const V64I8: Self = Self::I8.vector(64);
    pub const V32I16: Self = Self::I16.vector(32);
    pub const V16I32: Self = Self::I32.vector(16);
    pub const V8I64: Self = Self::I64.vector(8);
    pub const V16F32: Self = Self::F32.vector(16);
    pub const V8F64: Self = Self::F64.vector(8);
    pub const V2I1: Self = Self::I1.vector(2);
    pub const V4I1: Self = Self::I1.vector(4);
    pub const V8I1: Self = Self::I1.vector(8);
    pub const V16I1: Self = Self::I1.vector(16);
    pub const V32I1: Self = Self::I1.vector(32);
    pub const V64I1: Self = Self::I1.vector(64);
    pub const NXV16I8: Self = Self::I8.scalable(16);
    pub const NXV8I16: Self = Self::I16.scalable(8);
    pub const NXV4I32: Self = Self::I32.scalable(4);
    pub const NXV2I64: Self = Self::I64.scalable(2);
    pub const NXV8F16: Self = Self::F16.scalable(8);
    pub const NXV4F32: Self = Self::F32.scalable(4);
    pub const NXV2F64: Self = Self::F64.scalable(2);
    pub const NXV16I1: Self = Self::I1.scalable(16);
    pub const NXV8I1: Self = Self::I1.scalable(8);
    pub const NXV4I1: Self = Self::I1.scalable(4);
    pub const NXV2I1: Self = Self::I1.scalable(2);

    #[inline]
    pub const fn integer(bits: u32) -> Self {
        Self((Kind::Integer as u32) << 30 | bits)
    }

    #[inline]
    pub const fn float(bits: u32) -> Self {
        Self((Kind::Float as u32) << 30 | bits)
    }

    /// A vector of `lanes` of this type's element; the element itself if `lanes` is 0.
    #[inline]
    pub const fn vector(self, lanes: u32) -> Self {
        Self(self.element().0 | lanes << 16)
    }

    /// A scalable vector of `lanes` of this type's element.
    #[inline]
    pub const fn scalable(self, lanes: u32) -> Self {
        Self(self.kind_bits() << 28 | lanes << 16 | self.element_bits())
    }

    #[inline]
    pub const fn is_scalable(self) -> bool {
        matches!(self.0 >> 28, 1..4)
    }

    #[inline]
    const fn kind_bits(self) -> u32 {
        if self.0 >> 30 == 0 {
            self.0 >> 28
        } else {
            self.0 >> 30
        }
    }

    /// The lane count; 0 for a scalar.
    #[inline]
    const fn lane_field(self) -> u32 {
        let mask = if self.0 >> 30 == 0 {
            Self::MAX_LANES >> 2
        } else {
            Self::MAX_LANES
        };
        self.0 >> 16 & mask
    }

    #[inline]
    pub const fn element(self) -> Self {
        Self(self.kind_bits() << 30 | self.element_bits())
    }

    /// The same shape with another element.
    #[inline]
    pub const fn with_element(self, element: Self) -> Self {
        if self.is_scalable() {
            element.scalable(self.lane_field())
        } else {
            element.vector(self.lane_field())
        }
    }

    /// The same shape and widths, as integers.
    #[inline]
    pub const fn as_integer(self) -> Self {
        self.with_element(Self::integer(self.element_bits()))
    }

    #[inline]
    pub const fn kind(self) -> Kind {
        match self.kind_bits() {
            0 => Kind::Void,
            1 => Kind::Integer,
            2 => Kind::Float,
            _ => Kind::BrainFloat,
        }
    }

    /// Whether this is an integer or a vector of integers.
    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self.0 >> 28, 1 | 4..8)
    }

    /// Whether this is a float or a vector of floats.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.0 >> 28, 2 | 3 | 8..)
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 >> 16 & Self::MAX_LANES != 0
    }

    /// The lane count; 1 for a scalar.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() {
            self.lane_field()
        } else {
            1
        }
    }

    #[inline]
    pub const fn element_bits(self) -> u32 {
        self.0 & Self::MAX_BITS
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        self.element_bits() * self.lanes()
    }

    /// The width of a scalar integer of at most 64 bits, which one constant or register holds.
    #[inline]
    pub const fn word_bits(self) -> Option<u32> {
        match self.0.wrapping_sub(Self::integer(0).0) {
            bits @ 1..=64 => Some(bits),
            _ => None,
        }
    }

    /// The same, or the width of such lanes. A vector of booleans has none.
    #[inline]
    pub const fn lane_bits(self) -> Option<u32> {
        if !self.is_vector() {
            return self.word_bits();
        }
        match self.element().word_bits() {
            Some(1) => None,
            bits => bits,
        }
    }

    /// A number that no other type has, for hashing.
    #[inline]
    pub const fn code(self) -> u32 {
        self.0
    }

    /// The number of bytes that a store of this type writes.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() {
            let prefix = if self.is_scalable() { "nx" } else { "" };
            write!(out, "{prefix}v{}", self.lanes())?;
        }
        match self.kind() {
            Kind::Void => write!(out, "void"),
            Kind::Integer => write!(out, "i{}", self.element_bits()),
            Kind::Float => write!(out, "f{}", self.element_bits()),
            Kind::BrainFloat => write!(out, "bf16"),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
