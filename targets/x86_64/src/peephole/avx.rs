//! What a function with AVX needs besides its patterns: VEX forms throughout, and `vzeroupper`.
//!
//! Legacy SSE code runs slowly while the upper half of any `ymm` register is in use. So patterns
//! name legacy rows and [`upgrade`] replaces them all, and the upper halves are cleared before
//! control passes to other functions.

use rcc_codegen::machine::{
    Bank, Class, Effects, Instruction, MachineFunction, MachineOpcode, Operand, RegisterSet, Role,
};
use rcc_ir::{BlockId, IndexVec};
use smallvec::SmallVec;

use crate::instructions::*;
use crate::machine::build;
use crate::registers::{UPPER_HALVES, XMM};

const WIDE_BYTES: u8 = 32;

fn leaves_function(instruction: Instruction) -> bool {
    instruction.has(Effects::CALL | Effects::RETURN)
}

/// Gives every instruction its VEX form.
///
/// `addps %xmm1, %xmm0  =>  vaddps %xmm1, %xmm0, %xmm0`
///
/// This also makes each call or return that passes a wide vector use `UPPER_HALVES`, while the
/// classes of virtual registers still show which do.
pub fn upgrade(function: &mut MachineFunction) {
    let has_wide_values = function
        .classes
        .raw
        .iter()
        .any(|class| class.bytes >= WIDE_BYTES);
    let mut code = Vec::new();
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let mut passes_wide = false;
        code.clear();
        for index in function.blocks[block].instructions.range() {
            let mut instruction = function.instructions[index];
            if let Some(opcode) = vex_form(instruction.opcode) {
                instruction = with_vex(function, instruction, opcode, &mut code);
            } else if passes_wide_value(function, instruction) {
                passes_wide = true;
            } else if leaves_function(instruction) && std::mem::take(&mut passes_wide) {
                instruction = with_upper_halves(function, instruction);
            }
            if has_wide_values && instruction.has(Effects::CALL) {
                clobber_vectors(function, instruction);
            }
            code.push(instruction);
        }
        function.set_code(block, &code);
    }
}

/// Whether the instruction copies a wide vector to the register of an argument or a result.
fn passes_wide_value(function: &MachineFunction, instruction: Instruction) -> bool {
    let Some((to, from)) = function.as_copy(instruction) else {
        return false;
    };
    let is_wide = |from| function.classes[from].bytes >= WIDE_BYTES;
    to.is_tracked_physical() && from.as_virtual().is_some_and(is_wide)
}

fn with_upper_halves(function: &mut MachineFunction, exit: Instruction) -> Instruction {
    let mut operands = function.operands(exit).to_vec();
    operands.push(Operand::used(UPPER_HALVES));
    function.build(exit.opcode, exit.effects, &operands, exit.location)
}

/// Conventions that preserve vector registers may keep only their low halves.
fn clobber_vectors(function: &mut MachineFunction, call: Instruction) {
    for position in call.operands.range() {
        if let Operand::Clobbers(set) = function.operands[position] {
            function.operands[position] =
                function.clobbers(function.clobber_sets[set] | RegisterSet::of(&XMM));
        }
    }
}

/// The instruction in the form `opcode`, with its operands untied. Some forms have a further input,
/// for lanes that nothing reads. That input gets a register which causes no further wait.
fn with_vex(
    function: &mut MachineFunction,
    mut instruction: Instruction,
    opcode: MachineOpcode,
    code: &mut Vec<Instruction>,
) -> Instruction {
    let [old, new] =
        [instruction.opcode, opcode].map(|opcode| DESCRIPTIONS[usize::from(opcode.0)].roles);
    if new.len() > old.len() {
        let mut operands = SmallVec::<[Operand; 8]>::from_slice(function.operands(instruction));
        let has_vector_input = matches!(row(instruction.opcode).fields[1].kind, Kind::Vector(_));
        let upper = if has_vector_input {
            operands[1]
        } else {
            let zero = function.classes.push(Class {
                bank: Bank::VECTOR,
                bytes: 4,
            });
            code.push(build(
                function,
                VZERO_V,
                &[Operand::defined(zero)],
                instruction.location,
            ));
            Operand::used(zero)
        };
        operands.insert(1, upper);
        instruction = function.build(opcode, instruction.effects, &operands, instruction.location);
    } else if let [_, Operand::Register(_, role @ Role::Tied(_)), ..] =
        function.operands_mut(instruction)
    {
        *role = Role::Use;
    }
    Instruction {
        opcode,
        ..instruction
    }
}

/// Whether upper halves may be in use after `instruction`, if it decides that.
fn dirties(instruction: Instruction) -> Option<bool> {
    match instruction.opcode {
        VZEROUPPER | VZEROALL => Some(false),
        _ if leaves_function(instruction) => Some(false),
        opcode if opcode.0 < MachineOpcode::FIRST_OF_TARGET => None,
        opcode => row(opcode)
            .fields
            .iter()
            .any(|field| matches!(field.kind, Kind::Vector(WIDE_BYTES..)))
            .then_some(true),
    }
}

/// Puts `vzeroupper` before each call and return that wide instructions may reach, unless it passes
/// a wide vector. No other wide value is live there, since `upgrade` lets no call preserve one.
pub fn clear_upper_halves(function: &mut MachineFunction) {
    let starts_dirty = find_dirty_entries(function);
    let mut code = Vec::new();
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let mut is_dirty = starts_dirty[block];
        code.clear();
        for index in function.blocks[block].instructions.range() {
            let instruction = function.instructions[index];
            if is_dirty
                && leaves_function(instruction)
                && !function
                    .operands(instruction)
                    .contains(&Operand::used(UPPER_HALVES))
            {
                code.push(build(function, VZEROUPPER, &[], instruction.location));
            }
            is_dirty = dirties(instruction).unwrap_or(is_dirty);
            code.push(instruction);
        }
        function.set_code(block, &code);
    }
}

/// For each block, whether upper halves may be in use when it starts.
fn find_dirty_entries(function: &MachineFunction) -> IndexVec<BlockId, bool> {
    let state_at_end = |block| {
        function
            .code(block)
            .iter()
            .rev()
            .find_map(|&instruction| dirties(instruction))
    };
    let mut pending: Vec<_> = function
        .layout
        .iter()
        .copied()
        .filter(|&block| state_at_end(block) == Some(true))
        .collect();
    let mut starts_dirty = IndexVec::from(vec![false; function.blocks.len()]);
    while let Some(block) = pending.pop() {
        for successor in &function.blocks[block].successors {
            if !std::mem::replace(&mut starts_dirty[successor.target], true)
                && state_at_end(successor.target).is_none()
            {
                pending.push(successor.target);
            }
        }
    }
    starts_dirty
}
