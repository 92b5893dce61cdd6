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
use smallvec::SmallVec;

use super::bundles::Problem;
use super::editor::{Editor, Note};
use crate::machine::{
    Class, Effects, Instruction, MachineFunction, MachineOpcode, Operand, PRESERVED_BYTES, Place,
    Register, RegisterSet,
};

/// How many of the latest equalities are kept.
const MOST_EQUALITIES: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Place(Place),
    /// What the instruction with these operands computes, wherever it is.
    Constant(Span),
}

/// The low bytes of a register are those of something else.
#[derive(Clone, Copy, PartialEq)]
struct Equality {
    register: Register,
    content: Content,
    bytes: u8,
}

impl Equality {
    fn registers(self) -> [Register; 2] {
        match self.content {
            Content::Place(Place::Register(other)) => [self.register, other],
            _ => [self.register; 2],
        }
    }

    /// The other side, if `side` is one.
    fn opposite(self, side: Content) -> Option<Content> {
        let own = Content::Place(Place::Register(self.register));
        [(own, self.content), (self.content, own)]
            .into_iter()
            .find(|it| it.0 == side)
            .map(|it| it.1)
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
    known: SmallVec<[Equality; MOST_EQUALITIES]>,
    /// At least the registers that `known` mentions.
    mentioned: RegisterSet,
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

    fn visit(
        &mut self,
        function: &mut MachineFunction,
        block: BlockId,
        edges: usize,
        problem: &Problem,
        editor: &mut Editor,
    ) {
        let entry = self.entries[block];
        self.known.clear();
        if entry.edges == edges {
            self.known
                .extend_from_slice(&self.pool[entry.common.range()]);
        }
        self.mentioned = self.known.iter().flat_map(|it| it.registers()).collect();
        let span = function.blocks[block].instructions;
        let mut kept = span.start as usize;
        for position in span.range() {
            if let Some(instruction) =
                self.improve(function, function.instructions[position], problem, editor)
            {
                function.instructions[kept] = instruction;
                kept += 1;
            }
        }
        function.blocks[block].instructions.end = kept as u32;
        for edge in &function.blocks[block].successors {
            self.pass_on(edge.target, edge.kind);
        }
    }

    fn pass_on(&mut self, target: BlockId, kind: EdgeKind) {
        let entry = &mut self.entries[target];
        let start = self.pool.len();
        for &equality in self.known.iter().filter(|_| kind == EdgeKind::Normal) {
            if entry.edges == 0 || self.pool[entry.common.range()].contains(&equality) {
                self.pool.push(equality);
            }
        }
        entry.common = Span::new(start, self.pool.len());
        entry.edges += 1;
    }

    /// What must be done in place of `instruction`, if anything.
    #[inline]
    fn improve(
        &mut self,
        function: &mut MachineFunction,
        instruction: Instruction,
        problem: &Problem,
        editor: &mut Editor,
    ) -> Option<Instruction> {
        let (to, from, bytes) = match editor.note(instruction) {
            Some(Note::Move { to, from, bytes }) => (to, Content::Place(from), bytes),
            Some(Note::Remat { original })
                if let Some(to) = function.operands(instruction)[0].register() =>
            {
                (
                    Place::Register(to),
                    Content::Constant(original.operands),
                    problem.allocatable.file.class_of(to).bytes,
                )
            }
            _ => {
                self.forget_written(function, instruction);
                return Some(instruction);
            }
        };
        let equals = self.equals(from, bytes);
        if equals.contains(&Content::Place(to)) {
            return None;
        }
        self.forget(to);
        let stacked = problem.allocatable.file.stack_registers();
        for &content in &equals {
            self.learn(to, content, bytes, stacked);
        }
        if let (Place::Register(to), Content::Place(Place::Slot(_))) = (to, from)
            && let Some(from) = equals
                .iter()
                .find_map(|&it| register_beside(it, to, problem))
        {
            let class = Class {
                bytes,
                ..problem.allocatable.file.class_of(to)
            };
            editor.location = instruction.location;
            editor.copy(function, problem.machine, class, to, from);
            return editor.code.pop();
        }
        Some(instruction)
    }

    /// `content`, and all that is known to have so many bytes in common with it.
    fn equals(&self, content: Content, bytes: u8) -> SmallVec<[Content; 4]> {
        let others = self
            .known
            .iter()
            .filter(|it| it.bytes >= bytes)
            .filter_map(|it| it.opposite(content));
        std::iter::once(content).chain(others).collect()
    }

    /// Nothing is known of the registers of a stack, which vanish with their last use.
    fn learn(&mut self, place: Place, content: Content, bytes: u8, stacked: RegisterSet) {
        let (register, content) = match (place, content) {
            (Place::Register(register), _) => (register, content),
            (_, Content::Place(Place::Register(register))) => (register, Content::Place(place)),
            _ => return,
        };
        let equality = Equality {
            register,
            content,
            bytes,
        };
        if equality
            .registers()
            .iter()
            .all(|&it| it.is_tracked_physical() && !stacked.contains(it))
        {
            if self.known.len() == MOST_EQUALITIES {
                self.known.remove(0);
            }
            self.known.push(equality);
            self.mentioned |= RegisterSet::of(&equality.registers());
        }
    }

    fn forget(&mut self, place: Place) {
        self.known
            .retain(|it| it.opposite(Content::Place(place)).is_none());
    }

    #[inline]
    fn forget_written(&mut self, function: &MachineFunction, instruction: Instruction) {
        if self.known.is_empty()
            || instruction.has(Effects::ORDERED)
            || instruction.opcode == MachineOpcode::INLINE_ASSEMBLY
        {
            return self.known.clear();
        }
        for &operand in function.operands(instruction) {
            match operand {
                Operand::Register(written, role)
                    if role.is_def()
                        && written.is_tracked_physical()
                        && self.mentioned.contains(written) =>
                {
                    self.mentioned.remove(written);
                    self.forget(Place::Register(written));
                }
                Operand::Slot(slot) if instruction.has(Effects::STORES) => {
                    self.forget(Place::Slot(slot))
                }
                Operand::Clobbers(set) => {
                    let is_kept =
                        |&register: &Register| !function.clobber_sets[set].contains(register);
                    self.known.retain(|it| {
                        it.bytes <= PRESERVED_BYTES && it.registers().iter().all(is_kept)
                    });
                }
                _ => {}
            }
        }
    }
}

/// The register that `content` is, if it lies in the same bank as `other`.
fn register_beside(content: Content, other: Register, problem: &Problem) -> Option<Register> {
    let bank = |register| problem.allocatable.file.class_of(register).bank;
    match content {
        Content::Place(Place::Register(register)) if bank(register) == bank(other) => {
            Some(register)
        }
        _ => None,
    }
}
