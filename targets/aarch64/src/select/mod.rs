//! The matcher table, generated from `tables/*.patterns`, and the Rust functions that its rules
//! call.

mod constants;
mod fields;
mod flags;
mod intrinsics;
mod memory;
mod operands;
mod scalable;
mod symbols;

use rcc_codegen::machine::{Class, Modifier};
use rcc_codegen::select::guards::*;
use rcc_codegen::select::table::*;
use rcc_ir::{Condition, Extension, Flags, LaneTest, Opcode, Ordering, TlsModel, Type, Update};

use self::{
    constants::*, fields::*, flags::*, intrinsics::*, memory::*, operands::*, scalable::*,
    symbols::*,
};
use crate::features::*;
use crate::guards::{SHORT_GRANULES, WHOLE_GRANULES, tag_check};
use crate::instructions::condition::{EQ, HS, LO, NE, PL, VS};
use crate::instructions::scalable::ALL_LANES;
use crate::instructions::*;
use crate::lower::predicates::{narrow_predicate, test_predicate, widen_predicate};
use crate::lower::system::{
    clear_cache, get_rounding, read_counter, set_rounding, write_trampoline,
};
use crate::registers::*;

include!(concat!(env!("OUT_DIR"), "/patterns.rs"));

const CALL_THROUGH_MEMORY: Option<CallThroughMemory> = None;

const READ_FROM_MEMORY: ReadFromMemory = |_, _, _| None;

/// Every instruction that writes a 32-bit register clears its upper half, and the patterns of these
/// operations all end in one.
const CLEARS_UPPER_HALF: OpcodeSet = BASIC_INTEGER_OPERATIONS;
