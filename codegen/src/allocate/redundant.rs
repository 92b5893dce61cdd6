//! Removes the moves of an allocation whose destination has the value already.
//!
//! The allocator gives a variable one place at a time, but a move leaves its source intact.
//!
//! ```text
//! rbx = rdi;  rdi = rbx;  call      =>  rbx = rdi;  call
//! slot = rax;  rcx = slot           =>  slot = rax;  rcx = rax
//! ```
//!
//! One walk follows a bounded number of equalities along forward edges, so the work is linear. It
//! knows none at the header of a loop.

use rcc_ir::{BlockId, EdgeKind, IndexVec, Span};

use super::bundles::Problem;
use super::editor::{Editor, Note};
use crate::machine::{
    Class, Effects, Instruction, MachineFunction, MachineOpcode, Operand, PRESERVED_BYTES, Place,
    Register,
};

/// How many of the latest equalities are kept.
const MOST_EQUALITIES: usize = 8;

/// A register, a slot, or the constant that some instruction computes, as one number.
#[derive(Clone, Copy, PartialEq)]
struct Content(u32);

impl Content {
    const SLOT: u32 = 1 << 30;
    const CONSTANT: u32 = 1 << 31;

    #[inline]
    fn of(place: Place) -> Self {
        Self(match place {
            Place::Register(register) => register.0,
            Place::Slot(slot) => Self::SLOT | slot.0,
        })
    }

    fn computed_by(instruction: Instruction) -> Self {
        Self(Self::CONSTANT | instruction.operands.start)
    }

    #[inline]
    fn register(self) -> Option<Register> {
        (self.0 < Self::SLOT).then_some(Register(self.0))
    }

    /// Its bit in a filter.
    #[inline]
    fn bit(self) -> u64 {
        1 << (self.0 % u64::BITS)
    }
}

/// The low bytes of two things are the same.
#[derive(Clone, Copy, PartialEq)]
struct Equality {
    sides: [Content; 2],
    bytes: u8,
}

impl Equality {
    /// The other side, if `side` is one and so many bytes are the same.
    #[inline]
    fn opposite(self, side: Content, bytes: u8) -> Option<Content> {
        let position = self.sides.iter().position(|&it| it == side)?;
        (self.bytes >= bytes).then_some(self.sides[1 - position])
    }
}

/// What the edges that have been seen bring into a block.
#[derive(Clone, Copy, Default)]
struct Entry {
    edges: usize,
    /// In `RedundantMoves::pool`.
    common: Span,
}

#[derive(Default)]
pub(super) struct RedundantMoves {
    known: Vec<Equality>,
    /// At least the bits of all that `known` mentions.
    filter: u64,
    entries: IndexVec<BlockId, Entry>,
    pool: Vec<Equality>,
}

impl RedundantMoves {
    /// The blocks that `problem` does not know lie on critical edges.
    pub fn run(&mut self, function: &mut MachineFunction, problem: &Problem, editor: &mut Editor) {
        if function.frame.calls_returns_twice || editor.note_count() < 2 {
            return;
        }
        self.entries.reset(function.blocks.len(), Entry::default());
        self.pool.clear();
        let first_new = problem.structure.frequencies.len();
        for &block in problem.structure.order() {
            self.visit(
                function,
                block,
                problem.structure.incoming(block).len(),
                problem,
                editor,
            );
            for position in 0..function.blocks[block].successors.len() {
                let next = function.blocks[block].successors[position].target;
                if next.0 as usize >= first_new {
                    self.visit(function, next, 1, problem, editor);
                }
            }
        }
    }

    #[inline(always)]
    fn visit(
        &mut self,
        function: &mut MachineFunction,
        block: BlockId,
        edges: usize,
        problem: &Problem,
        editor: &mut Editor,
    ) {
        self.enter(self.entries[block], edges);
        let first_added = editor.first_noted();
        let span = function.blocks[block].instructions.range();
        let mut has_removed = false;
        for position in span.clone() {
            let instruction = function.instructions[position];
            if instruction.operands.start >= first_added
                && let Some(note) = editor.note(instruction)
            {
                has_removed |= self.improve(function, position, note, problem, editor);
            } else if !self.known.is_empty() {
                self.forget_written(function, instruction);
            }
        }
        if has_removed {
            let kept = function.instructions[span].iter().copied();
            editor
                .code
                .extend(kept.filter(|it| it.opcode != MachineOpcode::UNDEFINED));
            editor.finish(function, block);
        }
        if !self.known.is_empty() {
            self.leave(function, block);
        }
    }

    #[inline]
    fn enter(&mut self, entry: Entry, edges: usize) {
        self.known.clear();
        self.filter = 0;
        if entry.edges == edges {
            for position in entry.common.range() {
                self.learn(self.pool[position]);
            }
        }
    }

    /// An edge that brings nothing is not counted, so that its target starts with nothing.
    fn leave(&mut self, function: &MachineFunction, block: BlockId) {
        let all = Span::append(&mut self.pool, self.known.iter().copied());
        let edges = function.blocks[block].successors.iter();
        for edge in edges.filter(|edge| edge.kind == EdgeKind::Normal) {
            let entry = &mut self.entries[edge.target];
            entry.edges += 1;
            if entry.edges == 1 {
                entry.common = all;
                continue;
            }
            let start = self.pool.len();
            for &equality in &self.known {
                if self.pool[entry.common.range()].contains(&equality) {
                    self.pool.push(equality);
                }
            }
            entry.common = Span::new(start, self.pool.len());
        }
    }

    /// Improves the allocator's instruction at `position`. If that is not needed, makes it
    /// `UNDEFINED` and returns true.
    fn improve(
        &mut self,
        function: &mut MachineFunction,
        position: usize,
        note: Note,
        problem: &Problem,
        editor: &mut Editor,
    ) -> bool {
        let instruction = function.instructions[position];
        let file = problem.allocatable.file;
        let (to, from, bytes) = match note {
            Note::Move { to, from, bytes } => (Content::of(to), Content::of(from), bytes),
            Note::Remat { original }
                if let Some(to) = function.operands(instruction)[0].register() =>
            {
                (
                    Content(to.0),
                    Content::computed_by(original),
                    file.bank(file.bank_of(to)).widest_bytes(),
                )
            }
            _ => {
                self.forget_written(function, instruction);
                return false;
            }
        };
        let mut twin = None;
        if self.filter & from.bit() != 0 {
            for other in self.known.iter().filter_map(|it| it.opposite(from, bytes)) {
                if other == to {
                    function.instructions[position].opcode = MachineOpcode::UNDEFINED;
                    return true;
                }
                twin = Some(other);
            }
        }
        self.forget(to);
        // The registers of a stack vanish with their last use.
        let is_lasting = |register: Register| {
            problem.allocatable.all.contains(register) && !file.stack_registers().contains(register)
        };
        if [to, from]
            .iter()
            .filter_map(|it| it.register())
            .all(|it| it.is_tracked_physical() && is_lasting(it))
        {
            for other in twin.into_iter().chain([from]) {
                self.learn(Equality {
                    sides: [to, other],
                    bytes,
                });
            }
        }
        if let Note::Move {
            to: Place::Register(to),
            from: Place::Slot(_),
            ..
        } = note
            && let Some(from) = twin.and_then(Content::register)
            && let bank = file.class_of(to).bank
            && file.class_of(from).bank == bank
        {
            editor.location = instruction.location;
            editor.copy(function, problem.machine, Class { bank, bytes }, to, from);
            function.instructions[position] = editor.code.pop().expect("the registers differ");
        }
        false
    }

    #[inline]
    fn learn(&mut self, equality: Equality) {
        if self.known.len() == MOST_EQUALITIES {
            self.known.remove(0);
        }
        self.known.push(equality);
        self.filter |= equality.sides[0].bit() | equality.sides[1].bit();
    }

    #[inline]
    fn forget(&mut self, content: Content) {
        if self.filter & content.bit() != 0 {
            self.retain(|it| !it.sides.contains(&content));
        }
    }

    fn retain(&mut self, is_kept: impl Fn(&Equality) -> bool) {
        self.known.retain(is_kept);
        self.filter = self.known.iter().fold(0, |filter, it| {
            filter | it.sides[0].bit() | it.sides[1].bit()
        });
    }

    #[inline(always)]
    fn forget_written(&mut self, function: &MachineFunction, instruction: Instruction) {
        if instruction.has(Effects::ORDERED) || instruction.opcode == MachineOpcode::INLINE_ASSEMBLY
        {
            return self.known.clear();
        }
        for &operand in function.operands(instruction) {
            match operand {
                Operand::Register(written, role) if role.is_def() => {
                    self.forget(Content(written.0))
                }
                Operand::Slot(slot) if instruction.has(Effects::STORES) => {
                    self.forget(Content::of(Place::Slot(slot)))
                }
                Operand::Clobbers(set) => {
                    let is_lost = |side: &Content| {
                        side.register()
                            .is_some_and(|it| function.clobber_sets[set].contains(it))
                    };
                    self.retain(|it| it.bytes <= PRESERVED_BYTES && !it.sides.iter().any(is_lost));
                }
                _ => {}
            }
        }
    }
}
