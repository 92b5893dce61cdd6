//! Builds the allocated code of a block, and records what each added instruction is
//! meant to do.

use rcc_ir::{BlockId, Location, SlotId, Span};

use crate::Context;
use crate::machine::{Class, Instruction, MachineFunction, Place, Register, RegisterFile, Virtual};
use crate::target::Machine;

/// What an instruction that the allocator made stands for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Note {
    /// It is a copy, a spill or a reload of so many bytes.
    Move { to: Place, from: Place, bytes: u8 },
    /// It computes again what `original` did.
    Remat { original: Instruction },
    /// It is `original` with `slot` as the operand at `position`. The other operands of `original`
    /// are allocated.
    Fold {
        original: Instruction,
        position: usize,
        slot: SlotId,
    },
}

#[derive(Default)]
pub struct Editor {
    /// The new code of the current block.
    pub(super) code: Vec<Instruction>,
    /// The location for the instructions that are added.
    pub(super) location: Location,
    /// Whether anything will need the notes.
    is_recording: bool,
    /// The notes, in order, by the span of an instruction's operands, which identifies it.
    notes: Vec<(Span, Note)>,
    /// For each operand from the first noted one on: the first note that starts there or later.
    by_operand: Vec<u32>,
}

impl Editor {
    pub(super) fn begin(&mut self, context: &Context) {
        self.code.clear();
        self.notes.clear();
        self.by_operand.clear();
        self.location = Location::default();
        self.is_recording = context.options.verify_machine_code || context.optimize();
    }

    pub(super) fn note_count(&self) -> usize {
        self.notes.len()
    }

    /// The operands of every instruction that has a note start here or later.
    pub(super) fn first_noted(&self) -> u32 {
        self.notes.first().map_or(u32::MAX, |first| first.0.start)
    }

    /// What `instruction` stands for, if the allocator made it.
    #[inline]
    pub(super) fn note(&self, instruction: Instruction) -> Option<Note> {
        let distance = instruction.operands.start.checked_sub(self.first_noted())?;
        let (operands, note) = self.notes[*self.by_operand.get(distance as usize)? as usize];
        (operands == instruction.operands).then_some(note)
    }

    #[inline]
    pub(super) fn add(&mut self, instruction: Instruction, note: Note) {
        if self.is_recording {
            let position = self.notes.len() as u32;
            self.notes.push((instruction.operands, note));
            let distance = instruction.operands.start - self.first_noted();
            self.by_operand.resize(distance as usize + 1, position);
        }
        self.code.push(Instruction {
            location: self.location,
            ..instruction
        });
    }

    pub(super) fn copy(
        &mut self,
        function: &mut MachineFunction,
        machine: &dyn Machine,
        class: Class,
        to: Register,
        from: Register,
    ) {
        if to != from {
            let note = Note::Move {
                to: Place::Register(to),
                from: Place::Register(from),
                bytes: class.bytes,
            };
            self.add(machine.copy(function, class, to, from), note);
        }
    }

    pub(super) fn spill(
        &mut self,
        function: &mut MachineFunction,
        machine: &dyn Machine,
        class: Class,
        slot: SlotId,
        from: Register,
    ) {
        let note = Note::Move {
            to: Place::Slot(slot),
            from: Place::Register(from),
            bytes: class.bytes,
        };
        self.add(machine.spill(function, class, slot, from), note);
    }

    pub(super) fn reload(
        &mut self,
        function: &mut MachineFunction,
        machine: &dyn Machine,
        class: Class,
        to: Register,
        slot: SlotId,
    ) {
        let note = Note::Move {
            to: Place::Register(to),
            from: Place::Slot(slot),
            bytes: class.bytes,
        };
        self.add(machine.reload(function, class, to, slot), note);
    }

    /// Makes the code so far the contents of `block`.
    pub(super) fn finish(&mut self, function: &mut MachineFunction, block: BlockId) {
        function.set_code(block, &self.code);
        self.code.clear();
    }
}

/// The class in which a `COPY` moves its value: that of the narrower virtual register, or a whole
/// register.
#[inline]
pub(super) fn copy_class(
    file: &RegisterFile,
    to: Register,
    from: Register,
    class_of: impl Fn(Virtual) -> Class,
) -> Class {
    match (to.as_virtual(), from.as_virtual()) {
        (Some(to), Some(from)) => class_of(to).narrower(class_of(from)),
        (Some(value), None) | (None, Some(value)) => class_of(value),
        (None, None) => file.class_of(to),
    }
}

/// Forgets the phis and their arguments, once moves have taken their place.
pub(super) fn remove_phis(function: &mut MachineFunction) {
    for block in &mut function.blocks.raw {
        block.phis = Span::default();
        block
            .successors
            .iter_mut()
            .for_each(|edge| edge.arguments = Span::default());
    }
}
