//! Tests of a three-way compare, which go straight to its operands.
//!
//! ```text
//! ucmp(a, b) == 1           =>  a > b
//! switch ucmp(a, b) {...}   =>  a < b ? less : a > b ? greater : equal
//! ```

use std::cmp::Ordering;

use rcc_ir::{Builder, Condition, Edge, Function, Node, Opcode, Type, Value};

use crate::lower::LegalRewriter;

/// The results of a three-way compare.
const OUTCOMES: [Ordering; 3] = [Ordering::Less, Ordering::Equal, Ordering::Greater];

/// For each of the outcomes, whether a test accepts it.
type Accepted = [bool; 3];

/// A value of the input that is -1, 0 or 1 as one operand is below, at or above the other.
pub struct ThreeWay {
    operands: [Value; 2],
    is_signed: bool,
}

impl ThreeWay {
    /// The reader spells it `zext(a > b) - zext(a < b)`, as programs often do too.
    pub fn of(input: &Function, value: Value) -> Option<Self> {
        let [value] = input.nodes[value]
            .operands_if(Opcode::SExt)
            .unwrap_or([value]);
        let compare = |term: Value| {
            let [boolean] = input.nodes[term].operands_if(Opcode::ZExt)?;
            let node = &input.nodes[boolean];
            Some((node.operands_if(Opcode::ICmp)?, node.condition()))
        };
        let [above, below] = input.nodes[value].operands_if(Opcode::Sub)?;
        let (operands, greater) = compare(above)?;
        let is_order = greater.unsigned() == Condition::UGT
            && compare(below)? == (operands, greater.swapped());
        is_order.then_some(Self {
            operands,
            is_signed: greater.is_signed(),
        })
    }

    /// Compares the result with a constant.
    pub fn compare(&self, rewriter: &mut LegalRewriter, condition: Condition, bound: i64) -> Value {
        let accepts = |outcome| {
            let order = match condition.is_signed() {
                true => (outcome as i64).cmp(&bound),
                false => (outcome as i64 as u64).cmp(&(bound as u64)),
            };
            condition.holds_for(Some(order))
        };
        self.test(rewriter, OUTCOMES.map(accepts))
    }

    /// Ends the block with a switch on the result. `edges` have the output's arguments.
    pub fn switch(&self, rewriter: &mut LegalRewriter, switch: &Node, edges: &[Edge]) {
        let input = rewriter.input;
        let cases = &input.cases[switch.cases().range()];
        let edge_for = |outcome| {
            let case = cases.iter().find(|case| case.value == outcome as i64);
            edges[case.map_or(0, |case| case.edge as usize)]
        };
        let [less, equal, greater] = OUTCOMES.map(edge_for);
        let weight = |edge: Edge| u64::from(edge.weight.max(1));
        let mut ways = [
            (less, [true, false, false]),
            (greater, [false, false, true]),
        ];
        // Among equals the earlier block goes first, since a search goes on by a backward edge.
        ways.sort_by_key(|&(edge, _)| (std::cmp::Reverse(edge.weight), edge.target));
        let [(first, takes_first), (second, takes_second)] = ways;
        if first.target == second.target
            || first.target == equal.target
            || second.target == equal.target
        {
            let other = if first.target == second.target {
                equal
            } else {
                second
            };
            let accepted = [less, equal, greater].map(|edge| edge.target == first.target);
            let holds = self.test(rewriter, accepted);
            return rewriter.output.branch(holds, [first, other]);
        }
        let rest = Edge::to(rewriter.new_block()).with_weight(weight(second) + weight(equal));
        let holds = self.test(rewriter, takes_first);
        rewriter
            .output
            .branch(holds, [first.with_weight(weight(first)), rest]);
        rewriter.enter(rest.target);
        let holds = self.test(rewriter, takes_second);
        rewriter.output.branch(holds, [second, equal]);
    }

    fn test(&self, rewriter: &mut LegalRewriter, accepted: Accepted) -> Value {
        let condition = match accepted {
            [true, false, false] => Condition::ULT,
            [true, true, false] => Condition::ULE,
            [false, true, false] => Condition::EQ,
            [true, false, true] => Condition::NE,
            [false, true, true] => Condition::UGE,
            [false, false, true] => Condition::UGT,
            [holds, ..] => return rewriter.constant(Type::I1, holds.into()),
        };
        let [left, right] = self.operands.map(|operand| rewriter.mapped(operand));
        rewriter.compare(
            if self.is_signed {
                condition.signed()
            } else {
                condition
            },
            left,
            right,
        )
    }
}
