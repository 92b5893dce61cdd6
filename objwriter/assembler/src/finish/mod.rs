//! From drafts to an object: contents, fixups and unwind tables.

mod description;
mod layout;
mod line_table;
mod names;

use rcc_objwriter::{
    Fixup, FixupKind, FragmentId, FrameOptions, FrameTable, Label, Object, Piece, Pointer, SectionFlags, SectionHeader,
    SectionId, SectionKind, SymbolId, UnwindProgram,
};
use rustc_hash::FxHashMap;

use self::layout::{Layouts, write_leb};
use crate::directives::Frame;
use crate::sections::{Content, Fragment, Patch, Pattern};
use crate::source::Origin;
use crate::{Assembler, Expression, Result, lossy};

/// The final contents of a section.
#[derive(Default)]
struct Contents {
    bytes: Vec<u8>,
    fixups: Vec<Fixup>,
}

struct Writer<'a, 'b> {
    assembler: &'b Assembler<'a>,
    layouts: Layouts<'a, 'b>,
    object: Object<'a>,
    /// By position among the assembler's sections.
    section_ids: Vec<SectionId>,
    contents: Vec<Contents>,
    /// By position among the assembler's symbols; made on demand.
    symbol_ids: Vec<Option<SymbolId>>,
    errors: Vec<(Origin, String)>,
}

impl<'a> Assembler<'a> {
    pub(crate) fn finish(&mut self) -> Option<rcc_objwriter::Files> {
        for chunk in 0..self.sections.chunks.len() {
            self.sections.current = chunk as u32;
            if let Err(problem) = self.emit_literal_pool() {
                self.report(self.source.origin(), true, problem);
            }
        }
        if let Some(is_executable) = self.options.executable_stack {
            self.sections.switch_to_named(".note.GNU-stack", 0);
            self.sections.section().header.flags.set(SectionFlags::EXECUTABLE, is_executable);
        }
        self.add_debug_sections();
        let outcome =
            Layouts::settle(self).map_err(|error| vec![error]).and_then(|layouts| Writer::new(self, layouts).write());
        outcome.map_err(|errors| errors.into_iter().for_each(|(origin, text)| self.report(origin, true, text))).ok()
    }
}

impl<'a, 'b> Writer<'a, 'b> {
    fn new(assembler: &'b Assembler<'a>, layouts: Layouts<'a, 'b>) -> Self {
        let dialect = assembler.dialect;
        let mut object = Object::new(dialect.architecture, assembler.symbols.source_name, dialect.write_padding);
        object.set_compression(assembler.options.compression);
        assembler.producers.iter().for_each(|producer| object.add_producer(producer));
        let (section_ids, contents, errors) = Default::default();
        Self {
            assembler,
            layouts,
            object,
            section_ids,
            contents,
            symbol_ids: vec![None; assembler.symbols.all.len()],
            errors,
        }
    }

    fn write(mut self) -> std::result::Result<rcc_objwriter::Files, Vec<(Origin, String)>> {
        let sections = &self.assembler.sections;
        self.declare_sections();
        self.declare_symbols();
        (0..sections.all.len()).for_each(|section| self.fill_section(section));
        for fixup in &sections.fixups {
            let (section, offset) = (self.layouts.section_of(fixup.place), self.layouts.offset(fixup.place));
            let outcome = self.apply(section, offset as usize, fixup.patch, fixup.value);
            self.note(fixup.origin, outcome);
        }
        self.write_line_table();
        let end = self.assembler.source.origin();
        for (index, Contents { bytes, mut fixups }) in std::mem::take(&mut self.contents).into_iter().enumerate() {
            fixups.sort_by_key(|fixup| fixup.offset);
            let size = (bytes.len() as u64).max(self.layouts.size(index).into());
            let piece = Piece { size, ..Piece::new(None, sections.all[index].alignment.into(), &bytes) };
            let outcome = self.object.append(self.section_ids[index], piece, fixups);
            self.note(end, outcome.map_err(|error| error.message));
        }
        self.write_frames();
        if !self.errors.is_empty() {
            return Err(self.errors);
        }
        self.object.write_elf(self.assembler.options.splits_dwarf).map_err(|error| vec![(end, error.message)])
    }

    #[inline]
    fn note(&mut self, origin: Origin, outcome: Result<()>) {
        self.errors.extend(outcome.err().map(|problem| (origin, problem)));
    }

    fn declare_sections(&mut self) {
        let mut groups = FxHashMap::default();
        for section in &self.assembler.sections.all {
            let mut header: SectionHeader = section.header.clone();
            if let Some((signature, is_comdat)) = section.group {
                let symbol = self.reserve_symbol(signature);
                header.group =
                    Some(*groups.entry(signature).or_insert_with(|| self.object.add_group(symbol, is_comdat)));
            }
            header.linked_to = section.linked_to.map(|symbol| self.reserve_symbol(symbol));
            self.section_ids.push(self.object.section(header));
            self.contents.push(Contents::default());
        }
    }

    fn fill_section(&mut self, section: usize) {
        let drafts = &self.assembler.sections;
        let chunks = drafts.all[section].chunks.iter().map(|&(_, chunk)| &drafts.chunks[chunk as usize]);
        if drafts.all[section].header.kind == SectionKind::Zeros {
            // What it holds is only checked for being zero.
            self.contents[section].bytes.extend(chunks.flat_map(|chunk| &chunk.bytes));
            return;
        }
        let (mut bytes, mut patches) = (Vec::with_capacity(self.layouts.size(section) as usize), Vec::new());
        let mut fragments = self.layouts.fragments(section);
        for chunk in chunks {
            let mut copied = 0;
            for (id, draft_offset, fragment) in fragments.by_ref().take(chunk.fragments.len()) {
                bytes.extend_from_slice(&chunk.bytes[copied..fragment.offset as usize]);
                copied = fragment.offset as usize;
                if let Content::Branch { target, short, long } = fragment.content {
                    let form = if self.layouts.sections[section].is_long(id) { long } else { short };
                    bytes.extend_from_slice(&form.bytes[..form.length.into()]);
                    copied += usize::from(short.length);
                    patches.push((bytes.len(), form.kind, target, fragment.origin));
                } else {
                    let outcome = self.fill_fragment(section, id, draft_offset, fragment, &mut bytes);
                    self.note(fragment.origin, outcome);
                }
            }
            bytes.extend_from_slice(&chunk.bytes[copied..]);
        }
        self.contents[section].bytes = bytes;
        for (end, kind, target, origin) in patches {
            let outcome = self.aim_branch(section, end, kind, target);
            self.note(origin, outcome);
        }
    }

    fn fill_fragment(
        &self,
        section: usize,
        id: FragmentId,
        draft_offset: u32,
        fragment: &Fragment,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        let size = self.layouts.sections[section].change(id).map_or(0, |(_, size)| size);
        let is_code = self.assembler.sections.all[section].header.flags.contains(SectionFlags::EXECUTABLE);
        match fragment.content {
            Content::Padding { pattern: None, .. } if is_code => {
                let dialect = self.assembler.dialect;
                let odd = size % dialect.architecture.instruction_alignment() as usize;
                Pattern::ZERO.write(bytes, odd);
                (dialect.write_padding)(bytes, size - odd);
            }
            Content::Padding { pattern, .. } => pattern.unwrap_or(Pattern::ZERO).write(bytes, size),
            Content::Repeat { pattern, .. } => pattern.write(bytes, size),
            Content::Advance { to, pattern } => {
                pattern.write(bytes, size);
                if self.layouts.distance_to(to, section, id, draft_offset)? < 0 {
                    return Err("attempt to move .org backwards".into());
                }
            }
            Content::Leb { value, is_signed } => {
                let (end, value) = (bytes.len() + size, self.layouts.constant(value)?);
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

    fn aim_branch(&mut self, section: usize, end: usize, kind: FixupKind, target: Expression) -> Result<()> {
        let field = end - kind.size();
        let Some((place, addend)) = self.layouts.nearby_target(target, section) else {
            return self.apply(section, field, Patch::Field(kind), target.plus(-(kind.size() as i64)));
        };
        let distance = i64::from(self.layouts.offset(place)) + i64::from(addend) - end as i64;
        if kind.apply(&mut self.contents[section].bytes[field..], distance) {
            Ok(())
        } else {
            Err("branch out of range".into())
        }
    }

    #[inline]
    fn apply(&mut self, section: usize, offset: usize, patch: Patch, expression: Expression) -> Result<()> {
        let value = self.layouts.evaluate(expression)?;
        let field = self.contents[section].bytes.get_mut(offset..).ok_or("this section cannot hold a value here")?;
        let kind = match patch {
            Patch::Field(kind) if kind.size() <= field.len() => kind,
            Patch::Field(_) => return Err("this section cannot hold a value here".into()),
            Patch::Instruction(index) => {
                let encoded = self.assembler.sections.deferred[index as usize](value.absolute()?)?;
                field.iter_mut().zip(encoded).for_each(|(byte, new)| *byte = new);
                return Ok(());
            }
        };
        let target = match value.plus {
            Some(symbol) => self.symbol_id(symbol, kind),
            None if kind.is_table_entry() => return Err("a constant has no entry in the global offset table".into()),
            None if !kind.is_absolute() && value.minus.is_none() => self.absolute_zero(),
            None => {
                let fits = kind.apply(field, value.absolute()?);
                return if fits {
                    Ok(())
                } else {
                    Err(format!("value {} is too large for {} bytes", value.constant, kind.size()))
                };
            }
        };
        let minus = value.minus.map(|symbol| Label::Symbol(self.symbol_id(symbol, FixupKind::Absolute64)));
        let fixup = Fixup { offset: offset as u64, kind, target: Label::Symbol(target), minus, addend: value.constant };
        self.object.check_fixup(self.section_ids[section], &fixup).map_err(|problem| {
            match &*self.object.symbol(target).name {
                b"" => format!("the reference {problem}"),
                name => format!("the reference to `{}' {problem}", lossy(name)),
            }
        })?;
        self.contents[section].fixups.push(fixup);
        Ok(())
    }

    fn write_frames(&mut self) {
        let (frames, rules) = (&self.assembler.frames, &self.assembler.dialect.unwind);
        let mut tables = Vec::from_iter((!frames.omits_runtime_table).then(|| FrameTable::new(rules)));
        tables.extend(frames.wants_debug_table.then(|| FrameTable::for_debuggers(rules, &mut self.object)));
        for frame in &frames.all {
            let outcome = self.write_frame(frame, &mut tables);
            self.note(frame.origin, outcome);
        }
        tables.into_iter().for_each(|table| table.add_to(&mut self.object));
    }

    fn write_frame(&mut self, frame: &Frame, tables: &mut [FrameTable]) -> Result<()> {
        let end = frame.end.ok_or("open CFI at the end of file; missing .cfi_endproc directive")?;
        let (start, mut program) = (self.layouts.offset(frame.start), UnwindProgram::default());
        let offsets = frame.steps.iter().map(|step| step.0).chain([end]).map(|place| self.layouts.offset(place));
        if ![start].into_iter().chain(offsets.clone()).is_sorted() {
            return Err("the steps of this frame are spread over subsections".into());
        }
        offsets
            .zip(&frame.steps)
            .for_each(|(offset, &(_, step))| program.push(&self.assembler.dialect.unwind, offset - start, step));
        let [personality, language_data] = frame.pointers.map(|pointer| {
            pointer
                .map(|(encoding, symbol)| Pointer { encoding, target: self.symbol_id(symbol, FixupKind::Absolute64) })
        });
        let function = self.label_at(self.layouts.section_of(frame.start), start);
        let (options, size) =
            (FrameOptions { personality, language_data, ..frame.options }, self.layouts.offset(end) - start);
        tables.iter_mut().for_each(|table| table.add_function(options, function, size, &program));
        Ok(())
    }
}
