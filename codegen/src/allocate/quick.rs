//! The allocator for `-O0`: one walk over each block, with no live intervals.
//!
//! The walk runs backwards, so it meets the last use of a value first and needs no liveness. A
//! value takes a register at its last use, and frees it at its definition. A value that is copied
//! to a fixed register is simply computed there.
//!
//! A value that loses its register is reloaded at that point, and stored after its definition. So
//! is a value that crosses blocks: no register is live from one block to the next. A phi has a
//! second slot, which its predecessors write. The work is linear in the number of operands.

mod constraints;
mod instructions;
mod registers;
mod scan;

use rcc_ir::{BlockId, EdgeKind, IndexVec, SlotId};

use self::scan::Value;
use super::Allocatable;
use super::editor::{Editor, remove_phis};
use crate::machine::{Class, MachineFunction, Register, RegisterSet, Successor, Virtual};
use crate::target::{Description, Machine};
use crate::{Context, Error};

#[derive(Default)]
pub struct QuickAllocator {
    values: IndexVec<Virtual, Value>,
    /// The spill slots whose values have been passed, most recent last.
    free_slots: Vec<SlotId>,
}

impl QuickAllocator {
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        editor: &mut Editor,
        context: &Context,
    ) -> Result<(), Error> {
        self.scan(function);
        self.free_slots.clear();
        editor.begin(context);
        let mut walk = Walk {
            allocatable: Allocatable::new(function, context),
            function,
            editor,
            machine: context.target,
            descriptions: context.target.descriptions(),
            values: &mut self.values,
            free_slots: &mut self.free_slots,
            owners: [Virtual(0); Register::UNITS],
            owned: RegisterSet::EMPTY,
            fixed: RegisterSet::EMPTY,
            definitions: Vec::new(),
            tie_copies: Vec::new(),
        };
        for position in 0..walk.function.layout.len() {
            walk.block(walk.function.layout[position])?;
        }
        remove_phis(function);
        Ok(())
    }
}

/// The state of the backward walk. The editor's code is in reverse meanwhile, so what is added
/// later runs earlier.
struct Walk<'a> {
    function: &'a mut MachineFunction,
    editor: &'a mut Editor,
    machine: &'a dyn Machine,
    descriptions: &'static [Description],
    allocatable: Allocatable,
    values: &'a mut IndexVec<Virtual, Value>,
    free_slots: &'a mut Vec<SlotId>,
    /// The value in each register of `owned`.
    owners: [Virtual; Register::UNITS],
    /// The registers in which later instructions expect a value.
    owned: RegisterSet,
    /// The physical registers that later instructions read by name.
    fixed: RegisterSet,
    /// The values that the current instruction defines, each with its register.
    definitions: Vec<(Virtual, Register)>,
    /// The copies that must precede the current instruction.
    tie_copies: Vec<TieCopy>,
}

/// Brings a tied use to the register of its definition.
struct TieCopy {
    class: Class,
    to: Register,
    from: Register,
}

/// The positions in a block at which control leaves it, and phi arguments are passed.
#[derive(Clone, Copy)]
struct Departures {
    by_branch: usize,
    by_exception: usize,
}

impl Walk<'_> {
    fn block(&mut self, block: BlockId) -> Result<(), Error> {
        let code = self.function.blocks[block].instructions;
        let departures = self.departures(block);
        self.fixed = RegisterSet::EMPTY;
        for position in (0..code.len()).rev() {
            let instruction = self.function.instructions[code.start as usize + position];
            self.editor.location = instruction.location;
            let constraints = self.descriptions[usize::from(instruction.opcode.0)].constraints;
            match self.function.as_copy(instruction) {
                Some((to, from)) => self.copy(to, from)?,
                None if constraints.is_empty() => self.instruction(instruction)?,
                None => self.constrained_instruction(instruction, constraints)?,
            }
            if let Some(departures) = departures
                && (position == departures.by_branch || position == departures.by_exception)
            {
                self.depart(block, position, departures)?;
            }
        }
        for position in self.function.blocks[block].phis.range() {
            self.receive(self.function.phi_registers[position])?;
        }
        self.evict(self.owned);
        self.editor.code.reverse();
        self.editor.finish(self.function, block);
        Ok(())
    }

    /// Gives nothing if no edge out of `block` has arguments.
    fn departures(&self, block: BlockId) -> Option<Departures> {
        let mut edges = self.function.blocks[block].successors.iter();
        edges
            .any(|edge| !edge.arguments.is_empty())
            .then(|| Departures {
                by_branch: self.function.departure(block, EdgeKind::Normal),
                by_exception: self.function.departure(block, EdgeKind::Unwind),
            })
    }

    /// Passes the arguments of the edges that leave `block` at `position`.
    fn depart(
        &mut self,
        block: BlockId,
        position: usize,
        departures: Departures,
    ) -> Result<(), Error> {
        for index in 0..self.function.blocks[block].successors.len() {
            let edge = self.function.blocks[block].successors[index];
            let departure = match edge.kind {
                EdgeKind::Unwind => departures.by_exception,
                _ => departures.by_branch,
            };
            if position == departure {
                self.pass_arguments(edge)?;
            }
        }
        Ok(())
    }

    /// Stores each argument of `edge` in the argument slot of its phi.
    fn pass_arguments(&mut self, edge: Successor) -> Result<(), Error> {
        let phis = self.function.blocks[edge.target].phis;
        for (argument, phi) in edge.arguments.range().zip(phis.range()) {
            let argument = self.function.phi_registers[argument];
            let phi = self.function.phi_registers[phi];
            let register = self.register_for(argument, None, RegisterSet::EMPTY)?;
            let slot = self.argument_slot(phi);
            let class = self.function.classes[phi];
            self.editor
                .spill(self.function, self.machine, class, slot, register);
        }
        Ok(())
    }

    /// Defines a phi by a load from its argument slot.
    fn receive(&mut self, phi: Virtual) -> Result<(), Error> {
        let register = self.register_for(phi, None, RegisterSet::EMPTY)?;
        self.owned.remove(register);
        self.end_life(phi, register);
        let slot = self.argument_slot(phi);
        let class = self.function.classes[phi];
        self.editor
            .reload(self.function, self.machine, class, register, slot);
        Ok(())
    }

    fn argument_slot(&mut self, phi: Virtual) -> SlotId {
        let class = self.function.classes[phi];
        let slot = &mut self.values[phi].argument_slot;
        *slot.get_or_insert_with(|| self.function.add_spill_slot(class))
    }
}
