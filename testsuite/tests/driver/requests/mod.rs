//! rcc does what a front end asks for by attributes, flags and metadata, both in objects and in
//! assembly text.

mod code;
mod guards;
mod models;
mod registers;
mod sections;

use std::fs;
use std::path::{Path, PathBuf};

use rcc_testsuite::{PLATFORMS, Platform, Scratch, bitcode_of};

const X86_64: Platform = PLATFORMS[0];
const AARCH64: Platform = PLATFORMS[1];

/// A module, and a folder for what is made of it.
struct Case {
    platform: Platform,
    scratch: Scratch,
    module: PathBuf,
    options: Vec<&'static str>,
}

impl Case {
    fn of_ir(platform: Platform, text: &str) -> Self {
        let scratch = Scratch::default();
        Self {
            platform,
            module: scratch.write("module.ll", text),
            scratch,
            options: Vec::new(),
        }
    }

    fn of_c(platform: Platform, flags: &[&str], source: &str) -> Self {
        let case = Self::of_ir(platform, "");
        platform
            .front_end()
            .arg("-O2")
            .args(flags)
            .arg(case.scratch.write("source.c", source))
            .output(&case.module)
            .run();
        case
    }

    fn with(self, options: &[&'static str]) -> Self {
        Self {
            options: options.to_vec(),
            ..self
        }
    }

    fn compile(&self, module: &Path, name: &str) -> PathBuf {
        let output = self.scratch.path(name);
        self.platform
            .rcc()
            .args(&self.options)
            .arg(module)
            .output(&output)
            .run_silently();
        output
    }

    fn text(&self) -> String {
        fs::read_to_string(self.compile(&self.module, "rcc.s")).unwrap()
    }

    /// The objects from text and from bitcode, and what clang makes of rcc's assembly text.
    fn objects(&self) -> [PathBuf; 3] {
        let bitcode = self.scratch.write("module.bc", bitcode_of(&self.module));
        let assembled = self.scratch.path("assembled.o");
        self.platform
            .clang()
            .arg("-c")
            .arg(self.compile(&self.module, "rcc.s"))
            .output(&assembled)
            .run_silently();
        [
            self.compile(&self.module, "text.o"),
            self.compile(&bitcode, "bitcode.o"),
            assembled,
        ]
    }

    /// What readelf prints of each object, with single spaces.
    fn listings(&self, options: &str) -> [String; 3] {
        let list = |object| {
            self.platform
                .gnu("readelf")
                .args(options.split(' '))
                .arg(object)
                .run()
        };
        self.objects().map(|object| {
            list(object)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        })
    }

    #[track_caller]
    fn assert_lists(&self, options: &str, wanted: &[&str], unwanted: &[&str]) {
        for listing in self.listings(options) {
            for it in wanted.iter() {
                assert!(
                    listing.contains(it),
                    "{} lacks {it}: {listing}",
                    self.platform.name
                )
            }
            for it in unwanted.iter() {
                assert!(
                    !listing.contains(it),
                    "{} has {it}: {listing}",
                    self.platform.name
                )
            }
        }
    }

    /// Links each object through clang and runs it.
    #[track_caller]
    fn assert_prints(&self, link_flags: &[&str], expected: &str) {
        for object in self.objects() {
            let program = self.scratch.path("program");
            self.platform
                .clang()
                .arg(&object)
                .args(link_flags)
                .output(&program)
                .run_silently();
            assert_eq!(
                self.platform.program(&program).run(),
                expected,
                "{}",
                object.display()
            );
        }
    }
}
