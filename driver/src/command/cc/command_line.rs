//! As much of clang's command line as it takes to split a call into its steps.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::command::normalize::is_listed;

/// Options whose value is the next word. One that is missing here does harm only if its value is named like a source.
const WITH_SEPARATE_VALUE: &str = "-A -B -D -F -I -L -MF -MJ -MQ -MT -T -U -Xanalyzer -Xassembler -Xclang -Xlinker \
    -Xpreprocessor -arch -cxx-isystem -dependency-file -dumpdir -e -idirafter -imacros -include -include-pch -iprefix \
    -iquote -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix -iwithprefixbefore -iwithsysroot -l -mllvm \
    -resource-dir -rpath -serialize-diagnostics -target -u -z --config --imacros --include --param \
    --serialize-diagnostics --std --sysroot";
/// With any of these, clang makes no machine code.
const WITHOUT_CODE: &str = "-### -E -M -MM -cc1 -cc1as -dumpmachine -dumpversion -emit-ast -emit-llvm -fsyntax-only \
    -help -module-file-info -verify-pch --analyze --dependencies --help --precompile --preprocess --user-dependencies \
    --version";
const SOURCE_EXTENSIONS: &str =
    "C C++ CC CPP CXX M bc c c++ c++m cc ccm cp cpp cppm cxx cxxm i ii iim ll m mi mii mm pcm";
const OTHER_EXTENSIONS: &str = "H S asm h hh hpp hxx s sx";

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    #[default]
    Program,
    Object,
    Assembly,
    NoCode,
}

pub struct Input {
    pub path: PathBuf,
    /// What `-x` says.
    pub language: Option<OsString>,
    /// Headers and assembly have none.
    pub has_ir: bool,
    /// How many of the options come before it.
    pub position: usize,
}

#[derive(Default)]
pub struct CommandLine {
    pub goal: Goal,
    pub output: Option<PathBuf>,
    /// Whatever clang would compile or assemble.
    pub inputs: Vec<Input>,
    /// All other words, in their order, but for `-c`, `-S`, `-o` and `-x`. The linker's inputs are among them.
    pub options: Vec<OsString>,
    /// The options again, each as one string with its value. `-Xclang` is dropped, and `-Xassembler` becomes `-Wa,`.
    pub flags: Vec<String>,
}

impl Input {
    /// Nothing for the linker's inputs.
    fn new(path: &Path, language: Option<&OsStr>, position: usize) -> Option<Self> {
        let has_ir = match (language.map(OsStr::to_string_lossy), path.extension().unwrap_or_default()) {
            (Some(language), _) => !language.starts_with("assembler") && !language.contains("-header"),
            (None, extension) if is_listed(SOURCE_EXTENSIONS, extension) => true,
            (None, extension) if is_listed(OTHER_EXTENSIONS, extension) => false,
            _ => return None,
        };
        Some(Self { path: path.into(), language: language.map(OsStr::to_owned), has_ir, position })
    }

    pub fn is_ir(&self) -> bool {
        let by_name = || is_listed("ll bc", self.path.extension().unwrap_or_default());
        self.language.as_ref().map_or_else(by_name, |language| language == "ir")
    }

    /// Its name in the current folder, with another extension.
    pub fn renamed(&self, extension: &str) -> PathBuf {
        Path::new(self.path.file_name().unwrap_or_default()).with_extension(extension)
    }
}

impl CommandLine {
    pub fn parse(words: Vec<OsString>) -> Result<Self, String> {
        let (mut line, mut words, mut language) = (Self::default(), words.into_iter(), None::<OsString>);
        let mut has_options = true;
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            let mut value_of = |names: [&str; 2]| match names.contains(&&*text) {
                true => words.next().map(Some).ok_or(format!("option '{text}' needs a value")),
                false => Ok(attached_value(&word, names)),
            };
            if !has_options || !text.starts_with('-') || text == "-" {
                match Input::new(word.as_ref(), language.as_deref(), line.options.len()) {
                    Some(input) => line.inputs.push(input),
                    None => line.options.push(word),
                }
            } else if let Some(output) = value_of(["-o", "--output"])? {
                line.output = Some(output.into());
            } else if let Some(name) = value_of(["-x", "--language"])? {
                language = Some(name).filter(|name| name != "none");
            } else if text == "--" {
                has_options = false;
            } else {
                let value = is_listed(WITH_SEPARATE_VALUE, &word).then(|| words.next()).flatten();
                line.add_option(text, word, value);
            }
        }
        Ok(line)
    }

    fn add_option(&mut self, text: String, word: OsString, value: Option<OsString>) {
        let goal = match &*text {
            "-c" | "--compile" => Goal::Object,
            "-S" | "--assemble" => Goal::Assembly,
            _ if is_listed(WITHOUT_CODE, &word) || text.trim_start_matches('-').starts_with("print-") => Goal::NoCode,
            _ => {
                let name = match &*text {
                    "-Xclang" => "",
                    "-Xassembler" => "-Wa,",
                    name => name,
                };
                self.flags.push(format!("{name}{}", value.as_deref().unwrap_or_default().display()));
                self.options.extend([word].into_iter().chain(value));
                Goal::Program
            }
        };
        self.goal = self.goal.max(goal);
    }

    pub fn has(&self, starts: &[&str]) -> bool {
        self.flags.iter().any(|flag| starts.iter().any(|start| flag.starts_with(start)))
    }

    /// The last flag that is `on` or `on=VALUE`, unless `off` follows it. Its value is empty if it has none.
    pub fn switch(&self, on: &str, off: &str) -> Option<&str> {
        let mut flags = self.flags.iter().rev().map(|flag| flag.split_once('=').unwrap_or((flag, "")));
        flags.find(|&(name, _)| name == on || name == off).filter(|&(name, _)| name == on).map(|(_, value)| value)
    }
}

/// The value in `-oVALUE` or `--output=VALUE`.
fn attached_value(word: &OsStr, [short, long]: [&str; 2]) -> Option<OsString> {
    let bytes = word.as_bytes();
    let of_short = bytes.strip_prefix(short.as_bytes()).filter(|_| !bytes.starts_with(b"-object-file-name"));
    let value = of_short.or_else(|| bytes.strip_prefix(long.as_bytes())?.strip_prefix(b"="));
    value.map(|value| OsStr::from_bytes(value).to_owned())
}
