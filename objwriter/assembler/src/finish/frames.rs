//! Writes the unwind tables that the `.cfi_` directives describe.

use rcc_objwriter::{
    Definition, Fixup, FixupKind, FrameOptions, FrameTable, Label, Pointer, StackTraceTable,
    SymbolId, UnwindProgram,
};

use super::Writer;
use crate::Result;
use crate::directives::{Frame, Mark};

#[derive(Default)]
struct Tables {
    /// `.eh_frame` and `.debug_frame`, if they are wanted.
    dwarf: Vec<FrameTable>,
    stack_traces: Option<StackTraceTable>,
    /// The labels of `.cfi_label`, each with its offset in the first of the tables.
    labels: Vec<(SymbolId, usize)>,
}

impl Writer<'_, '_> {
    pub(super) fn write_frames(&mut self) {
        let frames = &self.assembler.frames;
        let Some(first) = frames.all.first() else {
            return;
        };
        let dialect = self.assembler.dialect;
        let mut tables = Tables::default();
        if !frames.omits_runtime_table {
            tables.dwarf.push(FrameTable::new(&dialect.unwind));
        }
        if frames.wants_debug_table {
            let table = FrameTable::for_debuggers(&dialect.unwind, &mut self.object);
            tables.dwarf.push(table);
        }
        if frames.wants_stack_trace_table || self.assembler.options.stack_trace_table {
            tables.stack_traces = StackTraceTable::new(dialect.architecture, &dialect.unwind);
            if tables.stack_traces.is_none() {
                self.note(first.origin, Err("`.sframe' needs a 64-bit target".into()));
            }
        }
        for frame in &frames.all {
            let outcome = self.write_frame(frame, &mut tables);
            self.note(frame.origin, outcome);
        }
        for table in tables.dwarf {
            let Some(section) = table.add_to(&mut self.object) else {
                continue;
            };
            for (label, offset) in tables.labels.drain(..) {
                let offset = offset as u64;
                self.object.symbol_mut(label).definition = Definition::Atom { section, offset };
            }
        }
        if let Some(table) = tables.stack_traces {
            let section = table.add_to(&mut self.object);
            if dialect.architecture.code_marker().is_some() {
                self.object.list_section(section);
            }
        }
    }

    fn write_frame(&mut self, frame: &Frame, tables: &mut Tables) -> Result<()> {
        let end = frame
            .end
            .ok_or("open CFI at the end of file; missing .cfi_endproc directive")?;
        let start = self.layouts.offset(frame.start);
        let places = frame.steps.iter().map(|step| step.0).chain([end]);
        let offsets = places.map(|place| self.layouts.offset(place));
        if ![start].into_iter().chain(offsets).is_sorted() {
            return Err("the steps of this frame are spread over subsections".into());
        }
        let [personality, language_data] = frame.pointers.map(|pointer| {
            pointer.map(|(encoding, symbol)| Pointer {
                encoding,
                target: self.symbol_id(symbol, FixupKind::Absolute64),
            })
        });
        let options = FrameOptions {
            personality,
            language_data,
            ..frame.options
        };
        let function = self.label_at(self.layouts.section_of(frame.start), start.into());
        let size = self.layouts.offset(end) - start;
        let (program, marks) = self.encode_steps(frame, start);
        if tables.dwarf.is_empty() && !marks.is_empty() {
            return Err("this directive needs `.eh_frame' or `.debug_frame'".into());
        }
        for (position, table) in tables.dwarf.iter_mut().enumerate() {
            let program_start = table.add_function(options, function, size, &program);
            for &(offset, mark) in &marks {
                let offset = program_start + offset;
                match mark {
                    Mark::Label(_) if position > 0 => {}
                    Mark::Label(symbol) => {
                        let label = self.symbol_id(symbol, FixupKind::Absolute64);
                        tables.labels.push((label, offset));
                    }
                    Mark::Address(kind, symbol) => {
                        let target = Label::Symbol(self.symbol_id(symbol, kind));
                        table.add_fixup(Fixup::new((offset - kind.size()) as u64, kind, target));
                    }
                }
            }
        }
        if let Some(table) = &mut tables.stack_traces {
            let steps = frame.steps.iter();
            let steps = steps.map(|&(place, step)| (self.layouts.offset(place) - start, step));
            table.add_function(options, function, size, steps);
        }
        Ok(())
    }

    /// Gives the program of a frame whose code begins at `start`, and each mark's offset in it.
    fn encode_steps(&self, frame: &Frame, start: u32) -> (UnwindProgram, Vec<(usize, Mark)>) {
        let rules = &self.assembler.dialect.unwind;
        let mut program = UnwindProgram::default();
        let mut marks = Vec::new();
        let mut awaited = frame.marks.iter().peekable();
        for count in 0..=frame.steps.len() {
            while let Some(&(_, mark)) = awaited.next_if(|(steps_before, _)| *steps_before == count)
            {
                marks.push((program.size(), mark));
            }
            if let Some(&(place, step)) = frame.steps.get(count) {
                program.push(rules, self.layouts.offset(place) - start, step);
            }
        }
        (program, marks)
    }
}
