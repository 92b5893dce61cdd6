//! Register allocation: `quick` at `-O0`, `greedy` above it, and `check` to prove either right.
//!
//! The greedy allocator works in these steps, of which only the first and the last change the code:
//!
//! 1. `phis` isolates the phis of edges that cannot be split.
//! 2. `coalesce` joins the live intervals of virtual registers into *variables*.
//! 3. `greedy` gives registers to *bundles*, the parts of variables (`bundles`). `tuples`,
//!    `regions` and `spill` help it, and `occupancy` says which registers are free.
//! 4. `resolve` finds the moves between bundles, and `rewrite` puts them and the registers into the
//!    code.

mod bundles;
mod check;
mod coalesce;
mod editor;
mod greedy;
mod locations;
mod moves;
mod occupancy;
mod phis;
mod quick;
mod redundant;
mod regions;
mod register_map;
mod resolve;
mod rewrite;
mod spill;
mod subsets;
mod tuples;

pub use check::check;
pub use editor::Editor;
pub use greedy::GreedyAllocator;
pub use phis::prepare_phis;
pub use quick::QuickAllocator;

use crate::machine::{Bank, BankSet, MachineFunction, Register, RegisterFile, RegisterSet};
use crate::{Context, Error};

/// The registers that one function may be given.
#[derive(Clone, Copy)]
struct Allocatable {
    file: &'static RegisterFile,
    all: RegisterSet,
}

impl Allocatable {
    fn new(function: &MachineFunction, context: &Context) -> Self {
        let file = context.target.registers();
        let mut all = file.allocatable() - function.frame.reserved;
        if !function.has_stack_registers {
            // Each register costs the greedy allocator some memory at every point.
            all = all - file.stack_registers();
        }
        Self { file, all }
    }

    #[inline]
    fn of(&self, bank: Bank) -> BankSet {
        self.file.bank(bank).allocatable_among(&self.all)
    }

    /// The registers of `among`, which are of `bank`, best first.
    #[inline]
    fn in_order(&self, bank: Bank, among: BankSet) -> impl Iterator<Item = Register> + use<> {
        self.file.bank(bank).in_order(among)
    }
}

fn out_of_registers() -> Error {
    Error("an instruction needs more registers than the target has".to_owned())
}
