//! Compiles simplification rules, such as `Add(x, 0) => x`, into Rust. docs/rules.md has the
//! language.
//!
//! A rule becomes a list of steps that test a node, and code that builds its replacement. The rules
//! of one opcode are tried in order, and neighbours share the steps that they begin with. The left
//! sides are also written out as data, from which the optimiser's test checks every rule.

mod expression;
mod pattern;
mod replacement;
mod syntax;

use std::collections::BTreeMap;
use std::fmt::Write;

use self::expression::Vocabulary;
use self::pattern::{Matcher, Step};
use self::syntax::{Expression, Item};
use crate::source::{Error, Line};

type Checked<T> = Result<T, String>;

/// The Rust source of a set of rules.
#[derive(Debug)]
pub struct Rules {
    /// Defines `fn apply(simplifier, node) -> Option<Value>`.
    pub code: String,
    /// Defines `RULES`, with the left side of each rule.
    pub descriptions: String,
}

struct Rule {
    number: usize,
    steps: Vec<Step>,
    replacement: String,
}

#[derive(Default)]
struct Compiler {
    vocabulary: Vocabulary,
    /// The condition of the latest `given` line.
    given: Option<Expression>,
    by_opcode: BTreeMap<String, Vec<Rule>>,
    descriptions: Vec<String>,
}

/// Each file is its lines, with the templates expanded.
pub fn compile(files: &[Vec<Line>]) -> Result<Rules, Error> {
    let mut compiler = Compiler::default();
    for lines in files {
        compiler.given = None;
        for line in lines {
            compiler.add(line).map_err(|message| line.error(message))?;
        }
    }
    Ok(Rules {
        code: compiler.generate(),
        descriptions: format!(
            "const RULES: &[Rule] = &[\n{}];\n",
            compiler.descriptions.concat()
        ),
    })
}

impl Compiler {
    fn add(&mut self, line: &Line) -> Checked<()> {
        match syntax::parse(&line.text)? {
            Item::Facts(names) => self.vocabulary.facts.extend(names),
            Item::Algorithms(names) => self.vocabulary.algorithms.extend(names),
            Item::Given(condition) => self.given = Some(condition),
            Item::Rule(rule) => self.add_rule(&rule, line)?,
        }
        Ok(())
    }

    fn add_rule(&mut self, rule: &syntax::Rule, line: &Line) -> Checked<()> {
        let Expression::Node(root) = &rule.pattern else {
            return Err("the left side must be a node".into());
        };
        let mut matcher = Matcher::new(&self.vocabulary);
        matcher.require(self.given.as_ref())?;
        matcher.match_root(root)?;
        matcher.require(rule.condition.as_ref())?;
        let compiled = Rule {
            number: self.descriptions.len(),
            replacement: replacement::compile(&rule.replacement, &matcher.scope)?,
            steps: matcher.steps,
        };
        let siblings = self.by_opcode.entry(root.opcode.clone()).or_default();
        let is_hidden_by = |earlier: &Rule| {
            let may_decline = earlier.replacement.contains('?');
            !may_decline && earlier.steps.iter().all(|it| compiled.steps.contains(it))
        };
        if siblings.iter().any(is_hidden_by) {
            return Err("an earlier rule always applies first".into());
        }
        siblings.push(compiled);
        let inspected = replacement::inspected_names(&rule.replacement, &self.vocabulary);
        self.descriptions.push(format!(
            "Rule {{ origin: {:?}, text: {:?}, pattern: {} }},\n",
            line.origin,
            line.text,
            pattern::describe(&rule.pattern, &inspected),
        ));
        Ok(())
    }

    fn generate(&self) -> String {
        const SIGNATURE: &str = "(s: &mut impl Simplify, n: &Node) -> Option<Value>";
        let mut arms = String::new();
        let mut functions = String::new();
        for (opcode, rules) in &self.by_opcode {
            let name = format!("rules_for_{}", opcode.to_lowercase());
            let _ = writeln!(arms, "Opcode::{opcode} => {name}(s, n),");
            let _ = writeln!(functions, "fn {name}{SIGNATURE} {{");
            write_tree(&mut functions, rules, 0);
            functions += "None\n}\n";
        }
        format!(
            "#[inline]\npub fn apply{SIGNATURE} {{\nmatch n.opcode {{\n{arms}_ => None,\n}}\n}}\n{functions}"
        )
    }
}

/// Writes `rules`, whose first `depth` steps have been passed. Neighbours with the same next step
/// share it.
fn write_tree(code: &mut String, rules: &[Rule], depth: usize) {
    for group in rules.chunk_by(|first, second| first.steps.get(depth) == second.steps.get(depth)) {
        let _ = match group[0].steps.get(depth) {
            Some(Step::Bind(statement)) => writeln!(code, "{{ {statement}"),
            Some(Step::Test(condition)) => writeln!(code, "if {condition} {{"),
            None => {
                for rule in group {
                    let _ = writeln!(
                        code,
                        "if let Some(new) = fire(s, {}, |s| {{ {} }}) {{ return Some(new); }}",
                        rule.number, rule.replacement
                    );
                }
                continue;
            }
        };
        write_tree(code, group, depth + 1);
        *code += "}\n";
    }
}
