//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{ArgAction, Args, CommandFactory, FromArgMatches, Parser, ValueEnum};
use rcc_codegen::{Options, RelocationModel};
use rcc_ir::{FramePointer, Module};

use crate::normalize::normalize;
use crate::targets;

pub enum Request {
    Compile(Box<Arguments>),
    /// The help or the version.
    Print(String),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FileType {
    Asm,
    Obj,
    Null,
}

#[derive(Clone, Copy, ValueEnum)]
enum Relocation {
    Static,
    Pic,
    DynamicNoPic,
}

#[derive(Clone, Copy, ValueEnum)]
enum FramePolicy {
    All,
    NonLeaf,
    None,
}

/// Compiles LLVM IR to an ELF object or to assembly text.
#[derive(Parser)]
#[command(name = "rcc", args_override_self = true, disable_version_flag = true)]
#[command(after_help = "As with llc, an option takes one dash or two, and @FILE reads arguments from a file.")]
pub struct Arguments {
    /// The module; standard input if absent or `-`
    input: Option<PathBuf>,
    /// The output; `-` is standard output [default: the input's name with .s or .o]
    #[arg(short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write [default: obj if the output ends in .o, else asm]
    #[arg(long, value_name = "TYPE")]
    filetype: Option<FileType>,
    /// 0 compiles fastest; 1, 2 and 3 optimise
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(0..=3))]
    level: u8,
    /// The most threads to use [default: one for each core]
    #[arg(short = 'j', value_name = "N")]
    pub threads: Option<NonZeroUsize>,

    /// The architecture, whatever the triple says; --version lists them
    #[arg(long, value_name = "NAME")]
    pub march: Option<String>,
    /// The triple, in place of the module's
    #[arg(long, value_name = "TRIPLE")]
    pub mtriple: Option<String>,
    /// The CPU for functions that name none
    #[arg(long, value_name = "CPU")]
    pub mcpu: Option<String>,
    /// Features to add to or remove from every function
    #[arg(long, value_name = "+A,-B")]
    pub mattr: Vec<String>,
    /// How the code may be linked [default: into a PIE, or a shared library if the module says PIC]
    #[arg(long, value_name = "MODEL")]
    relocation_model: Option<Relocation>,
    /// Which functions keep a frame pointer, besides those that ask for one
    #[arg(long, value_name = "WHICH")]
    frame_pointer: Option<FramePolicy>,
    /// The syntax of x86-64 assembly text
    #[arg(long, value_name = "SYNTAX", value_parser = ["att", "intel"])]
    x86_asm_syntax: Option<String>,
    /// Put each function in a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Put each variable in a section of its own
    #[arg(long)]
    data_sections: bool,

    /// Print each function after each pass
    #[arg(long)]
    print_after_all: bool,
    /// Print the time that each pass takes
    #[arg(long)]
    pub time_passes: bool,
    /// Check the machine code after each pass
    #[arg(long)]
    verify_machineinstrs: bool,
    /// Print the version and the targets
    #[arg(long)]
    version: bool,

    #[command(flatten)]
    _tolerated: Tolerated,
}

// Options of llc that are mere hints, or that ask for what happens anyway. Other values of them are refused.
#[derive(Args)]
#[group(skip)]
struct Tolerated {
    #[arg(long, hide = true, value_parser = ["small"])]
    code_model: Option<String>,
    #[arg(long, hide = true, value_parser = ["on", "fast"])]
    fp_contract: Option<String>,
    #[arg(long, hide = true, value_parser = ["default", "hard"])]
    float_abi: Option<String>,
    #[arg(long, hide = true, value_parser = ["default", "greedy", "basic", "fast", "pbqp"])]
    regalloc: Option<String>,
    #[arg(long, hide = true)]
    addrsig: bool,
    #[arg(long, hide = true)]
    asm_verbose: bool,
    #[arg(long, hide = true)]
    disable_verify: bool,
    #[arg(long, hide = true)]
    enable_tbaa: bool,
}

pub fn parse(words: impl Iterator<Item = OsString>) -> Result<Request, String> {
    let command = Arguments::command();
    let words = normalize(words, |name| {
        let mut options = command.get_arguments();
        let option = options.find(|option| {
            option.get_long() == Some(name) || option.get_short().is_some_and(|short| name.chars().eq([short]))
        });
        let is_help = matches!(name, "h" | "help");
        option.map(|option| !matches!(option.get_action(), ArgAction::SetTrue)).or(is_help.then_some(false))
    })?;
    let parsed = command.no_binary_name(true).try_get_matches_from(words);
    match parsed.and_then(|matches| Arguments::from_arg_matches(&matches)) {
        Ok(arguments) if arguments.version => Ok(Request::Print(version())),
        Ok(arguments) => Ok(Request::Compile(Box::new(arguments))),
        Err(error) if error.kind() == ErrorKind::DisplayHelp => Ok(Request::Print(error.to_string())),
        Err(error) => Err(error.to_string().trim_start_matches("error: ").trim_end().to_owned()),
    }
}

/// Build scripts search llc's text for the LLVM version and for both headings.
fn version() -> String {
    let (version, host) = (env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
    let names = targets::ALL.iter().flat_map(|target| target.march_names.iter().map(|name| (name, target.name)));
    let registered: String = names.map(|(name, target)| format!("    {name:<8} - {target}\n")).collect();
    format!(
        "rcc {version}, for the IR of LLVM version 22.1.0\n  Default target: {host}-unknown-linux-gnu\n\n  \
         Registered Targets:\n{registered}"
    )
}

fn unless_dash(path: &Path) -> Option<&Path> {
    (path.as_os_str() != "-").then_some(path)
}

impl Arguments {
    pub fn wants_intel_syntax(&self) -> bool {
        self.x86_asm_syntax.as_deref() == Some("intel") && self.file_type() == FileType::Asm
    }

    /// Nothing stands for standard input.
    pub fn input(&self) -> Option<&Path> {
        self.input.as_deref().and_then(unless_dash)
    }

    /// Nothing stands for standard output.
    pub fn output(&self) -> Option<PathBuf> {
        if let Some(output) = &self.output {
            return unless_dash(output).map(Path::to_owned);
        }
        let extension = if self.file_type() == FileType::Obj { "o" } else { "s" };
        self.input().map(|input| match input.extension() {
            Some(known) if known == "ll" || known == "bc" => input.with_extension(extension),
            _ => input.with_added_extension(extension),
        })
    }

    pub fn file_type(&self) -> FileType {
        let names_object = self.output.as_ref().is_some_and(|output| output.extension() == Some("o".as_ref()));
        self.filetype.unwrap_or(if names_object { FileType::Obj } else { FileType::Asm })
    }

    /// The frame pointer policy of a function whose attributes ask for `stated`.
    pub fn frame_pointer(&self, stated: FramePointer) -> FramePointer {
        match (self.frame_pointer, stated) {
            (Some(FramePolicy::All), _) => FramePointer::All,
            (Some(FramePolicy::NonLeaf), FramePointer::None) => FramePointer::NonLeaf,
            _ => stated,
        }
    }

    pub fn options(&self, module: &Module) -> Options {
        let relocation_model = match self.relocation_model {
            Some(Relocation::Static | Relocation::DynamicNoPic) => RelocationModel::Static,
            _ if module.is_pie => RelocationModel::Pie,
            None if !module.is_pic => RelocationModel::Pie,
            _ => RelocationModel::Pic,
        };
        Options {
            optimize: self.level > 0,
            relocation_model,
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            verify_machine_code: self.verify_machineinstrs,
            print_after_all: self.print_after_all,
            time_passes: self.time_passes,
        }
    }
}
