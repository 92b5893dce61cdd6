//! Turns one variant of a rule into the tests that recognise it and the actions that emit it,
//! checking types.

mod actions;
mod recognition;

use std::collections::HashMap;

pub use self::recognition::Test;
use super::Checked;
use super::syntax::{Statement, Term, Tree};
use crate::rows::{Bank, Rows};

/// A node has at most this many operands that a pattern can match.
const MAX_OPERANDS: usize = 3;

// What each part of a pattern adds to the size of its rule.
const NODE_SIZE: usize = 4;
const CONSTANT_SIZE: usize = 2;
const CONDITION_SIZE: usize = 1;

#[derive(Default)]
pub struct Rule {
    pub tests: Vec<Test>,
    /// Rust expressions of type `Action`.
    pub actions: Vec<String>,
    /// Larger rules are tried first.
    pub size: usize,
    /// Whether it touches memory, other than by a folded load, or may not be moved.
    pub has_effect: bool,
}

pub fn compile(
    tree: &Tree,
    statements: &[Statement],
    sets_flags: bool,
    rows: &Rows,
) -> Checked<Rule> {
    let mut compiler = Compiler::new(rows, tree.ty.clone());
    let mut guards = Vec::new();
    compiler.recognise(tree, 0, None, false, &mut guards)?;
    let last = compiler.up_to_last(guards, statements)?;
    match &tree.ty {
        _ if sets_flags => compiler.value(&last.term, 1)?,
        Some(ty) => compiler.result(&last.term, ty)?,
        None => compiler.statement(last)?,
    }
    Ok(compiler.rule)
}

/// Compiles a rule for an intrinsic. The parameters have their types already, so no rule tests
/// them.
pub fn compile_intrinsic(
    parameters: &[Tree],
    results: &[String],
    statements: &[Statement],
    rows: &Rows,
) -> Checked<Rule> {
    let is_nested = parameters.iter().any(|parameter| parameter.head.is_some());
    if is_nested && parameters.len() > MAX_OPERANDS {
        return Err("only an intrinsic with at most three parameters can match nodes".into());
    }
    let mut compiler = Compiler::new(rows, None);
    let mut guards = Vec::new();
    for (index, parameter) in parameters.iter().enumerate() {
        compiler.recognise(
            parameter,
            1 + index,
            parameter.ty.as_deref(),
            false,
            &mut guards,
        )?;
    }
    let last = compiler.up_to_last(guards, statements)?;
    match results {
        [] => compiler.statement(last)?,
        [only] => compiler.result(&last.term, only)?,
        _ => compiler.results(&last.term, results)?,
    }
    compiler.rule.has_effect &= !is_nested;
    Ok(compiler.rule)
}

struct Compiler<'a> {
    rows: &'a Rows,
    rule: Rule,
    /// The capture of each variable, and its type if that is known.
    variables: HashMap<String, (usize, Option<String>)>,
    /// The name of each temporary, and its bank if that is known.
    temporaries: Vec<(String, Option<Bank>)>,
}

impl<'a> Compiler<'a> {
    fn new(rows: &'a Rows, root_type: Option<String>) -> Self {
        let variables = HashMap::from([("root".into(), (0, root_type))]);
        Self {
            rows,
            rule: Rule::default(),
            variables,
            temporaries: Vec::new(),
        }
    }

    /// Compiles the guards and all statements but the last, which it returns.
    fn up_to_last<'s>(
        &mut self,
        guards: Vec<(usize, &Term)>,
        statements: &'s [Statement],
    ) -> Checked<&'s Statement> {
        for (capture, guard) in guards {
            let call = self.call(guard, Some(capture))?;
            self.rule.tests.push(Test::Guard(call));
            self.rule.size += CONDITION_SIZE;
        }
        let (last, earlier) = statements
            .split_last()
            .expect("the parser reads at least one statement");
        for statement in earlier {
            self.statement(statement)?;
        }
        Ok(last)
    }

    /// A call of a Rust function on the selector `s` and the captures `c`.
    fn call(&self, term: &Term, subject: Option<usize>) -> Checked<String> {
        let mut text = format!("{}(s", term.name);
        text.extend(subject.map(|capture| format!(", c[{capture}]")));
        for Term { name, arguments } in term.arguments.iter().flatten() {
            text += &match self.variables.get(name) {
                Some((capture, _)) => format!(", c[{capture}]"),
                None if arguments.is_none() && !name.starts_with(char::is_lowercase) => {
                    format!(", {name}")
                }
                None => return Err(format!("`{name}` is not a variable of the pattern")),
            };
        }
        Ok(text + ")")
    }
}
