//! Proves an allocation right, whichever allocator made it.
//!
//! Each definition in the original code is a symbol, and a copy only passes its source's symbol on,
//! so every operand expects one symbol. The checker runs the allocated code over symbols instead of
//! numbers, and keeps at each join only what holds on every path. It requires each operand's place
//! to hold what the operand expects, and to meet the constraints of its row.
//!
//! An allocated instruction keeps the position of its operands in the pool, which leads back to the
//! original. An instruction that the allocator added has a note from the editor.

mod expectations;
mod state;

use std::collections::BTreeSet;

use rcc_ir::{BlockId, EdgeKind, Index, IndexVec};

use self::expectations::{Expectations, is_allocated};
use self::state::{State, Symbol};
use super::editor::{Editor, Note};
use crate::Context;
use crate::machine::{
    Instruction, MachineFunction, MachineOpcode, Operand, PRESERVED_BYTES, Place, RegisterSet, Role,
};
use crate::machine_text::print_instruction;

type Verdict = Result<(), String>;

/// Checks `allocated` against `original`, the same function just before `editor` rewrote it.
pub fn check(
    original: &MachineFunction,
    allocated: &MachineFunction,
    editor: &Editor,
    context: &Context,
) -> Verdict {
    let checker = Checker {
        original,
        allocated,
        editor,
        context,
        expected: Expectations::of(original),
    };
    for &block in &original.layout {
        checker.check_nothing_is_lost(block)?;
    }
    checker.run_to_fixed_point()
}

struct Checker<'a> {
    original: &'a MachineFunction,
    allocated: &'a MachineFunction,
    editor: &'a Editor,
    context: &'a Context<'a>,
    expected: Expectations,
}

/// The operands of an allocated instruction.
#[derive(Clone, Copy)]
struct Operands<'a> {
    all: &'a [Operand],
    /// The position of the operand that has been folded into a slot, and that slot.
    folded: Option<(usize, Place)>,
}

impl Operands<'_> {
    fn place(&self, position: usize) -> Option<Place> {
        let operand = self.all[position];
        let governing = match operand {
            Operand::Register(_, Role::Tied(definition)) => definition.into(),
            _ => position,
        };
        match self.folded {
            Some((folded, slot)) if folded == position || folded == governing => Some(slot),
            _ => operand.register().map(Place::Register),
        }
    }

    fn positions(&self, has_role: fn(Role) -> bool) -> impl Iterator<Item = usize> {
        let is_wanted = move |&position: &usize| matches!(self.all[position], Operand::Register(_, role) if has_role(role));
        (0..self.all.len()).filter(is_wanted)
    }

    /// An early definition may be written before any use but its tied one is read.
    fn is_overwritten(&self, position: usize) -> bool {
        let is_tied = matches!(self.all[position], Operand::Register(_, Role::Tied(_)));
        let mut early = self.positions(|role| role == Role::EarlyDef);
        !is_tied && early.any(|early| self.place(early) == self.place(position))
    }
}

fn define_parameters(state: &mut State, registers: RegisterSet) {
    for register in registers.iter() {
        state.define(Place::Register(register), Symbol::Parameter(register));
    }
}

/// The position from which an operand of a commuted instruction has come.
fn commuted(position: usize) -> usize {
    match position {
        1 => 2,
        2 => 1,
        _ => position,
    }
}

impl Checker<'_> {
    /// Checks that the instructions which must stay have stayed, in order.
    fn check_nothing_is_lost(&self, block: BlockId) -> Verdict {
        let original_operands = |&instruction: &Instruction| match self.note(instruction) {
            Some(Note::Fold { original, .. }) => original.operands,
            _ => instruction.operands,
        };
        let mut kept = self.allocated.code(block).iter().map(original_operands);
        for &instruction in self.original.code(block) {
            let may_go = matches!(
                instruction.opcode,
                MachineOpcode::COPY | MachineOpcode::UNDEFINED
            ) || self.original.is_rematerializable(instruction);
            if !may_go && !kept.any(|operands| operands == instruction.operands) {
                let text = print_instruction(self.original, instruction, self.context);
                return Err(format!("bb.{}: `{text}` is lost", block.0));
            }
        }
        Ok(())
    }

    fn note(&self, instruction: Instruction) -> Option<Note> {
        self.editor.note(instruction)
    }

    /// States only shrink, so a fault that shows early would also show at the fixed point.
    fn run_to_fixed_point(&self) -> Verdict {
        let Some(&entry) = self.allocated.layout.first() else {
            return Ok(());
        };
        let mut states: IndexVec<BlockId, Option<State>> =
            vec![None; self.allocated.blocks.len()].into();
        define_parameters(
            states[entry].insert(State::default()),
            self.original.live_in,
        );
        let mut pending = BTreeSet::from([entry]);
        while let Some(block) = pending.pop_first() {
            let mut state = states[block].clone().unwrap_or_default();
            let mut thrown = self.run_block(block, &mut state)?;
            for edge in &self.allocated.blocks[block].successors {
                let thrown = thrown.take_if(|_| edge.kind == EdgeKind::Unwind);
                let mut state = thrown.unwrap_or_else(|| state.clone());
                let target = self.run_edge(block, edge.target, &mut state)?;
                let has_changed = match &mut states[target] {
                    Some(known) => known.meet(&state),
                    unknown => unknown.replace(state).is_none(),
                };
                if has_changed {
                    pending.insert(target);
                }
            }
        }
        Ok(())
    }

    /// Returns the state in which an exception leaves the block, if one can.
    fn run_block(&self, block: BlockId, state: &mut State) -> Result<Option<State>, String> {
        let code = self.allocated.code(block);
        let mut edges = self.allocated.blocks[block].successors.iter();
        if !edges.any(|edge| edge.kind == EdgeKind::Unwind) {
            return self.run(block, code, state).map(|()| None);
        }
        let (up_to_call, after_call) =
            code.split_at(self.allocated.departure(block, EdgeKind::Unwind) + 1);
        self.run(block, up_to_call, state)?;
        let mut thrown = state.clone();
        define_parameters(&mut thrown, self.original.exception_registers);
        self.run(block, after_call, state)?;
        Ok(Some(thrown))
    }

    /// Runs the blocks that the allocator has put on an edge, and then the phis of the original
    /// target, which it returns.
    fn run_edge(
        &self,
        source: BlockId,
        mut target: BlockId,
        state: &mut State,
    ) -> Result<BlockId, String> {
        while target.index() >= self.original.blocks.len() {
            self.run(target, self.allocated.code(target), state)?;
            target = self.allocated.blocks[target].successors[0].target;
        }
        let mut edges = self.original.blocks[source].successors.iter();
        let Some(edge) = edges.find(|edge| edge.target == target) else {
            return Err(format!("bb.{} now leads to bb.{}", source.0, target.0));
        };
        let pairs = self
            .original
            .phis(target)
            .iter()
            .zip(self.original.arguments(edge));
        let phis: Vec<_> = pairs
            .map(|(&phi, &argument)| (Symbol::Phi(phi), self.expected.of_virtual(argument)))
            .collect();
        state.define_phis(&phis);
        Ok(target)
    }

    fn run(&self, block: BlockId, code: &[Instruction], state: &mut State) -> Verdict {
        for &instruction in code {
            self.step(instruction, state).map_err(|fault| {
                let text = print_instruction(self.allocated, instruction, self.context);
                format!("bb.{}: `{text}`: {fault}", block.0)
            })?;
        }
        Ok(())
    }

    fn step(&self, instruction: Instruction, state: &mut State) -> Verdict {
        let operands = |instruction, folded| Operands {
            all: self.allocated.operands(instruction),
            folded,
        };
        match self.note(instruction) {
            Some(Note::Move { to, from, bytes }) => {
                if let Place::Register(register) = from
                    && !is_allocated(self.original, register)
                {
                    state.define(from, Symbol::Unallocated(register));
                }
                state.copy(to, from, bytes);
                Ok(())
            }
            Some(Note::Remat { original }) => {
                let operands = operands(instruction, None);
                if let Some(place) = operands.place(0) {
                    state.define(place, Symbol::Defined(original.operands.start as usize));
                }
                self.check_constraints(instruction, operands)
            }
            Some(Note::Fold {
                original,
                position,
                slot,
            }) => self.execute(
                original,
                operands(original, Some((position, Place::Slot(slot)))),
                state,
            ),
            // The only new instructions without a note are the jumps on split edges.
            None if instruction.operands.end as usize > self.original.operands.len() => Ok(()),
            None => self.execute(instruction, operands(instruction, None), state),
        }
    }

    /// Runs an instruction of the original code.
    fn execute(&self, instruction: Instruction, operands: Operands, state: &mut State) -> Verdict {
        self.check_constraints(instruction, operands)?;
        self.check_inputs(instruction, operands, state)?;
        for &operand in operands.all {
            if let Operand::Clobbers(set) = operand {
                self.clobber(self.allocated.clobber_sets[set], state);
            }
        }
        for position in operands.positions(Role::is_def) {
            if let Some(place) = operands.place(position) {
                state.define(
                    place,
                    Symbol::Defined(instruction.operands.start as usize + position),
                );
            }
        }
        Ok(())
    }

    /// An operand that has been folded into a slot has no register to constrain.
    fn check_constraints(&self, instruction: Instruction, operands: Operands) -> Verdict {
        let target = self.context.target;
        let folded = operands.folded.map(|(position, _)| position);
        for constraint in target.descriptions()[usize::from(instruction.opcode.0)].constraints {
            let is_folded = !constraint.is_tuple() && folded == Some(constraint.position.into());
            if !is_folded && !constraint.is_met_by(operands.all, target.registers()) {
                return Err(constraint.describe_violation());
            }
        }
        Ok(())
    }

    fn check_inputs(&self, instruction: Instruction, operands: Operands, state: &State) -> Verdict {
        let first_wrong = |original_position: fn(usize) -> usize| {
            operands.positions(|role| !role.is_def()).find(|&position| {
                let pooled = instruction.operands.start as usize + original_position(position);
                let wanted = self.expected.of_use(self.original, pooled);
                let is_there = operands
                    .place(position)
                    .is_some_and(|place| state.holds(place, wanted));
                !is_there || operands.is_overwritten(position)
            })
        };
        let Some(position) = first_wrong(std::convert::identity) else {
            return Ok(());
        };
        let description = &self.context.target.descriptions()[usize::from(instruction.opcode.0)];
        if description.commutes && first_wrong(commuted).is_none() {
            return Ok(());
        }
        let original = print_instruction(self.original, instruction, self.context);
        Err(format!(
            "operand {position} does not hold what `{original}` reads"
        ))
    }

    fn clobber(&self, registers: RegisterSet, state: &mut State) {
        let partly_preserved = self.context.target.registers().partly_preserved;
        for place in partly_preserved.iter().map(Place::Register) {
            state.copy(place, place, PRESERVED_BYTES);
        }
        for place in registers.iter().map(Place::Register) {
            state.destroy(place);
        }
    }
}
