//! Runs other programs.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

/// The time limit in seconds. It is generous, since it is only there to end a program that hangs.
pub const TIME_LIMIT: u32 = 90;

#[must_use]
pub struct Tool {
    command: Command,
}

pub struct Finished {
    /// The exit status, or `None` if a signal ended the program.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub wall_time: Duration,
    pub cpu_time: Duration,
    pub peak_bytes: u64,
}

impl Finished {
    /// What the program printed if it succeeded, and else how it failed.
    pub fn outcome(self) -> Result<Vec<u8>, String> {
        match self.code {
            Some(0) => Ok(self.stdout),
            code => Err(format!("ended with {code:?}: {}", self.stderr)),
        }
    }

    /// The standard output of the program, which must have succeeded.
    #[track_caller]
    pub fn text(self) -> String {
        let Self { code, stderr, .. } = self;
        assert!(code == Some(0), "the program ended with {code:?}\n{stderr}");
        String::from_utf8_lossy(&self.stdout).into_owned()
    }
}

impl Tool {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        // A fallback to LLVM would hide a failure of rcc.
        command.stdin(Stdio::null()).env("RCC_FALLBACK", "0");

        Self { command }
    }

    /// Like `new`, with a time limit, for a program that might never end.
    pub fn limited(program: impl AsRef<OsStr>) -> Self {
        Self::within(program, TIME_LIMIT)
    }

    pub fn within(program: impl AsRef<OsStr>, seconds: impl ToString) -> Self {
        Self::new("timeout")
            .args(["--foreground", &seconds.to_string()])
            .arg(program)
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn output(self, path: &Path) -> Self {
        self.arg("-o").arg(path)
    }

    pub fn variable(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Lets the launchers fall back to LLVM, as they do for users.
    pub fn with_fallback(mut self) -> Self {
        self.command.env_remove("RCC_FALLBACK");
        self
    }

    pub fn directory(mut self, path: impl AsRef<Path>) -> Self {
        self.command.current_dir(path);
        self
    }

    pub fn stdin(mut self, path: &Path) -> Self {
        self.command.stdin(File::open(path).unwrap());
        self
    }

    /// Runs the program, which may fail.
    #[track_caller]
    pub fn attempt(&mut self) -> Finished {
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        self.command
            .stdout(stdout.try_clone().unwrap())
            .stderr(stderr.try_clone().unwrap());
        let start = Instant::now();
        let ended = match self.command.spawn().and_then(|child| child.wait4()) {
            Ok(ended) => ended,
            Err(error) => {
                panic!(
                    "cannot run {:?}: {error}; scripts/install-tools installs what is missing",
                    self.command
                )
            }
        };
        Finished {
            wall_time: start.elapsed(),
            cpu_time: ended.rusage.utime + ended.rusage.stime,
            peak_bytes: ended.rusage.maxrss,
            code: ended.status.code(),
            stdout: contents(stdout),
            stderr: String::from_utf8_lossy(&contents(stderr)).into_owned(),
        }
    }

    /// The standard output of the program, or how it failed.
    pub fn outcome(mut self) -> Result<Vec<u8>, String> {
        self.attempt().outcome()
    }

    /// Runs the program, which must succeed.
    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let finished = self.attempt();
        let Finished {
            code,
            stdout,
            stderr,
            ..
        } = &finished;
        let last_words = String::from_utf8_lossy(&stdout[stdout.len().saturating_sub(2000)..]);
        assert!(
            *code == Some(0),
            "{:?} ended with {code:?}\n{stderr}{last_words}",
            self.command
        );
        finished
    }

    /// Like `finish`, for a benchmark. A child inherits the peak memory of its parent, so that is
    /// reset first.
    #[track_caller]
    pub fn measure(self) -> Finished {
        const RESET_PEAK: &str = "5";
        std::fs::write("/proc/self/clear_refs", RESET_PEAK).unwrap();
        self.finish()
    }

    /// The standard output of the program, which must succeed.
    #[track_caller]
    pub fn run(self) -> String {
        self.finish().text()
    }

    /// Runs the program, which must succeed and print nothing.
    #[track_caller]
    pub fn run_silently(self) {
        let command = format!("{:?}", self.command);
        let Finished { stdout, stderr, .. } = self.finish();
        assert!(
            stdout.is_empty() && stderr.is_empty(),
            "{command} printed:\n{stderr}{}",
            stdout.escape_ascii()
        );
    }
}

fn contents(mut file: File) -> Vec<u8> {
    let mut bytes = Vec::new();
    file.rewind()
        .and_then(|()| file.read_to_end(&mut bytes))
        .unwrap();
    bytes
}
