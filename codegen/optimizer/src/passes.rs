//! The passes of the optimiser, each a few steps that are run a fixed number of times.

use rcc_ir::{ControlFlow, Dominators, Function};

use crate::duplicate::Duplicator;
use crate::inline::{self, Inliner};
use crate::program::{Program, Summary};
use crate::shortcuts::Shortcuts;
use crate::ssa::{SsaBuilder, Twin};
use crate::walk::{Extra, Walker};
use crate::{hints, tail_calls, unwinding};

/// How often a pass is repeated at most, if each run may open the way for the next.
const MAX_ROUNDS: usize = 3;

/// Each worker has its own, which keeps its buffers between functions. The passes that return a
/// number give that of their changes.
#[derive(Default)]
pub struct Optimizer {
    flow: ControlFlow,
    dominators: Dominators,
    shortcuts: Shortcuts,
    walker: Walker,
    ssa: SsaBuilder,
    inliner: Inliner,
    twins: Vec<Twin>,
}

impl Optimizer {
    /// Must run before any other pass.
    pub fn take_hints(&mut self, function: &mut Function) {
        hints::weigh_branches(function);
        hints::forget_assignments(function);
    }

    pub fn promote(&mut self, function: &mut Function) -> usize {
        let count = (self.ssa).run(function, &self.twins, &mut self.flow, &mut self.dominators);
        self.twins.clear();
        count
    }

    pub fn simplify(&mut self, function: &mut Function, program: &dyn Program) {
        self.walk(function, program, Extra::Nothing);
    }

    pub fn widen_variables(&mut self, function: &mut Function, program: &dyn Program) {
        self.analyse(function);
        if self.flow.has_cycle() {
            self.walk(function, program, Extra::WidenVariables);
        }
    }

    /// Selects come last, since they would hide the phis that jumps are threaded through.
    pub fn form_selects(&mut self, function: &mut Function, program: &dyn Program) {
        self.walk(function, program, Extra::FormSelects);
    }

    fn walk(&mut self, function: &mut Function, program: &dyn Program, extra: Extra) {
        self.shortcuts.run(function);
        self.analyse(function);
        (self.walker).run(function, program, (&self.flow, &self.dominators), extra);
        hints::drop_unused_slots(function);
    }

    fn analyse(&mut self, function: &Function) {
        self.flow.compute_of(function);
        self.dominators.compute(&self.flow);
    }

    /// Promotes the slots whose addresses have so far been held in other slots.
    pub fn replace_aggregates(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        self.repeat(function, program, Self::promote)
    }

    /// A later round takes the calls whose callees or arguments an earlier one has made known.
    pub fn inline(
        &mut self,
        function: &mut Function,
        program: &dyn Program,
        optimizes: bool,
    ) -> usize {
        if optimizes {
            unwinding::mark_calls(function, program);
        }
        let mut total = self
            .inliner
            .run(function, program, &mut self.flow, optimizes);
        if total > 0 && optimizes {
            self.clean_up(function, program);
            let count = self
                .inliner
                .run(function, program, &mut self.flow, optimizes);
            if count > 0 {
                self.clean_up(function, program);
            }
            total += count;
        }
        total
    }

    fn clean_up(&mut self, function: &mut Function, program: &dyn Program) {
        self.simplify(function, program);
        self.replace_aggregates(function, program);
    }

    pub fn thread_jumps(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        self.repeat(function, program, |this, function| {
            this.duplicate(function, |it| it.thread_jumps())
        })
    }

    pub fn rotate_loops(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        let count = self.duplicate(function, |it| it.rotate_loops());
        if count > 0 {
            self.simplify(function, program);
        }
        count
    }

    fn duplicate(&mut self, function: &mut Function, choose: fn(&mut Duplicator)) -> usize {
        self.analyse(function);
        let mut duplicator = Duplicator {
            function,
            flow: &self.flow,
            dominators: &self.dominators,
            twins: &mut self.twins,
            copies: 0,
        };
        choose(&mut duplicator);
        let count = duplicator.copies;
        if count > 0 {
            self.promote(function);
        }
        count
    }

    /// Runs `step` and simplifies, for as long as that changes something.
    fn repeat(
        &mut self,
        function: &mut Function,
        program: &dyn Program,
        step: impl Fn(&mut Self, &mut Function) -> usize,
    ) -> usize {
        let mut total = 0;
        for _ in 0..MAX_ROUNDS {
            let count = step(self, function);
            if count == 0 {
                break;
            }
            total += count;
            self.simplify(function, program);
        }
        total
    }

    /// What callers may know of the function. This must precede `settle_hints`.
    pub fn summarize(&mut self, function: &mut Function, program: &dyn Program) -> Summary {
        Summary {
            never_unwinds: unwinding::is_impossible(function, program),
            body: inline::summarize(function, program, &mut self.flow),
        }
    }

    /// Must run before the back end does.
    pub fn settle_hints(
        &mut self,
        function: &mut Function,
        program: &dyn Program,
        optimizes: bool,
    ) {
        if hints::settle(function, program) && optimizes {
            self.simplify(function, program);
        }
    }

    /// Must run last.
    pub fn renumber_blocks(&mut self, function: &mut Function) {
        crate::renumber::renumber_blocks(function, &mut self.flow);
    }

    pub fn mark_tail_calls(&mut self, function: &mut Function, program: &dyn Program) {
        tail_calls::mark(function, program.attributes(function.symbol));
    }
}
