//! Compiles a target's instruction rows and selection patterns into Rust tables. docs/tables.md has
//! the languages.

mod patterns;
mod rows;
mod source;

use std::path::{Path, PathBuf};
use std::{env, fs, process};

pub use source::Error;
use source::Line;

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

/// The whole of a target's build script: compiles `tables/*.rows` and `tables/*.patterns`, each in
/// order of name, into `instructions.rs` and `patterns.rs` in `OUT_DIR`.
pub fn build() {
    println!("cargo::rerun-if-changed=tables");
    let tables = compile(&read_files("rows"), &read_files("patterns")).unwrap_or_else(|error| {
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

fn read_files(extension: &str) -> Vec<(String, String)> {
    let entries = fs::read_dir("tables").expect("the target has a tables folder");
    let mut paths: Vec<PathBuf> = entries
        .map(|entry| entry.expect("the folder is readable").path())
        .collect();
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    let read = |path: &Path| fs::read_to_string(path).expect("table files are UTF-8");
    // Files are named as they lie in the repository, wherever the package is built.
    let package = env::var("CARGO_PKG_NAME").expect("cargo names the package");
    let folder = package.trim_start_matches("rcc-").replace('-', "_");
    paths
        .iter()
        .map(|path| (format!("targets/{folder}/{}", path.display()), read(path)))
        .collect()
}
