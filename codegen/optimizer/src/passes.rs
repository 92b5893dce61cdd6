//! The passes of the optimiser, each a few steps that are run a fixed number of times.

use rcc_ir::{ControlFlow, Dominators, Function, Node, Opcode, Type};

use crate::duplicate::Duplicator;
use crate::inline::{self, Inliner};
use crate::loops::invariants::{self, Analysed};
use crate::loops::{Forest, idioms, unroll};
use crate::program::{Program, Summary};
use crate::renumber::renumber_blocks;
use crate::shortcuts::Shortcuts;
use crate::ssa::{SsaBuilder, Twin};
use crate::walk::{Extra, Walker};
use crate::{assembly_exits, dead_stores, hints, inference, library, tables, tail_calls};

/// How often a pass is repeated at most, if each run may open the way for the next.
const MAX_ROUNDS: usize = 3;
const MAX_REMOVED_BLOCKS: usize = 8;

/// The most nodes of a function whose exact size may decide whether it is inlined.
const MAX_POLISHED_NODES: usize = 150;

/// Each worker has its own for one module, which keeps its buffers between functions. The passes
/// that return a number give that of their changes.
#[derive(Default)]
pub struct Optimizer {
    flow: ControlFlow,
    dominators: Dominators,
    forest: Forest,
    /// Whether those three describe the function, which has not changed since `find_loops`.
    knows_loops: bool,
    shortcuts: Shortcuts,
    walker: Walker,
    ssa: SsaBuilder,
    inliner: Inliner,
    twins: Vec<Twin>,
}

/// The passes over one function alone.
impl Optimizer {
    /// Must run before any other pass.
    pub fn take_hints(&mut self, function: &mut Function) {
        hints::weigh_branches(function);
        hints::forget_assignments(function);
    }

    pub fn promote(&mut self, function: &mut Function) -> usize {
        self.knows_loops = false;
        let count = (self.ssa).run(function, &self.twins, &mut self.flow, &mut self.dominators);
        self.twins.clear();
        count
    }

    pub fn simplify(&mut self, function: &mut Function, program: &dyn Program) {
        self.walk(function, program, Extra::Nothing);
    }

    /// Promotes the slots whose addresses have so far been held in other slots.
    pub fn replace_aggregates(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        self.repeat(function, program, Self::promote)
    }
}

/// The passes that run on callees before their callers.
impl Optimizer {
    pub fn propagate_arguments(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        let count = inference::substitute_arguments(function, program);
        self.simplify_after(count, function, program)
    }

    /// A later round takes the calls whose callees or arguments an earlier one has made known.
    pub fn inline(
        &mut self,
        function: &mut Function,
        program: &dyn Program,
        optimizes: bool,
    ) -> usize {
        if !optimizes {
            return self.inliner.run(function, program, &mut self.flow, false);
        }
        let mut total = 0;
        for _ in 0..2 {
            inference::mark_calls(function, program);
            let count = self.inliner.run(function, program, &mut self.flow, true);
            if count == 0 {
                break;
            }
            total += count;
            self.simplify(function, program);
            self.replace_aggregates(function, program);
        }
        total
    }

    pub fn fold_library_calls(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        let count = library::simplify_calls(function, program, false);
        self.simplify_after(count, function, program)
    }

    pub fn thread_jumps(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        self.repeat(function, program, |this, function| {
            this.flow.compute_of(function);
            this.duplicate(function, program, |it| it.thread_jumps())
        })
    }

    /// Makes a small function as small as it will get, before callers weigh it. A large one loses
    /// nothing by waiting for the walks of the last round.
    pub fn polish(&mut self, function: &mut Function, program: &dyn Program) {
        if function.nodes.len() <= MAX_POLISHED_NODES {
            self.simplify(function, program);
        }
    }

    pub fn remove_dead_stores(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        self.flow.compute_order_of(function);
        let aliasing = self.walker.aliasing();
        aliasing.survey(function, &self.flow);
        let count = dead_stores::remove(function, program, &self.flow, aliasing);
        self.simplify_after(count, function, program)
    }

    pub fn remove_recursion(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        self.flow.compute_order_of(function);
        let count = tail_calls::remove_recursion(function, program, &self.flow);
        self.simplify_after(count, function, program)
    }

    /// What callers may know of the function. This must precede `settle_hints`.
    pub fn summarize(&mut self, function: &mut Function, program: &dyn Program) -> Summary {
        self.flow.compute_of(function);
        function.hints.is_acyclic = !self.flow.has_cycle();
        if !program.is_mentioned(function.symbol) {
            return Summary::default();
        }
        let parameters = &function.abi_values[function.signature.parameters.range()];
        Summary {
            parameters: parameters.iter().map(|it| it.ty).collect(),
            behaviour: inference::infer(function, program, &self.flow, self.walker.aliasing()),
            body: inline::summarize(function, program, &self.flow),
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
}

/// The passes over a function that will be compiled.
impl Optimizer {
    pub fn simplify_library_calls(
        &mut self,
        function: &mut Function,
        program: &dyn Program,
    ) -> usize {
        let count = library::simplify_calls(function, program, true);
        self.simplify_after(count, function, program)
    }

    pub fn make_tables(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        if function.cases.is_empty() {
            return 0;
        }
        self.flow.compute_order_of(function);
        let count = tables::make(function, program, &self.flow);
        self.simplify_after(count, function, program)
    }

    pub fn widen_variables(&mut self, function: &mut Function, program: &dyn Program) {
        let extends = |node: &Node| node.opcode == Opcode::SExt && node.ty == Type::I64;
        if !function.hints.is_acyclic && function.nodes.raw.iter().any(extends) {
            self.walk(function, program, Extra::WidenVariables);
        }
    }

    pub fn rotate_loops(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        if !self.find_loops(function) {
            return 0;
        }
        let count = self.duplicate(function, program, |it| it.rotate_loops());
        self.simplify_after(count, function, program)
    }

    /// It leaves aliases of the nodes that have moved, which the walk that forms selects removes.
    pub fn move_invariants(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        if !self.find_loops(function) {
            return 0;
        }
        let aliasing = self.walker.aliasing();
        aliasing.survey(function, &self.flow);
        let (flow, dominators, forest) = (&self.flow, &self.dominators, &self.forest);
        let plan = invariants::plan(Analysed {
            function,
            program,
            flow,
            dominators,
            forest,
            aliasing,
        });
        plan.apply(function);
        self.knows_loops = false;
        let (hoisted, promoted) = plan.counts();
        if promoted > 0 {
            self.promote(function);
        }
        hoisted + promoted
    }

    /// Selects come late, since they would hide the phis that jumps are threaded through.
    pub fn form_selects(&mut self, function: &mut Function, program: &dyn Program) {
        hints::drop_assumptions(function);
        self.walk(function, program, Extra::FormSelects);
    }

    pub fn replace_loops(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        if !self.find_loops(function) || self.forest.loops.raw.iter().all(|it| it.blocks.len() > 1)
        {
            return 0;
        }
        let aliasing = self.walker.aliasing();
        aliasing.survey(function, &self.flow);
        let count = idioms::replace(function, program, &self.forest, aliasing);
        self.simplify_after(count, function, program)
    }

    /// An array that a loop has indexed may now be promoted, and the loop around it be unrolled.
    pub fn unroll_wholly(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        let count = self.repeat(function, program, |this, function| {
            match this.find_loops(function) {
                true => unroll::wholly(function, program, &this.forest),
                false => 0,
            }
        });
        if count > 0 {
            self.replace_aggregates(function, program);
        }
        count
    }

    pub fn unroll_in_part(&mut self, function: &mut Function, program: &dyn Program) -> usize {
        if !self.find_loops(function) {
            return 0;
        }
        let count = unroll::in_part(function, program, &self.forest, &mut self.twins);
        if count > 0 {
            self.promote(function);
        }
        self.simplify_after(count, function, program)
    }

    pub fn mark_tail_calls(&mut self, function: &mut Function, program: &dyn Program) {
        tail_calls::mark(function, program);
    }

    /// Must run last.
    pub fn finish(&mut self, function: &mut Function) {
        self.knows_loops = false;
        hints::strip(function);
        renumber_blocks(function, &mut self.flow);
        assembly_exits::renumber(function);
    }
}

/// The steps that passes are made of.
impl Optimizer {
    fn analyse(&mut self, function: &Function) {
        self.flow.compute_of(function);
        self.dominators.compute(&self.flow);
    }

    /// Gives each loop a single entry, if it can. Returns whether there may be any loop.
    fn find_loops(&mut self, function: &mut Function) -> bool {
        if function.hints.is_acyclic || std::mem::replace(&mut self.knows_loops, true) {
            return !function.hints.is_acyclic;
        }
        self.analyse(function);
        self.forest.compute(function, &self.flow, &self.dominators);
        if self.forest.merge_entries(function) {
            self.analyse(function);
            self.forest.compute(function, &self.flow, &self.dominators);
        }
        true
    }

    fn walk(&mut self, function: &mut Function, program: &dyn Program, extra: Extra) {
        self.knows_loops = false;
        self.shortcuts.run(function);
        self.analyse(function);
        (self.walker).run(function, program, (&self.flow, &self.dominators), extra);
        hints::drop_unused_slots(function);
        // Each pass has tables as long as the list of blocks, most of which inlining leaves empty.
        let removed = function
            .blocks
            .raw
            .iter()
            .filter(|it| it.is_removed())
            .count();
        if removed > MAX_REMOVED_BLOCKS.max(function.blocks.len() / 2) {
            renumber_blocks(function, &mut self.flow);
        }
    }

    fn simplify_after(
        &mut self,
        changes: usize,
        function: &mut Function,
        program: &dyn Program,
    ) -> usize {
        if changes > 0 {
            self.simplify(function, program);
        }
        changes
    }

    /// Needs the control flow, and for rotation the dominators.
    fn duplicate(
        &mut self,
        function: &mut Function,
        program: &dyn Program,
        choose: fn(&mut Duplicator),
    ) -> usize {
        let mut duplicator = Duplicator::new(
            function,
            program,
            (&self.flow, &self.dominators),
            &mut self.twins,
        );
        choose(&mut duplicator);
        let count = duplicator.finish();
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
            if self.simplify_after(count, function, program) == 0 {
                break;
            }
            total += count;
        }
        total
    }
}
