//! rcc in the place of rustc's linker. It compiles all bitcode among the inputs, and then runs the
//! real linker.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::ReadRef;
use object::read::ReadCache;
use object::read::archive::ArchiveFile;

use super::back_end::{BackEnd, Compiled};
use super::options::Options;
use crate::command::process::{self, joined};
use crate::command::report::{Failure, Outcome};
use crate::command::temporary::Temporary;
use crate::command::{files, response};
use crate::threads::Threads;

/// rustc tells a linker's flavour by its name. So the link to rcc has the real linker's name, and
/// is recognised by lying in a folder with this name.
const LINK_FOLDER: &str = "rcc-linker";
/// The variable that names the real linker.
const LINKER: &str = "RCC_PRIVATE_LINKER";
/// The variable that names a folder for the two files below. They are needed because rustc hides
/// what a linker prints.
const FOLDER: &str = "RCC_PRIVATE_FOLDER";
/// The file that says why LLVM compiled some modules.
const PARTIAL_REFUSAL: &str = "partial-refusal";
/// The file that says why nothing was linked.
const REFUSAL: &str = "refusal";
/// The prefixes of the options that rustc gives the linker's own copy of LLVM.
const FOR_PLUGIN: [&str; 2] = ["-plugin-opt=O", "-plugin-opt=mcpu="];
const MAGIC_LENGTH: u64 = 4;

/// rcc, installed as the linker for one run of rustc or rustdoc.
pub struct LinkerProxy(Temporary);

impl LinkerProxy {
    pub fn install(compiler: &mut Command, options: &Options, back_end: &BackEnd) -> Outcome<Self> {
        let (program, name) = options.linker()?;
        let folder = process::temporary_folder()?;
        let link = folder.path().join(LINK_FOLDER).join(name);
        files::create_folder(&folder.path().join(LINK_FOLDER))?;
        symlink(files::own_path()?, &link)
            .map_err(|error| format!("cannot create '{}': {error}", link.display()))?;
        compiler
            .arg(joined("-Clinker=", link))
            .env(LINKER, program)
            .env(FOLDER, folder.path());
        compiler.envs(back_end.variables());
        Ok(Self(folder))
    }

    pub fn partial_refusal(&self) -> Option<Failure> {
        self.read(PARTIAL_REFUSAL)
    }

    pub fn refusal(&self) -> Option<Failure> {
        self.read(REFUSAL)
    }

    fn read(&self, name: &str) -> Option<Failure> {
        Some(Failure {
            text: fs::read_to_string(self.0.path().join(name)).ok()?,
            status: 1,
        })
    }
}

pub fn is_link(program: &Path) -> bool {
    program
        .parent()
        .is_some_and(|folder| folder.ends_with(LINK_FOLDER))
}

pub fn link(words: &[OsString]) -> Outcome {
    let threads = Threads::within_build(None);
    let variable = |name| env::var_os(name).ok_or("only rustc can use this link to rcc");
    let linker = variable(LINKER)?;
    let folder = PathBuf::from(variable(FOLDER)?);
    let mut words = response::expand_regular_files(words)?;
    words.retain(|word| !is_for_plugin(word));

    let is_input = |&position: &usize| position == 0 || words[position - 1] != "-o";
    let positions: Vec<_> = (0..words.len())
        .filter(is_input)
        .filter(|&position| holds_bitcode(words[position].as_ref()))
        .collect();
    let inputs = positions
        .iter()
        .map(|&position| files::read(Some(words[position].as_ref())));
    let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
    let tell = |name: &str, refusal: &Failure| {
        files::write(Some(&folder.join(name)), refusal.text.as_bytes())
    };
    let compiled = BackEnd::from_variables().compile(&inputs, &threads);
    let Compiled { products, refusal } = match compiled {
        Ok(compiled) => compiled,
        Err(refusal) => {
            tell(REFUSAL, &refusal)?;
            return Err(refusal);
        }
    };
    if let Some(refusal) = refusal {
        tell(PARTIAL_REFUSAL, &refusal)?;
    }

    // Each process has its own folder, since rustdoc runs many links at once.
    let own_folder = folder.join(std::process::id().to_string());
    for (position, product) in positions.into_iter().zip(products) {
        if let Some(path) = product.cached() {
            words[position] = path.into();
            continue;
        }
        // The file keeps its name, which the linker shows in its messages and maps.
        let folder = own_folder.join(position.to_string());
        let path = folder.join(Path::new(&words[position]).file_name().unwrap_or_default());
        files::create_folder(&folder)?;
        product.write(&path)?;
        words[position] = path.into();
    }
    process::run_compiler(&linker, &words)
}

fn is_for_plugin(word: &OsStr) -> bool {
    let option = word.to_str().unwrap_or_default().trim_start_matches("-Wl,");
    FOR_PLUGIN.iter().any(|start| option.starts_with(start))
}

/// Whether a file is bitcode, or an archive with bitcode. It reads as little as it can, since every
/// link has dozens of large libraries without any.
pub fn holds_bitcode(path: &Path) -> bool {
    let Some(file) = path.is_file().then(|| File::open(path).ok()).flatten() else {
        return false;
    };
    let file = &ReadCache::new(file);
    let is_bitcode = |offset| {
        file.read_bytes_at(offset, MAGIC_LENGTH)
            .is_ok_and(rcc_reader::is_bitcode)
    };
    let Ok(archive) = ArchiveFile::parse(file) else {
        return is_bitcode(0);
    };
    let mut members = archive
        .members()
        .map_while(Result::ok)
        .filter(|_| !archive.is_thin());
    // The crate's own objects are all of one kind, so the first decides.
    let is_rust_library = path
        .extension()
        .is_some_and(|extension| extension == "rlib");
    match is_rust_library {
        true => members
            .find(|member| member.name().ends_with(b".rcgu.o"))
            .is_some_and(|it| is_bitcode(it.file_range().0)),
        false => members.any(|member| is_bitcode(member.file_range().0)),
    }
}
