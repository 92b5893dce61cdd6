//! The entry point of a target crate.

use crate::select::Patterns;
use crate::target::{ObjectFormat, System, SystemAbi, Target};

/// The processor that some functions are compiled for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Processor<'a> {
    pub name: Option<&'a str>,
    /// A list of `+feature` and `-feature`.
    pub features: String,
    pub tuning: Option<&'a rcc_ir::Tuning>,
    pub float_use: rcc_ir::FloatUse,
}

impl Processor<'_> {
    /// The default processor, with a list of `+feature` and `-feature`.
    pub fn with(features: &str) -> Self {
        Self {
            features: features.into(),
            ..Self::default()
        }
    }
}

/// Sets a target up for a processor, noting what it does not know in the warnings.
pub type Configure = fn(&Processor, warnings: &mut Vec<String>) -> Result<Box<dyn Target>, String>;

/// What the driver knows of a target before it has a CPU.
pub struct Definition {
    pub name: &'static str,
    pub march_names: &'static [&'static str],
    /// The first parts of its triples.
    pub triple_names: &'static [&'static str],
    pub code_models: &'static [rcc_ir::CodeModel],
    pub system_abi: fn(System) -> SystemAbi,
    pub format: &'static ObjectFormat,
    pub patterns: &'static Patterns,
    pub configure: Configure,
}
