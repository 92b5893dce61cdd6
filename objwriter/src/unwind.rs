//! Call frame information. Registers have their DWARF numbers, and offsets are in bytes.

use std::fmt;

use gimli::constants as dw;

use crate::leb128::{push_signed, push_unsigned};

/// A change to the rules for finding the caller's frame, in force from its position in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnwindStep {
    DefineFrame {
        register: u16,
        offset: i64,
    },
    FrameRegister(u16),
    FrameOffset(i64),
    /// The register is saved at this offset from the canonical frame address.
    Saved {
        register: u16,
        offset: i64,
    },
    Restored(u16),
    /// The register's value is the canonical frame address plus this offset.
    IsAddress {
        register: u16,
        offset: i64,
    },
    Moved {
        register: u16,
        to: u16,
    },
    Unchanged(u16),
    Lost(u16),
    /// One byte of an encoded step.
    Raw(u8),
    RememberState,
    RestoreState,
}

impl UnwindStep {
    /// On AArch64, the return address becomes signed or stops being so.
    pub const TOGGLE_SIGNING: Self = Self::Raw(dw::DW_CFA_AARCH64_negate_ra_state.0);

    /// The steps which say that a register is saved where an expression leads from the canonical frame
    /// address. Its number and the length of the expression must be below 128.
    pub fn saved_at(
        register: u16,
        address: &crate::dwarf::Expression,
    ) -> impl Iterator<Item = Self> {
        let bytes = address.plain_bytes();
        let head = [dw::DW_CFA_expression.0, register as u8, bytes.len() as u8];
        head.into_iter().chain(bytes.iter().copied()).map(Self::Raw)
    }
}

/// What holds for every function of a target.
#[derive(Clone, Copy, Debug)]
pub struct UnwindRules {
    pub code_alignment: u8,
    pub data_alignment: i8,
    pub return_address: u16,
    /// The state on entry.
    pub initial: &'static [UnwindStep],
}

/// The step as an assembler directive.
impl fmt::Display for UnwindStep {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::DefineFrame { register, offset } => {
                write!(formatter, ".cfi_def_cfa {register}, {offset}")
            }
            Self::FrameRegister(register) => write!(formatter, ".cfi_def_cfa_register {register}"),
            Self::FrameOffset(offset) => write!(formatter, ".cfi_def_cfa_offset {offset}"),
            Self::Saved { register, offset } => {
                write!(formatter, ".cfi_offset {register}, {offset}")
            }
            Self::Restored(register) => write!(formatter, ".cfi_restore {register}"),
            Self::IsAddress { register, offset } => {
                write!(formatter, ".cfi_val_offset {register}, {offset}")
            }
            Self::Moved { register, to } => write!(formatter, ".cfi_register {register}, {to}"),
            Self::Unchanged(register) => write!(formatter, ".cfi_same_value {register}"),
            Self::Lost(register) => write!(formatter, ".cfi_undefined {register}"),
            Self::Raw(byte) => write!(formatter, ".cfi_escape {byte}"),
            Self::RememberState => write!(formatter, ".cfi_remember_state"),
            Self::RestoreState => write!(formatter, ".cfi_restore_state"),
        }
    }
}

/// Registers and distances below this fit into the opcode's own byte.
const INLINE_OPERAND_LIMIT: u16 = 64;

/// The encoded steps of one function.
#[derive(Debug, Default)]
pub struct UnwindProgram {
    pub(crate) bytes: Vec<u8>,
    code_offset: u32,
}

impl UnwindProgram {
    /// An empty program, with room for this many steps of the usual size.
    pub fn with_capacity(steps: usize) -> Self {
        Self {
            bytes: Vec::with_capacity(4 * steps),
            code_offset: 0,
        }
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Appends a step. `code_offset` must not decrease from one call to the next.
    pub fn push(&mut self, rules: &UnwindRules, code_offset: u32, step: UnwindStep) {
        self.advance((code_offset - self.code_offset) / u32::from(rules.code_alignment));
        self.code_offset = code_offset;
        self.encode(rules, step);
    }

    #[inline]
    fn encode(&mut self, rules: &UnwindRules, step: UnwindStep) {
        let factored = |offset: i64| offset / i64::from(rules.data_alignment);
        match step {
            UnwindStep::DefineFrame {
                register,
                offset: offset @ 0..,
            } => {
                self.push_unsigned(dw::DW_CFA_def_cfa, &[register.into(), offset as u64]);
            }
            UnwindStep::DefineFrame { register, offset } => {
                self.push_signed(dw::DW_CFA_def_cfa_sf, &[register.into()], factored(offset));
            }
            UnwindStep::FrameRegister(register) => {
                self.push_unsigned(dw::DW_CFA_def_cfa_register, &[register.into()])
            }
            UnwindStep::FrameOffset(offset @ 0..) => {
                self.push_unsigned(dw::DW_CFA_def_cfa_offset, &[offset as u64])
            }
            UnwindStep::FrameOffset(offset) => {
                self.push_signed(dw::DW_CFA_def_cfa_offset_sf, &[], factored(offset))
            }
            UnwindStep::Saved {
                register: register @ ..INLINE_OPERAND_LIMIT,
                offset,
            } if factored(offset) >= 0 => {
                self.push_unsigned(
                    dw::DwCfa(dw::DW_CFA_offset.0 | register as u8),
                    &[factored(offset) as u64],
                );
            }
            UnwindStep::Saved { register, offset } => {
                self.push_signed(
                    dw::DW_CFA_offset_extended_sf,
                    &[register.into()],
                    factored(offset),
                );
            }
            UnwindStep::Restored(register @ ..INLINE_OPERAND_LIMIT) => {
                self.bytes.push(dw::DW_CFA_restore.0 | register as u8);
            }
            UnwindStep::Restored(register) => {
                self.push_unsigned(dw::DW_CFA_restore_extended, &[register.into()])
            }
            UnwindStep::IsAddress { register, offset } => {
                self.push_signed(
                    dw::DW_CFA_val_offset_sf,
                    &[register.into()],
                    factored(offset),
                );
            }
            UnwindStep::Moved { register, to } => {
                self.push_unsigned(dw::DW_CFA_register, &[register.into(), to.into()])
            }
            UnwindStep::Unchanged(register) => {
                self.push_unsigned(dw::DW_CFA_same_value, &[register.into()])
            }
            UnwindStep::Lost(register) => {
                self.push_unsigned(dw::DW_CFA_undefined, &[register.into()])
            }
            UnwindStep::Raw(byte) => self.bytes.push(byte),
            UnwindStep::RememberState => self.bytes.push(dw::DW_CFA_remember_state.0),
            UnwindStep::RestoreState => self.bytes.push(dw::DW_CFA_restore_state.0),
        }
    }

    fn advance(&mut self, distance: u32) {
        let (opcode, size) = match distance {
            0 => return,
            _ if distance < INLINE_OPERAND_LIMIT.into() => {
                (dw::DW_CFA_advance_loc.0 | distance as u8, 0)
            }
            1..=0xff => (dw::DW_CFA_advance_loc1.0, 1),
            0x100..=0xffff => (dw::DW_CFA_advance_loc2.0, 2),
            _ => (dw::DW_CFA_advance_loc4.0, 4),
        };
        self.bytes.push(opcode);
        self.bytes
            .extend_from_slice(&distance.to_le_bytes()[..size]);
    }

    fn push_unsigned(&mut self, opcode: dw::DwCfa, operands: &[u64]) {
        self.bytes.push(opcode.0);
        for &operand in operands.iter() {
            push_unsigned(&mut self.bytes, operand);
        }
    }

    fn push_signed(&mut self, opcode: dw::DwCfa, operands: &[u64], last: i64) {
        self.push_unsigned(opcode, operands);
        push_signed(&mut self.bytes, last);
    }
}
