//! What the optimising allocator works on.
//!
//! A *variable* is a set of coalesced virtual registers. A *bundle* is a part of a variable's
//! interval with the uses in it, and may be given a register. Wherever no bundle of a variable has
//! one, the variable is *spilled*: it is in its stack slot, or nowhere if it can be rematerialised.
//! A bundle begins only at a gap or at a definition, so a move can always fill it.

mod hints;
mod scan;

use rcc_ir::{IndexVec, SlotId, Span, index_type};

pub(super) use self::hints::Hints;
use super::Allocatable;
use super::coalesce::Coalescer;
use super::occupancy::Occupancy;
use super::subsets::{SubsetId, Subsets};
use super::tuples::Tuples;
use crate::Context;
use crate::analysis::{Groups, Intervals, Point, Range, Segment, Structure};
use crate::machine::{
    Bank, BankSet, Instruction, MachineFunction, Operand, Register, RegisterSet, Virtual,
};
use crate::target::{Description, Machine};

index_type!(pub(super) BundleId);

/// What allocation consults, and never changes.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub structure: &'a Structure,
    pub intervals: &'a Intervals,
    pub coalescer: &'a Coalescer,
    pub allocatable: Allocatable,
    pub machine: &'a dyn Machine,
    pub descriptions: &'static [Description],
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
            descriptions: context.target.descriptions(),
        }
    }

    #[inline]
    pub fn is_memory_bound(&self, variable: Virtual) -> bool {
        self.intervals.is_crowded && self.intervals.values[variable].is_memory_bound
    }

    /// The variable of a virtual register. A physical register stays as it is.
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
        /// The use is not just one end of a move, which a slot could serve as well.
        const NEEDS_REGISTER = 1 << 2;
        /// The use is a move on an edge, to or from a phi of another variable. It lies at the end
        /// or the head of a block.
        const ON_EDGE = 1 << 3;
    }
}

/// All that one instruction, or one move on an edge, does with a variable.
#[derive(Clone, Copy, Debug)]
pub(super) struct Use {
    pub extent: Range,
    pub frequency: f32,
    pub access: Access,
    /// The physical registers or variables with which to share a register, to save a move.
    pub hints: [Register; 2],
    /// The registers that its operands can name.
    pub subset: SubsetId,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Variable {
    /// Its only definition, if that can be rematerialised: repeated anywhere in place of a reload.
    pub remat: Option<Instruction>,
    pub slot: Option<SlotId>,
    /// The register that one of its bundles got last. Unless it is split, that is its register.
    pub register: Option<Register>,
    /// Whether it has been split or spilled, so that its place depends on the point.
    pub is_split: bool,
    /// Its whole interval, in `Bundles::ranges`.
    pub ranges: Span,
}

/// What may still be tried for a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// The bundle is a whole variable. It may evict lighter bundles.
    Fresh,
    /// The bundle takes a free register, or is split by regions.
    Splittable,
    /// The bundle is what a region left over. It is split again or spilled, and never assigned as
    /// it is.
    Remainder,
    /// The bundle has neighbouring uses in one block. It may evict lighter bundles, or is spilled.
    Cluster,
    /// The bundle is one instruction's use. It evicts whatever it must.
    Minimal,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Bundle {
    pub variable: Virtual,
    pub ranges: Span,
    pub uses: Span,
    /// How many more instructions would run if it were spilled.
    pub cost: f32,
    /// Its spill weight, which is its cost divided by its length.
    pub weight: f32,
    /// The registers that all its uses can name.
    pub subset: SubsetId,
    pub stage: Stage,
    /// How many region splits led to it.
    pub generation: u8,
    pub evictions: u8,
    pub register: Option<Register>,
}

#[derive(Default)]
pub(super) struct Bundles {
    pub variables: IndexVec<Virtual, Variable>,
    pub all: IndexVec<BundleId, Bundle>,
    pub ranges: Vec<Range>,
    /// The uses of each variable, in order. Those of the bundles that splits make are appended to
    /// its items.
    pub uses: Groups<Virtual, Use>,
    pub occupancy: Occupancy,
    pub subsets: Subsets,
    pub tuples: Tuples,
    /// The registers that cost no further save and restore.
    pub no_save_needed: RegisterSet,
    /// For each variable: the position of its latest use among those that are being added.
    latest_uses: IndexVec<Virtual, u32>,
    /// For each physical register: the point up to which the scan has reserved it.
    reserved_until: Vec<Point>,
}

impl Bundles {
    /// Makes one bundle of each variable, and reserves the fixed registers.
    pub fn build(&mut self, function: &mut MachineFunction, problem: &Problem) {
        let count = function.classes.len();
        let allocatable = problem.allocatable;
        self.variables.reset(count, Variable::default());
        self.latest_uses.reset(count, u32::MAX);
        self.reserved_until.clear();
        self.reserved_until
            .resize(allocatable.file.names.len(), Point(0));
        self.all.clear();
        self.subsets.reset();
        self.tuples.reset();
        self.ranges.clear();
        self.no_save_needed = RegisterSet::ALL - allocatable.file.callee_saved;
        self.occupancy.reset(
            problem.intervals.numbering.end(),
            allocatable.all,
            allocatable.file.partly_preserved,
        );
        for &block in problem.structure.order() {
            self.scan(function, block, problem);
        }
        self.uses.group(count);
        for (variable, segments) in problem.intervals.segments.iter() {
            if !segments.is_empty() {
                self.add_whole(variable, segments);
            }
        }
    }

    #[inline]
    fn add_whole(&mut self, variable: Virtual, segments: &[Segment]) {
        let start = self.ranges.len();
        for segment in segments {
            self.extend(start, segment.range);
        }
        let ranges = Span::new(start, self.ranges.len());
        self.variables[variable].ranges = ranges;
        // A variable with several definitions cannot be rematerialised.
        if segments.iter().any(|segment| segment.value != variable) {
            self.variables[variable].remat = None;
        }
        self.add(variable, ranges, self.uses.span(variable), Stage::Fresh, 0);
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
    ) -> BundleId {
        /// Keeps the weights of short bundles from depending much on their exact length.
        const LENGTH_BIAS: f32 = 100.0;
        let can_remat = self.variables[variable].remat.is_some();
        let cost: f32 = self.uses.items[uses.range()]
            .iter()
            .map(|used| used.cost(can_remat))
            .sum();
        let length: u32 = self.ranges[ranges.range()]
            .iter()
            .map(|range| range.len())
            .sum();
        let mut subset = SubsetId::UNCONSTRAINED;
        if self.subsets.are_in_use() {
            for used in &self.uses.items[uses.range()] {
                subset = self.subsets.intersect(subset, used.subset);
            }
        }
        let weight = if stage == Stage::Minimal {
            // It outweighs all else, except an operand that can name fewer registers.
            f32::MAX / self.subsets.registers(subset).len() as f32
        } else {
            cost / (length as f32 + LENGTH_BIAS)
        };
        self.all.push(Bundle {
            variable,
            ranges,
            uses,
            cost,
            weight,
            subset,
            stage,
            generation,
            evictions: 0,
            register: None,
        })
    }

    #[inline]
    pub fn ranges_of(&self, bundle: BundleId) -> &[Range] {
        &self.ranges[self.all[bundle].ranges.range()]
    }

    /// How many points the bundle covers.
    #[inline]
    pub fn length_of(&self, bundle: BundleId) -> u32 {
        self.ranges_of(bundle).iter().map(|range| range.len()).sum()
    }

    #[inline]
    pub fn variable_of(&self, bundle: BundleId) -> &Variable {
        &self.variables[self.all[bundle].variable]
    }

    #[inline]
    pub fn uses_of(&self, bundle: BundleId) -> &[Use] {
        &self.uses.items[self.all[bundle].uses.range()]
    }

    /// The bundle that `build` made of a variable, as long as no other has been added.
    pub fn whole(&self, variable: Virtual) -> BundleId {
        BundleId(
            self.all
                .raw
                .partition_point(|bundle| bundle.variable < variable) as u32,
        )
    }

    /// The registers of `among` that all of some uses can name.
    #[inline]
    pub fn nameable_by(&self, uses: Span, among: BankSet) -> BankSet {
        if !self.subsets.are_in_use() {
            return among;
        }
        let uses = self.uses.items[uses.range()].iter();
        uses.fold(among, |among, used| {
            among.within(self.subsets.registers(used.subset))
        })
    }

    /// The registers that a bundle of `bank` may be given.
    #[inline]
    pub fn candidates(&self, id: BundleId, bank: Bank, problem: &Problem) -> BankSet {
        problem
            .allocatable
            .of(bank)
            .within(self.subsets.registers(self.all[id].subset))
    }

    pub fn assign(&mut self, id: BundleId, register: Register) {
        let bundle = &mut self.all[id];
        bundle.register = Some(register);
        self.variables[bundle.variable].register = Some(register);
        self.no_save_needed.insert(register);
        self.occupancy
            .claim(register, &self.ranges[bundle.ranges.range()], id);
    }

    pub fn unassign(&mut self, id: BundleId) {
        let bundle = &mut self.all[id];
        if let Some(register) = bundle.register.take() {
            self.occupancy
                .release(register, &self.ranges[bundle.ranges.range()], id);
        }
    }
}

impl Use {
    /// How many more instructions run if the variable is spilled here.
    #[inline]
    pub fn cost(&self, can_remat: bool) -> f32 {
        /// What rematerialising costs, as a share of a reload.
        const REMAT_COST: f32 = 0.5;
        let reads = self.access.contains(Access::READS);
        let writes = self.access.contains(Access::WRITES);
        let count = if can_remat {
            REMAT_COST * f32::from(reads)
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
