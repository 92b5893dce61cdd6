//! Marks for the targets of indirect branches, room for patches, calls of the tracer, and the zeroing of registers.

use rcc_ir::{BlockId, IndexVec};

use crate::machine::{
    Bank, Effects, Instruction, MachineBlock, MachineFunction, MachineOpcode, Modifier, RegisterSet,
};
use crate::target::{CodeBuilder, FrameShape};
use crate::{Context, Error};

const TRACER: &str = "__fentry__";

/// The registers to zero on return, given the ones that the function uses.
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
    if clearing == rcc_ir::Clearing::ALL {
        cleared = cleared - context.target.cleared_together();
    }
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
) -> Result<(), Error> {
    let target = context.target;
    let instrumentation = &context.attributes.instrumentation;
    let padding = instrumentation.padding_after;
    let marks = context.hardening().marks_branch_targets == Some(true);
    if !marks && padding == 0 && !instrumentation.calls_tracer {
        return Ok(());
    }
    let is_jumped_to = find_indirect_targets(function);
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let is_entry = position == 0;
        let old_code = function.blocks[block].instructions.range();
        let returns_twice = function.frame.calls_returns_twice;
        buffer.clear();
        let mut code = CodeBuilder::new(function, target, buffer);
        code.extra_effects.set(Effects::FRAME_SETUP, is_entry);

        // The unwind state must be right from the block's first byte on.
        let instructions = &code.function.instructions[old_code.clone()];
        let steps = instructions
            .iter()
            .take_while(|it| it.opcode == MachineOpcode::UNWIND)
            .count();
        code.code.extend_from_slice(&instructions[..steps]);
        if marks && (is_jumped_to[block] || is_entry && !context.attributes.is_untracked) {
            target.mark_branch_target(&mut code, is_entry);
        }
        if is_entry {
            (0..padding).for_each(|_| target.pad(&mut code));
            call_tracer(&mut code, context)?;
        }
        code.extra_effects = Effects::empty();
        for index in old_code.skip(steps) {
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
    Ok(())
}

fn call_tracer(code: &mut CodeBuilder, context: &Context) -> Result<(), Error> {
    let instrumentation = &context.attributes.instrumentation;
    if !instrumentation.calls_tracer {
        return Ok(());
    }
    let tracer = (!instrumentation.omits_tracer_call)
        .then(|| code.function.runtime_operand(TRACER, Modifier::Plt));
    if !context.target.call_tracer(code, tracer) {
        return Err(Error(
            "\"fentry-call\" is not supported on this target".into(),
        ));
    }
    code.add_effects(Effects::LISTED);
    Ok(())
}

/// Says of each block whether a jump table, a label or the unwinder may lead to it.
fn find_indirect_targets(function: &MachineFunction) -> IndexVec<BlockId, bool> {
    let has_address = |(block, known): (BlockId, &MachineBlock)| {
        known.label.is_some() || function.exceptions.pad_at(block).is_some()
    };
    let mut is_target = IndexVec::from(function.blocks.iter().map(has_address).collect::<Vec<_>>());
    for &block in function.jump_tables.iter().flat_map(|table| &table.targets) {
        is_target[block] = true;
    }
    is_target
}
