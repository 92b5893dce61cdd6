//! A function's own side of the convention: parameters, returns and `va_start`.

use rcc_ir::{AbiValue, Access, Extension, Node, Opcode, Passing, Type, Value};
use smallvec::SmallVec;

use super::HIDDEN_RESULT_ADDRESS;
use super::assign::{Assignment, Place, in_register, result_offsets};
use crate::legalize::{Legalizer, Values};
use crate::target::VaField;

/// The type in which each bank's argument registers are saved.
const SAVED_TYPES: [Type; 2] = [Type::I64, Type::V2I64];

/// Where the unnamed arguments begin.
#[derive(Clone, Copy)]
pub struct Variadic {
    save_area: Value,
    used: [usize; 2],
    stack_bytes: u32,
}

fn field_type(field: &VaField) -> Type {
    if matches!(field, VaField::StackArguments | VaField::SaveArea(_)) { Type::POINTER } else { Type::I32 }
}

impl Legalizer<'_> {
    pub(in crate::legalize) fn receive_parameters(&mut self) {
        let signature = self.input.signature;
        self.check_signature(signature);
        let mut declared: SmallVec<[AbiValue; 8]> = self.declared(signature.parameters).into();
        let results = self.assign_results(self.declared(signature.results));
        if results.is_none() {
            declared.insert(0, HIDDEN_RESULT_ADDRESS);
        }
        let mut assignment = self.assign_arguments(&declared);
        let registers: Values =
            (0..).zip(&assignment.registers).map(|(position, value)| self.parameter(position, value.ty)).collect();
        if signature.is_variadic && self.input.nodes.raw.iter().any(|node| node.opcode == Opcode::VaStart) {
            self.save_unnamed_registers(&mut assignment);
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
            results.push(in_register(Type::POINTER, self.convention.results[0][0]));
        }
        self.output.signature.parameters = self.register_list(&assignment.registers);
        self.output.signature.results = self.register_list(&results);
    }

    fn returned_address(&self) -> Option<Value> {
        self.abi.result_address.filter(|_| self.convention.returns_result_address)
    }

    fn parameter(&mut self, position: u32, ty: Type) -> Value {
        self.append(Node::new(Opcode::Parameter, ty, []).with_data(position))
    }

    fn receive(&mut self, value: &AbiValue, place: Place, registers: &mut &[Value]) -> Value {
        let Place::Stack(offset) = place else {
            let is_trusted = self.convention.trusts_extension && value.ty.bits() < 32;
            return self.assemble(value.ty, if is_trusted { value.extension } else { Extension::Any }, registers);
        };
        let address = self.append(Node::address(Opcode::IncomingAddress, 0, offset.into()));
        match value.passing {
            Passing::Copied(_) => address,
            _ => self.load(value.ty, address, Access::aligned(u64::from(offset) | 16)),
        }
    }

    fn save_unnamed_registers(&mut self, assignment: &mut Assignment) {
        let banks = self.convention.arguments;
        let save_area =
            self.stack_memory(banks.iter().zip(SAVED_TYPES).map(|(bank, ty)| bank.len() as u32 * ty.bytes()).sum());
        let mut offset = 0;
        for ((bank, ty), used) in banks.into_iter().zip(SAVED_TYPES).zip(assignment.used) {
            for (index, &register) in bank.iter().enumerate() {
                if index >= used {
                    let (value, address) =
                        (self.parameter(assignment.registers.len() as u32, ty), self.offset(save_area, offset));
                    assignment.registers.push(in_register(ty, register));
                    self.store(value, address, Access::aligned(ty.bytes().into()));
                }
                offset += ty.bytes();
            }
        }
        self.abi.variadic = Some(Variadic { save_area, used: assignment.used, stack_bytes: assignment.stack_bytes });
    }

    pub(in crate::legalize) fn expand_va_start(&mut self, list: Value) -> Value {
        let Some(Variadic { save_area, used, stack_bytes }) = self.abi.variadic else {
            return self.fail(Type::VOID, "va_start is used in a function that is not variadic".into());
        };
        let mut offset = 0;
        for field in self.convention.va_list {
            let taken = |bank: usize| used[bank] as i64 * i64::from(SAVED_TYPES[bank].bytes());
            let value = match *field {
                VaField::StackArguments => self.append(Node::address(Opcode::IncomingAddress, 0, stack_bytes.into())),
                VaField::SaveArea(offset) => self.offset(save_area, offset),
                VaField::IntegerOffset(bias) => self.constant(Type::I32, taken(0) + bias),
                VaField::VectorOffset(bias) => self.constant(Type::I32, taken(1) + bias),
            };
            let address = self.offset(list, offset);
            self.store(value, address, Access::aligned(4));
            offset += field_type(field).bytes();
        }
        list
    }

    pub(in crate::legalize) fn expand_va_copy(&mut self, node: Node) -> Value {
        let bytes: u32 = self.convention.va_list.iter().map(|field| field_type(field).bytes()).sum();
        let length = self.constant(Type::I64, bytes.into());
        self.emit(Node::new(Opcode::MemCopy, Type::VOID, [node.words[0], node.words[1], length]))
    }

    pub(in crate::legalize) fn lower_return(&mut self, values: &[Value]) {
        let declared = self.declared(self.input.signature.results);
        let mut registers = Values::new();
        match self.abi.result_address.filter(|_| self.assign_results(declared).is_none()) {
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
