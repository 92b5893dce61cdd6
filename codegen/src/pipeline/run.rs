//! The loop that runs the passes, and gives each its timing, statistics, dumps and verification.
//!
//! The loop knows which analyses are valid, from what each pass declares. In an ordinary run a pass
//! finds all that it needs. Where saved machine IR, or passes that are chosen or disabled, break
//! the order, the missing analyses are computed from the code, and must lead to the same result.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use rcc_ir::{Function, Phase, Verifier};
use tracing::info;

use super::{ALLOCATED, Analyses, FINISHED, IR, LEGAL, PassId, Plan, Round, Stage, Workspace};
use crate::direct::Library;
use crate::inspect::{Census, Graph, History};
use crate::machine::{Form, MachineFunction};
use crate::machine_text::{self, Names, Progress, SyntaxError};
use crate::select;
use crate::select::Patterns;
use crate::trace::{channel, is_traced};
use crate::verify::verify;
use crate::{Context, Error, allocate};

/// Compiles one function at a time. Each worker has its own.
#[derive(Default)]
pub struct Compiler {
    pub(super) workspace: Workspace,
    pub(super) stage: Stage,
    /// The analyses that describe the code as it stands.
    pub(super) valid: Analyses,
    times: Vec<(&'static str, Range<Instant>)>,
    history: History,
    /// The pass that is running.
    current: Option<PassId>,
}

impl Compiler {
    /// The compilers of one module should share a library, so that each template is made once.
    pub fn share(&mut self, library: &Arc<Library>) {
        // All threads would contend for the count of references.
        if !Arc::ptr_eq(&self.workspace.direct.library, library) {
            self.workspace.direct.library = library.clone();
        }
    }

    /// Runs one round of the optimiser on verified IR.
    pub fn optimize(
        &mut self,
        function: &mut Function,
        round: Round,
        plan: &Plan,
        context: &Context,
    ) -> Result<(), Error> {
        self.stage = IR;
        let optimizes = context.optimize();
        if plan.records_history && round == Round::Alone {
            self.history.add_ir("source", function, context);
        }
        let passes = PassId::all().filter(|id| id.pass().level.runs_in(round, optimizes));
        let is_permitted = |id: &PassId| {
            context
                .program()
                .begins(id.name(), !id.pass().level.runs_in(round, false))
        };
        self.run_all(passes.filter(is_permitted), function, plan, context)
    }

    /// What the last bottom-up round has left for the function's callers.
    pub fn take_summary(&mut self) -> rcc_optimizer::Summary {
        std::mem::take(&mut self.workspace.summary)
    }

    /// Runs the plan on verified IR. The passes rewrite `function` on the way.
    pub fn compile(
        &mut self,
        function: &mut Function,
        patterns: &'static Patterns,
        plan: &Plan,
        context: &Context,
    ) -> Result<(), Error> {
        self.workspace.patterns = Some(patterns);
        self.workspace.machine.clear();
        self.stage = IR;
        self.valid = Analyses::empty();
        if plan.records_history {
            self.history = History::default();
            self.history.add_ir("input", function, context);
        }
        self.run_from(PassId::default(), function, plan, context)?;
        self.finish(function, plan, context)
    }

    /// Takes saved machine IR for the code of `function`.
    pub fn load(
        &mut self,
        saved: &[u8],
        function: &mut Function,
        context: &Context,
        names: &Names,
    ) -> Result<(), SyntaxError> {
        let Progress { form, joined } =
            machine_text::parse(saved, function, &mut self.workspace.machine, context, names)?;
        self.stage = Stage::Machine(form);
        self.valid = Analyses::empty();
        self.workspace.joined = joined;
        Ok(())
    }

    /// Runs the plan on what `load` took.
    pub fn resume(
        &mut self,
        function: &mut Function,
        plan: &Plan,
        context: &Context,
    ) -> Result<(), Error> {
        if plan.records_history {
            self.history = History::default();
            self.history.add_machine(
                "input",
                &self.workspace.machine,
                &self.workspace.joined,
                context,
            );
        }
        if plan.chosen.is_empty() {
            let first_to_fit = || {
                PassId::all()
                    .find(|id| id.input() == Some(self.stage))
                    .unwrap_or(PassId::END)
            };
            self.run_from(
                plan.start.unwrap_or_else(first_to_fit),
                function,
                plan,
                context,
            )?;
        }
        self.finish(function, plan, context)
    }

    /// The code for emission.
    pub fn finished(&self) -> Result<&MachineFunction, Error> {
        self.require(FINISHED, "emission")
            .map(|()| &self.workspace.machine)
    }

    /// The machine IR as it stands, for `load`.
    pub fn save(&self, context: &Context) -> String {
        let Stage::Machine(form) = self.stage else {
            unreachable!("plans stop only after selection")
        };
        machine_text::print(
            &self.workspace.machine,
            &Progress {
                form,
                joined: self.workspace.joined.clone(),
            },
            context,
        )
    }

    /// The stack usage of the function whose frame has been laid out since the last call.
    pub fn take_stack_usage(&mut self) -> Option<crate::frame::StackUsage> {
        self.workspace.stack_usage.take()
    }

    /// Where a location of the last function lies in its source.
    pub fn source_of(&self, location: rcc_ir::Location) -> Option<&rcc_ir::SourceLocation> {
        self.workspace.machine.debug.position(location)
    }

    /// What the plan has drawn since the last call.
    pub fn take_graph(&mut self) -> Option<Graph> {
        self.workspace.graph.take()
    }

    /// What the plan has recorded of the last function.
    pub fn take_history(&mut self) -> History {
        std::mem::take(&mut self.history)
    }

    /// The name of the pass that a panic has interrupted.
    pub fn interrupted_pass(&self) -> Option<&'static str> {
        self.current.map(PassId::name)
    }

    /// When each pass ran since the last call, under `Options::time_passes`.
    pub fn take_times(&mut self) -> impl Iterator<Item = (&'static str, Range<Instant>)> {
        self.times.drain(..)
    }

    pub(super) fn run_from(
        &mut self,
        first: PassId,
        function: &mut Function,
        plan: &Plan,
        context: &Context,
    ) -> Result<(), Error> {
        self.run_all(plan.sequence(first, context), function, plan, context)
    }

    fn run_all(
        &mut self,
        passes: impl Iterator<Item = PassId>,
        function: &mut Function,
        plan: &Plan,
        context: &Context,
    ) -> Result<(), Error> {
        let is_watched = context.options.verify_machine_code
            || context.options.time_passes
            || !plan.is_plain()
            || Census::is_wanted();
        for id in passes {
            if self.skips(id, plan, context) {
                continue;
            }
            if !is_watched {
                self.prepare(id, context)?;
                self.run(id, function, context)?;
            } else if !plan.disabled.contains(&id) {
                self.run_watched(id, function, plan, context)?;
            }
        }
        Ok(())
    }

    fn finish(
        &mut self,
        function: &mut Function,
        plan: &Plan,
        context: &Context,
    ) -> Result<(), Error> {
        for &id in &plan.chosen {
            if !self.skips(id, plan, context) {
                self.run_watched(id, function, plan, context)?;
            }
        }
        if plan.draws_graphs {
            self.workspace.graph = Some(Graph::of(&self.workspace.machine, context));
        }
        Ok(())
    }

    /// The shortcut is left out if somebody wants to see the passes that it bypasses, and those are
    /// left out once it has been taken.
    #[inline]
    fn skips(&self, id: PassId, plan: &Plan, context: &Context) -> bool {
        if id.is_shortcut() {
            return context.options.optimize
                || plan.prints_only_long_way()
                || Census::is_wanted()
                || select::is_traced()
                || is_traced!(INTERVALS);
        }
        self.stage == ALLOCATED && id.is_bypassed() && !context.options.optimize
    }

    /// Computes the analyses that a pass needs and that are not valid.
    #[inline]
    fn prepare(&mut self, id: PassId, context: &Context) -> Result<(), Error> {
        let missing = id.pass().needs - self.valid;
        if !missing.is_empty() {
            self.workspace.compute(missing, context)?;
            self.valid |= missing;
        }
        Ok(())
    }

    #[inline]
    fn run(&mut self, id: PassId, function: &mut Function, context: &Context) -> Result<(), Error> {
        let pass = id.pass();
        self.current = Some(id);
        let outcome = (pass.run)(&mut self.workspace, function, context);
        self.current = None;
        let is_cut_short = id.is_shortcut() && !self.workspace.machine.layout.is_empty();
        self.stage = if is_cut_short { ALLOCATED } else { pass.stage };
        self.valid = pass.valid_after(self.valid);
        outcome
    }

    #[cold]
    fn run_watched(
        &mut self,
        id: PassId,
        function: &mut Function,
        plan: &Plan,
        context: &Context,
    ) -> Result<(), Error> {
        let options = context.options;
        let before = self.stage;
        let Some(input) = id.input() else {
            return (id.pass().run)(&mut self.workspace, function, context);
        };
        self.require(input, id.name())?;
        self.prepare(id, context)?;
        if plan.print_before.contains(&id) {
            self.dump("Before", id, function, plan, context);
        }
        let allocates = id.pass().stage == ALLOCATED && before != ALLOCATED;
        let is_compared = options.verify_machine_code || plan.records_history;
        let original = (allocates && is_compared).then(|| self.workspace.machine.clone());
        let census = Census::is_wanted().then(|| Census::of(&self.workspace.machine));

        let start = Instant::now();
        self.run(id, function, context)?;
        self.times.extend(
            options
                .time_passes
                .then(|| (id.name(), start..Instant::now())),
        );

        self.workspace.joined = if self.valid.contains(Analyses::JOINS) {
            self.workspace.greedy.joined()
        } else {
            Vec::new()
        };
        if let Some(census) = census {
            census.report_changes(id.name(), &self.workspace.machine);
        }
        if plan.print_after.contains(&id) {
            self.dump("After", id, function, plan, context);
        }
        if plan.records_history {
            self.record(id, original.as_ref(), function, context);
        }
        if options.verify_machine_code {
            self.verify(id, original.as_ref(), function, context)?;
        }
        Ok(())
    }

    fn require(&self, stage: Stage, user: &str) -> Result<(), Error> {
        if self.stage == stage {
            return Ok(());
        }
        Err(Error(format!(
            "{user} needs {stage}, but here is {}",
            self.stage
        )))
    }

    fn dump(&self, moment: &str, id: PassId, function: &Function, plan: &Plan, context: &Context) {
        if plan.shows(&context.module.symbols[function.symbol].name) {
            let text = if self.stage.is_ir() {
                rcc_ir::print(function, context.module)
            } else {
                self.save(context)
            };
            info!(target: channel::DUMPS, "# *** IR Dump {moment} {} ***\n{text}", id.name());
        }
    }

    /// `original` is the function as it was before this pass, if the pass allocated its registers.
    fn record(
        &mut self,
        id: PassId,
        original: Option<&MachineFunction>,
        function: &Function,
        context: &Context,
    ) {
        let Workspace {
            machine,
            greedy,
            selection,
            joined,
            ..
        } = &self.workspace;
        if self.stage.is_ir() {
            return self.history.add_ir(id.name(), function, context);
        }
        if id.input() == Some(LEGAL) {
            self.history.link_values(selection.registers());
        }
        if let Some(original) = original {
            let register_map = (id.pass().needs.contains(Analyses::JOINS))
                .then(|| greedy.register_map(original, context));
            self.history
                .note_allocation(original, machine, register_map, context);
        }
        self.history
            .add_machine(id.name(), machine, joined, context);
    }

    /// Checks what a pass has left. `original` is as for `record`.
    fn verify(
        &self,
        id: PassId,
        original: Option<&MachineFunction>,
        function: &Function,
        context: &Context,
    ) -> Result<(), Error> {
        let (subject, verdict) = match self.stage {
            Stage::Ir(phase) => ("IR", verify_ir(phase, function, context)),
            Stage::Machine(form) => ("machine code", self.verify_machine(form, original, context)),
        };
        verdict.map_err(|fault| Error(format!("bad {subject} after {}: {fault}", id.name())))
    }

    fn verify_machine(
        &self,
        form: Form,
        original: Option<&MachineFunction>,
        context: &Context,
    ) -> Result<(), String> {
        let machine = &self.workspace.machine;
        verify(machine, form, context).map_err(|fault| fault.describe(machine, context))?;
        if self.valid.contains(Analyses::STRUCTURE) && !self.workspace.has_true_structure() {
            return Err("the pass claims to keep the loops and frequencies, but does not".into());
        }
        match original {
            Some(original) => allocate::check(original, machine, &self.workspace.editor, context),
            None => Ok(()),
        }
    }
}

fn verify_ir(phase: Phase, function: &Function, context: &Context) -> Result<(), String> {
    Verifier::default()
        .verify_in(phase, function)
        .map_err(|violation| {
            let node = rcc_ir::print_node(function, context.module, violation.value);
            format!("{}: {node}", violation.message)
        })
}
