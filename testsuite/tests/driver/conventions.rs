//! Each calling convention agrees with llc's, as a caller and as a callee.

use std::fmt::Write;

use rcc_testsuite::{LLC, PLATFORMS, Platform, Scratch, Tool};

/// Enough values to fill the registers of a bank.
const LIVE_VALUES: usize = 28;

/// A name, the most integers and floats that it can pass, and the target for which llc lacks it.
const CONVENTIONS: &[(&str, usize, usize, &str)] = &[
    ("fastcc", 11, 10, ""),
    ("coldcc", 11, 10, "aarch64"),
    ("tailcc", 12, 10, ""),
    ("swiftcc", 11, 10, ""),
    ("swifttailcc", 12, 10, ""),
    ("win64cc", 11, 10, ""),
    ("preserve_mostcc", 11, 10, ""),
    ("preserve_allcc", 11, 10, ""),
    ("preserve_nonecc", 27, 10, ""),
    ("x86_64_sysvcc", 11, 10, "aarch64"),
    ("aarch64_vector_pcs", 11, 10, "x86_64"),
];

/// Lines that keep many values of `ty` live from `before` to `after`, and then copy them to
/// `@NAME_after`.
fn pressure(name: &str, ty: &str, [before, after]: &mut [String; 2]) {
    for index in 0..LIVE_VALUES {
        let place = |array| format!("ptr getelementptr ({ty}, ptr @{array}, i64 {index})");
        writeln!(
            before,
            "  %{name}{index} = load volatile {ty}, {}",
            place("source".to_owned())
        )
        .unwrap();
        writeln!(
            after,
            "  store volatile {ty} %{name}{index}, {}",
            place(format!("{name}_after"))
        )
        .unwrap();
    }
}

/// The module with `main`, and that with the callees.
fn modules(platform: Platform) -> [String; 2] {
    let numbers: Vec<_> = (0..2 * LIVE_VALUES)
        .map(|index| format!("i64 {}", 1000 + index))
        .collect();
    let array = format!("[{} x i64]", numbers.len());
    let mut callers = format!(
        "@source = global {array} [{}], align 16\n",
        numbers.join(", ")
    );
    let mut callees = format!("@source = external global {array}\ndeclare i32 @printf(ptr, ...)\n");
    callees += "@format = private constant [8 x i8] c\"%ld %g\\0A\\00\"\n";
    callers += "@verdict = private constant [13 x i8] c\"gives %d %d\\0A\\00\"\n";
    callers += "declare i32 @printf(ptr, ...)\ndeclare i32 @memcmp(ptr, ptr, i64)\n";
    let mut main = String::new();
    let mut outer = Default::default();
    let mut inner = Default::default();
    for (name, ty) in [("word", "i64"), ("vector", "<2 x i64>")] {
        writeln!(
            callers,
            "@{name}_after = global {array} zeroinitializer, align 16"
        )
        .unwrap();
        writeln!(
            callees,
            "@own_{name}_after = global {array} zeroinitializer, align 16"
        )
        .unwrap();
        pressure(name, ty, &mut outer);
        pressure(&format!("own_{name}"), ty, &mut inner);
    }
    let inner = inner
        .concat()
        .replace("ptr @source", "ptr @own_vector_after");
    for &(name, integers, floats, _) in CONVENTIONS.iter().filter(|row| row.3 != platform.name) {
        let types: Vec<_> = (0..integers + floats)
            .map(|at| {
                if at % 2 == 1 && at < 2 * floats {
                    "double"
                } else {
                    "i64"
                }
            })
            .collect();
        let list = |item: &dyn Fn(usize, &str) -> String| {
            types
                .iter()
                .enumerate()
                .map(|(at, ty)| item(at, ty))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let parameters = list(&|at, ty| format!("{ty} %p{at}"));
        writeln!(
            callees,
            "define {name} i64 @{name}({parameters}) {{\n{inner}"
        )
        .unwrap();
        for pair in (0..types.len()).map(|at| {
            if types[at] == "i64" {
                format!("i64 %p{at}, double 0.0")
            } else {
                format!("i64 0, double %p{at}")
            }
        }) {
            writeln!(
                callees,
                "  call i32 (ptr, ...) @printf(ptr @format, {pair})"
            )
            .unwrap();
        }
        callees += "  ret i64 %p2\n}\n";
        let arguments = list(&|at, ty| format!("{ty} {at}{}", if ty == "i64" { "" } else { ".5" }));
        let [before, after] = &outer;
        write!(
            callers,
            "declare {name} i64 @{name}({parameters})
            define void @call_{name}() noinline {{
            {before}  %result = call {name} i64 @{name}({arguments})
            {after}  %words = call i32 @memcmp(ptr @source, ptr @word_after, i64 {})
              %vectors = call i32 @memcmp(ptr @source, ptr @vector_after, i64 {})
              %changed = or i32 %words, %vectors
              call i32 (ptr, ...) @printf(ptr @verdict, i64 %result, i32 %changed)
              ret void
            }}\n",
            8 * LIVE_VALUES,
            16 * LIVE_VALUES
        )
        .unwrap();
        writeln!(main, "  call void @call_{name}()").unwrap();
    }
    [
        format!("{callers}define i32 @main() {{\n{main}  ret i32 0\n}}\n"),
        callees,
    ]
}

/// Runs the program with each module from each compiler, and gives what llc's build prints.
fn check_mixed(platform: Platform, modules: [String; 2]) -> String {
    let scratch = Scratch::default();
    let sources = [0, 1].map(|side| scratch.write(&format!("{side}.ll"), &modules[side]));
    let compile = |compiler: Tool, side: usize, name: &str| {
        let object = scratch.path(&format!("{name}{side}.o"));
        compiler
            .args(["-relocation-model=pic", "-filetype=obj"])
            .arg(&sources[side])
            .output(&object)
            .run();
        object
    };
    let theirs =
        [0, 1].map(|side| compile(Tool::new(LLC).arg(platform.triple_option()), side, "llc"));
    let expected = platform
        .program(&platform.link(&[&theirs[0], &theirs[1]], &[]))
        .run();
    for (level, side) in [("-O0", 0), ("-O0", 1), ("-O2", 0), ("-O2", 1)] {
        let ours = compile(platform.rcc().arg(level), side, "rcc");
        let printed = platform
            .program(&platform.link(&[&ours, &theirs[1 - side]], &[]))
            .run();
        rcc_testsuite::assert_same_lines(
            &printed,
            &expected,
            &format!("{} {level}, module {side}", platform.name),
        );
    }
    expected
}

#[test]
fn arguments_and_preserved_registers_agree_with_llc() {
    for platform in PLATFORMS {
        let count = CONVENTIONS
            .iter()
            .filter(|row| row.3 != platform.name)
            .count();
        assert_eq!(
            check_mixed(platform, modules(platform))
                .lines()
                .filter(|&line| line == "gives 2 0")
                .count(),
            count
        );
    }
}

#[test]
fn tail_calls_between_compilers_keep_the_stack_level() {
    let long = "i64 %n, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i, i64 %j, i64 %sum";
    let first = format!(
        r#"@format = private constant [5 x i8] c"%ld\0A\00"
        declare i32 @printf(ptr, ...)
        declare tailcc i64 @short(i64, i64)
        define tailcc i64 @long({long}) {{
          %more = add i64 %sum, %j
          %result = tail call tailcc i64 @short(i64 %n, i64 %more)
          ret i64 %result
        }}
        define i32 @main() {{
          %sum = call tailcc i64 @short(i64 2000000, i64 0)
          call i32 (ptr, ...) @printf(ptr @format, i64 %sum)
          ret i32 0
        }}"#
    );
    let second = format!(
        "declare tailcc i64 @long({long})
        define tailcc i64 @short(i64 %n, i64 %sum) {{
          %done = icmp eq i64 %n, 0
          br i1 %done, label %stop, label %go
        stop:
          ret i64 %sum
        go:
          %m = sub i64 %n, 1
          %result = tail call tailcc i64 @long(i64 %m, {}i64 %sum)
          ret i64 %result
        }}",
        "i64 3, ".repeat(10)
    );
    for platform in PLATFORMS {
        assert_eq!(
            check_mixed(platform, [first.clone(), second.clone()]),
            "6000000\n"
        );
    }
}

/// Values stay live across the calls, so that the contexts and the error must keep out of their way.
#[test]
fn swift_contexts_and_errors_agree_with_llc() {
    let throwing = "(i64 %x, ptr swiftself %self, ptr swifterror %error)";
    let resuming = "(ptr swiftasync %frame, i64 %x, ptr swiftself %self)";
    let many = "{ i64, i64, i64, i64, i64, i64, i64, i64, i64 }";
    let [before, after] = {
        let mut lines = Default::default();
        pressure("word", "i64", &mut lines);
        lines
    };
    let array = format!("[{LIVE_VALUES} x i64]");
    let numbers = vec!["i64 77"; LIVE_VALUES].join(", ");
    let first = format!(
        r#"@format = private constant [17 x i8] c"%ld %ld %ld %ld\0A\00"
        @source = global {array} [{numbers}]
        @word_after = global {array} zeroinitializer
        declare i32 @printf(ptr, ...)
        declare i32 @memcmp(ptr, ptr, i64)
        declare swiftcc i64 @forward{throwing}
        declare swiftcc {many} @large{throwing}
        declare swifttailcc i64 @resume{resuming}
        define swiftcc i64 @throw{throwing} {{
          %is_bad = icmp slt i64 %x, 0
          br i1 %is_bad, label %bad, label %good
        bad:
          store ptr %self, ptr %error
          ret i64 0
        good:
          %number = ptrtoint ptr %self to i64
          %sum = add i64 %x, %number
          ret i64 %sum
        }}
        define swifttailcc i64 @finish{resuming} {{
          %number = ptrtoint ptr %frame to i64
          %product = mul i64 %number, %x
          ret i64 %product
        }}
        define void @try(i64 %x) noinline {{
          %error = alloca swifterror ptr
          store ptr null, ptr %error
        {before}
          %result = call swiftcc i64 @forward(i64 %x, ptr swiftself inttoptr (i64 40 to ptr), ptr swifterror %error)
          %thrown = load ptr, ptr %error
          %all = call swiftcc {many} @large(i64 %result, ptr swiftself %thrown, ptr swifterror %error)
          %last = extractvalue {many} %all, 8
          %again = load ptr, ptr %error
          %resumed = call swifttailcc i64 @resume(ptr swiftasync null, i64 %x, ptr swiftself %again)
        {after}
          %changed = call i32 @memcmp(ptr @source, ptr @word_after, i64 {})
          %flag = sext i32 %changed to i64
          call i32 (ptr, ...) @printf(ptr @format, i64 %last, ptr %thrown, i64 %resumed, i64 %flag)
          ret void
        }}
        define i32 @main() {{
          call void @try(i64 2)
          call void @try(i64 -1)
          ret i32 0
        }}"#,
        8 * LIVE_VALUES
    );
    let second = format!(
        "@source = external global {array}
        @word_after = external global {array}
        declare swiftcc i64 @throw{throwing}
        declare swifttailcc i64 @finish{resuming}
        define swiftcc i64 @forward{throwing} {{
        {before}{after}
          %result = tail call swiftcc i64 @throw{throwing}
          ret i64 %result
        }}
        define swiftcc {many} @large{throwing} {{
          %next = getelementptr i8, ptr %self, i64 5
          store ptr %next, ptr %error
          %all = insertvalue {many} zeroinitializer, i64 %x, 8
          ret {many} %all
        }}
        define swifttailcc i64 @resume{resuming} {{
          %result = musttail call swifttailcc i64 @finish(ptr swiftasync %self, i64 %x, ptr swiftself %frame)
          ret i64 %result
        }}"
    );
    for platform in PLATFORMS {
        assert_eq!(
            check_mixed(platform, [first.clone(), second.clone()]),
            "42 0 10 0\n0 40 -45 0\n"
        );
    }
}

/// Such functions never return, so the last one ends the program.
#[test]
fn haskell_functions_pass_their_registers_as_llc_does() {
    let all = "i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i, i64 %j, float %x, double %y";
    let first = format!(
        "declare ghccc void @last({all})
        define ghccc void @first({all}) nounwind {{
          tail call ghccc void @last({}, float %x, double %y)
          ret void
        }}
        define i32 @main() {{
          call ghccc void @first(i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, float 0.5, double 1.5)
          unreachable
        }}",
        "jihgfedcba".chars().map(|name| format!("i64 %{name}")).collect::<Vec<_>>().join(", ")
    );
    let second = format!(
        r#"@format = private constant [28 x i8] c"%d%d%d%d%d%d%d%d%d%d %g %g\0A\00"
        declare i32 @printf(ptr, ...)
        declare void @exit(i32)
        define ghccc void @last({all}) nounwind {{
          %wide = fpext float %x to double
          call i32 (ptr, ...) @printf(ptr @format, {})
          call void @exit(i32 0)
          unreachable
        }}"#,
        all.replace("float %x", "double %wide")
    );
    for platform in PLATFORMS {
        assert_eq!(
            check_mixed(platform, [first.clone(), second.clone()]),
            "9876543210 0.5 1.5\n"
        );
    }
}
