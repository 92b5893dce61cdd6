//! Breaks the false dependencies of scalar SSE instructions on the old value of their result.
//!
//! Without that, the trips of a loop could not overlap.
//!
//! ```text
//! cvtsi2sd %eax, %xmm0  =>  xorps %xmm0, %xmm0; cvtsi2sd %eax, %xmm0
//! ```

use rcc_codegen::machine::{Instruction, MachineFunction};

use crate::instructions::{VZERO, keeps_upper_lanes};
use crate::machine::build;

pub fn break_false_dependencies(function: &mut MachineFunction) {
    let may_wait = |instruction: &Instruction| keeps_upper_lanes(instruction.opcode);
    let mut code = Vec::new();
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        if !function.code(block).iter().any(may_wait) {
            continue;
        }
        code.clear();
        for index in function.blocks[block].instructions.range() {
            let instruction = function.instructions[index];
            if may_wait(&instruction)
                && let [result, source, ..] = *function.operands(instruction)
                && result.register() != source.register()
            {
                code.push(build(function, VZERO, &[result], instruction.location));
            }
            code.push(instruction);
        }
        function.set_code(block, &code);
    }
}
