//! Reads and moves the stack pointer: dynamic `alloca`, stack probes and named registers.

use rcc_ir::{
    Access, Builder, Condition, Flags, Function, Inserter, Node, Opcode, StackProbe, Type, Value,
    Values,
};

use super::Legalizer;
use crate::machine::{Bank, Register};

/// Answers that are worked out only if they are asked for.
pub struct StackState<'a> {
    input: &'a Function,
    /// Whether the input moves the stack pointer.
    is_dynamic: Option<bool>,
    /// The first output node that has not been searched for moves of the stack pointer, and the
    /// latest move before it.
    unseen: Value,
    latest_move: Option<Value>,
}

impl<'a> StackState<'a> {
    pub fn new(input: &'a Function) -> Self {
        Self {
            input,
            is_dynamic: None,
            unseen: Value(0),
            latest_move: None,
        }
    }
}

#[inline]
pub fn moves_stack(node: &Node) -> bool {
    matches!(node.opcode, Opcode::DynamicAlloca | Opcode::StackRestore)
}

impl Legalizer<'_> {
    /// Whether the function moves the stack pointer, so that nothing has a fixed place just above
    /// it.
    pub fn has_dynamic_stack(&mut self) -> bool {
        let nodes = &self.stack.input.nodes.raw;
        let find = || nodes.iter().any(moves_stack);
        *self.stack.is_dynamic.get_or_insert_with(find)
    }

    pub fn stack_pointer(&mut self) -> Value {
        self.emit(Node::new(Opcode::StackSave, Type::POINTER, []))
    }

    /// Does nothing if `value` is undefined, or is what the stack pointer holds anyway.
    pub fn set_stack_pointer(&mut self, value: Value) -> Value {
        if self.is_undefined(value) || self.is_stack_pointer(value) {
            value
        } else {
            self.unary(Opcode::StackRestore, Type::VOID, value)
        }
    }

    /// Whether `value` has been read from the stack pointer in this block, and that has not moved
    /// since.
    fn is_stack_pointer(&mut self, value: Value) -> bool {
        if self.node(value).opcode != Opcode::StackSave || !self.cursor().is_local(value) {
            return false;
        }
        let end = self.cursor().next_value();
        let mut unseen = (self.stack.unseen.0..end.0).map(Value);
        let found = unseen.rfind(|&it| moves_stack(&self.node(it)));
        self.stack.latest_move = found.or(self.stack.latest_move);
        self.stack.unseen = end;
        self.stack.latest_move < Some(value)
    }

    /// Returns the new stack pointer.
    pub fn grow_stack(&mut self, bytes: Value, alignment: u64) -> Value {
        let old = self.stack_pointer();
        let lowered = self.binary(Opcode::Sub, old, bytes);
        let alignment = alignment.max(self.context.stack_alignment().into()) as i64;
        let new = self.with_constant(Opcode::And, lowered, alignment.wrapping_neg());
        if self.context.hardening().probe.is_some() {
            self.probe_down_to(old, new);
        } else {
            self.unary(Opcode::StackRestore, Type::VOID, new);
        }
        new
    }

    /// Lowers the stack pointer a page at a time, touching each.
    fn probe_down_to(&mut self, old: Value, new: Value) {
        self.load_volatile_word(old);
        self.repeat(&[old], |this, state| {
            let left = this.binary(Opcode::Sub, state[0], new);
            let step = this.with_constant(Opcode::UMin, left, StackProbe::INTERVAL);
            let next = this.binary(Opcode::Sub, state[0], step);
            this.unary(Opcode::StackRestore, Type::VOID, next);
            this.load_volatile_word(next);
            let goes_on = this.compare(Condition::NE, next, new);
            (Values::from_elem(next, 1), goes_on)
        });
    }

    pub fn load_volatile_word(&mut self, address: Value) -> Value {
        let load = Node::load(Type::I64, address, Access::aligned(8));
        self.emit(load.with_flags(Flags::VOLATILE))
    }

    /// The stack pointer, the frame pointer and reserved integer registers can be named, and whatever else the target knows.
    pub(super) fn expand_named_register(&mut self, node: Node) -> Value {
        let name = self.function().name_in(&node);
        let target = self.context.target;
        let file = target.registers();
        let is = |register: Register| file.name(register) == name;
        let reserved = target.reserved_registers() & file.bank(Bank::INTEGER).allocatable;
        if let Some(register) = reserved.iter().find(|&it| is(it)) {
            return self.append(node.with_detail(register.0 as u16));
        }
        let is_stack = is(target.convention().stack_pointer);
        let is_frame = is(target.convention().frame_pointer);
        match node.opcode {
            Opcode::ReadRegister if is_stack => self.stack_pointer(),
            Opcode::ReadRegister if is_frame => {
                self.emit(Node::new(Opcode::FrameAddress, node.ty, []))
            }
            Opcode::WriteRegister if is_stack => self.set_stack_pointer(node.operand(0)),
            _ => self.lower_custom(node).unwrap_or_else(|| {
                let message = format!("access to the register '{name}' is not supported");
                self.fail(node.ty, message)
            }),
        }
    }
}
