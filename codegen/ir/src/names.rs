//! Interns names that are known only at run time, so that code generation can treat them like the
//! static names of its own runtime routines.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

/// Interns a name for as long as the process lives. A leading `\01` is dropped.
pub fn intern_name(name: &[u8]) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let name = String::from_utf8_lossy(name.strip_prefix(b"\x01").unwrap_or(name));
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    names.get(&*name).copied().unwrap_or_else(|| {
        let kept = &*name.into_owned().leak();
        names.insert(kept);
        kept
    })
}
