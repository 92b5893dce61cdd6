//! The command-line options of GNU as for x86.

use rcc_assembler::Result;
use rcc_objwriter::Architecture;

use super::X86Syntax;
use super::processor::is_tuned_for_long_nops;
use super::settings::{Check, Mode};

/// Options that ask for what happens anyway.
const DEFAULTS: [&str; 14] = [
    "--divide",
    "-O0",
    "-q",
    "-s",
    "-mamd64",
    "-mavxscalar=128",
    "-mvexwig=0",
    "-mevexlig=128",
    "-mevexwig=0",
    "-mx86-used-note=no",
    "-mlfence-after-load=no",
    "-mlfence-before-indirect-branch=none",
    "-mlfence-before-ret=none",
    "-mno-shared",
];

/// The options that are refused, unless their value is the default.
const UNSUPPORTED: [&str; 13] = [
    "-O",
    "-O1",
    "-O2",
    "-Os",
    "-mintel64",
    "-mavxscalar",
    "-mvexwig",
    "-mevexlig",
    "-mevexwig",
    "-mx86-used-note",
    "-mlfence-after-load",
    "-mlfence-before-indirect-branch",
    "-mlfence-before-ret",
];

impl X86Syntax {
    /// Returns whether the option is one of this target's.
    pub(super) fn apply_option(&mut self, option: &str) -> Result<bool> {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let invalid = || format!("invalid {name}= option: `{value}'");
        let choice = |words: &[&str]| {
            let position = words
                .iter()
                .position(|word| word.eq_ignore_ascii_case(value));
            position.ok_or_else(invalid)
        };
        let is_yes = || choice(&["no", "yes"]).map(|position| position == 1);
        let is_intel = || choice(&["att", "intel"]).map(|position| position == 1);
        let number = || match value.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => value.parse().ok(),
        };
        let settings = &mut self.settings;
        match name {
            // This is for clang's -m16.
            "--16" => (settings.architecture, settings.mode) = (Architecture::I386, Mode::Bits16),
            "--32" => (settings.architecture, settings.mode) = (Architecture::I386, Mode::Bits32),
            "--x32" => (settings.architecture, settings.mode) = (Architecture::X32, Mode::Bits64),
            "--64" => (settings.architecture, settings.mode) = (Architecture::X86_64, Mode::Bits64),
            "-march" => self.choose_architecture(value)?,
            "-mtune" => self.is_tuned_for_long_nops = Some(is_tuned_for_long_nops(value)?),
            "-msyntax" => {
                settings.is_intel = is_intel()?;
                settings.has_bare_registers |= settings.is_intel;
            }
            "-mmnemonic" => settings.has_intel_mnemonics = is_intel()?,
            "-n" => self.keeps_fillers = true,
            "-mnaked-reg" => settings.has_bare_registers = true,
            "-mindex-reg" => settings.has_no_index_names = true,
            "-mrelax-relocations" => settings.keeps_got_loads = !is_yes()?,
            "-mshared" => settings.is_shared = true,
            "-momit-lock-prefix" => settings.omits_lock = is_yes()?,
            "-madd-bnd-prefix" => settings.adds_bound_prefix = true,
            "-mevexrcig" => settings.quiet_rounding = choice(&["rne", "rd", "ru", "rz"])? as u8,
            "-moperand-check" => {
                settings.operand_check = Check::named(value).ok_or_else(invalid)?
            }
            "-msse-check" => settings.sse_check = Check::named(value).ok_or_else(invalid)?,
            "-msse2avx" => settings.substitutes.vex_for_sse = true,
            "-muse-unaligned-vector-move" => settings.substitutes.unaligned_moves = true,
            "-mfence-as-lock-add" => settings.substitutes.locked_add_for_fences = is_yes()?,
            "-mbranches-within-32B-boundaries" => self.boundaries.choose_usual(),
            "-malign-branch-boundary" => {
                let chosen = number().and_then(|bytes| self.boundaries.choose_boundary(bytes));
                chosen.ok_or_else(invalid)?
            }
            "-malign-branch" => self.boundaries.choose_branches(value).ok_or_else(invalid)?,
            // This is the most prefixes that may serve as padding, and none do.
            "-malign-branch-prefix-size" => {
                choice(&["0", "1", "2", "3", "4", "5"])?;
            }
            _ if DEFAULTS.contains(&option) => {}
            _ if UNSUPPORTED.contains(&name) => {
                return Err(format!("the option '{option}' is not supported"));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Takes `CPU+extension+noextension`, in which each part is optional.
    fn choose_architecture(&mut self, value: &str) -> Result<()> {
        let processor = &mut self.settings.processor;
        let mut parts = value.split('+');
        match parts.next().unwrap_or_default() {
            "" if !value.is_empty() => {}
            name => processor.choose(name.trim_end_matches(','))?,
        }
        parts.try_for_each(|extension| processor.switch(extension))
    }
}
