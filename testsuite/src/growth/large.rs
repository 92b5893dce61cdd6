//! Shapes with very many instructions, blocks, functions, bytes or metadata nodes.

use std::fmt::Write;

use super::{put, scatter};
use crate::Platform;

pub(super) fn long_block(out: &mut String, size: usize) {
    const GROUP: usize = 8;
    put!(out, "define i64 @f(ptr %p, i64 %v0) {{");
    for n in 1..=size / GROUP {
        let last = n - 1;
        let earlier = n.saturating_sub(1 + scatter(n) % 24);
        put!(
            out,
            "%a{n} = getelementptr i64, ptr %p, i64 {}\n%l{n} = load i64, ptr %a{n}",
            scatter(n) % 4096
        );
        put!(
            out,
            "%m{n} = mul i64 %l{n}, %v{last}\n%x{n} = xor i64 %m{n}, %v{earlier}"
        );
        put!(
            out,
            "%c{n} = icmp ult i64 %x{n}, {n}\n%s{n} = select i1 %c{n}, i64 %l{n}, i64 %x{n}"
        );
        put!(out, "%v{n} = add i64 %s{n}, {n}");
        match n % 32 {
            0 => put!(out, "call void @effect(i64 %v{n})"),
            _ => put!(out, "store i64 %v{n}, ptr %a{n}"),
        }
    }
    put!(out, "ret i64 %v{}\n}}", size / GROUP);
}

/// Each step has a rare call, a way out and now and then a loop.
pub(super) fn many_blocks(out: &mut String, size: usize) {
    put!(
        out,
        "define i64 @f(ptr %p, i64 %v0, i64 %limit) {{\nbr label %head1"
    );
    for n in 1..=size / 3 {
        let last = n - 1;
        let next = n + 1;
        put!(
            out,
            "head{n}:\n%l{n} = load volatile i64, ptr %p\n%c{n} = icmp ult i64 %l{n}, %limit"
        );
        put!(out, "br i1 %c{n}, label %side{n}, label %join{n}");
        put!(
            out,
            "side{n}:\ncall void @effect(i64 %l{n})\n%s{n} = add i64 %v{last}, {n}\nbr label %join{n}"
        );
        put!(
            out,
            "join{n}:\n%v{n} = phi i64 [%v{last}, %head{n}], [%s{n}, %side{n}]\n%d{n} = icmp eq i64 %v{n}, %l{n}"
        );
        let other = if n % 4 == 0 {
            format!("head{last}")
        } else {
            "exit".to_owned()
        };
        put!(out, "br i1 %d{n}, label %{other}, label %head{next}");
    }
    put!(
        out,
        "head{}:\nret i64 %v{}\nexit:\nret i64 %v0\n}}",
        size / 3 + 1,
        size / 3
    );
}

/// Half of the cases are dense, and half are far apart.
pub(super) fn wide_switch(out: &mut String, size: usize) {
    put!(
        out,
        "define void @f(i64 %key, ptr %p) {{\nswitch i64 %key, label %exit ["
    );
    for n in 0..size {
        put!(
            out,
            "i64 {}, label %case{n}",
            if n < size / 2 { n } else { n * 1000 }
        )
    }
    put!(out, "]");
    for n in 0..size {
        put!(
            out,
            "case{n}:\ncall void @effect(i64 {n})\nstore i64 %key, ptr %p\nbr label %exit"
        );
    }
    put!(out, "exit:\nret void\n}}");
}

pub(super) fn wide_phis(out: &mut String, size: usize) {
    put!(out, "define i64 @f(ptr %p, i64 %key) {{\nbr label %test0");
    for n in 0..size {
        put!(
            out,
            "test{n}:\n%l{n} = load volatile i64, ptr %p\n%m{n} = mul i64 %l{n}, %key"
        );
        put!(
            out,
            "%c{n} = icmp eq i64 %m{n}, {n}\nbr i1 %c{n}, label %join, label %test{}",
            n + 1
        );
    }
    put!(out, "test{size}:\nret i64 0\njoin:");
    for (phi, prefix) in [("loaded", "%l"), ("product", "%m"), ("place", "")] {
        let inputs: Vec<_> = (0..size)
            .map(|n| format!("[{prefix}{n}, %test{n}]"))
            .collect();
        put!(out, "%{phi} = phi i64 {}", inputs.join(", "));
    }
    put!(
        out,
        "call void @effect(i64 %place)\n%sum = add i64 %loaded, %product\nret i64 %sum\n}}"
    );
}

pub(super) fn deep_loops(out: &mut String, size: usize) {
    put!(
        out,
        "define void @f(ptr %p, i64 %limit) {{\nhead0:\nbr label %head1"
    );
    for n in 1..=size {
        put!(
            out,
            "head{n}:\n%i{n} = phi i64 [0, %head{}], [%next{n}, %latch{n}]",
            n - 1
        );
        put!(
            out,
            "%a{n} = getelementptr i64, ptr %p, i64 %i{n}\n%l{n} = load i64, ptr %a{n}\nbr label %head{}",
            n + 1
        );
    }
    put!(out, "head{}:\nbr label %latch{size}", size + 1);
    for n in (1..=size).rev() {
        put!(
            out,
            "latch{n}:\n%m{n} = mul i64 %l{n}, %limit\nstore i64 %m{n}, ptr %a{n}\n%next{n} = add i64 %i{n}, 1"
        );
        put!(
            out,
            "%c{n} = icmp ult i64 %next{n}, %limit\nbr i1 %c{n}, label %head{n}, label %latch{}",
            n - 1
        );
    }
    put!(out, "latch0:\nret void\n}}");
}

/// The values are all live across a loop with a call in it, and half of them change there.
pub(super) fn live_values(out: &mut String, size: usize) {
    put!(out, "define void @f(ptr %p) {{\nentry:");
    for n in 0..size {
        put!(out, "%v{n} = load volatile i64, ptr %p");
    }
    put!(out, "br label %loop\nloop:");
    let changing = || (0..size).step_by(2);
    for n in changing() {
        put!(out, "%old{n} = phi i64 [%v{n}, %entry], [%new{n}, %loop]");
    }
    for n in changing() {
        put!(
            out,
            "%new{n} = add i64 %old{n}, %v{}",
            (scatter(n) % size) | 1
        )
    }
    put!(
        out,
        "call void @escape(ptr %p)\n%again = load i1, ptr %p\nbr i1 %again, label %loop, label %exit\nexit:"
    );
    for n in 0..size {
        put!(
            out,
            "store volatile i64 %{}{n}, ptr %p",
            if n % 2 == 0 { "new" } else { "v" }
        )
    }
    put!(out, "ret void\n}}");
}

/// Every other alloca lives to the end, and each of the rest lives in a block of its own.
pub(super) fn many_allocas(out: &mut String, size: usize) {
    put!(
        out,
        "declare void @llvm.lifetime.start.p0(ptr)\ndeclare void @llvm.lifetime.end.p0(ptr)\ndefine void @f() {{"
    );
    for n in 0..size {
        put!(out, "%a{n} = alloca [{} x i64]", 1 + scatter(n) % 9);
    }
    let end = |out: &mut String, n| put!(out, "call void @llvm.lifetime.end.p0(ptr %a{n})");
    for n in 0..size {
        put!(
            out,
            "call void @llvm.lifetime.start.p0(ptr %a{n})\ncall void @escape(ptr %a{n})"
        );
        if n % 2 == 1 {
            end(out, n);
            put!(
                out,
                "%c{n} = load i1, ptr %a{}\nbr i1 %c{n}, label %exit, label %next{n}\nnext{n}:",
                n - 1
            );
        }
    }
    for n in (0..size).step_by(2) {
        end(out, n);
    }
    put!(out, "br label %exit\nexit:\nret void\n}}");
}

/// Each landing pad cleans up and goes on to the one before, as those of C++ destructors do.
pub(super) fn many_invokes(out: &mut String, size: usize) {
    put!(out, "declare i32 @__gxx_personality_v0(...)");
    put!(
        out,
        "define void @f(ptr %p) personality ptr @__gxx_personality_v0 {{\nbr label %try1"
    );
    for n in 1..=size {
        put!(
            out,
            "try{n}:\ninvoke void @effect(i64 {n}) to label %try{} unwind label %pad{n}",
            n + 1
        );
        put!(
            out,
            "pad{n}:\n%caught{n} = landingpad {{ptr, i32}} cleanup\nbr label %clean{n}"
        );
        let later = if n < size {
            format!(", [%e{0}, %clean{0}]", n + 1)
        } else {
            String::new()
        };
        put!(
            out,
            "clean{n}:\n%e{n} = phi {{ptr, i32}} [%caught{n}, %pad{n}]{later}"
        );
        put!(out, "call void @escape(ptr %p)\nbr label %clean{}", n - 1);
    }
    put!(
        out,
        "try{}:\nret void\nclean0:\nresume {{ptr, i32}} %e1\n}}",
        size + 1
    );
}

pub(super) fn many_functions(out: &mut String, size: usize) {
    put!(out, "declare i64 @f0(i64)");
    for n in 1..=size {
        put!(
            out,
            "define i64 @f{n}(i64 %x) {{\n%y = call i64 @f{}(i64 %x)\n%z = add i64 %y, {n}\nret i64 %z\n}}",
            n - 1
        );
    }
}

/// Nine tenths of the data are a string, and the rest are numbers.
pub(super) fn large_initializer(out: &mut String, size: usize) {
    let phrases = size * 9 / 10 / 10;
    let numbers = size / 10 / 8;
    write!(out, "@text = constant [{} x i8] c\"", 10 * phrases).unwrap();
    out.extend(std::iter::repeat_n("some text\\00", phrases));
    put!(out, "\"");
    write!(out, "@numbers = global [{numbers} x i64] [i64 0").unwrap();
    for n in 1..numbers {
        write!(out, ", i64 {}", scatter(n)).unwrap();
    }
    put!(out, "]");
}

pub(super) fn large_zeros(out: &mut String, size: usize) {
    put!(out, "@zeros = global [{size} x i8] zeroinitializer");
}

/// A variable whose type is a chain of typedefs, in a chain of blocks, at the end of a chain of
/// inlined calls.
pub(super) fn deep_metadata(out: &mut String, size: usize) {
    const FIRST: usize = 10;
    let subprogram = "scope: !1, file: !1, type: !3, spFlags: DISPFlagDefinition, unit: !0";
    put!(out, "!llvm.dbg.cu = !{{!0}}\n!llvm.module.flags = !{{!2}}");
    put!(
        out,
        "!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)"
    );
    put!(
        out,
        "!1 = !DIFile(filename: \"deep.c\", directory: \"\")\n!2 = !{{i32 2, !\"Debug Info Version\", i32 3}}"
    );
    put!(
        out,
        "!3 = !DISubroutineType(types: !{{null}})\n!4 = distinct !DISubprogram(name: \"f\", {subprogram})"
    );
    put!(
        out,
        "!7 = !DIBasicType(name: \"long\", size: 64, encoding: DW_ATE_signed)"
    );
    put!(
        out,
        "!8 = distinct !DISubprogram(name: \"inlined\", {subprogram})\n!9 = !DILocation(line: 1, scope: !4)"
    );
    for n in (FIRST..).step_by(3).take(size) {
        put!(
            out,
            "!{n} = !DIDerivedType(tag: DW_TAG_typedef, name: \"t{n}\", baseType: !{})",
            n - 3
        );
        put!(
            out,
            "!{} = distinct !DILexicalBlock(scope: !{}, file: !1, line: {n})",
            n + 1,
            n - 2
        );
        put!(
            out,
            "!{} = distinct !DILocation(line: {n}, scope: !8, inlinedAt: !{})",
            n + 2,
            n - 1
        );
    }
    let [ty, block, call] = [3, 2, 1].map(|back| FIRST + 3 * size - back);
    put!(
        out,
        "!5 = !DILocalVariable(name: \"x\", scope: !{block}, file: !1, type: !{ty})"
    );
    put!(
        out,
        "!6 = !DILocation(line: 2, scope: !{block}, inlinedAt: !{call})"
    );
    put!(
        out,
        "define void @f(i64 %x) !dbg !4 {{\n#dbg_value(i64 %x, !5, !DIExpression(), !6)"
    );
    put!(
        out,
        "call void @effect(i64 %x), !dbg !6\nret void, !dbg !9\n}}"
    );
}

/// On x86-64 each branch just reaches its target until one that it passes grows, and the last ones
/// must grow.
pub(super) fn many_branches(out: &mut String, size: usize, platform: Platform) {
    const PASSED: usize = 64;
    let branch = if platform.name == "x86_64" {
        "jne"
    } else {
        "b.ne"
    };
    for n in 0..size {
        put!(out, ".L{n}: {branch} .L{}", size.min(n + PASSED));
    }
    put!(out, ".skip 200\n.L{size}: ret");
}
