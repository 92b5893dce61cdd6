//! Marks for the targets of indirect branches, room for patches, and the zeroing of registers.

use rcc_ir::{IndexVec, Location};

use crate::Context;
use crate::machine::{Bank, Effects, Instruction, MachineFunction, MachineOpcode, RegisterSet};
use crate::target::{CodeBuilder, FrameShape};

/// Those to zero on return, given the ones that the function uses.
pub fn cleared_registers(context: &Context, shape: &FrameShape, used: RegisterSet) -> RegisterSet {
    let Some(clearing) = shape.hardening.clearing else {
        return RegisterSet::EMPTY;
    };
    let file = context.target.registers();
    let mut cleared = if clearing.only_arguments {
        shape
            .convention
            .arguments
            .iter()
            .copied()
            .flatten()
            .copied()
            .collect()
    } else {
        // The target clears a stack of registers in its own way.
        file.allocatable() - file.stack_registers()
    };
    if clearing.only_integers {
        cleared = cleared & file.bank(Bank::INTEGER).allocatable;
    }
    // The allocator leaves these to the sequences that instructions expand to.
    let temporaries =
        shape.convention.reserved - RegisterSet::of(&[shape.convention.stack_pointer]);
    if !clearing.only_arguments {
        cleared |= temporaries;
    }
    if clearing.only_used {
        cleared = cleared & used;
    }
    (cleared & (shape.convention.clobbers | temporaries))
        - shape.convention.saved
        - context.target.reserved_registers()
}

/// Adds what must come first wherever control may arrive from elsewhere.
pub fn mark_entries(
    function: &mut MachineFunction,
    context: &Context,
    buffer: &mut Vec<Instruction>,
) {
    let target = context.target;
    let padding = context.attributes.instrumentation.padding_after;
    let marks = context.hardening().marks_branch_targets == Some(true);
    if !marks && padding == 0 {
        return;
    }
    let mut is_in_table = IndexVec::from(vec![false; function.blocks.len()]);
    function
        .jump_tables
        .iter()
        .flat_map(|table| &table.targets)
        .for_each(|&block| is_in_table[block] = true);
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let is_jumped_to = is_in_table[block]
            || function.blocks[block].label.is_some()
            || function.exceptions.pad_at(block).is_some();
        let span = function.blocks[block].instructions;
        let returns_twice = function.frame.calls_returns_twice;
        buffer.clear();
        let mut code = CodeBuilder {
            function,
            descriptions: target.descriptions(),
            code: buffer,
            location: Location::NONE,
            extra_effects: if position == 0 {
                Effects::FRAME_SETUP
            } else {
                Effects::empty()
            },
        };
        let is_unwind_step =
            |index: &usize| code.function.instructions[*index].opcode == MachineOpcode::UNWIND;
        let steps = span.range().take_while(is_unwind_step).count();
        code.code
            .extend_from_slice(&code.function.instructions[span.range()][..steps]);
        if marks && (is_jumped_to || position == 0 && !context.attributes.is_untracked) {
            target.mark_branch_target(&mut code, position == 0);
        }
        if position == 0 {
            (0..padding).for_each(|_| target.pad(&mut code));
        }
        code.extra_effects = Effects::empty();
        for index in span.range().skip(steps) {
            let instruction = code.function.instructions[index];
            code.code.push(instruction);
            // `longjmp` comes back by an indirect jump.
            if marks && returns_twice && instruction.has(Effects::CALL) {
                code.location = instruction.location;
                target.mark_branch_target(&mut code, false);
            }
        }
        function.set_code(block, buffer);
    }
}
