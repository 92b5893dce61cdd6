//! Meets the constraints of a row by choosing fixed registers, which the values reach as if by
//! copies. Most of those copies vanish, since a value is computed in the register to which it is
//! copied.
//!
//! ```text
//! ST2 %1, %2, %0   =>   v0 = COPY %1;  v1 = COPY %2;  ST2 v0, v1, %0
//! ```

use smallvec::SmallVec;

use super::Walk;
use super::scan::Needs;
use crate::Error;
use crate::allocate::out_of_registers;
use crate::machine::{Constraint, Instruction, Register, RegisterSet, Virtual};

/// Values, each with the register in which the instruction has it.
type Pinned = SmallVec<[(Virtual, Register); 4]>;

impl Walk<'_> {
    #[cold]
    pub(super) fn constrained_instruction(
        &mut self,
        instruction: Instruction,
        constraints: &[Constraint],
    ) -> Result<(), Error> {
        let needs = Needs::of(self.function, instruction);
        let mut closed = self.fixed | needs.read | needs.written;
        let mut definitions = Pinned::new();
        let mut uses = Pinned::new();
        // The constraints with the fewest choices go first.
        let mut constraints = SmallVec::<[Constraint; 2]>::from_slice(constraints);
        constraints.sort_by_key(|constraint| constraint.among.len());
        for constraint in constraints {
            let registers = self.choose_tuple(instruction, &constraint, closed)?;
            closed |= RegisterSet::of(&registers);
            for (position, operand) in self
                .function
                .operands_mut(instruction)
                .iter_mut()
                .enumerate()
            {
                if let Some((value, role)) = operand.as_virtual()
                    && let Some(offset) = constraint.offset_of(position, role)
                {
                    operand.set_register(registers[offset]);
                    let pinned = if role.is_def() {
                        &mut definitions
                    } else {
                        &mut uses
                    };
                    pinned.push((value, registers[offset]));
                }
            }
        }
        for &(value, register) in definitions.iter().rev() {
            self.copy(value.into(), register)?;
        }
        self.instruction(instruction)?;
        for &(value, register) in uses.iter().rev() {
            self.copy(register, value.into())?;
        }
        Ok(())
    }

    /// The registers outside `closed` that meet the constraint with the fewest moves. Operands that
    /// are physical already keep theirs.
    fn choose_tuple(
        &self,
        instruction: Instruction,
        constraint: &Constraint,
        closed: RegisterSet,
    ) -> Result<SmallVec<[Register; 4]>, Error> {
        let operands = &self.function.operands(instruction)[constraint.positions()];
        let Some((first, _)) = operands[0].as_virtual() else {
            return Ok(operands
                .iter()
                .filter_map(|operand| operand.register())
                .collect());
        };
        let bank = self.function.classes[first].bank;
        let open = self.allocatable.of(bank).without(&closed);
        let cost = |registers: &SmallVec<[Register; 4]>| -> u32 {
            let pairs = operands.iter().zip(registers);
            pairs
                .map(|(operand, &register)| self.cost_of_taking(register, operand.virtual_def()))
                .sum()
        };
        let known = self.allocatable.file.bank(bank);
        self.allocatable
            .in_order(bank, open.within(&constraint.among))
            .map(|first| {
                known
                    .tuple(first, constraint.length)
                    .collect::<SmallVec<_>>()
            })
            .filter(|registers| registers.iter().all(|&register| open.contains(register)))
            .min_by_key(cost)
            .ok_or_else(out_of_registers)
    }

    /// About how many instructions it takes to have an operand in `register`. If the operand is a
    /// definition, `defined` is its value.
    fn cost_of_taking(&self, register: Register, defined: Option<Virtual>) -> u32 {
        const COPY: u32 = 1;
        const SPILL_AND_RELOAD: u32 = 2;
        if !self.owned.contains(register) {
            COPY
        } else if Some(self.owners[register.unit()]) == defined {
            0
        } else {
            COPY + SPILL_AND_RELOAD
        }
    }
}
