//! The state that the passes of one worker share.

use rcc_ir::Function;

use super::Analyses;
use crate::analysis::Structure;
use crate::inspect::Graph;
use crate::machine::{MachineFunction, Virtual};
use crate::trace::is_traced;
use crate::{
    Context, Error, allocate, debug, frame, layout, lower, optimize, select, strength_reduction,
};

/// The machine function, and the buffers that each pass keeps between functions.
#[derive(Default)]
pub(super) struct Workspace {
    pub machine: MachineFunction,
    /// The coalescer's result as plain data. It is kept only where it may be shown or must outlast
    /// the analyses.
    pub joined: Vec<Vec<Virtual>>,
    pub graph: Option<Graph>,
    pub optimizer: rcc_optimizer::Optimizer,
    pub summary: rcc_optimizer::Summary,
    pub variables: debug::VariableFlow,
    pub tracker: debug::Tracker,
    pub redundant_values: debug::RedundantValues,
    pub slot_sharer: frame::SlotSharer,
    pub reducer: strength_reduction::StrengthReducer,
    pub legalization: lower::Legalization,
    /// Set whenever the passes start from IR.
    pub patterns: Option<&'static select::Patterns>,
    pub selection: select::Selection,
    pub direct: crate::direct::DirectSelection,
    pub frame: frame::FrameLowering,
    /// Set when the frame is laid out.
    pub stack_usage: Option<frame::StackUsage>,
    pub structure: Structure,
    pub hoister: optimize::Hoister,
    pub common: optimize::CommonSubexpressions,
    pub dead_code: optimize::DeadCode,
    pub sinker: optimize::Sinker,
    pub delayer: optimize::Delayer,
    pub load_delayer: optimize::LoadDelayer,
    pub wrapper: frame::ShrinkWrapper,
    pub editor: allocate::Editor,
    pub greedy: allocate::GreedyAllocator,
    pub quick: allocate::QuickAllocator,
    pub merger: layout::TailMerger,
    pub threader: layout::JumpThreader,
    pub placer: layout::Placer,
    pub compares: layout::RepeatedCompares,
    pub duplicator: layout::TailDuplicator,
    pub guarder: crate::guard::BranchGuarder,
}

impl Workspace {
    pub fn select(&mut self, function: &mut Function, context: &Context) -> Result<(), Error> {
        let patterns = self.patterns.expect("IR comes with its target's patterns");
        self.selection
            .run(function, &mut self.machine, patterns, context)
    }

    /// Leaves the machine function empty if the general passes must take the function.
    pub fn select_directly(&mut self, function: &mut Function, context: &Context) {
        let patterns = self.patterns.expect("IR comes with its target's patterns");
        self.direct
            .run(function, &mut self.machine, patterns, context);
    }

    /// Computes analyses from the code. `joined` stands in for a run of the coalescer.
    pub fn compute(&mut self, analyses: Analyses, context: &Context) -> Result<(), Error> {
        if analyses.contains(Analyses::STRUCTURE) {
            self.structure.describe(&self.machine);
        }
        if analyses.contains(Analyses::INTERVALS) {
            self.greedy
                .find_intervals(&self.machine, &self.structure, context);
        }
        if analyses.contains(Analyses::JOINS) {
            self.greedy
                .restore(&self.machine, &self.structure, &self.joined, context)?;
        }
        Ok(())
    }

    /// Whether `structure` is what a fresh analysis finds. No pass consults that of a single block
    /// after allocation, so block placement saves itself the work.
    pub fn has_true_structure(&self) -> bool {
        let mut fresh = Structure::default();
        fresh.describe(&self.machine);
        self.machine.layout.len() == 1
            || fresh.order() == self.structure.order()
                && fresh.frequencies.raw == self.structure.frequencies.raw
    }

    /// Runs a register allocator, and lets debug information follow values into their registers.
    pub fn allocate(
        &mut self,
        allocator: fn(&mut Self, &Context) -> Result<(), Error>,
        context: &Context,
    ) -> Result<(), Error> {
        self.tracker.number_values(&mut self.machine);
        allocator(self, context)?;
        self.tracker.note_definitions(&mut self.machine);
        Ok(())
    }

    pub fn allocate_greedily(&mut self, context: &Context) -> Result<(), Error> {
        self.greedy.allocate(
            &mut self.machine,
            &self.structure,
            &mut self.editor,
            context,
        )
    }

    pub fn lay_out_frame(&mut self, function: &Function, context: &Context) -> Result<(), Error> {
        self.tracker.note_moves(&mut self.machine, context.target);
        if self.machine.has_stack_registers {
            context.target.stackify(&mut self.machine);
        }
        self.stack_usage = Some(self.frame.run(&mut self.machine, function, context)?);
        Ok(())
    }

    pub fn allocate_quickly(&mut self, context: &Context) -> Result<(), Error> {
        // This allocator needs no intervals, but whoever asks for them is shown them.
        if is_traced!(INTERVALS) {
            self.compute(Analyses::STRUCTURE | Analyses::INTERVALS, context)?;
        }
        self.quick.run(&mut self.machine, &mut self.editor, context)
    }
}
