//! Does arithmetic on extended lanes at the least width that holds its result.
//!
//! ```text
//! zext.i32(a.i8) + zext.i32(b.i8)  =>  zext.i32(zext.i16(a) + zext.i16(b))
//! ```
//!
//! C widens bytes to `int` before it computes with them, which takes four times the registers. The
//! range of each extended vector is followed through a block, and its extension is put off until it
//! outgrows half of a lane.

use rcc_ir::{
    BlockId, Builder, Condition, Extension, Function, Inserter, Node, Opcode, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ranges::Range;
use super::strided::field_taken;
use crate::lower::LegalRewriter;
use crate::target::{Summands, narrow_type};

/// The widths in which narrowed arithmetic is done. Few targets can multiply or shift bytes.
const WORKING_WIDTHS: [u32; 2] = [16, 32];

/// How the output holds the numbers of a narrowed vector. They are signed only if their range
/// includes a negative one.
#[derive(Clone, Copy)]
enum Holder {
    Lanes(Value),
    /// The lanes, and the two unsigned vectors that they are the distances of.
    Distances(Value, [Value; 2]),
    /// The lanes, and the same numbers in wider ones that cost less to get.
    Field(Value, Value),
    /// A scalar that all lanes have.
    Splat(Value),
    Constant,
}

/// An input vector that is the extension of narrower lanes, or has the same small number in all.
#[derive(Clone, Copy)]
pub struct Narrowed {
    holder: Holder,
    /// The width of the holder's lanes, or 0 if it has none.
    bits: u32,
    pub range: Range,
}

impl Narrowed {
    fn new(builder: &impl Builder, lanes: Value, range: Range) -> Self {
        let bits = builder.ty(lanes).element_bits();
        Self {
            holder: Holder::Lanes(lanes),
            bits,
            range,
        }
    }

    /// The same numbers in the lanes of `ty`.
    pub fn in_type(self, builder: &mut impl Builder, ty: Type) -> Value {
        match self.holder {
            Holder::Field(_, wider) if ty.element_bits() > self.bits => {
                builder.resize(wider, ty, self.range.extension())
            }
            Holder::Lanes(lanes) | Holder::Distances(lanes, _) | Holder::Field(lanes, _) => {
                builder.resize(lanes, ty, self.range.extension())
            }
            Holder::Splat(scalar) => {
                let lane = builder.resize(scalar, ty.element(), self.range.extension());
                builder.splat(ty, lane)
            }
            Holder::Constant => builder.constant(ty, self.range.least),
        }
    }

    fn lanes(self) -> Option<Value> {
        match self.holder {
            Holder::Lanes(lanes) | Holder::Distances(lanes, _) => Some(lanes),
            Holder::Field(_, wider) => Some(wider),
            Holder::Splat(_) | Holder::Constant => None,
        }
    }

    pub fn unsigned_bytes(self) -> Option<Value> {
        let is_field = matches!(self.holder, Holder::Field(..));
        self.lanes()
            .filter(|_| self.bits == u8::BITS && self.range.is_unsigned() && !is_field)
    }

    /// Whether lanes of this width and extension are enough, and no narrower than its own.
    pub fn fits(self, bits: u32, extension: Extension) -> bool {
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

    /// What is known of `value`, whose lanes are taken to be signed.
    pub(super) fn get(&self, rewriter: &LegalRewriter, value: Value) -> Option<Narrowed> {
        let bits = rewriter.input.ty(value).element_bits().min(u32::BITS + 1);
        self.get_unsigned(rewriter, value)
            .filter(|it| it.range.fits(bits, Extension::Sign))
    }

    /// The same, but the range of a distance may reach beyond the sign of its lanes.
    fn get_unsigned(&self, rewriter: &LegalRewriter, value: Value) -> Option<Narrowed> {
        if let Some(bits) = rewriter.input.constant(value) {
            return i32::try_from(bits).is_ok().then_some(Narrowed {
                holder: Holder::Constant,
                bits: 0,
                range: Range::new(bits, bits),
            });
        }
        let &(narrowed, block) = self.0.get(&value)?;
        (block == rewriter.cursor().block() || narrowed.bits == 0).then_some(narrowed)
    }

    fn record(&mut self, rewriter: &LegalRewriter, value: Value, narrowed: Narrowed) {
        self.0.insert(value, (narrowed, rewriter.cursor().block()));
    }

    /// Notes a shuffle that puts a small scalar in every lane.
    pub fn note_splat(&mut self, rewriter: &mut LegalRewriter, value: Value) -> Option<()> {
        let input = rewriter.input;
        let shuffle = &input.nodes[value];
        let [_, scalar, index] = input.nodes[shuffle.operand(0)].operands_if(Opcode::InsertLane)?;
        let lane = input.constant(index)?;
        if !matches!(
            input.ty(scalar),
            Type::I8 | Type::I16 | Type::I32 | Type::I64
        ) || rewriter
            .function()
            .mask(shuffle)
            .iter()
            .any(|&it| i64::from(it) != lane)
        {
            return None;
        }
        let range = Range::of_scalar(input, scalar)?;
        let holder = Holder::Splat(rewriter.mapped(scalar));
        self.record(
            rewriter,
            value,
            Narrowed {
                holder,
                bits: 0,
                range,
            },
        );
        Some(())
    }

    pub(super) fn get_both(
        &self,
        rewriter: &LegalRewriter,
        values: [Value; 2],
    ) -> Option<[Narrowed; 2]> {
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
        let narrowed = match node.opcode {
            ZExt | SExt if actions.is_packed(input.ty(node.operand(0))) => {
                self.extend(rewriter, node)
            }
            Abs => self.distance(rewriter, &input.nodes[node.operand(0)])?,
            Select | Sub if let Some(operands) = unsigned_distance(input, node) => {
                let operands = operands.map(|it| rewriter.mapped(it));
                let distance = distance_of(rewriter, operands, Extension::Zero)?;
                if distance.bits > u32::BITS {
                    return Some(rewriter.resize(distance.lanes()?, node.ty, Extension::Zero));
                }
                distance
            }
            Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | SMin | SMax | UMin => {
                match self.binary(rewriter, node) {
                    None if node.opcode == Mul => return self.multiply_in_halves(rewriter, node),
                    None if node.opcode == Add => return self.add_products(rewriter, node),
                    found => found?,
                }
            }
            _ => return None,
        };
        self.record(rewriter, value, narrowed);
        Some(narrowed.in_type(rewriter, node.ty))
    }

    fn extend(&self, rewriter: &mut LegalRewriter, node: &Node) -> Narrowed {
        let source = node.operand(0);
        let extension = Extension::of_signedness(node.opcode == Opcode::SExt);
        let bits = rewriter.input.ty(source).element_bits();
        let known = self
            .get_unsigned(rewriter, source)
            .filter(|it| it.range.fits(bits, extension));
        known.unwrap_or_else(|| {
            let lanes = rewriter.mapped(source);
            let mut narrowed = Narrowed::new(rewriter, lanes, Range::of(bits, extension));
            if let Some(wider) = extend_field(rewriter, node, extension) {
                narrowed.holder = Holder::Field(lanes, wider);
            }
            narrowed
        })
    }

    fn binary(&self, rewriter: &mut LegalRewriter, node: &Node) -> Option<Narrowed> {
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
        let lanes = rewriter.binary(opcode, left, right);
        Some(Narrowed::new(rewriter, lanes, range))
    }

    /// `abs(a - b)  =>  max(a, b) - min(a, b)`, which never overflows.
    fn distance(&self, rewriter: &mut LegalRewriter, difference: &Node) -> Option<Narrowed> {
        let operands = difference.operands_if(Opcode::Sub)?;
        let [first, second] = self.get_both(rewriter, operands)?;
        let bits = first.bits.max(second.bits).max(u8::BITS);
        let ty = difference.ty.with_element(Type::integer(bits));
        if ty == difference.ty {
            return None;
        }
        let (operands, extension) = self.both_in(rewriter, ty, operands)?;
        distance_of(rewriter, operands, extension)
    }

    /// Whether `summands` may find any.
    pub(super) fn has_summands(&self, rewriter: &LegalRewriter, term: Value) -> bool {
        let factors = rewriter.input.nodes[term].operands_if(Opcode::Mul);
        self.get(rewriter, term).is_some_and(|it| it.bits > 0)
            || factors.and_then(|it| self.get_both(rewriter, it)).is_some()
    }

    /// The ways to give the lanes of `term` by narrower vectors, from the one that leaves most to do.
    pub(super) fn summands(
        &self,
        rewriter: &mut LegalRewriter,
        term: Value,
    ) -> SmallVec<[Summands; 4]> {
        let input = rewriter.input;
        let node = &input.nodes[term];
        let [bytes, words] = [Type::I8, Type::I16].map(|lane| node.ty.with_element(lane));
        let mut ways = SmallVec::new();
        if let Some(factors) = node
            .operands_if(Opcode::Mul)
            .filter(|_| node.ty.element_bits() > u16::BITS)
        {
            ways.extend(
                self.both_in(rewriter, bytes, factors)
                    .map(|(both, extension)| Summands::Products(both, extension)),
            );
            let both = self
                .get_both(rewriter, factors)
                .filter(|both| both.iter().all(|it| it.fits(u16::BITS, Extension::Sign)));
            ways.extend(both.map(|both| {
                Summands::Products(both.map(|it| it.in_type(rewriter, words)), Extension::Sign)
            }));
        }
        let Some(narrowed) = self
            .get(rewriter, term)
            .filter(|it| it.bits < node.ty.element_bits())
        else {
            return ways;
        };
        if let Holder::Distances(_, both) = narrowed.holder {
            ways.push(Summands::Distances(both));
        }
        if let Some(lanes) = narrowed.lanes() {
            ways.push(Summands::Lanes(lanes, narrowed.range.extension()));
            let extends_at_once = rewriter
                .output
                .actions
                .has(Opcode::ZExt, narrow_type(node.ty));
            if narrowed.fits(u16::BITS, Extension::Sign)
                && (narrowed.bits == u16::BITS || !extends_at_once)
            {
                ways.push(Summands::Lanes(
                    narrowed.in_type(rewriter, words),
                    Extension::Sign,
                ));
            }
        }
        ways
    }
}

/// The operands of `a > b ? a - b : b - a` or of `max(a, b) - min(a, b)`, for unsigned lanes.
fn unsigned_distance(input: &Function, node: &Node) -> Option<[Value; 2]> {
    let operands_of =
        |position, opcode| input.nodes[node.operand(position)].operands_if::<2>(opcode);
    if node.opcode == Opcode::Sub {
        let [left, right] = operands_of(0, Opcode::UMax)?;
        return operands_of(1, Opcode::UMin)
            .filter(|it| [[left, right], [right, left]].contains(it));
    }
    let [left, right] = operands_of(0, Opcode::ICmp)?;
    let [greater, smaller] = match input.nodes[node.operand(0)].condition() {
        Condition::UGT | Condition::UGE => [left, right],
        Condition::ULT | Condition::ULE => [right, left],
        _ => return None,
    };
    let unextended = |value: Value| {
        input.nodes[value]
            .operands_if(Opcode::ZExt)
            .map_or(value, |[source]| source)
    };
    let is_difference = |position, terms: [Value; 2]| {
        operands_of(position, Opcode::Sub)
            .is_some_and(|it| it == terms || it.map(unextended) == terms)
    };
    let subtracts = is_difference(1, [greater, smaller]) && is_difference(2, [smaller, greater]);
    subtracts.then_some([left, right])
}

/// The distances of two output vectors, in lanes of their own width.
fn distance_of(
    rewriter: &mut LegalRewriter,
    [left, right]: [Value; 2],
    extension: Extension,
) -> Option<Narrowed> {
    let ty = rewriter.ty(left);
    let actions = rewriter.output.actions;
    let has = |opcode| actions.has(opcode, narrow_type(ty));
    let [max, min] = match extension {
        Extension::Sign => [Opcode::SMax, Opcode::SMin],
        _ => [Opcode::UMax, Opcode::UMin],
    };
    let lanes = if has(max) {
        let [greater, smaller] = [max, min].map(|opcode| rewriter.binary(opcode, left, right));
        rewriter.binary(Opcode::Sub, greater, smaller)
    } else if extension == Extension::Zero && has(Opcode::USubSat) {
        let [above, below] = [(left, right), (right, left)]
            .map(|(from, other)| rewriter.binary(Opcode::USubSat, from, other));
        rewriter.binary(Opcode::Or, above, below)
    } else {
        return None;
    };
    let mut narrowed = Narrowed::new(
        rewriter,
        lanes,
        Range::of(ty.element_bits().min(u32::BITS), Extension::Zero),
    );
    if extension == Extension::Zero {
        narrowed.holder = Holder::Distances(lanes, [left, right]);
    }
    Some(narrowed)
}

/// `zext(shuffle(v, [1, 3, ...]))  =>  bitcast(v) >> 8`: extends a field of small structures where it
/// lies, if the target has no load that takes them apart.
fn extend_field(rewriter: &mut LegalRewriter, node: &Node, extension: Extension) -> Option<Value> {
    let shuffle = &rewriter.input.nodes[node.operand(0)];
    if shuffle.opcode != Opcode::Shuffle || !rewriter.output.actions.strided_accesses.is_empty() {
        return None;
    }
    let field = field_taken(rewriter, shuffle)?;
    let bits = shuffle.ty.element_bits();
    let structure_bits = field.stride * bits;
    if !WORKING_WIDTHS.contains(&structure_bits) || structure_bits > node.ty.element_bits() {
        return None;
    }
    let whole = rewriter.mapped(shuffle.operand(0));
    let structures = rewriter.bitcast(node.ty.with_element(Type::integer(structure_bits)), whole);
    Some(
        rewriter
            .output
            .field_of_lanes(structures, field.index * bits, bits, extension),
    )
}
