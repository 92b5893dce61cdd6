//! The way of one module, from its file to the output.

use std::process::ExitCode;
use std::time::Instant;

use rcc_codegen::emit::{self, MergeError, Output};
use rcc_codegen::target::Definition;
use rcc_reader::Reader;

use crate::arguments::{Arguments, FileType};
use crate::diagnostics::{self, Diagnostic};
use crate::targets::{self, Configurations};
use crate::timing::Timings;
use crate::workers::{self, Work};
use crate::{files, panics};

pub fn run(arguments: &Arguments) -> ExitCode {
    let start = Instant::now();
    let mut timings = Timings::default();
    let input = match timings.measure("open input", || files::read(arguments.input())) {
        Ok(input) => input,
        Err(message) => return diagnostics::report(&general(message), None),
    };
    let compiled = panics::catch(|| compile(arguments, &input, &mut timings));
    let written = compiled.unwrap_or_else(|message| Err(general(message))).and_then(|bytes| {
        if arguments.file_type() == FileType::Null {
            return Ok(());
        }
        timings.measure("write output", || files::write(arguments.output().as_deref(), &bytes)).map_err(general)
    });
    if let Err(errors) = written {
        return diagnostics::report(&errors, Some(&input));
    }
    if arguments.time_passes {
        diagnostics::print(&timings.report(start.elapsed()));
    }
    ExitCode::SUCCESS
}

fn general(message: String) -> Vec<Diagnostic> {
    vec![Diagnostic::general(message)]
}

fn compile(arguments: &Arguments, source: &[u8], timings: &mut Timings) -> Result<Vec<u8>, Vec<Diagnostic>> {
    let (reader, target) = timings.measure("read module", || open(arguments, source)).map_err(|error| vec![error])?;
    let module = reader.module();
    let configurations = timings.measure("configure", || Configurations::new(target, arguments, module));
    let configurations = configurations.map_err(general)?;
    let options = arguments.options(module);
    let wants_text = arguments.file_type() == FileType::Asm;
    let needs_assembler = !wants_text && timings.measure("find assembly", || reader.has_assembly());
    let output = match wants_text || needs_assembler {
        true => Output::Assembly { header: configurations.assembly_header() + &module_assembly(module) },
        false => Output::Object,
    };
    let work = Work { reader: &reader, options: &options, configurations: &configurations, output: &output };
    let bodies = work.run(arguments.threads, timings)?;
    let merged = timings.measure("merge", || emit::merge(module, &options, target.format, &output, &bodies));
    let bytes = merged.map_err(|error| vec![locate(&reader, error)])?;
    // The process ends soon, and freeing would only delay that.
    std::mem::forget((bodies, reader));
    if needs_assembler { timings.measure("assemble", || assemble(target, &bytes)) } else { Ok(bytes) }
}

fn module_assembly(module: &rcc_ir::Module) -> String {
    match &module.assembly[..] {
        "" => String::new(),
        lines => format!("# 1 \"<module assembly>\" 1\n{lines}# 0 \"\" 2\n"),
    }
}

/// Inline assembly shares macros, labels and sections with the whole module, so all of it goes to the assembler.
fn assemble(target: &Definition, text: &[u8]) -> Result<Vec<u8>, Vec<Diagnostic>> {
    let mut syntax = targets::syntax(target).map_err(general)?;
    let assembled = rcc_assembler::assemble(&[("<generated assembly>", text)], &mut *syntax, &Default::default());
    diagnostics::print(&assembled.printed);
    let mut errors = Vec::new();
    for rcc_assembler::Message { file, line, is_error, text } in assembled.messages {
        let message = format!("{file}:{line}: {text}");
        if is_error { errors.push(Diagnostic::general(message)) } else { diagnostics::warn(&message) }
    }
    assembled.object.ok_or(errors)
}

/// The reader needs the target's intrinsics, and the target may follow from the module's triple.
fn open<'a>(arguments: &Arguments, source: &'a [u8]) -> Result<(Reader<'a>, &'static Definition), Diagnostic> {
    let guess = targets::choose(arguments, rcc_reader::guess_triple(source).as_deref());
    let intrinsics = guess.as_ref().map_or(rcc_ir::VendorIntrinsics::NONE, |target| target.vendor_intrinsics);
    let reader = match Reader::open(source, intrinsics) {
        Ok(reader) => reader,
        // A module for another machine is likely to have other faults as well, which would only confuse.
        Err(error) => return Err(guess.map_or_else(Diagnostic::general, |_| error.into())),
    };
    let target = targets::choose(arguments, reader.module().triple.as_deref()).map_err(Diagnostic::general)?;
    let is_guessed = guess.is_ok_and(|guess| guess.name == target.name);
    Ok((if is_guessed { reader } else { Reader::open(source, target.vendor_intrinsics)? }, target))
}

fn locate(reader: &Reader, MergeError { symbol, error }: MergeError) -> Diagnostic {
    let Some(symbol) = symbol else { return Diagnostic::general(error.0) };
    let definition = reader.definitions().iter().find(|definition| definition.symbol == symbol);
    let message = workers::name_in(reader.module(), symbol, &error.0);
    Diagnostic { offset: definition.map(|definition| definition.offset), message }
}
