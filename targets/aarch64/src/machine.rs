//! Copies, spills and branches, for the passes that work on machine code.

use rcc_codegen::machine::{
    Bank, Class, Instruction, MachineFunction, MachineOpcode, Operand, Register, RegisterFile,
};
use rcc_codegen::target::{Description, Machine, Moves};
use rcc_ir::{Location, SlotId};

use crate::AArch64;
use crate::instructions::*;
use crate::registers::{PREDICATES, REGISTERS, SP};

const MOVES: &[Moves] = &[
    Moves::new(Bank::INTEGER, 4, [MOVWr, LDRW, STRW]),
    Moves::new(Bank::INTEGER, 8, [MOVXr, LDRX, STRX]),
    Moves::new(Bank::VECTOR, 4, [FMOVS, LDRS, STRS]),
    Moves::new(Bank::VECTOR, 8, [FMOVD, LDRD, STRD]),
    Moves::new(Bank::VECTOR, 16, [MOV_16B, LDRQ, STRQ]),
    Moves::new(
        Bank::VECTOR,
        Class::SCALABLE_VECTOR_BYTES,
        [MOV_Z, LDR_Z, STR_Z],
    ),
    Moves::new(
        PREDICATES,
        Class::SCALABLE_PREDICATE_BYTES,
        [MOV_P, LDR_P, STR_P],
    ),
];

fn build(
    function: &mut MachineFunction,
    opcode: MachineOpcode,
    operands: &[Operand],
) -> Instruction {
    function.build(opcode, effects(opcode), operands, Location::NONE)
}

/// A load into `data` from a slot, or a store from it.
#[inline(always)]
fn access_slot(
    function: &mut MachineFunction,
    opcode: MachineOpcode,
    data: Operand,
    slot: SlotId,
) -> Instruction {
    let base = Operand::Slot(slot);
    match scalable::is_scalable(opcode) {
        true => build(function, opcode, &[data, base, Operand::Immediate(0)]),
        false => build(function, opcode, &access(data, memory_at(base, 0))),
    }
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
            Moves::find(MOVES, class).copy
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
        access_slot(
            function,
            Moves::find(MOVES, class).store,
            Operand::used(from),
            slot,
        )
    }

    fn reload(
        &self,
        function: &mut MachineFunction,
        class: Class,
        to: Register,
        slot: SlotId,
    ) -> Instruction {
        access_slot(
            function,
            Moves::find(MOVES, class).load,
            Operand::defined(to),
            slot,
        )
    }

    fn is_idle_carry(
        &self,
        function: &MachineFunction,
        since: &[Instruction],
        instruction: Instruction,
    ) -> bool {
        let (position, code) = match instruction.opcode {
            CARRYIN => (0, condition::HS),
            BORROWIN => (1, condition::LO),
            _ => return false,
        };
        let boolean = function.operands(instruction)[position];
        let set = function.defining_operands(since, CSETW, boolean);
        set.is_some_and(|operands| operands[1] == Operand::Immediate(code))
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
