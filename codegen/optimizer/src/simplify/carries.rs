//! Joins the two overflow tests of an addition or a subtraction that takes a carry in.
//!
//! ```text
//! overflows(a, b) | overflows(a + b, c)  =>  carry_out(a, b, c)
//! ```

use rcc_ir::{Builder, Condition, Node, Opcode, Type, Value};

use super::Simplify;
use super::vocabulary::is_boolean;

#[inline]
pub fn join(builder: &mut impl Simplify, or: &Node) -> Option<Value> {
    let [first, second] = or.operands();
    if !is_boolean(builder, first)
        || !is_boolean(builder, second)
        || or.ty != Type::I32
        || !builder.is_legalized()
    {
        return None;
    }
    let tests = [
        overflow_test(builder, first)?,
        overflow_test(builder, second)?,
    ];
    let carry_out =
        chain(builder, tests[0], tests[1]).or_else(|| chain(builder, tests[1], tests[0]))?;
    Some(builder.emit(carry_out))
}

/// Whether an unsigned `Add` or `Sub` of two operands overflows.
#[derive(Clone, Copy)]
struct OverflowTest {
    operation: Opcode,
    operands: [Value; 2],
}

fn overflow_test(builder: &impl Simplify, boolean: Value) -> Option<OverflowTest> {
    let node = builder.node(boolean);
    let (operation, operands) = match (node.opcode, node.condition()) {
        (Opcode::UAddOverflows, _) => (Opcode::Add, node.operands()),
        (Opcode::USubOverflows, _) => (Opcode::Sub, node.operands()),
        (Opcode::ICmp, Condition::ULT) => less(builder, node.operand(0), node.operand(1)),
        (Opcode::ICmp, Condition::UGT) => less(builder, node.operand(1), node.operand(0)),
        _ => return None,
    };
    Some(OverflowTest {
        operation,
        operands,
    })
}

/// A sum is less than one of its terms if it has overflowed. Any other "less" is a borrow.
fn less(builder: &impl Simplify, left: Value, right: Value) -> (Opcode, [Value; 2]) {
    match builder.node(left).operands_if(Opcode::Add) {
        Some(terms) if terms.contains(&right) => (Opcode::Add, terms),
        _ => (Opcode::Sub, [left, right]),
    }
}

/// The one test, if `second` goes on from the result of `first`, and one operand is a carry.
fn chain(builder: &impl Simplify, first: OverflowTest, second: OverflowTest) -> Option<Node> {
    let operation = first.operation;
    let commutes = operation.is_commutative();
    let [left, right] = first.operands;
    let is_partial = |value| {
        let operands = builder.node(value).operands_if(operation);
        operands == Some([left, right]) || commutes && operands == Some([right, left])
    };
    let last = match second.operands {
        _ if second.operation != operation => return None,
        [partial, last] if is_partial(partial) => last,
        [last, partial] if commutes && is_partial(partial) => last,
        _ => return None,
    };
    let orders = [
        [left, right, last],
        [left, last, right],
        [right, last, left],
    ];
    let mut allowed = orders.into_iter().take(if commutes { 3 } else { 2 });
    let operands = allowed.find(|&[.., carry]| is_boolean(builder, carry))?;
    Some(Node::carry_out(operation, operands))
}
