//! What may be written before a mnemonic: prefixes, and words in braces that ask for a particular
//! encoding.

use rcc_assembler::{Cursor, Result, lossy};

use super::operand::{Direction, Displacement, Instruction};
use crate::instructions::Scheme;

/// By the segment register's number.
pub const SEGMENTS: [u8; 6] = [0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65];
pub const OPERAND_SIZE: u8 = 0x66;
pub const ADDRESS_SIZE: u8 = 0x67;
pub const WAIT: u8 = 0x9b;
pub const LOCK: u8 = 0xf0;
const REX: u8 = 0x40;

const NAMES: [(&str, u8); 20] = [
    ("lock", LOCK),
    ("rep", 0xf3),
    ("repe", 0xf3),
    ("repz", 0xf3),
    ("repne", 0xf2),
    ("repnz", 0xf2),
    ("xacquire", 0xf2),
    ("xrelease", 0xf3),
    ("bnd", 0xf2),
    ("notrack", 0x3e),
    ("cs", 0x2e),
    ("ds", 0x3e),
    ("es", 0x26),
    ("ss", 0x36),
    ("fs", 0x64),
    ("gs", 0x65),
    ("data16", OPERAND_SIZE),
    ("addr32", ADDRESS_SIZE),
    ("rex", REX),
    ("rex64", REX | 8),
];

/// The byte of a prefix. `rex.wb` and the like name the bits of a REX prefix, from the highest.
pub fn named(name: &[u8]) -> Option<u8> {
    let Some(mut letters) = name
        .strip_prefix(b"rex.")
        .filter(|letters| !letters.is_empty())
    else {
        return NAMES
            .iter()
            .find(|(known, _)| known.as_bytes() == name)
            .map(|&(_, byte)| byte);
    };
    let mut byte = REX;
    for (letter, bit) in [(b"w", 8), (b"r", 4), (b"x", 2), (b"b", 1)] {
        if let Some(rest) = letters.strip_prefix(letter) {
            letters = rest;
            byte |= bit;
        }
    }
    letters.is_empty().then_some(byte)
}

/// Reads a word and its closing brace.
pub fn read_hint(cursor: &mut Cursor, instruction: &mut Instruction) -> Result<()> {
    match cursor.word() {
        b"disp8" => instruction.displacement = Some(Displacement::Short),
        b"disp32" => instruction.displacement = Some(Displacement::Long),
        b"load" => instruction.direction = Some(Direction::Load),
        b"store" => instruction.direction = Some(Direction::Store),
        b"vex" | b"vex2" => instruction.scheme = Some(Scheme::Vex),
        b"vex3" => {
            instruction.scheme = Some(Scheme::Vex);
            instruction.wants_long_vex = true;
        }
        b"evex" => instruction.scheme = Some(Scheme::Evex),
        other => return Err(format!("`{{{}}}' is not supported", lossy(other))),
    }
    cursor.expect(b'}')
}

/// The place of a prefix in the order that GNU as writes them in, if `byte` is one.
fn rank(byte: u8) -> Option<u8> {
    Some(match byte {
        WAIT => 0,
        _ if SEGMENTS.contains(&byte) => 1,
        ADDRESS_SIZE => 2,
        OPERAND_SIZE => 3,
        0xf2 | 0xf3 => 4,
        LOCK => 5,
        0x40..=0x4f => 6,
        _ => return None,
    })
}

/// How many prefixes an encoded instruction starts with.
pub fn count(bytes: &[u8]) -> usize {
    bytes[..bytes.len() - 1]
        .iter()
        .take_while(|&&byte| rank(byte).is_some())
        .count()
}

pub fn is_rex(byte: u8) -> bool {
    byte & 0xf0 == REX
}

/// Adds the prefixes that were written to those of an encoded instruction. All REX prefixes become
/// one.
pub fn merge(written: &[u8], bytes: &mut Vec<u8>) {
    let own = count(bytes);
    let mut all: Vec<u8> = written.iter().chain(&bytes[..own]).copied().collect();
    let rex = all
        .extract_if(.., |byte| is_rex(*byte))
        .reduce(|first, second| first | second);
    all.sort_by_key(|&byte| rank(byte));
    bytes.splice(..own, all.into_iter().chain(rex));
}
