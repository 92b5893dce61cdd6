//! The workaround for erratum 835769 of the Cortex-A53.
//!
//! On that processor, a 64-bit multiply-accumulate that directly follows a load, a store or a
//! prefetch may give a wrong result. A `nop` between them prevents it:
//!
//! ```text
//! ldr x8, [x2]; madd x0, x1, x0, x8  =>  ldr x8, [x2]; nop; madd x0, x1, x0, x8
//! ```

use rcc_codegen::machine::{Effects, Instruction, MachineFunction, MachineOpcode};

use crate::instructions::*;

const ACCUMULATING: [MachineOpcode; 6] = [MADDX, MSUBX, SMADDL, SMSUBL, UMADDL, UMSUBL];

pub fn separate_multiplies(function: &mut MachineFunction) {
    // This carries over from one block to the next, since control may fall through.
    let mut follows_access = false;
    let mut code = Vec::new();
    for block in function.layout.clone() {
        code.clear();
        for instruction in function.code(block).to_vec() {
            if follows_access && ACCUMULATING.contains(&instruction.opcode) {
                code.push(function.build(A_nop, effects(A_nop), &[], instruction.location));
            }
            follows_access = may_end_in_access(instruction).unwrap_or(follows_access);
            code.push(instruction);
        }
        function.set_code(block, &code);
    }
}

/// Gives nothing for an instruction that has no bytes.
fn may_end_in_access(instruction: Instruction) -> Option<bool> {
    let opcode = instruction.opcode;
    if opcode.0 < MachineOpcode::FIRST_OF_TARGET {
        return (opcode == MachineOpcode::INLINE_ASSEMBLY).then_some(true);
    }
    // The row says whether it accesses memory, since a load of a constant has lost that effect.
    let is_access = effects(opcode).intersects(Effects::LOADS | Effects::STORES)
        && !instruction.has(Effects::CALL);
    Some(is_access || matches!(opcode, PRFM | ADDRESS | POOLS | POOLD | POOLQ))
}
