//! Vector operations that the input spells as a truncation of wider arithmetic.
//!
//! A target may have the intrinsics `internal.average` and `internal.multiply.fractions`.

use rcc_ir::{Builder, Extension, Function, Node, Opcode, Type, Value};

use super::narrowing::Narrowing;
use super::ranges::Range;

use crate::lower::LegalRewriter;

impl Narrowing {
    pub fn truncate(&self, rewriter: &mut LegalRewriter, node: &Node) -> Option<Value> {
        let input = rewriter.input;
        let actions = rewriter.output.actions;
        let wide = node.operand(0);
        let ty = node.ty;
        if !actions.is_packed(ty) || !actions.is_packed(input.ty(wide)) {
            return None;
        }
        let found = match split_any(input, wide, [Opcode::LShr, Opcode::AShr]) {
            Some((sum, 1)) => self.average(rewriter, sum, ty),
            Some((product, amount))
                if ty.element() == Type::I16 && input.ty(wide).element() == Type::I32 =>
            {
                let extension = Extension::of_signedness(input.nodes[wide].opcode == Opcode::AShr);
                self.multiply_fractions(rewriter, product, amount, ty)
                    .or_else(|| self.shifted_product(rewriter, product, amount, extension))
            }
            _ if input.nodes[wide].opcode == Opcode::USubSat => {
                self.subtract_saturating(rewriter, wide, ty)
            }
            _ => self.saturate(rewriter, wide, ty),
        };
        found.or_else(|| Some(self.get(rewriter, wide)?.in_type(rewriter, ty)))
    }

    /// The bits that both terms have count in full, and the others by half.
    ///
    /// ```text
    /// trunc((a + b) >> 1)      =>  (a & b) + ((a ^ b) >> 1)
    /// trunc((a + b + 1) >> 1)  =>  (a | b) - ((a ^ b) >> 1)
    /// ```
    fn average(&self, rewriter: &mut LegalRewriter, sum: Value, ty: Type) -> Option<Value> {
        let (terms, rounds_up) = terms_of(rewriter.input, sum)?;
        let ([left, right], extension) = self.both_in(rewriter, ty, terms)?;
        if rounds_up
            && extension == Extension::Zero
            && let Some(average) =
                rewriter
                    .output
                    .vendor_on_parts("internal.average", [left, right], ty)
        {
            return Some(average);
        }
        let differing = rewriter.binary(Opcode::Xor, left, right);
        let half = rewriter.with_constant(extension.shift_right(), differing, 1);
        let [join, adjust] = if rounds_up {
            [Opcode::Or, Opcode::Sub]
        } else {
            [Opcode::And, Opcode::Add]
        };
        let joined = rewriter.binary(join, left, right);
        Some(rewriter.binary(adjust, joined, half))
    }

    /// `trunc((ext(a) * ext(b)) >> n)  =>  high(a * b) << 16 - n | a * b >> n`, for words.
    fn shifted_product(
        &self,
        rewriter: &mut LegalRewriter,
        product: Value,
        amount: i64,
        shift: Extension,
    ) -> Option<Value> {
        let node = &rewriter.input.nodes[product];
        let ty = node.ty.with_element(Type::I16);
        if rewriter.output.actions.has_widening_arithmetic && amount < 16
            || !(1..32).contains(&amount)
            || self.get(rewriter, product).is_some()
        {
            return None;
        }
        let ([left, right], extension) =
            self.both_in(rewriter, ty, node.operands_if(Opcode::Mul)?)?;
        let high = rewriter.binary(extension.multiply_high(), left, right);
        if amount >= 16 {
            return Some(rewriter.with_constant(shift.shift_right(), high, amount - 16));
        }
        let low = rewriter.binary(Opcode::Mul, left, right);
        let low = rewriter.with_constant(Opcode::LShr, low, amount);
        let high = rewriter.with_constant(Opcode::Shl, high, 16 - amount);
        Some(rewriter.binary(Opcode::Or, high, low))
    }

    /// `trunc((sext(a) * sext(b) + 0x4000) >> 15)`, the rounded product of two fractions.
    fn multiply_fractions(
        &self,
        rewriter: &mut LegalRewriter,
        sum: Value,
        amount: i64,
        ty: Type,
    ) -> Option<Value> {
        let (product, half) = rewriter.input.split_constant(sum, Opcode::Add)?;
        let factors = rewriter.input.nodes[product].operands_if(Opcode::Mul)?;
        let (factors, extension) = self.both_in(rewriter, ty, factors)?;
        if (half, amount, extension) != (1 << 14, 15, Extension::Sign) {
            return None;
        }
        rewriter
            .output
            .vendor_on_parts("internal.multiply.fractions", factors, ty)
    }

    /// `trunc(clamp(x, 0, 255))  =>  saturate(x)`. A bound that `x` keeps anyway need not be given.
    fn saturate(&self, rewriter: &mut LegalRewriter, clamped: Value, ty: Type) -> Option<Value> {
        let (value, [least, most]) = unclamped(rewriter.input, clamped, |it| {
            self.get(rewriter, it)
                .is_some_and(|it| it.range.is_unsigned())
        })?;
        let bits = ty.element_bits();
        let narrowed = self.get(rewriter, value);
        let is_range = |&extension: &Extension| {
            let room = Range::of(bits, extension);
            let is_kept =
                |bound: Option<i64>, limit, keeps: bool| bound.map_or(keeps, |it| it == limit);
            is_kept(
                least,
                room.least,
                narrowed.is_some_and(|it| it.range.least >= room.least),
            ) && is_kept(
                most,
                room.most,
                narrowed.is_some_and(|it| it.range.most <= room.most),
            )
        };
        let extension = [Extension::Zero, Extension::Sign]
            .into_iter()
            .find(is_range)?;
        let source = match narrowed {
            Some(narrowed)
                if bits < u32::BITS && narrowed.range.fits(2 * bits, Extension::Sign) =>
            {
                narrowed.in_type(rewriter, ty.with_element(Type::integer(2 * bits)))
            }
            _ => rewriter.mapped(value),
        };
        let legalizer = &mut rewriter.output;
        legalizer
            .can_saturate(legalizer.ty(source), ty, extension)
            .then(|| legalizer.saturate(source, ty, extension))
    }

    /// `trunc(usub_sat(zext(a), b))  =>  usub_sat(a, trunc(umin(b, MAX)))`
    fn subtract_saturating(
        &self,
        rewriter: &mut LegalRewriter,
        wide: Value,
        ty: Type,
    ) -> Option<Value> {
        let wide = &rewriter.input.nodes[wide];
        let [minuend, subtrahend] = wide.operands();
        let minuend = self.get(rewriter, minuend)?;
        if !minuend.range.fits(ty.element_bits(), Extension::Zero) {
            return None;
        }
        let minuend = minuend.in_type(rewriter, ty);
        let subtrahend = rewriter.mapped(subtrahend);
        let most = rewriter.bit_range(wide.ty, 0, ty.element_bits());
        let clamped = rewriter.binary(Opcode::UMin, subtrahend, most);
        let narrowed = rewriter.resize(clamped, ty, Extension::Any);
        Some(rewriter.binary(Opcode::USubSat, minuend, narrowed))
    }
}

/// The first operand and the constant second operand of `value`, if it has either opcode.
fn split_any(input: &Function, value: Value, opcodes: [Opcode; 2]) -> Option<(Value, i64)> {
    opcodes
        .into_iter()
        .find_map(|opcode| input.split_constant(value, opcode))
}

/// The terms of a sum, and whether 1 is added to them.
fn terms_of(input: &Function, sum: Value) -> Option<([Value; 2], bool)> {
    let incremented = |value| match input.split_constant(value, Opcode::Add) {
        Some((inner, 1)) => Some(inner),
        _ => None,
    };
    let [left, right] = input.nodes[sum].operands_if(Opcode::Add)?;
    Some(match [sum, left, right].map(incremented) {
        [Some(inner), ..] => (input.nodes[inner].operands_if(Opcode::Add)?, true),
        [_, Some(left), _] => ([left, right], true),
        [.., Some(right)] => ([left, right], true),
        _ => ([left, right], false),
    })
}

/// The signed value that `clamped` keeps above a constant, below one, or both.
fn unclamped(
    input: &Function,
    clamped: Value,
    is_unsigned: impl Fn(Value) -> bool,
) -> Option<(Value, [Option<i64>; 2])> {
    let bounded = |value, opcode| match input.split_constant(value, opcode) {
        Some((inner, bound)) => (inner, Some(bound)),
        None => (value, None),
    };
    if let (inner, least @ Some(_)) = bounded(clamped, Opcode::SMax) {
        let (value, most) = bounded(inner, Opcode::SMin);
        return Some((value, [least, most]));
    }
    let (inner, most) = split_any(input, clamped, [Opcode::SMin, Opcode::UMin])?;
    let (value, least) = bounded(inner, Opcode::SMax);
    let keeps_order = input.nodes[clamped].opcode == Opcode::SMin
        || least.map_or(is_unsigned(value), |it| it >= 0);
    keeps_order.then_some((value, [least, Some(most)]))
}
