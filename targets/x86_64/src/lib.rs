//! The x86-64 target: System V ABI, SSE2 and later.

mod assemble;
mod conventions;
mod emit;
mod features;
mod frame;
mod inline_assembly;
pub mod instructions;
mod lower;
mod machine;
mod peephole;
mod registers;
mod select;
mod verify;
mod x87;

use rcc_codegen::Definition;
use rcc_codegen::target::{Actions, AssemblyRules, Dialect, Target, VendorTable};

pub use self::assemble::syntax;

pub static DEFINITION: Definition = Definition {
    name: "x86-64",
    march_names: &["x86-64"],
    triple_names: &["x86_64", "amd64"],
    format: &emit::FORMAT,
    patterns: &select::PATTERNS,
    configure: |cpu, list, warnings| {
        let features = features::resolve(cpu, list, warnings)?;
        Ok(Box::new(X86 {
            features,
            actions: lower::actions::for_features(features),
        }))
    },
};

struct X86 {
    features: u64,
    actions: Actions,
}

impl Target for X86 {
    fn vendor_table(&self) -> &'static VendorTable {
        &select::VENDOR_TABLE
    }

    fn assembly_rules(&self) -> &'static AssemblyRules {
        &inline_assembly::RULES
    }

    fn is_reserved_word(&self, name: &[u8], dialect: Dialect) -> bool {
        dialect == Dialect::Intel && assemble::is_intel_keyword(&name.to_ascii_lowercase())
    }
}
