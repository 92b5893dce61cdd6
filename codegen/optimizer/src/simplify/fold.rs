//! Constant folding, and the canonical place of a constant: the second operand.

use rcc_ir::{Builder, Condition, Function, Node, Opcode, Type, Value, low_bits};

use super::Simplify;

#[inline]
pub fn fold(builder: &mut impl Simplify, node: &mut Node) -> Option<Value> {
    use Opcode::*;
    match node.opcode {
        Add | Mul | UMulHigh | SMulHigh | And | Or | Xor => {
            put_constant_second(builder, node);
            fold_binary(builder, node)
        }
        Sub | UDiv | SDiv | URem | SRem | Shl | LShr | AShr => fold_binary(builder, node),
        UMin | UMax | SMin | SMax | FAdd | FMul => {
            put_constant_second(builder, node);
            None
        }
        Trunc | ZExt | SExt | SExtInPlace => fold_resize(builder, node),
        ICmp if !node.ty.is_vector() => fold_compare(builder, node),
        FCmp if matches!(node.condition(), Condition::FFALSE | Condition::FTRUE) => Some(truth(
            builder,
            node.ty,
            node.condition() == Condition::FTRUE,
        )),
        Bitcast => fold_bitcast(builder, node),
        _ => None,
    }
}

/// A boolean constant: 0 or 1 for a scalar, and 0 or -1 in the lanes of a vector.
fn truth(builder: &mut impl Simplify, ty: Type, holds: bool) -> Value {
    let one = if ty.is_vector() { -1 } else { 1 };
    builder.constant(ty, if holds { one } else { 0 })
}

/// Returns whether it exchanged the operands.
#[inline]
fn put_constant_second(builder: &impl Simplify, node: &mut Node) -> bool {
    let [left, right] = node.operands();
    let is_constant = |value| builder.node(value).opcode.is_constant();
    let swaps = is_constant(left) && !is_constant(right);
    if swaps {
        *node = node.with_operand(0, right).with_operand(1, left);
    }
    swaps
}

#[inline]
fn fold_binary(builder: &mut impl Simplify, node: &Node) -> Option<Value> {
    let [left, right] = node.operands();
    let Some(right) = builder.constant_of(right) else {
        return negate_vscale(builder, node);
    };
    let left = builder.node(left);
    if left.opcode == Opcode::VScale && matches!(node.opcode, Opcode::Mul | Opcode::Shl) {
        let factor = compute(node.opcode, u64::BITS, left.number().into(), right)?;
        return Some(builder.append(Node::vscale(
            i32::try_from(factor).ok().filter(|&it| it != 0)?,
        )));
    }
    if left.opcode == Opcode::Constant {
        let bits = compute(node.opcode, node.ty.element_bits(), left.immediate(), right)?;
        return Some(builder.constant(node.ty, bits));
    }
    // (symbol + a) + b  =>  symbol + (a + b), which is still one floating address.
    let offset = left.immediate().wrapping_add(right);
    let absorbs = node.opcode == Opcode::Add && right != 0 && left.opcode.is_floating();
    (absorbs && builder.takes_offset(&left, offset))
        .then(|| builder.append(left.with_immediate(offset)))
}

/// `x - vscale * k  =>  x + vscale * -k`
#[inline]
fn negate_vscale(builder: &mut impl Simplify, node: &Node) -> Option<Value> {
    let [left, right] = node.operands_if(Opcode::Sub)?;
    let right = Some(builder.node(right)).filter(|it| it.opcode == Opcode::VScale)?;
    let negated = builder.append(Node::vscale(right.number().checked_neg()?));
    Some(builder.binary(Opcode::Add, left, negated))
}

/// Both operands are sign-extended from `bits`. A division that would trap is left alone.
fn compute(opcode: Opcode, bits: u32, left: i64, right: i64) -> Option<i64> {
    let unsigned_left = left as u64 & low_bits(bits);
    let unsigned_right = right as u64 & low_bits(bits);
    let amount = (unsigned_right % u64::from(bits)) as u32;
    Some(match opcode {
        Opcode::Add => left.wrapping_add(right),
        Opcode::Sub => left.wrapping_sub(right),
        Opcode::Mul => left.wrapping_mul(right),
        Opcode::UMulHigh => {
            ((u128::from(unsigned_left) * u128::from(unsigned_right)) >> bits) as i64
        }
        Opcode::SMulHigh => ((i128::from(left) * i128::from(right)) >> bits) as i64,
        Opcode::UDiv => unsigned_left.checked_div(unsigned_right)? as i64,
        Opcode::URem => unsigned_left.checked_rem(unsigned_right)? as i64,
        Opcode::SDiv => left.checked_div(right)?,
        Opcode::SRem => left.checked_rem(right)?,
        Opcode::And => left & right,
        Opcode::Or => left | right,
        Opcode::Xor => left ^ right,
        Opcode::Shl => left << amount,
        Opcode::LShr => (unsigned_left >> amount) as i64,
        Opcode::AShr => left >> amount,
        _ => return None,
    })
}

#[inline]
fn fold_resize(builder: &mut impl Simplify, node: &Node) -> Option<Value> {
    let source = node.operand(0);
    let bits = builder.constant_of(source)?;
    let resized = match node.opcode {
        Opcode::ZExt => bits & low_bits(builder.ty(source).element_bits()) as i64,
        Opcode::SExtInPlace => {
            let spare = 64 - node.detail;
            bits << spare >> spare
        }
        _ => bits,
    };
    Some(builder.constant(node.ty, resized))
}

#[inline]
fn fold_compare(builder: &mut impl Simplify, node: &mut Node) -> Option<Value> {
    if put_constant_second(builder, node) {
        *node = node.with_condition(node.condition().swapped());
    }
    let left = builder.constant_of(node.operand(0))?;
    let right = builder.constant_of(node.operand(1))?;
    Some(truth(
        builder,
        node.ty,
        holds(node.condition(), left, right),
    ))
}

pub fn holds(condition: Condition, left: i64, right: i64) -> bool {
    // Sign extension keeps the unsigned order too.
    let order = if condition.is_signed() {
        left.cmp(&right)
    } else {
        (left as u64).cmp(&(right as u64))
    };
    condition.holds_for(Some(order))
}

/// The value of an integer operation, if `number` knows those of its operands.
pub fn evaluate(
    function: &Function,
    node: &Node,
    number: impl Fn(Value) -> Option<i64>,
) -> Option<i64> {
    let width = node.ty.word_bits()?;
    let bits = match (node.opcode, node.fixed_operands()) {
        (Opcode::Trunc | Opcode::SExt, &[source]) => number(source)?,
        (Opcode::ZExt, &[source]) => number(source)? & low_bits(function.ty(source).bits()) as i64,
        (Opcode::ICmp, &[left, right]) => {
            holds(node.condition(), number(left)?, number(right)?).into()
        }
        (opcode, &[left, right]) => compute(opcode, width, number(left)?, number(right)?)?,
        _ => return None,
    };
    Some(Node::constant(node.ty, bits).immediate())
}

fn fold_bitcast(builder: &mut impl Simplify, node: &Node) -> Option<Value> {
    let source = builder.node(node.operand(0));
    match source.opcode {
        _ if source.ty == node.ty => Some(node.operand(0)),
        // bitcast(bitcast(x))  =>  bitcast(x)
        Opcode::Bitcast => Some(builder.bitcast(node.ty, source.operand(0))),
        Opcode::Undefined => Some(builder.undefined(node.ty)),
        Opcode::Constant if source.ty.lanes() == node.ty.lanes() || source.immediate() == 0 => {
            let bits = source.immediate() as u64 & low_bits(source.ty.element_bits());
            Some(builder.constant(node.ty, bits as i64))
        }
        _ => None,
    }
}
