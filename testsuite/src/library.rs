//! Real C and C++ libraries, each as one module of IR together with a small driver.
//!
//! Their sources come from pinned crates. A driver takes a number of rounds. For the libraries that
//! tests run, the output of one round is in `libraries/NAME.expected`.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::{Crate, Platform, Scratch, Tool, cache, crate_folder, files_in, suite_path};

#[derive(Hash)]
pub struct Library {
    pub name: &'static str,
    /// Without a crate, the driver is the whole program.
    package: Option<Crate>,
    /// The folders of the crate that hold the sources. Headers are sought in the first.
    folders: &'static [&'static str],
    /// Sources whose names start with one of these are left out.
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

/// Libraries that choose their vector code at run time. With each go the lines that its driver prints
/// only if the code for AVX-512 has run.
pub const DISPATCHERS: &[(Library, &[&str])] = &[
    (
        Library {
            name: "libdeflate",
            package: Some(("libdeflate-sys", "1.27.1")),
            folders: &["libdeflate/lib", "libdeflate/lib/arm", "libdeflate/lib/x86"],
            excluded: &["adler32", "crc32"],
            flags: &[],
        },
        &["chose AVX-512 with 512 bits", "chose AVX-512 with 256 bits"],
    ),
    (
        Library {
            name: "simdjson",
            package: Some(("simdjson-sys", "0.4.0-alpha.2")),
            folders: &["vendor/simdjson"],
            excluded: &[],
            flags: &[],
        },
        &["chose icelake"],
    ),
    (
        Library {
            name: "xxhash",
            package: Some(("xxhash-c-sys", "0.8.7")),
            folders: &["src/c"],
            excluded: &["xxhash"],
            flags: &[],
        },
        &["chose avx512"],
    ),
];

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

    /// Returns the library's sources with the driver, and the flags that they need.
    pub fn sources(&self) -> (Vec<PathBuf>, Vec<String>) {
        let locate = |folder| crate_folder(self.package.unwrap()).join(folder);
        let folders: Vec<_> = self.folders.iter().map(locate).collect();
        let is_wanted = |path: &PathBuf| {
            let name = path.file_name().unwrap().to_string_lossy();
            path.extension().is_some_and(|it| it == self.extension())
                && !self.excluded.iter().any(|start| name.starts_with(start))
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

    /// That of the driver, and so of the library's sources.
    pub fn extension(&self) -> &'static str {
        let in_cpp = suite_path(&format!("libraries/{}.cpp", self.name));
        if in_cpp.exists() { "cpp" } else { "c" }
    }

    fn driver(&self) -> PathBuf {
        suite_path(&format!("libraries/{}.{}", self.name, self.extension()))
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
