//! Every scalar integer operation: how to write it in IR, and what it means in unbounded
//! arithmetic.

use num_bigint::BigInt;

/// An operand, read both as unsigned and as signed.
#[derive(Clone, PartialEq)]
pub struct Number {
    pub unsigned: BigInt,
    pub signed: BigInt,
}

pub struct Width {
    pub bits: u32,
    pub all_ones: BigInt,
    pub greatest: BigInt,
    pub least: BigInt,
}

impl Width {
    pub fn new(bits: u32) -> Self {
        let half = BigInt::from(1) << (bits - 1);
        Self {
            bits,
            all_ones: &half * 2 - 1,
            greatest: &half - 1,
            least: -half,
        }
    }

    pub fn wrap(&self, value: &BigInt) -> Number {
        Number {
            unsigned: value & &self.all_ones,
            signed: ((value - &self.least) & &self.all_ones) + &self.least,
        }
    }

    fn shift(&self, amount: &Number) -> Option<u32> {
        u32::try_from(&amount.unsigned)
            .ok()
            .filter(|&amount| amount < self.bits)
    }

    fn rotation(&self, amount: &Number) -> u32 {
        u32::try_from(&amount.unsigned % self.bits).unwrap()
    }

    fn saturate_signed(&self, value: BigInt) -> BigInt {
        value.clamp(self.least.clone(), self.greatest.clone())
    }

    fn saturate_unsigned(&self, value: BigInt) -> BigInt {
        value.clamp(BigInt::ZERO, self.all_ones.clone())
    }

    /// Complements a value that does not fit.
    fn mark_signed(&self, value: BigInt) -> BigInt {
        if self.least <= value && value <= self.greatest {
            value
        } else {
            !value
        }
    }

    fn mark_unsigned(&self, value: BigInt) -> BigInt {
        if BigInt::ZERO <= value && value <= self.all_ones {
            value
        } else {
            !value
        }
    }

    fn divides(&self, dividend: &Number, divisor: &Number) -> bool {
        !divisor.is_zero() && (dividend.signed != self.least || divisor.unsigned != self.all_ones)
    }

    /// Two operands side by side.
    fn join(&self, high: &BigInt, low: &BigInt) -> BigInt {
        high << self.bits | low
    }
}

impl Number {
    fn is_zero(&self) -> bool {
        self.unsigned == BigInt::ZERO
    }
}

/// The shape of an operation's IR.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Instruction,
    Comparison,
    Intrinsic,
    /// The result is complemented if it overflowed.
    Overflow,
    /// A three-way comparison, which gives an `i8`.
    Order,
    /// A funnel shift of `(a, a, b)`.
    Rotation,
    /// A funnel shift of `(a, ~a, b)`.
    Funnel,
    Unary,
    /// With `i1 false` as a further argument.
    UnaryWithFlag,
    /// An extension to 192 bits.
    Extension,
}

/// Computes the right result, or `None` if it is undefined.
type Meaning = fn(&Width, &Number, &Number) -> Option<BigInt>;

pub const OPERATIONS: &[(&str, Form, Meaning)] = {
    use Form::*;
    &[
        ("add", Instruction, |_, a, b| Some(&a.signed + &b.signed)),
        ("sub", Instruction, |_, a, b| Some(&a.signed - &b.signed)),
        ("mul", Instruction, |_, a, b| Some(&a.signed * &b.signed)),
        ("and", Instruction, |_, a, b| {
            Some(&a.unsigned & &b.unsigned)
        }),
        ("or", Instruction, |_, a, b| Some(&a.unsigned | &b.unsigned)),
        ("xor", Instruction, |_, a, b| {
            Some(&a.unsigned ^ &b.unsigned)
        }),
        ("shl", Instruction, |w, a, b| {
            Some(&a.unsigned << w.shift(b)?)
        }),
        ("lshr", Instruction, |w, a, b| {
            Some(&a.unsigned >> w.shift(b)?)
        }),
        ("ashr", Instruction, |w, a, b| {
            Some(&a.signed >> w.shift(b)?)
        }),
        ("udiv", Instruction, |_, a, b| {
            (!b.is_zero()).then(|| &a.unsigned / &b.unsigned)
        }),
        ("urem", Instruction, |_, a, b| {
            (!b.is_zero()).then(|| &a.unsigned % &b.unsigned)
        }),
        ("sdiv", Instruction, |w, a, b| {
            w.divides(a, b).then(|| &a.signed / &b.signed)
        }),
        ("srem", Instruction, |w, a, b| {
            w.divides(a, b).then(|| &a.signed % &b.signed)
        }),
        ("udiv exact", Instruction, |_, a, b| {
            exactly(&a.unsigned, &b.unsigned)
        }),
        ("sdiv exact", Instruction, |w, a, b| {
            exactly(&a.signed, &b.signed).filter(|_| w.divides(a, b))
        }),
        ("eq", Comparison, |_, a, b| Some((a == b).into())),
        ("ne", Comparison, |_, a, b| Some((a != b).into())),
        ("ult", Comparison, |_, a, b| {
            Some((a.unsigned < b.unsigned).into())
        }),
        ("ule", Comparison, |_, a, b| {
            Some((a.unsigned <= b.unsigned).into())
        }),
        ("ugt", Comparison, |_, a, b| {
            Some((a.unsigned > b.unsigned).into())
        }),
        ("uge", Comparison, |_, a, b| {
            Some((a.unsigned >= b.unsigned).into())
        }),
        ("slt", Comparison, |_, a, b| {
            Some((a.signed < b.signed).into())
        }),
        ("sle", Comparison, |_, a, b| {
            Some((a.signed <= b.signed).into())
        }),
        ("sgt", Comparison, |_, a, b| {
            Some((a.signed > b.signed).into())
        }),
        ("sge", Comparison, |_, a, b| {
            Some((a.signed >= b.signed).into())
        }),
        ("umin", Intrinsic, |_, a, b| {
            Some((&a.unsigned).min(&b.unsigned).clone())
        }),
        ("umax", Intrinsic, |_, a, b| {
            Some((&a.unsigned).max(&b.unsigned).clone())
        }),
        ("smin", Intrinsic, |_, a, b| {
            Some((&a.signed).min(&b.signed).clone())
        }),
        ("smax", Intrinsic, |_, a, b| {
            Some((&a.signed).max(&b.signed).clone())
        }),
        ("uadd.sat", Intrinsic, |w, a, b| {
            Some(w.saturate_unsigned(&a.unsigned + &b.unsigned))
        }),
        ("usub.sat", Intrinsic, |w, a, b| {
            Some(w.saturate_unsigned(&a.unsigned - &b.unsigned))
        }),
        ("ushl.sat", Intrinsic, |w, a, b| {
            Some(w.saturate_unsigned(&a.unsigned << w.shift(b)?))
        }),
        ("sadd.sat", Intrinsic, |w, a, b| {
            Some(w.saturate_signed(&a.signed + &b.signed))
        }),
        ("ssub.sat", Intrinsic, |w, a, b| {
            Some(w.saturate_signed(&a.signed - &b.signed))
        }),
        ("sshl.sat", Intrinsic, |w, a, b| {
            Some(w.saturate_signed(&a.signed << w.shift(b)?))
        }),
        ("uadd", Overflow, |w, a, b| {
            Some(w.mark_unsigned(&a.unsigned + &b.unsigned))
        }),
        ("usub", Overflow, |w, a, b| {
            Some(w.mark_unsigned(&a.unsigned - &b.unsigned))
        }),
        ("umul", Overflow, |w, a, b| {
            Some(w.mark_unsigned(&a.unsigned * &b.unsigned))
        }),
        ("sadd", Overflow, |w, a, b| {
            Some(w.mark_signed(&a.signed + &b.signed))
        }),
        ("ssub", Overflow, |w, a, b| {
            Some(w.mark_signed(&a.signed - &b.signed))
        }),
        ("smul", Overflow, |w, a, b| {
            Some(w.mark_signed(&a.signed * &b.signed))
        }),
        ("ucmp", Order, |_, a, b| {
            Some((a.unsigned.cmp(&b.unsigned) as i8).into())
        }),
        ("scmp", Order, |_, a, b| {
            Some((a.signed.cmp(&b.signed) as i8).into())
        }),
        ("fshl", Rotation, |w, a, b| {
            Some(w.join(&a.unsigned, &a.unsigned) >> (w.bits - w.rotation(b)))
        }),
        ("fshr", Rotation, |w, a, b| {
            Some(w.join(&a.unsigned, &a.unsigned) >> w.rotation(b))
        }),
        ("fshl", Funnel, |w, a, b| {
            Some(w.join(&a.unsigned, &(&w.all_ones - &a.unsigned)) >> (w.bits - w.rotation(b)))
        }),
        ("fshr", Funnel, |w, a, b| {
            Some(w.join(&a.unsigned, &(&w.all_ones - &a.unsigned)) >> w.rotation(b))
        }),
        ("ctpop", Unary, |_, a, _| {
            Some(a.unsigned.magnitude().count_ones().into())
        }),
        ("bitreverse", Unary, |w, a, _| {
            Some(reverse(&a.unsigned, w.bits, 1))
        }),
        ("bswap", Unary, |w, a, _| {
            w.bits
                .is_multiple_of(16)
                .then(|| reverse(&a.unsigned, w.bits, 8))
        }),
        ("abs", UnaryWithFlag, |_, a, _| {
            Some(a.signed.magnitude().clone().into())
        }),
        ("ctlz", UnaryWithFlag, |w, a, _| {
            Some((u64::from(w.bits) - a.unsigned.bits()).into())
        }),
        ("cttz", UnaryWithFlag, |w, a, _| {
            Some(a.unsigned.trailing_zeros().unwrap_or(w.bits.into()).into())
        }),
        ("zext", Extension, |_, a, _| Some(a.unsigned.clone())),
        ("sext", Extension, |_, a, _| Some(a.signed.clone())),
    ]
};

fn exactly(dividend: &BigInt, divisor: &BigInt) -> Option<BigInt> {
    dividend
        .checked_div(divisor)
        .filter(|quotient| quotient * divisor == *dividend)
}

fn reverse(value: &BigInt, bits: u32, piece: u32) -> BigInt {
    let pieces =
        (0..bits / piece).map(|index| value >> (index * piece) & BigInt::from((1 << piece) - 1));
    pieces.fold(BigInt::ZERO, |reversed, next| reversed << piece | next)
}

impl Form {
    pub fn is_unary(self) -> bool {
        matches!(self, Self::Unary | Self::UnaryWithFlag | Self::Extension)
    }

    pub fn result_bits(self, bits: u32) -> u32 {
        match self {
            Self::Comparison => 1,
            Self::Order => 8,
            Self::Extension => 192,
            _ => bits,
        }
    }

    /// Instructions that define `result`.
    pub fn text(self, name: &str, bits: u32, [a, b]: [&str; 2], result: &str) -> String {
        let ty = format!("i{bits}");
        let pair = format!("{{ {ty}, i1 }}");
        match self {
            Self::Instruction => format!("{result} = {name} {ty} {a}, {b}"),
            Self::Comparison => format!("{result} = icmp {name} {ty} {a}, {b}"),
            Self::Intrinsic => format!("{result} = call {ty} @llvm.{name}({ty} {a}, {ty} {b})"),
            Self::Order => format!("{result} = call i8 @llvm.{name}({ty} {a}, {ty} {b})"),
            Self::Rotation => {
                format!("{result} = call {ty} @llvm.{name}({ty} {a}, {ty} {a}, {ty} {b})")
            }
            Self::Unary => format!("{result} = call {ty} @llvm.{name}({ty} {a})"),
            Self::UnaryWithFlag => format!("{result} = call {ty} @llvm.{name}({ty} {a}, i1 false)"),
            Self::Extension => format!("{result} = {name} {ty} {a} to i192"),
            Self::Funnel => format!(
                "{result}.low = xor {ty} {a}, -1\n\
                 {result} = call {ty} @llvm.{name}({ty} {a}, {ty} {result}.low, {ty} {b})"
            ),
            Self::Overflow => format!(
                "{result}.pair = call {pair} @llvm.{name}.with.overflow({ty} {a}, {ty} {b})\n\
                 {result}.value = extractvalue {pair} {result}.pair, 0\n\
                 {result}.flag = extractvalue {pair} {result}.pair, 1\n\
                 {result}.marked = xor {ty} {result}.value, -1\n\
                 {result} = select i1 {result}.flag, {ty} {result}.marked, {ty} {result}.value"
            ),
        }
    }
}
