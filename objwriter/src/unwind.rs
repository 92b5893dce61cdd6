//! Call frame information. Registers have their DWARF numbers, and offsets are in bytes.

use std::fmt;

use gimli::constants as dw;

use crate::leb128::{push_signed, push_unsigned};
use crate::model::Table;
use crate::{FixupKind, Label, Object, SectionFlags, SectionHeader, SymbolId};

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
    RememberState,
    RestoreState,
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
            Self::DefineFrame { register, offset } => write!(formatter, ".cfi_def_cfa {register}, {offset}"),
            Self::FrameRegister(register) => write!(formatter, ".cfi_def_cfa_register {register}"),
            Self::FrameOffset(offset) => write!(formatter, ".cfi_def_cfa_offset {offset}"),
            Self::Saved { register, offset } => write!(formatter, ".cfi_offset {register}, {offset}"),
            Self::Restored(register) => write!(formatter, ".cfi_restore {register}"),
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
    bytes: Vec<u8>,
    code_offset: u32,
}

impl UnwindProgram {
    /// Offsets ascend from call to call.
    pub fn push(&mut self, rules: &UnwindRules, code_offset: u32, step: UnwindStep) {
        self.advance((code_offset - self.code_offset) / u32::from(rules.code_alignment));
        self.code_offset = code_offset;
        let factored = |offset: i64| offset / i64::from(rules.data_alignment);
        match step {
            UnwindStep::DefineFrame { register, offset: offset @ 0.. } => {
                self.push_unsigned(dw::DW_CFA_def_cfa, &[register.into(), offset as u64]);
            }
            UnwindStep::DefineFrame { register, offset } => {
                self.push_signed(dw::DW_CFA_def_cfa_sf, &[register.into()], factored(offset));
            }
            UnwindStep::FrameRegister(register) => self.push_unsigned(dw::DW_CFA_def_cfa_register, &[register.into()]),
            UnwindStep::FrameOffset(offset @ 0..) => self.push_unsigned(dw::DW_CFA_def_cfa_offset, &[offset as u64]),
            UnwindStep::FrameOffset(offset) => self.push_signed(dw::DW_CFA_def_cfa_offset_sf, &[], factored(offset)),
            UnwindStep::Saved { register: register @ ..INLINE_OPERAND_LIMIT, offset } if factored(offset) >= 0 => {
                self.push_unsigned(dw::DwCfa(dw::DW_CFA_offset.0 | register as u8), &[factored(offset) as u64]);
            }
            UnwindStep::Saved { register, offset } => {
                self.push_signed(dw::DW_CFA_offset_extended_sf, &[register.into()], factored(offset));
            }
            UnwindStep::Restored(register @ ..INLINE_OPERAND_LIMIT) => {
                self.bytes.push(dw::DW_CFA_restore.0 | register as u8);
            }
            UnwindStep::Restored(register) => self.push_unsigned(dw::DW_CFA_restore_extended, &[register.into()]),
            UnwindStep::RememberState => self.bytes.push(dw::DW_CFA_remember_state.0),
            UnwindStep::RestoreState => self.bytes.push(dw::DW_CFA_restore_state.0),
        }
    }

    fn advance(&mut self, distance: u32) {
        let (opcode, size) = match distance {
            0 => return,
            _ if distance < INLINE_OPERAND_LIMIT.into() => (dw::DW_CFA_advance_loc.0 | distance as u8, 0),
            1..=0xff => (dw::DW_CFA_advance_loc1.0, 1),
            0x100..=0xffff => (dw::DW_CFA_advance_loc2.0, 2),
            _ => (dw::DW_CFA_advance_loc4.0, 4),
        };
        self.bytes.push(opcode);
        self.bytes.extend_from_slice(&distance.to_le_bytes()[..size]);
    }

    fn push_unsigned(&mut self, opcode: dw::DwCfa, operands: &[u64]) {
        self.bytes.push(opcode.0);
        operands.iter().for_each(|&operand| push_unsigned(&mut self.bytes, operand));
    }

    fn push_signed(&mut self, opcode: dw::DwCfa, operands: &[u64], last: i64) {
        self.push_unsigned(opcode, operands);
        push_signed(&mut self.bytes, last);
    }
}

/// `.eh_frame`: one common entry, and an entry for each function.
#[derive(Debug)]
pub struct FrameTable {
    table: Table,
    has_functions: bool,
}

impl FrameTable {
    pub fn new(rules: &UnwindRules) -> Self {
        let mut initial = UnwindProgram::default();
        rules.initial.iter().for_each(|&step| initial.push(rules, 0, step));
        let mut table = Table::default();
        table.push_measured(|table| {
            let (common_entry_mark, version) = ([0; 4], 1);
            table.bytes.extend(common_entry_mark);
            table.bytes.push(version);
            table.bytes.extend(b"zR\0");
            push_unsigned(&mut table.bytes, rules.code_alignment.into());
            push_signed(&mut table.bytes, rules.data_alignment.into());
            table.bytes.push(rules.return_address as u8);
            let augmentation_size = 1;
            table.bytes.extend([augmentation_size, dw::DW_EH_PE_pcrel.0 | dw::DW_EH_PE_sdata4.0]);
            Self::end_entry(table, &initial);
        });
        Self { table, has_functions: false }
    }

    pub fn add_function(&mut self, function: SymbolId, size: u32, program: &UnwindProgram) {
        self.has_functions = true;
        self.table.push_measured(|table| {
            let distance_to_common_entry = table.bytes.len() as u32;
            table.bytes.extend(distance_to_common_entry.to_le_bytes());
            table.push_address(FixupKind::Relative32, Label::Code(function, 0), 0);
            table.bytes.extend(size.to_le_bytes());
            let augmentation_size = 0;
            table.bytes.push(augmentation_size);
            Self::end_entry(table, program);
        });
    }

    fn end_entry(table: &mut Table, program: &UnwindProgram) {
        table.bytes.extend_from_slice(&program.bytes);
        table.bytes.resize(table.bytes.len().next_multiple_of(4), dw::DW_CFA_nop.0);
    }

    pub fn add_to(self, object: &mut Object) {
        if self.has_functions {
            // A larger alignment would let the linker put zeros between objects, and a zero ends the table.
            object.add_table(SectionHeader::named(".eh_frame", SectionFlags::ALLOCATED), 4, self.table);
        }
    }
}
