//! rcc around rustc and rustdoc.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{CACHE, IDENTITY, LINKER, LINKER_LINK, LINKS, RUSTDOC, WRAPPER, compile, variable};
use crate::command::report::{self, Outcome};
use crate::command::{archive, files, process};
use crate::targets;
use crate::threads::Threads;

/// Options whose passes only rustc's own pipeline has.
const INSTRUMENTATION: [&str; 4] = ["instrument-coverage", "profile-generate", "profile-use", "sanitizer"];

/// The arguments of rustc or rustdoc, with each option and its value as one word: `--emit=link`, `-Copt-level=3`.
struct Options(Vec<String>);

impl Options {
    fn new(words: &[OsString]) -> Self {
        let expand =
            |word: &OsString| match word.to_str().and_then(|word| fs::read_to_string(word.strip_prefix('@')?).ok()) {
                Some(text) => text.lines().map(String::from).collect(),
                None => vec![word.to_string_lossy().into_owned()],
            };
        let (mut words, mut options) = (words.iter().flat_map(expand), Vec::new());
        while let Some(word) = words.next() {
            options.push(match &*word {
                "-C" | "--codegen" => format!("-C{}", words.next().unwrap_or_default()),
                "--crate-name" | "--crate-type" | "--emit" | "--out-dir" | "--print" | "--target" => {
                    format!("{word}={}", words.next().unwrap_or_default())
                }
                "-O" => "-Copt-level=3".into(),
                _ => word,
            });
        }
        Self(options)
    }

    /// An option without a value has an empty one.
    fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        let pairs = self.0.iter().map(|option| option.split_once('=').unwrap_or((option, "")));
        pairs.filter(move |(found, _)| *found == name).map(|(_, value)| value)
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.all(name).last()
    }

    fn lists(&self, name: &str, item: &str) -> bool {
        self.all(name).flat_map(|list| list.split(',')).any(|listed| listed.split('=').next() == Some(item))
    }

    fn level(&self) -> &str {
        self.get("-Copt-level").unwrap_or("0")
    }

    /// Makes the compiler write finished bitcode, and link through rcc.
    fn redirect(&self, compiler: &mut Command) -> Outcome {
        let target = targets::by_name(self.get("--target").unwrap_or_default())?;
        let linker = self.get("-Clinker").map_or_else(|| process::linker(target, false), String::from);
        compiler.arg(process::joined("-Clinker=", Path::new(&variable(LINKS)?).join(LINKER_LINK))).env(LINKER, linker);
        // Only LLVM's back end would write the separate files.
        compiler.args(self.get("-Csplit-debuginfo").map(|_| "-Csplit-debuginfo=off"));
        // Cargo passes this itself for a library that is to be optimised with the program.
        if self.get("-Clinker-plugin-lto").is_none() {
            compiler.arg("-Clinker-plugin-lto").args(self.optimization());
        }
        Ok(())
    }

    /// With `-Clinker-plugin-lto`, rustc leaves the late passes, and inlining between a crate's parts, to the linker.
    fn optimization(&self) -> Vec<String> {
        match self.get("-Clto") {
            Some("thin") => return vec!["-Clto=fat".into()],
            Some("" | "fat" | "yes" | "y" | "on" | "true") => return Vec::new(),
            _ if self.level() == "0" => return Vec::new(),
            _ => {}
        }
        let mut options = vec![format!("-Cpasses=default<O{}>", self.level())];
        if !self.0.iter().any(|option| INSTRUMENTATION.iter().any(|name| option.contains(name))) {
            options.push("-Cno-prepopulate-passes".into());
        }
        if self.get("-Ccodegen-units").or(self.get("-Cincremental")).is_none() {
            options.push("-Ccodegen-units=1".into());
        }
        options
    }

    /// The archives that rustc writes without a linker, and whose bitcode no later link-time optimisation needs.
    fn finished_archives(&self, folder: &Path, stem: &str) -> Vec<PathBuf> {
        let is_library = self.lists("--crate-type", "lib") || self.lists("--crate-type", "rlib");
        let kinds = [
            ("rlib", is_library && self.get("-Cembed-bitcode") == Some("no")),
            ("a", self.lists("--crate-type", "staticlib")),
        ];
        let written = kinds.into_iter().filter(|&(_, is_written)| is_written && self.get("--test").is_none());
        written.map(|(extension, _)| folder.join(format!("lib{stem}.{extension}"))).collect()
    }
}

/// `words` start with the path of rustc.
pub fn wrap_rustc(words: &[OsString]) -> Outcome {
    let (threads, options) = (Threads::within_build(None), Options::new(words));
    let words: Vec<_> = std::env::var_os(WRAPPER).into_iter().chain(words.iter().cloned()).collect();
    let (program, words) = words.split_first().ok_or("there is no rustc to run")?;
    let [mut plain, mut redirected] = [(); 2].map(|()| Command::new(program));
    plain.args(words);
    if options.get("-vV").is_some() {
        // Cargo hashes this text, so it never takes LLVM's output, or another rcc's, for this one's.
        process::run(&mut plain)?;
        let mode = if process::may_fall_back() { " or LLVM" } else { "" };
        return Ok(files::write(None, format!("rcc: {}{mode}\n", variable(IDENTITY)?.display()).as_bytes())?);
    }
    let makes_code = options.lists("--emit", "link") && options.get("--print").is_none();
    let Some((folder, name)) = options.get("--out-dir").zip(options.get("--crate-name")).filter(|_| makes_code) else {
        return process::replace(&mut plain).map(drop);
    };
    let stem = format!("{name}{}", options.get("-Cextra-filename").unwrap_or_default());
    let cache = Path::new(folder).join("rcc-cache").join(&stem);
    let mut build = |run: &mut dyn FnMut(&mut Command) -> Outcome| {
        options.redirect(redirected.args(words).env(CACHE, cache.join("linked")))?;
        run(&mut redirected)?;
        let paths = options.finished_archives(folder.as_ref(), &stem);
        let compiled = compile_in_place(&paths, options.level() != "0", &cache.join("archived"), &threads);
        // A linker that has its own LLVM would quietly compile what is left.
        compiled.inspect_err(|_| paths.iter().for_each(|path| drop(fs::remove_file(path))))
    };
    if !process::may_fall_back() {
        return build(&mut process::run);
    }
    // Once Cargo hears of the crate's metadata, it builds on it. So rustc's messages wait until they are final.
    let mut messages = Vec::new();
    if build(&mut |rustc| process::run_holding_errors(rustc, &mut messages)).is_ok() {
        report::print(&String::from_utf8_lossy(&messages));
        return Ok(());
    }
    process::run(&mut plain)?;
    report::warn(&format!("fell back to LLVM for the crate '{name}'; without RCC_FALLBACK, rcc says why"));
    Ok(())
}

fn compile_in_place(paths: &[PathBuf], optimizes: bool, cache: &Path, threads: &Threads) -> Outcome {
    let inputs = paths.iter().map(|path| files::read(Some(path))).collect::<Result<Vec<_>, _>>()?;
    if !inputs.iter().any(|input| archive::holds_bitcode(input)) {
        return Ok(());
    }
    let outputs = compile(&inputs, optimizes, Some(cache.as_os_str()), threads)?;
    Ok(paths.iter().zip(outputs).try_for_each(|(path, bytes)| files::write(Some(path), &bytes))?)
}

/// rustdoc compiles the examples in the documentation without Cargo's wrapper.
pub fn wrap_rustdoc(words: &[OsString]) -> Outcome<Infallible> {
    let (mut rustdoc, options) =
        (Command::new(variable(RUSTDOC).unwrap_or_else(|_| "rustdoc".into())), Options::new(words));
    rustdoc.args(words).env_remove(CACHE);
    if options.get("--test").is_some() {
        options.redirect(&mut rustdoc)?;
    }
    process::replace(&mut rustdoc)
}
