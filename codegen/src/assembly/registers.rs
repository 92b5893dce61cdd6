//! Decides whether a statement's operands fit the registers, and chooses those that the allocators
//! cannot.
//!
//! A statement has no row that could state constraints. So the allocators give its operands any
//! register of their banks, and allow one tie, to a definition that is not early. An operand that
//! needs more gets its physical register here. If the operands are so many that inputs must share
//! registers with outputs, all of them do, and only addresses are left to the allocators.

use rcc_ir::{AssemblyPlace as Place, Value};

use super::{Argument, Bound, Home};
use crate::Context;
use crate::machine::{Bank, Register, RegisterFile, RegisterSet};

/// A tie keeps the other inputs alive across the instruction, which only a small statement can
/// afford.
const MAX_OPERANDS_WITH_FREE_TIE: usize = 6;
/// How often the search may take a choice back.
const MAX_BACKTRACKS: usize = 2000;

/// The bank of an operand that may be in any register.
pub(super) fn operand_bank(is_vector: bool) -> Bank {
    if is_vector {
        Bank::VECTOR
    } else {
        Bank::INTEGER
    }
}

/// The registers that one statement may use.
pub(super) struct Registers {
    file: &'static RegisterFile,
    /// A register outside this set goes only to an operand that names it alone.
    available: RegisterSet,
    /// Unoptimised code loads a variable anew for each operand, so equal inputs are not seen to be.
    knows_equal_values: bool,
}

/// What an operand, with the input that is tied to it, asks for.
struct Demand {
    position: usize,
    /// Each candidate is one register, or the two of a pair.
    candidates: Vec<(Register, Option<Register>)>,
    is_read: bool,
    is_written: bool,
    is_early: bool,
    /// Whether its constraint allows just one register.
    is_named: bool,
    /// What it reads, as a base and an offset, if that is known.
    input: Option<(Value, i64)>,
}

impl Demand {
    fn registers(&self, candidate: usize) -> RegisterSet {
        let (first, second) = self.candidates[candidate];
        RegisterSet::of(&[first]) | RegisterSet::of(second.as_slice())
    }

    /// An early output may share with an input if both name the register, which is how clang ties
    /// such operands. So may two inputs, if they are the same register variable.
    fn may_share_with(&self, other: &Self) -> bool {
        let is_same_input = self.is_named && other.is_named && self.input == other.input;
        let overlap =
            self.is_read && other.is_read && !is_same_input || self.is_written && other.is_written;
        !overlap && (self.is_named && other.is_named || !self.is_early && !other.is_early)
    }
}

impl Registers {
    pub fn new(clobbers: RegisterSet, may_take_frame_pointer: bool, context: &Context) -> Self {
        let mut available = RegisterSet::ALL;
        if !may_take_frame_pointer {
            available.remove(context.target.convention().frame_pointer);
        }
        Self {
            file: context.target.registers(),
            available: available - clobbers - context.target.reserved_registers(),
            knows_equal_values: context.optimize(),
        }
    }

    /// Leaves each operand with one choice or with the whole bank. Returns how many integer
    /// registers are to spare.
    pub fn assign(&self, operands: &mut [Bound], arguments: &[Argument]) -> Result<u8, String> {
        let address_count = address_registers(operands, arguments);
        let has_free_tie = has_free_tie(operands);
        let spare = self.spare_without_sharing(operands, address_count, has_free_tie);
        let must_choose = |&position: &usize| {
            let Place::Register { choices, .. } = operands[position].operand.place else {
                return false;
            };
            let is_tied = Bound::has_tie(operands, position) && !has_free_tie;
            spare.is_none() || choices != 0 || operands[position].is_pair || is_tied
        };
        let demands = self.demands(operands, arguments, (0..operands.len()).filter(must_choose));
        let shortage = || "the operands need more registers than there are".to_owned();
        let chosen = search(&demands).ok_or_else(shortage)?;
        let mut for_addresses = self.bank(Bank::INTEGER);
        let mut untouched = for_addresses;
        for (demand, candidate) in demands.iter().zip(chosen) {
            untouched = untouched - demand.registers(candidate);
            if demand.is_read || demand.is_early {
                for_addresses = for_addresses - demand.registers(candidate);
            }
            let (first, second) = demand.candidates[candidate];
            let bound = &mut operands[demand.position];
            bound.upper = second;
            if let Place::Register { choices, .. } = &mut bound.operand.place {
                *choices = RegisterSet::single(first).bits();
            }
        }
        let spare = spare.unwrap_or(untouched.len().saturating_sub(address_count));
        if for_addresses.len() < address_count {
            Err(shortage())
        } else {
            Ok(spare as u8)
        }
    }

    /// The demands of the operands at `positions`, the hardest first. Those that can share with
    /// nothing go before those that can, so that the others meet in the same registers.
    fn demands(
        &self,
        operands: &[Bound],
        arguments: &[Argument],
        positions: impl Iterator<Item = usize>,
    ) -> Vec<Demand> {
        let mut demands: Vec<_> = positions
            .map(|position| self.demand(operands, arguments, position))
            .collect();
        let can_share = |demand: &Demand| !(demand.is_early || demand.is_read && demand.is_written);
        demands.sort_by_key(|demand| (demand.candidates.len(), can_share(demand)));
        demands
    }

    fn bank(&self, bank: Bank) -> RegisterSet {
        self.file.bank(bank).allocatable & self.available
    }

    /// How many integer registers are left if each operand has its own, and nothing if either bank
    /// has too few.
    fn spare_without_sharing(
        &self,
        operands: &[Bound],
        address_count: usize,
        has_free_tie: bool,
    ) -> Option<usize> {
        // The input of a free tie may be in another register until just before the statement.
        let margin = usize::from(has_free_tie);
        let mut needed = [address_count + margin, margin];
        for bound in operands {
            if let Place::Register { is_vector, .. } = bound.operand.place
                && !bound.is_predicate
            {
                needed[usize::from(is_vector)] += 1 + usize::from(bound.is_pair);
            }
        }
        let [integers, vectors] = needed;
        let has_vectors = vectors == margin || vectors <= self.bank(Bank::VECTOR).len();
        self.bank(Bank::INTEGER)
            .len()
            .checked_sub(integers)
            .filter(|_| has_vectors)
    }

    fn demand(&self, operands: &[Bound], arguments: &[Argument], position: usize) -> Demand {
        let Bound {
            operand,
            is_pair,
            upper,
            ..
        } = operands[position];
        let Place::Register { is_vector, choices } = operand.place else {
            unreachable!("it is in a register")
        };
        let choices = RegisterSet::from_bits(choices);
        let first_choice = choices.iter().next();
        let bank = first_choice.map_or(operand_bank(is_vector), |it| self.file.bank_of(it));
        let allowed = match choices.len() {
            0 => self.bank(bank),
            1 => choices,
            _ => choices & self.available,
        };
        // Instructions that take a pair want an even register and the next.
        let candidate = |&first: &Register| match upper {
            None if is_pair => {
                let second = Register(first.0 + 1);
                (first.0.is_multiple_of(2) && allowed.contains(second))
                    .then_some((first, Some(second)))
            }
            _ => Some((first, upper)),
        };
        let in_order = self
            .file
            .bank(bank)
            .allocation_order
            .iter()
            .filter(|&&register| allowed.contains(register));
        Demand {
            position,
            candidates: in_order.filter_map(candidate).collect(),
            is_read: !operand.is_output || Bound::has_tie(operands, position),
            is_written: operand.is_output,
            is_early: operand.is_early,
            is_named: choices.len() == 1,
            input: input_at(operands, arguments, position).filter(|_| self.knows_equal_values),
        }
    }
}

/// The value of the input at `position`, or of the one that is tied to the output there.
fn input_at(operands: &[Bound], arguments: &[Argument], position: usize) -> Option<(Value, i64)> {
    let tied = operands
        .iter()
        .find(|it| it.operand.place == Place::Tied(position as u8));
    let argument = arguments[tied.unwrap_or(&operands[position]).constraint.argument()?];
    Some((argument.base, argument.offset))
}

/// Whether the statement's only tie can be left to the allocators.
fn has_free_tie(operands: &[Bound]) -> bool {
    let mut partners = operands
        .iter()
        .filter_map(|bound| match bound.operand.place {
            Place::Tied(partner) => Some(operands[usize::from(partner)].operand),
            _ => None,
        });
    let is_unrestricted = |bound: &Bound| {
        !bound.is_pair && !matches!(bound.operand.place, Place::Register { choices: 1.., .. })
    };
    partners.next().is_some_and(|output| !output.is_early)
        && partners.next().is_none()
        && operands.len() <= MAX_OPERANDS_WITH_FREE_TIE
        && operands.iter().all(is_unrestricted)
}

/// How many different values the addresses of memory operands need in registers.
fn address_registers(operands: &[Bound], arguments: &[Argument]) -> usize {
    let mut sums: Vec<(Value, i64)> = Vec::new();
    let mut temporaries = Vec::new();
    for bound in operands {
        match (bound.operand.place, bound.home) {
            (Place::Memory, Some(Home::Temporary(owner))) => temporaries.push(owner),
            (Place::Memory, Some(Home::Argument(index))) => {
                sums.push((arguments[index].base, arguments[index].offset))
            }
            (Place::Address, Some(Home::Argument(index))) if !arguments[index].is_in_frame => {
                sums.push((arguments[index].base, 0));
            }
            _ => {}
        }
    }
    sums.sort_unstable();
    sums.dedup();
    temporaries.sort_unstable();
    temporaries.dedup();
    sums.len() + temporaries.len()
}

/// Finds a candidate for each demand, by backtracking.
fn search(demands: &[Demand]) -> Option<Vec<usize>> {
    let mut chosen = Vec::with_capacity(demands.len());
    let mut first_untried = 0;
    let mut backtracks = 0;
    while let Some(demand) = demands.get(chosen.len()) {
        let rivals = demands
            .iter()
            .zip(&chosen)
            .filter(|(other, _)| !demand.may_share_with(other));
        let taken = rivals.fold(RegisterSet::EMPTY, |taken, (other, &candidate)| {
            taken | other.registers(candidate)
        });
        let is_free = |&candidate: &usize| (demand.registers(candidate) & taken).is_empty();
        match (first_untried..demand.candidates.len()).find(is_free) {
            Some(candidate) => {
                chosen.push(candidate);
                first_untried = 0;
            }
            None if backtracks < MAX_BACKTRACKS => {
                first_untried = chosen.pop()? + 1;
                backtracks += 1;
            }
            None => return None,
        }
    }
    Some(chosen)
}
