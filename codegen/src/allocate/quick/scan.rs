//! What the quick allocator must know of values and instructions before it comes to them.

use rcc_ir::{BlockId, IndexVec, SlotId, Span};

use super::QuickAllocator;
use crate::machine::{Instruction, MachineFunction, Operand, RegisterSet, Role, Virtual};
use crate::target::Description;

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

/// A *plain* instruction asks for nothing but any register for each value, and defines at most its
/// first operand.
#[derive(Clone, Copy)]
pub struct Plain {
    /// A bit for each operand that is a value.
    pub operands: u8,
}

impl QuickAllocator {
    /// Finds the values that cross blocks, the hints, and the plain instructions.
    #[inline(never)]
    pub(super) fn scan(&mut self, function: &MachineFunction, descriptions: &[Description]) {
        self.values.reset(function.classes.len(), Value::NEW);
        self.plain.clear();
        self.plain.resize(function.instructions.len(), None);
        for &block in &function.layout {
            let edges = function.blocks[block].successors.iter();
            let arguments = edges.flat_map(|edge| function.arguments(edge));
            for &value in function.phis(block).iter().chain(arguments) {
                self.values[value].see_in(block);
            }
            let plain = &mut self.plain[function.blocks[block].instructions.range()];
            for (&instruction, plain) in function.code(block).iter().zip(plain) {
                let has_no_constraints = |_: &Plain| {
                    descriptions[usize::from(instruction.opcode.0)]
                        .constraints
                        .is_empty()
                };
                *plain = scan_operands(function.operands(instruction), block, &mut self.values)
                    .filter(has_no_constraints);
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

/// Notes that `block` names the values among `operands`. Returns them if the operands are plain.
#[inline(always)]
fn scan_operands(
    operands: &[Operand],
    block: BlockId,
    values: &mut IndexVec<Virtual, Value>,
) -> Option<Plain> {
    let mut with_values = 0_u32;
    let mut is_plain = operands.len() <= u8::BITS as usize;
    for (operand, position) in operands.iter().zip(0..) {
        match *operand {
            Operand::Register(register, role) if let Some(value) = register.as_virtual() => {
                values[value].see_in(block);
                with_values |= 1_u32.wrapping_shl(position);
                is_plain &= role == Role::Use || role == Role::Def && position == 0;
            }
            Operand::Register(..) | Operand::Clobbers(_) => is_plain = false,
            _ => {}
        }
    }
    is_plain.then_some(Plain {
        operands: with_values as u8,
    })
}
