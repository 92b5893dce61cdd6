//! Operands in registers, in pairs of them, or on the x87 stack.

use rcc_ir::{AssemblyPlace as Place, Type};

use super::{Binder, Request};
use crate::assembly::Bound;
use crate::assembly::float_stack::ANY_POSITION;
use crate::assembly::registers::operand_bank;
use crate::machine::{Bank, Register, RegisterSet};
use crate::target::{Letter, VECTOR_BITS};

const WORD_BITS: u32 = 64;
pub const PAIR_BITS: u32 = 2 * WORD_BITS;

impl<'a> Binder<'a, '_> {
    /// A value goes to the bank of its own type if the constraint allows that.
    pub(super) fn register(&self, request: &Request<'a, '_>, ty: Type) -> Option<Bound<'a>> {
        let names = request.constraint.names(request.plan.alternative);
        let named: Vec<_> = names
            .filter_map(|name| (self.rules.register_named)(&name))
            .collect();
        let prefers_vector = ty.is_vector() || !ty.is_integer();
        let in_bank = |is_vector| {
            let choices = self
                .choices(&request.letters, &named, is_vector)
                .filter(|_| self.fits(ty, is_vector))?;
            Some(request.at(
                Place::Register {
                    is_vector,
                    choices: choices.bits(),
                },
                ty,
            ))
        };
        in_bank(prefers_vector)
            .or_else(|| in_bank(!prefers_vector))
            .or_else(|| float_stack(request, ty))
            .or_else(|| pair(request, ty))
            .or_else(|| self.unallocated(request, *named.first()?, ty))
    }

    /// The registers of a bank that the letters and names allow. The empty set stands for the whole
    /// bank.
    fn choices(
        &self,
        letters: &[Letter],
        named: &[Register],
        is_vector: bool,
    ) -> Option<RegisterSet> {
        let mut choices = RegisterSet::of(named);
        for &letter in letters {
            match letter {
                Letter::Bank(bank) if bank == operand_bank(is_vector) => {
                    return Some(RegisterSet::EMPTY);
                }
                Letter::Among(registers) => choices |= RegisterSet::of(registers),
                _ => {}
            }
        }
        let bank = self
            .context
            .target
            .registers()
            .bank(operand_bank(is_vector))
            .allocatable;
        Some(choices & bank).filter(|choices| !choices.is_empty())
    }

    /// An operand in a register that is never allocated: the stack pointer, or the register that
    /// the target keeps for the expansions of its instructions.
    fn unallocated(
        &self,
        request: &Request<'a, '_>,
        register: Register,
        ty: Type,
    ) -> Option<Bound<'a>> {
        if register == self.context.target.convention().stack_pointer {
            return (ty == Type::POINTER)
                .then(|| request.at(Place::Reserved(register.0 as u8), ty));
        }
        let mut bound = request.at(
            Place::Register {
                is_vector: false,
                choices: 0,
            },
            ty,
        );
        bound.operand.relay = Some(register.0 as u8);
        (self.rules.addressing.far_slot_register == Some(register) && self.fits(ty, false))
            .then_some(bound)
    }

    pub(super) fn fits(&self, ty: Type, is_vector: bool) -> bool {
        ty.bits() <= WORD_BITS
            || is_vector
                && [VECTOR_BITS, self.context.target.actions().vector_bits()].contains(&ty.bits())
    }
}

pub fn fits_float_stack(ty: Type) -> bool {
    matches!(
        ty,
        Type::F32 | Type::F64 | Type::F80 | Type::I32 | Type::I64
    )
}

fn float_stack<'a>(request: &Request<'a, '_>, ty: Type) -> Option<Bound<'a>> {
    let positions = request.letters.iter().filter_map(|letter| match letter {
        Letter::FloatStack(position) => Some(position.unwrap_or(ANY_POSITION)),
        _ => None,
    });
    positions
        .max()
        .filter(|_| fits_float_stack(ty))
        .map(|position| request.at(Place::FloatStack(position), ty))
}

/// Only a value that cannot be in memory gets two registers, since most templates can name just one
/// of them.
fn pair<'a>(request: &Request<'a, '_>, ty: Type) -> Option<Bound<'a>> {
    let (choices, upper) = request.letters.iter().find_map(|letter| match *letter {
        Letter::Pair(low, high) => Some((RegisterSet::of(&[low]), Some(high))),
        Letter::Bank(Bank::INTEGER) if !request.allows_memory() => Some((RegisterSet::EMPTY, None)),
        _ => None,
    })?;
    let bound = request.at(
        Place::Register {
            is_vector: false,
            choices: choices.bits(),
        },
        ty,
    );
    (ty.bits() == PAIR_BITS).then_some(Bound {
        is_pair: true,
        upper,
        ..bound
    })
}
