//! What the arguments of rustc or rustdoc ask for.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use crate::command::report::Outcome;
use crate::command::{llvm_options, own_optimizer, process};
use crate::targets;

/// The options whose value may be the next word.
const WITH_VALUE: [&str; 7] = [
    "--crate-name",
    "--crate-type",
    "--emit",
    "--out-dir",
    "--print",
    "--remap-path-prefix",
    "--target",
];
/// The options whose passes only rustc's own pipeline has.
const INSTRUMENTATION: [&str; 2] = ["-Cinstrument-coverage", "-Zsanitizer"];
/// The other options whose work is done among LLVM's passes.
const WITH_LLVM_PASSES: [&str; 8] = [
    "-Cpasses",
    "-Cprofile-generate",
    "-Cprofile-use",
    "-Cremark",
    "-Zautodiff",
    "-Zllvm-plugins",
    "-Zprofile-sample-use",
    "-Zvirtual-function-elimination",
];

const NO_LLVM_PASSES: &str = "-Cno-prepopulate-passes";

/// The unstable options that only LLVM's back end would see.
const REFUSED: [&str; 7] = [
    "-Zcodegen-backend",
    "-Zdebuginfo-compression",
    "-Zemit-stack-sizes",
    "-Zfunction-sections",
    "-Zrelax-elf-relocations",
    "-Zsplit-dwarf-kind",
    "-Zuse-ctors-section",
];

/// Each option's name and value, however it was spelt: `("--emit", "link")`,
/// `("-Copt-level", "3")`.
pub struct Options(Vec<(String, String)>);

/// The value of `-Csplit-debuginfo`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SplitDebugInfo {
    Off,
    Unpacked,
    Packed,
}

impl Options {
    pub fn new(words: &[OsString]) -> Self {
        let expand = |word: &OsString| match word
            .to_str()
            .and_then(|word| fs::read_to_string(word.strip_prefix('@')?).ok())
        {
            Some(text) => text.lines().map(String::from).collect(),
            None => vec![word.to_string_lossy().into_owned()],
        };
        let mut words = words.iter().flat_map(expand);
        let mut options = Vec::new();
        while let Some(word) = words.next() {
            let mut value = || words.next().unwrap_or_default();
            let option = match &*word {
                "-C" | "--codegen" => format!("-C{}", value()),
                "-Z" => format!("-Z{}", value()),
                "-O" => "-Copt-level=3".into(),
                "-g" => "-Cdebuginfo=2".into(),
                name if WITH_VALUE.contains(&name) => format!("{name}={}", value()),
                _ => word
                    .strip_prefix("--codegen=")
                    .map_or(word.clone(), |option| format!("-C{option}")),
            };
            let (name, value) = option.split_once('=').unwrap_or((&option, ""));
            options.push((name.replace('_', "-"), value.to_owned()));
        }
        Self(options)
    }

    /// All values of an option. An option without a value has an empty one.
    fn all(&self, name: &str) -> impl DoubleEndedIterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(found, _)| found == name)
            .map(|(_, value)| value.as_str())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next_back()
    }

    fn is_on(&self, name: &str) -> bool {
        self.get(name)
            .is_some_and(|value| !matches!(value, "n" | "no" | "off" | "false"))
    }

    /// The path for this kind of output, which is empty if rustc chooses it. None if the kind is
    /// not asked for.
    pub fn emits(&self, kind: &str) -> Option<&str> {
        if kind == "link" && self.get("--emit").is_none() {
            return Some("");
        }
        let items = self.all("--emit").flat_map(|list| list.split(','));
        items
            .map(|item| item.split_once('=').unwrap_or((item, "")))
            .rfind(|item| item.0 == kind)
            .map(|item| item.1)
    }

    pub fn makes_code(&self) -> bool {
        let is_question = ["-V", "--version", "-h", "--help", "--explain"]
            .iter()
            .any(|name| self.get(name).is_some())
            || self.all("--print").any(|what| {
                !what.starts_with("link-args") && !what.starts_with("native-static-libs")
            });

        ["link", "obj", "asm"]
            .iter()
            .any(|kind| self.emits(kind).is_some())
            && !is_question
    }

    /// Whether Cargo asks for a library as bitcode, since it will be optimised with the program.
    pub fn is_for_later(&self) -> bool {
        self.is_on("-Clinker-plugin-lto") && !self.is_final()
    }

    /// Whether rcc's optimiser could take the place of LLVM's.
    pub fn may_skip_llvm_passes(&self) -> bool {
        let mut needing = INSTRUMENTATION.iter().chain(&WITH_LLVM_PASSES);
        self.level() != "0"
            && !needing.any(|name| self.is_on(name))
            && !self
                .for_llvm()
                .any(|it| llvm_options::is_for_optimizer(it.as_ref()))
            && self.emits("llvm-ir").or(self.emits("llvm-bc")).is_none()
    }

    /// The option that leaves the work to rcc's optimiser, if that is to do it.
    pub fn without_llvm_passes(&self) -> Option<&'static str> {
        (own_optimizer::is_wanted() && self.may_skip_llvm_passes()).then_some(NO_LLVM_PASSES)
    }

    fn crate_types(&self) -> impl Iterator<Item = &str> {
        self.all("--crate-type").flat_map(|list| list.split(','))
    }

    /// A test is a program, whatever the type of its crate.
    fn has_crate_type(&self, kind: &str) -> bool {
        self.get("--test").is_none() && self.crate_types().any(|found| found == kind)
    }

    /// Whether rustc may run the linker.
    pub fn links(&self) -> bool {
        let is_archive = |kind: &str| matches!(kind, "lib" | "rlib" | "staticlib");
        self.get("--test").is_some()
            || self.crate_types().next().is_none()
            || !self.crate_types().all(is_archive)
    }

    /// Whether the result is never again an input of rustc.
    fn is_final(&self) -> bool {
        self.links() || self.has_crate_type("staticlib")
    }

    /// The extensions of the archives that rustc writes, except those whose bitcode a later
    /// link-time optimisation needs.
    pub fn finished_archives(&self) -> impl Iterator<Item = &str> {
        let is_library = self.has_crate_type("lib") || self.has_crate_type("rlib");
        let keeps_bitcode = self.get("-Cembed-bitcode").is_none() || self.is_on("-Cembed-bitcode");
        let kinds = [
            ("rlib", is_library && !keeps_bitcode),
            ("a", self.has_crate_type("staticlib")),
        ];
        kinds
            .into_iter()
            .filter(|kind| kind.1 && self.emits("link").is_some())
            .map(|kind| kind.0)
    }

    fn for_llvm(&self) -> impl Iterator<Item = &str> {
        self.all("-Cllvm-args").flat_map(str::split_whitespace)
    }

    fn level(&self) -> &str {
        self.get("-Copt-level").unwrap_or("0")
    }

    pub fn split_debug_info(&self) -> SplitDebugInfo {
        let has_debug_info = self
            .get("-Cdebuginfo")
            .is_some_and(|level| !matches!(level, "0" | "none"));
        match self.get("-Csplit-debuginfo").filter(|_| has_debug_info) {
            Some("unpacked") => SplitDebugInfo::Unpacked,
            Some("packed") => SplitDebugInfo::Packed,
            _ => SplitDebugInfo::Off,
        }
    }

    /// A path as debug information is to show it.
    pub fn remapped(&self, path: &Path) -> OsString {
        let mut maps = self
            .all("--remap-path-prefix")
            .rev()
            .filter_map(|map| map.rsplit_once('='));
        let mapped =
            maps.find_map(|(from, to)| Some(Path::new(to).join(path.strip_prefix(from).ok()?)));
        mapped.unwrap_or_else(|| path.into()).into()
    }

    /// The program that is to link, and the name from which rustc would tell its flavour.
    pub fn linker(&self) -> Outcome<(String, String)> {
        let triple = self.get("--target").unwrap_or_default();
        let program = match (self.get("-Clinker"), self.get("-Clinker-flavor")) {
            (Some(program), _) => program,
            (None, Some("ld" | "gnu")) => "ld",
            (None, Some("ld.lld" | "gnu-lld")) => "lld",
            (None, None) if !triple.is_empty() && !triple.contains("-linux") => "rust-lld",
            (None, _) => {
                return Ok((
                    process::linker(targets::by_name(triple)?, false),
                    "cc".into(),
                ));
            }
        };
        Ok((
            program.into(),
            Path::new(program)
                .file_name()
                .unwrap_or_default()
                .display()
                .to_string(),
        ))
    }

    /// The option that names rcc's default linker when cross-compiling, where rustc's own default
    /// would fail.
    pub fn cross_linker(&self) -> Option<String> {
        let (program, name) = self
            .linker()
            .ok()
            .filter(|_| self.links() && self.get("-Clinker").is_none())?;
        (program != name).then(|| format!("-Clinker={program}"))
    }

    /// The options of llc for what the bitcode does not say. The error says why rcc cannot compile
    /// this crate.
    pub fn for_back_end(&self) -> Outcome<Vec<OsString>> {
        targets::by_name(self.get("--target").unwrap_or_default())?;
        if self.is_on("-Clinker-plugin-lto") && self.is_final() {
            return Err("with -Clinker-plugin-lto, the linker's LLVM generates the code".into());
        }
        if let Some(name) = REFUSED.iter().find(|name| self.get(name).is_some()) {
            return Err(format!("rcc cannot honour {name}").into());
        }
        let mut words: Vec<OsString> = [
            "-function-sections",
            "-data-sections",
            "-generate-arange-section",
        ]
        .map(OsString::from)
        .into();
        words.extend((self.level() == "0").then(|| "-O0".into()));
        words.extend(self.without_llvm_passes().map(|_| "-optimize-ir".into()));
        for option in self
            .for_llvm()
            .filter(|option| !llvm_options::is_harmless(option.as_ref()))
        {
            llvm_options::settings(vec![option.into()])
                .map_err(|_| format!("rcc cannot honour -Cllvm-args={option}"))?;
            words.push(option.into());
        }
        Ok(words)
    }

    /// The options that make rustc write bitcode in the place of each object: fully optimised, unless
    /// rcc is to optimise it.
    ///
    /// With `-Clinker-plugin-lto` alone, rustc would leave the late passes, and inlining between a
    /// crate's parts, to the linker. So LLVM's whole pipeline replaces rustc's. It must not run
    /// after rustc's, or a profile's counters would be added twice.
    pub fn for_bitcode(&self) -> Vec<String> {
        let mut options = vec!["-Clinker-plugin-lto".to_owned()];
        options.extend(self.without_llvm_passes().map(String::from));
        if self.is_on("-Clto") {
            options.extend((self.get("-Clto") == Some("thin")).then(|| "-Clto=fat".into()));
        } else if self.level() != "0" {
            if INSTRUMENTATION.iter().any(|name| self.is_on(name)) {
                // rustc's pipeline must stay, so only the late passes are added.
                options.push(format!("-Cpasses=thinlto<O{}>", self.level()));
            } else if self.without_llvm_passes().is_none() {
                options.extend([
                    format!("-Cpasses=default<O{}>", self.level()),
                    NO_LLVM_PASSES.into(),
                ]);
            }
            if self
                .get("-Ccodegen-units")
                .or(self.get("-Cincremental"))
                .is_none()
            {
                options.push("-Ccodegen-units=1".into());
            }
        }
        options
    }
}
