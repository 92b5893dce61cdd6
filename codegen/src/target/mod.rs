//! What a target tells the target-independent passes.

mod actions;
mod assembly;
mod convention;
mod encoding;
mod features;
mod legal;
mod lowering;
mod machine;

pub use actions::*;
pub use assembly::*;
pub use convention::*;
pub use encoding::*;
pub use features::*;
pub use legal::*;
pub use lowering::*;
pub use machine::*;

/// A target, set up for one CPU and feature set.
pub trait Target: Lowering + Machine + Frames + Encoder + Send + Sync {
    fn assembly_rules(&self) -> &'static AssemblyRules;
}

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
    /// The intrinsics that become `Vendor` nodes.
    pub vendor_intrinsics: &'static rcc_ir::VendorIntrinsics,
    pub configure: Configure,
}
