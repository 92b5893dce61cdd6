//! Lays out the sections of an ELF file, and writes their headers.

use std::ops::Range;

use object::elf;

use super::symbols::SymbolTable;
use super::{Class, Numbering, push_name, short_number};
use crate::model::Section;
use crate::resolve::Relocation;
use crate::{Image, Object, SectionKind};

/// Offsets in the file need no more alignment than this, whatever the section's address needs.
const MAX_FILE_ALIGNMENT: u64 = 64;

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

    fn write(&self, class: Class, file: &mut Vec<u8>) {
        let address = 0;
        let size = self.extent.end - self.extent.start;
        file.extend([self.name, self.kind].map(u32::to_le_bytes).as_flattened());
        for word in [self.flags.into(), address, self.extent.start, size] {
            class.push_word(file, word);
        }
        file.extend([self.link, self.info].map(u32::to_le_bytes).as_flattened());
        class.push_word(file, self.alignment);
        class.push_word(file, self.entry_size as u64);
    }
}

pub(super) struct Writer<'a> {
    object: &'a Object<'a>,
    class: Class,
    numbering: Numbering,
    file: Image,
    headers: Vec<Header>,
}

impl<'a> Writer<'a> {
    /// `relocations` has a list for each section.
    pub(super) fn new(object: &'a Object<'a>, relocations: &[Vec<Relocation>]) -> Self {
        let numbering = Numbering::new(object, relocations);
        let headers = Vec::with_capacity(numbering.symbol_table as usize + 4);
        Self {
            object,
            class: Class::of(object.architecture),
            numbering,
            file: Image::default(),
            headers,
        }
    }

    /// `contents` are the bytes of the sections, which have been taken out of them.
    pub(super) fn write(
        mut self,
        contents: Vec<Vec<u8>>,
        relocations: Vec<Vec<Relocation>>,
    ) -> Image {
        let (_, file_header_bytes, _) = self.class.headers();
        self.file.push_bytes(vec![0; file_header_bytes]);
        self.headers.push(Header::default());
        let mut symbols = SymbolTable::new(self.object, &relocations, &self.numbering);
        let symbol_names = self.write_table(std::mem::take(&mut symbols.names));
        self.write_groups(&symbols, &relocations);
        let (names, offsets) = self.write_section_names(&relocations);
        let has_symbols = symbols.entries.len() > 1 || relocations.iter().any(|it| !it.is_empty());
        let sections = self.object.sections.iter().zip(contents);
        for (((section, bytes), relocations), name) in sections.zip(relocations).zip(offsets) {
            self.write_section(section, bytes, name);
            if !relocations.is_empty() {
                self.write_relocations(relocations, &symbols);
            }
        }
        if has_symbols {
            self.write_symbols(&symbols, symbol_names);
        }
        self.headers.push(Header {
            extent: names,
            ..Header::common(".shstrtab", elf::SHT_STRTAB, 1, 0)
        });
        self.finish()
    }

    /// Adds a section whose contents `write` appends to the file.
    fn add(&mut self, header: Header, write: impl FnOnce(&mut Image)) {
        let start = self.file.align(header.alignment.min(MAX_FILE_ALIGNMENT));
        write(&mut self.file);
        self.headers.push(Header {
            extent: start..self.file.end(),
            ..header
        });
    }

    /// Appends a table of names, whose header comes later. Returns where it lies.
    fn write_table(&mut self, names: Vec<u8>) -> Range<u64> {
        let start = self.file.end();
        self.file.push_bytes(names);
        start..self.file.end()
    }

    fn write_groups(&mut self, symbols: &SymbolTable, relocations: &[Vec<Relocation>]) {
        let mut members = Vec::new();
        for ((section, relocations), &number) in self
            .object
            .sections
            .iter()
            .zip(relocations)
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
                    let mut push = |word: u32| file.tail(4).extend(word.to_le_bytes());
                    push(if group.is_comdat { elf::GRP_COMDAT } else { 0 });
                    while let Some((_, member)) = members.next_if(|&(group, _)| group == position) {
                        push(member);
                    }
                },
            );
        }
    }

    /// Returns the extent of the table, and the offset in it of each section's name.
    fn write_section_names(&mut self, relocations: &[Vec<Relocation>]) -> (Range<u64>, Vec<u32>) {
        let (prefix, ..) = self.class.relocation_section();
        let sections = self.object.sections.iter();
        let room = |section: &Section| prefix.len() + section.header.name.len() + 1;
        let mut table = Vec::from(COMMON_NAMES);
        table.reserve_exact(sections.clone().map(room).sum());
        let write = |(section, relocations): (&Section, &Vec<_>)| {
            table.extend_from_slice(if relocations.is_empty() { b"" } else { prefix });
            push_name(&mut table, &section.header.name)
        };
        let offsets = sections.zip(relocations).map(write).collect();
        (self.write_table(table), offsets)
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
        let start = self.file.align(section.alignment.min(MAX_FILE_ALIGNMENT));
        self.file.push_bytes(bytes);
        self.headers.push(Header {
            name,
            kind: kind.description().0,
            flags: flags.bits() | group.map_or(0, |_| elf::SHF_GROUP),
            extent: start..start + section.size,
            link: linked.map_or(0, |(other, _)| self.numbering.sections[other.0 as usize]),
            info: 0,
            alignment: section.alignment,
            entry_size: if is_array {
                self.class.word_bytes() as usize
            } else {
                entry_size as usize
            },
        });
    }

    /// Writes the relocations of the section that was written last.
    fn write_relocations(&mut self, relocations: Vec<Relocation>, symbols: &SymbolTable) {
        let position = self.headers.len() - 1;
        let class = self.class;
        let (prefix, kind, entry_size) = class.relocation_section();
        let header = Header {
            name: self.headers[position].name - prefix.len() as u32,
            kind,
            flags: elf::SHF_INFO_LINK | self.headers[position].flags & elf::SHF_GROUP,
            extent: 0..0,
            link: self.numbering.symbol_table,
            info: position as u32,
            alignment: class.word_bytes(),
            entry_size,
        };
        self.add(header, |file| {
            class.push_relocations(file, relocations, symbols)
        });
    }

    fn write_symbols(&mut self, symbols: &SymbolTable, names: Range<u64>) {
        let own = self.numbering.symbol_table;
        let is_extended = !symbols.large_sections.is_empty();
        let class = self.class;
        let table = Header::common(
            ".symtab",
            elf::SHT_SYMTAB,
            class.word_bytes(),
            class.symbol_bytes(),
        );
        self.add(
            Header {
                link: own + 1 + u32::from(is_extended),
                info: symbols.local_count,
                ..table
            },
            |file| {
                class.push_symbols(
                    file.tail(size_of_val(&symbols.entries[..])),
                    &symbols.entries,
                )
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
                    file.push_bytes(numbers.flat_map(|it| it.to_le_bytes()).collect());
                },
            );
        }
        self.headers.push(Header {
            extent: names,
            ..Header::common(".strtab", elf::SHT_STRTAB, 1, 0)
        });
    }

    /// Writes the section headers and the file header. The last section must be the table of
    /// section names.
    fn finish(mut self) -> Image {
        // A number that is too large for the file header goes into the header of the null section.
        let count = self.headers.len() as u32;
        let names = self.headers.len() as u32 - 1;
        let short_count = short_number(count);
        let short_names = short_number(names);
        self.headers[0].extent.end = short_count.map_or(count.into(), |_| 0);
        self.headers[0].link = short_names.map_or(names, |_| 0);
        let start = self.file.align(8);
        let (.., header_bytes) = self.class.headers();
        for header in &self.headers {
            header.write(self.class, self.file.tail(header_bytes));
        }
        let counts = [
            short_count.unwrap_or(0),
            short_names.unwrap_or(elf::SHN_XINDEX),
        ];
        let header = self.file_header(start, counts);
        self.file.overwrite_start(&header);
        self.file
    }

    /// The section headers lie at `start`. There are `count` of them, and number `names` is that of
    /// the table of their names.
    fn file_header(&self, start: u64, [count, names]: [u16; 2]) -> Vec<u8> {
        const IDENTITY_BYTES: usize = 16;
        let (class, own_bytes, section_bytes) = self.class.headers();
        let os_abi = if self.object.system == crate::System::FreeBsd {
            elf::ELFOSABI_FREEBSD
        } else if self.object.uses_gnu_extensions() {
            elf::ELFOSABI_GNU
        } else {
            elf::ELFOSABI_NONE
        };
        let mut header = Vec::from(elf::ELFMAG);
        header.extend([class, elf::ELFDATA2LSB, elf::EV_CURRENT, os_abi]);
        header.resize(IDENTITY_BYTES, 0);
        header.extend(elf::ET_REL.to_le_bytes());
        header.extend(self.object.architecture.elf_machine().to_le_bytes());
        header.extend(u32::from(elf::EV_CURRENT).to_le_bytes());
        // An object has no entry point, no program headers and no flags.
        for word in [0, 0, start] {
            self.class.push_word(&mut header, word);
        }
        header.extend(0_u32.to_le_bytes());
        let sizes = [own_bytes as u16, 0, 0, section_bytes as u16, count, names];
        header.extend(sizes.into_iter().flat_map(u16::to_le_bytes));
        header
    }
}
