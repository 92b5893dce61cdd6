//! Shapes with very many live values, edges or members. Each is a function that
//! `testsuite/tests/growth/` can run.
//!
//! `@f` reads values from the cells of `%in` and writes them to those of `%out`. The number at
//! `%key` decides which branches it takes.

use std::fmt::Write;

use super::{put, scatter};

const HEAD: &str =
    "define void @f(ptr %in, ptr %out, ptr %key) personality ptr @__gcc_personality_v0 {\nentry:";
const DECLARATIONS: &str =
    "declare i32 @__gcc_personality_v0(...)\ndeclare i64 @source()\ndeclare void @list(i64, ...)";
const EXCEPTION: &str = "{ptr, i32}";

/// The type of value `n`. The types cycle through the kinds of register.
fn type_of(n: usize) -> &'static str {
    ["i64", "double", "i64", "<4 x i32>"][n % 4]
}

fn begin(out: &mut String) {
    put!(out, "{DECLARATIONS}\n{HEAD}");
}

fn load_values(out: &mut String, size: usize) {
    for n in 0..size {
        put!(out, "%from{n} = getelementptr i128, ptr %in, i64 {n}");
        put!(out, "%v{n} = load volatile {}, ptr %from{n}", type_of(n));
    }
}

/// `place` tells several stores of one value apart.
fn store_value(out: &mut String, n: usize, place: &str) {
    put!(out, "%{place}{n} = getelementptr i128, ptr %out, i64 {n}");
    put!(out, "store volatile {} %v{n}, ptr %{place}{n}", type_of(n));
}

fn store_values_and_return(out: &mut String, size: usize) {
    for n in 0..size {
        store_value(out, n, "to");
    }
    put!(out, "ret void\n}}");
}

/// Goes to the block `side` of this number if that is the key, and otherwise to `join`.
fn branch_on_key(out: &mut String, n: usize) {
    put!(
        out,
        "%key{n} = load volatile i64, ptr %key\n%c{n} = icmp eq i64 %key{n}, {n}"
    );
    put!(out, "br i1 %c{n}, label %side{n}, label %join{n}");
}

fn joined(size: usize, item: impl Fn(usize) -> String) -> String {
    (0..size).map(item).collect::<Vec<_>>().join(", ")
}

pub fn values_used_in_exits(out: &mut String, size: usize) {
    begin(out);
    load_values(out, size);
    for n in 0..size {
        branch_on_key(out, n);
        put!(out, "side{n}:");
        store_value(out, n, "to");
        put!(out, "ret void\njoin{n}:");
    }
    put!(out, "ret void\n}}");
}

pub fn live_across_branches(out: &mut String, size: usize) {
    begin(out);
    load_values(out, size);
    for n in 0..size {
        branch_on_key(out, n);
        put!(
            out,
            "side{n}:\ncall void @effect(i64 {n})\nbr label %join{n}\njoin{n}:"
        );
    }
    store_values_and_return(out, size);
}

/// The values are last mentioned early in a cycle with two entries, and later values must not take
/// their slots.
pub fn live_around_a_cycle(out: &mut String, size: usize) {
    begin(out);
    load_values(out, size);
    put!(
        out,
        "%first = load i64, ptr %key\n%skips = trunc i64 %first to i1"
    );
    put!(
        out,
        "br i1 %skips, label %middle, label %top\ntop:\n%trips = phi i64 [0, %entry], [%next, %join{}]",
        size - 1
    );
    for n in 0..size {
        store_value(out, n, "to");
    }
    put!(
        out,
        "br label %middle\nmiddle:\n%done = phi i64 [0, %entry], [%trips, %top]"
    );
    for n in 0..size {
        put!(out, "%w{n} = call i64 @source()");
    }
    for n in 0..size {
        branch_on_key(out, n);
        put!(
            out,
            "side{n}:\ncall void @effect(i64 %w{n})\nbr label %join{n}\njoin{n}:"
        );
    }
    put!(
        out,
        "%next = add i64 %done, 1\n%again = icmp ult i64 %next, 3\nbr i1 %again, label %top, label %exit"
    );
    put!(out, "exit:\nret void\n}}");
}

pub fn live_across_calls(out: &mut String, size: usize) {
    begin(out);
    load_values(out, size);
    for n in 0..size {
        put!(out, "call void @effect(i64 {n})");
    }
    store_values_and_return(out, size);
}

/// The invokes share a landing pad, which needs all the values.
pub fn live_across_invokes(out: &mut String, size: usize) {
    begin(out);
    load_values(out, size);
    put!(out, "br label %try0");
    for n in 0..size {
        put!(
            out,
            "try{n}:\n%r{n} = invoke i64 @source() to label %try{} unwind label %pad",
            n + 1
        )
    }
    put!(
        out,
        "pad:\n%place = phi i64 {}",
        joined(size, |n| format!("[{n}, %try{n}]"))
    );
    put!(
        out,
        "%caught = landingpad {EXCEPTION} cleanup\ncall void @effect(i64 %place)"
    );
    for n in 0..size {
        store_value(out, n, "saved");
    }
    put!(out, "resume {EXCEPTION} %caught\ntry{size}:");
    store_values_and_return(out, size);
}

/// A function passes its arguments on in reverse.
pub fn arguments(out: &mut String, size: usize) {
    put!(
        out,
        "define void @reverse({}) {{",
        joined(size, |n| format!("i64 %a{n}"))
    );
    put!(
        out,
        "call void (i64, ...) @list(i64 {size}, {})",
        joined(size, |n| format!("i64 %a{}", size - 1 - n))
    );
    put!(out, "ret void\n}}");
    begin(out);
    put!(
        out,
        "call void @reverse({})\nret void\n}}",
        joined(size, |n| format!("i64 {}", scatter(n)))
    );
}

/// Members of a struct are replaced in a scattered order, some by a member of an earlier state or
/// under a condition.
pub fn insertvalue_chain(out: &mut String, size: usize) {
    let pairs = size / 2;
    put!(out, "%Whole = type {{i64, [{pairs} x {{i64, double}}]}}");
    begin(out);
    put!(
        out,
        "%x = load i64, ptr %key\n%is_odd = trunc i64 %x to i1\n%v0 = load %Whole, ptr %in"
    );
    for n in 0..size {
        let next = n + 1;
        let index = scatter(n) % pairs;
        let other = scatter(n + size) % pairs;
        match n % 4 {
            0 => put!(
                out,
                "%v{next} = insertvalue %Whole %v{n}, i64 %x, 1, {index}, 0"
            ),
            1 => {
                put!(out, "%e{n} = extractvalue %Whole %v{}, 1, {other}", n / 2);
                put!(
                    out,
                    "%v{next} = insertvalue %Whole %v{n}, {{i64, double}} %e{n}, 1, {index}"
                );
            }
            2 => {
                put!(
                    out,
                    "%w{n} = insertvalue %Whole %v{n}, double {n}.0, 1, {index}, 1"
                );
                put!(
                    out,
                    "%v{next} = select i1 %is_odd, %Whole %w{n}, %Whole %v{n}"
                );
            }
            _ => {
                put!(
                    out,
                    "%z{n} = insertvalue %Whole zeroinitializer, i64 %x, 1, {index}, 0"
                );
                put!(
                    out,
                    "%e{n} = extractvalue %Whole %z{n}, 1, {}, 0",
                    if n % 8 == 3 { index } else { other }
                );
                put!(
                    out,
                    "%v{next} = insertvalue %Whole %v{n}, i64 %e{n}, 1, {other}, 0"
                );
            }
        }
    }
    put!(out, "store %Whole %v{size}, ptr %out\nret void\n}}");
}

/// An interpreter's loop, which ends when its sum is a multiple of 16.
pub fn indirectbr(out: &mut String, size: usize) {
    put!(
        out,
        "@table = constant [{size} x ptr] [{}]",
        joined(size, |n| format!("ptr blockaddress(@f, %b{n})"))
    );
    begin(out);
    put!(
        out,
        "%start = load i64, ptr %key\nbr label %dispatch\ndispatch:"
    );
    put!(
        out,
        "%x = phi i64 [%start, %entry], {}",
        joined(size - 1, |n| format!("[%y{n}, %b{n}]"))
    );
    put!(
        out,
        "%low = and i64 %x, 15\n%ends = icmp eq i64 %low, 0\n%other = urem i64 %x, {}",
        size - 1
    );
    put!(
        out,
        "%index = select i1 %ends, i64 {}, i64 %other",
        size - 1
    );
    put!(
        out,
        "%cell = getelementptr ptr, ptr @table, i64 %index\n%target = load ptr, ptr %cell"
    );
    put!(
        out,
        "indirectbr ptr %target, [{}]",
        joined(size, |n| format!("label %b{n}"))
    );
    for n in 0..size - 1 {
        put!(
            out,
            "b{n}:\n%y{n} = add i64 %x, {}\nstore i64 %y{n}, ptr %out\nbr label %dispatch",
            16 * scatter(n) % 4096 + 1
        );
    }
    put!(out, "b{}:\nret void\n}}", size - 1);
}

/// Objects are made one after another, and a failure drops those made so far.
pub fn cleanups(out: &mut String, size: usize) {
    begin(out);
    put!(out, "br label %try0");
    for n in 0..size {
        let next = n + 1;
        put!(
            out,
            "try{n}:\n%o{n} = invoke i64 @source() to label %try{next} unwind label %pad{n}"
        );
        put!(
            out,
            "pad{n}:\n%caught{n} = landingpad {EXCEPTION} cleanup\nbr label %clean{n}"
        );
        let later = if next < size {
            format!(", [%e{next}, %clean{next}]")
        } else {
            String::new()
        };
        put!(
            out,
            "clean{n}:\n%e{n} = phi {EXCEPTION} [%caught{n}, %pad{n}]{later}"
        );
        match n.checked_sub(1) {
            Some(last) => put!(
                out,
                "call void @effect(i64 %o{last}) nounwind\nbr label %clean{last}"
            ),
            None => put!(out, "resume {EXCEPTION} %e0"),
        }
    }
    put!(out, "try{size}:");
    for n in (0..size).rev() {
        put!(out, "call void @effect(i64 %o{n})");
    }
    put!(out, "ret void\n}}");
}
