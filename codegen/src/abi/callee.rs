//! A function's own side of the convention: parameters and returns.

use rcc_ir::{
    AbiValue, Access, Builder, Extension, Flags, Function, Inserter, Node, Opcode, Passing, Type,
    Value, Values,
};
use smallvec::SmallVec;

use super::assign::{
    Assignment, INTEGERS, Place, STACK_WORD, in_register, is_copied, is_indirect, result_offsets,
    result_registers, type_on_stack,
};
use super::variadic::Unnamed;
use super::{HIDDEN_RESULT_ADDRESS, Prototype, stack_access};
use crate::legalize::Legalizer;

/// A parameter that came on the stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct StackParameter {
    pub value: Value,
    pub declared: AbiValue,
    pub offset: u32,
}

/// How the function that is being compiled has received its arguments.
pub struct FunctionAbi<'a> {
    pub prototype: Prototype<'a>,
    /// By position in the input's signature.
    pub parameters: Values,
    /// The `sret` parameter, or the hidden one for results that do not fit in registers.
    pub(super) result_address: Option<Value>,
    returns_in_memory: bool,
    /// Where the contents of the `swifterror` parameter lie until they are returned.
    pub(super) error_slot: Option<Value>,
    /// In the order of their offsets.
    pub(super) on_stack: Vec<StackParameter>,
    /// The size of all that came on the stack.
    pub(super) stack_bytes: u32,
    pub(super) unnamed: Option<Unnamed>,
    /// The registers that may hold unnamed arguments, if a tail call is to forward them.
    pub(super) forwarded: Vec<(Value, AbiValue)>,
}

impl<'a> FunctionAbi<'a> {
    /// Receives the parameters of `input` in the entry block, and gives the output its signature.
    pub fn receive(legalizer: &mut Legalizer, input: &'a Function) -> Self {
        let prototype = Prototype::new(legalizer, input, input.signature);
        let convention = prototype.convention;
        let results = result_registers(legalizer.actions, convention, prototype.results);
        let mut abi = Self {
            prototype,
            parameters: Values::new(),
            result_address: None,
            returns_in_memory: results.is_none(),
            error_slot: None,
            on_stack: Vec::new(),
            stack_bytes: 0,
            unnamed: None,
            forwarded: Vec::new(),
        };
        let assignment = abi.receive_parameters(legalizer, input);
        abi.stack_bytes = assignment.stack_bytes;
        legalizer.function_mut().incoming_bytes = assignment.stack_bytes;
        let mut results = results.unwrap_or_default();
        if abi.returned_address().is_some() && results.is_empty() {
            results.push(in_register(Type::POINTER, convention.results[INTEGERS][0]));
        }
        if let Some((position, result)) = prototype.error() {
            let slot = legalizer.stack_memory(Type::POINTER.bytes());
            let contents = std::mem::replace(&mut abi.parameters[position], slot);
            legalizer.store(contents, slot, Access::default());
            abi.error_slot = Some(slot);
            results.push(result);
        }
        legalizer.function_mut().signature =
            prototype.in_registers(legalizer, &assignment, &results);
        abi
    }

    fn receive_parameters(&mut self, legalizer: &mut Legalizer, input: &Function) -> Assignment {
        if self.prototype.signature.convention.is_interrupt() {
            self.receive_interrupt(legalizer);
            return Assignment::default();
        }
        let is_variadic = self.prototype.signature.is_variadic;
        let mut declared: SmallVec<[AbiValue; 8]> = self.prototype.parameters.into();
        if self.returns_in_memory {
            declared.insert(0, HIDDEN_RESULT_ADDRESS);
        }
        let convention = self.prototype.convention;
        let mut assignment = Assignment::new(legalizer.actions, convention, &declared, is_variadic);
        let registers: Values = (assignment.registers.iter().enumerate())
            .map(|(position, register)| parameter(legalizer, position, register.ty))
            .collect();
        if is_variadic {
            self.receive_unnamed(legalizer, input, &mut assignment);
        }
        let mut rest = &registers[..];
        for (position, (value, &place)) in declared.iter().zip(&assignment.places).enumerate() {
            let received = if assignment.by_address.contains(&position) {
                let address =
                    self.receive_one(legalizer, &AbiValue::plain(Type::POINTER), place, &mut rest);
                legalizer.load_registers(value.ty, address)
            } else {
                self.receive_one(legalizer, value, place, &mut rest)
            };
            self.parameters.push(received);
            if value.passing == Passing::ResultAddress {
                self.result_address = Some(received);
            }
        }
        if self.returns_in_memory {
            self.parameters.remove(0);
        }
        assignment
    }

    /// The processor has pushed its frame and then any error code, but no return address.
    #[cold]
    fn receive_interrupt(&mut self, legalizer: &mut Legalizer) {
        let top = incoming_address(legalizer, -i64::from(STACK_WORD));
        match self.prototype.parameters {
            _ if !self.prototype.results.is_empty() => {
                legalizer.fail(Type::VOID, "an interrupt handler has no result");
            }
            [] => {}
            [_] => self.parameters.push(top),
            [_, code] if code.ty == Type::I64 => {
                self.parameters.push(incoming_address(legalizer, 0));
                self.parameters.push(legalizer.load(
                    code.ty,
                    top,
                    Access::aligned(STACK_WORD.into()),
                ));
            }
            _ => {
                _ = legalizer.fail(
                    Type::VOID,
                    "an interrupt handler takes a frame, and perhaps an i64",
                )
            }
        }
        let missing = &self.prototype.parameters[self.parameters.len()..];
        self.parameters
            .extend(missing.iter().map(|it| legalizer.undefined(it.ty)));
    }

    /// Takes what it needs from the front of `registers`.
    fn receive_one(
        &mut self,
        legalizer: &mut Legalizer,
        declared: &AbiValue,
        place: Place,
        registers: &mut &[Value],
    ) -> Value {
        let convention = self.prototype.convention;
        let at = |legalizer: &mut Legalizer, address, access| {
            if is_copied(declared) {
                address
            } else {
                let held = legalizer.emit(
                    Node::load(type_on_stack(declared.ty), address, access)
                        .with_flags(Flags::INVARIANT),
                );
                legalizer.resize(held, declared.ty, Extension::Any)
            }
        };
        if is_indirect(convention, declared) {
            let pointer = AbiValue::plain(Type::POINTER);
            let address = self.receive_one(legalizer, &pointer, place, registers);
            return at(legalizer, address, Access::default());
        }
        let Place::Stack(offset) = place else {
            let is_trusted = convention.trusts_extension && declared.ty.bits() < Type::I32.bits();
            let extension = if is_trusted {
                declared.extension
            } else {
                Extension::Any
            };
            return legalizer.receive(declared.ty, extension, registers);
        };
        let address = incoming_address(legalizer, offset.into());
        let value = at(legalizer, address, stack_access(legalizer, offset));
        self.on_stack.push(StackParameter {
            value,
            declared: *declared,
            offset,
        });
        value
    }

    /// The address of the results, if the convention hands that back.
    pub(super) fn returned_address(&self) -> Option<Value> {
        let convention = self.prototype.convention;
        self.result_address
            .filter(|_| convention.returns_result_address)
    }

    /// Ends the block.
    pub fn return_values(&self, legalizer: &mut Legalizer, values: &[Value]) {
        let declared = self.prototype.results;
        let mut registers = Values::new();
        if self.returns_in_memory
            && let Some(memory) = self.result_address
        {
            for (&value, offset) in values.iter().zip(result_offsets(declared)) {
                let address = legalizer.offset(memory, offset);
                legalizer.store(value, address, Access::default());
            }
        } else {
            for (&value, result) in values.iter().zip(declared) {
                legalizer.flatten(value, result.extension, &mut registers);
            }
        }
        if registers.is_empty() {
            registers.extend(self.returned_address());
        }
        if let Some(slot) = self.error_slot {
            registers.push(legalizer.load(Type::POINTER, slot, Access::default()));
        }
        let span = legalizer.list_of(&registers);
        legalizer.end_block(Node::spanning(Opcode::Return, Type::VOID, span), &[]);
    }
}

/// The value of the register at this position in the output's signature.
pub(super) fn parameter(legalizer: &mut Legalizer, position: usize, ty: Type) -> Value {
    legalizer.append(Node::new(Opcode::Parameter, ty, []).with_data(position as u32))
}

/// An address among the arguments that the caller has put on the stack.
pub(super) fn incoming_address(legalizer: &mut Legalizer, offset: i64) -> Value {
    legalizer.append(Node::address(Opcode::IncomingAddress, 0, offset))
}
