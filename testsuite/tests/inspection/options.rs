//! The options that print, count and leave out passes.

use rcc_testsuite::{LIBRARIES, PLATFORMS, Platform, rcc, suite_path};

use crate::{example, rcc_in, refusal};

#[test]
fn passes_answer_to_the_names_of_llc() {
    let scratch = example();
    let listed = rcc().arg("-list-passes").run();
    let names = "machine-sink phi-node-elimination register-coalescer greedy removeredundantdebugvalues finalize-isel";
    for name in names.split(' ') {
        assert!(listed.contains(name), "{listed}");
        let text = rcc_in(
            &scratch,
            &format!("hello.ll -mtriple=x86_64-unknown-unknown -stop-after={name} -o -"),
        )
        .run();
        assert!(text.contains("name: @fibonacci"), "{text}");
    }
}

#[test]
fn a_wrong_name_lists_the_right_ones() {
    let scratch = example();
    for option in [
        "stop-after",
        "start-before",
        "run-pass",
        "print-after",
        "disable-pass",
        "debug-only",
    ] {
        assert!(
            refusal(rcc_in(&scratch, &format!("hello.ll -{option}=sink"))).contains("machine-sink")
        );
    }
    assert!(
        refusal(rcc_in(&scratch, "hello.ll -disable-pass=greedy")).contains("only these passes")
    );
    assert!(
        refusal(rcc_in(&scratch, "explain hello.ll --function fib"))
            .contains("defines: fibonacci, main")
    );
}

#[test]
fn dumps_show_the_chosen_passes_and_functions() {
    let options = "-print-before=greedy -print-after=legalize,greedy -filter-print-funcs=main";
    let dumps = rcc_in(&example(), &format!("hello.ll {options}"))
        .finish()
        .stderr;
    let headings: Vec<_> = dumps
        .lines()
        .filter_map(|line| line.strip_prefix("# *** IR Dump "))
        .collect();
    assert_eq!(
        headings,
        [
            "After legalize ***",
            "Before greedy ***",
            "After greedy ***"
        ]
    );
    assert!(
        dumps.contains("name: @main") && !dumps.contains("name: @fibonacci"),
        "{dumps}"
    );
}

#[test]
fn output_is_the_same_for_any_number_of_threads() {
    let module = LIBRARIES[0].module(Platform::host(), &["-O2"]);
    let options = [
        "-filetype=null",
        "-print-after=machine-sink",
        "-debug-only=register-coalescer,machine-sink",
        "-stats",
    ];
    let [one, many] = ["-j1", "-j8"].map(|threads| {
        rcc()
            .args(options)
            .arg(threads)
            .arg(&module)
            .finish()
            .stderr
    });
    assert!(one == many);
    assert!(
        one.lines()
            .any(|line| line.contains("machine-sink") && line.ends_with("- instructions sunk"))
    );
}

#[test]
fn any_optional_pass_can_be_left_out() {
    let scratch = example();
    let listed = rcc().arg("-list-passes").run();
    let optional = listed
        .lines()
        .filter_map(|line| Some(line.split_once(" optional ")?.0.trim()));
    let optional: Vec<_> = optional.collect();
    for platform in PLATFORMS {
        let module = scratch.path("sample.ll");
        let object = scratch.path("sample.o");
        platform
            .front_end()
            .arg("-O2")
            .arg(suite_path("machine-ir/sample.cpp"))
            .output(&module)
            .run();
        for passes in optional
            .iter()
            .map(|pass| pass.to_string())
            .chain([optional.join(",")])
        {
            let compiler = platform
                .rcc()
                .arg(format!("-disable-pass={passes}"))
                .arg(format!("-print-after={passes}"));
            compiler.arg(&module).output(&object).run_silently();
            let printed = platform
                .program(&platform.link(&[&object], &["-lstdc++"]))
                .run();
            assert_eq!(
                printed, "caught 7, total 245, scaled 367.5\n",
                "without {passes}"
            );
        }
    }
}

#[test]
fn selection_names_the_line_of_each_pattern() {
    let trace = rcc_in(&example(), "hello.ll -march=aarch64 -debug-only=isel")
        .finish()
        .stderr;
    let choice = trace
        .lines()
        .find(|line| line.ends_with(" ADDWrr") || line.ends_with(" ADDXrr"))
        .unwrap();
    let (file, line) = choice
        .split_whitespace()
        .nth(1)
        .unwrap()
        .split_once(':')
        .unwrap();
    let patterns = std::fs::read_to_string(suite_path("..").join(file)).unwrap();
    assert!(
        patterns
            .lines()
            .nth(line.parse::<usize>().unwrap() - 1)
            .unwrap()
            .contains("=>"),
        "{choice}"
    );
}

#[test]
fn live_intervals_are_shown_at_any_level() {
    for level in ["-O0", "-O2"] {
        let text = rcc_in(
            &example(),
            &format!("hello.ll {level} -print-live-intervals"),
        )
        .finish()
        .stderr;
        assert!(
            text.contains("INTERVALS of @fibonacci") && text.contains("B:0)"),
            "{text}"
        );
    }
}

#[test]
fn features_change_the_actions() {
    let popcount = |features| {
        let tables = rcc()
            .args(["-print-actions", "-march=x86-64", features])
            .run();
        tables.lines().any(|line| {
            line.trim_start().starts_with("PopCount") && line.contains("Legal: i32, i64")
        })
    };
    assert_eq!(
        [popcount("-mattr=+popcnt"), popcount("-mattr=-popcnt")],
        [true, false]
    );
}
