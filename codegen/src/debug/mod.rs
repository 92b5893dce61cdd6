//! Debug information: where variables are, and the DWARF that says so.
//!
//! Nothing here is an instruction, so the code is the same with and without it. Two questions are
//! answered separately, and `location_lists` joins the answers for each address:
//!
//! - **Which value does a variable have?** That depends only on the source, and `flow` settles it
//!   on the IR before any other pass. It numbers *points* between the debug records, and each
//!   instruction's location carries its point from then on.
//! - **Where is that value?** That depends only on the finished code. `tracking` notes in each
//!   instruction's location which values it defines or moves. `value_locations` follows those facts
//!   to find what each register and slot holds on every path. Whatever else an instruction writes
//!   counts as lost, so a missing fact never shows a stale value.
//!
//! Passes therefore only have to carry locations. A pass that takes an instruction out of its block
//! calls [`displace`]. A pass that lets one instruction stand for two gives it their
//! `common_location`, or calls [`crate::machine::inherit_facts`].

mod code;
mod describe;
mod flow;
mod location_lists;
mod operands;
mod operators;
mod redundant;
mod tracking;
mod value_locations;

pub use describe::{Catalog, Describer};
pub(crate) use flow::VariableFlow;
pub(crate) use operands::describe_values;
pub(crate) use redundant::RedundantValues;
pub(crate) use tracking::Tracker;

use crate::machine::Instruction;

/// The greatest depth of the computation by which a debugger may recover a value.
pub(crate) const MAX_OPERAND_DEPTH: u32 = 4;

/// Stands for the size of a variable, in bits, when that is not known.
const UNKNOWN_SIZE: u32 = u32::MAX;

/// Removes the location of an instruction that moves to another block. Its line would mislead
/// there, since a breakpoint would stop at the wrong times.
#[inline]
pub(crate) fn displace(instruction: Instruction) -> Instruction {
    Instruction {
        location: rcc_ir::Location::NONE,
        ..instruction
    }
}

/// Bounds the work that grows with the product of variables and blocks. The variables that are left
/// over show as optimised out.
struct Budget(usize);

impl Budget {
    const BASE_STEPS: usize = 1 << 20;
    const STEPS_PER_INSTRUCTION: usize = 512;

    fn for_instructions(count: usize) -> Self {
        Self(Self::BASE_STEPS + Self::STEPS_PER_INSTRUCTION * count)
    }

    /// Gives None if fewer than `steps` were left.
    fn spend(&mut self, steps: usize) -> Option<()> {
        let rest = self.0.checked_sub(steps);
        self.0 = rest.unwrap_or(0);
        rest.map(drop)
    }

    fn is_spent(&self) -> bool {
        self.0 == 0
    }
}
