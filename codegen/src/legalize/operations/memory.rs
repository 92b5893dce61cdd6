//! Expansions of `memcpy`, `memmove`, `memset` and dynamic `alloca`.

use rcc_ir::{Access, Extension, Flags, Node, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::legalize::{Legalizer, Values};
use crate::target::STACK_ALIGNMENT;

/// The type and offset of each access.
type Plan = SmallVec<[(Type, u32); 8]>;

/// Covers `length` bytes with the widest accesses. The last may overlap the one before, unless that
/// is forbidden.
fn plan(length: u32, widest: u32, may_overlap: bool) -> Plan {
    let mut plan = Plan::new();
    let mut offset = 0;
    while offset < length {
        let rest = length - offset;
        let rounded = rest.next_power_of_two();
        let size = if may_overlap && rounded <= length.min(widest) {
            rounded
        } else {
            widest.min(1 << rest.ilog2())
        };
        plan.push((
            if size >= 16 {
                Type::I8.vector(size)
            } else {
                Type::integer(8 * size)
            },
            offset.min(length - size),
        ));
        offset += size;
    }
    plan
}

impl Legalizer<'_> {
    pub(super) fn expand_memory(&mut self, node: Node) -> Value {
        let [destination, source, length] = node.words;
        let most = self.actions.inline_stores
            / if self.context.attributes.optimize_for_size {
                2
            } else {
                1
            };
        let widest = self.actions.vector_bits() / 8;
        let Some(length) = self
            .constant_of(length)
            .filter(|&length| length as u64 <= (widest * most).into())
        else {
            let (name, source) = match node.opcode {
                Opcode::MemCopy => ("memcpy", source),
                Opcode::MemMove => ("memmove", source),
                _ => ("memset", self.promoted(source, Extension::Zero)),
            };
            return self.call_runtime(name, Type::VOID, &[destination, source, length]);
        };
        let plan = plan(length as u32, widest, !node.flags.contains(Flags::VOLATILE));
        // A move reads everything before it writes anything; a copy goes in pairs, to spare
        // registers.
        for batch in plan.chunks(if node.opcode == Opcode::MemMove {
            usize::MAX
        } else {
            2
        }) {
            let fetch = |&(ty, offset): &(Type, u32)| match node.opcode {
                Opcode::MemSet => self.repeat_byte(source, ty),
                _ => {
                    let address = self.offset(source, offset);
                    self.emit(part_of(
                        node,
                        offset,
                        Node::new(Opcode::Load, ty, [address]),
                    ))
                }
            };
            let values: Values = batch.iter().map(fetch).collect();
            for (&(_, offset), value) in batch.iter().zip(values) {
                let address = self.offset(destination, offset);
                self.emit(part_of(
                    node,
                    offset,
                    Node::new(Opcode::Store, Type::VOID, [value, address]),
                ));
            }
        }
        destination
    }

    fn repeat_byte(&mut self, byte: Value, ty: Type) -> Value {
        if ty.is_vector() {
            return self.splat(ty, byte);
        }
        let extended = self.resize(byte, ty, Extension::Zero);
        self.with_constant(Opcode::Mul, extended, 0x0101_0101_0101_0101_i64)
    }

    pub(super) fn expand_alloca(&mut self, node: Node) -> Value {
        self.grow_stack(node.words[0], 1 << node.detail)
    }

    /// Returns the new stack pointer.
    pub(in crate::legalize) fn grow_stack(&mut self, bytes: Value, alignment: u64) -> Value {
        let old = self.emit(Node::new(Opcode::StackSave, Type::POINTER, []));
        let lowered = self.binary(Opcode::Sub, old, bytes);
        let new = self.with_constant(
            Opcode::And,
            lowered,
            (alignment.max(STACK_ALIGNMENT.into()) as i64).wrapping_neg(),
        );
        if self.context.hardening().probe.is_some() {
            self.probe_down_to(old, new);
        } else {
            self.unary(Opcode::StackRestore, Type::VOID, new);
        }
        new
    }

    /// Lowers the stack pointer a page at a time, touching each.
    fn probe_down_to(&mut self, old: Value, new: Value) {
        self.volatile_word(old);
        self.repeat(&[old], |this, state| {
            let left = this.binary(Opcode::Sub, state[0], new);
            let step = this.with_constant(Opcode::UMin, left, rcc_ir::StackProbe::INTERVAL);
            let next = this.binary(Opcode::Sub, state[0], step);
            this.unary(Opcode::StackRestore, Type::VOID, next);
            this.volatile_word(next);
            (
                Values::from_elem(next, 1),
                this.compare(rcc_ir::Condition::NE, next, new),
            )
        });
    }

    /// Only the stack pointer, and whatever else the target knows, can be named.
    pub(super) fn expand_named_register(&mut self, node: Node) -> Value {
        let name = self.output.runtime_names[node.data() as usize];
        let is = |register: crate::machine::Register| {
            self.context.target.registers().names[register.0 as usize] == name
        };
        let is_stack = is(self.convention.stack_pointer);
        let is_frame = is(self.convention.frame_pointer);
        match node.opcode {
            Opcode::ReadRegister if is_stack => {
                self.emit(Node::new(Opcode::StackSave, node.ty, []))
            }
            Opcode::ReadRegister if is_frame => {
                self.emit(Node::new(Opcode::FrameAddress, node.ty, []))
            }
            Opcode::WriteRegister if is_stack => self.set_stack_pointer(node.words[0]),
            _ => (self.context.target.lower_custom(self, node)).unwrap_or_else(|| {
                self.fail(
                    node.ty,
                    format!("access to the register '{name}' is not supported"),
                )
            }),
        }
    }
}

/// Gives `access` the volatility and alignment that `whole` has at `offset`.
fn part_of(whole: Node, offset: u32, access: Node) -> Node {
    access.with_flags(whole.flags).with_access(Access::aligned(
        u64::from(offset) | 1 << whole.access().alignment_log2,
    ))
}
