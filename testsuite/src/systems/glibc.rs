//! Builds glibc with gcc and a choice of assembler, and runs some of its tests.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::{fresh_folder, make};
use crate::packages::{GLIBC_VERSION, fetch_source};
use crate::{Platform, Tool};

pub struct Glibc {
    folder: PathBuf,
}

/// The tests of one of glibc's folders.
pub struct Results {
    pub passed: usize,
    pub failed: BTreeSet<String>,
}

impl Glibc {
    /// Builds it for the host. Without `rcc`, gcc uses GNU as.
    pub fn build(rcc: Option<&Path>) -> Self {
        let folder = fresh_folder(if rcc.is_some() {
            "glibc-rcc"
        } else {
            "glibc-gnu"
        });
        let tools = folder.join("tools");
        fs::create_dir(&tools).unwrap();
        if let Some(rcc) = rcc {
            symlink(rcc, tools.join("as")).unwrap();
        }
        let driver = |name| {
            format!(
                "{}-linux-gnu-{name} -B{}/",
                Platform::host().name,
                tools.display()
            )
        };
        Tool::new(fetch_source("glibc", GLIBC_VERSION).join("configure"))
            .args([
                "--prefix=/usr",
                "--disable-werror",
                "--disable-nscd",
                "--disable-crypt",
            ])
            .variable("CC", driver("gcc"))
            .variable("CXX", driver("g++"))
            .variable("CFLAGS", "-O2")
            .directory(&folder)
            .run();
        make(&folder).run();
        Self { folder }
    }

    pub fn test(&self, subfolder: &str) -> Results {
        // A test that fails makes `make` fail, and the summary then tells which.
        let finished = make(&self.folder)
            .arg(format!("{subfolder}/tests"))
            .attempt();
        let summary = fs::read_to_string(self.folder.join(subfolder).join("subdir-tests.sum"));
        let summary =
            summary.unwrap_or_else(|_| panic!("the tests were not built: {}", finished.stderr));
        let named = |verdict| {
            summary
                .lines()
                .filter_map(move |line| line.strip_prefix(verdict))
        };
        Results {
            passed: named("PASS: ").count(),
            failed: named("FAIL: ")
                .chain(named("ERROR: "))
                .map(String::from)
                .collect(),
        }
    }
}
