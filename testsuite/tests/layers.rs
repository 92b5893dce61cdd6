//! Imports between the folders of a crate point one way.
//!
//! A *part* of a crate is a file or a folder directly below its `src/`. One part uses another if it
//! names it in a path that starts with `crate::`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::MetadataCommand;
use rcc_testsuite::suite_path;

/// For each part, the other parts that it uses.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// The Rust source in a file or a folder, without comments and folders of tests.
fn source(path: &Path) -> String {
    if path.ends_with("tests") || path.ends_with("tests.rs") {
        String::new()
    } else if path.is_dir() {
        entries(path).iter().map(|entry| source(entry)).collect()
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        let text = fs::read_to_string(path).unwrap();
        let code = text.lines().filter_map(|line| line.split("//").next());
        code.flat_map(|line| [line, "\n"]).collect()
    } else {
        String::new()
    }
}

fn first_word(text: &str) -> &str {
    let mut words = text
        .trim_start()
        .split(|it: char| !it.is_alphanumeric() && it != '_');
    words.next().unwrap_or_default()
}

/// The first names of the paths that `text` starts with: `a` for `a::b`, or `a` and `c` for
/// `{a::b, c}`.
fn leading_names(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut depth = 0;
    for (position, character) in text.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (0, '}') => break,
            (0, _) => return vec![first_word(text)],
            (1, '{' | ',') => names.push(first_word(&text[position + 1..])),
            _ => {}
        }
    }
    names
}

/// For each name that the root of a crate exports from one of its parts, that part.
fn exports(root: &str) -> BTreeMap<&str, &str> {
    let mut homes = BTreeMap::new();
    for path in root.split("pub use ").skip(1) {
        if let Some((part, rest)) = path.trim_start_matches("self::").split_once("::") {
            homes.extend(leading_names(rest).into_iter().map(|name| (name, part)));
        }
    }
    homes
}

fn imports(src: &Path) -> Imports {
    let mut sources = BTreeMap::<String, String>::new();
    for path in entries(src) {
        let part = path.file_stem().unwrap().to_str().unwrap();
        let mut text = source(&path);
        if path.is_file() {
            text = text.replace("super::", "crate::");
        }
        *sources.entry(part.to_owned()).or_default() += &text;
    }
    let root = sources.remove("lib").unwrap();
    let homes = exports(&root);
    let mut imports = Imports::new();
    for (part, text) in &sources {
        let names = text.split("crate::").skip(1).flat_map(leading_names);
        let used = names
            .map(|name| homes.get(name).copied().unwrap_or(name))
            .filter(|used| used != part && sources.contains_key(*used));
        imports.insert(part.clone(), used.map(str::to_owned).collect());
    }
    imports
}

/// A chain of imports that leads from `start` back to it.
fn circle<'a>(imports: &'a Imports, start: &'a str) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::new();
    let mut chains = vec![vec![start]];
    while let Some(chain) = chains.pop() {
        for used in &imports[*chain.last()?] {
            let longer = [&chain[..], &[used.as_str()]].concat();
            if used == start {
                return Some(longer);
            }
            if seen.insert(used) {
                chains.push(longer);
            }
        }
    }
    None
}

#[test]
fn no_folder_lies_on_a_circle() {
    let workspace = MetadataCommand::new().no_deps().exec().unwrap();
    let mut circles = Vec::new();
    for package in &workspace.packages {
        let src = package.manifest_path.with_file_name("src");
        let imports = imports(src.as_std_path());
        for folder in imports.keys().filter(|part| src.join(part).is_dir()) {
            let found = circle(&imports, folder);
            circles.extend(found.map(|chain| format!("{}: {}", package.name, chain.join(" -> "))));
        }
    }
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn the_code_generator_has_the_layers_that_the_manual_lists() {
    let manual = fs::read_to_string(suite_path("../docs/architecture.md")).unwrap();
    let (_, section) = manual.split_once("## Layers").unwrap();
    let table = section
        .split("\n\n")
        .find(|it| it.starts_with('|'))
        .unwrap();
    let cells = table.lines().filter_map(|row| row.split('|').nth(1));
    let order: Vec<&str> = cells
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .collect();

    let imports = imports(&suite_path("../codegen/src"));
    let parts: BTreeSet<&str> = imports.keys().map(String::as_str).collect();
    assert_eq!(parts, order.iter().copied().collect());
    for (position, part) in order.iter().enumerate() {
        for used in &imports[*part] {
            let is_below = order[..position].contains(&used.as_str());
            assert!(is_below, "{part} uses {used}, which is listed after it");
        }
    }
}

#[test]
fn a_circle_is_found_through_nested_lists_and_exports() {
    let src = tempfile::tempdir().unwrap();
    for (file, text) in [
        ("lib.rs", "pub use low::{Floor, Wall};"),
        ("low.rs", "use crate::{other::{self, X}, high::Roof};"),
        ("high.rs", "fn f(_: crate::Wall) {} // crate::other"),
        ("other.rs", ""),
    ] {
        fs::write(src.path().join(file), text).unwrap();
    }
    let imports = imports(src.path());
    assert_eq!(circle(&imports, "low").unwrap(), ["low", "high", "low"]);
    assert_eq!(circle(&imports, "other"), None);
    assert!(!imports["high"].contains("other"));
}
