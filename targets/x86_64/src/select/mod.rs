//! The matcher table, generated from `tables/*.patterns`, and the functions that its rules call.

mod address;
mod counters;
mod intrinsics;
mod system;

use self::counters::*;
use self::intrinsics::*;
use self::system::{in_thread_segment, set_jump};
use crate::lower::shift_all;
use crate::lower::system::{get_rounding, set_rounding};
use rcc_codegen::machine::{Bank, Class, Modifier, Operand};
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::*;
use rcc_codegen::select::table::*;
use rcc_ir::{Condition, Flags, Opcode, Ordering, TlsModel, Type, Update, Value};

use self::address::*;
use crate::conventions::SYSTEM_V;
use crate::features::*;
use crate::instructions::*;
use crate::lower::actions::mask_predicate;
use crate::registers::*;

include!(concat!(env!("OUT_DIR"), "/patterns.rs"));

const CALL_THROUGH_MEMORY: Option<CallThroughMemory> =
    Some(|selector, callee| (CALLm, callee_address(selector, callee)));

const POINTER: Class = Class {
    bank: Bank::INTEGER,
    bytes: 8,
};

/// One of each opposite pair of predicates, and its condition code after `cmp` or `ucomis`.
const CONDITION_CODES: [(Condition, i64); 9] = [
    (Condition::EQ, EQUAL),
    (Condition::ULT, BELOW),
    (Condition::ULE, BELOW_OR_EQUAL),
    (Condition::SLT, LESS),
    (Condition::SLE, LESS_OR_EQUAL),
    (Condition::FUEQ, EQUAL),
    (Condition::FULT, BELOW),
    (Condition::FULE, BELOW_OR_EQUAL),
    (Condition::FUNO, PARITY),
];

fn condition_code(predicate: Condition) -> Option<i64> {
    let row = CONDITION_CODES
        .iter()
        .find(|(known, _)| *known == predicate || *known == predicate.inverse());
    row.map(|&(known, code)| code ^ i64::from(known != predicate))
}

fn in_one_flag(selector: &Selector, compare: Value) -> bool {
    condition_code(selector.node(compare).condition()).is_some()
}

fn condition(selector: &Selector, compare: Value) -> i64 {
    condition_code(selector.node(compare).condition())
        .expect("only predicates with a condition code are legal")
}

/// For a compare with zero. Reading the sign flag alone lets the instruction that made the value
/// stand in for a test.
fn zero_condition(selector: &Selector, compare: Value) -> i64 {
    let code = condition(selector, compare);
    if code & !1 == LESS {
        SIGN | code & 1
    } else {
        code
    }
}

/// For an equality with zero that `bt` has tested.
fn bit_condition(selector: &Selector, compare: Value) -> i64 {
    BELOW ^ i64::from(is(selector, compare, Condition::EQ))
}

fn has_predicate(selector: &Selector, compare: Value) -> bool {
    mask_predicate(selector.node(compare).condition()).is_some()
}

fn predicate(selector: &Selector, compare: Value) -> i64 {
    mask_predicate(selector.node(compare).condition()).expect("the flags take the other predicates")
}

fn imm32(selector: &Selector, value: Value) -> bool {
    within(selector, value, i32::MIN.into(), i32::MAX.into())
}

fn beyond_imm32(selector: &Selector, value: Value) -> bool {
    !imm32(selector, value)
}

/// A constant that has to be loaded, and would not be hoisted.
fn pooled_constant(selector: &Selector, value: Value) -> bool {
    let is_loaded = selector.node(value).opcode == Opcode::VectorConstant
        || constant(selector, value) && !within(selector, value, -1, 0);
    is_loaded && !selector.is_in_tight_loop()
}

/// The significand and the exponent of two `f80` constants that have an instruction of their own.
const EXTENDED_ZERO: [u64; 2] = [0, 0];
const EXTENDED_ONE: [u64; 2] = [1 << 63, 0x3fff];

fn is_extended(selector: &Selector, constant: Value, limbs: [u64; 2]) -> bool {
    selector.function.limbs[selector.node(constant).span().range()] == limbs
}

/// Without VEX, a vector operand in memory must be aligned.
fn foldable(selector: &Selector, load: Value) -> bool {
    selector.features & AVX != 0 || aligned(selector, load, 4)
}

/// A value that nothing needs after the node being selected.
fn dies(selector: &Selector, value: Value) -> bool {
    selector.can_absorb(value) && !selector.node(value).opcode.is_floating()
}

fn contracts(selector: &Selector, value: Value) -> bool {
    flagged(selector, value, Flags::ALLOW_CONTRACTION)
}

/// The immediate with which `insertps` puts its source's first lane here.
fn inserted_lane(selector: &Selector, lane: Value) -> i64 {
    selector.node(lane).immediate() << 4
}

/// The constant amount of the same rotation in the other direction.
fn opposite_amount(selector: &Selector, amount: Value) -> i64 {
    negated(selector, amount) & i64::from(selector.node(amount).ty.bits() - 1)
}

fn plain(selector: &Selector, access: Value) -> bool {
    ordering(selector, access, Ordering::NotAtomic) && !flagged(selector, access, Flags::VOLATILE)
}

/// A boolean that `flags` leaves in the carry flag.
fn carries(selector: &Selector, boolean: Value) -> bool {
    let second = || selector.node(selector.node(boolean).words[1]);
    match selector.node(boolean).opcode {
        // A narrow load is compared from the other side.
        Opcode::ICmp
            if flagged(selector, boolean, Flags::AS_NARROW_AS_LOADS)
                && second().opcode == Opcode::Load =>
        {
            false
        }
        Opcode::ICmp => is(selector, boolean, Condition::ULT),
        opcode => opcode == Opcode::UAddOverflows,
    }
}

/// The low half of a constant, as a 32-bit immediate.
fn low_half(selector: &Selector, constant: Value) -> i64 {
    (selector.node(constant).immediate() as i32).into()
}

fn locality(selector: &Selector, prefetch: Value, level: u16) -> bool {
    selector.node(prefetch).detail & 3 == level
}

fn set_stack_pointer(selector: &mut Selector, value: Value) {
    let source = selector.operand(value);
    selector.emit(MOVSP, &[Operand::defined(RSP), source]);
}

/// Leaves the address in `rax`.
fn find_thread_local(selector: &mut Selector, symbol: Value) {
    let [base, index, scale, entry] = relative(selector, symbol, Modifier::ThreadDynamic);
    let reference = selector.machine.runtime("__tls_get_addr");
    let modifier = if selector.context.module.runtime_binds_eagerly {
        Modifier::Got
    } else {
        Modifier::Plt
    };
    let routine = Operand::Address {
        reference,
        modifier,
        addend: 0,
    };
    let clobbers = selector.machine.clobbers(SYSTEM_V.clobbers);
    selector.emit(
        TLSCALL,
        &[
            base,
            index,
            scale,
            entry,
            routine,
            clobbers,
            Operand::defined(RAX),
        ],
    );
}

fn table_target(selector: &mut Selector, jump: Value, index: Value) -> Operand {
    let index = selector.operand(index);
    let table = jump_table(selector, jump);
    let base = selector.compute(LEA64, POINTER, &from_next_instruction(table));
    let distance = selector.compute(
        MOVSX64rm32,
        POINTER,
        &[base, index, Operand::Immediate(4), Operand::Immediate(0)],
    );
    selector.compute(ADD64rr, POINTER, &[distance, base])
}
