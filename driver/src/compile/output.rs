//! Takes a module whose declarations have been read to its output: an object, assembly text or
//! machine IR.

use rcc_codegen::debug::Catalog;
use rcc_codegen::emit::{Fence, MergeError, Merger, Output};
use rcc_codegen::{Definition, Options};
use rcc_objwriter::{Files, Image};
use rcc_reader::Reader;

use super::workers::{Collector, Products, Work};
use super::{Compiled, Job, Log, general};
use crate::diagnostics::{Diagnostic, name_in};
use crate::saved::{self, SavedCode};
use crate::settings::Settings;
use crate::targets::{self, Configurations};

/// A module whose declarations have been read, with all that is settled before its definitions are
/// compiled.
pub struct Translation<'a> {
    pub job: Job<'a>,
    pub source: &'a [u8],
    pub target: &'static Definition,
    pub reader: &'a Reader<'a>,
    pub options: &'a Options,
    pub configurations: &'a Configurations,
    pub saved: Option<SavedCode<'a>>,
    /// The bodies to compile in place of those in the source.
    pub optimized: Option<&'a super::optimize::Optimized>,
}

impl Translation<'_> {
    /// Writes the object directly if it can. Assembly that shares macros, labels or sections with
    /// the module takes the whole module through text.
    pub(super) fn run(&self, log: &mut Log) -> Compiled {
        let settings = self.job.settings;
        let module = self.reader.module();
        if !settings.wants_text() && module.assembly.is_empty() {
            let compression = settings.compression();
            let is_split = settings.split_dwarf_output.is_some();
            let object = Output::Object {
                compression,
                is_split,
                assemble: targets::assemble_alone,
            };
            if let Some(bytes) = self.write(&object, log)? {
                return Ok(bytes);
            }
        }
        let fence = Fence {
            is_for_rcc: !settings.wants_text() || settings.assembles_own_text,
            directives: self.configurations.assembly_header(settings.dialect()),
        };
        let mut header = fence.directives.clone();
        // Even around nothing, a fence for rcc lets it take all of the compiler's own instructions.
        if fence.is_for_rcc || !module.assembly.is_empty() {
            let assembly = module_assembly(module, settings, self.target);
            fence.enclose(self.configurations.of_module(), &assembly, &mut header);
        }
        let output = Output::Assembly {
            header,
            fence,
            assemble: targets::assemble_alone,
        };
        let text = self
            .write(&output, log)?
            .expect("text can hold any assembly");
        match settings.wants_text() || settings.plan.saves() {
            true => Ok(text),
            false => {
                let triple = settings.triple(module.triple.as_deref());
                let settings = Settings {
                    mtriple: Some(triple.into()),
                    ..settings.clone()
                };
                let source = ("<generated assembly>", &text.into_bytes()[..]);
                assemble(&settings, self.target, source, log).map(Image::from)
            }
        }
    }

    /// Gives None if `output` is an object, but the module turns out to need text.
    fn write(&self, output: &Output, log: &mut Log) -> Compiled<Option<Image>> {
        let Self {
            job,
            source,
            target,
            reader,
            options,
            ..
        } = *self;
        let module = reader.module();
        let mut catalog = Catalog::new(
            module,
            reader.metadata(),
            options,
            target.format,
            output.is_assembly(),
        );
        let mut collector = Collector::new(self, output);
        let Some(units) = Work::new(self, output, &catalog).run(&mut collector, log) else {
            return Ok(None);
        };
        let faults = catalog
            .take_faults()
            .into_iter()
            .map(Diagnostic::from_reader);
        let merger = match collector.finish(faults.collect(), log)? {
            Products::Merged(merger) => merger,
            Products::MachineIr(functions) => {
                let header = saved::header(job.settings, options, target);
                return Ok(Some(saved::write(&header, &functions, source).into()));
            }
        };
        let finish = || merger.finish(&units, &mut catalog, &job.crew(source));
        let files = log.timings.measure("finish file", finish);
        let Files { main, split } = files.map_err(|error| vec![locate(reader, error)])?;
        log.split_dwarf = split;
        job.discard((catalog, units));
        Ok(Some(main))
    }

    pub(super) fn merger<'a>(&'a self, output: &'a Output) -> Merger<'a> {
        Merger::new(
            self.reader.module(),
            self.options,
            self.target.format,
            output,
        )
    }
}

/// The module's assembly, between directives that set its syntax. As with llc, it is read in the
/// syntax that `-x86-asm-syntax` names, even if the output is an object.
fn module_assembly(module: &rcc_ir::Module, settings: &Settings, target: &Definition) -> String {
    if module.assembly.is_empty() {
        return String::new();
    }
    let is_intel = settings.x86_asm_syntax.as_deref() == Some("intel");
    let (enter, leave) = match target.name == rcc_x86_64::DEFINITION.name {
        true if settings.wants_intel_syntax() => ("", "\t.intel_syntax noprefix\n"),
        true if is_intel => ("\t.intel_syntax noprefix\n", "\t.att_syntax\n"),
        true => ("", "\t.att_syntax\n"),
        false => ("", ""),
    };
    format!(
        "{enter}# 1 \"<module assembly>\" 1\n{}# 0 \"\" 2\n{leave}",
        module.assembly
    )
}

pub(super) fn assemble(
    settings: &Settings,
    target: &Definition,
    source: (&str, &[u8]),
    log: &mut Log,
) -> Compiled<Vec<u8>> {
    let mut syntax = targets::syntax(target).map_err(general)?;
    let options = settings.assembler_options();
    let assembled = log.timings.measure("assemble", || {
        rcc_assembler::assemble(&[source], &mut *syntax, &options)
    });
    log.printed += &assembled.printed;
    log.split_dwarf = assembled.split;
    log.has_included_files = !assembled.included.is_empty();
    log.has_assembler_warnings = assembled.messages.iter().any(|message| !message.is_error);
    let mut errors = Vec::new();
    for rcc_assembler::Message {
        file,
        line,
        is_error,
        text,
    } in assembled.messages
    {
        let message = format!("{file}:{line}: {text}");
        if is_error {
            errors.push(Diagnostic::general(message))
        } else {
            log.warnings.push(message)
        }
    }
    assembled.object.ok_or(errors)
}

fn locate(reader: &Reader, MergeError { symbol, error }: MergeError) -> Diagnostic {
    let Some(symbol) = symbol else {
        return Diagnostic::general(error.0);
    };
    let definition = reader
        .definitions()
        .iter()
        .find(|definition| definition.symbol == symbol);
    let message = name_in(reader.module(), symbol, &error.0);
    Diagnostic {
        offset: definition.map(|definition| definition.offset),
        ..Diagnostic::general(message)
    }
}
