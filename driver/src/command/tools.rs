//! The subcommands, and the description of the whole command for help, completions and the manual.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;

use clap::{Command, CommandFactory, Subcommand, ValueHint};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::arguments::{self, Arguments};
use super::report::Outcome;
use super::{assemble, cargo, cc, census, explain, files, links, run};

#[derive(Subcommand)]
enum Tool {
    /// Run clang, with rcc as its back end
    ///
    /// Use it as CC="rcc cc clang" or CXX="rcc cc clang++", or give CMake
    /// -DCMAKE_C_COMPILER_LAUNCHER="rcc;cc". What rcc refuses goes to LLVM, with a line that says
    /// why. If RCC_FALLBACK is 0, a refusal is an error. If RCC_OPTIMIZE_IR is 1, rcc's optimiser takes
    /// the place of LLVM's.
    #[command(override_usage = "rcc cc CLANG [ARGUMENT]...")]
    Cc {
        /// clang and its arguments
        #[arg(value_name = "CLANG", required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
        words: Vec<OsString>,
    },
    /// Run Cargo, with rcc as rustc's back end
    ///
    /// For example, rcc cargo test --release. To make plain cargo do the same, set
    /// RUSTC_WRAPPER=rcc. What rcc refuses goes to LLVM, with a line that says why. If RCC_FALLBACK
    /// is 0, a refusal is an error. If RCC_OPTIMIZE_IR is 1, rcc's optimiser takes the place of
    /// LLVM's.
    #[command(
        arg_required_else_help = true,
        override_usage = "rcc cargo COMMAND [ARGUMENT]..."
    )]
    Cargo {
        /// Cargo's arguments
        #[arg(
            value_name = "COMMAND",
            trailing_var_arg = true,
            allow_hyphen_values = true
        )]
        words: Vec<OsString>,
    },
    /// List which objects rcc made, and which it did not
    Report {
        /// Objects, archives, programs and build folders
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
    },
    /// Compile, link and run a program
    ///
    /// The system's compiler for the target links it, and QEMU runs it if the host cannot. It gets
    /// the arguments that follow --, and its exit status is rcc's.
    #[command(
        args_override_self = true,
        override_usage = "rcc run [OPTIONS] INPUT... [-- ARGUMENT...]"
    )]
    Run(Box<run::Arguments>),
    /// Write a web page that shows a function after each pass
    #[command(args_override_self = true)]
    Explain(Box<explain::Arguments>),
    /// Assemble, with the command line of GNU as
    ///
    /// rcc as --help lists the options.
    #[command(override_usage = "rcc as [OPTIONS] [FILE]...")]
    As { files: Vec<PathBuf> },
    /// Make links through which rcc acts as llc, as and clang
    ///
    /// They are llc, as, rcc-clang and rcc-clang++, and the last three again with each target's
    /// triple in front.
    InstallLinks {
        /// Where to put them; it is created if need be
        #[arg(value_hint = ValueHint::DirPath)]
        folder: PathBuf,
    },
    /// Print the completion script for a shell
    Completions { shell: Shell },
    /// Print the manual page
    Man,
}

pub fn is_tool(word: &OsStr) -> bool {
    word.to_str().is_some_and(Tool::has_subcommand)
}

pub fn interface() -> Command {
    let plain = Arguments::command();
    let about = plain.get_about().cloned().unwrap_or_default();
    Tool::augment_subcommands(plain)
        .about(about)
        .args_conflicts_with_subcommands(true)
        .disable_help_subcommand(true)
}

fn interface_of(tool: &str) -> Command {
    interface()
        .find_subcommand(tool)
        .expect("it is one of the tools")
        .clone()
        .bin_name(format!("rcc {tool}"))
}

/// `words` start with the tool's name. Arguments for another program never pass through clap, which
/// would drop a `--`.
pub fn run(words: Vec<OsString>) -> Outcome {
    let is_program = |word: &OsString| !word.as_encoded_bytes().starts_with(b"-");
    match (words[0].to_str(), &words[1..]) {
        (Some("as"), rest) => return assemble::run("", rest.iter().cloned()),
        (Some("cc"), [clang, rest @ ..]) if is_program(clang) => return cc::run(clang, rest),
        (Some("cargo"), rest @ [first, ..]) if first != "-h" && first != "--help" => {
            return cargo::run(rest).map(drop);
        }
        (Some("run"), rest) => {
            let (own, others) = rest.split_at(
                rest.iter()
                    .position(|word| word == "--")
                    .unwrap_or(rest.len()),
            );
            return run::run(
                arguments::parse(interface_of("run"), own.iter().cloned())?,
                others.get(1..).unwrap_or_default(),
            )
            .map(drop);
        }
        (Some("explain"), rest) => {
            return explain::run(arguments::parse(
                interface_of("explain"),
                rest.iter().cloned(),
            )?);
        }
        _ => {}
    }
    let mut text = Vec::new();
    match arguments::parse_normalized(interface().bin_name("rcc"), words)? {
        Tool::InstallLinks { folder } => return links::install(&folder),
        Tool::Report { paths } => return census::run(&paths),
        Tool::Completions { shell } => {
            clap_complete::generate(shell, &mut interface(), "rcc", &mut text)
        }
        Tool::Man => write_manual(&mut text).map_err(|error| error.to_string())?,
        _ => return Err("the program to run must come first; try 'rcc --help'".into()),
    }
    Ok(files::write(None, &text)?)
}

/// Writes one manual page, with a section for each tool.
fn write_manual(text: &mut Vec<u8>) -> io::Result<()> {
    let manual = Man::new(Arguments::command()).source(concat!("rcc ", env!("CARGO_PKG_VERSION")));
    manual.render(text)?;
    let mut tools = Roff::new();
    tools.control("SH", ["COMMANDS"]);
    for tool in interface().get_subcommands_mut() {
        let usage = tool
            .clone()
            .bin_name(format!("rcc {}", tool.get_name()))
            .render_usage()
            .to_string();
        let about = tool
            .get_long_about()
            .or(tool.get_about())
            .map(ToString::to_string)
            .unwrap_or_default();
        tools
            .control("SS", [usage.trim_start_matches("Usage: ")])
            .text([roman(about)]);
    }
    tools.to_writer(text)
}
