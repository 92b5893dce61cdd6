//! What the module's flags mean.

use super::Declarations;
use super::attributes::stack_probe;
use super::lasting_name;
use rcc_ir::{Module, Protections, Signing, StackProbe};

/// Flags that ask for code that rcc cannot make, unless they are zero.
const REFUSED_FLAGS: &[&str] = &[
    "branch-protection-pauth-lr",
    "ptrauth-elf-got",
    "function_return_thunk_extern",
    "indirect_branch_cs_prefix",
    "kcfi",
];
/// Its code also serves the tiny model, which is 0.
const SMALL_CODE_MODEL: u64 = 1;
/// Stack alignments that every frame has.
const USUAL_ALIGNMENTS: [u64; 2] = [0, 16];
/// The value of an AArch64 flag that speaks for functions too. With 2 it only describes them.
const FOR_FUNCTIONS_TOO: u64 = 1;

impl Declarations {
    /// A flag has either a number or a text.
    pub fn set_flag(&mut self, name: &str, number: Option<u64>, text: &[u8]) -> Result<(), String> {
        let value = number.unwrap_or((text != b"none").into());
        match name {
            "PIC Level" => self.module.is_pic = value != 0,
            "PIE Level" => self.module.is_pie = value != 0,
            "RtLibUseGOT" => self.module.runtime_binds_eagerly = value != 0,
            "Dwarf Version" => self.module.debug.dwarf_version = value as u16,

            "Code Model" if value > SMALL_CODE_MODEL => return Err("only the small code model is supported".into()),
            _ if !self.set_hardening_flag(name, value, text) || value != 0 && REFUSED_FLAGS.contains(&name) => {
                return Err(format!("module flag \"{name}\" is not supported with this value"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns false for a value that cannot be honoured.
    fn set_hardening_flag(&mut self, name: &str, value: u64, text: &[u8]) -> bool {
        let Module { hardening, stack_guard, protections, .. } = &mut self.module;
        match name {
            "override-stack-alignment" => return USUAL_ALIGNMENTS.contains(&value),
            "stack-probe-size" => return value >= StackProbe::INTERVAL as u64,
            "probe-stack" => hardening.probe = stack_probe(text),
            "stack-protector-guard" => stack_guard.is_global = Some(text == b"global"),
            "stack-protector-guard-symbol" => stack_guard.symbol = Some(lasting_name(text)),
            "stack-protector-guard-reg" => stack_guard.register = Some(lasting_name(text)),
            "stack-protector-guard-offset" => stack_guard.offset = Some((value as i32).into()),
            _ if value == 0 => {}
            "cf-protection-branch" | "branch-target-enforcement" => {
                *protections |= Protections::MARKED_BRANCH_TARGETS;
                hardening.marks_branch_targets = Some(true);
            }
            "cf-protection-return" => *protections |= Protections::CHECKED_RETURNS,
            "guarded-control-stack" => *protections |= Protections::GUARDED_CONTROL_STACK,
            "sign-return-address" => {
                *protections |= Protections::CHECKED_RETURNS;
                hardening.signing = hardening.signing.or((value == FOR_FUNCTIONS_TOO).then_some(Signing::NonLeaf));
            }
            "sign-return-address-all" if value == FOR_FUNCTIONS_TOO => hardening.signing = Some(Signing::All),
            "sign-return-address-with-bkey" if value == FOR_FUNCTIONS_TOO => hardening.uses_second_key = Some(true),
            _ => {}
        }
        true
    }
}
