//! Turns the left side of a rule into tests.

use super::{CONDITION_SIZE, CONSTANT_SIZE, Compiler, MAX_OPERANDS, NODE_SIZE};
use crate::opcodes::signature;
use crate::patterns::Checked;
use crate::patterns::syntax::{Term, Tree};

/// Operand `k` of capture `c` is capture `3c + 1 + k`. This many hold trees three nodes deep.
const CAPTURES: usize = 40;

/// A question about a match. Each `usize` is a position among the captures.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    Feature(String),
    Node {
        capture: usize,
        opcode: String,
        is_shared: bool,
    },
    Type {
        capture: usize,
        ty: String,
    },
    Constant {
        capture: usize,
        value: i64,
    },
    Same(usize, usize),
    /// A Rust expression.
    Guard(String),
}

impl Test {
    /// Whether no value passes both tests.
    pub fn excludes(&self, other: &Self) -> bool {
        match (self.demand(), other.demand()) {
            (Some((question, answer)), Some((same, other))) => question == same && answer != other,
            _ => false,
        }
    }

    /// A question that has one answer for each value, and the answer that the test demands.
    fn demand(&self) -> Option<(String, String)> {
        match self {
            Self::Node {
                capture, opcode, ..
            } => Some((format!("opcode of {capture}"), opcode.clone())),
            Self::Type { capture, ty } => Some((format!("type of {capture}"), ty.clone())),
            _ => {
                let (access, bytes) = self.narrowing()?;
                Some((format!("size of {access}"), bytes.to_string()))
            }
        }
    }

    /// The access and the size that a `narrow` guard names.
    fn narrowing(&self) -> Option<(&str, u8)> {
        let Self::Guard(call) = self else { return None };
        let (subject, bytes) = call
            .strip_prefix("narrow(")?
            .strip_suffix(')')?
            .rsplit_once(", ")?;
        Some((subject, bytes.parse().ok()?))
    }
}

impl Compiler<'_> {
    /// Adds the tests for `tree` at `capture`, whose parent may imply its type. Guards are only
    /// collected, since they may name variables that are bound later.
    pub(super) fn recognise<'t>(
        &mut self,
        tree: &'t Tree,
        capture: usize,
        implied: Option<&str>,
        is_below_shared: bool,
        guards: &mut Vec<(usize, &'t Term)>,
    ) -> Checked<()> {
        if capture >= CAPTURES {
            return Err("the pattern is more than three nodes deep".into());
        }
        let is_shared = is_below_shared || tree.is_shared;
        // The interpreter has looked the root's opcode and type up already.
        if capture != 0 {
            if is_shared && tree.head.as_deref() == Some("Load") {
                return Err("a load cannot fold into a shared node".into());
            }
            self.test_opcode(tree, capture);
            self.test_type(tree, capture, implied)?;
        }
        if let Some(value) = tree.constant {
            self.add_test(Test::Constant { capture, value }, CONSTANT_SIZE);
        }
        let ty = tree.ty.as_deref().or(implied);
        if let Some(name) = &tree.variable {
            self.bind(name, capture, ty);
        }
        guards.extend(tree.guards.iter().map(|guard| (capture, guard)));

        let letters = tree.head.as_deref().and_then(signature).unwrap_or_default();
        for (index, (child, letter)) in tree.children.iter().zip(letters.chars()).enumerate() {
            let implied = match letter {
                'T' => ty,
                'P' => Some("i64"),
                _ => None,
            };
            let child_capture = MAX_OPERANDS * capture + 1 + index;
            self.recognise(child, child_capture, implied, is_shared, guards)?;
        }
        Ok(())
    }

    fn add_test(&mut self, test: Test, size: usize) {
        self.rule.tests.push(test);
        self.rule.size += size;
    }

    fn test_opcode(&mut self, tree: &Tree, capture: usize) {
        if let Some(opcode) = tree.head.clone() {
            let is_shared = tree.is_shared;
            self.add_test(
                Test::Node {
                    capture,
                    opcode,
                    is_shared,
                },
                NODE_SIZE,
            );
        }
    }

    /// A stated type needs a test only if the parent does not imply it.
    fn test_type(&mut self, tree: &Tree, capture: usize, implied: Option<&str>) -> Checked<()> {
        match (tree.ty.clone(), implied) {
            (Some(stated), Some(implied)) if stated != implied => {
                return Err(format!("{stated} should be {implied}"));
            }
            (Some(ty), None) => self.rule.tests.push(Test::Type { capture, ty }),
            _ => {}
        }
        Ok(())
    }

    /// A name that is used again must stand for the same value.
    fn bind(&mut self, name: &str, capture: usize, ty: Option<&str>) {
        let variable = (capture, ty.map(str::to_owned));
        let (first, _) = *self.variables.entry(name.into()).or_insert(variable);
        if first != capture {
            self.add_test(Test::Same(first, capture), CONDITION_SIZE);
        }
    }
}
