//! Writes an object as text that GNU as and clang both accept, whatever the architecture.

use std::fmt::{self, Write};

use rustc_hash::FxHashSet;

use crate::model::{Extent, Section};
use crate::{
    Architecture, Binding, Definition, Error, Fixup, FixupKind, Label, Object, SectionFlags,
    SectionKind, SymbolId, SymbolKind, Visibility,
};

const BYTES_PER_LINE: usize = 64;

const FLAG_LETTERS: [(SectionFlags, char); 9] = [
    (SectionFlags::ALLOCATED, 'a'),
    (SectionFlags::WRITABLE, 'w'),
    (SectionFlags::EXECUTABLE, 'x'),
    (SectionFlags::MERGEABLE, 'M'),
    (SectionFlags::STRINGS, 'S'),
    (SectionFlags::THREAD_LOCAL, 'T'),
    (SectionFlags::RETAINED, 'R'),
    (SectionFlags::LINK_ORDER, 'o'),
    (SectionFlags::EXCLUDED, 'e'),
];

/// The relocations in data that only `.reloc` can ask for.
impl FixupKind {
    /// Changes no bytes, and only names a symbol.
    pub const MENTION: Self = Self::Elf { code: 0, size: 0 };
    const X86_PLT_DISTANCE: Self = Self::Elf { code: 4, size: 4 };
    const ARM64_PLT_DISTANCE: Self = Self::Elf { code: 314, size: 4 };

    /// 32 bits that hold the distance to a function, or to its PLT entry.
    pub fn plt_distance(architecture: Architecture) -> Self {
        match architecture {
            Architecture::X86_64 => Self::X86_PLT_DISTANCE,
            Architecture::AArch64 => Self::ARM64_PLT_DISTANCE,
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

/// The text of a function, with the places where the labels of `Label::Code` can go.
#[derive(Debug, Default)]
pub struct Listing {
    pub text: String,
    /// Ascending offsets in the code, each with its position in the text.
    marks: Vec<(u32, usize)>,
}

impl Listing {
    /// Notes that the text so far stands for `offset` bytes of code.
    #[inline]
    pub fn mark(&mut self, offset: u32) {
        self.marks.push((offset, self.text.len()));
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
    /// Sorted.
    code_labels: Vec<CodeLabel>,
}

impl Printer<'_> {
    fn write_file(&mut self) -> fmt::Result {
        let object = self.object;
        if !object.source_name.is_empty() {
            self.write_string_directive(".file", object.source_name);
        }
        object
            .producers
            .iter()
            .for_each(|producer| self.write_string_directive(".ident", producer));
        let mut seen = FxHashSet::default();
        for (position, section) in object.sections.iter().enumerate() {
            // Assemblers know the usual sections before they read a line, and without the flag for
            // retention.
            let is_first = seen.insert((&section.header.name, section.header.group));
            let is_unique = !is_first || section.header.flags.contains(SectionFlags::RETAINED);
            self.write_section_header(section, is_unique.then_some(position))?;
            section
                .extents
                .iter()
                .try_for_each(|extent| self.write_piece(section, extent))?;
        }
        let mut is_used = vec![false; object.symbols.len()];
        object
            .fixup_labels()
            .for_each(|label| is_used[label.symbol().0 as usize] = true);
        (0..)
            .zip(is_used)
            .try_for_each(|(index, is_used)| self.write_unplaced(SymbolId(index), is_used))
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

    fn write_piece(&mut self, section: &Section, extent: &Extent) -> fmt::Result {
        if extent.alignment > 1 {
            writeln!(self.text, "\t.p2align\t{}", extent.alignment.ilog2())?;
        }
        let Some(symbol) = extent.symbol else {
            return self.write_data(section, extent);
        };
        self.write_attributes(symbol);
        self.write_symbol("", symbol, ":\n");
        match extent.listing {
            Some(listing) => self.write_listing(symbol, listing)?,
            None => self.write_data(section, extent)?,
        }
        if self.object.symbol(symbol).binding != Binding::Temporary {
            self.write_symbol("\t.size\t", symbol, ", .-");
            self.write_symbol("", symbol, "\n");
        }
        Ok(())
    }

    fn write_listing(&mut self, function: SymbolId, listing: &Listing) -> fmt::Result {
        let mut next = self
            .code_labels
            .partition_point(|label| label.function < function);
        let mut written = 0;
        for &(offset, position) in &listing.marks {
            while let Some(&label) = self.code_labels.get(next)
                && label.function == function
                && label.offset <= offset
            {
                self.text.push_str(&listing.text[written..position]);
                self.write_label(
                    label
                        .name
                        .map_or(Label::Code(function, label.offset), Label::Symbol),
                )?;
                self.text.push_str(if label.offset + 1 == offset {
                    " = .-1\n"
                } else {
                    ":\n"
                });
                written = position;
                next = next + 1;
            }
        }
        self.text.write_str(&listing.text[written..])
    }

    fn write_data(&mut self, section: &Section, extent: &Extent) -> fmt::Result {
        if section.bytes.is_empty() {
            return self.write_zeros(extent.end - extent.start);
        }
        let first = section
            .fixups
            .partition_point(|fixup| fixup.offset < extent.start);
        let mut written = extent.start as usize;
        for fixup in section.fixups[first..]
            .iter()
            .take_while(|fixup| fixup.offset < extent.end)
        {
            self.write_bytes(&section.bytes[written..fixup.offset as usize])?;
            self.write_fixup(fixup)?;
            written = fixup.offset as usize + fixup.kind.size();
        }
        if let Some(table) = extent.symbol {
            let mut next = self
                .code_labels
                .partition_point(|label| label.function < table);
            while let Some(&CodeLabel { offset, .. }) =
                self.code_labels.get(next).filter(|it| it.function == table)
            {
                let position = extent.start as usize + offset as usize;
                self.write_bytes(&section.bytes[written..position])?;
                self.write_label(Label::Code(table, offset))?;
                self.text.push_str(":\n");
                written = position;
                next = next + 1;
            }
        }
        self.write_bytes(&section.bytes[written..extent.end as usize])
    }

    /// `.uleb128` would not keep to the size, on which the offsets of what follows depend.
    fn write_padded(&mut self, target: Label, minus: Label, size: u8) -> fmt::Result {
        for position in 0..size {
            self.text
                .push_str(if position == 0 { "\t.byte\t((" } else { ",((" });
            self.write_label(target)?;
            self.text.push('-');
            self.write_label(minus)?;
            write!(
                self.text,
                ")>>{}){}",
                7 * position,
                if position + 1 < size {
                    "&127|128"
                } else {
                    "\n"
                }
            )?;
        }
        Ok(())
    }

    fn write_fixup(&mut self, fixup: &Fixup) -> fmt::Result {
        if let (FixupKind::PaddedLeb128 { size }, Some(minus)) = (fixup.kind, fixup.minus) {
            return self.write_padded(fixup.target, minus, size);
        }
        if let Some(name) = fixup.kind.spelling() {
            write!(self.text, "\t.reloc\t., {name}, ")?;
            self.write_label(fixup.target)?;
            self.end_with_addend(fixup.addend)?;
            return self.write_zeros(fixup.kind.size() as u64);
        }
        self.text.push_str(match fixup.kind.size() {
            1 => "\t.byte\t",
            2 => "\t.short\t",
            4 => "\t.long\t",
            _ => "\t.quad\t",
        });
        self.write_label(fixup.target)?;
        self.text.push_str(fixup.kind.suffix());
        if let Some(minus) = fixup.minus {
            self.text.push('-');
            self.write_label(minus)?;
        } else if fixup.kind.is_distance() {
            self.text.push_str("-.");
        }
        self.end_with_addend(fixup.addend)
    }

    fn write_zeros(&mut self, count: u64) -> fmt::Result {
        if count == 0 {
            Ok(())
        } else {
            writeln!(self.text, "\t.zero\t{count}")
        }
    }

    fn write_bytes(&mut self, mut bytes: &[u8]) -> fmt::Result {
        while !bytes.is_empty() {
            let mut length = bytes.iter().take_while(|&&byte| byte == 0).count();
            if length >= bytes.len().min(8) {
                self.write_zeros(length as u64)?;
            } else {
                length = bytes.len().min(BYTES_PER_LINE);
                self.write_string_directive(".ascii", &bytes[..length]);
            }
            bytes = &bytes[length..];
        }
        Ok(())
    }
}
