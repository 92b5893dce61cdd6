//! Retpolines, traps against straight-line speculation, and the checks of KCFI.

use rcc_codegen::machine::{Effects, Operand, Register};
use rcc_codegen::target::{BranchGuards, CodeBuilder, Features, Guards, ThunkPlace, TypeCheck};
use rcc_ir::intern_name;

use crate::X86;
use crate::features::{
    EXTERNAL_THUNKS, RETPOLINE_CALLS, RETPOLINE_JUMPS, STOPS_JUMPS, STOPS_RETURNS,
};
use crate::instructions::*;
use crate::registers::{FILE, RSP};

/// The names of the thunks, without their registers. Ours do just what LLVM's do, so the linker may
/// keep either.
const OWN_THUNKS: &str = "__llvm_retpoline_";
const PROGRAM_THUNKS: &str = "__x86_indirect_thunk_";
const THUNK_ALIGNMENT_LOG2: u8 = 4;
/// The opcode of `mov $n, %eax`, to which the number of another register may be added.
const MOVE_IMMEDIATE: u8 = 0xb8;
/// The bytes of `endbr64` and `endbr32`, which no immediate should spell.
const BRANCH_TARGET_MARKS: [u32; 2] = [0xfa1e_0ff3, 0xfb1e_0ff3];

const GUARDS: [(Features, BranchGuards); 4] = [
    (
        RETPOLINE_CALLS,
        BranchGuards::ROUTED_CALLS.union(BranchGuards::ROUTED_TAIL_CALLS),
    ),
    (RETPOLINE_JUMPS, BranchGuards::ROUTED_JUMPS),
    (STOPS_RETURNS, BranchGuards::STOPPED_RETURNS),
    (STOPS_JUMPS, BranchGuards::STOPPED_JUMPS),
];

pub fn of_features(features: Features) -> BranchGuards {
    let enabled = GUARDS.iter().filter(|(feature, _)| features & feature != 0);
    enabled.map(|&(_, guards)| guards).collect()
}

/// A type's number as code has it, both as it is and negated.
fn unmarked(type_id: u32) -> u32 {
    let is_mark = |&mark: &u32| mark == type_id || mark == type_id.wrapping_neg();
    type_id + u32::from(BRANCH_TARGET_MARKS.iter().any(is_mark))
}

impl Guards for X86 {
    fn branch_guards(&self) -> BranchGuards {
        self.guards
    }

    fn branch_thunk(&self, register: Register) -> &'static str {
        let stem = if self.features & EXTERNAL_THUNKS == 0 {
            OWN_THUNKS
        } else {
            PROGRAM_THUNKS
        };
        intern_name([stem, FILE.name(register)].concat().as_bytes())
    }

    fn return_thunk(&self) -> Option<&'static str> {
        Some("__x86_return_thunk")
    }

    /// This is the prefix of the segment `cs`.
    fn pad_thunk_call(&self, code: &mut CodeBuilder) {
        code.emit(BYTE2E, &[]);
    }

    fn stop_speculation(&self, code: &mut CodeBuilder) {
        code.emit(STOP, &[]);
    }

    /// A call makes the processor predict a return into a loop, and the real return address is
    /// then replaced by the target.
    fn write_thunk(&self, name: &str, code: &mut CodeBuilder) -> Option<ThunkPlace> {
        let register = name.strip_prefix(OWN_THUNKS)?;
        let number = FILE.names[..16].iter().position(|&it| it == register)?;
        let call_past_loop = [BYTEE8, BYTE07, BYTE00, BYTE00, BYTE00];
        let endless_loop = [PAUSE, LFENCE, BYTEEB, BYTEF9];
        for opcode in call_past_loop.into_iter().chain(endless_loop) {
            code.emit(opcode, &[]);
        }
        let target = Operand::used(Register(number as u32));
        code.emit(
            MOV64mr,
            &to_memory(memory_at(Operand::used(RSP), 0), target),
        );
        code.emit(RET, &[]);
        code.emit(INT3, &[]);
        Some(ThunkPlace {
            section_prefix: None,
            alignment_log2: THUNK_ALIGNMENT_LOG2,
            is_shared: true,
        })
    }

    /// The sum is zero if the types agree. So the type's own bytes lie only before functions.
    fn check_type(&self, code: &mut CodeBuilder, check: TypeCheck) {
        let sum = Operand::used(check.temporary);
        let negated = unmarked(check.type_id).wrapping_neg() as i32;
        let distance = size_of::<u32>() as i64 + i64::from(check.padding);
        let [base, index, scale, offset] = memory_at(Operand::used(check.callee), -distance);
        code.emit(MOV32ri, &[sum, Operand::Immediate(negated.into())]);
        code.emit(ADD32rm, &[sum, sum, base, index, scale, offset]);
        // This is `je` past the trap.
        code.emit(BYTE74, &[]);
        code.emit(BYTE02, &[]);
        code.emit(UD2, &[]);
        code.add_effects(Effects::CHECKED);
    }

    /// The number is the immediate of a move, whose register tells the arity.
    fn type_header(&self, type_id: u32, arity: Option<u8>) -> Vec<u8> {
        let opcode = MOVE_IMMEDIATE + arity.unwrap_or(0);
        [&[opcode], &unmarked(type_id).to_le_bytes()[..]].concat()
    }
}
