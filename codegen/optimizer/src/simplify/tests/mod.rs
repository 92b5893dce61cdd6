//! Checks rules, folding and known bits against an evaluator, on all inputs at small widths.

mod choices;
pub mod evaluate;
mod rules;

use rcc_ir::{Builder, Condition, Cursor, Function, Inserter, Node, Opcode, Type, Value};

use self::choices::Choices;
use self::evaluate::{Outcome, evaluate, sign_extend};
use super::{Costs, KnownBits, Simplifier, Simplify};

/// A builder that evaluates each node as it comes, and so knows every bit. It simplifies nothing of
/// its own accord.
#[derive(Default)]
struct Machine {
    simplifier: Simplifier,
    empty: Function,
    outcomes: Vec<Outcome>,
    has_trapped: bool,
    is_legalized: bool,
    /// Whether registers hold integers of every width up to 64 bits, or of none.
    has_registers: bool,
}

fn exactly(bits: u64, width: u32) -> KnownBits {
    let signed = sign_extend(bits, width) as i64;
    KnownBits {
        ones: bits,
        sign_bits: (signed ^ signed >> 63).leading_zeros() + width - 64,
    }
}

impl Machine {
    fn reset(&mut self, costs: Costs) {
        self.simplifier.start_copy_of(&mut self.empty, costs, false);
        self.simplifier.is_optimizing = true;
        self.outcomes.clear();
        self.has_trapped = false;
    }

    fn variable(&mut self, width: u32, outcome: Outcome) -> Value {
        self.push(
            Node::new(Opcode::Parameter, Type::integer(width), []),
            outcome,
        )
    }

    fn push(&mut self, node: Node, outcome: Outcome) -> Value {
        self.outcomes.push(outcome);
        let known = exactly(outcome.bits, node.ty.bits());
        self.simplifier.known.push(known);
        self.simplifier.cursor.push(node)
    }

    fn outcome(&self, value: Value) -> Outcome {
        self.outcomes[value.0 as usize]
    }

    /// Lets `change` replace `node`, and checks that the replacement refines it. Returns whether
    /// there was one to check.
    fn check_replacement(
        &mut self,
        node: Node,
        what: &str,
        change: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> bool {
        let Ok(before) = evaluate(self.function(), &node, &self.outcomes) else {
            return false;
        };
        let Some(replacement) = (!self.has_trapped).then(|| change(self)).flatten() else {
            return false;
        };
        let is_refined = before.is_poison || self.outcome(replacement) == before;
        assert!(
            is_refined && !self.has_trapped && self.ty(replacement) == node.ty,
            "{what}\n{node:?} is {before:?}, but became {replacement:?} in:\n{}",
            self.listing()
        );
        true
    }

    fn listing(&self) -> String {
        let line = |(value, node): (Value, &Node)| {
            let operands = node.fixed_operands();
            let outcome = self.outcome(value);
            format!(
                "{value:?} = {:?}.{} {operands:?} is {outcome:?}\n",
                node.opcode, node.ty
            )
        };
        self.function().nodes.iter().map(line).collect()
    }
}

impl Inserter for Machine {
    fn cursor(&self) -> &Cursor {
        &self.simplifier.cursor
    }

    fn cursor_mut(&mut self) -> &mut Cursor {
        &mut self.simplifier.cursor
    }

    fn append(&mut self, node: Node) -> Value {
        let outcome = evaluate(self.function(), &node, &self.outcomes);
        self.has_trapped |= outcome.is_err();
        let nothing = Outcome {
            bits: 0,
            is_poison: true,
        };
        self.push(node, outcome.unwrap_or(nothing))
    }

    fn emit(&mut self, node: Node) -> Value {
        self.append(node)
    }
}

impl Simplify for Machine {
    fn simplifier(&self) -> &Simplifier {
        &self.simplifier
    }

    fn simplifier_mut(&mut self) -> &mut Simplifier {
        &mut self.simplifier
    }

    fn is_legalized(&self) -> bool {
        self.is_legalized
    }

    fn is_legal(&self, ty: Type) -> bool {
        self.has_registers && ty.word_bits().is_some()
    }

    fn has_condition(&self, _: Condition, _: Type) -> bool {
        true
    }

    fn takes_offset(&self, _: &Node, _: i64) -> bool {
        false
    }
}

const BINARY: [Opcode; 19] = {
    use Opcode::*;
    [
        Add, Sub, Mul, UMulHigh, SMulHigh, UDiv, SDiv, URem, SRem, And, Or, Xor, Shl, LShr, AShr,
        UMin, UMax, SMin, SMax,
    ]
};

fn predicates(is_float: bool) -> Vec<Condition> {
    let all = Condition::ALL.iter().map(|&(predicate, _)| predicate);
    all.filter(|it| it.is_float() == is_float).collect()
}

/// Any operation that has known bits or can be folded, on operands that `operand` makes.
fn any_operation(
    choices: &mut Choices,
    mut operand: impl FnMut(&mut Choices, u32) -> Value,
) -> Node {
    let width = choices.width();
    let ty = Type::integer(width);
    let first = operand(choices, width);
    match choices.below(5) {
        0 => Node::new(
            choices.one_of(&BINARY),
            ty,
            [first, operand(choices, width)],
        ),
        1 => {
            let predicate = choices.one_of(&predicates(false));
            Node::compare(predicate, Type::I32, [first, operand(choices, width)])
        }
        2 => Node::new(Opcode::PopCount, ty, [first]),
        3 => {
            let kept = 1 + choices.below(width.into()) as u16;
            Node::new(Opcode::SExtInPlace, ty, [first]).with_detail(kept)
        }
        _ => {
            let other = choices.width();
            let opcode = if other <= width {
                Opcode::Trunc
            } else {
                choices.one_of(&[Opcode::ZExt, Opcode::SExt])
            };
            Node::new(opcode, Type::integer(other), [first])
        }
    }
}

#[test]
fn folded_constants_are_right() {
    let mut machine = Machine::default();
    let mut folded = 0;
    let mut case = |choices: &mut Choices| {
        machine.reset(Costs::default());
        let node = any_operation(choices, |choices, width| {
            machine.constant(Type::integer(width), choices.bits(width) as i64)
        });
        let fold = |machine: &mut Machine| super::fold::fold(machine, &mut node.clone());
        folded += usize::from(machine.check_replacement(node, "folding", fold));
    };
    Choices::for_all(5, &mut case);
    Choices::for_sample(20_000, &mut case);
    assert!(folded > 20_000);
}

#[test]
fn known_bits_hold() {
    let mut machine = Machine::default();
    let mut case = |choices: &mut Choices| {
        machine.reset(Costs::default());
        // An operand is a constant, or one of two numbers of which only what they share is known.
        let node = any_operation(choices, |choices, width| {
            let bits = choices.bits(width);
            if choices.flag() {
                return machine.constant(Type::integer(width), bits as i64);
            }
            let is_poison = false;
            let value = machine.variable(width, Outcome { bits, is_poison });
            let other = exactly(choices.bits(width), width);
            machine.simplifier.known[value] = machine.known(value).union(other);
            value
        });
        let derived = KnownBits::derive(&node, machine.function(), &machine.simplifier.known);
        let value = machine.append(node);
        let truth = machine.known(value);
        let holds = truth.ones & !derived.ones == 0 && derived.sign_bits <= truth.sign_bits;
        assert!(
            holds || machine.has_trapped,
            "{derived:?} for:\n{}",
            machine.listing()
        );
    };
    Choices::for_all(3, &mut case);
    Choices::for_sample(20_000, &mut case);
}
