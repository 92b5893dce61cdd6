//! Appends instructions to the machine function.

use rcc_ir::{Span, Value};

use super::Selector;
use super::table::Destination;
use crate::machine::{
    Class, Effects, Instruction, MachineFunction, MachineOpcode, Modifier, Operand, Reference,
    Register, Role,
};
use crate::target::Description;

impl Selector<'_> {
    /// Emits an instruction whose operands have their roles already.
    pub fn emit(&mut self, opcode: MachineOpcode, operands: &[Operand]) {
        let start = self.machine.operands.len();
        self.machine.operands.extend_from_slice(operands);
        self.finish_instruction(opcode, start);
    }

    /// Emits an instruction that defines a new register of `class` from `inputs`, and returns a use
    /// of it.
    pub fn compute(&mut self, opcode: MachineOpcode, class: Class, inputs: &[Operand]) -> Operand {
        self.buffers.stack.extend_from_slice(inputs);
        let result = self.emit_from_stack(opcode, inputs.len(), class, Destination::Stack);
        Operand::used(result.expect("the instruction has a result"))
    }

    pub fn copy(&mut self, to: Register, from: Operand) {
        let effects = self.descriptions[usize::from(MachineOpcode::COPY.0)].effects;
        let copy = self.machine.build(
            MachineOpcode::COPY,
            effects,
            &[Operand::defined(to), from],
            self.location,
        );
        self.machine.instructions.push(copy);
    }

    /// Makes an instruction of the operands in the pool from `start` on, and adds the implicit
    /// operands of its row.
    #[inline(always)]
    pub(super) fn finish_instruction(&mut self, opcode: MachineOpcode, start: usize) {
        let description = &self.descriptions[usize::from(opcode.0)];
        let operands = &mut self.machine.operands;
        if !(description.implicit_uses | description.implicit_defs).is_empty() {
            add_implicit_operands(description, operands);
        }
        let mut effects = description.effects;
        // An access takes on the ordering of its node, unless it only reads a constant.
        if effects.intersects(Effects::LOADS | Effects::STORES) && !effects.contains(Effects::CALL)
        {
            let reads_constant =
                !effects.contains(Effects::STORES) && operands[start..].iter().any(is_read_only);
            effects = if reads_constant {
                effects - Effects::LOADS
            } else {
                effects | self.access_effects
            };
        }
        self.machine.frame.has_calls |= effects.contains(Effects::CALL);
        let operands = Span::new(start, operands.len());
        self.machine.instructions.push(Instruction {
            opcode,
            effects,
            operands,
            location: self.location,
        });
    }

    /// Emits an instruction whose inputs are on the stack. Returns its first definition.
    #[inline(always)]
    pub(super) fn emit_from_stack(
        &mut self,
        opcode: MachineOpcode,
        inputs: usize,
        class: Class,
        destination: Destination,
    ) -> Option<Register> {
        let description = &self.descriptions[usize::from(opcode.0)];
        let start = self.machine.operands.len();
        let base = self.buffers.stack.len() - inputs;
        let MachineFunction {
            operands, classes, ..
        } = &mut *self.machine;
        let mut result = None;
        let mut inputs = self.buffers.stack[base..].iter();
        for &role in description.roles {
            if role.is_def() {
                let is_root = destination == Destination::Root && result.is_none();
                let register = if is_root {
                    self.result.expect("the root has a value")
                } else {
                    classes.push(class).into()
                };
                result = result.or(Some(register));
                operands.push(Operand::Register(register, role));
                continue;
            }
            let operand =
                operands.push_mut(*inputs.next().expect("a rule pushes an input for each use"));
            if role != Role::Use {
                operand.set_role(role);
            }
        }
        self.buffers.stack.truncate(base);
        self.finish_instruction(opcode, start);
        result
    }

    /// Emits an instruction whose inputs are on the stack, and whose definitions are the several
    /// results of `root`.
    #[cold]
    pub(super) fn emit_with_results(
        &mut self,
        root: Value,
        opcode: MachineOpcode,
        inputs: usize,
        class: Class,
    ) {
        let start = self.machine.operands.len();
        self.emit_from_stack(opcode, inputs, class, Destination::Nowhere);
        let operands = self.machine.operands[start..].iter_mut();
        let definitions = operands.filter(|operand| operand.virtual_def().is_some());
        for (definition, result) in definitions.zip(self.function.results(root)) {
            if let Some(register) = self.buffers.registers[result] {
                definition.set_register(register);
            }
        }
    }

    /// Adds effects to the instruction that has just been emitted.
    pub(super) fn add_effects(&mut self, effects: Effects) {
        self.machine
            .instructions
            .last_mut()
            .expect("it was just made")
            .effects |= effects;
    }
}

#[inline(never)]
fn add_implicit_operands(description: &Description, operands: &mut Vec<Operand>) {
    operands.extend(description.implicit_uses.iter().map(Operand::used));
    operands.extend(description.implicit_defs.iter().map(Operand::defined));
}

/// Whether the operand addresses a pooled constant or a GOT entry, which no store can change.
fn is_read_only(operand: &Operand) -> bool {
    let Operand::Address {
        reference,
        modifier,
        ..
    } = operand
    else {
        return false;
    };
    matches!(reference, Reference::Constant(_))
        || matches!(
            modifier,
            Modifier::Got | Modifier::GotThreadOffset | Modifier::TinyGot
        )
}
