//! Loads and stores of the words that slots start with.
//!
//! At `-O0` they are a third of all instructions. Every target has them ready for spilling, so they
//! need no matching.

use rcc_ir::{Opcode, SlotId, Type, Value};

use super::{Selector, class_of};
use crate::machine::Instruction;

impl Selector<'_> {
    /// Returns false if the access is of any other kind, or a pattern could fold its value.
    #[inline(always)]
    pub(super) fn select_slot_access(&mut self, access: Value) -> bool {
        let node = self.node(access);
        let is_load = node.opcode == Opcode::Load;
        let (word, address) = if is_load {
            (access, node.words[0])
        } else {
            (node.words[0], node.words[1])
        };
        let source = self.node(word);
        let address = self.node(address);
        if self.context.optimize()
            || (address.opcode, address.immediate()) != (Opcode::SlotAddress, 0)
            || !matches!(
                source.opcode,
                Opcode::Load | Opcode::Parameter | Opcode::Result
            )
            || !matches!(source.ty, Type::I32 | Type::I64)
            || node.is_ordered()
            || node.access().narrow_bytes != 0
        {
            return false;
        }
        let class = class_of(source.ty);
        let slot = SlotId(address.data());
        let register = self.register(word).into();
        let instruction = match is_load {
            true => self
                .context
                .target
                .reload(self.machine, class, register, slot),
            false => self
                .context
                .target
                .spill(self.machine, class, slot, register),
        };
        self.machine.instructions.push(Instruction {
            location: self.location,
            ..instruction
        });
        true
    }
}
