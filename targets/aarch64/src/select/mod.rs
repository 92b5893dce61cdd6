//! The matcher table, generated from `tables/*.patterns`, and the Rust functions that its rules call.

mod constants;
mod fields;
mod flags;
mod memory;
mod operands;

use rcc_codegen::machine::{Bank, Class, Modifier};
use rcc_codegen::select::guards::*;
use rcc_codegen::select::table::*;
use rcc_ir::{Condition, Flags, Opcode, Ordering, TlsModel, Type, Update};

pub use self::memory::has_update;
use self::{constants::*, fields::*, flags::*, memory::*, operands::*};
use crate::condition::{HS, LO, NE, PL, VS};
use crate::features::*;
use crate::instructions::*;
use crate::registers::{SP, X0, X29, ZR};

include!(concat!(env!("OUT_DIR"), "/patterns.rs"));
