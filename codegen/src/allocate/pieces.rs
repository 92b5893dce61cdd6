//! What the optimising allocator works on.
//!
//! A *variable* is a set of coalesced registers. A *piece* is a part of a variable's interval with
//! the uses in it, and may be given a register. Wherever no piece of a variable has one, the
//! variable is at *home*: in its stack slot, or nowhere if it can be computed again. A piece begins
//! only at a gap or at a definition, so a move can always fill it.

mod survey;

use rcc_ir::{IndexVec, SlotId, Span, index_type};

use super::Allocatable;
use super::coalesce::Coalescer;
use super::occupancy::Occupancy;
use crate::Context;
use crate::analysis::{Groups, Intervals, Point, Range, Structure};
use crate::machine::{Instruction, MachineFunction, Operand, Register, RegisterSet, Virtual};
use crate::target::Machine;

index_type!(pub(super) PieceId);

/// What allocation consults, and never changes.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub structure: &'a Structure,
    pub intervals: &'a Intervals,
    pub coalescer: &'a Coalescer,
    pub allocatable: Allocatable,
    pub machine: &'a dyn Machine,
}

impl<'a> Problem<'a> {
    pub fn new(
        function: &MachineFunction,
        structure: &'a Structure,
        intervals: &'a Intervals,
        coalescer: &'a Coalescer,
        context: &Context<'a>,
    ) -> Self {
        Self {
            structure,
            intervals,
            coalescer,
            allocatable: Allocatable::new(function, context),
            machine: context.target,
        }
    }

    #[inline]
    pub fn is_memory_bound(&self, variable: Virtual) -> bool {
        self.intervals.is_crowded && self.intervals.values[variable].is_memory_bound
    }

    /// The variable of a virtual register; a physical one stays as it is.
    #[inline]
    pub fn joined(&self, register: Register) -> Register {
        register
            .as_virtual()
            .map_or(register, |register| self.coalescer.leader(register).into())
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Access: u8 {
        const READS = 1;
        const WRITES = 1 << 1;
        /// Not just an end of a move, which could as well be at home.
        const NEEDS_REGISTER = 1 << 2;
        /// A move on an edge, to or from a phi of another variable. It lies at the end or the head
        /// of a block.
        const ON_EDGE = 1 << 3;
    }
}

/// All that one instruction, or one move on an edge, does with a variable.
#[derive(Clone, Copy, Debug)]
pub(super) struct Use {
    pub extent: Range,
    pub frequency: f32,
    pub access: Access,
    /// Physical registers or variables. Sharing a register with one of them saves a move.
    pub partners: [Register; 2],
}

#[derive(Clone, Copy, Default)]
pub(super) struct Variable {
    /// Its only definition, if that can be repeated anywhere.
    pub recipe: Option<Instruction>,
    pub slot: Option<SlotId>,
    /// The register that one of its pieces got last. Unless it is split, that is its register.
    pub register: Option<Register>,
    pub is_split: bool,
    /// In `Pieces::ranges`.
    pub ranges: Span,
}

/// What may still be tried for a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// A whole variable: it may evict lighter pieces.
    Fresh,
    /// It takes a free register or is split by regions.
    Splittable,
    /// What a region left over. It is split again or spilled, never assigned as it is.
    Remainder,
    /// Neighbouring uses in one block: it may evict lighter pieces, or is spilled.
    Cluster,
    /// One instruction's use: it evicts whatever it must.
    Minimal,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub variable: Virtual,
    pub ranges: Span,
    pub uses: Span,
    /// How many more instructions would run if it were at home.
    pub cost: f32,
    /// Its cost for its length.
    pub weight: f32,
    pub stage: Stage,
    /// How many region splits led to it.
    pub generation: u8,
    pub evictions: u8,
    pub register: Option<Register>,
}

#[derive(Default)]
pub(super) struct Pieces {
    pub variables: IndexVec<Virtual, Variable>,
    pub all: IndexVec<PieceId, Piece>,
    pub ranges: Vec<Range>,
    /// Grouped by variable, in order. The uses of later pieces are appended to its items.
    pub uses: Groups<Virtual, Use>,
    pub occupancy: Occupancy,
    /// The registers that cost no further save and restore.
    pub paid: RegisterSet,
    /// By variable: the position of its latest use among those being added.
    latest_uses: IndexVec<Virtual, u32>,
    /// By physical register.
    reserved_until: Vec<Point>,
}

impl Pieces {
    /// Makes one piece of each variable, and reserves the fixed registers.
    pub fn build(&mut self, function: &mut MachineFunction, problem: &Problem) {
        let count = function.classes.len();
        let allocatable = problem.allocatable;
        self.variables.reset(count, Variable::default());
        self.latest_uses.reset(count, u32::MAX);
        self.reserved_until.clear();
        self.reserved_until
            .resize(allocatable.file.names.len(), Point(0));
        self.all.clear();
        self.ranges.clear();
        self.paid = RegisterSet::ALL - allocatable.file.callee_saved;
        self.occupancy.reset(
            problem.intervals.numbering.end(),
            allocatable.all,
            allocatable.file.partly_preserved,
        );
        problem
            .structure
            .order()
            .iter()
            .for_each(|&block| self.survey(function, block, problem));
        self.uses.group(count);
        for (variable, segments) in problem
            .intervals
            .segments
            .iter()
            .filter(|(_, segments)| !segments.is_empty())
        {
            let start = self.ranges.len();
            segments
                .iter()
                .for_each(|segment| self.extend(start, segment.range));
            let ranges = Span::new(start, self.ranges.len());
            self.variables[variable].ranges = ranges;
            if segments.iter().any(|segment| segment.value != variable) {
                self.variables[variable].recipe = None;
            }
            self.add(variable, ranges, self.uses.span(variable), Stage::Fresh, 0);
        }
    }

    /// Appends `range` to the ranges from `first` on. The hole between an instruction's use and
    /// definition is closed.
    #[inline]
    pub fn extend(&mut self, first: usize, range: Range) {
        match self.ranges[first..].last_mut() {
            Some(last)
                if last.end == range.start
                    || (last.end == range.start.clobber() && last.end < range.start) =>
            {
                last.end = range.end
            }
            _ => self.ranges.push(range),
        }
    }

    pub fn add(
        &mut self,
        variable: Virtual,
        ranges: Span,
        uses: Span,
        stage: Stage,
        generation: u8,
    ) -> PieceId {
        /// Keeps the weights of short pieces from depending much on their exact length.
        const LENGTH_BIAS: f32 = 100.0;
        let has_recipe = self.variables[variable].recipe.is_some();
        let cost: f32 = self.uses.items[uses.range()]
            .iter()
            .map(|used| used.cost(has_recipe))
            .sum();
        let length: u32 = self.ranges[ranges.range()]
            .iter()
            .map(|range| range.len())
            .sum();
        let weight = if stage == Stage::Minimal {
            f32::INFINITY
        } else {
            cost / (length as f32 + LENGTH_BIAS)
        };
        self.all.push(Piece {
            variable,
            ranges,
            uses,
            cost,
            weight,
            stage,
            generation,
            evictions: 0,
            register: None,
        })
    }

    #[inline]
    pub fn ranges_of(&self, piece: PieceId) -> &[Range] {
        &self.ranges[self.all[piece].ranges.range()]
    }

    #[inline]
    pub fn uses_of(&self, piece: PieceId) -> &[Use] {
        &self.uses.items[self.all[piece].uses.range()]
    }

    pub fn assign(&mut self, id: PieceId, register: Register) {
        let piece = &mut self.all[id];
        piece.register = Some(register);
        self.variables[piece.variable].register = Some(register);
        self.paid.insert(register);
        self.occupancy
            .claim(register, &self.ranges[piece.ranges.range()], id);
    }

    pub fn unassign(&mut self, id: PieceId) {
        let piece = &mut self.all[id];
        if let Some(register) = piece.register.take() {
            self.occupancy
                .release(register, &self.ranges[piece.ranges.range()], id);
        }
    }
}

impl Use {
    /// How many more instructions run if the variable is at home here.
    #[inline]
    pub fn cost(&self, has_recipe: bool) -> f32 {
        let reads = self.access.contains(Access::READS);
        let writes = self.access.contains(Access::WRITES);
        let count = if has_recipe {
            0.5 * f32::from(reads)
        } else {
            f32::from(reads) + f32::from(writes)
        };
        count * self.frequency
    }
}

/// Exchanges operands 1 and 2, which keep their roles.
pub(super) fn commute(function: &mut MachineFunction, instruction: Instruction) {
    if let [
        _,
        Operand::Register(first, _),
        Operand::Register(second, _),
        ..,
    ] = function.operands_mut(instruction)
    {
        std::mem::swap(first, second);
    }
}
