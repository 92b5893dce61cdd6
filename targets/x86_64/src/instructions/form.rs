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
//! | `V128`, `V256`, `E128`, `E256`, `E512` | a VEX or EVEX prefix with this vector length |
//! | `evexW` | W, but only in EVEX |
//! | `B`, `rounds`, `quiet` | EVEX may broadcast an element; set the rounding; suppress exceptions |
//! | `unmasked`, `lanewise` | EVEX takes no mask; its short displacement counts elements |
//! | `narrow` | its short displacement counts bytes, or words if there is `W` |
//! | `hinted` | text takes this row only after `{vex}` |
//! | `reversed` | the row lists its two operands in the opposite of Intel's order, so that its result is first |

/// Up to three bytes.
#[derive(Clone, Copy, Debug)]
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

/// An encoding. The table at the top of this file has the word that sets each field.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub scheme: Scheme,
    /// The logarithm of the vector length, in units of 128 bits.
    pub length: u8,
    pub broadcasts: bool,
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
    pub is_reversed: bool,
}

const fn hex(high: u8, low: u8) -> u8 {
    let (Some(high), Some(low)) = ((high as char).to_digit(16), (low as char).to_digit(16)) else {
        panic!("expected two hex digits")
    };
    (high << 4 | low) as u8
}

impl Form {
    pub const fn parse(text: &str) -> Self {
        let mut form = Self {
            scheme: Scheme::Legacy,
            length: 0,
            broadcasts: false,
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
            is_reversed: false,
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
            [high, low] => match hex(high, low) {
                prefix @ (0x66 | 0xf0 | 0xf2 | 0xf3) if self.opcode.len == 0 => {
                    self.prefixes.push(prefix)
                }
                byte => self.opcode.push(byte),
            },
            [b'b', .., b'=', high, low] => self.byte_opcode = Some(hex(high, low)),
            [b'a', .., b'=', high, low] => self.accumulator_opcode = Some(hex(high, low)),
            [b'o', .., b'=', high, low] => self.one_opcode = Some(hex(high, low)),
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
            [b'r', b'o', ..] => self.rounds = true,
            [b'q', ..] => self.may_be_quiet = true,
            [b'u', ..] => self.is_unmasked = true,
            [b'l', ..] => self.is_lanewise = true,
            [b'n', ..] => self.has_narrow_lanes = true,
            [b'h', ..] => self.needs_hint = true,
            [b'r', b'e', ..] => self.is_reversed = true,
            _ => panic!("unknown word in an encoding"),
        }
    }
}
