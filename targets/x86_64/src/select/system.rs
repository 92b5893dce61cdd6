//! The functions that `system.patterns` calls.

use rcc_codegen::machine::{Operand, RegisterSet};
use rcc_codegen::select::Selector;
use rcc_ir::Value;

use crate::conventions::SYSTEM_V;
use crate::instructions::*;
use crate::registers::{FS, RAX, RBP, RCX};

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
