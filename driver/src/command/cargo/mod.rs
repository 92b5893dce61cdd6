//! Cargo with rcc: rustc makes bitcode, and rcc makes the objects.
//!
//! Cargo calls rcc as the wrapper of rustc, and under `rcc cargo` also in place of rustdoc. Both of
//! those call rcc in place of the linker. A library is compiled as soon as rustc has written it,
//! and a program's own modules when it is linked.

mod back_end;
mod config;
mod linker;
mod llvm;
mod options;
mod rustc;
mod rustdoc;

use std::convert::Infallible;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

pub use self::rustc::wrap as wrap_rustc;
use super::report::Outcome;
use super::{files, process};

/// The variable that names a further wrapper, such as sccache, which rcc puts between itself and
/// rustc.
const INNER_WRAPPER: &str = "RCC_RUSTC_WRAPPER";

/// Runs `rcc cargo`.
pub fn run(words: &[OsString]) -> Outcome<Infallible> {
    let rcc = files::own_path()?;
    let mut cargo = Command::new("cargo");
    cargo.args(words).env("RUSTC_WRAPPER", &rcc);
    let wrapper = config::program("rustc-wrapper", words).filter(|wrapper| !is_rcc(wrapper));
    cargo.envs(wrapper.map(|wrapper| (INNER_WRAPPER, wrapper)));
    rustdoc::install_proxy(&mut cargo, &rcc, config::program("rustdoc", words))?;
    process::replace(&mut cargo)
}

/// Plays the role of the linker or of rustdoc, if `program` is one of the links that rcc makes for
/// those.
pub fn act_as_link(program: &Path, words: &[OsString]) -> Option<Outcome> {
    if linker::is_link(program) {
        return Some(linker::link(words));
    }
    rustdoc::is_link(program).then(|| rustdoc::wrap(words))
}

/// Whether rcc was called as a wrapper of rustc. A wrapper gets the path of rustc, which may have
/// any name, and perhaps that of another wrapper before it.
pub fn is_call_of_rustc(words: &[OsString]) -> bool {
    let is_rustc = |word: &OsString| {
        Path::new(word).ends_with("rustc") || env::var_os("RUSTC").as_ref() == Some(word)
    };
    let is_only_for_rustc = |word: &OsString| word == "-vV" || word == "--crate-name";
    words
        .first()
        .is_some_and(|word| !word.as_encoded_bytes().starts_with(b"-"))
        && (words.iter().take(2).any(is_rustc) || words.iter().any(is_only_for_rustc))
}

fn is_rcc(program: &OsStr) -> bool {
    process::locate(program)
        .is_some_and(|file| file.ends_with("rcc") || files::own_path() == Ok(file))
}
