//! Which registers would save a bundle some moves.

use smallvec::SmallVec;

use super::{BundleId, Bundles};
use crate::machine::{BankSet, Register};

/// Registers, each with how often the moves run that it would save.
pub type Hints = SmallVec<[(Register, f32); 4]>;

impl Bundles {
    /// The hints among some registers. A hint that is a variable counts once that has a register.
    pub fn hints(&self, id: BundleId, among: BankSet) -> Hints {
        let mut hints = Hints::new();
        for used in self.uses_of(id) {
            for hint in used.hints {
                let register = match hint.as_virtual() {
                    Some(variable) => self.variables[variable].register,
                    None => Some(hint),
                };
                let Some(register) = register.filter(|&register| among.contains(register)) else {
                    continue;
                };
                match hints.iter_mut().find(|(known, _)| *known == register) {
                    Some((_, total)) => *total += used.frequency,
                    None => hints.push((register, used.frequency)),
                }
            }
        }
        hints
    }

    /// The first of the hints that save most, or else the register of another bundle of the same
    /// variable.
    pub fn best_hint(&self, id: BundleId, among: BankSet) -> Option<Register> {
        let hints = self.hints(id, among);
        let best = hints.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1));
        let sibling = self.variable_of(id).register;
        best.map(|&(register, _)| register)
            .or(sibling.filter(|&register| among.contains(register)))
    }
}
