//! From a mnemonic as written to the rows that it may mean.
//!
//! Rows have AT&T's names with their size suffixes. A name without one stands for all sizes, and
//! the operands choose.

use rcc_codegen::machine::MachineOpcode;

use super::prefixes::{ADDRESS_SIZE, WAIT};
use crate::instructions::{BY_MNEMONIC, CONDITION_NAMES, Kind, Row, row};

/// Other names, in either syntax, each with the names that it stands for.
const ALIASES: &[(&str, &str)] = &[
    ("movzx", "movzbw movzbl movzbq movzwl movzwq"),
    ("movsx", "movsbw movsbl movsbq movswl movswq movslq"),
    ("movsxd", "movslq"),
    ("movsxl", "movslq"),
    ("movsxw", "movswl movswq"),
    ("movsxb", "movsbw movsbl movsbq"),
    ("movzxw", "movzwl movzwq"),
    ("movzxb", "movzbw movzbl movzbq"),
    ("cbw", "cbtw"),
    ("cwde", "cwtl"),
    ("cdqe", "cltq"),
    ("cwd", "cwtd"),
    ("cdq", "cltd"),
    ("cqo", "cqto"),
    ("wait", "fwait"),
    ("loopz", "loope"),
    ("loopnz", "loopne"),
    ("fildq", "fildll"),
    ("fistpq", "fistpll"),
    ("fisttpq", "fisttpll"),
    ("fucompi", "fucomip"),
    ("fcompi", "fcomip"),
    ("movsd", "movsd movsl"),
    ("cmpsd", "cmpsd cmpsl"),
    ("stosd", "stosl"),
    ("lodsd", "lodsl"),
    ("scasd", "scasl"),
    ("insd", "insl"),
    ("outsd", "outsl"),
    ("ud2a", "ud2"),
    ("movsb", "movsb movsbw movsbl movsbq"),
    ("movsw", "movsw movswl movswq"),
    ("movsl", "movsl movslq"),
    ("retf", "lretl"),
    ("retfq", "lretq"),
    ("fxsaveq", "fxsave64"),
    ("fxrstorq", "fxrstor64"),
];

/// Other names of conditions, each with its code.
const CONDITION_ALIASES: [(&str, u8); 14] = [
    ("c", 2),
    ("nae", 2),
    ("nb", 3),
    ("nc", 3),
    ("z", 4),
    ("nz", 5),
    ("na", 6),
    ("nbe", 7),
    ("pe", 10),
    ("po", 11),
    ("nge", 12),
    ("nl", 13),
    ("ng", 14),
    ("nle", 15),
];

/// Families of names that spell out a last immediate: what precedes the spelling, the spellings in
/// order of value, and the name that they stand for, to which the rest is appended.
const SPELT_IMMEDIATES: [(&str, &str, &str); 5] = [
    ("cmp", "eq lt le unord neq nlt nle ord", "cmp"),
    (
        "vcmp",
        "eq lt le unord neq nlt nle ord eq_uq nge ngt false neq_oq ge gt true eq_os lt_oq le_oq unord_s neq_us nlt_uq \
         nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq gt_oq true_us",
        "vcmp",
    ),
    ("vpcmp", "eq lt le false neq nlt nle true", "vpcmp"),
    (
        "pclmul",
        "lqlq hqlq - - - - - - - - - - - - - - lqhq hqhq",
        "pclmulq",
    ),
    (
        "vpclmul",
        "lqlq hqlq - - - - - - - - - - - - - - lqhq hqhq",
        "vpclmulq",
    ),
];

/// x87 names that mean a wait and then the form without one.
const WAITING: [&str; 6] = ["fstcw", "fstsw", "fstenv", "fsave", "finit", "fclex"];
/// Instructions whose destination is the same for several sizes of source, which `x`, `y` or `z`
/// after the name tells.
const NARROWING: &str = "vcvtpd2dq vcvtpd2ps vcvtpd2udq vcvttpd2dq vcvttpd2udq vcvtqq2ps vcvtuqq2ps vfpclasspd vfpclassps";
/// The suffixes that state a size, each with that size in bytes.
const SIZE_SUFFIXES: [(char, u8); 7] = [
    ('b', 1),
    ('w', 2),
    ('l', 4),
    ('q', 8),
    ('x', 16),
    ('y', 32),
    ('z', 64),
];

/// What a mnemonic means.
#[derive(Debug, Default)]
pub struct Mnemonic {
    pub rows: Vec<MachineOpcode>,
    /// Rows that are tried only if none of the others fits.
    pub last_resorts: Vec<MachineOpcode>,
    /// The condition code that the name spells.
    pub condition: u8,
    /// A last operand that the name spells.
    pub immediate: Option<i64>,
    /// A prefix that the name implies.
    pub prefix: Option<u8>,
}

fn rows_named(name: &str) -> &'static [MachineOpcode] {
    BY_MNEMONIC
        .binary_search_by_key(&name, |(known, _)| known)
        .map_or(&[], |position| BY_MNEMONIC[position].1)
}

fn has_field(row: &Row, accepts: impl Fn(Kind) -> bool) -> bool {
    row.fields.iter().any(|field| accepts(field.kind))
}

/// The rows of this name, of this name with a suffix, or of this name without a suffix that their
/// operands imply.
fn rows_for(name: &str) -> Vec<MachineOpcode> {
    let mut rows = rows_named(name).to_vec();
    let suffixes: &[&str] = match name.as_bytes() {
        [b'f', b'i', .., b'l'] if !rows.is_empty() => &[],
        [b'f', ..] => &["s", "l", "t", "ll"],
        _ => &["l", "q", "w", "b"],
    };
    let takes_suffix =
        |opcode: &&MachineOpcode| name.contains("cvt") || !has_field(row(**opcode), is_vector);
    rows.extend(
        suffixes
            .iter()
            .flat_map(|suffix| rows_named(&format!("{name}{suffix}")))
            .filter(takes_suffix),
    );
    let split = |&(suffix, bytes)| Some((name.strip_suffix::<char>(suffix)?, bytes));
    if rows.is_empty()
        && let Some((stem, bytes)) = SIZE_SUFFIXES.iter().find_map(split)
    {
        let candidates = rows_named(stem).iter();
        rows.extend(candidates.filter(|&&opcode| implies_size(row(opcode), bytes)));
    }
    rows
}

fn is_vector(kind: Kind) -> bool {
    matches!(kind, Kind::Vector(_) | Kind::VectorOrMemory(..))
}

/// Whether the row's mnemonic may be written with a needless suffix for this size.
fn implies_size(row: &Row, bytes: u8) -> bool {
    if bytes >= 16 {
        return has_narrowed_source(row, bytes);
    }
    let has_register = has_field(
        row,
        |kind| matches!(kind, Kind::Integer(size) | Kind::IntegerOrMemory(size, _) if size == bytes),
    );
    let has_memory = has_field(row, |kind| kind == Kind::Memory(bytes));
    has_register
        || has_memory && !has_field(row, is_vector)
        || bytes == 8 && row.mnemonic == "leave"
}

/// Whether the row is one of `NARROWING`, with a source of this size.
fn has_narrowed_source(row: &Row, bytes: u8) -> bool {
    let sources = [
        Kind::Vector(bytes),
        Kind::Memory(bytes),
        Kind::VectorOrMemory(bytes, bytes),
    ];
    let source = row
        .fields
        .iter()
        .rfind(|field| !matches!(field.kind, Kind::Immediate(_)));
    // A conversion of 64 bytes has a destination of its own, and so needs no suffix.
    let takes_suffix = NARROWING.split(' ').any(|known| known == row.mnemonic)
        && (bytes < 64 || row.mnemonic.contains("class"));
    takes_suffix && source.is_some_and(|field| sources.contains(&field.kind))
}

fn condition_named(name: &str) -> Option<u8> {
    let usual = CONDITION_NAMES
        .iter()
        .position(|known| *known == name)
        .map(|code| code as u8);
    usual.or_else(|| {
        CONDITION_ALIASES
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, code)| *code)
    })
}

impl Mnemonic {
    pub fn find(name: &str, is_intel: bool) -> Option<Self> {
        let named = |name: &str| Self {
            rows: rows_for(name),
            ..Self::default()
        };
        let found = match ALIASES.iter().find(|(alias, _)| *alias == name) {
            Some((_, names)) => Self {
                rows: names.split(' ').flat_map(rows_named).copied().collect(),
                ..Self::default()
            },
            None if WAITING.contains(&name) => Self {
                prefix: Some(WAIT),
                ..named(&format!("fn{}", &name[1..]))
            },
            None if name == "jecxz" => Self {
                prefix: Some(ADDRESS_SIZE),
                ..named("jrcxz")
            },
            // An address that needs more than 32 bits makes a move of the accumulator a `movabs`.
            None if let Some(suffix @ ("" | "b" | "w" | "l" | "q")) = name.strip_prefix("mov") => {
                Self {
                    last_resorts: rows_for(&format!("movabs{suffix}")),
                    ..named(name)
                }
            }
            None if is_intel && (name.starts_with("fsub") || name.starts_with("fdiv")) => {
                Self::intel_float(name)
            }
            None if let Some(suffix) = name.strip_prefix("sal") => named(&format!("shl{suffix}")),
            None => named(name),
        };
        Some(found)
            .filter(|found| !found.rows.is_empty())
            .or_else(|| Self::conditional(name))
            .or_else(|| Self::with_immediate(name))
    }

    /// The two syntaxes exchange the plain and the reversed name where the destination is not the
    /// top of the stack.
    fn intel_float(name: &str) -> Self {
        let other = if name.contains('r') {
            name.replace('r', "")
        } else {
            format!("{}r{}", &name[..4], &name[4..])
        };
        let is_exchanged = |opcode: &MachineOpcode| {
            matches!(row(*opcode).form.opcode.as_slice(), [0xdc | 0xde, _])
        };
        let own = rows_for(name)
            .into_iter()
            .filter(|opcode| !is_exchanged(opcode));
        Self {
            rows: own
                .chain(rows_for(&other).into_iter().filter(is_exchanged))
                .collect(),
            ..Self::default()
        }
    }

    /// Takes a name with a condition, such as `jne` or `cmovneq`.
    fn conditional(name: &str) -> Option<Self> {
        let (stem, rest) = ["j", "set", "cmov"]
            .iter()
            .find_map(|stem| Some((stem, name.strip_prefix(stem)?)))?;
        let with_suffix = || {
            rest.split_at_checked(rest.len().checked_sub(1)?)
                .and_then(|(code, suffix)| Some((condition_named(code)?, suffix)))
        };
        let (condition, suffix) = condition_named(rest)
            .map(|code| (code, ""))
            .or_else(with_suffix)?;
        Some(Self {
            rows: rows_for(&format!("{stem}?{suffix}")),
            condition,
            ..Self::default()
        })
        .filter(|found| !found.rows.is_empty())
    }

    /// Takes a name of `SPELT_IMMEDIATES`.
    ///
    /// `cmpltps a, b  =>  cmpps a, b, 1`
    fn with_immediate(name: &str) -> Option<Self> {
        let has_vector = |&opcode: &MachineOpcode| {
            has_field(row(opcode), |kind| matches!(kind, Kind::Vector(_)))
        };
        for (start, spellings, stem) in SPELT_IMMEDIATES {
            let Some(rest) = name.strip_prefix(start) else {
                continue;
            };
            for (spelling, value) in spellings.split_whitespace().zip(0..) {
                let Some(ending) = rest.strip_prefix(spelling) else {
                    continue;
                };
                let rows = rows_named(&format!("{stem}{ending}"));
                if rows.first().is_some_and(has_vector) {
                    return Some(Self {
                        rows: rows.to_vec(),
                        immediate: Some(value),
                        ..Self::default()
                    });
                }
            }
        }
        None
    }
}
