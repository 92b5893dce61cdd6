//! Register allocation: `quick` at `-O0`, `greedy` above it, and `check` to prove either right.

mod arrivals;
mod chart;
mod check;
mod coalesce;
mod editor;
mod greedy;
mod lanes;
mod moves;
mod occupancy;
mod phis;
mod pieces;
mod quick;
mod regions;
mod resolve;
mod rewrite;
mod spill;

pub use check::check;
pub use editor::Editor;
pub use greedy::GreedyAllocator;
pub use phis::prepare_phis;
pub use quick::QuickAllocator;

use crate::machine::{Bank, MachineFunction, Register, RegisterSet};
use crate::target::RegisterFile;
use crate::{Context, Error};

/// The registers that one function may be given.
#[derive(Clone, Copy)]
struct Palette {
    file: &'static RegisterFile,
    banks: [RegisterSet; 2],
}

impl Palette {
    fn new(function: &MachineFunction, context: &Context) -> Self {
        let file = context.target.registers();
        Self {
            file,
            banks: file
                .allocation_order
                .map(|order| RegisterSet::of(order) - function.frame.reserved),
        }
    }

    #[inline]
    fn of(&self, bank: Bank) -> RegisterSet {
        self.banks[bank as usize]
    }

    #[inline]
    fn all(&self) -> RegisterSet {
        self.banks[0] | self.banks[1]
    }

    /// The registers of `bank` that are in `among`, best first.
    #[inline]
    fn in_order(&self, bank: Bank, among: RegisterSet) -> impl Iterator<Item = Register> + use<> {
        let among = among & self.of(bank);
        self.file.allocation_order[bank as usize]
            .iter()
            .copied()
            .filter(move |&register| among.contains(register))
    }

    /// The bank of a physical register. One that is never allocated, such as a stack pointer, is an
    /// integer.
    fn bank_of(&self, register: Register) -> Bank {
        if self.file.allocation_order[Bank::Vector as usize].contains(&register) {
            Bank::Vector
        } else {
            Bank::Integer
        }
    }
}

/// A call keeps this many bytes of a partly preserved register.
const PRESERVED_BYTES: u8 = 8;

fn out_of_registers() -> Error {
    Error("an instruction needs more registers than the target has".to_owned())
}
