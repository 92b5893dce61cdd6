//! The options that add tables, notes and listings, beside GNU as.

use std::fs;

use goblin::elf::Elf;
use rcc_testsuite::{LIBRARIES, PLATFORMS, Platform, Scratch, Tool, assert_same_lines};

use crate::assembler;
use crate::comparison::assert_agrees;

const X86: Platform = PLATFORMS[0];

/// What `inspect` makes of the object, for rcc and for GNU as.
fn through_both(
    platform: Platform,
    source: &str,
    flags: &[&str],
    inspect: impl Fn(Tool, &std::path::Path) -> String,
) -> [String; 2] {
    let scratch = Scratch::default();
    let source = scratch.write("source.s", source);
    let object = scratch.path("source.o");
    [assembler(platform), platform.gnu("as")]
        .map(|tool| inspect(tool.args(flags).arg(&source).output(&object), &object))
}

fn assert_text_agrees(source: &str, flags: &[&str]) {
    let scratch = Scratch::default();
    for platform in PLATFORMS {
        assert_agrees(platform, &scratch.write("source.s", source), flags);
    }
}

#[test]
fn stack_trace_tables_agree() {
    let library = LIBRARIES.iter().find(|it| it.name == "bzip2").unwrap();
    let (sources, flags) = library.sources();
    let scratch = Scratch::default();
    let text = scratch.path("unit.s");
    for platform in PLATFORMS {
        let framed: &[&str] = match platform.name {
            "aarch64" => &["-O1", "-mbranch-protection=pac-ret+b-key"],
            _ => &["-O1", "-fno-omit-frame-pointer"],
        };
        for (source, level) in sources.iter().zip([framed, &["-O2"]].iter().cycle()) {
            let compiler = platform.gnu("gcc").args(["-S", "-w"]).args(*level);
            compiler.args(&flags).arg(source).output(&text).run();
            assert_agrees(platform, &text, &["--gsframe"]);
        }
    }
}

#[test]
fn a_stack_trace_table_leaves_out_what_it_cannot_express() {
    let source = "
        .cfi_sections .eh_frame, .sframe
        .cfi_startproc; nop; .cfi_def_cfa_offset 70000; .fill 300, 4; .cfi_endproc
        .cfi_startproc; nop; .cfi_escape 0; nop; .cfi_endproc
        .cfi_startproc; nop; .cfi_def_cfa_offset 400; .fill 70000, 4; .cfi_endproc
    ";
    assert_text_agrees(source, &[]);

    // GNU as takes any other register for the stack pointer.
    let source = ".cfi_startproc; nop; .cfi_def_cfa_register %rbx; nop; .cfi_endproc\n";
    let [ours, _] = through_both(X86, source, &["--gsframe"], |tool, object| {
        tool.run_silently();
        X86.gnu("readelf").arg("--sframe=.sframe").arg(object).run()
    });
    assert!(ours.contains("Num FDEs: 0"), "{ours}");
}

#[test]
fn build_notes_cover_the_code_that_is_always_kept() {
    let source = r#"
        nop
        .section .text.other, "ax"; nop; nop
        .section .text.shared, "axG", %progbits, shared, comdat; nop
        .section .gnu.linkonce.t.once, "ax"; nop
    "#;
    assert_text_agrees(source, &["--generate-missing-build-notes=yes"]);
    let with_own = format!("{source}\n.section .gnu.build.attributes, \"\", %note\n");
    assert_text_agrees(&with_own, &["--generate-missing-build-notes=yes"]);
}

#[test]
fn options_change_the_language() {
    let source = r#"
        .macro twice value; .long value, value; .endm
        .section .table, "a"; twice %(1 + 2)
        .pushsection %S.more, "a"; .byte 1; .popsection
        stripped = 4; kept = 5; .globl kept
    "#;
    assert_text_agrees(
        source,
        &["--alternate", "--sectname-subst", "--strip-local-absolute"],
    );
}

#[test]
fn stabs_describe_the_lines_of_a_source() {
    let source = "nop\n.func f\nf: nop\nnop; nop\n# 20 \"other.s\"\nnop\n.endfunc\n.func g, start\nstart: ret\n.endfunc\n";
    for platform in PLATFORMS {
        for flag in ["--gstabs", "--gstabs+"] {
            let [ours, theirs] = through_both(platform, source, &[flag], |tool, object| {
                tool.run_silently();
                platform.gnu("objdump").arg("-Gr").arg(object).run()
            });
            assert!(ours.contains("SLINE"));
            assert_same_lines(&ours, &theirs, flag);
        }
    }
}

#[test]
fn labels_and_addresses_lie_among_the_unwind_rules() {
    let source = "
        .globl first, second
f:      .cfi_startproc
        nop
        .cfi_def_cfa_offset 16
        .cfi_label first
        .cfi_offset 3, -16
        .cfi_label second
        .cfi_val_encoded_addr 16, 0x1b, target
        .cfi_val_encoded_addr 12, 0, target
        ret
        .cfi_endproc
    ";
    let [ours, theirs] = through_both(X86, source, &[], |tool, object| {
        tool.run_silently();
        let bytes = fs::read(object).unwrap();
        let elf = Elf::parse(&bytes).unwrap();
        let find = |name| elf.syms.iter().find(|it| &elf.strtab[it.st_name] == name);
        let [first, second] = ["first", "second"].map(|name| find(name).unwrap());
        let table = &bytes[elf.section_headers[first.st_shndx].file_range().unwrap()];
        let between = &table[first.st_value as usize..second.st_value as usize];
        assert_eq!(between, [0x83, 2]);
        let rules = X86.gnu("readelf").arg("-wf").arg(object).run();
        let relocations = X86.gnu("objdump").arg("-r").arg(object).run();
        let uses = relocations.lines().filter(|line| line.ends_with("target"));
        let kinds = uses.map(|line| line.split_whitespace().nth(1).unwrap());
        let expressions = rules.lines().filter(|line| line.contains("val_expression"));
        let expressions = expressions.map(|line| line.split(" addr:").next().unwrap());
        expressions.chain(kinds).collect::<Vec<_>>().join("\n")
    });
    assert_eq!(ours.lines().count(), 4, "{ours}");
    assert_eq!(ours, theirs);
}

const LISTED: &str = r#"        .text # A comment.
        .macro two value
        nop
        mov $\value, %eax
        .endm
        .globl f
f:      movabs $0x1122334455667788, %rax; nop
        call g
        call near
near:   two 3
        .if 0
        ret
        .endif
        .p2align 5
        .data
        .ascii "0123456789012345678901234567890123456789"
        .nolist
        .byte 1
        .list
x = 5
        .comm c, 8
        .title "The end"
        .eject
        .bss
b:      .zero 10
"#;

#[test]
fn listings_agree() {
    let cases: [&[&str]; 4] = [
        &["-a"],
        &["-alcn"],
        &["-as"],
        &["-aln", "--listing-lhs-width=2"],
    ];
    for flags in cases {
        let [ours, theirs] = through_both(X86, LISTED, flags, |tool, _| tool.run());
        assert_same_lines(&ours, &theirs, flags[0]);
    }
}

#[test]
fn a_listing_shows_expansions_and_the_high_level_source() {
    let scratch = Scratch::default();
    let program = scratch.write("f.c", "int f(void) {\n  return 3;\n}\n");
    let source = format!(".file 1 {program:?}\n.loc 1 2\n{LISTED}");
    let listing = scratch.path("f.lst");
    assembler(X86)
        .arg(format!("-ahlmn={}", listing.display()))
        .arg(scratch.write("f.s", source))
        .output(&scratch.path("f.o"))
        .run_silently();
    let listing = fs::read_to_string(listing).unwrap();
    assert!(listing.contains("f.c ****   return 3;\n   2 "), "{listing}");
    assert!(
        listing.contains("0016 B8030000 \t> mov $3,%eax\n"),
        "{listing}"
    );
}

#[test]
fn the_absolute_section_takes_no_contents() {
    for statement in [".byte 1", ".long symbol", ".ascii \"a\"", ".skip later"] {
        let scratch = Scratch::default();
        let source = scratch.write("bad.s", format!(".struct 0\n{statement}\nlater = 1\n"));
        let mut tool = assembler(X86).arg(source).output(&scratch.path("bad.o"));
        let outcome = tool.attempt();
        assert_eq!(outcome.code, Some(1));
        assert!(outcome.stderr.contains("bad.s:2: Error: "), "{statement}");
        assert!(outcome.stderr.contains("absolute section"), "{statement}");
    }
}
