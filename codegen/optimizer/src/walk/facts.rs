//! What the branches above a block have shown about values.
//!
//! A fact holds in the blocks that its own block dominates. Each value has a list of its facts,
//! latest first, of which only the first few are consulted.

use rcc_ir::{
    BlockId, Condition, Dominators, Function, IndexVec, Node, Opcode, Type, Value, low_bits,
};

const END: u32 = u32::MAX;
const MAX_CONSULTED: usize = 8;
/// How far a condition is taken apart.
const MAX_DEPTH: u32 = 3;

/// What a value is compared with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bound {
    Value(Value),
    Number(i64),
}

impl Bound {
    pub fn of(function: &Function, value: Value) -> Self {
        function
            .constant(value)
            .map_or(Self::Value(value), Self::Number)
    }
}

#[derive(Clone, Copy)]
struct Fact {
    condition: Condition,
    bound: Bound,
    block: BlockId,
    earlier: u32,
}

#[derive(Default)]
pub struct Facts {
    latest: IndexVec<Value, u32>,
    all: Vec<Fact>,
}

impl Facts {
    pub fn clear(&mut self) {
        self.latest.clear();
        self.all.clear();
    }

    /// Records that an integer equals `bits` from `block` on, and what follows from that.
    pub fn learn(&mut self, function: &Function, block: BlockId, value: Value, bits: i64) {
        self.learn_within(function, block, value, bits, MAX_DEPTH);
    }

    fn learn_within(
        &mut self,
        function: &Function,
        block: BlockId,
        value: Value,
        bits: i64,
        depth: u32,
    ) {
        self.add(block, value, Condition::EQ, Bound::Number(bits));
        let node = &function.nodes[value];
        match (node.opcode, bits) {
            (Opcode::ICmp, 0) => self.learn_relation(
                function,
                block,
                &node.with_condition(node.condition().inverse()),
            ),
            (Opcode::ICmp, _) => self.learn_relation(function, block, node),
            (Opcode::And, -1) | (Opcode::Or, 0) if depth > 0 => {
                for operand in node.operands::<2>() {
                    self.learn_within(function, block, operand, bits, depth - 1);
                }
            }
            _ => {}
        }
    }

    /// Records that the operands of a compare or an assumption stand in its relation.
    pub fn learn_relation(&mut self, function: &Function, block: BlockId, node: &Node) {
        let [left, right] = node.operands();
        self.add(block, left, node.condition(), Bound::of(function, right));
        if function.constant(right).is_none() {
            self.add(block, right, node.condition().swapped(), Bound::Value(left));
        }
    }

    fn add(&mut self, block: BlockId, value: Value, condition: Condition, bound: Bound) {
        let length = self.latest.len().max(value.0 as usize + 1);
        self.latest.raw.resize(length, END);
        let earlier = std::mem::replace(&mut self.latest[value], self.all.len() as u32);
        self.all.push(Fact {
            condition,
            bound,
            block,
            earlier,
        });
    }

    /// The facts about `value` that hold in `block`.
    #[inline]
    pub fn about<'a>(
        &'a self,
        value: Value,
        block: BlockId,
        dominators: &'a Dominators,
    ) -> impl Iterator<Item = (Condition, Bound)> {
        let latest = self.latest.raw.get(value.0 as usize);
        let first = latest.and_then(|&position| self.all.get(position as usize));
        std::iter::successors(first, |fact| self.all.get(fact.earlier as usize))
            .take(MAX_CONSULTED)
            .filter(move |fact| dominators.dominates(fact.block, block))
            .map(|fact| (fact.condition, fact.bound))
    }
}

/// Whether a compare of a number of type `ty` holds, given a `known` one of the same number.
pub fn implied(ty: Type, known: (Condition, Bound), asked: (Condition, Bound)) -> Option<bool> {
    match (known.1, asked.1) {
        (Bound::Number(first), Bound::Number(second)) => {
            let width = ty.word_bits()?;
            let known = Arc::of(known.0, first, width)?;
            let within =
                |condition| Arc::of(condition, second, width).is_some_and(|it| it.has(known));
            [true, false]
                .into_iter()
                .find(|&holds| within(if holds { asked.0 } else { asked.0.inverse() }))
        }
        (first, second) if first == second => implied_by_order(known.0, asked.0),
        // A number that is below another is not the greatest.
        (Bound::Value(_), Bound::Number(_)) => {
            let least = -1 << (ty.word_bits()? - 1);
            let extreme = match known.0 {
                Condition::SLT => !least,
                Condition::SGT => least,
                Condition::ULT => -1,
                Condition::UGT => 0,
                _ => return None,
            };
            implied(ty, (Condition::NE, Bound::Number(extreme)), asked)
        }
        _ => None,
    }
}

fn implied_by_order(known: Condition, asked: Condition) -> Option<bool> {
    let is_comparable =
        known.is_equality() || asked.is_equality() || known.is_signed() == asked.is_signed();
    let [known, asked] = [known, asked].map(|condition| condition.unsigned().0);
    let shared = known & asked;
    (is_comparable && (shared == known || shared == 0)).then_some(shared != 0)
}

/// Some numbers that follow each other, where the greatest is followed by zero.
#[derive(Clone, Copy)]
struct Arc {
    first: u64,
    /// How many follow the first.
    extra: u64,
    mask: u64,
}

impl Arc {
    /// The numbers that stand in this relation to `bound`. Gives None if there is none.
    fn of(condition: Condition, bound: i64, width: u32) -> Option<Self> {
        let mask = low_bits(width);
        let least = if condition.is_signed() {
            1 << (width - 1)
        } else {
            0
        };
        let rank = (bound as u64).wrapping_sub(least) & mask;
        let (first, extra) = match condition.unsigned() {
            Condition::EQ => (rank, 0),
            Condition::NE => (rank.wrapping_add(1), mask - 1),
            Condition::ULT => (0, rank.checked_sub(1)?),
            Condition::ULE => (0, rank),
            Condition::UGT => (rank.wrapping_add(1), (mask - rank).checked_sub(1)?),
            _ => (rank, mask - rank),
        };
        let first = first.wrapping_add(least) & mask;
        Some(Self { first, extra, mask })
    }

    fn has(self, other: Self) -> bool {
        let skipped = other.first.wrapping_sub(self.first) & self.mask;
        self.extra == self.mask || skipped <= self.extra && other.extra <= self.extra - skipped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TYPE: Type = Type::integer(3);
    const NUMBERS: std::ops::Range<i64> = -4..4;

    fn holds(left: i64, (condition, right): (Condition, i64)) -> bool {
        let unsigned = (left as u64).cmp(&(right as u64));
        let order = if condition.is_signed() {
            left.cmp(&right)
        } else {
            unsigned
        };
        condition.holds_for(Some(order))
    }

    #[test]
    fn what_is_implied_holds_for_every_number() {
        let conditions = Condition::ALL
            .iter()
            .map(|it| it.0)
            .filter(|it| !it.is_float());
        let compares =
            Vec::from_iter(conditions.flat_map(|it| NUMBERS.map(move |bound| (it, bound))));
        let variable = |number: i64| Bound::Value(Value(number as u32));
        let kinds: [fn(i64) -> Bound; 2] = [Bound::Number, variable];
        let mut decided = 0;
        for (&known, &asked) in compares
            .iter()
            .flat_map(|it| compares.iter().map(move |other| (it, other)))
        {
            for (first, second) in [(0, 0), (1, 1), (1, 0)] {
                let (given, wanted) = (kinds[first](known.1), kinds[second](asked.1));
                let Some(answer) = implied(TYPE, (known.0, given), (asked.0, wanted)) else {
                    continue;
                };
                decided += 1;
                for number in NUMBERS.filter(|&it| holds(it, known)) {
                    assert_eq!(
                        holds(number, asked),
                        answer,
                        "{number}: {known:?}, {asked:?}"
                    );
                }
            }
        }
        assert!(decided > 3000, "{decided}");
    }
}
