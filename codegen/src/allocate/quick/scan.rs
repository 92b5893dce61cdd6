//! What the quick allocator must know of values and instructions before it comes to them.

use rcc_ir::{BlockId, SlotId, Span};

use super::QuickAllocator;
use crate::machine::{Instruction, MachineFunction, Operand, RegisterSet, Role};

/// What is known of a virtual register. Physical registers are given by their numbers.
#[derive(Clone, Copy)]
pub struct Value {
    /// The last block in which the scan saw the value, or `UNSEEN`.
    block: BlockId,
    pub crosses_blocks: bool,
    /// The register in which later instructions expect the value.
    pub register: Option<u8>,
    /// The fixed register from which the value is copied.
    pub hint: Option<u8>,
    pub slot: Option<SlotId>,
    /// The slot in which the predecessors of a phi leave their arguments.
    pub argument_slot: Option<SlotId>,
}

const UNSEEN: BlockId = BlockId(u32::MAX);

impl Value {
    const NEW: Self = Self {
        block: UNSEEN,
        crosses_blocks: false,
        register: None,
        hint: None,
        slot: None,
        argument_slot: None,
    };

    #[inline]
    fn see_in(&mut self, block: BlockId) {
        if self.block != block {
            self.crosses_blocks = self.block != UNSEEN;
            self.block = block;
        }
    }
}

/// What an instruction asks of the allocator.
#[derive(Default)]
pub struct Needs {
    /// The physical registers that it reads.
    pub read: RegisterSet,
    /// The physical registers that it writes or clobbers, and those of them that it writes early.
    pub written: RegisterSet,
    pub early: RegisterSet,
    /// Its operands up to the last virtual definition, and up to the last virtual use.
    pub definitions: Span,
    pub uses: Span,
    pub has_tie: bool,
    pub is_call: bool,
}

impl Needs {
    #[inline(always)]
    pub fn of(function: &MachineFunction, instruction: Instruction) -> Self {
        let start = instruction.operands.start;
        let none = Span { start, end: start };
        let mut needs = Self {
            definitions: none,
            uses: none,
            ..Self::default()
        };
        for (operand, end) in function.operands(instruction).iter().zip(start + 1..) {
            match *operand {
                Operand::Register(register, role) if register.as_virtual().is_some() => {
                    if role.is_def() {
                        needs.definitions.end = end;
                    } else {
                        needs.uses.end = end;
                    }
                    needs.has_tie |= matches!(role, Role::Tied(_));
                }
                Operand::Register(register, role) if register.is_tracked_physical() => match role {
                    Role::Use | Role::Tied(_) => needs.read.insert(register),
                    Role::Def => needs.written.insert(register),
                    Role::EarlyDef => needs.early.insert(register),
                },
                Operand::Clobbers(set) => {
                    needs.written |= function.clobber_sets[set];
                    needs.is_call = true;
                }
                _ => {}
            }
        }
        needs.written |= needs.early;
        needs
    }
}

impl QuickAllocator {
    /// Finds the values that cross blocks, and the hints.
    pub(super) fn scan(&mut self, function: &MachineFunction) {
        self.values.reset(function.classes.len(), Value::NEW);
        for &block in &function.layout {
            let edges = function.blocks[block].successors.iter();
            let arguments = edges.flat_map(|edge| function.arguments(edge));
            for &value in function.phis(block).iter().chain(arguments) {
                self.values[value].see_in(block);
            }
            for &instruction in function.code(block) {
                let operands = function.operands(instruction).iter();
                for (value, _) in operands.filter_map(|operand| operand.as_virtual()) {
                    self.values[value].see_in(block);
                }
                if let Some((to, from)) = function.as_copy(instruction)
                    && let Some(to) = to.as_virtual()
                    && from.is_tracked_physical()
                {
                    self.values[to].hint = Some(from.0 as u8);
                }
            }
        }
    }
}
