//! Condition codes. Flipping the lowest bit of one gives its opposite.

use rcc_ir::Condition;

pub const EQ: i64 = 0;
pub const NE: i64 = 1;
pub const HS: i64 = 2;
pub const LO: i64 = 3;
pub const MI: i64 = 4;
pub const PL: i64 = 5;
pub const VS: i64 = 6;
pub const VC: i64 = 7;
pub const HI: i64 = 8;
pub const LS: i64 = 9;
pub const GE: i64 = 10;
pub const LT: i64 = 11;
pub const GT: i64 = 12;
pub const LE: i64 = 13;

pub const NAMES: [&str; 16] = [
    "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al", "nv",
];

pub fn by_name(name: &[u8]) -> Option<i64> {
    match name {
        b"cs" => Some(HS),
        b"cc" | b"ul" => Some(LO),
        _ => NAMES
            .iter()
            .position(|known| known.as_bytes() == name)
            .map(|code| code as i64),
    }
}

/// Takes also the names that describe the result of a test of SVE's predicates.
pub fn by_any_name(name: &[u8]) -> Option<i64> {
    Some(match name {
        b"none" => EQ,
        b"any" => NE,
        b"nlast" => HS,
        b"last" => LO,
        b"first" => MI,
        b"nfrst" => PL,
        b"pmore" => HI,
        b"plast" => LS,
        b"tcont" => GE,
        b"tstop" => LT,
        _ => return by_name(name),
    })
}

pub fn opposite(code: i64) -> i64 {
    code ^ 1
}

/// The code that holds after a compare if `predicate` does. Two float predicates have none.
#[inline]
pub fn after_compare(predicate: Condition) -> Option<i64> {
    Some(match predicate {
        Condition::EQ | Condition::FOEQ => EQ,
        Condition::NE | Condition::FUNE => NE,
        Condition::UGE => HS,
        Condition::ULT => LO,
        Condition::FOLT => MI,
        Condition::FUGE => PL,
        Condition::FUNO => VS,
        Condition::FORD => VC,
        Condition::UGT | Condition::FUGT => HI,
        Condition::ULE | Condition::FOLE => LS,
        Condition::SGE | Condition::FOGE => GE,
        Condition::SLT | Condition::FULT => LT,
        Condition::SGT | Condition::FOGT => GT,
        Condition::SLE | Condition::FULE => LE,
        _ => return None,
    })
}

/// Whether `code` holds for the flags N, Z, C and V, which are the bits of `flags` from high to
/// low.
pub fn holds(code: i64, flags: i64) -> bool {
    let [negative, zero, carry, overflow] = [8, 4, 2, 1].map(|bit| flags & bit != 0);
    let even_codes = [
        zero,
        carry,
        negative,
        overflow,
        carry && !zero,
        negative == overflow,
        negative == overflow && !zero,
    ];
    even_codes[code as usize / 2] != (code % 2 == 1)
}
