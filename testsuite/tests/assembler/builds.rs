//! Real builds in which gcc finds rcc as its assembler.

use std::fs;

use rcc_testsuite::{LIBRARIES, PLATFORMS, Platform, Scratch, Tool, assert_same_lines};

use crate::link_named;

#[test]
fn gcc_builds_a_library_that_runs() {
    let library = LIBRARIES
        .iter()
        .find(|library| library.name == "bzip2")
        .unwrap();
    let (sources, flags) = library.sources();
    for platform in PLATFORMS {
        let scratch = Scratch::default();
        let link = link_named(&scratch, "rcc-as");
        let script = scratch.write(
            "as",
            format!(
                "#!/bin/sh\necho >>\"$0.calls\"\nexec {} \"$@\"\n",
                link.display()
            ),
        );
        Tool::new("chmod").arg("+x").arg(script).run();
        let program = scratch.path("program");
        let gcc = platform
            .gnu("gcc")
            .args(["-O1", "-g", "-gz", "-pipe", "-w", "-B"])
            .arg(scratch.folder());
        gcc.args(&flags)
            .args(&sources)
            .output(&program)
            .run_silently();
        assert_eq!(
            fs::read(scratch.path("as.calls")).unwrap().len(),
            sources.len()
        );
        assert_same_lines(
            &platform.program(&program).arg("1").run(),
            &library.expected_output(),
            platform.name,
        );
        Tool::new("llvm-dwarfdump-22")
            .args(["--verify", "--debug-line"])
            .arg(&program)
            .run();
    }
}

const MANIFEST: &str = r#"
[workspace]
[package]
name = "digests"
edition = "2024"
[[bin]]
name = "digests"
path = "main.rs"
[dependencies]
blake3 = "=1.8.9"
ring = "=0.17.14"
"#;

/// BLAKE3 uses its widest vector code for the long input, and none when that is fed in small
/// pieces.
const MAIN: &str = r#"
use ring::aead::{Aad, CHACHA20_POLY1305, AES_128_GCM, LessSafeKey, Nonce, UnboundKey};
fn main() {
    let long: Vec<u8> = (0..100_000).map(|index| (index % 251) as u8).collect();
    let mut piecewise = blake3::Hasher::new();
    long.chunks(7).for_each(|piece| drop(piecewise.update(piece)));
    assert_eq!(blake3::hash(&long), piecewise.finalize());
    println!("{}", blake3::hash(b""));
    println!("{:?}", ring::digest::digest(&ring::digest::SHA256, b"abc"));
    for algorithm in [&AES_128_GCM, &CHACHA20_POLY1305] {
        let key = LessSafeKey::new(UnboundKey::new(algorithm, &[0; 32][..algorithm.key_len()]).unwrap());
        let nonce = || Nonce::assume_unique_for_key([0; 12]);
        let mut sealed = long.clone();
        key.seal_in_place_append_tag(nonce(), Aad::empty(), &mut sealed).unwrap();
        println!("{:02x?}", &sealed[..1]);
        assert_eq!(key.open_in_place(nonce(), Aad::empty(), &mut sealed).unwrap(), long);
    }
}
"#;

/// BLAKE3 of nothing, SHA-256 of "abc", and the first key-stream byte of each cipher under a key of
/// zeros.
const KNOWN_ANSWERS: &str = "\
af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262
SHA256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad
[03]
[9f]
";

#[test]
fn blake3_and_ring_compute_known_digests_and_their_sources_agree() {
    let scratch = Scratch::default();
    let link = link_named(&scratch, "rcc-as");
    let keep =
        "for word; do case $word in *.s) cp \"$word\" \"$(mktemp \"$0-XXXXXX.s\")\";; esac; done";
    let script = scratch.write(
        "as",
        format!("#!/bin/sh\n{keep}\nexec {} \"$@\"\n", link.display()),
    );
    Tool::new("chmod").arg("+x").arg(script).run();
    scratch.write("Cargo.toml", MANIFEST);
    scratch.write("main.rs", MAIN);
    let cargo = Tool::new(env!("CARGO"))
        .args(["run", "--quiet", "--target-dir=target"])
        .directory(scratch.folder());
    let output = cargo
        .variable("CC", "gcc")
        .variable("CFLAGS", format!("-B{}", scratch.folder().display()))
        .run();
    assert_same_lines(&output, KNOWN_ANSWERS, "the digests");

    let mut sources = rcc_testsuite::files_in(scratch.folder());
    sources.retain(|path| {
        path.extension().is_some_and(|found| found == "s")
            && fs::metadata(path).unwrap().len() > 20_000
    });
    assert!(sources.len() > 10, "the build must have gone through rcc");
    for source in sources.iter() {
        crate::comparison::assert_agrees(Platform::host(), source, &[]);
    }
}
