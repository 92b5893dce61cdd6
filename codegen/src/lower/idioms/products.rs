//! Products of extended words, on a target that has no multiplication which extends its operands.

use rcc_ir::{Builder, Extension, Node, Opcode, Type, Value};

use super::narrowing::Narrowing;
use super::strided::field_taken;
use crate::lower::LegalRewriter;

impl Narrowing {
    /// `ext.i32(a.i16) * ext.i32(b.i16)  =>  interleave(a * b, high(a * b))`
    pub(super) fn multiply_in_halves(
        &self,
        rewriter: &mut LegalRewriter,
        node: &Node,
    ) -> Option<Value> {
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

    /// `a * b + c * d  =>  multiply_pairs(interleave(a, c), interleave(b, d))`, for signed words. A
    /// constant may have been added to one product.
    pub(super) fn add_products(&self, rewriter: &mut LegalRewriter, sum: &Node) -> Option<Value> {
        let input = rewriter.input;
        if rewriter.output.actions.has_widening_arithmetic
            || sum.ty.element() != Type::I32
            || 2 * sum.ty.lanes() > Type::MAX_LANES
        {
            return None;
        }
        let terms = sum
            .operands::<2>()
            .map(|it| input.split_constant(it, Opcode::Add).unwrap_or((it, 0)));
        let [first, second] =
            terms.map(|(product, _)| input.nodes[product].operands_if::<2>(Opcode::Mul));
        let ([mut a, mut b], [mut c, mut d]) = (first?, second?);
        // Where the factors are the fields of pairs, they must be put in the order of memory.
        let field = |value| field_of_pairs(rewriter, value);
        if field(a).is_some_and(|it| it.1 == 1) {
            (a, b, c, d) = (c, d, a, b);
        }
        if field(a).is_some_and(|it| field(d) == Some((it.0, 1))) {
            (c, d) = (d, c);
        }
        let pairs = [
            self.interleave_words(rewriter, [a, c])?,
            self.interleave_words(rewriter, [b, d])?,
        ];
        let sums = rewriter
            .output
            .vendor_on_parts("internal.multiply.pairs", pairs, sum.ty)?;
        Some(rewriter.offset(sums, terms[0].1 + terms[1].1))
    }

    fn interleave_words(&self, rewriter: &mut LegalRewriter, vectors: [Value; 2]) -> Option<Value> {
        let both = self
            .get_both(rewriter, vectors)
            .filter(|both| both.iter().all(|it| it.fits(u16::BITS, Extension::Sign)))?;
        if let [Some((whole, 0)), Some((other, 1))] = vectors.map(|it| field_of_pairs(rewriter, it))
            && whole == other
        {
            return Some(rewriter.mapped(whole));
        }
        let ty = rewriter.input.ty(vectors[0]).with_element(Type::I16);
        let count = ty.lanes();
        if let [Some(even), Some(odd)] = vectors.map(|it| rewriter.input.constant(it)) {
            return Some(
                rewriter.vector_of(ty.vector(2 * count), |lane| [even, odd][lane as usize % 2]),
            );
        }
        let [even, odd] = both.map(|it| it.in_type(rewriter, ty));
        Some(rewriter.shuffle(
            even,
            odd,
            (0..2 * count).map(|lane| lane / 2 + lane % 2 * count),
        ))
    }
}

/// If `value` extends the even or the odd words of a vector: that vector, and 0 or 1.
fn field_of_pairs(rewriter: &LegalRewriter, value: Value) -> Option<(Value, u32)> {
    let [words] = rewriter.input.nodes[value].operands_if(Opcode::SExt)?;
    let shuffle = Some(&rewriter.input.nodes[words])
        .filter(|it| it.opcode == Opcode::Shuffle && it.ty.element() == Type::I16)?;
    let field = field_taken(rewriter, shuffle).filter(|it| it.stride == 2)?;
    Some((shuffle.operand(0), field.index))
}
