//! All that a linker sees in an object, in a form that does not depend on the order of its tables.

use goblin::elf::section_header::{SHT_GROUP, SHT_NULL, SHT_REL, SHT_RELA, SHT_STRTAB, SHT_SYMTAB};
use goblin::elf::{Elf, Sym, sym};

const BYTES_IN_LINE: usize = 16;

/// Describes an object as sorted lines: its sections, their bytes, its symbols and its relocations.
/// The sections in `ignored` are left out.
pub fn describe_object(bytes: &[u8], ignored: &[&str]) -> Vec<String> {
    let elf = Elf::parse(bytes).unwrap();
    let mut lines = Vec::new();
    for (index, header) in elf.section_headers.iter().enumerate() {
        let name = section_name(&elf, index);
        if header.sh_type == SHT_SYMTAB && ignored.is_empty() {
            lines.push("a symbol table".into());
        }
        if [
            SHT_NULL, SHT_GROUP, SHT_REL, SHT_RELA, SHT_STRTAB, SHT_SYMTAB,
        ]
        .contains(&header.sh_type)
            || ignored.contains(&&*name)
        {
            continue;
        }
        lines.push(format!(
            "section {name}: size {}, type {:#x}, flags {:#x}, alignment {}, entries of {}",
            header.sh_size, header.sh_type, header.sh_flags, header.sh_addralign, header.sh_entsize
        ));
        let contents = header.file_range().map_or(&[][..], |range| &bytes[range]);
        for (position, line) in contents.chunks(BYTES_IN_LINE).enumerate() {
            lines.push(format!(
                "bytes {name}+{:#06x}: {line:02x?}",
                position * BYTES_IN_LINE
            ));
        }
    }
    // Nothing can refer to the sections that the assembler adds, so it does not matter whether they
    // have symbols.
    let is_ignored = |name: &str| ignored.contains(&name) || matches!(name, ".group" | ".comment");
    for symbol in elf
        .syms
        .iter()
        .skip(1)
        .filter(|symbol| !is_ignored(&section_name(&elf, symbol.st_shndx)))
    {
        let Sym {
            st_size,
            st_info,
            st_other,
            ..
        } = symbol;
        lines.push(format!(
            "symbol {}: size {st_size}, info {st_info:#x}, other {st_other}",
            describe_symbol(&elf, symbol)
        ));
    }
    for (index, relocations) in &elf.shdr_relocs {
        let section = section_name(&elf, elf.section_headers[*index].sh_info as usize);
        for relocation in relocations.iter().filter(|_| !ignored.contains(&&*section)) {
            let target = elf
                .syms
                .get(relocation.r_sym)
                .map(|symbol| describe_symbol(&elf, symbol));
            lines.push(format!(
                "relocation {section}+{:#06x}: type {} to {}{:+}",
                relocation.r_offset,
                relocation.r_type,
                target.filter(|_| relocation.r_sym != 0).unwrap_or_default(),
                relocation.r_addend.unwrap_or(0)
            ));
        }
    }
    lines.sort();
    lines
}

fn section_name(elf: &Elf, index: usize) -> String {
    elf.section_headers
        .get(index)
        .map_or(format!("{index:#x}"), |header| {
            elf.shdr_strtab[header.sh_name].into()
        })
}

fn describe_symbol(elf: &Elf, symbol: Sym) -> String {
    let name = elf.strtab[symbol.st_name].escape_debug();
    let section = section_name(elf, symbol.st_shndx);
    if symbol.st_type() == sym::STT_SECTION {
        section
    } else {
        format!("{name} ({section}+{:#x})", symbol.st_value)
    }
}
