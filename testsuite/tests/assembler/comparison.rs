//! The same source must give the same object through rcc and through GNU as.

use std::path::Path;

use rcc_testsuite::objects::{contents, unwind_table};
use rcc_testsuite::{
    LIBRARIES, PLATFORMS, Platform, Scratch, Tool, assert_same_lines, files_in, suite_path,
};

use crate::assembler;

/// The instructions and their bytes.
pub fn code(platform: Platform, object: &Path) -> String {
    let listing = platform.gnu("objdump").arg("-dw").arg(object).run();
    let instructions = listing.lines().filter(|line| line.contains(":\t"));
    instructions
        .map(|line| line.split('\t').take(2).collect::<String>() + "\n")
        .collect()
}

fn line_table(object: &Path) -> String {
    let dump = Tool::new("llvm-dwarfdump-22")
        .arg("--debug-line")
        .arg(object)
        .attempt();
    // It prints the table and then fails if sections share a name, as those of `-g3` do.
    assert!(
        dump.code == Some(0) || dump.stderr.contains("two relocations per offset"),
        "{}",
        dump.stderr
    );
    String::from_utf8_lossy(&dump.stdout)
        .lines()
        .filter(|line| line.starts_with("0x"))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn assert_agrees(platform: Platform, source: &Path, flags: &[&str]) {
    let scratch = Scratch::default();
    let [ours, theirs] = [
        ("ours.o", assembler(platform)),
        ("theirs.o", platform.gnu("as")),
    ]
    .map(|(name, tool)| {
        let object = scratch.path(name);
        tool.args(flags)
            .arg("-I")
            .arg(suite_path("assembly"))
            .arg(source)
            .output(&object)
            .run_silently();
        [
            code(platform, &object),
            contents(&object),
            line_table(&object),
            unwind_table(platform, &object),
        ]
    });
    assert!(!theirs[1].is_empty());
    for ((ours, theirs), what) in
        ours.iter()
            .zip(&theirs)
            .zip(["code", "contents", "lines", "unwinding"])
    {
        assert_same_lines(
            ours,
            theirs,
            &format!("the {what} of {} for {}", source.display(), platform.name),
        );
    }
}

/// A file whose name starts with a target's is for that target, and any other is for both.
#[test]
fn written_sources_agree() {
    for source in files_in(&suite_path("assembly"))
        .iter()
        .filter(|path| path.extension().is_some_and(|found| found == "s"))
    {
        let name = source.file_name().unwrap().to_string_lossy();
        let own = PLATFORMS
            .into_iter()
            .find(|platform| name.starts_with(platform.name));
        for platform in own.map_or(PLATFORMS.into(), |platform| vec![platform]) {
            assert_agrees(platform, source, &[]);
        }
    }
}

#[test]
fn compiler_output_agrees() {
    let library = LIBRARIES
        .iter()
        .find(|library| library.name == "zlib")
        .unwrap();
    let scratch = Scratch::default();
    let (sources, flags) = library.sources();
    let text = scratch.path("unit.s");
    for platform in PLATFORMS {
        let dialects: &[&[&str]] = if platform.name == "x86_64" {
            &[&[], &["-masm=intel", "-march=x86-64-v4", "-O3"]]
        } else {
            &[&[]]
        };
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

/// The first statement is far shorter than a guess from its text would be. The second would need no
/// padding on its own.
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
    let library = LIBRARIES
        .iter()
        .find(|library| library.name == "lua")
        .unwrap();
    let scratch = Scratch::default();
    let [direct, text, assembled] =
        ["direct.o", "text.s", "assembled.o"].map(|name| scratch.path(name));
    let branch_over_assembly = scratch.write("branch.ll", BRANCH_OVER_ASSEMBLY);
    let modules = |platform| {
        [
            library.module(platform, &["-O2"]),
            branch_over_assembly.clone(),
        ]
        .map(|it| (platform, it))
    };
    for (platform, module) in PLATFORMS.into_iter().flat_map(modules) {
        platform.rcc().arg(&module).output(&direct).run_silently();
        for syntax in ["-x86-asm-syntax=att", "-x86-asm-syntax=intel"] {
            platform
                .rcc()
                .arg(syntax)
                .arg(&module)
                .output(&text)
                .run_silently();
            for tool in [platform.rcc().arg("-filetype=obj"), platform.gnu("as")] {
                tool.arg(&text).output(&assembled).run_silently();
                assert_same_lines(
                    &code(platform, &assembled),
                    &code(platform, &direct),
                    syntax,
                );
            }
        }
    }
}
