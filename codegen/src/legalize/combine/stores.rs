//! Merges stores to adjacent memory, of constants or of adjacent fields of one integer.

use rcc_ir::{Access, Extension, Node, Opcode, Type, Value};

use super::known::low_bits;
use crate::legalize::Legalizer;

/// How many earlier nodes are searched for a neighbour.
const REACH: usize = 24;

/// The bytes that a load or store touches.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// The node to which the offset is added; a floating address has an offset of 0 here.
    pub base: Result<Value, Node>,
    pub offset: i64,
    pub bytes: u32,
}

impl Extent {
    fn end(self) -> i64 {
        self.offset.wrapping_add(self.bytes.into())
    }
}

impl Legalizer<'_> {
    pub(super) fn extent(&self, access: &Node) -> Extent {
        let address = access.words[usize::from(access.opcode == Opcode::Store)];
        let (base, offset) = self
            .split_constant(address, Opcode::Add)
            .unwrap_or((address, 0));
        let bytes = Some(access.access().narrow_bytes.into()).filter(|&bytes| bytes != 0);
        let bytes = bytes.unwrap_or(self.governing_type(access).bytes());
        match self.node(base) {
            node if matches!(node.opcode, Opcode::SymbolAddress | Opcode::SlotAddress) => Extent {
                base: Err(node.with_immediate(0)),
                offset: offset.wrapping_add(node.immediate()),
                bytes,
            },
            _ => Extent {
                base: Ok(base),
                offset,
                bytes,
            },
        }
    }

    /// Replaces `store` and an earlier one by a store of twice the size. The earlier one passes
    /// only stores beside it.
    pub(super) fn merge_store(&mut self, store: &Node) -> Option<Value> {
        let ty = Some(self.ty(store.words[0]))
            .filter(|&ty| self.optimize && is_integer(ty) && is_plain(store))?;
        let is_whole = ty == Type::I64 && store.access().narrow_bytes == 0;
        if is_whole
            && (self.actions.widest_merged_store <= 8
                || self.constant_of(store.words[0]) != Some(0))
        {
            return None;
        }
        let own = self.extent(store);
        for earlier in (self.block_start..self.output.nodes.len() as u32)
            .rev()
            .take(REACH)
            .map(Value)
        {
            let other_store = self.node(earlier);
            if other_store.opcode.is_pure() || other_store.opcode == Opcode::Parts {
                continue;
            }
            let other = (other_store.opcode == Opcode::Store && is_plain(&other_store))
                .then(|| self.extent(&other_store));
            let other = other.filter(|other| other.base == own.base)?;
            let distance = other.offset.wrapping_sub(own.offset);
            if distance.unsigned_abs() == own.bytes.into() && other.bytes == own.bytes {
                let [lower, upper] = if distance < 0 {
                    [other_store, *store]
                } else {
                    [*store, other_store]
                };
                let value = self.join_halves([lower.words[0], upper.words[0]], own.bytes)?;
                self.output.nodes[earlier] = Node::new(Opcode::Undefined, Type::VOID, []);
                return Some(self.store(
                    value,
                    lower.words[1],
                    Access::aligned(1 << lower.access().alignment_log2),
                ));
            }
            // The neighbour lies within this distance, and must not be overwritten by a store that
            // it passes.
            let margin = i64::from(own.bytes);
            if other.end().wrapping_sub(own.offset) > -margin && distance < 2 * margin {
                return None;
            }
        }
        None
    }

    /// The value whose halves are the low `bytes` of these, if it is cheap to make.
    fn join_halves(&mut self, halves: [Value; 2], bytes: u32) -> Option<Value> {
        if !halves.iter().all(|&half| is_integer(self.ty(half))) {
            return None;
        }
        let [Some(low), Some(high)] = halves.map(|half| self.constant_of(half)) else {
            return self.join_fields(halves, bytes);
        };
        let [low, high] = [low, high].map(|bits| u128::from(bits as u64 & low_bits(8 * bytes)));
        let bits = (high << (8 * bytes) | low) as i128;
        let ty = match bytes {
            8 => Some(Type::V16I8).filter(|_| bits == 0)?,
            // A larger constant would cost more than the store that it saves.
            4 => i32::try_from(bits as i64).ok().map(|_| Type::I64)?,
            _ => Type::integer(16 * bytes),
        };
        Some(self.constant(ty, bits as i64))
    }

    /// Two bytes in falling order are a field of the swapped integer, which later merges then
    /// extend.
    fn join_fields(&mut self, halves: [Value; 2], bytes: u32) -> Option<Value> {
        let (mut source, mut start) = self.field(halves[0], bytes)?;
        let (_, next) = self
            .field(halves[1], bytes)
            .filter(|&(other, _)| other == source)?;
        if bytes == 1 && start == next + 8 && start % 8 == 0 {
            let ty = self.ty(source);
            source = self.unary(Opcode::ByteSwap, ty, source);
            start = ty.bits() - 8 - start;
        } else if next != start + 8 * bytes {
            return None;
        }
        let lowered = self.with_constant(Opcode::LShr, source, start);
        Some(self.resize(lowered, Type::integer(16 * bytes), Extension::Any))
    }

    /// The integer, and the bit of it, from which the low `bytes` of `value` are taken.
    fn field(&self, value: Value, bytes: u32) -> Option<(Value, u32)> {
        let untruncated = |value| {
            Some(self.node(value))
                .filter(|it| it.opcode == Opcode::Trunc)
                .map_or(value, |it| it.words[0])
        };
        let value = untruncated(value);
        let shift = self
            .split_constant(value, Opcode::LShr)
            .or_else(|| self.split_constant(value, Opcode::AShr));
        let (source, start) = shift.map_or((value, 0), |(source, amount)| (source, amount as u32));
        (start + 8 * bytes <= self.ty(source).bits()).then(|| (untruncated(source), start))
    }
}

fn is_integer(ty: Type) -> bool {
    ty == Type::I32 || ty == Type::I64
}

fn is_plain(store: &Node) -> bool {
    store.flags.is_empty() && store.access().ordering == rcc_ir::Ordering::NotAtomic
}
