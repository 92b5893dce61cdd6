//! Which symbols an ELF file lists, and in what order.

use object::elf::{self, Sym64};
use object::{LittleEndian as LE, U16, U32, U64};

use super::{Numbering, push_name, short_number};
use crate::resolve::{Anchor, Relocation};
use crate::{Binding, Definition, Object, SectionFlags, Symbol, SymbolId, SymbolKind, Visibility};

const STO_AARCH64_VARIANT_PCS: u8 = 0x80;
const SHN_X86_64_LCOMMON: u16 = 0xff02;

#[derive(Default)]
pub(super) struct SymbolTable {
    pub entries: Vec<Sym64<LE>>,
    pub local_count: u32,
    /// The contents of `.symtab_shndx`: for each entry, the number of its section if that does not
    /// fit the entry itself. It stops at the last entry that needs it.
    pub large_sections: Vec<u32>,
    /// The contents of `.strtab`.
    pub names: Vec<u8>,
    by_symbol: Vec<u32>,
    by_section: Vec<u32>,
}

impl SymbolTable {
    pub fn new(object: &Object, relocations: &[Vec<Relocation>], numbering: &Numbering) -> Self {
        let mut is_needed = vec![false; object.symbols.len()];
        let is_anchor = mark_anchors(object, relocations, &mut is_needed);
        let mut named_groups = vec![None; object.symbols.len()];
        for (position, group) in object.groups.iter().enumerate() {
            is_needed[group.signature.0 as usize] = true;
            named_groups[group.signature.0 as usize] = Some(Numbering::group(position));
        }

        let mut table = Self {
            by_symbol: vec![0; object.symbols.len()],
            ..Self::default()
        };
        table
            .entries
            .reserve(2 + object.symbols.len() + 2 * object.sections.len());
        table.entries.push(Sym64::default());
        table.names.push(0);
        table.add_markers(object, numbering, &is_anchor);
        let names = object.symbols.iter().map(|it| it.name.len() + 1);
        table.names.reserve_exact(names.sum());
        for locals in [true, false] {
            table.local_count = table.entries.len() as u32;
            for (position, symbol) in object.symbols.iter().enumerate() {
                let is_listed = symbol.binding != Binding::Temporary
                    && symbol.definition != Definition::Undefined;
                if symbol.binding.is_local() == locals && (is_listed || is_needed[position]) {
                    let place = object.locate(SymbolId(position as u32));
                    let section = place.map(|(section, _)| numbering.sections[section.0 as usize]);
                    let section = section.or(named_groups[position].filter(|_| locals));
                    let entry = describe(symbol, place.map_or(0, |(_, offset)| offset as u64));
                    table.by_symbol[position] = table.add(&symbol.name, section, entry);
                }
            }
        }

        table
    }

    pub fn number(&self, symbol: SymbolId) -> u32 {
        self.by_symbol[symbol.0 as usize]
    }

    pub fn anchor(&self, anchor: Anchor) -> u32 {
        match anchor {
            Anchor::Symbol(symbol) => self.number(symbol),
            Anchor::Section(section) => self.by_section[section.0 as usize],
            Anchor::Zero => 0,
        }
    }

    /// Adds the local symbols that stand for the source file, for sections, and for the start of
    /// code.
    fn add_markers(&mut self, object: &Object, numbering: &Numbering, is_anchor: &[bool]) {
        let marker = |st_info| Sym64 {
            st_info,
            ..Sym64::default()
        };
        if !object.source_name.is_empty() {
            let entry = Sym64 {
                st_shndx: U16::new(LE, elf::SHN_ABS),
                ..marker(elf::STT_FILE)
            };
            self.add(object.source_name, None, entry);
        }
        for ((section, &number), &is_anchor) in object
            .sections
            .iter()
            .zip(&numbering.sections)
            .zip(is_anchor)
        {
            let own = if is_anchor {
                self.add(b"", Some(number), marker(elf::STT_SECTION))
            } else {
                0
            };
            self.by_section.push(own);
            if let Some(name) = object.architecture.code_marker()
                && !object.has_mapping_symbols
                && section.header.flags.contains(SectionFlags::EXECUTABLE)
            {
                self.add(name, Some(number), marker(elf::STT_NOTYPE));
            }
        }
    }

    fn add(&mut self, name: &[u8], section: Option<u32>, mut entry: Sym64<LE>) -> u32 {
        if !name.is_empty() {
            entry.st_name = U32::new(LE, push_name(&mut self.names, name));
        }
        if let Some(section) = section {
            entry.st_shndx = U16::new(LE, short_number(section).unwrap_or(elf::SHN_XINDEX));
            if short_number(section).is_none() {
                self.large_sections.resize(self.entries.len(), 0);
                self.large_sections.push(section);
            }
        }
        self.entries.push(entry);
        self.entries.len() as u32 - 1
    }
}

/// Marks in `is_needed` the symbols that relocations name. Returns for each section whether it
/// needs a symbol.
fn mark_anchors(
    object: &Object,
    relocations: &[Vec<Relocation>],
    is_needed: &mut [bool],
) -> Vec<bool> {
    let mut is_anchor = vec![false; object.sections.len()];
    for section in &object.listed_sections {
        is_anchor[section.0 as usize] = true;
    }
    for relocation in relocations.iter().flatten() {
        match relocation.anchor {
            Anchor::Symbol(symbol) => is_needed[symbol.0 as usize] = true,
            Anchor::Section(section) => is_anchor[section.0 as usize] = true,
            Anchor::Zero => {}
        }
    }
    is_anchor
}

/// The entry of a symbol that lies at `offset` in its section. The name and the section are left
/// blank.
fn describe(symbol: &Symbol, offset: u64) -> Sym64<LE> {
    let (special_section, value) = match symbol.definition {
        Definition::Common { alignment } => (elf::SHN_COMMON, alignment),
        Definition::LargeCommon { alignment } => (SHN_X86_64_LCOMMON, alignment),
        Definition::Absolute(value) => (elf::SHN_ABS, value as u64),
        _ => (elf::SHN_UNDEF, offset),
    };
    let visibility = match symbol.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Internal => elf::STV_INTERNAL,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    let binding = match symbol.binding {
        Binding::Temporary | Binding::Local => elf::STB_LOCAL,
        Binding::Global => elf::STB_GLOBAL,
        Binding::Weak => elf::STB_WEAK,
        Binding::Unique => elf::STB_GNU_UNIQUE,
    };
    let kind = match symbol.kind {
        SymbolKind::Unknown => elf::STT_NOTYPE,
        SymbolKind::Function => elf::STT_FUNC,
        SymbolKind::Variable => elf::STT_OBJECT,
        SymbolKind::ThreadLocal => elf::STT_TLS,
        SymbolKind::IndirectFunction => elf::STT_GNU_IFUNC,
    };
    Sym64 {
        st_name: U32::default(),
        st_info: binding << 4 | kind,
        st_other: visibility
            | if symbol.is_variant_pcs {
                STO_AARCH64_VARIANT_PCS
            } else {
                0
            },
        st_shndx: U16::new(LE, special_section),
        st_value: U64::new(LE, value),
        st_size: U64::new(LE, symbol.size),
    }
}
