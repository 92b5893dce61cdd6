//! Simplifies stores, and merges those to adjacent memory.
//!
//! ```text
//! p[0] = 1; p[1] = 2       =>  store16(0x0201, p)
//! p[0] = x; p[1] = x >> 8  =>  store16(x, p)
//! ```
//!
//! The merged store is simplified in its turn, so a run of stores grows by doubling.

use rcc_ir::{Access, Builder, Extension, Node, Opcode, Type, Value, low_bits};

use super::memory::{Extent, is_plain_store};
use super::{Simplify, demanded};

const HALF_VECTOR_BYTES: u8 = 8;

#[inline]
pub fn simplify(builder: &mut impl Simplify, store: &mut Node) -> Option<Value> {
    let value = store.stored_value();
    let stored = builder.node(value);
    let narrow_bits = 8 * u32::from(store.access().narrow_bytes);
    if stored.opcode == Opcode::Constant && matches!(stored.ty, Type::F32 | Type::F64) {
        // store(1.0)  =>  store(0x3f800000), which needs no float register.
        let bits = builder.constant(stored.ty.as_integer(), stored.immediate());
        store.set_operand(0, bits);
    } else if narrow_bits != 0 && stored.ty.word_bits().is_some() {
        // store8(x & 0xff)  =>  store8(x)
        store.set_operand(0, demanded::strip(builder, value, low_bits(narrow_bits)));
    }
    if !builder.simplifier().is_optimizing || !may_merge(builder, store) {
        return None;
    }
    merge(builder, store)
}

#[inline]
fn may_merge(builder: &impl Simplify, store: &Node) -> bool {
    let value = store.stored_value();
    if !is_plain_store(store) {
        return false;
    }
    if builder.ty(value).word_bits().is_none() {
        return store.access().narrow_bytes == HALF_VECTOR_BYTES
            && lone_narrowing(builder, value).is_some();
    }
    // Two whole words can only become a vector of zeros.
    let bytes = builder.function().accessed_bytes(store);
    2 * bytes <= builder.simplifier().costs.widest_merged_store
        && (bytes < 8 || builder.constant_of(value) == Some(0))
}

/// Replaces `store` and an earlier one by a store of twice the size.
fn merge(builder: &mut impl Simplify, store: &Node) -> Option<Value> {
    let simplifier = builder.simplifier_mut();
    simplifier.effects.update(&simplifier.cursor);
    let own = Extent::of(builder, store);
    let (earlier, is_below) = find_neighbour(builder, own)?;
    let [lower, upper] = if is_below {
        [builder.node(earlier), *store]
    } else {
        [*store, builder.node(earlier)]
    };
    let is_aligned = 1 << lower.access().alignment_log2 >= 2 * own.bytes;
    if builder.simplifier().costs.needs_alignment && !is_aligned {
        return None;
    }
    let halves = [lower.stored_value(), upper.stored_value()];
    let value = join_halves(builder, halves, own.bytes)?;
    builder.function_mut().nodes[earlier] = Node::VACANT;
    let open_stores = &mut builder.simplifier_mut().effects.open_stores;
    open_stores.retain(|&other| other != earlier);
    let access = Access::aligned(1 << lower.access().alignment_log2);
    Some(builder.store(value, lower.pointer(), access))
}

/// An earlier store of the same size just beside `own`, and whether it lies below. It will be put
/// off until now, so the stores that it passes must have the same base and keep clear of it.
fn find_neighbour(builder: &impl Simplify, own: Extent) -> Option<(Value, bool)> {
    let size = i64::from(own.bytes);
    for &earlier in builder.simplifier().effects.open_stores.iter().rev() {
        let other = Extent::of(builder, &builder.node(earlier));
        if other.base != own.base {
            return None;
        }
        let start = other.offset.wrapping_sub(own.offset);
        if other.bytes == own.bytes && (start == size || start == -size) {
            return Some((earlier, start < 0));
        }
        let end = start.wrapping_add(other.bytes.into());
        if end > -size && start < 2 * size {
            return None;
        }
    }
    None
}

/// The value whose halves are the low `bytes` of these, if it is cheap to make.
fn join_halves(builder: &mut impl Simplify, halves: [Value; 2], bytes: u32) -> Option<Value> {
    if halves
        .iter()
        .any(|&it| builder.ty(it).word_bits().is_none())
    {
        let [low, high] = halves.map(|half| lone_narrowing(builder, half));
        let (low, high) = low
            .zip(high)
            .filter(|(low, high)| (low.opcode, low.ty) == (high.opcode, high.ty))?;
        return Some(builder.emit(low.with_operand(1, high.operand(0))));
    }
    let [Some(low), Some(high)] = halves.map(|half| builder.constant_of(half)) else {
        return join_fields(builder, halves, bytes);
    };
    let [low, high] = [low, high].map(|bits| u128::from(bits as u64 & low_bits(8 * bytes)));
    let bits = high << (8 * bytes) | low;
    let ty = match bytes {
        8 if bits == 0 => Type::V16I8,
        // A larger constant would cost more than the store that it saves.
        4 if i32::try_from(bits as i64).is_ok() => Type::I64,
        4.. => return None,
        _ => Type::integer(16 * bytes),
    };
    Some(builder.constant(ty, bits as i64))
}

/// The node of `value`, if it narrows just one register, and so has room for another.
fn lone_narrowing(builder: &impl Simplify, value: Value) -> Option<Node> {
    let node = builder.node(value);
    let narrows = matches!(
        node.opcode,
        Opcode::Narrow | Opcode::PackSigned | Opcode::PackUnsigned
    );
    (narrows && builder.is_undefined(node.operand(1))).then_some(node)
}

/// Bits of an integer, from `start` on.
struct Field {
    source: Value,
    start: u32,
}

/// Joins adjacent fields of one integer. Two bytes in falling order are a field of the swapped
/// integer, which later merges then extend.
fn join_fields(builder: &mut impl Simplify, halves: [Value; 2], bytes: u32) -> Option<Value> {
    let mut low = field(builder, halves[0], bytes)?;
    let high = field(builder, halves[1], bytes)?;
    if low.source != high.source {
        return None;
    }
    if bytes == 1 && low.start == high.start + 8 && low.start % 8 == 0 {
        let ty = builder.ty(low.source);
        low = Field {
            source: builder.unary(Opcode::ByteSwap, ty, low.source),
            start: ty.bits() - 8 - low.start,
        };
    } else if high.start != low.start + 8 * bytes {
        return None;
    }
    let lowered = builder.with_constant(Opcode::LShr, low.source, low.start);
    Some(builder.resize(lowered, Type::integer(16 * bytes), Extension::Any))
}

/// Where the low `bytes` of `value` are taken from.
fn field(builder: &impl Simplify, value: Value, bytes: u32) -> Option<Field> {
    let untruncated = |value| {
        let wider = builder.node(value).operands_if(Opcode::Trunc);
        wider.map_or(value, |[wider]| wider)
    };
    let value = untruncated(value);
    let shift = [Opcode::LShr, Opcode::AShr]
        .into_iter()
        .find_map(|opcode| builder.split_constant(value, opcode));
    let (source, start) = shift.unwrap_or((value, 0));
    let start = start as u32;
    (start + 8 * bytes <= builder.ty(source).bits()).then(|| Field {
        source: untruncated(source),
        start,
    })
}
