//! Whole builds through rcc, and the commands that serve them.

mod archives;
mod calls;
mod cargo;
mod cc;
mod citizenship;
mod diagnostics;
mod fallback;
mod library;
mod own_optimizer;
mod report;
mod run;
mod wrapper;

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use goblin::archive::Archive;
use goblin::elf::Elf;
use rcc_testsuite::{PLATFORMS, Platform, Scratch, Tool, rcc, rcc_path, suite_path};

const GREETING: &str = "Hello from rcc: fib(10) is 55.\n";

/// A folder in which shell commands find rcc, its links and clang by their plain names.
struct Project {
    scratch: Scratch,
    search_path: OsString,
}

impl Project {
    fn empty() -> Self {
        let scratch = Scratch::default();
        let programs = scratch.path(".programs");
        rcc()
            .arg("install-links")
            .arg(scratch.path("links"))
            .run_silently();
        fs::create_dir(&programs).unwrap();
        symlink(rcc_path(), programs.join("rcc")).unwrap();
        for name in ["clang", "clang++"] {
            symlink(format!("/usr/bin/{name}-22"), programs.join(name)).unwrap();
            symlink(rcc_path(), programs.join(format!("rcc-{name}"))).unwrap();
        }
        let inherited = std::env::var_os("PATH").unwrap();
        let search_path = std::env::join_paths(
            [programs]
                .into_iter()
                .chain(std::env::split_paths(&inherited)),
        )
        .unwrap();
        Self {
            scratch,
            search_path,
        }
    }

    fn copy_of(name: &str) -> Self {
        let project = Self::empty();
        Tool::new("cp")
            .arg("-R")
            .arg(suite_path(&format!("projects/{name}/.")))
            .arg(project.scratch.folder())
            .run();
        project
    }

    /// A Cargo package named `p` with one source, `src/main.rs` or `src/lib.rs`.
    fn package(source: &str, text: &str) -> Self {
        let project = Self::empty();
        fs::create_dir(project.path("src")).unwrap();
        project.scratch.write(
            "Cargo.toml",
            "[workspace]\n[package]\nname = \"p\"\nedition = \"2024\"\n",
        );
        project.scratch.write(source, text);
        project
    }

    fn with_example() -> Self {
        let project = Self::empty();
        fs::copy(suite_path("examples/hello.ll"), project.path("hello.ll")).unwrap();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    fn shell(&self, script: &str) -> Tool {
        let shell = Tool::within("sh", 300)
            .args(["-ec", script])
            .directory(self.scratch.folder());
        let shell = shell
            .variable("PATH", &self.search_path)
            .variable("XDG_CACHE_HOME", self.path(".cache"));
        shell
            .variable("CARGO_TARGET_DIR", self.path("target"))
            .variable("ARCH", foreign().name)
    }

    /// What a script prints that must end with status 1.
    #[track_caller]
    fn refusal(&self, script: &str) -> String {
        let finished = self.shell(script).attempt();
        assert_eq!(finished.code, Some(1), "{script}: {}", finished.stderr);
        finished.stderr
    }

    /// For each object of a library, whether rcc made it.
    fn makers(&self, library: &str) -> Vec<bool> {
        let bytes = self.read(library);
        let archive = Archive::parse(&bytes).unwrap();
        let objects = archive
            .members()
            .into_iter()
            .filter(|name| name.ends_with(".o"));
        objects
            .map(|name| is_made_by_rcc(archive.extract(name, &bytes).unwrap()))
            .collect()
    }

    #[track_caller]
    fn assert_made_by_rcc(&self, name: &str, platform: Platform) {
        let bytes = self.read(name);
        assert!(is_made_by_rcc(&bytes), "{name}");
        assert_eq!(
            Elf::parse(&bytes).unwrap().header.e_machine,
            platform.elf_machine,
            "{name}"
        );
    }
}

fn foreign() -> Platform {
    PLATFORMS
        .into_iter()
        .find(|platform| !platform.is_host())
        .unwrap()
}

fn section_names(object: &[u8]) -> Vec<String> {
    let elf = Elf::parse(object).unwrap();
    elf.section_headers
        .iter()
        .map(|section| elf.shdr_strtab[section.sh_name].to_owned())
        .collect()
}

fn is_made_by_rcc(object: &[u8]) -> bool {
    let elf = Elf::parse(object).unwrap();
    let mut comments = elf
        .section_headers
        .iter()
        .filter(|section| &elf.shdr_strtab[section.sh_name] == ".comment");
    let is_ours = |comment: &[u8]| {
        comment
            .split(|&byte| byte == 0)
            .any(|producer| producer.starts_with(b"rcc "))
    };
    comments.any(|section| is_ours(&object[section.file_range().unwrap()]))
}

/// The commands that the manual gives for testing on the other target with `tool`.
fn recipe(tool: &str) -> String {
    let manual = fs::read_to_string(suite_path("../docs/builds.md")).unwrap();
    let (_, rest) = manual
        .split_once(&format!("```sh\n# {tool}\n"))
        .expect("the manual has the recipe");
    rest.split("```").next().unwrap().to_owned()
}
