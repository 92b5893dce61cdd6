//! Writes an object as a relocatable ELF file, in one pass from front to back.
//!
//! Names are not searched for common suffixes: with a section for each C++ function, that took a
//! fifth of all the serial work. Only a section and its relocations share a name.

mod symbols;

use std::ops::Range;

use object::elf::{self, FileHeader64, Rela64, SectionHeader64, Sym64};
use object::pod::{bytes_of, bytes_of_slice};
use object::{I64, LittleEndian as LE, U16, U32, U64};

use self::symbols::SymbolTable;
use crate::model::{Section, Table};
use crate::resolve::Relocation;
use crate::{Binding, Error, Object, SectionFlags, SectionKind, SymbolKind};

/// Offsets in the file need no more alignment than this, whatever the section's address needs.
const MAX_FILE_ALIGNMENT: u64 = 64;
/// From this many bytes on, it is worth some work not to hold contents twice.
const LARGE_CONTENTS: usize = 8 << 20;
const RELOCATIONS_PREFIX: &[u8] = b".rela";
/// The start of the table of section names.
const COMMON_NAMES: &str = "\0.group\0.symtab\0.symtab_shndx\0.strtab\0.shstrtab\0";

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
        let split = splits
            .then(|| self.split_off(&mut relocations)?.write_elf(false))
            .transpose()?;
        self.compress_debug_sections();
        // A list of relocations still has the larger memory of its fixups.
        relocations
            .iter_mut()
            .filter(|list| size_of_val(&list[..]) >= LARGE_CONTENTS)
            .for_each(Vec::shrink_to_fit);
        let file = Vec::with_capacity(self.largest_file_size(&relocations));
        let contents = self
            .sections
            .iter_mut()
            .map(|section| std::mem::take(&mut section.bytes))
            .collect();
        Ok(Files {
            main: Writer::new(&self, &relocations, file).write(contents),
            split: split.map(|files| files.main),
        })
    }

    /// A zero byte would end a name early.
    fn check_names(&self) -> Result<(), Error> {
        let symbols = self.symbols.iter().map(|symbol| &*symbol.name);
        let sections = self.sections.iter().map(|section| &*section.header.name);
        let wrong = symbols
            .chain(sections)
            .chain([self.source_name])
            .find(|name| name.contains(&0));
        let fault = |name: &[u8]| format!("the name '{}' holds a zero byte", name.escape_ascii());
        wrong.map_or(Ok(()), |name| {
            Err(Error {
                symbol: None,
                message: fault(name),
            })
        })
    }

    fn add_comment(&mut self) {
        if !self.producers.is_empty() {
            let bytes = [&[0], &*self.producers.join(&0), &[0]].concat();
            let header =
                crate::SectionHeader::named(".comment", SectionFlags::STRINGS).mergeable(1);
            self.add_table(
                header,
                1,
                Table {
                    bytes,
                    ..Table::default()
                },
            );
        }
    }

    fn uses_gnu_extensions(&self) -> bool {
        self.symbols
            .iter()
            .any(|it| it.kind == SymbolKind::IndirectFunction || it.binding == Binding::Unique)
            || self
                .sections
                .iter()
                .any(|section| section.header.flags.contains(SectionFlags::RETAINED))
    }

    /// At least the size of the file, which thus never moves as it grows.
    fn largest_file_size(&self, relocations: &[Vec<Relocation>]) -> usize {
        /// For each section: headers, padding, markers and entries in a group.
        const OVERHEAD: usize = 512;
        let sections = self
            .sections
            .iter()
            .map(|section| OVERHEAD + section.header.name.len() + section.bytes.len());
        let symbols = self
            .symbols
            .iter()
            .map(|symbol| size_of::<Sym64<LE>>() + size_of::<u32>() + symbol.name.len() + 1);
        let relocations = relocations
            .iter()
            .map(|list| list.len() * size_of::<Rela64<LE>>());
        let groups = self.groups.len() * (size_of::<SectionHeader64<LE>>() + size_of::<u32>());
        sections.chain(symbols).chain(relocations).sum::<usize>()
            + groups
            + self.source_name.len()
            + 2 * OVERHEAD
    }
}

/// The numbers of the section headers: the groups, each section followed by any relocations, and
/// then the tables.
struct Numbering {
    sections: Vec<u32>,
    symbol_table: u32,
}

impl Numbering {
    fn new(object: &Object, relocations: &[Vec<Relocation>]) -> Self {
        let mut next = Self::group(object.groups.len());
        let number = |list: &Vec<_>| {
            let after = next + 1 + u32::from(!list.is_empty());
            std::mem::replace(&mut next, after)
        };
        Self {
            sections: relocations.iter().map(number).collect(),
            symbol_table: next,
        }
    }

    fn group(position: usize) -> u32 {
        1 + position as u32
    }
}

#[derive(Default)]
struct Header {
    name: u32,
    kind: u32,
    flags: u32,
    /// Of the contents, in the file. Zeros take no room there.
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

struct Writer<'a> {
    object: &'a Object<'a>,
    /// By section.
    relocations: &'a [Vec<Relocation>],
    numbering: Numbering,
    file: Vec<u8>,
    headers: Vec<Header>,
}

impl<'a> Writer<'a> {
    fn new(object: &'a Object<'a>, relocations: &'a [Vec<Relocation>], file: Vec<u8>) -> Self {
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
    fn write(mut self, contents: Vec<Vec<u8>>) -> Vec<u8> {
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

    /// They are those of the latest section.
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
                    numbers.for_each(|number| file.extend(number.to_le_bytes()));
                },
            );
        }
        self.headers.push(Header {
            extent: symbols.names.clone(),
            ..Header::common(".strtab", elf::SHT_STRTAB, 1, 0)
        });
    }

    /// Writes the section headers, of which the last is that of their names, and the file's own.
    fn finish(mut self) -> Vec<u8> {
        // A number that is too large for the file's header goes to that of the null section.
        let count = self.headers.len() as u32;
        let names = self.headers.len() as u32 - 1;
        let short_count = short_number(count);
        let short_names = short_number(names);
        self.headers[0].extent.end = short_count.map_or(count.into(), |_| 0);
        self.headers[0].link = short_names.map_or(names, |_| 0);
        let start = self.align(8);
        self.headers
            .iter()
            .for_each(|header| self.file.extend_from_slice(bytes_of(&header.encode())));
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

/// Appends `bytes` to `file`. Large contents go in a few steps, each of which gives its memory
/// back.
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

/// The number of a section, if it fits a 16-bit field.
fn short_number(number: u32) -> Option<u16> {
    (number < elf::SHN_LORESERVE.into()).then_some(number as u16)
}

/// Appends to a table of names that begins at `start`. Returns the name's offset in it.
fn push_name(file: &mut Vec<u8>, start: usize, name: &[u8]) -> u32 {
    let offset = file.len() - start;
    file.extend_from_slice(name);
    file.push(0);
    offset as u32
}
