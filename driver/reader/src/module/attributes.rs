//! What the attributes of functions, calls, parameters and results mean. They go by their names in text.

use super::lasting_name;
use rcc_ir::{Attributes, Extension, FramePointer, Passing};
use rcc_ir::{Clearing, Signing, StackProbe, StackProtection};

use crate::build::{ParameterAttributes, SourceType, Types, provided_alignment};

/// Attributes that change a function's code in ways that rcc does not implement.
#[rustfmt::skip]
const REFUSED_KEYWORDS: &[&str] = &[
    "safestack", "shadowcallstack", "speculative_load_hardening", "fn_ret_thunk_extern", "noimplicitfloat",
    "presplitcoroutine", "sanitize_memtag",
];

/// The same, for attributes in quotes. These are prefixes, and harmless with a value that turns them off.
#[rustfmt::skip]
const REFUSED_STRINGS: &[&str] = &[
    "split-stack", "branch-protection-pauth-lr", "ptrauth-", "patchable-function", "fentry-call", "mnop-mcount",
    "mrecord-mcount", "function-instrument", "xray-instruction-threshold", "no_caller_saved_registers",
    "no_callee_saved_registers", "interrupt", "use-soft-float", "aarch64_pstate_", "aarch64_new_",
];

const STACK_ALIGNMENT: u64 = 16;

#[derive(Clone, Default)]
pub struct FunctionAttributes {
    pub kept: Attributes,
    pub alignment: u32,
    pub is_forbidden: bool,
    pub no_tail_calls: bool,
    /// The offset and name of an attribute that a definition must not have.
    pub refused: Option<(usize, String)>,
}

/// The function attributes that matter on a call.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallAttributes {
    pub is_cold: bool,
    pub is_not_builtin: bool,
    pub returns_twice: bool,
    /// `nocf_check`.
    pub is_untracked: bool,
    pub trap_routine: Option<&'static str>,
}

impl CallAttributes {
    pub fn of(attributes: &Attributes) -> Self {
        Self {
            is_cold: attributes.is_cold,
            is_not_builtin: attributes.is_not_builtin,
            returns_twice: attributes.returns_twice,
            is_untracked: attributes.is_untracked,
            trap_routine: attributes.instrumentation.trap,
        }
    }

    #[inline]
    pub fn include(&mut self, other: Self) {
        self.is_cold |= other.is_cold;
        self.is_not_builtin |= other.is_not_builtin;
        self.returns_twice |= other.returns_twice;
        self.is_untracked |= other.is_untracked;
        self.trap_routine = self.trap_routine.or(other.trap_routine);
    }
}

impl FunctionAttributes {
    /// `number` is the attribute's argument, or 0.
    pub fn add_keyword(&mut self, name: &[u8], number: u64, offset: usize) {
        match name {
            b"uwtable" => self.kept.wants_unwind_table = true,
            b"nounwind" => self.kept.never_unwinds = true,
            b"optnone" => self.kept.no_optimization = true,
            b"optsize" | b"minsize" => self.kept.optimize_for_size = true,
            b"cold" => self.kept.is_cold = true,
            b"nobuiltin" => self.kept.is_not_builtin = true,
            b"noredzone" => self.kept.no_red_zone = true,
            b"returns_twice" => self.kept.returns_twice = true,
            b"nonlazybind" => self.kept.binds_eagerly = true,
            b"align" => self.alignment = number as u32,
            b"naked" => self.kept.is_naked = true,
            b"nocf_check" => self.kept.is_untracked = true,
            b"strictfp" => self.kept.has_strict_floats = true,
            b"alignstack" if number > STACK_ALIGNMENT => self.refuse("alignstack", offset),
            b"alignstack" => self.kept.realigns_stack = true,
            b"ssp" => self.protect(StackProtection::Buffers),
            b"sspstrong" => self.protect(StackProtection::Strong),
            b"sspreq" => self.protect(StackProtection::All),
            _ if let Some(name) = REFUSED_KEYWORDS.iter().find(|it| it.as_bytes() == name) => self.refuse(name, offset),
            _ => {}
        }
    }

    pub fn add_string(&mut self, name: &str, value: String, offset: usize) {
        let is_on = !matches!(value.as_str(), "0" | "none" | "false" | "skip" | "xray-never");
        match name {
            "target-cpu" => self.kept.cpu = Some(value),
            "target-features" => self.kept.features = Some(value),
            "frame-pointer" if !is_on => self.kept.frame_pointer = FramePointer::None,
            "frame-pointer" if value.starts_with("non-leaf") => self.kept.frame_pointer = FramePointer::NonLeaf,
            "frame-pointer" => self.kept.frame_pointer = FramePointer::All,
            "no-jump-tables" => self.kept.no_jump_tables = is_on,
            "disable-tail-calls" => self.no_tail_calls = is_on,
            "dontcall-error" => self.is_forbidden = true,
            "stackrealign" => self.kept.realigns_stack = true,
            _ => match self.add_protection(name, &value, is_on).or_else(|| self.add_hook(name, &value)) {
                Some(false) => self.refuse(&format!("{name}={value}"), offset),
                None if is_on && REFUSED_STRINGS.iter().any(|refused| name.starts_with(refused)) => {
                    self.refuse(name, offset);
                }
                _ => {}
            },
        }
    }

    /// Says whether the value is understood, if the attribute is of this kind.
    fn add_protection(&mut self, name: &str, value: &str, is_on: bool) -> Option<bool> {
        let hardening = &mut self.kept.hardening;
        match (name, value) {
            ("stack-protector-buffer-size", _) => hardening.buffer_bytes = value.parse().ok(),
            ("probe-stack", _) => hardening.probe = stack_probe(value.as_bytes()),
            ("stack-probe-size", _) => {
                return Some(value.parse().is_ok_and(|bytes: i64| bytes >= StackProbe::INTERVAL));
            }
            ("branch-target-enforcement", _) => hardening.marks_branch_targets = Some(is_on),
            ("sign-return-address", "none") => hardening.signing = Some(Signing::None),
            ("sign-return-address", "non-leaf") => hardening.signing = Some(Signing::NonLeaf),
            ("sign-return-address", "all") => hardening.signing = Some(Signing::All),
            ("sign-return-address-key", "a_key" | "b_key") => hardening.uses_second_key = Some(value == "b_key"),
            ("zero-call-used-regs", "skip") => hardening.clearing = None,
            ("zero-call-used-regs", _) if value.starts_with("used") || value.starts_with("all") => {
                let [only_used, only_integers, only_arguments] =
                    ["used", "gpr", "arg"].map(|word| value.contains(word));
                hardening.clearing = Some(Clearing { only_used, only_integers, only_arguments });
            }
            ("sign-return-address" | "sign-return-address-key" | "zero-call-used-regs", _) => return Some(false),
            _ => return None,
        }
        Some(true)
    }

    /// As `add_protection`.
    fn add_hook(&mut self, name: &str, value: &str) -> Option<bool> {
        let hooks = &mut self.kept.instrumentation;
        let routine = || (!value.is_empty()).then(|| lasting_name(value.as_bytes()));
        match name.strip_suffix("-inlined").unwrap_or(name) {
            "instrument-function-entry" => hooks.entry = routine(),
            "instrument-function-exit" => hooks.exit = routine(),
            "trap-func-name" => hooks.trap = routine(),
            "patchable-function-prefix" => {
                return Some(value.parse().map(|count| hooks.padding_before = count).is_ok());
            }
            "patchable-function-entry" => return Some(value.parse().map(|count| hooks.padding_after = count).is_ok()),
            _ => return None,
        }
        Some(true)
    }

    fn protect(&mut self, level: StackProtection) {
        self.kept.hardening.protection = self.kept.hardening.protection.max(level);
    }

    fn refuse(&mut self, name: &str, offset: usize) {
        self.refused.get_or_insert_with(|| (offset, name.to_owned()));
    }
}

/// What a value of "probe-stack" asks for.
pub fn stack_probe(value: &[u8]) -> Option<StackProbe> {
    match value {
        b"" | b"none" => None,
        b"inline-asm" => Some(StackProbe::Inline),
        routine => Some(StackProbe::Routine(lasting_name(routine))),
    }
}

impl ParameterAttributes {
    /// `number` is the attribute's argument, or 0.
    #[inline]
    pub fn add_keyword(&mut self, name: &[u8], number: u64) -> Result<(), String> {
        match name {
            b"zeroext" => self.extension = Extension::Zero,
            b"signext" => self.extension = Extension::Sign,
            b"align" if matches!(self.passing, Passing::Copied(_)) => {
                self.alignment = provided_alignment(number as u32)?
            }
            b"align" => self.alignment = number as u32,
            b"alignstack" => self.stack_alignment = provided_alignment(number as u32)?,
            b"sret" => self.passing = Passing::ResultAddress,
            b"nest" => self.passing = Passing::StaticChain,
            b"inalloca" | b"preallocated" | b"swiftself" | b"swifterror" | b"swiftasync" => {
                return Err(format!("attribute {} is not supported", name.escape_ascii()));
            }
            _ => {}
        }
        Ok(())
    }

    /// `elementtype`.
    pub fn point_to(&mut self, types: &Types, ty: SourceType) -> Result<(), String> {
        let bytes = if let SourceType::Aggregate(_) = ty { types.size(ty) } else { ty.lowered().bytes().into() };
        self.element_bytes = u8::try_from(bytes).unwrap_or(0);
        Ok(())
    }

    /// `byval`.
    pub fn pass_copy(&mut self, types: &Types, ty: SourceType) -> Result<(), String> {
        let size = u32::try_from(types.size(ty)).ok().filter(|_| types.is_sized(ty));
        self.passing = Passing::Copied(size.ok_or("byval needs a type with a size below 4 GiB")?);
        provided_alignment(self.alignment)?;
        self.natural_alignment = types.alignment(ty) as u32;
        Ok(())
    }
}
