//! Temporary files and folders that do not outlive the command, even if a signal ends it or memory
//! runs out.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError, mpsc};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// All temporaries that exist. Whoever creates, renames or removes one holds the lock.
static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A file or a folder that is removed when this is dropped.
pub struct Temporary(PathBuf);

impl Temporary {
    /// A hidden file, with the permissions that any new file gets.
    pub fn file_in(folder: &Path) -> io::Result<(Self, File)> {
        Self::create(|| {
            let (file, path) = tempfile::Builder::new()
                .prefix(".rcc")
                .make_in(folder, |path| File::create_new(path))?
                .keep()?;
            Ok((path, file))
        })
    }

    /// A folder in the system's temporary directory.
    pub fn folder() -> io::Result<Self> {
        Self::create(|| Ok((tempfile::TempDir::with_prefix("rcc-")?.keep(), ())))
            .map(|(folder, ())| folder)
    }

    /// A file that another program is about to write.
    pub fn expected_at(path: PathBuf) -> Self {
        Self::create(|| Ok((path, ())))
            .expect("nothing is made that could fail")
            .0
    }

    fn create<T>(make: impl FnOnce() -> io::Result<(PathBuf, T)>) -> io::Result<(Self, T)> {
        static WATCH: Once = Once::new();
        // Without the watcher, a signal merely leaves the files behind.
        WATCH.call_once(|| drop(watch_signals()));
        let mut paths = lock();
        let (path, made) = make()?;
        paths.push(path.clone());
        Ok((Self(path), made))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Renames it, and keeps it.
    pub fn persist(self, name: &Path) -> io::Result<()> {
        let mut paths = lock();
        fs::rename(&self.0, name)?;
        paths.retain(|path| *path != self.0);
        Ok(())
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        for path in lock().extract_if(.., |path| *path == self.0) {
            remove(&path);
        }
    }
}

fn lock() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A failure to remove something is ignored.
fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// Removes all temporaries, for a process that must end at once. It does not wait for the lock,
/// which this very thread may hold.
pub fn remove_all() {
    if let Ok(paths) = PATHS.try_lock() {
        for path in paths.iter() {
            remove(path);
        }
    }
}

/// Starts a thread that waits for a signal, removes everything, and lets the signal end the
/// process.
fn watch_signals() -> io::Result<()> {
    let (sender, receiver) = mpsc::sync_channel::<Signals>(1);
    std::thread::Builder::new().spawn(move || {
        if let Some(signal) = receiver
            .recv()
            .ok()
            .and_then(|mut signals| signals.forever().next())
        {
            let paths = lock();
            for path in paths.iter() {
                remove(path);
            }
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    // The signals are caught only once it is certain that a thread will act on them.
    let signals = Signals::new(
        [SIGHUP, SIGINT, SIGTERM]
            .into_iter()
            .filter(|&signal| !is_ignored(signal)),
    )?;
    sender
        .send(signals)
        .map_err(|_| io::ErrorKind::BrokenPipe.into())
}

/// A signal that the parent has turned off, as `nohup` does, must stay off.
#[expect(unsafe_code, reason = "only sigaction tells how a signal is handled")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: All zeros are a valid `sigaction`, and without a new action the call only fills in
    // the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
