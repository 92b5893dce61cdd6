//! Expansions of `memcpy`, `memmove` and `memset`.

use rcc_ir::{Access, Builder, Extension, Flags, Inserter, Node, Opcode, Type, Value, Values};
use smallvec::SmallVec;

use crate::legalize::Legalizer;
use crate::target::VECTOR_BITS;

/// No option has more stores than this unrolled.
const MOST_STATED_STORES: u32 = 1 << 16;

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
        let ty = if 8 * size >= VECTOR_BITS {
            Type::I8.vector(size)
        } else {
            Type::integer(8 * size)
        };
        plan.push((ty, offset.min(length - size)));
        offset += size;
    }
    plan
}

impl Legalizer<'_> {
    pub(super) fn expand_memory(&mut self, node: Node) -> Value {
        let [destination, mut source, length] = node.operands();
        let usual =
            self.actions.inline_stores >> u32::from(self.context.attributes.optimize_for_size);
        let stated = self
            .context
            .options
            .most_memset_stores
            .filter(|_| node.opcode == Opcode::MemSet);
        let most_stores = stated.map_or(usual, |count| count.min(MOST_STATED_STORES));
        let widest = self.widest_access(node);
        if let Some(length) = self.constant_of(length)
            && length as u64 <= (widest * most_stores).into()
        {
            let may_overlap =
                !node.flags.contains(Flags::VOLATILE) && !self.actions.needs_alignment;
            self.unroll_memory(node, &plan(length as u32, widest, may_overlap));
            return destination;
        }
        let (intrinsic, name) = match node.opcode {
            Opcode::MemCopy => ("internal.memcpy", "memcpy"),
            Opcode::MemMove => ("internal.memmove", "memmove"),
            _ => ("internal.memset", "memset"),
        };
        if self.vendor(intrinsic, node.fixed_operands(), &[]).is_some() {
            return destination;
        }
        if node.opcode == Opcode::MemSet {
            source = self.promoted(source, Extension::Zero);
        }
        self.call_runtime(name, Type::VOID, &[destination, source, length])
    }

    /// The bytes of the widest load or store into which `node` may be unrolled.
    fn widest_access(&self, node: Node) -> u32 {
        let widest = match self.actions.may_add_vectors {
            true => self.actions.vector_bits() / 8,
            false => Type::I64.bytes(),
        };
        match self.actions.needs_alignment {
            true => widest.min(1 << node.access().alignment_log2),
            false => widest,
        }
    }

    /// A move reads everything before it writes anything. A copy goes in pairs, to spare registers.
    fn unroll_memory(&mut self, node: Node, plan: &Plan) {
        let [destination, source, _] = node.operands::<3>();
        let batch_size = match node.opcode {
            Opcode::MemMove => usize::MAX,
            _ => 2,
        };
        let access_at =
            |offset| Access::aligned(u64::from(offset) | 1 << node.access().alignment_log2);
        for batch in plan.chunks(batch_size) {
            let fetch = |&(ty, offset): &(Type, u32)| {
                if node.opcode == Opcode::MemSet {
                    return self.repeat_byte(source, ty);
                }
                let address = self.offset(source, offset);
                self.emit(Node::load(ty, address, access_at(offset)).with_flags(node.flags))
            };
            let values: Values = batch.iter().map(fetch).collect();
            for (&(_, offset), value) in batch.iter().zip(values) {
                let address = self.offset(destination, offset);
                self.emit(Node::store(value, address, access_at(offset)).with_flags(node.flags));
            }
        }
    }

    fn repeat_byte(&mut self, byte: Value, ty: Type) -> Value {
        if ty.is_vector() {
            return self.splat(ty, byte);
        }
        let extended = self.resize(byte, ty, Extension::Zero);
        self.with_constant(Opcode::Mul, extended, 0x0101_0101_0101_0101_i64)
    }
}
