//! Breaks the false dependencies of some instructions on the old value of their result.
//!
//! Without that, the trips of a loop could not overlap.
//!
//! ```text
//! cvtsi2sd %eax, %xmm0  =>  xorps %xmm0, %xmm0; cvtsi2sd %eax, %xmm0
//! ```

use rcc_codegen::machine::{MachineFunction, MachineOpcode};
use rcc_codegen::target::Features;

use crate::features::{AVX, POPCNT, SHA};
use crate::instructions::*;
use crate::machine::build;

/// These wait on Intel's processors from before the SHA extension.
#[rustfmt::skip]
const BIT_COUNTS: [MachineOpcode; 8] = [
    POPCNT32rr, POPCNT64rr, POPCNT32rm, POPCNT64rm, LZCNT32rr, LZCNT64rr, TZCNT32rr, TZCNT64rr,
];

/// The row that clears the result of `opcode`, if that would wait for it.
#[inline]
fn clearing_row(opcode: MachineOpcode, features: Features) -> Option<MachineOpcode> {
    if features & AVX == 0 && keeps_upper_lanes(opcode) {
        return Some(VZERO);
    }
    (features & (POPCNT | SHA) == POPCNT && BIT_COUNTS.contains(&opcode)).then_some(ZERO)
}

pub fn break_false_dependencies(function: &mut MachineFunction, features: Features) {
    let mut code = Vec::new();
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        if function
            .code(block)
            .iter()
            .all(|it| clearing_row(it.opcode, features).is_none())
        {
            continue;
        }
        code.clear();
        for index in function.blocks[block].instructions.range() {
            let instruction = function.instructions[index];
            if let Some(clear) = clearing_row(instruction.opcode, features)
                && let [result, ref inputs @ ..] = *function.operands(instruction)
                && inputs.iter().all(|it| it.register() != result.register())
            {
                code.push(build(function, clear, &[result], instruction.location));
            }
            code.push(instruction);
        }
        function.set_code(block, &code);
    }
}
