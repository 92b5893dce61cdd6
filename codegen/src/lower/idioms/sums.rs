//! Sums of which only the total over all lanes is ever needed.
//!
//! ```text
//! total.i32 += zext(abs(a.i8 - b.i8))  =>  total += psadbw(a, b)
//! ```
//!
//! It then does not matter to which lane a term is added, so an instruction that adds up
//! neighbouring lanes can do the extension too.

use rcc_ir::{
    BlockId, Builder, Extension, Function, Inserter, Node, Opcode, Type, Uses, Value, Values,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::narrowing::Narrowing;
use crate::legalize::Legalizer;
use crate::lower::LegalRewriter;
use crate::target::{Summands, VECTOR_BITS};

/// How many sums and phis, and how many users of each, are followed on the way to the reduction.
const MOST_FOLLOWED: usize = 64;

#[derive(Default)]
pub struct Sums {
    /// The block that each terminator of the input ends. It is empty until it is needed.
    blocks: FxHashMap<Value, BlockId>,
}

impl Sums {
    #[inline]
    pub fn clear(&mut self) {
        if !self.blocks.is_empty() {
            *self = Self::default();
        }
    }

    /// Rewrites the vector `Add` that is `sum`.
    pub fn accumulate(
        &mut self,
        rewriter: &mut LegalRewriter,
        narrowing: &Narrowing,
        uses: &mut Uses,
        sum: Value,
    ) -> Option<Value> {
        let input = rewriter.input;
        let node = &input.nodes[sum];
        let [left, right] = node.operands();
        let has_summands = |term| narrowing.has_summands(rewriter, term);
        if !fills_registers(rewriter, node.ty)
            || !has_summands(left) && !has_summands(right)
            || !self.is_only_added_up(input, uses.ensure(input), sum)
        {
            return None;
        }
        [[left, right], [right, left]]
            .into_iter()
            .find_map(|[other, term]| {
                let zero = rewriter.constant(node.ty, 0);
                let total = add_term(rewriter, narrowing, zero, other)
                    .unwrap_or_else(|| rewriter.mapped(other));
                add_term(rewriter, narrowing, total, term)
            })
    }

    /// Whether `sum` reaches nothing but reductions by addition, through other sums and phis.
    fn is_only_added_up(&mut self, input: &Function, uses: &Uses, sum: Value) -> bool {
        let mut reached = Values::from_elem(sum, 1);
        let mut next = 0;
        while let Some(&value) = reached.get(next) {
            next += 1;
            if reached.len().max(uses.of(value).len()) > MOST_FOLLOWED {
                return false;
            }
            for &user in uses.of(value) {
                let node = &input.nodes[user];
                let followers = match node.opcode {
                    Opcode::Reduce if node.reduction() == Opcode::Add => continue,
                    Opcode::Add => Values::from_elem(user, 1),
                    Opcode::Jump | Opcode::Branch => self.phis_taking(input, user, value),
                    _ => return false,
                };
                for follower in followers {
                    if !reached.contains(&follower) {
                        reached.push(follower);
                    }
                }
            }
        }
        true
    }

    fn phis_taking(&mut self, input: &Function, terminator: Value, argument: Value) -> Values {
        if self.blocks.is_empty() {
            self.blocks.extend(
                input
                    .blocks
                    .indices()
                    .map(|block| (input.terminator(block), block)),
            );
        }
        let edges = input.successors(self.blocks[&terminator]).iter();
        let pairs = edges.flat_map(|edge| {
            input
                .list(edge.arguments)
                .iter()
                .zip(input.list(input.blocks[edge.target].phis))
        });
        pairs
            .filter(|(passed, _)| **passed == argument)
            .map(|(_, &phi)| phi)
            .collect()
    }
}

/// Whether a vector has no spare lanes, in which a term could be lost.
fn fills_registers(rewriter: &LegalRewriter, ty: Type) -> bool {
    rewriter.output.actions.is_packed(ty)
        && ty.lanes().is_power_of_two()
        && ty.bits() >= VECTOR_BITS
}

/// Rewrites a `Reduce`.
pub fn reduce(rewriter: &mut LegalRewriter, narrowing: &Narrowing, node: &Node) -> Option<Value> {
    let term = node.operand(0);
    let ty = rewriter.input.ty(term);
    if node.reduction() != Opcode::Add || !fills_registers(rewriter, ty) {
        return None;
    }
    let narrowed = narrowing.get(rewriter, term);
    let bytes = narrowed.and_then(|it| it.unsigned_bytes());
    if let Some(sum) = bytes.and_then(|it| {
        rewriter
            .output
            .vendor("internal.sum.bytes", &[it], &[Type::I32])
    }) {
        return Some(rewriter.resize(sum[0], node.ty, Extension::Zero));
    }
    // Bytes cannot overflow wider lanes, and the widest leave the least to reduce.
    let sums_bytes = bytes.is_some() && !rewriter.output.actions.has_widening_arithmetic;
    let lane = if sums_bytes { Type::I64 } else { node.ty };
    let narrow_bits = ty.lanes() * if bytes.is_some() { u8::BITS } else { u16::BITS };
    let bits = narrow_bits.clamp(VECTOR_BITS, rewriter.output.actions.part_type(ty).bits());
    let zero = rewriter.constant(lane.vector(bits / lane.bits()), 0);
    let total = add_term(rewriter, narrowing, zero, term)?;
    let sum = rewriter.emit(Node::reduce(Opcode::Add, lane, total));
    Some(rewriter.resize(sum, node.ty, Extension::Zero))
}

/// Adds the lanes of the input's `term` to any lanes of the output's `total`.
fn add_term(
    rewriter: &mut LegalRewriter,
    narrowing: &Narrowing,
    total: Value,
    term: Value,
) -> Option<Value> {
    let ways = narrowing.summands(rewriter, term);
    ways.into_iter()
        .find_map(|summands| add_up(&mut rewriter.output, total, summands))
}

fn add_up(legalizer: &mut Legalizer, total: Value, summands: Summands) -> Option<Value> {
    let mut totals = legalizer.parts(total);
    let register = legalizer.ty(totals[0]);
    let source = legalizer.ty(summands.first());
    if source.element_bits() >= register.element_bits()
        || legalizer.actions.part_type(source).bits() > register.bits()
    {
        return None;
    }
    // Extending a short vector is just as good, if that takes one step.
    let extends_at_once = legalizer.actions.has(Opcode::ZExt, register)
        || legalizer.actions.has_widening_arithmetic
            && register.element_bits() == 2 * source.element_bits();
    let is_short = source.bits() < VECTOR_BITS;
    let gains = match summands {
        Summands::Lanes(..) => false,
        Summands::Distances(_) => true,
        Summands::Products(both, _) => both.iter().any(|&it| is_padded(legalizer, it)),
    };
    if is_short && extends_at_once && !gains {
        return None;
    }
    for (index, part) in in_registers(legalizer, summands).into_iter().enumerate() {
        let index = index % totals.len();
        totals[index] = legalizer
            .context
            .target
            .add_up(legalizer, totals[index], part)?;
    }
    Some(legalizer.join(legalizer.ty(total), &totals))
}

fn in_registers(legalizer: &mut Legalizer, summands: Summands) -> SmallVec<[Summands; 4]> {
    let [first, second] = summands.vectors();
    let first = padded_parts(legalizer, first);
    let second = match summands {
        Summands::Products(..) => legalizer.parts(second),
        _ => padded_parts(legalizer, second),
    };
    first
        .into_iter()
        .zip(second)
        .map(|pair| summands.with_vectors(pair.into()))
        .collect()
}

/// The registers of `vector`, with zeros in their spare lanes.
fn padded_parts(legalizer: &mut Legalizer, vector: Value) -> Values {
    let ty = legalizer.ty(vector);
    let mut parts = legalizer.parts(vector);
    let register = legalizer.ty(parts[0]);
    if ty.bits() < register.bits() && !is_padded(legalizer, vector) {
        let kept = legalizer.vector_of(register, |lane| -i64::from(lane < ty.lanes()));
        parts[0] = legalizer.binary(Opcode::And, parts[0], kept);
    }
    parts
}

/// A short load clears the rest of its register.
fn is_padded(legalizer: &mut Legalizer, vector: Value) -> bool {
    let first = legalizer.parts(vector)[0];
    let part = legalizer.node(first);
    part.opcode == Opcode::Load
        && legalizer.function().accessed_bytes(&part) == legalizer.ty(vector).bytes()
}
