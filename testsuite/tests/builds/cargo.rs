//! `rcc cargo`, on a workspace with a build script, a procedural macro and a static library.

use goblin::archive::Archive;
use rcc_testsuite::Tool;

use crate::{Project, foreign, is_made_by_rcc, recipe};

const OUTPUT: &str = "55 3 42 true\n";

/// GNU ld cannot read bitcode, so whatever it links has been through rcc.
fn with_gnu_ld(project: &Project, script: &str) -> Tool {
    let flags = "-Clink-arg=-fuse-ld=bfd -Clink-arg=-fno-use-linker-plugin";
    project.shell(script).variable("RUSTFLAGS", flags).variable("RUSTDOCFLAGS", flags)
}

/// For each object of a library, whether rcc made it.
fn makers(project: &Project, library: &str) -> Vec<bool> {
    let bytes = project.read(library);
    let archive = Archive::parse(&bytes).unwrap();
    let objects = archive.members().into_iter().filter(|name| name.ends_with(".o"));
    objects.map(|name| is_made_by_rcc(archive.extract(name, &bytes).unwrap())).collect()
}

#[test]
fn a_debug_build_runs_its_tests_and_compiles_only_what_changed() {
    let project = Project::copy_of("cargo");
    let library = "target/debug/libshapes.rlib";
    assert_eq!(with_gnu_ld(&project, "cargo build -q; rcc cargo build -q; target/debug/app").run(), OUTPUT);
    let makers_now = makers(&project, library);
    assert!(makers_now.len() > 1 && !makers_now.contains(&false), "{makers_now:?}");
    assert_eq!(with_gnu_ld(&project, "rcc cargo test -q").run().matches("ok. 1 passed").count(), 2);

    project.scratch.write("user.c", "int square(int); int main(void) { return square(5) != 25; }");
    project.shell("cc -fuse-ld=bfd -fno-use-linker-plugin user.c target/debug/libshapes.a; ./a.out").run();

    let cached = || project.shell("find target -path '*/rcc-cache/app-*.o' -printf '%i %T@ %p\\n' | sort").run();
    let before = cached();
    assert!(!with_gnu_ld(&project, "rcc cargo build").finish().stderr.contains("Compiling"));
    assert!(with_gnu_ld(&project, "touch app/src/main.rs; rcc cargo build").finish().stderr.contains("Compiling app"));
    assert_eq!(cached(), before);
    let edit = "sed -i 's/6, 7/6, 8/' app/src/main.rs; rcc cargo run -q";
    assert_eq!(with_gnu_ld(&project, edit).run(), "55 3 48 true\n");
    let after = cached();
    assert!(after != before && after.lines().count() == before.lines().count(), "{before}{after}");

    with_gnu_ld(&project, "cargo build -q").run();
    assert!(!makers(&project, library).contains(&true));
}

#[test]
fn optimised_builds_run() {
    let project = Project::copy_of("cargo");
    assert_eq!(with_gnu_ld(&project, "rcc cargo build -q --release; target/release/app").run(), OUTPUT);
    assert_eq!(makers(&project, "target/release/libshapes.rlib"), [true]);
    let symbols = project.shell("nm -C target/release/libshapes.rlib").run();
    assert!(symbols.contains("shapes::area") && !symbols.contains("reduce"), "the IR must be optimised: {symbols}");
    let whole = "sed -i 's/, \"staticlib\"//' shapes/Cargo.toml; rcc cargo run -q --profile thin";
    assert_eq!(with_gnu_ld(&project, whole).run(), OUTPUT);
}

#[test]
fn the_tests_of_the_other_target_run() {
    let project = Project::copy_of("cargo");
    // scripts/install-tools puts a toolchain here if the usual one lacks the target.
    let script = format!("PATH={}/bin:$PATH\n{}", rcc_testsuite::cache().join("rust").display(), recipe("Cargo"));
    assert_eq!(project.shell(&script).run().matches("ok. 1 passed").count(), 2);
    project.shell(&format!("cp target/{}-*/debug/deps/libshapes*.rlib shapes.rlib", foreign().name)).run();
    assert!(makers(&project, "shapes.rlib").contains(&true));
}

#[test]
fn llvm_steps_in_for_a_crate_only_when_asked() {
    let project = Project::copy_of("cargo");
    let build = "rcc cargo rustc -q -p shapes -- -Ccode-model=large";
    let refused = project.shell(build).attempt();
    assert!(refused.code != Some(0) && refused.stderr.contains("libshapes"), "{}", refused.stderr);
    let said = project.shell(build).variable("RCC_FALLBACK", "1").finish().stderr;
    assert!(said.contains("fell back to LLVM for the crate 'shapes'"), "{said}");
    assert!(!makers(&project, "target/debug/libshapes.rlib").contains(&true));
    project.shell("rcc cargo build -q -p shapes").variable("RCC_FALLBACK", "1").run_silently();
    assert!(!makers(&project, "target/debug/libshapes.rlib").contains(&false));
}
