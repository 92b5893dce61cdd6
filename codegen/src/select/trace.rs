//! What `-debug-only=isel` and `-isel-coverage` see of the matcher.

use rcc_ir::Value;

use super::Selector;
use super::table::{Action, Captures, Check, Patterns, Rule, Step};
use crate::trace::{channel, is_traced, trace};

/// Whether anybody wants to hear of the matcher.
pub fn is_wanted() -> bool {
    is_traced!(SELECTION) || tracing::enabled!(target: channel::PATTERNS, tracing::Level::INFO)
}

impl Patterns {
    /// The `file:line` of the pattern that a rule comes from.
    pub fn origin(&self, rule: &Rule) -> String {
        format!("{}:{}", self.files[usize::from(rule.file)], rule.line)
    }
}

impl Selector<'_> {
    #[cold]
    pub(super) fn trace_root(&self, root: Value) {
        trace!(
            SELECTION,
            "ISEL: matching {}",
            rcc_ir::print_node(self.function, self.context.module, root)
        );
    }

    #[cold]
    pub(super) fn trace_step(
        &self,
        position: u16,
        step: Step,
        captures: &Captures,
        has_passed: bool,
    ) {
        let at = |capture: u8| captures[usize::from(capture)].0;
        let question = match step.check {
            Check::Among(capture, _) => format!("may v{} be one of the nodes below", at(capture)),
            Check::Node(capture, opcode) => {
                format!("is v{} a {opcode:?} that can be folded", at(capture))
            }
            Check::SharedNode(capture, opcode) => format!("is v{} a {opcode:?}", at(capture)),
            Check::Type(capture, ty) => format!("is v{} of type {ty}", at(capture)),
            Check::Constant(capture, bits) => format!("is v{} the constant {bits}", at(capture)),
            Check::Same(first, second) => {
                format!("are v{} and v{} the same", at(first), at(second))
            }
            Check::Feature(bit) => {
                let mut features = self.patterns.vendor.features.iter();
                let feature = features.find(|feature| feature.bit == 1 << bit);
                let name = feature.map_or("of this rule", |feature| feature.name);
                format!("is the feature {name} on")
            }
            Check::Guard(_) | Check::Accept(_) => {
                format!("does the guard of {} hold", self.first_origin(position))
            }
        };
        trace!(
            SELECTION,
            "  step {position}: {question}? {}",
            if has_passed { "yes" } else { "no" }
        );
    }

    /// The origin of the rule to which the steps from `position` lead if they all pass.
    fn first_origin(&self, position: u16) -> String {
        let rule = self.patterns.steps[usize::from(position)..]
            .iter()
            .find_map(|step| match step.check {
                Check::Accept(rule) => Some(&self.patterns.rules[usize::from(rule)]),
                _ => None,
            });
        self.patterns.origin(rule.expect("checks end in a rule"))
    }

    #[cold]
    pub(super) fn trace_choice(&self, rule: &Rule) {
        let mut choice = self.patterns.origin(rule);
        for action in self.patterns.actions_of(rule) {
            if let Action::Emit { opcode, .. } = action {
                choice.extend([" ", self.descriptions[usize::from(opcode.0)].name]);
            }
        }
        trace!(SELECTION, "  chose {choice}");
        tracing::info!(target: channel::PATTERNS, "{}", self.patterns.origin(rule));
    }
}
