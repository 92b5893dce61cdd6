//! What a machine function records of the values that source variables have. `crate::debug` fills
//! these tables and reads them; other passes only keep them true.

use rcc_ir::{BlockId, FunctionDebug, IndexVec, Location, SlotId, SourceLocation, Span};
use smallvec::SmallVec;

use super::{Instruction, MachineFunction, Register, Virtual};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Register(Register),
    Slot(SlotId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    /// Before the instruction, the value of a phi is in this place.
    Holds(Place, u32),
    Defines(Register, u32),
    /// `from` is None if a spill slot gets some new value.
    Moves {
        to: Place,
        from: Option<Place>,
        bytes: u8,
    },
    /// A call passes, in this register, the debug operand at this position.
    Passes(Register, u32),
    /// A call through a pointer goes to the debug operand at this position.
    Calls(u32),
}

impl Fact {
    /// The tracked value that it speaks of.
    pub fn value(self) -> Option<u32> {
        if let Self::Holds(_, value) | Self::Defines(_, value) = self {
            Some(value)
        } else {
            None
        }
    }

    /// The debug operand that it speaks of.
    pub fn operand(self) -> Option<u32> {
        if let Self::Passes(_, operand) | Self::Calls(operand) = self {
            Some(operand)
        } else {
            None
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrackedValue {
    /// How many of its low bytes matter.
    pub bytes: u8,
    /// Where it is on entry, if it is an argument.
    pub argument: Option<Register>,
}

impl TrackedValue {
    /// Notes that a variable has so many of its low bits.
    pub fn widen_to(&mut self, bits: u32) {
        self.bytes = self.bytes.max(bits.div_ceil(8).min(u8::MAX.into()) as u8);
    }
}

/// What a machine function knows of its tracked values.
#[derive(Clone, Debug, Default)]
pub struct Tracking {
    /// Registers that a pass has removed, each with one that has the same value.
    pub replacements: Vec<(Virtual, Virtual)>,
    pub values: Vec<TrackedValue>,
    /// During allocation: the value that each operand in the pool defines, and that of each phi.
    pub definitions: Vec<Option<u32>>,
    pub phis: IndexVec<Virtual, Option<u32>>,
    /// The `Holds` facts at the starts of blocks, where they are known without the first
    /// instruction.
    pub openings: Vec<(BlockId, Fact)>,
    pub facts: Vec<Fact>,
}

impl Tracking {
    pub fn clear(&mut self) {
        self.replacements.clear();
        self.values.clear();
        self.definitions.clear();
        self.phis.clear();
        self.openings.clear();
        self.facts.clear();
    }

    #[inline]
    pub fn facts_of(&self, debug: &FunctionDebug, instruction: Instruction) -> &[Fact] {
        &self.facts[debug.locations[instruction.location].facts.range()]
    }
}

impl MachineFunction {
    /// Tells debug information that uses of `old` have become uses of `new`.
    #[inline]
    pub fn note_replacement(&mut self, old: Virtual, new: Virtual) {
        if !self.debug.operands.is_empty() {
            self.tracking.replacements.push((old, new));
        }
    }

    /// `location` with `facts` in place of its own.
    pub fn with_only_facts(&mut self, location: Location, facts: &[Fact]) -> Location {
        let source = self.debug.locations[location];
        if self.tracking.facts[source.facts.range()] == *facts {
            return location;
        }
        let facts = Span::append(&mut self.tracking.facts, facts.iter().copied());
        self.debug
            .locations
            .push(SourceLocation { facts, ..source })
    }

    /// `location` with further facts.
    pub fn with_facts(
        &mut self,
        location: Location,
        more: impl IntoIterator<Item = Fact>,
    ) -> Location {
        let source = self.debug.locations[location];
        let facts = &mut self.tracking.facts;
        let start = facts.len();
        facts.extend_from_within(source.facts.range());
        facts.extend(more);
        self.debug.locations.push(SourceLocation {
            facts: Span::new(start, facts.len()),
            ..source
        })
    }
}

/// For a peephole: the instruction at `kept` in the arena takes over the work of that at `removed`.
pub fn inherit_facts(function: &mut MachineFunction, kept: usize, removed: usize) {
    if !function.tracking.values.is_empty() {
        let facts = function
            .tracking
            .facts_of(&function.debug, function.instructions[removed])
            .iter();
        let facts: SmallVec<[Fact; 2]> = facts
            .copied()
            .filter(|fact| !matches!(fact, Fact::Holds(..)))
            .collect();
        function.instructions[kept].location =
            function.with_facts(function.instructions[kept].location, facts);
    }
}
