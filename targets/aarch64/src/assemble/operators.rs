//! Relocation operators, such as `:lo12:`, and what each makes of the field in which it stands.

use rcc_assembler::Result;
use rcc_objwriter::FixupKind::{self, *};
use rcc_objwriter::HalfwordCheck::{self, Signed, Unchecked, Unsigned};

use self::Use::*;
use super::items::{Item, Items};
use super::{Fixup, Rows};
use crate::emit::relocations::ACCESSES;
use crate::instructions::{Kind, row};

/// The name of an operator, and the places in which it may stand.
#[derive(Debug)]
pub struct Operator(&'static str, &'static [Use]);

/// A place in which an operator may stand, with the relocation that it asks for there. A `u16` is
/// the number of a relocation in the ABI.
#[derive(Clone, Copy, Debug)]
enum Use {
    /// Any branch, `adr` or load of a literal, with the relocation that its row names.
    Distance,
    Adr(u16),
    Literal(u16),
    Page(FixupKind),
    Low(FixupKind),
    High(FixupKind),
    /// A load or store of each size, from one byte to sixteen.
    Access([FixupKind; 5]),
    /// A load of eight bytes.
    Pointer(FixupKind),
    /// A `movz`, `movn` or `movk` that takes this halfword, counted from the lowest.
    Half(u8, u16),
    /// Such a move of an absolute address, which needs no linker if it is a constant.
    AbsoluteHalf(u8, HalfwordCheck),
}

const fn elf(code: u16) -> FixupKind {
    Elf { code, size: 4 }
}

/// The codes for up to eight bytes alternate with those of their unchecked forms. The code for
/// sixteen lies apart.
const fn accesses(first: u16, widest: u16) -> Use {
    Access([
        elf(first),
        elf(first + 2),
        elf(first + 4),
        elf(first + 6),
        elf(widest),
    ])
}

pub static PLAIN: Operator = Operator("", &[Distance, Page(Arm64Page21)]);

static OPERATORS: &[Operator] = &[
    Operator("lo12", &[Low(Arm64AddLow12), Access(ACCESSES)]),
    Operator("got", &[Page(Arm64GotPage21), Literal(309)]),
    Operator("got_lo12", &[Pointer(Arm64GotLow12)]),
    Operator("gotpage_lo15", &[Pointer(elf(313))]),
    Operator("gotoff_lo15", &[Pointer(elf(310))]),
    Operator("gotoff_g0_nc", &[Half(0, 301)]),
    Operator("gotoff_g1", &[Half(1, 302)]),
    Operator("pg_hi21", &[Page(Arm64Page21)]),
    Operator("pg_hi21_nc", &[Page(elf(276))]),
    Operator("abs_g0", &[AbsoluteHalf(0, Unsigned)]),
    Operator("abs_g0_nc", &[AbsoluteHalf(0, Unchecked)]),
    Operator("abs_g1", &[AbsoluteHalf(1, Unsigned)]),
    Operator("abs_g1_nc", &[AbsoluteHalf(1, Unchecked)]),
    Operator("abs_g2", &[AbsoluteHalf(2, Unsigned)]),
    Operator("abs_g2_nc", &[AbsoluteHalf(2, Unchecked)]),
    Operator("abs_g3", &[AbsoluteHalf(3, Unsigned)]),
    Operator("abs_g0_s", &[AbsoluteHalf(0, Signed)]),
    Operator("abs_g1_s", &[AbsoluteHalf(1, Signed)]),
    Operator("abs_g2_s", &[AbsoluteHalf(2, Signed)]),
    Operator("prel_g0", &[Half(0, 287)]),
    Operator("prel_g0_nc", &[Half(0, 288)]),
    Operator("prel_g1", &[Half(1, 289)]),
    Operator("prel_g1_nc", &[Half(1, 290)]),
    Operator("prel_g2", &[Half(2, 291)]),
    Operator("prel_g2_nc", &[Half(2, 292)]),
    Operator("prel_g3", &[Half(3, 293)]),
    Operator("tlsgd", &[Adr(512), Page(elf(513))]),
    Operator("tlsgd_lo12", &[Low(elf(514))]),
    Operator("tlsgd_g1", &[Half(1, 515)]),
    Operator("tlsgd_g0_nc", &[Half(0, 516)]),
    Operator("tlsldm", &[Adr(517), Page(elf(518))]),
    Operator("tlsldm_lo12_nc", &[Low(elf(519))]),
    Operator("dtprel_g2", &[Half(2, 523)]),
    Operator("dtprel_g1", &[Half(1, 524)]),
    Operator("dtprel_g1_nc", &[Half(1, 525)]),
    Operator("dtprel_g0", &[Half(0, 526)]),
    Operator("dtprel_g0_nc", &[Half(0, 527)]),
    Operator("dtprel_hi12", &[High(elf(528))]),
    Operator("dtprel_lo12", &[Low(elf(529)), accesses(531, 572)]),
    Operator("dtprel_lo12_nc", &[Low(elf(530)), accesses(532, 573)]),
    Operator("gottprel_g1", &[Half(1, 539)]),
    Operator("gottprel_g0_nc", &[Half(0, 540)]),
    Operator("gottprel", &[Page(Arm64GotTpOffsetPage21), Literal(543)]),
    Operator("gottprel_lo12", &[Pointer(Arm64GotTpOffsetLow12)]),
    Operator("tprel_g2", &[Half(2, 544)]),
    Operator("tprel_g1", &[Half(1, 545)]),
    Operator("tprel_g1_nc", &[Half(1, 546)]),
    Operator("tprel_g0", &[Half(0, 547)]),
    Operator("tprel_g0_nc", &[Half(0, 548)]),
    Operator("tprel_hi12", &[High(Arm64TpOffsetHigh12)]),
    Operator("tprel", &[Low(elf(550))]),
    Operator("tprel_lo12", &[Low(elf(550)), accesses(552, 570)]),
    Operator(
        "tprel_lo12_nc",
        &[Low(Arm64TpOffsetLow12), accesses(553, 571)],
    ),
    Operator(
        "tlsdesc",
        &[Page(Arm64TlsDescriptorPage21), Literal(560), Adr(561)],
    ),
    Operator(
        "tlsdesc_lo12",
        &[
            Low(Arm64TlsDescriptorAddLow12),
            Pointer(Arm64TlsDescriptorLoadLow12),
        ],
    ),
    Operator("tlsdesc_off_g1", &[Half(1, 565)]),
    Operator("tlsdesc_off_g0_nc", &[Half(0, 566)]),
];

/// The checked operators that GNU as lets `movk` take.
const KEEPING: [&str; 6] = [
    "gotoff_g1",
    "gottprel_g1",
    "tlsdesc_off_g1",
    "dtprel_g0",
    "dtprel_g1",
    "dtprel_g2",
];

pub fn by_name(name: &[u8]) -> Option<&'static Operator> {
    OPERATORS
        .iter()
        .find(|operator| name.eq_ignore_ascii_case(operator.0.as_bytes()))
}

impl Operator {
    pub fn fixup(&self, field: Kind) -> Option<FixupKind> {
        self.1.iter().find_map(|&usage| match (usage, field) {
            (Distance, Kind::Target(fixup))
            | (Page(fixup), Kind::Page)
            | (Low(fixup), Kind::Low)
            | (High(fixup), Kind::High)
            | (Pointer(fixup), Kind::Memory(3)) => Some(fixup),
            (Adr(code), Kind::Target(Arm64Adr21)) | (Literal(code), Kind::Target(Arm64Load19)) => {
                Some(elf(code))
            }
            (Access(fixups), Kind::Memory(size)) => Some(fixups[usize::from(size)]),
            _ => None,
        })
    }
}

/// Rewrites an operand such as `:abs_g1:name` as zero and a shift, and returns the fixup for the
/// zero.
///
/// `movz x0, :abs_g1:name  =>  movz x0, #0, lsl #16`
#[inline]
pub fn lower_half(rows: Rows, items: &mut Items) -> Result<Fixup> {
    let [_, Item::Address(&Operator(name, &[usage]), target)] = items[..] else {
        return Ok(None);
    };
    // An instruction with a signed relocation becomes `movz` or `movn`, so it cannot be `movk`.
    let (index, kind, may_keep) = match usage {
        Half(index, code) => (
            index,
            elf(code),
            name.ends_with("_nc") || KEEPING.contains(&name),
        ),
        AbsoluteHalf(index, check) => (index, Arm64Halfword { index, check }, check != Signed),
        _ => return Ok(None),
    };
    let mnemonic = row(rows[0]).mnemonic;
    if !(matches!(mnemonic, "movz" | "movn") || (mnemonic == "movk" && may_keep)) {
        return Err(format!("`{mnemonic}' cannot take `:{name}:'"));
    }
    items[1] = Item::Number(0);
    items.push(Item::Modifier("lsl", Some(16 * i64::from(index))));
    Ok(Some((kind, target)))
}
