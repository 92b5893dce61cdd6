//! The encoding column of a row.
//!
//! | Word | Meaning |
//! |---|---|
//! | two hex digits | a prefix (`66`, `F0`, `F2`, `F3`) if it comes before the opcode, else an opcode byte |
//! | `W` | REX.W |
//! | `/n` | the ModRM reg field holds this digit |
//! | `byte=XX` | the opcode if the immediate or branch distance fits a signed byte |
//! | `accumulator=XX` | the opcode, without ModRM, if the register is the accumulator |
//! | `one=XX` | the opcode, without the immediate, if that is 1 |
//! | `then=XX` | a further opcode byte, which follows the operands |
//! | `O16`, `O32` | the operand size, which takes the prefix `66` in a mode that has the other |
//! | `A16`, `A32`, `A64` | the address size, which takes the prefix `67` likewise |
//! | `only64`, `not64` | it exists only in 64-bit mode, or only outside it; `W` implies the former |
//! | `V128`, `V256`, `E128`, `E256`, `E512` | a VEX or EVEX prefix with this vector length |
//! | `Exmm` | EVEX for an instruction that has no longer form, and so does not need AVX-512 VL |
//! | `M5` to `MA` | an opcode map that has no escape bytes; from 8 on, VEX is XOP |
//! | `evexW` | W, but only in EVEX |
//! | `B`, `Bword` | EVEX may broadcast an element, whose size `W` gives; or one of two bytes |
//! | `L8`, `L16`, `L32`, `L64` | a mask has a bit for each lane of this size, if that is not the size that `B` broadcasts |
//! | `rounds`, `quiet` | EVEX may set the rounding; suppress exceptions |
//! | `unmasked`, `lanewise` | EVEX takes no mask; its short displacement counts elements |
//! | `narrow` | its short displacement counts bytes, or words if there is `W` |
//! | `sib` | its address always has a SIB byte |
//! | `based` | its address is never relative to the next instruction; `sib` implies this |
//! | `reversed` | the row lists its two operands in the opposite of Intel's order, so that its result is first |
//!
//! These words concern only assembly text.
//!
//! | Word | Meaning |
//! |---|---|
//! | `hinted` | text takes this row only after `{vex}` |
//! | `preferred` | text takes this row before the others, because it is shorter |
//! | `implicit` | text that gives no size means that of the mode, and gets no warning |
//! | `stack` | the same, for the size of a slot on the stack |
//! | `inorder` | AT&T syntax does not reverse its operands |
//! | `distinct` | its result must differ from its other registers |

/// Up to three bytes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Bytes {
    bytes: [u8; 3],
    len: u8,
}

impl Bytes {
    const EMPTY: Self = Self {
        bytes: [0; 3],
        len: 0,
    };

    const fn push(&mut self, byte: u8) {
        self.bytes[self.len as usize] = byte;
        self.len += 1;
    }

    #[inline]
    pub fn single(byte: u8) -> Self {
        Self {
            bytes: [byte, 0, 0],
            len: 1,
        }
    }

    #[inline]
    pub fn count(self) -> u8 {
        self.len
    }

    /// The bytes from the lowest on. The others mean nothing.
    #[inline]
    pub fn word(self) -> u32 {
        let [first, second, third] = self.bytes;
        u32::from_le_bytes([first, second, third, self.len])
    }

    #[inline]
    pub fn as_slice(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }
}

/// The kind of prefix that an encoding has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Legacy,
    Vex,
    Evex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modes {
    All,
    Only64,
    Not64,
}

/// What it means if text gives no size, although rows of several sizes take its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnstatedSize {
    Ambiguous,
    OfMode,
    OfStack,
}

/// An encoding. The tables at the top of this file have the word that sets each field.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub scheme: Scheme,
    /// The logarithm of the vector length, in units of 128 bits.
    pub length: u8,
    pub has_one_length: bool,
    /// This is 0 if the escape bytes give the map.
    pub map: u8,
    pub broadcasts: bool,
    pub has_word_elements: bool,
    /// This is 0 unless a word states it.
    lane_bytes: u8,
    pub rounds: bool,
    pub may_be_quiet: bool,
    pub is_unmasked: bool,
    pub is_lanewise: bool,
    pub has_narrow_lanes: bool,
    pub needs_hint: bool,
    pub prefixes: Bytes,
    pub opcode: Bytes,
    pub is_wide: bool,
    pub digit: u8,
    pub byte_opcode: Option<u8>,
    pub accumulator_opcode: Option<u8>,
    pub one_opcode: Option<u8>,
    pub last_opcode: Option<u8>,
    pub is_reversed: bool,
    /// These two are 0 if the mode makes no difference.
    pub operand_bytes: u8,
    pub address_bytes: u8,
    pub modes: Modes,
    pub needs_sib: bool,
    pub forbids_relative: bool,
    pub is_preferred: bool,
    pub unstated_size: UnstatedSize,
    pub keeps_order: bool,
    pub has_distinct_result: bool,
}

const fn hex(high: u8, low: u8) -> u8 {
    let (Some(high), Some(low)) = ((high as char).to_digit(16), (low as char).to_digit(16)) else {
        panic!("expected two hex digits")
    };
    (high << 4 | low) as u8
}

/// The bytes in a number of bits that has two digits.
const fn bytes_of(tens: u8, units: u8) -> u8 {
    (10 * (tens - b'0') + units - b'0') / 8
}

impl Form {
    /// The number of lanes, if each bit of a mask decides whether one lane of the result is written.
    pub fn masked_lanes(&self) -> Option<u32> {
        let lane_bytes = match self.lane_bytes {
            _ if self.is_unmasked || self.has_one_length => return None,
            0 if self.broadcasts && !self.has_word_elements => 4 << u8::from(self.is_wide),
            0 => return None,
            stated => stated,
        };
        Some((16 << self.length) / u32::from(lane_bytes))
    }

    pub const fn parse(text: &str) -> Self {
        let mut form = Self {
            scheme: Scheme::Legacy,
            length: 0,
            has_one_length: false,
            map: 0,
            broadcasts: false,
            has_word_elements: false,
            lane_bytes: 0,
            rounds: false,
            may_be_quiet: false,
            is_unmasked: false,
            is_lanewise: false,
            has_narrow_lanes: false,
            needs_hint: false,
            prefixes: Bytes::EMPTY,
            opcode: Bytes::EMPTY,
            is_wide: false,
            digit: 0,
            byte_opcode: None,
            accumulator_opcode: None,
            one_opcode: None,
            last_opcode: None,
            is_reversed: false,
            operand_bytes: 0,
            address_bytes: 0,
            modes: Modes::All,
            needs_sib: false,
            forbids_relative: false,
            is_preferred: false,
            unstated_size: UnstatedSize::Ambiguous,
            keeps_order: false,
            has_distinct_result: false,
        };
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            let mut length = 0;
            while length < rest.len() && rest[length] != b' ' {
                length += 1;
            }
            let (word, after) = rest.split_at(length);
            form.add(word);
            rest = after.trim_ascii_start();
        }
        // A prefix on its own is an instruction of one byte.
        if form.opcode.len == 0 {
            form.opcode = form.prefixes;
            form.prefixes = Bytes::EMPTY;
        }
        form
    }

    /// A constant function cannot compare strings, so a word is known by its first letters.
    const fn add(&mut self, word: &[u8]) {
        match *word {
            [b'W'] => self.is_wide = true,
            [b'/', digit] => self.digit = digit - b'0',
            [b'M', digit] => self.map = hex(b'0', digit),
            [b'L', b'8'] => self.lane_bytes = 1,
            [b'L', tens, units] => self.lane_bytes = bytes_of(tens, units),
            [high, low] => match hex(high, low) {
                prefix @ (0x66 | 0xf0 | 0xf2 | 0xf3) if self.opcode.len + self.map == 0 => {
                    self.prefixes.push(prefix)
                }
                byte => self.opcode.push(byte),
            },
            [b'b', .., b'=', high, low] => self.byte_opcode = Some(hex(high, low)),
            [b'a', .., b'=', high, low] => self.accumulator_opcode = Some(hex(high, low)),
            [b'o', .., b'=', high, low] => self.one_opcode = Some(hex(high, low)),
            [b't', .., b'=', high, low] => self.last_opcode = Some(hex(high, low)),
            [b'O', b'1', b'6'] => {
                self.operand_bytes = 2;
                self.prefixes.push(0x66);
            }
            [b'O', b'3', b'2'] => self.operand_bytes = 4,
            [b'A', tens, units] => self.address_bytes = bytes_of(tens, units),
            [b'o', .., b'6', b'4'] => self.modes = Modes::Only64,
            [b'n', .., b'6', b'4'] => self.modes = Modes::Not64,
            [b'E', b'x', ..] => {
                self.scheme = Scheme::Evex;
                self.has_one_length = true;
            }
            [letter @ (b'V' | b'E'), hundreds, _, _] => {
                self.scheme = if letter == b'V' {
                    Scheme::Vex
                } else {
                    Scheme::Evex
                };
                self.length = (hundreds - b'0').ilog2() as u8;
            }
            [b'e', .., b'W'] => self.is_wide |= matches!(self.scheme, Scheme::Evex),
            [b'B'] => self.broadcasts = true,
            [b'B', b'w', ..] => {
                self.broadcasts = true;
                self.has_word_elements = true;
            }
            [b'r', b'o', ..] => self.rounds = true,
            [b'q', ..] => self.may_be_quiet = true,
            [b'u', ..] => self.is_unmasked = true,
            [b'l', ..] => self.is_lanewise = true,
            [b'n', ..] => self.has_narrow_lanes = true,
            [b'h', ..] => self.needs_hint = true,
            [b'r', b'e', ..] => self.is_reversed = true,
            [b's', b'i', ..] => {
                self.needs_sib = true;
                self.forbids_relative = true;
            }
            [b'b', b'a', ..] => self.forbids_relative = true,
            [b'p', ..] => self.is_preferred = true,
            [b'i', b'm', ..] => self.unstated_size = UnstatedSize::OfMode,
            [b's', b't', ..] => self.unstated_size = UnstatedSize::OfStack,
            [b'i', b'n', ..] => self.keeps_order = true,
            [b'd', ..] => self.has_distinct_result = true,
            _ => panic!("unknown word in an encoding"),
        }
    }
}
