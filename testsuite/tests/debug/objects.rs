//! What must hold of the debug information of any module.

use std::fs;
use std::path::Path;

use goblin::elf::Elf;
use rcc_testsuite::{LIBRARIES, PLATFORMS, Platform, Scratch, Tool, bitcode_of};

use crate::{Debuggee, verify};

fn compile(platform: Platform, module: &Path, flags: &[&str]) -> Vec<u8> {
    platform
        .rcc()
        .args(["-filetype=obj", "-o", "-"])
        .args(flags)
        .arg(module)
        .finish()
        .stdout
}

fn code(object: &[u8]) -> Vec<u8> {
    let sections = Elf::parse(object).unwrap().section_headers;
    sections
        .iter()
        .filter(|it| it.is_executable())
        .flat_map(|it| &object[it.file_range().unwrap_or(0..0)])
        .copied()
        .collect()
}

fn check(platform: Platform, module: &Path, level: &str) {
    let scratch = Scratch::default();
    let what = format!("{} {level} on {}", module.display(), platform.name);
    let object = compile(platform, module, &[level, "-j=1"]);
    verify(&scratch.write("module.o", &object));
    assert!(
        object == compile(platform, module, &[level, "-j=4"]),
        "threads change {what}"
    );
    let bitcode = scratch.write("module.bc", bitcode_of(module));
    assert!(
        object == compile(platform, &bitcode, &[level]),
        "bitcode changes {what}"
    );
    Tool::new("opt-22")
        .arg("-strip-debug")
        .arg(bitcode)
        .output(&scratch.path("stripped.bc"))
        .run();
    let stripped = compile(platform, &scratch.path("stripped.bc"), &[level]);
    assert!(
        code(&object) == code(&stripped),
        "debug information changes the code of {what}"
    );
}

#[test]
fn it_is_valid_and_changes_neither_with_threads_nor_the_code() {
    let zlib = LIBRARIES
        .iter()
        .find(|library| library.name == "zlib")
        .unwrap();
    for platform in PLATFORMS {
        check(platform, &zlib.module(platform, &["-O2", "-g"]), "-O2");
        for (name, level) in [
            ("classes.cpp", "-O0"),
            ("classes.cpp", "-O2"),
            ("enums.rs", "-O2"),
        ] {
            check(
                platform,
                &Debuggee::new(platform, name, level, &[]).module(),
                level,
            );
        }
    }
}

#[test]
fn calls_to_the_old_intrinsics_give_locations() {
    let scratch = Scratch::default();
    let platform = Platform::host();
    let clang = Tool::new("clang-15")
        .args(["-O2", "-g", "-S", "-emit-llvm", "-fPIE"])
        .arg(crate::source("pressure.c"));
    clang.output(&scratch.path("module.ll")).run();
    let object = scratch.write(
        "module.o",
        compile(platform, &scratch.path("module.ll"), &[]),
    );
    verify(&object);
    assert!(
        Tool::new("llvm-dwarfdump-22")
            .arg("--name=sum")
            .arg(object)
            .run()
            .contains("DW_OP_reg")
    );
}

#[test]
fn line_tables_only_have_no_variables() {
    let debuggee = Debuggee::new(
        Platform::host(),
        "pressure.c",
        "-O2",
        &["-gline-tables-only"],
    );
    let entries = Tool::new("llvm-dwarfdump-22")
        .arg(debuggee.by_rcc("rcc.o", &[]))
        .run();
    assert!(
        entries.contains("DW_TAG_inlined_subroutine") && !entries.contains("DW_AT_type"),
        "{entries}"
    );
}

#[test]
fn saved_machine_ir_keeps_the_variables() {
    for platform in PLATFORMS {
        let debuggee = Debuggee::new(platform, "pressure.c", "-O2", &[]);
        let direct = compile(platform, &debuggee.module(), &[]);
        let saved = debuggee.scratch.path("saved.mir");
        for pass in ["isel", "machine-sink", "greedy", "tail-merge", "peephole"] {
            platform
                .rcc()
                .arg(format!("-stop-after={pass}"))
                .arg(debuggee.module())
                .output(&saved)
                .run_silently();
            assert!(
                direct == compile(platform, &saved, &[&format!("-start-after={pass}")]),
                "{pass}"
            );
        }
    }
}

#[test]
fn cycles_and_missing_nodes_in_metadata_do_no_harm() {
    const MODULE: &str = r#"@variable = global i32 1, !dbg !3
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug, globals: !{!3})
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIGlobalVariableExpression(var: !4, expr: !DIExpression(DW_OP_LLVM_fragment, 0, 8))
!4 = distinct !DIGlobalVariable(name: "variable", scope: !5, type: !6)
!5 = distinct !DINamespace(name: "ring", scope: !5)
!6 = distinct !DIDerivedType(tag: DW_TAG_typedef, name: "itself", baseType: !6, scope: !7)
!7 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "inside", scope: !7, elements: !{!7})
"#;
    let scratch = Scratch::default();
    let platform = Platform::host();
    fs::write(
        scratch.path("cycles.o"),
        compile(platform, &scratch.write("cycles.ll", MODULE), &[]),
    )
    .unwrap();
    let entries = Tool::new("readelf")
        .arg("--debug-dump=info")
        .arg(scratch.path("cycles.o"))
        .run();
    assert!(
        entries.contains("itself") && entries.contains("inside"),
        "{entries}"
    );
    let broken = scratch.write("broken.ll", MODULE.replace("baseType: !6", "baseType: !9"));
    let refused = platform
        .rcc()
        .arg(broken)
        .output(&scratch.path("broken.o"))
        .attempt();
    assert!(
        refused.code == Some(1) && refused.stderr.contains("!9 is never defined"),
        "{}",
        refused.stderr
    );
}
