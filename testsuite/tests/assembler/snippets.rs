//! Short sources whose right bytes are known without GNU as.

use std::fs;

use goblin::elf::Elf;
use rcc_testsuite::{PLATFORMS, Platform, Scratch, suite_path};

use crate::assembler;

const X86: Platform = PLATFORMS[0];
const AARCH64: Platform = PLATFORMS[1];

fn object_of(platform: Platform, source: &str) -> Vec<u8> {
    let scratch = Scratch::default();
    let object = scratch.path("snippet.o");
    assembler(platform)
        .arg(scratch.write("snippet.s", source))
        .output(&object)
        .run();
    fs::read(object).unwrap()
}

/// The bytes of `.text` in hexadecimal, and its alignment.
fn text_section(object: &[u8]) -> (String, u64) {
    let elf = Elf::parse(object).unwrap();
    let text = elf
        .section_headers
        .iter()
        .find(|header| &elf.shdr_strtab[header.sh_name] == ".text")
        .unwrap();
    (
        object[text.file_range().unwrap()]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect(),
        text.sh_addralign,
    )
}

#[test]
fn snippets_give_their_bytes() {
    for platform in PLATFORMS {
        let table = fs::read_to_string(suite_path(&format!(
            "assembly/snippets/{}.txt",
            platform.name
        )))
        .unwrap();
        for row in table
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            let (expected, source) = row.split_once(' ').unwrap();
            assert_eq!(
                text_section(&object_of(platform, &source.replace("\\n", "\n"))).0,
                expected,
                "{source}"
            );
        }
    }
}

/// GMP has this. GNU as answers with a file of 4 GiB, so the two are not compared.
#[test]
fn an_empty_section_takes_any_alignment() {
    assert_eq!(
        text_section(&object_of(AARCH64, ".align 32\nret\n")),
        ("c0035fd6".into(), 1 << 32)
    );
}

#[test]
fn local_labels_get_their_own_entries_in_the_global_offset_table() {
    let source = "
        .globl main
main:   adrp x0, :got:first;  ldr x0, [x0, :got_lo12:first];  ldr x1, [x0]
        adrp x0, :got:second; ldr x0, [x0, :got_lo12:second]; ldr x0, [x0]
        add x0, x0, x1
        ret
        .data
        .quad 100
first:  .quad 1
second: .quad 20";
    let scratch = Scratch::default();
    let program = AARCH64.link(
        &[&scratch.write("table.o", object_of(AARCH64, source))],
        &["-Wl,-z,noexecstack"],
    );
    assert_eq!(AARCH64.program(&program).attempt().code, Some(21));
}

#[test]
fn inline_assembly_has_fma4() {
    let module = r#"
define double @fused(double %a, double %b, double %c) {
  %sum = call double asm inteldialect "vfmaddsd $0, $1, $2, $3", "=x,x,x,x"(double %a, double %b, double %c)
  ret double %sum
}"#;
    let scratch = Scratch::default();
    let object = scratch.path("fused.o");
    X86.rcc()
        .arg("-filetype=obj")
        .arg(scratch.write("fused.ll", module))
        .output(&object)
        .run_silently();
    assert!(
        X86.gnu("objdump")
            .arg("-d")
            .arg(&object)
            .run()
            .contains("vfmaddsd %xmm2,%xmm1,%xmm0,")
    );
}

/// Lines of one number, spelled as gcc spells them, take a short cut.
#[test]
fn lines_of_numbers_mean_what_they_always_do() {
    let numbers =
        "\t.byte\t0x7f\n\t.uleb128 0x80\n\t.value\t258\n\t.long\t0xfffffffe\n\t.byte\t010\n";
    let bytes = "7f80010201feffffff08";
    for (source, expected) in [
        (format!(".text\n{numbers}"), bytes.to_owned()),
        (format!(".rept 2\n{numbers}.endr\n"), bytes.repeat(2)),
        (format!(".if 0\n{numbers}.endif\n"), String::new()),
        (
            format!(
                ".struct 0\n{}size:\n.text\n.byte size\n",
                "\t.long\t0\n".repeat(3)
            ),
            "0c".into(),
        ),
    ] {
        assert_eq!(text_section(&object_of(X86, &source)).0, expected);
    }
    let scratch = Scratch::default();
    let source = scratch.write("late.s", format!(".text\n{numbers}\t.byte\t0x100\n"));
    let mut assembler = assembler(X86).arg(source).output(&scratch.path("late.o"));
    let said = assembler.attempt().stderr;
    assert!(
        said.contains("late.s:7: Warning: value 0x100 truncated"),
        "{said}"
    );
}
