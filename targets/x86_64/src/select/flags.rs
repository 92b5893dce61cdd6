//! Condition codes and predicates for compares.

use rcc_codegen::machine::Operand;
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::{flagged, is, is_plain_borrow, unextended_carry};
use rcc_ir::{Condition, Flags, Opcode, Value};

use crate::instructions::*;
use crate::lower::actions::mask_predicate;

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

pub fn condition_code(predicate: Condition) -> Option<i64> {
    let row = CONDITION_CODES
        .iter()
        .find(|(known, _)| *known == predicate || *known == predicate.inverse());
    row.map(|&(known, code)| code ^ i64::from(known != predicate))
}

/// Whether one condition code can tell the outcome of a compare.
pub fn in_one_flag(selector: &Selector, compare: Value) -> bool {
    condition_code(selector.node(compare).condition()).is_some()
}

pub fn condition(selector: &Selector, compare: Value) -> i64 {
    condition_code(selector.node(compare).condition())
        .expect("only predicates with a condition code are legal")
}

/// The condition code for a compare with zero. Reading the sign flag alone lets the instruction
/// that made the value stand in for a test.
pub fn zero_condition(selector: &Selector, compare: Value) -> i64 {
    let code = condition(selector, compare);
    if code & !1 == LESS {
        SIGN | code & 1
    } else {
        code
    }
}

/// The condition code for an equality with zero that `bt` has tested.
pub fn bit_condition(selector: &Selector, compare: Value) -> i64 {
    BELOW ^ i64::from(is(selector, compare, Condition::EQ))
}

/// Whether `cmpps` can make a mask of a compare.
pub fn has_predicate(selector: &Selector, compare: Value) -> bool {
    mask_predicate(selector.node(compare).condition()).is_some()
}

pub fn predicate(selector: &Selector, compare: Value) -> i64 {
    mask_predicate(selector.node(compare).condition()).expect("the flags take the other predicates")
}

/// Whether `flags` leaves a boolean in the carry flag.
pub fn carries(selector: &Selector, boolean: Value) -> bool {
    let second = || selector.node(selector.node(boolean).operand(1));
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

/// Sets the carry flag if `carry`, which may also be a borrow, is 1.
pub fn carry_in(selector: &mut Selector, carry: Value) {
    let boolean = unextended_carry(selector, carry);
    if is_plain_borrow(selector, carry) && carries(selector, boolean) {
        selector.flags(boolean);
    } else {
        let boolean = selector.operand(boolean);
        selector.emit(CARRYIN, &[boolean, Operand::Immediate(0)]);
    }
}
