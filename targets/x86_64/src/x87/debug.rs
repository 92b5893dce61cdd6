//! Keeps debug information true while flat registers become positions.
//!
//! Afterwards, register `st(i)` in a fact or an implicit operand means position `i`. A push or a
//! pop moves every value on the stack, so each real instruction says where each value goes, and
//! lists those positions as operands to bear that out. Without tracked values nothing is added.

use rcc_codegen::machine::{
    Fact, Instruction, MachineFunction, Operand, Place, Register, RegisterSet,
};
use rcc_ir::{BlockId, Location};
use smallvec::SmallVec;

use super::stack::{DEPTH, Order};
use crate::registers::{ST0, X87_STACK};

/// The size of the class of `f80`.
const BYTES: u8 = 16;

/// One step of what a real instruction does to the stack.
#[derive(Clone, Copy)]
pub enum Motion {
    /// Every value moves one position down, and the top is new.
    Push,
    Pop,
    /// The top is exchanged with this position.
    Exchange(usize),
    Copy {
        to: usize,
        from: usize,
    },
    /// This position gets a new value.
    Overwrite(usize),
    /// The top is loaded from the instruction's address.
    Load,
    /// The top is stored at the instruction's address.
    Store,
}

type Facts = SmallVec<[Fact; 4]>;

/// What is known of the instruction that is being replaced.
#[derive(Default)]
pub struct Notes {
    location: Location,
    /// Its `Holds` facts, by position, until an instruction has taken them.
    openings: Facts,
    /// Its other facts, by flat register.
    facts: Facts,
}

fn register_at(position: usize) -> Register {
    Register(ST0.0 + position as u32)
}

fn place_at(position: usize) -> Place {
    Place::Register(register_at(position))
}

/// A fact that holds before an instruction, with a position for its flat register.
fn translate(fact: Fact, order: &Order) -> Option<Fact> {
    match fact {
        Fact::Holds(Place::Register(flat), value) if X87_STACK.contains(flat) => {
            let position = order.iter().position(|&other| other == flat)?;
            Some(Fact::Holds(place_at(position), value))
        }
        _ => Some(fact),
    }
}

/// Translates what is known at the starts of blocks, given the order of the stack at each.
pub fn translate_openings(
    function: &mut MachineFunction,
    mut order_at: impl FnMut(BlockId) -> Order,
) {
    function.tracking.openings.retain_mut(|(block, fact)| {
        let translated = translate(*fact, &order_at(*block));
        translated
            .inspect(|&translated| *fact = translated)
            .is_some()
    });
}

impl Notes {
    pub fn at(location: Location) -> Self {
        Self {
            location,
            ..Self::default()
        }
    }

    pub fn of(function: &MachineFunction, instruction: Instruction, order: &Order) -> Self {
        let mut notes = Self::at(instruction.location);
        if !function.tracking.values.is_empty() {
            for &fact in function.tracking.facts_of(&function.debug, instruction) {
                match fact {
                    Fact::Holds(..) => notes.openings.extend(translate(fact, order)),
                    _ => notes.facts.push(fact),
                }
            }
        }
        notes
    }

    /// The location for the instruction itself, if it stays. Its results are in their own
    /// positions.
    pub fn location_of_kept(&mut self, function: &mut MachineFunction) -> Location {
        let facts = std::mem::take(&mut self.facts);
        self.location_with(function, facts)
    }

    fn location_with(&mut self, function: &mut MachineFunction, facts: Facts) -> Location {
        if function.tracking.values.is_empty() {
            return self.location;
        }
        let all: Facts = self.openings.drain(..).chain(facts).collect();
        function.with_only_facts(self.location, &all)
    }

    /// The location for a real instruction that does `motions` to a stack of `depth` values. The
    /// positions that it reads and writes are added to its `operands`.
    pub fn describe(
        &mut self,
        function: &mut MachineFunction,
        motions: &[Motion],
        mut depth: usize,
        operands: &mut SmallVec<[Operand; 4]>,
    ) -> Location {
        if function.tracking.values.is_empty() {
            return self.location;
        }
        let mut moves = SmallVec::new();
        for &motion in motions {
            self.add_moves(motion, &mut depth, &mut moves);
        }
        let register = |place: Option<Place>| match place {
            Some(Place::Register(register)) => Some(register),
            _ => None,
        };
        let read: RegisterSet = moves
            .iter()
            .filter_map(|&(_, from)| register(from))
            .collect();
        let written: RegisterSet = moves
            .iter()
            .filter_map(|&(to, _)| register(Some(to)))
            .collect();
        operands.extend(read.iter().map(Operand::used));
        operands.extend(written.iter().map(Operand::defined));
        let facts = moves.into_iter().map(|(to, from)| Fact::Moves {
            to,
            from,
            bytes: BYTES,
        });
        self.location_with(function, facts.collect())
    }

    /// Adds moves, each with its destination first, which have the effect of `motion` in sequence.
    fn add_moves(
        &self,
        motion: Motion,
        depth: &mut usize,
        moves: &mut SmallVec<[(Place, Option<Place>); DEPTH]>,
    ) {
        let copy = |to, from| (place_at(to), Some(place_at(from)));
        let lose = |position| (place_at(position), None);
        match motion {
            Motion::Push => {
                moves.extend(
                    (0..*depth)
                        .rev()
                        .map(|position| copy(position + 1, position)),
                );
                moves.push(lose(0));
                *depth += 1;
            }
            Motion::Pop => {
                *depth -= 1;
                moves.extend((0..*depth).map(|position| copy(position, position + 1)));
                moves.push(lose(*depth));
            }
            // The first free position serves as the temporary of the exchange.
            Motion::Exchange(other) if *depth < DEPTH => {
                moves.extend([
                    copy(*depth, 0),
                    copy(0, other),
                    copy(other, *depth),
                    lose(*depth),
                ]);
            }
            Motion::Exchange(other) => moves.extend([copy(0, other), lose(other)]),
            Motion::Copy { to, from } => moves.push(copy(to, from)),
            Motion::Overwrite(position) => moves.push(lose(position)),
            Motion::Load => moves.push((place_at(0), self.spill_slot())),
            Motion::Store => moves.extend(self.spill_slot().map(|slot| (slot, Some(place_at(0))))),
        }
    }

    /// The slot that the instruction spills to or reloads from, if it does either.
    fn spill_slot(&self) -> Option<Place> {
        self.facts.iter().find_map(|fact| match *fact {
            Fact::Moves {
                to: slot @ Place::Slot(_),
                ..
            }
            | Fact::Moves {
                from: Some(slot @ Place::Slot(_)),
                ..
            } => Some(slot),
            _ => None,
        })
    }

    /// Says that `instruction` leaves the values that were to be defined at `position`.
    pub fn add_definitions(
        &self,
        function: &mut MachineFunction,
        instruction: &mut Instruction,
        position: usize,
    ) {
        for fact in &self.facts {
            if let Fact::Defines(_, value) = *fact {
                let defined = Fact::Defines(register_at(position), value);
                instruction.location = function.with_facts(instruction.location, [defined]);
            }
        }
    }
}
