//! Decides compares and tests for overflow from what is known of their operands.

use rcc_ir::{Builder, Condition, Inserter, Linkage, Node, Opcode, Type, Value, low_bits};

use super::facts::{Bound, implied};
use super::numbering::Numbering;
use crate::hints;
use crate::simplify::Simplify;

impl Numbering<'_> {
    /// The bits of an integer, if it is a constant or the facts leave it only one value.
    pub fn known_number(&self, value: Value) -> Option<i64> {
        let truth = || Some(-i64::from(self.decide(&self.node(value))?));
        let stated = |fact| match fact {
            (Condition::EQ, Bound::Number(bits)) => Some(bits),
            _ => None,
        };
        let from_facts = || self.facts_about(value).find_map(stated);
        self.constant_of(value).or_else(from_facts).or_else(truth)
    }

    /// The outcome of a test of scalars, if it is known.
    pub(super) fn decide(&self, test: &Node) -> Option<bool> {
        use Opcode::*;
        let (Type::I1, &[left, right]) = (test.ty, test.fixed_operands()) else {
            return None;
        };
        let greatest = || Some(low_bits(self.ty(left).word_bits()? - 1) as i64);
        let positive = || self.constant_of(right).filter(|&it| it > 0);
        let asked = match test.opcode {
            ICmp => (test.condition(), Bound::of(self.function(), right)),
            USubOverflows => (Condition::ULT, Bound::of(self.function(), right)),
            UAddOverflows => (Condition::UGT, Bound::Number(!self.constant_of(right)?)),
            SAddOverflows => (Condition::SGT, Bound::Number(greatest()? - positive()?)),
            SSubOverflows => (Condition::SLT, Bound::Number(!greatest()? + positive()?)),
            _ => return None,
        };
        self.holds(left, asked)
            .or_else(|| self.holds_by_neighbour(left, asked))
    }

    /// Whether an integer is known not to have these bits.
    pub(super) fn differs_from(&self, value: Value, bits: i64) -> bool {
        self.holds(value, (Condition::NE, Bound::Number(bits))) == Some(true)
    }

    fn facts_about(&self, value: Value) -> impl Iterator<Item = (Condition, Bound)> {
        self.tables.facts.about(value, self.block, self.dominators)
    }

    /// The facts about a value, and the operands that it cannot exceed.
    fn relations(&self, value: Value) -> impl Iterator<Item = (Condition, Bound)> {
        let node = &self.function().nodes[value];
        let limits = match node.opcode {
            Opcode::UMin | Opcode::And => node.fixed_operands(),
            Opcode::LShr => &node.fixed_operands()[..1],
            _ => &[],
        };
        let own = limits
            .iter()
            .map(|&it| (Condition::ULE, Bound::of(self.function(), it)));
        self.facts_about(value).chain(own)
    }

    fn holds(&self, value: Value, asked: (Condition, Bound)) -> Option<bool> {
        if asked.1 == Bound::Value(value) {
            return Some(asked.0.holds_for(Some(std::cmp::Ordering::Equal)));
        }
        let own = match self.is_never_zero(value) {
            true => (Condition::NE, Bound::Number(0)),
            false => (Condition::ULE, Bound::Number(self.known(value).ones as i64)),
        };
        let ty = self.ty(value);
        self.relations(value)
            .chain([own])
            .find_map(|known| implied(ty, known, asked))
    }

    /// From `value < middle` and `middle <= bound` follows `value < bound`, and so on.
    fn holds_by_neighbour(&self, value: Value, (asked, bound): (Condition, Bound)) -> Option<bool> {
        let (wanted, answer) = match asked {
            Condition::ULT | Condition::ULE => (asked, true),
            Condition::UGE | Condition::UGT => (asked.inverse(), false),
            _ => return None,
        };
        let leads_there = |fact| match fact {
            (Condition::ULT, Bound::Value(middle)) => self.holds(middle, (Condition::ULE, bound)),
            (Condition::ULE, Bound::Value(middle)) => self.holds(middle, (wanted, bound)),
            _ => None,
        };
        let mut facts = self.relations(value);
        facts
            .any(|fact| leads_there(fact) == Some(true))
            .then_some(answer)
    }

    fn is_never_zero(&self, value: Value) -> bool {
        let node = self.node(value);
        let size = match node.opcode {
            Opcode::Load | Opcode::Parameter => return hints::promises_non_zero(&node),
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

    /// Takes in an `Assume`, and keeps it for later walks if it says something new.
    pub(super) fn assume(&mut self, assumption: Node) -> Value {
        let [left, right] = assumption.operands();
        let stated = (assumption.condition(), Bound::of(self.function(), right));
        if self.node(left).opcode.is_floating() || self.holds(left, stated).is_some() {
            return left;
        }
        let tables = &mut *self.tables;
        tables
            .facts
            .learn_relation(tables.simplifier.function(), self.block, &assumption);
        self.append(assumption)
    }
}
