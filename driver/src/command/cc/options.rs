//! The options of clang's jobs that reach its code generator or its assembler.
//!
//! Most options of `-cc1` act on the front end and the optimiser, and so are in the IR, where the
//! reader judges them. `TABLE` has all the others. It gives each the name that llc or GNU as has
//! for it, and rcc's own parser for that command line then honours or refuses it. An unknown option
//! of `-cc1as`, or one after `-mllvm`, is refused.

use std::ffi::{OsStr, OsString};

use rcc_assembler::LlvmTarget;

use self::Meaning::{Assembler, Elsewhere, Harmless, Llc, LlcWord, Refused};
use super::job::{Job, JobOption};
use crate::command::normalize::is_listed;
use crate::command::process::joined;
use crate::command::report::{Failure, Outcome};
use crate::command::{assemble, llvm_options, own_optimizer};
use crate::settings::{FileType, Settings};
use crate::targets;

#[derive(Clone, Copy)]
enum Meaning {
    /// It becomes this option of llc, with the same value.
    Llc(&'static str),
    /// It becomes this word of llc's command line.
    LlcWord(&'static str),
    /// It becomes this option of GNU as, with the same value. A module that needs one goes through
    /// assembly text.
    Assembler(&'static str),
    /// The code that runs the job reads it.
    Elsewhere,
    /// It changes only size, speed or comments, or asks for what happens anyway.
    Harmless,
    Refused,
}

/// A row is for an option with any value, or for one `NAME=VALUE`. The first row that fits counts.
const TABLE: &[(&str, Meaning)] = &[
    // The target
    ("-triple", Elsewhere),
    ("-target-cpu", Llc("-mcpu")),
    ("-target-feature", Elsewhere),
    ("-tune-cpu", Harmless),
    ("-target-abi=aapcs", Harmless),
    // The features that come with it say the same.
    ("-target-abi=aapcs-soft", Harmless),
    ("-target-abi", Llc("-target-abi")),
    ("-mcmodel", Llc("-code-model")),
    ("-mlarge-data-threshold", Llc("-large-data-threshold")),
    // The attributes of the functions say the same.
    ("-mfloat-abi", Harmless),
    ("-mrelocation-model", Llc("-relocation-model")),
    ("-mthread-model", Llc("-thread-model")),
    ("-meabi", Harmless),
    // The code
    ("-O", Elsewhere),
    ("-exception-model", Llc("-exception-model")),
    ("-femulated-tls", Llc("-emulated-tls")),
    ("-mtls-size", Llc("-tls-size")),
    ("-enable-tlsdesc", Llc("-enable-tlsdesc")),
    ("-falign-loops", Harmless),
    ("-ffp-contract", Harmless),
    ("-fveclib", Harmless),
    ("-mlimit-float-precision", Harmless),
    ("-fjmc", Refused),
    ("-fms-hotpatch", Refused),
    ("-fthinlto-index", Refused),
    ("-flto", Refused),
    // Sections
    ("-ffunction-sections", Llc("-function-sections")),
    ("-fdata-sections", Llc("-data-sections")),
    ("-fno-unique-section-names", Harmless),
    ("-fseparate-named-sections", Llc("-separate-named-sections")),
    ("-fno-use-init-array", Llc("-use-ctors")),
    (
        "-fno-zero-initialized-in-bss",
        Llc("-nozero-initialized-in-bss"),
    ),
    ("-fbasic-block-address-map", Llc("-basic-block-address-map")),
    ("-fbasic-block-sections=none", Harmless),
    ("-fbasic-block-sections", Llc("-basic-block-sections")),
    ("-funique-basic-block-section-names", Harmless),
    ("-fsplit-machine-functions", Llc("-split-machine-functions")),
    (
        "-fpartition-static-data-sections",
        Llc("-partition-static-data-sections"),
    ),
    ("-fstack-size-section", Llc("-stack-size-section")),
    (
        "-fexperimental-call-graph-section",
        Llc("-call-graph-section"),
    ),
    ("-faddrsig", Harmless),
    ("-fbinutils-version", Harmless),
    // Debug and unwind information
    ("-debug-info-kind", Elsewhere),
    ("-dwarf-version", Elsewhere),
    ("-fdebug-compilation-dir", Elsewhere),
    ("-fdebug-prefix-map", Elsewhere),
    // All else that this debugger needs is in the IR, or saves only space.
    ("-debugger-tuning=sce", LlcWord("-generate-arange-section")),
    ("-debugger-tuning", Llc("-debugger-tune")),
    ("-gdwarf32", Harmless),
    ("-gdwarf64", Llc("-dwarf64")),
    ("-gcall-site-info", Harmless),
    ("-gno-call-site-info", Harmless),
    ("-gstrict-dwarf", Refused),
    ("-dwarf-debug-producer", Harmless),
    ("-fforce-dwarf-frame", Llc("-force-dwarf-frame-section")),
    ("-femit-dwarf-unwind", Harmless),
    ("-split-dwarf-file", Llc("-split-dwarf-file")),
    ("-split-dwarf-output", Llc("-split-dwarf-output")),
    (
        "--compress-debug-sections=",
        LlcWord("-compress-debug-sections=zlib"),
    ),
    ("--compress-debug-sections", Llc("-compress-debug-sections")),
    ("-compress-debug-sections", Llc("-compress-debug-sections")),
    // The assembler
    ("-I=", Harmless),
    ("-I", Llc("-I")),
    ("--defsym", Assembler("--defsym")),
    ("-defsym", Assembler("--defsym")),
    ("--gsframe", Assembler("--gsframe")),
    ("-mrelax-relocations", Assembler("-mrelax-relocations")),
    ("-msave-temp-labels", Assembler("--keep-locals")),
    ("-msse2avx", Assembler("-msse2avx")),
    ("-massembler-fatal-warnings", Elsewhere),
    ("-massembler-no-warn", Elsewhere),
    ("-mnoexecstack", Elsewhere),
    ("--mrelax-relocations", Harmless),
    ("-mrelax-all", Harmless),
    ("-mmapsyms", Harmless),
    ("-mincremental-linker-compatible", Harmless),
    ("-no-integrated-as", Harmless),
    ("-fno-verbose-asm", Harmless),
    ("-fno-preserve-as-comments", Harmless),
    ("-fno-dwarf-directory-asm", Harmless),
    ("--crel", Refused),
    ("--output-asm-variant", Refused),
    // Files
    ("-o", Elsewhere),
    ("-filetype=obj", Elsewhere),
    ("-main-file-name", Elsewhere),
    ("-object-file-name", Harmless),
    ("-stack-usage-file", Elsewhere),
    ("-mdebug-pass", Refused),
    ("-working-directory", Refused),
];

/// How the options start, of the driver or of a job, whose work is done among LLVM's passes.
#[rustfmt::skip]
const WITH_LLVM_PASSES: [&str; 18] = [
    "--coverage", "-Rpass", "-coverage-", "-fcs-profile", "-fdebug-info-for-profiling", "-fembed-bitcode",
    "-fexperimental-sanitize", "-ffat-lto-objects", "-finstrument-function", "-fmemory-profile", "-fpass-plugin",
    "-fprofile-", "-fpseudo-probe", "-fsanitize=", "-fsanitize-coverage", "-fsave-optimization-record",
    "-ftest-coverage", "-opt-record-",
];

/// Whether rcc's optimiser takes the place of LLVM's, in a call or a job with these words.
pub fn skips_llvm_passes(words: &[OsString]) -> bool {
    let starts =
        |word: &OsString, start: &str| word.as_encoded_bytes().starts_with(start.as_bytes());
    // The back end makes the checks of kcfi.
    let needs_them = |word: &OsString| {
        word != "-fsanitize=kcfi" && WITH_LLVM_PASSES.iter().any(|start| starts(word, start))
    };
    let level = words.iter().rfind(|word| starts(word, "-O"));
    let steers_them =
        |[name, value]: &[OsString; 2]| name == "-mllvm" && llvm_options::is_for_optimizer(value);
    // flang has no way to leave its passes out.
    own_optimizer::is_wanted()
        && level.is_some_and(|level| level != "-O0")
        && !words.iter().any(|word| word == "-fc1" || needs_them(word))
        && !words.array_windows().any(steers_them)
}

/// What a job of the compiler asks of rcc.
pub struct Request {
    pub settings: Settings,
    /// The assembler's arguments, if only rcc's assembler can make the object as it is asked for.
    /// The settings then ask for text.
    pub assembler: Option<assemble::Arguments>,
}

fn meaning(option: JobOption) -> Option<Meaning> {
    let fits = |row: &str| match row.split_once('=') {
        Some((name, value)) => name == option.name && value == option.value,
        None => row == option.name,
    };
    TABLE
        .iter()
        .find(|(row, _)| fits(row))
        .map(|&(_, meaning)| meaning)
}

/// The option under another name.
fn renamed(name: &str, value: &OsStr) -> OsString {
    if value.is_empty() {
        name.into()
    } else {
        joined(&format!("{name}="), value)
    }
}

/// CMake takes a flag for unknown if the output has "option" and then "not supported", so the
/// message avoids those words.
fn refusal(JobOption { name, value }: JobOption) -> Failure {
    let spelling = if name == "-mllvm" {
        joined("-mllvm ", value)
    } else {
        renamed(name, value)
    };
    format!("rcc cannot honour {}", spelling.display()).into()
}

/// Parses the words that stand for a job's options. If that fails, the refusal names the option as
/// the job spells it.
fn parse<T>(
    words: &[(JobOption, OsString)],
    read: impl Fn(Vec<OsString>) -> Outcome<T>,
) -> Outcome<T> {
    read(words.iter().map(|(_, word)| word.clone()).collect()).map_err(|failure| {
        let culprit = words
            .iter()
            .find(|(_, word)| read(vec![word.clone()]).is_err());
        culprit.map_or(failure, |&(option, _)| refusal(option))
    })
}

fn triple(job: &Job) -> Outcome<String> {
    let triple = job
        .value("-triple")
        .unwrap_or_default()
        .display()
        .to_string();
    targets::by_name(&triple)?;
    Ok(triple)
}

fn features(job: &Job) -> String {
    let options = job.options().filter(|it| it.name == "-target-feature");
    let features: Vec<_> = options.map(|it| it.value.to_string_lossy()).collect();
    features.join(",")
}

pub fn for_compiler(job: &Job) -> Outcome<Request> {
    let mut request = after_llvm_passes(job)?;
    request.settings.optimize_ir = skips_llvm_passes(job.arguments());
    Ok(request)
}

/// The request for the IR that LLVM's optimiser leaves.
pub fn after_llvm_passes(job: &Job) -> Outcome<Request> {
    let triple = triple(job)?;
    let mut for_llc = Vec::new();
    let mut needs_assembler = false;
    for option in job.options() {
        match meaning(option) {
            Some(Llc(name)) => for_llc.push((option, renamed(name, option.value))),
            Some(LlcWord(word)) => for_llc.push((option, word.into())),
            Some(Assembler(_)) => needs_assembler = true,
            Some(Refused) => return Err(refusal(option)),
            None if option.name == "-mllvm" && !llvm_options::is_harmless(option.value) => {
                for_llc.push((option, option.value.to_owned()));
            }
            Some(Elsewhere | Harmless) | None => {}
        }
    }
    let mut settings = parse(&for_llc, llvm_options::settings)?;
    settings.default_features = Some(features(job));
    settings.stack_usage = job.value("-stack-usage-file").is_some();
    settings.mtriple = Some(triple);
    settings.no_emulated_tls = !settings.emulated_tls;
    settings.level = job
        .value("-O")
        .is_none_or(|level| level == "0")
        .then_some(0);

    let wants_object = job.action() == Some("-emit-obj");
    let assembler = (wants_object && needs_assembler)
        .then(|| assembler_arguments(job, false))
        .transpose()?;
    if wants_object && assembler.is_none() {
        settings.filetype = Some(FileType::Obj);
    } else {
        settings.filetype = Some(FileType::Asm);
        settings.assembles_own_text = wants_object;
        settings.split_dwarf_output = None;
        settings.compress_debug_sections = None;
    }
    Ok(Request {
        settings,
        assembler,
    })
}

pub fn for_assembler(job: &Job) -> Outcome<assemble::Arguments> {
    let mut arguments = assembler_arguments(job, true)?;
    let options = &mut arguments.options;
    if job.value("-debug-info-kind").is_some() {
        options.describe_source = job
            .value("-dwarf-version")
            .and_then(|version| version.to_str()?.parse().ok());
    }
    if let (Some(stated), Ok(actual)) = (
        job.value("-fdebug-compilation-dir"),
        std::env::current_dir(),
    ) && stated != actual
    {
        options.prefix_map.insert(
            0,
            (actual.display().to_string(), stated.display().to_string()),
        );
    }
    Ok(arguments)
}

/// The triple for the assembler, and the option that it needs for one of 32-bit x86.
fn assembler_target(job: &Job) -> Outcome<(String, Option<&'static str>)> {
    let stated = job.value("-triple").unwrap_or_default().to_string_lossy();
    let Some(("i386" | "i486" | "i586" | "i686", system)) = stated.split_once('-') else {
        return Ok((triple(job)?, None));
    };
    let (system, mode) = match system.strip_suffix("-code16") {
        Some(system) => (system, "--16"),
        None => (system, "--32"),
    };
    let wide = format!("x86_64-{system}");
    Ok(if targets::by_name(&wide).is_ok() {
        (wide, Some(mode))
    } else {
        (triple(job)?, None)
    })
}

/// `is_whole_job` is false if the job is the compiler's, whose other options are dealt with
/// already.
fn assembler_arguments(job: &Job, is_whole_job: bool) -> Outcome<assemble::Arguments> {
    let (triple, mode) = assembler_target(job)?;
    let mut words = Vec::new();
    for option in job.options().skip(1) {
        let JobOption { name, value } = option;
        let word = match (name, meaning(option)) {
            (_, Some(Assembler(name))) => renamed(name, value),
            (_, Some(Llc("-I"))) => joined("-I", value),
            ("--compress-debug-sections" | "-compress-debug-sections", _) => {
                renamed("--compress-debug-sections", value)
            }
            ("-fdebug-prefix-map", _) => renamed("--debug-prefix-map", value),
            ("-massembler-fatal-warnings", _) => "--fatal-warnings".into(),
            ("-massembler-no-warn", _) => "--no-warn".into(),
            ("-mnoexecstack", _) => "--noexecstack".into(),
            _ if !is_whole_job => continue,
            ("-mllvm", _) if value == "-x86-asm-syntax=intel" => "-msyntax=intel".into(),
            ("-mllvm", _) if value == "-x86-asm-syntax=att" || llvm_options::is_harmless(value) => {
                continue;
            }
            // Two of these are read below, and the source says how it may be linked.
            _ if is_listed("-target-cpu -mrelocation-model -split-dwarf-output", name) => continue,
            (_, Some(Elsewhere | Harmless)) => continue,
            _ => return Err(refusal(option)),
        };
        words.push((option, word));
    }
    let mut arguments = parse(&words, |words| {
        let words = mode.map(OsString::from).into_iter().chain(words);
        Ok(assemble::Arguments::for_target(&triple, words.collect())?)
    })?;
    arguments.options.llvm_target = Some(LlvmTarget {
        cpu: job
            .value("-target-cpu")
            .unwrap_or_default()
            .display()
            .to_string(),
        features: features(job),
    });
    arguments.options.splits_dwarf = job.value("-split-dwarf-output").is_some();
    Ok(arguments)
}
