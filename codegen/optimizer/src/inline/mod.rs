//! Inlining. Callees have been optimised before their callers, so a decision sees what is left of
//! the callee after its own inlining, and nothing is inlined into itself.
//!
//! From a fixed size on, a caller takes only the bodies that leave the module no larger, and those
//! that are `alwaysinline`.

mod cost;
mod legality;
mod pads;
mod scopes;
mod splice;

use std::mem::swap;

use rcc_ir::{
    Attributes, BlockId, BranchBias, ControlFlow, EdgeKind, Function, IndexVec, Inlining, Node,
    Opcode, SymbolId, Value,
};
use smallvec::SmallVec;

use self::cost::{Estimator, Known};
pub use self::legality::has_signature_of;
use self::splice::Splicer;
use crate::copy::sort_marks;
use crate::program::{Body, Program};
use crate::size::weight;

/// The channel on which each decision is told.
pub const CHANNEL: &str = "debug::inline";

/// How many instructions a call may grow by: usually, for a callee that hints at inlining, in a
/// loop, between two functions that a profile has found hot, where speed matters little, and for the only call of
/// a function that can then go.
const USUAL_GROWTH: u32 = 45;
const HINTED_GROWTH: u32 = 70;
const LOOP_GROWTH: u32 = 90;
const HOT_GROWTH: u32 = 400;
const FRUGAL_GROWTH: u32 = 6;
const LAST_CALL_GROWTH: u32 = 3000;
/// Known arguments are not expected to shrink a larger body enough.
const MAX_SHRINKING_SIZE: u32 = 600;
/// Most blocks of a larger loop run on few of its trips.
const MAX_LOOP_BLOCKS: usize = 24;
const MAX_CALLER_NODES: usize = 50_000;
/// A larger frame could make a recursive caller run out of stack.
const MAX_FRAME_BYTES: u64 = 1024;

#[derive(Default)]
pub struct Inliner {
    estimator: Estimator,
    splicer: Splicer,
    calls: Vec<(BlockId, Value, Heat)>,
}

/// How often a block is likely to run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Heat {
    Cold,
    Warm,
    InLoop,
}

/// The function as a body to inline, unless no call could take it.
pub fn summarize(
    function: &mut Function,
    program: &dyn Program,
    flow: &ControlFlow,
) -> Option<Body> {
    let attributes = program.attributes(function.symbol);
    let nodes = flow
        .reverse_postorder()
        .iter()
        .flat_map(|&it| function.nodes_of(it));
    let size = nodes.map(|(_, node)| weight(function, node)).sum();
    let is_wanted = attributes.inlining == Inlining::Always
        || size <= MAX_SHRINKING_SIZE
        || size <= LAST_CALL_GROWTH && program.has_one_use(function.symbol);
    let module = program.module();
    let is_final = module.has_final_definition(&module.symbols[function.symbol])
        || attributes.inlining == Inlining::Always;
    let verdict = legality::check_body(function, attributes)
        .and_then(|()| {
            is_final
                .then_some(())
                .ok_or("another definition may replace it")
        })
        .and_then(|()| is_wanted.then_some(()).ok_or("it is too large"));
    if let Err(reason) = verdict {
        let name = name_of(program, function.symbol);
        tracing::debug!(target: CHANNEL, "@{name} is never inlined: {reason}");
        return None;
    }
    function.resolve_debug_constants();
    Some(Body::new(function, flow, size))
}

fn name_of(program: &dyn Program, symbol: SymbolId) -> std::slice::EscapeAscii<'_> {
    program.module().symbols[symbol].name.escape_ascii()
}

impl Inliner {
    /// Returns how many calls were inlined. Unless it `optimizes`, only those are that must be.
    pub fn run(
        &mut self,
        function: &mut Function,
        program: &dyn Program,
        flow: &mut ControlFlow,
        optimizes: bool,
    ) -> usize {
        self.list_calls(function, flow);
        let debug = &function.debug;
        let unit = debug.scopes.raw.first().map(|scope| scope.subprogram.unit);
        let keeps_variables = unit.is_some_and(|unit| program.module().debug.units[unit].is_full);
        swap(function, &mut self.splicer.cursor.function);
        let mut count = 0;
        // The later calls of a block go first, so that the earlier ones stay in that block.
        while let Some((block, call, heat)) = self.calls.pop() {
            if let Some(body) = self.choose(program, call, heat, optimizes) {
                self.splicer.splice(block, call, body, keeps_variables);
                count += 1;
            }
        }
        if count > 0 {
            pads::open(&mut self.splicer.cursor, &mut self.splicer.entered_pads);
            sort_marks(&mut self.splicer.cursor.function);
        }
        swap(function, &mut self.splicer.cursor.function);
        count
    }

    fn list_calls(&mut self, function: &Function, flow: &mut ControlFlow) {
        flow.compute_order_of(function);
        let is_warm = warm_blocks(function, flow);
        // A block is taken to be in a loop if some edge leads a short way back past it.
        let mut earliest_target = usize::MAX;
        for &block in flow.reverse_postorder().iter().rev() {
            let targets = function
                .successors(block)
                .iter()
                .map(|it| flow.position(it.target));
            let is_near = |target: &usize| target + MAX_LOOP_BLOCKS > flow.position(block);
            earliest_target = targets.filter(is_near).fold(earliest_target, usize::min);
            let heat = match is_warm[block] {
                false => Heat::Cold,
                true if earliest_target <= flow.position(block) => Heat::InLoop,
                true => Heat::Warm,
            };
            let calls = function
                .nodes_of(block)
                .filter(|(_, node)| node.opcode == Opcode::Call);
            self.calls
                .extend(calls.map(|(call, _)| (block, call, heat)));
        }
    }

    fn choose<'a>(
        &mut self,
        program: &'a dyn Program,
        call: Value,
        heat: Heat,
        optimizes: bool,
    ) -> Option<&'a Body> {
        let caller = &self.splicer.cursor.function;
        let node = &caller.nodes[call];

        let symbol = caller.direct_callee(node)?;
        let body = program.summary(symbol)?.body.as_ref()?;
        let site = &caller.calls[node.call_site()];
        let [outer, inner] = [caller.symbol, symbol].map(|it| program.attributes(it));
        let is_forced = site.inlining == Inlining::Always || inner.inlining == Inlining::Always;
        let growth = match program.has_one_use(symbol) {
            _ if heat == Heat::Cold || site.is_cold => FRUGAL_GROWTH,
            true => LAST_CALL_GROWTH,
            false if caller.nodes.len() > MAX_CALLER_NODES => 0,
            false if outer.optimize_for_size => FRUGAL_GROWTH,
            false => allowed_growth(inner, heat, [caller, &body.function]),
        };
        let verdict = match (is_forced, optimizes) {
            (true, _) => Ok(()),
            (false, true) => check_cost(&mut self.estimator, caller, node, body, growth),
            (false, false) => return None,
        };
        let verdict = verdict
            .and_then(|()| legality::check_call(caller, site, &body.function))
            .and_then(|()| legality::check_attributes(outer, inner, &body.function))
            .and_then(|()| {
                (is_forced || program.permits("inline a call"))
                    .then_some(())
                    .ok_or("the limit is reached")
            });
        tracing::debug!(
            target: CHANNEL,
            "@{} in @{} (size {}, growth allowed {growth}): {}",
            name_of(program, symbol),
            name_of(program, caller.symbol),
            body.size,
            verdict.err().unwrap_or("inlined")
        );
        verdict.ok().map(|()| body)
    }
}

/// The blocks that are reached without an exception or an unlikely edge, and that need not end in
/// `unreachable`.
fn warm_blocks(function: &Function, flow: &ControlFlow) -> IndexVec<BlockId, bool> {
    let mut goes_on = IndexVec::from(vec![true; function.blocks.len()]);
    for &block in flow.reverse_postorder().iter().rev() {
        let returns = function.nodes[function.terminator(block)].opcode == Opcode::Return;
        goes_on[block] = returns
            || function
                .successors(block)
                .iter()
                .any(|it| goes_on[it.target]);
    }
    let mut is_warm = IndexVec::from(vec![false; function.blocks.len()]);
    is_warm[BlockId::ENTRY] = true;
    for &block in flow.reverse_postorder() {
        let edges = function.successors(block);
        let heaviest = edges.iter().map(|edge| edge.weight).max().unwrap_or(0);
        for edge in edges.iter().filter(|it| it.kind != EdgeKind::Unwind) {
            let is_likely = edge.weight >= heaviest / BranchBias::ODDS;
            let stays_warm = is_warm[block] && is_likely && goes_on[edge.target];
            is_warm[edge.target] |= stays_warm;
        }
    }
    is_warm
}

/// A profile shows in the sections that it has chosen for the caller and the callee.
fn allowed_growth(callee: &Attributes, heat: Heat, functions: [&Function; 2]) -> u32 {
    match functions.map(|it| it.section_prefix) {
        [Some("hot"), Some("hot")] => HOT_GROWTH,
        [Some("unlikely"), _] | [_, Some("unlikely")] => FRUGAL_GROWTH,
        _ if heat == Heat::InLoop => LOOP_GROWTH,
        _ if callee.inlining == Inlining::Hinted || callee.is_hot => HINTED_GROWTH,
        _ => USUAL_GROWTH,
    }
}

fn check_cost(
    estimator: &mut Estimator,
    caller: &Function,
    call: &Node,
    body: &Body,
    growth: u32,
) -> legality::Verdict {
    let slots = body.function.slots.raw.iter();
    if slots.fold(0_u64, |bytes, slot| bytes.saturating_add(slot.size)) > MAX_FRAME_BYTES {
        return Err("its frame is too large");
    }

    legality::check_call(caller, &caller.calls[call.call_site()], &body.function)?;
    let arguments = caller.operands_of(call)[1..].iter();
    let known: SmallVec<[_; 8]> = arguments.map(|&it| Known::of(&caller.nodes[it])).collect();
    let limit = growth + weight(caller, call);
    (estimator.size(body, &known, limit) <= limit)
        .then_some(())
        .ok_or("it is too large")
}
