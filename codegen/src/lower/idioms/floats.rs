//! Float arithmetic that fits the instructions better in another form.

use rcc_ir::{Builder, Condition, Function, Node, Opcode, Type, Value, low_bits};

use crate::lower::LegalRewriter;

/// Where nothing is fused, a negated operand turns the addition into a subtraction.
///
/// ```text
/// fmuladd(-a, b, c)  =>  c - a * b
/// fmuladd(a, b, -c)  =>  a * b - c
/// ```
pub fn subtract_product(rewriter: &mut LegalRewriter, node: &Node) -> Option<Value> {
    const ADDEND: usize = 2;
    let input = rewriter.input;
    let mut operands = node.operands::<3>();
    let negated = operands
        .iter()
        .position(|&it| input.nodes[it].opcode == Opcode::FNeg)?;
    if rewriter.output.actions.has(Opcode::Fma, node.ty.element()) {
        return None;
    }
    operands[negated] = input.nodes[operands[negated]].operand(0);
    let [left, right, addend] = operands.map(|operand| rewriter.mapped(operand));
    let product = rewriter.binary(Opcode::FMul, left, right);
    Some(match negated {
        ADDEND => rewriter.binary(Opcode::FSub, product, addend),
        _ => rewriter.binary(Opcode::FSub, addend, product),
    })
}

/// `x >= c ? x : c  =>  x > c ? x : c`
///
/// The instructions for minimum and maximum choose by a strict, ordered compare. Unless the
/// constant is a zero, equal floats are the same, so any other compare with it can be restated as
/// one.
#[inline]
pub fn bound_by_constant(rewriter: &mut LegalRewriter, select: &Node) -> Option<Value> {
    let input = rewriter.input;
    let [test, arms @ ..] = select.operands::<3>();
    let test = &input.nodes[test];
    let [float, bound] = test.operands_if(Opcode::FCmp)?;
    let bits = input.constant(bound)?;
    let position = arms.iter().position(|&arm| arm == float)?;
    if !matches!(select.ty.element(), Type::F32 | Type::F64)
        || input.constant(arms[1 - position]) != Some(bits)
        || bits as u64 & low_bits(select.ty.element_bits() - 1) == 0
    {
        return None;
    }
    let (condition, is_inverted) = match test.condition() {
        Condition::FOGE => (Condition::FOGT, false),
        Condition::FOLE => (Condition::FOLT, false),
        Condition::FULT => (Condition::FOGT, true),
        Condition::FUGT => (Condition::FOLT, true),
        _ => return None,
    };
    let [float, bound] = [float, bound].map(|operand| rewriter.mapped(operand));
    let holds = rewriter.compare(condition, float, bound);
    Some(if (position == 1) == is_inverted {
        rewriter.select(holds, float, bound)
    } else {
        rewriter.select(holds, bound, float)
    })
}

/// How many operations are looked through to see that a float is no NaN.
const NUMBER_DEPTH: u32 = 3;

/// `minnum(x, y)  =>  x < y ? x : y`, if `y` is no NaN.
pub fn extremum_with_number(rewriter: &mut LegalRewriter, node: &Node) -> Option<Value> {
    let legalizer = &rewriter.output;
    let lane = node.ty.element();
    if !matches!(lane, Type::F32 | Type::F64)
        || legalizer.actions.has(node.opcode, lane)
        || legalizer.context.attributes.has_strict_floats
    {
        return None;
    }
    let [left, right] = node.operands();
    let order = [[left, right], [right, left]]
        .into_iter()
        .find(|it| is_number(rewriter.input, it[1], NUMBER_DEPTH))?;
    let [any, number] = order.map(|it| rewriter.mapped(it));
    let condition = if node.opcode == Opcode::MinNum {
        Condition::FOLT
    } else {
        Condition::FOGT
    };
    let holds = rewriter.compare(condition, any, number);
    Some(rewriter.select(holds, any, number))
}

fn is_number(input: &Function, float: Value, depth: u32) -> bool {
    let node = &input.nodes[float];
    match node.opcode {
        Opcode::Constant if node.ty.element() == Type::F32 => {
            !f32::from_bits(node.immediate() as u32).is_nan()
        }
        Opcode::Constant => !f64::from_bits(node.immediate() as u64).is_nan(),
        Opcode::SiToFp | Opcode::UiToFp => true,
        Opcode::MinNum | Opcode::MaxNum => {
            depth > 0
                && node
                    .operands::<2>()
                    .iter()
                    .any(|&it| is_number(input, it, depth - 1))
        }
        _ => false,
    }
}
