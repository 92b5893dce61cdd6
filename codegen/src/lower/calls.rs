//! Hands the calls of the input to ABI lowering, and finds those that are in tail position.

use rcc_ir::{
    AbiValue, BlockId, Builder, Edge, Extension, Flags, Function, Inserter, Module, Opcode, Tail,
    Type, Value, Values,
};
use smallvec::SmallVec;

use super::{Sweep, idioms};
use crate::abi::{Call, Prototype};

/// How many jumps may lie between a tail call and the return.
const MAX_JUMPS: usize = 4;

#[derive(PartialEq, Eq)]
pub enum CallKind {
    Returning,
    Tail,
}

impl CallKind {
    pub fn ends_block(self) -> bool {
        self == Self::Tail
    }
}

impl Sweep<'_> {
    #[inline(never)]
    pub(super) fn copy_call(&mut self, block: BlockId, value: Value) -> CallKind {
        let rewriter = &mut self.rewriter;
        let input = rewriter.input;
        if let Some(result) = idioms::inline_routine(rewriter, value) {
            rewriter.define_results(value, &[result]);
            return CallKind::Returning;
        }
        let site = input.calls[input.nodes[value].call_site()];
        let operands = rewriter.all_mapped(input.operands(value));
        let unwind = input.unwind_edge(block).filter(|_| site.is_invoke);
        let call = Call {
            callee: operands[0],
            arguments: &operands[1..],
            unwind: unwind.map(|&edge| rewriter.copy_edge(edge)),
            prototype: Prototype::new(&mut rewriter.output, input, site.signature),
            site,
        };
        if site.tail != Tail::No && self.try_tail_call(block, value, &call) {
            return CallKind::Tail;
        }
        let legalizer = &mut self.rewriter.output;
        if self.hardening.has_guard() && only_unwinds(input, legalizer.context.module, block, value)
        {
            self.hardening.check_guard(legalizer);
        }
        let start = legalizer.cursor().next_value();
        let results = call.make(legalizer);
        if input.nodes[value].flags.contains(Flags::LISTED) {
            legalizer.list_effects_from(start, |opcode| opcode == Opcode::Call);
        }
        if input.calls_returns_twice {
            self.hardening.resume(legalizer);
        }
        self.rewriter.define_results(value, &results);
        CallKind::Returning
    }

    /// Returns whether it has made a tail call.
    fn try_tail_call(&mut self, block: BlockId, value: Value, call: &Call) -> bool {
        let input = self.rewriter.input;
        let legalizer = &mut self.rewriter.output;
        let is_wanted = legalizer.is_optimizing()
            && !input.calls_returns_twice
            && !input.nodes[value].flags.contains(Flags::LISTED)
            && legalizer.context.attributes.instrumentation.exit.is_none();
        if !is_wanted && !self.abi.is_tail_call_promised(call) {
            return false;
        }
        let results = [self.abi.prototype.results(), call.prototype.results()];
        let is_made = is_in_tail_position(input, block, value, results)
            && self
                .abi
                .try_tail_call(legalizer, call, |it| self.hardening.leave_function(it));
        if is_made {
            // The blocks that led to the return are still copied, although nothing may reach them
            // now.
            for result in input.results(value) {
                let nothing = self.rewriter.undefined(input.ty(result));
                self.rewriter.define(result, nothing);
            }
        } else if call.site.tail == Tail::Required {
            legalizer.fail(
                Type::VOID,
                "this musttail call cannot take the place of a return",
            );
        }
        is_made
    }
}

/// The first node of `values` that does any work.
fn first_action(function: &Function, mut values: impl Iterator<Item = Value>) -> Option<Value> {
    values.find(|&value| {
        let opcode = function.nodes[value].opcode;
        !opcode.is_floating() && !matches!(opcode, Opcode::Result | Opcode::Phi)
    })
}

/// The first node after `call`, a node of `block`, that does any work.
fn action_after(function: &Function, block: BlockId, call: Value) -> Option<Value> {
    let later = (call.0..function.blocks[block].nodes.end).skip(1);
    first_action(function, later.map(Value))
}

/// Whether the call can only end by unwinding through this frame, as that of `__cxa_throw` does.
fn only_unwinds(function: &Function, module: &Module, block: BlockId, call: Value) -> bool {
    let callee = function.nodes[function.operands(call)[0]];
    let never_unwinds = callee.opcode == Opcode::SymbolAddress
        && module.attributes[module.symbols[callee.symbol()].attributes].never_unwinds;
    let next = action_after(function, block, call);
    !never_unwinds && next.is_some_and(|next| function.nodes[next].opcode == Opcode::Unreachable)
}

/// Whether the function returns this call's results, or nothing, straight after it.
fn is_in_tail_position(
    function: &Function,
    block: BlockId,
    call: Value,
    [ours, theirs]: [&[AbiValue]; 2],
) -> bool {
    let is_forwarded = |(position, &returned): (usize, &Value)| {
        let node = function.nodes[returned];
        node.operands_if(Opcode::Result) == Some([call])
            && node.position() == position
            && [Extension::Any, theirs[position].extension].contains(&ours[position].extension)
    };
    let returned = returned_after(function, block, call);
    returned.is_some_and(|values| values.iter().enumerate().all(is_forwarded))
}

/// What the function returns, if it does nothing else after `call`. Front ends usually leave the
/// return in a block of its own, and empty blocks may lead there.
fn returned_after(function: &Function, mut block: BlockId, call: Value) -> Option<Values> {
    let mut path = SmallVec::<[Edge; MAX_JUMPS]>::new();
    let mut next = action_after(function, block, call)?;
    while function.nodes[next].opcode != Opcode::Return {
        let &[edge] = function.successors(block) else {
            return None;
        };
        if function.nodes[next].opcode != Opcode::Jump || path.len() == MAX_JUMPS {
            return None;
        }
        path.push(edge);
        block = edge.target;
        next = first_action(function, function.values(block))?;
    }
    let before_edge = |value: Value, edge: &Edge| {
        let phis = function.list(function.blocks[edge.target].phis);
        let position = phis.iter().position(|&phi| phi == value);
        position.map_or(value, |position| function.list(edge.arguments)[position])
    };
    let at_call = |&returned| path.iter().rev().fold(returned, before_edge);
    Some(function.operands(next).iter().map(at_call).collect())
}
