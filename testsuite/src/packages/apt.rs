//! Fetches source packages. apt gets lists of its own, so the machine's are left alone.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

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
pub fn fetch_source(name: &str, version: &str) -> PathBuf {
    fetch(name, version, true)
}

/// The folder with the kernel that a binary package holds as an archive. Debian keeps only the latest
/// version of each series, so that is not pinned.
pub fn fetch_kernel(package: &str) -> PathBuf {
    let root = cache().join("packages").join(package);
    if root.exists() {
        return root;
    }
    fs::create_dir_all(cache().join("packages")).unwrap();
    let download = tempfile::tempdir_in(cache()).unwrap();
    let tool = |name| Tool::new(name).directory(download.path());
    tool("apt-get").args(["-qq", "download", package]).run();
    tool("dpkg-deb")
        .arg("-x")
        .args(files_in(download.path()))
        .arg(".")
        .run();
    tool("tar")
        .args(["-xf", &format!("usr/src/{package}.tar.xz")])
        .run();
    fs::rename(download.path().join(package), &root).unwrap();
    root
}

/// Without `is_patched`, the folder has only the upstream archive.
pub fn fetch(name: &str, version: &str, is_patched: bool) -> PathBuf {
    static UPDATE: LazyLock<()> = LazyLock::new(update);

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
    if is_patched {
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
