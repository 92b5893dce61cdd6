//! `rcc cargo`, on a workspace with a build script, a procedural macro and a static library.

use rcc_testsuite::{Platform, Tool};

use crate::{Project, foreign, recipe};

const OUTPUT: &str = "55 3 42 true\n";

/// GNU ld cannot read bitcode, so whatever it links has been through rcc.
fn with_gnu_ld(project: &Project, script: &str) -> Tool {
    let flags = "-Clink-arg=-fuse-ld=bfd -Clink-arg=-fno-use-linker-plugin";
    project
        .shell(script)
        .variable("RUSTFLAGS", flags)
        .variable("RUSTDOCFLAGS", flags)
}

#[test]
fn a_debug_build_runs_its_tests_and_compiles_only_what_changed() {
    let project = Project::copy_of("cargo");
    let library = "target/debug/libshapes.rlib";
    assert_eq!(
        with_gnu_ld(
            &project,
            "cargo build -q; rcc cargo build -q; target/debug/app"
        )
        .run(),
        OUTPUT
    );
    let makers_now = project.makers(library);
    assert!(
        makers_now.len() > 1 && !makers_now.contains(&false),
        "{makers_now:?}"
    );
    assert_eq!(
        with_gnu_ld(&project, "rcc cargo test -q")
            .run()
            .matches("ok. 1 passed")
            .count(),
        2
    );

    project.scratch.write(
        "user.c",
        "int square(int); int main(void) { return square(5) != 25; }",
    );
    project
        .shell("cc -fuse-ld=bfd -fno-use-linker-plugin user.c target/debug/libshapes.a; ./a.out")
        .run();

    let cached = || {
        project
            .shell("find target -path '*/rcc-cache/app-*.o' -printf '%i %T@ %p\\n' | sort")
            .run()
    };
    let before = cached();
    assert!(
        !with_gnu_ld(&project, "rcc cargo build")
            .finish()
            .stderr
            .contains("Compiling")
    );
    assert!(
        with_gnu_ld(&project, "touch app/src/main.rs; rcc cargo build")
            .finish()
            .stderr
            .contains("Compiling app")
    );
    assert_eq!(cached(), before);
    let edit = "sed -i 's/6, 7/6, 8/' app/src/main.rs; rcc cargo run -q";
    assert_eq!(with_gnu_ld(&project, edit).run(), "55 3 48 true\n");
    let after = cached();
    assert!(
        after != before && after.lines().count() == before.lines().count(),
        "{before}{after}"
    );

    with_gnu_ld(&project, "cargo build -q").run();
    assert!(!project.makers(library).contains(&true));
}

#[test]
fn optimised_builds_run() {
    let project = Project::copy_of("cargo");
    assert_eq!(
        with_gnu_ld(&project, "rcc cargo build -q --release; target/release/app").run(),
        OUTPUT
    );
    assert_eq!(project.makers("target/release/libshapes.rlib"), [true]);
    let symbols = project.shell("nm -C target/release/libshapes.rlib").run();
    assert!(
        symbols.contains("shapes::area") && !symbols.contains("reduce"),
        "the IR must be optimised: {symbols}"
    );
    let whole = "sed -i 's/, \"staticlib\"//' shapes/Cargo.toml; rcc cargo run -q --profile thin";
    assert_eq!(with_gnu_ld(&project, whole).run(), OUTPUT);
}

#[test]
fn the_tests_of_the_other_target_run() {
    let project = Project::copy_of("cargo");
    // scripts/install-tools puts a toolchain here if the usual one lacks the target.
    let script = format!(
        "PATH={}/bin:$PATH\n{}",
        rcc_testsuite::cache().join("rust").display(),
        recipe("Cargo")
    );
    assert_eq!(
        project.shell(&script).run().matches("ok. 1 passed").count(),
        2
    );
    project
        .shell(&format!(
            "cp target/{}-*/debug/deps/libshapes*.rlib shapes.rlib",
            foreign().name
        ))
        .run();
    assert!(project.makers("shapes.rlib").contains(&true));

    // A crate that goes to LLVM still gets the target's linker.
    let refused = script
        .replace("cargo test", "cargo rustc -p app")
        .trim_end()
        .to_owned()
        + " -- -Cllvm-args=-disable-cgp";
    assert!(
        project
            .shell(&refused)
            .with_fallback()
            .finish()
            .stderr
            .contains("falling back to LLVM for the crate 'app'")
    );
}

#[test]
fn a_damaged_cache_is_repaired() {
    let project = Project::package("src/main.rs", r#"fn main() { println!("sound") }"#);
    project.shell("rcc cargo build -q").run_silently();
    for damage in [
        "truncate -s 200 {}",
        "dd if=/dev/zero of={} bs=1 seek=64 count=64 conv=notrunc status=none",
    ] {
        let damage =
            format!("find target -path '*/rcc-cache/*.o' -print -exec {damage} ';' | grep -q .");
        assert_eq!(
            project
                .shell(&format!("{damage}; touch src/main.rs; rcc cargo run -q"))
                .run(),
            "sound\n"
        );
    }
}

#[test]
fn the_configured_linker_links_in_its_own_flavour() {
    let project = Project::package("src/main.rs", "fn main() {}");
    let is_by_lld = |cargo: &str, flags: &str| {
        let script = format!("{cargo} run -q; readelf -p .comment target/debug/p");
        project
            .shell(&script)
            .variable("RUSTFLAGS", flags)
            .run()
            .contains("LLD")
    };
    for flags in ["", "-Clinker=gcc"] {
        assert_eq!(
            is_by_lld("rcc cargo", flags),
            is_by_lld("cargo", flags),
            "{flags}"
        );
    }
    assert!(
        !project
            .shell("RUSTFLAGS=--codegen=linker=/bin/false rcc cargo build -q")
            .attempt()
            .stderr
            .is_empty()
    );

    let project = Project::package(
        "src/lib.rs",
        r#"#[unsafe(no_mangle)] extern "C" fn answer() -> i32 { 42 }"#,
    );
    project.scratch.write(
        "user.c",
        "int answer(void); int main(void) { return answer() != 42; }",
    );
    let build = "rcc cargo rustc -q --crate-type cdylib -- -Clinker=ld -L $(dirname $(cc -print-file-name=libgcc_s.so))";
    project
        .shell(&format!(
            "{build}; cc user.c $PWD/target/debug/libp.so; ./a.out"
        ))
        .run();
}

#[test]
fn emitted_objects_and_assembly_are_ours() {
    let project = Project::package(
        "src/lib.rs",
        "#[inline(never)] pub fn triple(x: u32) -> u32 { x * 3 }",
    );
    project.shell("rcc cargo rustc -q -- --emit=obj,asm; cp target/debug/deps/p-*.[os] .; cat p-*.o >p.o; cc -c p-*.s -o text.o").run_silently();
    project
        .shell(
            "rcc cargo rustc -q --release -- --emit obj=$PWD/named.o,asm=$PWD/named.s; cc -c named.s -o named-text.o",
        )
        .run_silently();
    for object in ["p.o", "text.o", "named.o", "named-text.o"] {
        project.assert_made_by_rcc(object, Platform::host());
    }
    assert_eq!(project.shell("find target/*/deps -name '*.bc'").run(), "");
}

#[test]
fn debug_information_is_split_as_the_profile_says() {
    let project = Project::package("src/main.rs", "fn main() { let side = 7; p::area(side); }");
    project.scratch.write(
        "src/lib.rs",
        "pub fn area(length: u32) -> u32 {\n    length * length\n}",
    );
    for (mode, files) in [("packed", "dwp\n"), ("unpacked", "dwo\n")] {
        let debug = "gdb-multiarch -q -batch -ex 'break lib.rs:2' -ex run -ex 'print length' -ex up -ex 'print side'";
        let script = format!("rm -rf target; rcc cargo build -q; {debug} target/debug/p");
        let session = project
            .shell(&script)
            .variable("CARGO_PROFILE_DEV_SPLIT_DEBUGINFO", mode)
            .run();
        assert!(
            session.contains("$1 = 7") && session.contains("$2 = 7"),
            "{mode}: {session}"
        );
        assert_eq!(
            project
                .shell("ls target/debug/deps | grep -o 'dw[op]$' | sort -u")
                .run(),
            files
        );
    }
}

#[test]
fn a_profile_is_gathered_once_and_used() {
    let source = "fn main() { println!(\"{}\", (0..std::hint::black_box(1000u32)).filter(|n| n % 7 == 0).count()) }";
    let project = Project::package("src/main.rs", source);
    let gather =
        "RUSTFLAGS=-Cprofile-generate=$PWD/raw rcc cargo run -q --release; llvm-profdata-22 merge raw -o p.profdata
        llvm-profdata-22 show --all-functions p.profdata | grep -c 1p4main";
    assert_eq!(project.shell(gather).run(), "143\n1\n");
    project
        .shell("RUSTFLAGS=-Cprofile-use=$PWD/p.profdata rcc cargo build -q --release")
        .run_silently();
}
