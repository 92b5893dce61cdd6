//! Text as tools other than LLVM 22 lay it out and spell it.

use std::fs;

use rcc_testsuite::{Scratch, bitcode_of};

use crate::{object_of, run, sample};

#[test]
fn white_space_changes_nothing() {
    let scratch = Scratch::default();
    let [path, _] = sample("clang-22", &["-O2"], &scratch);
    let text = fs::read_to_string(&path).unwrap();
    let expected = object_of(&path);
    let outside_strings = |space: &str| {
        let pieces = text.split('"').enumerate();
        let pieces = pieces.map(|(index, piece)| {
            if index % 2 == 0 {
                piece.replace(' ', space)
            } else {
                piece.into()
            }
        });
        pieces.collect::<Vec<_>>().join("\"")
    };
    let without_comments: Vec<_> = text
        .lines()
        .map(|line| {
            if line.contains("; preds") || line.starts_with(';') {
                line.split(';').next().unwrap()
            } else {
                line
            }
        })
        .collect();
    for (name, variant) in [
        ("CRLF", text.replace('\n', "\r\n")),
        ("lone carriage returns", text.replace('\n', "\r")),
        ("a byte-order mark", format!("\u{feff}{text}")),
        ("tabs", outside_strings("\t")),
        ("several spaces", outside_strings("  ")),
        ("no space after a count", text.replace(" x ", "x ")),
        ("no final newline", text.trim_end().into()),
        ("one line", without_comments.join(" ")),
    ] {
        assert!(
            object_of(&scratch.write("variant.ll", variant)) == expected,
            "{name}"
        );
    }
}

#[test]
fn typed_pointers_and_old_constant_expressions_work() {
    let module = r#"
        %list = type { %node*, i32 (%list*)* }
        %node = type { %list, i32 }
        @format = private constant [13 x i8] c"%d %d %d %d\0A\00"
        @node = global %node { %list { %node* @node, i32 (%list*)* @value }, i32 7 }, align 16
        @other = alias i32 (%list*), i32 (%list*)* @value
        declare extern_weak void @absent()
        declare i32 @printf(i8*, ...)
        define i32 @value(%list* %list) {
          %field = bitcast %list* %list to %node**
          %node = load %node*, %node** %field
          %number = getelementptr %node, %node* %node, i32 0, i32 1
          %result = load i32, i32 * %number
          ret i32 %result
        }
        define i32 @main() {
          %value = call i32 bitcast (i32 (%list*)* @other to i32 (%node*)*)(%node* @node)
          call i32 (i8*, ...) @printf(i8* getelementptr ([13 x i8], [13 x i8]* @format, i64 0, i64 0), i32 %value,
            i32 select (i1 icmp eq (void ()* @absent, void ()* null), i32 1, i32 2),
            i32 or (i32 and (i32 ptrtoint (%node* @node to i32), i32 15), i32 3),
            i32 lshr (i32 shl (i32 zext (i1 icmp ne (%node* @node, %node* null) to i32), i32 4), i32 2))
          ret i32 0
        }"#;
    let scratch = Scratch::default();
    let text = scratch.write("old.ll", module);
    let bitcode = scratch.path("old.bc");
    rcc_testsuite::Tool::new("clang-15")
        .args(["-w", "-c", "-emit-llvm"])
        .arg(&text)
        .output(&bitcode)
        .run();
    assert_eq!(
        [run(&text, &scratch), run(&bitcode, &scratch)],
        ["7 1 3 4\n"; 2]
    );
}

#[test]
fn a_function_may_be_a_memory_operand() {
    let module = r#"
        @format = constant [3 x i8] c"%d\00"
        declare i32 @printf(ptr, ...)
        define void @empty() { ret void }
        define i32 @main() {
          %one = call i32 asm "", "=r,0,*m,*m"(i32 1, ptr elementtype(void ()) @empty, ptr elementtype(i32 (...)) @main)
          call i32 (ptr, ...) @printf(ptr @format, i32 %one)
          ret i32 0
        }"#;
    let scratch = Scratch::default();
    let text = scratch.write("operand.ll", module);
    let bitcode = scratch.write("operand.bc", bitcode_of(&text));
    assert_eq!([run(&text, &scratch), run(&bitcode, &scratch)], ["1"; 2]);
}

#[test]
fn the_data_layout_places_fields() {
    let offset = |ty| {
        format!("i64 ptrtoint (ptr getelementptr ({{ i8, {ty} }}, ptr null, i32 0, i32 1) to i64)")
    };
    let main = format!(
        r#"@format = constant [12 x i8] c"%ld %ld %ld\00"
        declare i32 @printf(ptr, ...)
        define i32 @main() {{ call i32 (ptr, ...) @printf(ptr @format, {}) ret i32 0 }}"#,
        ["i128", "i64", "ptr"].map(offset).join(", ")
    );
    for (layout, expected) in [
        ("", "16 8 8"),
        ("e-i64:64-i128:128", "16 8 8"),
        ("e-i64:64", "8 8 8"),
        ("e-p:64:64:64-i64:64:64-a0:0:64-s0:64:64", "8 8 8"),
        ("e", "4 4 8"),
    ] {
        let scratch = Scratch::default();
        let module = scratch.write(
            "layout.ll",
            format!("target datalayout = \"{layout}\"\n{main}"),
        );
        assert_eq!(run(&module, &scratch), expected, "{layout}");
    }
}

/// Older versions of LLVM have these, and fold them as they read. Front ends and people write them
/// all the same.
#[test]
fn constant_expressions_have_one_value_in_data_and_in_code() {
    let cases = [
        ("sdiv (i64 -7, i64 2)", -3),
        ("udiv (i64 7, i64 2)", 3),
        ("ashr (i64 -8, i64 1)", -4),
        (
            "trunc (i128 lshr (i128 mul (i128 4294967296, i128 21474836480), i128 64) to i64)",
            5,
        ),
        (
            "fptosi (double fneg (double fpext (float sitofp (i8 -100 to float) to double)) to i64)",
            100,
        ),
        (
            "fptoui (half fptrunc (double uitofp (i32 2049 to double) to half) to i64)",
            2048,
        ),
        ("sext (i1 fcmp olt (float 1.0, float 2.0) to i64)", -1),
        (
            "select (i1 icmp ne (ptr @format, ptr null), i64 4, i64 5)",
            4,
        ),
        ("zext (i1 icmp eq (ptr @format, ptr @main) to i64)", 0),
        (
            "and (i64 ptrtoint (ptr getelementptr (i8, ptr @format, i64 2) to i64), i64 7)",
            2,
        ),
        (
            "bitcast (<2 x i32> shufflevector (<2 x i32> add (<2 x i32> <i32 0, i32 2>, <2 x i32> <i32 1, i32 1>), \
            <2 x i32> zeroinitializer, <2 x i32> <i32 1, i32 2>) to i64)",
            3,
        ),
        (
            "extractelement (<2 x i64> insertelement (<2 x i64> undef, i64 9, i8 1), i32 1)",
            9,
        ),
    ];
    let mut data = String::new();
    let mut code = String::new();
    for (index, (expression, _)) in cases.iter().enumerate() {
        data += &format!("@v{index} = global i64 {expression}\n");
        code += &format!("%v{index} = load i64, ptr @v{index}\n");
        code +=
            &format!("call i32 (ptr, ...) @printf(ptr @format, i64 %v{index}, i64 {expression})\n");
    }
    let format =
        "@format = constant [9 x i8] c\"%ld %ld\\0A\\00\", align 8\ndeclare i32 @printf(ptr, ...)";
    let module = format!("{format}\n{data}define i32 @main() {{\n{code}ret i32 0\n}}");
    let scratch = Scratch::default();
    let expected: String = cases
        .iter()
        .map(|(_, value)| format!("{value} {value}\n"))
        .collect();
    assert_eq!(run(&scratch.write("module.ll", module), &scratch), expected);
}

#[test]
fn a_debug_record_that_cannot_be_described_is_dropped() {
    let operands = [
        "<2 x i8> <i8 0, i8 extractelement (<2 x i8> bitcast (i16 ptrtoint (ptr @f to i16) to <2 x i8>), i32 0)>",
        "ptr addrspace(270) null",
        "ptr addrspacecast (ptr addrspace(270) inttoptr (i64 1 to ptr addrspace(270)) to ptr)",
        "<vscale x 2 x i64> zeroinitializer",
        "!DIArgList(ptr ptrauth (ptr @f, i32 0))",
    ];
    for operand in operands {
        let module = format!(
            "source_filename = \"x.c\"
            define void @f() !dbg !3 {{
                #dbg_value({operand}, !5, !DIExpression(), !7)
              ret void, !dbg !7
            }}
            !llvm.dbg.cu = !{{!1}}
            !llvm.module.flags = !{{!0}}
            !0 = !{{i32 2, !\"Debug Info Version\", i32 3}}
            !1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
            !2 = !DIFile(filename: \"x.c\", directory: \".\")
            !3 = distinct !DISubprogram(name: \"f\", file: !2, type: !4, spFlags: DISPFlagDefinition, unit: !1)
            !4 = !DISubroutineType(types: !{{null}})
            !5 = !DILocalVariable(name: \"v\", scope: !3, file: !2, line: 1, type: !6)
            !6 = !DIBasicType(name: \"short\", size: 16, encoding: DW_ATE_signed)
            !7 = !DILocation(line: 1, scope: !3)"
        );
        let scratch = Scratch::default();
        let text = scratch.write("module.ll", module);
        assert!(
            object_of(&text) == object_of(&scratch.write("module.bc", bitcode_of(&text))),
            "{operand}"
        );
    }
}
