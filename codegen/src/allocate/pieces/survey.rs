//! Reads the code for the uses of each variable, and for the physical registers that it names or
//! destroys.

use rcc_ir::BlockId;

use super::{Access, Pieces, Problem, Use, commute};
use crate::analysis::{Incoming, Point, Range, Tie};
use crate::machine::{Instruction, MachineFunction, Operand, Register, RegisterSet, Role, Virtual};

/// A register that the allocator does not track, standing for none.
const NO_PARTNER: Register = Register(u8::MAX as u32);

impl Pieces {
    pub(super) fn survey(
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
                self.survey_edge(function, edge, Access::WRITES, range.start, problem);
            }
        }
        for (gap, position) in numbering
            .gaps(block)
            .zip(function.blocks[block].instructions.range())
        {
            let instruction = function.instructions[position];
            let tie = commute_to_match(function, instruction, problem);
            if self.survey_instruction(function, instruction, gap, tie, frequency, problem) {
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
        for (&phi, &argument) in function
            .phis(successor.target)
            .iter()
            .zip(function.arguments(successor))
        {
            let to = problem.coalescer.leader(phi);
            let from = problem.coalescer.leader(argument);
            if to != from && !problem.intervals.values[argument].is_undefined {
                let (variable, partner) = if access == Access::READS {
                    (from, to)
                } else {
                    (to, from)
                };
                let frequency = problem.structure.edge_frequency(function, edge);
                let partners = [partner.into(), NO_PARTNER];
                self.uses.add(
                    variable,
                    Use {
                        extent: Range::at(point),
                        frequency,
                        access: access | Access::ON_EDGE,
                        partners,
                    },
                );
            }
        }
    }

    /// A register that is read is reserved since its definition, or since `head`, the start of the
    /// block.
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
                            &mut self.reserved_until[register.0 as usize],
                            gap,
                        ));
                    }
                    self.occupancy.fix(register, extent);
                }
                _ => {}
            }
        }
        defined
            .iter()
            .for_each(|register| self.reserved_until[register.0 as usize] = gap.def());
    }

    /// Notes the uses of variables. Returns whether there may be physical registers to reserve.
    fn survey_instruction(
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
        let mut has_physical = false;
        for (position, operand) in function.operands(instruction).iter().enumerate() {
            let Some((value, role)) = operand.as_virtual() else {
                has_physical |= matches!(operand, Operand::Register(..) | Operand::Clobbers(_));
                continue;
            };
            let variable = problem.coalescer.leader(value);
            let mut access = if role.is_def() {
                Access::WRITES
            } else {
                Access::READS
            };
            let mut partners = [NO_PARTNER; 2];
            let mut is_move = copy.is_some();
            if let Some((to, from)) = copy {
                partners[0] = if role.is_def() { from } else { to };
            } else if let Some(tie) =
                tie.filter(|tie| problem.joined(tie.used) != problem.joined(tie.defined))
            {
                if tie.defined == value.into() {
                    partners = [tie.used, tie.alternative.unwrap_or(NO_PARTNER)]
                        .map(|other| problem.joined(other));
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
                Use {
                    extent: Tie::extent(tie, gap, position, value.into(), role),
                    frequency,
                    access,
                    partners,
                },
            );
        }
        has_physical
    }

    #[inline]
    fn note(&mut self, variable: Virtual, used: Use) {
        match self.uses.added.get_mut(self.latest_uses[variable] as usize) {
            Some((_, same)) if same.extent.start.gap() == used.extent.start.gap() => {
                same.extent = Range::new(
                    same.extent.start.min(used.extent.start),
                    same.extent.end.max(used.extent.end),
                );
                same.access |= used.access;
            }
            _ => {
                self.latest_uses[variable] = self.uses.added.len() as u32;
                self.uses.add(variable, used);
            }
        }
    }
}

/// Commutes `instruction` if its other operand was joined with its definition. Returns its tie.
fn commute_to_match(
    function: &mut MachineFunction,
    instruction: Instruction,
    problem: &Problem,
) -> Option<Tie> {
    let tie = Tie::of(function, instruction, problem.machine.descriptions())?;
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
