//! The x86-64 target: System V ABI.

mod assemble;
mod conventions;
mod emit;
mod features;
mod frame;
mod guards;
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
    Actions, AssemblyRules, BranchGuards, Description, Dialect, Features, System, SystemAbi,
    Target, VendorTable,
};
use rcc_ir::{CodeModel, FloatUse};

pub use self::assemble::syntax;
use self::instructions::evex;

pub static DEFINITION: Definition = Definition {
    name: "x86-64",
    march_names: &["x86-64"],
    triple_names: &["x86_64", "amd64"],
    code_models: &[
        CodeModel::Small,
        CodeModel::Kernel,
        CodeModel::Medium,
        CodeModel::Large,
    ],
    system_abi: |system| SystemAbi {
        system,
        has_thread_guard: matches!(system, System::Linux | System::Android),
        guard_offset: 0x28,
        unsafe_stack_offset: (system == System::Android).then_some(0x48),
        has_quad_long_double: system == System::Android,
        features: "",
    },
    format: &emit::FORMAT,
    patterns: &select::PATTERNS,
    configure: |processor, warnings| {
        let features = features::resolve(processor, warnings)?;
        Ok(Box::new(X86::new(features, processor.float_use)))
    },
};

struct X86 {
    features: Features,
    actions: Actions,
    guards: BranchGuards,
    descriptions: &'static [Description],
    /// The extensions that decide which rows have twins.
    extensions: ExtensionSet,
}

impl X86 {
    fn new(features: Features, float_use: FloatUse) -> Self {
        let extensions = evex::extensions_of(features);
        Self {
            features,
            actions: lower::actions::for_features(features, float_use),
            guards: guards::of_features(features),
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
