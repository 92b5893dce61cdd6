//! What the attributes of functions, calls, parameters and results mean. They go by their names in text.

use rcc_ir::{Attributes, Extension, FramePointer, Passing};

use crate::build::{ParameterAttributes, SourceType, Types};

/// Attributes that change a function's code in ways that rcc does not implement.
#[rustfmt::skip]
const REFUSED_KEYWORDS: &[&str] = &[
    "ssp", "sspstrong", "sspreq", "naked", "safestack", "shadowcallstack", "speculative_load_hardening", "strictfp",
    "alignstack", "fn_ret_thunk_extern", "noimplicitfloat", "presplitcoroutine", "sanitize_memtag",
];

/// The same, for attributes in quotes. These are prefixes, and harmless with a value that turns them off.
#[rustfmt::skip]
const REFUSED_STRINGS: &[&str] = &[
    "probe-stack", "split-stack", "stackrealign", "branch-target-enforcement", "branch-protection-pauth-lr",
    "guarded-control-stack", "ptrauth-", "patchable-function", "zero-call-used-regs", "instrument-function-",
    "fentry-call", "function-instrument", "xray-instruction-threshold", "no_caller_saved_registers",
    "no_callee_saved_registers", "interrupt", "use-soft-float", "aarch64_pstate_", "aarch64_new_",
];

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
    pub returns_twice: bool,
}

impl CallAttributes {
    pub fn of(attributes: &Attributes) -> Self {
        Self { is_cold: attributes.is_cold, returns_twice: attributes.returns_twice }
    }

    #[inline]
    pub fn include(&mut self, other: Self) {
        self.is_cold |= other.is_cold;
        self.returns_twice |= other.returns_twice;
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
            b"noredzone" => self.kept.no_red_zone = true,
            b"returns_twice" => self.kept.returns_twice = true,
            b"nonlazybind" => self.kept.binds_eagerly = true,
            b"align" => self.alignment = number as u32,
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
            "sign-return-address" if is_on => self.refuse(name, offset),
            _ if is_on && REFUSED_STRINGS.iter().any(|refused| name.starts_with(refused)) => self.refuse(name, offset),
            _ => {}
        }
    }

    fn refuse(&mut self, name: &str, offset: usize) {
        self.refused.get_or_insert_with(|| (offset, name.to_owned()));
    }
}

impl ParameterAttributes {
    /// `number` is the attribute's argument, or 0.
    #[inline]
    pub fn add_keyword(&mut self, name: &[u8], number: u64) -> Result<(), String> {
        match name {
            b"zeroext" => self.extension = Extension::Zero,
            b"signext" => self.extension = Extension::Sign,
            b"align" => self.alignment = number as u32,
            b"alignstack" => self.stack_alignment = number as u32,
            b"sret" => self.passing = Passing::ResultAddress,
            b"inalloca" | b"preallocated" | b"nest" | b"inreg" | b"swiftself" | b"swifterror" | b"swiftasync" => {
                return Err(format!("attribute {} is not supported", name.escape_ascii()));
            }
            _ => {}
        }
        Ok(())
    }

    /// `byval`.
    pub fn pass_copy(&mut self, types: &Types, ty: SourceType) -> Result<(), String> {
        let size = u32::try_from(types.size(ty)).ok().filter(|_| types.is_sized(ty));
        self.passing = Passing::Copied(size.ok_or("byval needs a type with a size below 4 GiB")?);
        self.natural_alignment = types.alignment(ty) as u32;
        Ok(())
    }
}
