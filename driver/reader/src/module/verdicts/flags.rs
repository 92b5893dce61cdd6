//! Says for each module flag whether rcc honours, ignores or refuses it.

use rcc_ir::{CodeModel, Module, Protections, Signing, StackProbe};

use super::Verdict::{self, Harmless, Honoured, Refused, Unknown};
use crate::module::attributes::{LARGEST_STACK_ALIGNMENT, stack_probe};
use crate::module::flags::Flag;
use crate::module::intern_name;

/// The alignments that a stack may be given.
const STACK_ALIGNMENTS: std::ops::RangeInclusive<u64> = 1..=LARGEST_STACK_ALIGNMENT as u64;
/// With this value, an AArch64 flag also applies to the module's functions. With 2, it only reports
/// what their own attributes say.
const FOR_FUNCTIONS_TOO: u64 = 1;

type FlagAction = fn(&mut Module, &Flag);

#[rustfmt::skip]
pub fn module_flag(flag: &Flag) -> Verdict<FlagAction> {
    let is_on = flag.number != 0;
    match flag.name.as_str() {
        "PIC Level" => Honoured(|module, flag| module.is_pic = flag.number != 0),
        "PIE Level" => Honoured(|module, flag| module.is_pie = flag.number != 0),
        "SemanticInterposition" => Honoured(|module, flag| module.allows_interposition = flag.number != 0),
        "RtLibUseGOT" => Honoured(|module, flag| module.runtime_binds_eagerly = flag.number != 0),
        "Dwarf Version" => Honoured(|module, flag| module.debug.dwarf_version = flag.number as u16),
        "Code Model" if CodeModel::numbered(flag.number).is_some() => {
            Honoured(|module, flag| module.code_model = CodeModel::numbered(flag.number))
        }
        "Large Data Threshold" => Honoured(|module, flag| module.large_data_threshold = Some(flag.number)),
        "override-stack-alignment" if STACK_ALIGNMENTS.contains(&flag.number) && flag.number.is_power_of_two() => {
            Honoured(|module, flag| module.stack_alignment = Some(flag.number as u32))
        }
        "SkipRaxSetup" => Honoured(|module, flag| module.skips_vector_count = flag.number != 0),
        // `Properties::read` looks these up, since it needs the metadata for them.
        "Debug Info Version" | "CG Profile" | "ProfileSummary" | "CSProfileSummary" => Honoured(|_, _| {}),

        "probe-stack" => Honoured(|module, flag| module.hardening.probe = stack_probe(&flag.text)),
        "stack-protector-guard" if matches!(&flag.text[..], b"global" | b"tls" | b"sysreg") => {
            Honoured(|module, flag| module.stack_guard.is_global = Some(flag.text == b"global"))
        }
        "stack-protector-guard-symbol" => {
            Honoured(|module, flag| module.stack_guard.symbol = Some(intern_name(&flag.text)))
        }
        "stack-protector-guard-reg" => {
            Honoured(|module, flag| module.stack_guard.register = Some(intern_name(&flag.text)))
        }
        "stack-protector-guard-offset" => {
            Honoured(|module, flag| module.stack_guard.offset = Some((flag.number as i32).into()))
        }
        "kcfi" => Honoured(|module, flag| module.type_checks.are_enabled = flag.number != 0),
        "kcfi-arity" => Honoured(|module, flag| module.type_checks.states_arity = flag.number != 0),
        "indirect_branch_cs_prefix" => Honoured(|module, flag| module.pads_thunk_calls = flag.number != 0),
        "cf-protection-branch" | "branch-target-enforcement" if is_on => Honoured(mark_branch_targets),
        "cf-protection-return" if is_on => Honoured(|module, _| module.protections |= Protections::CHECKED_RETURNS),
        "guarded-control-stack" if is_on => {
            Honoured(|module, _| module.protections |= Protections::GUARDED_CONTROL_STACK)
        }
        "sign-return-address" if is_on => Honoured(sign_return_addresses),
        "sign-return-address-all" if flag.number == FOR_FUNCTIONS_TOO => {
            Honoured(|module, _| module.hardening.signing = Some(Signing::All))
        }
        "sign-return-address-with-bkey" if flag.number == FOR_FUNCTIONS_TOO => {
            Honoured(|module, _| module.hardening.uses_second_key = Some(true))
        }

        // With these values, they ask for what rcc does in any case.
        "override-stack-alignment" if !is_on => Harmless,
        "stack-probe-size" if flag.number >= StackProbe::INTERVAL as u64 => Harmless,
        "exception-model" if flag.text == b"dwarf" => Harmless,
        // Whether floats travel in integer registers follows from the features.
        "target-abi" if matches!(&flag.text[..], b"" | b"aapcs" | b"aapcs-soft") => Harmless,
        "stack-protector-guard" if matches!(&flag.text[..], b"" | b"none") => Harmless,
        // With the values that are left, these ask for nothing, or repeat what the functions'
        // attributes say.
        "branch-target-enforcement" | "cf-protection-branch" | "cf-protection-return" | "guarded-control-stack"
        | "sign-return-address" | "sign-return-address-all" | "sign-return-address-with-bkey" => Harmless,
        // These are defaults for functions that passes create, or are repeated by `dso_local`.
        "direct-access-external-data" | "frame-pointer" | "function_return_thunk_extern" | "kcfi-hash" | "kcfi-offset"
        | "uwtable" => Harmless,
        // These steer passes over the IR, or let a link of IR check that its modules agree.
        "alloc-token-extended" | "alloc-token-fast-abi" | "alloc-token-max" | "alloc-token-mode"
        | "CFI Canonical Jump Tables" | "cfi-normalize-integers" | "Cross-DSO CFI" | "debug-info-assignment-tracking"
        | "EnableSplitLTOUnit" | "EnableValueProfiling" | "LTOPostLink" | "MaxTLSAlign" | "MemProfProfileFilename"
        | "min_enum_size" | "nosanitize_address" | "nosanitize_dataflow" | "nosanitize_hwaddress" | "nosanitize_memory"
        | "nosanitize_thread" | "nosanitize_type" | "openmp" | "StrictVTablePointers"
        | "StrictVTablePointersRequirement" | "ThinLTO" | "UnifiedLTO" | "Unique Source File Identifier"
        | "Virtual Function Elim" | "wchar_size" => Harmless,
        // These serve the passes of Julia, or record the version of a front end.
        "julia.debug_level" | "julia.mv.annotated" | "julia.mv.enable" | "julia.mv.specs" | "julia.mv.veccall"
        | "julia.optlevel" | "Objective-C Class Properties" | "Objective-C Garbage Collection"
        | "Objective-C Image Info Version" | "Objective-C Version" | "Swift ABI Version" | "Swift Major Version"
        | "Swift Minor Version" | "Swift Version" => Harmless,
        // These concern only other systems.
        "cfguard" | "CodeView" | "CodeViewGHash" | "darwin.target_variant.SDK Version" | "darwin.target_variant.triple"
        | "eh-asynch" | "ehcontguard" | "import-call-optimization" | "ms-kernel" | "NumRegisterParameters"
        | "SDK Version" | "winx64-eh-unwindv2" => Harmless,

        "aarch64-elf-pauthabi-platform" | "aarch64-elf-pauthabi-version" | "branch-protection-pauth-lr" | "DWARF64"
        | "executable-stack" | "ptrauth-elf-got" | "ptrauth-sign-personality"
        | "tag-stack-memory-buildattr" => if is_on { Refused } else { Harmless },
        "Code Model" | "exception-model" | "Objective-C Image Info Section" | "override-stack-alignment"
        | "stack-probe-size" | "stack-protector-guard" | "target-abi" => Refused,
        _ => Unknown,
    }
}

fn mark_branch_targets(module: &mut Module, _: &Flag) {
    module.protections |= Protections::MARKED_BRANCH_TARGETS;
    module.hardening.marks_branch_targets = Some(true);
}

fn sign_return_addresses(module: &mut Module, flag: &Flag) {
    module.protections |= Protections::CHECKED_RETURNS;
    if flag.number == FOR_FUNCTIONS_TOO {
        module.hardening.signing.get_or_insert(Signing::NonLeaf);
    }
}
