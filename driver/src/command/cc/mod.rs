//! `rcc cc`: clang makes the IR of each source, rcc the object, and clang links.

mod command_line;
mod forward;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use self::command_line::{CommandLine, Goal, Input};
use super::process::{self, joined};
use super::report::{self, Failure, Outcome};
use super::{files, llc, response};
use crate::compile::Job;
use crate::threads::Threads;

const CLANG_VERSIONS: std::ops::RangeInclusive<u8> = 15..=22;
/// The flag that asks for each, the option that names it, and its extension.
const COVERAGE_FILES: [(&str, &str, &str); 2] =
    [("-ftest-coverage", "-coverage-notes-file=", "gcno"), ("-fprofile-arcs", "-coverage-data-file=", "gcda")];

/// The command that a link named `[TRIPLE-]rcc-clang[++][-VERSION]` stands for.
pub fn wrapped_by(link: &str) -> Option<Vec<OsString>> {
    let (prefix, suffix) = link.split_once("rcc-clang")?;
    let plain = format!("clang{suffix}");
    // Debian installs clang-22 without a plain `clang`.
    let mut names = [plain.clone()].into_iter().chain(CLANG_VERSIONS.rev().map(|version| format!("{plain}-{version}")));
    let clang = names.find(|name| process::find(name).is_some()).unwrap_or(plain);
    Some([clang.into()].into_iter().chain(prefix.strip_suffix('-').map(|triple| joined("--target=", triple))).collect())
}

struct Call<'a> {
    compiler: &'a OsStr,
    line: CommandLine,
    threads: Threads,
}

enum Fault {
    /// LLVM might do it.
    Refused(Failure),
    Failed(Failure),
}

impl<T: Into<Failure>> From<T> for Fault {
    fn from(failure: T) -> Self {
        Self::Failed(failure.into())
    }
}

pub fn run(compiler: &OsStr, words: &[OsString]) -> Outcome {
    let threads = Threads::within_build(None);
    let line = CommandLine::parse(response::expand_regular_files(words)?)?;
    let pass_on = || process::replace(Command::new(compiler).args(words)).map(drop);
    if line.goal == Goal::NoCode || !line.inputs.iter().any(|input| input.has_ir) {
        return pass_on();
    }
    if line.switch("-flto", "-fno-lto").is_some() {
        report::warn("with -flto, LLVM generates the code and rcc does not");
        return pass_on();
    }
    let reads_standard_input = line.inputs.iter().any(|input| files::unless_dash(&input.path).is_none());
    let may_fall_back = process::may_fall_back() && !reads_standard_input;
    match (Call { compiler, line, threads }).perform() {
        Ok(()) => Ok(()),
        Err(Fault::Refused(failure)) if may_fall_back => {
            let reason = failure.text.lines().next().unwrap_or_default().replacen("error: ", "", 1);
            report::warn(&format!("falling back to LLVM: {}", reason.trim_start_matches("rcc: ")));
            pass_on()
        }
        Err(Fault::Refused(failure) | Fault::Failed(failure)) => Err(failure),
    }
}

impl Call<'_> {
    fn perform(&self) -> Result<(), Fault> {
        let CommandLine { goal, output, inputs, .. } = &self.line;
        if *goal == Goal::Program {
            return self.build_program();
        }
        if output.is_some() && inputs.len() > 1 {
            return Err("-o cannot name the outputs of several sources".into());
        }
        let extension = if *goal == Goal::Assembly { "s" } else { "o" };
        inputs.iter().try_for_each(|input| match (input.has_ir, output) {
            (false, _) => Ok(self.run_clang(input, &[if *goal == Goal::Assembly { "-S" } else { "-c" }.into()])?),
            (true, Some(output)) => self.compile(input, output, output),
            (true, None) => self.compile(input, &input.renamed(extension), &input.renamed(extension)),
        })
    }

    fn build_program(&self) -> Result<(), Fault> {
        let (folder, line) = (process::temporary_folder()?, &self.line);
        let (mut words, mut taken) = (Vec::new(), 0);
        for (number, input) in line.inputs.iter().enumerate() {
            let object = folder.path().join(joined(&format!("{number}-"), input.renamed("o")));
            match input.has_ir {
                true => self.compile(input, &object, &self.namesake_in_program(input))?,
                false => self.run_clang(input, &["-c".into(), "-o".into(), object.clone().into()])?,
            }
            words.extend_from_slice(&line.options[std::mem::replace(&mut taken, input.position)..input.position]);
            words.push(object.into());
        }
        words.extend_from_slice(&line.options[taken..]);
        words.push("-Qunused-arguments".into());
        words.extend(line.output.iter().flat_map(|output| ["-o".into(), output.into()]));
        Ok(process::run_compiler(self.compiler, &words)?)
    }

    /// What the side files of `input` are named after in a call that also links: `PROGRAM-INPUT.o`.
    fn namesake_in_program(&self, input: &Input) -> PathBuf {
        let program = self.line.output.as_deref().unwrap_or("a".as_ref());
        [program.as_os_str(), input.renamed("o").as_os_str()].join(OsStr::new("-")).into()
    }

    /// clang names its side files after its output, less the extension, so the IR goes beside the object if it can. It
    /// never has the object's own name, or after a kill make would take it for one that is up to date.
    fn compile(&self, input: &Input, output: &Path, namesake: &Path) -> Result<(), Fault> {
        let settings = forward::settings(&self.line, input, namesake).map_err(Fault::Refused)?;
        let output = files::unless_dash(output);
        let regular = output.filter(|path| path.symlink_metadata().map_or(true, |file| file.is_file()));
        let (ir, _folder) = match regular {
            Some(path) => (path.with_extension(joined("ir-", path.extension().unwrap_or_default())), None),
            None => process::temporary_folder().map(|folder| (folder.path().join("module.bc"), Some(folder)))?,
        };
        let mut words = vec!["-c".into(), "-emit-llvm".into(), "-o".into(), ir.clone().into()];
        words.extend(self.side_file_names(input));
        let module = self.run_clang(input, &words).and_then(|()| Ok(files::read(Some(&ir))?));
        drop(fs::remove_file(&ir));

        let job = Job { is_last: self.line.inputs.len() == 1, ..Job::new(&settings, &self.threads) };
        let compiled = module.map_err(Fault::Failed).and_then(|mut module| {
            module.name = input.path.display().to_string();
            if !rcc_reader::is_bitcode(&module) {
                return Err(format!("'{}' made no LLVM bitcode; rcc cc needs clang", self.compiler.display()).into());
            }
            let (object, _) = llc::compile_alone(job, &module).map_err(Fault::Refused)?;
            Ok(files::write(output, &object)?)
        });
        // Like clang, leave no older object behind.
        compiled.inspect_err(|_| drop(regular.filter(|path| *path != input.path).map(fs::remove_file)))
    }

    /// The options that give side files their usual names, though the output is a temporary file.
    fn side_file_names(&self, input: &Input) -> Vec<OsString> {
        let (line, mut words) = (&self.line, Vec::new());
        let target = line.output.clone().unwrap_or_else(|| input.renamed("o"));
        if line.has(&["-MD", "-MMD"]) && !line.has(&["-MF"]) {
            words.push(joined("-MF", target.with_extension("d")));
        }
        if line.has(&["-MD", "-MMD", "-Wp,-MD", "-Wp,-MMD"]) && !line.has(&["-MT", "-MQ"]) {
            words.push(joined("-MQ", target));
        }
        for (flag, option, extension) in COVERAGE_FILES {
            if line.goal == Goal::Program && line.has(&[flag, "--coverage", "-coverage"]) {
                let file = self.namesake_in_program(input).with_extension(extension);
                words.extend(["-Xclang".into(), joined(option, std::path::absolute(&file).unwrap_or(file))]);
            }
        }
        words
    }

    fn run_clang(&self, input: &Input, step: &[OsString]) -> Outcome {
        let mut words = [&self.line.options, step].concat();
        let has_other_steps = self.line.goal == Goal::Program || self.line.inputs.len() > 1;
        words.extend(has_other_steps.then(|| "-Qunused-arguments".into()));
        words.extend(input.language.iter().flat_map(|language| ["-x".into(), language.clone()]));
        words.push(input.path.clone().into());
        process::run_compiler(self.compiler, &words)
    }
}
