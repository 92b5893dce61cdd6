//! Temporary files and folders that do not outlive the command, even if a signal ends it or memory
//! runs out.
//!
//! While any temporary exists, a signal's handler only notes the signal. A file that rcc writes
//! itself is soon finished, and the signal is acted on then. Only while other programs run does a
//! thread wait for signals, since starting one takes a tenth of a small file's time.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, register};

/// All temporaries that exist. Whoever creates, renames or removes one holds the lock.
static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
/// Whether a temporary may exist, for the handler, which cannot take the lock.
static MAY_EXIST: AtomicBool = AtomicBool::new(false);
/// The signal that has been noted, or zero.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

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
        watch_signals();
        Self::create(|| Ok((tempfile::TempDir::with_prefix("rcc-")?.keep(), ())))
            .map(|(folder, ())| folder)
    }

    /// A file that another program is about to write.
    pub fn expected_at(path: PathBuf) -> Self {
        watch_signals();
        Self::create(|| Ok((path, ())))
            .expect("nothing is made that could fail")
            .0
    }

    fn create<T>(make: impl FnOnce() -> io::Result<(PathBuf, T)>) -> io::Result<(Self, T)> {
        catch_signals();
        let mut paths = lock();
        MAY_EXIST.store(true, SeqCst);
        let (path, made) = make().inspect_err(|_| settle(&paths))?;
        paths.push(path.clone());
        Ok((Self(path), made))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Renames it, and keeps it.
    pub fn persist(self, name: &Path) -> io::Result<()> {
        let mut paths = lock();
        settle(&paths);
        fs::rename(&self.0, name)?;
        paths.retain(|path| *path != self.0);
        Ok(())
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut paths = lock();
        for path in paths.extract_if(.., |path| *path == self.0) {
            remove(&path);
        }
        settle(&paths);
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

/// Acts on a signal that has been noted. If no temporary is left, later signals act at once.
fn settle(paths: &[PathBuf]) {
    MAY_EXIST.store(!paths.is_empty(), SeqCst);
    if let signal @ 1.. = CAUGHT.load(SeqCst) {
        end_by(signal, paths);
    }
}

fn end_by(signal: i32, paths: &[PathBuf]) {
    for path in paths {
        remove(path);
    }
    let _ = emulate_default_handler(signal);
}

fn ending_signals() -> impl Iterator<Item = i32> {
    [SIGHUP, SIGINT, SIGTERM]
        .into_iter()
        .filter(|&signal| !is_ignored(signal))
}

/// If this fails, a signal merely leaves the files behind.
#[expect(unsafe_code, reason = "a handler must be safe to run at any point")]
fn catch_signals() {
    static CATCH: Once = Once::new();
    CATCH.call_once(|| {
        for signal in ending_signals() {
            let handler = move || {
                CAUGHT.store(signal, SeqCst);
                if !MAY_EXIST.load(SeqCst) {
                    let _ = emulate_default_handler(signal);
                }
            };
            // SAFETY: The handler uses only atomics, and a function that is made for handlers.
            let _ = unsafe { register(signal, handler) };
        }
    });
}

/// Starts a thread that acts on a signal at once. If this fails, the signal acts when the next
/// temporary goes.
fn watch_signals() {
    static WATCH: Once = Once::new();
    catch_signals();
    WATCH.call_once(|| {
        let _ = Signals::new(ending_signals()).and_then(|mut signals| {
            std::thread::Builder::new().spawn(move || {
                if let Some(signal) = signals.forever().next() {
                    end_by(signal, &lock());
                }
            })
        });
    });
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
