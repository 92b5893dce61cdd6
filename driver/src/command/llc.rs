//! rcc with llc's command line.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rcc_objwriter::Image;

use super::arguments::{self, Arguments};
use super::batch::Batch;
use super::files::{self, Input};
use super::report::{self, Failure, Outcome};
use super::{archive, assemble};
use crate::compile::{Job, Log};
use crate::settings::FileType;
use crate::threads::Threads;
use crate::timing::Timings;

/// The path of an output, or None for standard output, and its contents.
type Output = (Option<PathBuf>, Image);

pub fn run(mut arguments: Arguments) -> Outcome {
    if arguments.version {
        return Ok(files::write(None, arguments::version().as_bytes())?);
    }
    let start = Instant::now();
    let threads = Threads::within_build(arguments.threads);
    let paths = arguments.inputs();
    if let Some(answer) = arguments
        .inspection
        .answer(&arguments.settings, paths[0].as_ref())?
    {
        return Ok(files::write(None, answer.as_bytes())?);
    }
    arguments.settings.plan = arguments.inspection.plan()?;
    let listener = arguments.inspection.listen();
    if let [path] = &paths[..]
        && assemble::is_assembly(path.as_deref())
        && !arguments.writes_archive()
        && !needs_one_module(&arguments)
    {
        return assemble::run_as_llc(&arguments, path.as_deref());
    }

    let mut timings = Timings::default();
    let inputs = timings.measure("open input", || {
        paths
            .iter()
            .map(|path| files::read(path.as_deref()))
            .collect::<Result<Vec<_>, _>>()
    })?;
    let has_archive = inputs.iter().any(|input| archive::is_archive(input));
    arguments.settings.filetype = Some(arguments.file_type(has_archive));
    let outputs = compile_inputs(&arguments, &threads, &paths, &inputs, &mut timings)?;
    if arguments.settings.filetype != Some(FileType::Null) {
        let write = |(path, image): &Output| files::write_image(path.as_deref(), image);
        timings.measure("write output", || outputs.iter().try_for_each(write))?;
    }

    report_times(&arguments, &timings, start, outputs[0].0.as_deref())?;
    if let Some(listener) = listener {
        arguments
            .inspection
            .report(&listener.totals(), &arguments.settings)?;
    }
    Ok(())
}

fn needs_one_module(arguments: &Arguments) -> bool {
    arguments.settings.plan.saves() || arguments.settings.plan.draws_graphs
}

fn compile_inputs(
    arguments: &Arguments,
    threads: &Threads,
    paths: &[Option<PathBuf>],
    inputs: &[Input],
    timings: &mut Timings,
) -> Outcome<Vec<Output>> {
    let is_split = arguments.settings.split_dwarf_output.is_some();
    if is_split && arguments.settings.filetype != Some(FileType::Obj) {
        return Err("-split-dwarf-output needs -filetype=obj".into());
    }
    for (path, input) in paths.iter().zip(inputs) {
        check_source_survives(arguments, path.as_deref(), input)?;
    }
    let job = Job::new(&arguments.settings, threads);
    match inputs {
        [input] if !archive::is_archive(input) && !arguments.writes_archive() => {
            let job = Job {
                is_last: true,
                release: &|range| input.release(range),
                ..job
            };
            let (image, log) = compile_alone(job, input)?;
            timings.join(log.timings);
            arguments.inspection.write_graphs(&log.graphs)?;
            Ok(vec![(
                arguments.output_of(paths[0].as_deref(), false),
                image,
            )])
        }
        _ if is_split => {
            Err("-split-dwarf-output takes the debug information of only one module".into())
        }
        _ if needs_one_module(arguments) => {
            Err("machine IR and graphs are written for one module at a time".into())
        }
        _ => compile_several(arguments, job, paths, inputs, timings),
    }
}

/// Does what `-time-passes` and `-time-trace` ask for.
fn report_times(
    arguments: &Arguments,
    timings: &Timings,
    start: Instant,
    output: Option<&Path>,
) -> Outcome {
    if arguments.settings.time_passes {
        report::print(&timings.report(start.elapsed()));
    }
    if arguments.settings.time_trace {
        let trace = timings.trace(
            start,
            Duration::from_micros(arguments.time_trace_granularity),
        );
        files::write(Some(&arguments.trace_path(output)), trace.as_bytes())?;
    }
    Ok(())
}

/// Refuses to replace a source by something of another kind. A module that is named like its
/// product, as in `rcc x.o -o x.o`, is no source, and neither is bitcode under another name than
/// `.bc`.
fn check_source_survives(
    arguments: &Arguments,
    path: Option<&Path>,
    input: &Input,
) -> Result<(), String> {
    let Some(path) = path.filter(|_| arguments.settings.filetype != Some(FileType::Null)) else {
        return Ok(());
    };
    let is_input = |output: &Path| files::is_same_file(output, path);
    let output = arguments.output_of(Some(path), archive::is_archive(input));
    let trace = arguments
        .settings
        .time_trace
        .then(|| arguments.trace_path(output.as_deref()));
    let is_named = |extensions: &[&str]| {
        path.extension()
            .is_some_and(|own| extensions.iter().any(|it| own == *it))
    };
    let is_product = match arguments.settings.filetype {
        _ if arguments.settings.plan.saves() => is_named(&["mir"]),
        _ if archive::is_archive(input) => true,
        _ if rcc_reader::is_bitcode(input) => !is_named(&["bc", "ll"]),
        Some(FileType::Asm) => is_named(&["s"]),
        _ => is_named(&["o", "obj", "lo"]),
    };
    let mut replacing = output
        .iter()
        .filter(|_| !is_product)
        .chain(&arguments.settings.split_dwarf_output)
        .chain(&trace);
    match replacing.find(|output| is_input(output)) {
        Some(output) => Err(format!(
            "the output '{}' would replace the source '{}'",
            output.display(),
            input.name
        )),
        None => Ok(()),
    }
}

pub fn compile_alone(job: Job, input: &Input) -> Outcome<(Image, Log)> {
    let mut log = Log::default();
    let compiled = job.compile_to_image(input, &mut log);
    report::print_log(&log, &input.name, input);
    let image = compiled.map_err(|errors| Failure::in_file(errors, &input.name, input, true))?;
    if let Some((path, split)) = job
        .settings
        .split_dwarf_output
        .as_ref()
        .zip(log.split_dwarf.as_ref())
    {
        files::write(Some(path), split)?;
    }
    Ok((image, log))
}

fn compile_several(
    arguments: &Arguments,
    job: Job,
    paths: &[Option<PathBuf>],
    inputs: &[Input],
    timings: &mut Timings,
) -> Outcome<Vec<Output>> {
    let outputs = output_paths(arguments, paths, inputs)?;
    let products = Batch { job }.compile(inputs, timings)?;
    if arguments.writes_archive() {
        let members: Vec<_> = products
            .into_iter()
            .flat_map(|product| product.members)
            .collect();
        return Ok(vec![(
            arguments.output.clone(),
            archive::write(&members)?.into(),
        )]);
    }
    outputs
        .into_iter()
        .zip(products)
        .map(|(path, product)| Ok((path, product.into_bytes()?.into())))
        .collect()
}

/// The output for each of several inputs. Fails if they cannot be compiled together.
fn output_paths(
    arguments: &Arguments,
    paths: &[Option<PathBuf>],
    inputs: &[Input],
) -> Outcome<Vec<Option<PathBuf>>> {
    let is_joined = arguments.writes_archive();
    if inputs.len() > 1
        && arguments.output.is_some()
        && !is_joined
        && arguments.settings.filetype != Some(FileType::Null)
    {
        let first = &inputs[0].name;
        let second = &inputs[1].name;
        return Err(format!(
            "'{first}' and '{second}' need an output each; with -o, name an archive (.a)"
        )
        .into());
    }
    for (input, path) in inputs.iter().zip(paths) {
        let needs_object = archive::is_archive(input) || assemble::is_assembly(path.as_deref());
        if needs_object && arguments.settings.filetype == Some(FileType::Asm) {
            return Err(format!(
                "'{}' cannot become assembly text; use -filetype=obj",
                input.name
            )
            .into());
        }
        if input.starts_with(b"\x7fELF") && !is_joined {
            return Err(format!("'{}' is an object already", input.name).into());
        }
    }
    let output_of = |(input, path): (&Input, &Option<PathBuf>)| {
        arguments.output_of(path.as_deref(), archive::is_archive(input))
    };
    let outputs: Vec<_> = inputs.iter().zip(paths).map(output_of).collect();
    let mut seen = HashSet::new();
    if let Some(twice) = outputs
        .iter()
        .find(|&output| arguments.output.is_none() && !seen.insert(output))
    {
        return Err(format!(
            "two inputs would both become '{}'",
            twice.as_deref().unwrap_or(Path::new("-")).display()
        )
        .into());
    }
    Ok(outputs)
}
