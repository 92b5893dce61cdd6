//! Turns the drafts into an object: contents, fixups and unwind tables.

mod description;
mod fixups;
mod frames;
mod layout;
mod line_table;
mod listing;
mod markers;
mod names;
mod value;

use rcc_objwriter::{
    Atom, Files, Fixup, FragmentId, Object, SectionFlags, SectionHeader, SectionId, SectionKind,
    SymbolId,
};
use rustc_hash::FxHashMap;

use self::fixups::Site;
use self::layout::{Layouts, write_leb};
use crate::sections::{Content, Filler, Fragment, Pattern, Place};
use crate::source::Origin;
use crate::symbols::State;
use crate::{Assembler, Result};

/// The final contents of a section.
#[derive(Default)]
struct Contents {
    bytes: Vec<u8>,
    fixups: Vec<Fixup>,
}

/// The object, and the listing if one is wanted.
type Finished = (Files, Option<String>);

struct Writer<'a, 'b> {
    assembler: &'b Assembler<'a>,
    layouts: Layouts<'a, 'b>,
    object: Object<'a>,
    /// The object's section for each of the assembler's.
    section_ids: Vec<SectionId>,
    contents: Vec<Contents>,
    /// The object's symbol for each of the assembler's, which is made when first needed.
    symbol_ids: Vec<Option<SymbolId>>,
    errors: Vec<(Origin, String)>,
}

impl<'a> Assembler<'a> {
    pub(crate) fn finish(&mut self) -> Option<Finished> {
        if let Some(end) = self.symbols.moving_location {
            self.symbols[end].state = State::Label(self.sections.place());
        }
        while let Some(chunk) = self.sections.pools.pop() {
            self.sections.current = chunk;
            if let Err(problem) = self.emit_literal_pool() {
                self.report(self.source.origin(), true, problem);
            }
        }
        if let Some(is_executable) = self.options.executable_stack {
            self.sections.switch_to_named(".note.GNU-stack", 0);
            self.sections
                .section()
                .header
                .flags
                .set(SectionFlags::EXECUTABLE, is_executable);
        }
        self.place_relocations();
        self.close_stab_tables();
        self.add_attributes();
        if self.options.adds_missing_build_notes {
            self.add_missing_build_notes();
        }
        self.add_debug_sections();
        self.pad_mergeable_sections();
        self.mark_ends_of_subsections();
        self.define_section_names();
        let outcome = Layouts::settle(self)
            .map_err(|error| vec![error])
            .and_then(|layouts| Writer::new(self, layouts).write());
        match outcome {
            Ok(finished) => Some(finished),
            Err(errors) => {
                for (origin, text) in errors {
                    self.report(origin, true, text);
                }
                None
            }
        }
    }

    /// Pads each subsection of a mergeable section to a whole number of entries.
    fn pad_mergeable_sections(&mut self) {
        for chunk in 0..self.sections.chunks.len() {
            self.sections.current = chunk as u32;
            let section = self.sections.section();
            if section.header.flags.contains(SectionFlags::MERGEABLE)
                && section.header.entry_size != 0
            {
                let stated = section.alignment;
                let alignment = 1 << section.header.entry_size.trailing_zeros();
                self.align(alignment, alignment - 1, None);
                self.sections.section().alignment = stated;
            }
        }
    }

    /// The name of a section stands for its start, unless it has another meaning.
    fn define_section_names(&mut self) {
        for section in &self.sections.all {
            let Some(symbol) = self.symbols.find(section.name) else {
                continue;
            };
            let symbol = &mut self.symbols[symbol];
            if matches!(symbol.state, State::Undefined)
                && symbol.binding.is_none()
                && symbol.is_referenced
            {
                symbol.state = State::Label(Place {
                    chunk: section.chunks[0].1,
                    offset: 0,
                    fragments_before: 0,
                });
                symbol.is_section = true;
                self.symbols.has_section_names = true;
            }
        }
    }
}

impl<'a, 'b> Writer<'a, 'b> {
    fn new(assembler: &'b Assembler<'a>, layouts: Layouts<'a, 'b>) -> Self {
        let dialect = assembler.dialect;
        let mut object = Object::new(
            dialect.architecture,
            assembler.symbols.source_name,
            dialect.write_padding,
        );
        object.set_compression(assembler.options.compression);
        object.set_system(assembler.options.system);
        object.use_own_mapping_symbols();
        for producer in assembler.producers.iter() {
            object.add_producer(producer);
        }
        Self {
            assembler,
            layouts,
            object,
            section_ids: Default::default(),
            contents: Default::default(),
            symbol_ids: vec![None; assembler.symbols.all.len()],
            errors: Default::default(),
        }
    }

    fn write(mut self) -> std::result::Result<Finished, Vec<(Origin, String)>> {
        let sections = &self.assembler.sections;
        self.declare_sections();
        self.declare_symbols();
        for section in 0..sections.all.len() {
            self.add_mapping_symbols(section);
            self.fill_section(section);
        }
        for fixup in &sections.fixups {
            let section = self.layouts.section_of(fixup.place);
            let site = Site {
                section,
                offset: self.layouts.offset(fixup.place) as usize,
            };
            let outcome = self.apply(site, fixup.patch, fixup.value);
            self.note(fixup.origin, outcome);
        }
        self.write_line_table();
        let end = self.assembler.source.origin();
        for (index, Contents { bytes, mut fixups }) in
            std::mem::take(&mut self.contents).into_iter().enumerate()
        {
            fixups.sort_by_key(|fixup| fixup.offset);
            let size = (bytes.len() as u64).max(self.layouts.size(index).into());
            let atom = Atom {
                size,
                ..Atom::new(None, sections.all[index].alignment, &bytes)
            };
            let outcome = self.object.append(self.section_ids[index], atom, fixups);
            self.note(end, outcome.map_err(|error| error.message));
        }
        self.write_frames();
        if !self.errors.is_empty() {
            return Err(self.errors);
        }
        let options = self.assembler.options;
        let listing = options.listing.as_ref().map(|it| self.print_listing(it));
        match self
            .object
            .write_elf(options.splits_dwarf, rcc_objwriter::ALONE)
        {
            Ok(files) => Ok((files, listing)),
            Err(error) => Err(vec![(end, error.message)]),
        }
    }

    #[inline]
    fn note(&mut self, origin: Origin, outcome: Result<()>) {
        self.errors
            .extend(outcome.err().map(|problem| (origin, problem)));
    }

    fn declare_sections(&mut self) {
        let mut groups = FxHashMap::default();
        let drafts = &self.assembler.sections;
        for section in &drafts.all {
            self.contents.push(Contents::default());
            // The absolute section is always empty, so any section of the object can stand for it.
            if Some(section.chunks[0].1) == drafts.absolute_chunk {
                self.section_ids.push(self.section_ids[0]);
                continue;
            }
            let mut header: SectionHeader = section.header.clone();
            if let Some((signature, is_comdat)) = section.group {
                let symbol = self.reserve_symbol(signature);
                header.group = Some(
                    *groups
                        .entry(signature)
                        .or_insert_with(|| self.object.add_group(symbol, is_comdat)),
                );
            }
            header.linked_to = section.linked_to.map(|symbol| self.reserve_symbol(symbol));
            self.section_ids.push(self.object.section(header));
        }
    }

    fn fill_section(&mut self, section: usize) {
        let drafts = &self.assembler.sections;
        let chunks = drafts.all[section]
            .chunks
            .iter()
            .map(|&(_, chunk)| &drafts.chunks[chunk as usize]);
        if drafts.all[section].header.kind == SectionKind::Zeros {
            // Its bytes are kept only so that the object can check that they are zero.
            self.contents[section]
                .bytes
                .extend(chunks.flat_map(|chunk| &chunk.bytes));
            return;
        }
        let mut bytes = Vec::with_capacity(self.layouts.size(section) as usize);
        let mut patches = Vec::new();
        let mut fragments = self.layouts.fragments(section);
        for chunk in chunks {
            let mut copied = 0;
            for (id, _, fragment) in fragments.by_ref().take(chunk.fragments.len()) {
                bytes.extend_from_slice(&chunk.bytes[copied..fragment.offset as usize]);
                copied = fragment.offset as usize;
                if let Content::Branch {
                    target,
                    short,
                    long,
                } = fragment.content
                {
                    let form = if self.layouts.sections[section].change(id).is_some() {
                        long
                    } else {
                        short
                    };
                    bytes.extend_from_slice(&form.bytes[..form.length.into()]);
                    copied += usize::from(short.length);
                    patches.push((
                        bytes.len() - form.kind.size(),
                        form.kind,
                        target,
                        fragment.origin,
                    ));
                } else {
                    let outcome = self.fill_fragment(section, id, fragment, &mut bytes);
                    self.note(fragment.origin, outcome);
                }
            }
            bytes.extend_from_slice(&chunk.bytes[copied..]);
        }
        self.contents[section].bytes = bytes;
        for (offset, kind, target, origin) in patches {
            let outcome = self.resolve_branch(Site { section, offset }, kind, target);
            self.note(origin, outcome);
        }
    }

    fn fill_fragment(
        &self,
        section: usize,
        id: FragmentId,
        fragment: &Fragment,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        let size = self.layouts.sections[section]
            .change(id)
            .map_or(0, |(_, size)| size);
        let dialect = self.assembler.dialect;
        match fragment.content {
            Content::Padding {
                pattern: None,
                write_code,
                ..
            } => {
                let odd = size % dialect.architecture.instruction_alignment() as usize;
                Pattern::ZERO.write(bytes, odd);
                write_code(bytes, size - odd);
            }
            Content::Padding {
                pattern: Some(pattern),
                ..
            }
            | Content::Advance { pattern, .. }
            | Content::Repeat {
                filler: Filler::Pattern(pattern),
                ..
            } => pattern.write(bytes, size),
            Content::Repeat {
                filler: Filler::NoOperations { longest, write },
                ..
            } => write(bytes, size, longest.into()),
            Content::Boundary { write_code, .. } => write_code(bytes, size),
            Content::Leb { value, is_signed } => {
                let end = bytes.len() + size;
                let value = self.layouts.constant(value)?;
                write_leb(bytes, value, is_signed);
                // A value that has shrunk since its size was chosen keeps that size.
                while bytes.len() < end {
                    *bytes.last_mut().expect("a number has a byte") |= 0x80;
                    bytes.push(if is_signed && value < 0 { 0x7f } else { 0 });
                }
            }
            Content::Branch { .. } => unreachable!("the caller writes branches"),
        }
        Ok(())
    }
}
