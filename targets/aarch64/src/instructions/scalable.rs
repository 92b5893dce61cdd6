//! The kinds of operand that SVE and SME add. Each is plain data, from which the assembler, the
//! encoder and the printer work.

use rcc_codegen::machine::{MachineOpcode, Role};

use super::{DESCRIPTIONS, Kind, SCALABLE_BY_MNEMONIC_START, immediates, refuses_prefix, row};

/// The position of `all` in [`PATTERNS`].
pub const ALL_LANES: i64 = 31;

/// Whether a row belongs to SVE or SME. Those rows come last.
pub fn is_scalable(opcode: MachineOpcode) -> bool {
    opcode.0 >= SCALABLE_BY_MNEMONIC_START.0
}

/// Whether a row updates a vector in a way that allows `movprfx` before it.
pub fn may_follow_prefix(opcode: MachineOpcode) -> bool {
    let writes_vector = || {
        matches!(
            row(opcode).fields.first().map(|field| field.kind),
            Some(Kind::Scalable(Scalable::Register(registers))) if registers.letter == b'z'
        )
    };
    let updates = DESCRIPTIONS[usize::from(opcode.0)].roles.get(1) == Some(&Role::Tied(0));
    is_scalable(opcode) && writes_vector() && updates && !refuses_prefix(opcode)
}

/// The first of the four integer registers that can select a slice.
pub const FIRST_SELECTOR: u32 = 12;

/// The constraints on a number of elements, by their values. The rest have no names.
pub const PATTERNS: [&str; 32] = [
    "pow2", "vl1", "vl2", "vl3", "vl4", "vl5", "vl6", "vl7", "vl8", "vl16", "vl32", "vl64",
    "vl128", "vl256", "", "", "", "", "", "", "", "", "", "", "", "", "", "", "", "mul4", "mul3",
    "all",
];

pub const PREFETCHES: [&str; 14] = [
    "pldl1keep",
    "pldl1strm",
    "pldl2keep",
    "pldl2strm",
    "pldl3keep",
    "pldl3strm",
    "",
    "",
    "pstl1keep",
    "pstl1strm",
    "pstl2keep",
    "pstl2strm",
    "pstl3keep",
    "pstl3strm",
];

/// How an operand is written and encoded. It has one machine operand, unless stated otherwise.
#[derive(Clone, Copy, Debug)]
pub enum Scalable {
    Register(Registers),
    /// The register of the first operand, written again. It has no machine operand and no bits.
    Repeated {
        letter: u8,
        suffix: &'static str,
    },
    /// The register at this position, encoded again. It has no machine operand and no text.
    Copy {
        position: u8,
    },
    /// This many consecutive vectors. Only the first is encoded.
    List {
        suffix: &'static str,
        count: u8,
    },
    /// An opening bracket and a vector of addresses.
    Base {
        suffix: &'static str,
    },
    Index(Index),
    Number(Numbers, Notation),
    /// The bits of a `double` that is one of these two.
    Either(f64, f64),
    /// Two machine operands that make an element of this many bits: a byte, and its left shift by 0
    /// or 8.
    ShiftedByte {
        bits: u8,
        is_signed: bool,
    },
    /// A logical immediate for elements of this many bits.
    Logical {
        bits: u8,
        usage: Usage,
    },
    /// The number of a tile.
    Tile(Tile),
    /// Two machine operands that select a slice, as in `[w12, 3]`, and the text after them. The
    /// register is placed, and the offset fills the bits of the mask.
    Selection {
        mask: u32,
        closing: &'static str,
    },
    /// The offset at this position, written again as that of an address. It has no machine operand
    /// and no bits.
    RepeatedOffset {
        position: u8,
    },
    /// A bit for each of the eight tiles of doublewords.
    TileSet,
}

/// The first `count` vectors or predicates.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    pub letter: u8,
    pub suffix: &'static str,
    pub count: u8,
    /// Whether the suffix may be left out.
    pub may_be_bare: bool,
}

impl Registers {
    pub const fn vectors(suffix: &'static str, count: u8) -> Self {
        Self {
            letter: b'z',
            suffix,
            count,
            may_be_bare: false,
        }
    }

    pub const fn predicates(suffix: &'static str, count: u8) -> Self {
        Self {
            letter: b'p',
            ..Self::vectors(suffix, count)
        }
    }

    pub const fn or_bare(self) -> Self {
        Self {
            may_be_bare: true,
            ..self
        }
    }
}

/// The index of an address, its fixed modifier, and the closing bracket.
#[derive(Clone, Copy, Debug)]
pub struct Index {
    /// The letter of a vector's elements, or `None` for a 64-bit register.
    pub element: Option<u8>,
    pub modifier: &'static str,
    pub shift: u8,
    /// Whether it may be `xzr`, as it is when left out.
    pub is_optional: bool,
}

impl Index {
    pub const fn scalar(shift: u8) -> Self {
        Self {
            element: None,
            modifier: "lsl",
            shift,
            is_optional: false,
        }
    }

    pub const fn vector(element: u8, modifier: &'static str, shift: u8) -> Self {
        Self {
            element: Some(element),
            modifier,
            ..Self::scalar(shift)
        }
    }

    pub const fn optional(self) -> Self {
        Self {
            is_optional: true,
            ..self
        }
    }
}

/// The numbers `origin + step * n`. The bits of `n` fill the set bits of the mask, in order.
#[derive(Clone, Copy, Debug)]
pub struct Numbers {
    mask: u32,
    is_signed: bool,
    origin: i16,
    pub step: i16,
}

impl Numbers {
    pub const fn unsigned(mask: u32) -> Self {
        Self {
            mask,
            is_signed: false,
            origin: 0,
            step: 1,
        }
    }

    pub const fn signed(mask: u32) -> Self {
        Self {
            is_signed: true,
            ..Self::unsigned(mask)
        }
    }

    pub const fn times(self, step: i16) -> Self {
        Self { step, ..self }
    }

    pub const fn plus(self, origin: i16) -> Self {
        Self { origin, ..self }
    }

    /// The least number and the greatest.
    pub fn limits(self) -> (i64, i64) {
        let count = 1_i64 << self.mask.count_ones();
        let first = if self.is_signed { -count / 2 } else { 0 };
        let [one, other] =
            [first, first + count - 1].map(|n| i64::from(self.origin) + i64::from(self.step) * n);
        (one.min(other), one.max(other))
    }

    pub fn contains(self, value: i64) -> bool {
        let (least, greatest) = self.limits();
        (least..=greatest).contains(&value) && (value - least) % i64::from(self.step) == 0
    }

    /// The bits for one of the numbers.
    pub fn encode(self, value: i64) -> u32 {
        let mut rest = (value - i64::from(self.origin)) / i64::from(self.step);
        let mut unfilled = self.mask;
        let mut bits = 0;
        while unfilled != 0 {
            bits |= (rest as u32 & 1) << unfilled.trailing_zeros();
            unfilled &= unfilled - 1;
            rest >>= 1;
        }
        bits
    }
}

/// How a number is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// `#3`
    Plain,
    /// `[3]`, directly after a register.
    Lane,
    /// `#3]`, or only the bracket for zero.
    Bytes,
    /// `#3, mul vl]`, or only the bracket for zero.
    Vectors,
    /// One of [`PATTERNS`], or `#3`, or nothing for `all`.
    Pattern,
    /// `mul #3`, or nothing for one.
    Multiplier,
    /// One of [`PREFETCHES`], or `#3`.
    Prefetch,
}

impl Notation {
    /// The names of numbers, from zero. An empty name is none.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Pattern => &PATTERNS,
            Self::Prefetch => &PREFETCHES,
            _ => &[],
        }
    }
}

/// What an instruction does with a logical immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Plain,
    /// It encodes the complement.
    Inverted,
    /// It is `mov`, which stands for `dupm` only where no `dup` makes the same bits.
    Moved,
}

/// One of `count` tiles, or the array that they make up.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    /// `h` or `v` before a selection of a row or a column.
    pub view: Option<u8>,
    /// The size of the elements. The array has none.
    pub suffix: &'static str,
    pub count: u8,
    /// Whether it opens a list.
    pub is_listed: bool,
}

impl Tile {
    pub const ARRAY: Self = Self::whole("", 1);

    pub const fn whole(suffix: &'static str, count: u8) -> Self {
        Self {
            view: None,
            suffix,
            count,
            is_listed: false,
        }
    }

    pub const fn sliced(view: u8, suffix: &'static str, count: u8) -> Self {
        Self {
            view: Some(view),
            ..Self::whole(suffix, count)
        }
    }

    pub const fn listed(self) -> Self {
        Self {
            is_listed: true,
            ..self
        }
    }
}

/// Whether `value`, signed or not, has no more than this many bits.
fn fits_element(value: i64, bits: u8) -> bool {
    bits == 64 || matches!(value >> bits, 0 | -1)
}

/// The low `bits` bits of `value`, repeated to fill a doubleword.
fn repeated(value: i64, bits: u8) -> i64 {
    let ones = u64::MAX >> (64 - bits);
    ((value as u64 & ones) * (u64::MAX / ones)) as i64
}

/// The byte that, shifted left, makes `value` in an element of this many bits.
pub fn shifted_byte(value: i64, shift: u8, bits: u8, is_signed: bool) -> Option<i64> {
    let byte = match is_signed {
        true => i64::from((value >> shift) as i8),
        false => i64::from((value >> shift) as u8),
    };
    let is_same = repeated(byte << shift, bits) == repeated(value, bits);
    (shift < bits && fits_element(value, bits) && is_same).then_some(byte)
}

/// Whether `dup` can fill a vector with these doublewords, by elements of any size.
fn is_duplicated_byte(doubleword: i64) -> bool {
    let is_made_of = |bits: u8| {
        let element = doubleword >> (64 - bits);
        let is_shifted_by = |shift| shifted_byte(element, shift, bits, true).is_some();
        repeated(element, bits) == doubleword && (is_shifted_by(0) || is_shifted_by(8))
    };
    [8, 16, 32, 64].into_iter().any(is_made_of)
}

/// The thirteen bits of a logical immediate for elements of this many bits.
pub fn logical(value: i64, bits: u8, usage: Usage) -> Option<u32> {
    let element = if usage == Usage::Inverted {
        !value
    } else {
        value
    };
    let doubleword = repeated(element, bits);
    let is_barred = usage == Usage::Moved && is_duplicated_byte(doubleword);
    immediates::logical(doubleword, 64).filter(|_| fits_element(element, bits) && !is_barred)
}
