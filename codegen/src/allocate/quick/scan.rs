//! What the quick allocator must know of values and instructions before it comes to them.

use rcc_ir::{BlockId, SlotId, Span};

use super::QuickAllocator;
use crate::machine::{Instruction, MachineFunction, Operand, RegisterSet, Role};
use crate::target::Description;

#[derive(Clone, Copy, Default)]
pub struct Value {
    /// The last block in which the scan saw it.
    block: Option<BlockId>,
    pub crosses_blocks: bool,
    pub register: Option<u8>,
    /// The fixed register from which it is copied.
    pub hint: Option<u8>,
    pub slot: Option<SlotId>,
    /// For a phi: where its predecessors leave their arguments.
    pub inbox: Option<SlotId>,
}

/// What an instruction asks of the allocator.
#[derive(Default)]
pub struct Needs {
    /// The physical registers that it reads, that it writes or clobbers, and that it writes early.
    pub read: RegisterSet,
    pub written: RegisterSet,
    pub early: RegisterSet,
    /// Operands among which are all its virtual definitions, and all its virtual uses.
    pub definitions: Span,
    pub uses: Span,
    pub is_tied: bool,
    pub is_call: bool,
}

impl Needs {
    #[inline(always)]
    pub fn of(function: &MachineFunction, instruction: Instruction) -> Self {
        let none = Span {
            start: instruction.operands.start,
            end: instruction.operands.start,
        };
        let mut needs = Self {
            definitions: none,
            uses: none,
            ..Self::default()
        };
        for (operand, end) in function.operands(instruction).iter().zip(none.start + 1..) {
            match *operand {
                Operand::Register(register, role) if register.as_virtual().is_some() => {
                    (needs.definitions.end, needs.uses.end) = if role.is_def() {
                        (end, needs.uses.end)
                    } else {
                        (needs.definitions.end, end)
                    };
                    needs.is_tied |= matches!(role, Role::Tied(_));
                }
                Operand::Register(register, Role::Use | Role::Tied(_)) => {
                    needs.read |= RegisterSet::single(register)
                }
                Operand::Register(register, Role::Def) => {
                    needs.written |= RegisterSet::single(register)
                }
                Operand::Register(register, Role::EarlyDef) => {
                    needs.early |= RegisterSet::single(register)
                }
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

/// An instruction that asks for nothing but any register for each value, and defines at most its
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
        self.values.reset(function.classes.len(), Value::default());
        self.plain.clear();
        self.plain.resize(function.instructions.len(), None);
        for &block in &function.layout {
            let see = |value: &mut Value| {
                value.crosses_blocks |= value.block.replace(block).is_some_and(|last| last != block)
            };
            let arguments = function.blocks[block]
                .successors
                .iter()
                .flat_map(|edge| function.arguments(edge));
            function
                .phis(block)
                .iter()
                .chain(arguments)
                .for_each(|&register| see(&mut self.values[register]));
            let plain = &mut self.plain[function.blocks[block].instructions.range()];
            for (&instruction, plain) in function.code(block).iter().zip(plain) {
                let mut operands = 0;
                let mut is_plain = instruction.operands.len() <= u8::BITS as usize
                    && descriptions[usize::from(instruction.opcode.0)]
                        .constraints
                        .is_empty();
                for (operand, position) in function.operands(instruction).iter().zip(0..) {
                    match *operand {
                        Operand::Register(register, role)
                            if let Some(value) = register.as_virtual() =>
                        {
                            see(&mut self.values[value]);
                            operands |= 1_u8.wrapping_shl(position);
                            is_plain &= role == Role::Use || role == Role::Def && position == 0;
                        }
                        Operand::Register(..) | Operand::Clobbers(_) => is_plain = false,
                        _ => {}
                    }
                }
                *plain = is_plain.then_some(Plain { operands });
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
