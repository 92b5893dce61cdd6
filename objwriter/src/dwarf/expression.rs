//! DWARF expressions, in their shortest forms.

use gimli::constants::{self as dw, DwOp};

use super::record::{Hole, Record};
use super::{ADDRESS_SIZE, Format};
use crate::leb128::{push_signed, push_unsigned};
use crate::{FixupKind, SymbolId};

/// An index inside an expression is padded to this size, since the expression's length precedes it.
pub const INDEX_SIZE: usize = 4;
/// Registers and constants below this have operators of their own.
const SHORT_FORMS: u16 = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Expression(pub(super) Record);

impl Expression {
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.bytes.is_empty()
    }

    /// The encoding of an expression that names no symbol.
    pub(crate) fn plain_bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    pub(super) fn size(&self, format: Format) -> usize {
        let hole_size = if format.is_split {
            INDEX_SIZE
        } else {
            ADDRESS_SIZE.into()
        };
        self.0.bytes.len() + self.0.holes.len() * hole_size
    }

    #[inline]
    pub fn append(&mut self, other: &Self) {
        self.0.append(&other.0);
    }

    #[inline]
    pub fn operator(&mut self, operator: DwOp) {
        self.0.bytes.push(operator.0);
    }

    #[inline]
    pub fn with_unsigned(&mut self, operator: DwOp, operand: u64) {
        self.operator(operator);
        push_unsigned(&mut self.0.bytes, operand);
    }

    #[inline]
    pub fn with_signed(&mut self, operator: DwOp, operand: i64) {
        self.operator(operator);
        push_signed(&mut self.0.bytes, operand);
    }

    #[inline]
    pub fn constant(&mut self, value: i64) {
        match u16::try_from(value) {
            Ok(small @ ..SHORT_FORMS) => self.operator(DwOp(dw::DW_OP_lit0.0 + small as u8)),
            _ if value >= 0 => self.with_unsigned(dw::DW_OP_constu, value as u64),
            _ => self.with_signed(dw::DW_OP_consts, value),
        }
    }

    /// Applies a binary operator, with `right` as its second operand.
    pub fn apply(&mut self, operator: DwOp, right: i64) {
        match (operator, right) {
            (dw::DW_OP_plus, 0) => {}
            (dw::DW_OP_plus, 1..) => self.with_unsigned(dw::DW_OP_plus_uconst, right as u64),
            _ => {
                self.constant(right);
                self.operator(operator);
            }
        }
    }

    /// Extends the low `bits` of the top of the stack over the rest of it.
    pub fn extend(&mut self, bits: u32, is_signed: bool) {
        match bits {
            0 | 64.. => {}
            _ if is_signed => {
                self.apply(dw::DW_OP_shl, (64 - bits).into());
                self.apply(dw::DW_OP_shra, (64 - bits).into());
            }
            _ => self.apply(dw::DW_OP_and, (u64::MAX >> (64 - bits)) as i64),
        }
    }

    /// Writes the location that is this register.
    #[inline]
    pub fn register(&mut self, number: u16) {
        match number {
            ..SHORT_FORMS => self.operator(DwOp(dw::DW_OP_reg0.0 + number as u8)),
            _ => self.with_unsigned(dw::DW_OP_regx, number.into()),
        }
    }

    /// Pushes the contents of a register plus `offset`.
    #[inline]
    pub fn register_plus(&mut self, number: u16, offset: i64) {
        match number {
            ..SHORT_FORMS => self.operator(DwOp(dw::DW_OP_breg0.0 + number as u8)),
            _ => self.with_unsigned(dw::DW_OP_bregx, number.into()),
        }
        push_signed(&mut self.0.bytes, offset);
    }

    /// Adds the contents of a register, times `factor`, to the top.
    pub fn add_multiple(&mut self, number: u16, factor: i64) {
        self.register_plus(number, 0);
        self.constant(factor);
        self.operator(dw::DW_OP_mul);
        self.operator(dw::DW_OP_plus);
    }

    /// Pushes what a register held when the function was entered.
    pub fn entry_value(&mut self, format: Format, number: u16) {
        let operator = if format.version >= 5 {
            dw::DW_OP_entry_value
        } else {
            dw::DW_OP_GNU_entry_value
        };
        let mut inner = Self::default();
        inner.register(number);
        self.with_unsigned(operator, inner.0.bytes.len() as u64);
        self.append(&inner);
    }

    pub fn implicit_value(&mut self, bytes: &[u8]) {
        self.with_unsigned(dw::DW_OP_implicit_value, bytes.len() as u64);
        self.0.bytes.extend_from_slice(bytes);
    }

    /// Ends the location of the next `bits` of a variable.
    pub fn piece(&mut self, bits: u32) {
        if bits.is_multiple_of(8) {
            self.with_unsigned(dw::DW_OP_piece, (bits / 8).into());
        } else {
            self.with_unsigned(dw::DW_OP_bit_piece, bits.into());
            self.0.bytes.push(0);
        }
    }

    pub fn address(&mut self, format: Format, symbol: SymbolId) {
        self.operator(match format {
            Format {
                is_split: false, ..
            } => dw::DW_OP_addr,
            Format { version: 5.., .. } => dw::DW_OP_addrx,
            _ => dw::DW_OP_GNU_addr_index,
        });
        self.0.push_hole(Hole::Symbol {
            symbol,
            kind: FixupKind::Absolute64,
        });
    }

    /// Pushes the address of a thread-local. Gives None if the architecture's linkers have no
    /// relocation for that.
    pub fn thread_address(&mut self, format: Format, symbol: SymbolId) -> Option<()> {
        let kind = format.architecture.thread_offset()?;
        // gdb 13 does not know the standard's `DW_OP_constx`.
        self.operator(if format.is_split {
            dw::DW_OP_GNU_const_index
        } else {
            dw::DW_OP_const8u
        });
        self.0.push_hole(Hole::Symbol { symbol, kind });
        self.operator(dw::DW_OP_GNU_push_tls_address);
        Some(())
    }
}
