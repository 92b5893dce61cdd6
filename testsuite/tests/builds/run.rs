//! `rcc run`.

use rcc_testsuite::PLATFORMS;

use crate::{GREETING, Project, foreign};

const ECHO: &str = r#"extern "C" int puts(const char *);
int main(int count, char **words) {
    for (int index = 0; index < count; index++) puts(words[index]);
    try { throw count; } catch (int thrown) { return 40 + thrown; }
}"#;

#[test]
fn the_program_gets_its_arguments_and_passes_on_its_status() {
    for platform in PLATFORMS {
        let project = Project::with_example();
        assert_eq!(
            project
                .shell(&format!("rcc run -march={} - <hello.ll", platform.march))
                .run(),
            GREETING
        );
        platform
            .front_end()
            .arg(project.scratch.write("echo.cpp", ECHO))
            .output(&project.path("echo.ll"))
            .run();
        let script =
            "mkdir temporary; TMPDIR=temporary exec rcc run echo.ll -O0 -lm -- -o 'a b' -- @c";
        let finished = project.shell(script).attempt();
        assert_eq!(
            (finished.code, &finished.stdout[..]),
            (Some(45), &b"echo\n-o\na b\n--\n@c\n"[..]),
            "{}",
            finished.stderr
        );
        assert_eq!(project.shell("ls -A temporary").run(), "");
    }
}

#[test]
fn modules_link_with_objects() {
    let script = "clang -c -emit-llvm -fno-pic main.c; clang -c primes.c; rcc run -relocation-model=static main.bc primes.o";
    assert_eq!(Project::copy_of("make").shell(script).run(), "168 primes\n");
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    let project = Project::with_example();
    let name = foreign().name;
    let run = format!("PATH=.programs rcc run -march={} hello.ll", foreign().march);
    assert!(
        project
            .refusal(&run)
            .contains(&format!("package gcc-{}-linux-gnu", name.replace('_', "-")))
    );
    let said = project.refusal(&format!(
        "ln -s /usr/bin/{name}-linux-gnu-gcc .programs; {run}"
    ));
    assert!(
        said.contains(&format!("'qemu-{name}'")) && said.contains("package qemu-user"),
        "{said}"
    );
}
