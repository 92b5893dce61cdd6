//! Turns moves that happen at once into a sequence of instructions.

use rcc_ir::SlotId;

use super::bundles::{Bundles, Problem};
use super::editor::{Editor, Note, Place};
use crate::analysis::{Point, Range};
use crate::machine::{
    Class, Instruction, MachineFunction, MachineOpcode, Register, RegisterFile, RegisterSet,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Place(Place),
    Remat(Instruction),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Move {
    pub to: Place,
    pub from: Source,
    pub class: Class,
}

/// The buffers of a `MoveEmitter`.
#[derive(Default)]
pub(super) struct MoveBuffers {
    pub moves: Vec<Move>,
    /// For each move: how many of those still to be made read its destination.
    readers: Vec<u32>,
    ready: Vec<usize>,
    /// Where one value of a cycle waits when no register is free.
    pub cycle_slot: Option<SlotId>,
    /// Where a register's value waits while the register is borrowed.
    pub borrow_slot: Option<SlotId>,
}

pub(super) struct MoveEmitter<'a> {
    pub function: &'a mut MachineFunction,
    pub editor: &'a mut Editor,
    pub buffers: &'a mut MoveBuffers,
    pub bundles: &'a Bundles,
    pub problem: &'a Problem<'a>,
}

/// The points just before and just after some moves. A register that is free at both may serve as
/// scratch.
pub(super) type Between = [Point; 2];

impl MoveEmitter<'_> {
    /// Makes the moves in the buffer, and empties it. Moves with the same destination must be
    /// equal.
    pub fn flush(&mut self, between: Between) {
        let mut moves = std::mem::take(&mut self.buffers.moves);
        moves.retain(|step| step.from != Source::Place(step.to));
        moves.sort_unstable_by_key(|step| step.to);
        moves.dedup_by_key(|step| step.to);
        self.sequence(&mut moves, between);
        moves.clear();
        self.buffers.moves = moves;
    }

    fn sequence(&mut self, moves: &mut [Move], between: Between) {
        const DONE: u32 = u32::MAX;
        let writer = |moves: &[Move], source: Source| match source {
            Source::Place(place) => moves.binary_search_by_key(&place, |step| step.to).ok(),
            Source::Remat(_) => None,
        };
        let MoveBuffers { readers, ready, .. } = &mut *self.buffers;
        readers.clear();
        readers.resize(moves.len(), 0);
        moves
            .iter()
            .filter_map(|step| writer(moves, step.from))
            .for_each(|position| readers[position] += 1);
        ready.extend(
            (0..moves.len())
                .rev()
                .filter(|&position| readers[position] == 0),
        );
        let mut unfinished = 0;
        let mut waiting = RegisterSet::EMPTY;
        loop {
            let released = if let Some(position) = self.buffers.ready.pop() {
                self.make(moves[position], between, waiting);
                self.buffers.readers[position] = DONE;
                moves[position].from
            } else {
                // Only cycles are left. Setting one source aside opens one.
                let Some(skipped) = self.buffers.readers[unfinished..]
                    .iter()
                    .position(|&count| count != DONE)
                else {
                    return;
                };
                unfinished += skipped;
                let step = &mut moves[unfinished];
                let scratch = self.scratch(step.class, between, RegisterSet::EMPTY);
                waiting = RegisterSet::of(scratch.as_slice());
                let aside = scratch.map_or_else(
                    || {
                        Place::Slot(wide_slot(
                            &mut self.buffers.cycle_slot,
                            self.function,
                            self.problem.allocatable.file,
                        ))
                    },
                    Place::Register,
                );
                self.make(Move { to: aside, ..*step }, between, waiting);
                std::mem::replace(&mut step.from, Source::Place(aside))
            };
            if let Some(position) = writer(moves, released) {
                self.buffers.readers[position] -= 1;
                if self.buffers.readers[position] == 0 {
                    self.buffers.ready.push(position);
                }
            }
        }
    }

    /// Makes one move, without using the registers in `closed` as scratch.
    pub fn make(&mut self, step: Move, between: Between, closed: RegisterSet) {
        let machine = self.problem.machine;
        let class = step.class;
        let slot = match (step.to, step.from) {
            (to, Source::Place(from)) if to == from => return,
            (_, Source::Remat(remat)) if remat.opcode == MachineOpcode::UNDEFINED => return,
            (Place::Register(to), from) => return self.fill(to, from, class),
            (Place::Slot(slot), Source::Place(Place::Register(from))) => {
                return self.editor.spill(self.function, machine, class, slot, from);
            }
            (Place::Slot(slot), _) => slot,
        };
        if let Some(scratch) = self.scratch(class, between, closed) {
            self.fill(scratch, step.from, class);
            return self
                .editor
                .spill(self.function, machine, class, slot, scratch);
        }
        let file = self.problem.allocatable.file;
        let borrowed = file.bank(class.bank).allocation_order[0];
        let refuge = wide_slot(&mut self.buffers.borrow_slot, self.function, file);
        // The register may hold a value of any size that fits the slot.
        let room = self.function.frame.slots[refuge].size;
        let sizes = file.bank(class.bank).sizes.iter().copied();
        let whole = Class {
            bytes: sizes
                .rev()
                .find(|&bytes| u64::from(bytes) <= room)
                .unwrap_or(class.bytes),
            ..class
        };
        self.editor
            .spill(self.function, machine, whole, refuge, borrowed);
        self.fill(borrowed, step.from, class);
        self.editor
            .spill(self.function, machine, class, slot, borrowed);
        self.editor
            .reload(self.function, machine, whole, borrowed, refuge);
    }

    pub fn fill(&mut self, to: Register, from: Source, class: Class) {
        let machine = self.problem.machine;
        match from {
            Source::Place(Place::Register(from)) => {
                self.editor.copy(self.function, machine, class, to, from)
            }
            Source::Place(Place::Slot(slot)) => {
                self.editor.reload(self.function, machine, class, to, slot)
            }
            Source::Remat(original) if original.opcode == MachineOpcode::UNDEFINED => {}
            Source::Remat(original) => {
                let again = self.function.duplicate(original);
                self.function.operands_mut(again)[0].set_register(to);
                self.editor.add(again, Note::Remat { original });
            }
        }
    }

    fn scratch(&self, class: Class, between: Between, closed: RegisterSet) -> Option<Register> {
        let among =
            (self.problem.allocatable.of(class.bank) & self.bundles.no_save_needed) - closed;
        let free = self
            .bundles
            .occupancy
            .free(&between.map(Range::at), class, among);
        self.problem.allocatable.in_order(class.bank, free).next()
    }
}

/// A slot that can hold any register, made when it is first needed.
fn wide_slot(
    known: &mut Option<SlotId>,
    function: &mut MachineFunction,
    file: &RegisterFile,
) -> SlotId {
    *known.get_or_insert_with(|| {
        let physical = file.each_bank().map(|(bank, known)| Class {
            bank,
            bytes: known.copy_bytes,
        });
        let classes = function.classes.raw.iter().copied().chain(physical);
        let widest = classes.max_by_key(|class| class.bytes);
        function.add_spill_slot(widest.expect("there is a bank"))
    })
}
