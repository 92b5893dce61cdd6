//! Whole builds through rcc, and the commands that serve them.

mod archives;
mod cargo;
mod cc;
mod citizenship;
mod library;
mod run;

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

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
        rcc().arg("install-links").arg(scratch.path("links")).run_silently();
        fs::create_dir(&programs).unwrap();
        symlink(rcc_path(), programs.join("rcc")).unwrap();
        for name in ["clang", "clang++"] {
            symlink(format!("/usr/bin/{name}-22"), programs.join(name)).unwrap();
            symlink(rcc_path(), programs.join(format!("rcc-{name}"))).unwrap();
        }
        let inherited = std::env::var_os("PATH").unwrap();
        let search_path =
            std::env::join_paths([programs].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        Self { scratch, search_path }
    }

    fn copy_of(name: &str) -> Self {
        let project = Self::empty();
        Tool::new("cp").arg("-R").arg(suite_path(&format!("projects/{name}/."))).arg(project.scratch.folder()).run();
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
        let shell = Tool::within("sh", 300).args(["-ec", script]).directory(self.scratch.folder());
        let shell = shell.variable("PATH", &self.search_path).variable("XDG_CACHE_HOME", self.path(".cache"));
        shell.variable("CARGO_TARGET_DIR", self.path("target")).variable("ARCH", foreign().name)
    }

    /// What a script prints that must end with status 1.
    #[track_caller]
    fn refusal(&self, script: &str) -> String {
        let finished = self.shell(script).attempt();
        assert_eq!(finished.code, Some(1), "{script}: {}", finished.stderr);
        finished.stderr
    }

    #[track_caller]
    fn assert_made_by_rcc(&self, name: &str, platform: Platform) {
        let bytes = self.read(name);
        assert!(is_made_by_rcc(&bytes), "{name}");
        assert_eq!(Elf::parse(&bytes).unwrap().header.e_machine, platform.elf_machine, "{name}");
    }
}

fn foreign() -> Platform {
    PLATFORMS.into_iter().find(|platform| !platform.is_host()).unwrap()
}

fn section_names(object: &[u8]) -> Vec<String> {
    let elf = Elf::parse(object).unwrap();
    elf.section_headers.iter().map(|section| elf.shdr_strtab[section.sh_name].to_owned()).collect()
}

/// LLVM keeps the names of sections with those of symbols, and rcc in a table of their own.
fn is_made_by_rcc(object: &[u8]) -> bool {
    section_names(object).iter().any(|name| name == ".shstrtab")
}

/// The commands that the manual gives for testing on the other target with `tool`.
fn recipe(tool: &str) -> String {
    let manual = fs::read_to_string(suite_path("../docs/builds.md")).unwrap();
    let (_, rest) = manual.split_once(&format!("```sh\n# {tool}\n")).expect("the manual has the recipe");
    rest.split("```").next().unwrap().to_owned()
}
