//! Random files of the assembler's language. Whenever GNU as accepts one, rcc must give the same
//! object.

mod directives;
mod expressions;
mod instructions;
mod macros;
mod object;
mod statements;

use std::fs;
use std::panic::catch_unwind;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rcc_assembler::Options;

pub use self::object::describe_object;
use self::statements::Generator;
use super::{Failure, Report, Setting};
use crate::{Platform, Scratch};

/// The number of files that a trial checks in each syntax.
const FILES_IN_TRIAL: usize = 100;
/// GNU as can loop for ever on a size that depends on itself.
const TIME_LIMIT: Duration = Duration::from_millis(200);
const POLLING_INTERVAL: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    Att,
    Intel,
    AArch64,
}

impl Syntax {
    fn name(self) -> &'static str {
        match self {
            Self::Att => "att",
            Self::Intel => "intel",
            Self::AArch64 => "aarch64",
        }
    }
}

/// Only the files that GNU as accepts count, and on x86-64 a file in each syntax counts as one.
pub fn check(setting: Setting, random: &mut Rng) -> Report {
    let assemblers = Assemblers {
        platform: setting.platform,
        scratch: Scratch::default(),
    };
    let syntaxes: &[_] = if setting.is_x86() {
        &[Syntax::Att, Syntax::Intel]
    } else {
        &[Syntax::AArch64]
    };
    let mut failures = Vec::new();
    for &syntax in syntaxes {
        let mut accepted = 0;
        let mut refused = 0;
        while accepted < FILES_IN_TRIAL {
            let source = Generator::new(syntax, random.fork()).file();
            let Some(theirs) = assemblers.by_gnu_as(&source) else {
                refused += 1;
                assert!(
                    refused < FILES_IN_TRIAL,
                    "GNU as refuses most files, such as this one:\n{source}"
                );
                continue;
            };
            accepted += 1;
            if assemblers.difference(&source, &theirs).is_some() {
                let (source, problem) = assemblers.shrink(source);
                let name = format!("{}-{accepted}.s", syntax.name());
                failures.push(Failure {
                    level: "as",
                    problem,
                    name,
                    module: source.into_bytes(),
                    peer: None,
                });
            }
        }
    }
    Report {
        checked: FILES_IN_TRIAL,
        failures,
    }
}

struct Assemblers {
    platform: Platform,
    scratch: Scratch,
}

impl Assemblers {
    fn by_gnu_as(&self, source: &str) -> Option<Vec<u8>> {
        let object = self.scratch.path("theirs.o");
        // This does not use `Tool::within`, which would double the number of processes. Those are
        // most of the cost.
        let mut command = Command::new(format!("{}-linux-gnu-as", self.platform.name));
        command
            .arg(self.scratch.write("source.s", source))
            .arg("-o")
            .arg(&object)
            .stderr(Stdio::null());
        let mut assembler = command
            .spawn()
            .expect("scripts/install-tools installs GNU as");
        let start = Instant::now();
        while assembler.try_wait().unwrap().is_none() {
            if start.elapsed() > TIME_LIMIT {
                assembler.kill().unwrap();
            }
            sleep(POLLING_INTERVAL);
        }
        assembler
            .wait()
            .unwrap()
            .success()
            .then(|| fs::read(object).unwrap())
    }

    fn by_rcc(&self, source: &str) -> Result<Vec<u8>, String> {
        let syntax = if self.platform.name == "x86_64" {
            rcc_x86_64::syntax
        } else {
            rcc_aarch64::syntax
        };
        let assemble = || {
            rcc_assembler::assemble(
                &[("", source.as_bytes())],
                &mut *syntax(),
                &Options::default(),
            )
        };
        let assembled = catch_unwind(assemble).map_err(|_| "rcc panics")?;
        let error = assembled.messages.iter().find(|message| message.is_error);
        assembled
            .object
            .ok_or_else(|| format!("rcc refuses it: {}", error.expect("there is a reason").text))
    }

    /// Describes the first difference between rcc's object and that of GNU as.
    fn difference(&self, source: &str, theirs: &[u8]) -> Option<String> {
        let ours = match self.by_rcc(source) {
            Ok(object) => describe_object(&object, &[]),
            Err(problem) => return Some(problem),
        };
        let theirs = describe_object(theirs, &[]);
        let first_extra = |lines: &[String], others: &[String]| {
            let count = |all: &[String], line| all.iter().filter(|other| *other == line).count();
            lines
                .iter()
                .find(|line| count(lines, *line) > count(others, *line))
                .cloned()
                .unwrap_or("nothing".into())
        };
        (ours != theirs).then(|| {
            format!(
                "GNU as has {}; rcc has {}",
                first_extra(&theirs, &ours),
                first_extra(&ours, &theirs)
            )
        })
    }

    /// Drops ever shorter runs of lines, for as long as a difference remains. Returns the rest, and
    /// its difference.
    fn shrink(&self, source: String) -> (String, String) {
        let differs = |source: &str| self.difference(source, &self.by_gnu_as(source)?);
        // A shorter file may be nonsense that only rcc refuses, so rcc's error, if any, must stay
        // the same.
        let refusal = self.by_rcc(&source).err();
        let mut lines: Vec<_> = source.split_inclusive('\n').collect();
        for length in [16, 8, 5, 4, 3, 2, 1, 2, 1] {
            let mut end = lines.len();
            while end >= length {
                let fewer = [&lines[..end - length], &lines[end..]].concat();
                let shorter = fewer.concat();
                if self.by_rcc(&shorter).err() == refusal && differs(&shorter).is_some() {
                    lines = fewer;
                    end -= length;
                } else {
                    end -= length.div_ceil(3);
                }
            }
        }
        let smallest = lines.concat();
        let problem = differs(&smallest).unwrap_or("a difference that does not repeat".into());
        (smallest, problem)
    }
}
