//! Reads inputs, and writes each output whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::{Deref, Range};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use memmap2::{Mmap, UncheckedAdvice};
use rcc_objwriter::Image;

use super::temporary::Temporary;

/// Below this size, copying a file is as cheap as mapping it.
const MIN_MAPPED_SIZE: u64 = 1 << 16;
/// Linux follows at most this many links.
const MAX_LINKS: usize = 40;
/// The status that a shell shows for a program that SIGPIPE ended.
const CLOSED_PIPE_STATUS: i32 = 141;

pub struct Input {
    /// The name that diagnostics show.
    pub name: String,
    contents: Contents,
}

enum Contents {
    Mapped(Mmap),
    Copied(Vec<u8>),
}

impl Deref for Input {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.contents {
            Contents::Mapped(bytes) => bytes,
            Contents::Copied(bytes) => bytes,
        }
    }
}

impl Input {
    /// Gives up the memory of a range, which stays readable.
    #[expect(unsafe_code, reason = "the advice would empty a private mapping")]
    pub fn release(&self, range: Range<usize>) {
        if let Contents::Mapped(map) = &self.contents {
            // SAFETY: The mapping is shared, so the pages come back from the file as they were.
            _ = unsafe {
                map.unchecked_advise_range(UncheckedAdvice::DontNeed, range.start, range.len())
            };
        }
    }
}

/// `-` stands for a standard stream, which has no path.
pub fn unless_dash(path: &Path) -> Option<&Path> {
    (path.as_os_str() != "-").then_some(path)
}

/// Reads standard input if there is no path.
pub fn read(path: Option<&Path>) -> Result<Input, String> {
    let name = path.map_or("<stdin>".to_owned(), |path| path.display().to_string());
    match path.map_or_else(copy_standard_input, map_or_copy) {
        Ok(contents) => Ok(Input { name, contents }),
        Err(error) => Err(format!("cannot read '{name}': {error}")),
    }
}

/// Standard input is read as a `File`, which can tell its size if it has one. The buffer then need
/// not grow.
fn copy_standard_input() -> io::Result<Contents> {
    copy(io::stdin().as_fd().try_clone_to_owned()?.into())
}

fn copy(mut source: File) -> io::Result<Contents> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    Ok(Contents::Copied(bytes))
}

#[expect(
    unsafe_code,
    reason = "copying a large module would be a good part of all the serial work"
)]
fn map_or_copy(path: &Path) -> io::Result<Contents> {
    let file = File::open(path)?;
    if file.metadata()?.len() >= MIN_MAPPED_SIZE
        // SAFETY: Nothing may change the input during the compilation. rcc writes only once it has
        // done reading.
        && let Ok(bytes) = unsafe { Mmap::map(&file) }
    {
        return Ok(Contents::Mapped(bytes));
    }
    copy(file)
}

/// Writes to standard output if there is no path. If that is a pipe whose reader has left, rcc ends
/// without a message.
pub fn write(path: Option<&Path>, bytes: &[u8]) -> Result<(), String> {
    write_with(path, &|sink| sink.write_all(bytes))
}

/// The same for a file in pieces.
pub fn write_image(path: Option<&Path>, image: &Image) -> Result<(), String> {
    write_with(path, &|sink| image.write_to(sink))
}

type Fill<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

fn write_with(path: Option<&Path>, fill: Fill) -> Result<(), String> {
    let written = match path {
        Some(path) => replace(path, fill),
        None => fill(&mut io::stdout()).and_then(|()| io::stdout().flush()),
    };
    written.map_err(|error| match path {
        _ if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(CLOSED_PIPE_STATUS),
        Some(path) => format!("cannot write '{}': {error}", path.display()),
        None => format!("cannot write to standard output: {error}"),
    })
}

/// Puts a finished file in the place of the one that `path` leads to. Devices and pipes are written
/// through.
fn replace(path: &Path, fill: Fill) -> io::Result<()> {
    let Some(path) = replaceable(path) else {
        let mut stream = File::create(path)?;
        // Only a regular file can be emptied again, and the first error is the one to report.
        return fill(&mut stream).inspect_err(|_| drop(stream.set_len(0)));
    };
    let (temporary, mut file) = Temporary::file_in(folder_of(&path))?;
    fill(&mut file)?;
    temporary.persist(&path)
}

/// Whether both paths lead to one regular file.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    let identity = |path: &Path| {
        path.metadata()
            .ok()
            .filter(|file| file.is_file())
            .map(|file| (file.dev(), file.ino()))
    };
    identity(first).is_some_and(|first| Some(first) == identity(second))
}

/// The regular or missing file at the end of any links. None for a link in `/proc`, where
/// `/dev/stdout` leads: that stands for a file that is open already, and whoever holds it would not
/// see a new one.
fn replaceable(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        match fs::symlink_metadata(&path) {
            Ok(file) if file.is_symlink() => {
                let folder = folder_of(&path)
                    .canonicalize()
                    .ok()
                    .filter(|folder| !folder.starts_with("/proc"))?;
                path = folder.join(fs::read_link(&path).ok()?);
            }
            Ok(file) if !file.is_file() => return None,
            _ => return Some(path),
        }
    }
    None
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

pub fn create_folder(path: &Path) -> Result<(), String> {
    fs::create_dir_all(path).map_err(|error| format!("cannot create '{}': {error}", path.display()))
}

pub fn own_path() -> Result<PathBuf, String> {
    std::env::current_exe().map_err(|error| format!("cannot find rcc's own file: {error}"))
}
