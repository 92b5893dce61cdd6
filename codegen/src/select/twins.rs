//! Lets one instruction stand for two nodes: a sum and its overflow, a difference and a compare, or
//! both halves of a product.
//!
//! ```text
//! d = Sub(a, b); Branch(ICmp(a, b))  =>  d = sub a, b; branch on its flags
//! ```
//!
//! The instruction is emitted for the later node, so it may define the earlier one, its *twin*,
//! only if nothing uses that until then. Twins are found by their operands, in an index that is
//! made at most once for a block. A compare may likewise stand for a store that steps the compared
//! counter in memory.

use rcc_ir::{Node, Opcode, Span, Value};

use super::Selector;
use super::uses::UseKinds;
use crate::machine::Operand;

/// The operations that can be twins.
fn can_be_twin(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Add | Opcode::Sub | Opcode::Mul)
}

/// Equal for nodes that do the same operation on the same operands.
type Key = (u16, [Value; 2]);

fn key(opcode: Opcode, mut operands: [Value; 2]) -> Key {
    if opcode.is_commutative() {
        operands.sort();
    }
    (opcode as u16, operands)
}

#[derive(Clone, Copy)]
struct Candidate {
    key: Key,
    value: Value,
    /// The first live node of the block that has it as an operand.
    first_user: Option<Value>,
}

/// The nodes of one block that can be twins.
#[derive(Default)]
pub struct TwinIndex {
    /// The nodes of the block that it describes.
    block: Option<Span>,
    /// In order of key, and then of position.
    candidates: Vec<Candidate>,
}

impl TwinIndex {
    pub fn clear(&mut self) {
        self.block = None;
    }

    fn compute(&mut self, selector: &Selector) {
        self.block = Some(selector.span);
        self.candidates.clear();
        for (value, node) in selector.function.nodes_of(selector.block) {
            if selector.usage(value).count == 0 && !node.has_effect() {
                continue;
            }
            for &operand in selector.function.operands_of(node) {
                if can_be_twin(selector.node(operand).opcode) {
                    self.note_use(operand, value);
                }
            }
            if can_be_twin(node.opcode) {
                self.candidates.push(Candidate {
                    key: key(node.opcode, node.operands()),
                    value,
                    first_user: None,
                });
            }
        }
        self.candidates
            .sort_unstable_by_key(|it| (it.key, it.value));
    }

    /// Must be called while the candidates are still in order of position.
    fn note_use(&mut self, used: Value, user: Value) {
        if let Ok(position) = self.candidates.binary_search_by_key(&used, |it| it.value) {
            self.candidates[position].first_user.get_or_insert(user);
        }
    }

    /// The last candidate with this key that comes before `end`.
    fn find(&self, key: Key, end: Value) -> Option<&Candidate> {
        let count = self
            .candidates
            .partition_point(|it| (it.key, it.value) < (key, end));
        self.candidates[..count].last().filter(|it| it.key == key)
    }
}

/// Whether the node is an ordinary load or store of a whole value.
fn is_plain_access(node: &Node, opcode: Opcode) -> bool {
    node.opcode == opcode
        && node.flags.is_empty()
        && !node.is_atomic()
        && node.access().narrow_bytes == 0
}

impl Selector<'_> {
    /// A node that does `opcode` on the operands of `value`, and that the node being selected may
    /// define.
    #[inline]
    pub(super) fn find_twin(&self, value: Value, opcode: Opcode) -> Option<Value> {
        debug_assert!(can_be_twin(opcode));
        if !self.context.optimize() {
            return None;
        }
        let twin = match *self.node(value).fixed_operands() {
            [left, right, carry] => self.look_up_with_carry(opcode, [left, right, carry]),
            // Nearly every compare asks for a difference, and this spares most blocks their index.
            _ if opcode == Opcode::Sub && !self.may_be_subtracted(value) => None,
            _ => self.look_up(opcode, self.node(value).operands()),
        }?;
        let is_wanted = self.buffers.registers[twin.value].is_some()
            && !self.usage(twin.value).kinds.contains(UseKinds::AS_TWIN);
        let can_wait = twin.first_user.is_none_or(|user| user > self.root);
        (is_wanted && can_wait).then_some(twin.value)
    }

    /// Whether the function may also take the difference of the operands of `compare`.
    #[inline]
    pub fn may_be_subtracted(&self, compare: Value) -> bool {
        let mut operands = self.node(compare).fixed_operands().iter();
        operands.all(|&operand| self.usage(operand).kinds.contains(UseKinds::IN_DIFFERENCE))
    }

    /// The carry may be added first or last, and a zero is not added at all.
    fn look_up_with_carry(
        &self,
        opcode: Opcode,
        [left, right, carry]: [Value; 3],
    ) -> Option<Candidate> {
        let in_order = |first, last| {
            let partial = self.look_up(opcode, [left, first])?;
            self.look_up(opcode, [partial.value, last])
        };
        match self.function.constant(right) {
            Some(0) => self.look_up(opcode, [left, carry]),
            _ => in_order(right, carry).or_else(|| in_order(carry, right)),
        }
    }

    fn look_up(&self, opcode: Opcode, operands: [Value; 2]) -> Option<Candidate> {
        let mut index = self.buffers.twins.borrow_mut();
        if index.block != Some(self.span) {
            index.compute(self);
        }
        index.find(key(opcode, operands), self.root).copied()
    }

    /// Whether the instruction for `value` can do `load` itself, since only its twin shares that.
    pub(super) fn can_absorb_shared_load(&self, load: Value, value: Value, opcode: Opcode) -> bool {
        self.usage(load).count == 2
            && self.can_repeat_load(load)
            && self.find_twin(value, opcode).is_some()
    }

    /// Finds a store that adds a constant to what it overwrites, where `counter` is the old value
    /// or the new, and has one further use. Gives the store and the constant.
    ///
    /// No other access may lie between the store and the node being selected. Only terminators may
    /// ask, so that the search for the last access stays linear.
    pub fn find_stepping_store(&self, counter: Value) -> Option<(Value, i64)> {
        if !self.context.optimize() || self.usage(counter).count != 2 {
            return None;
        }
        let store = self
            .last_access()
            .filter(|&store| is_plain_access(self.node(store), Opcode::Store))?;
        let [sum, pointer] = self.node(store).operands();
        let (load, step) = self.function.split_constant(sum, Opcode::Add)?;
        let has_no_other_use = |value| value == counter || self.has_one_use(value);
        let is_update = (counter == load || counter == sum)
            && is_plain_access(self.node(load), Opcode::Load)
            && self.node(load).pointer() == pointer
            && self.usage(load).epoch == self.usage(store).epoch
            && has_no_other_use(load)
            && has_no_other_use(sum);
        is_update.then_some((store, step))
    }

    /// The last node before the root, in its block, that reads memory or has an effect.
    fn last_access(&self) -> Option<Value> {
        (self.span.start..self.root.0).map(Value).rfind(|&value| {
            let node = self.node(value);
            node.has_effect() || matches!(node.opcode, Opcode::Load | Opcode::InlineAssembly)
        })
    }

    /// Notes that the node being selected does the work of an earlier one.
    pub fn stand_for(&mut self, twin: Value) {
        self.buffers.usages[twin].kinds |= UseKinds::AS_TWIN;
    }

    /// Lets the latest instruction define the twin, if there is one: by the last result that it
    /// names, or else by its first fixed register.
    pub(super) fn define_twin(&mut self, value: Value, opcode: Opcode) {
        let Some(twin) = self.find_twin(value, opcode) else {
            return;
        };
        self.stand_for(twin);
        let register = self.register(twin);
        let latest = self.machine.instructions[self.machine.instructions.len() - 1];
        let operands = self.machine.operands_mut(latest);
        if let Some(result) = operands.iter_mut().rfind(|it| it.virtual_def().is_some()) {
            return result.set_register(register);
        }
        let fixed = operands.iter().find_map(|operand| match *operand {
            Operand::Register(fixed, role) if role.is_def() => Some(fixed),
            _ => None,
        });
        let fixed = fixed.expect("the instruction has a result");
        self.copy(register.into(), Operand::used(fixed));
    }
}
