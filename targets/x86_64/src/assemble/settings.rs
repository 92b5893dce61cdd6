//! All that options and directives can change about how instructions are read and encoded.

use rcc_assembler::{Assembler, Result};
use rcc_objwriter::Architecture;

use super::processor::Processor;
use crate::instructions::{Kind, Modes, Row, Scheme, UnstatedSize, stem_and_suffix};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Bits16,
    Bits32,
    Bits64,
}

/// What becomes of a doubtful instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    None,
    Warning,
    Error,
}

/// Other instructions that options ask for in place of the written ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Substitutes {
    pub vex_for_sse: bool,
    pub unaligned_moves: bool,
    pub locked_add_for_fences: bool,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub architecture: Architecture,
    pub mode: Mode,
    /// Whether calls and the stack have 32 bits in 16-bit code, as compilers need.
    pub has_wide_stack: bool,
    pub processor: Processor,
    pub is_intel: bool,
    /// Whether `fsub` and `fdiv` have Intel's meanings in AT&T syntax too.
    pub has_intel_mnemonics: bool,
    /// Whether registers may be written without `%`.
    pub has_bare_registers: bool,
    /// Whether `eiz` and `riz` are registers.
    pub has_no_index_names: bool,
    /// Whether linkers may not rewrite loads from the GOT.
    pub keeps_got_loads: bool,
    /// Whether a jump to an exported symbol of its own section is left to the linker.
    pub is_shared: bool,
    pub omits_lock: bool,
    pub adds_bound_prefix: bool,
    /// The rounding mode that is encoded for `{sae}`, although processors ignore it.
    pub quiet_rounding: u8,
    pub operand_check: Check,
    pub sse_check: Check,
    pub substitutes: Substitutes,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            architecture: Architecture::X86_64,
            mode: Mode::Bits64,
            has_wide_stack: false,
            processor: Processor::default(),
            is_intel: false,
            has_intel_mnemonics: false,
            has_bare_registers: false,
            has_no_index_names: false,
            keeps_got_loads: false,
            is_shared: false,
            omits_lock: false,
            adds_bound_prefix: false,
            quiet_rounding: 0,
            operand_check: Check::Warning,
            sse_check: Check::None,
            substitutes: Substitutes::default(),
        }
    }
}

impl Mode {
    pub fn bits(self) -> u8 {
        8 * self.address_bytes()
    }

    #[inline]
    pub fn address_bytes(self) -> u8 {
        2 << self as u8
    }

    /// The size of address that the prefix `67` chooses.
    pub fn other_address_bytes(self) -> u8 {
        if self == Self::Bits32 { 2 } else { 4 }
    }

    #[inline]
    pub fn operand_bytes(self) -> u8 {
        self.address_bytes().min(4)
    }

    /// The size of operand that the prefix `66` chooses.
    pub fn other_operand_bytes(self) -> u8 {
        if self == Self::Bits16 { 4 } else { 2 }
    }

    pub fn has(self, row: &Row) -> bool {
        let form = &row.form;
        if self == Self::Bits64 {
            return form.modes != Modes::Not64 && form.address_bytes != 2;
        }
        let is_wide_integer = |kind| matches!(kind, Kind::Integer(8) | Kind::IntegerOrMemory(8, _));
        let needs_64 = form.modes == Modes::Only64
            || form.address_bytes == 8
            || form.is_wide && form.scheme == Scheme::Legacy
            || form.is_wide && stem_and_suffix(row).1 == "q"
            || row.fields.iter().any(|field| is_wide_integer(field.kind));
        !needs_64
    }
}

impl Settings {
    /// The size that text means if it gives none.
    pub fn unstated_bytes(&self, meaning: UnstatedSize) -> u8 {
        match meaning {
            UnstatedSize::OfStack if self.has_wide_stack => 4,
            UnstatedSize::OfStack => self.mode.address_bytes(),
            _ => self.mode.operand_bytes(),
        }
    }

    /// Outside 64-bit mode, numbers wrap around at 32 bits.
    #[inline]
    pub fn wrapped(&self, number: i64) -> i64 {
        match self.mode {
            Mode::Bits64 => number,
            _ => (number as i32).into(),
        }
    }
}

impl Check {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "none" => Some(Self::None),
            "warning" => Some(Self::Warning),
            "error" => Some(Self::Error),
            _ => None,
        }
    }

    pub fn report(self, assembler: &mut Assembler, problem: String) -> Result<()> {
        match self {
            Self::None => {}
            Self::Warning => assembler.warn(problem),
            Self::Error => return Err(problem),
        }
        Ok(())
    }
}
