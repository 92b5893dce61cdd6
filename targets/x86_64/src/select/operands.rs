//! Tests on operands, and the immediates that instructions take for them.

use rcc_codegen::machine::MachineOpcode;
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::{aligned, constant, flagged, negated, ordering, within};
use rcc_codegen::target::Features;
use rcc_ir::{Flags, Opcode, Ordering, Value};

use super::address::address;
use crate::features::AVX;
use crate::instructions::{Kind, Memory, row};

pub fn imm32(selector: &Selector, value: Value) -> bool {
    within(selector, value, i32::MIN.into(), i32::MAX.into())
}

pub fn beyond_imm32(selector: &Selector, value: Value) -> bool {
    !imm32(selector, value)
}

/// Whether a value is a constant that has to be loaded.
pub fn loaded_constant(selector: &Selector, value: Value) -> bool {
    selector.node(value).opcode == Opcode::VectorConstant
        || constant(selector, value) && !within(selector, value, -1, 0)
}

/// Whether a value is a constant that has to be loaded, and would not be hoisted.
pub fn pooled_constant(selector: &Selector, value: Value) -> bool {
    loaded_constant(selector, value) && !selector.is_in_tight_loop()
}

/// The significand and the exponent of two `f80` constants that have an instruction of their own.
pub const EXTENDED_ZERO: [u64; 2] = [0, 0];
pub const EXTENDED_ONE: [u64; 2] = [1 << 63, 0x3fff];

pub fn is_extended(selector: &Selector, constant: Value, limbs: [u64; 2]) -> bool {
    selector.function.limbs[selector.node(constant).span().range()] == limbs
}

/// Whether a vector load can be an operand. Without VEX, a vector operand in memory must be
/// aligned.
pub fn foldable(selector: &Selector, load: Value) -> bool {
    selector.features & AVX != 0 || aligned(selector, load, 4)
}

/// The form of a vector instruction that loads its last register operand itself.
pub fn read_from_memory(
    selector: &mut Selector,
    opcode: MachineOpcode,
    mut value: Value,
) -> Option<(MachineOpcode, Memory)> {
    let fields = row(opcode).fields;
    let index = fields
        .iter()
        .rposition(|field| matches!(field.kind, Kind::Vector(_)))?;
    let folded = fields[index].memory_form.filter(|_| index > 0)?;
    let Kind::Memory(bytes) = row(folded).fields[index].kind else {
        return None;
    };
    while selector.node(value).opcode == Opcode::Bitcast && selector.can_absorb(value) {
        value = selector.node(value).operand(0);
    }
    let load = selector.node(value);
    let is_possible = load.opcode == Opcode::Load
        && selector.can_absorb_load(value)
        && u32::from(bytes) <= selector.function.accessed_bytes(load)
        && (bytes < 16 || foldable(selector, value));
    is_possible.then(|| (folded, address(selector, load.pointer())))
}

pub fn lacks(selector: &Selector, _: Value, feature: Features) -> bool {
    selector.features & feature == 0
}

/// Whether nothing needs a value after the node being selected.
pub fn dies(selector: &Selector, value: Value) -> bool {
    selector.can_absorb(value) && !selector.node(value).opcode.is_floating()
}

/// Whether a float operation may be fused with another.
pub fn contracts(selector: &Selector, value: Value) -> bool {
    flagged(selector, value, Flags::ALLOW_CONTRACTION)
}

/// The immediate with which `insertps` puts its source's first lane here.
pub fn inserted_lane(selector: &Selector, lane: Value) -> i64 {
    selector.node(lane).immediate() << 4
}

/// The constant amount of the same rotation in the other direction.
pub fn opposite_amount(selector: &Selector, amount: Value) -> i64 {
    negated(selector, amount) & i64::from(selector.node(amount).ty.bits() - 1)
}

/// Whether an access is neither atomic nor volatile.
pub fn plain(selector: &Selector, access: Value) -> bool {
    ordering(selector, access, Ordering::NotAtomic) && !flagged(selector, access, Flags::VOLATILE)
}

/// The low half of a constant, as a 32-bit immediate.
pub fn low_half(selector: &Selector, constant: Value) -> i64 {
    (selector.node(constant).immediate() as i32).into()
}

/// Whether a prefetch has this locality, which is the two lowest bits of its detail.
pub fn locality(selector: &Selector, prefetch: Value, level: u16) -> bool {
    selector.node(prefetch).detail & 3 == level
}
