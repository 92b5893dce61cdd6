//! What hardened objects promise, and that their code keeps the promise.

use std::fs;
use std::path::PathBuf;

use goblin::elf::Elf;
use rcc_testsuite::{PLATFORMS, Platform, Scratch, Tool};

const X86_64: Platform = PLATFORMS[0];
const AARCH64: Platform = PLATFORMS[1];

/// Reaches functions, cases and labels indirectly, and needs no library.
const BRANCHES: &str = "
    static int twice(int n) { return 2 * n; }
    int (*volatile pointer)(int) = twice;
    __attribute__((noinline)) int forward(int n) { return pointer(n); }
    int branches(int n) {
        static void *const labels[] = {&&even, &&odd};
        switch (n) {
            case 0: return pointer(7) + 1;
            case 1: return forward(8) + 2;
            case 2: return pointer(forward(9));
            case 3: case 4: goto *labels[n & 1];
            case 5: return forward(n) * n;
        }
        even: return forward(20) - n;
        odd: return pointer(30) + n;
    }";

fn compile(
    platform: Platform,
    scratch: &Scratch,
    source: &str,
    flags: &[&str],
    output: &str,
) -> PathBuf {
    let module = scratch.path("module.ll");
    let compiled = scratch.path(output);
    platform
        .front_end()
        .args(["-O1", "-fPIC"])
        .args(flags)
        .arg(scratch.write("source.c", source))
        .output(&module)
        .run();
    platform.rcc().arg(&module).output(&compiled).run_silently();
    compiled
}

fn listing(platform: Platform, source: &str, flags: &[&str]) -> String {
    let scratch = Scratch::default();
    fs::read_to_string(compile(platform, &scratch, source, flags, "listing.s")).unwrap()
}

fn section(object: &[u8], name: &str) -> Option<Vec<u8>> {
    let elf = Elf::parse(object).unwrap();
    let header = elf
        .section_headers
        .iter()
        .find(|header| &elf.shdr_strtab[header.sh_name] == name)?;
    Some(object[header.file_range()?].to_vec())
}

#[test]
fn property_notes_equal_those_of_clang() {
    for (platform, flag) in [
        (X86_64, "-fcf-protection=full"),
        (X86_64, "-fcf-protection=return"),
        (X86_64, "-fcf-protection=none"),
        (AARCH64, "-mbranch-protection=standard"),
        (AARCH64, "-mbranch-protection=pac-ret"),
    ] {
        let scratch = Scratch::default();
        let [object, text] =
            ["rcc.o", "rcc.s"].map(|output| compile(platform, &scratch, BRANCHES, &[flag], output));
        let assembled = scratch.path("assembled.o");
        let theirs = scratch.path("clang.o");
        platform
            .gnu("as")
            .arg(text)
            .output(&assembled)
            .run_silently();
        platform
            .clang()
            .args(["-c", flag])
            .arg(scratch.path("source.c"))
            .output(&theirs)
            .run();
        let [object, assembled, theirs] = [object, assembled, theirs]
            .map(|path| section(&fs::read(path).unwrap(), ".note.gnu.property"));
        assert_eq!((&object, &assembled), (&theirs, &theirs), "{flag}");
    }
}

/// The loader guards the pages of a library that has the note, and QEMU then checks each indirect
/// branch.
#[test]
fn marked_targets_satisfy_the_processor() {
    let scratch = Scratch::default();
    let main = "#include <stdio.h>\nint branches(int);\nint main() { for (int n = 0; n < 6; n++) printf(\"%d \", branches(n)); }";
    let run = |object: PathBuf| {
        let library = AARCH64.link(&[&object], &["-shared", "-nostdlib"]);
        let program = AARCH64.link(&[&scratch.write("main.c", main), &library], &[]);
        Tool::limited(AARCH64.emulator())
            .args(["-cpu", "max", "-L", &AARCH64.system_root()])
            .arg(program)
            .outcome()
    };
    let flags = ["-mbranch-protection=standard"];
    assert_eq!(
        run(compile(AARCH64, &scratch, BRANCHES, &flags, "marked.o")).unwrap(),
        b"15 18 36 63 36 50 "
    );
    let unmarked = listing(AARCH64, BRANCHES, &flags).replace("hint\t#36", "nop");
    assert!(
        run(scratch.write("unmarked.s", unmarked)).is_err(),
        "the processor must really check"
    );
}

#[test]
fn every_indirect_target_has_an_end_branch() {
    let text = listing(X86_64, BRANCHES, &["-fcf-protection"]);
    let lines: Vec<_> = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with(".cfi") && !line.starts_with(".p2align"))
        .collect();
    let tabled = lines.iter().filter_map(|line| {
        line.strip_prefix(".long\t")
            .or(line.strip_prefix(".quad\t"))
    });
    let targets: Vec<_> = tabled
        .map(|entry| entry.split('-').next().unwrap())
        .chain(["forward", "branches"])
        .collect();
    assert!(targets.len() > 8, "{text}");
    for target in targets {
        let mut following = lines
            .iter()
            .skip_while(|line| **line != format!("{target}:"));
        assert_eq!(
            following.find(|line| !line.ends_with(':')),
            Some(&"endbr64"),
            "{target} in {text}"
        );
    }
    let untracked = "void (*p)(void) __attribute__((nocf_check)); void f(void) { p(); }";
    assert!(listing(X86_64, untracked, &["-fcf-protection"]).contains(".byte 0x3E"));
}

#[test]
fn each_level_of_stack_protector_guards_its_functions() {
    let bodies = [
        "use(0);",
        "int n; use(&n);",
        "int a[9]; use(a);",
        "char a[7]; use(a);",
        "char a[8]; use(a);",
        "use(__builtin_alloca(size));",
    ];
    let source: String = (0..)
        .zip(bodies)
        .map(|(at, body)| format!("void use(void *); void f{at}(int size) {{ {body} }}\n"))
        .collect();
    let levels = [
        ("-fstack-protector", "000011"),
        ("-fstack-protector-strong", "011111"),
        ("-fstack-protector-all", "111111"),
    ];
    for (platform, (flag, expected)) in PLATFORMS
        .into_iter()
        .flat_map(|platform| levels.map(|level| (platform, level)))
    {
        let text = listing(platform, &source, &[flag]);
        let guarded = text.split(".cfi_startproc").skip(1).map(|body| {
            if body.contains("__stack_chk_fail") {
                '1'
            } else {
                '0'
            }
        });
        assert_eq!(guarded.collect::<String>(), expected, "{flag}");
    }
}

#[test]
fn options_choose_the_guard_and_the_hooks() {
    let source = "void use(void *); void f(void) { char a[20000]; use(a); __builtin_trap(); } void g(void) { char a[8]; use(a); }";
    for (platform, flags, wanted) in [
        (X86_64, "", "%fs:40"),
        (
            X86_64,
            "-mstack-protector-guard=tls -mstack-protector-guard-offset=72",
            "%fs:72",
        ),
        (
            X86_64,
            "-mstack-protector-guard=global",
            "__stack_chk_guard",
        ),
        (X86_64, "-pg", "mcount"),
        (X86_64, "-ftrap-function=oops", "oops"),
        (X86_64, "-fsanitize=function", r#".ascii	"\376\312\005\301"#),
        (AARCH64, "", "__stack_chk_guard"),
        (
            AARCH64,
            "-mstack-protector-guard=sysreg -mstack-protector-guard-reg=sp_el0 -mstack-protector-guard-offset=8",
            "sp_el0",
        ),
        (AARCH64, "-pg", "_mcount"),
    ] {
        let flags: Vec<_> = flags
            .split_whitespace()
            .chain(["-fstack-protector"])
            .collect();
        let text = listing(platform, source, &flags);
        assert!(
            text.contains(wanted),
            "{flags:?} gives no {wanted}:\n{text}"
        );
    }
}

#[test]
fn a_named_probe_routine_gets_the_size_of_the_frame() {
    let module = r#"
        define void @large() "probe-stack"="probe" {
          %buffer = alloca [100000 x i8]
          store volatile i8 0, ptr %buffer
          ret void
        }"#;
    let main = r#"
        #include <stdio.h>
        long size;
        void large(void);
        __asm__(".text; .globl probe; probe: mov %rax, size(%rip); ret");
        int main(void) { large(), printf("%ld", size / 1000); }"#;
    let scratch = Scratch::default();
    let object = scratch.path("large.o");
    X86_64
        .rcc()
        .arg(scratch.write("large.ll", module))
        .output(&object)
        .run_silently();
    assert_eq!(
        X86_64
            .program(&X86_64.link(&[&object, &scratch.write("main.c", main)], &[]))
            .run(),
        "100"
    );
}
