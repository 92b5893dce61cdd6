//! Sections and symbols, as an independent reader sees them.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use goblin::elf::section_header::{SHN_ABS, SHN_COMMON, SHT_GROUP, SHT_SYMTAB_SHNDX, sht_to_str};
use goblin::elf::{Elf, Sym, sym};
use rcc_testsuite::{PLATFORMS, Platform, Scratch};

const VARIABLES: &str = r#"
$shared = comdat any
@data = global i32 1
@zeros = internal global [100 x i8] zeroinitializer, align 16
@constant = hidden constant i64 2
@relocated = protected constant ptr @data
@string = unnamed_addr constant [3 x i8] c"hi\00", align 1
@wide = unnamed_addr constant [2 x i32] [i32 65, i32 0], align 4
@number = unnamed_addr constant double 1.5
@private = private constant [2 x ptr] [ptr @external, ptr @optional]
@thread = thread_local global i16 3
@thread_zeros = thread_local global i64 0
@common = common global [3 x i32] zeroinitializer, align 4
@shared = linkonce_odr global i8 4, comdat
@named = global i32 0, section "table"
@named_zeros = global i32 0, section ".bss.mine"
@kept = internal global i8 5
@second = alias i16, getelementptr (i8, ptr @data, i64 2)
@external = external global i8
@optional = extern_weak global i8
@unused = external global i8
@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"
"#;

fn compile(platform: Platform, module: &str, flags: &[&str]) -> Vec<u8> {
    let scratch = Scratch::default();
    platform
        .rcc()
        .arg("-filetype=obj")
        .args(flags)
        .stdin(&scratch.write("module.ll", module))
        .finish()
        .stdout
}

fn section_names<'a>(elf: &Elf<'a>) -> Vec<&'a str> {
    elf.section_headers
        .iter()
        .map(|section| elf.shdr_strtab.get_at(section.sh_name).unwrap())
        .collect()
}

/// A line for each symbol of the module, with its section.
fn describe(object: &[u8]) -> String {
    let elf = Elf::parse(object).unwrap();
    let place = |symbol: &Sym| match symbol.st_shndx {
        0 => "undefined".to_owned(),
        index if index == SHN_COMMON as usize => "common".to_owned(),
        index => {
            let section = &elf.section_headers[index];
            format!(
                "{} {} {:#x}",
                section_names(&elf)[index],
                sht_to_str(section.sh_type),
                section.sh_flags
            )
        }
    };
    let symbols = elf
        .syms
        .iter()
        .filter(|symbol| !matches!(symbol.st_type(), sym::STT_FILE | sym::STT_SECTION));
    let by_name: BTreeMap<_, _> = symbols
        .map(|symbol| (elf.strtab.get_at(symbol.st_name).unwrap(), symbol))
        .collect();
    let mut text = String::new();
    for (name, symbol) in by_name
        .iter()
        .filter(|(name, _)| name.starts_with(|first| first != '$'))
    {
        let binding = sym::bind_to_str(symbol.st_bind());
        let visibility = sym::visibility_to_str(symbol.st_visibility());
        let kind = sym::type_to_str(symbol.st_type());
        let size = symbol.st_size;
        writeln!(
            text,
            "{name:<12} {binding:<6} {visibility:<9} {kind:<6} {size:>3} {}",
            place(symbol)
        )
        .unwrap();
    }
    text
}

#[test]
fn variables_get_their_sections_and_symbols() {
    let expected = describe(&compile(PLATFORMS[0], VARIABLES, &[]));
    insta::assert_snapshot!(expected);
    for platform in PLATFORMS {
        assert_eq!(describe(&compile(platform, VARIABLES, &[])), expected);
        let scratch = Scratch::default();
        let text = scratch.path("module.s");
        let object = scratch.path("module.o");
        platform
            .rcc()
            .arg(scratch.write("module.ll", VARIABLES))
            .run_silently();
        for assembler in [platform.gnu("gcc"), platform.clang()] {
            assembler
                .arg("-c")
                .arg(&text)
                .output(&object)
                .run_silently();
            assert_eq!(describe(&fs::read(&object).unwrap()), expected);
        }
    }
}

#[test]
fn functions_get_unwind_tables_groups_and_sections_of_their_own() {
    let module = "$shared = comdat any\n@variable = global i32 1\n\
                  define linkonce_odr void @shared() comdat { ret void }\ndefine void @plain() nounwind { ret void }\n";
    for platform in PLATFORMS {
        let object = compile(platform, module, &["-function-sections", "-data-sections"]);
        let elf = Elf::parse(&object).unwrap();
        let names = section_names(&elf);
        for wanted in [
            ".text.shared",
            ".text.plain",
            ".data.variable",
            ".eh_frame",
            ".note.GNU-stack",
        ] {
            assert!(names.contains(&wanted), "{wanted} is not among {names:?}");
        }
        let group = elf
            .section_headers
            .iter()
            .find(|section| section.sh_type == SHT_GROUP)
            .unwrap();
        assert_eq!(
            elf.strtab
                .get_at(elf.syms.get(group.sh_info as usize).unwrap().st_name),
            Some("shared")
        );
        let relocations: usize = elf
            .shdr_relocs
            .iter()
            .map(|(_, relocations)| relocations.len())
            .sum();
        assert_eq!(
            relocations, 1,
            "only the function that may unwind has a frame entry"
        );
    }
}

#[test]
fn section_numbers_may_outgrow_sixteen_bits() {
    let module: String = (0..66_000)
        .map(|number| format!("@v{number} = global i32 {}\n", number + 1))
        .collect();
    let platform = Platform::host();
    let object = compile(platform, &module, &["-data-sections"]);
    assert!(
        Elf::parse(&object)
            .unwrap()
            .section_headers
            .iter()
            .any(|section| section.sh_type == SHT_SYMTAB_SHNDX)
    );

    let scratch = Scratch::default();
    let main =
        "#include <stdio.h>\nextern int v0, v65999;\nint main() { printf(\"%d %d\", v0, v65999); }";
    let program = platform.link(
        &[
            &scratch.write("many.o", object),
            &scratch.write("main.c", main),
        ],
        &[],
    );
    assert_eq!(platform.program(&program).run(), "1 66000");
}

#[test]
fn only_a_module_that_makes_trampolines_asks_for_an_executable_stack() {
    let declaration = "declare void @llvm.init.trampoline(ptr, ptr, ptr)\n";
    let user = "define void @f(ptr %p) { call void @llvm.init.trampoline(ptr %p, ptr @f, ptr null) ret void }";
    for platform in PLATFORMS {
        for (code, is_executable) in [("", false), (user, true)] {
            let object = compile(platform, &[declaration, code].concat(), &[]);
            let elf = Elf::parse(&object).unwrap();
            let names = section_names(&elf);
            let note = names.iter().position(|&name| name == ".note.GNU-stack");
            let flags = elf.section_headers[note.unwrap()].sh_flags;
            assert_eq!(flags != 0, is_executable);
        }
    }
}

#[test]
fn an_alias_of_a_number_is_an_absolute_symbol() {
    let module = "@port = weak alias i8, inttoptr (i64 4096 to ptr)
        define ptr @f() { ret ptr @port }";
    for platform in PLATFORMS {
        let object = compile(platform, module, &[]);
        let elf = Elf::parse(&object).unwrap();
        let mut symbols = elf.syms.iter();
        let port = symbols.find(|symbol| &elf.strtab[symbol.st_name] == "port");
        let place = port.map(|symbol| (symbol.st_shndx as u32, symbol.st_value));
        assert_eq!(place, Some((SHN_ABS, 4096)));
        // Another object may replace a weak alias.
        assert!(section_names(&elf).contains(&".rela.text"));
    }
}
