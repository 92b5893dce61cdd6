//! A function in machine IR.
//!
//! - Every block that has successors ends in terminators that name them: conditional branches and
//!   then an unconditional one, or an indirect jump. Only block placement, which runs last, lets a
//!   block fall through.
//! - Before allocation, an allocatable physical register lives only within a block: from a copy or
//!   a definition to the uses shortly after, or from the start of the entry block or a landing pad.
//! - A block with an unwind edge ends in the call that may take it, copies of the results, and a
//!   jump.
//! - The flags live only within a block, from a writer to the readers shortly after. Copies,
//!   spills, reloads and `CHEAP` instructions without `WRITES_FLAGS` may go between them.

use rcc_ir::{
    BlockId, EdgeKind, Exceptions, FunctionDebug, IndexVec, Location, SlotId, Span, SymbolId,
};
use rcc_objwriter::UnwindStep;
use smallvec::SmallVec;

use super::{
    Class, ClobberSetId, Effects, Instruction, MachineOpcode, Operand, Reference, RegisterFile,
    RegisterSet, Virtual,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Successor {
    pub target: BlockId,
    pub kind: EdgeKind,
    /// The probabilities of the successors of a block sum to 1.
    pub probability: f32,
    /// A register for each phi of the target, in `MachineFunction::phi_registers`.
    pub arguments: Span,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MachineBlock {
    pub instructions: Span,
    /// The registers that its phis define, in `MachineFunction::phi_registers`.
    pub phis: Span,
    /// No two successors have the same target.
    pub successors: SmallVec<[Successor; 2]>,
    /// The symbol by which `blockaddress` refers to this block. Such a block is never removed.
    pub label: Option<SymbolId>,
    pub alignment_log2: u8,
    /// Whether it ran in few calls of the function, when frequencies were last worked out.
    pub is_rare: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    Local(rcc_ir::Risk),
    /// A local that lies in the memory of the one with this number.
    Guest(u32),
    Spill,
    /// An argument on the stack, this many bytes above the first.
    Incoming(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameSlot {
    pub size: u64,
    /// Whether the size is multiplied by `vscale`.
    pub is_scalable: bool,
    pub alignment: u32,
    pub kind: SlotKind,
}

impl FrameSlot {
    /// Stands for all the arguments that the caller has put on the stack.
    pub const INCOMING: Self = Self {
        size: 0,
        is_scalable: false,
        alignment: 1,
        kind: SlotKind::Incoming(0),
    };
    /// Whether it has just the size of `class`.
    #[inline]
    pub fn suits(&self, class: Class) -> bool {
        self.size == class.least_bytes().into() && self.is_scalable == class.is_scalable()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub slots: IndexVec<SlotId, FrameSlot>,
    /// The largest space that a call needs for arguments on the stack.
    pub outgoing_bytes: u32,
    /// The size of its own arguments on the stack, if it has annotations.
    pub incoming_bytes: u32,
    /// Once the frame is laid out: its size, if that is fixed and is to be listed.
    pub stack_bytes: Option<u64>,
    /// Whether the body needs more alignment than the stack has at calls.
    pub is_overaligned: bool,
    pub has_calls: bool,
    /// Whether the stack pointer moves after the prologue.
    pub is_dynamic: bool,
    pub has_frame_pointer: bool,
    /// Registers that the allocator must leave alone, such as the stack and frame pointers.
    pub reserved: RegisterSet,
    /// Whether a call may return twice. Spill slots are then never shared.
    pub calls_returns_twice: bool,
    /// The function's own signature.
    pub signature: rcc_ir::Signature,
    /// By how much the arguments of a tail call may outgrow the function's own.
    pub argument_growth: u32,
    pub saves_all_registers: bool,
    /// For debuggers, once the frame is laid out: where each slot is that the code uses.
    pub addresses: IndexVec<SlotId, Option<SlotAddress>>,
    /// The block that the prologue opens. The frame exists in just the blocks that it reaches,
    /// which it dominates.
    pub save_point: BlockId,
}

impl Frame {
    /// The slot that has the memory of `slot`.
    #[inline]
    pub fn host(&self, slot: SlotId) -> SlotId {
        if let SlotKind::Guest(host) = self.slots[slot].kind {
            SlotId(host)
        } else {
            slot
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotAddress {
    /// Without a base, the offset is from the canonical frame address.
    pub base: Option<super::Register>,
    pub offset: i64,
    /// A further offset, which is multiplied by `vscale`.
    pub scaled_offset: i64,
}

/// Read-only data that the code loads, aligned to its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PoolConstant {
    /// The lowest quarter comes first.
    pub bits: [u128; 4],
    /// The size is a power of two from 4 to 64.
    pub bytes: u8,
}

/// A table of blocks. It is emitted in read-only data, with entries as `Options::table_entry` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JumpTable {
    /// The block whose indirect jump uses the table. Its edges are `Normal`: redirecting one
    /// rewrites `targets`.
    pub owner: BlockId,
    pub targets: Vec<BlockId>,
}

#[derive(Clone, Debug, Default)]
pub struct MachineFunction {
    pub symbol: SymbolId,
    pub blocks: IndexVec<BlockId, MachineBlock>,
    /// The blocks that exist, in the order of emission; the entry is first. All of them are
    /// reachable, except that a labelled one may be left empty and without predecessors.
    pub layout: Vec<BlockId>,
    /// An arena: a block is rewritten by appending its new instructions and moving its span.
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
    pub phi_registers: Vec<Virtual>,
    pub classes: IndexVec<Virtual, Class>,
    /// Whether it may have a value in a bank that is a stack.
    pub has_stack_registers: bool,
    /// What its calls destroy. No two sets are equal, so operands can be compared as they are.
    pub clobber_sets: IndexVec<ClobberSetId, RegisterSet>,
    /// The physical registers that hold arguments on entry.
    pub live_in: RegisterSet,
    /// The physical registers that the unwinder sets on entry to a landing pad.
    pub exception_registers: RegisterSet,
    pub frame: Frame,
    pub constants: Vec<PoolConstant>,
    pub jump_tables: Vec<JumpTable>,
    pub runtime_names: Vec<&'static str>,
    pub assembly: Vec<rcc_ir::InlineAssembly>,
    pub unwind_steps: Vec<UnwindStep>,
    pub exceptions: Exceptions,
    pub annotations: Option<Box<rcc_ir::Annotations>>,
    pub debug: FunctionDebug,
    pub tracking: super::Tracking,
}

impl MachineFunction {
    /// Empties the function, keeping its allocations.
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.layout.clear();
        self.instructions.clear();
        self.operands.clear();
        self.phi_registers.clear();
        self.classes.clear();
        self.has_stack_registers = false;
        self.clobber_sets.clear();
        self.live_in = RegisterSet::EMPTY;
        self.exception_registers = RegisterSet::EMPTY;
        self.frame.slots.clear();
        self.frame = Frame {
            slots: std::mem::take(&mut self.frame.slots),
            ..Frame::default()
        };
        self.constants.clear();
        self.jump_tables.clear();
        self.runtime_names.clear();
        self.assembly.clear();
        self.unwind_steps.clear();
        self.exceptions.clear();
        self.annotations = None;
        self.debug.clear();
        self.tracking.clear();
    }

    #[inline]
    pub fn code(&self, block: BlockId) -> &[Instruction] {
        &self.instructions[self.blocks[block].instructions.range()]
    }

    /// Makes `code` the contents of `block`.
    pub fn set_code(&mut self, block: BlockId, code: &[Instruction]) {
        let span = &mut self.blocks[block].instructions;
        if code.len() <= span.len() {
            span.end = span.start + code.len() as u32;
            self.instructions[span.range()].copy_from_slice(code);
        } else {
            *span = Span::append(&mut self.instructions, code.iter().copied());
        }
    }

    #[inline]
    pub fn operands(&self, instruction: Instruction) -> &[Operand] {
        &self.operands[instruction.operands.range()]
    }

    #[inline]
    pub fn operands_mut(&mut self, instruction: Instruction) -> &mut [Operand] {
        &mut self.operands[instruction.operands.range()]
    }

    /// A routine of the runtime library. Equal names give equal references.
    pub fn runtime(&mut self, name: &'static str) -> Reference {
        let known = self.runtime_names.iter().position(|other| *other == name);
        Reference::Runtime(known.unwrap_or_else(|| {
            self.runtime_names.push(name);
            self.runtime_names.len() - 1
        }) as u32)
    }

    pub fn runtime_operand(&mut self, name: &'static str, modifier: super::Modifier) -> Operand {
        Operand::Address {
            reference: self.runtime(name),
            modifier,
            addend: 0,
        }
    }

    /// Works `has_stack_registers` out from the code.
    pub fn detect_stack_registers(&mut self, file: &RegisterFile) {
        let stack_registers = file.stack_registers();
        let mut registers = self
            .operands
            .iter()
            .filter_map(|operand| operand.register());
        self.has_stack_registers = registers.any(|register| stack_registers.contains(register))
            || self
                .classes
                .raw
                .iter()
                .any(|class| file.bank(class.bank).is_stack);
    }

    /// The operand by which an instruction destroys `registers`.
    pub fn clobbers(&mut self, registers: RegisterSet) -> Operand {
        let known = self
            .clobber_sets
            .raw
            .iter()
            .position(|&set| set == registers);
        Operand::Clobbers(match known {
            Some(position) => ClobberSetId(position as u32),
            None => self.clobber_sets.push(registers),
        })
    }

    /// Makes an instruction that is in no block yet.
    #[inline]
    pub fn build(
        &mut self,
        opcode: MachineOpcode,
        effects: Effects,
        operands: &[Operand],
        location: Location,
    ) -> Instruction {
        let start = self.operands.len();
        self.operands.extend_from_slice(operands);
        Instruction {
            opcode,
            effects,
            operands: Span::new(start, self.operands.len()),
            location,
        }
    }
}

/// How far a machine function has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Each virtual register has one definition, which dominates its uses.
    #[default]
    Ssa,
    /// No virtual registers or phis remain.
    Allocated,
    /// Allocated, and blocks may fall through.
    Placed,
    /// Placed, and no instruction names a slot.
    Framed,
}
