//! Simplifies each node as it is made, looking only at the definitions of its operands.
//!
//! A replacement is built through the caller's `emit`, so its nodes are simplified in their turn,
//! and nothing is iterated to a fixed point. Every rule leads to fewer or cheaper operations. Rules
//! that walk along a chain of operands stop at `MAX_DEPTH`, so the work for a node is bounded.
//!
//! Constants are folded and put second even when nothing is optimised, since expansions and
//! selection patterns count on that.

mod carries;
mod demanded;
mod division;
mod fold;
mod known_bits;
mod loads;
mod memory;
mod shuffles;
mod stores;
mod vocabulary;

use rcc_ir::{
    Builder, Condition, Cursor, Extension, Flags, IndexVec, Inserter, Node, Opcode, Type, Value,
    low_bits,
};

pub use self::division::modular_inverse;
pub use self::fold::{evaluate, holds};
pub use self::known_bits::KnownBits;
use self::memory::RecentEffects;

/// The compiled rules.
#[allow(unused_parens, unused_variables, clippy::all)]
mod rules {
    use rcc_ir::{Builder, Condition, Extension, Node, Opcode, Type, Value};

    use super::vocabulary::*;
    use super::{Simplify, fire};

    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}

/// How many rules may be in the middle of building their replacements, before optional ones are
/// passed over.
const MAX_DEPTH: u32 = 12;

/// What rules may know of the instructions that the nodes will become.
#[derive(Clone, Copy, Debug, Default)]
pub struct Costs {
    pub address_bits: u32,
    /// An address can shift its index this far.
    pub index_shift_limit: u32,
    /// The largest constant that an address can add to a base and an index.
    pub indexed_offset_limit: u64,
    /// Whether one instruction can shift and mask.
    pub extracts_fields: bool,
    /// Bit `n` is set if one instruction can sign-extend the low `n` bits of a register.
    pub sign_extensions: u64,
    /// The bytes of the widest store that smaller ones are merged into.
    pub widest_merged_store: u32,
    /// Whether a load or a store must be aligned to its size.
    pub needs_alignment: bool,
}

/// The function that is being made, and what is known about its values. It keeps its buffers
/// between functions.
#[derive(Debug, Default)]
pub struct Simplifier {
    cursor: Cursor,
    costs: Costs,
    is_optimizing: bool,
    /// One entry for each node.
    known: IndexVec<Value, KnownBits>,
    effects: RecentEffects,
    /// How many rules are building their replacements.
    depth: u32,
    #[cfg(test)]
    only_rule: Option<usize>,
}

impl Simplifier {
    /// Starts a new body for `input`, as [`Cursor::start_copy_of`] does.
    pub fn start_copy_of(&mut self, input: &mut rcc_ir::Function, costs: Costs, optimize: bool) {
        self.cursor.start_copy_of(input);
        if optimize {
            self.cursor.number_values(input.nodes.len());
        }
        self.costs = costs;
        self.is_optimizing = optimize;
        self.known.clear();
        self.effects.clear();
        self.depth = 0;
    }

    /// The same for the optimiser, which knows no target and numbers values itself.
    pub(crate) fn start_early_copy_of(&mut self, input: &mut rcc_ir::Function) {
        self.start_copy_of(input, Costs::default(), false);
        self.is_optimizing = true;
    }

    #[inline]
    pub fn is_optimizing(&self) -> bool {
        self.is_optimizing
    }

    /// Adds a node about whose value nothing can be known, in the quickest way.
    #[inline(always)]
    pub fn push_opaque(&mut self, node: Node) -> Value {
        self.known.push(KnownBits::unknown(node.ty));
        self.cursor.push(node)
    }

    /// Records that `value` has been made in place of `node`, so that what holds for that is kept.
    pub fn inherit(&mut self, value: Value, node: &Node) {
        let derived = KnownBits::derive(node, &self.cursor.function, &self.known);
        self.known[value] = self.known[value].intersection(derived);
    }

    /// Whether no effect has come after `value`, and it lies in the block that is being filled.
    pub fn is_after_last_effect(&mut self, value: Value) -> bool {
        self.effects.update(&self.cursor);
        self.cursor.is_local(value) && self.effects.none_since(value)
    }

    /// Records that `value` is the extension of its low `bits`, as a convention may promise.
    pub fn assume_extended(&mut self, value: Value, bits: u32, extension: Extension) {
        let spare = self.ty(value).element_bits() - bits;
        let known = &mut self.known[value];
        match extension {
            Extension::Any => {}
            Extension::Zero => {
                known.ones = low_bits(bits);
                known.sign_bits = spare;
            }
            Extension::Sign => known.sign_bits = spare + 1,
        }
    }
}

/// A bare simplifier only works out known bits. It takes a [`Simplify`] to apply the rules.
impl Inserter for Simplifier {
    #[inline]
    fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    #[inline]
    fn cursor_mut(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    #[inline]
    fn append(&mut self, node: Node) -> Value {
        if let Some(equal) = self.cursor.find_equal(&node) {
            return equal;
        }
        let known = KnownBits::derive(&node, &self.cursor.function, &self.known);
        self.known.push(known);
        self.cursor.push(node)
    }

    #[inline]
    fn emit(&mut self, node: Node) -> Value {
        self.append(node)
    }
}

/// A builder whose `emit` simplifies. It answers the rules' questions about the target.
pub trait Simplify: Inserter + Sized {
    fn simplifier(&self) -> &Simplifier;

    fn simplifier_mut(&mut self) -> &mut Simplifier;

    /// Whether values are the bits of registers by now, so that none is poison.
    fn is_legalized(&self) -> bool;

    fn is_legal(&self, ty: Type) -> bool;

    fn has_condition(&self, condition: Condition, ty: Type) -> bool;

    /// Whether a floating address can have this offset.
    fn takes_offset(&self, address: &Node, offset: i64) -> bool;

    /// Returns what replaces `node`. Otherwise it leaves `node` to be added, in its canonical form.
    #[inline]
    fn simplify(&mut self, node: &mut Node) -> Option<Value> {
        let opcode = node.opcode;
        match opcode {
            Opcode::Load => None,
            Opcode::Store => stores::simplify(self, node),
            Opcode::Shuffle => shuffles::simplify(self, node),
            Opcode::Or if mark_disjoint(self, node) => loads::merge(self, node),
            Opcode::Or if let Some(carry) = carries::join(self, node) => Some(carry),
            _ => fold::fold(self, node).or_else(|| rules::apply(self, node)),
        }
    }

    #[inline]
    fn known(&self, value: Value) -> KnownBits {
        self.simplifier().known[value]
    }

    /// Whether an integer, or each lane of a vector, is known to be the extension of its low `bits`.
    #[inline]
    fn is_extended(&self, value: Value, bits: u32, extension: Extension) -> bool {
        self.known(value)
            .is_extended(self.ty(value).element_bits(), bits, extension)
    }

    #[inline]
    fn is_non_negative(&self, value: Value) -> bool {
        let width = self.ty(value).lane_bits();
        width.is_some_and(|width| self.known(value).width() < width)
    }
}

/// What [`Simplify::simplify`] does before legalization. Only scalars that fit a register take part.
#[inline]
pub fn canonicalize(builder: &mut impl Simplify, node: &mut Node) -> Option<Value> {
    let fits = |ty: Type| !ty.is_vector() && ty.bits() <= 64;
    let operands = node.fixed_operands();
    if operands.is_empty() || !fits(node.ty) || !operands.iter().all(|&it| fits(builder.ty(it))) {
        return None;
    }
    fold::fold(builder, node).or_else(|| rules::apply(builder, node))
}

/// Marks an `Or` of two variables that have no bit in common, and returns whether this is one.
#[inline]
fn mark_disjoint(builder: &impl Simplify, node: &mut Node) -> bool {
    let operands = node.operands::<2>();
    let [left, right] = operands.map(|operand| builder.known(operand).ones);
    let is_variable = |operand| builder.constant_of(operand).is_none();
    let is_disjoint =
        left & right == 0 && !node.ty.is_vector() && operands.into_iter().all(is_variable);
    if is_disjoint {
        node.flags |= Flags::DISJOINT;
    }
    is_disjoint
}

/// Builds the replacement of the rule with this number, whose left side has matched.
#[inline]
fn fire<S: Simplify>(
    builder: &mut S,
    _rule: usize,
    build: impl FnOnce(&mut S) -> Option<Value>,
) -> Option<Value> {
    #[cfg(test)]
    if builder.simplifier().only_rule.is_some_and(|it| it != _rule) {
        return None;
    }
    builder.simplifier_mut().depth += 1;
    let replacement = build(builder);
    builder.simplifier_mut().depth -= 1;
    replacement
}

#[cfg(test)]
pub mod tests;
