//! The table of passes, in the order in which they run.

use super::{ALLOCATED, Analyses, FINISHED, IR, LEGAL, Level, PLACED, Pass, SSA, Workspace};
use crate::inspect::Graph;
use crate::trace::count;
use crate::{allocate, layout, optimize};

/// Builds the table. A row has these parts, of which the fields of [`Pass`] say more:
///
/// ```text
/// /// The line that `-list-passes` prints
/// "name": level, stage, needs A | B, keeps A, makes C;
/// |workspace, function, context| body;
/// ```
///
/// The three lists of analyses are optional, and the body may use `?`.
macro_rules! passes {
    ($(
        #[doc = $summary:literal]
        $name:literal: $level:ident $(($round:ident))?, $stage:ident
            $(, needs $($needs:ident)|+)? $(, keeps $($keeps:ident)|+)? $(, makes $($makes:ident)|+)?;
        |$workspace:pat_param, $function:pat_param, $context:pat_param| $body:expr;
    )*) => {
        &[$(Pass {
            name: $name,
            summary: $summary,
            level: Level::$level $((super::Round::$round))?,
            stage: $stage,
            needs: Analyses::empty() $($(.union(Analyses::$needs))+)?,
            keeps: Analyses::empty() $($(.union(Analyses::$keeps))+)?,
            makes: Analyses::empty() $($(.union(Analyses::$makes))+)?,
            run: |$workspace, $function, $context| {
                $body;
                Ok(())
            },
        }),*]
    };
}

/// The names are public: a pass that goes leaves its name among the `ALIASES`. All that one pass
/// tells another must be in the function, or follow from it, since a run may stop between any two.
pub(super) const PASSES: &[Pass] = passes! {
    /// Turns expected values into the weights of branches
    "lower-expect": AlwaysIn(Alone), IR;
        |w, f, _| w.optimizer.take_hints(f);
    /// Turns the locals whose addresses never escape into values
    "mem2reg": OptionalIn(Alone), IR;
        |w, f, _| count("mem2reg", "pieces of slots promoted", w.optimizer.promote(f));
    /// Applies rules, numbers values, forwards stores, folds branches and drops dead code
    "early-cse": OptionalIn(Alone), IR;
        |w, f, c| w.optimizer.simplify(f, c.program());
    /// Promotes the locals that were reached through other locals
    "sroa": OptionalIn(Alone), IR;
        |w, f, c| count("sroa", "pieces of slots promoted", w.optimizer.replace_aggregates(f, c.program()));
    /// Replaces the parameters for which all calls pass one constant
    "ipsccp": OptionalIn(BottomUp), IR;
        |w, f, c| count("ipsccp", "parameters replaced", w.optimizer.propagate_arguments(f, c.program()));
    /// Inlines calls, tells the others what their callees do, and simplifies the result
    "inline": AlwaysIn(BottomUp), IR;
        |w, f, c| count("inline", "calls inlined", w.optimizer.inline(f, c.program(), c.optimize()));
    /// Folds calls of the C library whose arguments are known
    "fold-libcalls": OptionalIn(BottomUp), IR;
        |w, f, c| count("fold-libcalls", "calls folded", w.optimizer.fold_library_calls(f, c.program()));
    /// Takes an edge past a branch that its arguments decide
    "jump-threading": OptionalIn(BottomUp), IR;
        |w, f, c| count("jump-threading", "edges threaded", w.optimizer.thread_jumps(f, c.program()));
    /// Does what early-cse does once more, to a function that is small enough to be inlined
    "gvn": OptionalIn(BottomUp), IR;
        |w, f, c| w.optimizer.polish(f, c.program());
    /// Removes the stores and copies whose bytes nothing reads
    "dse": OptionalIn(BottomUp), IR;
        |w, f, c| count("dse", "stores removed", w.optimizer.remove_dead_stores(f, c.program()));
    /// Makes a loop of a function that ends by calling itself
    "tail-recursion": OptionalIn(BottomUp), IR;
        |w, f, c| count("tail-recursion", "calls made jumps", w.optimizer.remove_recursion(f, c.program()));
    /// Infers what the function does for its callers, and keeps a copy for them to inline
    "summarize": AlwaysIn(BottomUp), IR;
        |w, f, c| w.summary = w.optimizer.summarize(f, c.program());
    /// Answers the questions about constants and object sizes that are still open
    "lower-constant-intrinsics": AlwaysIn(BottomUp), IR;
        |w, f, c| w.optimizer.settle_hints(f, c.program(), c.optimize());
    /// Replaces simple calls of printf, and fortified calls whose checks cannot fail
    "simplify-libcalls": OptionalIn(Last), IR;
        |w, f, c| count("simplify-libcalls", "calls replaced", w.optimizer.simplify_library_calls(f, c.program()));
    /// Replaces the switches that choose constants by tables
    "switch-to-lookup": OptionalIn(Last), IR;
        |w, f, c| count("switch-to-lookup", "switches replaced", w.optimizer.make_tables(f, c.program()));
    /// Widens the loop variables that index arrays
    "indvars": OptionalIn(Last), IR;
        |w, f, c| w.optimizer.widen_variables(f, c.program());
    /// Moves the test of a loop from its top to its bottom
    "loop-rotate": OptionalIn(Last), IR;
        |w, f, c| count("loop-rotate", "loops rotated", w.optimizer.rotate_loops(f, c.program()));
    /// Moves what does not change out of loops, and keeps the memory that they change in registers
    "licm": OptionalIn(Last), IR;
        |w, f, c| count("licm", "nodes hoisted and places promoted", w.optimizer.move_invariants(f, c.program()));
    /// Replaces branches around a little code by selects
    "simplifycfg": OptionalIn(Last), IR;
        |w, f, c| w.optimizer.form_selects(f, c.program());
    /// Replaces the loops that only fill or copy memory, or only count
    "loop-idiom": OptionalIn(Last), IR;
        |w, f, c| count("loop-idiom", "loops replaced", w.optimizer.replace_loops(f, c.program()));
    /// Unrolls short loops wholly
    "loop-unroll-full": OptionalIn(Last), IR;
        |w, f, c| count("loop-unroll-full", "loops unrolled", w.optimizer.unroll_wholly(f, c.program()));
    /// Lets small loops make several trips for each test
    "loop-unroll": OptionalIn(Last), IR;
        |w, f, c| count("loop-unroll", "loops unrolled", w.optimizer.unroll_in_part(f, c.program()));
    /// Lets the calls of a function without locals become jumps
    "tailcallelim": OptionalIn(Last), IR;
        |w, f, c| w.optimizer.mark_tail_calls(f, c.program());
    /// Drops hints and the blocks that nothing reaches, and numbers the others in the order in which they run
    "unreachableblockelim": AlwaysIn(Last), IR;
        |w, f, _| w.optimizer.finish(f);
    /// Finds where each debug record is in force
    "debug-variables": Always, IR;
    |w, f, c| w.variables.run(f, c);

    /// Lets locals whose lifetimes never meet share memory
    "stack-coloring": Optional, IR;
    |w, f, _| w.slot_sharer.run(f);

    /// Gives the addresses of innermost loops the cheapest variables to step, and counts trips down
    "loop-reduce": Optional, IR;
    |w, f, c| w.reducer.run(f, c);

    /// Selects and allocates in one walk, in place of the passes from legalize to regallocfast
    "fast-isel": Shortcut, IR;
    |w, f, c| w.select_directly(f, c);
    /// Makes types, operations, calls and switches legal, and simplifies nodes
    "legalize": Always, LEGAL;
    |w, f, c| w.legalization.run(f, c)?;

    /// Selects instructions by patterns
    "isel": Always, SSA;
    |w, f, c| w.select(f, c)?;

    /// Replaces instructions by the forms that the features offer, such as those of AVX
    "upgrade-forms": Always, SSA;
    |w, _, c| c.target.upgrade(&mut w.machine);

    /// Finds dominators, loops and block frequencies
    "machine-loops": Optimizing, SSA, makes STRUCTURE;
    |w, _, _| w.structure.compute(&mut w.machine);

    /// Leaves carries in the flags, and lets neighbouring users share a compare
    "reuse-flags": Optional, SSA, needs STRUCTURE, keeps STRUCTURE;
    |w, _, c| optimize::reuse_flags(&mut w.machine, c.target);
    /// Hoists instructions out of loops
    "machinelicm": Optional, SSA, needs STRUCTURE, keeps STRUCTURE;
    |w, _, c| w.hoister.run(&mut w.machine, &w.structure, c.target);

    /// Merges equal instructions
    "machine-cse": Optional, SSA, needs STRUCTURE, keeps STRUCTURE;
    |w, _, _| w.common.run(&mut w.machine, &w.structure);

    /// Deletes unused instructions and phis
    "dead-mi-elimination": Optional, SSA, needs STRUCTURE, keeps STRUCTURE;
    |w, _, _| w.dead_code.run(&mut w.machine, &w.structure);

    /// Moves instructions to colder blocks, splitting critical edges where that pays
    "machine-sink": Optional, SSA, needs STRUCTURE, keeps STRUCTURE;
    |w, _, c| w.sinker.run(&mut w.machine, &mut w.structure, c);

    /// Moves a loop variable's step behind the last use of its old value
    "delay-steps": Optional, SSA, needs STRUCTURE, keeps STRUCTURE;
    |w, _, _| w.delayer.run(&mut w.machine, &w.structure);

    /// Moves the loads of a crowded block to their first uses
    "delay-loads": Optional, SSA, needs STRUCTURE, keeps STRUCTURE;
    |w, _, c| w.load_delayer.run(&mut w.machine, c.target);

    /// Gives new registers to the values that cross the likely place of the prologue
    "isolate-early-exits": Optional, SSA, needs STRUCTURE, keeps STRUCTURE;
    |w, _, c| w.wrapper.isolate(&mut w.machine, &w.structure, c);

    /// Isolates the phis of edges that cannot be split; the others stay until they become moves
    "phi-node-elimination": Optimizing, SSA, needs STRUCTURE, keeps STRUCTURE;
    |w, _, _| allocate::prepare_phis(&mut w.machine, &w.structure);

    /// Finds live intervals and their value numbers
    "liveintervals": Optimizing, SSA, needs STRUCTURE, keeps STRUCTURE, makes INTERVALS;
    |w, _, c| w.greedy.find_intervals(&w.machine, &w.structure, c);

    /// Joins the intervals that copies, phis and tied operands connect, hottest first
    "register-coalescer": Optional, SSA, needs STRUCTURE | INTERVALS, keeps STRUCTURE, makes JOINS;
    |w, _, c| w.greedy.coalesce(&w.machine, &w.structure, c);

    /// Allocates registers with eviction, splitting and rematerialisation, and inserts the moves
    "greedy": Optimizing, ALLOCATED, needs STRUCTURE | JOINS;
    |w, _, c| w.allocate(Workspace::allocate_greedily, c)?;

    /// Allocates registers in one backward walk of each block
    "regallocfast": Quick, ALLOCATED;
    |w, _, c| w.allocate(Workspace::allocate_quickly, c)?;

    /// Forgets the values of debug records that are never in force
    "removeredundantdebugvalues": Optional, ALLOCATED;
    |w, _, _| w.redundant_values.run(&mut w.machine);

    /// Lets blocks share equal endings; those that run often only long ones
    "tail-merge": Optional, ALLOCATED;
    |w, _, c| w.merger.run(&mut w.machine, c);

    /// Threads jumps through empty blocks
    "branch-folder": Optional, ALLOCATED;
    |w, _, c| w.threader.run(&mut w.machine, c.target);

    /// Moves the prologue past early exits that need no frame
    "shrink-wrap": Optional, ALLOCATED;
    |w, _, c| w.wrapper.run(&mut w.machine, &mut w.structure, c);

    /// Orders the blocks, and aligns hot loops
    "block-placement": Optional, ALLOCATED, makes STRUCTURE;
    |w, _, c| w.placer.run(&mut w.machine, &mut w.structure, c);

    /// Copies short blocks into those that jump to them
    "tailduplication": Optional, ALLOCATED, needs STRUCTURE;
    |w, _, c| w.duplicator.run(&mut w.machine, &w.structure, c);

    /// Drops jumps to the next block
    "fall-through": Always, PLACED;
    |w, _, c| layout::fall_through(&mut w.machine, c.target);

    /// Adds what must precede calls and returns, such as vzeroupper
    "prepare-exits": Always, PLACED;
    |w, f, c| c.target.prepare_exits(&mut w.machine, c.convention(&f.signature)?);

    /// Puts x87 values on their stack, lays out the frame, and describes it for unwinding
    "prologepilog": Always, FINISHED;
    |w, f, c| w.lay_out_frame(f, c)?;

    /// Replaces jumps to a lone return by that return
    "copy-returns": Optional, FINISHED;
    |w, _, c| layout::copy_returns(&mut w.machine, c.target);

    /// Makes the target's own rewrites of finished code
    "peephole": Optional, FINISHED;
    |w, _, c| c.target.peephole(&mut w.machine, c.attributes);

    /// Removes compares whose outcome is still in the flags
    "repeated-compares": Optional, FINISHED;
    |w, _, _| w.compares.run(&mut w.machine);

    /// Lets an asm goto jump straight to its block
    "join-asm-exits": Optional, FINISHED;
    |w, _, c| layout::join_assembly_exits(&mut w.machine, c.target);

    /// Checks the types of callees, and guards indirect branches and returns against speculation
    "guard-branches": Always, FINISHED;
    |w, _, c| w.guarder.run(&mut w.machine, c)?;

    /// Works around the faults of processors that the features name
    "errata": Always, FINISHED;
    |w, _, c| c.target.work_around_errata(&mut w.machine);

    /// Does nothing, so that machine IR is only read and written
    "none": OnRequest, FINISHED;
    |_, _, _| {};

    /// Writes the control-flow graph for Graphviz
    "dot-machine-cfg": OnRequest, FINISHED;
    |w, _, c| w.graph = Some(Graph::of(&w.machine, c));
};

/// Names of llc's passes, each with the pass that does its work here.
pub(super) const ALIASES: &[(&str, &str)] = &[
    ("x86-isel", "isel"),
    ("aarch64-isel", "isel"),
    ("finalize-isel", "isel"),
    ("early-machinelicm", "machinelicm"),
    ("slotindexes", "liveintervals"),
    ("virtregrewriter", "greedy"),
    ("prolog-epilog", "prologepilog"),
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::PassId;

    /// Pairs of passes of which the first must run earlier, each with the reason.
    #[rustfmt::skip]
    const ORDER: &[(&str, &str, &str)] = &[
        ("debug-variables", "stack-coloring", "debug records describe the IR as it was read"),
        ("stack-coloring", "legalize", "legalization drops the marks of lifetimes"),
        ("loop-reduce", "legalize", "the new induction variables must be made legal"),
        ("isel", "upgrade-forms", "patterns name only the oldest form of an instruction"),
        ("reuse-flags", "machine-cse", "it leaves copies, and booleans without uses"),
        ("machinelicm", "machine-cse", "hoisting leaves repeated instructions to be merged"),
        ("machine-cse", "dead-mi-elimination", "merging leaves phis without uses"),
        ("dead-mi-elimination", "machine-sink", "a dead use would hold an instruction back"),
        ("isolate-early-exits", "liveintervals", "it adds registers"),
        ("tail-merge", "branch-folder", "merging leaves blocks that only jump"),
        ("branch-folder", "block-placement", "placement drops the blocks that were bypassed"),
        ("shrink-wrap", "tailduplication", "the block of the prologue must not be copied"),
        ("block-placement", "tailduplication", "only jumps that placement leaves are replaced"),
        ("prepare-exits", "prologepilog", "an epilogue must directly precede its return"),
        ("peephole", "repeated-compares", "peepholes assume that flags end with their block"),
        ("fall-through", "join-asm-exits", "a statement cannot be inverted as a branch can"),
        ("repeated-compares", "guard-branches", "tools that patch guards count on their exact bytes"),
        ("guard-branches", "errata", "a workaround depends on which instructions are adjacent"),
    ];

    #[test]
    fn passes_follow_those_that_they_depend_on() {
        for (first, second, reason) in ORDER {
            let is_ordered = PassId::named(first).unwrap() < PassId::named(second).unwrap();
            assert!(is_ordered, "{first} must precede {second}: {reason}");
        }
    }

    #[test]
    fn an_ordinary_run_finds_every_analysis_and_never_returns_to_a_stage() {
        let stages = [IR, LEGAL, SSA, ALLOCATED, PLACED, FINISHED];
        let rank = |stage| stages.iter().position(|&known| known == stage).unwrap();
        for is_optimizing in [false, true] {
            let mut valid = Analyses::empty();
            let mut stage = IR;
            for pass in PASSES.iter().filter(|pass| pass.level.runs(is_optimizing)) {
                let missing = pass.needs - valid;
                assert!(missing.is_empty(), "{} lacks {missing:?}", pass.name);
                assert!(rank(pass.stage) >= rank(stage), "{} is too late", pass.name);
                valid = pass.valid_after(valid);
                stage = pass.stage;
            }
            assert!(stage == FINISHED);
        }
    }

    #[test]
    fn each_name_means_one_pass() {
        for id in PassId::all() {
            assert_eq!(PassId::named(id.name()), Ok(id));
        }
        for (alias, own) in ALIASES {
            assert_eq!(PassId::named(alias).unwrap().name(), *own);
        }
    }
}
