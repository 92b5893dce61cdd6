//! Lets one instruction stand for two nodes with the same operands: a sum and its overflow, or both halves of a product.
//!
//! The instruction is emitted for the later need, so it may define its *twin* only if nothing uses that until then.

use rcc_ir::{Opcode, Value};

use super::Selector;
use super::uses::UseKinds;
use crate::machine::Operand;

/// How many nodes may lie between twins.
const NEAR: u32 = 3;
/// How many nodes a twin may be put off by.
const FAR: u32 = 24;

impl Selector<'_> {
    /// A node that does `opcode` on the operands of `value`, and that the node being selected may define.
    pub(super) fn find_twin(&self, value: Value, opcode: Opcode) -> Option<Value> {
        let ([first, second, _], end) = (self.node(value).words, self.root.0);
        let earliest = value.0.saturating_sub(NEAR).max(end.saturating_sub(FAR)).max(self.span.start);
        let is_twin = |&other: &Value| {
            let node = self.node(other);
            let are = |operands: [Value; 2]| node.words[..2] == operands;
            node.opcode == opcode && (are([first, second]) || opcode.is_commutative() && are([second, first]))
        };
        let twin = (earliest..end.min(value.0 + NEAR)).map(Value).find(is_twin).filter(|_| self.context.optimize())?;
        let is_live = |&user: &Value| self.usage(user).count > 0 || self.node(user).has_effect();
        let mut between = (twin.0..=end).map(Value).filter(is_live);
        let is_wanted = self.buffers.registers[twin].is_some() && !self.usage(twin).kinds.contains(UseKinds::AS_TWIN);
        (is_wanted && !between.any(|user| self.function.operands(user).contains(&twin))).then_some(twin)
    }

    /// Makes the first result of the latest instruction that of the twin, if there is one.
    pub(super) fn define_twin(&mut self, value: Value, opcode: Opcode) {
        let Some(twin) = self.find_twin(value, opcode) else { return };
        self.buffers.usages[twin].kinds |= UseKinds::AS_TWIN;
        let (register, latest) = (self.register(twin), self.machine.instructions[self.machine.instructions.len() - 1]);
        let mut operands = self.machine.operands_mut(latest).iter_mut();
        let result = operands.find(|it| matches!(it, Operand::Register(_, role) if role.is_def()));
        match result.expect("the instruction has a result") {
            result if result.virtual_def().is_some() => result.set_register(register),
            &mut fixed => self.copy(register.into(), Operand::used(fixed.register().expect("it is a register"))),
        }
    }
}
