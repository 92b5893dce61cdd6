//! The whole of the build scripts that use this crate: they read files, and write to `OUT_DIR`.

use std::path::{Path, PathBuf};
use std::{env, fs, process};

use crate::Error;

/// Compiles the named files of a target's `tables/`, in the given order, into `instructions.rs` and
/// `patterns.rs`.
pub fn build(row_files: &[&str], pattern_files: &[&str]) {
    let package = env::var("CARGO_PKG_NAME").expect("cargo names the package");
    let target = package.trim_start_matches("rcc-").replace('-', "_");
    let folder = Folder::open(
        &format!("targets/{target}"),
        "tables",
        &[row_files, pattern_files].concat(),
    );
    let tables = or_exit(crate::compile(
        &folder.read(row_files),
        &folder.read(pattern_files),
    ));
    write("instructions.rs", &tables.instructions);
    write("patterns.rs", &tables.patterns);
}

/// Compiles the named files of `rules/`, in the given order, into `rules.rs` and `descriptions.rs`.
/// `package` is the package's folder in the repository.
pub fn build_rules(package: &str, files: &[&str]) {
    let folder = Folder::open(package, "rules", files);
    let rules = or_exit(crate::compile_rules(&folder.read(files)));
    write("rules.rs", &rules.code);
    write("descriptions.rs", &rules.descriptions);
}

struct Folder {
    name: &'static str,
    /// Errors name a file by its path in the repository, wherever the package is built.
    shown: String,
}

impl Folder {
    fn open(package: &str, name: &'static str, listed: &[&str]) -> Self {
        println!("cargo::rerun-if-changed={name}");
        let folder = Self {
            name,
            shown: format!("{package}/{name}"),
        };
        folder.assert_all_listed(Path::new(name), listed);
        folder
    }

    /// A file that the build script does not name would be ignored without a word.
    fn assert_all_listed(&self, within: &Path, listed: &[&str]) {
        for entry in fs::read_dir(within).expect("the folder is readable") {
            let path = entry.expect("the folder is readable").path();
            let extension = path.extension().and_then(|it| it.to_str());
            if path.is_dir() {
                self.assert_all_listed(&path, listed);
            } else if matches!(extension, Some("rows" | "patterns" | "rules")) {
                let is_listed = listed
                    .iter()
                    .any(|it| path == Path::new(self.name).join(it));
                assert!(is_listed, "build.rs does not name {}", path.display());
            }
        }
    }

    /// Gives each file's name and its text.
    fn read(&self, files: &[&str]) -> Vec<(String, String)> {
        let read = |file: &&str| {
            let shown = format!("{}/{file}", self.shown);
            let text = fs::read_to_string(Path::new(self.name).join(file));
            let text = text.unwrap_or_else(|error| panic!("{shown}: {error}"));
            (shown, text)
        };
        files.iter().map(read).collect()
    }
}

fn or_exit<T>(result: Result<T, Error>) -> T {
    result.unwrap_or_else(|error| {
        eprintln!("{error}");
        process::exit(1)
    })
}

fn write(name: &str, text: &str) {
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(folder.join(name), text).expect("OUT_DIR is writable");
}
