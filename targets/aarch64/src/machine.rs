//! Copies, spills and branches, for the passes that work on machine code.

use rcc_codegen::machine::{
    Bank, Class, Instruction, MachineFunction, MachineOpcode, Operand, Register, RegisterFile,
};
use rcc_codegen::target::{Description, Machine};
use rcc_ir::{Location, SlotId};

use crate::AArch64;
use crate::instructions::*;
use crate::registers::{REGISTERS, SP};

/// The instructions that move a class of registers.
struct Moves {
    copy: MachineOpcode,
    load: MachineOpcode,
    store: MachineOpcode,
}

#[inline]
fn moves(class: Class) -> Moves {
    let [copy, load, store] = match (class.bank, class.bytes) {
        (Bank::INTEGER, ..=4) => [MOVWr, LDRW, STRW],
        (Bank::INTEGER, _) => [MOVXr, LDRX, STRX],
        (_, ..=4) => [FMOVS, LDRS, STRS],
        (_, ..=8) => [FMOVD, LDRD, STRD],
        (_, _) => [MOV_16B, LDRQ, STRQ],
    };
    Moves { copy, load, store }
}

fn build(
    function: &mut MachineFunction,
    opcode: MachineOpcode,
    operands: &[Operand],
) -> Instruction {
    function.build(opcode, effects(opcode), operands, Location::NONE)
}

fn in_slot(slot: SlotId) -> Memory {
    memory_at(Operand::Slot(slot), 0)
}

impl Machine for AArch64 {
    fn registers(&self) -> &'static RegisterFile {
        &REGISTERS
    }

    fn descriptions(&self) -> &'static [Description] {
        DESCRIPTIONS
    }

    fn takes(&self, opcode: MachineOpcode, operands: &[Operand]) -> bool {
        crate::verify::takes(opcode, operands)
    }

    fn copy(
        &self,
        function: &mut MachineFunction,
        class: Class,
        to: Register,
        from: Register,
    ) -> Instruction {
        let opcode = if to == SP || from == SP {
            MOVSP
        } else {
            moves(class).copy
        };
        build(
            function,
            opcode,
            &[Operand::defined(to), Operand::used(from)],
        )
    }

    fn spill(
        &self,
        function: &mut MachineFunction,
        class: Class,
        slot: SlotId,
        from: Register,
    ) -> Instruction {
        let operands = access(Operand::used(from), in_slot(slot));
        build(function, moves(class).store, &operands)
    }

    fn reload(
        &self,
        function: &mut MachineFunction,
        class: Class,
        to: Register,
        slot: SlotId,
    ) -> Instruction {
        let operands = access(Operand::defined(to), in_slot(slot));
        build(function, moves(class).load, &operands)
    }

    fn jump_opcode(&self) -> MachineOpcode {
        B
    }

    fn invert_branch(&self, function: &mut MachineFunction, branch: &mut Instruction) {
        branch.opcode = invert(branch.opcode, function.operands_mut(*branch));
    }

    fn loop_alignment_log2(&self) -> u8 {
        0
    }
}
