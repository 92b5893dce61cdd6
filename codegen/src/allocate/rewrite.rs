//! Applies an allocation to the code: physical registers for virtual ones, and moves for copies,
//! ties and phis.

use rcc_ir::BlockId;

use super::arrivals::Arrivals;
use super::bundles::{Bundles, Problem, commute};
use super::editor::{Editor, Note, Place, remove_phis};
use super::moves::{Move, MoveBuffers, MoveEmitter, Source};
use super::resolve::{Locations, Resolution, Site, SitedMove};
use super::tuples::Member;
use crate::Error;
use crate::analysis::{Point, Tie};
use crate::machine::{
    Class, Instruction, MachineFunction, MachineOpcode, Operand, Redirector, Register, RegisterSet,
    Role,
};

#[derive(Default)]
pub(super) struct Rewriter {
    resolution: Resolution,
    buffers: MoveBuffers,
    arrivals: Arrivals,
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
        self.arrivals.reset(emitter.function);
        let mut walk = Walk {
            emitter,
            arrivals: &mut self.arrivals,
            locations: &self.resolution.locations,
            moves: &self.resolution.moves,
            members: &bundles.tuples.members,
        };
        problem
            .structure
            .order()
            .iter()
            .try_for_each(|&block| walk.block(block))?;
        while let Some(&SitedMove {
            site: site @ Site::Edge(source, position),
            ..
        }) = walk.moves.first()
        {
            let middle = self.redirector.split_edge(
                walk.emitter.function,
                source,
                position as usize,
                |function, to, location| problem.machine.jump(function, to, location),
            );
            let jump = walk.emitter.function.code(middle)[0];
            walk.emitter.editor.location = jump.location;
            walk.moves_up_to(site);
            walk.emitter.editor.code.push(jump);
            walk.emitter.editor.finish(walk.emitter.function, middle);
        }
        self.redirector.finish(function);
        Ok(())
    }
}

struct Walk<'a> {
    emitter: MoveEmitter<'a>,
    arrivals: &'a mut Arrivals,
    locations: &'a Locations,
    /// Those that are still to be made.
    moves: &'a [SitedMove],
    /// The members of the tuples that are still to come.
    members: &'a [Member],
}

impl Walk<'_> {
    fn block(&mut self, block: BlockId) -> Result<(), Error> {
        let numbering = &self.emitter.problem.intervals.numbering;
        self.arrivals
            .enter(self.emitter.function, block, self.emitter.problem.structure);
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
        self.arrivals
            .leave(self.emitter.function, block, &self.emitter.editor.code);
        self.emitter.editor.finish(self.emitter.function, block);
        Ok(())
    }

    #[inline]
    fn moves_up_to(&mut self, last: Site) {
        while let Some(&SitedMove { site, between, .. }) =
            self.moves.first().filter(|first| first.site <= last)
        {
            let (here, later) = self.moves.split_at(
                self.moves
                    .iter()
                    .take_while(|sited| sited.site == site)
                    .count(),
            );
            self.emitter
                .buffers
                .moves
                .extend(here.iter().map(|sited| sited.step));
            self.emitter.flush(between);
            self.moves = later;
        }
    }

    /// `None` for a variable that is at home and has no slot.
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
        let classes = [to, from]
            .into_iter()
            .filter_map(|register| Some(coalescer.class(coalescer.leader(register.as_virtual()?))));
        classes
            .min_by_key(|class| class.bytes)
            .unwrap_or_else(|| allocatable.file.class_of(to))
    }

    fn copy(&mut self, to: Register, from: Register, gap: Point) {
        if let Some(place) = self.place(to, gap.def())
            && self
                .arrivals
                .is_needed(to, from, self.emitter.function, &self.emitter.editor.code)
        {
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

    #[inline]
    fn instruction(&mut self, instruction: Instruction, gap: Point) -> Result<(), Error> {
        if instruction.opcode == MachineOpcode::UNDEFINED {
            return Ok(());
        }
        let machine = self.emitter.problem.machine;
        if let Some(Tie {
            used,
            defined,
            alternative: Some(other),
            ..
        }) = Tie::of(
            self.emitter.function,
            instruction,
            self.emitter.problem.descriptions,
        ) {
            let wanted = self.place(defined, gap.def());
            if matches!(wanted, Some(Place::Register(_)))
                && self.place(used, gap) != wanted
                && self.place(other, gap) == wanted
            {
                commute(self.emitter.function, instruction);
            }
        }
        let mut folded = None;
        for (position, pooled) in instruction.operands.range().enumerate() {
            let Operand::Register(register, role) = self.emitter.function.operands[pooled] else {
                continue;
            };
            let place = match role {
                Role::Tied(partner) => self.tie(instruction, register, partner.into(), gap),
                _ => self.place(register, if role.is_def() { gap.def() } else { gap }),
            };
            match place {
                Some(Place::Register(register)) => {
                    self.emitter.function.operands[pooled].set_register(register)
                }
                Some(Place::Slot(slot)) => folded = folded.or(Some((position, slot))),
                // This is the recipe of a variable that is at home here.
                None => return Ok(()),
            }
        }
        let Some((position, slot)) = folded else {
            self.emitter.editor.code.push(instruction);
            return Ok(());
        };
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

    /// Brings `used` to the place of the definition at `partner`, and returns that.
    fn tie(
        &mut self,
        instruction: Instruction,
        used: Register,
        partner: usize,
        gap: Point,
    ) -> Option<Place> {
        let defined = self.emitter.function.operands(instruction)[partner].register()?;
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
