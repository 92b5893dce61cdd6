//! Applies an allocation to the code: physical registers for virtual ones, and moves for copies,
//! ties and phis.

use rcc_ir::BlockId;

use super::bundles::{Bundles, Problem, commute};
use super::editor::{Editor, Note, copy_class, remove_phis};
use super::locations::Locations;
use super::moves::{Move, MoveBuffers, MoveEmitter, Source};
use super::redundant::RedundantMoves;
use super::resolve::{Resolution, Site, SitedMove};
use super::tuples::Member;
use crate::Error;
use crate::analysis::{Point, Tie};
use crate::machine::{
    Class, Instruction, MachineFunction, MachineOpcode, Operand, Place, Redirector, Register,
    RegisterSet, Role,
};

#[derive(Default)]
pub(super) struct Rewriter {
    resolution: Resolution,
    buffers: MoveBuffers,
    redundant: RedundantMoves,
    redirector: Redirector,
}

impl Rewriter {
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        bundles: &Bundles,
        problem: &Problem,
        editor: &mut Editor,
    ) -> Result<(), Error> {
        self.resolution.compute(function, bundles, problem);
        self.buffers.cycle_slot = None;
        self.buffers.borrow_slot = None;
        self.resolution.report_phis(function, bundles, problem);
        remove_phis(function);
        let emitter = MoveEmitter {
            function,
            editor,
            buffers: &mut self.buffers,
            bundles,
            problem,
        };

        let mut walk = Walk {
            emitter,

            locations: &self.resolution.locations,
            moves: &self.resolution.moves,
            members: &bundles.tuples.members,
        };
        for &block in problem.structure.order() {
            walk.block(block)?;
        }
        walk.split_critical_edges(&mut self.redirector);
        self.redirector.finish(function);
        self.redundant.run(function, problem, editor);
        Ok(())
    }
}

struct Walk<'a> {
    emitter: MoveEmitter<'a>,

    locations: &'a Locations,
    /// The moves that are still to be made.
    moves: &'a [SitedMove],
    /// The members of the tuples that are still to come.
    members: &'a [Member],
}

impl Walk<'_> {
    fn block(&mut self, block: BlockId) -> Result<(), Error> {
        let numbering = &self.emitter.problem.intervals.numbering;

        for (gap, position) in numbering
            .gaps(block)
            .zip(self.emitter.function.blocks[block].instructions.range())
        {
            let instruction = self.emitter.function.instructions[position];
            self.emitter.editor.location = instruction.location;
            self.moves_up_to(Site::Before(gap.early()));
            match self.emitter.function.as_copy(instruction) {
                Some((to, from)) => self.copy(to, from, gap),
                None if self
                    .members
                    .first()
                    .is_some_and(|member| member.extent.start.gap() == gap) =>
                {
                    self.instruction_with_tuples(instruction, gap)?
                }
                None => self.instruction(instruction, gap)?,
            }
        }
        self.moves_up_to(Site::Before(numbering.range(block).end.previous()));

        self.emitter.editor.finish(self.emitter.function, block);
        Ok(())
    }

    /// Makes the moves that are left, each group in a new block on its edge.
    fn split_critical_edges(&mut self, redirector: &mut Redirector) {
        let machine = self.emitter.problem.machine;
        while let Some(site @ Site::Edge(source, position)) =
            self.moves.first().map(|first| first.site)
        {
            let make_jump = |function: &mut _, to, location| machine.jump(function, to, location);
            let middle =
                redirector.split_edge(self.emitter.function, source, position as usize, make_jump);
            let jump = self.emitter.function.code(middle)[0];
            self.emitter.editor.location = jump.location;
            self.moves_up_to(site);
            self.emitter.editor.code.push(jump);
            self.emitter.editor.finish(self.emitter.function, middle);
        }
    }

    /// Makes the moves of all sites up to `last`.
    #[inline(always)]
    fn moves_up_to(&mut self, last: Site) {
        if self.moves.first().is_some_and(|first| first.site <= last) {
            self.make_moves(last);
        }
    }

    fn make_moves(&mut self, last: Site) {
        while let Some(&SitedMove { site, between, .. }) =
            self.moves.first().filter(|first| first.site <= last)
        {
            let count = self
                .moves
                .iter()
                .take_while(|sited| sited.site == site)
                .count();
            let (here, later) = self.moves.split_at(count);
            self.emitter
                .buffers
                .moves
                .extend(here.iter().map(|sited| sited.step));
            self.emitter.flush(between);
            self.moves = later;
        }
    }

    /// Gives nothing where a variable that is rematerialised has no register.
    #[inline]
    fn place(&self, register: Register, point: Point) -> Option<Place> {
        let Some(register) = register.as_virtual() else {
            return Some(Place::Register(register));
        };
        self.locations.place(
            self.emitter.bundles,
            self.emitter.problem.coalescer.leader(register),
            point,
        )
    }

    #[inline]
    fn source(&self, register: Register, point: Point) -> Source {
        let Some(register) = register.as_virtual() else {
            return Source::Place(Place::Register(register));
        };
        self.locations.source(
            self.emitter.bundles,
            self.emitter.problem.coalescer.leader(register),
            point,
        )
    }

    /// The class in which to move between two registers: that of the narrower variable, or a whole
    /// register.
    fn class(&self, to: Register, from: Register) -> Class {
        let Problem {
            coalescer,
            allocatable,
            ..
        } = self.emitter.problem;
        let class_of = |value| coalescer.class(coalescer.leader(value));
        copy_class(allocatable.file, to, from, class_of)
    }

    fn copy(&mut self, to: Register, from: Register, gap: Point) {
        if let Some(place) = self.place(to, gap.def()) {
            let step = Move {
                to: place,
                from: self.source(from, gap),
                class: self.class(to, from),
            };
            self.emitter
                .make(step, [gap, gap.def()], RegisterSet::EMPTY);
        }
    }

    /// Moves the members that live elsewhere into their tuples before the instruction, and out of
    /// them after it.
    #[cold]
    fn instruction_with_tuples(
        &mut self,
        instruction: Instruction,
        gap: Point,
    ) -> Result<(), Error> {
        let count = self
            .members
            .partition_point(|member| member.extent.start < gap.next_gap());
        let (members, later) = self.members.split_at(count);
        self.members = later;
        let problem = self.emitter.problem;
        let register_of = |member: &Member| member.register.expect("every tuple has been placed");
        for member in members {
            let register = register_of(member);
            self.emitter.function.operands[member.operand as usize].set_register(register);
            if !member.is_def {
                let from = self.source(member.variable.into(), gap);
                self.emitter
                    .fill(register, from, problem.coalescer.class(member.variable));
            }
        }
        self.instruction(instruction, gap)?;
        for member in members.iter().filter(|member| member.is_def) {
            let is_live = problem
                .intervals
                .value_at(member.variable, gap.next_gap())
                .is_some();
            if is_live && let Some(to) = self.place(member.variable.into(), gap.def()) {
                let step = Move {
                    to,
                    from: Source::Place(Place::Register(register_of(member))),
                    class: problem.coalescer.class(member.variable),
                };
                self.emitter.make(step, [gap.def(); 2], RegisterSet::EMPTY);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn instruction(&mut self, instruction: Instruction, gap: Point) -> Result<(), Error> {
        if instruction.opcode == MachineOpcode::UNDEFINED {
            return Ok(());
        }
        self.commute_if_better(instruction, gap);
        let mut folded = None;
        for (position, pooled) in instruction.operands.range().enumerate() {
            let Operand::Register(register, role) = self.emitter.function.operands[pooled] else {
                continue;
            };
            let place = match role {
                Role::Tied(definition) => self.tie(instruction, register, definition.into(), gap),
                _ => self.place(register, if role.is_def() { gap.def() } else { gap }),
            };
            match place {
                Some(Place::Register(register)) => {
                    self.emitter.function.operands[pooled].set_register(register)
                }
                Some(Place::Slot(slot)) => folded = folded.or(Some((position, slot))),
                // This defines a variable that is rematerialised, and that has no register here.
                None => return Ok(()),
            }
        }
        let Some((position, slot)) = folded else {
            self.emitter.editor.code.push(instruction);
            return Ok(());
        };
        let machine = self.emitter.problem.machine;
        let folded = machine.fold_slot(self.emitter.function, instruction, position, slot);
        let folded = folded.ok_or_else(|| {
            Error("the target withdrew a stack operand that it had offered".to_owned())
        })?;
        self.emitter.editor.add(
            folded,
            Note::Fold {
                original: instruction,
                position,
                slot,
            },
        );
        Ok(())
    }

    /// Saves the copy of a tie: `r0 = ADD r1(tied), r0  =>  r0 = ADD r0(tied), r1`.
    #[inline(always)]
    fn commute_if_better(&mut self, instruction: Instruction, gap: Point) {
        if let Some(tie) = Tie::of(
            self.emitter.function,
            instruction,
            self.emitter.problem.descriptions,
        ) && let Some(alternative) = tie.alternative
            && let wanted @ Some(Place::Register(_)) = self.place(tie.defined, gap.def())
            && self.place(tie.used, gap) != wanted
            && self.place(alternative, gap) == wanted
        {
            commute(self.emitter.function, instruction);
        }
    }

    /// Brings `used` to the place of the definition at `definition`, and returns that place.
    fn tie(
        &mut self,
        instruction: Instruction,
        used: Register,
        definition: usize,
        gap: Point,
    ) -> Option<Place> {
        let defined = self.emitter.function.operands(instruction)[definition].register()?;
        let place = self.place(defined, gap.def())?;
        let from = self.source(used, gap);
        if let Place::Register(to) = place
            && from != Source::Place(place)
        {
            self.emitter.fill(to, from, self.class(defined, used));
        }
        Some(place)
    }
}
