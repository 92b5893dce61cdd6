//! Objects that an earlier build has made.
//!
//! A file's name is a hash of rcc's executable, the settings and the module, and the file is the object. So no release
//! ever reads another's files, and any of them may be deleted at any time.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::files;
use super::report::Outcome;
use crate::settings::Settings;

pub struct Cache {
    folder: PathBuf,
    identity: String,
    used: Mutex<HashSet<PathBuf>>,
}

/// Tells this build of rcc from all others.
pub fn identity() -> Result<String, String> {
    Ok(format!("{:032x}", xxh3_128(&files::read(Some(&files::own_path()?))?)))
}

impl Cache {
    pub fn open(folder: PathBuf, identity: String) -> Result<Self, String> {
        files::create_folder(&folder)?;
        Ok(Self { folder, identity, used: Mutex::default() })
    }

    /// `make` gives the object, and whether it follows from the module and the settings alone.
    pub fn get_or_make(
        &self,
        module: &[u8],
        settings: &Settings,
        make: impl FnOnce() -> Outcome<(Vec<u8>, bool)>,
    ) -> Outcome<Vec<u8>> {
        let mut hash = Xxh3::new();
        hash.update(format!("{} {settings:?}\0", self.identity).as_bytes());
        hash.update(module);
        let path = self.folder.join(format!("{:032x}.o", hash.digest128()));
        self.used.lock().expect("no holder of the lock panics").insert(path.clone());
        // A crash of the machine can leave a file empty.
        if let Some(object) = fs::read(&path).ok().filter(|object| !object.is_empty()) {
            return Ok(object);
        }
        let (object, can_be_kept) = make()?;
        if can_be_kept {
            files::write(Some(&path), &object)?;
        }
        Ok(object)
    }

    /// Deletes what was not asked for, so that the folder does not grow with each edit.
    pub fn prune(self) {
        let used = self.used.into_inner().expect("no holder of the lock panics");
        let paths = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        // What cannot be deleted only takes space.
        paths.filter(|path| !used.contains(path)).for_each(|path| drop(fs::remove_file(path)));
    }
}
