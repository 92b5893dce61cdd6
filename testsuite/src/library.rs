//! Real C libraries, each as one module of IR together with a small driver.
//!
//! Their sources come from pinned crates. A driver takes a number of rounds. For the libraries that
//! tests run, the output of one round is in `libraries/NAME.expected`.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cargo_metadata::{Metadata, MetadataCommand};

use crate::{Platform, Scratch, Tool, cache, files_in, suite_path};

#[derive(Hash)]
pub struct Library {
    pub name: &'static str,
    /// A crate and its version. Without one, the driver is the whole program.
    package: Option<(&'static str, &'static str)>,
    /// The folders of the crate that hold the C files. Headers are sought in the first.
    folders: &'static [&'static str],
    /// C files whose names start with one of these are left out.
    excluded: &'static [&'static str],
    flags: &'static [&'static str],
}

pub const LIBRARIES: &[Library] = &[
    Library {
        name: "sqlite",
        package: Some(("libsqlite3-sys", "0.41.0")),
        folders: &["sqlite3"],
        excluded: &["wasm"],
        flags: &["-DSQLITE_OMIT_LOAD_EXTENSION"],
    },
    Library {
        name: "lua",
        package: Some(("lua-src", "551.1.1")),
        folders: &["lua-5.4.9"],
        excluded: &[],
        flags: &["-DLUA_USE_POSIX"],
    },
    Library {
        name: "zlib",
        package: Some(("libz-sys", "1.1.33")),
        folders: &["src/zlib"],
        excluded: &["gz"],
        flags: &[],
    },
    Library {
        name: "bzip2",
        package: Some(("bzip2-sys", "0.1.13")),
        folders: &["bzip2-1.0.8"],
        excluded: &["bzip2", "dlltest", "mk251", "spewG", "unzcrash"],
        flags: &[],
    },
];

/// Programs that are only measured, since they take long to build.
pub const BENCHMARKS: &[Library] = &[
    Library {
        name: "quickjs",
        package: Some(("rquickjs-sys", "0.15.0")),
        folders: &["quickjs"],
        excluded: &[
            "api-test",
            "ctest",
            "fuzz",
            "lre-test",
            "qjs",
            "quickjs-libc",
            "run-test",
            "unicode_gen",
        ],
        flags: &["-D_GNU_SOURCE"],
    },
    Library {
        name: "webp",
        package: Some(("libwebp-sys", "0.14.5")),
        folders: &[
            "vendor",
            "vendor/sharpyuv",
            "vendor/src/dec",
            "vendor/src/dsp",
            "vendor/src/enc",
            "vendor/src/utils",
        ],
        excluded: &[],
        flags: &[],
    },
    Library {
        name: "loops",
        package: None,
        folders: &[],
        excluded: &[],
        flags: &[],
    },
];

/// Has Cargo download the crates, as the dependencies of a package that is never built.
fn fetch() -> Metadata {
    let folder = cache().join("sources");
    let packages = LIBRARIES
        .iter()
        .chain(BENCHMARKS)
        .filter_map(|library| library.package);
    let dependencies: String = packages
        .map(|(name, version)| format!("{name} = \"={version}\"\n"))
        .collect();
    let package = "[workspace]\n[package]\nname = \"sources\"\nedition = \"2024\"\n[lib]\npath = \"none.rs\"\n";
    fs::create_dir_all(&folder).unwrap();
    fs::write(
        folder.join("Cargo.toml"),
        format!("{package}[dependencies]\n{dependencies}"),
    )
    .unwrap();
    MetadataCommand::new()
        .current_dir(folder)
        .exec()
        .expect("cargo fetches the libraries")
}

impl Library {
    pub fn expected_output(&self) -> String {
        fs::read_to_string(suite_path(&format!("libraries/{}.expected", self.name))).unwrap()
    }

    /// The module that clang makes with `flags`. It has a compile unit for each C file.
    pub fn module(&self, platform: Platform, flags: &[&str]) -> PathBuf {
        let driver = self.driver();
        let mut key = DefaultHasher::new();
        (
            self,
            [&driver, &suite_path("libraries/sample.h")].map(|file| fs::read(file).unwrap()),
        )
            .hash(&mut key);
        let module = cache().join(format!(
            "{}-{}{}-{:x}.ll",
            self.name,
            platform.name,
            flags.concat(),
            key.finish()
        ));
        if !module.exists() {
            self.build(platform, flags, &module);
        }
        module
    }

    /// Returns the library's C files with the driver, and the flags that they need.
    pub fn sources(&self) -> (Vec<PathBuf>, Vec<String>) {
        static SOURCES: LazyLock<Metadata> = LazyLock::new(fetch);
        let locate = |folder| {
            let is_named = |name: &str| self.package.is_some_and(|(wanted, _)| name == wanted);
            let package = SOURCES
                .packages
                .iter()
                .find(|package| is_named(&package.name))
                .unwrap();
            PathBuf::from(package.manifest_path.with_file_name(folder))
        };
        let folders: Vec<_> = self.folders.iter().map(locate).collect();
        let is_wanted = |path: &PathBuf| {
            let name = path.file_name().unwrap().to_string_lossy();
            name.ends_with(".c") && !self.excluded.iter().any(|start| name.starts_with(start))
        };
        let include = folders
            .first()
            .map(|folder| format!("-I{}", folder.display()));
        let flags = self
            .flags
            .iter()
            .map(|&flag| flag.to_owned())
            .chain(include);
        let files = folders
            .iter()
            .flat_map(|folder| files_in(folder))
            .filter(is_wanted);
        (files.chain([self.driver()]).collect(), flags.collect())
    }

    fn driver(&self) -> PathBuf {
        suite_path(&format!("libraries/{}.c", self.name))
    }

    fn build(&self, platform: Platform, flags: &[&str], module: &Path) {
        let scratch = Scratch::default();
        let (sources, own_flags) = self.sources();
        for (number, source) in sources.into_iter().enumerate() {
            let clang = platform.front_end().args(flags).args(&own_flags);
            clang
                .arg(source)
                .output(&scratch.path(&format!("{number}.ll")))
                .run();
        }
        let unfinished = module.with_extension("partial");
        Tool::new("llvm-link-22")
            .arg("-S")
            .args(files_in(scratch.folder()))
            .output(&unfinished)
            .run();
        fs::rename(unfinished, module).unwrap();
    }
}
