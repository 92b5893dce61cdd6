//! Merges the rules of one root into a decision tree, so that a test which neighbours share runs
//! once. The first rule that matches is the same as in the list.

use std::cmp::Reverse;

use super::rule::{Rule, Test};
use crate::source::{Error, Line};

/// A run of branches that ask about one node gets a filter in front if it has this many.
const SHORTEST_RUN: usize = 3;

/// Orders the rules by size, then by position, and merges them.
pub fn decision_tree<'a>(rules: &'a mut [(Rule, &Line)]) -> Result<Vec<Branch<'a>>, Error> {
    rules.sort_by_key(|(rule, _)| Reverse(rule.size));
    let mut branches = Vec::new();
    for (rule, line) in reachable(rules)? {
        insert(&mut branches, &rule.tests, rule, line);
    }
    gather_nodes(&mut branches);
    Ok(branches)
}

/// Drops variants that their own line covers already, and rejects a rule that another line hides.
fn reachable<'a>(rules: &'a [(Rule, &'a Line)]) -> Result<Vec<(&'a Rule, &'a Line)>, Error> {
    let mut kept: Vec<(&Rule, &Line)> = Vec::new();
    for (rule, line) in rules {
        let covers = |earlier: &Rule| earlier.tests.iter().all(|test| rule.tests.contains(test));
        match kept.iter().find(|(earlier, _)| covers(earlier)) {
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

pub enum Branch<'a> {
    /// A test, and the branches to try if it passes.
    Test(&'a Test, Vec<Branch<'a>>),
    /// Branches that each want a certain node at this capture.
    Nodes(usize, Vec<Branch<'a>>),
    Accept(&'a Rule, &'a Line),
}

impl Branch<'_> {
    pub fn step_count(&self) -> usize {
        match self {
            Self::Test(_, below) | Self::Nodes(_, below) => {
                1 + below.iter().map(Self::step_count).sum::<usize>()
            }
            Self::Accept(..) => 1,
        }
    }

    /// The capture and the opcode of the node that it starts by asking for.
    pub fn wanted_node(&self) -> Option<(usize, &str)> {
        match self {
            Self::Test(
                Test::Node {
                    capture, opcode, ..
                },
                _,
            ) => Some((*capture, opcode)),
            _ => None,
        }
    }
}

/// Puts each long run of branches that ask about the same node behind one step, which mostly skips
/// them all.
fn gather_nodes(branches: &mut Vec<Branch>) {
    let mut start = 0;
    while let Some(first) = branches.get(start) {
        let capture_of = |branch: &Branch| branch.wanted_node().map(|(capture, _)| capture);
        let capture = capture_of(first);
        let rest = branches[start..].iter();
        let end = start
            + rest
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

/// Adds a rule that has these tests left. It may join an earlier branch only by passing branches
/// that cannot match what it matches.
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
