//! Translates conditions and arithmetic on constants into Rust.
//!
//! In the generated code `s` is the simplifier and `n` the node being simplified. Numbers are
//! `i128`, so arithmetic on 64-bit constants is as exact as it is at the widths that the test uses.

use std::collections::{HashMap, HashSet};

use super::Checked;
use super::syntax::Expression;

/// The names that every rule has, with their Rust code.
const BUILT_IN: [(&str, Sort, &str); 6] = [
    ("root", Sort::Value, "*n"),
    ("bits", Sort::Number, "Number::from(n.ty.element_bits())"),
    ("scalar", Sort::Number, "is_scalar_integer(n.ty)"),
    ("integer", Sort::Number, "has_integer_lanes(n.ty)"),
    ("optimizing", Sort::Number, "is_optimizing(s)"),
    ("legalized", Sort::Number, "s.is_legalized()"),
];

pub const PREDICATES: [&str; 10] = [
    "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle",
];

/// The Rust functions that rule files have declared to be special.
#[derive(Default)]
pub struct Vocabulary {
    /// Questions about known bits. A rule may rest on a fact but never on its absence, so a test
    /// that knows every bit covers all states of knowledge.
    pub facts: HashSet<String>,
    /// Functions that build or find a value, and may decline.
    pub algorithms: HashSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    /// A value of the function being compiled.
    Value,
    /// A number, a predicate or a truth value. The Rust compiler tells these apart.
    Number,
}

/// What the names of one rule stand for.
pub struct Scope<'a> {
    pub vocabulary: &'a Vocabulary,
    names: HashMap<String, (Sort, String)>,
}

impl<'a> Scope<'a> {
    pub fn new(vocabulary: &'a Vocabulary) -> Self {
        let built_in =
            BUILT_IN.map(|(name, sort, code)| (name.to_owned(), (sort, code.to_owned())));
        let predicates = PREDICATES.map(|name| {
            let code = format!("Condition::{}", name.to_uppercase());
            (name.to_owned(), (Sort::Number, code))
        });
        Self {
            vocabulary,
            names: built_in.into_iter().chain(predicates).collect(),
        }
    }

    /// Binds a new name. For one that is taken, returns the code that it already stands for.
    pub fn bind(&mut self, name: &str, sort: Sort, code: &str) -> Option<String> {
        if let Some((_, earlier)) = self.names.get(name) {
            return Some(earlier.clone());
        }
        if name != "_" {
            self.names.insert(name.to_owned(), (sort, code.to_owned()));
        }
        None
    }

    pub fn sort_of(&self, expression: &Expression) -> Sort {
        match expression {
            Expression::Node(_) => Sort::Value,
            Expression::Call(name, _) if self.vocabulary.algorithms.contains(name) => Sort::Value,
            Expression::Name(name) => self.names.get(name).map_or(Sort::Number, |it| it.0),
            _ => Sort::Number,
        }
    }

    /// Translates one term of a condition. Only there may a fact stand.
    pub fn conjunct(&self, expression: &Expression) -> Checked<String> {
        match expression {
            Expression::Call(name, arguments) => self.call(name, arguments),
            _ => self.translate(expression),
        }
    }

    pub fn translate(&self, expression: &Expression) -> Checked<String> {
        match expression {
            Expression::Number(number) => Ok(format!("({number}_i128)")),
            Expression::Name(name) => match self.names.get(name) {
                Some((_, code)) => Ok(code.clone()),
                None => Err(format!("`{name}` is not bound on the left")),
            },
            Expression::Call(name, _) if self.vocabulary.facts.contains(name) => Err(format!(
                "the fact `{name}` can only be required, not negated or used as a number"
            )),
            Expression::Call(name, arguments) => self.call(name, arguments),
            Expression::Unary(operator, operand) => {
                let operator = operator.replace('~', "!");
                Ok(format!("({operator}{})", self.translate(operand)?))
            }
            Expression::Binary(operator, operands) => {
                let left = self.translate(&operands[0])?;
                let right = self.translate(&operands[1])?;
                Ok(match *operator {
                    "<<" => format!("{left}.wrapping_shl({right} as u32)"),
                    ">>" => format!("{left}.wrapping_shr({right} as u32)"),
                    _ => format!("({left} {operator} {right})"),
                })
            }
            Expression::Constant(name) => Err(format!("`#{name}` belongs on the left")),
            Expression::Node(node) => Err(format!("`{}` cannot stand here", node.opcode)),
        }
    }

    /// A function of numbers alone is called as it is written. Any other also gets the simplifier.
    pub fn call(&self, name: &str, arguments: &[Expression]) -> Checked<String> {
        let is_number = |argument| self.sort_of(argument) == Sort::Number;
        let is_arithmetic = !arguments.is_empty() && arguments.iter().all(is_number);
        let mut codes = Vec::from_iter((!is_arithmetic).then(|| "s".to_owned()));
        for argument in arguments {
            codes.push(self.translate(argument)?);
        }
        Ok(format!("{name}({})", codes.join(", ")))
    }
}
