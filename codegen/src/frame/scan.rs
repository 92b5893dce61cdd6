//! Reads the code for what it needs of the frame.

use rcc_ir::{SlotId, Span};

use super::{FrameLowering, registers_of};
use crate::machine::{Effects, Instruction, MachineFunction, Operand, RegisterSet};

/// What the body of a function does with registers.
#[derive(Default)]
pub struct RegisterUsage {
    pub written: RegisterSet,
    pub clobbered: RegisterSet,
    /// The registers that returns and tail calls read.
    pub returned: RegisterSet,
}

/// An instruction that names a slot or leaves the function.
#[derive(Clone, Copy)]
pub struct Site {
    /// Its position in the function's arena.
    pub index: u32,
    /// The position of its first slot operand, and the slot that holds that memory.
    pub slot: Option<(u32, SlotId)>,
}

impl FrameLowering {
    /// Finds the slots that are in use, the sites, and what the code does with registers.
    pub(super) fn scan(&mut self, function: &MachineFunction) -> RegisterUsage {
        self.offsets.reset(function.frame.slots.len(), None);
        self.use_counts.reset(function.frame.slots.len(), 0);
        self.order.clear();
        self.sites.clear();
        self.block_sites.clear();
        let mut usage = RegisterUsage::default();
        for &block in &function.layout {
            let start = self.sites.len();
            for (&instruction, index) in function
                .code(block)
                .iter()
                .zip(function.blocks[block].instructions.start..)
            {
                let slot = self.scan_operands(function, instruction, &mut usage);
                if instruction.has(Effects::RETURN) {
                    usage.returned |= registers_of(function, instruction);
                }
                if slot.is_some() || instruction.has(Effects::RETURN) {
                    self.sites.push(Site { index, slot });
                }
            }
            self.block_sites.push(Span::new(start, self.sites.len()));
        }
        usage
    }

    /// Returns the first slot among the operands, with its position.
    #[inline(always)]
    fn scan_operands(
        &mut self,
        function: &MachineFunction,
        instruction: Instruction,
        usage: &mut RegisterUsage,
    ) -> Option<(u32, SlotId)> {
        let mut first = None;
        for (operand, position) in function.operands(instruction).iter().zip(0..) {
            match *operand {
                Operand::Register(register, role)
                    if role.is_def() && register.is_tracked_physical() =>
                {
                    usage.written.insert(register);
                }
                Operand::Clobbers(set) => usage.clobbered |= function.clobber_sets[set],
                Operand::Slot(slot) => {
                    let host = function.frame.host(slot);
                    first = first.or(Some((position, host)));
                    self.use_counts[host] += 1;
                    if self.use_counts[host] == 1 {
                        self.order.push(host);
                        self.offsets[host] = Some(0);
                    }
                }
                _ => {}
            }
        }
        first
    }
}
