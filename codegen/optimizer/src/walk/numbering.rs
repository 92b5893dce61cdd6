//! The builder that the walk copies nodes to. It gives each node the value that is known to equal
//! it: by the rules, by the facts, from memory, or from an equal node in a dominating block.

use rcc_ir::{
    BlockId, Builder, Condition, Cursor, Destination, Dominators, Flags, IndexVec, Inserter,
    Linkage, Node, Opcode, Shape, Type, Value,
};
use rustc_hash::FxHashMap;

use super::facts::{Bound, Facts, implied};
use super::memory::{Memory, Place};
use super::widening;
use crate::program::{Program, load_constant};
use crate::simplify::{Simplifier, Simplify, canonicalize};
use crate::{hints, ssa};

#[derive(Default)]
pub struct Tables {
    pub simplifier: Simplifier,
    /// The latest value of each node, which is listed without its flags.
    values: FxHashMap<Node, Value>,
    /// For each value of the output, the block of the input that it was made for.
    homes: IndexVec<Value, BlockId>,
    pub facts: Facts,
    pub memory: Memory,
}

impl Tables {
    pub fn clear(&mut self, node_count: usize) {
        self.values.clear();
        // Clearing takes as long as the table is large, so a small function gets a small one.
        if self.values.capacity() > 64 * node_count.max(64) {
            self.values.shrink_to(node_count);
        }
        self.homes.clear();
        self.facts.clear();
    }
}

pub struct Numbering<'a> {
    pub tables: &'a mut Tables,
    pub program: &'a dyn Program,
    /// Those of the input. The walk only removes edges, so what they say stays true.
    pub dominators: &'a Dominators,
    /// The block of the input that is being copied.
    pub block: BlockId,
}

impl Numbering<'_> {
    /// Whether `value` has been computed on every way to the current point.
    pub fn is_available(&self, value: Value) -> bool {
        self.node(value).opcode.is_floating()
            || self.cursor().is_local(value)
            || self
                .dominators
                .dominates(self.tables.homes[value], self.block)
    }

    /// The bits of an integer, if it is a constant or the facts leave it only one value.
    pub fn known_number(&self, value: Value) -> Option<i64> {
        let truth = || {
            let node = self.node(value);
            let holds = (node.opcode == Opcode::ICmp).then(|| self.decide(&node))??;
            Some(-i64::from(holds))
        };
        let mut facts = self.tables.facts.about(value, self.block, self.dominators);
        let stated = |fact| match fact {
            (Condition::EQ, Bound::Number(bits)) => Some(bits),
            _ => None,
        };
        (self.constant_of(value).or_else(|| facts.find_map(stated))).or_else(truth)
    }

    fn decide(&self, compare: &Node) -> Option<bool> {
        let [left, right] = compare.operands();
        let ty = self.ty(left);
        let asked = (compare.condition(), Bound::of(self.function(), right));
        if left == right {
            return Some(asked.0.holds_for(Some(std::cmp::Ordering::Equal)));
        }
        let largest = (Condition::ULE, Bound::Number(self.known(left).ones as i64));
        let own = if self.is_object(left) {
            (Condition::NE, Bound::Number(0))
        } else {
            largest
        };
        let facts = self.tables.facts.about(left, self.block, self.dominators);
        facts
            .chain([own])
            .find_map(|known| implied(ty, known, asked))
    }

    /// Whether `value` is the address of something that exists.
    fn is_object(&self, value: Value) -> bool {
        let node = self.node(value);
        let size = match node.opcode {
            Opcode::SlotAddress => self.function().slots[node.slot()].size,
            Opcode::SymbolAddress => {
                let symbol = &self.program.module().symbols[node.symbol()];
                if symbol.is_absolute || symbol.linkage == Linkage::Weak && !symbol.is_defined {
                    return false;
                }
                symbol.size
            }
            _ => return false,
        };
        node.immediate() as u64 <= size
    }

    fn place(&self, address: Value, bytes: u64) -> Place {
        Place::new(self.function(), self.program.module(), address, bytes)
    }

    fn load_through_memory(&mut self, load: Node) -> Value {
        let address = self.node(load.pointer());
        if let Some(constant) = load_constant(self, self.program, address, load.ty) {
            return constant;
        }
        let place = self.place(load.pointer(), load.ty.bytes().into());
        if let Some((held, skipped)) = self.tables.memory.surrounding(&place) {
            let is_word =
                |ty: Type| !ty.is_vector() && ty.bits() <= 64 && ty.bits().is_multiple_of(8);
            if self.ty(held) == load.ty && skipped == 0 {
                return held;
            } else if is_word(self.ty(held)) && is_word(load.ty) {
                return ssa::join(self, load.ty, skipped, [(0, held)].into_iter());
            }
        }
        let value = self.append(load);
        self.tables.memory.remember(place, value);
        value
    }

    fn store_through_memory(&mut self, store: Node) -> Value {
        let value = store.stored_value();
        let place = self.place(store.pointer(), self.ty(value).bytes().into());
        if self.is_undefined(value) || self.tables.memory.content(&place) == Some(value) {
            return value;
        }
        self.tables.memory.overwrite(&place);
        self.tables.memory.remember(place, value);
        self.append(store)
    }

    /// A copy or a fill of a known length. One of a single word becomes an ordinary access.
    fn write_block(&mut self, node: Node, bytes: u64) -> Value {
        let [to, from, _] = node.operands();
        if bytes == 0 {
            return to;
        }
        if node.opcode != Opcode::MemSet && bytes <= 8 && bytes.is_power_of_two() {
            let word = self.load(Type::integer(8 * bytes as u32), from, node.access());
            return self.store(word, to, node.access());
        }
        let place = self.place(to, bytes);
        self.tables.memory.overwrite(&place);
        self.append(node)
    }

    /// What needs neither rules nor the result's type to be a word.
    fn reduce(&mut self, node: &Node) -> Option<Value> {
        use Opcode::*;
        let source = || self.node(node.operand(0));
        match node.opcode {
            Trunc | ZExt | SExt | Bitcast if source().ty == node.ty => Some(node.operand(0)),
            SExt | ICmp => widening::see_through(self, node),
            Sub | Mul => widening::keep_exact(self, node),
            Trunc | Bitcast if source().opcode == Undefined => Some(self.undefined(node.ty)),
            Bitcast if source().opcode == Bitcast => {
                Some(self.bitcast(node.ty, source().operand(0)))
            }
            Freeze if source().opcode == Constant => Some(node.operand(0)),
            Select if !source().ty.is_vector() => {
                let holds = self.known_number(node.operand(0))? != 0;
                Some(node.operand(if holds { 1 } else { 2 }))
            }
            IsConstant | ObjectSize => {
                let bits = hints::answer(self.function(), self.program, node)?;
                Some(self.constant(node.ty, bits))
            }
            _ => None,
        }
    }
}

impl Inserter for Numbering<'_> {
    #[inline]
    fn cursor(&self) -> &Cursor {
        self.tables.simplifier.cursor()
    }

    #[inline]
    fn cursor_mut(&mut self) -> &mut Cursor {
        self.tables.simplifier.cursor_mut()
    }

    fn append(&mut self, node: Node) -> Value {
        use Opcode::*;
        let is_division = matches!(node.opcode, UDiv | SDiv | URem | SRem);
        if (node.opcode.is_pure() || is_division) && node.opcode.shape() != Shape::List {
            let key = node.with_flags(Flags::empty());
            if let Some(&equal) = self.tables.values.get(&key)
                && self.is_available(equal)
            {
                self.function_mut().nodes[equal].flags &= node.flags;
                return equal;
            }
            let next = self.cursor().next_value();
            self.tables.values.insert(key, next);
        }
        self.tables.homes.push(self.block);
        self.tables.simplifier.append(node)
    }

    fn emit(&mut self, mut node: Node) -> Value {
        use Opcode::*;
        let is_plain = || !node.is_ordered() && !node.flags.contains(Flags::LISTED);
        match node.opcode {
            Load if is_plain() => return self.load_through_memory(node),
            Store if is_plain() => return self.store_through_memory(node),
            MemCopy | MemMove | MemSet
                if is_plain()
                    && let Some(bytes) = self.constant_of(node.operand(2)) =>
            {
                return self.write_block(node, bytes as u64);
            }
            _ if node.has_effect() || node.opcode == InlineAssembly => {
                self.tables.memory.clear();
                return self.append(node);
            }
            _ => {}
        }
        if let Some(simpler) = self.reduce(&node).or_else(|| canonicalize(self, &mut node)) {
            return simpler;
        }
        if node.opcode == ICmp
            && node.ty == Type::I1
            && let Some(holds) = self.decide(&node)
        {
            return self.constant(Type::I1, holds.into());
        }
        self.append(node)
    }
}

impl Destination for Numbering<'_> {}

impl Simplify for Numbering<'_> {
    fn simplifier(&self) -> &Simplifier {
        &self.tables.simplifier
    }

    fn simplifier_mut(&mut self) -> &mut Simplifier {
        &mut self.tables.simplifier
    }

    fn is_legalized(&self) -> bool {
        false
    }

    fn is_legal(&self, _: Type) -> bool {
        false
    }

    fn has_condition(&self, _: Condition, _: Type) -> bool {
        true
    }

    fn takes_offset(&self, address: &Node, _: i64) -> bool {
        matches!(address.opcode, Opcode::SlotAddress | Opcode::SymbolAddress)
    }
}
