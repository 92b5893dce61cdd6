//! Each architecture, processor and extension must allow the rows and keywords that it allows in
//! GNU as.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rcc_aarch64::instructions::extensions::TABLE;
use rcc_aarch64::instructions::keywords::Names;
use rcc_aarch64::instructions::row;
use rcc_codegen::target::{Dialect, Reach};
use rcc_testsuite::{Scratch, Tool};

use crate::aarch64::{assemble, assemble_for, row_samples};
use crate::{External, scalable, text_section};

/// A statement for each keyword of a system instruction.
fn keyword_lines() -> Vec<String> {
    let forms = [
        (Names::ReadableRegister, "mrs x1, @"),
        (Names::WriteOnlyRegister, "msr @, x1"),
        (Names::StateBit, "msr @, #1"),
        (Names::DataCache, "dc @, x1"),
        (Names::Translation, "at @, x1"),
        (Names::Invalidation, "tlbi @, x1"),
        (Names::WholeInvalidation, "tlbi @"),
    ];
    let lines = |(names, form): (Names, &'static str)| {
        names.keywords().map(move |it| form.replace('@', it.name()))
    };
    forms.into_iter().flat_map(lines).collect()
}

/// A statement for each mnemonic with each set of extensions that its rows need.
fn row_lines() -> Vec<String> {
    let target = (rcc_aarch64::DEFINITION.configure)(&Default::default(), &mut Vec::new()).unwrap();
    let mut lines = BTreeMap::new();
    for (opcode, operands) in row_samples().into_iter().chain(scalable::samples()) {
        let key = (row(opcode).mnemonic, row(opcode).requirement);
        lines.entry(key).or_insert_with(|| {
            let mut text = String::new();
            target.print(
                opcode,
                &operands,
                Reach::Short,
                Dialect::Gnu,
                &External,
                &mut text,
            );
            text.trim().to_owned()
        });
    }
    lines.into_values().collect()
}

/// The numbers of the lines that GNU as refuses, and its object if there are none.
fn by_gnu_as(option: &str, text: &str) -> (BTreeSet<u32>, Option<Vec<u8>>) {
    let scratch = Scratch::default();
    let finished = Tool::new("aarch64-linux-gnu-as")
        .args([option, "-W"])
        .arg(scratch.write("lines.s", text))
        .output(&scratch.path("lines.o"))
        .attempt();
    let number = |line: &str| {
        line.split_once(": Error")?
            .0
            .rsplit(':')
            .next()?
            .parse()
            .ok()
    };
    let refused = finished.stderr.lines().filter_map(number).collect();
    (refused, std::fs::read(scratch.path("lines.o")).ok())
}

fn assert_same_refusals(option: &str, lines: &[String]) {
    let text = lines.join("\n") + "\n";
    let messages = assemble_for(option, &text).messages;
    let errors = messages.iter().filter(|message| message.is_error);
    let ours: BTreeSet<_> = errors.map(|message| message.line).collect();
    let theirs = by_gnu_as(option, &text).0;
    let differences: Vec<_> = ours
        .symmetric_difference(&theirs)
        .map(|&number| (&lines[number as usize - 1], ours.contains(&number)))
        .collect();
    assert!(
        differences.is_empty(),
        "with {option}, rcc refuses (true) or takes: {differences:?}"
    );
}

#[test]
fn keywords_have_the_values_that_gnu_as_gives_them() {
    let lines = keyword_lines();
    for option in ["-march=armv9.3-a+sme+memtag+rng+profile", "-march=armv8-r"] {
        let refused = by_gnu_as(option, &(lines.join("\n") + "\n")).0;
        let accepted = lines
            .iter()
            .zip(1..)
            .filter(|(_, number)| !refused.contains(number));
        let text: String = accepted.map(|(line, _)| format!("{line}\n")).collect();
        let theirs = by_gnu_as(option, &text).1.unwrap();
        let ours = assemble(&text).unwrap();
        let words = ours.chunks(4).zip(text_section(&theirs).chunks(4));
        assert!(words.len() > 900);
        for (line, (ours, theirs)) in text.lines().zip(words) {
            assert_eq!(ours, theirs, "{line}");
        }
    }
}

#[test]
fn options_allow_what_they_allow_in_gnu_as() {
    let lines = [row_lines(), keyword_lines()].concat();
    let names = TABLE.processors.iter().map(|(name, _)| *name);
    let processors = names.filter_map(|name| match name {
        _ if name.starts_with("v8") || name.starts_with("v9") => None,
        _ if name.starts_with("armv") => Some(format!("-march={name}")),
        _ => Some(format!("-mcpu={name}")),
    });
    let public = TABLE.extensions.iter().filter(|it| !it.is_internal);
    let added = public.map(|extension| format!("-march=armv8.2-a+{}", extension.name));
    let removed = ["fp", "simd", "fp16", "crypto", "sve", "pauth", "lse"];
    let removed = removed.map(|name| format!("-march=armv9.3-a+sme+sve2-sha3+no{name}"));
    let options: Vec<_> = processors.chain(added).chain(removed).collect();
    options
        .par_iter()
        .for_each(|option| assert_same_refusals(option, &lines));
}

#[test]
fn directives_allow_what_they_allow_in_gnu_as() {
    let directives = ".arch armv8.1-a | .arch_extension nolse | .arch armv8-a | .arch_extension rdm \
        | .cpu cortex-a55+nofp16 | .arch armv8-a + lse + nofp | .arch_extension | .arch armv8-a+dotprod";
    let probes = "cas w0, w1, [x2] | sqrdmlah s0, s1, s2 | fadd s0, s0, s0 | fadd h0, h0, h0 | mrs x0, pan \
        | udot v0.4s, v1.16b, v2.16b | crc32b w0, w0, w0";
    let mistakes = ".arch all | .arch armv8.9-a | .cpu armv8-a | .cpu v8a | .arch generic | .arch armv8-a+ \
        | .arch_extension jscvt | .arch_extension no | .arch armv8-a+nofp+lse";
    let statements = directives
        .split('|')
        .flat_map(|it| [it].into_iter().chain(probes.split('|')));
    assert_same_refusals("-EL", &statements.map(String::from).collect::<Vec<_>>());
    for mistake in mistakes.split('|') {
        assert!(assemble(mistake).is_err(), "{mistake}");
        assert_same_refusals("-EL", &[mistake.into()]);
    }
}

#[test]
fn an_error_names_what_is_missing() {
    let cases = [
        ("cas w0, w1, [x2]", "the extension `lse' --"),
        ("mrs x0, rndr", "the extension `rng' --"),
        (
            "udot v0.4s, v1.16b, v2.16b",
            "the extension `dotprod' and armv8.2-a --",
        ),
        ("fjcvtzs w0, d0", "the extension `jscvt' of armv8.3-a --"),
        ("ptrue p0.b", "the extension `sve' --"),
        ("smstart", "the extension `sme' --"),
        (
            "addg x0, x1, #later, #0; later = 16",
            "the extension `memtag' and armv8.5-a",
        ),
    ];
    for (statement, missing) in cases {
        let messages = assemble_for("-EL", statement).messages;
        assert!(messages[0].text.contains(missing), "{messages:?}");
    }
}
