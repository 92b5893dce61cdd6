//! The hand-written assembly of Debian's source packages. For each file that GNU as accepts, rcc
//! must give the same object.

mod apt;
mod glibc;
mod recipes;

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::Machine::{AArch64, I386, X86_64};
pub use self::apt::{fetch_kernel, fetch_source};
use crate::objects::{contents, unwind_table};
use crate::{PLATFORMS, Platform, Scratch, Tool, cache, files_in, rcc};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Machine {
    #[value(name = "x86_64")]
    X86_64,
    I386,
    #[value(name = "aarch64")]
    AArch64,
}

impl Machine {
    pub fn name(self) -> &'static str {
        match self {
            I386 => "i386",
            _ => self.platform().name,
        }
    }

    fn platform(self) -> Platform {
        PLATFORMS[usize::from(self == AArch64)]
    }
}

pub struct Package {
    pub name: &'static str,
    version: &'static str,
    /// Whether Debian's patches are applied to the upstream archive.
    is_patched: bool,
    /// The machines for which it has code in the language of GNU as.
    pub machines: &'static [Machine],
    sources: fn(&Build) -> Vec<Source>,
}

const fn package(
    name: &'static str,
    version: &'static str,
    machines: &'static [Machine],
    sources: fn(&Build) -> Vec<Source>,
) -> Package {
    Package {
        name,
        version,
        is_patched: true,
        machines,
        sources,
    }
}

pub const GLIBC_VERSION: &str = "2.36-9+deb12u14";
const ALL: &[Machine] = &[X86_64, I386, AArch64];

pub const PACKAGES: &[Package] = &[
    package("libffi", "3.4.4-1", ALL, recipes::libffi),
    package(
        "x264",
        "2:0.164.3095+gitbaee400-3",
        &[AArch64],
        recipes::x264,
    ),
    package("dav1d", "1.0.0-2+deb12u1", &[AArch64], recipes::dav1d),
    // Some mirrors do not serve the `.diff.gz` of this older format.
    Package {
        is_patched: false,
        ..package("pixman", "0.42.2-1", &[AArch64], recipes::pixman)
    },
    package("gmp", "2:6.2.1+dfsg1-1.1", ALL, recipes::gmp),
    package("openssl", "3.0.20-1~deb12u2", ALL, recipes::openssl),
    package("glibc", GLIBC_VERSION, ALL, glibc::sources),
];

/// A file of plain assembly, and the commands that make it. The last of them prints it.
struct Source {
    name: String,
    steps: Vec<Tool>,
}

/// One package on one machine.
struct Build {
    machine: Machine,
    root: PathBuf,
    /// The files that configuring the package would have made.
    generated: Scratch,
}

impl Build {
    /// The files with this extension in a folder and below it, relative to the root.
    fn find(&self, folder: &str, extension: &str) -> Vec<String> {
        let mut found = Vec::new();
        let mut pending = vec![self.root.join(folder)];
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(files_in(&path).into_iter().rev());
            } else if path.extension().is_some_and(|it| it == extension) {
                found.push(path.strip_prefix(&self.root).unwrap().display().to_string());
            }
        }
        found
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.root.join(name)).unwrap()).into_owned()
    }

    fn gcc(&self) -> Tool {
        let gcc = self.machine.platform().gnu("gcc").directory(&self.root);
        // The kernel's headers for x86-64 serve i386 too.
        let narrow = ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"];
        gcc.args(if self.machine == I386 {
            &narrow[..]
        } else {
            &[]
        })
        .args(["-w", "-fPIC", "-DPIC", "-I"])
        .arg(self.generated.folder())
    }

    fn preprocessed(&self, name: &str, flags: &[impl AsRef<std::ffi::OsStr>]) -> Source {
        Source {
            name: name.into(),
            steps: vec![self.gcc().args(flags).args(["-E", name])],
        }
    }
}

#[derive(Default)]
pub struct Report {
    pub compared: usize,
    pub differences: Vec<String>,
    /// Why each file that was not compared was refused.
    pub refusals: Vec<String>,
}

enum Verdict {
    Same,
    Different(String),
    Refused(String),
}

impl Package {
    pub fn compare(&self, machine: Machine) -> Report {
        let build = Build {
            machine,
            root: apt::fetch(self.name, self.version, self.is_patched),
            generated: Scratch::default(),
        };
        let kept = cache().join(format!(
            "packages/failures/{}-{}",
            self.name,
            machine.name()
        ));
        let judge = |source| judge(source, machine, &kept);
        let verdicts: Vec<_> = (self.sources)(&build).into_par_iter().map(judge).collect();
        let mut report = Report::default();
        for verdict in verdicts {
            report.compared += usize::from(!matches!(verdict, Verdict::Refused(_)));
            match verdict {
                Verdict::Same => {}
                Verdict::Different(text) => report.differences.push(text),
                Verdict::Refused(text) => report.refusals.push(text),
            }
        }
        report
    }
}

/// A source that differs is copied to the folder `kept`.
fn judge(Source { name, steps }: Source, machine: Machine, kept: &Path) -> Verdict {
    let scratch = Scratch::default();
    let [source, ours, theirs] = ["source.s", "ours.o", "theirs.o"].map(|it| scratch.path(it));
    let platform = machine.platform();
    let assemble = |tool: Tool, object| {
        let tool = tool.args((machine == I386).then_some("--32"));
        tool.arg(&source).output(object).outcome()
    };
    let text = steps
        .into_iter()
        .try_fold(Vec::new(), |_, step| step.outcome());
    let accepted = text.and_then(|text| {
        fs::write(&source, text).unwrap();
        assemble(platform.gnu("as"), &theirs)
    });
    if let Err(messages) = accepted {
        return Verdict::Refused(format!("{name}: {}", first_error(&messages)));
    }
    let assembler = rcc().args(["as", &format!("--target={}", platform.name)]);
    let problem = match assemble(assembler, &ours) {
        Err(messages) => Some(first_error(&messages).to_owned()),
        Ok(_) => first_difference(&contents(&ours), &contents(&theirs)).or_else(|| {
            first_difference(
                &unwind_table(platform, &ours),
                &unwind_table(platform, &theirs),
            )
        }),
    };
    problem.map_or(Verdict::Same, |problem| {
        let copy = kept.join(name.replace(['/', ' '], "-") + ".s");
        fs::create_dir_all(kept).unwrap();
        fs::copy(&source, &copy).unwrap();
        Verdict::Different(format!("{}: {problem}", copy.display()))
    })
}

fn first_error(messages: &str) -> &str {
    let error = messages.lines().find(|line| line.contains("rror"));
    error.unwrap_or(messages.trim_end())
}

fn first_difference(ours: &str, theirs: &str) -> Option<String> {
    let [ours, theirs] = [ours, theirs].map(|text| text.lines().chain(["nothing more"]));
    let (ours, theirs) = ours.zip(theirs).find(|(ours, theirs)| ours != theirs)?;
    Some(format!("GNU as has `{theirs}`; rcc has `{ours}`"))
}
