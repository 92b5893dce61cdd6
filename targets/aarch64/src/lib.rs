//! The AArch64 target: Armv8-A under AAPCS64.

mod assemble;
mod conventions;
mod cpus;
mod emit;
mod features;
mod frame;
mod guards;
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
use rcc_codegen::machine::RegisterSet;
use rcc_codegen::target::{
    Actions, AssemblyRules, Features, System, SystemAbi, Target, VendorTable,
};
use rcc_ir::CodeModel;

pub use self::assemble::syntax;

pub static DEFINITION: Definition = Definition {
    name: "aarch64",
    march_names: &["aarch64", "arm64"],
    triple_names: &["aarch64", "arm64"],
    code_models: &[CodeModel::Tiny, CodeModel::Small, CodeModel::Large],
    system_abi: |system| match system {
        System::Android => SystemAbi {
            system,
            has_thread_guard: true,
            guard_offset: 0x28,
            unsafe_stack_offset: Some(0x48),
            has_quad_long_double: true,
            features: "+reserve-x18",
        },
        _ => SystemAbi {
            system,
            has_quad_long_double: true,
            ..SystemAbi::default()
        },
    },
    format: &emit::FORMAT,
    patterns: &select::PATTERNS,
    configure: |processor, warnings| {
        let enabled = features::resolve(processor, warnings)?;
        Ok(Box::new(AArch64 {
            features: enabled,
            cpu: processor.name.unwrap_or_default().into(),
            feature_list: processor.features.clone(),
            actions: lower::actions::new(enabled, processor.float_use),
            reserved: features::reserved_registers(enabled),
        }))
    },
};

struct AArch64 {
    features: Features,
    /// The CPU and the features as they were named. They say what inline assembly may use.
    cpu: String,
    feature_list: String,
    actions: Actions,
    reserved: RegisterSet,
}

impl Target for AArch64 {
    fn vendor_table(&self) -> &'static VendorTable {
        &select::VENDOR_TABLE
    }

    fn assembly_rules(&self) -> &'static AssemblyRules {
        &inline_assembly::RULES
    }
}
