//! Segments, the stack pointer and non-local jumps.

use rcc_codegen::machine::{Operand, RegisterSet};
use rcc_codegen::select::Selector;
use rcc_ir::Value;

use crate::conventions::SYSTEM_V;
use crate::instructions::*;
use crate::registers::{RAX, RBP, RCX, RSP};

/// Only the frame and stack pointers survive a `longjmp`. The result is left in `rax`.
pub fn set_jump(selector: &mut Selector, buffer: Value) {
    let buffer = selector.operand(buffer);
    let lost = (SYSTEM_V.clobbers | SYSTEM_V.saved) - RegisterSet::of(&[RBP]);
    let clobbers = selector.machine.clobbers(lost);
    selector.copy(RCX, buffer);
    selector.emit(
        SETJUMP,
        &[Operand::defined(RAX), Operand::used(RCX), clobbers],
    );
}

pub fn set_stack_pointer(selector: &mut Selector, value: Value) {
    let source = selector.operand(value);
    selector.emit(MOVSP, &[Operand::defined(RSP), source]);
}

pub fn refuse_segment(selector: &mut Selector) {
    let message = "the address spaces of fs and gs are not supported in operands of inline \
                   assembly, or where a library routine would have to access them";
    selector.fail(message.into());
}
