//! Loop strength reduction: gives the addresses of an innermost loop the cheapest variables to
//! step.
//!
//! ```text
//! for i in 0..n { a[3 * i] = 0 }  =>  p = a; for left in n..0 { *p = 0; p += 3 }
//! ```
//!
//! 1. `recurrences.rs` finds the integers that change by the same amount on each trip.
//! 2. `plan.rs` tries a few ways of serving the loop's accesses and its exit test, and `cost.rs`
//!    compares them with the code as it is.
//! 3. `rewrite.rs` carries out the best. Only operands change, so every old node keeps its value,
//!    and those that are no longer needed die later.
//!
//! Loops are bounded in blocks and in recurrences, so the work is linear.

mod cost;
mod loops;
mod plan;
mod recurrences;
mod rewrite;
mod sum;

use rcc_ir::{Builder, ControlFlow, Editor, Function, UseCounts};

use self::loops::Loop;
use self::recurrences::Recurrences;
use crate::Context;

#[derive(Default)]
pub struct StrengthReducer {
    flow: ControlFlow,
    /// The uses as they were before the pass.
    uses: UseCounts,
    recurrences: Recurrences,
    editor: Editor,
}

impl StrengthReducer {
    pub fn run(&mut self, function: &mut Function, context: &Context) {
        let goes_back = |block| {
            let mut edges = function.successors(block).iter();
            edges.any(|edge| edge.target <= block)
        };
        if !function.blocks.indices().any(goes_back) {
            return;
        }
        self.flow.compute_of(function);
        self.uses.clear();
        self.editor.edit(function, |editor| {
            for &header in self.flow.reverse_postorder() {
                let function = editor.function();
                if let Some(found) = Loop::headed_by(header, function, &self.flow)
                    && self.recurrences.find(function, &found)
                    && let uses = self.uses.ensure(function)
                    && let Some(plan) = plan::choose(function, &self.recurrences, uses, context)
                {
                    rewrite::apply(editor, &found, &self.recurrences, &plan);
                }
            }
        });
    }
}
