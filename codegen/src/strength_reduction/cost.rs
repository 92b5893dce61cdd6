//! Estimates what a loop spends on its addresses and its exit test.

use rcc_ir::{Function, Opcode, UseCounts, Value};

use super::recurrences::{Access, Members, Recurrences, Variable};
use crate::target::Addressing;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// Instructions on each trip.
    pub running: f32,
    /// Instructions ahead of the loop.
    pub setup: usize,
    pub registers: usize,
}

impl Cost {
    /// Adds the recurrences in `members`, and those that step the variables among them.
    pub fn add_members(&mut self, found: &Recurrences, members: Members) {
        let members = found.closure(members);
        for (position, member) in found.all.iter().enumerate() {
            if members.contains(position) {
                self.running += member.cost;
                self.registers += usize::from(member.is_held);
            }
        }
    }

    /// Adds the loop's own exit test, and returns the recurrences that it needs.
    pub fn add_exit_test(&mut self, found: &Recurrences) -> Members {
        let Some(exit) = found.exit else {
            return Members::NONE;
        };
        let bound = &found.all[exit.bound];
        self.running += f32::from(!bound.start.is_zero());
        found.all[exit.counter].needs | bound.needs
    }
}

/// The recurrences that the loop needs whatever the plan, because something else uses them.
pub fn escaping(found: &Recurrences, uses: &UseCounts) -> Members {
    let mut members = Members::NONE;
    for recurrence in found.all.iter().filter(|it| !it.step.is_zero()) {
        if uses.of(recurrence.value) > recurrence.known_uses {
            members |= recurrence.needs;
        }
    }
    if let Some(exit) = found.exit
        && uses.of(exit.compare) > 1
    {
        members |= found.all[exit.counter].needs;
    }
    members
}

/// The cost of the loop as it is.
pub fn present(
    function: &Function,
    found: &Recurrences,
    addressing: &Addressing,
    escaping: Members,
) -> Cost {
    let mut cost = Cost::default();
    let members = escaping | cost.add_exit_test(found);
    let addresses = found
        .accesses
        .iter()
        .map(|access| unfolded(function, found, addressing, access));
    // A variable whose old value gives an address after its next value has done so is copied on
    // each trip.
    for &Variable { phi, next } in &found.variables {
        let mut after_step = addresses
            .clone()
            .filter(|needs| needs.contains(phi))
            .skip_while(|needs| !needs.contains(next));
        cost.running += f32::from(after_step.any(|needs| !needs.contains(next)));
    }
    cost.add_members(found, addresses.fold(members, |all, needs| all | needs));
    cost
}

/// The recurrences that an address needs, apart from what an addressing mode computes for it.
fn unfolded(
    function: &Function,
    found: &Recurrences,
    addressing: &Addressing,
    access: &Access,
) -> Members {
    let needs = |value| match found.position(value) {
        Some(position) => found.all[position].needs,
        None => Members::NONE,
    };
    let split = |value: Value, opcode| {
        let operands = function.nodes[value].operands_if::<2>(opcode);
        operands.filter(|_| needs(value).len() > 1)
    };
    let split_constant = |value, opcode| {
        let [rest, second] = split(value, opcode)?;
        Some((rest, function.constant(second)?))
    };
    let address = found.all[access.address].value;
    let (sum, offset) = split_constant(address, Opcode::Add).unwrap_or((address, 0));
    let takes_index =
        |shift: i64| access.takes_index(addressing, shift as u32 % u64::BITS, offset != 0);
    if access.is_scalable && offset != 0 {
        return needs(address);
    }
    let Some([base, index]) =
        split(sum, Opcode::Add).filter(|_| access.is_scalable || takes_index(0))
    else {
        return needs(sum);
    };
    match split_constant(index, Opcode::Shl) {
        Some((unshifted, shift)) if takes_index(shift) => needs(base) | needs(unshifted),
        _ if takes_index(0) => needs(base) | needs(index),
        _ => needs(sum),
    }
}
