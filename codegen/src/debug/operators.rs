//! Translates the operators of the input's expressions into DWARF's.
//!
//! Everything is computed on DWARF's untyped stack of 64 bits, so a conversion is a mask or two
//! shifts.

use rcc_ir::Operator;
use rcc_objwriter::dwarf::Expression;
use rcc_objwriter::dwarf::constants::{self as dw, DwOp};

/// `push_argument` pushes the operand at a position, plus a constant.
pub fn translate(
    mut operators: &[Operator],
    expression: &mut Expression,
    mut push_argument: impl FnMut(&mut Expression, u32, i64) -> Option<()>,
) -> Option<()> {
    while let Some((&operator, rest)) = operators.split_first() {
        operators = rest;
        match operator {
            Operator::Argument(position) => {
                push_argument(expression, position, take_addend(&mut operators))?
            }
            Operator::Constant { bits, .. } => expression.constant(bits as i64),
            Operator::Add(addend) => expression.apply(dw::DW_OP_plus, addend as i64),
            Operator::Convert { bits, is_signed } => {
                expression.extend(bits, is_signed);
                // The value now fills the stack's 64 bits, so a wider extension of the same kind
                // adds nothing.
                if let [
                    Operator::Convert {
                        bits: wider,
                        is_signed: same,
                    },
                    after @ ..,
                ] = rest
                    && *wider >= bits
                    && *same == is_signed
                {
                    operators = after;
                }
            }
            Operator::Register { number, offset } => expression.register_plus(number, offset),
            Operator::Load { bytes: 8 } => expression.operator(dw::DW_OP_deref),
            Operator::Load { bytes } => {
                expression.with_unsigned(dw::DW_OP_deref_size, (bytes & 7).into())
            }
            Operator::Plain(code) => expression.operator(DwOp(code)),
        }
    }
    Some(())
}

/// Removes the addition or subtraction of a constant from the front, and returns what it adds.
pub fn take_addend(operators: &mut &[Operator]) -> i64 {
    let (addend, rest) = match **operators {
        [Operator::Add(addend), ref rest @ ..] => (addend, rest),
        [
            Operator::Constant { bits, .. },
            Operator::Plain(code),
            ref rest @ ..,
        ] if code == dw::DW_OP_minus.0 => (bits.wrapping_neg(), rest),
        _ => return 0,
    };
    *operators = rest;
    addend as i64
}

/// How narrow operands must be extended for these operators: with their sign if true, and with
/// zeros if false. None if their upper bits do not matter.
pub fn needed_extension(operators: &[Operator]) -> Option<bool> {
    let is_signed_constant = |operator: &Operator| {
        matches!(
            operator,
            Operator::Constant {
                is_signed: true,
                ..
            }
        )
    };
    operators.iter().find_map(|operator| {
        let Operator::Plain(code) = *operator else {
            return None;
        };
        match DwOp(code) {
            dw::DW_OP_shra | dw::DW_OP_div => Some(true),
            dw::DW_OP_shr
            | dw::DW_OP_mod
            | dw::DW_OP_eq
            | dw::DW_OP_ne
            | dw::DW_OP_ge
            | dw::DW_OP_gt
            | dw::DW_OP_le
            | dw::DW_OP_lt => Some(operators.iter().any(is_signed_constant)),
            _ => None,
        }
    })
}
