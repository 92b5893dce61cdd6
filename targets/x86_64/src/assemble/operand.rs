//! An instruction as it was written, whichever the syntax.

use rcc_assembler::{Assembler, Cursor, Expression, Result, lossy};
use smallvec::SmallVec;

use crate::emit::vex::{Decorations, Rounding};
use crate::instructions::{Bank, Scheme};
use crate::registers::SEGMENT_NAMES;

const STACK_SEGMENT: u8 = 2;
const DATA_SEGMENT: u8 = 3;

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Integer(u8),
    /// `ah`, `ch`, `dh` or `bh`.
    HighByte,
    InstructionPointer,
    Vector(u8),
    Special(Bank),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Named {
    pub class: Class,
    pub number: u8,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Address {
    pub segment: Option<u8>,
    pub base: Option<Named>,
    pub index: Option<Named>,
    pub scale: u8,
    pub displacement: Expression,
    /// From `dword ptr` and the like.
    pub bytes: Option<u8>,
    /// It is an expression alone, which a branch takes as its target.
    pub is_bare: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Written {
    Register(Named),
    Immediate(Expression),
    Memory(Address),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Displacement {
    Short,
    Long,
}

/// Which of two encodings a move or an operation between registers takes: that of a load, or that
/// of a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Load,
    Store,
}

#[derive(Debug, Default)]
pub struct Instruction {
    pub prefixes: SmallVec<[u8; 4]>,
    /// In Intel's order.
    pub operands: SmallVec<[Written; 4]>,
    pub decorations: Decorations,
    /// From `{1to8}` and the like.
    pub broadcast_count: Option<u8>,
    /// Marked with `*`.
    pub is_indirect: bool,
    /// The size that the operands of a string instruction had.
    pub string_bytes: Option<u8>,
    /// From `dword ptr` and the like before an immediate, which then gives the size of the operand
    /// in memory.
    pub immediate_bytes: Option<u8>,
    // The rest is from words in braces.
    pub displacement: Option<Displacement>,
    pub direction: Option<Direction>,
    pub wants_long_vex: bool,
    pub scheme: Option<Scheme>,
}

fn numbered(digits: &[u8], class: Class, count: u8) -> Option<Named> {
    let number = match *digits {
        [units @ b'0'..=b'9'] => units - b'0',
        [tens @ b'1'..=b'3', units @ b'0'..=b'9'] => 10 * (tens - b'0') + units - b'0',
        _ => return None,
    };
    (number < count).then_some(Named { class, number })
}

/// `name` is in lower case.
#[inline]
pub fn register_named(name: &[u8]) -> Option<Named> {
    const WORDS: [[u8; 2]; 8] = [
        *b"ax", *b"cx", *b"dx", *b"bx", *b"sp", *b"bp", *b"si", *b"di",
    ];
    let word = |letters: [u8; 2], class| {
        Some(Named {
            class,
            number: WORDS.iter().position(|known| *known == letters)? as u8,
        })
    };
    let extended = |digits, bytes| {
        numbered(digits, Class::Integer(bytes), 16).filter(|register| register.number >= 8)
    };
    match *name {
        [b'r', b'0'..=b'9', .., suffix @ (b'b' | b'w' | b'd')] => extended(
            &name[1..name.len() - 1],
            1 << b"bwd".iter().position(|&known| known == suffix)?,
        ),
        [b'r', b'0'..=b'9', ..] => extended(&name[1..], 8),
        [b'r', b'i', b'p'] => Some(Named {
            class: Class::InstructionPointer,
            number: 0,
        }),
        [b'r', first, second] => word([first, second], Class::Integer(8)),
        [b'e', first, second] => word([first, second], Class::Integer(4)),
        [size @ b'x'..=b'z', b'm', b'm', ref digits @ ..] => {
            numbered(digits, Class::Vector(16 << (size - b'x')), 32)
        }
        [b'm', b'm', ref digits @ ..] => numbered(digits, Class::Special(Bank::Mmx), 8),
        [b'k', ref digits @ ..] => numbered(digits, Class::Special(Bank::Mask), 8),
        [b'c', b'r', ref digits @ ..] => numbered(digits, Class::Special(Bank::Control), 9),
        [b'd', b'r' | b'b', ref digits @ ..] => numbered(digits, Class::Special(Bank::Debug), 8),
        [b's', b't'] => Some(Named {
            class: Class::Special(Bank::Float),
            number: 0,
        }),
        [letter, b'l'] => word([letter, b'x'], Class::Integer(1)),
        [letter, b'h'] => word([letter, b'x'], Class::HighByte),
        [first, second @ (b'p' | b'i'), b'l'] => word([first, second], Class::Integer(1)),
        [_, b's'] => {
            let number = SEGMENT_NAMES
                .iter()
                .position(|known| known.as_bytes() == name)? as u8;
            Some(Named {
                class: Class::Special(Bank::Segment),
                number,
            })
        }
        [first, second] => word([first, second], Class::Integer(2)),
        _ => None,
    }
}

/// Takes a register's name, in either case, if one is next.
#[inline]
pub fn register(cursor: &mut Cursor) -> Option<Named> {
    let mut ahead = *cursor;
    let word = ahead.word();
    let mut register = register_named(word).or_else(|| {
        register_named(
            &Some(word)
                .filter(|word| word.len() <= 5)?
                .to_ascii_lowercase(),
        )
    })?;
    if register.class == Class::Special(Bank::Float) && ahead.eat(b'(') {
        register = numbered(ahead.word(), register.class, 8).filter(|_| ahead.eat(b')'))?;
    }
    *cursor = ahead;
    Some(register)
}

/// Takes a name that was assigned a register, if one is next.
#[inline]
pub fn aliased_register<'a>(
    assembler: &Assembler<'a>,
    cursor: &mut Cursor<'a>,
) -> Result<Option<Named>> {
    let named = |name| {
        register(&mut Cursor::new(name))
            .ok_or_else(|| format!("bad register name `%{}'", lossy(name)))
    };
    assembler.aliased_register(cursor).map(named).transpose()
}

/// Reads any words in braces. Returns whether there were some.
#[inline]
pub fn decorations(cursor: &mut Cursor, instruction: &mut Instruction) -> Result<bool> {
    const MODES: [&str; 4] = ["rn-sae", "rd-sae", "ru-sae", "rz-sae"];
    let found = cursor.peek() == Some(b'{');
    while cursor.eat(b'{') {
        let text = lossy(cursor.take_while(|byte| byte != b'}'))
            .trim()
            .trim_start_matches('%')
            .to_lowercase();
        let decorations = &mut instruction.decorations;
        match (text.as_bytes(), MODES.iter().position(|mode| *mode == text)) {
            (_, Some(mode)) => decorations.rounding = Some(Rounding::Mode(mode as u8)),
            (b"sae", _) => decorations.rounding = Some(Rounding::Quiet),
            (b"z", _) => decorations.zeroes = true,
            ([b'k', number @ b'1'..=b'7'], _) => decorations.mask = number - b'0',
            ([b'1', b't', b'o', ..], _) if let Ok(count) = text[3..].parse() => {
                decorations.broadcasts = true;
                instruction.broadcast_count = Some(count);
            }
            _ => return Err(format!("unknown vector operation: `{{{text}}}'")),
        }
        cursor.expect(b'}')?;
    }
    Ok(found)
}

impl Address {
    pub fn is_32_bit(&self) -> bool {
        [self.base, self.index]
            .iter()
            .flatten()
            .any(|register| register.class == Class::Integer(4))
    }

    /// The segment, if it is not the one that the base implies.
    pub fn overriding_segment(&self) -> Option<u8> {
        let is_on_stack = self.base.is_some_and(|base| matches!(base.number, 4 | 5));
        self.segment.filter(|&segment| {
            segment
                != if is_on_stack {
                    STACK_SEGMENT
                } else {
                    DATA_SEGMENT
                }
        })
    }

    pub fn is_relative(&self) -> bool {
        self.base
            .is_some_and(|base| base.class == Class::InstructionPointer)
    }

    /// Whether its registers can be encoded together. A vector index is the row's to accept. If
    /// only the lower half of the address matters, the displacement may have any size.
    pub fn is_encodable(&self, is_truncated: bool) -> bool {
        const STACK_POINTER: u8 = 4;
        let width = Class::Integer(if self.is_32_bit() { 4 } else { 8 });
        let is_index = |index: Named| {
            matches!(index.class, Class::Vector(_))
                || index.class == width && index.number != STACK_POINTER
        };
        let fits = |value: i64| i32::try_from(value).is_ok() || is_truncated || self.is_32_bit();
        matches!(self.scale, 1 | 2 | 4 | 8)
            && self.displacement.constant().is_none_or(fits)
            && if self.is_relative() {
                self.index.is_none()
            } else {
                self.base.is_none_or(|base| base.class == width) && self.index.is_none_or(is_index)
            }
    }
}
