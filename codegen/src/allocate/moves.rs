//! Turns a parallel move, whose steps all happen at once, into a sequence of instructions.
//!
//! A step can be made once no other step still reads its destination. What is left then are cycles,
//! and each is opened by setting one value aside, in a free register or else in a slot:
//!
//! ```text
//! r0, r1 = r1, r0   =>   r2 = r1;  r1 = r0;  r0 = r2
//! ```
//!
//! A step from one slot to another needs a register too, and borrows one if none is free. The work
//! is a sort of the steps.

use rcc_ir::SlotId;

use super::bundles::{Bundles, Problem};
use super::editor::{Editor, Note};
use crate::analysis::{Point, Range};
use crate::machine::{
    Class, Instruction, MachineFunction, MachineOpcode, Place, Register, RegisterFile, RegisterSet,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Place(Place),
    /// The value is computed again by this instruction.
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
    /// The moves whose destinations nothing reads any more.
    ready: Vec<usize>,
    /// Where one value of a cycle waits when no register is free.
    pub cycle_slot: Option<SlotId>,
    /// Where a register's value waits while the register is borrowed.
    pub borrow_slot: Option<SlotId>,
}

/// Stands in `MoveBuffers::readers` for a move that has been made.
const DONE: u32 = u32::MAX;

impl MoveBuffers {
    fn count_readers(&mut self, moves: &[Move]) {
        self.readers.clear();
        self.readers.resize(moves.len(), 0);
        for writer in moves.iter().filter_map(|step| writer_of(step.from, moves)) {
            self.readers[writer] += 1;
        }
        let positions = (0..moves.len()).rev();
        self.ready
            .extend(positions.filter(|&position| self.readers[position] == 0));
    }
}

/// The position of the move that overwrites `source`, among moves in the order of their
/// destinations.
fn writer_of(source: Source, moves: &[Move]) -> Option<usize> {
    match source {
        Source::Place(place) => moves.binary_search_by_key(&place, |step| step.to).ok(),
        Source::Remat(_) => None,
    }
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

    /// The moves are in the order of their destinations.
    fn sequence(&mut self, moves: &mut [Move], between: Between) {
        self.buffers.count_readers(moves);
        let mut first_unfinished = 0;
        let mut set_aside = RegisterSet::EMPTY;
        loop {
            let released = if let Some(position) = self.buffers.ready.pop() {
                self.make(moves[position], between, set_aside);
                self.buffers.readers[position] = DONE;
                moves[position].from
            } else {
                let mut readers = self.buffers.readers[first_unfinished..].iter();
                let Some(skipped) = readers.position(|&count| count != DONE) else {
                    return;
                };
                first_unfinished += skipped;
                self.open_cycle(&mut moves[first_unfinished], between, &mut set_aside)
            };
            if let Some(position) = writer_of(released, moves) {
                self.buffers.readers[position] -= 1;
                if self.buffers.readers[position] == 0 {
                    self.buffers.ready.push(position);
                }
            }
        }
    }

    /// Copies the source of `step` aside, and lets the step read it there. Returns the old source.
    fn open_cycle(
        &mut self,
        step: &mut Move,
        between: Between,
        set_aside: &mut RegisterSet,
    ) -> Source {
        let scratch = self.scratch(step.class, between, RegisterSet::EMPTY);
        *set_aside = RegisterSet::of(scratch.as_slice());
        let file = self.problem.allocatable.file;
        let aside = match scratch {
            Some(register) => Place::Register(register),
            None => Place::Slot(wide_slot(&mut self.buffers.cycle_slot, self.function, file)),
        };
        self.make(Move { to: aside, ..*step }, between, *set_aside);
        std::mem::replace(&mut step.from, Source::Place(aside))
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
        match self.scratch(class, between, closed) {
            Some(scratch) => self.fill_slot(slot, step, scratch),
            None => self.fill_slot_by_borrowing(slot, step),
        }
    }

    fn fill_slot(&mut self, slot: SlotId, step: Move, scratch: Register) {
        self.fill(scratch, step.from, step.class);
        self.editor.spill(
            self.function,
            self.problem.machine,
            step.class,
            slot,
            scratch,
        );
    }

    fn fill_slot_by_borrowing(&mut self, slot: SlotId, step: Move) {
        let machine = self.problem.machine;
        let class = step.class;
        let file = self.problem.allocatable.file;
        let borrowed = file.bank(class.bank).allocation_order[0];
        let saved = wide_slot(&mut self.buffers.borrow_slot, self.function, file);
        // The register may hold a value of any size that fits the slot.
        let slot_size = self.function.frame.slots[saved];
        let room = if slot_size.is_scalable {
            u64::MAX
        } else {
            slot_size.size
        };
        let sizes = file.bank(class.bank).sizes.iter().copied();
        let whole = Class {
            bytes: sizes
                .rev()
                .find(|&bytes| u64::from(bytes) <= room)
                .unwrap_or(class.bytes),
            ..class
        };
        self.editor
            .spill(self.function, machine, whole, saved, borrowed);
        self.fill_slot(slot, step, borrowed);
        self.editor
            .reload(self.function, machine, whole, borrowed, saved);
    }

    /// Brings a value into a register by a copy, a reload or rematerialisation.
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
        let among = self
            .problem
            .allocatable
            .of(class.bank)
            .within(&self.bundles.no_save_needed)
            .without(&closed);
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
        let classes = function
            .classes
            .raw
            .iter()
            .copied()
            .chain(physical.filter(|it| !it.is_scalable()));
        let mut widest = classes
            .max_by_key(|class| class.bytes)
            .expect("there is a bank");
        if widest.is_scalable() {
            widest.bytes = Class::SCALABLE_VECTOR_BYTES;
        }
        function.add_spill_slot(widest)
    })
}
