//! rcc as Cargo's wrapper of rustc.
//!
//! Cargo builds on a crate as soon as rustc announces its metadata, long before rcc sees the code.
//! A second run of rustc with other options would write metadata with another hash. So when rcc
//! refuses a module without warning, LLVM compiles just that module (see `llvm`). Where that is not
//! possible, rustc's messages are held back until they are final. They are also held back if the
//! crate is linked: nothing builds on it early, and a refusal would show as a failed link.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use xxhash_rust::xxh3::xxh3_128;

use super::back_end::BackEnd;
use super::linker::{self, LinkerProxy};
use super::options::{Options, SplitDebugInfo};
use super::{INNER_WRAPPER, is_rcc, llvm};
use crate::command::fallback::{self, Fault};
use crate::command::report::{self, Failure, Outcome};
use crate::command::{files, own_optimizer, process};
use crate::threads::Threads;

/// Cargo sets this variable for build scripts, whose calls of rustc are probes.
const IN_BUILD_SCRIPT: &str = "NUM_JOBS";

/// One call of rustc that compiles a crate.
struct Crate<'a> {
    words: &'a [OsString],
    options: &'a Options,
    threads: &'a Threads,
    name: &'a str,
    /// The folder for its files.
    folder: &'a Path,
    /// What the names of its files start with.
    stem: String,
}

/// The call as it would be without rcc. `words` start with the path of rustc.
fn plain(words: &[OsString]) -> Command {
    let wrapper =
        env::var_os(INNER_WRAPPER).filter(|wrapper| !wrapper.is_empty() && !is_rcc(wrapper));
    let mut command = Command::new(wrapper.as_ref().unwrap_or(&words[0]));
    command.args(&words[usize::from(wrapper.is_none())..]);
    command
}

pub fn wrap(words: &[OsString]) -> Outcome {
    let threads = Threads::within_build(None);
    let options = Options::new(words);
    if options.get("-vV").is_some() {
        // Cargo hashes this text. Adding rcc's identity keeps it from reusing the work of plain
        // rustc, or of another rcc.
        process::run(&mut plain(words))?;
        let identity = xxh3_128(&files::read(Some(&files::own_path()?))?);
        return Ok(files::write(
            None,
            format!("rcc: {identity:032x}\n").as_bytes(),
        )?);
    }
    let is_probe = env::var_os(IN_BUILD_SCRIPT).is_some() && options.get("-Cmetadata").is_none();
    let names = options.get("--out-dir").zip(options.get("--crate-name"));
    if !options.makes_code() || is_probe || options.is_for_later() && names.is_none() {
        return process::replace(&mut plain(words)).map(drop);
    }
    let Some((folder, name)) = names else {
        let refusal = "rcc needs --crate-name and --out-dir, as Cargo gives them".into();
        return fallback::attempt("this call of rustc", refusal, || {
            process::run(&mut plain(words))
        });
    };
    let stem = format!(
        "{name}{}",
        options.get("-Cextra-filename").unwrap_or_default()
    );
    Crate {
        words,
        options: &options,
        threads: &threads,
        name,
        folder: folder.as_ref(),
        stem,
    }
    .build()
}

impl Crate<'_> {
    fn file(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.stem))
    }

    fn cache(&self, part: &str) -> PathBuf {
        self.folder.join("rcc-cache").join(&self.stem).join(part)
    }

    fn with_llvm(&self) -> Command {
        let mut rustc = plain(self.words);
        rustc.args(self.options.cross_linker());
        rustc
    }

    fn build(&self) -> Outcome {
        if self.options.is_for_later() {
            process::run(plain(self.words).args(self.options.without_llvm_passes()))?;
        } else {
            self.compile()?;
        }
        match self.options.may_skip_llvm_passes() {
            true => self.depend_on(own_optimizer::VARIABLE),
            false => Ok(()),
        }
    }

    fn compile(&self) -> Outcome {
        let back_end = match self.back_end() {
            Ok(back_end) => back_end,
            Err(refusal) => return self.fall_back(refusal, || process::run(&mut self.with_llvm())),
        };
        let holds_messages =
            fallback::is_allowed() && (back_end.lld.is_none() || self.options.links());
        match self.build_with(&back_end, holds_messages) {
            Ok(partial_refusal) => {
                drop(fs::remove_file(self.cache("refusal")));
                let Some(refusal) = partial_refusal else {
                    return Ok(());
                };
                report::print(&fallback::notice(
                    format_args!("part of the crate '{}'", self.name),
                    &refusal,
                ));
                self.depend_on(fallback::VARIABLE)
            }
            Err(Fault::Failed(failure)) => Err(failure),
            Err(Fault::Refused(refusal)) => {
                let text = refusal.text.clone();
                self.fall_back(refusal, || self.run_again(holds_messages))?;
                files::create_folder(&self.cache(""))?;
                Ok(files::write(Some(&self.cache("refusal")), text.as_bytes())?)
            }
        }
    }

    fn back_end(&self) -> Outcome<BackEnd> {
        let options = self.options.for_back_end()?;
        // Each change between rcc and LLVM costs rustc its incremental state. So a crate that had
        // to be compiled twice stays with LLVM until it is cleaned.
        if fallback::is_allowed()
            && self.options.get("-Cincremental").is_some()
            && let Ok(text) = fs::read_to_string(self.cache("refusal"))
            && self.file("d").exists()
        {
            return Err(Failure { text, status: 1 });
        }
        // Another wrapper, such as Clippy's, may come before rustc.
        let rustc = self
            .words
            .get(1)
            .filter(|word| Path::new(word).ends_with("rustc"))
            .unwrap_or(&self.words[0]);
        let lld = fallback::is_allowed().then(|| llvm::find(rustc)).flatten();
        let dwo_folder = match self.options.split_debug_info() {
            SplitDebugInfo::Off => None,
            SplitDebugInfo::Unpacked => Some((
                self.folder.into(),
                self.options.remapped(self.folder).into(),
            )),
            // rustc finds the files to pack by the names in the program.
            SplitDebugInfo::Packed => Some((self.folder.into(), self.folder.into())),
        };
        Ok(BackEnd {
            options,
            lld,
            cache: None,
            dwo_folder,
        })
    }

    /// Builds the crate with rcc. Returns why LLVM compiled a part, if it did.
    fn build_with(
        &self,
        back_end: &BackEnd,
        holds_messages: bool,
    ) -> Result<Option<Failure>, Fault> {
        let caching_in = |part| BackEnd {
            cache: Some(self.cache(part)),
            ..back_end.clone()
        };
        let mut rustc = plain(self.words);
        rustc.args(self.options.for_bitcode());
        rustc.args(self.needs_own_bitcode().then_some("--emit=llvm-bc"));
        let linker = self
            .options
            .links()
            .then(|| LinkerProxy::install(&mut rustc, self.options, &caching_in("linked")));
        let linker = linker.transpose().map_err(Fault::Refused)?;

        let (outcome, held) = match holds_messages {
            true => process::hold(&mut rustc).map(|held| (Ok(()), Some(held)))?,
            false => (process::run(&mut rustc), None),
        };
        if let Some(refusal) = linker
            .as_ref()
            .and_then(LinkerProxy::refusal)
            .filter(|_| fallback::is_allowed())
        {
            return Err(Fault::Refused(refusal));
        }
        outcome?;
        let mut refusal = linker.and_then(|linker| linker.partial_refusal());
        if held.as_ref().is_none_or(process::Held::has_succeeded) {
            refusal = refusal.or(self
                .finish_files(&caching_in("archived"))
                .map_err(Fault::Refused)?);
        }
        held.map_or(Ok(()), process::Held::release)?;
        Ok(refusal)
    }

    /// Whether rcc must ask for bitcode itself, in order to make assembly text from it.
    fn needs_own_bitcode(&self) -> bool {
        self.options.emits("asm").is_some() && self.options.emits("llvm-bc").is_none()
    }

    /// The files that rustc has written for a kind of `--emit`: one, or one for each part of the
    /// crate.
    fn emitted(&self, kind: &str, extension: &str) -> Vec<PathBuf> {
        match self.options.emits(kind) {
            None => Vec::new(),
            Some("") => self.files_with(extension),
            Some(path) => vec![path.into()],
        }
    }

    fn files_with(&self, extension: &str) -> Vec<PathBuf> {
        let start = format!("{}.", self.stem);
        let files = fs::read_dir(self.folder).into_iter().flatten().flatten();
        let own = files
            .filter(|file| file.file_name().to_string_lossy().starts_with(&start))
            .map(|file| file.path());
        own.filter(|path| path.extension().is_some_and(|found| found == extension))
            .collect()
    }

    /// Compiles the bitcode in all files that rustc has written without a linker, in place.
    fn finish_files(&self, back_end: &BackEnd) -> Outcome<Option<Failure>> {
        let archive = |extension| self.folder.join(format!("lib{}.{extension}", self.stem));
        let mut paths: Vec<_> = self.options.finished_archives().map(archive).collect();
        paths.extend(self.emitted("obj", "o"));
        paths.retain(|path| linker::holds_bitcode(path));
        let refusal = match compile_in_place(&paths, back_end, self.threads) {
            Ok(refusal) => refusal,
            Err(refusal) => {
                // A linker that has its own LLVM would quietly compile what is left.
                for path in paths.iter() {
                    drop(fs::remove_file(path));
                }
                return Err(refusal);
            }
        };
        if self.options.split_debug_info() == SplitDebugInfo::Packed {
            for path in self.files_with("dwo").iter() {
                drop(fs::remove_file(path));
            }
        }
        Ok(refusal.or(self.replace_assembly(back_end)?))
    }

    /// Replaces LLVM's assembly text by rcc's. LLVM's stays if rcc refuses the module.
    fn replace_assembly(&self, back_end: &BackEnd) -> Outcome<Option<Failure>> {
        let mut first_refusal = None;
        for text in self.emitted("asm", "s") {
            let bitcode = match self
                .options
                .emits("llvm-bc")
                .filter(|path| !path.is_empty())
            {
                Some(path) => path.into(),
                None if self.options.emits("asm") == Some("") => text.with_extension("bc"),
                None => self.file("bc"),
            };
            // Text without bitcode is from an earlier build.
            let Ok(module) = files::read(Some(&bitcode)) else {
                continue;
            };
            if self.needs_own_bitcode() {
                drop(fs::remove_file(bitcode));
            }
            match back_end.assembly_text(&module, self.threads) {
                Ok(_) if text == *"-" => {
                    return Err("rcc cannot write a crate's assembly to standard output".into());
                }
                Ok(bytes) => files::write(Some(&text), &bytes)?,
                Err(refusal) if fallback::is_allowed() => {
                    first_refusal = first_refusal.or(Some(refusal))
                }
                Err(refusal) => return Err(refusal),
            }
        }
        Ok(first_refusal)
    }

    /// Runs rustc again with LLVM. Cargo must not hear twice that the crate's metadata is ready.
    fn run_again(&self, were_messages_held: bool) -> Outcome {
        let mut rustc = process::hold(&mut self.with_llvm())?;
        if !were_messages_held {
            let is_announcement =
                |line: &&[u8]| line.starts_with(br#"{"$message_type":"artifact""#);
            let lines = rustc.errors.split_inclusive(|&byte| byte == b'\n');
            rustc.errors = lines
                .filter(|line| !is_announcement(line))
                .flatten()
                .copied()
                .collect();
        }
        rustc.release()
    }

    fn fall_back(&self, refusal: Failure, llvm: impl FnOnce() -> Outcome) -> Outcome {
        fallback::attempt(format_args!("the crate '{}'", self.name), refusal, llvm)?;
        self.depend_on(fallback::VARIABLE)
    }

    /// Tells Cargo, as rustc does for `env!`, to compile the crate again when a variable changes.
    fn depend_on(&self, variable: &str) -> Outcome {
        let path = self
            .options
            .emits("dep-info")
            .filter(|path| !path.is_empty())
            .map_or(self.file("d"), PathBuf::from);
        let Ok(mut text) = fs::read(&path) else {
            return Ok(());
        };
        let value = env::var(variable)
            .map(|value| format!("={value}"))
            .unwrap_or_default();
        text.extend(format!("\n# env-dep:{variable}{value}\n").bytes());
        Ok(files::write(Some(&path), &text)?)
    }
}

fn compile_in_place(
    paths: &[PathBuf],
    back_end: &BackEnd,
    threads: &Threads,
) -> Outcome<Option<Failure>> {
    if paths.is_empty() {
        return Ok(None);
    }
    let inputs = paths
        .iter()
        .map(|path| files::read(Some(path)))
        .collect::<Result<Vec<_>, _>>()?;
    let compiled = back_end.compile(&inputs, threads)?;
    paths
        .iter()
        .zip(compiled.products)
        .try_for_each(|(path, product)| product.write(path))?;
    Ok(compiled.refusal)
}
