//! The sections that describe a whole file to the linker and to people.

use object::elf;

use crate::{
    Architecture, Atom, Error, Fixup, FixupKind, Label, Object, SectionFlags, SectionHeader,
    SectionKind, SymbolId,
};

// The types of the sections that LLVM's linker reads.
const LINKER_OPTIONS: SectionKind = SectionKind::Other(0x6fff_4c01);
const DEPENDENT_LIBRARIES: SectionKind = SectionKind::Other(0x6fff_4c04);
const CALL_GRAPH_PROFILE: SectionKind = SectionKind::Other(0x6fff_4c09);

fn string_section(name: &str) -> SectionHeader<'_> {
    SectionHeader::named(name, SectionFlags::STRINGS).mergeable(1)
}

impl<'a> Object<'a> {
    /// Records the commands that made the object.
    pub fn add_command_lines(&mut self, lines: &[Box<[u8]>]) -> Result<(), Error> {
        self.add_strings(string_section(".GCC.command.line"), &[0], lines)
    }

    /// Names libraries that the linker should add to the program.
    pub fn add_dependent_libraries(&mut self, names: &[Box<[u8]>]) -> Result<(), Error> {
        let header = SectionHeader {
            kind: DEPENDENT_LIBRARIES,
            ..string_section(".deplibs")
        };
        self.add_strings(header, &[], names)
    }

    pub fn add_linker_options(&mut self, options: &[Box<[u8]>]) -> Result<(), Error> {
        let header = SectionHeader {
            kind: LINKER_OPTIONS,
            ..SectionHeader::named(".linker-options", SectionFlags::EXCLUDED)
        };
        self.add_strings(header, &[], options)
    }

    /// Adds a section that holds `opening` and then each string with a zero after it, unless there
    /// are no strings.
    fn add_strings(
        &mut self,
        header: SectionHeader<'a>,
        opening: &[u8],
        strings: &[Box<[u8]>],
    ) -> Result<(), Error> {
        if strings.is_empty() {
            return Ok(());
        }
        let terminated = strings.iter().flat_map(|string| string.iter().chain(&[0]));
        let bytes: Vec<u8> = opening.iter().chain(terminated).copied().collect();
        let section = self.section(header);
        self.append(section, Atom::new(None, 1, &bytes), [])
    }

    /// Tells the linker how often one function calls another. The entry is the count, with two
    /// relocations that only name the functions.
    pub fn add_call_count(
        &mut self,
        caller: SymbolId,
        callee: SymbolId,
        count: u64,
    ) -> Result<(), Error> {
        let bytes = count.to_le_bytes();
        // The linker checks the size of an entry, which text can state only for a mergeable
        // section.
        let header = SectionHeader::named(".llvm.call-graph-profile", SectionFlags::EXCLUDED);
        let section = self.section(SectionHeader {
            kind: CALL_GRAPH_PROFILE,
            ..header.mergeable(bytes.len() as u8)
        });
        let mention = |function| Fixup::new(0, FixupKind::MENTION, Label::Symbol(function));
        self.append(
            section,
            Atom::new(None, 1, &bytes),
            [caller, callee].map(mention),
        )
    }

    /// Tells the linker whether the stack must be executable.
    pub fn add_stack_note(&mut self, is_executable: bool) {
        let mut flags = SectionFlags::empty();
        flags.set(SectionFlags::EXECUTABLE, is_executable);
        self.section(SectionHeader::named(".note.GNU-stack", flags));
    }

    /// Claims that all the code has these protections of control flow. The architecture gives the
    /// bits their meaning.
    pub fn add_protections(&mut self, protections: u32) -> Result<(), Error> {
        let kind = match self.architecture {
            Architecture::AArch64 => elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
            _ => elf::GNU_PROPERTY_X86_FEATURE_1_AND,
        };
        // A property has its type, the size of its data, the data, and padding to eight bytes.
        let property = [kind, size_of_val(&protections) as u32, protections, 0];
        let owner = *b"GNU\0";
        let header = [
            owner.len() as u32,
            size_of_val(&property) as u32,
            elf::NT_GNU_PROPERTY_TYPE_0,
            u32::from_le_bytes(owner),
        ];
        let words = header.into_iter().chain(property);
        let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        let section = self.section(SectionHeader::named(
            ".note.gnu.property",
            SectionFlags::ALLOCATED,
        ));
        self.append(section, Atom::new(None, 8, &bytes), [])
    }
}
