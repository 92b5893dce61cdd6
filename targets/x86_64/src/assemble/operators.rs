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

pub const OPERATORS: &[Operator] = &[
    Operator {
        needs_table: false,
        ..operator("PLT", Some(FixupKind::X86Plt32), None)
    },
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

/// What `.reloc` can name.
pub const RELOCATIONS: &[(&str, u16)] = &[
    ("R_X86_64_NONE", 0),
    ("R_X86_64_64", 1),
    ("R_X86_64_PC32", 2),
    ("R_X86_64_PLT32", 4),
    ("R_X86_64_GOTPCREL", 9),
    ("R_X86_64_32", 10),
    ("R_X86_64_32S", 11),
    ("R_X86_64_PC64", 24),
];
