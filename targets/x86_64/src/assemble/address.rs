//! Operands in memory, and which of them each size of address can express.

use rcc_assembler::{Expression, Result};

use super::register::{
    BASE, Class, DESTINATION, FRAME_POINTER, Named, PORT, SOURCE, STACK_POINTER,
};

const STACK_SEGMENT: u8 = 2;
pub const DATA_SEGMENT: u8 = 3;

/// The base and the index of each 16-bit address, in the order of their numbers in a ModRM byte.
const REGISTERS_16: [(u8, Option<u8>); 8] = [
    (BASE, Some(SOURCE)),
    (BASE, Some(DESTINATION)),
    (FRAME_POINTER, Some(SOURCE)),
    (FRAME_POINTER, Some(DESTINATION)),
    (SOURCE, None),
    (DESTINATION, None),
    (FRAME_POINTER, None),
    (BASE, None),
];

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub segment: Option<u8>,
    pub base: Option<Named>,
    pub index: Option<Named>,
    pub scale: u8,
    pub displacement: Expression,
    /// The size that `dword ptr` or the like states.
    pub bytes: Option<u8>,
    /// It is an expression alone, which a branch takes as its target.
    pub is_bare: bool,
}

impl Default for Address {
    #[inline]
    fn default() -> Self {
        Self {
            segment: None,
            base: None,
            index: None,
            scale: 1,
            displacement: Expression::default(),
            bytes: None,
            is_bare: false,
        }
    }
}

impl Address {
    #[inline]
    pub fn has_registers(&self) -> bool {
        self.base.is_some() || self.index.is_some()
    }

    /// The segment, if it is not the one that the base implies.
    #[inline]
    pub fn overriding_segment(&self) -> Option<u8> {
        let segment = self.segment?;
        let implied = match self.base.map(|base| base.number) {
            Some(STACK_POINTER | FRAME_POINTER) => STACK_SEGMENT,
            _ => DATA_SEGMENT,
        };
        (segment != implied).then_some(segment)
    }

    #[inline]
    pub fn is_relative(&self) -> bool {
        matches!(
            self.base.map(|base| base.class),
            Some(Class::InstructionPointer(_))
        )
    }

    /// Whether it is `(%dx)`, which is how `in` and `out` may write their port.
    #[inline]
    pub fn is_port(&self) -> bool {
        self.base == Some(Named::integer(PORT, 2))
            && self.index.is_none()
            && self.segment.is_none()
            && self.displacement.constant() == Some(0)
    }

    pub fn vector_index(&self) -> Option<Named> {
        self.index
            .filter(|index| matches!(index.class, Class::Vector(_)))
    }

    /// The size of address that its registers ask for, if they do.
    #[inline]
    pub fn width(&self) -> Result<Option<u8>> {
        let invalid = || Err("this is not a valid base and index".into());
        let of_base = match self.base.map(|base| base.class) {
            None => None,
            Some(Class::Integer(bytes @ 2..)) => Some(bytes),
            Some(Class::InstructionPointer(bytes)) if self.index.is_none() => Some(bytes),
            Some(_) => return invalid(),
        };
        let of_index = match self.index.map(|index| (index.class, index.number)) {
            None | Some((Class::Vector(_), _)) => of_base,
            Some((Class::Integer(_), STACK_POINTER)) => return invalid(),
            Some((Class::Integer(bytes @ 2..) | Class::NoIndex(bytes), _)) => Some(bytes),
            Some(_) => return invalid(),
        };
        if !matches!(self.scale, 1 | 2 | 4 | 8) {
            return Err("the scale must be 1, 2, 4 or 8".into());
        }
        match of_index {
            _ if of_base.is_some() && of_base != of_index => invalid(),
            Some(2) if self.number_16().is_none() => invalid(),
            width => Ok(width),
        }
    }

    /// The r/m field for the registers of a 16-bit address.
    pub fn number_16(&self) -> Option<u8> {
        let registers = (self.base?.number, self.index.map(|index| index.number));
        let position = REGISTERS_16.iter().position(|known| *known == registers)?;
        (self.scale == 1 && self.vector_index().is_none()).then_some(position as u8)
    }
}
