//! The x86-64 target: System V ABI, SSE2 and later.

mod actions;
mod assemble;
mod avx;
mod convention;
mod encode;
mod features;
mod form;
mod frame;
mod inline_assembly;
pub mod instructions;
mod lower;
mod machine;
mod padding;
mod peephole;
mod pieces;
mod print;
mod print_intel;
mod pseudo;
mod registers;
mod select;
mod system;
mod verify;
mod vex;

use rcc_codegen::target::{Actions, AssemblyRules, Definition, Target};

pub use self::assemble::syntax;

pub static DEFINITION: Definition = Definition {
    name: "x86-64",
    march_names: &["x86-64"],
    triple_names: &["x86_64", "amd64"],
    format: &encode::FORMAT,
    vendor_intrinsics: &select::INTRINSICS,
    configure: |cpu, list, warnings| {
        let features = features::resolve(cpu, list, warnings)?;
        Ok(Box::new(X86 {
            features,
            actions: actions::for_features(features),
        }))
    },
};

struct X86 {
    features: u64,
    actions: Actions,
}

impl Target for X86 {
    fn assembly_rules(&self) -> &'static AssemblyRules {
        &inline_assembly::RULES
    }
}
