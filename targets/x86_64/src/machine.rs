//! Copies, spills and branches, for the machine passes.

use rcc_codegen::machine::{
    Bank, Class, Effects, Instruction, MachineFunction, MachineOpcode, Operand, Register,
    RegisterFile, Role,
};
use rcc_codegen::target::{Description, Machine};
use rcc_ir::{Location, SlotId};
use smallvec::SmallVec;

use crate::instructions::*;
use crate::{X86, registers};

pub fn build(
    function: &mut MachineFunction,
    opcode: MachineOpcode,
    operands: &[Operand],
    location: Location,
) -> Instruction {
    function.build(
        opcode,
        DESCRIPTIONS[usize::from(opcode.0)].effects,
        operands,
        location,
    )
}

/// The copy, the load and the store of a class. Slots are aligned to at most 16 bytes.
fn moves(class: Class) -> [MachineOpcode; 3] {
    match (class.bank, class.bytes) {
        (Bank::INTEGER, ..=4) => [MOV32rr, MOV32rm, MOV32mr],
        (Bank::INTEGER, _) => [MOV64rr, MOV64rm, MOV64mr],
        (registers::X87_BANK, _) => [COPY80, LOAD80, SPILL80],
        (_, ..=4) => [MOVAPSrr, MOVSSrm, MOVSSmr],
        (_, 8) => [MOVAPSrr, MOVSDrm, MOVSDmr],
        (_, 16) => [MOVAPSrr, MOVAPSrm, MOVAPSmr],
        (_, _) => [MOVAPSrr_Y, MOVUPSrm_Y, MOVUPSmr_Y],
    }
}

impl Machine for X86 {
    fn registers(&self) -> &'static RegisterFile {
        &registers::FILE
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
        build(
            function,
            self.form_of(moves(class)[0]),
            &[Operand::defined(to), Operand::used(from)],
            Location::NONE,
        )
    }

    fn spill(
        &self,
        function: &mut MachineFunction,
        class: Class,
        slot: SlotId,
        from: Register,
    ) -> Instruction {
        let [base, index, scale, offset] = memory_at(Operand::Slot(slot), 0);
        build(
            function,
            self.form_of(moves(class)[2]),
            &[base, index, scale, offset, Operand::used(from)],
            Location::NONE,
        )
    }

    fn reload(
        &self,
        function: &mut MachineFunction,
        class: Class,
        to: Register,
        slot: SlotId,
    ) -> Instruction {
        let [base, index, scale, offset] = memory_at(Operand::Slot(slot), 0);
        build(
            function,
            self.form_of(moves(class)[1]),
            &[Operand::defined(to), base, index, scale, offset],
            Location::NONE,
        )
    }

    fn fold_slot(
        &self,
        function: &mut MachineFunction,
        instruction: Instruction,
        position: usize,
        slot: SlotId,
    ) -> Option<Instruction> {
        if instruction.opcode.0 < MachineOpcode::FIRST_OF_TARGET
            || instruction
                .effects
                .intersects(Effects::RETURN | Effects::ORDERED)
        {
            return None;
        }
        let index = row(instruction.opcode)
            .fields
            .iter()
            .position(|field| usize::from(field.position) == position)?;
        let folded = row(instruction.opcode).fields[index].memory_form?;
        let accessed = if let Kind::Memory(bytes) = row(folded).fields[index].kind {
            bytes.into()
        } else {
            8
        };
        let operands = function.operands(instruction);
        let available = function.frame.slots[slot].size;
        let is_written = matches!(operands[position], Operand::Register(_, role) if role.is_def());
        if accessed > available || is_written && accessed != available {
            return None;
        }
        let is_tied = is_written
            && matches!(
                operands.get(position + 1),
                Some(Operand::Register(_, Role::Tied(_)))
            );
        let mut replaced: SmallVec<[Operand; 12]> = operands[..position].into();
        replaced.extend(memory_at(Operand::Slot(slot), 0));
        replaced.extend_from_slice(&operands[position + 1 + usize::from(is_tied)..]);
        Some(build(function, folded, &replaced, instruction.location))
    }

    fn jump_opcode(&self) -> MachineOpcode {
        JMP
    }

    fn invert_branch(&self, function: &mut MachineFunction, branch: &mut Instruction) {
        if let Operand::Immediate(condition) = &mut function.operands_mut(*branch)[0] {
            *condition ^= 1;
        }
    }

    fn loop_alignment_log2(&self) -> u8 {
        4
    }
}
