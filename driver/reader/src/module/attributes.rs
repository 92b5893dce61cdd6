//! What is kept of the attributes of functions, calls, variables, parameters and results.
//!
//! Attributes go by their names in text. `verdicts/attributes.rs` says what each name does.

use rcc_ir::{
    Attributes, Clearing, FloatUse, FramePointer, Inlining, Passing, Signing, StackProbe,
    StackProtection,
};

use super::verdicts::{self, UnknownNames, Verdict};
use super::{ParameterAttributes, SourceType, Types, intern_name, provided_alignment};
use crate::error::{Result, error};

/// LLVM, too, aligns a stack to no more than this.
pub const LARGEST_STACK_ALIGNMENT: u32 = 256;

/// The argument of `memory` has two bits for each kind of memory. These are the ones that allow
/// writing.
pub const MEMORY_WRITES: u64 = 0xaaaa_aaaa_aaaa_aaaa;

#[derive(Clone, Default)]
pub struct FunctionAttributes {
    pub kept: Attributes,
    pub at_call: CallAttributes,
    pub alignment: u32,

    /// The offset and name of an attribute that a definition must not have.
    pub refused: Option<(usize, String)>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default)]
    pub struct CallFlags: u16 {
        const COLD = 1;
        const NOT_BUILTIN = 1 << 1;
        const RETURNS_TWICE = 1 << 2;
        /// From `nocf_check`.
        const UNTRACKED = 1 << 3;
        /// From `nomerge`.
        const UNMERGEABLE = 1 << 4;
        /// From "no_callee_saved_registers".
        const SAVES_NO_REGISTERS = 1 << 5;
        /// The call writes no memory, so it does not set `errno` either.
        const WRITES_NOTHING = 1 << 6;
        /// From "no_caller_saved_registers".
        const SAVES_ALL_REGISTERS = 1 << 7;
        const NEVER_UNWINDS = 1 << 8;
        /// From `noduplicate`.
        const UNIQUE = 1 << 9;
        /// From `notail`.
        const KEEPS_FRAME = 1 << 10;
        /// From `willreturn`.
        const ALWAYS_RETURNS = 1 << 11;
    }
}

/// The function attributes that matter to a call, whether the call or its callee has them.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallAttributes {
    pub flags: CallFlags,
    pub inlining: Inlining,
    /// The routine to call instead of trapping.
    pub trap_routine: Option<&'static str>,
    /// The name of an attribute with which rcc cannot compile the call.
    pub refused: Option<&'static str>,
}

impl CallAttributes {
    #[inline]
    pub fn include(&mut self, other: &Self) {
        self.flags |= other.flags;
        self.inlining = self.inlining.max(other.inlining);
        self.trap_routine = self.trap_routine.or(other.trap_routine);
        self.refused = self.refused.or(other.refused);
    }
}

impl FunctionAttributes {
    /// Applies `vscale_range`. The halves of `range` are its ends.
    pub fn bound_vscale(&mut self, range: u64) {
        let (least, most) = ((range >> 32) as u32, range as u32);
        self.kept.vscale =
            (least == most && (1..=rcc_ir::Type::MAX_VSCALE).contains(&most)).then_some(most);
    }

    /// Applies a keyword attribute. `number` is its argument, or 0.
    pub fn add_keyword(
        &mut self,
        name: &[u8],
        number: u64,
        offset: usize,
        unknown: UnknownNames,
    ) -> Result {
        let verdict = verdicts::function_keyword(name);
        if let Some(action) = self.judge(verdict, name, offset, unknown)? {
            action(self, number);
        }
        Ok(())
    }

    pub fn add_string(
        &mut self,
        name: &str,
        value: &str,
        offset: usize,
        unknown: UnknownNames,
    ) -> Result {
        let action = self.judge(
            verdicts::function_string(name, value),
            name.as_bytes(),
            offset,
            unknown,
        )?;
        if action.is_some_and(|action| action(self, name, value).is_none()) {
            self.refused
                .get_or_insert_with(|| (offset, format!("{name}={value}")));
        }
        Ok(())
    }

    /// Returns the action for an attribute, if it has one. A refusal is only recorded, since it
    /// matters only if a function with these attributes is defined or called.
    fn judge<Action>(
        &mut self,
        verdict: Verdict<Action>,
        name: &[u8],
        offset: usize,
        unknown: UnknownNames,
    ) -> Result<Option<Action>> {
        match verdict {
            Verdict::Refused => self.at_call.refused = Some(intern_name(name)),
            Verdict::RefusedInBody => {}
            _ => {
                return verdict
                    .accept("attribute", name, unknown)
                    .map_err(|why| error(offset, why));
            }
        }
        self.refused
            .get_or_insert_with(|| (offset, String::from_utf8_lossy(name).into_owned()));
        Ok(None)
    }

    pub(super) fn make_cold(&mut self) {
        self.kept.is_cold = true;
        self.at_call.flags |= CallFlags::COLD;
    }

    pub(super) fn steer_inlining(&mut self, wish: Inlining) {
        self.kept.inlining = self.kept.inlining.max(wish);
        self.at_call.inlining = self.kept.inlining;
    }

    pub(super) fn forbid_unwinding(&mut self) {
        self.kept.never_unwinds = true;
        self.at_call.flags |= CallFlags::NEVER_UNWINDS;
    }

    pub(super) fn make_untracked(&mut self) {
        self.kept.is_untracked = true;
        self.at_call.flags |= CallFlags::UNTRACKED;
    }

    pub(super) fn align_frame(&mut self, bytes: u32) {
        self.kept.realigns_stack = true;
        self.kept.frame_alignment = bytes.min(LARGEST_STACK_ALIGNMENT).next_power_of_two();
    }

    pub(super) fn limit_floats(&mut self, limit: FloatUse) {
        self.kept.float_use = self.kept.float_use.max(limit);
    }

    pub(super) fn protect(&mut self, level: StackProtection) {
        self.kept.hardening.protection = self.kept.hardening.protection.max(level);
    }

    pub(super) fn keep_frame_pointer(&mut self, policy: &str) -> Option<()> {
        self.kept.frame_pointer = match policy {
            "none" => FramePointer::None,
            "non-leaf" | "non-leaf-no-reserve" => FramePointer::NonLeaf,
            "all" | "reserved" => FramePointer::All,
            _ => return None,
        };
        Some(())
    }

    pub(super) fn forbid_builtin(&mut self, attribute: &str) -> Option<()> {
        self.kept
            .forbidden_builtins
            .push(attribute.strip_prefix("no-builtin-")?.to_owned());
        Some(())
    }

    pub(super) fn sign_return_address(&mut self, scope: &str) -> Option<()> {
        self.kept.hardening.signing = Some(match scope {
            "none" => Signing::None,
            "non-leaf" => Signing::NonLeaf,
            "all" => Signing::All,
            _ => return None,
        });
        Some(())
    }

    pub(super) fn choose_signing_key(&mut self, key: &str) -> Option<()> {
        self.kept.hardening.uses_second_key = Some(key == "b_key");
        matches!(key, "a_key" | "b_key").then_some(())
    }

    pub(super) fn clear_registers(&mut self, which: &str) -> Option<()> {
        self.kept.hardening.clearing = match which {
            "skip" => None,
            "all" | "all-arg" | "all-gpr" | "all-gpr-arg" | "used" | "used-arg" | "used-gpr"
            | "used-gpr-arg" => Some(Clearing {
                only_used: which.contains("used"),
                only_integers: which.contains("gpr"),
                only_arguments: which.contains("arg"),
            }),
            _ => return None,
        };
        Some(())
    }
}

/// What a value of "probe-stack" asks for.
pub fn stack_probe(value: &[u8]) -> Option<StackProbe> {
    match value {
        b"" | b"none" => None,
        b"inline-asm" => Some(StackProbe::Inline),
        routine => Some(StackProbe::Routine(intern_name(routine))),
    }
}

impl ParameterAttributes {
    /// Applies a keyword attribute. `number` is its argument, or 0.
    #[inline]
    pub fn add_keyword(
        &mut self,
        name: &[u8],
        number: u64,
        unknown: UnknownNames,
    ) -> Result<(), String> {
        let action = verdicts::parameter_keyword(name).accept("attribute", name, unknown)?;
        action.map_or(Ok(()), |action| action(self, number))
    }

    pub fn check_string(name: &str, unknown: UnknownNames) -> Result<(), String> {
        verdicts::parameter_string(name)
            .accept("attribute", name.as_bytes(), unknown)
            .map(drop)
    }

    /// Applies `align`. rcc must provide that alignment only for a `byval` copy.
    pub(super) fn align(&mut self, bytes: u32) -> Result<(), String> {
        self.alignment = if let Passing::Copied(_) = self.passing {
            provided_alignment(bytes)?
        } else {
            bytes
        };
        Ok(())
    }

    /// Applies `alignstack`.
    pub(super) fn align_on_stack(&mut self, bytes: u32) -> Result<(), String> {
        self.stack_alignment = provided_alignment(bytes)?;
        Ok(())
    }

    /// Applies `elementtype`.
    pub fn point_to(&mut self, types: &Types, ty: SourceType) -> Result<(), String> {
        let bytes = if let SourceType::Aggregate(_) = ty {
            types.size(ty)
        } else {
            ty.lowered().bytes().into()
        };
        self.element_bytes = u8::try_from(bytes).unwrap_or(0);
        Ok(())
    }

    /// Applies `byval`.
    pub fn pass_copy(&mut self, types: &Types, ty: SourceType) -> Result<(), String> {
        let size = u32::try_from(types.size(ty))
            .ok()
            .filter(|_| types.has_fixed_size(ty));
        self.passing = Passing::Copied(size.ok_or("byval needs a type with a size below 4 GiB")?);
        provided_alignment(self.alignment)?;
        self.natural_alignment = types.alignment(ty) as u32;
        Ok(())
    }
}
