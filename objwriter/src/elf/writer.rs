//! Lays out the sections of an ELF file, and writes their headers.

use std::ops::Range;

use object::elf::{self, FileHeader64, Rela64, SectionHeader64, Sym64};
use object::pod::{bytes_of, bytes_of_slice};
use object::{I64, LittleEndian as LE, U16, U32, U64};

use super::symbols::SymbolTable;
use super::{LARGE_CONTENTS, Numbering, push_name, short_number};
use crate::model::Section;
use crate::resolve::Relocation;
use crate::{Object, SectionKind};

/// Offsets in the file need no more alignment than this, whatever the section's address needs.
const MAX_FILE_ALIGNMENT: u64 = 64;

const RELOCATIONS_PREFIX: &[u8] = b".rela";

/// The start of the table of section names.
const COMMON_NAMES: &str = "\0.group\0.symtab\0.symtab_shndx\0.strtab\0.shstrtab\0";

#[derive(Default)]
struct Header {
    name: u32,
    kind: u32,
    flags: u32,
    /// Where the contents lie in the file. For a section of zeros only the length counts.
    extent: Range<u64>,
    link: u32,
    info: u32,
    alignment: u64,
    entry_size: usize,
}

impl Header {
    fn common(name: &str, kind: u32, alignment: u64, entry_size: usize) -> Self {
        let name = COMMON_NAMES.find(name).expect("the name is listed") as u32;
        Self {
            name,
            kind,
            alignment,
            entry_size,
            ..Self::default()
        }
    }

    fn encode(&self) -> SectionHeader64<LE> {
        SectionHeader64 {
            sh_name: U32::new(LE, self.name),
            sh_type: U32::new(LE, self.kind),
            sh_flags: U64::new(LE, u64::from(self.flags)),
            sh_addr: U64::new(LE, 0),
            sh_offset: U64::new(LE, self.extent.start),
            sh_size: U64::new(LE, self.extent.end - self.extent.start),
            sh_link: U32::new(LE, self.link),
            sh_info: U32::new(LE, self.info),
            sh_addralign: U64::new(LE, self.alignment),
            sh_entsize: U64::new(LE, self.entry_size as u64),
        }
    }
}

pub(super) struct Writer<'a> {
    object: &'a Object<'a>,
    /// The relocations of each section.
    relocations: &'a [Vec<Relocation>],
    numbering: Numbering,
    file: Vec<u8>,
    headers: Vec<Header>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(
        object: &'a Object<'a>,
        relocations: &'a [Vec<Relocation>],
        file: Vec<u8>,
    ) -> Self {
        let numbering = Numbering::new(object, relocations);
        let headers = Vec::with_capacity(numbering.symbol_table as usize + 4);
        Self {
            object,
            relocations,
            numbering,
            file,
            headers,
        }
    }

    /// `contents` are the bytes of the sections, which have been taken out of them.
    pub(super) fn write(mut self, contents: Vec<Vec<u8>>) -> Vec<u8> {
        self.file.resize(size_of::<FileHeader64<LE>>(), 0);
        self.headers.push(Header::default());
        let symbols = SymbolTable::new(
            self.object,
            self.relocations,
            &self.numbering,
            &mut self.file,
        );
        self.write_groups(&symbols);
        let (names, offsets) = self.write_section_names();
        let sections = self.object.sections.iter().zip(contents);
        for (((section, bytes), relocations), name) in sections.zip(self.relocations).zip(offsets) {
            self.write_section(section, bytes, name);
            if !relocations.is_empty() {
                self.write_relocations(relocations, &symbols);
            }
        }
        if symbols.entries.len() > 1 || self.relocations.iter().any(|list| !list.is_empty()) {
            self.write_symbols(&symbols);
        }
        self.headers.push(Header {
            extent: names,
            ..Header::common(".shstrtab", elf::SHT_STRTAB, 1, 0)
        });
        self.finish()
    }

    /// Adds a section whose contents `write` appends to the file.
    fn add(&mut self, header: Header, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.align(header.alignment.min(MAX_FILE_ALIGNMENT));
        write(&mut self.file);
        self.headers.push(Header {
            extent: start..self.file.len() as u64,
            ..header
        });
    }

    fn align(&mut self, alignment: u64) -> u64 {
        let end = (self.file.len() as u64).next_multiple_of(alignment.max(1));
        self.file.resize(end as usize, 0);
        end
    }

    fn write_groups(&mut self, symbols: &SymbolTable) {
        let mut members = Vec::new();
        for ((section, relocations), &number) in self
            .object
            .sections
            .iter()
            .zip(self.relocations)
            .zip(&self.numbering.sections)
        {
            if let Some(group) = section.header.group {
                members.push((group.0, number));
                members.extend((!relocations.is_empty()).then_some((group.0, number + 1)));
            }
        }
        members.sort_by_key(|&(group, _)| group);
        let mut members = members.into_iter().peekable();
        let usual = Header {
            link: self.numbering.symbol_table,
            ..Header::common(".group", elf::SHT_GROUP, 4, 4)
        };
        for (group, position) in self.object.groups.iter().zip(0..) {
            self.add(
                Header {
                    info: symbols.number(group.signature),
                    extent: 0..0,
                    ..usual
                },
                |file| {
                    file.extend((if group.is_comdat { elf::GRP_COMDAT } else { 0 }).to_le_bytes());
                    while let Some((_, member)) = members.next_if(|&(group, _)| group == position) {
                        file.extend(member.to_le_bytes());
                    }
                },
            );
        }
    }

    /// Returns the extent of the table, and the offset in it of each section's name.
    fn write_section_names(&mut self) -> (Range<u64>, Vec<u32>) {
        let start = self.file.len();
        let file = &mut self.file;
        file.extend(COMMON_NAMES.as_bytes());
        let write = |(section, relocations): (&Section, &Vec<_>)| {
            file.extend_from_slice(if relocations.is_empty() {
                b""
            } else {
                RELOCATIONS_PREFIX
            });
            push_name(file, start, &section.header.name)
        };
        let offsets = self
            .object
            .sections
            .iter()
            .zip(self.relocations)
            .map(write)
            .collect();
        (start as u64..file.len() as u64, offsets)
    }

    fn write_section(&mut self, section: &Section, bytes: Vec<u8>, name: u32) {
        let crate::SectionHeader {
            kind,
            flags,
            entry_size,
            group,
            linked_to,
            ..
        } = section.header;
        let is_array = matches!(
            kind,
            SectionKind::InitArray | SectionKind::FiniArray | SectionKind::PreinitArray
        );
        let linked = linked_to.and_then(|symbol| self.object.locate(symbol));
        let start = self.align(section.alignment.min(MAX_FILE_ALIGNMENT));
        move_bytes(bytes, &mut self.file);
        self.headers.push(Header {
            name,
            kind: kind.description().0,
            flags: flags.bits() | group.map_or(0, |_| elf::SHF_GROUP),
            extent: start..start + section.size,
            link: linked.map_or(0, |(other, _)| self.numbering.sections[other.0 as usize]),
            info: 0,
            alignment: section.alignment,
            entry_size: if is_array { 8 } else { entry_size as usize },
        });
    }

    /// Writes the relocations of the section that was written last.
    fn write_relocations(&mut self, relocations: &[Relocation], symbols: &SymbolTable) {
        let position = self.headers.len() - 1;
        let header = Header {
            name: self.headers[position].name - RELOCATIONS_PREFIX.len() as u32,
            kind: elf::SHT_RELA,
            flags: elf::SHF_INFO_LINK | self.headers[position].flags & elf::SHF_GROUP,
            extent: 0..0,
            link: self.numbering.symbol_table,
            info: position as u32,
            alignment: 8,
            entry_size: size_of::<Rela64<LE>>(),
        };
        self.add(header, |file| {
            for &Relocation {
                offset,
                elf_type,
                anchor,
                addend,
            } in relocations
            {
                let r_info = Rela64::r_info(LE, false, symbols.anchor(anchor), elf_type);
                let entry = Rela64 {
                    r_offset: U64::new(LE, offset),
                    r_info,
                    r_addend: I64::new(LE, addend),
                };
                file.extend_from_slice(bytes_of(&entry));
            }
        });
    }

    fn write_symbols(&mut self, symbols: &SymbolTable) {
        let own = self.numbering.symbol_table;
        let is_extended = !symbols.large_sections.is_empty();
        let table = Header::common(".symtab", elf::SHT_SYMTAB, 8, size_of::<Sym64<LE>>());
        self.add(
            Header {
                link: own + 1 + u32::from(is_extended),
                info: symbols.local_count,
                ..table
            },
            |file| {
                file.extend_from_slice(bytes_of_slice(&symbols.entries));
            },
        );
        if is_extended {
            self.add(
                Header {
                    link: own,
                    ..Header::common(".symtab_shndx", elf::SHT_SYMTAB_SHNDX, 4, 4)
                },
                |file| {
                    let numbers = symbols
                        .large_sections
                        .iter()
                        .chain(std::iter::repeat(&0))
                        .take(symbols.entries.len());
                    for number in numbers {
                        file.extend(number.to_le_bytes());
                    }
                },
            );
        }
        self.headers.push(Header {
            extent: symbols.names.clone(),
            ..Header::common(".strtab", elf::SHT_STRTAB, 1, 0)
        });
    }

    /// Writes the section headers and the file header. The last section must be the table of
    /// section names.
    fn finish(mut self) -> Vec<u8> {
        // A number that is too large for the file header goes into the header of the null section.
        let count = self.headers.len() as u32;
        let names = self.headers.len() as u32 - 1;
        let short_count = short_number(count);
        let short_names = short_number(names);
        self.headers[0].extent.end = short_count.map_or(count.into(), |_| 0);
        self.headers[0].link = short_names.map_or(names, |_| 0);
        let start = self.align(8);
        for header in self.headers.iter() {
            self.file.extend_from_slice(bytes_of(&header.encode()));
        }
        let header = FileHeader64::<LE> {
            e_ident: elf::Ident {
                magic: elf::ELFMAG,
                class: elf::ELFCLASS64,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                os_abi: if self.object.uses_gnu_extensions() {
                    elf::ELFOSABI_GNU
                } else {
                    elf::ELFOSABI_NONE
                },
                abi_version: 0,
                padding: [0; 7],
            },
            e_type: U16::new(LE, elf::ET_REL),
            e_machine: U16::new(LE, self.object.architecture.elf_machine()),
            e_version: U32::new(LE, u32::from(elf::EV_CURRENT)),
            e_entry: U64::new(LE, 0),
            e_phoff: U64::new(LE, 0),
            e_shoff: U64::new(LE, start),
            e_flags: U32::new(LE, 0),
            e_ehsize: U16::new(LE, size_of::<FileHeader64<LE>>() as u16),
            e_phentsize: U16::new(LE, 0),
            e_phnum: U16::new(LE, 0),
            e_shentsize: U16::new(LE, size_of::<SectionHeader64<LE>>() as u16),
            e_shnum: U16::new(LE, short_count.unwrap_or(0)),
            e_shstrndx: U16::new(LE, short_names.unwrap_or(elf::SHN_XINDEX)),
        };
        self.file[..size_of_val(&header)].copy_from_slice(bytes_of(&header));
        self.file
    }
}

/// Appends `bytes` to `file`. Large contents are moved in a few steps, each of which frees its
/// memory.
fn move_bytes(mut bytes: Vec<u8>, file: &mut Vec<u8>) {
    const STEPS: usize = 8;
    let step = bytes.len().div_ceil(STEPS);
    while bytes.len() >= LARGE_CONTENTS.max(step) {
        file.extend_from_slice(&bytes[..step]);
        bytes.drain(..step);
        bytes.shrink_to_fit();
    }
    file.extend_from_slice(&bytes);
}
