//! Reads the statements of SVE and SME.
//!
//! Their rows have an index of their own, so that they cost other statements nothing. A statement
//! comes here if only that index has its mnemonic, or else once the ordinary parser meets a word
//! that can only start one of these rows. Elsewhere, `z0` and `p0` are the names of symbols.

mod items;
mod prefix;

use rcc_assembler::MnemonicTable;

pub use self::items::ScalableItem;
pub use self::prefix::Prefixes;
use super::Rows;
use super::words::{Aliases, NamedRegister};
use crate::instructions::SCALABLE_BY_MNEMONIC;
use crate::registers::number;

pub fn rows_of(mnemonic: &[u8]) -> Option<Rows> {
    static TABLE: MnemonicTable<Rows, 2048> = MnemonicTable::new(SCALABLE_BY_MNEMONIC);
    TABLE.get(mnemonic)
}

/// The number that DWARF gives to a register of SVE.
pub fn dwarf_register(aliases: &Aliases, name: &[u8]) -> Option<u16> {
    let (first, register) = match (name, aliases.register(name)) {
        (
            _,
            Some(NamedRegister {
                letter: b'p',
                register,
            }),
        ) => (48, register),
        (
            _,
            Some(NamedRegister {
                letter: b'z',
                register,
            }),
        ) => (96, register),
        (b"vg", None) => return Some(46),
        (b"ffr", None) => return Some(47),
        _ => return None,
    };
    Some(first + number(register) as u16)
}
