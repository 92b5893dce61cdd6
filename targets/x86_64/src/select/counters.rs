//! Counters in memory, such as counts of references, that one instruction steps and tests.

use rcc_codegen::machine::Operand;
use rcc_codegen::select::Selector;
use rcc_ir::{Condition, Opcode, Type, Value};

use super::address::address;
use super::{condition_code, zero_condition};
use crate::instructions::*;

/// The store that the compare can stand for, its step, and the condition code after the addition.
fn find(selector: &Selector, compare: Value) -> Option<(Value, i64, i64)> {
    let [counter, bound, _] = selector.node(compare).words;
    let condition = selector.node(compare).condition();
    let is_old = match selector.node(counter).opcode {
        Opcode::Load => true,
        Opcode::Add => false,
        _ => return None,
    };
    let bound = selector.function.constant(bound)?;
    let (store, step) = selector
        .find_stepping_store(counter)
        .filter(|(_, step)| step.unsigned_abs() < 1 << 30)?;
    // The flags of the addition, but for the carry, are those of comparing the old value with the
    // negated step.
    let code = match (
        condition,
        if is_old {
            bound.wrapping_add(step)
        } else {
            bound
        },
    ) {
        (Condition::EQ | Condition::NE | Condition::SLT | Condition::SGE, 0) if !is_old => {
            zero_condition(selector, compare)
        }
        _ if !is_old => return None,
        (_, 0) if condition.is_equality() || condition.is_signed() => condition_code(condition)?,
        (Condition::SLT | Condition::SGE, 1) => condition_code(condition)? ^ LESS ^ LESS_OR_EQUAL,
        (Condition::SLE | Condition::SGT, -1) => condition_code(condition)? ^ LESS ^ LESS_OR_EQUAL,
        _ => return None,
    };
    Some((store, step, code))
}

pub fn tests_counter(selector: &Selector, compare: Value) -> bool {
    find(selector, compare).is_some()
}

/// Returns the condition code under which the compare holds.
pub fn step_counter(selector: &mut Selector, compare: Value) -> i64 {
    let (store, step, code) = find(selector, compare).expect("the rule has checked this");
    let [sum, pointer, _] = selector.node(store).words;
    let [base, index, scale, offset] = address(selector, pointer);
    let opcode = if selector.node(sum).ty == Type::I64 {
        ADD64mi
    } else {
        ADD32mi
    };
    selector.emit(
        opcode,
        &[base, index, scale, offset, Operand::Immediate(step)],
    );
    selector.stand_for(store);
    code
}
