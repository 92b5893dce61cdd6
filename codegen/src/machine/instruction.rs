//! Machine instructions and their operands.

use rcc_ir::{BlockId, Location, SlotId, SymbolId, index_type};

use super::Register;

index_type! {
    /// A position in `MachineFunction::clobber_sets`.
    pub ClobberSetId
}

/// A row of the target's instruction table. The first rows are the same for every target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MachineOpcode(pub u16);

impl MachineOpcode {
    /// Copies its second operand to its first, within one bank. None remain after allocation.
    pub const COPY: Self = Self(0);
    /// Gives its one operand an arbitrary value. None remain after allocation.
    pub const UNDEFINED: Self = Self(1);
    /// Its operand is a position in `MachineFunction::unwind_steps`. Frame lowering makes these.
    pub const UNWIND: Self = Self(2);
    /// Emits nothing, and keeps memory accesses from moving across it.
    pub const BARRIER: Self = Self(3);
    /// Its operands are a position in `MachineFunction::assembly`, one for each operand of that
    /// statement, four for each addressing mode among those, and then the registers that it
    /// clobbers or has on the x87 stack. Selection gives it the effects of its statement.
    pub const INLINE_ASSEMBLY: Self = Self(4);
    pub const FIRST_OF_TARGET: u16 = 5;
}

bitflags::bitflags! {
    /// What an instruction does besides defining its operands. An instruction starts with those of
    /// its row.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u16 {
        /// Reads memory that may change. Cleared on loads of constants and of the GOT.
        const LOADS = 1;
        const STORES = 1 << 1;
        /// May not be moved, merged or deleted, and counts as a store: volatile and atomic
        /// accesses, for example.
        const ORDERED = 1 << 2;
        /// May trap, so it may be sunk or deleted but not speculated.
        const TRAPS = 1 << 3;
        const READS_FLAGS = 1 << 4;
        const WRITES_FLAGS = 1 << 5;
        const CALL = 1 << 6;
        /// Belongs to the run of instructions that ends a block.
        const TERMINATOR = 1 << 7;
        /// Control never reaches the next instruction.
        const NO_FALL_THROUGH = 1 << 8;
        /// Leaves the function, so an epilogue goes before it: returns and tail calls.
        const RETURN = 1 << 9;
        /// Has a short and a long encoding, chosen by the distance to its `Block` operand.
        const RELAXABLE = 1 << 10;
        /// Costs about as much as a copy. If it reads no virtual register, changing memory or
        /// flags, it can be redone anywhere.
        const CHEAP = 1 << 11;
        /// Part of the prologue. A copy with this effect goes beside that, and is not coalesced.
        const FRAME_SETUP = 1 << 12;
        /// A call or a trap that must keep an address of its own, so that a report can tell it from
        /// equal ones.
        const UNMERGEABLE = 1 << 13;
        /// Its address goes to the function's `instruction_lists`, or, if it is part of the
        /// prologue, to the list of calls of the tracer.
        const LISTED = 1 << 14;
        /// An indirect call whose second operand is the type that its callee must have; or the trap
        /// of that check.
        const CHECKED = 1 << 15;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Use,
    /// A use that must share its register with the definition at this operand position.
    Tied(u8),
    Def,
    /// A definition that is written before all uses are read, so it shares a register with none of
    /// them.
    EarlyDef,
}

impl Role {
    #[inline]
    pub const fn is_def(self) -> bool {
        matches!(self, Self::Def | Self::EarlyDef)
    }
}

/// Something whose address the linker or the emitter decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    Symbol(SymbolId),
    /// A position in `MachineFunction::runtime_names`.
    Runtime(u32),
    /// A position in `MachineFunction::constants`.
    Constant(u32),
    /// A position in `MachineFunction::jump_tables`.
    JumpTable(u32),
}

/// Which address belonging to a reference is meant. The operand's place decides which part of it is
/// encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Modifier {
    #[default]
    Direct,
    /// Its PLT entry.
    Plt,
    /// Its GOT entry.
    Got,
    /// Its offset from the thread pointer.
    ThreadOffset,
    /// The GOT entry that holds its offset from the thread pointer.
    GotThreadOffset,
    /// The GOT entries with which the dynamic linker finds a thread-local.
    ThreadDynamic,
    /// The same for the block of all thread-locals of its library.
    ThreadBlock,
    /// Its offset in that block.
    BlockOffset,
    /// The descriptor of a thread-local, on a target where `ThreadDynamic` is something else.
    Descriptor,
    /// Marks the call through that descriptor.
    DescriptorCall,
    /// Its address as a number, and not as a distance.
    Absolute,
    /// One of the four halfwords of that number.
    Halfword(u8),
    /// Its distance from the GOT.
    GotOffset,
    /// The offset of its entry in the GOT.
    GotEntryOffset,
    /// The distance from the instruction to the GOT, which the reference names.
    GotDistance,
    /// Its address, or else its GOT entry, which lies so near that one instruction reaches it.
    Tiny,
    TinyGot,
}

/// An operand of an instruction. It has a tag of its own, which is quicker to test than one that is
/// hidden in a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Operand {
    /// An absent part of an address.
    None,
    Register(Register, Role),
    Immediate(i64),
    Block(BlockId),
    /// The address of a stack slot, as the base of a memory operand. Frame lowering replaces it.
    Slot(SlotId),
    Address {
        modifier: Modifier,
        addend: i32,
        reference: Reference,
    },
    /// Registers that a call destroys, after it reads its uses and before it writes its
    /// definitions.
    Clobbers(ClobberSetId),
}

const _: () = assert!(size_of::<Operand>() == 16);

impl Operand {
    #[inline]
    pub fn used(register: impl Into<Register>) -> Self {
        Self::Register(register.into(), Role::Use)
    }

    #[inline]
    pub fn defined(register: impl Into<Register>) -> Self {
        Self::Register(register.into(), Role::Def)
    }

    #[inline]
    pub const fn register(self) -> Option<Register> {
        if let Self::Register(register, _) = self {
            Some(register)
        } else {
            None
        }
    }
}

/// A machine instruction. The operands of its row come first. Implicit ones (fixed registers,
/// clobbers) follow, and are not encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: MachineOpcode,
    pub effects: Effects,
    /// Its operands in `MachineFunction::operands`, which no other instruction shares.
    pub operands: rcc_ir::Span,
    pub location: Location,
}

const _: () = assert!(size_of::<Instruction>() == 16);
