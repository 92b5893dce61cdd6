//! Merges stores of constants to adjacent memory.

use rcc_ir::{Access, Node, Opcode, Type, Value};

use super::known::low_bits;
use crate::legalize::Legalizer;

/// How many earlier nodes are searched for a neighbour.
const REACH: usize = 24;

/// The bytes that a store writes.
#[derive(Clone, Copy)]
struct Extent {
    /// The node to which the offset is added; a floating address has an offset of 0 here.
    base: Result<Value, Node>,
    offset: i64,
    bytes: u32,
}

impl Extent {
    fn end(self) -> i64 {
        self.offset.wrapping_add(self.bytes.into())
    }
}

impl Legalizer<'_> {
    fn extent(&self, store: &Node) -> Extent {
        let (base, offset) = self.split_constant(store.words[1], Opcode::Add).unwrap_or((store.words[1], 0));
        let bytes = Some(store.access().narrow_bytes.into()).filter(|&bytes| bytes != 0);
        let bytes = bytes.unwrap_or(self.ty(store.words[0]).bytes());
        match self.node(base) {
            node if matches!(node.opcode, Opcode::SymbolAddress | Opcode::SlotAddress) => {
                Extent { base: Err(node.with_immediate(0)), offset: offset.wrapping_add(node.immediate()), bytes }
            }
            _ => Extent { base: Ok(base), offset, bytes },
        }
    }

    fn stored_integer(&self, store: &Node, bytes: u32) -> Option<u64> {
        let is_integer = matches!(self.ty(store.words[0]), Type::I32 | Type::I64);
        self.constant_of(store.words[0]).filter(|_| is_integer).map(|bits| bits as u64 & low_bits(8 * bytes))
    }

    /// Replaces `store` and an earlier one by a store of twice the size. The earlier one passes only stores beside it.
    pub(super) fn merge_store(&mut self, store: &Node) -> Option<Value> {
        self.constant_of(store.words[0]).filter(|_| self.optimize && is_plain(store))?;
        let own = self.extent(store);
        let own_bits =
            self.stored_integer(store, own.bytes).filter(|_| 2 * own.bytes <= self.actions.widest_merged_store)?;
        for earlier in (self.block_start..self.output.nodes.len() as u32).rev().take(REACH).map(Value) {
            let other_store = self.node(earlier);
            if other_store.opcode.is_pure() {
                continue;
            }
            let other =
                (other_store.opcode == Opcode::Store && is_plain(&other_store)).then(|| self.extent(&other_store));
            let other = other.filter(|other| other.base == own.base)?;
            let distance = other.offset.wrapping_sub(own.offset);
            if distance.unsigned_abs() == own.bytes.into() && other.bytes == own.bytes {
                let mut halves = [(*store, own_bits), (other_store, self.stored_integer(&other_store, own.bytes)?)];
                halves.rotate_left((distance < 0).into());
                return self.replace_stores(earlier, halves, own.bytes);
            }
            // The neighbour lies within this distance, and must not be overwritten by a store that it passes.
            let margin = i64::from(own.bytes);
            if other.end().wrapping_sub(own.offset) > -margin && distance < 2 * margin {
                return None;
            }
        }
        None
    }

    /// `halves` are the lower and the upper store, each with its bits.
    fn replace_stores(&mut self, earlier: Value, halves: [(Node, u64); 2], bytes: u32) -> Option<Value> {
        let [(lower, low), (_, high)] = halves;
        let bits = (u128::from(high) << (8 * bytes) | u128::from(low)) as i128;
        let ty = match bytes {
            8 => Some(Type::V16I8).filter(|_| bits == 0)?,
            // A larger constant would cost more than the store that it saves.
            4 => i32::try_from(bits as i64).ok().map(|_| Type::I64)?,
            _ => Type::integer(16 * bytes),
        };
        self.output.nodes[earlier] = Node::new(Opcode::Undefined, Type::VOID, []);
        let value = self.constant(ty, bits as i64);
        Some(self.store(value, lower.words[1], Access::aligned(1 << lower.access().alignment_log2)))
    }
}

fn is_plain(store: &Node) -> bool {
    store.flags.is_empty() && store.access().ordering == rcc_ir::Ordering::NotAtomic
}
