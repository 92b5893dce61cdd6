//! The operands of the legal statement, and the types in which they travel.

use rcc_ir::{AssemblyOperand, AssemblyPlace as Place, Type};

use crate::assembly::{Bound, predicate_for};
use crate::machine::RegisterSet;
use crate::target::ScalableLayout;

/// One operand of the legal statement: all of a bound operand, or the upper half of a pair.
#[derive(Clone, Copy)]
pub struct Part {
    pub operand: AssemblyOperand,
    /// The position of the bound operand.
    pub position: usize,
}

/// The output to which the operand at `position` is tied, or else that operand.
fn owner(bound: &[Bound], position: usize) -> usize {
    if let Place::Tied(partner) = bound[position].operand.place {
        partner.into()
    } else {
        position
    }
}

/// The legal type in which the operand at `position` travels. An output and the input tied to it
/// share one.
pub fn carrier(bound: &[Bound], position: usize) -> Type {
    let position = owner(bound, position);
    let is_vector = match bound[position].operand.place {
        Place::Register { is_vector, .. } => is_vector,
        Place::FloatStack(_) => return Type::F80,
        _ => return Type::I32,
    };
    if bound[position].ty.is_scalable() {
        return ScalableLayout::of(bound[position].ty).part;
    }
    let tied = bound
        .iter()
        .filter(|other| other.operand.place == Place::Tied(position as u8));
    let bits = tied.fold(bound[position].ty.bits(), |bits, other| {
        bits.max(other.ty.bits())
    });
    match (bits, is_vector) {
        _ if bound[position].is_predicate => predicate_for(bits),
        (..=32, false) => Type::I32,
        (_, false) => Type::I64,
        (..=32, true) => Type::F32,
        (..=64, true) => Type::F64,
        (..=128, true) => Type::V2I64,
        (..=256, true) => Type::V4I64,
        (_, true) => Type::V8I64,
    }
}

/// The upper halves of pairs follow the template's operands, and the number of the exit stays last.
pub fn parts_of(bound: &[Bound], has_labels: bool) -> Vec<Part> {
    let upper_half = |position: usize| {
        let choices = RegisterSet::of(&[bound[owner(bound, position)].upper?]).bits();
        let place = Place::Register {
            is_vector: false,
            choices,
        };
        Some(Part {
            operand: AssemblyOperand {
                place,
                is_hidden: true,
                ..bound[position].operand
            },
            position,
        })
    };
    let whole = |position: usize| Part {
        operand: bound[position].operand,
        position,
    };
    let count = bound.len() - usize::from(has_labels);
    let upper_halves = (0..count).filter_map(upper_half);
    (0..count)
        .map(whole)
        .chain(upper_halves)
        .chain((count..bound.len()).map(whole))
        .collect()
}
