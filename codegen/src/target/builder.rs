//! Appends instructions to a list, for passes that write code of their own.

use rcc_ir::Location;
use rcc_objwriter::UnwindStep;

use super::{Description, Target};
use crate::machine::{Effects, Instruction, MachineFunction, MachineOpcode, Operand};

pub struct CodeBuilder<'a> {
    pub function: &'a mut MachineFunction,
    pub descriptions: &'static [Description],
    pub code: &'a mut Vec<Instruction>,
    pub location: Location,
    /// Added to the effects of every instruction.
    pub extra_effects: Effects,
}

impl<'a> CodeBuilder<'a> {
    pub fn new(
        function: &'a mut MachineFunction,
        target: &dyn Target,
        code: &'a mut Vec<Instruction>,
    ) -> Self {
        Self {
            function,
            descriptions: target.descriptions(),
            code,
            location: Location::NONE,
            extra_effects: Effects::empty(),
        }
    }

    /// Adds effects to the instruction that has just been emitted.
    pub fn add_effects(&mut self, effects: Effects) {
        self.code.last_mut().expect("it was just made").effects |= effects;
    }
    /// Registers take the roles that the row gives their positions.
    pub fn emit(&mut self, opcode: MachineOpcode, operands: &[Operand]) {
        let description = &self.descriptions[usize::from(opcode.0)];
        let instruction = self.function.build(
            opcode,
            description.effects | self.extra_effects,
            operands,
            self.location,
        );
        for (operand, &role) in self
            .function
            .operands_mut(instruction)
            .iter_mut()
            .zip(description.roles)
        {
            operand.set_role(role);
        }
        self.code.push(instruction);
    }

    pub fn unwind(&mut self, step: UnwindStep) {
        let position = self.function.unwind_steps.len();
        self.function.unwind_steps.push(step);
        self.emit(
            MachineOpcode::UNWIND,
            &[Operand::Immediate(position as i64)],
        );
    }
}
