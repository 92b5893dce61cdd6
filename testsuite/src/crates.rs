//! Fetches the sources of published crates.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use cargo_metadata::MetadataCommand;

use crate::cache;

/// A crate's name and its exact version.
pub type Crate = (&'static str, &'static str);

/// The folder in which Cargo keeps the crate. Nothing may write to it.
pub fn crate_folder(wanted: Crate) -> PathBuf {
    static FOLDERS: Mutex<BTreeMap<Crate, PathBuf>> = Mutex::new(BTreeMap::new());
    let mut folders = FOLDERS.lock().unwrap();
    let folder = folders.entry(wanted).or_insert_with(|| fetch(wanted));
    folder.clone()
}

/// Has Cargo download the crate, as the dependency of a package that is never built.
fn fetch((name, version): Crate) -> PathBuf {
    let folder = cache().join("sources").join(name);
    let manifest = format!(
        "[workspace]\n[package]\nname = \"sources\"\nedition = \"2024\"\n[lib]\npath = \"none.rs\"\n\
         [dependencies]\n{name} = \"={version}\"\n"
    );
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    let metadata = MetadataCommand::new().current_dir(folder).exec();
    let packages = metadata.expect("cargo fetches the crate").packages;
    let package = packages.iter().find(|package| *package.name == name);
    package.unwrap().manifest_path.parent().unwrap().into()
}
