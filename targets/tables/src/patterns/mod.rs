//! Compiles pattern files into the matcher table.
//!
//! Rules are grouped by their root's opcode and type, which the interpreter looks up directly.
//! Within a group they are ordered by size, then by position, and merged into a tree so that a test
//! which neighbours share runs once. The tree is laid out flat: a passed test goes on to the next
//! step, and a failed one names the step to back out to.

mod intrinsics;
mod nodes;
mod rule;
mod syntax;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use self::intrinsics::Intrinsics;
use self::nodes::Fragment;
use self::rule::{Rule, Test};
use self::syntax::Item;
use crate::rows::Rows;
use crate::source::{Error, Line};

/// Whether the rules set flags, and their root's opcode and type. Flag rules without an opcode are
/// the fallback.
type Root = (bool, Option<String>, Option<String>);
type Groups<'a> = BTreeMap<Root, Vec<(Rule, &'a Line)>>;

pub fn compile(lines: &[Line], rows: &Rows) -> Result<String, Error> {
    let mut table = Table::default();
    let mut intrinsics = Intrinsics::default();
    for ((sets_flags, opcode, ty), rules) in group(lines, rows, &mut intrinsics)? {
        let first_step = table.add_group(rules)?;
        let opcode = opcode.map_or("None".into(), |name| format!("Some(Opcode::{name})"));
        let ty = ty.map_or("VOID".into(), |name| name.to_uppercase());
        let entries = if sets_flags {
            &mut table.flag_entries
        } else {
            &mut table.value_entries
        };
        let _ = writeln!(entries, "({opcode}, Type::{ty}, {first_step}),");
    }
    let intrinsics = intrinsics.generate(&mut table)?;
    Ok(intrinsics + &table.generate())
}

fn group<'a>(
    lines: &'a [Line],
    rows: &Rows,
    intrinsics: &mut Intrinsics<'a>,
) -> Result<Groups<'a>, Error> {
    let mut fragments = HashMap::new();
    let mut groups = Groups::new();
    for line in lines {
        let located = |message| line.error(message);
        match syntax::parse(&line.text).map_err(located)? {
            Item::Intrinsic(intrinsic) => intrinsics
                .add(intrinsic, &fragments, rows, line)
                .map_err(located)?,
            Item::Refusal { start, feature } => intrinsics.refuse(start, feature),
            Item::Fragment {
                name,
                parameters,
                alternatives,
            } => {
                fragments.insert(
                    name,
                    Fragment {
                        parameters,
                        alternatives,
                    },
                );
            }
            Item::Rule {
                sets_flags,
                tree,
                statements,
            } => {
                for variant in nodes::variants(&tree, &fragments).map_err(located)? {
                    if variant.head.is_none() && !sets_flags {
                        return Err(line.error("the root must be a node"));
                    }
                    let rule =
                        rule::compile(&variant, &statements, sets_flags, rows).map_err(located)?;
                    let ty = variant.ty.filter(|_| !sets_flags);
                    groups
                        .entry((sets_flags, variant.head, ty))
                        .or_default()
                        .push((rule, line));
                }
            }
        }
    }
    Ok(groups)
}

/// Drops variants that their own line covers already, and rejects a rule that another line hides.
fn reachable<'a>(rules: &'a [(Rule, &'a Line)]) -> Result<Vec<(&'a Rule, &'a Line)>, Error> {
    let mut kept: Vec<(&Rule, &Line)> = Vec::new();
    for (rule, line) in rules {
        match kept
            .iter()
            .find(|(earlier, _)| earlier.tests.iter().all(|test| rule.tests.contains(test)))
        {
            Some((_, cover)) if std::ptr::eq(*cover, *line) => {}
            Some((_, cover)) => {
                return Err(
                    line.error(format!("the rule at {} always matches first", cover.origin))
                );
            }
            None => kept.push((rule, line)),
        }
    }
    Ok(kept)
}

enum Branch<'a> {
    Test(&'a Test, Vec<Branch<'a>>),
    /// Branches that each want a certain node at this capture.
    Nodes(usize, Vec<Branch<'a>>),
    Accept(&'a Rule, &'a Line),
}

impl Branch<'_> {
    fn step_count(&self) -> usize {
        match self {
            Self::Test(_, below) | Self::Nodes(_, below) => {
                1 + below.iter().map(Self::step_count).sum::<usize>()
            }
            Self::Accept(..) => 1,
        }
    }

    /// The capture and the opcode of the node that it starts by asking for.
    fn wanted_node(&self) -> Option<(usize, &str)> {
        let Self::Test(
            Test::Node {
                capture, opcode, ..
            },
            _,
        ) = self
        else {
            return None;
        };
        Some((*capture, opcode))
    }
}

/// Puts each long run of branches that ask about the same node behind one step, which mostly skips
/// them all.
fn gather_nodes(branches: &mut Vec<Branch>) {
    const SHORTEST_RUN: usize = 3;
    let mut start = 0;
    while let Some(first) = branches.get(start) {
        let capture_of = |branch: &Branch| branch.wanted_node().map(|(capture, _)| capture);
        let capture = capture_of(first);
        let end = start
            + branches[start..]
                .iter()
                .take_while(|branch| capture_of(branch) == capture)
                .count();
        for branch in &mut branches[start..end] {
            if let Branch::Test(_, below) = branch {
                gather_nodes(below);
            }
        }
        if let Some(capture) = capture.filter(|_| end - start >= SHORTEST_RUN) {
            let run = branches.drain(start..end).collect();
            branches.insert(start, Branch::Nodes(capture, run));
            start += 1;
        } else {
            start = end;
        }
    }
}

/// A rule may join an earlier branch only by passing branches that cannot match what it matches.
fn insert<'a>(branches: &mut Vec<Branch<'a>>, tests: &'a [Test], rule: &'a Rule, line: &'a Line) {
    let [test, rest @ ..] = tests else {
        return branches.push(Branch::Accept(rule, line));
    };
    let obstacle = branches
        .iter_mut()
        .rfind(|branch| !matches!(branch, Branch::Test(other, _) if other.excludes(test)));
    match obstacle {
        Some(Branch::Test(shared, below)) if *shared == test => insert(below, rest, rule, line),
        _ => {
            let mut below = Vec::new();
            insert(&mut below, rest, rule, line);
            branches.push(Branch::Test(test, below));
        }
    }
}

/// Rust expressions, each stored once.
#[derive(Default)]
struct Pool {
    items: Vec<String>,
    positions: HashMap<String, usize>,
}

impl Pool {
    fn joined(&self) -> String {
        self.items.join(",\n")
    }

    fn intern(&mut self, item: String) -> usize {
        *self.positions.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }
}

#[derive(Default)]
struct Table {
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
    fn add_group(&mut self, mut rules: Vec<(Rule, &Line)>) -> Result<usize, Error> {
        rules.sort_by_key(|(rule, _)| Reverse(rule.size));
        let mut branches = Vec::new();
        let first_step = self.steps.len();
        for (rule, line) in reachable(&rules)? {
            insert(&mut branches, &rule.tests, rule, line);
        }
        gather_nodes(&mut branches);
        self.lay_out(&branches, "NO_MATCH");
        Ok(first_step)
    }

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

    fn check(&mut self, test: &Test) -> String {
        match test {
            Test::Feature(name) => format!("Feature({name})"),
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

    fn generate(self) -> String {
        format!(
            "#[allow(unused_variables)]\npub static PATTERNS: Patterns = Patterns {{\n\
             values: Entries::new(&[\n{}]),\nflags: Entries::new(&[\n{}]),\nsteps: &[\n{}],\n\
             guards: &[\n{}],\nfunctions: &[\n{}],\nrules: &[\n{}],\nactions: &[\n{}],\nfiles: &[{}],\n\
             vendor: &VENDOR_TABLE,\ncall_through_memory: CALL_THROUGH_MEMORY,\n\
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
