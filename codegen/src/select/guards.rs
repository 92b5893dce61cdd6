//! Functions that the patterns of any target may call.
//!
//! A *guard* returns whether a rule may match; its first value is the node that it is written on.
//! The other functions render an operand, or emit code.

use rcc_ir::{Condition, Extension, Opcode, Ordering, TlsModel, Value};

use super::Selector;
use crate::SymbolAccess;
use crate::machine::{JumpTable, MachineOpcode, Modifier, Operand, PoolConstant, Reference};
use crate::target::BranchGuards;

/// The bits of a constant, without the sign extension.
pub fn unsigned(selector: &Selector, constant: Value) -> u64 {
    let node = selector.node(constant);
    node.immediate() as u64 & u64::MAX >> (64 - node.ty.element_bits())
}

pub fn constant(selector: &Selector, value: Value) -> bool {
    selector.function.constant(value).is_some()
}

pub fn variable(selector: &Selector, value: Value) -> bool {
    !constant(selector, value)
}

pub fn within(selector: &Selector, value: Value, least: i64, most: i64) -> bool {
    selector
        .function
        .constant(value)
        .is_some_and(|bits| (least..=most).contains(&bits))
}

pub fn power_of_two(selector: &Selector, value: Value) -> bool {
    constant(selector, value) && unsigned(selector, value).is_power_of_two()
}

/// The amount of a shift that wraps at its type's width, without the masks and extensions that this
/// makes needless.
pub fn count(selector: &mut Selector, mut amount: Value) -> Operand {
    /// How many masks and extensions are looked through.
    const MAX_STEPS: usize = 3;
    let needed = i64::from(selector.node(amount).ty.bits() - 1);
    for _ in 0..MAX_STEPS {
        let node = selector.node(amount);
        amount = match selector.function.split_constant(amount, Opcode::And) {
            Some((masked, mask)) if mask & needed == needed => masked,
            _ if matches!(node.opcode, Opcode::ZExt | Opcode::SExt) => node.operand(0),
            _ => break,
        };
    }
    selector.operand(amount)
}

/// Whether a trap must show which kind of check has failed.
pub fn reports_check(selector: &Selector, trap: Value) -> bool {
    selector.node(trap).detail != 0
}

/// The kind of check that a trap reports, added to `base`.
pub fn check_kind(selector: &Selector, trap: Value, base: i64) -> Operand {
    Operand::Immediate(base + i64::from(selector.node(trap).detail - 1))
}

/// Whether [`also`] would find a node to define.
pub fn has_twin(selector: &Selector, value: Value, opcode: Opcode) -> bool {
    selector.find_twin(value, opcode).is_some()
}

/// Whether `operand` is a whole load that the instruction for `value` can do itself. The twin of
/// `value` may share it.
pub fn folds(selector: &Selector, operand: Value, value: Value, opcode: Opcode) -> bool {
    selector.node(operand).opcode == Opcode::Load
        && whole(selector, operand)
        && (selector.can_absorb_load(operand)
            || selector.can_absorb_shared_load(operand, value, opcode))
}

/// Whether a boolean is the carry out of an addition that has taken a carry in.
pub fn is_carry(selector: &Selector, boolean: Value) -> bool {
    selector.node(boolean).opcode == Opcode::CarryOut
}

/// The same for a subtraction.
pub fn is_borrow(selector: &Selector, boolean: Value) -> bool {
    selector.node(boolean).opcode == Opcode::CompareWithBorrow
        && is(selector, boolean, Condition::ULT)
}

/// The boolean that a carry or a borrow is the extension of.
pub fn unextended_carry(selector: &Selector, carry: Value) -> Value {
    let extended = selector.node(carry).operands_if(Opcode::ZExt);
    extended.map_or(carry, |[boolean]| boolean)
}

/// Whether a borrow is an unsigned "less" with no subtraction beside it, and so is best redone.
pub fn is_plain_borrow(selector: &Selector, borrow: Value) -> bool {
    let boolean = unextended_carry(selector, borrow);
    selector.node(boolean).opcode == Opcode::ICmp
        && is(selector, boolean, Condition::ULT)
        && !selector.may_be_subtracted(boolean)
}

/// The instruction just emitted also gives `opcode` of the operands of `value`, should that be
/// needed.
pub fn also(selector: &mut Selector, value: Value, opcode: Opcode) {
    selector.define_twin(value, opcode);
}

/// Whether a load or store accesses the whole value.
pub fn whole(selector: &Selector, access: Value) -> bool {
    narrow(selector, access, 0)
}

/// Whether a load or store accesses only this many bytes of its value.
pub fn narrow(selector: &Selector, access: Value, bytes: u8) -> bool {
    selector.node(access).access().narrow_bytes == bytes
}

pub fn zero_extends(selector: &Selector, load: Value, bytes: u8) -> bool {
    narrow(selector, load, bytes) && selector.node(load).access().extension != Extension::Sign
}

pub fn sign_extends(selector: &Selector, load: Value, bytes: u8) -> bool {
    narrow(selector, load, bytes) && selector.node(load).access().extension == Extension::Sign
}

pub fn aligned(selector: &Selector, access: Value, log2: u8) -> bool {
    selector.node(access).access().alignment_log2 >= log2
}

/// Whether an access is atomic and orders other accesses.
pub fn ordered(selector: &Selector, access: Value) -> bool {
    selector.node(access).access().ordering > Ordering::Relaxed
}

pub fn ordering(selector: &Selector, access: Value, wanted: Ordering) -> bool {
    selector.node(access).access().ordering == wanted
}

pub fn updates(selector: &Selector, access: Value, update: rcc_ir::Update) -> bool {
    selector.node(access).access().update == update
}

/// Whether an instruction can overwrite the register of `value`.
pub fn last_use(selector: &Selector, value: Value) -> bool {
    selector.is_last_use(value)
}

/// Whether `value` is better overwritten than `other`. A phi would like to be updated in its place.
pub fn replaces(selector: &Selector, value: Value, other: Value) -> bool {
    let is_phi = |value| selector.node(selector.register_owner(value)).opcode == Opcode::Phi;
    last_use(selector, value) && (!last_use(selector, other) || is_phi(value) && !is_phi(other))
}

pub fn lose_scalable_registers(selector: &mut Selector) {
    selector.lose_scalable_registers();
}

pub fn unused(selector: &Selector, value: Value) -> bool {
    selector.usage(value).count == 0
}

pub fn flagged(selector: &Selector, value: Value, flags: rcc_ir::Flags) -> bool {
    selector.node(value).flags.contains(flags)
}

pub fn detail(selector: &Selector, value: Value, wanted: u16) -> bool {
    selector.node(value).detail == wanted
}

pub fn is(selector: &Selector, compare: Value, condition: Condition) -> bool {
    selector.node(compare).condition() == condition
}

pub fn equality(selector: &Selector, compare: Value) -> bool {
    selector.node(compare).condition().is_equality()
}

pub fn not_signed(selector: &Selector, compare: Value) -> bool {
    !selector.node(compare).condition().is_signed()
}

pub fn accessed(selector: &Selector, address: Value, access: SymbolAccess) -> bool {
    selector.access(address) == access
}

/// Whether a thread-local symbol may be reached by this model. Those of the runtime library are
/// part of the program.
pub fn thread_model(selector: &Selector, address: Value, model: TlsModel) -> bool {
    let node = selector.node(address);
    match node.opcode {
        Opcode::RuntimeAddress => model == TlsModel::InitialExec,
        _ => model == selector.context.thread_model(node.symbol()),
    }
}

/// Whether an indirect jump must go through a thunk.
pub fn routed(selector: &Selector, _jump: Value) -> bool {
    selector.guards.contains(BranchGuards::ROUTED_JUMPS)
}

pub fn not_routed(selector: &Selector, jump: Value) -> bool {
    !routed(selector, jump)
}

/// Whether the target can make a float constant without loading it.
pub fn float_immediate(selector: &Selector, constant: Value) -> bool {
    let node = selector.node(constant);
    (selector.context.target.actions().is_float_immediate)(node.ty, node.immediate())
}

pub fn negated(selector: &Selector, constant: Value) -> i64 {
    selector.node(constant).immediate().wrapping_neg()
}

pub fn log2(selector: &Selector, constant: Value) -> i64 {
    unsigned(selector, constant).trailing_zeros().into()
}

/// A constant shift amount, wrapped to the width of its lanes.
pub fn shift_amount(selector: &Selector, amount: Value) -> i64 {
    let node = selector.node(amount);
    node.immediate() & i64::from(node.ty.element_bits() - 1)
}

/// The target of one of the block's edges.
pub fn edge(selector: &Selector, position: usize) -> Operand {
    Operand::Block(selector.function.successors(selector.block)[position].target)
}

pub fn symbol(selector: &Selector, address: Value, modifier: Modifier) -> Operand {
    selector.symbol(address, modifier)
}

pub fn barrier(selector: &mut Selector) {
    selector.emit(MachineOpcode::BARRIER, &[]);
}

/// The bits of a constant of any kind, in four quarters. Undefined lanes are zero.
fn constant_bits(selector: &Selector, constant: Value) -> [u128; 4] {
    let function = selector.function;
    let node = selector.node(constant);
    if node.opcode == Opcode::WideConstant {
        let limbs = function.limbs[node.span().range()].iter();
        return [
            limbs.rfold(0, |bits, &limb| bits << 64 | u128::from(limb)),
            0,
            0,
            0,
        ];
    }
    let mut bits = [0; 4];
    for position in 0..node.ty.lanes() {
        let lane = match node.opcode {
            Opcode::VectorConstant => function.list(node.span())[position as usize],
            _ => constant,
        };
        if function.constant(lane).is_some() {
            let start = position * node.ty.element_bits();
            bits[(start / u128::BITS) as usize] |=
                u128::from(unsigned(selector, lane)) << (start % u128::BITS);
        }
    }
    bits
}

/// The address of a copy of a constant of any kind, in read-only data.
pub fn pooled(selector: &mut Selector, constant: Value) -> Operand {
    let bytes = selector.node(constant).ty.bytes().next_power_of_two();
    pool_entry(selector, constant_bits(selector, constant), bytes)
}

/// The address of one lane of a constant whose lanes are all alike, in read-only data.
pub fn pooled_lane(selector: &mut Selector, constant: Value) -> Operand {
    let bytes = selector.node(constant).ty.element().bytes();
    pool_entry(
        selector,
        [unsigned(selector, constant).into(), 0, 0, 0],
        bytes,
    )
}

fn pool_entry(selector: &mut Selector, bits: [u128; 4], bytes: u32) -> Operand {
    let bytes = bytes as u8;
    let entry = PoolConstant { bits, bytes };
    let constants = &mut selector.machine.constants;
    let position = *selector.buffers.pool.entry(entry).or_insert_with(|| {
        constants.push(entry);
        constants.len() as u32 - 1
    });
    Operand::Address {
        reference: Reference::Constant(position),
        modifier: Modifier::Direct,
        addend: 0,
    }
}

/// The address of a new jump table for the `TableJump` that ends this block.
pub fn jump_table(selector: &mut Selector, jump: Value) -> Operand {
    let function = selector.function;
    let owner = selector.block;
    let cases = &function.cases[selector.node(jump).cases().range()];
    let targets = cases
        .iter()
        .map(|case| function.successors(owner)[case.edge as usize].target)
        .collect();
    selector
        .machine
        .jump_tables
        .push(JumpTable { owner, targets });
    let reference = Reference::JumpTable(selector.machine.jump_tables.len() as u32 - 1);
    Operand::Address {
        reference,
        modifier: Modifier::Direct,
        addend: 0,
    }
}

/// Whether a value is the float 2, in every lane.
pub fn is_two(selector: &Selector, value: Value) -> bool {
    // Of its bits, only the highest of the exponent is set.
    let bits = selector.node(value).ty.element_bits();
    bits <= 64 && selector.function.constant(value) == Some(1 << (bits - 2))
}
