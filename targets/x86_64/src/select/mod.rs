//! The matcher table, generated from `tables/*.patterns`, and the functions that its rules call.

mod address;
mod counters;
mod flags;
mod intrinsics;
mod logic;
mod masks;
mod operands;
mod symbols;
mod system;
mod thread_locals;

use rcc_codegen::SymbolAccess;
use rcc_codegen::machine::{Bank, Class, Modifier};
use rcc_codegen::select::guards::*;
use rcc_codegen::select::table::*;
use rcc_ir::{Condition, Flags, Opcode, Ordering, TlsModel, Type, Update};

use self::{
    address::*, counters::*, flags::*, intrinsics::*, logic::*, masks::*, operands::*, symbols::*,
    system::*, thread_locals::*,
};
use crate::features::*;
use crate::instructions::*;
use crate::lower::system::{get_rounding, set_rounding, write_trampoline};
use crate::lower::{average, multiply_pairs, shift_all, with_carry};
use crate::registers::*;

include!(concat!(env!("OUT_DIR"), "/patterns.rs"));

const CALL_THROUGH_MEMORY: Option<CallThroughMemory> =
    Some(|selector, callee| (CALLm, callee_address(selector, callee)));

const READ_FROM_MEMORY: ReadFromMemory = read_from_memory;

/// Every instruction that writes a 32-bit register clears its upper half, and the patterns of these
/// operations all end in one.
const CLEARS_UPPER_HALF: OpcodeSet = BASIC_INTEGER_OPERATIONS;

const POINTER: Class = Class {
    bank: Bank::INTEGER,
    bytes: 8,
};
