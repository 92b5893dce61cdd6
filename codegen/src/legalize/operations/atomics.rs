//! Atomics that the target has no instruction for.

use rcc_ir::{Access, Condition, Extension, Node, Opcode, Ordering, Type, Update, Value};

use crate::legalize::{Legalizer, Values};

impl Legalizer<'_> {
    /// Computes the new value from the old, and tries again until nothing else has written in between.
    pub(super) fn expand_atomic_update(&mut self, node: Node) -> Value {
        let ([operand, address, _], access) = (node.words, node.access());
        let ty = if access.narrow_bytes == 0 { node.ty } else { Type::integer(8 * u32::from(access.narrow_bytes)) };
        let (integer, operand) = (Type::integer(ty.bits()), self.resize(operand, ty, Extension::Any));
        let access = Access { narrow_bytes: 0, update: Update::default(), ..access };
        let guess = self.load(integer, address, Access { ordering: Ordering::Relaxed, ..access });
        let old = self.repeat(&[guess], |this, state| {
            let old = this.bitcast(ty, state[0]);
            let new = this.apply_update(node.access().update, old, operand);
            let new = this.bitcast(integer, new);
            let found =
                this.emit(Node::new(Opcode::CompareExchange, integer, [state[0], new, address]).with_access(access));
            (Values::from_elem(found, 1), this.compare(Condition::NE, found, state[0]))
        });
        let old = self.bitcast(ty, old[0]);
        self.resize(old, node.ty, Extension::Any)
    }

    fn apply_update(&mut self, update: Update, old: Value, operand: Value) -> Value {
        let opcode = match update {
            Update::Exchange => return operand,
            Update::Add => Opcode::Add,
            Update::Sub => Opcode::Sub,
            Update::And | Update::Nand => Opcode::And,
            Update::Or => Opcode::Or,
            Update::Xor => Opcode::Xor,
            Update::SMax => Opcode::SMax,
            Update::SMin => Opcode::SMin,
            Update::UMax => Opcode::UMax,
            Update::UMin => Opcode::UMin,
            Update::FAdd => Opcode::FAdd,
            Update::FSub => Opcode::FSub,
            Update::FMax => Opcode::MaxNum,
            Update::FMin => Opcode::MinNum,
        };
        let result = self.binary(opcode, old, operand);
        if update == Update::Nand { self.not(result) } else { result }
    }

    /// Does a 128-bit atomic access through libatomic, with the strongest ordering.
    pub(in crate::legalize) fn call_atomic_routine(&mut self, node: Node) -> Value {
        const SEQUENTIALLY_CONSISTENT: i64 = 5;
        let [first, second, third] = node.words;
        let ordering = self.constant(Type::I32, SEQUENTIALLY_CONSISTENT);
        match node.opcode {
            _ if self.governing_type(&node) != Type::I128 => self.unsupported(node),
            Opcode::Load => self.call_runtime("__atomic_load_16", node.ty, &[first, ordering]),
            Opcode::Store => self.call_runtime("__atomic_store_16", node.ty, &[second, first, ordering]),
            Opcode::AtomicUpdate => self.expand_atomic_update(node),
            _ => {
                let expected = self.stack_memory(16);
                self.store(first, expected, Access::aligned(16));
                self.call_runtime(
                    "__atomic_compare_exchange_16",
                    Type::VOID,
                    &[third, expected, second, ordering, ordering],
                );
                self.load(node.ty, expected, Access::aligned(16))
            }
        }
    }

    /// Targets have atomic loads and stores for integers only.
    pub(in crate::legalize) fn atomic_access_as_integer(&mut self, mut node: Node) -> Value {
        let ty = self.governing_type(&node);
        let integer = Type::integer(ty.bits());
        if node.opcode == Opcode::Store {
            node.words[0] = self.bitcast(integer, node.words[0]);
            return self.emit(node);
        }
        let bits = self.emit(Node { ty: integer, ..node });
        self.bitcast(ty, bits)
    }
}
