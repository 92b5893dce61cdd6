//! The user's call of the compiler, and the jobs that the driver makes of it.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

use super::job::{self, Job};
use crate::command::report::Outcome;
use crate::command::{process, response};

/// Programs that wrap a compiler, and that would try to cache or distribute even a mere query.
const ACCELERATORS: [&str; 5] = ["buildcache", "ccache", "distcc", "icecc", "sccache"];
/// If this variable is set, the driver logs each job as it starts it, in the file that `LOG_FILE`
/// names.
pub const LOG_SWITCH: &str = "CC_PRINT_OPTIONS";
pub const LOG_FILE: &str = "CC_PRINT_OPTIONS_FILE";

#[derive(Clone)]
pub struct Call {
    /// The compiler, after any programs that wrap it.
    programs: Vec<OsString>,
    pub arguments: Vec<OsString>,
    /// The arguments with response files expanded. Only the driver knows what they mean. So they
    /// serve only as hints, and for the few requests that concern the driver alone and leave no
    /// trace in its jobs.
    pub expanded: Vec<OsString>,
}

/// The driver's answer to `-###`.
pub enum JobList {
    Jobs {
        jobs: Vec<Job>,
        /// What the driver would print before it starts the jobs.
        messages: String,
    },
    /// The call is a query, or the driver rejects it.
    Nothing,
    NotClang,
}

fn file_name(word: &OsStr) -> std::borrow::Cow<'_, str> {
    Path::new(word)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
}

impl Call {
    pub fn new(first_word: &OsStr, other_words: &[OsString]) -> Self {
        let mut programs = vec![first_word.to_owned()];
        programs.extend_from_slice(other_words);
        let is_argument = |word: &OsString| {
            word.as_bytes().starts_with(b"-") || word.as_bytes().starts_with(b"@")
        };
        let is_compiler = |word: &OsString| {
            ["clang", "flang"]
                .iter()
                .any(|name| file_name(word).contains(name))
        };
        let first_option = programs
            .iter()
            .skip(1)
            .position(is_argument)
            .map_or(programs.len(), |position| position + 1);
        let compiler = programs[..first_option].iter().position(is_compiler);
        let arguments = programs.split_off(compiler.map_or(first_option, |position| position + 1));
        // The driver will report a file that cannot be read.
        let expanded = response::expand_regular_files(&arguments).unwrap_or_default();
        Self {
            programs,
            arguments,
            expanded,
        }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.programs[0]);
        command.args(&self.programs[1..]).args(&self.arguments);
        command
    }

    pub fn run(&self) -> Outcome {
        process::run(&mut self.command())
    }

    /// Whether the program is clang itself, and no script or link that leads to another.
    pub fn is_bare_driver(&self) -> bool {
        let [program] = &self.programs[..] else {
            return false;
        };
        let file =
            process::locate(program).filter(|file| file_name(file.as_os_str()).contains("clang"));
        let mut magic = [0; 4];
        file.is_some_and(|file| {
            File::open(file)
                .and_then(|mut file| file.read_exact(&mut magic))
                .is_ok()
        }) && magic == *b"\x7fELF"
    }

    /// The compiler alone, without its arguments.
    fn driver(&self) -> Command {
        let is_accelerator = |word: &&OsString| ACCELERATORS.contains(&&*file_name(word));
        let skipped = self
            .programs
            .iter()
            .take_while(is_accelerator)
            .count()
            .min(self.programs.len() - 1);
        let mut command = Command::new(&self.programs[skipped]);
        // ccache and distcc may also hide behind the compiler's own name.
        command
            .args(&self.programs[skipped + 1..])
            .env("CCACHE_DISABLE", "1")
            .env("DISTCC_HOSTS", "localhost");
        command
    }

    /// The driver's name, as its messages show it.
    pub fn driver_name(&self) -> String {
        file_name(&self.programs[self.programs.len() - 1]).into_owned()
    }

    fn has(&self, word: &str) -> bool {
        self.expanded.iter().any(|argument| argument == word)
    }

    pub fn is_verbose(&self) -> bool {
        self.has("-v") || self.has("--verbose")
    }

    /// Whether arguments come from a pipe, which only the first driver to start can read.
    pub fn reads_pipe(&self) -> bool {
        self.expanded
            .iter()
            .filter_map(|word| response::path_in(word))
            .any(job::is_pipe)
    }

    /// Asks the driver which jobs it would run. The temporary files that they name lie in `folder`.
    pub fn list_jobs(&self, folder: &Path) -> Outcome<JobList> {
        if self.has("-###") || self.has("-fdriver-only") {
            return Ok(JobList::Nothing);
        }
        let answer = process::hold(
            self.driver()
                .arg("-###")
                .args(&self.arguments)
                .env("TMPDIR", folder),
        )?;
        let (jobs, text) = job::parse(&answer.errors);
        // Before version 17, clang lists jobs and succeeds even after an error.
        if !answer.has_succeeded()
            || text.is_empty()
            || text.lines().any(|line| is_message(line, "error: "))
        {
            return Ok(JobList::Nothing);
        }
        if !text.contains("\nInstalledDir: ") {
            return Ok(JobList::NotClang);
        }
        // The other lines describe the compiler, as with -v.
        let is_shown = |line: &&str| {
            self.is_verbose() || is_message(line, "warning: ") || is_message(line, "note: ")
        };
        let messages = text.split_inclusive('\n').filter(is_shown).collect();
        Ok(JobList::Jobs { jobs, messages })
    }

    /// Writes the entries of `-MJ`. The driver writes them while it makes the jobs, but not under
    /// `-###`. So it gets the call as it is, with a log that cannot be opened, which stops it
    /// before the first job.
    pub fn write_compilation_database(&self) -> Outcome {
        if self
            .expanded
            .iter()
            .any(|word| asks_for_compilation_database(word))
        {
            let mut driver = self.driver();
            process::hold(
                driver
                    .args(&self.arguments)
                    .env(LOG_SWITCH, "1")
                    .env(LOG_FILE, "/")
                    .stdin(Stdio::null()),
            )?;
        }
        Ok(())
    }
}

pub fn asks_for_compilation_database(word: &OsStr) -> bool {
    word.as_bytes().starts_with(b"-MJ") || word == "-gen-cdb-fragment-path"
}

/// Whether a line is `PROGRAM: SEVERITY: …`, with or without colours.
fn is_message(line: &str, severity: &str) -> bool {
    line.split_once(severity)
        .is_some_and(|(start, _)| start.trim_end_matches("fatal ").matches(' ').count() <= 1)
}
