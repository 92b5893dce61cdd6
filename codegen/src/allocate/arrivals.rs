//! Remembers which values are still in the fixed registers in which they arrived, as parameters or
//! results.
//!
//! Such a value is often moved to a saved register, and then passed on in the one that it came
//! from. That second move is not needed:
//!
//! ```text
//! rbx = COPY rdi;  rdi = COPY rbx;  CALL   =>   rbx = COPY rdi;  CALL
//! ```
//!
//! The knowledge follows edges only into blocks that have no other way in.

use rcc_ir::{BlockId, EdgeKind, IndexVec, Span};
use smallvec::SmallVec;

use crate::analysis::Structure;
use crate::machine::{
    Effects, Instruction, MachineFunction, MachineOpcode, Operand, Register, Virtual,
};

#[derive(Default)]
pub(super) struct Arrivals {
    /// Each value that is still in its register.
    held: SmallVec<[(Register, Virtual); 8]>,
    /// How many instructions of the block's new code `held` accounts for.
    seen: usize,
    /// What is held at the end of each block, in `pool`.
    at_ends: IndexVec<BlockId, Span>,
    pool: Vec<(Register, Virtual)>,
}

impl Arrivals {
    pub fn reset(&mut self, function: &MachineFunction) {
        self.at_ends.reset(function.blocks.len(), Span::default());
        self.pool.clear();
    }

    pub fn enter(&mut self, function: &MachineFunction, block: BlockId, structure: &Structure) {
        self.held.clear();
        self.seen = 0;
        if let [only] = structure.incoming(block)
            && only.edge(function).kind == EdgeKind::Normal
        {
            self.held
                .extend_from_slice(&self.pool[self.at_ends[only.source].range()]);
        }
    }

    pub fn leave(&mut self, function: &MachineFunction, block: BlockId, code: &[Instruction]) {
        self.catch_up(function, code);
        self.at_ends[block] = Span::append(&mut self.pool, self.held.iter().copied());
    }

    /// Takes note of a copy that is to follow `code`, and returns whether it changes anything.
    pub fn is_needed(
        &mut self,
        to: Register,
        from: Register,
        function: &MachineFunction,
        code: &[Instruction],
    ) -> bool {
        self.catch_up(function, code);
        match (to.as_virtual(), from.as_virtual()) {
            (None, Some(value)) => return !self.held.contains(&(to, value)),
            (Some(value), None) if from.is_tracked_physical() => self.held.push((from, value)),
            _ => {}
        }
        true
    }

    /// Forgets the registers that the instructions added since the last call overwrite.
    fn catch_up(&mut self, function: &MachineFunction, code: &[Instruction]) {
        for &instruction in &code[std::mem::replace(&mut self.seen, code.len())..] {
            if self.held.is_empty()
                || instruction.has(Effects::CALL | Effects::ORDERED)
                || instruction.opcode == MachineOpcode::INLINE_ASSEMBLY
            {
                return self.held.clear();
            }
            for &operand in function.operands(instruction) {
                match operand {
                    Operand::Register(written, role) if role.is_def() => {
                        self.held.retain(|it| it.0 != written)
                    }
                    Operand::Clobbers(_) => self.held.clear(),
                    _ => {}
                }
            }
        }
    }
}
