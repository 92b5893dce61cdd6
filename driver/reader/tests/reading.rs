//! What the reader makes of valid IR, and where it points in invalid IR.

use rcc_ir::{
    DataAddress, Function, Initializer, Location, Passing, ScopeId, SymbolId, SymbolKind,
};
use rcc_reader::{Error, Reader, Scratch};

fn read(source: &[u8]) -> Result<(Vec<Function>, Vec<Initializer>, String), Error> {
    let reader = Reader::open(
        source,
        rcc_ir::VendorIntrinsics::NONE,
        rcc_reader::UnknownNames::Refuse,
        rcc_reader::ALONE,
    )?;
    let mut scratch = Scratch::default();
    let mut functions = Vec::new();
    let mut data = Vec::new();
    let mut text = String::new();
    for definition in reader.definitions() {
        if reader.module().symbols[definition.symbol].kind == SymbolKind::Variable {
            data.push(reader.read_initializer(definition, &mut scratch)?);
        } else {
            let mut function = Function::default();
            reader.read_function(definition, &mut scratch, &mut function)?;
            text += &rcc_ir::print(&function, reader.module());
            functions.push(function);
        }
    }
    Ok((functions, data, text))
}

#[track_caller]
fn assert_lowers(source: &str, expected: &[&str]) {
    let text = read(source.as_bytes()).unwrap().2;
    assert!(expected.iter().all(|part| text.contains(part)), "{text}");
}

const ADDRESSES: &str =
    "%outer = type { i8, [4 x %inner] } %inner = type { i32, i64 } @g = external global %outer
    define ptr @f(ptr %p, i32 %i) {
      %a = getelementptr %outer, ptr %p, i64 1, i32 1, i32 %i, i32 1
      store ptr getelementptr (%outer, ptr @g, i64 0, i32 1, i64 2), ptr %a
      ret ptr %a }";

const CONTROL: &str = r#"@t = thread_local global i32 0
    define ptr @f(i32 %x) {
    entry: switch i32 %x, label %late [ i32 1, label %join i32 2, label %join ], !prof !0
    early: %q = getelementptr i8, ptr %p, i64 1 br label %join
    late: %p = inttoptr i32 %x to ptr br label %early
    join: %r = phi ptr [ @t, %entry ], [ @t, %entry ], [ %q, %early ] ret ptr %r }
    !0 = !{!"branch_weights", i32 1, i32 20, i32 300}"#;

const AGGREGATES: &str = "declare void @g(ptr byval([3 x i64]), i8 signext, [2 x float])
    define { i32, i1 } @f(ptr %p, i32 %x) {
      %a = load [2 x float], ptr %p, align 8
      call void @g(ptr %p, i8 1, [2 x float] %a)
      %r = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 5, i32 %x)
      %s = insertvalue { i32, i1 } %r, i32 7, 0
      ret { i32, i1 } %s }";

const DATA: &str = r#"@a = global { i8, <9 x i1>, half } { i8 -1, <9 x i1> splat (i1 true), half 1.5 }
    @b = global i32 trunc (i64 sub (i64 ptrtoint (ptr getelementptr (i8, ptr @a, i64 3) to i64),
                                    i64 ptrtoint (ptr @b to i64)) to i32)
    @c = global fp128 0xL00000000000000013FFF000000000000
    @d = constant [3 x i8] c"}\22\00"
    @e = global i72 -18446744073709551617"#;

const DEBUG: &str = r#"define void @f() !dbg !2 { ret void, !dbg !DILocation(line: 7, column: 2, scope: !4, inlinedAt: !5) }
    !llvm.dbg.cu = !{!0} !llvm.module.flags = !{!6}
    !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
    !1 = !DIFile(filename: "a.c", directory: "/")
    !2 = distinct !DISubprogram(name: "f", file: !1, line: 1, unit: !0)
    !3 = distinct !DISubprogram(name: "g", file: !1, spFlags: DISPFlagDefinition | DISPFlagLocalToUnit, unit: !0)
    !4 = !DILexicalBlockFile(scope: !3, file: !DIFile(filename: "b.h", directory: "/"), discriminator: 0)
    !5 = distinct !DILocation(line: 3, scope: !2)
    !6 = !{i32 2, !"Debug Info Version", i32 3}"#;

#[test]
fn constant_offsets_are_gathered() {
    assert_lowers(
        ADDRESSES,
        &["SExt v1", ", i64 4\n", ", i64 88\n", "Store @g+40, "],
    );
}

#[test]
fn phis_become_edge_arguments() {
    assert_lowers(
        CONTROL,
        &[
            "ThreadLocalAddress @t",
            "1:1 2:1 -> b2 weight 1, b3(",
            ") weight 320",
        ],
    );
}

#[test]
fn aggregates_are_flattened() {
    assert_lowers(
        AGGREGATES,
        &[
            "Load v0 align 8",
            "align 4",
            "SAddOverflows v1, i32 5",
            "Return i32 7, v",
        ],
    );
    let function = &read(AGGREGATES.as_bytes()).unwrap().0[0];
    let passed = &function.abi_values[function.calls.raw[0].signature.parameters.range()];
    assert_eq!(
        (passed[0].passing, passed[0].alignment),
        (Passing::Copied(24), 8)
    );
    assert_eq!(passed[1].extension, rcc_ir::Extension::Sign);
    assert_eq!(
        passed.iter().map(|value| value.group).collect::<Vec<_>>(),
        [1, 1, 2, 0]
    );
}

#[test]
fn initializers_are_laid_out() {
    let data = read(DATA.as_bytes()).unwrap().1;
    assert_eq!(data[0].bytes, [0xff, 0, 0xff, 1, 0, 0x3e]);
    let difference = DataAddress {
        offset: 0,
        size: 4,
        symbol: SymbolId(0),
        minus: Some(SymbolId(1)),
        addend: 3,
        allows_stub: false,
    };
    assert_eq!(data[1].addresses, [difference]);
    assert_eq!(data[2].bytes, (0x3fff_u128 << 112 | 1).to_le_bytes());
    assert_eq!(
        (&data[3].bytes[..], data[3].string_element_size),
        (&b"}\"\0"[..], Some(1))
    );
    assert_eq!(data[4].bytes, (-(1i128 << 64) - 1).to_le_bytes()[..9]);
}

#[test]
fn layout_of_the_text_is_free() {
    let source = "\u{feff}; { blockaddress(@f, %no)\r\ndefine i8 @f(i8) { ; } \"\r\n\"a}\": add i8 %0,\r\n 255 ret i8 %1}";
    assert_lowers(source, &["Add v0, i8 -1"]);
}

#[test]
fn inlined_locations_get_scopes() {
    let function = &read(DEBUG.as_bytes()).unwrap().0[0];
    let location = function.debug.locations[function.locations.raw[0]];
    assert_eq!(
        (
            location.line,
            location.column,
            location.file.0,
            location.scope
        ),
        (7, 2, 1, ScopeId(1))
    );
    let scope = &function.debug.scopes[location.scope];
    assert_eq!((scope.instance, scope.parent), (ScopeId(1), ScopeId(0)));
    assert_ne!(
        scope.subprogram.node,
        function.debug.scopes[ScopeId(0)].subprogram.node
    );
    assert_eq!(function.debug.locations[scope.call].line, 3);
    assert_eq!(function.debug.scopes[ScopeId(0)].call, Location::NONE);
}

/// `»` marks where the error must point.
#[track_caller]
fn assert_fails(marked: &str, message: &str) {
    let error = read(marked.replace('»', "").as_bytes())
        .err()
        .unwrap_or_else(|| panic!("accepted: {marked}"));
    assert!(
        error.message.contains(message) && Some(error.offset) == marked.find('»'),
        "{marked}: {error:?}"
    );
}

#[test]
fn faults_in_bodies_are_located() {
    for (body, message) in [
        ("ret i32 »%y", "%y is never defined"),
        ("br label »%nowhere", "block %nowhere"),
        ("»%x = add i32 1, 2 ret i32 0", "defined twice"),
        ("%y = add i64 »%x, 2 ret i32 0", "type i64, found i32"),
        ("ret »i64 0", "type i32, found i64"),
        ("%y = add i32 1, 2 »", "terminator"),
        ("»frob i32 1", "expected an instruction"),
        ("»%y = fadd i32 %x, %x ret i32 0", "invalid types for fadd"),
        (
            "»%y = zext i32 %x to i8 ret i32 0",
            "cannot turn i32 into i8",
        ),
        (
            "»%y = add i32 %z, 1 %z = add i32 %x, 1 ret i32 0",
            "dominate",
        ),
        (
            "br i1 true, label %a, label %b a: %y = add i32 %x, 1 br label %b b: »ret i32 %y",
            "dominate",
        ),
        (
            "br label %a a: »%y = phi i32 [ 0, %a ] ret i32 0",
            "not a predecessor",
        ),
        (
            "br label %a a: »%y = phi i32 [ 0, %0 ] br label %a",
            "lacks an input",
        ),
        ("»br label %0", "entry block"),
        (
            "»switch i32 %x, label %a [ i32 1, label %a i32 1, label %a ] a: unreachable",
            "duplicate case",
        ),
        ("%y = fadd float »0.1, 1.0 ret i32 0", "exact"),
        ("»%y = load [99999 x i8], ptr null ret i32 0", "at most"),
        ("call void asm »\"\\FF\", \"\"() ret i32 0", "UTF-8"),
        ("call void »@llvm.made.up() ret i32 0", "llvm.made.up"),
        ("call »anyregcc void null() ret i32 0", "anyregcc"),
        ("call void null() [ »\"deopt\"() ] ret i32 0", "deopt"),
        ("»resume i32 0", "resume"),
    ] {
        assert_fails(&format!("define i32 @f(i32 %x) {{ {body}}}"), message);
    }
}

#[test]
fn faults_in_modules_are_located() {
    for (source, message) in [
        ("»#include <stdio.h>", "C source"),
        ("»\x7fELF", "ELF"),
        ("module asm »\"\\FF\"", "UTF-8"),
        ("target datalayout = »\"E\"", "big-endian"),
        ("@g = global i8 0 »@g = global i8 0", "twice"),
        ("@g = global i8 0 »junk", "expected"),
        ("@g = global ptr »@h", "never declared"),
        ("@g = global ptr »addrspace(270) null", "address space 270"),
        (
            "target datalayout = \"p3:32:32\" @g = global i8 »addrspace(3)* null",
            "address space 3",
        ),
        ("declare void @f() »addrspace(256)", "cannot hold code"),
        (
            "@g = global »<vscale x 2 x i8> poison",
            "needs a type with a size",
        ),
        ("@g = global [2 x i8] »[i8 1]", "needs 2 elements"),
        ("%t = type { »%t }", "contains itself"),
        ("»@a = alias i8, ptr @a", "definition"),
        ("define void @f() »{ ret void", "never closed"),
        (
            "define void @f() #0 { ret void } attributes #0 = { »speculative_load_hardening }",
            "speculative_load_hardening",
        ),
        (
            "!llvm.module.flags = !{!0} !0 = !{i32 8, »!\"DWARF64\", i32 1}",
            "DWARF64",
        ),
    ] {
        assert_fails(source, message);
    }
    assert_fails(
        &format!(
            "@g = external global {}»{}i8{}",
            "{".repeat(256),
            "{".repeat(9744),
            "}".repeat(10_000)
        ),
        "nest",
    );
}

#[test]
fn damaged_input_is_refused_within_its_bounds() {
    let check = |source: &[u8]| {
        assert!(
            read(source)
                .err()
                .is_none_or(|error| error.offset <= source.len())
        )
    };
    for source in [ADDRESSES, CONTROL, AGGREGATES, DATA, DEBUG].map(str::as_bytes) {
        for position in 0..source.len() {
            check(&source[..position]);
            for byte in *b" 09\"%!<{(;" {
                check(&[&source[..position], &[byte], &source[position + 1..]].concat());
            }
        }
    }
}
