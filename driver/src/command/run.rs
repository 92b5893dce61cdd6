//! `rcc run`: compiles, links and runs.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::num::NonZeroUsize;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Args;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};
use rcc_codegen::Definition;

use super::batch::{Batch, Product};
use super::files::{self, Input};
use super::process;
use super::report::Outcome;
use crate::compile::Job;
use crate::settings::{FileType, Relocation, Settings};
use crate::targets;
use crate::threads::Threads;
use crate::timing::Timings;

/// The prefixes of the names that only the C++ library defines.
const CXX_NAMES: [&str; 3] = ["_Z", "__gxx_", "__cxa_"];

#[derive(Args)]
pub struct Arguments {
    /// Modules, assembly, objects and libraries; `-` is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// A library to link, besides those of C, C++, maths, threads and atomics
    #[arg(short = 'l', value_name = "NAME")]
    libraries: Vec<OsString>,
    /// Where -l looks
    #[arg(short = 'L', value_name = "FOLDER")]
    library_folders: Vec<PathBuf>,
    /// The most threads to compile with
    #[arg(short = 'j', value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    settings: Settings,
}

/// The program replaces this process, so signals reach it and its exit status is rcc's.
pub fn run(mut arguments: Arguments, program_arguments: &[OsString]) -> Outcome<Infallible> {
    if arguments
        .settings
        .filetype
        .replace(FileType::Obj)
        .is_some_and(|stated| stated != FileType::Obj)
    {
        return Err("only objects can be run; remove -filetype".into());
    }
    let threads = Threads::within_build(arguments.threads);
    let read = |path: &PathBuf| files::read(files::unless_dash(path));
    let inputs = arguments
        .inputs
        .iter()
        .map(read)
        .collect::<Result<Vec<Input>, _>>()?;
    let batch = Batch {
        job: Job::new(&arguments.settings, &threads),
    };
    let products = batch.compile(&inputs, &mut Timings::default())?;
    let (target, links_cxx) = examine(&products)?;
    let program = link(&arguments, products, &process::linker(target, links_cxx))?;

    // The file is deleted by now. A copy of its descriptor stays open across `exec`, as an emulator
    // needs, whereas the original does not.
    let program = rustix::io::dup(program)
        .map_err(|error| format!("cannot keep the program open: {error}"))?;
    let path = format!("/proc/self/fd/{}", program.as_raw_fd());
    let name = arguments.inputs[0].with_extension("");
    match targets::is_host(target) {
        true => process::replace(Command::new(path).arg0(name).args(program_arguments)),
        false => process::replace(
            emulator(target)
                .arg("-0")
                .arg(name)
                .arg(path)
                .args(program_arguments),
        ),
    }
}

/// The target of the first object, and whether any needs the C++ library.
fn examine(products: &[Product]) -> Result<(&'static Definition, bool), String> {
    let members = products.iter().flat_map(|product| &product.members);
    let mut machine = None;
    let mut links_cxx = false;
    for object in
        members.filter_map(|member| ElfFile64::<Endianness>::parse(&member.bytes[..]).ok())
    {
        machine.get_or_insert(object.elf_header().e_machine.get(object.endian()));
        for symbol in object
            .symbols()
            .filter(|symbol| symbol.is_undefined() && !symbol.is_weak())
        {
            links_cxx |= symbol
                .name()
                .is_ok_and(|name| CXX_NAMES.iter().any(|start| name.starts_with(start)));
        }
    }
    let target = targets::ALL
        .iter()
        .find(|target| Some(target.format.architecture.elf_machine()) == machine);
    Ok((
        target.ok_or("there is no code for any of rcc's targets to run")?,
        links_cxx,
    ))
}

fn link(arguments: &Arguments, products: Vec<Product>, linker: &str) -> Outcome<File> {
    let folder = process::temporary_folder()?;
    let mut words = Vec::<OsString>::new();
    let program = folder.path().join("program");
    for (number, (product, input)) in products.into_iter().zip(&arguments.inputs).enumerate() {
        if product.is_unchanged {
            words.push(Path::new(".").join(input).into());
            continue;
        }
        let name = input.file_stem().unwrap_or_default().display();
        let path = folder.path().join(format!(
            "{number}-{name}.{}",
            if product.is_archive { "a" } else { "o" }
        ));
        files::write(Some(&path), &product.into_bytes()?)?;
        words.push(path.into());
    }
    let is_static = matches!(
        arguments.settings.relocation_model,
        Some(Relocation::Static | Relocation::DynamicNoPic)
    );
    words.extend(is_static.then(|| "-no-pie".into()));
    for folder in &arguments.library_folders {
        words.extend([
            process::joined("-L", folder),
            "-Xlinker".into(),
            process::joined("-rpath=", folder),
        ]);
    }
    words.extend(
        arguments
            .libraries
            .iter()
            .map(|name| process::joined("-l", name)),
    );
    words.extend(["-pthread", "-Wl,--as-needed", "-lm", "-latomic", "-o"].map(OsString::from));
    words.push(program.clone().into());
    process::run_compiler(linker.as_ref(), &words)?;
    Ok(File::open(program).map_err(|error| format!("'{linker}' made no program: {error}"))?)
}

fn emulator(target: &Definition) -> Command {
    let name = format!("qemu-{}", target.triple_names[0]);
    let found = process::find(&name).or_else(|| process::find(&format!("{name}-static")));
    let mut emulator = Command::new(found.unwrap_or_else(|| name.into()));
    if std::env::var_os("QEMU_LD_PREFIX").is_none() {
        emulator
            .arg("-L")
            .arg(format!("/usr/{}", targets::gnu_triple(target)));
    }
    emulator
}
