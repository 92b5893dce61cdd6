//! The part of a target that machine passes and the register allocators use.

use rcc_ir::{BlockId, Location, SlotId};

use crate::machine::{
    Bank, Class, Constraint, Effects, Instruction, MachineFunction, MachineOpcode, Operand,
    Register, RegisterFile, RegisterSet, Role,
};

/// The instructions that copy, reload and spill the values of a bank, up to some size.
#[derive(Clone, Copy, Debug)]
pub struct Moves {
    widest: Class,
    pub copy: MachineOpcode,
    pub load: MachineOpcode,
    pub store: MachineOpcode,
}

impl Moves {
    pub const fn new(bank: Bank, bytes: u8, [copy, load, store]: [MachineOpcode; 3]) -> Self {
        let widest = Class { bank, bytes };
        Self {
            widest,
            copy,
            load,
            store,
        }
    }

    /// The first row of a target's table that holds `class`.
    #[inline(always)]
    pub fn find(table: &[Self], class: Class) -> Self {
        let holds = |row: &&Self| row.widest.bank == class.bank && row.widest.bytes >= class.bytes;
        *table.iter().find(holds).expect("every class can be moved")
    }
}

/// What passes need to know about one row of the instruction table.
#[derive(Clone, Copy, Debug)]
pub struct Description {
    pub name: &'static str,
    pub effects: Effects,
    /// The role that a register has at each operand position.
    pub roles: &'static [Role],
    /// The number of a bank for each operand position. See [`Self::bank`].
    pub banks: [u8; Self::MAX_POSITIONS],
    /// Its tuples, and its operands that can name only a part of their bank.
    pub constraints: &'static [Constraint],
    /// Registers that it reads and writes without naming them. Instructions list them as implicit
    /// operands too.
    pub implicit_uses: RegisterSet,
    pub implicit_defs: RegisterSet,
    /// Whether an operand outside a tuple may be tied. That spares most instructions the search for
    /// one.
    pub may_tie: bool,
    /// Whether operands 1 and 2 may be exchanged.
    pub commutes: bool,
}

impl Description {
    /// No row has more operand positions than this.
    pub const MAX_POSITIONS: usize = 16;
    /// Stands in `banks` at a position that needs no register.
    pub const NO_BANK: u8 = u8::MAX;

    /// The bank of the register that the operand at `position` must be, if it must be one.
    pub fn bank(&self, position: usize) -> Option<Bank> {
        Some(self.banks[position])
            .filter(|&bank| bank != Self::NO_BANK)
            .map(Bank)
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

    /// Whether `instruction` only brings a boolean back into the carry flag, where it still is.
    /// `since` is the code after the latest writer of the flags.
    fn is_idle_carry(
        &self,
        _function: &MachineFunction,
        _since: &[Instruction],
        _instruction: Instruction,
    ) -> bool {
        false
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
