//! The ways in which an address is written into code or data.

use std::ops::RangeInclusive;

use object::elf;

use crate::{Binding, HalfwordCheck};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86_64,
    AArch64,
    /// 32-bit x86, which only the assembler writes.
    I386,
    /// x86-64 with 32-bit addresses, which only the assembler writes.
    X32,
}

/// The operating system that an object is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum System {
    #[default]
    Linux,
    Android,
    FreeBsd,
    /// Bare metal.
    None,
}

/// How an address is written into a field. Relative kinds count from the address of the fixup
/// itself. An AArch64 fixup lies at the start of its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupKind {
    Absolute8,
    Absolute16,
    Absolute32,
    Absolute64,
    Relative8,
    Relative16,
    Relative32,
    Relative64,
    /// A difference of labels, as a LEB128 number of exactly this many bytes.
    PaddedLeb128 {
        size: u8,
    },
    /// Any other relocation. It is always left to the linker.
    Elf {
        code: u16,
        size: u8,
    },

    X86Absolute32Signed,
    X86Plt32,
    /// Like `X86Plt32`, but for a jump. As in GNU as, a jump to a strong symbol of the same section
    /// needs no relocation.
    X86Jump32,
    X86GotPcRel,
    X86GotPcRelRelaxable,
    X86GotPcRelRelaxableRex,
    X86TlsGeneralDynamic,
    X86GotTpOffset,
    X86TpOffset32,
    X86DtpOffset64,
    /// The distance from the global offset table, in an instruction. Unlike the same relocation in
    /// data, it names the section of a local symbol.
    I386GotOffset,

    Arm64Call26,
    Arm64Jump26,
    Arm64Branch19,
    Arm64Load19,
    Arm64TestBranch14,
    Arm64Adr21,
    /// A halfword of an absolute address, counted from the lowest, in `movz`, `movn` or `movk`.
    Arm64Halfword {
        index: u8,
        check: HalfwordCheck,
    },
    Arm64Page21,
    Arm64AddLow12,
    Arm64Access8Low12,
    Arm64Access16Low12,
    Arm64Access32Low12,
    Arm64Access64Low12,
    Arm64Access128Low12,
    Arm64GotPage21,
    Arm64GotLow12,
    Arm64TlsDescriptorPage21,
    Arm64TlsDescriptorLoadLow12,
    Arm64TlsDescriptorAddLow12,
    Arm64TlsDescriptorCall,
    Arm64GotTpOffsetPage21,
    Arm64GotTpOffsetLow12,
    Arm64TpOffsetHigh12,
    Arm64TpOffsetLow12,
}

/// The rarer relocations that code generation makes.
impl FixupKind {
    pub const X86_TLS_BLOCK: Self = Self::elf(elf::R_X86_64_TLSLD, 4);
    pub const X86_BLOCK_OFFSET32: Self = Self::elf(elf::R_X86_64_DTPOFF32, 4);
    pub const X86_TLS_DESCRIPTOR: Self = Self::elf(elf::R_X86_64_GOTPC32_TLSDESC, 4);
    pub const X86_TLS_DESCRIPTOR_CALL: Self = Self::elf(elf::R_X86_64_TLSDESC_CALL, 0);
    pub const X86_GOT_OFFSET64: Self = Self::elf(elf::R_X86_64_GOTOFF64, 8);
    pub const X86_GOT_ENTRY64: Self = Self::elf(elf::R_X86_64_GOT64, 8);
    pub const X86_GOT_DISTANCE32: Self = Self::elf(elf::R_X86_64_GOTPC32, 4);
    pub const X86_GOT_DISTANCE64: Self = Self::elf(elf::R_X86_64_GOTPC64, 8);
    pub const ARM64_GOT_LOAD19: Self = Self::elf(elf::R_AARCH64_GOT_LD_PREL19, 4);

    const fn elf(code: u32, size: u8) -> Self {
        Self::Elf {
            code: code as u16,
            size,
        }
    }
}

impl Architecture {
    pub fn elf_machine(self) -> u16 {
        match self {
            Self::X86_64 | Self::X32 => elf::EM_X86_64,
            Self::I386 => elf::EM_386,
            Self::AArch64 => elf::EM_AARCH64,
        }
    }

    pub fn address_bytes(self) -> u8 {
        match self {
            Self::X86_64 | Self::AArch64 => 8,
            Self::X32 | Self::I386 => 4,
        }
    }

    /// Whether the addend of a relocation lies in the field that it relocates.
    pub(crate) fn has_implicit_addends(self) -> bool {
        self == Self::I386
    }

    pub fn instruction_alignment(self) -> u64 {
        match self {
            Self::X86_64 | Self::X32 | Self::I386 => 1,
            Self::AArch64 => 4,
        }
    }

    /// The kind that gives debug information the offset of a thread-local in its module's block.
    /// None if linkers know no such relocation.
    pub(crate) fn thread_offset(self) -> Option<FixupKind> {
        (self == Self::X86_64).then_some(FixupKind::X86DtpOffset64)
    }

    /// The local symbol that marks the start of code. Linkers apply their errata workarounds only
    /// after such a mark.
    pub fn code_marker(self) -> Option<&'static [u8]> {
        (self == Self::AArch64).then_some(b"$x")
    }

    /// The local symbol that marks the start of data among code.
    pub fn data_marker(self) -> Option<&'static [u8]> {
        (self == Self::AArch64).then_some(b"$d")
    }
}

impl FixupKind {
    /// The kind for an address of `size` bytes in data.
    pub fn absolute(size: u8) -> Option<Self> {
        [
            Self::Absolute8,
            Self::Absolute16,
            Self::Absolute32,
            Self::Absolute64,
        ]
        .into_iter()
        .find(|kind| kind.size() == usize::from(size))
    }

    /// The relative kind of the same size as this absolute one.
    pub(crate) fn to_relative(self) -> Option<Self> {
        match self {
            Self::Absolute8 => Some(Self::Relative8),
            Self::Absolute16 => Some(Self::Relative16),
            Self::Absolute32 | Self::X86Absolute32Signed => Some(Self::Relative32),
            Self::Absolute64 => Some(Self::Relative64),
            _ => None,
        }
    }

    /// The bytes that the field, or its instruction word, takes.
    #[inline]
    pub fn size(self) -> usize {
        match self {
            Self::Absolute8 | Self::Relative8 => 1,
            Self::Absolute16 | Self::Relative16 => 2,
            Self::Absolute64 | Self::Relative64 | Self::X86DtpOffset64 => 8,
            Self::Elf { size, .. } | Self::PaddedLeb128 { size } => size.into(),
            _ => 4,
        }
    }

    /// Whether the field holds the distance to its target, so that a target in the same section
    /// needs no linker.
    #[inline]
    pub fn is_distance(self) -> bool {
        use FixupKind::*;
        matches!(
            self,
            Relative8 | Relative16 | Relative32 | Relative64 | X86Plt32 | X86Jump32 | Arm64Adr21
        ) || matches!(
            self,
            Arm64Call26 | Arm64Jump26 | Arm64Branch19 | Arm64Load19 | Arm64TestBranch14
        )
    }

    /// Whether it refers to its symbol's entry in the global offset table.
    pub fn is_table_entry(self) -> bool {
        use FixupKind::*;
        matches!(
            self,
            X86GotPcRel
                | X86GotPcRelRelaxable
                | X86GotPcRelRelaxableRex
                | Arm64GotPage21
                | Arm64GotLow12
        )
    }

    /// Whether its symbol is a thread-local variable.
    pub fn is_thread_local(self, architecture: Architecture) -> bool {
        let ranges: &[_] = match architecture {
            Architecture::I386 => &[
                elf::R_386_TLS_TPOFF..=elf::R_386_TLS_LDM,
                elf::R_386_TLS_GD_32..=elf::R_386_TLS_TPOFF32,
                elf::R_386_TLS_GOTDESC..=elf::R_386_TLS_DESC,
            ],
            Architecture::X86_64 | Architecture::X32 => &[
                elf::R_X86_64_DTPMOD64..=elf::R_X86_64_TPOFF32,
                elf::R_X86_64_GOTPC32_TLSDESC..=elf::R_X86_64_TLSDESC,
            ],
            Architecture::AArch64 => {
                &[elf::R_AARCH64_TLSGD_ADR_PREL21..=elf::R_AARCH64_TLSLD_LDST128_DTPREL_LO12_NC]
            }
        };
        self.elf_type(architecture)
            .is_some_and(|code| ranges.iter().any(|range| range.contains(&code)))
    }

    /// Whether the field holds its target's address as it is.
    pub fn is_absolute(self) -> bool {
        self.to_relative().is_some()
    }

    /// The operator that follows the symbol's name when the fixup is written as data in assembly
    /// text.
    pub(crate) fn suffix(self) -> &'static str {
        if self == Self::X86DtpOffset64 {
            "@dtpoff"
        } else {
            ""
        }
    }

    /// The kind to use for a local address, which has no PLT entry.
    pub fn without_plt(self) -> Self {
        if matches!(self, Self::X86Plt32 | Self::X86Jump32) {
            Self::Relative32
        } else {
            self
        }
    }

    /// Whether the relocation must name the symbol itself, and not a section and an offset. That is
    /// so when the linker makes a GOT entry for it.
    pub(crate) fn needs_symbol(self, architecture: Architecture, binding: Binding) -> bool {
        const ARM64_TABLE_CODES: RangeInclusive<u32> =
            elf::R_AARCH64_MOVW_GOTOFF_G0..=elf::R_AARCH64_LD64_GOTPAGE_LO15;
        match (self, architecture) {
            (Self::Elf { size: 0, .. }, _) => binding != Binding::Temporary,
            (Self::Elf { code, .. }, Architecture::AArch64) => {
                ARM64_TABLE_CODES.contains(&code.into())
            }
            (Self::Elf { .. }, Architecture::I386) => true,
            (Self::Elf { code, .. }, Architecture::X86_64 | Architecture::X32) => {
                u32::from(code) != elf::R_X86_64_PLTOFF64
            }
            _ => self.is_table_entry(),
        }
    }

    /// The ELF relocation type, if `architecture` has one.
    pub(crate) fn elf_type(self, architecture: Architecture) -> Option<u32> {
        use Architecture::{AArch64, I386, X32, X86_64};
        Some(match (architecture, self) {
            (_, Self::Elf { code, .. }) => code.into(),
            (X32, _) => return self.elf_type(X86_64),

            (X86_64, Self::Absolute8) => elf::R_X86_64_8,
            (X86_64, Self::Absolute16) => elf::R_X86_64_16,
            (X86_64, Self::Absolute32) => elf::R_X86_64_32,
            (X86_64, Self::Absolute64) => elf::R_X86_64_64,
            (X86_64, Self::Relative8) => elf::R_X86_64_PC8,
            (X86_64, Self::Relative16) => elf::R_X86_64_PC16,
            (X86_64, Self::Relative32) => elf::R_X86_64_PC32,
            (X86_64, Self::Relative64) => elf::R_X86_64_PC64,
            (X86_64, Self::X86Absolute32Signed) => elf::R_X86_64_32S,
            (X86_64, Self::X86Plt32 | Self::X86Jump32) => elf::R_X86_64_PLT32,
            (X86_64, Self::X86GotPcRel) => elf::R_X86_64_GOTPCREL,
            (X86_64, Self::X86GotPcRelRelaxable) => elf::R_X86_64_GOTPCRELX,
            (X86_64, Self::X86GotPcRelRelaxableRex) => elf::R_X86_64_REX_GOTPCRELX,
            (X86_64, Self::X86TlsGeneralDynamic) => elf::R_X86_64_TLSGD,
            (X86_64, Self::X86GotTpOffset) => elf::R_X86_64_GOTTPOFF,
            (X86_64, Self::X86TpOffset32) => elf::R_X86_64_TPOFF32,
            (X86_64, Self::X86DtpOffset64) => elf::R_X86_64_DTPOFF64,

            (I386, Self::Absolute8) => elf::R_386_8,
            (I386, Self::Absolute16) => elf::R_386_16,
            (I386, Self::Absolute32 | Self::X86Absolute32Signed) => elf::R_386_32,
            (I386, Self::Relative8) => elf::R_386_PC8,
            (I386, Self::Relative16) => elf::R_386_PC16,
            (I386, Self::Relative32) => elf::R_386_PC32,
            (I386, Self::X86Plt32 | Self::X86Jump32) => elf::R_386_PLT32,
            (I386, Self::I386GotOffset) => elf::R_386_GOTOFF,

            (AArch64, Self::Absolute16) => elf::R_AARCH64_ABS16,
            (AArch64, Self::Absolute32) => elf::R_AARCH64_ABS32,
            (AArch64, Self::Absolute64) => elf::R_AARCH64_ABS64,
            (AArch64, Self::Relative16) => elf::R_AARCH64_PREL16,
            (AArch64, Self::Relative32) => elf::R_AARCH64_PREL32,
            (AArch64, Self::Relative64) => elf::R_AARCH64_PREL64,
            (AArch64, Self::Arm64Call26) => elf::R_AARCH64_CALL26,
            (AArch64, Self::Arm64Jump26) => elf::R_AARCH64_JUMP26,
            (AArch64, Self::Arm64Branch19) => elf::R_AARCH64_CONDBR19,
            (AArch64, Self::Arm64Load19) => elf::R_AARCH64_LD_PREL_LO19,
            (AArch64, Self::Arm64TestBranch14) => elf::R_AARCH64_TSTBR14,
            (AArch64, Self::Arm64Adr21) => elf::R_AARCH64_ADR_PREL_LO21,
            (AArch64, Self::Arm64Halfword { index, check }) => match check {
                HalfwordCheck::Unsigned => elf::R_AARCH64_MOVW_UABS_G0 + 2 * u32::from(index),
                HalfwordCheck::Unchecked => elf::R_AARCH64_MOVW_UABS_G0_NC + 2 * u32::from(index),
                HalfwordCheck::Signed => elf::R_AARCH64_MOVW_SABS_G0 + u32::from(index),
            },
            (AArch64, Self::Arm64Page21) => elf::R_AARCH64_ADR_PREL_PG_HI21,
            (AArch64, Self::Arm64AddLow12) => elf::R_AARCH64_ADD_ABS_LO12_NC,
            (AArch64, Self::Arm64Access8Low12) => elf::R_AARCH64_LDST8_ABS_LO12_NC,
            (AArch64, Self::Arm64Access16Low12) => elf::R_AARCH64_LDST16_ABS_LO12_NC,
            (AArch64, Self::Arm64Access32Low12) => elf::R_AARCH64_LDST32_ABS_LO12_NC,
            (AArch64, Self::Arm64Access64Low12) => elf::R_AARCH64_LDST64_ABS_LO12_NC,
            (AArch64, Self::Arm64Access128Low12) => elf::R_AARCH64_LDST128_ABS_LO12_NC,
            (AArch64, Self::Arm64GotPage21) => elf::R_AARCH64_ADR_GOT_PAGE,
            (AArch64, Self::Arm64GotLow12) => elf::R_AARCH64_LD64_GOT_LO12_NC,
            (AArch64, Self::Arm64TlsDescriptorPage21) => elf::R_AARCH64_TLSDESC_ADR_PAGE21,
            (AArch64, Self::Arm64TlsDescriptorLoadLow12) => elf::R_AARCH64_TLSDESC_LD64_LO12,
            (AArch64, Self::Arm64TlsDescriptorAddLow12) => elf::R_AARCH64_TLSDESC_ADD_LO12,
            (AArch64, Self::Arm64TlsDescriptorCall) => elf::R_AARCH64_TLSDESC_CALL,
            (AArch64, Self::Arm64GotTpOffsetPage21) => elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21,
            (AArch64, Self::Arm64GotTpOffsetLow12) => elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC,
            (AArch64, Self::Arm64TpOffsetHigh12) => elf::R_AARCH64_TLSLE_ADD_TPREL_HI12,
            (AArch64, Self::Arm64TpOffsetLow12) => elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC,
            _ => return None,
        })
    }
}
