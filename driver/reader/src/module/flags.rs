//! What the module's flags mean.

use super::Declarations;

/// Flags that ask for code that rcc cannot make, unless they are zero.
const REFUSED_FLAGS: &[&str] = &[
    "cf-protection-branch",
    "cf-protection-return",
    "branch-target-enforcement",
    "branch-protection-pauth-lr",
    "guarded-control-stack",
    "sign-return-address",
    "sign-return-address-all",
    "ptrauth-elf-got",
    "probe-stack",
    "override-stack-alignment",
    "function_return_thunk_extern",
    "indirect_branch_cs_prefix",
    "kcfi",
];
const SMALL_CODE_MODEL: u64 = 1;

impl Declarations {
    /// A flag has either a number or a text.
    pub fn set_flag(&mut self, name: &str, number: Option<u64>, text: &[u8]) -> Result<(), String> {
        let value = number.unwrap_or((text != b"none").into());
        match name {
            "PIC Level" => self.module.is_pic = value != 0,
            "PIE Level" => self.module.is_pie = value != 0,
            "RtLibUseGOT" => self.module.runtime_binds_eagerly = value != 0,
            "Dwarf Version" => self.module.debug.dwarf_version = value as u16,
            "Debug Info Version" => self.has_debug_version = value == 3,
            "Code Model" if value != SMALL_CODE_MODEL => return Err("only the small code model is supported".into()),
            _ if value != 0 && REFUSED_FLAGS.contains(&name) => {
                return Err(format!("module flag \"{name}\" is not supported"));
            }
            _ => {}
        }
        Ok(())
    }
}
