//! Applies the calling convention. Afterwards, stack arguments are loads and stores, and signatures
//! list registers.

mod assign;
mod callee;
mod caller;
mod tail;
mod variadic;

use crate::target::CallingConvention;
use rcc_ir::{AbiValue, Passing, Span, Type, Value};

use super::{Legalizer, Values};

#[derive(Default)]
pub struct State {
    /// By position in the input's signature.
    pub parameters: Values,
    /// Those of the latest call.
    pub results: Values,
    /// The `sret` parameter, or the hidden one for results that do not fit in registers.
    result_address: Option<Value>,
    variadic: Option<variadic::Variadic>,
    /// Each parameter that came on the stack, with its offset.
    on_stack: Vec<(Value, AbiValue, u32)>,
    /// The size of all that came on the stack.
    stack_bytes: u32,
    /// The registers that may hold unnamed arguments, if a tail call is to forward them.
    forwarded: Vec<(Value, AbiValue)>,
    has_dynamic_alloca: Option<bool>,
}

const HIDDEN_RESULT_ADDRESS: AbiValue = AbiValue {
    ty: Type::POINTER,
    extension: rcc_ir::Extension::Any,
    passing: Passing::ResultAddress,
    group: 1,
    alignment: 0,
};

impl<'a> Legalizer<'a> {
    fn declared(&self, values: Span) -> &'a [AbiValue] {
        &self.input.abi_values[values.range()]
    }

    /// Refuses a signature that would disagree with other compilers' code.
    fn check_signature(&mut self, signature: rcc_ir::Signature, convention: &CallingConvention) {
        if convention.is_positional
            && let Some(value) = self.declared(signature.parameters).iter().find(|value| {
                !value.ty.is_vector() && value.ty.is_integer() && value.ty.bits() > 64
            })
        {
            self.fail(
                Type::VOID,
                format!(
                    "passing {} is not supported with {}",
                    value.ty,
                    signature.convention.name()
                ),
            );
        }

        let mut values = [signature.parameters, signature.results]
            .into_iter()
            .flat_map(|span| self.declared(span));
        let is_too_wide = |value: &&AbiValue| {
            value.ty.is_vector() && value.ty.bits() > self.actions.vector_bits()
        };
        if let Some(feature) = self.actions.wider_vector_feature
            && let Some(AbiValue { ty, .. }) = values.find(is_too_wide)
        {
            self.fail(
                Type::VOID,
                format!("passing {ty} needs the feature '{feature}', which rcc does not support"),
            );
        }
    }

    /// The form of `signature` that lists only registers.
    fn register_signature(
        &mut self,
        signature: rcc_ir::Signature,
        convention: &CallingConvention,
        assignment: &assign::Assignment,
        results: &[AbiValue],
    ) -> rcc_ir::Signature {
        let [parameters, results] = [&assignment.registers[..], results]
            .map(|registers| Span::append(&mut self.output.abi_values, registers.iter().copied()));
        let popped_bytes = convention
            .popped_remainder
            .map_or(0, |_| assignment.stack_bytes);
        rcc_ir::Signature {
            parameters,
            results,
            popped_bytes,
            ..signature
        }
    }
}
