//! Does arithmetic on extended lanes at the least width that holds its result.
//!
//! ```text
//! zext.i32(a.i8) + zext.i32(b.i8)  =>  zext.i32(zext.i16(a) + zext.i16(b))
//! ```
//!
//! C widens bytes to `int` before it computes with them, which takes four times the registers. The
//! range of each extended vector is followed through a block, and its extension is put off until it
//! outgrows half of a lane.

use rcc_ir::{BlockId, Builder, Extension, Inserter, Node, Opcode, Type, Value, Values};
use rustc_hash::FxHashMap;

use super::ranges::Range;
use crate::lower::LegalRewriter;

/// The widths in which narrowed arithmetic is done. Few targets can multiply or shift bytes.
const WORKING_WIDTHS: [u32; 2] = [16, 32];

/// An input vector that is the extension of narrower lanes, or a small constant.
#[derive(Clone, Copy)]
pub struct Narrowed {
    /// An output value, unless this is a constant. Its lanes are signed only if the range includes
    /// a negative number.
    lanes: Option<Value>,
    /// The width of those lanes, or 0 for a constant.
    bits: u32,
    pub range: Range,
}

impl Narrowed {
    /// The same numbers in the lanes of `ty`.
    pub fn in_type(self, builder: &mut impl Builder, ty: Type) -> Value {
        match self.lanes {
            Some(lanes) => builder.resize(lanes, ty, self.range.extension()),
            None => builder.constant(ty, self.range.least),
        }
    }

    /// Whether lanes of this width and extension are enough, and no narrower than its own.
    fn fits(self, bits: u32, extension: Extension) -> bool {
        self.bits <= bits && (extension == Extension::Any || self.range.fits(bits, extension))
    }
}

/// The input's vectors whose lanes are known to be small, each with the output block in which it
/// is.
#[derive(Default)]
pub struct Narrowing(FxHashMap<Value, (Narrowed, BlockId)>);

impl Narrowing {
    #[inline]
    pub fn clear(&mut self) {
        if !self.0.is_empty() {
            *self = Self::default();
        }
    }

    pub(super) fn get(&self, rewriter: &LegalRewriter, value: Value) -> Option<Narrowed> {
        if let Some(bits) = rewriter.input.constant(value) {
            return i32::try_from(bits).is_ok().then_some(Narrowed {
                lanes: None,
                bits: 0,
                range: Range::new(bits, bits),
            });
        }
        let &(narrowed, block) = self.0.get(&value)?;
        (block == rewriter.cursor().block()).then_some(narrowed)
    }

    fn get_both(&self, rewriter: &LegalRewriter, values: [Value; 2]) -> Option<[Narrowed; 2]> {
        Some([
            self.get(rewriter, values[0])?,
            self.get(rewriter, values[1])?,
        ])
    }

    /// Two input values in the lanes of `ty`, if both fit them with the same extension, which is
    /// given too.
    pub(super) fn both_in(
        &self,
        rewriter: &mut LegalRewriter,
        ty: Type,
        values: [Value; 2],
    ) -> Option<([Value; 2], Extension)> {
        let both = self.get_both(rewriter, values)?;
        let fit =
            |&extension: &Extension| both.iter().all(|it| it.fits(ty.element_bits(), extension));
        let extension = [Extension::Zero, Extension::Sign].into_iter().find(fit)?;
        Some((both.map(|it| it.in_type(rewriter, ty)), extension))
    }

    pub fn compute(&mut self, rewriter: &mut LegalRewriter, value: Value) -> Option<Value> {
        use Opcode::*;
        let input = rewriter.input;
        let actions = rewriter.output.actions;
        let node = &input.nodes[value];
        if !node.ty.is_integer() || !actions.is_packed(node.ty) {
            return None;
        }
        let (lanes, range) = match node.opcode {
            ZExt | SExt if actions.is_packed(input.ty(node.operand(0))) => {
                let lanes = rewriter.mapped(node.operand(0));
                let extension = Extension::of_signedness(node.opcode == SExt);
                (
                    lanes,
                    Range::of(rewriter.ty(lanes).element_bits(), extension),
                )
            }
            Abs => self.distance(rewriter, &input.nodes[node.operand(0)])?,
            Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | SMin | SMax | UMin => {
                match self.binary(rewriter, node) {
                    None if node.opcode == Mul => return self.multiply_in_halves(rewriter, node),
                    found => found?,
                }
            }
            _ => return None,
        };
        let narrowed = Narrowed {
            lanes: Some(lanes),
            bits: rewriter.ty(lanes).element_bits(),
            range,
        };
        self.0.insert(value, (narrowed, rewriter.cursor().block()));
        Some(narrowed.in_type(rewriter, node.ty))
    }

    fn binary(&self, rewriter: &mut LegalRewriter, node: &Node) -> Option<(Value, Range)> {
        use Opcode::*;
        let operands = self.get_both(rewriter, node.operands())?;
        let range = Range::after(node.opcode, operands[0].range, operands[1].range)?;
        // The narrow operation, and how it reads its operands.
        let (opcode, extension) = match node.opcode {
            AShr | LShr if operands[0].range.is_unsigned() => (LShr, Extension::Zero),
            Add | Sub | Mul | And | Or | Xor | Shl => (node.opcode, Extension::Any),
            UMin => (SMin, Extension::Sign),
            other => (other, Extension::Sign),
        };
        let serves = |&bits: &u32| {
            bits < node.ty.element_bits()
                && range.fits(bits, range.extension())
                && operands.iter().all(|it| it.fits(bits, extension))
        };
        let bits = WORKING_WIDTHS.into_iter().find(serves)?;
        let ty = node.ty.with_element(Type::integer(bits));
        let [left, right] = operands.map(|it| it.in_type(rewriter, ty));
        Some((rewriter.binary(opcode, left, right), range))
    }

    /// `abs(a - b)  =>  max(a, b) - min(a, b)`, which never overflows.
    fn distance(&self, rewriter: &mut LegalRewriter, difference: &Node) -> Option<(Value, Range)> {
        let operands = difference.operands_if(Opcode::Sub)?;
        let [first, second] = self.get_both(rewriter, operands)?;
        let bits = first.bits.max(second.bits).max(u8::BITS);
        let ty = difference.ty.with_element(Type::integer(bits));
        if ty == difference.ty {
            return None;
        }
        let ([left, right], extension) = self.both_in(rewriter, ty, operands)?;
        let opcodes = match extension {
            Extension::Sign => [Opcode::SMax, Opcode::SMin],
            _ => [Opcode::UMax, Opcode::UMin],
        };
        let actions = rewriter.output.actions;
        if !actions.has(opcodes[0], actions.part_type(ty)) {
            return None;
        }
        let [greater, smaller] = opcodes.map(|opcode| rewriter.binary(opcode, left, right));
        let distance = rewriter.binary(Opcode::Sub, greater, smaller);
        Some((distance, Range::of(bits, Extension::Zero)))
    }

    /// `ext.i32(a.i16) * ext.i32(b.i16)  =>  interleave(a * b, high(a * b))`
    fn multiply_in_halves(&self, rewriter: &mut LegalRewriter, node: &Node) -> Option<Value> {
        let count = node.ty.lanes();
        if !rewriter.output.actions.multiplies_in_halves
            || node.ty.element() != Type::I32
            || 2 * count > Type::MAX_LANES
        {
            return None;
        }
        let ty = node.ty.with_element(Type::I16);
        let ([left, right], extension) = self.both_in(rewriter, ty, node.operands())?;
        let low = rewriter.binary(Opcode::Mul, left, right);
        let high = rewriter.binary(extension.multiply_high(), left, right);
        let halves = rewriter.shuffle(
            low,
            high,
            (0..2 * count).map(|lane| lane / 2 + lane % 2 * count),
        );
        Some(rewriter.bitcast(node.ty, halves))
    }

    /// `reduce_add(zext(bytes))  =>  sum_bytes(bytes)`, a register or half of one at a time.
    pub fn sum_bytes(&self, rewriter: &mut LegalRewriter, node: &Node) -> Option<Value> {
        let narrowed = self.get(rewriter, node.operand(0))?;
        if node.reduction() != Opcode::Add
            || narrowed.bits != u8::BITS
            || !narrowed.range.is_unsigned()
        {
            return None;
        }
        let bytes = narrowed.lanes?;
        let legalizer = &mut rewriter.output;
        let per_register = Type::V16I8.lanes();
        let parts = match legalizer.ty(bytes).lanes() {
            count if 2 * count == per_register => Values::from_elem(bytes, 1),
            count if count.is_multiple_of(per_register) => legalizer.narrow_parts(bytes),
            _ => return None,
        };
        let mut total = legalizer.constant(Type::I32, 0);
        for part in parts {
            let sum = legalizer.vendor("internal.sum.bytes", &[part], &[Type::I32])?[0];
            total = legalizer.binary(Opcode::Add, total, sum);
        }
        Some(legalizer.resize(total, node.ty, Extension::Zero))
    }
}
