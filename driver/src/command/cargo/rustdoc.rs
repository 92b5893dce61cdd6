//! rcc as a wrapper of rustdoc, which compiles the examples in the documentation without Cargo's
//! wrapper.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use xxhash_rust::xxh3::xxh3_64;

use super::back_end::BackEnd;
use super::linker::LinkerProxy;
use super::llvm;
use super::options::Options;
use crate::command::report::{self, Failure, Outcome};
use crate::command::{fallback, files, links, process};

const LINK: &str = "rcc-rustdoc";
/// The variable that names the real rustdoc.
const RUSTDOC: &str = "RCC_PRIVATE_RUSTDOC";
const EXAMPLES: &str = "the documentation's tests";

/// Makes Cargo call rcc in place of rustdoc, or of the program that is `configured` for it.
pub fn install_proxy(cargo: &mut Command, rcc: &Path, configured: Option<OsString>) -> Outcome {
    match make_link(rcc) {
        Ok(link) => {
            let stated = configured.filter(|program| !is_link(program.as_ref()));
            cargo
                .envs(stated.map(|program| (RUSTDOC, program)))
                .env("RUSTDOC", link);
            Ok(())
        }
        Err(message) => fall_back(message.into()),
    }
}

/// Makes a lasting link in the user's cache. Cargo replaces this process, so nobody could remove a
/// temporary one.
fn make_link(rcc: &Path) -> Result<PathBuf, String> {
    let stated = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    let cache = stated
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .ok_or("neither HOME nor XDG_CACHE_HOME is set")?;
    let folder = cache.join(format!("rcc/{:016x}", xxh3_64(rcc.as_os_str().as_bytes())));
    files::create_folder(&folder)?;
    links::point_at(rcc, &folder.join(LINK))?;
    Ok(folder.join(LINK))
}

pub fn is_link(program: &Path) -> bool {
    program.ends_with(LINK)
}

pub fn wrap(words: &[OsString]) -> Outcome {
    let program = env::var_os(RUSTDOC).unwrap_or_else(|| "rustdoc".into());
    let options = Options::new(words);
    let mut rustdoc = Command::new(&program);
    rustdoc.args(words);
    if options.get("--test").is_some() {
        match back_end(&program, &options) {
            Ok(back_end) => {
                let linker = LinkerProxy::install(&mut rustdoc, &options, &back_end)?;
                let outcome = process::run(rustdoc.args(options.for_bitcode()));
                return linker
                    .partial_refusal()
                    .map_or(Ok(()), fall_back)
                    .and(outcome);
            }
            Err(refusal) => {
                fall_back(refusal)?;
                rustdoc.args(options.cross_linker());
            }
        }
    }
    process::replace(&mut rustdoc).map(drop)
}

/// The tests run as they are compiled, so they cannot be repeated after a refusal. Falling back
/// therefore needs `rust-lld`.
fn back_end(rustdoc: &OsString, options: &Options) -> Outcome<BackEnd> {
    let options = options.for_back_end()?;
    let rustc = Path::new(rustdoc).with_file_name("rustc");
    let lld = fallback::is_allowed()
        .then(|| llvm::find(rustc.as_ref()).ok_or("the toolchain has no rust-lld"))
        .transpose()?;
    Ok(BackEnd {
        options,
        lld,
        ..BackEnd::default()
    })
}

fn fall_back(refusal: Failure) -> Outcome {
    if !fallback::is_allowed() {
        return Err(refusal);
    }
    report::print(&fallback::notice(EXAMPLES, &refusal));
    Ok(())
}
