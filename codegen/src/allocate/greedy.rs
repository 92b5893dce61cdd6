//! The optimising allocator, as the passes that the pipeline runs: live intervals, coalescing, and
//! then assignment and rewriting.

mod assign;
mod make_room;
mod queue;

use self::assign::Assigner;
pub(super) use self::assign::SAVE_COST;
use super::bundles::{Bundles, Problem};
use super::coalesce::Coalescer;
use super::editor::Editor;
use super::rewrite::Rewriter;
use crate::analysis::{Intervals, Structure};
use crate::inspect::list_intervals;
use crate::machine::{MachineFunction, Virtual};
use crate::trace::trace;
use crate::{Context, Error};

/// The methods of the allocator are passes. They must run in order, with no change to the code in
/// between.
#[derive(Default)]
pub struct GreedyAllocator {
    pub(super) intervals: Intervals,
    coalescer: Coalescer,
    assigner: Assigner,
    rewriter: Rewriter,
}

impl GreedyAllocator {
    pub fn find_intervals(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        context: &Context,
    ) {
        self.intervals
            .compute(function, structure, context.target.descriptions());
        self.trace_intervals("before coalescing", function, structure, context);
    }

    pub fn coalesce(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        context: &Context,
    ) {
        self.coalescer.run(
            function,
            structure,
            &mut self.intervals,
            context.target.descriptions(),
        );
        self.trace_intervals("after coalescing", function, structure, context);
    }

    fn trace_intervals(
        &self,
        moment: &str,
        function: &MachineFunction,
        structure: &Structure,
        context: &Context,
    ) {
        trace!(
            INTERVALS,
            "{}",
            list_intervals(moment, function, structure, &self.intervals, context)
        );
    }

    /// Lists the registers of each variable that has several, with its leader first.
    pub fn joined(&self) -> Vec<Vec<Virtual>> {
        self.coalescer.joined()
    }

    /// Takes the place of the two passes before `allocate`, given what `joined` said after them.
    pub fn restore(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        joined: &[Vec<Virtual>],
        context: &Context,
    ) -> Result<(), Error> {
        self.find_intervals(function, structure, context);
        let descriptions = context.target.descriptions();
        let outcome = self.coalescer.restore(
            function,
            structure,
            &mut self.intervals,
            joined,
            descriptions,
        );
        if outcome.is_ok() || !self.intervals.is_crowded {
            return outcome;
        }
        // A file may list any joins that exact intervals allow.
        self.intervals
            .compute_exactly(function, structure, descriptions);
        self.coalescer.restore(
            function,
            structure,
            &mut self.intervals,
            joined,
            descriptions,
        )
    }

    /// Decides where each variable is at each point, and then rewrites the code.
    pub fn allocate(
        &mut self,
        function: &mut MachineFunction,
        structure: &Structure,
        editor: &mut Editor,
        context: &Context,
    ) -> Result<(), Error> {
        let problem = Problem::new(
            function,
            structure,
            &self.intervals,
            &self.coalescer,
            context,
        );
        self.assigner.run(function, &problem)?;
        trace!(ASSIGNMENT, "{}", self.register_map(function, context));
        editor.begin(context);
        self.rewriter
            .run(function, &self.assigner.bundles, &problem, editor)
    }

    pub(super) fn bundles(&self) -> &Bundles {
        &self.assigner.bundles
    }
}
