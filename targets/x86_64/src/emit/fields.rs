//! Sorts the operands of an instruction by the fields of its encoding.

use rcc_codegen::machine::{Operand, Register};
use rcc_codegen::target::Reach;

use crate::instructions::{self, Kind, LAST, OPCODE, RM, VEX, immediate};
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

/// What the r/m field of the ModRM byte names.
pub enum Rm<'a> {
    Absent,
    Register(Register),
    Memory(&'a instructions::Memory),
}

/// The number that ends an instruction.
#[derive(Clone, Copy, Default)]
pub struct Immediate {
    pub value: i64,
    /// This is 0 if there is none.
    pub bytes: u8,
}

/// An instruction's operands, sorted by where they go.
pub struct Fields<'a> {
    /// The REX prefix, or 0 if none is needed.
    pub rex: u8,
    /// The number of the register in the reg field, with all five bits.
    pub reg: u8,
    /// The number of the register that a VEX or EVEX prefix names, with all five bits.
    pub vex: u8,
    pub rm: Rm<'a>,
    /// The size of the memory operand.
    pub memory_bytes: u8,
    /// These are added to the last opcode byte.
    pub opcode_bits: u8,
    pub immediate: Immediate,
    /// The target of a branch, or else the address that the immediate stands for.
    pub label: Option<Operand>,
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub fn new(form: &instructions::Form) -> Self {
        Self {
            rex: if form.is_wide { REX_W } else { 0 },
            reg: form.digit,
            vex: 0,
            memory_bytes: 0,
            rm: Rm::Absent,
            opcode_bits: 0,
            immediate: Immediate::default(),
            label: None,
        }
    }

    #[inline(always)]
    pub fn gather(row: &instructions::Row, operands: &'a [Operand]) -> Self {
        let mut fields = Self::new(&row.form);
        for field in row.fields {
            let parts = &operands[field.position.into()..];
            match field.kind {
                Kind::Fixed(_) => {}
                Kind::Immediate(1) if fields.immediate.bytes == 1 => {
                    let first = fields.immediate.value & 0xff;
                    fields.set_immediate(first | immediate(parts[0]) << 8, 2)
                }
                Kind::Immediate(bytes @ 4..) if matches!(parts[0], Operand::Address { .. }) => {
                    fields.label = Some(parts[0]);
                    fields.set_immediate(0, bytes)
                }
                Kind::Immediate(bytes) => {
                    fields.set_immediate(sized(immediate(parts[0]), bytes), bytes)
                }
                Kind::Condition | Kind::StackPosition => {
                    fields.opcode_bits = immediate(parts[0]) as u8
                }
                Kind::Label => fields.label = Some(parts[0]),
                Kind::Memory(bytes) | Kind::IndirectMemory(bytes) | Kind::Gathered(_, bytes) => {
                    fields.address(parts, bytes)
                }
                _ => fields.place(
                    parts[0].register().expect("the row has a register here"),
                    field,
                ),
            }
        }
        fields
    }

    #[inline]
    fn set_immediate(&mut self, value: i64, bytes: u8) {
        self.immediate = Immediate { value, bytes };
    }

    #[inline]
    pub fn address(&mut self, parts: &'a [Operand], bytes: u8) {
        let memory = parts.first_chunk().expect("memory has four parts");
        self.rm = Rm::Memory(memory);
        self.extend(memory[0].register(), REX_B);
        self.extend(memory[1].register(), REX_X);
        self.memory_bytes = bytes;
    }

    /// Sets a bit of the REX prefix, if the register is one of the upper eight.
    #[inline]
    fn extend(&mut self, register: Option<Register>, bit: u8) {
        if register.is_some_and(|register| register.0 & 8 != 0) {
            self.rex |= bit;
        }
    }

    #[inline(always)]
    pub fn place(&mut self, register: Register, field: &instructions::Field) {
        // Without REX, these numbers would mean ah, ch, dh and bh.
        if matches!(field.kind, Kind::Integer(1) | Kind::IntegerOrMemory(1, _))
            && (4..16).contains(&register.0)
        {
            self.rex |= REX;
        }
        match field.place {
            VEX => return self.vex = number(register),
            LAST => return self.set_immediate((number(register) << 4).into(), 1),
            OPCODE => self.opcode_bits = low_bits(register),
            RM => self.rm = Rm::Register(register),
            _ => self.reg = number(register),
        }
        let bit = if matches!(field.place, OPCODE | RM) {
            REX_B
        } else {
            REX_R
        };
        self.extend(Some(register), bit);
    }

    /// The one-byte opcode of a shorter form, if one applies; the fields are changed to suit it.
    #[inline]
    pub fn shorten(&mut self, form: &instructions::Form, reach: Reach) -> Option<u8> {
        let value = self.immediate.value;
        if self.label.is_some() {
            form.byte_opcode
                .filter(|_| reach == Reach::Short || form.opcode.as_slice().is_empty())
        } else if form.one_opcode.is_some() && value == 1 {
            self.immediate.bytes = 0;
            form.one_opcode
        } else if form.byte_opcode.is_some() && i8::try_from(value).is_ok() {
            self.immediate.bytes = 1;
            form.byte_opcode
        } else if form.accumulator_opcode.is_some() && matches!(self.rm, Rm::Register(RAX)) {
            self.rm = Rm::Absent;
            form.accumulator_opcode
        } else {
            None
        }
    }
}

/// The three bits of a register's number that lie outside the prefixes.
pub fn low_bits(register: Register) -> u8 {
    register.0 as u8 & 7
}
