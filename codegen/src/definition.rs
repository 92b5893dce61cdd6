//! The entry point of a target crate.

use crate::select::Patterns;
use crate::target::{ObjectFormat, Target};

/// Sets a target up for a CPU and a list of `+feature` and `-feature`, noting what it does not know
/// in the warnings.
pub type Configure = fn(
    cpu: Option<&str>,
    features: &str,
    warnings: &mut Vec<String>,
) -> Result<Box<dyn Target>, String>;

/// What the driver knows of a target before it has a CPU.
pub struct Definition {
    pub name: &'static str,
    pub march_names: &'static [&'static str],
    /// The first parts of its triples.
    pub triple_names: &'static [&'static str],
    pub format: &'static ObjectFormat,
    pub patterns: &'static Patterns,
    pub configure: Configure,
}
