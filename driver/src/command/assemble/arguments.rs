//! GNU as's command line, as gcc and clang pass it.

use std::ffi::OsString;
use std::path::PathBuf;

use rcc_assembler::Options;
use rcc_objwriter::Compression;

#[derive(Default)]
pub struct Arguments {
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub target: Option<String>,
    /// The options that only the target can know.
    pub target_options: Vec<String>,
    pub options: Options,
    pub dependency_file: Option<PathBuf>,
    pub warnings: Warnings,
    pub wants_listing: bool,
    pub prints_version: bool,
    pub query: Option<Query>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Warnings {
    Hidden,
    #[default]
    Shown,
    Fatal,
}

#[derive(Clone, Copy)]
pub enum Query {
    Version,
    Help,
}

pub const HELP: &str = "\
Assembles GNU assembler source to an ELF object

Usage: rcc as [OPTIONS] [FILE]...    (or a link named `as` or `TARGET-linux-gnu-as`)

Options:
  -o FILE                           The output [default: a.out]
  --target=ARCHITECTURE             x86_64 or aarch64 [default: from the link's name, else the host's]
  -I FOLDER                         Where .include and .incbin look
  --defsym NAME=VALUE               Define a symbol
  -g, --gdwarf-2 ... --gdwarf-5     Describe a source that has no line table of its own
  --debug-prefix-map OLD=NEW        Rewrite paths in debug information
  --compress-debug-sections[=HOW]   none, zlib or zstd
  --noexecstack, --execstack        Say whether the stack must be executable
  --MD FILE                         Write the dependencies for make
  -L, --keep-locals                 Keep .L labels in the symbol table
  -W, --no-warn, --fatal-warnings   Hide warnings, or make them errors
  -v, --version, --help
";

/// The long options, which may be abbreviated, each with whether it needs a value.
const LONG_OPTIONS: [(&str, bool); 26] = [
    ("MD", true),
    ("compress-debug-sections", false),
    ("debug-prefix-map", true),
    ("defsym", true),
    ("execstack", false),
    ("fatal-warnings", false),
    ("gdwarf-2", false),
    ("gdwarf-3", false),
    ("gdwarf-4", false),
    ("gdwarf-5", false),
    ("gdwarf2", false),
    ("gen-debug", false),
    ("hash-size", true),
    ("help", false),
    ("keep-locals", false),
    ("no-pad-sections", false),
    ("no-warn", false),
    ("nocompress-debug-sections", false),
    ("noexecstack", false),
    ("reduce-memory-overheads", false),
    ("size-check", true),
    ("target", true),
    ("traditional-format", false),
    ("verbose", false),
    ("version", false),
    ("warn", false),
];

/// The full name of an option, whether it needs a value, and any value attached to it.
fn identify(word: &str) -> Option<(&str, bool, Option<&str>)> {
    let body = word.strip_prefix("--").unwrap_or(&word[1..]);
    let (name, value) = body
        .split_once('=')
        .map_or((body, None), |(name, value)| (name, Some(value)));
    let mut candidates = LONG_OPTIONS
        .iter()
        .filter(|(long, _)| name.len() > 1 && long.starts_with(name));
    match (candidates.next(), candidates.next(), body.as_bytes()) {
        (Some(&(long, needs_value)), None, _) => Some((long, needs_value, value)),
        _ if word.starts_with("--") => None,
        (.., [b'o' | b'I', rest @ ..]) => {
            Some((&body[..1], true, (!rest.is_empty()).then(|| &body[1..])))
        }
        (.., b"g" | b"v" | b"V" | b"W" | b"L" | b"w" | b"f" | b"k" | b"Qy" | b"Qn") => {
            Some((body, false, None))
        }
        _ => None,
    }
}

/// Whether `word` is `-a`, with any of its letters and perhaps a file.
fn is_listing_option(word: &str) -> bool {
    let letters = word
        .strip_prefix("-a")
        .and_then(|rest| rest.split('=').next());
    letters.is_some_and(|letters| letters.chars().all(|letter| "cdghlmns".contains(letter)))
}

pub fn parse(words: Vec<OsString>) -> Result<Arguments, String> {
    let mut arguments = Arguments::default();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let Some(text) = word
            .to_str()
            .filter(|text| text.starts_with('-') && !matches!(*text, "-" | "--"))
        else {
            arguments.inputs.push(if word == "--" {
                "-".into()
            } else {
                word.into()
            });
            continue;
        };
        match identify(text) {
            Some((name, true, None)) => arguments.apply(
                name,
                words
                    .next()
                    .ok_or(format!("option '{text}' needs a value"))?,
            )?,
            Some((name, _, value)) => arguments.apply(name, value.unwrap_or_default().into())?,
            None if is_listing_option(text) => arguments.wants_listing = true,
            None => arguments.target_options.push(text.to_owned()),
        }
    }
    Ok(arguments)
}

impl Arguments {
    fn apply(&mut self, name: &str, value: OsString) -> Result<(), String> {
        let options = &mut self.options;
        let text = value.to_string_lossy().into_owned();
        let pair = || {
            text.split_once('=')
                .ok_or(format!("option '--{name}' needs a value of the form A=B"))
        };
        match name {
            "o" => self.output = Some(value.into()),
            "I" => options.include_folders.push(value.into()),
            "MD" => self.dependency_file = Some(value.into()),
            "target" => self.target = Some(text),
            "defsym" => options
                .definitions
                .push((pair()?.0.into(), parse_number(pair()?.1)?)),
            "debug-prefix-map" => options
                .prefix_map
                .push((pair()?.0.into(), pair()?.1.into())),
            "g" | "gen-debug" => options.describe_source = options.describe_source.or(Some(3)),
            "gdwarf2" | "gdwarf-2" | "gdwarf-3" | "gdwarf-4" | "gdwarf-5" => {
                options.describe_source = name[name.len() - 1..].parse().ok()
            }
            "compress-debug-sections" => options.compression = parse_compression(&text)?,
            "nocompress-debug-sections" => options.compression = None,
            "execstack" | "noexecstack" => options.executable_stack = Some(name == "execstack"),
            "L" | "keep-locals" => options.keep_temporaries = true,
            "W" | "no-warn" => self.warnings = Warnings::Hidden,
            "warn" => self.warnings = Warnings::Shown,
            "fatal-warnings" => self.warnings = Warnings::Fatal,
            "v" | "V" | "verbose" => self.prints_version = true,
            "version" => self.query = Some(Query::Version),
            "help" => self.query = Some(Query::Help),
            // The other options tune GNU as's own workings, or ask for what rcc does anyway.
            _ => {}
        }
        Ok(())
    }
}

fn parse_number(text: &str) -> Result<i64, String> {
    let parsed = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).map(|bits| bits as i64),
        None if text.starts_with('0') => i64::from_str_radix(text, 8),
        None => text.parse(),
    };
    parsed.map_err(|_| format!("'{text}' is not a number"))
}

fn parse_compression(text: &str) -> Result<Option<Compression>, String> {
    match text {
        "none" => Ok(None),
        "" | "zlib" | "zlib-gabi" => Ok(Some(Compression::Zlib)),
        "zstd" => Ok(Some(Compression::Zstd)),
        _ => Err(format!("the compression '{text}' is not supported")),
    }
}
