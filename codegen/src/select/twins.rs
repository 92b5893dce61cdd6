//! Lets one instruction stand for two nodes with the same operands: a sum and its overflow, or both
//! halves of a product.
//!
//! The instruction is emitted for the later need, so it may define its *twin* only if nothing uses
//! that until then. A compare may likewise stand for a store that steps the compared counter in
//! memory.

use rcc_ir::{Opcode, Ordering, Value};

use super::Selector;
use super::uses::UseKinds;
use crate::machine::Operand;

/// How many nodes may lie between twins.
const NEAR: u32 = 3;
/// How many nodes a twin may be put off by.
const FAR: u32 = 24;

impl Selector<'_> {
    /// A node that does `opcode` on the operands of `value`, and that the node being selected may
    /// define.
    pub(super) fn find_twin(&self, value: Value, opcode: Opcode) -> Option<Value> {
        let [first, second, _] = self.node(value).words;
        let end = self.root.0;
        let earliest = value
            .0
            .saturating_sub(NEAR)
            .max(end.saturating_sub(FAR))
            .max(self.span.start);
        let is_twin = |&other: &Value| {
            let node = self.node(other);
            let are = |operands: [Value; 2]| node.words[..2] == operands;
            node.opcode == opcode
                && (are([first, second]) || opcode.is_commutative() && are([second, first]))
        };
        let twin = (earliest..end.min(value.0 + NEAR))
            .map(Value)
            .find(is_twin)
            .filter(|_| self.context.optimize())?;
        let is_live = |&user: &Value| self.usage(user).count > 0 || self.node(user).has_effect();
        let mut between = (twin.0..=end).map(Value).filter(is_live);
        let is_wanted = self.buffers.registers[twin].is_some()
            && !self.usage(twin).kinds.contains(UseKinds::AS_TWIN);
        (is_wanted && !between.any(|user| self.function.operands(user).contains(&twin)))
            .then_some(twin)
    }

    /// The latest store before the node being selected, if it adds a constant to what it
    /// overwrites, and `counter`, the old value or the new, has one further use. Also gives the
    /// constant.
    pub fn find_stepping_store(&self, counter: Value) -> Option<(Value, i64)> {
        let touches_memory = |&value: &Value| {
            self.node(value).has_effect()
                || matches!(
                    self.node(value).opcode,
                    Opcode::Load | Opcode::InlineAssembly
                )
        };
        let mut earlier = (self.span.start..self.root.0)
            .rev()
            .take(FAR as usize)
            .map(Value);
        let store = earlier
            .find(touches_memory)
            .filter(|_| self.context.optimize())?;
        let is_plain = |value, opcode| {
            let node = self.node(value);
            node.opcode == opcode
                && node.flags.is_empty()
                && node.access().ordering == Ordering::NotAtomic
                && node.access().narrow_bytes == 0
        };
        let [sum, address, _] = is_plain(store, Opcode::Store).then(|| self.node(store).words)?;
        let [load, step, _] = Some(self.node(sum))
            .filter(|node| node.opcode == Opcode::Add)?
            .words;
        let has_no_other_use = |value| self.usage(value).count == 1 + u8::from(value == counter);
        let is_update = (counter == load || counter == sum)
            && is_plain(load, Opcode::Load)
            && self.node(load).words[0] == address
            && self.usage(load).epoch == self.usage(store).epoch
            && [load, sum].into_iter().all(has_no_other_use);
        is_update.then(|| Some((store, self.function.constant(step)?)))?
    }

    /// Notes that the node being selected does the work of an earlier one.
    pub fn stand_for(&mut self, twin: Value) {
        self.buffers.usages[twin].kinds |= UseKinds::AS_TWIN;
    }

    /// Makes the first result of the latest instruction that of the twin, if there is one.
    pub(super) fn define_twin(&mut self, value: Value, opcode: Opcode) {
        let Some(twin) = self.find_twin(value, opcode) else {
            return;
        };
        self.stand_for(twin);
        let register = self.register(twin);
        let latest = self.machine.instructions[self.machine.instructions.len() - 1];
        let mut operands = self.machine.operands_mut(latest).iter_mut();
        let result = operands.find(|it| matches!(it, Operand::Register(_, role) if role.is_def()));
        match result.expect("the instruction has a result") {
            result if result.virtual_def().is_some() => result.set_register(register),
            &mut fixed => self.copy(
                register.into(),
                Operand::used(fixed.register().expect("it is a register")),
            ),
        }
    }
}
