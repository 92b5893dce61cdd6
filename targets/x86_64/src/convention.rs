//! The System V calling convention, and the rest of what lowering asks of the target.

use rcc_codegen::legalize::Legalizer;
use rcc_codegen::machine::{Operand, RegisterSet};
use rcc_codegen::select::Patterns;
use rcc_codegen::target::{Actions, CallingConvention, ExtendedResult, Lowering, VaField};
use rcc_ir::{Node, Value};

use crate::instructions::*;
use crate::registers::*;
use crate::{X86, lower, select};

pub static SYSTEM_V: CallingConvention = CallingConvention {
    arguments: [&[RDI, RSI, RDX, RCX, R8, R9], XMM.split_at(8).0],
    results: [&[RAX, RDX, RCX], XMM.split_at(4).0],
    extended_float_results: &[
        ExtendedResult { register: ST0, put: PUT80, take: TAKE80 },
        ExtendedResult { register: ST1, put: PUT80, take: TAKE80 },
    ],
    result_address: None,
    returns_result_address: true,
    aligns_register_pairs: false,
    stack_group_closes_bank: false,
    groups_arrays: false,
    trusts_extension: true,
    vector_count: Some(RAX),
    va_list: &[VaField::IntegerOffset(0), VaField::VectorOffset(48), VaField::StackArguments, VaField::SaveArea(0)],
    clobbers: RegisterSet(u32::MAX as u64 & !CALLEE_SAVED.0 & !(1 << RSP.0)),
    exception: [RAX, RDX],
    stack_pointer: RSP,
    frame_pointer: RBP,
    reserved: RegisterSet::of(&[RSP]),
    tail_call_register: R11,
    call: CALL,
    indirect_call: CALLr,
    tail_call: TAILCALL,
    indirect_tail_call: TAILCALLr,
    return_: RET,
};

impl Lowering for X86 {
    fn actions(&self) -> &Actions {
        &self.actions
    }

    fn lower_custom(&self, legalizer: &mut Legalizer, node: Node) -> Option<Value> {
        lower::custom(legalizer, node)
    }

    fn patterns(&self) -> &'static Patterns {
        &select::PATTERNS
    }

    fn features(&self) -> u64 {
        self.features
    }

    fn convention(&self) -> &'static CallingConvention {
        &SYSTEM_V
    }

    fn plain_address(&self, base: Operand, parts: &mut Vec<Operand>) {
        parts.extend(memory_at(base, 0));
    }
}
