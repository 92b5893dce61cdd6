//! Fetches source packages. apt gets lists of its own, so the machine's are left alone.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use super::Package;
use crate::{Tool, cache, files_in};

/// The release of Debian that has the pinned versions.
const RELEASE: &str = "bookworm";

fn apt_get() -> Tool {
    let state = cache().join("packages/apt");
    let options = [
        ("Dir::Etc::SourceList", "sources.list"),
        ("Dir::Etc::SourceParts", "none"),
        ("Dir::State::Lists", "lists"),
        ("Dir::Cache", "cache"),
    ];
    let option = |(name, path)| format!("-o{name}={}", state.join(path).display());
    Tool::new("apt-get").arg("-qq").args(options.map(option))
}

/// Reads the lists of sources from the mirrors that the machine takes binary packages from.
fn update() {
    let targets = Tool::new("apt-get")
        .args(["indextargets", "--no-release-info", "--format"])
        .arg("deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)\n")
        .args([format!("Release: {RELEASE}"), "Component: main".into()])
        .run();
    let lines: BTreeSet<_> = targets.split_inclusive('\n').collect();
    assert!(!lines.is_empty(), "apt has no source for Debian {RELEASE}");
    let state = cache().join("packages/apt");
    for folder in ["none", "lists/partial", "cache"] {
        fs::create_dir_all(state.join(folder)).unwrap();
    }
    fs::write(state.join("sources.list"), String::from_iter(lines)).unwrap();
    apt_get().arg("update").run();
}

/// The folder with the package's sources.
pub fn fetch(package: &Package) -> PathBuf {
    static UPDATE: LazyLock<()> = LazyLock::new(update);
    let Package { name, version, .. } = package;
    // A colon would split the lists of folders that some tools take.
    let root = cache().join(format!("packages/{name}-{}", version.replace(':', "-")));
    if root.exists() {
        return root;
    }
    LazyLock::force(&UPDATE);
    let download = tempfile::tempdir_in(cache()).unwrap();
    let source = apt_get()
        .args(["source", &format!("{name}={version}")])
        .directory(download.path());
    if package.is_patched {
        source.run();
    } else {
        source.arg("--tar-only").run();
        let archive = &files_in(download.path())[0];
        Tool::new("tar")
            .arg("-xf")
            .arg(archive)
            .directory(download.path())
            .run();
    }
    let unpacked = files_in(download.path()).into_iter().find(|it| it.is_dir());
    fs::rename(unpacked.expect("the archive has a folder"), &root).unwrap();
    root
}
