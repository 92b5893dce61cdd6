//! What the optimising allocator works on.
//!
//! A *variable* is a set of coalesced registers. A *piece* is a part of a variable's interval with the uses in it, and
//! may be given a register. Wherever no piece of a variable has one, the variable is at *home*: in its stack slot, or
//! nowhere if it can be computed again. A piece begins only at a gap or at a definition, so a move can always fill it.

use rcc_ir::{BlockId, IndexVec, SlotId, Span, index_type};

use super::Palette;
use super::coalesce::Coalescer;
use super::occupancy::Occupancy;
use crate::Context;
use crate::analysis::{Groups, Incoming, Intervals, Point, Range, Structure, Tie};
use crate::machine::{Instruction, MachineFunction, Operand, Register, RegisterSet, Role, Virtual};
use crate::target::Machine;

index_type!(pub(super) PieceId);

/// What allocation consults, and never changes.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub structure: &'a Structure,
    pub intervals: &'a Intervals,
    pub coalescer: &'a Coalescer,
    pub palette: Palette,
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
        Self { structure, intervals, coalescer, palette: Palette::new(function, context), machine: context.target }
    }

    /// The variable of a virtual register; a physical one stays as it is.
    #[inline]
    pub fn joined(&self, register: Register) -> Register {
        register.as_virtual().map_or(register, |register| self.coalescer.leader(register).into())
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Access: u8 {
        const READS = 1;
        const WRITES = 1 << 1;
        /// Not just an end of a move, which could as well be at home.
        const NEEDS_REGISTER = 1 << 2;
        /// A move on an edge, to or from a phi of another variable. It lies at the end or the head of a block.
        const ON_EDGE = 1 << 3;
    }
}

/// A register that the allocator does not track, standing for none.
const NO_PARTNER: Register = Register(127);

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
}

impl Pieces {
    /// Makes one piece of each variable, and reserves the fixed registers.
    pub fn build(&mut self, function: &mut MachineFunction, problem: &Problem) {
        let (count, palette) = (function.classes.len(), problem.palette);
        self.variables.reset(count, Variable::default());
        self.latest_uses.reset(count, u32::MAX);
        self.all.clear();
        self.ranges.clear();
        self.paid = !palette.file.callee_saved;
        self.occupancy.reset(problem.intervals.numbering.end(), palette.all(), palette.file.partly_preserved);
        problem.structure.order().iter().for_each(|&block| self.survey(function, block, problem));
        self.uses.group(count);
        for (variable, segments) in problem.intervals.segments.iter().filter(|(_, segments)| !segments.is_empty()) {
            let start = self.ranges.len();
            segments.iter().for_each(|segment| self.extend(start, segment.range));
            let ranges = Span::new(start, self.ranges.len());
            self.variables[variable].ranges = ranges;
            if segments.iter().any(|segment| segment.value != variable) {
                self.variables[variable].recipe = None;
            }
            self.add(variable, ranges, self.uses.span(variable), Stage::Fresh, 0);
        }
    }

    /// Appends `range` to the ranges from `first` on. The hole between an instruction's use and definition is closed.
    #[inline]
    pub fn extend(&mut self, first: usize, range: Range) {
        match self.ranges[first..].last_mut() {
            Some(last) if last.end == range.start || (last.end == range.start.clobber() && last.end < range.start) => {
                last.end = range.end
            }
            _ => self.ranges.push(range),
        }
    }

    pub fn add(&mut self, variable: Virtual, ranges: Span, uses: Span, stage: Stage, generation: u8) -> PieceId {
        /// Keeps the weights of short pieces from depending much on their exact length.
        const LENGTH_BIAS: f32 = 100.0;
        let has_recipe = self.variables[variable].recipe.is_some();
        let cost: f32 = self.uses.items[uses.range()].iter().map(|used| used.cost(has_recipe)).sum();
        let length: u32 = self.ranges[ranges.range()].iter().map(|range| range.len()).sum();
        let weight = if stage == Stage::Minimal { f32::INFINITY } else { cost / (length as f32 + LENGTH_BIAS) };
        self.all.push(Piece { variable, ranges, uses, cost, weight, stage, generation, evictions: 0, register: None })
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
        self.occupancy.claim(register, &self.ranges[piece.ranges.range()], id);
    }

    pub fn unassign(&mut self, id: PieceId) {
        let piece = &mut self.all[id];
        if let Some(register) = piece.register.take() {
            self.occupancy.release(register, &self.ranges[piece.ranges.range()], id);
        }
    }

    fn survey(&mut self, function: &mut MachineFunction, block: BlockId, problem: &Problem) {
        let (structure, numbering) = (problem.structure, &problem.intervals.numbering);
        let range = numbering.range(block);
        if !function.phis(block).is_empty() {
            for &edge in structure.incoming(block) {
                self.survey_edge(function, edge, Access::WRITES, range.start, problem);
            }
        }
        let mut written = [range.start; 64];
        for position in 0..function.code(block).len() {
            let (gap, instruction) = (numbering.point(block, position), function.code(block)[position]);
            let tie = commute_to_match(function, instruction, problem);
            self.reserve(function, instruction, gap, tie, &mut written, problem.palette.all());
            self.survey_instruction(function, instruction, gap, tie, structure.frequencies[block], problem);
        }
        for position in 0..function.blocks[block].successors.len() as u32 {
            let edge = Incoming { source: block, position };
            self.survey_edge(function, edge, Access::READS, range.end.previous(), problem);
        }
    }

    /// Notes the sources or the destinations of the moves that the phis need on `edge`.
    fn survey_edge(
        &mut self,
        function: &MachineFunction,
        edge: Incoming,
        access: Access,
        point: Point,
        problem: &Problem,
    ) {
        let successor = edge.edge(function);
        for (&phi, &argument) in function.phis(successor.target).iter().zip(function.arguments(successor)) {
            let (to, from) = (problem.coalescer.leader(phi), problem.coalescer.leader(argument));
            if to != from && !problem.intervals.values[argument].is_undefined {
                let (variable, partner) = if access == Access::READS { (from, to) } else { (to, from) };
                let frequency = problem.structure.edge_frequency(function, edge);
                let partners = [partner.into(), NO_PARTNER];
                self.uses.add(
                    variable,
                    Use { extent: Range::at(point), frequency, access: access | Access::ON_EDGE, partners },
                );
            }
        }
    }

    /// `written` has the point up to which each physical register is reserved.
    fn reserve(
        &mut self,
        function: &MachineFunction,
        instruction: Instruction,
        gap: Point,
        tie: Option<Tie>,
        written: &mut [Point; 64],
        allocatable: RegisterSet,
    ) {
        let mut defined = RegisterSet::EMPTY;
        for (position, &operand) in function.operands(instruction).iter().enumerate() {
            match operand {
                Operand::Clobbers(registers) => self.occupancy.clobber(registers & allocatable, gap.clobber()),
                Operand::Register(register, role) if allocatable.contains(register) => {
                    let mut extent = Tie::extent(tie, gap, position, register, role);
                    if role.is_def() {
                        defined.insert(register);
                    } else {
                        extent.start = std::mem::replace(&mut written[register.0 as usize], gap);
                    }
                    self.occupancy.fix(register, extent);
                }
                _ => {}
            }
        }
        defined.iter().for_each(|register| written[register.0 as usize] = gap.def());
    }

    fn survey_instruction(
        &mut self,
        function: &MachineFunction,
        instruction: Instruction,
        gap: Point,
        tie: Option<Tie>,
        frequency: f32,
        problem: &Problem,
    ) {
        let copy = function.as_copy(instruction).map(|(to, from)| (problem.joined(to), problem.joined(from)));
        if copy.is_some_and(|(to, from)| to == from) {
            return;
        }
        for (position, operand) in function.operands(instruction).iter().enumerate() {
            let Some((value, role)) = operand.as_virtual() else { continue };
            let variable = problem.coalescer.leader(value);
            let mut access = if role.is_def() { Access::WRITES } else { Access::READS };
            let mut partners = [NO_PARTNER; 2];
            let mut is_move = copy.is_some();
            if let Some((to, from)) = copy {
                partners[0] = if role.is_def() { from } else { to };
            } else if let Some(tie) = tie.filter(|tie| problem.joined(tie.used) != problem.joined(tie.defined)) {
                if tie.defined == value.into() {
                    partners = [tie.used, tie.alternative.unwrap_or(NO_PARTNER)].map(|other| problem.joined(other));
                } else if position == tie.position || (position == 2 && tie.alternative.is_some()) {
                    partners[0] = problem.joined(tie.defined);
                    is_move = tie.alternative.is_none();
                }
            } else if role == Role::Def && function.is_rematerializable(instruction) {
                self.variables[value].recipe = Some(instruction);
            }
            access.set(Access::NEEDS_REGISTER, !is_move);
            self.note(
                variable,
                Use { extent: Tie::extent(tie, gap, position, value.into(), role), frequency, access, partners },
            );
        }
    }

    #[inline]
    fn note(&mut self, variable: Virtual, used: Use) {
        match self.uses.added.get_mut(self.latest_uses[variable] as usize) {
            Some((_, same)) if same.extent.start.gap() == used.extent.start.gap() => {
                same.extent =
                    Range::new(same.extent.start.min(used.extent.start), same.extent.end.max(used.extent.end));
                same.access |= used.access;
            }
            _ => {
                self.latest_uses[variable] = self.uses.added.len() as u32;
                self.uses.add(variable, used);
            }
        }
    }
}

impl Use {
    /// How many more instructions run if the variable is at home here.
    #[inline]
    pub fn cost(&self, has_recipe: bool) -> f32 {
        let (reads, writes) = (self.access.contains(Access::READS), self.access.contains(Access::WRITES));
        let count = if has_recipe { 0.5 * f32::from(reads) } else { f32::from(reads) + f32::from(writes) };
        count * self.frequency
    }
}

/// Exchanges operands 1 and 2, which keep their roles.
pub(super) fn commute(function: &mut MachineFunction, instruction: Instruction) {
    if let [_, Operand::Register(first, _), Operand::Register(second, _), ..] = function.operands_mut(instruction) {
        std::mem::swap(first, second);
    }
}

/// Commutes `instruction` if its other operand was joined with its definition. Returns its tie.
fn commute_to_match(function: &mut MachineFunction, instruction: Instruction, problem: &Problem) -> Option<Tie> {
    let tie = Tie::of(function, instruction, problem.machine.descriptions())?;
    match tie.alternative {
        Some(other) if problem.joined(other) == problem.joined(tie.defined) => {
            commute(function, instruction);
            Some(Tie { used: other, alternative: Some(tie.used), ..tie })
        }
        _ => Some(tie),
    }
}
