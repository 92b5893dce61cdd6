//! The flags of clang that go straight to its back end, so that the IR does not record them.

use std::ffi::OsString;
use std::path::Path;

use clap::CommandFactory;

use super::command_line::{CommandLine, Goal, Input};
use crate::command::arguments::{self, Arguments};
use crate::command::process::joined;
use crate::command::report::Outcome;
use crate::settings::{Relocation, Settings};

/// Flags that rcc cannot honour, each with the flag that cancels it.
const REFUSED: [(&str, &str); 11] = [
    ("-fbasic-block-address-map", "-fno-basic-block-address-map"),
    ("-fbasic-block-sections", ""),
    ("-fembed-bitcode", ""),
    ("-femulated-tls", "-fno-emulated-tls"),
    ("-fno-use-init-array", "-fuse-init-array"),
    ("-fno-zero-initialized-in-bss", "-fzero-initialized-in-bss"),
    ("-fsplit-machine-functions", "-fno-split-machine-functions"),
    ("-fstack-size-section", "-fno-stack-size-section"),
    ("-fstack-usage", ""),
    ("-gdwarf-aranges", ""),
    ("-working-directory", ""),
];
/// How the options for the assembler start that ask for what rcc does anyway, or that concern only assembly files.
const HARMLESS_FOR_ASSEMBLER: [&str; 9] =
    ["--noexecstack", "--no-warn", "--gdwarf", "-W", "-g", "-march=", "-mcpu=", "-mbig-obj", "-mrelax-relocations=yes"];

/// The settings for `input`, whose files of debug information are named after `namesake`.
pub fn settings(line: &CommandLine, input: &Input, namesake: &Path) -> Outcome<Settings> {
    let is_on = |(on, off): &&(&str, &str)| line.switch(on, off).is_some_and(|value| !matches!(value, "none" | "off"));
    if let Some((flag, _)) = REFUSED.iter().find(is_on) {
        return Err(format!("option '{flag}' is not supported").into());
    }
    let level =
        line.flags.iter().rev().find_map(|flag| flag.strip_prefix("-O").filter(|level| !level.starts_with("bj")));
    let mut words: Vec<OsString> = vec![
        if level.is_none_or(|level| level == "0") { "-O0" } else { "-O2" }.into(),
        if line.goal == Goal::Assembly { "-filetype=asm" } else { "-filetype=obj" }.into(),
    ];
    for name in ["function-sections", "data-sections"] {
        words.extend(line.switch(&format!("-f{name}"), &format!("-fno-{name}")).map(|_| joined("-", name)));
    }
    words.extend(line.switch("-masm", "").map(|syntax| joined("-x86-asm-syntax=", syntax)));
    words.extend(line.flags.iter().filter_map(|flag| flag.strip_prefix("-I")).map(|folder| joined("-I=", folder)));
    words.extend(for_debugging(line, namesake));
    words.extend(for_assembler(line)?);
    let mut settings: Settings = arguments::parse(Arguments::command(), words.into_iter())?;
    // clang records its relocation model only in the modules that it makes itself.
    settings.relocation_model = match input.is_ir() {
        true => line.has(&["-fPIC", "-fpic"]).then_some(Relocation::Pic),
        false => Some(Relocation::AsModuleSays),
    };
    Ok(settings)
}

fn compression(format: &str) -> Option<OsString> {
    (format != "none").then(|| joined("-compress-debug-sections=", if format.is_empty() { "zlib" } else { format }))
}

fn for_debugging(line: &CommandLine, namesake: &Path) -> Vec<OsString> {
    let mut words =
        Vec::from_iter(line.switch("-gz", "").filter(|_| line.goal != Goal::Assembly).and_then(compression));
    let is_level = |rest: &&str| {
        matches!(*rest, "" | "0" | "1" | "2" | "3" | "lldb")
            || ["dwarf", "gdb", "line", "mlt"].iter().any(|start| rest.starts_with(start))
    };
    let level = line.flags.iter().rev().find_map(|flag| flag.strip_prefix("-g").filter(is_level));
    let splits = line.switch("-gsplit-dwarf", "-gno-split-dwarf").is_some_and(|mode| mode != "single");
    if splits && level.is_some_and(|level| !level.ends_with('0')) {
        let file = namesake.with_extension("dwo");
        words.push(joined("-split-dwarf-file=", &file));
        words.extend((line.goal != Goal::Assembly).then(|| joined("-split-dwarf-output=", &file)));
    }
    words
}

fn for_assembler(line: &CommandLine) -> Result<Vec<OsString>, String> {
    let mut options = line.flags.iter().filter_map(|flag| flag.strip_prefix("-Wa,")).flat_map(|list| list.split(','));
    let mut words = Vec::new();
    while let Some(option) = options.next() {
        if let Some(folder) = option.strip_prefix("-I") {
            words.push(joined("-I=", if folder.is_empty() { options.next().unwrap_or(".") } else { folder }));
        } else if let Some(format) = option.trim_start_matches('-').strip_prefix("compress-debug-sections") {
            words.extend(compression(format.trim_start_matches('=')));
        } else if !HARMLESS_FOR_ASSEMBLER.iter().any(|start| option.starts_with(start)) {
            return Err(format!("option '-Wa,{option}' is not supported"));
        }
    }
    Ok(words)
}
