//! The part of a target that machine passes and the register allocators use.

use rcc_ir::{BlockId, Location, SlotId};

use crate::machine::{
    Class, Effects, Instruction, MachineFunction, MachineOpcode, Operand, Register, RegisterSet,
    Role,
};

/// What passes need to know about one row of the instruction table.
#[derive(Clone, Copy, Debug)]
pub struct Description {
    pub name: &'static str,
    pub effects: Effects,
    /// The role that a register has at each operand position.
    pub roles: &'static [Role],
    /// For each `Bank`: a bit for each operand position that needs one of its registers.
    pub banks: [u16; 2],
    /// Registers that it reads and writes without naming them. Instructions list them as implicit
    /// operands too.
    pub implicit_uses: RegisterSet,
    pub implicit_defs: RegisterSet,
    /// Whether an operand may be tied. That spares most instructions the search for one.
    pub may_tie: bool,
    /// Whether operands 1 and 2 may be exchanged.
    pub commutes: bool,
}

#[derive(Debug)]
pub struct RegisterFile {
    /// By register number.
    pub names: &'static [&'static str],
    /// Those of the registers that passes ignore, from 64 on.
    pub untracked_names: &'static [&'static str],
    pub dwarf_number: fn(Register) -> u16,
    /// For each `Bank`: the registers to allocate, best first. Those in `Frame::reserved` are
    /// passed over.
    pub allocation_order: [&'static [Register]; 2],
    /// Using one of these costs a save and a restore.
    pub callee_saved: RegisterSet,
    /// Registers of which a call keeps only the low eight bytes, though they are not among its
    /// clobbers.
    pub partly_preserved: RegisterSet,
}

impl RegisterFile {
    pub fn all(&self) -> impl Iterator<Item = (Register, &'static str)> {
        let numbered = self
            .names
            .iter()
            .zip(0..)
            .chain(self.untracked_names.iter().zip(u64::BITS..));
        numbered.map(|(&name, number)| (Register(number), name))
    }

    pub fn name(&self, register: Register) -> &'static str {
        let untracked = register.0.checked_sub(u64::BITS);
        untracked.map_or_else(
            || self.names[register.0 as usize],
            |number| self.untracked_names[number as usize],
        )
    }
}

/// Instructions that these methods return are in no block yet, and leave the flags alone.
pub trait Machine {
    fn registers(&self) -> &'static RegisterFile;

    /// By opcode, the target-independent ones included.
    fn descriptions(&self) -> &'static [Description];

    /// Whether each of enough `operands` has a form and a size that its place in one of the
    /// target's own rows can take. All else may count on that.
    fn takes(&self, opcode: MachineOpcode, operands: &[Operand]) -> bool;

    /// Moves at least `class.bytes` bytes between two physical registers.
    fn copy(
        &self,
        function: &mut MachineFunction,
        class: Class,
        to: Register,
        from: Register,
    ) -> Instruction;

    /// This and `reload` also take a virtual register of the integer bank.
    fn spill(
        &self,
        function: &mut MachineFunction,
        class: Class,
        slot: SlotId,
        from: Register,
    ) -> Instruction;

    fn reload(
        &self,
        function: &mut MachineFunction,
        class: Class,
        to: Register,
        slot: SlotId,
    ) -> Instruction;

    /// A form of `instruction` that has `slot` in place of the register operand at `position`, if
    /// there is one.
    ///
    /// For a plain use it reads the slot. For a definition it writes the slot, and a use tied to it
    /// reads the slot. The other register operands keep their order. The slot's size is that of the
    /// register's class.
    fn fold_slot(
        &self,
        _function: &mut MachineFunction,
        _instruction: Instruction,
        _position: usize,
        _slot: SlotId,
    ) -> Option<Instruction> {
        None
    }

    /// The unconditional branch, whose only operand is a `Block`.
    fn jump_opcode(&self) -> MachineOpcode;

    /// Makes a conditional branch take the opposite condition. Its `Block` operand stays.
    fn invert_branch(&self, function: &mut MachineFunction, branch: &mut Instruction);

    /// The logarithm of the alignment for hot loops.
    fn loop_alignment_log2(&self) -> u8;

    fn jump(
        &self,
        function: &mut MachineFunction,
        target: BlockId,
        location: Location,
    ) -> Instruction {
        let opcode = self.jump_opcode();
        let effects = self.descriptions()[usize::from(opcode.0)].effects;
        function.build(opcode, effects, &[Operand::Block(target)], location)
    }
}
