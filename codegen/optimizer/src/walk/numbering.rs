//! The builder that the walk copies nodes to. It gives each node the value that is known to equal
//! it: by the rules, by the facts, from memory, or from an equal node in a dominating block.

use rcc_ir::{
    BlockId, Builder, Condition, Cursor, Destination, Dominators, Function, IndexVec, Inserter,
    Node, Opcode, Shape, Type, Value,
};

use super::facts::Facts;
use super::memory::Memory;
use super::values::ValueTable;
use super::{constants, widening};
use crate::alias::Aliasing;
use crate::hints;
use crate::program::Program;
use crate::simplify::{Simplifier, Simplify, canonicalize};

#[derive(Default)]
pub struct Tables {
    pub simplifier: Simplifier,
    values: ValueTable,
    /// For each value of the output, the block of the input that it was made for.
    homes: IndexVec<Value, BlockId>,
    pub facts: Facts,
    pub memory: Memory,
    pub aliasing: Aliasing,
}

impl Tables {
    pub fn clear(&mut self, node_count: usize) {
        self.values.clear(node_count);
        self.homes.clear();
        self.facts.clear();
        self.aliasing.start_copy();
    }
}

pub struct Numbering<'a> {
    pub tables: &'a mut Tables,
    pub program: &'a dyn Program,
    pub input: &'a Function,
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

    fn compute(&mut self, mut node: Node) -> Value {
        let simpler = (self.reduce(&node))
            .or_else(|| canonicalize(self, &mut node))
            .or_else(|| constants::fold(self, &node))
            .or_else(|| {
                self.decide(&node)
                    .map(|holds| self.constant(Type::I1, holds.into()))
            });
        let permitted = simpler.filter(|_| self.program.permits("simplify a node"));
        permitted.unwrap_or_else(|| self.append(node))
    }

    /// What needs neither rules nor the result's type to be a word.
    fn reduce(&mut self, node: &Node) -> Option<Value> {
        use Opcode::*;
        let source = || self.node(node.operand(0));
        match node.opcode {
            Trunc | ZExt | SExt | Bitcast if source().ty == node.ty => Some(node.operand(0)),
            ICmp => {
                constants::compare_choice(self, node).or_else(|| widening::see_through(self, node))
            }
            SExt => widening::see_through(self, node),
            FDiv => constants::divide_exactly(self, node),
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
            let Tables {
                values,
                simplifier,
                homes,
                ..
            } = &mut *self.tables;
            let (cursor, entry) = (
                simplifier.cursor(),
                values.entry(simplifier.function(), &node),
            );
            let equal = *entry;
            let is_at_hand = || {
                node.opcode.is_floating()
                    || cursor.is_local(equal)
                    || self.dominators.dominates(homes[equal], self.block)
            };
            if equal != ValueTable::NONE && is_at_hand() {
                self.function_mut().nodes[equal].flags &= node.flags;
                return equal;
            }
            *entry = cursor.next_value();
        }
        self.tables.values.add_value();
        self.tables.homes.push(self.block);
        self.tables
            .aliasing
            .add(self.tables.simplifier.function(), &node);
        self.tables.simplifier.append(node)
    }

    fn emit(&mut self, node: Node) -> Value {
        use Opcode::*;
        match node.opcode {
            Load if node.is_plain() => self.load_through_memory(node),
            Store if node.is_plain() => self.store_through_memory(node),
            MemCopy | MemMove | MemSet if node.is_plain() => self.write_block(node),
            Assume => self.assume(node),
            Call if self.input.calls[node.call_site()].never_writes => self.append(node),
            Load | InlineAssembly => self.write_anything(node),
            _ if node.has_effect() => self.write_anything(node),
            _ => self.compute(node),
        }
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
