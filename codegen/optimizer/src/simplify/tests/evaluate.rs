//! The meaning of scalar integer nodes, written without regard to how they are simplified.

use rcc_ir::{Flags, Function, Node, Opcode, Value, low_bits};

/// The value of a node. Poison has bits too, as it does in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Zero-extended.
    pub bits: u64,
    pub is_poison: bool,
}

/// The node divides by zero or overflows in a division.
#[derive(Debug)]
pub struct Fault;

pub fn sign_extend(bits: u64, width: u32) -> i128 {
    ((bits << (64 - width)) as i64 >> (64 - width)).into()
}

/// `outcomes` has the values of the node's operands.
pub fn evaluate(function: &Function, node: &Node, outcomes: &[Outcome]) -> Result<Outcome, Fault> {
    use Opcode::*;
    let of = |value: Value| outcomes[value.0 as usize];
    let unsigned = |position| i128::from(of(node.operand(position)).bits);
    let signed = |position| {
        let operand = node.operand(position);
        sign_extend(of(operand).bits, function.ty(operand).bits())
    };
    let width = node.ty.bits();
    let mut is_poison = node.fixed_operands().iter().any(|&it| of(it).is_poison);
    let exact = match node.opcode {
        Constant => node.immediate().into(),
        Add => unsigned(0) + unsigned(1),
        Sub => unsigned(0) - unsigned(1),
        Mul => signed(0) * signed(1),
        UMulHigh => ((unsigned(0) as u128 * unsigned(1) as u128) >> width) as i128,
        SMulHigh => (signed(0) * signed(1)) >> width,
        UDiv | URem | SDiv | SRem => {
            let is_signed = matches!(node.opcode, SDiv | SRem);
            let [left, right] = [0, 1].map(|it| if is_signed { signed(it) } else { unsigned(it) });
            let overflows = right == -1 && left == -1 << (width - 1);
            if right == 0 || overflows || of(node.operand(1)).is_poison {
                return Err(Fault);
            }
            is_poison |= node.flags.contains(Flags::EXACT) && left % right != 0;
            match node.opcode {
                UDiv | SDiv => left / right,
                _ => left % right,
            }
        }
        And => unsigned(0) & unsigned(1),
        Or => unsigned(0) | unsigned(1),
        Xor => unsigned(0) ^ unsigned(1),
        Shl | LShr | AShr => {
            is_poison |= unsigned(1) >= width.into();
            let amount = unsigned(1) % i128::from(width);
            match node.opcode {
                Shl => unsigned(0) << amount,
                LShr => unsigned(0) >> amount,
                _ => signed(0) >> amount,
            }
        }
        FunnelLeft | FunnelRight => {
            let joined = (unsigned(0) as u128) << width | unsigned(1) as u128;
            let amount = (unsigned(2) % i128::from(width)) as u32;
            let dropped = if node.opcode == FunnelLeft {
                width - amount
            } else {
                amount
            };
            (joined >> dropped) as i128
        }
        RotateLeft => {
            let amount = (unsigned(1) % i128::from(width)) as u32;
            unsigned(0) << amount | unsigned(0) >> (width - amount)
        }
        USubSat => (unsigned(0) - unsigned(1)).max(0),
        UMin => unsigned(0).min(unsigned(1)),
        UMax => unsigned(0).max(unsigned(1)),
        SMin => signed(0).min(signed(1)),
        SMax => signed(0).max(signed(1)),
        PopCount => unsigned(0).count_ones().into(),
        // A float is modelled as the integer that it equals.
        Trunc | ZExt | UiToFp => unsigned(0),
        SExt | SiToFp => signed(0),
        SExtInPlace => sign_extend(unsigned(0) as u64, node.detail.into()),
        ICmp | FCmp => {
            let condition = node.condition();
            let read = |it| {
                if condition.is_signed() {
                    signed(it)
                } else {
                    unsigned(it)
                }
            };
            // Among these floats, the one with all bits set is the NaN.
            let is_unordered = node.opcode == FCmp && (signed(0) == -1 || signed(1) == -1);
            let order = (!is_unordered).then(|| read(0).cmp(&read(1)));
            condition.holds_for(order).into()
        }
        Select => {
            let chosen = if unsigned(0) != 0 { 1 } else { 2 };
            is_poison = [0, chosen].iter().any(|&it| of(node.operand(it)).is_poison);
            unsigned(chosen)
        }
        opcode => panic!("the evaluator does not know {opcode:?}"),
    };
    if node.flags.contains(Flags::NO_SIGNED_WRAP) {
        let exact = match node.opcode {
            Add => signed(0) + signed(1),
            Sub => signed(0) - signed(1),
            Shl => signed(0) << (unsigned(1) % 64),
            Trunc => signed(0),
            _ => exact,
        };
        is_poison |= exact != sign_extend(exact as u64, width);
    }
    Ok(Outcome {
        bits: exact as u64 & low_bits(width),
        is_poison,
    })
}
