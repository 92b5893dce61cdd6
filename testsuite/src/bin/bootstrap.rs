//! Builds rcc through rcc, and checks that both write the same bytes. An argument names a Cargo
//! profile to use.

use std::path::Path;

use rcc_testsuite::{FLAVORS, LIBRARIES, PLATFORMS, Tool, build_rcc, cache, suite_path};

fn main() {
    let profile = std::env::args().nth(1).unwrap_or_else(|| "release".into());
    eprintln!("Building rcc with LLVM, and then with that rcc. This takes some minutes.");
    let first = build_rcc(&profile);
    let folder = cache().with_file_name("bootstrap");
    Tool::new(&first)
        .args([
            "cargo",
            "build",
            "--locked",
            "--package=rcc",
            "--profile",
            &profile,
            "--target-dir",
        ])
        .arg(&folder)
        // GNU ld cannot read bitcode, so this makes sure that LLVM's back end compiles nothing.
        .variable(
            "RUSTFLAGS",
            "-Clink-arg=-fuse-ld=bfd -Clink-arg=-fno-use-linker-plugin",
        )
        .directory(suite_path(".."))
        .run();
    let second = folder
        .join(if profile == "dev" { "debug" } else { &profile })
        .join("rcc");
    for library in LIBRARIES {
        for (platform, flavor) in PLATFORMS
            .into_iter()
            .flat_map(|platform| FLAVORS.map(|flavor| (platform, flavor)))
        {
            let module = library.module(platform, &flavor);
            for file_type in ["-filetype=obj", "-filetype=asm"] {
                let output = |rcc: &Path| {
                    Tool::new(rcc)
                        .args([flavor[0], file_type, "-o", "-"])
                        .arg(&module)
                        .finish()
                        .stdout
                };
                assert!(
                    output(&first) == output(&second),
                    "the two differ on {} {file_type}",
                    module.display()
                );
            }
        }
    }
    println!(
        "{} was built by rcc, and writes the same bytes as {}.",
        second.display(),
        first.display()
    );
}
