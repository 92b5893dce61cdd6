//! Register allocation: `quick` at `-O0`, `greedy` above it, and `check` to prove either right.

mod arrivals;
mod bundles;
mod chart;
mod check;
mod coalesce;
mod editor;
mod greedy;
mod lanes;
mod moves;
mod occupancy;
mod phis;
mod quick;
mod regions;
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

use crate::machine::{Bank, MachineFunction, Register, RegisterFile, RegisterSet};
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
    fn of(&self, bank: Bank) -> RegisterSet {
        self.file.bank(bank).allocatable & self.all
    }

    /// The registers of `bank` that are in `among`, best first.
    #[inline]
    fn in_order(&self, bank: Bank, among: RegisterSet) -> impl Iterator<Item = Register> + use<> {
        let bank = self.file.bank(bank);
        let among = (among & self.all).word(bank.word());
        let is_among =
            move |register: &Register| among >> RegisterSet::locate(*register).1 & 1 != 0;
        bank.allocation_order.iter().copied().filter(is_among)
    }
}

fn out_of_registers() -> Error {
    Error("an instruction needs more registers than the target has".to_owned())
}
