//! ABI lowering: applies calling conventions, which are data. Afterwards, stack arguments are loads
//! and stores, and signatures list only registers.
//!
//! `assign.rs` decides where each value goes. `caller.rs` makes calls, and [`FunctionAbi`] is a
//! function's own side: its parameters, returns, tail calls and unnamed arguments. All nodes are
//! made through a [`Legalizer`].

mod assign;
mod callee;
mod caller;
mod tail;
mod variadic;

use rcc_ir::{
    AbiValue, Access, Builder, Convention, Extension, Function, Passing, Signature, Span, Type,
};

use self::assign::{Assignment, in_register, is_stacked, result_registers, swift_register};
pub use self::callee::FunctionAbi;
pub use self::caller::{Call, call_runtime};
use crate::Context;
use crate::legalize::Legalizer;
use crate::target::{CallingConvention, STACK_ALIGNMENT, SoftPassing};

/// The first argument of a function whose results do not fit in registers.
const HIDDEN_RESULT_ADDRESS: AbiValue = AbiValue {
    ty: Type::POINTER,
    extension: Extension::Any,
    passing: Passing::ResultAddress,
    group: 1,
    alignment: 0,
};

/// A signature of the input, with its lists and its convention at hand.
#[derive(Clone, Copy)]
pub struct Prototype<'a> {
    signature: Signature,
    parameters: &'a [AbiValue],
    results: &'a [AbiValue],
    convention: &'static CallingConvention,
}

impl<'a> Prototype<'a> {
    /// Reports a signature that is not supported, or that would disagree with other compilers'
    /// code.
    #[inline]
    pub fn new(legalizer: &mut Legalizer, input: &'a Function, signature: Signature) -> Self {
        let convention = legalizer.context.convention(&signature);
        let convention = convention.unwrap_or_else(|error| {
            legalizer.fail(Type::VOID, error.0);
            legalizer.context.target.convention()
        });
        let prototype = Self {
            signature,
            parameters: &input.abi_values[signature.parameters.range()],
            results: &input.abi_values[signature.results.range()],
            convention,
        };
        if let Some(message) = prototype.refusal(&legalizer.context) {
            legalizer.fail(Type::VOID, message);
        }
        prototype.check_floats(legalizer);
        if signature.convention != Convention::C {
            prototype.check_scalable(legalizer);
        }
        prototype
    }

    /// Reports scalable vectors whose passing no ABI defines.
    fn check_scalable(&self, legalizer: &mut Legalizer) {
        let is_scalable = |value: &&AbiValue| value.ty.is_scalable();
        let is_odd =
            |value: &&AbiValue| value.ty.lanes() < 2 || !value.ty.lanes().is_power_of_two();
        let mut all = self
            .parameters
            .iter()
            .chain(self.results)
            .filter(is_scalable);
        let message = if let Some(value) = all.find(is_odd) {
            format!("passing {} is not supported", value.ty)
        } else if self
            .parameters
            .iter()
            .filter(is_scalable)
            .any(|it| it.group != 1)
        {
            "passing an array of scalable vectors is not supported".into()
        } else if self.results.iter().any(|it| is_scalable(&it))
            && result_registers(legalizer.actions, self.convention, self.results).is_none()
        {
            "scalable results must fit in registers".into()
        } else {
            return;
        };
        legalizer.fail(Type::VOID, message);
    }

    /// Reports a value that the ABI has in registers which the function may not use.
    #[inline]
    fn check_floats(&self, legalizer: &mut Legalizer) {
        let passing = legalizer.actions.soft_passing;
        if passing == SoftPassing::AsIntegers {
            return;
        }
        let needs_vector = |value: &&AbiValue| {
            value.ty.is_vector() || value.ty.is_float() && value.ty != Type::F80
        };
        let parameters = self
            .parameters
            .iter()
            .filter(|it| !is_stacked(legalizer.actions, it.ty));
        if let Some(value) = parameters.chain(self.results).find(needs_vector) {
            let message = format!(
                "{} is passed in a vector register, but the features rule those out",
                value.ty
            );
            legalizer.fail(Type::VOID, message);
        }
    }

    pub fn results(&self) -> &'a [AbiValue] {
        self.results
    }

    /// The position of the `swifterror` parameter, and the further result by which its contents
    /// come back.
    #[inline]
    fn error(&self) -> Option<(usize, AbiValue)> {
        let mut parameters = self.parameters.iter();
        let position = parameters.position(|it| it.passing == Passing::Error)?;
        let register = swift_register(self.convention, Passing::Error)?;
        Some((position, in_register(Type::POINTER, register)))
    }

    #[inline]
    fn refusal(&self, context: &Context) -> Option<String> {
        if self.convention.popped_remainder.is_some() && context.stack_alignment() > STACK_ALIGNMENT
        {
            let convention = self.signature.convention.name();
            return Some(format!(
                "{convention} is not supported with this stack alignment"
            ));
        }
        let mut parameters = self.parameters.iter().map(|value| value.ty);
        let is_wide_integer = |ty: &Type| !ty.is_vector() && ty.is_integer() && ty.bits() > 64;
        if self.convention.is_positional
            && let Some(ty) = parameters.find(is_wide_integer)
        {
            let convention = self.signature.convention.name();
            return Some(format!("passing {ty} is not supported with {convention}"));
        }
        let is_for_swift = |value: &AbiValue| {
            matches!(
                value.passing,
                Passing::Context | Passing::AsyncContext | Passing::Error
            )
        };
        if self.convention.swift.is_none() && self.parameters.iter().any(is_for_swift) {
            let convention = self.signature.convention.name();
            return Some(format!(
                "Swift's attributes are not supported with {convention}"
            ));
        }
        None
    }

    /// Adds the form of the signature that lists only registers to the output.
    fn in_registers(
        &self,
        legalizer: &mut Legalizer,
        assignment: &Assignment,
        results: &[AbiValue],
    ) -> Signature {
        let pool = &mut legalizer.function_mut().abi_values;
        let callee_pops = self.convention.popped_remainder.is_some();
        Signature {
            parameters: Span::append(pool, assignment.registers.iter().copied()),
            results: Span::append(pool, results.iter().copied()),
            popped_bytes: if callee_pops {
                assignment.stack_bytes
            } else {
                0
            },
            ..self.signature
        }
    }
}

/// The access to an argument at this offset on the stack. A function that realigns the stack cannot
/// count on its alignment.
fn stack_access(legalizer: &Legalizer, offset: u32) -> Access {
    if legalizer.context.attributes.realigns_stack {
        Access::default()
    } else {
        Access::aligned((offset | legalizer.context.stack_alignment()).into())
    }
}
