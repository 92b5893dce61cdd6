//! Compiles a target's instruction rows and selection patterns into Rust tables. docs/tables.md has
//! the languages.

mod patterns;
mod rows;
mod source;

use std::path::{Path, PathBuf};
use std::{env, fs, process};

pub use source::Error;
use source::Line;

const FOLDER: &str = "tables";

/// The Rust source of a target's tables.
#[derive(Debug)]
pub struct Tables {
    pub instructions: String,
    pub patterns: String,
}

/// Compiles row files and pattern files, each given as its name and its text.
pub fn compile(
    row_files: &[(String, String)],
    pattern_files: &[(String, String)],
) -> Result<Tables, Error> {
    let rows = rows::Rows::parse(&lines_of(row_files)?)?;
    Ok(Tables {
        instructions: rows.generate(),
        patterns: patterns::compile(&lines_of(pattern_files)?, &rows)?,
    })
}

fn lines_of(files: &[(String, String)]) -> Result<Vec<Line>, Error> {
    let mut expander = source::Expander::default();
    files
        .iter()
        .try_for_each(|(name, text)| expander.add_file(name, text))?;
    Ok(expander.lines)
}

/// The whole of a target's build script: compiles the named files of `tables/`, in the given order,
/// into `instructions.rs` and `patterns.rs` in `OUT_DIR`.
pub fn build(row_files: &[&str], pattern_files: &[&str]) {
    println!("cargo::rerun-if-changed=tables");
    assert_all_listed(Path::new(FOLDER), &[row_files, pattern_files].concat());
    let tables = compile(&read_files(row_files), &read_files(pattern_files));
    let tables = tables.unwrap_or_else(|error| {
        eprintln!("{error}");
        process::exit(1)
    });
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for (name, text) in [
        ("instructions.rs", tables.instructions),
        ("patterns.rs", tables.patterns),
    ] {
        fs::write(output.join(name), text).expect("OUT_DIR is writable");
    }
}

/// A table file that the build script does not name would be ignored without a word.
fn assert_all_listed(folder: &Path, listed: &[&str]) {
    for entry in fs::read_dir(folder).expect("the tables folder is readable") {
        let path = entry.expect("the tables folder is readable").path();
        if path.is_dir() {
            assert_all_listed(&path, listed);
        } else if path
            .extension()
            .is_some_and(|end| end == "rows" || end == "patterns")
        {
            let is_listed = listed
                .iter()
                .any(|name| path == Path::new(FOLDER).join(name));
            assert!(is_listed, "build.rs does not name {}", path.display());
        }
    }
}

/// Gives each file's path in the repository, wherever the package is built, and its text.
fn read_files(names: &[&str]) -> Vec<(String, String)> {
    let package = env::var("CARGO_PKG_NAME").expect("cargo names the package");
    let target = package.trim_start_matches("rcc-").replace('-', "_");
    let read = |name: &&str| {
        let path = format!("{FOLDER}/{name}");
        let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
        (format!("targets/{target}/{path}"), text)
    };
    names.iter().map(read).collect()
}
