//! Looks through operations that change only bits which a user ignores.

use rcc_ir::{Builder, Opcode, Value, low_bits};

use super::Simplify;

/// How many operations are looked through at once.
const MAX_STEPS: usize = 4;

/// A value that agrees with the scalar `value` in the `demanded` bits. It may be `value` itself.
#[inline]
pub fn strip(builder: &impl Simplify, mut value: Value, demanded: u64) -> Value {
    let demanded = demanded & low_bits(builder.ty(value).bits());
    for _ in 0..MAX_STEPS {
        match operand_with_bits(builder, value, demanded) {
            Some(operand) => value = operand,
            None => break,
        }
    }
    value
}

#[inline]
fn operand_with_bits(builder: &impl Simplify, value: Value, demanded: u64) -> Option<Value> {
    let node = builder.node(value);
    match node.opcode {
        // x & mask  =>  x, if the mask has all the demanded bits.
        Opcode::And => {
            let mask = builder.constant_of(node.operand(1))? as u64;
            (demanded & !mask == 0).then(|| node.operand(0))
        }
        // sext_in_place(x)  =>  x, if no demanded bit is a copy of the sign.
        Opcode::SExtInPlace => (demanded >> node.detail == 0).then(|| node.operand(0)),
        // x | y  =>  x, if y has none of the demanded bits.
        Opcode::Or | Opcode::Xor => {
            let [left, right] = node.operands();
            let is_idle = |operand| builder.known(operand).ones & demanded == 0;
            if is_idle(right) {
                Some(left)
            } else {
                is_idle(left).then_some(right)
            }
        }
        _ => None,
    }
}
