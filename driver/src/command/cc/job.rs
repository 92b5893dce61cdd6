//! One command that the driver would run.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::File;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::command::normalize::is_listed;
use crate::command::process::{self, Held};
use crate::command::report::Outcome;
use crate::command::{assemble, files, response};

/// The action that makes the front end write the IR that it would have given its code generator.
pub const WRITE_IR: &str = "-emit-llvm-bc";
pub const NO_LLVM_PASSES: &str = "-disable-llvm-passes";
const ACTIONS_WITH_CODE: &str = "-emit-obj -S";
const ACTIONS_WITH_IR: &str = "-emit-llvm -emit-llvm-bc";
/// The actions that `-Xclang` can put after the driver's own action, which they then replace.
const OTHER_ACTIONS: &str = "-E -Eonly -analyze -ast-dump -ast-dump-all -ast-list -ast-print -dump-raw-tokens \
    -dump-tokens -emit-codegen-only -emit-header-unit -emit-html -emit-interface-stubs -emit-llvm-only -emit-module \
    -emit-module-interface -emit-pch -emit-reduced-module-interface -extract-api -fixit -fsyntax-only -plugin \
    -rewrite-macros -rewrite-objc";
/// The options whose value is the next word: those that rcc reads, and those whose value may look
/// like an option.
const WITH_SEPARATE_VALUE: &str = "-D -I -MT -U -as-secure-log-file -defsym --defsym -dependency-file \
    -dwarf-debug-flags -dwarf-debug-producer -exception-model -filetype -main-file-name -mdebug-pass -meabi \
    -mfloat-abi -mlimit-float-precision -mllvm -mmlir -mrelocation-model -mthread-model -o -record-command-line \
    -split-dwarf-file -split-dwarf-output -stack-usage-file -target-abi -target-cpu -target-feature -triple -tune-cpu \
    -working-directory -x";
/// The options whose value is the driver's command line.
const RECORDING_OPTIONS: &str = "-dwarf-debug-flags -record-command-line";

#[derive(Clone)]
pub struct Job {
    program: OsString,
    arguments: Vec<OsString>,
    /// A copy of what came through a pipe, since the job may have to run twice.
    piped_input: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The front end and the code generator.
    Compile,
    /// clang's own assembler.
    Assemble,
    GnuAssemble,
    /// The front end, writing IR from which the linker is to make code.
    LinkTimeModule,
    Other,
}

/// An option of one of clang's own jobs. A switch has an empty value.
#[derive(Clone, Copy)]
pub struct JobOption<'a> {
    pub name: &'a str,
    pub value: &'a OsStr,
}

/// Splits what the driver printed into its jobs, each a line of quoted words, and all other lines.
pub fn parse(mut printed: &[u8]) -> (Vec<Job>, String) {
    let mut jobs = Vec::new();
    let mut text = String::new();
    while !printed.is_empty() {
        let is_job = printed.starts_with(b" \"");
        let (line, rest) = printed.split_at(line_length(printed, is_job));
        if is_job {
            jobs.push(Job::new(response::split(line)));
        } else if line != b" (in-process)\n" {
            text += &String::from_utf8_lossy(line);
        }
        printed = rest;
    }
    (jobs, text)
}

fn line_length(text: &[u8], has_quotes: bool) -> usize {
    let mut is_quoted = false;
    let mut is_escaped = false;
    let end = text.iter().position(|&byte| {
        is_quoted ^= has_quotes && byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        byte == b'\n' && !is_quoted
    });
    end.map_or(text.len(), |end| end + 1)
}

pub fn is_pipe(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.file_type().is_fifo())
}

impl Job {
    fn new(mut words: Vec<OsString>) -> Self {
        const ADDED_OPTION: &[u8] = b" -###";
        // The recorded command line must not show the `-###` that rcc has added.
        for position in 1..words.len() {
            if is_listed(RECORDING_OPTIONS, &words[position - 1])
                && let Some(start) = memchr::memmem::find(words[position].as_bytes(), ADDED_OPTION)
            {
                let line = words[position].as_bytes();
                words[position] = OsString::from_vec(
                    [&line[..start], &line[start + ADDED_OPTION.len()..]].concat(),
                );
            }
        }
        let program = words.remove(0);
        Self {
            program,
            arguments: words,
            piped_input: None,
        }
    }

    pub fn arguments(&self) -> &[OsString] {
        &self.arguments
    }

    /// The options in their order, without the input.
    pub fn options(&self) -> impl Iterator<Item = JobOption<'_>> {
        let mut words = self.arguments.iter();
        std::iter::from_fn(move || {
            let word = words
                .find(|word| word.len() > 1 && word.as_bytes().starts_with(b"-"))?
                .as_bytes();
            let (name, value) = match (word, memchr::memchr(b'=', word)) {
                ([b'-', b'I' | b'O', _, ..], _) => word.split_at(2),
                (_, Some(equals)) => (&word[..equals], &word[equals + 1..]),
                _ if is_listed(WITH_SEPARATE_VALUE, OsStr::from_bytes(word)) => {
                    (word, words.next()?.as_bytes())
                }
                _ => (word, &b""[..]),
            };
            Some(JobOption {
                name: str::from_utf8(name).unwrap_or_default(),
                value: OsStr::from_bytes(value),
            })
        })
    }

    /// The value of the last option with this name.
    pub fn value(&self, name: &str) -> Option<&OsStr> {
        self.options()
            .filter(|option| option.name == name)
            .last()
            .map(|option| option.value)
    }

    fn is_clang(&self) -> bool {
        self.arguments
            .first()
            .is_some_and(|mode| is_listed("-cc1 -cc1as -fc1", mode))
    }

    /// The target part of the program's name, if the program is GNU as.
    pub fn gnu_assembler_prefix(&self) -> Option<&str> {
        assemble::link_prefix(Path::new(&self.program).file_name()?.to_str()?)
    }

    /// The option that says what the front end is to do.
    pub fn action(&self) -> Option<&str> {
        let is_action = |name: &&str| {
            [ACTIONS_WITH_CODE, ACTIONS_WITH_IR, OTHER_ACTIONS]
                .iter()
                .any(|list| is_listed(list, name))
        };
        self.options()
            .map(|option| option.name)
            .filter(is_action)
            .last()
    }

    pub fn kind(&self) -> Kind {
        if !self.is_clang() {
            return if self.gnu_assembler_prefix().is_some() {
                Kind::GnuAssemble
            } else {
                Kind::Other
            };
        }
        if self.arguments[0] == "-cc1as" {
            return Kind::Assemble;
        }
        let action = self.action().unwrap_or_default();
        if is_listed(ACTIONS_WITH_CODE, action) {
            Kind::Compile
        } else if is_listed(ACTIONS_WITH_IR, action) && self.value("-flto").is_some() {
            Kind::LinkTimeModule
        } else {
            Kind::Other
        }
    }

    /// What the driver calls the program in its messages, unless the program is clang.
    pub fn outside_tool(&self) -> Option<&'static str> {
        (!self.is_clang()).then(|| {
            if self.kind() == Kind::GnuAssemble {
                "assembler"
            } else {
                "linker"
            }
        })
    }

    fn output_position(&self) -> Option<usize> {
        self.arguments
            .windows(2)
            .rposition(|pair| pair[0] == "-o")
            .map(|position| position + 1)
    }

    pub fn output(&self) -> Option<&Path> {
        self.output_position()
            .map(|position| self.arguments[position].as_ref())
    }

    /// clang's own jobs end with their input, and GNU as gets it just after the output.
    fn input_position(&self) -> usize {
        let last = self.arguments.len().saturating_sub(1);
        self.output_position()
            .filter(|_| !self.is_clang())
            .map_or(last, |output| last.min(output + 1))
    }

    pub fn input(&self) -> &Path {
        self.arguments
            .get(self.input_position())
            .map_or(Path::new(""), Path::new)
    }

    /// The user's name for the input, which may by now be a temporary file.
    pub fn source_name(&self) -> String {
        let main_file = self
            .value("-main-file-name")
            .filter(|&name| Some(name) != self.input().file_name());
        match main_file.map_or(self.input(), Path::new) {
            path if path == "-" => "<stdin>".into(),
            path => path.display().to_string(),
        }
    }

    pub fn mentions(&self, file: &Path) -> bool {
        file != "-" && self.arguments.iter().any(|word| word == file)
    }

    pub fn with_output(mut self, output: &Path) -> Self {
        if let Some(position) = self.output_position() {
            self.arguments[position] = output.into();
        }
        self
    }

    /// Adds an option after all others, so that it overrides them.
    pub fn with(mut self, option: &str) -> Self {
        let position = self
            .output_position()
            .map_or(self.arguments.len(), |output| output - 1);
        self.arguments.insert(position, option.into());
        self
    }

    /// Removes the last word that is `option`.
    pub fn without(mut self, option: &str) -> Self {
        if let Some(position) = self.arguments.iter().rposition(|word| word == option) {
            self.arguments.remove(position);
        }
        self
    }

    /// The same job, except that it stops before the code generator, or if `is_raw` before the
    /// optimiser.
    pub fn writing_ir(&self, file: &Path, is_raw: bool) -> Self {
        let mut job = self.clone().with_output(file);
        if is_raw {
            job = job.with(NO_LLVM_PASSES);
        }
        let action = self.action().unwrap_or_default();
        if let Some(word) = job.arguments.iter_mut().rfind(|word| *word == action) {
            *word = WRITE_IR.into();
        }
        job
    }

    pub fn keep_piped_input(&mut self, folder: &Path) -> Outcome {
        if self.input() == "-" || is_pipe(self.input()) {
            let copy = folder.join("piped-input");
            files::write(Some(&copy), &files::read(files::unless_dash(self.input()))?)?;
            self.piped_input = Some(copy);
            let position = self.input_position();
            self.arguments[position] = "-".into();
        }
        Ok(())
    }

    pub fn read_input(&self) -> Result<files::Input, String> {
        let mut input = files::read(Some(self.piped_input.as_deref().unwrap_or(self.input())))?;
        input.name = self.source_name();
        Ok(input)
    }

    pub fn run(&self) -> Outcome {
        self.start(process::run)
    }

    pub fn hold(&self) -> Outcome<Held> {
        self.start(process::hold)
    }

    fn start<T>(&self, run: fn(&mut Command) -> Outcome<T>) -> Outcome<T> {
        process::with_arguments(&self.program, &self.arguments, |command| {
            if let Some(path) = &self.piped_input {
                command.stdin(
                    File::open(path)
                        .map_err(|error| format!("cannot read '{}': {error}", path.display()))?,
                );
            }
            run(command)
        })
    }
}

/// Shows the job as the driver does under `-v`.
impl fmt::Display for Job {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, " \"{}\"", self.program.display())?;
        self.arguments
            .iter()
            .try_for_each(|word| match word.to_string_lossy() {
                text if text.contains([' ', '"', '\\', '$']) => {
                    write!(
                        out,
                        " \"{}\"",
                        text.replace('\\', "\\\\")
                            .replace('"', "\\\"")
                            .replace('$', "\\$")
                    )
                }
                text => write!(out, " {text}"),
            })
    }
}
