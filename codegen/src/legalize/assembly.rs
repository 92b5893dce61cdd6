//! Gives the operands of inline assembly their places, and brings their values to the types of registers.

use rcc_ir::{
    Access, AssemblyOperand, AssemblyPlace as Place, Extension, InlineAssembly, Node, Opcode, SymbolId, Type, Value,
};

use super::{Legalizer, Values};
use crate::assembly::constraints::{self, Argument, Bound};

/// Receives the number of the way by which a statement with labels was left.
const EXIT: AssemblyOperand = AssemblyOperand {
    place: Place::Register { is_vector: false, choices: 0 },
    is_output: true,
    is_early: false,
    bits: 32,
};

/// The legal type in which the operand at `position` travels. An output and the input tied to it share one.
fn carrier(bound: &[Bound], position: usize) -> Type {
    let is_vector = match bound[position].operand.place {
        Place::Tied(partner) => return carrier(bound, partner.into()),
        Place::Register { is_vector, .. } => is_vector,
        _ => return Type::I32,
    };
    let tied = bound.iter().filter(|other| other.operand.place == Place::Tied(position as u8));
    match (tied.fold(bound[position].ty.bits(), |bits, other| bits.max(other.ty.bits())), is_vector) {
        (..=32, false) => Type::I32,
        (_, false) => Type::I64,
        (..=32, true) => Type::F32,
        (..=64, true) => Type::F64,
        (..=128, true) => Type::V2I64,
        (_, true) => Type::V4I64,
    }
}

impl Legalizer<'_> {
    /// Returns the statement's results.
    pub(super) fn copy_assembly(&mut self, value: Value) -> Values {
        let input = self.input;
        let (statement, sources) = (&input.assembly[input.nodes[value].data() as usize], input.operands(value));
        let values = self.all_mapped(sources);
        let describe = |index: usize| self.describe(sources[index], values[index], statement.element_bytes[index]);
        let arguments: Vec<_> = (0..sources.len()).map(describe).collect();
        let (bound, clobbers) = match constraints::bind(statement, &arguments, &self.context) {
            Ok(binding) => binding,
            Err(message) => {
                self.fail(Type::VOID, format!("in inline assembly, {message}"));
                return statement.results.iter().map(|&ty| self.undefined(ty)).collect();
            }
        };
        let inputs: Values = (0..bound.len()).filter_map(|it| self.assembly_input(&bound, it, &values)).collect();
        let exit = (statement.label_count > 0).then_some(EXIT);
        let operands = bound.iter().map(|bound| bound.operand).chain(exit).collect();
        let (span, index) = (self.list_of(&inputs), self.output.assembly.len() as u32);
        self.output.assembly.push(InlineAssembly { operands, clobbers: clobbers.0, ..statement.clone() });
        let node = self.append(Node::spanning(Opcode::InlineAssembly, Type::VOID, span).with_data(index));

        let outputs = || bound.iter().enumerate().filter(|(_, bound)| bound.operand.is_output);
        let types = outputs().map(|(position, _)| carrier(&bound, position)).chain(exit.map(|_| Type::I32));
        let result = |(position, ty)| self.append(Node::new(Opcode::Result, ty, [node]).with_data(position));
        let registers: Values = (0..).zip(types).map(result).collect();
        let mut results = Values::new();
        for ((_, output), &register) in outputs().zip(&registers) {
            let value = self.transfer_bits(register, output.ty);
            match output.constraint.argument() {
                Some(address) => _ = self.store(value, values[address], Access::default()),
                None => results.push(value),
            }
        }
        results.extend(exit.and(registers.last().copied()));
        results
    }

    /// The input still has the offsets of symbols that the output may add by arithmetic.
    fn describe(&self, source: Value, copy: Value, element_bytes: u8) -> Argument {
        let node = self.input.nodes[source];
        let symbol = (node.opcode == Opcode::SymbolAddress).then(|| (SymbolId(node.data()), node.immediate()));
        let template = (node.opcode == Opcode::ThreadLocalAddress).then(|| self.input.nodes[node.words[0]]);
        let thread_local = template.filter(|it| it.opcode == Opcode::SymbolAddress).map(|it| SymbolId(it.data()));
        let number = self.constant_of(copy).filter(|_| !node.ty.is_vector());
        Argument { ty: node.ty, number, symbol, thread_local, element_bytes }
    }

    /// What the operand at `position` needs in a register beforehand.
    fn assembly_input(&mut self, bound: &[Bound], position: usize, arguments: &[Value]) -> Option<Value> {
        let Bound { constraint, operand, ty, home } = bound[position];
        let value = arguments[constraint.argument().filter(|_| !operand.is_output)?];
        if let Some(address) = home.map(|index| arguments[index]) {
            if !constraint.is_indirect {
                self.store(value, address, Access::default());
            }
            return (operand.place == Place::Memory).then_some(address);
        }
        match operand.place {
            Place::Register { .. } | Place::Tied(_) => Some(self.transfer_bits(value, carrier(bound, position))),
            Place::Memory if constraint.is_indirect => Some(value),
            Place::Memory => {
                let memory = self.stack_memory(ty.bytes().next_power_of_two());
                self.store(value, memory, Access::default());
                Some(memory)
            }
            _ => None,
        }
    }

    /// Keeps the low bits, and adds zeros if `ty` has more.
    fn transfer_bits(&mut self, mut value: Value, ty: Type) -> Value {
        let bits = self.ty(value).bits();
        if bits != ty.bits() {
            value = self.bitcast(Type::integer(bits), value);
            value = self.resize(value, Type::integer(ty.bits()), Extension::Zero);
        }
        self.bitcast(ty, value)
    }
}
