//! Writes an object as a relocatable ELF file.

use object::write::StringId;
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};
use object::{Endianness, elf};

use crate::model::{Section, Table};
use crate::resolve::{Anchor, Relocation};
use crate::{Binding, Definition, Error, Object, SectionFlags, SectionKind, Symbol, SymbolId, SymbolKind, Visibility};

/// Offsets in the file need no more alignment than this, whatever the section's address needs.
const MAX_FILE_ALIGNMENT: u64 = 64;

#[derive(Clone, Debug)]
pub struct Files {
    pub main: Vec<u8>,
    /// The `.dwo` file, if one was asked for.
    pub split: Option<Vec<u8>>,
}

impl Object<'_> {
    /// If `splits`, the `.dwo` sections go to a file of their own.
    pub fn write_elf(mut self, splits: bool) -> Result<Files, Error> {
        self.check_names()?;
        self.add_comment();
        let mut relocations = self.resolve()?;
        let split = splits.then(|| self.split_off(&mut relocations)?.write_elf(false)).transpose()?;
        Ok(Files { main: self.write_resolved(&relocations)?, split: split.map(|files| files.main) })
    }

    fn write_resolved(mut self, relocations: &[Vec<Relocation>]) -> Result<Vec<u8>, Error> {
        self.compress_debug_sections();
        let relocation_names: Vec<Vec<u8>> =
            self.sections.iter().map(|section| [b".rela", &*section.header.name].concat()).collect();
        let mut file = Vec::new();
        let mut writer = ElfWriter {
            object: &self,
            relocations,
            writer: Writer::new(Endianness::Little, true, &mut file),
            groups: Vec::new(),
            sections: Vec::new(),
            symbols: Vec::new(),
            symbol_indices: vec![SymbolIndex(0); self.symbols.len()],
            local_count: 0,
        };
        writer.number_sections(&relocation_names);
        writer.number_symbols();
        writer.reserve_contents();
        writer.write_contents().map_err(|error| Error { symbol: None, message: error.to_string() })?;
        writer.write_section_headers();
        Ok(file)
    }

    /// A zero byte would end a name early.
    fn check_names(&self) -> Result<(), Error> {
        let symbols = self.symbols.iter().map(|symbol| &*symbol.name);
        let sections = self.sections.iter().map(|section| &*section.header.name);
        let wrong = symbols.chain(sections).chain([self.source_name]).find(|name| name.contains(&0));
        let fault = |name: &[u8]| format!("the name '{}' holds a zero byte", name.escape_ascii());
        wrong.map_or(Ok(()), |name| Err(Error { symbol: None, message: fault(name) }))
    }

    fn add_comment(&mut self) {
        if !self.producers.is_empty() {
            let bytes = [&[0], &*self.producers.join(&0), &[0]].concat();
            let header = crate::SectionHeader::named(".comment", SectionFlags::STRINGS).mergeable(1);
            self.add_table(header, 1, Table { bytes, ..Table::default() });
        }
    }
}

struct GroupEntry {
    name: StringId,
    index: SectionIndex,
    members: Vec<SectionIndex>,
    file_offset: usize,
}

struct SectionEntry {
    name: StringId,
    index: SectionIndex,
    /// Null unless a relocation uses it.
    symbol: SymbolIndex,
    file_offset: usize,
    /// Present if the section has relocations.
    relocations_name: Option<StringId>,
    relocations_offset: usize,
}

struct ElfWriter<'a> {
    object: &'a Object<'a>,
    relocations: &'a [Vec<Relocation>],
    writer: Writer<'a>,
    groups: Vec<GroupEntry>,
    sections: Vec<SectionEntry>,
    symbols: Vec<Sym>,
    symbol_indices: Vec<SymbolIndex>,
    local_count: u32,
}

impl<'a> ElfWriter<'a> {
    fn number_sections(&mut self, relocation_names: &'a [Vec<u8>]) {
        let writer = &mut self.writer;
        writer.reserve_null_section_index();
        for _ in &self.object.groups {
            let (name, index) = (writer.add_section_name(b".group"), writer.reserve_section_index());
            self.groups.push(GroupEntry { name, index, members: Vec::new(), file_offset: 0 });
        }
        for (position, section) in self.object.sections.iter().enumerate() {
            let (name, index) = (writer.add_section_name(&section.header.name), writer.reserve_section_index());
            let has_relocations = !self.relocations[position].is_empty();
            let relocations_name = has_relocations.then(|| writer.add_section_name(&relocation_names[position]));
            let relocations_index = has_relocations.then(|| writer.reserve_section_index());
            if let Some(group) = section.header.group {
                self.groups[group.0 as usize].members.extend([index].into_iter().chain(relocations_index));
            }
            let symbol = SymbolIndex(0);
            self.sections.push(SectionEntry {
                name,
                index,
                symbol,
                file_offset: 0,
                relocations_name,
                relocations_offset: 0,
            });
        }
    }

    fn number_symbols(&mut self) {
        let object = self.object;
        let mut is_needed = vec![false; object.symbols.len()];
        let mut is_anchor = vec![false; object.sections.len()];
        for relocation in self.relocations.iter().flatten() {
            match relocation.anchor {
                Anchor::Symbol(symbol) => is_needed[symbol.0 as usize] = true,
                Anchor::Section(section) => is_anchor[section.0 as usize] = true,
            }
        }
        let mut named_groups = vec![None; object.symbols.len()];
        for (group, entry) in object.groups.iter().zip(&self.groups) {
            is_needed[group.signature.0 as usize] = true;
            named_groups[group.signature.0 as usize] = Some(entry.index);
        }

        self.writer.reserve_null_symbol_index();
        self.add_markers(&is_anchor);
        for locals in [true, false] {
            self.local_count = self.writer.symbol_count();
            for (position, symbol) in object.symbols.iter().enumerate() {
                let is_listed = symbol.binding != Binding::Temporary && symbol.definition != Definition::Undefined;
                if symbol.binding.is_local() == locals && (is_listed || is_needed[position]) {
                    let mut entry = self.describe(SymbolId(position as u32));
                    entry.section = entry.section.or(named_groups[position].filter(|_| locals));
                    self.symbol_indices[position] = self.add_symbol(&symbol.name, entry);
                }
            }
        }
    }

    /// Adds the local symbols that stand for the source file, for sections, and for the start of code.
    fn add_markers(&mut self, is_anchor: &[bool]) {
        let object = self.object;
        let marker =
            |st_info, section| Sym { name: None, section, st_info, st_other: 0, st_shndx: 0, st_value: 0, st_size: 0 };
        if !object.source_name.is_empty() {
            self.add_symbol(object.source_name, Sym { st_shndx: elf::SHN_ABS, ..marker(elf::STT_FILE, None) });
        }
        for (position, section) in object.sections.iter().enumerate() {
            let index = Some(self.sections[position].index);
            if is_anchor[position] {
                self.sections[position].symbol = self.add_symbol(b"", marker(elf::STT_SECTION, index));
            }
            if let Some(name) = object.architecture.code_marker()
                && section.header.flags.contains(SectionFlags::EXECUTABLE)
            {
                self.add_symbol(name, marker(elf::STT_NOTYPE, index));
            }
        }
    }

    fn add_symbol(&mut self, name: &'a [u8], entry: Sym) -> SymbolIndex {
        let name = (!name.is_empty()).then(|| self.writer.add_string(name));
        self.symbols.push(Sym { name, ..entry });
        self.writer.reserve_symbol_index(entry.section)
    }

    fn describe(&self, id: SymbolId) -> Sym {
        let symbol = self.object.symbol(id);
        let place = self.object.locate(id);
        let (st_shndx, st_value) = match symbol.definition {
            Definition::Common { alignment } => (elf::SHN_COMMON, alignment),
            Definition::Absolute(value) => (elf::SHN_ABS, value as u64),
            _ => (elf::SHN_UNDEF, place.map_or(0, |(_, offset)| offset as u64)),
        };
        let st_other = match symbol.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Internal => elf::STV_INTERNAL,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let section = place.map(|(section, _)| self.sections[section.0 as usize].index);
        Sym { name: None, section, st_info: symbol_info(symbol), st_other, st_shndx, st_value, st_size: symbol.size }
    }

    fn reserve_contents(&mut self) {
        let writer = &mut self.writer;
        writer.reserve_symtab_section_index();
        if writer.symtab_shndx_needed() {
            writer.reserve_symtab_shndx_section_index();
        }
        writer.require_strtab();
        writer.reserve_strtab_section_index();
        writer.reserve_shstrtab_section_index();

        writer.reserve_file_header();
        for group in &mut self.groups {
            group.file_offset = writer.reserve_comdat(group.members.len());
        }
        for (section, entry) in self.object.sections.iter().zip(&mut self.sections) {
            entry.file_offset = writer.reserve(section.bytes.len(), file_alignment(section));
        }
        writer.reserve_symtab();
        writer.reserve_symtab_shndx();
        writer.reserve_strtab();
        for (relocations, entry) in self.relocations.iter().zip(&mut self.sections) {
            entry.relocations_offset = writer.reserve_relocations(relocations.len(), true);
        }
        writer.reserve_shstrtab();
        writer.reserve_section_headers();
    }

    fn write_contents(&mut self) -> object::write::Result<()> {
        let (object, writer) = (self.object, &mut self.writer);
        let uses_gnu_extensions = object
            .symbols
            .iter()
            .any(|symbol| symbol.kind == SymbolKind::IndirectFunction || symbol.binding == Binding::Unique)
            || object.sections.iter().any(|section| section.header.flags.contains(SectionFlags::RETAINED));
        writer.write_file_header(&FileHeader {
            os_abi: if uses_gnu_extensions { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            abi_version: 0,
            e_type: elf::ET_REL,
            e_machine: object.architecture.elf_machine(),
            e_entry: 0,
            e_flags: 0,
        })?;
        for (group, entry) in object.groups.iter().zip(&self.groups) {
            writer.write_align(4);
            writer.write(&(if group.is_comdat { elf::GRP_COMDAT } else { 0 }).to_le_bytes());
            entry.members.iter().for_each(|&member| writer.write_comdat_entry(member));
        }
        for section in &object.sections {
            writer.write_align(file_alignment(section));
            writer.write(&section.bytes);
        }
        writer.write_null_symbol();
        self.symbols.iter().for_each(|symbol| writer.write_symbol(symbol));
        writer.write_symtab_shndx();
        writer.write_strtab();
        for relocations in self.relocations {
            writer.write_align_relocation();
            for &Relocation { offset, elf_type, anchor, addend } in relocations {
                let SymbolIndex(r_sym) = match anchor {
                    Anchor::Symbol(symbol) => self.symbol_indices[symbol.0 as usize],
                    Anchor::Section(section) => self.sections[section.0 as usize].symbol,
                };
                writer.write_relocation(true, &Rel { r_offset: offset, r_sym, r_type: elf_type, r_addend: addend });
            }
        }
        writer.write_shstrtab();
        Ok(())
    }

    fn write_section_headers(&mut self) {
        let writer = &mut self.writer;
        let symbol_table = writer.symtab_index();
        writer.write_null_section_header();
        for (group, entry) in self.object.groups.iter().zip(&self.groups) {
            let signature = self.symbol_indices[group.signature.0 as usize];
            let count = entry.members.len();
            writer.write_comdat_section_header(entry.name, symbol_table, signature, entry.file_offset, count);
        }
        for ((section, entry), relocations) in self.object.sections.iter().zip(&self.sections).zip(self.relocations) {
            let group_flag = if section.header.group.is_some() { elf::SHF_GROUP } else { 0 };
            let is_array = matches!(
                section.header.kind,
                SectionKind::InitArray | SectionKind::FiniArray | SectionKind::PreinitArray
            );
            let linked = section.header.linked_to.and_then(|symbol| self.object.locate(symbol));
            writer.write_section_header(&SectionHeader {
                name: Some(entry.name),
                sh_type: section.header.kind.description().0,
                sh_flags: (section.header.flags.bits() | group_flag).into(),
                sh_addr: 0,
                sh_offset: entry.file_offset as u64,
                sh_size: section.size,
                sh_link: linked.map_or(0, |(other, _)| self.sections[other.0 as usize].index.0),
                sh_info: 0,
                sh_addralign: section.alignment,
                sh_entsize: if is_array { 8 } else { section.header.entry_size.into() },
            });
            if entry.relocations_name.is_some() {
                let entry_size = size_of::<elf::Rela64<Endianness>>() as u64;
                writer.write_section_header(&SectionHeader {
                    name: entry.relocations_name,
                    sh_type: elf::SHT_RELA,
                    sh_flags: (elf::SHF_INFO_LINK | group_flag).into(),
                    sh_addr: 0,
                    sh_offset: entry.relocations_offset as u64,
                    sh_size: relocations.len() as u64 * entry_size,
                    sh_link: symbol_table.0,
                    sh_info: entry.index.0,
                    sh_addralign: 8,
                    sh_entsize: entry_size,
                });
            }
        }
        writer.write_symtab_section_header(self.local_count);
        writer.write_symtab_shndx_section_header();
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
    }
}

fn file_alignment(section: &Section) -> usize {
    section.alignment.min(MAX_FILE_ALIGNMENT) as usize
}

fn symbol_info(symbol: &Symbol) -> u8 {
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
    binding << 4 | kind
}
