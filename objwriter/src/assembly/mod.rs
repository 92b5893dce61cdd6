//! Writes an object as text that GNU as and clang both accept, whatever the architecture.

mod contents;

use std::fmt::{self, Write};

use rustc_hash::FxHashSet;

use crate::model::Section;
use crate::{
    Architecture, Binding, Definition, Error, FixupKind, Label, Object, SectionFlags, SectionKind,
    SymbolId, SymbolKind, Visibility,
};

const FLAG_LETTERS: [(SectionFlags, char); 10] = [
    (SectionFlags::ALLOCATED, 'a'),
    (SectionFlags::WRITABLE, 'w'),
    (SectionFlags::EXECUTABLE, 'x'),
    (SectionFlags::MERGEABLE, 'M'),
    (SectionFlags::STRINGS, 'S'),
    (SectionFlags::THREAD_LOCAL, 'T'),
    (SectionFlags::RETAINED, 'R'),
    (SectionFlags::LINK_ORDER, 'o'),
    (SectionFlags::EXCLUDED, 'e'),
    (SectionFlags::LARGE, 'l'),
];

/// The relocations in data that only `.reloc` can ask for.
impl FixupKind {
    /// A relocation that changes no bytes, and only names a symbol.
    pub const MENTION: Self = Self::Elf { code: 0, size: 0 };
    const X86_PLT_DISTANCE: Self = Self::Elf { code: 4, size: 4 };
    const ARM64_PLT_DISTANCE: Self = Self::Elf { code: 314, size: 4 };

    /// The kind for 32 bits that hold the distance to a function, or to its PLT entry.
    pub fn plt_distance(architecture: Architecture) -> Self {
        match architecture {
            Architecture::AArch64 => Self::ARM64_PLT_DISTANCE,
            _ => Self::X86_PLT_DISTANCE,
        }
    }

    fn spelling(self) -> Option<&'static str> {
        match self {
            Self::MENTION => Some("BFD_RELOC_NONE"),
            Self::X86_PLT_DISTANCE => Some("R_X86_64_PLT32"),
            Self::ARM64_PLT_DISTANCE => Some("R_AARCH64_PLT32"),
            _ => None,
        }
    }
}

/// Whether assemblers take `name` without quotes.
pub fn is_plain_name(name: &[u8]) -> bool {
    !matches!(
        name,
        [] | [b'0'..=b'9' | b'$', ..] | [b'.'] | [b'.', b'0'..=b'9', ..]
    ) && name
        .iter()
        .all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$'))
}

/// Appends the name of a symbol, in quotes if it needs them.
pub fn write_name(name: &[u8], text: &mut String) {
    if is_plain_name(name) {
        text.extend(name.iter().map(|&byte| char::from(byte)));
        return;
    }
    text.push('"');
    for character in String::from_utf8_lossy(name).chars() {
        if matches!(character, '"' | '\\') {
            text.push('\\');
        }
        text.push(character);
    }
    text.push('"');
}

fn write_string(bytes: &[u8], text: &mut String) {
    text.push('"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            b' '..=b'~' => text.push(byte.into()),
            _ => text.extend(
                [
                    b'\\',
                    b'0' + (byte >> 6),
                    b'0' + (byte >> 3 & 7),
                    b'0' + (byte & 7),
                ]
                .map(char::from),
            ),
        }
    }
    text.push('"');
}

impl Object<'_> {
    /// `header` holds whole lines that open the file. Every function must have a listing.
    pub fn write_assembly(mut self, header: &str) -> Result<Vec<u8>, Error> {
        // Text that the assembler would refuse is better refused here, with the same message as for
        // an object.
        self.fill_known()?;
        self.check_spellings()?;
        let mut printer = Printer {
            object: &self,
            text: header.to_owned(),
            code_labels: self.code_labels(),
        };
        printer
            .write_file()
            .expect("writing to a string cannot fail");
        Ok(printer.text.into_bytes())
    }

    /// Assemblers have no escapes in the names of symbols.
    fn check_spellings(&self) -> Result<(), Error> {
        let can_be_spelt =
            |name: &[u8]| str::from_utf8(name).is_ok() && !name.iter().any(u8::is_ascii_control);
        let Some(position) = self
            .symbols
            .iter()
            .position(|symbol| !can_be_spelt(&symbol.name))
        else {
            return Ok(());
        };
        let name = self.symbols[position].name.escape_ascii();
        let message =
            format!("the name '{name}' cannot be written in assembly text; use -filetype=obj");
        Err(Error {
            symbol: Some(SymbolId(position as u32)),
            message,
        })
    }

    fn fixup_labels(&self) -> impl Iterator<Item = Label> {
        let fixups = self.sections.iter().flat_map(|section| &section.fixups);
        fixups
            .flat_map(|fixup| [Some(fixup.target), fixup.minus])
            .flatten()
    }

    fn code_labels(&self) -> Vec<CodeLabel> {
        let unnamed = self.fixup_labels().filter_map(|label| match label {
            Label::Code(function, offset) => Some(CodeLabel {
                function,
                offset,
                name: None,
            }),
            Label::Symbol(_) => None,
        });
        let named =
            self.symbols
                .iter()
                .zip(0..)
                .filter_map(|(symbol, index)| match symbol.definition {
                    Definition::Code { function, offset } => Some(CodeLabel {
                        function,
                        offset,
                        name: Some(SymbolId(index)),
                    }),
                    _ => None,
                });
        let mut labels: Vec<_> = unnamed.chain(named).collect();
        labels.sort_unstable();
        labels.dedup();
        labels
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct CodeLabel {
    function: SymbolId,
    offset: u32,
    name: Option<SymbolId>,
}

struct Printer<'a> {
    object: &'a Object<'a>,
    text: String,
    /// The labels within functions and tables, in sorted order.
    code_labels: Vec<CodeLabel>,
}

impl Printer<'_> {
    fn write_file(&mut self) -> fmt::Result {
        let object = self.object;
        if !object.source_name.is_empty() {
            self.write_string_directive(".file", object.source_name);
        }
        for producer in object.producers.iter() {
            self.write_string_directive(".ident", producer);
        }
        let mut seen = FxHashSet::default();
        for (position, section) in object.sections.iter().enumerate() {
            // Assemblers know the usual sections before they read a line, and know them without the
            // `R` flag. So a retained section needs a unique id, as does a second one of the same
            // name.
            let is_first = seen.insert((&section.header.name, section.header.group));
            let is_unique = !is_first || section.header.flags.contains(SectionFlags::RETAINED);
            self.write_section_header(section, is_unique.then_some(position))?;
            for extent in &section.extents {
                self.write_atom(section, extent)?;
            }
        }
        let mut is_used = vec![false; object.symbols.len()];
        for label in object.fixup_labels() {
            is_used[label.symbol().0 as usize] = true;
        }
        for (index, is_used) in (0..).zip(is_used) {
            self.write_unplaced(SymbolId(index), is_used)?;
        }
        Ok(())
    }

    fn write_string_directive(&mut self, directive: &str, string: &[u8]) {
        self.text.extend(["\t", directive, "\t"]);
        write_string(string, &mut self.text);
        self.text.push('\n');
    }

    fn write_section_header(&mut self, section: &Section, unique: Option<usize>) -> fmt::Result {
        let header = &section.header;
        self.text.push_str("\n\t.section\t");
        if is_plain_name(&header.name) {
            write_name(&header.name, &mut self.text);
        } else {
            write_string(&header.name, &mut self.text);
        }
        self.text.push_str(",\"");
        self.text.extend(
            FLAG_LETTERS
                .iter()
                .filter(|(flag, _)| header.flags.contains(*flag))
                .map(|entry| entry.1),
        );
        self.text.extend(header.group.map(|_| 'G'));
        match header.kind {
            SectionKind::Other(code) => write!(self.text, "\",@{code:#x}")?,
            kind => write!(self.text, "\",@{}", kind.description().1)?,
        }
        if header.flags.contains(SectionFlags::MERGEABLE) {
            write!(self.text, ",{}", header.entry_size)?;
        }
        if let Some(symbol) = header.linked_to {
            self.write_symbol(",", symbol, "");
        }
        if let Some(group) = header.group {
            let group = &self.object.groups[group.0 as usize];
            self.write_symbol(
                ",",
                group.signature,
                if group.is_comdat { ",comdat" } else { "" },
            );
        }
        if let Some(number) = unique {
            write!(self.text, ",unique,{number}")?;
        }
        writeln!(self.text)
    }

    fn write_symbol(&mut self, before: &str, symbol: SymbolId, after: &str) {
        self.text.push_str(before);
        write_name(&self.object.symbol(symbol).name, &mut self.text);
        self.text.push_str(after);
    }

    fn write_label(&mut self, label: Label) -> fmt::Result {
        match label {
            Label::Symbol(symbol) => self.write_symbol("", symbol, ""),
            Label::Code(function, offset) => write!(self.text, ".L{}_{offset}", function.0)?,
        }
        Ok(())
    }

    fn write_attributes(&mut self, id: SymbolId) {
        let symbol = self.object.symbol(id);
        if symbol.is_variant_pcs {
            self.write_symbol("\t.variant_pcs\t", id, "\n");
        }
        match symbol.binding {
            Binding::Temporary if symbol.kind != SymbolKind::IndirectFunction => return,
            Binding::Global if symbol.definition != Definition::Undefined => {
                self.write_symbol("\t.globl\t", id, "\n")
            }
            Binding::Weak => self.write_symbol("\t.weak\t", id, "\n"),
            _ => {}
        }
        match symbol.visibility {
            Visibility::Default => {}
            Visibility::Hidden => self.write_symbol("\t.hidden\t", id, "\n"),
            Visibility::Internal => self.write_symbol("\t.internal\t", id, "\n"),
            Visibility::Protected => self.write_symbol("\t.protected\t", id, "\n"),
        }
        let kind = match symbol.kind {
            SymbolKind::Unknown => return,
            SymbolKind::Function => ",@function\n",
            SymbolKind::Variable => ",@object\n",
            SymbolKind::ThreadLocal => ",@tls_object\n",
            SymbolKind::IndirectFunction => ",@gnu_indirect_function\n",
        };
        self.write_symbol("\t.type\t", id, kind);
    }

    /// Writes what there is to say about a symbol that no section holds.
    fn write_unplaced(&mut self, id: SymbolId, is_used: bool) -> fmt::Result {
        let symbol = self.object.symbol(id);
        match symbol.definition {
            Definition::Undefined if is_used => self.write_attributes(id),
            Definition::Common { alignment } => {
                self.write_attributes(id);
                self.write_symbol("\t.comm\t", id, "");
                writeln!(self.text, ",{},{alignment}", symbol.size)?;
            }
            Definition::Alias { target, offset } => {
                self.write_attributes(id);
                self.write_symbol("\t.set\t", id, ", ");
                self.write_symbol("", target, "");
                self.end_with_addend(offset)?;
                if matches!(symbol.kind, SymbolKind::Variable | SymbolKind::ThreadLocal) {
                    self.write_symbol("\t.size\t", id, "");
                    writeln!(self.text, ", {}", symbol.size)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn end_with_addend(&mut self, addend: i64) -> fmt::Result {
        if addend == 0 {
            writeln!(self.text)
        } else {
            writeln!(self.text, "{addend:+}")
        }
    }
}
