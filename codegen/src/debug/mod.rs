//! Debug information: where variables are, and the DWARF that says so.
//!
//! Nothing here is an instruction, so the code is the same with and without it. Two questions are
//! answered apart, and the answers are joined for each address:
//!
//! - **Which value has a variable?** That is a matter of the source, and `flow` settles it on the
//!   IR before any pass. It numbers *points* between the debug records, and each instruction's
//!   location carries its point from then on.
//! - **Where is that value?** That is a matter of the finished code. `tracking` notes in the
//!   locations of instructions which define values and which move them, and `holdings` follows
//!   those facts to find what each register and slot holds on every path. Whatever else an
//!   instruction writes is lost, so a lost fact never gives a stale value.
//!
//! Passes thus only have to carry locations. One that takes an instruction out of its block calls
//! [`displace`], and one that lets an instruction stand for two gives it their `common_location`,
//! or calls [`crate::machine::inherit_facts`].

mod code;
mod describe;
mod flow;
mod holdings;
mod locations;
mod operators;
mod redundant;
mod solver;
mod tracking;

pub use describe::{Catalog, Describer};
pub(crate) use flow::VariableFlow;
pub(crate) use redundant::RedundantValues;
pub(crate) use tracking::Tracker;

use crate::machine::Instruction;

/// How many nodes deep a debugger is asked to compute a value.
pub(crate) const MAX_OPERAND_DEPTH: u32 = 4;

/// In another block its line would mislead: a breakpoint there would stop at the wrong times.
#[inline]
pub(crate) fn displace(instruction: Instruction) -> Instruction {
    Instruction {
        location: rcc_ir::Location::NONE,
        ..instruction
    }
}

/// Bounds the work that grows with the product of variables and blocks. What is left over shows as
/// optimised out.
struct Budget(usize);

impl Budget {
    fn for_instructions(count: usize) -> Self {
        Self((1 << 20) + 512 * count)
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        let rest = self.0.checked_sub(steps);
        self.0 = rest.unwrap_or(0);
        rest.map(drop)
    }

    fn is_spent(&self) -> bool {
        self.0 == 0
    }
}
