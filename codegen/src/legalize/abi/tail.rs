//! Calls that take the place of a return.
//!
//! Their stack arguments overwrite the function's own. Those were loaded on entry, so only `byval`
//! memory can be lost that way, and it is copied aside first.

use rcc_ir::{AbiValue, BlockId, Edge, Extension, Node, Opcode, Passing, Tail, Type, Value};
use smallvec::SmallVec;

use super::HIDDEN_RESULT_ADDRESS;
use super::assign::{Assignment, Place, is_indirect};
use super::caller::Call;
use crate::legalize::{Legalizer, Values};
use crate::machine::Register;
use crate::target::STACK_ALIGNMENT;

/// How many jumps may lie between a tail call and the return.
const MAX_JUMPS: usize = 4;

impl Legalizer<'_> {
    /// Returns whether it made a tail call, which ends the block.
    pub(super) fn try_tail_call(&mut self, block: BlockId, value: Value, call: &Call) -> bool {
        let pops = self.convention.popped_remainder.is_some()
            && call.convention.popped_remainder.is_some();
        let is_optional = call.site.tail != Tail::Required && !pops;
        let attributes = self.context.attributes;
        if is_optional
            && (!self.optimize
                || self.input.calls_returns_twice
                || attributes.instrumentation.exit.is_some())
        {
            return false;
        }
        let is_made = self.is_in_tail_position(block, value, call.results)
            && self.forward_results(call, is_optional);
        if !is_made && call.site.tail == Tail::Required {
            self.fail(
                Type::VOID,
                "this musttail call cannot take the place of a return".into(),
            );
        }
        if is_made {
            self.abandon_results(value, call.results);
        }
        is_made
    }

    /// The blocks that led from the call to the return are still copied, although nothing may reach
    /// them now.
    fn abandon_results(&mut self, call: Value, results: &[AbiValue]) {
        for value in (call.0 + 1..).map(Value).take(results.len()) {
            self.map[value] = self.undefined(self.input.ty(value));
        }
    }

    /// Whether the function returns this call's results, or nothing, straight after it.
    fn is_in_tail_position(&self, block: BlockId, call: Value, results: &[AbiValue]) -> bool {
        let own = self.declared(self.input.signature.results);
        let is_forwarded = |(position, &returned): (usize, &Value)| {
            let node = self.input.nodes[returned];
            node.opcode == Opcode::Result
                && (node.words[0], node.data() as usize) == (call, position)
                && [Extension::Any, results[position].extension].contains(&own[position].extension)
        };
        self.returned_after(block, call)
            .is_some_and(|returned| returned.iter().enumerate().all(is_forwarded))
    }

    /// What the function returns, if it does nothing else after `call`. Front ends usually leave
    /// the return in a block of its own, and empty blocks may lead there.
    fn returned_after(&self, mut block: BlockId, call: Value) -> Option<Values> {
        let input = self.input;
        let is_idle = |value: &Value| {
            let opcode = input.nodes[*value].opcode;
            opcode.is_floating() || matches!(opcode, Opcode::Result | Opcode::Phi)
        };
        let mut path = SmallVec::<[Edge; MAX_JUMPS]>::new();
        let mut next = (call.0 + 1..).map(Value).find(|value| !is_idle(value))?;
        while input.nodes[next].opcode != Opcode::Return {
            let (Opcode::Jump, &[edge]) = (input.nodes[next].opcode, input.successors(block))
            else {
                return None;
            };
            if path.len() == MAX_JUMPS {
                return None;
            }
            path.push(edge);
            block = edge.target;
            next = input.values(block).find(|value| !is_idle(value))?;
        }
        let before_edge = |value: Value, edge: &Edge| {
            let position = input
                .list(input.blocks[edge.target].phis)
                .iter()
                .position(|&phi| phi == value);
            position.map_or(value, |position| input.list(edge.arguments)[position])
        };
        Some(
            input
                .operands(next)
                .iter()
                .map(|&returned| path.iter().rev().fold(returned, before_edge))
                .collect(),
        )
    }

    /// Lets the callee leave its results where this function would.
    fn forward_results(&mut self, call: &Call, is_optional: bool) -> bool {
        let own = self.declared(self.input.signature.results);
        match (
            self.assign_results(call.convention, call.results),
            self.assign_results(self.convention, own),
        ) {
            (Some(theirs), Some(ours)) => {
                let passed = call
                    .parameters
                    .iter()
                    .position(|value| value.passing == Passing::ResultAddress);
                let gives_address =
                    |own| !is_optional || passed.is_some_and(|index| call.arguments[index] == own);
                theirs.starts_with(&ours)
                    && theirs[ours.len()..]
                        .iter()
                        .all(|unwanted| self.is_harmless_result(unwanted))
                    && self.returned_address().is_none_or(gives_address)
                    && self.make_tail_call(call, is_optional)
            }
            (None, None) if own.len() == call.results.len() => {
                let arguments = [self.abi.result_address.as_slice(), call.arguments].concat();
                let parameters = [&[HIDDEN_RESULT_ADDRESS], call.parameters].concat();
                self.make_tail_call(
                    &Call {
                        arguments: &arguments,
                        parameters: &parameters,
                        ..*call
                    },
                    is_optional,
                )
            }
            _ => false,
        }
    }

    fn is_harmless_result(&self, result: &AbiValue) -> bool {
        result.ty != Type::F80 && !self.is_restored(result)
    }

    fn is_restored(&self, value: &AbiValue) -> bool {
        matches!(value.passing, Passing::Register(number) if self.convention.saved.contains(Register(number.into())))
    }

    fn make_tail_call(&mut self, call: &Call, is_optional: bool) -> bool {
        let own = self.convention;
        let theirs = call.convention;
        let mut assignment =
            self.assign_arguments(theirs, call.parameters, call.site.signature.is_variadic);

        let is_scratch =
            |value: &AbiValue| value.passing == Passing::Register(theirs.scratch.0 as u8);
        let keeps_registers = (own.saved - theirs.saved).is_empty()
            && (own.saved_vector_bytes <= theirs.saved_vector_bytes)
            && !own.saved.contains(theirs.scratch)
            && !assignment
                .registers
                .iter()
                .any(|value| self.is_restored(value) || is_scratch(value));
        let has_room = match (own.popped_remainder, theirs.popped_remainder) {
            (Some(_), Some(_)) => true,
            (None, None) => assignment.stack_bytes <= self.abi.stack_bytes,
            _ => false,
        };
        let needs_copy = |value: &AbiValue| {
            is_indirect(theirs, value) || is_optional && matches!(value.passing, Passing::Copied(_))
        };
        let is_awkward =
            is_optional && (assignment.stack_alignment > STACK_ALIGNMENT || call.site.is_untracked);
        if !keeps_registers || !has_room || is_awkward || call.parameters.iter().any(needs_copy) {
            return false;
        }
        self.leave_function();
        self.overwrite_parameters(call, &assignment);
        let node = self.call_node(Opcode::TailCall, call, &mut assignment, &[]);
        self.end_block(node, &[]);
        true
    }

    fn overwrite_parameters(&mut self, call: &Call, assignment: &Assignment) {
        // Where callees remove their arguments, the ends of the old and the new ones meet.
        let shift = call.convention.popped_remainder.map_or(0, |_| {
            i64::from(self.abi.stack_bytes) - i64::from(assignment.stack_bytes)
        });
        let mut stores = Vec::new();
        for ((&argument, value), place) in call
            .arguments
            .iter()
            .zip(call.parameters)
            .zip(&assignment.places)
        {
            let Place::Stack(offset) = *place else {
                continue;
            };
            let own = self
                .abi
                .on_stack
                .binary_search_by_key(&offset, |&(_, _, offset)| offset);
            if shift != 0
                || !own.is_ok_and(|index| self.abi.on_stack[index] == (argument, *value, offset))
            {
                let is_copied = matches!(value.passing, Passing::Copied(_));
                stores.push((
                    if is_copied {
                        self.copy_to_frame(argument, value)
                    } else {
                        argument
                    },
                    value,
                    offset,
                ));
            }
        }
        for (argument, value, offset) in stores {
            let address = self.append(Node::address(
                Opcode::IncomingAddress,
                0,
                shift + i64::from(offset),
            ));
            self.store_argument(argument, value, address, offset);
        }
    }
}
