//! Vector operations that the input spells as a truncation of wider arithmetic.
//!
//! A target may have the intrinsics `internal.average`, and `internal.pack.signed` and `.unsigned`,
//! which saturate the signed lanes of two registers to half their width.

use rcc_ir::{Builder, Extension, Function, Node, Opcode, Type, Value, Values};

use super::narrowing::Narrowing;
use super::ranges::Range;
use crate::legalize::Legalizer;
use crate::lower::LegalRewriter;
use crate::target::narrow_type;

const PACK_SIGNED: &str = "internal.pack.signed";
const PACK_UNSIGNED: &str = "internal.pack.unsigned";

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
            Some((product, 16)) if ty.element() == Type::I16 => {
                self.upper_product(rewriter, product, ty)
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
            && let Some(average) = average_natively(&mut rewriter.output, left, right)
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

    /// `trunc((ext(a) * ext(b)) >> 16)  =>  high(a * b)`
    fn upper_product(
        &self,
        rewriter: &mut LegalRewriter,
        product: Value,
        ty: Type,
    ) -> Option<Value> {
        let factors = rewriter.input.nodes[product].operands_if(Opcode::Mul)?;
        let ([left, right], extension) = self.both_in(rewriter, ty, factors)?;
        let opcode = extension.multiply_high();
        let has_it = rewriter.output.actions.has(opcode, narrow_type(ty));
        has_it.then(|| rewriter.binary(opcode, left, right))
    }

    /// `trunc(clamp(x, 0, 255))  =>  pack_unsigned(x)`, halving the width in steps.
    fn saturate(&self, rewriter: &mut LegalRewriter, clamped: Value, ty: Type) -> Option<Value> {
        let (value, range) = unclamped(rewriter.input, clamped)?;
        let bits = ty.element_bits();
        let last_pack = match range {
            _ if range == Range::of(bits, Extension::Sign) => PACK_SIGNED,
            _ if range == Range::of(bits, Extension::Zero) => PACK_UNSIGNED,
            _ => return None,
        };
        let source = match self.get(rewriter, value) {
            Some(narrowed)
                if bits < u32::BITS && narrowed.range.fits(2 * bits, Extension::Sign) =>
            {
                narrowed.in_type(rewriter, ty.with_element(Type::integer(2 * bits)))
            }
            _ => rewriter.mapped(value),
        };
        let legalizer = &mut rewriter.output;
        let mut parts = legalizer.narrow_parts(source);
        while legalizer.ty(parts[0]).element_bits() > bits {
            let half = legalizer.ty(parts[0]).element_bits() / 2;
            let name = if half == bits { last_pack } else { PACK_SIGNED };
            let packed = narrow_type(Type::integer(half));
            let pack = |pair: &[Value]| {
                let operands = [pair[0], pair[pair.len() - 1]];
                Some(legalizer.vendor(name, &operands, &[packed])?[0])
            };
            parts = parts.chunks(2).map(pack).collect::<Option<_>>()?;
        }
        Some(legalizer.join_narrow(ty, &parts))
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

fn average_natively(legalizer: &mut Legalizer, left: Value, right: Value) -> Option<Value> {
    let ty = legalizer.ty(left);
    let part = legalizer.actions.part_type(ty);
    let mut averages = Values::new();
    for (left, right) in legalizer
        .parts(left)
        .into_iter()
        .zip(legalizer.parts(right))
    {
        averages.push(legalizer.vendor("internal.average", &[left, right], &[part])?[0]);
    }
    Some(legalizer.join(ty, &averages))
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

/// The signed value that `clamped` keeps within a constant range.
fn unclamped(input: &Function, clamped: Value) -> Option<(Value, Range)> {
    if let Some((inner, least)) = input.split_constant(clamped, Opcode::SMax) {
        let (value, most) = input.split_constant(inner, Opcode::SMin)?;
        return Some((value, Range::new(least, most)));
    }
    let (inner, most) = split_any(input, clamped, [Opcode::SMin, Opcode::UMin])?;
    let (value, least) = input.split_constant(inner, Opcode::SMax)?;
    let keeps_order = least >= 0 || input.nodes[clamped].opcode == Opcode::SMin;
    keeps_order.then_some((value, Range::new(least, most)))
}
