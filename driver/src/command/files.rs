//! Reading the input, and writing the output whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use memmap2::{Mmap, MmapOptions};

/// Below this size, copying a file is as cheap as mapping it.
const MIN_MAPPED_SIZE: u64 = 1 << 16;

pub struct Input {
    /// As diagnostics show it.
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

/// As a `File` it can tell its size, if it has one, and the buffer need not grow.
fn copy_standard_input() -> io::Result<Contents> {
    copy(io::stdin().as_fd().try_clone_to_owned()?.into())
}

fn copy(mut source: File) -> io::Result<Contents> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    Ok(Contents::Copied(bytes))
}

#[expect(unsafe_code, reason = "copying a large module would be a good part of all the serial work")]
fn map_or_copy(path: &Path) -> io::Result<Contents> {
    let file = File::open(path)?;
    if file.metadata()?.len() >= MIN_MAPPED_SIZE
        // SAFETY: Nothing may change the input during the compilation. rcc writes only once it has done reading.
        && let Ok(bytes) = unsafe { MmapOptions::new().populate().map(&file) }
    {
        return Ok(Contents::Mapped(bytes));
    }
    copy(file)
}

/// Writes to standard output if there is no path.
pub fn write(path: Option<&Path>, bytes: &[u8]) -> Result<(), String> {
    let Some(path) = path else {
        let mut output = io::stdout().lock();
        let written = output.write_all(bytes).and_then(|()| output.flush());
        return written.map_err(|error| format!("cannot write to standard output: {error}"));
    };
    replace(path, bytes).map_err(|error| format!("cannot write '{}': {error}", path.display()))
}

/// Puts a finished file in the place of `path`. Devices, pipes and links must stay, so they are written through.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return write_through(path, bytes);
    }
    let directory = path.parent().unwrap_or(Path::new("."));
    let readable_by_all = Permissions::from_mode(0o666);
    let Ok(mut finished) = tempfile::Builder::new().prefix(".rcc").permissions(readable_by_all).tempfile_in(directory)
    else {
        // The file may be writable though its directory is not.
        return write_through(path, bytes);
    };
    finished.as_file_mut().write_all(bytes)?;
    finished.persist(path)?;
    Ok(())
}

fn write_through(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    // Only a regular file can be emptied again, and the first error is the one to report.
    file.write_all(bytes).inspect_err(|_| drop(file.set_len(0)))
}

pub fn create_folder(path: &Path) -> Result<(), String> {
    fs::create_dir_all(path).map_err(|error| format!("cannot create '{}': {error}", path.display()))
}

pub fn own_path() -> Result<PathBuf, String> {
    std::env::current_exe().map_err(|error| format!("cannot find rcc's own file: {error}"))
}
