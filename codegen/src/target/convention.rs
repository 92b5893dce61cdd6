//! A calling convention, as data.

use rcc_ir::{Passing, Type};

use crate::machine::{MachineOpcode, Register, RegisterSet};

/// The layout of a `va_list`, whose fields are filled in this order by `va_start`.
#[derive(Clone, Copy, Debug)]
pub enum VaField {
    /// A pointer to the first unnamed argument on the stack.
    StackArguments,
    /// A pointer to this offset in the register save area: all integer argument registers, then all
    /// vector ones.
    SaveArea(i64),
    /// An `i32`: the bytes that named arguments take of the integer registers' part of that area,
    /// plus this bias.
    IntegerOffset(i64),
    /// The same for the vector registers.
    VectorOffset(i64),
}

impl VaField {
    pub fn ty(self) -> Type {
        if matches!(self, Self::StackArguments | Self::SaveArea(_)) {
            Type::POINTER
        } else {
            Type::I32
        }
    }
}

/// Where the parameters with Swift's attributes go. No other argument takes these registers.
#[derive(Clone, Copy, Debug)]
pub struct SwiftRegisters {
    pub context: Register,
    pub async_context: Register,
    pub error: Register,
}

impl SwiftRegisters {
    pub fn of(self, passing: Passing) -> Option<Register> {
        match passing {
            Passing::Context => Some(self.context),
            Passing::AsyncContext => Some(self.async_context),
            Passing::Error => Some(self.error),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct CallingConvention {
    /// The registers for integers, and those for floats and vectors.
    pub arguments: [&'static [Register]; 2],
    /// For `f32` and for `f64`, if they do not share the registers of vectors.
    pub float_arguments: Option<[&'static [Register]; 2]>,
    /// For scalable predicates, both as arguments and as results.
    pub predicate_arguments: &'static [Register],
    /// Whether each argument takes one register or one word, by its position alone, and larger ones
    /// are passed by address. The caller then leaves a word for each register too.
    pub is_positional: bool,
    /// If the callee removes its arguments from the stack: how far their size is from a multiple of
    /// 16.
    pub popped_remainder: Option<u32>,
    pub static_chain: Register,
    /// None if other arguments need those registers.
    pub swift: Option<SwiftRegisters>,
    /// The same two lists for results. Results that do not fit are returned through memory.
    pub results: [&'static [Register]; 2],
    /// Where `f80` results go, if the target has the type. Such arguments always go on the stack.
    pub extended_float_results: &'static [Register],
    /// Takes the `sret` address; without it, that is an ordinary argument.
    pub result_address: Option<Register>,
    /// Whether the callee gives the `sret` address back as its result.
    pub returns_result_address: bool,
    /// Whether a 128-bit integer starts at an even register.
    pub aligns_register_pairs: bool,
    /// Whether a group that goes on the stack closes its bank's remaining registers to later
    /// arguments.
    pub stack_group_closes_bank: bool,
    /// Whether arrays are groups; otherwise each element travels alone.
    pub groups_arrays: bool,
    /// Whether a callee may rely on `zeroext` and `signext` having been applied up to 32 bits.
    pub trusts_extension: bool,
    /// Tells a variadic callee how many vector registers hold arguments.
    pub vector_count: Option<Register>,
    /// Empty if no function may be variadic.
    pub va_list: &'static [VaField],
    /// What a caller takes to be destroyed.
    pub clobbers: RegisterSet,
    /// What a callee restores, unless it holds a result.
    pub saved: RegisterSet,
    /// How many bytes it restores of a vector register, as a `Class` counts them.
    pub saved_vector_bytes: u8,

    /// Where a landing pad finds the exception and its selector.
    pub exception: [Register; 2],
    pub stack_pointer: Register,
    pub frame_pointer: Register,
    /// Points at the slots of a frame that is both realigned and dynamic, if the target has those.
    pub base_pointer: Option<Register>,
    /// The first holds the callee of a call that is checked or routed through a thunk, and the
    /// second is free for the check. In a tail call, one of them is `scratch`.
    pub guard_registers: [Register; 2],
    /// Never allocated.
    pub reserved: RegisterSet,
    /// Neither an argument nor saved, so prologues may use it, and it holds the address for an
    /// indirect tail call.
    pub scratch: Register,
    /// Each takes an `Address`; the indirect forms take a register.
    pub call: MachineOpcode,
    pub indirect_call: MachineOpcode,
    /// An indirect call whose target need not be marked, where that is another instruction.
    pub untracked_call: MachineOpcode,
    pub tail_call: MachineOpcode,
    pub indirect_tail_call: MachineOpcode,
    pub return_: MachineOpcode,
}
