//! Reads the code for the uses of each variable, and for the physical registers that it names or
//! destroys.

use rcc_ir::BlockId;

use super::{Access, Bundles, Problem, Use, commute};
use crate::allocate::subsets::SubsetId;
use crate::allocate::tuples::Member;
use crate::analysis::{Incoming, Point, Range, Tie};
use crate::machine::{
    Constraint, Instruction, MachineFunction, Operand, Register, RegisterSet, Role, Virtual,
};

/// Stands for the lack of a hint. It is a register that the allocator does not track.
const NO_HINT: Register = Register(u8::MAX as u32);

impl Bundles {
    pub(super) fn scan(
        &mut self,
        function: &mut MachineFunction,
        block: BlockId,
        problem: &Problem,
    ) {
        let structure = problem.structure;
        let numbering = &problem.intervals.numbering;
        let range = numbering.range(block);
        let frequency = structure.frequencies[block];
        if !function.phis(block).is_empty() {
            for &edge in structure.incoming(block) {
                self.scan_edge(function, edge, Access::WRITES, range.start, problem);
            }
        }
        for (gap, position) in numbering
            .gaps(block)
            .zip(function.blocks[block].instructions.range())
        {
            let instruction = function.instructions[position];
            let tie = commute_to_match(function, instruction, problem);
            if self.scan_instruction(function, instruction, gap, tie, frequency, problem) {
                self.reserve(
                    function,
                    instruction,
                    gap,
                    tie,
                    range.start,
                    problem.allocatable.all,
                );
            }
        }
        for position in 0..function.blocks[block].successors.len() as u32 {
            let edge = Incoming {
                source: block,
                position,
            };
            self.scan_edge(function, edge, Access::READS, range.end.previous(), problem);
        }
    }

    /// Notes the sources or the destinations of the moves that the phis need on `edge`.
    fn scan_edge(
        &mut self,
        function: &MachineFunction,
        edge: Incoming,
        access: Access,
        point: Point,
        problem: &Problem,
    ) {
        let successor = edge.edge(function);
        for (&phi, &argument) in function
            .phis(successor.target)
            .iter()
            .zip(function.arguments(successor))
        {
            let to = problem.coalescer.leader(phi);
            let from = problem.coalescer.leader(argument);
            if to != from && !problem.intervals.values[argument].is_undefined {
                let (variable, other) = if access == Access::READS {
                    (from, to)
                } else {
                    (to, from)
                };
                let frequency = problem.structure.edge_frequency(function, edge);
                let hints = [other.into(), NO_HINT];
                self.uses.add(
                    variable,
                    Use {
                        extent: Range::at(point),
                        frequency,
                        access: access | Access::ON_EDGE,
                        hints,
                        subset: SubsetId::UNCONSTRAINED,
                    },
                );
            }
        }
    }

    /// Reserves the physical registers that the instruction names or destroys. One that it reads is
    /// reserved from its definition on, or from `head`, the start of the block.
    fn reserve(
        &mut self,
        function: &MachineFunction,
        instruction: Instruction,
        gap: Point,
        tie: Option<Tie>,
        head: Point,
        allocatable: RegisterSet,
    ) {
        let mut defined = RegisterSet::EMPTY;
        for (position, &operand) in function.operands(instruction).iter().enumerate() {
            match operand {
                Operand::Clobbers(set) => self
                    .occupancy
                    .clobber(function.clobber_sets[set] & allocatable, gap.clobber()),
                Operand::Register(register, role) if allocatable.contains(register) => {
                    let mut extent = Tie::extent(tie, gap, position, register, role);
                    if role.is_def() {
                        defined.insert(register);
                    } else {
                        extent.start = head.max(std::mem::replace(
                            &mut self.reserved_until[register.unit()],
                            gap,
                        ));
                    }
                    self.occupancy.fix(register, extent);
                }
                _ => {}
            }
        }
        for register in defined.iter() {
            self.reserved_until[register.unit()] = gap.def();
        }
    }

    /// Notes the uses of variables. Returns whether there may be physical registers to reserve.
    fn scan_instruction(
        &mut self,
        function: &MachineFunction,
        instruction: Instruction,
        gap: Point,
        tie: Option<Tie>,
        frequency: f32,
        problem: &Problem,
    ) -> bool {
        let copy = function
            .as_copy(instruction)
            .map(|(to, from)| (problem.joined(to), problem.joined(from)));
        if let Some((to, _)) = copy.filter(|(to, from)| to == from) {
            return to.is_tracked_physical();
        }
        let constraints = problem.descriptions[usize::from(instruction.opcode.0)].constraints;
        let mut has_physical = false;
        for (position, operand) in function.operands(instruction).iter().enumerate() {
            let Some((value, role)) = operand.as_virtual() else {
                has_physical |= matches!(operand, Operand::Register(..) | Operand::Clobbers(_));
                continue;
            };
            let mut used = Use {
                extent: Tie::extent(tie, gap, position, value.into(), role),
                frequency,
                access: Access::NEEDS_REGISTER
                    | if role.is_def() {
                        Access::WRITES
                    } else {
                        Access::READS
                    },
                hints: [NO_HINT; 2],
                subset: SubsetId::UNCONSTRAINED,
            };
            if let Some((to, from)) = copy {
                used.hints[0] = if role.is_def() { from } else { to };
                used.access.remove(Access::NEEDS_REGISTER);
            } else if let Some(tie) =
                tie.filter(|tie| problem.joined(tie.used) != problem.joined(tie.defined))
            {
                hint_across_tie(&mut used, tie, value, position, problem);
            } else if role == Role::Def
                && constraints.is_empty()
                && function.is_rematerializable(instruction)
            {
                self.variables[value].remat = Some(instruction);
            }
            if !constraints.is_empty() {
                self.constrain(&mut used, constraints, position, role);
            }
            self.note(problem.coalescer.leader(value), used);
        }
        if !constraints.is_empty() {
            self.add_tuples(function, instruction, gap, tie, frequency, problem);
        }
        has_physical
    }

    /// Applies the constraint that governs the operand at `position`, if there is one.
    #[cold]
    fn constrain(
        &mut self,
        used: &mut Use,
        constraints: &[Constraint],
        position: usize,
        role: Role,
    ) {
        let governs = |constraint: &&Constraint| constraint.offset_of(position, role).is_some();
        match constraints.iter().find(governs) {
            // The tuple has a register for the operand, and a move can reach that from anywhere.
            Some(constraint) if constraint.is_tuple() => used.access.remove(Access::NEEDS_REGISTER),
            // A tied use is moved to the register of its definition.
            Some(_) if matches!(role, Role::Tied(_)) => {}
            Some(constraint) => used.subset = self.subsets.intern(constraint.among),
            None => {}
        }
    }

    #[cold]
    fn add_tuples(
        &mut self,
        function: &MachineFunction,
        instruction: Instruction,
        gap: Point,
        tie: Option<Tie>,
        frequency: f32,
        problem: &Problem,
    ) {
        let constraints = problem.descriptions[usize::from(instruction.opcode.0)].constraints;
        for constraint in constraints
            .iter()
            .filter(|constraint| constraint.is_tuple())
        {
            let member = |(position, operand): (usize, &Operand)| {
                let (value, role) = operand.as_virtual()?;
                Some(Member {
                    variable: problem.coalescer.leader(value),
                    operand: instruction.operands.start + position as u32,
                    is_def: role.is_def(),
                    extent: Tie::extent(tie, gap, position, value.into(), role),
                    offset: constraint.offset_of(position, role)? as u8,
                    register: None,
                })
            };
            let operands = function.operands(instruction).iter().enumerate();
            self.tuples.add(
                constraint,
                constraints,
                operands.filter_map(member),
                frequency,
            );
        }
    }

    /// Adds a use, or merges it with the one that the same instruction has already.
    #[inline]
    fn note(&mut self, variable: Virtual, used: Use) {
        match self.uses.added.get_mut(self.latest_uses[variable] as usize) {
            Some((_, same)) if same.extent.start.gap() == used.extent.start.gap() => {
                same.extent = Range::new(
                    same.extent.start.min(used.extent.start),
                    same.extent.end.max(used.extent.end),
                );
                same.access |= used.access;
                same.subset = self.subsets.intersect(same.subset, used.subset);
            }
            _ => {
                self.latest_uses[variable] = self.uses.added.len() as u32;
                self.uses.add(variable, used);
            }
        }
    }
}

/// Lets the operand at `position` prefer the register on the other side of a tie that the coalescer
/// has not joined.
#[inline]
fn hint_across_tie(used: &mut Use, tie: Tie, value: Virtual, position: usize, problem: &Problem) {
    if tie.defined == value.into() {
        let inputs = [tie.used, tie.alternative.unwrap_or(NO_HINT)];
        used.hints = inputs.map(|input| problem.joined(input));
    } else if position == tie.position || (position == 2 && tie.alternative.is_some()) {
        used.hints[0] = problem.joined(tie.defined);
        used.access
            .set(Access::NEEDS_REGISTER, tie.alternative.is_some());
    }
}

/// Commutes `instruction` if its other operand was joined with its definition. Returns its tie.
fn commute_to_match(
    function: &mut MachineFunction,
    instruction: Instruction,
    problem: &Problem,
) -> Option<Tie> {
    let tie = Tie::of(function, instruction, problem.descriptions)?;
    match tie.alternative {
        Some(other) if problem.joined(other) == problem.joined(tie.defined) => {
            commute(function, instruction);
            Some(Tie {
                used: other,
                alternative: Some(tie.used),
                ..tie
            })
        }
        _ => Some(tie),
    }
}
