//! An instruction as it was written, whichever the syntax.

use rcc_assembler::{Cursor, Expression, Result, lossy};
use smallvec::SmallVec;

use super::register::{Class, FRAME_POINTER, Named, STACK_POINTER};
use crate::emit::vex::{Decorations, Rounding};
use crate::instructions::Scheme;

const STACK_SEGMENT: u8 = 2;
const DATA_SEGMENT: u8 = 3;

#[derive(Clone, Copy, Debug, Default)]
pub struct Address {
    pub segment: Option<u8>,
    pub base: Option<Named>,
    pub index: Option<Named>,
    pub scale: u8,
    pub displacement: Expression,
    /// The size that `dword ptr` or the like states.
    pub bytes: Option<u8>,
    /// It is an expression alone, which a branch takes as its target.
    pub is_bare: bool,
}

/// An operand as the text has it.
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
    /// The operands, in Intel's order.
    pub operands: SmallVec<[Written; 4]>,
    pub decorations: Decorations,
    /// The count that `{1to8}` or the like states.
    pub broadcast_count: Option<u8>,
    /// An operand was marked with `*`.
    pub is_indirect: bool,
    /// The size that the operands of a string instruction had.
    pub string_bytes: Option<u8>,
    /// The size that `dword ptr` or the like states before an immediate. It is then the size of the
    /// operand in memory.
    pub immediate_bytes: Option<u8>,
    // The rest is from words in braces.
    pub displacement: Option<Displacement>,
    pub direction: Option<Direction>,
    pub wants_long_vex: bool,
    pub scheme: Option<Scheme>,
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
        let is_on_stack = self
            .base
            .is_some_and(|base| matches!(base.number, STACK_POINTER | FRAME_POINTER));
        let implied = if is_on_stack {
            STACK_SEGMENT
        } else {
            DATA_SEGMENT
        };
        self.segment.filter(|&segment| segment != implied)
    }

    pub fn is_relative(&self) -> bool {
        self.base
            .is_some_and(|base| base.class == Class::InstructionPointer)
    }

    /// Whether its registers can be encoded together. A vector index is the row's to accept. If
    /// only the lower half of the address matters, the displacement may have any size.
    pub fn is_encodable(&self, is_truncated: bool) -> bool {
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
