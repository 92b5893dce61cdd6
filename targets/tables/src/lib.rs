//! Compiles instruction rows, selection patterns and simplification rules into Rust. docs/tables.md
//! and docs/rules.md have the languages.

mod build;
mod opcodes;
mod patterns;
mod rows;
mod rules;
mod source;

pub use build::{build, build_rules};
pub use rules::Rules;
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

/// Compiles rule files, each given as its name and its text.
pub fn compile_rules(files: &[(String, String)]) -> Result<Rules, Error> {
    let files: Result<Vec<_>, _> = files.chunks(1).map(lines_of).collect();
    rules::compile(&files?)
}

fn lines_of(files: &[(String, String)]) -> Result<Vec<Line>, Error> {
    let mut expander = source::Expander::default();
    files
        .iter()
        .try_for_each(|(name, text)| expander.add_file(name, text))?;
    Ok(expander.lines)
}
