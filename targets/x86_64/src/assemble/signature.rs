//! A summary of the sorts of an instruction's operands, which rules out most rows in one step.
//!
//! Each operand has a group of bits, one for each sort. An instruction sets one bit of each group,
//! and a row sets all that it may take.

use super::operand::Written;
use super::register::{self, Class};
use crate::instructions::{Bank, Kind, Row};

type Sorts = u16;

// The lowest seven bits are the integer and vector registers, by the logarithm of their size.
const MMX: Sorts = 1 << 7;
const OTHER_REGISTER: Sorts = 1 << 8;
const IMMEDIATE: Sorts = 1 << 9;
/// Memory whose address has no register.
const DIRECT: Sorts = 1 << 10;
const INDEXED: Sorts = 1 << 11;
const MEMORY: Sorts = DIRECT | INDEXED;
/// What follows the last operand.
const END: Sorts = 1 << 12;

/// No row has more operands.
const MAX_OPERANDS: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct Signature(u128);

impl Signature {
    #[inline]
    fn of(sorts: impl DoubleEndedIterator<Item = Sorts>) -> Self {
        let append = |bits: u128, sorts| bits << Sorts::BITS | u128::from(sorts);
        Self(sorts.rev().fold(END.into(), append))
    }

    #[inline]
    pub fn of_operands(operands: &[Written]) -> Self {
        Self::of(
            operands[..operands.len().min(MAX_OPERANDS + 1)]
                .iter()
                .map(sort_of),
        )
    }

    pub fn of_row(row: &Row) -> Self {
        let kinds = row.fields.iter().map(|field| field.kind);
        Self::of(kinds.filter(|&kind| kind != Kind::Condition).map(sorts_of))
    }

    #[inline]
    pub fn includes(self, written: Self) -> bool {
        written.0 & !self.0 == 0
    }
}

#[inline]
fn sort_of_register(class: Class) -> Sorts {
    match class {
        Class::Integer(bytes) | Class::Vector(bytes) => bytes.into(),
        Class::HighByte | Class::ByteWithRex => 1,
        Class::Special(Bank::Mmx) => MMX,
        _ => OTHER_REGISTER,
    }
}

#[inline]
fn sort_of(operand: &Written) -> Sorts {
    match operand {
        Written::Register(register) => sort_of_register(register.class),
        Written::Immediate(_) => IMMEDIATE,
        Written::Memory(address) if address.has_registers() => INDEXED,
        Written::Memory(_) => DIRECT,
    }
}

fn sorts_of(kind: Kind) -> Sorts {
    match kind {
        Kind::Integer(bytes) | Kind::Vector(bytes) | Kind::IndirectRegister(bytes) => bytes.into(),
        Kind::IntegerOrMemory(bytes, _) | Kind::VectorOrMemory(bytes, _) => {
            Sorts::from(bytes) | MEMORY
        }
        Kind::Special(bank) => sort_of_register(Class::Special(bank)),
        Kind::StackPosition => OTHER_REGISTER,
        Kind::Memory(_) | Kind::Implied(..) | Kind::IndirectMemory(_) | Kind::FarMemory(_) => {
            MEMORY
        }
        Kind::Gathered(..) => INDEXED,
        Kind::Absolute(_) => DIRECT,
        Kind::Immediate(_) | Kind::Nibble => IMMEDIATE,
        Kind::Label => DIRECT | IMMEDIATE,
        Kind::Fixed("%dx") => sort_of_register(Class::Integer(2)) | INDEXED,
        Kind::Fixed(name) => match register::named(&name.as_bytes()[1..]) {
            Some(fixed) => sort_of_register(fixed.class),
            None => IMMEDIATE,
        },
        Kind::Condition | Kind::FlatStackRegister => 0,
    }
}
