//! The table of passes.

mod plan;
mod run;

use std::fmt;

use rcc_ir::Function;

use crate::analysis::Structure;
use crate::inspect::Graph;
use crate::machine::{Form, MachineFunction, Virtual};
use crate::trace::is_traced;
use crate::{Context, Error, allocate, debug, frame, layout, legalize, optimize, reduce, select};

pub use plan::{PassId, Plan, list_passes};
pub use run::Compiler;

/// When a pass runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Always,
    /// Only at `-O0`.
    Quick,
    Optimizing,
    /// When optimising, unless it is disabled.
    Optional,
    /// Only when it is chosen. It changes nothing.
    OnRequest,
}

impl Level {
    fn runs(self, is_optimizing: bool) -> bool {
        match self {
            Self::Always => true,
            Self::Quick => !is_optimizing,
            Self::Optimizing | Self::Optional => is_optimizing,
            Self::OnRequest => false,
        }
    }
}

/// What a pass leaves behind.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Ir,
    Machine(Form),
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Ir => "LLVM IR",
            Self::Machine(Form::Ssa) => "machine IR in SSA form",
            Self::Machine(Form::Allocated) => "allocated machine IR",
            Self::Machine(Form::Placed) => "machine IR with placed blocks",
            Self::Machine(Form::Framed) => "machine IR with its frame",
        })
    }
}

/// The analyses that a pass expects to find. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Needs {
    Structure,
    Intervals,
    Joins,
}

struct Pass {
    name: &'static str,
    summary: &'static str,
    level: Level,
    stage: Stage,
    run: fn(&mut Workspace, &mut Function, &Context) -> Result<(), Error>,
}

impl Pass {
    fn needs(&self) -> Needs {
        match self.name {
            "register-coalescer" => Needs::Intervals,
            "greedy" => Needs::Joins,
            _ => Needs::Structure,
        }
    }

    fn leaves_joins(&self) -> bool {
        self.needs() == Needs::Intervals
    }
}

/// Each row is a line for `-list-passes`, and `name, level, stage, |workspace, function, context|
/// body;`. The body may use `?`.
macro_rules! passes {
    ($(
        #[doc = $summary:literal]
        $name:literal, $level:ident, $stage:expr, |$work:pat_param, $function:pat_param, $context:pat_param| $body:expr;
    )*) => {
        &[$(Pass {
            name: $name,
            summary: $summary,
            level: Level::$level,
            stage: $stage,
            run: |$work, $function, $context| {
                $body;
                Ok(())
            },
        }),*]
    };
}

const SSA: Stage = Stage::Machine(Form::Ssa);
const ALLOCATED: Stage = Stage::Machine(Form::Allocated);
const PLACED: Stage = Stage::Machine(Form::Placed);
const FINISHED: Stage = Stage::Machine(Form::Framed);

/// The names are public: a pass that goes leaves its name among the `ALIASES`. All that one pass
/// tells another must be in the function, or follow from it, since a run may stop between any two.
const PASSES: &[Pass] = passes! {
    /// Finds where each debug record is in force
    "debug-variables", Always, Stage::Ir, |w, f, c| w.variables.run(f, c);
    /// Lets locals whose lifetimes never meet share memory
    "stack-coloring", Optional, Stage::Ir, |w, f, _| w.slot_sharer.run(f);
    /// Gives the addresses of innermost loops the cheapest variables to step, and counts trips down
    "loop-reduce", Optional, Stage::Ir, |w, f, c| w.reducer.run(f, c);
    /// Makes types, operations, calls and switches legal, and combines nodes
    "legalize", Always, Stage::Ir, |w, f, c| w.legalization.run(f, c)?;
    /// Selects instructions by patterns
    "isel", Always, SSA, |w, f, c| w.select(f, c)?;
    /// Replaces instructions by the forms that the features offer, such as those of AVX
    "upgrade-forms", Always, SSA, |w, _, c| c.target.upgrade(&mut w.machine);
    /// Finds dominators, loops and block frequencies
    "machine-loops", Optimizing, SSA, |w, _, _| w.structure.compute(&mut w.machine);
    /// Hoists instructions out of loops
    "machinelicm", Optional, SSA, |w, _, c| w.hoister.run(&mut w.machine, &w.structure, c.target);
    /// Merges equal instructions
    "machine-cse", Optional, SSA, |w, _, _| w.common.run(&mut w.machine, &w.structure);
    /// Deletes unused instructions and phis
    "dead-mi-elimination", Optional, SSA, |w, _, _| w.dead_code.run(&mut w.machine, &w.structure);
    /// Moves instructions to colder blocks, splitting critical edges where that pays
    "machine-sink", Optional, SSA, |w, _, c| w.sinker.run(&mut w.machine, &mut w.structure, c);
    /// Moves a loop variable's step behind the last use of its old value
    "delay-steps", Optional, SSA, |w, _, _| w.delayer.run(&mut w.machine, &w.structure);
    /// Gives new registers to the values that cross the likely place of the prologue
    "isolate-early-exits", Optional, SSA, |w, _, c| w.wrapper.isolate(&mut w.machine, &w.structure, c);
    /// Isolates the phis of edges that cannot be split; the others stay until they become moves
    "phi-node-elimination", Optimizing, SSA, |w, _, _| allocate::prepare_phis(&mut w.machine, &w.structure);
    /// Finds live intervals and their value numbers
    "liveintervals", Optimizing, SSA, |w, _, c| w.greedy.find_intervals(&w.machine, &w.structure, c);
    /// Joins the intervals that copies, phis and tied operands connect, hottest first
    "register-coalescer", Optional, SSA, |w, _, c| w.greedy.coalesce(&w.machine, &w.structure, c);
    /// Allocates registers with eviction, splitting and rematerialisation, and inserts the moves
    "greedy", Optimizing, ALLOCATED, |w, _, c| w.allocate(|w| w.greedy.allocate(&mut w.machine, &w.structure, &mut w.editor, c))?;
    /// Allocates registers in one backward walk of each block
    "regallocfast", Quick, ALLOCATED, |w, _, c| w.allocate(|w| w.allocate_quickly(c))?;
    /// Forgets the values of debug records that are never in force
    "removeredundantdebugvalues", Optional, ALLOCATED, |w, _, _| w.redundant_values.run(&mut w.machine);
    /// Lets blocks share equal endings; those that run often only long ones
    "tail-merge", Optional, ALLOCATED, |w, _, c| w.merger.run(&mut w.machine, c);
    /// Threads jumps through empty blocks
    "branch-folder", Optional, ALLOCATED, |w, _, c| w.threader.run(&mut w.machine, c.target);
    /// Moves the prologue past early exits that need no frame
    "shrink-wrap", Optional, ALLOCATED, |w, _, c| w.wrapper.run(&mut w.machine, &mut w.structure, c);
    /// Orders the blocks, and aligns hot loops
    "block-placement", Optional, ALLOCATED, |w, _, c| w.placer.run(&mut w.machine, &mut w.structure, c);
    /// Copies short blocks into those that jump to them
    "tailduplication", Optional, ALLOCATED, |w, _, c| w.duplicator.run(&mut w.machine, &w.structure, c);
    /// Drops jumps to the next block
    "fall-through", Always, PLACED, |w, _, c| layout::fall_through(&mut w.machine, c.target);
    /// Adds what must precede calls and returns, such as vzeroupper
    "prepare-exits", Always, PLACED, |w, f, c| c.target.prepare_exits(&mut w.machine, c.convention(&f.signature)?);
    /// Lays out the frame, and describes it for unwinding
    "prologepilog", Always, FINISHED, |w, f, c| w.lay_out_frame(f, c)?;
    /// Makes the target's own rewrites of finished code
    "peephole", Optional, FINISHED, |w, _, c| c.target.polish(&mut w.machine, c.attributes);
    /// Removes compares whose outcome is still in the flags
    "repeated-compares", Optional, FINISHED, |w, _, _| w.compares.run(&mut w.machine);
    /// Works around the faults of processors that the features name
    "errata", Always, FINISHED, |w, _, c| c.target.work_around_errata(&mut w.machine);
    /// Does nothing, so that machine IR is only read and written
    "none", OnRequest, FINISHED, |_, _, _| {};
    /// Writes the control-flow graph for Graphviz
    "dot-machine-cfg", OnRequest, FINISHED, |w, _, c| w.graph = Some(Graph::of(&w.machine, c));
};

/// Names of llc's passes, each with the pass that does its work here.
const ALIASES: &[(&str, &str)] = &[
    ("x86-isel", "isel"),
    ("aarch64-isel", "isel"),
    ("finalize-isel", "isel"),
    ("early-machinelicm", "machinelicm"),
    ("slotindexes", "liveintervals"),
    ("virtregrewriter", "greedy"),
    ("prolog-epilog", "prologepilog"),
];

/// The machine function, and the buffers that each pass keeps between functions.
#[derive(Default)]
struct Workspace {
    machine: MachineFunction,
    /// The coalescer's result as plain data. It is kept only where it may be shown or must outlast
    /// the analyses.
    joined: Vec<Vec<Virtual>>,
    graph: Option<Graph>,
    variables: debug::VariableFlow,
    tracker: debug::Tracker,
    redundant_values: debug::RedundantValues,
    slot_sharer: frame::SlotSharer,
    reducer: reduce::StrengthReducer,
    legalization: legalize::Legalization,
    /// Set whenever the passes start from IR.
    patterns: Option<&'static select::Patterns>,
    selection: select::Selection,
    frame: frame::FrameLowering,
    /// Set when the frame is laid out.
    stack_usage: Option<frame::StackUsage>,
    /// Describes `machine` from `machine-loops` until allocation, and again after
    /// `block-placement`.
    structure: Structure,
    hoister: optimize::Hoister,
    common: optimize::CommonSubexpressions,
    dead_code: optimize::DeadCode,
    sinker: optimize::Sinker,
    delayer: optimize::Delayer,
    wrapper: frame::ShrinkWrapper,
    editor: allocate::Editor,
    greedy: allocate::GreedyAllocator,
    quick: allocate::QuickAllocator,
    merger: layout::TailMerger,
    threader: layout::JumpThreader,
    placer: layout::Placer,
    compares: layout::RepeatedCompares,
    duplicator: layout::TailDuplicator,
}

impl Workspace {
    fn select(&mut self, function: &mut Function, context: &Context) -> Result<(), Error> {
        let patterns = self.patterns.expect("IR comes with its target's patterns");
        self.selection
            .run(function, &mut self.machine, patterns, context)
    }

    fn allocate(
        &mut self,
        allocator: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.tracker.number_values(&mut self.machine);
        allocator(self).map(|()| self.tracker.note_definitions(&mut self.machine))
    }

    fn lay_out_frame(&mut self, function: &Function, context: &Context) -> Result<(), Error> {
        self.tracker.note_moves(&mut self.machine, context.target);
        self.stack_usage = Some(self.frame.run(&mut self.machine, function, context)?);
        Ok(())
    }

    fn allocate_quickly(&mut self, context: &Context) -> Result<(), Error> {
        // This allocator needs no intervals, but whoever asks for them is shown them.
        if is_traced!(INTERVALS) {
            self.structure.describe(&self.machine);
            self.greedy
                .find_intervals(&self.machine, &self.structure, context);
        }
        self.quick.run(&mut self.machine, &mut self.editor, context)
    }
}

#[cfg(test)]
mod tests;
