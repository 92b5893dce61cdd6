//! Whether a number has one set bit, or more, needs no count of them.

use rcc_ir::{Builder, Condition, Opcode, Value};

use crate::lower::LegalRewriter;

/// ```text
/// popcount(x) < 2   =>  x & (x - 1) == 0
/// popcount(x) == 1  =>  x ^ (x - 1) > x - 1
/// ```
pub fn test_single_bit(
    rewriter: &mut LegalRewriter,
    number: Value,
    condition: Condition,
    count: i64,
) -> Option<Value> {
    let (opcode, condition) = match (condition, count) {
        (Condition::ULT, 2) => (Opcode::And, Condition::EQ),
        (Condition::UGT, 1) => (Opcode::And, Condition::NE),
        (Condition::EQ, 1) => (Opcode::Xor, Condition::UGT),
        (Condition::NE, 1) => (Opcode::Xor, Condition::ULE),
        _ => return None,
    };
    let number = rewriter.mapped(number);
    let below = rewriter.offset(number, -1);
    let joined = rewriter.binary(opcode, number, below);
    Some(match opcode {
        Opcode::Xor => rewriter.compare(condition, joined, below),
        _ => rewriter.compare_with(condition, joined, 0),
    })
}
