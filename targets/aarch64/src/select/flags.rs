//! Condition codes for compares, and chains of conditional compares.

use rcc_codegen::machine::Operand;
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::{is_plain_borrow, unextended_carry};
use rcc_ir::{Condition, Opcode, Type, Value};

use crate::instructions::condition::{MI, PL, after_compare, holds, opposite};
use crate::instructions::{BORROWIN, CARRYIN, CMPWrr, CMPXrr, immediate};
use crate::registers::ZR;

/// Selecting the flags recurses along a chain, so this bounds the depth.
const LONGEST_CHAIN: usize = 6;

fn code(predicate: Condition) -> i64 {
    after_compare(predicate).expect("the legalizer leaves only predicates that have a code")
}

pub fn condition(selector: &Selector, compare: Value) -> i64 {
    code(selector.node(compare).condition())
}

pub fn swapped_condition(selector: &Selector, compare: Value) -> i64 {
    code(selector.node(compare).condition().swapped())
}

/// The condition code for a compare with zero. Codes that ignore the overflow flag let arithmetic
/// set the flags instead.
pub fn zero_condition(selector: &Selector, compare: Value) -> i64 {
    match selector.node(compare).condition() {
        Condition::SLT => MI,
        Condition::SGE => PL,
        other => code(other),
    }
}

pub fn ignores_carry(selector: &Selector, compare: Value) -> bool {
    let predicate = selector.node(compare).condition();
    predicate.is_equality() || predicate.is_signed()
}

/// Puts `boolean` in the flags, and gives the code under which it is false.
pub fn opposite_flags(selector: &mut Selector, boolean: Value) -> i64 {
    opposite(immediate(selector.flags(boolean)))
}

/// Flags under which `compare` has this outcome, 0 or 1.
pub fn flags_giving(selector: &Selector, compare: Value, outcome: u8) -> i64 {
    let code = condition(selector, compare);
    (0..16)
        .find(|&flags| u8::from(holds(code, flags)) == outcome)
        .expect("every code can hold and fail")
}

/// Whether a boolean is made in the flags: it is a test, or a short chain that joins further
/// compares to one.
pub fn compares(selector: &Selector, mut boolean: Value) -> bool {
    use Opcode::*;
    for _ in 0..LONGEST_CHAIN {
        let node = selector.node(boolean);
        match node.opcode {
            ICmp | FCmp | UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows
            | CarryOut | CompareWithBorrow | TestLanes => {
                return true;
            }
            And | Or
                if matches!(selector.node(node.operand(1)).opcode, ICmp | FCmp)
                    && selector.can_absorb(boolean)
                    && selector.can_absorb(node.operand(1)) =>
            {
                boolean = node.operand(0);
            }
            _ => break,
        }
    }
    false
}

/// Sets the carry flag if `carry` is 1.
pub fn carry_in(selector: &mut Selector, carry: Value) {
    let boolean = selector.operand(unextended_carry(selector, carry));
    selector.emit(CARRYIN, &[boolean, Operand::Immediate(1)]);
}

/// Clears the carry flag if `borrow` is 1.
pub fn borrow_in(selector: &mut Selector, borrow: Value) {
    let boolean = unextended_carry(selector, borrow);
    if is_plain_borrow(selector, borrow) {
        // The rules for compares may exchange the operands, which would change the carry.
        let operands = selector.node(boolean).operands::<2>();
        let is_wide = selector.node(operands[0]).ty == Type::I64;
        let operands = operands.map(|operand| super::or_zero(selector, operand));
        selector.emit(if is_wide { CMPXrr } else { CMPWrr }, &operands);
    } else {
        let boolean = selector.operand(boolean);
        selector.emit(BORROWIN, &[Operand::used(ZR), boolean]);
    }
}
