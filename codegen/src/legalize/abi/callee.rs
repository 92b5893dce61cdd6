//! A function's own side of the convention: parameters and returns.

use rcc_ir::{AbiValue, Access, Extension, Node, Opcode, Passing, Type, Value};
use smallvec::SmallVec;

use super::HIDDEN_RESULT_ADDRESS;
use super::assign::{Place, in_register, is_indirect, result_offsets};
use crate::legalize::{Legalizer, Values};

impl Legalizer<'_> {
    pub(in crate::legalize) fn receive_parameters(&mut self) {
        let signature = self.input.signature;
        let convention = self.convention;
        self.check_signature(signature, convention);
        let mut declared: SmallVec<[AbiValue; 8]> = self.declared(signature.parameters).into();
        let results = self.assign_results(convention, self.declared(signature.results));
        if results.is_none() {
            declared.insert(0, HIDDEN_RESULT_ADDRESS);
        }
        let mut assignment = self.assign_arguments(convention, &declared, signature.is_variadic);
        let registers: Values = (0..)
            .zip(&assignment.registers)
            .map(|(position, value)| self.parameter(position, value.ty))
            .collect();
        if signature.is_variadic {
            self.receive_unnamed(&mut assignment);
        }
        let mut rest = &registers[..];
        for (value, place) in declared.iter().zip(&assignment.places) {
            let received = self.receive(value, *place, &mut rest);
            self.abi.parameters.push(received);
            if value.passing == Passing::ResultAddress {
                self.abi.result_address = Some(received);
            }
        }
        if results.is_none() {
            self.abi.parameters.remove(0);
        }
        let mut results = results.unwrap_or_default();
        if self.returned_address().is_some() && results.is_empty() {
            results.push(in_register(Type::POINTER, convention.results[0][0]));
        }
        self.abi.stack_bytes = assignment.stack_bytes;
        self.output.signature =
            self.register_signature(signature, convention, &assignment, &results);
    }

    pub(super) fn returned_address(&self) -> Option<Value> {
        self.abi
            .result_address
            .filter(|_| self.convention.returns_result_address)
    }

    pub(super) fn parameter(&mut self, position: u32, ty: Type) -> Value {
        self.append(Node::new(Opcode::Parameter, ty, []).with_data(position))
    }

    fn receive(&mut self, value: &AbiValue, place: Place, registers: &mut &[Value]) -> Value {
        let is_copied = matches!(value.passing, Passing::Copied(_));
        if is_indirect(self.convention, value) {
            let address = self.receive(&AbiValue::plain(Type::POINTER), place, registers);
            return if is_copied {
                address
            } else {
                self.load(value.ty, address, Access::default())
            };
        }
        let Place::Stack(offset) = place else {
            let is_trusted = self.convention.trusts_extension && value.ty.bits() < 32;
            return self.assemble(
                value.ty,
                if is_trusted {
                    value.extension
                } else {
                    Extension::Any
                },
                registers,
            );
        };
        let address = self.append(Node::address(Opcode::IncomingAddress, 0, offset.into()));
        let received = if is_copied {
            address
        } else {
            self.load(value.ty, address, self.stack_access(offset))
        };
        self.abi.on_stack.push((received, *value, offset));
        received
    }

    /// To an argument on the stack.
    pub(super) fn stack_access(&self, offset: u32) -> Access {
        Access::aligned(if self.context.attributes.realigns_stack {
            1
        } else {
            u64::from(offset) | 16
        })
    }

    pub(in crate::legalize) fn lower_return(&mut self, values: &[Value]) {
        let declared = self.declared(self.input.signature.results);
        let mut registers = Values::new();
        match self
            .abi
            .result_address
            .filter(|_| self.assign_results(self.convention, declared).is_none())
        {
            Some(memory) => {
                for (&value, offset) in values.iter().zip(result_offsets(declared)) {
                    let address = self.offset(memory, offset);
                    self.store(value, address, Access::default());
                }
            }
            None => values
                .iter()
                .zip(declared)
                .for_each(|(&value, result)| self.flatten(value, result.extension, &mut registers)),
        }
        if registers.is_empty() {
            registers.extend(self.returned_address());
        }
        let span = self.list_of(&registers);
        self.end_block(Node::spanning(Opcode::Return, Type::VOID, span), &[]);
    }
}
