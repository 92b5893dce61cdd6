//! Operands in registers, in pairs of them, or on the x87 stack.

use rcc_ir::{AssemblyPlace as Place, Type};

use super::{Binder, Request};
use crate::assembly::Bound;
use crate::assembly::float_stack::ANY_POSITION;
use crate::assembly::registers::operand_bank;
use crate::machine::{Bank, Register, RegisterSet};
use crate::target::{Letter, ScalableLayout, VECTOR_BITS};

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
                .choices(&request.letters, &named, is_vector, ty)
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
            .or_else(|| self.predicate(request, &named, ty))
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
        ty: Type,
    ) -> Option<RegisterSet> {
        let target = self.context.target;
        let mut choices = RegisterSet::of(named);
        for &letter in letters {
            match letter {
                Letter::Bank(bank) if bank == operand_bank(is_vector) => {
                    return Some(RegisterSet::EMPTY);
                }
                Letter::VectorWith(features, _)
                    if is_vector
                        && (features & !target.features() == 0
                            || ty.bits() == target.actions().vector_bits()) =>
                {
                    return Some(RegisterSet::EMPTY);
                }
                Letter::Among(registers) | Letter::VectorWith(_, registers) => {
                    choices |= RegisterSet::of(registers)
                }
                _ => {}
            }
        }
        let bank = target.registers().bank(operand_bank(is_vector)).allocatable;
        if is_vector && (bank - target.reserved_registers() - choices).is_empty() {
            return Some(RegisterSet::EMPTY);
        }
        Some(choices & bank).filter(|choices| !choices.is_empty())
    }

    fn predicate(
        &self,
        request: &Request<'a, '_>,
        named: &[Register],
        ty: Type,
    ) -> Option<Bound<'a>> {
        let file = self.context.target.registers();
        let mut choices = RegisterSet::of(named);
        for letter in &request.letters {
            if let Letter::Predicate(registers) = letter {
                choices |= RegisterSet::of(registers);
            }
        }
        let choices = choices
            & file
                .bank(file.special_bank(if ty.is_scalable() { ty } else { Type::V16I1 })?)
                .allocatable;
        let place = Place::Register {
            is_vector: false,
            choices: choices.bits(),
        };
        (!choices.is_empty() && self.fits_predicate(ty)).then(|| Bound {
            is_predicate: true,
            ..request.at(place, ty)
        })
    }

    pub(super) fn fits_predicate(&self, ty: Type) -> bool {
        let actions = self.context.target.actions();
        if ty.is_scalable() {
            return actions.is_legal(ty);
        }
        ty.bits() <= WORD_BITS && actions.holds_predicate(predicate_for(ty.bits()))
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
        let actions = self.context.target.actions();
        let fills_vector = ty.bits().is_power_of_two()
            && (VECTOR_BITS..=actions.vector_bits()).contains(&ty.bits());
        match is_vector {
            _ if ty.is_scalable() => {
                is_vector && ty.element() != Type::I1 && ScalableLayout::of(ty).count == 1
            }
            true => actions.has_vectors() && (ty.bits() <= WORD_BITS || fills_vector),
            false => ty.bits() <= WORD_BITS,
        }
    }
}

/// The type in which a value of so many bits travels in a predicate register.
pub fn predicate_for(bits: u32) -> Type {
    if bits <= Type::V16I1.bits() {
        Type::V16I1
    } else {
        Type::V64I1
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
    (ty.bits() == PAIR_BITS && !ty.is_scalable()).then_some(Bound {
        is_pair: true,
        upper,
        ..bound
    })
}
