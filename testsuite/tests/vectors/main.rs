//! Runs each vector operation beside llc's build, and lists those that go lane by lane.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rcc_testsuite::trials::{Needs, Runner};
use rcc_testsuite::vectors::{self, Case};
use rcc_testsuite::{PLATFORMS, Platform, Scratch};

/// The processors of each platform, each with the width of its vectors.
const PROCESSORS: [&[(&str, u32)]; 2] = [
    &[
        ("x86-64", 128),
        ("x86-64-v2", 128),
        ("sandybridge", 256),
        ("x86-64-v3", 256),
        ("x86-64-v4", 256),
    ],
    &[("generic", 128)],
];
const UNROLLED: &str = "vector operations done lane by lane";

fn assert_results_are_right(platform: Platform, processors: &[(&str, u32)]) {
    let scratch = Scratch::default();
    let cases: Vec<_> = [128, 256]
        .into_iter()
        .flat_map(|it| [vectors::all(it), vectors::shuffles(it)])
        .flatten()
        .collect();
    let module = scratch.write("vectors.ll", vectors::module_of(&cases));
    let expected = Runner::new(platform, Needs::Nothing, &scratch).expected_of(&module);
    for (processor, _) in processors {
        let needs = if processor.ends_with("v4") {
            Needs::Avx512
        } else {
            Needs::Nothing
        };
        let runner = Runner::new(platform, needs, &scratch);
        for level in ["-O0", "-O2"] {
            let options = [
                level,
                "-filetype=obj",
                "-relocation-model=pic",
                &format!("-mcpu={processor}"),
            ];
            let differences = runner.differences(&module, &options, &expected);
            assert!(differences.is_empty(), "{}", differences.join("\n"));
        }
    }
}

#[test]
fn results_are_right_on_x86_64() {
    assert_results_are_right(PLATFORMS[0], PROCESSORS[0]);
}

#[test]
fn results_are_right_on_aarch64() {
    assert_results_are_right(PLATFORMS[1], PROCESSORS[1]);
}

fn is_any_unrolled(cases: &[Case], platform: Platform, processor: &str) -> bool {
    let scratch = Scratch::default();
    let module = scratch.write("cases.ll", vectors::module_of(cases));
    let options = ["-filetype=null", "-stats", &format!("-mcpu={processor}")];
    platform
        .rcc()
        .args(options)
        .arg(module)
        .finish()
        .stderr
        .contains(UNROLLED)
}

#[test]
fn only_the_listed_operations_go_lane_by_lane() {
    let mut list = String::new();
    for (platform, processors) in PLATFORMS.into_iter().zip(PROCESSORS) {
        for &(processor, width) in processors {
            assert!(!is_any_unrolled(
                &vectors::shuffles(width),
                platform,
                processor
            ));
            let mut cases = vectors::all(width);
            // The remainder that this one does without is counted too.
            cases.retain(|case| case.operation != "divisible");
            let unrolled: Vec<_> = cases
                .par_chunks(1)
                .filter(|case| is_any_unrolled(case, platform, processor))
                .flatten()
                .collect();
            let mut lanes = BTreeMap::<_, Vec<_>>::new();
            for case in unrolled {
                lanes
                    .entry(&case.operation)
                    .or_default()
                    .push(case.lanes.as_str());
            }
            list += &format!("{} {processor}\n", platform.name);
            for (operation, lanes) in lanes {
                list += &format!("    {operation}: {}\n", lanes.join(" "));
            }
        }
    }
    insta::assert_snapshot!("lane-by-lane", list);
}
