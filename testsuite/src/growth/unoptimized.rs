//! Shapes that are hard for the optimiser: call graphs, locals and loops as front ends write them.

use std::fmt::Write;

use super::{put, scatter};

const HEAD: &str = "define void @f(ptr %p, ptr %out, ptr %key) {\n%x = load i64, ptr %p\n%limit = load i64, ptr %key";

/// A small function that passes `%x` on to each of `callees`, unless it is 0.
fn forward(out: &mut String, number: usize, callees: &[usize]) {
    put!(
        out,
        "define internal i64 @g{number}(i64 %x) {{\n%ends = icmp eq i64 %x, 0"
    );
    put!(
        out,
        "br i1 %ends, label %done, label %on\non:\n%less = lshr i64 %x, 8"
    );
    put!(out, "%v0 = add i64 %x, {number}");
    for (position, callee) in callees.iter().enumerate() {
        put!(out, "%r{position} = call i64 @g{callee}(i64 %less)");
        put!(
            out,
            "%v{} = xor i64 %v{position}, %r{position}",
            position + 1
        );
    }
    put!(
        out,
        "ret i64 %v{}\ndone:\nret i64 {number}\n}}",
        callees.len()
    );
}

fn call_first(out: &mut String) {
    put!(
        out,
        "{HEAD}\n%r = call i64 @g0(i64 %x)\nstore i64 %r, ptr %out\nret void\n}}"
    );
}

pub(super) fn deep_calls(out: &mut String, size: usize) {
    (0..size).for_each(|n| forward(out, n, &[n + 1]));
    forward(out, size, &[]);
    call_first(out);
}

pub(super) fn wide_calls(out: &mut String, size: usize) {
    forward(out, 0, &Vec::from_iter(1..=size));
    (1..=size).for_each(|n| forward(out, n, &[]));
    call_first(out);
}

pub(super) fn recursive_calls(out: &mut String, size: usize) {
    (0..size).for_each(|n| forward(out, n, &[(n + 1) % size, scatter(n) % size]));
    call_first(out);
}

/// Each local is set at the start, changed on one side of a branch, and read at the end.
pub(super) fn locals(out: &mut String, size: usize) {
    put!(out, "{HEAD}\n%v0 = add i64 %x, 0");
    for n in 1..=size {
        put!(out, "%a{n} = alloca i64\nstore i64 {n}, ptr %a{n}");
    }
    for n in 1..=size {
        put!(
            out,
            "%l{n} = load volatile i64, ptr %p\n%c{n} = icmp ult i64 %l{n}, %limit"
        );
        put!(out, "br i1 %c{n}, label %side{n}, label %join{n}\nside{n}:");
        put!(
            out,
            "call void @effect(i64 %l{n})\nstore i64 %l{n}, ptr %a{n}\nbr label %join{n}\njoin{n}:"
        );
    }
    for n in 1..=size {
        put!(
            out,
            "%r{n} = load i64, ptr %a{n}\n%v{n} = add i64 %v{}, %r{n}",
            n - 1
        );
    }
    put!(out, "store i64 %v{size}, ptr %out\nret void\n}}");
}

/// Loops with their tests at the top, one after the other, that share two locals.
pub(super) fn counted_loops(out: &mut String, size: usize) {
    put!(
        out,
        "{HEAD}\n%i = alloca i64\n%sum = alloca i64\nstore i64 %x, ptr %sum\n%trips = and i64 %limit, 7"
    );
    for n in 1..=size {
        put!(
            out,
            "store i64 0, ptr %i\nbr label %test{n}\ntest{n}:\n%i{n} = load i64, ptr %i"
        );
        put!(
            out,
            "%c{n} = icmp slt i64 %i{n}, %trips\nbr i1 %c{n}, label %body{n}, label %done{n}\nbody{n}:"
        );
        put!(
            out,
            "%s{n} = load i64, ptr %sum\n%k{n} = load i64, ptr %p\n%m{n} = mul i64 %s{n}, {}",
            2 * n + 1
        );
        put!(
            out,
            "%t{n} = add i64 %m{n}, %k{n}\nstore i64 %t{n}, ptr %sum"
        );
        put!(
            out,
            "%j{n} = add nsw i64 %i{n}, 1\nstore i64 %j{n}, ptr %i\nbr label %test{n}\ndone{n}:"
        );
    }
    put!(
        out,
        "%r = load i64, ptr %sum\nstore i64 %r, ptr %out\nret void\n}}"
    );
}
