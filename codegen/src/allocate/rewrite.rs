//! Applies an allocation to the code: physical registers for virtual ones, and moves for copies,
//! ties and phis.

use rcc_ir::BlockId;

use super::arrivals::Arrivals;
use super::editor::{Editor, Note, Place, remove_phis};
use super::moves::{Move, MoveBuffers, Mover, Source};
use super::pieces::{Pieces, Problem, commute};
use super::resolve::{Locations, Resolution, Site, SitedMove};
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
        pieces: &Pieces,
        problem: &Problem,
        editor: &mut Editor,
    ) -> Result<(), Error> {
        self.resolution.compute(function, pieces, problem);
        self.buffers.cycle_slot = None;
        self.buffers.borrow_slot = None;
        self.resolution.report_phis(function, pieces, problem);
        remove_phis(function);
        let mover = Mover {
            function,
            editor,
            buffers: &mut self.buffers,
            pieces,
            problem,
        };
        self.arrivals.reset(mover.function);
        let mut walk = Walk {
            mover,
            arrivals: &mut self.arrivals,
            locations: &self.resolution.locations,
            moves: &self.resolution.moves,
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
                walk.mover.function,
                source,
                position as usize,
                |function, to, location| problem.machine.jump(function, to, location),
            );
            let jump = walk.mover.function.code(middle)[0];
            walk.mover.editor.location = jump.location;
            walk.moves_up_to(site);
            walk.mover.editor.code.push(jump);
            walk.mover.editor.finish(walk.mover.function, middle);
        }
        self.redirector.finish(function);
        Ok(())
    }
}

struct Walk<'a> {
    mover: Mover<'a>,
    arrivals: &'a mut Arrivals,
    locations: &'a Locations,
    /// Those that are still to be made.
    moves: &'a [SitedMove],
}

impl Walk<'_> {
    fn block(&mut self, block: BlockId) -> Result<(), Error> {
        let numbering = &self.mover.problem.intervals.numbering;
        self.arrivals
            .enter(self.mover.function, block, self.mover.problem.structure);
        for (gap, position) in numbering
            .gaps(block)
            .zip(self.mover.function.blocks[block].instructions.range())
        {
            let instruction = self.mover.function.instructions[position];
            self.mover.editor.location = instruction.location;
            self.moves_up_to(Site::Before(gap.early()));
            match self.mover.function.as_copy(instruction) {
                Some((to, from)) => self.copy(to, from, gap),
                None => self.instruction(instruction, gap)?,
            }
        }
        self.moves_up_to(Site::Before(numbering.range(block).end.previous()));
        self.arrivals
            .leave(self.mover.function, block, &self.mover.editor.code);
        self.mover.editor.finish(self.mover.function, block);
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
            self.mover
                .buffers
                .moves
                .extend(here.iter().map(|sited| sited.step));
            self.mover.flush(between);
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
            self.mover.pieces,
            self.mover.problem.coalescer.leader(register),
            point,
        )
    }

    #[inline]
    fn source(&self, register: Register, point: Point) -> Source {
        let Some(register) = register.as_virtual() else {
            return Source::Place(Place::Register(register));
        };
        self.locations.source(
            self.mover.pieces,
            self.mover.problem.coalescer.leader(register),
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
        } = self.mover.problem;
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
                .is_needed(to, from, self.mover.function, &self.mover.editor.code)
        {
            let step = Move {
                to: place,
                from: self.source(from, gap),
                class: self.class(to, from),
            };
            self.mover.make(step, [gap, gap.def()], RegisterSet::EMPTY);
        }
    }

    fn instruction(&mut self, instruction: Instruction, gap: Point) -> Result<(), Error> {
        if instruction.opcode == MachineOpcode::UNDEFINED {
            return Ok(());
        }
        let machine = self.mover.problem.machine;
        if let Some(Tie {
            used,
            defined,
            alternative: Some(other),
            ..
        }) = Tie::of(self.mover.function, instruction, machine.descriptions())
        {
            let wanted = self.place(defined, gap.def());
            if matches!(wanted, Some(Place::Register(_)))
                && self.place(used, gap) != wanted
                && self.place(other, gap) == wanted
            {
                commute(self.mover.function, instruction);
            }
        }
        let mut folded = None;
        for (position, pooled) in instruction.operands.range().enumerate() {
            let Operand::Register(register, role) = self.mover.function.operands[pooled] else {
                continue;
            };
            let place = match role {
                Role::Tied(partner) => self.tie(instruction, register, partner.into(), gap),
                _ => self.place(register, if role.is_def() { gap.def() } else { gap }),
            };
            match place {
                Some(Place::Register(register)) => {
                    self.mover.function.operands[pooled].set_register(register)
                }
                Some(Place::Slot(slot)) => folded = folded.or(Some((position, slot))),
                // This is the recipe of a variable that is at home here.
                None => return Ok(()),
            }
        }
        let Some((position, slot)) = folded else {
            self.mover.editor.code.push(instruction);
            return Ok(());
        };
        let folded = machine.fold_slot(self.mover.function, instruction, position, slot);
        let folded = folded.ok_or_else(|| {
            Error("the target withdrew a stack operand that it had offered".to_owned())
        })?;
        self.mover.editor.add(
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
        let defined = self.mover.function.operands(instruction)[partner].register()?;
        let place = self.place(defined, gap.def())?;
        let from = self.source(used, gap);
        if let Place::Register(to) = place
            && from != Source::Place(place)
        {
            self.mover.fill(to, from, self.class(defined, used));
        }
        Some(place)
    }
}
