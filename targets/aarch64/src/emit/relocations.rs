//! The fixup for each part of each kind of address, and the operator that asks for it in assembly
//! text.

use rcc_codegen::machine::{Modifier, Operand};
use rcc_objwriter::FixupKind::{self, *};

use rcc_objwriter::HalfwordCheck;

use crate::instructions::Kind;

/// The fixup for the low bits of an address, by the logarithm of the size of the access.
pub const ACCESSES: [FixupKind; 5] = [
    Arm64Access8Low12,
    Arm64Access16Low12,
    Arm64Access32Low12,
    Arm64Access64Low12,
    Arm64Access128Low12,
];

const HALFWORDS: [(HalfwordCheck, &str); 4] = [
    (HalfwordCheck::Unchecked, "#:abs_g0_nc:"),
    (HalfwordCheck::Unchecked, "#:abs_g1_nc:"),
    (HalfwordCheck::Unchecked, "#:abs_g2_nc:"),
    (HalfwordCheck::Unsigned, "#:abs_g3:"),
];

/// The fixup and the operator for a `Block` or an `Address` in a field of this kind.
pub fn relocation(kind: Kind, target: Operand) -> (FixupKind, &'static str) {
    find_relocation(kind, target).expect("an address is chosen to fit its field")
}

pub fn find_relocation(kind: Kind, target: Operand) -> Option<(FixupKind, &'static str)> {
    Some(match (target.modifier().unwrap_or_default(), kind) {
        (Modifier::TinyGot, Kind::Target(Arm64Load19)) => (FixupKind::ARM64_GOT_LOAD19, ":got:"),
        (Modifier::Halfword(index), Kind::Unsigned(16)) => {
            let &(check, operator) = HALFWORDS.get(usize::from(index))?;
            (Arm64Halfword { index, check }, operator)
        }
        (_, Kind::Target(fixup)) => (fixup, ""),
        (Modifier::Direct, Kind::Page) => (Arm64Page21, ""),
        (Modifier::Direct, Kind::Low) => (Arm64AddLow12, ":lo12:"),
        (Modifier::Direct, Kind::Memory(size)) => (ACCESSES[usize::from(size)], ":lo12:"),
        (Modifier::Got, Kind::Page) => (Arm64GotPage21, ":got:"),
        (Modifier::Got, Kind::Memory(3)) => (Arm64GotLow12, ":got_lo12:"),
        (Modifier::ThreadOffset, Kind::High) => (Arm64TpOffsetHigh12, ":tprel_hi12:"),
        (Modifier::ThreadOffset, Kind::Low) => (Arm64TpOffsetLow12, ":tprel_lo12_nc:"),
        (Modifier::GotThreadOffset, Kind::Page) => (Arm64GotTpOffsetPage21, ":gottprel:"),
        (Modifier::GotThreadOffset, Kind::Memory(3)) => (Arm64GotTpOffsetLow12, ":gottprel_lo12:"),
        (Modifier::ThreadDynamic, Kind::Page) => (Arm64TlsDescriptorPage21, ":tlsdesc:"),
        (Modifier::ThreadDynamic, Kind::Low) => (Arm64TlsDescriptorAddLow12, ":tlsdesc_lo12:"),
        (Modifier::ThreadDynamic, Kind::Memory(3)) => {
            (Arm64TlsDescriptorLoadLow12, ":tlsdesc_lo12:")
        }
        _ => return None,
    })
}
