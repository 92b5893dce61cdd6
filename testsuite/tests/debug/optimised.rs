//! Optimised code under gdb, against the same program without optimisation.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rcc_testsuite::{PLATFORMS, Platform};

use crate::{Debuggee, debug, verify};

const PROGRAM: &str = "pressure.c";
/// The debugger must show at least this share of all values at all probes.
const MIN_SHARE: f64 = 0.5;
const OPTIMISED_OUT: &str = "<optimized out>";

/// Prints the variables of the caller at each call of `probe`. They are all assigned by then.
const AT_PROBES: &str = "break finished
while !$_caller_is(\"finished\", 0)
echo ---\\n
up-silently
info args
info locals
continue
end";

const AT_EACH_INSTRUCTION: &str = "delete
set print frame-arguments none
while !$_caller_is(\"finished\", 0)
echo ---\\n
backtrace
info args
info locals
stepi
end";

/// The variables at one stop. An inner one hides an outer one.
fn variables(stop: &str) -> BTreeMap<&str, &str> {
    let pairs = stop.lines().rev().filter_map(|line| line.split_once(" = "));
    pairs
        .filter(|(name, _)| {
            name.bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
        })
        .collect()
}

/// The fields of a struct, or a whole value.
fn parts(value: &str) -> impl Iterator<Item = &str> {
    value
        .trim_matches(['{', '}'])
        .split(", ")
        .map(|field| field.rsplit(" = ").next().unwrap())
}

fn probe(platform: Platform, program: &Path) -> String {
    debug(platform, program, "probe", AT_PROBES)
}

/// What the probes show without optimisation.
fn true_values(platform: Platform) -> String {
    probe(
        platform,
        &Debuggee::new(platform, PROGRAM, "-O0", &[]).by_llc(),
    )
}

/// Returns the share of the true values that are shown.
fn compare(shown: &str, truth: &str, what: &str) -> f64 {
    assert_eq!(
        shown.matches("---").count(),
        truth.matches("---").count(),
        "{what}: {shown}"
    );
    let mut known = 0;
    let mut all = 0;
    for (shown, truth) in shown.split("---").zip(truth.split("---")) {
        let shown_variables = variables(shown);
        for (name, value) in variables(truth) {
            all += parts(value).count();
            for (part, expected) in
                parts(shown_variables.get(name).unwrap_or(&OPTIMISED_OUT)).zip(parts(value))
            {
                assert!(
                    part == expected || part == OPTIMISED_OUT,
                    "{what}: {name} is wrong in{shown}but not in{truth}"
                );
                known += usize::from(part == expected);
            }
        }
    }
    assert!(all > 500, "{truth}");
    known as f64 / all as f64
}

#[test]
fn values_are_true_or_optimised_out_in_every_format() {
    let split = ["-split-dwarf-file=rest.dwo", "-split-dwarf-output=rest.dwo"];
    let builds: [(&str, &[&str]); 10] = [
        ("plain.o", &[]),
        ("text.s", &[]),
        (
            "old.o",
            &["-dwarf-version=4", "-compress-debug-sections=zlib"],
        ),
        ("old-text.s", &["-dwarf-version=4", "-function-sections"]),
        ("older.o", &["-dwarf-version=3"]),
        ("oldest-text.s", &["-dwarf-version=2"]),
        ("split.o", &split),
        ("old-split.o", &[split[0], split[1], "-dwarf-version=4"]),
        ("single.o", &["-split-dwarf-file=single.o"]),
        (
            "packed-split.o",
            &[split[0], split[1], "-compress-debug-sections=zstd"],
        ),
    ];
    for platform in PLATFORMS {
        let truth = true_values(platform);
        let debuggee = Debuggee::new(platform, PROGRAM, "-O2", &[]);
        for &(output, flags) in &builds[..if platform.is_host() { builds.len() } else { 2 }] {
            let program = debuggee.by_rcc(output, flags);
            let what = format!("{output} on {}", platform.name);
            if output.ends_with(".o") {
                verify(&debuggee.scratch.path(output));
            }
            let share = compare(&probe(platform, &program), &truth, &what);
            assert!(
                share >= MIN_SHARE,
                "{what} shows only {share} of the values"
            );
        }
    }
}

#[test]
fn values_are_true_or_optimised_out_after_our_own_optimiser() {
    for platform in PLATFORMS {
        let truth = true_values(platform);
        let debuggee = Debuggee::new(
            platform,
            PROGRAM,
            "-O2",
            &["-Xclang", "-disable-llvm-passes"],
        );
        let program = debuggee.by_rcc("rcc.o", &["-optimize-ir"]);
        verify(&debuggee.scratch.path("rcc.o"));
        let share = compare(&probe(platform, &program), &truth, platform.name);
        assert!(
            share >= MIN_SHARE,
            "{} shows only {share} of the values",
            platform.name
        );
    }
}

/// A label in inline assembly sends the module through text and rcc's assembler.
#[test]
fn values_survive_inline_assembly() {
    let platform = Platform::host();
    let truth = true_values(platform);
    let debuggee = Debuggee::new(
        platform,
        PROGRAM,
        "-O2",
        &["-DPADDING=\"1: .rept 9\\nnop\\n.endr\""],
    );
    let split = ["-split-dwarf-file=rest.dwo", "-split-dwarf-output=rest.dwo"];
    for flags in [&[][..], &split] {
        assert!(
            compare(
                &probe(platform, &debuggee.by_rcc("rcc.o", flags)),
                &truth,
                "assembled"
            ) >= MIN_SHARE
        );
    }
}

#[test]
fn every_instruction_unwinds_and_shows_only_values_that_variables_have() {
    for (platform, frames) in PLATFORMS
        .into_iter()
        .zip(["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
    {
        let plain = Debuggee::new(platform, PROGRAM, "-O0", &["-DROUNDS=1"]);
        let stepped = AT_EACH_INSTRUCTION
            .replace("stepi", "step")
            .replace("backtrace\n", "");
        let truth = debug(platform, &plain.by_llc(), "work", &stepped);
        let pairs = truth.split("---").flat_map(variables);
        let had: BTreeSet<_> = pairs
            .flat_map(|(name, value)| parts(value).map(move |part| (name, part)))
            .collect();

        let debuggee = Debuggee::new(platform, PROGRAM, "-O2", &["-DROUNDS=1", frames]);
        let transcript = debug(
            platform,
            &debuggee.by_rcc("rcc.o", &[]),
            "*work",
            AT_EACH_INSTRUCTION,
        );
        assert!(transcript.matches("---").count() > 150 && transcript.contains(" mix ("));
        for stop in transcript.split("---").skip(1) {
            let outermost = stop.lines().rfind(|line| line.starts_with('#')).unwrap();
            assert!(
                outermost.contains(" main (") && !stop.contains("??"),
                "{stop}"
            );
            // The struct in memory has arbitrary contents until it is filled.
            for (name, value) in variables(stop)
                .into_iter()
                .filter(|&(name, _)| name != "kept")
            {
                assert!(
                    parts(value).all(|it| it == OPTIMISED_OUT || had.contains(&(name, it))),
                    "{name} in{stop}"
                );
            }
        }
    }
}

#[test]
fn values_are_followed_through_the_x87_stack() {
    let platform = PLATFORMS[0];
    let plain = Debuggee::new(platform, "extended.c", "-O0", &[]);
    let by_line = AT_EACH_INSTRUCTION.replace("stepi", "step");
    let truth = debug(platform, &plain.by_llc(), "work", &by_line);
    let had: BTreeSet<_> = truth.split("---").flat_map(variables).collect();

    let debuggee = Debuggee::new(platform, "extended.c", "-O2", &["-fno-unroll-loops"]);
    // LLVM describes only 80 of a variable's 128 bits, and gdb then shows none of them.
    let module = std::fs::read_to_string(debuggee.module()).unwrap();
    std::fs::write(
        debuggee.module(),
        module.replace("DW_OP_LLVM_fragment, 0, 80", ""),
    )
    .unwrap();
    let program = debuggee.by_rcc("rcc.o", &[]);
    let transcript = debug(platform, &program, "*work", AT_EACH_INSTRUCTION);
    let mut shown = BTreeSet::new();
    for stop in transcript.split("---").skip(1) {
        for (name, value) in variables(stop)
            .into_iter()
            .filter(|(_, value)| *value != OPTIMISED_OUT)
        {
            assert!(had.contains(&(name, value)), "{name} in{stop}");
            shown.insert(name);
        }
    }
    for name in ["first", "second", "sum", "ratio", "rest", "total", "term"] {
        assert!(
            shown.contains(name),
            "{name} is never shown in {transcript}"
        );
    }
}

#[test]
fn inlined_frames_can_be_entered_and_finished() {
    let script = "delete\nbacktrace\nup\nfinish\nbacktrace";
    for platform in PLATFORMS {
        let debuggee = Debuggee::new(platform, PROGRAM, "-O2", &[]);
        let transcript = debug(
            platform,
            &debuggee.by_rcc("rcc.o", &[]),
            "probe if $_caller_is(\"mix\")",
            script,
        );
        let frames = transcript
            .lines()
            .filter(|line| line.starts_with('#'))
            .filter_map(|line| line.split_once(" ("));
        let names: Vec<_> = frames
            .map(|(start, _)| start.rsplit(' ').next().unwrap())
            .collect();
        assert_eq!(
            names,
            ["probe", "mix", "work", "main", "mix", "work", "main"],
            "{transcript}"
        );
    }
}

#[test]
fn a_variable_never_shows_what_another_has_put_in_its_slot() {
    let script = AT_PROBES
        .replace("info args\n", "output later\necho \\n\n")
        .replace("info locals\n", "");
    for platform in PLATFORMS {
        let debuggee = Debuggee::new(platform, "slots.c", "-O2", &[]);
        let transcript = debug(platform, &debuggee.by_rcc("rcc.o", &[]), "probe", &script);
        let shown: Vec<_> = transcript
            .split("---\n")
            .skip(1)
            .filter_map(|stop| stop.lines().next())
            .collect();
        assert_eq!(shown, [OPTIMISED_OUT, "{1, 2, 3, 4}"], "{transcript}");
    }
}
