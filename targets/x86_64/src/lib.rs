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

use rcc_assembler::ExtensionSet;
use rcc_codegen::Definition;
use rcc_codegen::target::{
    Actions, AssemblyRules, Description, Dialect, Features, Target, VendorTable,
};

pub use self::assemble::syntax;
use self::instructions::evex;

pub static DEFINITION: Definition = Definition {
    name: "x86-64",
    march_names: &["x86-64"],
    triple_names: &["x86_64", "amd64"],
    format: &emit::FORMAT,
    patterns: &select::PATTERNS,
    configure: |processor, warnings| {
        Ok(Box::new(X86::new(features::resolve(processor, warnings)?)))
    },
};

struct X86 {
    features: Features,
    actions: Actions,
    descriptions: &'static [Description],
    /// The extensions that decide which rows have twins.
    extensions: ExtensionSet,
}

impl X86 {
    fn new(features: Features) -> Self {
        let extensions = evex::extensions_of(features);
        Self {
            features,
            actions: lower::actions::for_features(features),
            descriptions: match features & features::AVX512F {
                0 => instructions::DESCRIPTIONS,
                _ => evex::descriptions(extensions),
            },
            extensions,
        }
    }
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
