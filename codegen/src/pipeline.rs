//! The table of passes, and the loop that runs it.

use std::fmt::Write;
use std::time::{Duration, Instant};

use rcc_ir::Function;

use crate::analysis::Structure;
use crate::machine::{self, Form, MachineFunction};
use crate::{Context, Error, allocate, frame, layout, legalize, optimize, select};

/// When a pass runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Always,
    Optimizing,
    NotOptimizing,
}

/// What a pass leaves behind.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Ir,
    Machine(Form),
}

type Run = fn(&mut Workspace, &mut Function, &Context) -> Result<(), Error>;

struct Pass {
    name: &'static str,
    level: Level,
    stage: Stage,
    run: Run,
}

/// One row: `name, level, stage, |workspace, function, context| body`. The body may use `?`.
macro_rules! pass {
    ($name:literal, $level:ident, $stage:expr, |$work:pat_param, $function:pat_param, $context:pat_param| $body:expr) => {
        Pass {
            name: $name,
            level: Level::$level,
            stage: $stage,
            run: |$work, $function, $context| {
                $body;
                Ok(())
            },
        }
    };
}

const SSA: Stage = Stage::Machine(Form::Ssa);
const ALLOCATED: Stage = Stage::Machine(Form::Allocated);
const PLACED: Stage = Stage::Machine(Form::Placed);

#[rustfmt::skip]
const PASSES: &[Pass] = &[
    pass!("legalize", Always, Stage::Ir, |w, f, c| w.legalization.run(f, c)?),
    pass!("isel", Always, SSA, |w, f, c| w.selection.run(f, &mut w.machine, c)?),
    pass!("upgrade-forms", Always, SSA, |w, _, c| c.target.upgrade(&mut w.machine)),
    pass!("machine-loops", Optimizing, SSA, |w, _, _| w.structure.compute(&mut w.machine)),
    pass!("machinelicm", Optimizing, SSA, |w, _, c| w.hoister.run(&mut w.machine, &w.structure, c.target)),
    pass!("machine-cse", Optimizing, SSA, |w, _, _| w.common.run(&mut w.machine, &w.structure)),
    pass!("dead-mi-elimination", Optimizing, SSA, |w, _, _| w.dead_code.run(&mut w.machine, &w.structure)),
    pass!("machine-sink", Optimizing, SSA, |w, _, c| w.sinker.run(&mut w.machine, &mut w.structure, c.target)),
    pass!("delay-steps", Optimizing, SSA, |w, _, _| w.delayer.run(&mut w.machine, &w.structure)),
    pass!("phi-node-elimination", Optimizing, SSA, |w, _, _| allocate::prepare_phis(&mut w.machine, &w.structure)),
    pass!("liveintervals", Optimizing, SSA, |w, _, c| w.greedy.find_intervals(&w.machine, &w.structure, c)),
    pass!("register-coalescer", Optimizing, SSA, |w, _, c| w.greedy.coalesce(&w.machine, &w.structure, c)),
    pass!("greedy", Optimizing, SSA, |w, _, c| w.greedy.allocate(&mut w.machine, &w.structure, c)?),
    pass!("virtregrewriter", Optimizing, ALLOCATED, |w, _, c| w.greedy.rewrite(&mut w.machine, &w.structure, &mut w.editor, c)?),
    pass!("regallocfast", NotOptimizing, ALLOCATED, |w, _, c| w.quick.run(&mut w.machine, &mut w.editor, c)?),
    pass!("tail-merge", Optimizing, ALLOCATED, |w, _, c| w.merger.run(&mut w.machine, &w.structure, c.target)),
    pass!("branch-folder", Optimizing, ALLOCATED, |w, _, c| w.threader.run(&mut w.machine, c.target)),
    pass!("block-placement", Optimizing, ALLOCATED, |w, _, c| w.placer.run(&mut w.machine, &mut w.structure, c)),
    pass!("tailduplication", Optimizing, ALLOCATED, |w, _, c| w.duplicator.run(&mut w.machine, &w.structure, c)),
    pass!("fall-through", Always, PLACED, |w, _, c| layout::fall_through(&mut w.machine, c.target)),
    pass!("prepare-exits", Always, PLACED, |w, f, c| c.target.prepare_exits(&mut w.machine, c.convention(&f.signature)?)),
    pass!("prologepilog", Always, PLACED, |w, _, c| w.frame.run(&mut w.machine, c)?),
    pass!("peephole", Optimizing, PLACED, |w, _, c| c.target.polish(&mut w.machine)),
];

/// The machine function, and the buffers that each pass keeps between functions.
#[derive(Default)]
struct Workspace {
    machine: MachineFunction,
    legalization: legalize::Legalization,
    selection: select::Selection,
    frame: frame::FrameLowering,
    /// Describes `machine` from `machine-loops` until allocation, and again after `block-placement`.
    structure: Structure,
    hoister: optimize::Hoister,
    common: optimize::CommonSubexpressions,
    dead_code: optimize::DeadCode,
    sinker: optimize::Sinker,
    delayer: optimize::Delayer,
    editor: allocate::Editor,
    greedy: allocate::GreedyAllocator,
    quick: allocate::QuickAllocator,
    merger: layout::TailMerger,
    threader: layout::JumpThreader,
    placer: layout::Placer,
    duplicator: layout::TailDuplicator,
}

/// Compiles one function at a time. Each worker has its own.
#[derive(Default)]
pub struct Compiler {
    workspace: Workspace,
    dumps: String,
    /// By position in the table; `None` for a pass that was never timed.
    times: Vec<Option<Duration>>,
}

impl Compiler {
    /// Turns verified IR into finished machine code. The passes rewrite `function` on the way.
    pub fn compile(&mut self, function: &mut Function, context: &Context) -> Result<&MachineFunction, Error> {
        self.workspace.machine.clear();
        self.run_passes(|_| true, function, context)?;
        Ok(&self.workspace.machine)
    }

    /// What `Options::print_after_all` has printed since the last call.
    pub fn take_dumps(&mut self) -> String {
        std::mem::take(&mut self.dumps)
    }

    /// The time that each pass has taken so far under `Options::time_passes`, in the order of the passes.
    pub fn timings(&self) -> impl Iterator<Item = (&'static str, Duration)> {
        PASSES.iter().zip(&self.times).filter_map(|(pass, time)| Some((pass.name, (*time)?)))
    }

    fn run_passes(
        &mut self,
        is_wanted: impl Fn(&Pass) -> bool,
        function: &mut Function,
        context: &Context,
    ) -> Result<(), Error> {
        let options = context.options;
        let skipped = if context.optimize() { Level::NotOptimizing } else { Level::Optimizing };
        let mut stage = Stage::Ir;
        for (position, pass) in PASSES.iter().enumerate() {
            if pass.level == skipped || !is_wanted(pass) {
                continue;
            }
            let allocates = pass.stage == ALLOCATED && stage != ALLOCATED;
            let original = (options.verify_machine_code && allocates).then(|| self.workspace.machine.clone());
            let start = options.time_passes.then(Instant::now);
            (pass.run)(&mut self.workspace, function, context)?;
            if let Some(start) = start {
                self.times.resize(PASSES.len(), None);
                *self.times[position].get_or_insert_default() += start.elapsed();
            }
            stage = pass.stage;
            if options.print_after_all {
                self.dump(pass, function, context);
            }
            if options.verify_machine_code {
                self.verify(stage, original.as_ref(), context)
                    .map_err(|fault| Error(format!("bad machine code after {}: {fault}", pass.name)))?;
            }
        }
        Ok(())
    }

    fn dump(&mut self, pass: &Pass, function: &Function, context: &Context) {
        let text = match pass.stage {
            Stage::Ir => rcc_ir::print(function, context.module),
            Stage::Machine(_) => machine::print(&self.workspace.machine, context),
        };
        let _ = writeln!(self.dumps, "# *** IR Dump After {} ***\n{text}", pass.name);
    }

    /// `original` is the function as it was before this pass, if the pass allocated its registers.
    fn verify(&self, stage: Stage, original: Option<&MachineFunction>, context: &Context) -> Result<(), String> {
        let Stage::Machine(form) = stage else { return Ok(()) };
        let Workspace { machine, editor, .. } = &self.workspace;
        machine::verify(machine, form, context)?;
        original.map_or(Ok(()), |original| allocate::check(original, machine, editor, context))
    }
}

#[cfg(test)]
mod tests;
