//! The command line of rcc as llc.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{Command, FromArgMatches, Parser};

use super::files;
use super::inspection::Inspection;
use super::normalize::normalize;
use super::report::{Failure, Outcome};
use crate::settings::{FileType, Settings};
use crate::targets;

/// Compiles LLVM IR to an ELF object or to assembly text.
#[derive(Parser)]
#[command(name = "rcc", args_override_self = true, disable_version_flag = true)]
#[command(
    after_help = "As with llc, an option takes one dash or two, and @FILE reads arguments from a file."
)]
pub struct Arguments {
    /// Modules, as text or bitcode, and archives of them; standard input if absent or `-`
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The output; `-` is standard output, and a .a takes any number of inputs [default: the
    /// input's name with .s or .o]
    #[arg(short = 'o', value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The most threads to use [default: one for each core, or what make's or Cargo's jobserver
    /// allows]
    #[arg(short = 'j', value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    #[command(flatten)]
    pub settings: Settings,
    /// The file of -time-trace [default: the output's name with .time-trace added]
    #[arg(long, value_name = "FILE")]
    time_trace_file: Option<PathBuf>,
    /// Leave what takes less time out of the trace
    #[arg(long, value_name = "MICROSECONDS", default_value_t = 10)]
    pub time_trace_granularity: u64,
    /// Print the version and the targets
    #[arg(long)]
    pub version: bool,
    #[command(flatten)]
    pub inspection: Inspection,
}

/// Parses options in any of llc's spellings.
pub fn parse<Parsed: FromArgMatches>(
    command: Command,
    words: impl Iterator<Item = OsString>,
) -> Outcome<Parsed> {
    let words = normalize(words, |name| {
        let mut options = command.get_arguments();
        let option = options.find(|option| {
            option.get_long() == Some(name)
                || option
                    .get_short()
                    .is_some_and(|short| name.chars().eq([short]))
        });
        option
            .map(|option| option.get_action().takes_values())
            .or(matches!(name, "h" | "help").then_some(false))
    })?;
    parse_normalized(command, words)
}

/// Parses options in the usual spelling. A request for help is answered here, and ends the command.
pub fn parse_normalized<Parsed: FromArgMatches>(
    command: Command,
    words: Vec<OsString>,
) -> Outcome<Parsed> {
    let matches = command.no_binary_name(true).try_get_matches_from(words);
    match matches.and_then(|matches| Parsed::from_arg_matches(&matches)) {
        Ok(parsed) => Ok(parsed),
        Err(error) if error.kind() == ErrorKind::DisplayHelp => {
            files::write(None, error.to_string().as_bytes())?;
            Err(Failure::silent(0))
        }
        Err(error) => Err(error
            .to_string()
            .trim_start_matches("error: ")
            .trim_end()
            .into()),
    }
}

/// The text of `--version`. Build scripts search llc's text for the LLVM version and for both
/// headings, and GHC takes the first number of line 2.
pub fn version() -> String {
    let version = env!("CARGO_PKG_VERSION");
    let host = std::env::consts::ARCH;
    let names = targets::ALL
        .iter()
        .flat_map(|target| target.march_names.iter().map(|name| (name, target.name)));
    let registered: String = names
        .map(|(name, target)| format!("    {name:<8} - {target}\n"))
        .collect();
    format!(
        "rcc {version}, for the IR of\n  LLVM version 22.1.0\n  Default target: {host}-unknown-linux-gnu\n\n  \
         Registered Targets:\n{registered}"
    )
}

impl Arguments {
    /// The inputs, where None stands for standard input.
    pub fn inputs(&self) -> Vec<Option<PathBuf>> {
        if self.inputs.is_empty() {
            vec![None]
        } else {
            self.inputs
                .iter()
                .map(|path| files::unless_dash(path).map(Path::to_owned))
                .collect()
        }
    }

    pub fn trace_path(&self, output: Option<&Path>) -> PathBuf {
        let beside_output = || {
            output
                .unwrap_or(Path::new("out"))
                .with_added_extension("time-trace")
        };
        self.time_trace_file.clone().unwrap_or_else(beside_output)
    }

    /// The output for an input, where None stands for standard output.
    pub fn output_of(&self, input: Option<&Path>, is_archive: bool) -> Option<PathBuf> {
        if let Some(output) = &self.output {
            return files::unless_dash(output).map(Path::to_owned);
        }
        let extension = match self.file_type(false) {
            _ if self.settings.plan.saves() => "mir",
            FileType::Obj => "o",
            _ => "s",
        };
        input.map(|input| match input.extension() {
            _ if is_archive => input.with_extension("rcc.a"),
            Some(known)
                if ["ll", "bc", "mir"].iter().any(|it| known == *it) && known != extension =>
            {
                input.with_extension(extension)
            }
            _ => input.with_added_extension(extension),
        })
    }

    fn output_ends_in(&self, extensions: &[&str]) -> bool {
        let extension = self.output.as_deref().and_then(Path::extension);
        extension.is_some_and(|found| extensions.iter().any(|&extension| found == extension))
    }

    pub fn writes_archive(&self) -> bool {
        self.output_ends_in(&["a", "rlib"]) && !self.settings.wants_text()
    }

    pub fn file_type(&self, has_archive: bool) -> FileType {
        let needs_objects = has_archive || self.writes_archive() || self.output_ends_in(&["o"]);
        self.settings.filetype.unwrap_or(if needs_objects {
            FileType::Obj
        } else {
            FileType::Asm
        })
    }
}
