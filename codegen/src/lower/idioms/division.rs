//! Divisions that can be shared, narrowed or avoided.

use rcc_ir::{
    BlockId, Builder, Condition, Extension, Function, Node, Opcode, Type, Value, low_bits,
};
use rcc_optimizer::{Simplify, modular_inverse};
use rustc_hash::FxHashMap;

use crate::legalize::Legalizer;
use crate::lower::LegalRewriter;

/// The odds that a 64-bit division has an operand that does not fit 32 bits, and that it has none.
const WIDE_ODDS: [u32; 2] = [1, 2];

/// The input's divisions of variables in one block, by their operation and operands.
#[derive(Default)]
pub struct Divisions {
    /// The block that `all` describes.
    block: Option<BlockId>,
    all: FxHashMap<(Opcode, [Value; 2]), Division>,
}

#[derive(Default)]
struct Division {
    needs_quotient: bool,
    needs_remainder: bool,
    /// The output's quotient, once that has been made.
    quotient: Option<Value>,
}

/// The division that `node` is, or whose remainder it is.
fn division_of(node: &Node) -> Option<(Opcode, [Value; 2])> {
    match node.opcode {
        Opcode::UDiv | Opcode::URem => Some((Opcode::UDiv, node.operands())),
        Opcode::SDiv | Opcode::SRem => Some((Opcode::SDiv, node.operands())),
        _ => None,
    }
}

impl Divisions {
    #[inline]
    pub fn clear(&mut self) {
        self.block = None;
    }

    fn collect(&mut self, input: &Function, block: BlockId) {
        self.block = Some(block);
        // Clearing would cost as much as the largest block had entries.
        self.all = FxHashMap::default();
        for (_, node) in input.nodes_of(block) {
            let Some(key) = division_of(node) else {
                continue;
            };
            let division = self.all.entry(key).or_default();
            division.needs_quotient |= node.opcode == key.0;
            division.needs_remainder |= node.opcode != key.0;
        }
    }

    /// `q = x / y; r = x % y  =>  q = x / y; r = x - q * y`
    pub fn rewrite(
        &mut self,
        rewriter: &mut LegalRewriter,
        block: BlockId,
        value: Value,
    ) -> Option<Value> {
        let input = rewriter.input;
        let node = &input.nodes[value];
        if !matches!(node.ty, Type::I32 | Type::I64) || input.constant(node.operand(1)).is_some() {
            return None;
        }
        if self.block != Some(block) {
            self.collect(input, block);
        }
        let key = division_of(node)?;
        let division = self.all.get_mut(&key)?;
        let [dividend, divisor] = key.1.map(|operand| rewriter.mapped(operand));
        let legalizer = &mut rewriter.output;
        if !division.needs_quotient || !division.needs_remainder {
            return Some(divide(legalizer, node.opcode, dividend, divisor));
        }
        let make = || divide(legalizer, key.0, dividend, divisor);
        let quotient = *division.quotient.get_or_insert_with(make);
        if node.opcode == key.0 {
            return Some(quotient);
        }
        let product = legalizer.binary(Opcode::Mul, quotient, divisor);
        Some(legalizer.binary(Opcode::Sub, dividend, product))
    }
}

/// `x / y  =>  (x | y) >> 32 != 0 ? x / y : u32(x) / u32(y)`, where 64-bit division is slow.
fn divide(legalizer: &mut Legalizer, opcode: Opcode, dividend: Value, divisor: Value) -> Value {
    let attributes = legalizer.context.attributes;
    let known_dividend = legalizer.constant_of(dividend);
    if legalizer.ty(dividend) != Type::I64
        || !legalizer.actions.bypasses_division
        || attributes.optimize_for_size
        || attributes.is_cold
        || known_dividend.is_some_and(|bits| u32::try_from(bits).is_err())
    {
        return legalizer.binary(opcode, dividend, divisor);
    }
    let both = legalizer.binary(Opcode::Or, dividend, divisor);
    if legalizer.is_extended(both, u32::BITS, Extension::Zero) {
        return divide_narrow(legalizer, opcode, [dividend, divisor]);
    }
    let upper = legalizer.with_constant(Opcode::LShr, both, u32::BITS);
    let is_wide = legalizer.compare_with(Condition::NE, upper, 0);
    legalizer.choose(is_wide, WIDE_ODDS, |legalizer, is_wide| {
        if is_wide {
            legalizer.binary(opcode, dividend, divisor)
        } else {
            divide_narrow(legalizer, opcode, [dividend, divisor])
        }
    })
}

fn divide_narrow(legalizer: &mut Legalizer, opcode: Opcode, operands: [Value; 2]) -> Value {
    let [dividend, divisor] = operands.map(|it| legalizer.resize(it, Type::I32, Extension::Any));
    let unsigned = match opcode {
        Opcode::UDiv | Opcode::SDiv => Opcode::UDiv,
        _ => Opcode::URem,
    };
    let result = legalizer.binary(unsigned, dividend, divisor);
    legalizer.resize(result, Type::I64, Extension::Zero)
}

/// `x % 3 == 0  =>  x * inverse(3) <= MAX / 3`
///
/// Multiplying by the inverse of an odd divisor maps its multiples, and nothing else, to the
/// smallest numbers. A rotation deals with factors of two, and a bias with negative multiples.
pub fn test_remainder(rewriter: &mut LegalRewriter, compare: &Node) -> Option<Value> {
    let remainder = &rewriter.input.nodes[compare.operand(0)];
    let condition = compare.condition();
    if !matches!(remainder.opcode, Opcode::URem | Opcode::SRem)
        || !condition.is_equality()
        || rewriter.input.constant(compare.operand(1)) != Some(0)
    {
        return None;
    }
    let [dividend, divisor] = remainder.operands();
    let divisor = rewriter.input.constant(divisor).filter(|&it| it > 0)? as u64;
    let has_product = match remainder.ty.element() {
        Type::I8 | Type::I16 => remainder.ty.is_vector(),
        lane => matches!(lane, Type::I32 | Type::I64),
    };
    if divisor.is_power_of_two() || !has_product {
        return None;
    }
    let largest = low_bits(remainder.ty.element_bits());
    let twos = divisor.trailing_zeros();
    let (bias, last_multiple) = if remainder.opcode == Opcode::SRem {
        let positive_multiples = largest / 2 / divisor;
        (positive_multiples << twos, 2 * positive_multiples)
    } else {
        (0, largest / divisor)
    };
    let dividend = rewriter.mapped(dividend);
    let inverse = modular_inverse(divisor >> twos);
    let product = rewriter.with_constant(Opcode::Mul, dividend, inverse as i64);
    let mut rank = rewriter.offset(product, bias as i64);
    if twos > 0 {
        rank = rewriter.with_constant(Opcode::RotateRight, rank, twos);
    }
    let test = match condition {
        Condition::EQ => Condition::ULE,
        _ => Condition::UGT,
    };
    Some(rewriter.compare_with(test, rank, last_multiple as i64))
}
