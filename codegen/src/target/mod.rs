//! What a target tells the target-independent passes.

mod actions;
mod assembly;
mod builder;
mod convention;
mod encoding;
mod features;
mod frames;
mod guards;
mod legal;
mod legal_builder;
mod lowering;
mod machine;
mod scalable;
mod system;
mod type_actions;
mod vendor;

pub use actions::*;
pub use assembly::*;
pub use builder::*;
pub use convention::*;
pub use encoding::*;
pub use features::*;
pub use frames::*;
pub use guards::*;
pub use legal::*;
pub use legal_builder::*;
pub use lowering::*;
pub use machine::*;
pub use scalable::*;
pub use system::*;
pub use type_actions::*;
pub use vendor::*;

/// A target, set up for one CPU and feature set.
pub trait Target: Lowering + Machine + Frames + Guards + Encoder + Send + Sync {
    /// What the target knows about inline assembly.
    fn assembly_rules(&self) -> &'static AssemblyRules;

    /// What becomes of the target's own intrinsics.
    fn vendor_table(&self) -> &'static VendorTable;

    /// Whether assembly text would read a symbol of this name as something else.
    fn is_reserved_word(&self, _name: &[u8], _dialect: Dialect) -> bool {
        false
    }
}
