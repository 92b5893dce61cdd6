//! The parts of banks to which operands are confined, by small numbers.
//!
//! A use or a bundle must meet the constraints of all its operands, so it is confined to their
//! intersection. A function has few different ones.

use crate::machine::RegisterSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SubsetId(u16);

impl SubsetId {
    pub const UNCONSTRAINED: Self = Self(0);
}

#[derive(Default)]
pub(super) struct Subsets {
    sets: Vec<RegisterSet>,
}

impl Subsets {
    pub fn reset(&mut self) {
        self.sets.clear();
        self.sets.push(RegisterSet::ALL);
    }

    /// Whether any operand of the function is confined.
    #[inline]
    pub fn are_in_use(&self) -> bool {
        self.sets.len() > 1
    }

    #[inline]
    pub fn registers(&self, id: SubsetId) -> &RegisterSet {
        &self.sets[usize::from(id.0)]
    }

    pub fn intern(&mut self, registers: RegisterSet) -> SubsetId {
        let known = self.sets.iter().position(|&set| set == registers);
        let position = known.unwrap_or_else(|| {
            self.sets.push(registers);
            self.sets.len() - 1
        });
        SubsetId(position as u16)
    }

    #[inline]
    pub fn intersect(&mut self, first: SubsetId, second: SubsetId) -> SubsetId {
        if first == second {
            first
        } else {
            self.intern(*self.registers(first) & *self.registers(second))
        }
    }
}
