//! The functions that the rules and expansions of intrinsics call.

use rcc_codegen::machine::{MachineOpcode, Operand, RegisterSet};
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::{unsigned, within};
use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Builder, Condition, Extension, Type, Value};

use super::POINTER;
use crate::features::AVX;
use crate::instructions::*;
use crate::registers::{RAX, RDX, XMM, XMM1};

/// Legacy compares have only the first eight predicates.
pub fn is_predicate(selector: &Selector, number: Value) -> bool {
    selector.features & AVX != 0 || within(selector, number, 0, 7)
}

/// The address of a gather whose indices are in `xmm1`.
pub fn gathered(selector: &mut Selector, base: Value, scale: Value) -> Memory {
    let scale = Operand::Immediate(unsigned(selector, scale) as i64);
    [
        selector.operand(base),
        Operand::used(XMM1),
        scale,
        Operand::Immediate(0),
    ]
}

/// The addresses that are the lanes of `xmm1`.
pub fn in_xmm1(_: &mut Selector) -> Memory {
    [
        Operand::None,
        Operand::used(XMM1),
        Operand::Immediate(1),
        Operand::Immediate(0),
    ]
}

pub fn clobber_vectors(selector: &mut Selector, opcode: MachineOpcode) {
    let clobbers = selector.machine.clobbers(RegisterSet::of(&XMM));
    selector.emit(opcode, &[clobbers]);
}

/// The value that an instruction has left in `edx` and `eax`.
pub fn joined_halves(selector: &mut Selector) -> Operand {
    let [low, high] = [RAX, RDX]
        .map(|half| selector.compute(MachineOpcode::COPY, POINTER, &[Operand::used(half)]));
    let high = selector.compute(SHL64ri, POINTER, &[high, Operand::Immediate(32)]);
    selector.compute(OR64rr, POINTER, &[high, low])
}

/// Prepares the frame for a push. That would overwrite the red zone, and mislead an unwinder that
/// goes by the stack pointer.
pub fn will_push(selector: &mut Selector) {
    let frame = &mut selector.machine.frame;
    frame.has_calls = true;
    frame.has_frame_pointer = true;
}

pub fn compare_first_lanes(
    builder: &mut dyn LegalBuilder,
    ty: Type,
    left: Value,
    right: Value,
    test: Condition,
) -> Value {
    let [left, right] = [left, right].map(|vector| builder.lane(vector, 0));
    let holds = builder.compare(test, left, right);
    builder.resize(holds, ty, Extension::Zero)
}
