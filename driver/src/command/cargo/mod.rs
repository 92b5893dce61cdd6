//! `rcc cargo`: rustc makes bitcode, and rcc the objects.
//!
//! Cargo calls rcc in place of rustc and rustdoc, and they call it in place of the linker, each through a link whose
//! name tells the role. A library is compiled as soon as rustc has written it, and a program's own modules when it is
//! linked. What the roles tell each other is in variables that are private to one build of rcc.

mod linker;
mod rustc;

use std::convert::Infallible;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use xxhash_rust::xxh3::xxh3_64;

use super::batch::Batch;
use super::cache::{self, Cache};
use super::files::{self, Input};
use super::report::Outcome;
use super::{links, process};
use crate::compile::Job;
use crate::settings::{FileType, Relocation, Settings};
use crate::threads::Threads;
use crate::timing::Timings;

const RUSTC_LINK: &str = "rcc-rustc";
const RUSTDOC_LINK: &str = "rcc-rustdoc";
const LINKER_LINK: &str = "rcc-linker";

/// The folder of the links.
const LINKS: &str = "RCC_PRIVATE_LINKS";
const IDENTITY: &str = "RCC_PRIVATE_IDENTITY";
/// The programs that the links stand in front of.
const WRAPPER: &str = "RCC_PRIVATE_WRAPPER";
const RUSTDOC: &str = "RCC_PRIVATE_RUSTDOC";
const LINKER: &str = "RCC_PRIVATE_LINKER";
/// The crate's folder of objects, if it has one.
const CACHE: &str = "RCC_PRIVATE_CACHE";

pub fn run(words: &[OsString]) -> Outcome<Infallible> {
    let rcc = files::own_path()?;
    let folder = links_folder(&rcc)?;
    files::create_folder(&folder)?;
    [RUSTC_LINK, RUSTDOC_LINK, LINKER_LINK].iter().try_for_each(|name| links::point_at(&rcc, &folder.join(name)))?;

    let mut cargo = Command::new("cargo");
    for (variable, link, saved) in [("RUSTC_WRAPPER", RUSTC_LINK, WRAPPER), ("RUSTDOC", RUSTDOC_LINK, RUSTDOC)] {
        let earlier =
            env::var_os(variable).filter(|program| !program.is_empty() && !Path::new(program).ends_with(link));
        cargo.envs(earlier.map(|program| (saved, program))).env(variable, folder.join(link));
    }
    process::replace(cargo.args(words).env(LINKS, folder).env(IDENTITY, cache::identity()?))
}

/// Plays the role of the link `name`, if it is one of those that `run` makes.
pub fn act_as(name: &str, words: &[OsString]) -> Option<Outcome> {
    match name {
        RUSTC_LINK => Some(rustc::wrap_rustc(words)),
        RUSTDOC_LINK => Some(rustc::wrap_rustdoc(words).map(drop)),
        LINKER_LINK => Some(linker::link(words)),
        _ => None,
    }
}

/// The path must stay the same from one build to the next, or Cargo would probe rustc anew each time.
fn links_folder(rcc: &Path) -> Result<PathBuf, String> {
    let stated = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache =
        stated.or_else(|| Some(env::home_dir()?.join(".cache"))).ok_or("neither HOME nor XDG_CACHE_HOME is set")?;
    Ok(cache.join(format!("rcc/{:016x}", xxh3_64(rcc.as_os_str().as_bytes()))))
}

fn variable(name: &str) -> Result<OsString, String> {
    env::var_os(name).ok_or_else(|| "this link to rcc works only under 'rcc cargo'".into())
}

/// What each of one crate's files of bitcode, or archives with bitcode, becomes.
fn compile(inputs: &[Input], optimizes: bool, cache: Option<&OsStr>, threads: &Threads) -> Outcome<Vec<Vec<u8>>> {
    let settings = Settings {
        filetype: Some(FileType::Obj),
        level: (!optimizes).then_some(0),
        relocation_model: Some(Relocation::AsModuleSays),
        function_sections: true,
        data_sections: true,
        ..Settings::default()
    };
    let identity = variable(IDENTITY)?.display().to_string();
    let cache = cache.map(|folder| Cache::open(folder.into(), identity)).transpose()?;
    let batch = Batch { job: Job::new(&settings, threads), cache: cache.as_ref() };
    let products = batch.compile(inputs, &mut Timings::default())?;
    cache.into_iter().for_each(Cache::prune);
    products.into_iter().map(|product| Ok(product.into_bytes()?)).collect()
}
