//! GNU as's command line, as gcc and clang pass it.

use std::ffi::OsString;
use std::path::PathBuf;

use rcc_assembler::{ListingOptions, Options, StabsDialect};
use rcc_objwriter::Compression;

#[derive(Clone, Default)]
pub struct Arguments {
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub target: Option<String>,
    /// The options that only the target can know.
    pub target_options: Vec<String>,
    pub options: Options,
    pub dependency_file: Option<PathBuf>,
    pub warnings: Warnings,
    /// What the options say of a listing. It goes to `options` if `-a` asks for one.
    pub(super) listing: ListingOptions,
    pub(super) listing_letters: Option<String>,
    pub listing_file: Option<PathBuf>,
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
  --32, --x32, --64                 On x86, the kind of object [default: --64]
  -march=NAME[+EXTENSION...]        Accept only these instructions; on AArch64 also -mcpu
  -mbranches-within-32B-boundaries  On x86, pad so that no jump crosses 32 bytes or ends there
  -I FOLDER                         Where .include and .incbin look
  --defsym NAME=VALUE               Define a symbol
  -g, --gdwarf-2 ... --gdwarf-5     Describe a source that has no line table of its own
  --gstabs, --gstabs+               Describe it by stabs
  --gsframe                         Also write the unwind rules as .sframe
  --debug-prefix-map OLD=NEW        Rewrite paths in debug information
  --compress-debug-sections[=HOW]   none, zlib or zstd
  --noexecstack, --execstack        Say whether the stack must be executable
  --generate-missing-build-notes=yes  Say which code was assembled, unless the source does
  -a[cdghlmns][=FILE]               Print a listing: h with the high-level source, l the assembly,
                                    m macro expansions, s symbols, g the options; c without false
                                    conditionals, d without debug sections, n without pages
  --alternate                       Start as if with .altmacro
  --sectname-subst                  Let %S in a section's name stand for the current section's
  --MD FILE                         Write the dependencies for make
  -L, --keep-locals                 Keep .L labels in the symbol table
  --strip-local-absolute            Leave local constants out of it
  -W, --no-warn, --fatal-warnings   Hide warnings, or make them errors
  -v, --version, --help
";

/// The long options, which may be abbreviated, each with whether it needs a value.
const LONG_OPTIONS: &[(&str, bool)] = &[
    ("MD", true),
    ("alternate", false),
    ("compress-debug-sections", false),
    ("debug-prefix-map", true),
    ("defsym", true),
    ("elf-stt-common", true),
    ("execstack", false),
    ("fatal-warnings", false),
    ("gdwarf-2", false),
    ("gdwarf-3", false),
    ("gdwarf-4", false),
    ("gdwarf-5", false),
    ("gdwarf-cie-version", true),
    ("gdwarf2", false),
    ("gen-debug", false),
    ("generate-missing-build-notes", true),
    ("gsframe", false),
    ("gstabs", false),
    ("gstabs+", false),
    ("hash-size", true),
    ("help", false),
    ("keep-locals", false),
    ("listing-cont-lines", true),
    ("listing-lhs-width", true),
    ("listing-lhs-width2", true),
    ("listing-rhs-width", true),
    ("multibyte-handling", true),
    ("no-pad-sections", false),
    ("no-warn", false),
    ("nocompress-debug-sections", false),
    ("nocpp", false),
    ("noexecstack", false),
    ("reduce-memory-overheads", false),
    ("sectname-subst", false),
    ("size-check", true),
    ("strip-local-absolute", false),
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
    // A whole name comes before the longer ones that start with it.
    match (candidates.next(), candidates.next(), body.as_bytes()) {
        (Some(&(long, needs_value)), other, _) if other.is_none() || long == name => {
            Some((long, needs_value, value))
        }
        _ if word.starts_with("--") => None,
        (.., [b'o' | b'I', rest @ ..]) => {
            Some((&body[..1], true, (!rest.is_empty()).then(|| &body[1..])))
        }
        (
            ..,
            b"g" | b"v" | b"V" | b"W" | b"L" | b"w" | b"f" | b"k" | b"D" | b"J" | b"K" | b"X"
            | b"Qy" | b"Qn",
        ) => Some((body, false, None)),
        _ => None,
    }
}

/// If `word` is `-a`: its letters, and the file that it names.
fn as_listing_option(word: &str) -> Option<(&str, Option<&str>)> {
    let rest = word.strip_prefix("-a").or(word.strip_prefix("--a"))?;
    let (letters, file) = rest
        .split_once('=')
        .map_or((rest, None), |(a, b)| (a, Some(b)));
    let are_known = letters.chars().all(|letter| "cdghlmns".contains(letter));
    are_known.then_some((letters, file))
}

pub fn parse(words: Vec<OsString>) -> Result<Arguments, String> {
    let mut arguments = Arguments::default();
    let command = words.join(" ".as_ref());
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
        if let Some((letters, file)) = as_listing_option(text) {
            *arguments.listing_letters.get_or_insert_default() += letters;
            arguments.listing_file = file.map(PathBuf::from).or(arguments.listing_file);
            continue;
        }
        match identify(text) {
            Some((name, true, None)) => arguments.apply(
                name,
                words
                    .next()
                    .ok_or(format!("option '{text}' needs a value"))?,
            )?,
            Some((name, _, value)) => arguments.apply(name, value.unwrap_or_default().into())?,
            None => arguments.target_options.push(text.to_owned()),
        }
    }
    arguments.options.listing = arguments.wanted_listing(&command.to_string_lossy());
    Ok(arguments)
}

impl Arguments {
    fn wanted_listing(&self, command: &str) -> Option<ListingOptions> {
        let letters = self.listing_letters.as_ref()?;
        let is_default = !letters.contains(['h', 'l', 's']);
        let version = env!("CARGO_PKG_VERSION");
        let preface = format!(" rcc version {version}\n options passed\t: {command}\n\n");
        Some(ListingOptions {
            preface: if letters.contains('g') {
                preface
            } else {
                String::new()
            },
            has_assembly: is_default || letters.contains(['h', 'l']),
            has_high_level_source: is_default || letters.contains('h'),
            has_symbols: is_default || letters.contains('s'),
            has_expansions: letters.contains('m'),
            has_pages: !letters.contains('n'),
            omits_false_conditionals: letters.contains('c'),
            omits_debug_information: letters.contains('d'),
            ..self.listing.clone()
        })
    }

    fn apply(&mut self, name: &str, value: OsString) -> Result<(), String> {
        let options = &mut self.options;
        let text = value.to_string_lossy().into_owned();
        let pair = || {
            text.split_once('=')
                .ok_or(format!("option '--{name}' needs a value of the form A=B"))
        };
        let count = || {
            text.parse::<u16>()
                .map(usize::from)
                .map_err(|_| format!("option '--{name}' needs a number"))
        };
        let unsupported = || Err(format!("'--{name}={text}' is not supported"));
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
            "strip-local-absolute" => options.strips_local_constants = true,
            "gstabs" => options.stabs = Some(StabsDialect::Plain),
            "gstabs+" => options.stabs = Some(StabsDialect::Gnu),
            "gsframe" => options.stack_trace_table = true,
            "generate-missing-build-notes" if text != "yes" && text != "no" => {
                return unsupported();
            }
            "generate-missing-build-notes" => options.adds_missing_build_notes = text == "yes",
            "alternate" => options.has_alternate_macros = true,
            "sectname-subst" => options.substitutes_section_names = true,
            "elf-stt-common" if text != "no" => return unsupported(),
            "gdwarf-cie-version" if text != "1" => return unsupported(),
            "multibyte-handling" if text != "allow" => return unsupported(),
            "listing-lhs-width" => {
                self.listing.first_words = count()?;
                self.listing.further_words = self.listing.further_words.max(count()?);
            }
            "listing-lhs-width2" => self.listing.further_words = count()?,
            "listing-cont-lines" => self.listing.further_lines = count()?,
            "listing-rhs-width" => self.listing.text_width = count()?,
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
