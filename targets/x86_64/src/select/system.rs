//! Threads, the stack pointer and non-local jumps.

use rcc_codegen::machine::{Modifier, Operand, RegisterSet};
use rcc_codegen::select::Selector;
use rcc_ir::Value;

use super::address::relative;
use crate::conventions::SYSTEM_V;
use crate::instructions::*;
use crate::registers::{FS, RAX, RBP, RCX, RSP};

pub fn in_thread_segment(selector: &Selector, offset: Value) -> Memory {
    memory_at(Operand::used(FS), selector.node(offset).immediate())
}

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

/// Calls `__tls_get_addr`, which leaves the address of a thread-local in `rax`.
pub fn find_thread_local(selector: &mut Selector, symbol: Value) {
    let [base, index, scale, entry] = relative(selector, symbol, Modifier::ThreadDynamic);
    let reference = selector.machine.runtime("__tls_get_addr");
    let modifier = if selector.context.module.runtime_binds_eagerly {
        Modifier::Got
    } else {
        Modifier::Plt
    };
    let routine = Operand::Address {
        reference,
        modifier,
        addend: 0,
    };
    let clobbers = selector.machine.clobbers(SYSTEM_V.clobbers);
    selector.emit(
        TLSCALL,
        &[
            base,
            index,
            scale,
            entry,
            routine,
            clobbers,
            Operand::defined(RAX),
        ],
    );
}

pub fn refuse_segment(selector: &mut Selector) {
    let message = "the address spaces of fs and gs are not supported in operands of inline \
                   assembly, or where a library routine would have to access them";
    selector.fail(message.into());
}
