//! Sorts the operands of an instruction by the fields of its encoding.

use rcc_codegen::machine::{Operand, Register};
use rcc_codegen::target::Reach;

use crate::instructions::{self, Kind, LAST, OPCODE, REG, RM, Scheme, VEX, immediate};
use crate::registers::{RAX, number};

const REX: u8 = 0x40;
const REX_W: u8 = REX | 8;
pub const REX_R: u8 = REX | 4;
pub const REX_X: u8 = REX | 2;
pub const REX_B: u8 = REX | 1;

/// An immediate as the processor sees it: sign-extended from its size.
pub fn sized(value: i64, bytes: u8) -> i64 {
    value << (64 - 8 * bytes) >> (64 - 8 * bytes)
}

pub enum Target<'a> {
    Absent,
    Register(Register),
    Memory(&'a [Operand]),
}

/// An instruction's operands, sorted by where they go.
pub struct Pieces<'a> {
    pub rex: u8,
    /// With all five bits, as is the next.
    pub reg: u8,
    pub vex: u8,
    pub target: Target<'a>,
    /// The size of the memory operand.
    pub memory_bytes: u8,
    /// Added to the last opcode byte.
    pub opcode_bits: u8,
    pub immediate: (i64, u8),
    pub label: Option<Operand>,
}

impl<'a> Pieces<'a> {
    #[inline(always)]
    fn new(form: &instructions::Form) -> Self {
        Self {
            rex: if form.is_wide { REX_W } else { 0 },
            reg: form.digit,
            vex: 0,
            memory_bytes: 0,
            target: Target::Absent,
            opcode_bits: 0,
            immediate: (0, 0),
            label: None,
        }
    }

    /// Those of a word and an offset from a register. That is half of all code, and gets its own
    /// copy of the encoder, in which most questions are settled.
    #[inline(always)]
    pub fn of_plain_access(row: &instructions::Row, operands: &'a [Operand]) -> Option<Self> {
        let (word, memory) = match (row.fields, operands) {
            ([word, memory], [_, _, _, _, _]) if word.position == 0 && memory.position == 1 => {
                (word, memory)
            }
            ([memory, word], [_, _, _, _, _]) => (word, memory),
            _ => return None,
        };
        let (Kind::Integer(4 | 8), REG, Kind::Memory(bytes), Scheme::Legacy) =
            (word.kind, word.place, memory.kind, row.form.scheme)
        else {
            return None;
        };
        let parts = operands[memory.position.into()..].first_chunk()?;
        let [
            Operand::Register(Register(0..16), _),
            Operand::None,
            _,
            Operand::Immediate(_),
        ] = parts
        else {
            return None;
        };
        let mut pieces = Self::new(&row.form);
        pieces.place(operands[usize::from(word.position)].register()?, word);
        pieces.address(parts, bytes);
        Some(pieces)
    }

    #[inline]
    pub fn gather(row: &instructions::Row, operands: &'a [Operand]) -> Self {
        let mut pieces = Self::new(&row.form);
        for field in row.fields {
            let parts = &operands[field.position.into()..];
            match field.kind {
                Kind::Fixed(_) => {}
                Kind::Immediate(bytes) => {
                    pieces.immediate = (sized(immediate(parts[0]), bytes), bytes)
                }
                Kind::Absolute => pieces.immediate = (immediate(parts[0]), 8),
                Kind::Condition | Kind::StackPosition => {
                    pieces.opcode_bits = immediate(parts[0]) as u8
                }
                Kind::Label => pieces.label = Some(parts[0]),
                Kind::IndirectMemory => pieces.address(parts, 8),
                Kind::Memory(bytes) | Kind::Gathered(_, bytes) => pieces.address(parts, bytes),
                Kind::IntegerOrMemory(_, bytes) | Kind::VectorOrMemory(_, bytes)
                    if !matches!(parts[2], Operand::None) =>
                {
                    pieces.address(parts, bytes);
                }
                _ => pieces.place(
                    parts[0].register().expect("the row has a register here"),
                    field,
                ),
            }
        }
        pieces
    }

    #[inline]
    fn address(&mut self, parts: &'a [Operand], bytes: u8) {
        self.extend(parts[0].register(), REX_B);
        self.extend(parts[1].register(), REX_X);
        self.target = Target::Memory(&parts[..4]);
        self.memory_bytes = bytes;
    }

    #[inline]
    fn extend(&mut self, register: Option<Register>, bit: u8) {
        if register.is_some_and(|register| register.0 & 8 != 0) {
            self.rex |= bit;
        }
    }

    #[inline(always)]
    fn place(&mut self, register: Register, field: &instructions::Field) {
        // Without REX, these numbers would mean ah, ch, dh and bh.
        if matches!(field.kind, Kind::Integer(1) | Kind::IntegerOrMemory(1, _))
            && (4..16).contains(&register.0)
        {
            self.rex |= REX;
        }
        match field.place {
            VEX => return self.vex = number(register),
            LAST => return self.immediate = ((number(register) << 4).into(), 1),
            OPCODE => self.opcode_bits = low_bits(register),
            RM => self.target = Target::Register(register),
            _ => self.reg = number(register),
        }
        self.extend(
            Some(register),
            if matches!(field.place, OPCODE | RM) {
                REX_B
            } else {
                REX_R
            },
        );
    }

    /// The one-byte opcode of a shorter form, if one applies; the pieces are changed to suit it.
    #[inline]
    pub fn shorten(&mut self, form: &instructions::Form, reach: Reach) -> Option<u8> {
        let (value, _) = self.immediate;
        if self.label.is_some() {
            form.byte_opcode
                .filter(|_| reach == Reach::Short || form.opcode.as_slice().is_empty())
        } else if form.one_opcode.is_some() && value == 1 {
            self.immediate.1 = 0;
            form.one_opcode
        } else if form.byte_opcode.is_some() && i8::try_from(value).is_ok() {
            self.immediate.1 = 1;
            form.byte_opcode
        } else if form.accumulator_opcode.is_some() && matches!(self.target, Target::Register(RAX))
        {
            self.target = Target::Absent;
            form.accumulator_opcode
        } else {
            None
        }
    }
}

pub fn low_bits(register: Register) -> u8 {
    register.0 as u8 & 7
}
