//! Tells debug information which instructions define the values of its variables.

use rcc_ir::{BlockId, DebugOperand, Function, IndexVec, Opcode, Value};
use rustc_hash::FxHashMap;

use super::Walk;
use crate::debug;
use crate::machine::{Fact, MachineFunction, Operand, Register, TrackedValue};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Definition {
    register: Register,
    /// The position in the arena of the instruction that writes it. An argument has none.
    instruction: Option<u32>,
}

/// How many entries `Buffers::definitions` needs.
pub fn table_size(function: &Function) -> usize {
    let mut operands = function.debug.operands.iter();
    let is_needed = operands.any(|operand| matches!(operand, DebugOperand::Value { .. }));
    if is_needed { function.nodes.len() } else { 0 }
}

impl Walk<'_> {
    /// Notes that the instructions from `start` on have left `value` in `register`.
    #[inline]
    pub(super) fn note_definition(&mut self, value: Value, register: Register, start: usize) {
        if !self.buffers.definitions.is_empty() {
            self.buffers.definitions[value] = self.find_definition(value, register, start);
        }
    }

    #[cold]
    fn find_definition(
        &self,
        value: Value,
        register: Register,
        start: usize,
    ) -> Option<Definition> {
        let machine = &*self.machine;
        let writes = |operand: &Operand| matches!(*operand, Operand::Register(it, role) if it == register && role.is_def());
        let mut recent = (start..machine.instructions.len()).rev();
        let writer = recent.find(|&position| {
            machine
                .operands(machine.instructions[position])
                .iter()
                .any(writes)
        });
        let opcode = self.function.nodes[value].opcode;
        let is_argument = opcode == Opcode::Parameter && self.machine_block == BlockId::ENTRY;
        // A conversion that needs no instruction is described by its operand.
        let may_be_free = matches!(opcode, Opcode::Trunc | Opcode::Freeze);
        let is_known = writer.is_some() && !may_be_free || is_argument;
        // Code with blocks of its own has several writers.
        let is_straight = start >= machine.blocks[self.machine_block].instructions.start as usize;
        let instruction = writer.map(|position| position as u32);
        (is_known && is_straight).then_some(Definition {
            register,
            instruction,
        })
    }
}

/// Turns each `Value` operand of the debug information into what a debugger can find.
pub fn describe_values(
    function: &Function,
    machine: &mut MachineFunction,
    definitions: &IndexVec<Value, Option<Definition>>,
) {
    if definitions.is_empty() {
        return;
    }
    let mut numbers = FxHashMap::default();
    let mut facts = Vec::new();
    let values = &mut machine.tracking.values;
    debug::describe_values(function, &mut machine.debug, |value, bits| {
        let definition @ Definition {
            register,
            instruction,
        } = definitions[value]?;
        let number = *numbers.entry(definition).or_insert_with(|| {
            let number = values.len() as u32;
            values.push(TrackedValue {
                bytes: 0,
                argument: instruction.is_none().then_some(register),
            });
            facts.extend(instruction.map(|position| (position, Fact::Defines(register, number))));
            number
        });
        values[number as usize].widen_to(bits);
        Some(DebugOperand::Tracked { number, bits })
    });
    for (position, fact) in facts {
        let location = machine.with_facts(machine.instructions[position as usize].location, [fact]);
        machine.instructions[position as usize].location = location;
    }
}
