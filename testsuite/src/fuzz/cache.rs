//! Caches the answers of other tools, so that trying a seed again costs only rcc, the linker and
//! the program.

use std::fs;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::OnceLock;

use xxhash_rust::xxh3::Xxh3;

/// What a tool printed, or how it failed.
pub type Answer = Result<Vec<u8>, String>;

static FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Turns the cache on. Several processes may share the folder.
pub fn remember_in(folder: PathBuf) {
    fs::create_dir_all(FOLDER.get_or_init(|| folder)).unwrap();
}

/// Returns a cached answer, or else computes and stores it. `question` must hold all that the
/// answer depends on, except for the versions of the tools.
pub fn remember(question: impl Hash, work_out: impl FnOnce() -> Answer) -> Answer {
    let Some(folder) = FOLDER.get() else {
        return work_out();
    };
    let mut hasher = Xxh3::new();
    question.hash(&mut hasher);
    let success = folder.join(format!("{:032x}", hasher.digest128()));
    let failure = success.with_extension("failed");
    if let Ok(known) = fs::read(&success)
        .map(Ok)
        .or_else(|_| fs::read_to_string(&failure).map(Err))
    {
        return known;
    }
    let answer = work_out();
    let file = tempfile::NamedTempFile::new_in(folder).unwrap();
    let (path, bytes) = answer.as_ref().map_or_else(
        |message| (failure, message.as_bytes()),
        |bytes| (success, bytes),
    );
    fs::write(&file, bytes).unwrap();
    file.persist(path).unwrap();
    answer
}
