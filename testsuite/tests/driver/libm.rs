//! A program that links without `-lm` when llc compiles it must do so when rcc does.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use rcc_testsuite::{LLC, PLATFORMS, Platform, Scratch, Tool};

/// The name of each intrinsic, that of its routine in libm, and its number of operands.
#[rustfmt::skip]
const FLOAT_RESULTS: &[(&str, &str, usize)] = &[
    ("sqrt", "sqrt", 1), ("fabs", "fabs", 1), ("floor", "floor", 1), ("ceil", "ceil", 1), ("trunc", "trunc", 1),
    ("rint", "rint", 1), ("nearbyint", "nearbyint", 1), ("round", "round", 1), ("roundeven", "roundeven", 1),
    ("copysign", "copysign", 2), ("minnum", "fmin", 2), ("maxnum", "fmax", 2), ("minimum", "", 2), ("maximum", "", 2),
    ("minimumnum", "", 2), ("maximumnum", "", 2), ("fma", "fma", 3), ("fmuladd", "", 3), ("canonicalize", "", 1),
];
const INTEGER_RESULTS: &[&str] = &["lround", "llround", "lrint", "llrint"];
const CONSTRAINED: &[&str] = &[
    "sqrt",
    "floor",
    "ceil",
    "trunc",
    "rint",
    "nearbyint",
    "round",
    "roundeven",
];

/// Each type, its suffix in the names of intrinsics, and that in the names of routines.
fn types(platform: Platform) -> Vec<(&'static str, &'static str, Option<&'static str>)> {
    let long_double = if platform.name == "x86_64" {
        ("x86_fp80", "f80", Some("l"))
    } else {
        ("fp128", "f128", Some("l"))
    };
    vec![
        ("half", "f16", None),
        ("float", "f32", Some("f")),
        ("double", "f64", Some("")),
        long_double,
        ("<4 x float>", "v4f32", None),
        ("<2 x double>", "v2f64", None),
    ]
}

/// A function for each way to ask for each operation.
fn module(platform: Platform) -> String {
    let mut text = String::new();
    let mut define = |name: String, result: &str, ty: &str, body: String| {
        let attributes = if body.contains("constrained") {
            "strictfp"
        } else {
            ""
        };
        let parameters = format!("{ty} %a, {ty} %b, {ty} %c, i32 %n");
        writeln!(
            text,
            "define {result} @use.{name}({parameters}) nounwind {attributes} {{\n{body}\nret {result} %r\n}}"
        )
        .unwrap();
    };
    let mut declarations = String::new();
    for (ty, suffix, letter) in types(platform) {
        for &(name, routine, count) in FLOAT_RESULTS {
            let arguments = ["%a", "%b", "%c"][..count]
                .iter()
                .map(|it| format!("{ty} {it}"))
                .collect::<Vec<_>>()
                .join(", ");
            // llc itself fails on these.
            if !(letter == Some("l") && name.contains("imum")) {
                define(
                    format!("{name}.{suffix}"),
                    ty,
                    ty,
                    format!("%r = call {ty} @llvm.{name}.{suffix}({arguments})"),
                );
            }
            if matches!(suffix, "f32" | "f64") {
                let constants = vec![format!("{ty} 2.5"); count].join(", ");
                define(
                    format!("constant.{name}.{suffix}"),
                    ty,
                    ty,
                    format!("%r = call {ty} @llvm.{name}.{suffix}({constants})"),
                );
            }
            if let Some(letter) = letter.filter(|_| !routine.is_empty()) {
                let body = format!("%r = call {ty} @{routine}{letter}({arguments}) memory(none)");
                define(format!("called.{routine}{letter}"), ty, ty, body);
                writeln!(
                    declarations,
                    "declare {ty} @{routine}{letter}({})",
                    vec![ty; count].join(", ")
                )
                .unwrap();
            }
        }
        for (name, operand) in [("half", 0.5), ("two", 2.0)]
            .into_iter()
            .filter(|_| matches!(suffix, "f32" | "f64"))
        {
            let body = format!("%r = call fast {ty} @llvm.pow.{suffix}({ty} %a, {ty} {operand:?})");
            define(format!("pow.{name}.{suffix}"), ty, ty, body);
        }
        if matches!(suffix, "f32" | "f64") {
            define(
                format!("frem.{suffix}"),
                ty,
                ty,
                format!("%r = frem {ty} %a, 4.0"),
            );
            define(
                format!("constant.frem.{suffix}"),
                ty,
                ty,
                format!("%r = frem {ty} 7.5, 3.0"),
            );
        }
        if letter.is_none() {
            continue;
        }
        for name in INTEGER_RESULTS {
            define(
                format!("{name}.{suffix}"),
                "i64",
                ty,
                format!("%r = call i64 @llvm.{name}.i64.{suffix}({ty} %a)"),
            );
            let mode = if name.ends_with("rint") {
                r#"metadata !"round.dynamic", "#
            } else {
                ""
            };
            let call = format!(
                r#"@llvm.experimental.constrained.{name}.i64.{suffix}({ty} %a, {mode}metadata !"fpexcept.strict")"#
            );
            define(
                format!("strict.{name}.{suffix}"),
                "i64",
                ty,
                format!("%r = call i64 {call} strictfp"),
            );
        }
        for name in CONSTRAINED {
            let mode = if matches!(*name, "sqrt" | "rint" | "nearbyint") {
                r#"metadata !"round.dynamic", "#
            } else {
                ""
            };
            let call = format!(
                r#"@llvm.experimental.constrained.{name}.{suffix}({ty} %a, {mode}metadata !"fpexcept.strict")"#
            );
            define(
                format!("strict.{name}.{suffix}"),
                ty,
                ty,
                format!("%r = call {ty} {call} strictfp"),
            );
        }
        define(
            format!("ldexp.{suffix}"),
            ty,
            ty,
            format!("%r = call {ty} @llvm.ldexp.{suffix}.i32({ty} %a, i32 %n)"),
        );
    }
    text + &declarations
}

/// The routines outside libgcc that each function of some assembly text calls.
fn calls(text: &str) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut calls = BTreeMap::<_, BTreeSet<_>>::new();
    let mut function = "";
    for line in text.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [label, ..] if label.starts_with("use.") => function = label,
            ["callq" | "jmp" | "bl" | "b", callee, ..] if !callee.starts_with(['.', '_']) => {
                calls
                    .entry(function)
                    .or_default()
                    .insert(callee.trim_end_matches("@PLT"));
            }
            _ => {}
        }
    }
    calls
}

#[test]
fn no_routine_is_called_where_llc_calls_none() {
    let [x86_64, aarch64] = PLATFORMS;
    let mut excess = Vec::new();
    for (platform, cpu) in [
        (x86_64, "x86-64"),
        (x86_64, "x86-64-v2"),
        (x86_64, "x86-64-v3"),
        (aarch64, "generic"),
    ] {
        let scratch = Scratch::default();
        let module = scratch.write("module.ll", module(platform));
        for level in ["-O0", "-O2"] {
            let [ours, theirs] = [platform.rcc(), Tool::new(LLC).arg(platform.triple_option())]
                .map(|tool| {
                    tool.args([level, &format!("-mcpu={cpu}"), "-o", "-"])
                        .arg(&module)
                        .run()
                });
            let ours = calls(&ours);
            let theirs = calls(&theirs);
            assert!(
                theirs.contains_key("use.ldexp.f64:"),
                "the calls in llc's text were not found"
            );
            let only_ours = ours
                .iter()
                .filter(|(function, _)| !theirs.contains_key(*function));
            excess.extend(
                only_ours
                    .map(|(function, callees)| format!("{cpu} {level} {function} {callees:?}")),
            );
        }
    }
    assert!(excess.is_empty(), "{}", excess.join("\n"));
}
