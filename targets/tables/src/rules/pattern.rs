//! Turns the left side of a rule into steps that test a node and bind names.

use std::collections::VecDeque;

use super::Checked;
use super::expression::{PREDICATES, Scope, Sort, Vocabulary};
use super::syntax::{Expression, Node};
use crate::opcodes;

/// A piece of Rust. Nodes are named by their path from the root, so equal steps have equal text.
#[derive(PartialEq, Eq)]
pub enum Step {
    Bind(String),
    Test(String),
}

pub struct Matcher<'a> {
    pub scope: Scope<'a>,
    pub steps: Vec<Step>,
}

pub fn is_compare(opcode: &str) -> bool {
    matches!(opcode, "ICmp" | "FCmp")
}

pub fn check_operand_count(node: &Node) -> Checked<()> {
    let opcode = &node.opcode;
    match opcodes::signature(opcode).map(str::len) {
        None => Err(format!("`{opcode}` is not an opcode")),
        Some(count) if count == node.operands.len() => Ok(()),
        Some(_) => Err(format!("`{opcode}` has the wrong number of operands")),
    }
}

impl<'a> Matcher<'a> {
    pub fn new(vocabulary: &'a Vocabulary) -> Self {
        Self {
            scope: Scope::new(vocabulary),
            steps: Vec::new(),
        }
    }

    /// Adds a step for each term of `condition`.
    pub fn require(&mut self, condition: Option<&Expression>) -> Checked<()> {
        match condition {
            None => {}
            Some(Expression::Binary("&&", terms)) => {
                self.require(Some(&terms[0]))?;
                self.require(Some(&terms[1]))?;
            }
            Some(term) => self.steps.push(Step::Test(self.scope.conjunct(term)?)),
        }
        Ok(())
    }

    /// Goes level by level and from the right, because most rules fail on a constant second
    /// operand.
    pub fn match_root(&mut self, root: &Node) -> Checked<()> {
        let mut pending = VecDeque::from([(root, "n".to_owned())]);
        while let Some((node, path)) = pending.pop_front() {
            check_operand_count(node)?;
            for (position, operand) in node.operands.iter().enumerate().rev() {
                let value = format!("{path}.operand({position})");
                let inner_path = format!("{path}{position}");
                self.match_operand(operand, &value, &inner_path)?;
                if let Expression::Node(inner) = operand {
                    pending.push_back((inner, inner_path));
                }
            }
            self.match_detail(node, &path)?;
        }
        Ok(())
    }

    fn match_operand(&mut self, operand: &Expression, value: &str, path: &str) -> Checked<()> {
        let immediate = format!("Number::from({path}.immediate())");
        match operand {
            Expression::Name(name) => self.bind(name, Sort::Value, value),
            Expression::Constant(name) => {
                self.expect_opcode("Constant", value, path);
                self.bind(name, Sort::Number, &immediate);
            }
            Expression::Number(number) => {
                self.expect_opcode("Constant", value, path);
                self.test(format!("{immediate} == {number}"));
            }
            Expression::Node(node) => {
                self.expect_opcode(&node.opcode, value, path);
                if let Some(name) = &node.name {
                    self.bind(name, Sort::Value, value);
                }
            }
            _ => return Err("only nodes, names and constants can be matched".into()),
        }
        Ok(())
    }

    /// The name of a predicate is bound from the start, so it tests for that predicate.
    fn match_detail(&mut self, node: &Node, path: &str) -> Checked<()> {
        let detail = if is_compare(&node.opcode) {
            format!("{path}.condition()")
        } else {
            format!("Number::from({path}.detail)")
        };
        match node.detail.as_deref() {
            None => {}
            Some(Expression::Name(name)) => self.bind(name, Sort::Number, &detail),
            Some(_) => return Err("on the left, brackets hold a name or a predicate".into()),
        }
        Ok(())
    }

    fn expect_opcode(&mut self, opcode: &str, value: &str, path: &str) {
        let binding = format!("let {path} = s.node({value});");
        self.steps.push(Step::Bind(binding));
        self.test(format!("{path}.opcode == Opcode::{opcode}"));
    }

    /// A name that stands twice means the same thing both times.
    fn bind(&mut self, name: &str, sort: Sort, code: &str) {
        if let Some(earlier) = self.scope.bind(name, sort, code) {
            self.test(format!("{code} == {earlier}"));
        }
    }

    fn test(&mut self, condition: String) {
        self.steps.push(Step::Test(condition));
    }
}

/// The left side as a `Pattern` of the optimiser's test. Algorithms look into the `inspected`
/// values.
pub fn describe(pattern: &Expression, inspected: &[&str]) -> String {
    match pattern {
        Expression::Number(number) => format!("Literal({number})"),
        Expression::Constant(name) => format!("AnyConstant({name:?})"),
        Expression::Name(name) if inspected.contains(&name.as_str()) => "Inspected".into(),
        Expression::Name(name) => format!("Variable({name:?})"),
        Expression::Node(node) => {
            let predicate = match node.detail.as_deref() {
                Some(Expression::Name(name)) if PREDICATES.contains(&name.as_str()) => {
                    format!("Some(Condition::{})", name.to_uppercase())
                }
                _ => "None".into(),
            };
            let operands: Vec<_> = (node.operands.iter())
                .map(|operand| describe(operand, inspected))
                .collect();
            let operands = operands.join(", ");
            format!(
                "Operation(Opcode::{}, {predicate}, &[{operands}])",
                node.opcode
            )
        }
        _ => unreachable!("the matcher has refused it"),
    }
}
