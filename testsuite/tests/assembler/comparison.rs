//! The same source must give the same object through rcc and through GNU as.

use std::path::Path;

use goblin::elf::section_header::{SHF_EXECINSTR, SHT_PROGBITS};
use goblin::elf::{Elf, sym};
use rcc_testsuite::{LIBRARIES, PLATFORMS, Platform, Scratch, Tool, assert_same_lines, files_in, suite_path};

use crate::assembler;

/// Sections whose encoding is the assembler's own choice; they are compared decoded.
const GENERATED: [&str; 3] = [".eh_frame", ".debug_line", ".debug_line_str"];

/// The instructions and their bytes, without padding.
pub fn code(platform: Platform, object: &Path) -> String {
    let listing = platform.gnu("objdump").arg("-dw").arg(object).run();
    let instructions =
        listing.lines().filter(|line| line.contains(":\t") && !line.contains("nop") && !line.contains("%ax,%ax"));
    instructions.map(|line| line.split('\t').take(2).collect::<String>() + "\n").collect()
}

fn data_symbols_and_relocations(object: &Path) -> String {
    let bytes = std::fs::read(object).unwrap();
    let elf = Elf::parse(&bytes).unwrap();
    let section_name =
        |index: usize| elf.section_headers.get(index).map_or("", |header| &elf.shdr_strtab[header.sh_name]);
    let mut lines = Vec::new();
    for (index, header) in
        elf.section_headers.iter().enumerate().filter(|(index, _)| !GENERATED.contains(&section_name(*index)))
    {
        let is_data = header.sh_type == SHT_PROGBITS && header.sh_flags & u64::from(SHF_EXECINSTR) == 0;
        let contents = header.file_range().filter(|_| is_data).map(|range| &bytes[range]);
        lines.extend(contents.map(|contents| {
            format!("{} {:#x} {} {contents:x?}", section_name(index), header.sh_flags, header.sh_addralign)
        }));
    }
    for symbol in elf.syms.iter().filter(|symbol| symbol.st_type() != sym::STT_SECTION) {
        let (name, place) = (&elf.strtab[symbol.st_name], section_name(symbol.st_shndx));
        if !matches!(name, "" | "$x" | "$d" | "_GLOBAL_OFFSET_TABLE_") {
            lines.push(format!(
                "{name} {place} {} {} {} {}",
                symbol.st_value, symbol.st_size, symbol.st_info, symbol.st_other
            ));
        }
    }
    for (index, relocations) in &elf.shdr_relocs {
        let section = section_name(elf.section_headers[*index].sh_info as usize);
        for relocation in relocations.iter().filter(|_| !GENERATED.contains(&section)) {
            let symbol = elf.syms.get(relocation.r_sym).unwrap();
            let name = if symbol.st_type() == sym::STT_SECTION {
                section_name(symbol.st_shndx)
            } else {
                &elf.strtab[symbol.st_name]
            };
            lines.push(format!(
                "{section}+{} {} {name} {:?}",
                relocation.r_offset, relocation.r_type, relocation.r_addend
            ));
        }
    }
    lines.sort();
    lines.join("\n")
}

fn line_table(object: &Path) -> String {
    let dump = Tool::new("llvm-dwarfdump-22").arg("--debug-line").arg(object).attempt();
    // It prints the table and then fails if sections share a name, as those of `-g3` do.
    assert!(dump.code == Some(0) || dump.stderr.contains("two relocations per offset"), "{}", dump.stderr);
    String::from_utf8_lossy(&dump.stdout).lines().filter(|line| line.starts_with("0x")).collect::<Vec<_>>().join("\n")
}

/// Each function's extent, and the rules at each address where they change.
fn unwind_table(platform: Platform, object: &Path) -> String {
    let dump = platform.gnu("readelf").arg("-wF").arg(object).run();
    let functions = dump.split("\n\n").filter_map(|entry| entry.split_once(" pc=")).map(|(_, rules)| rules.trim());
    // GNU as moves the rules at a function's first address into the common entry.
    functions
        .map(|rules| rules.lines().take(1).chain(rules.lines().skip(3)).collect::<Vec<_>>().join("\n") + "\n")
        .collect()
}

pub fn assert_agrees(platform: Platform, source: &Path, flags: &[&str]) {
    let scratch = Scratch::default();
    let [ours, theirs] = [("ours.o", assembler(platform)), ("theirs.o", platform.gnu("as"))].map(|(name, tool)| {
        let object = scratch.path(name);
        tool.args(flags).arg("-I").arg(suite_path("assembly")).arg(source).output(&object).run_silently();
        [
            code(platform, &object),
            data_symbols_and_relocations(&object),
            line_table(&object),
            unwind_table(platform, &object),
        ]
    });
    assert!(!theirs[1].is_empty());
    for ((ours, theirs), what) in ours.iter().zip(&theirs).zip(["code", "data", "lines", "unwinding"]) {
        assert_same_lines(ours, theirs, &format!("the {what} of {} for {}", source.display(), platform.name));
    }
}

/// A file whose name starts with a target's is for that target, and any other is for both.
#[test]
fn written_sources_agree() {
    for source in
        files_in(&suite_path("assembly")).iter().filter(|path| path.extension().is_some_and(|found| found == "s"))
    {
        let name = source.file_name().unwrap().to_string_lossy();
        let own = PLATFORMS.into_iter().find(|platform| name.starts_with(platform.name));
        own.map_or(PLATFORMS.into(), |platform| vec![platform])
            .into_iter()
            .for_each(|platform| assert_agrees(platform, source, &[]));
    }
}

#[test]
fn compiler_output_agrees() {
    let library = LIBRARIES.iter().find(|library| library.name == "zlib").unwrap();
    let (scratch, (sources, flags)) = (Scratch::default(), library.sources());
    let text = scratch.path("unit.s");
    for platform in PLATFORMS {
        let dialects: &[&[&str]] =
            if platform.name == "x86_64" { &[&[], &["-masm=intel", "-march=x86-64-v4", "-O3"]] } else { &[&[]] };
        for (source, dialect) in sources.iter().zip(dialects.iter().cycle()) {
            platform
                .gnu("gcc")
                .args(["-O2", "-g", "-S", "-w", "-fPIC"])
                .args(*dialect)
                .args(&flags)
                .arg(source)
                .output(&text)
                .run();
            assert_agrees(platform, &text, &["--gdwarf-5"]);
        }
    }
}

/// The first statement is far shorter than a guess from its text would be. The second would need no padding on its own.
const BRANCH_OVER_ASSEMBLY: &str = r#"
define void @maybe(i1 %is_wanted) {
  br i1 %is_wanted, label %wanted, label %exit
wanted:
  call void asm sideeffect "nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop", ""()
  br label %exit
exit:
  call void asm sideeffect ".p2align 6", ""()
  ret void
}"#;

#[test]
fn our_own_text_gives_the_code_of_our_own_objects() {
    let library = LIBRARIES.iter().find(|library| library.name == "lua").unwrap();
    let scratch = Scratch::default();
    let [direct, text, assembled] = ["direct.o", "text.s", "assembled.o"].map(|name| scratch.path(name));
    let branch_over_assembly = scratch.write("branch.ll", BRANCH_OVER_ASSEMBLY);
    let modules =
        |platform| [library.module(platform, &["-O2"]), branch_over_assembly.clone()].map(|it| (platform, it));
    for (platform, module) in PLATFORMS.into_iter().flat_map(modules) {
        platform.rcc().arg(&module).output(&direct).run_silently();
        for syntax in ["-x86-asm-syntax=att", "-x86-asm-syntax=intel"] {
            platform.rcc().arg(syntax).arg(&module).output(&text).run_silently();
            for tool in [platform.rcc().arg("-filetype=obj"), platform.gnu("as")] {
                tool.arg(&text).output(&assembled).run_silently();
                assert_same_lines(&code(platform, &assembled), &code(platform, &direct), syntax);
            }
        }
    }
}
