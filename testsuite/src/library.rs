//! Real C libraries, each as one module of IR together with a small driver.
//!
//! Their sources come from pinned crates. A driver takes a number of rounds, and the output of one round is in
//! `libraries/NAME.expected`.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cargo_metadata::{Metadata, MetadataCommand};

use crate::{Platform, Scratch, Tool, cache, files_in, suite_path};

#[derive(Hash)]
pub struct Library {
    pub name: &'static str,
    package: &'static str,
    version: &'static str,
    /// The folder of the crate that holds the C files.
    folder: &'static str,
    /// How the names of unwanted C files start.
    excluded: &'static [&'static str],
    flags: &'static [&'static str],
}

pub const LIBRARIES: &[Library] = &[
    Library {
        name: "sqlite",
        package: "libsqlite3-sys",
        version: "0.41.0",
        folder: "sqlite3",
        excluded: &["wasm"],
        flags: &["-DSQLITE_OMIT_LOAD_EXTENSION"],
    },
    Library {
        name: "lua",
        package: "lua-src",
        version: "551.1.1",
        folder: "lua-5.4.9",
        excluded: &[],
        flags: &["-DLUA_USE_POSIX"],
    },
    Library { name: "zlib", package: "libz-sys", version: "1.1.33", folder: "src/zlib", excluded: &["gz"], flags: &[] },
    Library {
        name: "bzip2",
        package: "bzip2-sys",
        version: "0.1.13",
        folder: "bzip2-1.0.8",
        excluded: &["bzip2", "dlltest", "mk251", "spewG", "unzcrash"],
        flags: &[],
    },
];

/// Has Cargo download the crates, as the dependencies of a package that is never built.
fn fetch() -> Metadata {
    let folder = cache().join("sources");
    let pin = |library: &Library| format!("{} = \"={}\"\n", library.package, library.version);
    let dependencies: String = LIBRARIES.iter().map(pin).collect();
    let package = "[workspace]\n[package]\nname = \"sources\"\nedition = \"2024\"\n[lib]\npath = \"none.rs\"\n";
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), format!("{package}[dependencies]\n{dependencies}")).unwrap();
    MetadataCommand::new().current_dir(folder).exec().expect("cargo fetches the libraries")
}

impl Library {
    pub fn expected_output(&self) -> String {
        fs::read_to_string(suite_path(&format!("libraries/{}.expected", self.name))).unwrap()
    }

    /// The module that clang makes with `flags`. It has a compile unit for each C file.
    pub fn module(&self, platform: Platform, flags: &[&str]) -> PathBuf {
        let driver = self.driver();
        let mut key = DefaultHasher::new();
        (self, [&driver, &suite_path("libraries/sample.h")].map(|file| fs::read(file).unwrap())).hash(&mut key);
        let module = cache().join(format!("{}-{}{}-{:x}.ll", self.name, platform.name, flags.concat(), key.finish()));
        if !module.exists() {
            self.build(platform, flags, &module);
        }
        module
    }

    /// Its C files and the driver, and the flags that they need.
    pub fn sources(&self) -> (Vec<PathBuf>, Vec<String>) {
        static SOURCES: LazyLock<Metadata> = LazyLock::new(fetch);
        let package = SOURCES.packages.iter().find(|package| *package.name == self.package).unwrap();
        let folder = PathBuf::from(package.manifest_path.with_file_name(self.folder));
        let is_wanted = |path: &PathBuf| {
            let name = path.file_name().unwrap().to_string_lossy();
            name.ends_with(".c") && !self.excluded.iter().any(|start| name.starts_with(start))
        };
        let flags = self.flags.iter().map(|&flag| flag.to_owned()).chain([format!("-I{}", folder.display())]);
        (files_in(&folder).into_iter().filter(is_wanted).chain([self.driver()]).collect(), flags.collect())
    }

    fn driver(&self) -> PathBuf {
        suite_path(&format!("libraries/{}.c", self.name))
    }

    fn build(&self, platform: Platform, flags: &[&str], module: &Path) {
        let (scratch, (sources, own_flags)) = (Scratch::default(), self.sources());
        for (number, source) in sources.into_iter().enumerate() {
            let clang = platform.front_end().args(flags).args(&own_flags);
            clang.arg(source).output(&scratch.path(&format!("{number}.ll"))).run();
        }
        let unfinished = module.with_extension("partial");
        Tool::new("llvm-link-22").arg("-S").args(files_in(scratch.folder())).output(&unfinished).run();
        fs::rename(unfinished, module).unwrap();
    }
}
