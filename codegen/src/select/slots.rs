//! Loads and stores of the words that slots start with.
//!
//! At `-O0` they are a third of all instructions. Every target has them ready for spilling, so they
//! need no matching.

use rcc_ir::{Opcode, Type, Value};

use super::Selector;
use crate::target::class_of;

impl Selector<'_> {
    /// Returns false, and emits nothing, if the access is of any other kind or a pattern could fold
    /// its value.
    #[inline(always)]
    pub(super) fn select_slot_access(&mut self, access: Value) -> bool {
        let node = self.node(access);
        let is_load = node.opcode == Opcode::Load;
        let word = if is_load { access } else { node.stored_value() };
        let source = self.node(word);
        let address = self.node(node.pointer());
        let is_simple = !self.context.optimize()
            && address.opcode == Opcode::SlotAddress
            && address.immediate() == 0
            && matches!(
                source.opcode,
                Opcode::Load | Opcode::Parameter | Opcode::Result
            )
            && matches!(source.ty, Type::I32 | Type::I64)
            && !node.is_ordered()
            && node.access().narrow_bytes == 0;
        if !is_simple {
            return false;
        }
        let target = self.context.target;
        let class = class_of(source.ty);
        let register = self.register(word).into();
        let mut instruction = if is_load {
            target.reload(self.machine, class, register, address.slot())
        } else {
            target.spill(self.machine, class, address.slot(), register)
        };
        instruction.location = self.location;
        self.machine.instructions.push(instruction);
        true
    }
}
