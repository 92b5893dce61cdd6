//! Copies, spills and branches, for the passes that work on machine code.

use rcc_codegen::machine::{
    Bank, Class, Instruction, MachineFunction, MachineOpcode, Operand, Register, RegisterFile,
};
use rcc_codegen::target::{Description, Machine};
use rcc_ir::{Location, SlotId};

use crate::AArch64;
use crate::instructions::*;
use crate::registers::{REGISTERS, SP};

/// The move, the load and the store.
fn transfers(class: Class) -> [MachineOpcode; 3] {
    match (class.bank, class.bytes) {
        (Bank::INTEGER, ..=4) => [MOVWr, LDRW, STRW],
        (Bank::INTEGER, _) => [MOVXr, LDRX, STRX],
        (_, ..=4) => [FMOVS, LDRS, STRS],
        (_, ..=8) => [FMOVD, LDRD, STRD],
        (_, _) => [MOV_16B, LDRQ, STRQ],
    }
}

fn build(
    function: &mut MachineFunction,
    opcode: MachineOpcode,
    operands: &[Operand],
) -> Instruction {
    function.build(opcode, effects(opcode), operands, Location::NONE)
}

fn access(
    function: &mut MachineFunction,
    opcode: MachineOpcode,
    register: Operand,
    slot: SlotId,
) -> Instruction {
    build(
        function,
        opcode,
        &[
            register,
            Operand::Slot(slot),
            Operand::None,
            Operand::Immediate(0),
        ],
    )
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
            transfers(class)[0]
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
        access(function, transfers(class)[2], Operand::used(from), slot)
    }

    fn reload(
        &self,
        function: &mut MachineFunction,
        class: Class,
        to: Register,
        slot: SlotId,
    ) -> Instruction {
        access(function, transfers(class)[1], Operand::defined(to), slot)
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
