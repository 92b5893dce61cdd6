//! Reads a node by what its words mean. Debug builds check that a view fits the node's opcode.

use super::{BranchBias, Flags, Node, Value};
use crate::{Access, CallId, Condition, Opcode, Ordering, Shape, SlotId, Span, SymbolId};

/// Asserts, in debug builds, that a node has one of some opcodes.
macro_rules! expect {
    ($node:ident, $($opcode:ident)|*) => {
        debug_assert!(matches!($node.opcode, $(Opcode::$opcode)|*), "{:?}", $node)
    };
}

/// Views of operands.
impl Node {
    /// The operands that lie in the node itself. [`crate::Function::operands`] covers lists too.
    #[inline]
    pub fn fixed_operands(&self) -> &[Value] {
        match self.opcode.shape() {
            Shape::Fixed(count) => &self.words[..count.into()],
            Shape::Floating | Shape::List => &[],
        }
    }

    #[inline]
    pub fn operand(&self, position: usize) -> Value {
        debug_assert!(position < self.fixed_operands().len(), "{self:?}");
        self.words[position]
    }

    /// All operands of a node that has exactly `COUNT`, as in `let [left, right] =
    /// node.operands()`.
    #[inline]
    pub fn operands<const COUNT: usize>(&self) -> [Value; COUNT] {
        debug_assert_eq!(self.fixed_operands().len(), COUNT, "{self:?}");
        std::array::from_fn(|position| self.words[position])
    }

    /// The operands that lie in the node, padded with words that mean nothing. A table-driven
    /// matcher takes these without a look at the opcode.
    #[inline]
    pub fn padded_operands(&self) -> [Value; 3] {
        self.words
    }

    /// The operands, if the node has this opcode.
    #[inline]
    pub fn operands_if<const COUNT: usize>(&self, opcode: Opcode) -> Option<[Value; COUNT]> {
        (self.opcode == opcode).then(|| self.operands())
    }

    /// The terms of an `Add`, or of an `Or` whose operands share no bit.
    #[inline]
    pub fn as_sum(&self) -> Option<[Value; 2]> {
        let is_disjoint = self.opcode == Opcode::Or && self.flags.contains(Flags::DISJOINT);
        (self.opcode == Opcode::Add || is_disjoint).then(|| self.operands())
    }

    /// The address of a load, a store or an atomic operation.
    #[inline]
    pub fn pointer(&self) -> Value {
        self.words[self.pointer_position()]
    }

    #[inline]
    pub fn pointer_position(&self) -> usize {
        expect!(self, Load | Store | AtomicUpdate | CompareExchange);
        match self.opcode {
            Opcode::Load => 0,
            Opcode::CompareExchange => 2,
            _ => 1,
        }
    }

    /// What a store writes, or the operand of an atomic update.
    #[inline]
    pub fn stored_value(&self) -> Value {
        expect!(self, Store | AtomicUpdate);
        self.words[0]
    }

    /// The call, inline assembly or intrinsic that a `Result` belongs to.
    #[inline]
    pub fn producer(&self) -> Value {
        expect!(self, Result);
        self.words[0]
    }

    /// The value that holds a `Parts` node, if one is enough.
    #[inline]
    pub fn holder(&self) -> Option<Value> {
        (self.opcode == Opcode::Parts && self.span().is_empty()).then_some(self.words[2])
    }
}

/// Views of data.
impl Node {
    /// The bits of a `Constant`, or the offset of a floating address.
    #[inline]
    pub fn immediate(&self) -> i64 {
        i64::from(self.words[0].0) | i64::from(self.words[1].0) << 32
    }

    /// The third word, for the opcodes whose data has no view of its own.
    #[inline]
    pub fn data(&self) -> u32 {
        self.words[2].0
    }

    /// Where the operands, limbs or lanes lie in their pool.
    #[inline]
    pub fn span(&self) -> Span {
        Span {
            start: self.words[0].0,
            end: self.words[1].0,
        }
    }

    #[inline]
    pub fn symbol(&self) -> SymbolId {
        expect!(self, SymbolAddress);
        SymbolId(self.data())
    }

    #[inline]
    pub fn slot(&self) -> SlotId {
        expect!(self, SlotAddress);
        SlotId(self.data())
    }

    #[inline]
    pub fn call_site(&self) -> CallId {
        expect!(self, Call | TailCall);
        CallId(self.data())
    }

    /// Which parameter or result this is, counted from 0.
    #[inline]
    pub fn position(&self) -> usize {
        expect!(self, Parameter | Result | Exception);
        self.data() as usize
    }

    /// The factor, lane or position that belongs to an operation on scalable vectors.
    #[inline]
    pub fn number(&self) -> i32 {
        expect!(
            self,
            VScale | Splice | Deinterleave | InsertVector | ExtractVector
        );
        self.data() as i32
    }

    /// Where the cases lie in `Function::cases`.
    #[inline]
    pub fn cases(&self) -> Span {
        expect!(self, Switch | TableJump);
        Span {
            start: self.words[1].0,
            end: self.words[2].0,
        }
    }

    /// The predicate of a compare.
    #[inline]
    pub fn condition(&self) -> Condition {
        Condition(self.detail as u8)
    }

    /// The operation with which a `Reduce` folds its lanes.
    #[inline]
    pub fn reduction(&self) -> Opcode {
        expect!(self, Reduce | OrderedReduce);
        Opcode::ALL[usize::from(self.detail)]
    }

    pub fn bias(&self) -> BranchBias {
        expect!(self, Select);
        [BranchBias::ToTrue, BranchBias::ToFalse]
            .into_iter()
            .find(|&bias| bias as u16 == self.detail)
            .unwrap_or(BranchBias::Unknown)
    }

    #[inline]
    pub fn access(&self) -> Access {
        Access::unpack(self.detail)
    }

    /// Whether the node must run even if its value is unused.
    #[inline]
    pub fn has_effect(&self) -> bool {
        use Opcode::*;
        self.opcode.has_effect()
            | matches!(self.opcode, Load | LoadLanes | InlineAssembly) & self.is_ordered()
    }

    /// Whether an access is volatile or atomic.
    #[inline]
    pub fn is_ordered(&self) -> bool {
        self.flags.contains(Flags::VOLATILE) | self.is_atomic()
    }

    /// Whether an access may be moved, merged or dropped.
    #[inline]
    pub fn is_plain(&self) -> bool {
        !self.is_ordered() && !self.flags.contains(Flags::LISTED)
    }

    #[inline]
    pub fn is_atomic(&self) -> bool {
        self.detail & Access::ORDERING_BITS != Ordering::NotAtomic as u16
    }
}
