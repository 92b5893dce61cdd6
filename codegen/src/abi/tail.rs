//! Calls that take the place of a return.
//!
//! Their stack arguments overwrite the function's own. Those were loaded on entry, so only `byval`
//! memory can be lost that way, and it is copied aside first.

use rcc_ir::{AbiValue, Builder, Opcode, Passing, Tail, Type};

use super::assign::{Assignment, is_copied, is_indirect, result_registers};
use super::callee::{StackParameter, incoming_address};
use super::caller::{copy_to_frame, store_argument};
use super::{Call, FunctionAbi};
use crate::legalize::Legalizer;
use crate::machine::Register;
use crate::target::STACK_ALIGNMENT;

impl FunctionAbi<'_> {
    /// Whether `call` must be a tail call if it can be one: it is `musttail`, or both conventions
    /// promise it.
    pub fn is_tail_call_promised(&self, call: &Call) -> bool {
        let conventions = [self.prototype.convention, call.prototype.convention];
        call.site.tail == Tail::Required
            || conventions.iter().all(|it| it.popped_remainder.is_some())
    }

    /// Ends the block with `call`, which is in tail position, if the conventions allow that. Then
    /// `leave` first adds what must precede any exit. Returns whether the call is made.
    pub fn try_tail_call(
        &self,
        legalizer: &mut Legalizer,
        call: &Call,
        leave: impl FnOnce(&mut Legalizer),
    ) -> bool {
        // The error has to be loaded or stored after the call.
        if self.error_slot.is_some() || call.prototype.error().is_some() {
            return false;
        }
        let [ours, theirs] = [self.prototype, call.prototype]
            .map(|it| result_registers(legalizer.actions, it.convention, it.results));
        match (ours, theirs, self.result_address) {
            (Some(ours), Some(theirs), _) => {
                self.accepts_results(call, &ours, &theirs)
                    && self.make_tail_call(legalizer, call, leave)
            }
            (None, None, Some(address))
                if self.prototype.results.len() == call.prototype.results.len() =>
            {
                call.with_result_address(address, |call| {
                    self.make_tail_call(legalizer, &call, leave)
                })
            }
            _ => false,
        }
    }

    /// Whether the callee leaves its results where this function would, and harms nothing with
    /// others.
    fn accepts_results(&self, call: &Call, ours: &[AbiValue], theirs: &[AbiValue]) -> bool {
        let is_harmless = |result: &AbiValue| result.ty != Type::F80 && !self.is_restored(result);
        let mut parameters = call.prototype.parameters.iter();
        let passed = parameters.position(|it| it.passing == Passing::ResultAddress);
        let passes_on = |own| passed.is_some_and(|index| call.arguments[index] == own);
        theirs
            .strip_prefix(ours)
            .is_some_and(|unwanted| unwanted.iter().all(is_harmless))
            && (self.is_tail_call_promised(call) || self.returned_address().is_none_or(passes_on))
    }

    /// Whether the epilogue would overwrite the register of `value`.
    fn is_restored(&self, value: &AbiValue) -> bool {
        let saved = self.prototype.convention.saved;
        matches!(value.passing, Passing::Register(number) if saved.contains(Register(number.into())))
    }

    fn make_tail_call(
        &self,
        legalizer: &mut Legalizer,
        call: &Call,
        leave: impl FnOnce(&mut Legalizer),
    ) -> bool {
        let mut assignment = call.assign(legalizer);
        if !self.keeps_registers(call, &assignment) || !self.fits_stack(call, &assignment) {
            return false;
        }
        leave(legalizer);
        self.overwrite_parameters(legalizer, call, &assignment);
        let mut operands = call.operands(legalizer, &assignment);
        if call.prototype.signature.is_variadic {
            if call.site.tail == Tail::Required && self.prototype.signature.is_variadic {
                operands.extend(self.forwarded.iter().map(|&(value, _)| value));
                assignment
                    .registers
                    .extend(self.forwarded.iter().map(|&(_, place)| place));
            } else {
                call.describe_unnamed(legalizer, &mut assignment, &mut operands);
            }
        }
        let node = call.node(legalizer, Opcode::TailCall, &operands, &assignment, &[]);
        legalizer.end_block(node, &[]);
        true
    }

    /// Whether the callee preserves all that this function must, and its arguments survive the
    /// epilogue.
    fn keeps_registers(&self, call: &Call, assignment: &Assignment) -> bool {
        let ours = self.prototype.convention;
        let theirs = call.prototype.convention;
        let is_lost = |argument: &AbiValue| {
            self.is_restored(argument)
                || argument.passing == Passing::Register(theirs.scratch.0 as u8)
        };
        (ours.saved - theirs.saved).is_empty()
            && ours.saved_vector_bytes <= theirs.saved_vector_bytes
            && !ours.saved.contains(theirs.scratch)
            && (call.site.callee_type.is_none()
                || !theirs
                    .guard_registers
                    .iter()
                    .any(|&it| ours.saved.contains(it)))
            && !assignment.registers.iter().any(is_lost)
    }

    /// Whether the arguments fit where this function's own lie. A call that is not promised must
    /// also be a simple one.
    fn fits_stack(&self, call: &Call, assignment: &Assignment) -> bool {
        let theirs = call.prototype.convention;
        let parameters = call.prototype.parameters;
        let has_room = match (
            self.prototype.convention.popped_remainder,
            theirs.popped_remainder,
        ) {
            (Some(_), Some(_)) => true,
            (None, None) => assignment.stack_bytes <= self.stack_bytes,
            _ => false,
        };
        let is_simple = assignment.stack_alignment <= STACK_ALIGNMENT
            && !call.site.is_untracked
            && !parameters.iter().any(is_copied);
        has_room
            && assignment.by_address.is_empty()
            && !parameters.iter().any(|it| is_indirect(theirs, it))
            && (is_simple || self.is_tail_call_promised(call))
    }

    fn overwrite_parameters(
        &self,
        legalizer: &mut Legalizer,
        call: &Call,
        assignment: &Assignment,
    ) {
        // Where callees remove their arguments, the ends of the old and the new ones meet.
        let shift = match call.prototype.convention.popped_remainder {
            Some(_) => i64::from(self.stack_bytes) - i64::from(assignment.stack_bytes),
            None => 0,
        };
        let mut changed = Vec::new();
        for (position, offset) in assignment.on_stack() {
            let mut argument = StackParameter {
                value: call.arguments[position],
                declared: call.prototype.parameters[position],
                offset,
            };
            let own = self.on_stack.binary_search_by_key(&offset, |it| it.offset);
            if shift == 0 && own.is_ok_and(|index| self.on_stack[index] == argument) {
                continue;
            }
            if is_copied(&argument.declared) {
                argument.value = copy_to_frame(legalizer, argument.value, &argument.declared);
            }
            changed.push(argument);
        }
        for StackParameter {
            value,
            declared,
            offset,
        } in changed
        {
            let address = incoming_address(legalizer, shift + i64::from(offset));
            store_argument(legalizer, value, &declared, address, offset);
        }
    }
}
