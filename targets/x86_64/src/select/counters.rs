//! Counters in memory, such as counts of references, that one instruction steps and tests.
//!
//! ```text
//! n = load p; store n - 1, p; branch n == 1  =>  addq $-1, (p); je
//! ```

use rcc_codegen::machine::Operand;
use rcc_codegen::select::Selector;
use rcc_ir::{Condition, Opcode, Type, Value};

use super::address::{address, fits_displacement};
use super::flags::{condition_code, zero_condition};
use crate::instructions::*;

/// A store for which a compare can stand.
struct Step {
    store: Value,
    /// What the store adds to the counter.
    amount: i64,
    /// The condition code under which the compare holds after the addition.
    code: i64,
}

fn find(selector: &Selector, compare: Value) -> Option<Step> {
    let [counter, bound] = selector.node(compare).operands();
    let condition = selector.node(compare).condition();
    let is_old = match selector.node(counter).opcode {
        Opcode::Load => true,
        Opcode::Add => false,
        _ => return None,
    };
    let bound = selector.function.constant(bound)?;
    let (store, amount) = selector.find_stepping_store(counter)?;
    let code = match condition {
        _ if !fits_displacement(amount) => return None,
        _ if is_old => code_for_old_value(condition, bound.wrapping_add(amount))?,
        Condition::EQ | Condition::NE | Condition::SLT | Condition::SGE if bound == 0 => {
            zero_condition(selector, compare)
        }
        _ => return None,
    };
    Some(Step {
        store,
        amount,
        code,
    })
}

/// But for the carry, the addition sets the flags as comparing the old value with the negated step
/// would. `excess` is how much the compare's bound exceeds the negated step.
fn code_for_old_value(condition: Condition, excess: i64) -> Option<i64> {
    let code = condition_code(condition)?;
    match (condition, excess) {
        (_, 0) if condition.is_equality() || condition.is_signed() => Some(code),
        // x < k + 1  =>  x <= k,  and  x <= k - 1  =>  x < k
        (Condition::SLT | Condition::SGE, 1) | (Condition::SLE | Condition::SGT, -1) => {
            Some(code ^ LESS ^ LESS_OR_EQUAL)
        }
        _ => None,
    }
}

pub fn tests_counter(selector: &Selector, compare: Value) -> bool {
    find(selector, compare).is_some()
}

/// Emits the addition, and returns the condition code under which the compare holds.
pub fn step_counter(selector: &mut Selector, compare: Value) -> i64 {
    let Step {
        store,
        amount,
        code,
    } = find(selector, compare).expect("the rule has checked this");
    let [sum, pointer] = selector.node(store).operands();
    let [base, index, scale, offset] = address(selector, pointer);
    let opcode = if selector.node(sum).ty == Type::I64 {
        ADD64mi
    } else {
        ADD32mi
    };
    selector.emit(
        opcode,
        &[base, index, scale, offset, Operand::Immediate(amount)],
    );
    selector.stand_for(store);
    code
}
