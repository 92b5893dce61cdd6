//! Applies the calling convention. Afterwards, stack arguments are loads and stores, and signatures list registers.

mod assign;
mod callee;
mod caller;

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
    variadic: Option<callee::Variadic>,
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
    fn check_signature(&mut self, signature: rcc_ir::Signature) {
        let mut values = [signature.parameters, signature.results].into_iter().flat_map(|span| self.declared(span));
        let is_wide = |value: &&AbiValue| value.ty.is_vector() && value.ty.bits() > crate::target::VECTOR_BITS;
        if self.actions.has_wide_vector_arguments
            && let Some(value) = values.find(is_wide)
        {
            self.fail(Type::VOID, format!("passing {} in a wide vector register is not supported", value.ty));
        }
    }

    fn register_list(&mut self, registers: &[AbiValue]) -> Span {
        Span::append(&mut self.output.abi_values, registers.iter().copied())
    }
}
