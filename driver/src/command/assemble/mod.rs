//! rcc as an assembler: `rcc as`, a link named like GNU as, or an input that ends in `.s`.

mod arguments;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rcc_assembler::{Assembled, Syntax};
use rcc_codegen::Definition;

use self::arguments::{Query, Warnings};
use super::report::{self, Failure, Outcome};
use super::{files, response};
use crate::settings::FileType;
use crate::targets;

pub use self::arguments::Arguments;

/// The release of GNU as whose language rcc follows. Build scripts decide by it which instructions
/// to use.
const COMPATIBLE_VERSION: &str = "2.40";

/// For a smaller source, clearing huge pages takes longer than they save.
const MIN_BYTES_FOR_HUGE_PAGES: usize = 1 << 17;

/// The target part of a program name such as `aarch64-linux-gnu-as`. It is empty for `as`, and None
/// if the name is not an assembler's.
pub fn link_prefix(program: &str) -> Option<&str> {
    match program {
        "as" | "gas" | "rcc-as" => Some(""),
        name => name.strip_suffix("-as"),
    }
}

pub fn is_assembly(input: Option<&Path>) -> bool {
    input
        .and_then(Path::extension)
        .is_some_and(|extension| extension == "s")
}

pub fn run(prefix: &str, words: impl Iterator<Item = OsString>) -> Outcome {
    finish(
        response::expand(words)
            .and_then(arguments::parse)
            .and_then(|mut arguments| {
                arguments.target.get_or_insert_with(|| prefix.into());
                if arguments.output.get_or_insert_with(|| "a.out".into()) == Path::new("-") {
                    return Err("the assembler cannot write to standard output".into());
                }
                execute(&arguments)
            }),
    )
}

/// Assembles a `.s` file that was given with llc's options.
pub fn run_as_llc(llc: &super::arguments::Arguments, input: Option<&Path>) -> Outcome {
    finish(targets::choose(&llc.settings, None).and_then(|target| {
        let output = match llc.file_type(false) {
            FileType::Obj => llc.output_of(input, false),
            FileType::Null => Some("/dev/null".into()),
            FileType::Asm => {
                return Err("the input is assembly text already; use -filetype=obj".into());
            }
        };
        let inputs = input.into_iter().map(PathBuf::from).collect();
        let options = llc.settings.assembler_options();
        execute(&Arguments {
            inputs,
            output,
            options,
            target: Some(target.name.into()),
            ..Arguments::default()
        })
    }))
}

fn finish(outcome: Result<bool, String>) -> Outcome {
    if outcome? {
        Ok(())
    } else {
        Err(Failure::silent(1))
    }
}

/// Picks the target. A cross compiler calls a plain `as` too, but with options that only its own
/// target has, so those can decide.
fn choose_target(arguments: &Arguments) -> Result<&'static Definition, String> {
    let name = arguments.target.as_deref().unwrap_or_default();
    let takes_options = |target: &&Definition| {
        let knows = |option: &String| {
            targets::syntax(target).is_ok_and(|mut syntax| syntax.option(option) != Ok(false))
        };
        arguments.target_options.iter().all(knows)
    };
    let named = targets::by_name(name)?;
    let others = targets::ALL.iter().copied().filter(|_| name.is_empty());
    Ok([named]
        .into_iter()
        .chain(others)
        .find(takes_options)
        .unwrap_or(named))
}

impl Arguments {
    /// Parses and checks the options for a launcher, which must know beforehand whether rcc accepts
    /// them.
    pub fn for_target(name: &str, words: Vec<OsString>) -> Result<Self, String> {
        let mut arguments = arguments::parse(words)?;
        let target = arguments.target.get_or_insert_with(|| name.into());
        arguments.options.system = targets::system(target);
        arguments.syntax()?;
        Ok(arguments)
    }

    fn syntax(&self) -> Result<Box<dyn Syntax>, String> {
        let mut syntax = targets::syntax(choose_target(self)?)?;
        for option in &self.target_options {
            if !syntax.option(option)? {
                return Err(format!("unknown option '{option}'; try 'rcc as --help'"));
            }
        }
        Ok(syntax)
    }

    /// Prints the version or the help if either is asked for. Returns whether that is all there is
    /// to do.
    pub fn answer_query(&self) -> Result<bool, String> {
        let version = env!("CARGO_PKG_VERSION");
        let architecture = choose_target(self)?.triple_names[0];
        // Build scripts read the words at the start of the first line, and its last number.
        let text = match self.query {
            Some(Query::Version) => format!(
                "GNU assembler (compatible; rcc {version}) {COMPATIBLE_VERSION}\nTarget: {architecture}-linux-gnu\n"
            ),
            Some(Query::Help) => arguments::HELP.to_owned(),
            None => {
                if self.prints_version {
                    report::print(&format!(
                        "GNU assembler version {COMPATIBLE_VERSION} ({architecture}-linux-gnu), compatible: rcc {version}\n"
                    ));
                }
                return Ok(false);
            }
        };
        files::write(None, text.as_bytes()).map(|()| true)
    }

    /// Writes the listing and the dependencies, if they are asked for.
    pub fn write_side_files(&self, assembled: &Assembled) -> Result<(), String> {
        if let Some(listing) = &assembled.listing {
            files::write(self.listing_file.as_deref(), listing.as_bytes())?;
        }
        self.write_dependencies(&assembled.included)
    }

    fn write_dependencies(&self, included: &[PathBuf]) -> Result<(), String> {
        let Some((path, output)) = self.dependency_file.as_ref().zip(self.output.as_ref()) else {
            return Ok(());
        };
        let names = self.inputs.iter().chain(included);
        let names: String = names
            .map(|name| format!(" {}", name.display().to_string().replace(' ', "\\ ")))
            .collect();
        files::write(
            Some(path),
            format!("{}:{names}\n", output.display()).as_bytes(),
        )
    }
}

/// Assembles `sources`, and returns the messages to show without printing them. There is no object
/// if any of them is fatal.
pub fn assemble(
    arguments: &Arguments,
    sources: &[(&str, &[u8])],
) -> Result<(Assembled, String), String> {
    let mut assembled =
        rcc_assembler::assemble(sources, &mut *arguments.syntax()?, &arguments.options);
    if arguments.warnings == Warnings::Fatal && !assembled.messages.is_empty() {
        assembled.object = None;
    }
    let shown = assembled
        .messages
        .iter()
        .filter(|message| message.is_error || arguments.warnings != Warnings::Hidden);
    let messages = shown.map(|message| format!("{message}\n")).collect();
    Ok((assembled, messages))
}

/// Does all that the arguments ask for. Returns whether it succeeded.
fn execute(arguments: &Arguments) -> Result<bool, String> {
    if arguments.answer_query()? {
        return Ok(true);
    }
    // A wrong option is reported before rcc waits for standard input.
    arguments.syntax()?;
    let inputs = read_inputs(arguments)?;
    if inputs.iter().map(|input| input.len()).sum::<usize>() < MIN_BYTES_FOR_HUGE_PAGES {
        // If the kernel refuses, that only costs time.
        let _ = rustix::thread::disable_transparent_huge_pages(true);
    }
    let sources: Vec<_> = inputs
        .iter()
        .map(|input| (input.name.as_str(), &input[..]))
        .collect();
    let (assembled, messages) = assemble(arguments, &sources)?;
    report::print(&messages);
    files::write(None, assembled.printed.as_bytes())?;
    let Some(object) = &assembled.object else {
        // An older object must not pass for the result of this run.
        let stale = arguments.output.iter().filter(|path| {
            path.symlink_metadata()
                .is_ok_and(|metadata| metadata.is_file())
        });
        for path in stale {
            drop(std::fs::remove_file(path));
        }
        return Ok(false);
    };
    arguments.write_side_files(&assembled)?;
    files::write(arguments.output.as_deref(), object).map(|()| true)
}

fn read_inputs(arguments: &Arguments) -> Result<Vec<files::Input>, String> {
    let output = arguments
        .output
        .as_ref()
        .and_then(|path| path.canonicalize().ok())
        .filter(|path| path.is_file());
    if let Some(input) = arguments
        .inputs
        .iter()
        .find(|input| output.is_some() && input.canonicalize().ok() == output)
    {
        return Err(format!(
            "'{}' is both the input and the output",
            input.display()
        ));
    }
    match &arguments.inputs[..] {
        [] => Ok(vec![files::read(None)?]),
        paths => paths
            .iter()
            .map(|path| files::read(files::unless_dash(path)))
            .collect(),
    }
}
