//! Copies, spills and branches, for the machine passes.

use rcc_codegen::machine::{
    Bank, Class, Effects, Instruction, MachineFunction, MachineOpcode, Operand, Register,
    RegisterFile, Role,
};
use rcc_codegen::target::{Description, Machine, Moves};
use rcc_ir::{Location, SlotId};
use smallvec::SmallVec;

use crate::features::{AVX, AVX512BW, AVX512F, AVX512VL};
use crate::instructions::*;
use crate::registers::MASK_BANK;
use crate::{X86, registers};

const LOOP_ALIGNMENT_LOG2: u8 = 4;

/// An instruction with the effects of its row.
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

/// Slots are aligned to at most 16 bytes, so wider vectors take the unaligned moves.
const MOVES: &[Moves] = &[
    Moves::new(Bank::INTEGER, 4, [MOV32rr, MOV32rm, MOV32mr]),
    Moves::new(Bank::INTEGER, 8, [MOV64rr, MOV64rm, MOV64mr]),
    Moves::new(Bank::VECTOR, 4, [MOVAPSrr, MOVSSrm, MOVSSmr]),
    Moves::new(Bank::VECTOR, 8, [MOVAPSrr, MOVSDrm, MOVSDmr]),
    Moves::new(Bank::VECTOR, 16, [MOVAPSrr, MOVAPSrm, MOVAPSmr]),
    Moves::new(Bank::VECTOR, 32, [MOVAPSrr_Y, MOVUPSrm_Y, MOVUPSmr_Y]),
    Moves::new(Bank::VECTOR, 64, [MOVAPSrr_Z, MOVUPSrm_Z, MOVUPSmr_Z]),
    Moves::new(registers::X87_BANK, 16, [COPY80, LOAD80, SPILL80]),
    Moves::new(MASK_BANK, 2, [KMOVWkk, KMOVWkm, KMOVWmk]),
    Moves::new(MASK_BANK, 4, [KMOVDkk, KMOVDkm, KMOVDmk]),
    Moves::new(MASK_BANK, 8, [KMOVQkk, KMOVQkm, KMOVQmk]),
];

/// Without AVX512VL, only instructions on 512 bits move vectors in the registers from 16 on. The
/// stores take the number of the part to extract.
const UPPER_MOVES: &[Moves] = &[
    Moves::new(Bank::VECTOR, 4, [MOVAPSrr_Z, MOVSSrm, MOVSSmr]),
    Moves::new(Bank::VECTOR, 8, [MOVAPSrr_Z, MOVSDrm, MOVSDmr]),
    Moves::new(
        Bank::VECTOR,
        16,
        [MOVAPSrr_Z, BROADCASTF32X4rm_Z, EXTRACTF32X4mr_Z],
    ),
    Moves::new(
        Bank::VECTOR,
        32,
        [MOVAPSrr_Z, BROADCASTF64X4rm_Z, EXTRACTF64X4mr_Z],
    ),
    Moves::new(Bank::VECTOR, 64, [MOVAPSrr_Z, MOVUPSrm_Z, MOVUPSmr_Z]),
];

fn in_slot(slot: SlotId) -> Memory {
    memory_at(Operand::Slot(slot), 0)
}

impl X86 {
    /// The instructions that move a class to or from these registers.
    #[inline]
    fn moves(&self, mut class: Class, registers: &[Register]) -> Moves {
        if self.features & AVX512F != 0 {
            let is_upper = |&it: &Register| evex::is_upper(Operand::used(it));
            if class.bank == Bank::VECTOR
                && self.features & AVX512VL == 0
                && registers.iter().any(is_upper)
            {
                return Moves::find(UPPER_MOVES, class);
            }
            // Without AVX512BW, a mask register has only 16 bits.
            if class.bank == MASK_BANK && self.features & AVX512BW == 0 {
                class.bytes = 2;
            }
        }
        Moves::find(MOVES, class)
    }

    /// The VEX form of a row, if AVX is on. This serves instructions that are made after the
    /// upgrade of the whole function, and that have the same operands in both forms.
    #[inline]
    pub fn form_of(&self, legacy: MachineOpcode) -> MachineOpcode {
        if self.features & AVX == 0 {
            legacy
        } else {
            vex_form(legacy).unwrap_or(legacy)
        }
    }
}

impl Machine for X86 {
    fn registers(&self) -> &'static RegisterFile {
        &registers::FILE
    }

    fn descriptions(&self) -> &'static [Description] {
        self.descriptions
    }

    fn takes(&self, opcode: MachineOpcode, operands: &[Operand]) -> bool {
        crate::verify::takes(opcode, operands, self.extensions)
    }

    fn copy(
        &self,
        function: &mut MachineFunction,
        class: Class,
        to: Register,
        from: Register,
    ) -> Instruction {
        let opcode = self.form_of(self.moves(class, &[to, from]).copy);
        let operands = [Operand::defined(to), Operand::used(from)];
        build(function, opcode, &operands, Location::NONE)
    }

    fn spill(
        &self,
        function: &mut MachineFunction,
        class: Class,
        slot: SlotId,
        from: Register,
    ) -> Instruction {
        let opcode = self.form_of(self.moves(class, &[from]).store);
        let operands = to_memory(in_slot(slot), Operand::used(from));
        if [EXTRACTF32X4mr_Z, EXTRACTF64X4mr_Z].contains(&opcode) {
            let of_lowest_part = [&operands[..], &[Operand::Immediate(0)]].concat();
            return build(function, opcode, &of_lowest_part, Location::NONE);
        }
        build(function, opcode, &operands, Location::NONE)
    }

    fn reload(
        &self,
        function: &mut MachineFunction,
        class: Class,
        to: Register,
        slot: SlotId,
    ) -> Instruction {
        let opcode = self.form_of(self.moves(class, &[to]).load);
        let operands = from_memory(Operand::defined(to), in_slot(slot));
        build(function, opcode, &operands, Location::NONE)
    }

    /// `add %ecx, %eax  =>  add slot, %eax`
    fn fold_slot(
        &self,
        function: &mut MachineFunction,
        instruction: Instruction,
        position: usize,
        slot: SlotId,
    ) -> Option<Instruction> {
        if instruction.opcode.0 < MachineOpcode::FIRST_OF_TARGET
            || instruction.has(Effects::RETURN | Effects::ORDERED)
            || !evex::decorations(instruction.opcode, function.operands(instruction)).is_empty()
        {
            return None;
        }
        let index = row(instruction.opcode)
            .fields
            .iter()
            .position(|field| usize::from(field.position) == position)?;
        let folded = row(instruction.opcode).fields[index].memory_form?;
        let accessed = match row(folded).fields[index].kind {
            Kind::Memory(bytes) => u64::from(bytes),
            kind => kind.memory_bytes().map_or(0, u64::from),
        };
        let operands = function.operands(instruction);
        let available = function.frame.slots[slot].size;
        let is_written = matches!(operands[position], Operand::Register(_, role) if role.is_def());
        // A narrower write would leave old bytes in the slot.
        if accessed > available || is_written && accessed != available {
            return None;
        }
        // Slots are aligned to at most 16 bytes.
        if accessed > 16 && row(folded).mnemonic == row(MOVAPSrm_Y).mnemonic {
            return None;
        }
        let is_tied = is_written
            && matches!(
                operands.get(position + 1),
                Some(Operand::Register(_, Role::Tied(_)))
            );
        let mut replaced: SmallVec<[Operand; 12]> = operands[..position].into();
        replaced.extend(in_slot(slot));
        replaced.extend_from_slice(&operands[position + 1 + usize::from(is_tied)..]);
        Some(build(function, folded, &replaced, instruction.location))
    }

    fn is_idle_carry(
        &self,
        function: &MachineFunction,
        since: &[Instruction],
        instruction: Instruction,
    ) -> bool {
        let source = |opcode, result| Some(function.defining_operands(since, opcode, result)?[1]);
        instruction.opcode == CARRYIN
            && source(MOVZX32rr8, function.operands(instruction)[0])
                .and_then(|byte| source(SETCC, byte))
                == Some(Operand::Immediate(BELOW))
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
        LOOP_ALIGNMENT_LOG2
    }
}
