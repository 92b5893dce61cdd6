//! Finds the programs that Cargo would run if `rcc cargo` did not name its own. Stable Cargo has no
//! way to ask for them.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};

/// This limit stops files that include each other.
const MAX_INCLUDE_DEPTH: usize = 16;

/// The program that the setting `build.KEY` names. `words` are Cargo's arguments.
///
/// The sources are tried in Cargo's order, and an empty setting means no program.
pub fn program(key: &str, words: &[OsString]) -> Option<OsString> {
    let here = env::current_dir().ok()?;
    let variable = key.to_uppercase().replace('-', "_");
    let in_variable = |name: &str| Some(resolve(env::var_os(name)?, &here));
    let program = in_variable(&variable)
        .or_else(|| in_arguments(key, words, &here))
        .or_else(|| in_variable(&format!("CARGO_BUILD_{variable}")))
        .or_else(|| config_files(&here).find_map(|path| in_file(key, &path, 0)));
    program.filter(|program| !program.is_empty())
}

/// A bare name is searched for in `PATH`. Any other path is relative to `base`.
fn resolve(program: OsString, base: &Path) -> OsString {
    if program.as_encoded_bytes().contains(&b'/') {
        base.join(program).into()
    } else {
        program
    }
}

fn in_arguments(key: &str, words: &[OsString], here: &Path) -> Option<OsString> {
    let mut words = words
        .iter()
        .filter_map(|word| word.to_str())
        .take_while(|&word| word != "--");
    let mut values = Vec::new();
    while let Some(word) = words.next() {
        values.extend(if word == "--config" {
            words.next()
        } else {
            word.strip_prefix("--config=")
        });
    }
    values
        .into_iter()
        .rev()
        .find_map(|value| match here.join(value) {
            path if path.is_file() => in_file(key, &path, 0),
            _ => in_table(key, DeTable::parse(value).ok()?.get_ref(), here),
        })
}

/// Cargo's configuration files, nearest first.
fn config_files(here: &Path) -> impl Iterator<Item = PathBuf> {
    let home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")));
    let folders = here
        .ancestors()
        .map(|folder| folder.join(".cargo"))
        .chain(home.map(|home| here.join(home)));
    folders.filter_map(|folder| {
        ["config", "config.toml"]
            .map(|name| folder.join(name))
            .into_iter()
            .find(|path| path.is_file())
    })
}

/// A file that cannot be read is skipped, since Cargo itself will report it.
fn in_file(key: &str, path: &Path, depth: usize) -> Option<OsString> {
    let text = fs::read_to_string(path)
        .ok()
        .filter(|_| depth < MAX_INCLUDE_DEPTH)?;
    let table = DeTable::parse(&text).ok()?.into_inner();
    let folder = path.parent()?;
    in_table(key, &table, folder.parent()?).or_else(|| {
        let included = table.get("include")?.get_ref().as_array()?;
        included
            .iter()
            .rev()
            .find_map(|item| in_file(key, &folder.join(included_path(item.get_ref())?), depth + 1))
    })
}

fn included_path<'a>(item: &'a DeValue) -> Option<&'a str> {
    item.as_str()
        .or_else(|| item.get("path")?.get_ref().as_str())
}

fn in_table(key: &str, table: &DeTable, base: &Path) -> Option<OsString> {
    let program = table.get("build")?.get_ref().get(key)?.get_ref().as_str()?;
    Some(resolve(program.into(), base))
}
