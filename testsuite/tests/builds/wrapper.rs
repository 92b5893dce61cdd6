//! rcc as Cargo's wrapper of rustc, alone and in front of another.

use std::net::{Ipv4Addr, TcpListener};

use crate::Project;

const LIBRARY: &str = "pub fn one() -> u8 { 1 }";
const RLIB: &str = "target/debug/libp.rlib";

#[test]
fn one_setting_makes_plain_cargo_use_rcc() {
    let project = Project::copy_of("cargo");
    let setup = "mkdir .cargo; echo 'build.rustc-wrapper = \"rcc\"' >.cargo/config.toml";
    let flags = "RUSTFLAGS='-Clink-arg=-fuse-ld=bfd -Clink-arg=-fno-use-linker-plugin'";
    assert_eq!(
        project
            .shell(&format!(
                "{setup}; export {flags}; cargo check -q; cargo build -q; target/debug/app"
            ))
            .run(),
        "55 3 42 true\n"
    );
    assert!(
        !project
            .makers("target/debug/libshapes.rlib")
            .contains(&false)
    );
    // All three ways share their results.
    for cargo in ["rcc cargo", "RUSTC_WRAPPER=rcc cargo"] {
        let said = project
            .shell(&format!("{flags} {cargo} build"))
            .finish()
            .stderr;
        assert!(!said.contains("Compiling"), "{cargo}: {said}");
    }
}

#[test]
fn clippy_runs_behind_rcc() {
    let project = Project::package("src/lib.rs", "pub fn one() -> u8 { return 1; }");
    assert!(
        project
            .shell("RUSTC_WRAPPER=rcc cargo clippy")
            .finish()
            .stderr
            .contains("needless_return")
    );
}

#[test]
fn rcc_cargo_keeps_a_wrapper_wherever_it_is_configured() {
    let project = Project::package("src/lib.rs", LIBRARY);
    project.scratch.write(
        "spy",
        "#!/bin/sh\ncase \"$*\" in *-Clinker-plugin-lto*) echo seen >seen;; esac\nexec \"$@\"\n",
    );
    project
        .shell("chmod +x spy; mkdir .cargo other; printf '[build]\\nrustc-wrapper = \"./spy\"' >other/spy.toml")
        .run();
    for build in [
        "RUSTC_WRAPPER=$PWD/spy rcc cargo build",
        "CARGO_BUILD_RUSTC_WRAPPER=./spy rcc cargo build",
        "rcc cargo build --config 'build.rustc-wrapper=\"./spy\"'",
        "rcc cargo --config=other/spy.toml build",
        "RCC_RUSTC_WRAPPER=$PWD/spy RUSTC_WRAPPER=rcc cargo build",
        "cp other/spy.toml .cargo/config.toml; cd src; rcc cargo build; cd ..",
    ] {
        assert_eq!(
            project
                .shell(&format!("rm -f seen; touch src/lib.rs; {build}; cat seen"))
                .run(),
            "seen\n",
            "{build}"
        );
        assert_eq!(project.makers(RLIB), [true], "{build}");
    }
    project
        .shell("rm seen; touch src/lib.rs; RUSTC_WRAPPER= rcc cargo build; test ! -e seen")
        .run();
}

#[test]
fn rcc_cargo_keeps_the_configured_rustdoc() {
    let project = Project::package("src/lib.rs", LIBRARY);
    project
        .scratch
        .write("spy", "#!/bin/sh\necho seen >seen\nexec rustdoc \"$@\"\n");
    let script = "chmod +x spy; rcc cargo test -q --doc --config 'build.rustdoc=\"./spy\"' >/dev/null; cat seen";
    assert_eq!(project.shell(script).run(), "seen\n");
}

#[test]
fn sccache_stores_the_bitcode() {
    let project = Project::package("src/lib.rs", LIBRARY);
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let script = "sccache --start-server; trap 'sccache --stop-server >/dev/null' EXIT
        mkdir .cargo; printf '[build]\\nrustc-wrapper = \"sccache\"\\nincremental = false' >.cargo/config.toml
        rcc cargo build -q; rm -r target; rcc cargo build -q; sccache --show-stats";
    let shell = project
        .shell(script)
        .variable("SCCACHE_DIR", project.path("sccache"));
    let statistics = shell
        .variable("SCCACHE_SERVER_PORT", port.to_string())
        .run();
    assert!(
        statistics
            .lines()
            .any(|line| line.split_whitespace().eq(["Cache", "hits", "1"])),
        "{statistics}"
    );
    assert_eq!(project.makers(RLIB), [true]);
}
