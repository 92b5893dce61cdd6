//! A cache of the files that earlier builds have made from modules.
//!
//! A file is named `LABEL.KEY.CHECKSUM.KIND`. The key is a hash of rcc's build, the settings and
//! the module, so no release ever reads another's files. The checksum is a hash of the contents, so
//! a damaged file counts as missing. Any file may be deleted between builds.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::files;
use crate::settings::Settings;

/// A label is cut to this length, which leaves room for the rest of a file's name.
const MAX_LABEL_BYTES: usize = 160;

pub struct Cache {
    folder: PathBuf,
    /// Identifies this build of rcc by the metadata of its file, which is quicker than hashing it.
    stamp: String,
    /// The files that nobody has asked for yet, by their names without the checksum.
    unclaimed: Mutex<HashMap<String, PathBuf>>,
}

/// Identifies a module and its settings. It starts with a label, which is only for people who read
/// a linker's messages.
pub struct Key(String);

pub struct Entry {
    pub path: PathBuf,
    pub bytes: files::Input,
}

impl Cache {
    pub fn open(folder: PathBuf) -> Result<Self, String> {
        files::create_folder(&folder)?;
        let rcc = files::own_path()?
            .metadata()
            .map_err(|error| format!("cannot find rcc's own file: {error}"))?;
        let stamp = format!(
            "{} {} {}.{}",
            rcc.ino(),
            rcc.len(),
            rcc.mtime(),
            rcc.mtime_nsec()
        );
        let mut unclaimed = HashMap::new();
        for file in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            let without_checksum = match name.rsplitn(3, '.').collect::<Vec<_>>()[..] {
                [kind, _, key] => format!("{key}.{kind}"),
                _ => name,
            };
            unclaimed.insert(without_checksum, file.path());
        }
        Ok(Self {
            folder,
            stamp,
            unclaimed: unclaimed.into(),
        })
    }

    pub fn key(&self, label: &str, module: &[u8], settings: &Settings) -> Key {
        let mut hash = Xxh3::new();
        hash.update(format!("{} {settings:?}\0", self.stamp).as_bytes());
        hash.update(module);
        Key(format!(
            "{}.{:032x}",
            &label[..label.floor_char_boundary(MAX_LABEL_BYTES)],
            hash.digest128()
        ))
    }

    fn path(&self, Key(key): &Key, kind: &str, bytes: &[u8]) -> PathBuf {
        self.folder
            .join(format!("{key}.{:016x}.{kind}", xxh3_64(bytes)))
    }

    fn unclaimed(&self) -> MutexGuard<'_, HashMap<String, PathBuf>> {
        self.unclaimed.lock().expect("no holder of the lock panics")
    }

    pub fn get(&self, key: &Key, kind: &str) -> Option<Entry> {
        let path = self.unclaimed().remove(&format!("{}.{kind}", key.0))?;
        let sound = files::read(Some(&path))
            .ok()
            .filter(|bytes| self.path(key, kind, bytes) == path);
        if sound.is_none() {
            drop(fs::remove_file(&path));
        }
        sound.map(|bytes| Entry { path, bytes })
    }

    pub fn put(&self, key: &Key, kind: &str, bytes: &[u8]) -> Result<PathBuf, String> {
        let path = self.path(key, kind, bytes);
        let older = self.unclaimed().remove(&format!("{}.{kind}", key.0));
        if let Some(older) = older {
            drop(fs::remove_file(older));
        }
        files::write(Some(&path), bytes)?;
        Ok(path)
    }

    /// Deletes what was not asked for, so that the folder does not grow with each edit.
    pub fn prune(self) {
        // A file that cannot be deleted only takes up space.
        for path in self.unclaimed().values() {
            drop(fs::remove_file(path));
        }
    }
}
