//! Relocation operators, such as `@GOTPCREL`, and the relocations that each asks for.

use rcc_assembler::Operator;
use rcc_objwriter::FixupKind;

/// A relocation that only the assembler makes, by its number in the ABI.
const fn elf(code: u16, size: u8) -> Option<FixupKind> {
    Some(FixupKind::Elf { code, size })
}

/// An operator, with its relocations for fields of four and of eight bytes.
const fn operator(
    name: &'static str,
    four_bytes: Option<FixupKind>,
    eight_bytes: Option<FixupKind>,
) -> Operator {
    Operator {
        name,
        kinds: [four_bytes, eight_bytes],
        needs_table: true,
        is_size: false,
    }
}

pub const PLT: Operator = Operator {
    needs_table: false,
    ..operator("PLT", Some(FixupKind::X86Plt32), None)
};

pub const OPERATORS_64: &[Operator] = &[
    PLT,
    operator("GOTPCREL", Some(FixupKind::X86GotPcRel), elf(28, 8)),
    operator("GOT", elf(3, 4), elf(27, 8)),
    operator("GOTOFF", None, elf(25, 8)),
    operator("GOTPLT", None, elf(30, 8)),
    operator("PLTOFF", None, elf(31, 8)),
    Operator {
        needs_table: false,
        is_size: true,
        ..operator("SIZE", elf(32, 4), elf(33, 8))
    },
    operator("TLSGD", Some(FixupKind::X86TlsGeneralDynamic), None),
    operator("TLSLD", elf(20, 4), None),
    operator("DTPOFF", elf(21, 4), elf(17, 8)),
    operator("GOTTPOFF", Some(FixupKind::X86GotTpOffset), None),
    operator("TPOFF", Some(FixupKind::X86TpOffset32), elf(18, 8)),
    operator("TLSDESC", elf(34, 4), None),
    operator("TLSCALL", elf(35, 0), None),
];

pub const GOT_OFFSET_32: FixupKind = FixupKind::Elf { code: 9, size: 4 };
pub const GOT_32: FixupKind = FixupKind::Elf { code: 3, size: 4 };
/// The same, in an instruction that the linker may rewrite.
pub const RELAXABLE_GOT_32: FixupKind = FixupKind::Elf { code: 43, size: 4 };

pub const OPERATORS_32: &[Operator] = &[
    PLT,
    operator("GOT", Some(GOT_32), None),
    operator("GOTOFF", Some(GOT_OFFSET_32), None),
    Operator {
        needs_table: false,
        is_size: true,
        ..operator("SIZE", elf(38, 4), None)
    },
    operator("INDNTPOFF", elf(15, 4), None),
    operator("GOTNTPOFF", elf(16, 4), None),
    operator("NTPOFF", elf(17, 4), None),
    operator("TLSGD", elf(18, 4), None),
    operator("TLSLDM", elf(19, 4), None),
    operator("DTPOFF", elf(32, 4), None),
    operator("GOTTPOFF", elf(33, 4), None),
    operator("TPOFF", elf(34, 4), None),
    operator("TLSDESC", elf(39, 4), None),
    operator("TLSCALL", elf(40, 0), None),
];

/// What `.reloc` can name.
pub const RELOCATIONS_64: &[(&str, u16)] = &[
    ("R_X86_64_NONE", 0),
    ("R_X86_64_64", 1),
    ("R_X86_64_PC32", 2),
    ("R_X86_64_GOT32", 3),
    ("R_X86_64_PLT32", 4),
    ("R_X86_64_COPY", 5),
    ("R_X86_64_GLOB_DAT", 6),
    ("R_X86_64_JUMP_SLOT", 7),
    ("R_X86_64_RELATIVE", 8),
    ("R_X86_64_GOTPCREL", 9),
    ("R_X86_64_32", 10),
    ("R_X86_64_32S", 11),
    ("R_X86_64_16", 12),
    ("R_X86_64_PC16", 13),
    ("R_X86_64_8", 14),
    ("R_X86_64_PC8", 15),
    ("R_X86_64_DTPMOD64", 16),
    ("R_X86_64_DTPOFF64", 17),
    ("R_X86_64_TPOFF64", 18),
    ("R_X86_64_TLSGD", 19),
    ("R_X86_64_TLSLD", 20),
    ("R_X86_64_DTPOFF32", 21),
    ("R_X86_64_GOTTPOFF", 22),
    ("R_X86_64_TPOFF32", 23),
    ("R_X86_64_PC64", 24),
    ("R_X86_64_GOTOFF64", 25),
    ("R_X86_64_GOTPC32", 26),
    ("R_X86_64_GOT64", 27),
    ("R_X86_64_GOTPCREL64", 28),
    ("R_X86_64_GOTPC64", 29),
    ("R_X86_64_GOTPLT64", 30),
    ("R_X86_64_PLTOFF64", 31),
    ("R_X86_64_SIZE32", 32),
    ("R_X86_64_SIZE64", 33),
    ("R_X86_64_GOTPC32_TLSDESC", 34),
    ("R_X86_64_TLSDESC_CALL", 35),
    ("R_X86_64_TLSDESC", 36),
    ("R_X86_64_IRELATIVE", 37),
    ("R_X86_64_RELATIVE64", 38),
    ("R_X86_64_GOTPCRELX", 41),
    ("R_X86_64_REX_GOTPCRELX", 42),
];

pub const RELOCATIONS_32: &[(&str, u16)] = &[
    ("R_386_NONE", 0),
    ("R_386_32", 1),
    ("R_386_PC32", 2),
    ("R_386_GOT32", 3),
    ("R_386_PLT32", 4),
    ("R_386_COPY", 5),
    ("R_386_GLOB_DAT", 6),
    ("R_386_JUMP_SLOT", 7),
    ("R_386_RELATIVE", 8),
    ("R_386_GOTOFF", 9),
    ("R_386_GOTPC", 10),
    ("R_386_TLS_TPOFF", 14),
    ("R_386_TLS_IE", 15),
    ("R_386_TLS_GOTIE", 16),
    ("R_386_TLS_LE", 17),
    ("R_386_TLS_GD", 18),
    ("R_386_TLS_LDM", 19),
    ("R_386_16", 20),
    ("R_386_PC16", 21),
    ("R_386_8", 22),
    ("R_386_PC8", 23),
    ("R_386_TLS_LDO_32", 32),
    ("R_386_TLS_IE_32", 33),
    ("R_386_TLS_LE_32", 34),
    ("R_386_TLS_DTPMOD32", 35),
    ("R_386_TLS_DTPOFF32", 36),
    ("R_386_TLS_TPOFF32", 37),
    ("R_386_SIZE32", 38),
    ("R_386_TLS_GOTDESC", 39),
    ("R_386_TLS_DESC_CALL", 40),
    ("R_386_TLS_DESC", 41),
    ("R_386_IRELATIVE", 42),
    ("R_386_GOT32X", 43),
];
