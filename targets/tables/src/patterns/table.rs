//! Lays decision trees out flat, as the Rust source of the matcher table.
//!
//! A test that passes goes on to the next step, and one that fails names the step to back out to.

use std::collections::HashMap;

use super::Root;
use super::decision::{Branch, decision_tree};
use super::rule::{Rule, Test};
use crate::source::{Error, Line};

/// Rust expressions, each stored once.
#[derive(Default)]
pub struct Pool {
    items: Vec<String>,
    positions: HashMap<String, usize>,
}

impl Pool {
    pub fn joined(&self) -> String {
        self.items.join(",\n")
    }

    /// Returns the position of the item.
    pub fn intern(&mut self, item: String) -> usize {
        *self.positions.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }
}

#[derive(Default)]
pub struct Table {
    value_entries: String,
    flag_entries: String,
    steps: Vec<String>,
    guards: Pool,
    functions: Pool,
    rules: Pool,
    files: Pool,
    actions: Vec<String>,
    /// Where each sequence of actions starts.
    sequences: HashMap<Vec<String>, usize>,
}

impl Table {
    /// Lays out rules that share a root, and returns their first step.
    pub fn add_group(&mut self, mut rules: Vec<(Rule, &Line)>) -> Result<usize, Error> {
        let first_step = self.steps.len();
        let branches = decision_tree(&mut rules)?;
        self.lay_out(&branches, "NO_MATCH");
        Ok(first_step)
    }

    /// Lets the interpreter find the rules of a root.
    pub fn add_entry(&mut self, root: &Root, first_step: usize) {
        let opcode = match &root.opcode {
            Some(name) => format!("Some(Opcode::{name})"),
            None => "None".into(),
        };
        let ty = root.ty.as_deref().unwrap_or("void").to_uppercase();
        let entries = if root.sets_flags {
            &mut self.flag_entries
        } else {
            &mut self.value_entries
        };
        *entries += &format!("({opcode}, Type::{ty}, {first_step}),\n");
    }

    /// `exhausted` is the step to go on from if no branch matches.
    fn lay_out(&mut self, branches: &[Branch], exhausted: &str) {
        for (index, branch) in branches.iter().enumerate() {
            let next = (self.steps.len() + branch.step_count()).to_string();
            let otherwise = if index + 1 == branches.len() {
                exhausted
            } else {
                &next
            };
            let check = match branch {
                Branch::Test(test, _) => self.check(test),
                Branch::Nodes(capture, below) => {
                    let opcodes = below.iter().filter_map(Branch::wanted_node);
                    let opcodes: String = opcodes
                        .map(|(_, opcode)| format!(".with(Opcode::{opcode})"))
                        .collect();
                    format!("Among({capture}, OpcodeFilter::EMPTY{opcodes})")
                }
                Branch::Accept(rule, line) => self.accept(rule, line),
            };
            self.steps.push(format!(
                "Step {{ check: Check::{check}, otherwise: {otherwise} }}"
            ));
            if let Branch::Test(_, below) | Branch::Nodes(_, below) = branch {
                self.lay_out(below, otherwise);
            }
        }
    }

    /// The variant of `Check` for a test.
    fn check(&mut self, test: &Test) -> String {
        match test {
            Test::Feature(name) => format!("Feature({name}.trailing_zeros() as u8)"),
            Test::Node {
                capture,
                opcode,
                is_shared: true,
            } => format!("SharedNode({capture}, Opcode::{opcode})"),
            Test::Node {
                capture, opcode, ..
            } => format!("Node({capture}, Opcode::{opcode})"),
            Test::Type { capture, ty } => format!("Type({capture}, Type::{})", ty.to_uppercase()),
            Test::Constant { capture, value } => match i32::try_from(*value) {
                Ok(small) => format!("Constant({capture}, {small})"),
                Err(_) => self.check(&Test::Guard(format!(
                    "s.function.constant(c[{capture}]) == Some({value})"
                ))),
            },
            Test::Same(first, second) => format!("Same({first}, {second})"),
            Test::Guard(call) => format!("Guard({})", self.guards.intern(format!("|s, c| {call}"))),
        }
    }

    /// Stores the actions of a rule, and gives the variant of `Check` that chooses it.
    fn accept(&mut self, rule: &Rule, line: &Line) -> String {
        let intern = |action: &String| match action
            .strip_prefix("Action::Run(")
            .and_then(|it| it.strip_suffix(')'))
        {
            Some(closure) => format!("Action::Run({})", self.functions.intern(closure.into())),
            None => action.clone(),
        };
        let start = *self
            .sequences
            .entry(rule.actions.iter().map(intern).collect())
            .or_insert_with_key(|actions| {
                self.actions.extend_from_slice(actions);
                self.actions.len() - actions.len()
            });
        let (path, number) = line
            .origin
            .rsplit_once(':')
            .expect("an origin has a line number");
        let file = self.files.intern(format!("{path:?}"));
        let end = start + rule.actions.len();
        let rule = format!("Rule {{ start: {start}, end: {end}, file: {file}, line: {number} }}");
        format!("Accept({})", self.rules.intern(rule))
    }

    /// The source of `PATTERNS`.
    pub fn generate(self) -> String {
        format!(
            "#[allow(unused_variables)]\npub static PATTERNS: Patterns = Patterns {{\n\
             values: Entries::new(&[\n{}]),\nflags: Entries::new(&[\n{}]),\nsteps: &[\n{}],\n\
             guards: &[\n{}],\nfunctions: &[\n{}],\nrules: &[\n{}],\nactions: &[\n{}],\nfiles: &[{}],\n\
             vendor: &VENDOR_TABLE,\ncall_through_memory: CALL_THROUGH_MEMORY,\n\
             read_from_memory: READ_FROM_MEMORY,\n\
             clears_upper_half: CLEARS_UPPER_HALF,\n}};\n",
            self.value_entries,
            self.flag_entries,
            self.steps.join(",\n"),
            self.guards.joined(),
            self.functions.joined(),
            self.rules.joined(),
            self.actions.join(",\n"),
            self.files.joined(),
        )
    }
}
