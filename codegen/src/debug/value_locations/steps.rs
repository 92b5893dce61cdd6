//! Reduces finished code to the steps that change what registers and spill slots hold.

use super::{Action, NOTHING, ValueLocations};
use crate::encoded::Placed;
use crate::machine::{Effects, Fact, Instruction, MachineFunction, Operand, Place, RegisterSet};
use rcc_ir::{EdgeKind, Location, Span};

/// A definition looks at every place, so this limits its cost. Values in further slots count as
/// lost.
const MAX_SLOTS: usize = 1 << 10;

impl ValueLocations {
    fn number(&mut self, place: Place) -> u32 {
        match place {
            Place::Register(register) if register.is_tracked_physical() => register.0,
            Place::Register(_) => NOTHING,
            Place::Slot(slot) => {
                if self.slot_places[slot] == NOTHING && self.slots.len() < MAX_SLOTS {
                    self.slot_places[slot] = (self.register_count + self.slots.len()) as u32;
                    self.slots.push(slot);
                }
                self.slot_places[slot]
            }
        }
    }

    /// Reduces the code to steps.
    pub(super) fn decode(
        &mut self,
        function: &MachineFunction,
        placed: &Placed,
        partly_preserved: RegisterSet,
    ) {
        self.steps.clear();
        self.slots.clear();
        self.step_spans
            .reset(function.blocks.len(), Span::default());
        self.slot_places.reset(function.frame.slots.len(), NOTHING);
        let mut openings = &function.tracking.openings[..];
        for (block, code) in placed.walk(function) {
            let start = self.steps.len();
            let count = openings
                .iter()
                .take_while(|(owner, _)| *owner == block)
                .count();
            let (own, later) = openings.split_at(count);
            openings = later;
            self.add_phi_steps(
                placed.block_offset(block),
                own.iter().map(|&(_, fact)| fact),
            );
            let last_call =
                self.decode_code(function, code, placed.block_end(block), partly_preserved);
            let successors = &function.blocks[block].successors;
            if let Some(edge) = successors.iter().find(|edge| edge.kind == EdgeKind::Unwind) {
                let position = last_call.unwrap_or(self.steps.len());
                self.steps
                    .insert(position, (0, Action::Unwind(edge.target)));
            }
            self.step_spans[block] = Span::new(start, self.steps.len());
        }
    }

    /// Adds the steps of one block's instructions. Returns the position among the steps at which
    /// the block's last call is under way.
    #[inline]
    fn decode_code(
        &mut self,
        function: &MachineFunction,
        code: impl Iterator<Item = (Instruction, u32)>,
        block_end: u32,
        partly_preserved: RegisterSet,
    ) -> Option<usize> {
        let mut code = code.peekable();
        let mut previous = Location::NONE;
        let mut last_call = None;
        while let Some((instruction, offset)) = code.next() {
            let end = code.peek().map_or(block_end, |&(_, next)| next);
            let facts = function.tracking.facts_of(&function.debug, instruction);
            if instruction.location != previous {
                self.add_phi_steps(offset, facts.iter().copied());
                previous = instruction.location;
            }
            if instruction.has(Effects::CALL) && offset < end {
                // A debugger looks up the frame of a caller at the call's last byte.
                let (_, clobbered) = reads_and_writes(function, instruction);
                self.steps.push((end - 1, Action::Clear(clobbered)));
                self.steps.push((end - 1, Action::Narrow(partly_preserved)));
                last_call = Some(self.steps.len());
            }
            self.decode_instruction(function, instruction, facts, end);
        }
        last_call
    }

    /// Phis take their values all at once, so all old copies go before any new one is placed.
    fn add_phi_steps(&mut self, offset: u32, facts: impl Iterator<Item = Fact> + Clone) {
        let held = facts.filter_map(|fact| match fact {
            Fact::Holds(place, value) => Some((place, value)),
            _ => None,
        });
        for (_, value) in held.clone() {
            self.steps.push((offset, Action::Forget { value }));
        }
        for (place, value) in held {
            let place = self.number(place);
            self.steps.push((offset, Action::Put { place, value }));
        }
    }

    /// When one instruction is expanded into several, they all share its facts, and later passes
    /// may change registers. So a fact counts only where the operands confirm it.
    fn decode_instruction(
        &mut self,
        function: &MachineFunction,
        instruction: Instruction,
        facts: &[Fact],
        end: u32,
    ) {
        let (read, written) = reads_and_writes(function, instruction);
        let mut lost = written;
        for &fact in facts {
            let Fact::Moves { to, from, bytes } = fact else {
                continue;
            };
            match to {
                Place::Register(register) if written.contains(register) => lost.remove(register),
                Place::Slot(_) if instruction.has(Effects::STORES) => {}
                _ => continue,
            }
            let from = from.filter(
                |&from| !matches!(from, Place::Register(register) if !read.contains(register)),
            );
            let to = self.number(to);
            let from = from.map_or(NOTHING, |from| self.number(from));
            self.steps.push((end, Action::Move { to, from, bytes }));
        }
        if !lost.is_empty() {
            self.steps.push((end, Action::Clear(lost)));
        }
        for &fact in facts {
            if let Fact::Defines(register, value) = fact
                && written.contains(register)
            {
                let place = register.0;
                self.steps.push((end, Action::Forget { value }));
                self.steps.push((end, Action::Put { place, value }));
            }
        }
    }
}

/// The registers that an instruction reads, and those that it writes.
#[inline]
fn reads_and_writes(
    function: &MachineFunction,
    instruction: Instruction,
) -> (RegisterSet, RegisterSet) {
    let mut read = RegisterSet::EMPTY;
    let mut written = RegisterSet::EMPTY;
    for operand in function.operands(instruction) {
        match *operand {
            Operand::Register(register, _) if !register.is_tracked_physical() => {}
            Operand::Register(register, role) if role.is_def() => written.insert(register),
            Operand::Register(register, _) => read.insert(register),
            Operand::Clobbers(set) => written |= function.clobber_sets[set],
            _ => {}
        }
    }
    (read, written)
}
