//! Checks each rule on its own. `rcc-tables` describes the left sides, and the compiled rules run.
//!
//! A left side is built for every choice of widths, constants, values, predicates and poison, as
//! wide as its number of leaves allows. A sample at the widths of real programs follows.

use rcc_ir::{Builder, Condition, Flags, Inserter, Node, Opcode, Type, Value};

use self::Pattern::*;
use super::evaluate::Outcome;
use super::{Choices, Costs, Machine, predicates};

/// The leaves of a case have about this many bits together.
const BIT_BUDGET: u32 = 16;
const MAX_WIDTH: u32 = 8;
const MIN_WIDTH: u32 = 4;
const SAMPLES: usize = 3000;

struct Rule {
    origin: &'static str,
    text: &'static str,
    pattern: Pattern,
}

#[derive(Clone, Copy)]
enum Pattern {
    Variable(&'static str),
    AnyConstant(&'static str),
    Literal(i64),
    /// A value that an algorithm looks into. It stands for each of `INSPECTED`.
    Inspected,
    /// With its predicate, if that is fixed.
    Operation(Opcode, Option<Condition>, &'static [Pattern]),
}

include!(concat!(env!("OUT_DIR"), "/descriptions.rs"));

const INSPECTED: [Pattern; 4] = [
    Operation(Opcode::Or, None, &[Variable("_"), Variable("_")]),
    Operation(Opcode::Xor, None, &[Variable("_"), Variable("_")]),
    Operation(Opcode::And, None, &[Variable("_"), AnyConstant("_")]),
    Operation(Opcode::SExtInPlace, None, &[Variable("_")]),
];

impl Pattern {
    /// How many values and constants there are to choose.
    fn leaves(&self) -> u32 {
        match self {
            Variable(_) | AnyConstant(_) => 1,
            Literal(_) => 0,
            Inspected => 2,
            Operation(opcode, _, operands) => {
                // Widths and predicates take about as many choices as a leaf does.
                let has_choices = (Opcode::Trunc..=Opcode::SExtInPlace).contains(opcode)
                    || matches!(opcode, Opcode::ICmp | Opcode::FCmp) && operands[1].leaves() > 0;
                u32::from(has_choices) + operands.iter().map(Self::leaves).sum::<u32>()
            }
        }
    }
}

/// Builds one instance of a left side. It gives nothing if the choices do not fit together.
struct Instance<'a> {
    machine: &'a mut Machine,
    choices: &'a mut Choices,
    names: Vec<(&'static str, Value)>,
}

impl Instance<'_> {
    fn value(&mut self, pattern: Pattern, width: u32) -> Option<Value> {
        let ty = Type::integer(width);
        let (Variable(name) | AnyConstant(name)) = pattern else {
            let node = match pattern {
                Literal(number) => Node::constant(ty, number),
                Inspected => {
                    let shape = self.choices.one_of(&INSPECTED);
                    self.node(shape, width)?
                }
                _ => self.node(pattern, width)?,
            };
            return Some(self.machine.append(node));
        };
        if let Some(&(_, value)) = self.names.iter().find(|it| it.0 == name && name != "_") {
            return (self.machine.ty(value) == ty).then_some(value);
        }
        let bits = self.choices.bits(width);
        let value = if matches!(pattern, AnyConstant(_)) {
            self.machine.constant(ty, bits as i64)
        } else {
            let is_poison = !self.machine.is_legalized && self.choices.flag();
            self.machine.variable(width, Outcome { bits, is_poison })
        };
        self.names.push((name, value));
        Some(value)
    }

    fn node(&mut self, pattern: Pattern, width: u32) -> Option<Node> {
        use Opcode::*;
        let Operation(opcode, predicate, operands) = pattern else {
            unreachable!("a leaf is no node")
        };
        let mut node = Node::new(opcode, Type::integer(width), []);
        let mut operand_width = width;
        match opcode {
            Trunc => operand_width = Some(self.choices.width()).filter(|&it| it > width)?,
            ZExt | SExt => operand_width = Some(self.choices.width()).filter(|&it| it < width)?,
            UiToFp => node.ty = Type::F64,
            SExtInPlace if width == 1 => return None,
            SExtInPlace => node.detail = 1 + self.choices.below(u64::from(width) - 1) as u16,
            UDiv | SDiv if self.choices.flag() => node.flags = Flags::EXACT,
            ICmp | FCmp => {
                let any = || self.choices.one_of(&predicates(opcode == FCmp));
                node = node.with_condition(predicate.unwrap_or_else(any));
                operand_width = self.choices.width();
                // The wider results add nothing, unless the operands have their width.
                if width > 2 && width != operand_width {
                    return None;
                }
            }
            _ => {}
        }
        for (position, &operand) in operands.iter().enumerate() {
            let value = if opcode == Select && position == 0 {
                self.condition(operand, width)?
            } else {
                self.value(operand, operand_width)?
            };
            node.set_operand(position, value);
        }
        Some(node)
    }

    /// A boolean is an `i1`, or an integer that is 0 or 1.
    fn condition(&mut self, pattern: Pattern, width: u32) -> Option<Value> {
        let width = self.choices.one_of(&[1, width]);
        let value = self.value(pattern, width)?;
        (self.machine.outcome(value).bits <= 1).then_some(value)
    }
}

/// Returns whether the rule applied.
fn check_case(rule: &Rule, machine: &mut Machine, choices: &mut Choices) -> bool {
    let width = choices.width();
    // The optimiser and two targets, between them, allow all that a rule may ask for.
    let is_late = choices.flag();
    let shifts_indices = is_late && choices.flag();
    machine.is_legalized = is_late;
    machine.has_registers = is_late;
    machine.reset(Costs {
        address_bits: width,
        index_shift_limit: if shifts_indices { MAX_WIDTH } else { 0 },
        indexed_offset_limit: u64::MAX,
        sign_extensions: u64::MAX,
        ..Costs::default()
    });
    let mut instance = Instance {
        machine,
        choices,
        names: Vec::new(),
    };
    instance.node(rule.pattern, width).is_some_and(|node| {
        let apply = |machine: &mut Machine| crate::simplify::rules::apply(machine, &node);
        machine.check_replacement(node, rule.text, apply)
    })
}

#[test]
fn every_rule_refines_its_left_side() {
    let mut machine = Machine::default();
    for (number, rule) in RULES.iter().enumerate() {
        machine.simplifier.only_rule = Some(number);
        let max_width = (BIT_BUDGET / rule.pattern.leaves().max(1)).clamp(MIN_WIDTH, MAX_WIDTH);
        let mut has_applied = false;
        Choices::for_all(max_width, |choices| {
            has_applied |= check_case(rule, &mut machine, choices);
        });
        assert!(
            has_applied,
            "{}: no case matches {}",
            rule.origin, rule.text
        );
        Choices::for_sample(SAMPLES, |choices| {
            check_case(rule, &mut machine, choices);
        });
    }
}
