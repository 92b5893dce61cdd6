//! The AArch64 target: Armv8-A with floating point and Advanced SIMD, under AAPCS64 on Linux.

mod assemble;
mod conventions;
mod cpus;
mod emit;
mod features;
mod frame;
mod inline_assembly;
pub mod instructions;
mod lower;
mod machine;
mod peephole;
mod processor;
mod registers;
mod select;
mod verify;

use rcc_codegen::Definition;
use rcc_codegen::target::{Actions, AssemblyRules, Features, Target, VendorTable};

pub use self::assemble::syntax;

pub static DEFINITION: Definition = Definition {
    name: "aarch64",
    march_names: &["aarch64", "arm64"],
    triple_names: &["aarch64", "arm64"],
    format: &emit::FORMAT,
    patterns: &select::PATTERNS,
    configure: |processor, warnings| {
        let enabled = features::resolve(processor.name, &processor.features, warnings)?;
        Ok(Box::new(AArch64 {
            features: enabled,
            cpu: processor.name.unwrap_or_default().into(),
            feature_list: processor.features.clone(),
            actions: lower::actions::new(enabled),
        }))
    },
};

struct AArch64 {
    features: Features,
    /// The CPU and the features as they were named. They say what inline assembly may use.
    cpu: String,
    feature_list: String,
    actions: Actions,
}

impl Target for AArch64 {
    fn vendor_table(&self) -> &'static VendorTable {
        &select::VENDOR_TABLE
    }

    fn assembly_rules(&self) -> &'static AssemblyRules {
        &inline_assembly::RULES
    }
}
