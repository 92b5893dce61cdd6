//! From a mnemonic as written to the rows that it may mean.
//!
//! Rows have AT&T's names with their size suffixes. A name without one stands for all sizes, and
//! the operands choose.

use rcc_assembler::Result;
use rcc_codegen::machine::MachineOpcode;

use super::operand::{Address, Class, Instruction, Named, Written};
use super::prefixes::{ADDRESS_SIZE, SEGMENTS, WAIT};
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
const SHIFTS: [&str; 7] = ["rol", "ror", "rcl", "rcr", "shl", "shr", "sar"];
const STRING_OPERATIONS: [&str; 7] = ["movs", "cmps", "stos", "lods", "scas", "ins", "outs"];

#[derive(Debug, Default)]
pub struct Mnemonic {
    pub rows: Vec<MachineOpcode>,
    /// Rows that are tried only if none of the others fits.
    pub last_resorts: Vec<MachineOpcode>,
    pub condition: u8,
    immediate: Option<i64>,
    prefix: Option<u8>,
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
    let is_vector = |kind| matches!(kind, Kind::Vector(_) | Kind::VectorOrMemory(..));
    let takes_suffix =
        |opcode: &&MachineOpcode| name.contains("cvt") || !has_field(row(**opcode), is_vector);
    rows.extend(
        suffixes
            .iter()
            .flat_map(|suffix| rows_named(&format!("{name}{suffix}")))
            .filter(takes_suffix),
    );
    let sizes = [
        ('b', 1),
        ('w', 2),
        ('l', 4),
        ('q', 8),
        ('x', 16),
        ('y', 32),
        ('z', 64),
    ];
    if let Some((stem, bytes)) = sizes
        .iter()
        .find_map(|&(suffix, bytes)| Some((name.strip_suffix(suffix)?, bytes)))
        .filter(|_| rows.is_empty())
    {
        let is_implied = |kind| matches!(kind, Kind::Integer(size) | Kind::IntegerOrMemory(size, _) | Kind::Memory(size) if size == bytes);
        let fits = |opcode: &&MachineOpcode| match row(**opcode) {
            row if bytes >= 16 => {
                let sources = [
                    Kind::Vector(bytes),
                    Kind::Memory(bytes),
                    Kind::VectorOrMemory(bytes, bytes),
                ];
                let source = row
                    .fields
                    .iter()
                    .rfind(|field| !matches!(field.kind, Kind::Immediate(_)));
                let has_suffix = NARROWING.split(' ').any(|known| known == stem)
                    && (bytes < 64 || stem.contains("class"));
                has_suffix && source.is_some_and(|it| sources.contains(&it.kind))
            }
            row if has_field(row, is_vector) => {
                has_field(row, |kind| is_implied(kind) && kind != Kind::Memory(bytes))
            }
            row => has_field(row, is_implied) || bytes == 8 && stem == "leave",
        };
        rows.extend(rows_named(stem).iter().filter(fits));
    }
    rows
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
            None => named(
                &name
                    .strip_prefix("sal")
                    .map_or(name.into(), |suffix| format!("shl{suffix}")),
            ),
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

    fn with_immediate(name: &str) -> Option<Self> {
        SPELT_IMMEDIATES
            .iter()
            .find_map(|(start, spellings, stem)| {
                let rest = name.strip_prefix(start)?;
                (0..)
                    .zip(spellings.split_whitespace())
                    .find_map(|(value, spelling)| {
                        let rows = rows_named(&format!("{stem}{}", rest.strip_prefix(spelling)?));
                        let has_immediate = rows.first().is_some_and(|&first| {
                            has_field(row(first), |kind| matches!(kind, Kind::Vector(_)))
                        });
                        has_immediate.then(|| Self {
                            rows: rows.to_vec(),
                            immediate: Some(value),
                            ..Self::default()
                        })
                    })
            })
    }

    /// Supplies what this name lets the writer leave out, and drops what it lets the writer add.
    #[inline]
    pub fn complete(&self, instruction: &mut Instruction) -> Result<()> {
        let name = row(self.rows[0]).mnemonic;
        let operands = &mut instruction.operands;
        operands.extend(self.immediate.map(|value| Written::Immediate(value.into())));
        instruction.prefixes.extend(self.prefix);
        match operands[..] {
            [_] if name.len() == 4 && SHIFTS.contains(&&name[..3]) => {
                operands.push(Written::Immediate(1.into()))
            }
            [_, _] if name.starts_with("shld") || name.starts_with("shrd") => {
                operands.push(Written::Register(Named {
                    class: Class::Integer(1),
                    number: 1,
                }))
            }
            [Written::Register(_), Written::Register(_), ..]
                if name.starts_with("mwait") || name.starts_with("monitor") =>
            {
                // They can only be the registers that these always use.
                operands.clear()
            }
            [register @ Written::Register(_), Written::Immediate(_)]
                if name.starts_with("imul") =>
            {
                operands.insert(0, register)
            }
            [_] if let ("in" | "out", suffix @ ("b" | "w" | "l")) =
                name.split_at(name.len() - 1) =>
            {
                if self.rows.iter().any(|&other| row(other).mnemonic != name) {
                    return Err("the size of the transfer is not given".into());
                }
                let accumulator = Written::Register(Named {
                    class: Class::Integer(suffix_bytes(suffix)),
                    number: 0,
                });
                operands.insert(usize::from(name.starts_with("out")), accumulator);
            }
            [
                Written::Register(Named {
                    class: class @ Class::Integer(bytes),
                    number: 0,
                }),
                divisor,
            ] if name.trim_start_matches('i').starts_with("div")
                && name.len() <= 5
                && !name.ends_with(['s', 'd']) =>
            {
                if matches!(divisor, Written::Register(other) if other.class != class && other.class != Class::HighByte)
                {
                    return Err("the sizes of the operands differ".into());
                }
                operands.remove(0);
                instruction.immediate_bytes = Some(bytes);
            }
            // Only its suffix or the size of its operand makes a push of an immediate one of 16
            // bits.
            [Written::Immediate(_)] if name == "pushq" => {
                instruction.immediate_bytes = instruction.immediate_bytes.or(Some(8))
            }
            // With a size, even a number is the address of a pointer.
            [Written::Immediate(displacement)]
                if instruction.immediate_bytes.is_some() && matches!(name, "jmp" | "callq") =>
            {
                operands[0] = Written::Memory(Address {
                    displacement,
                    scale: 1,
                    ..Address::default()
                });
            }
            // This is an extension, and no string instruction.
            [Written::Register(_), _] if name.starts_with("movs") => {}
            [_, ..]
                if row(self.rows[0]).fields.is_empty()
                    && STRING_OPERATIONS.contains(&&name[..name.len() - 1]) =>
            {
                return drop_string_operands(instruction);
            }
            _ => {}
        }
        Ok(())
    }
}

fn suffix_bytes(suffix: &str) -> u8 {
    match suffix {
        "b" => 1,
        "w" => 2,
        _ => 4,
    }
}

/// A string instruction may spell out the operands that it always has; they tell only its size.
fn drop_string_operands(instruction: &mut Instruction) -> Result<()> {
    const PORT: u8 = 2;
    const SOURCE: u8 = 6;
    const DESTINATION: u8 = 7;
    const EXTRA_SEGMENT: u8 = 0;
    for operand in std::mem::take(&mut instruction.operands) {
        let size = match operand {
            Written::Register(register)
                if let (Class::Integer(bytes), 0) = (register.class, register.number) =>
            {
                Some(bytes)
            }
            Written::Register(Named {
                class: Class::Integer(2),
                number: PORT,
            }) => None,
            Written::Memory(
                address @ Address {
                    base:
                        Some(Named {
                            class: Class::Integer(8),
                            number,
                        }),
                    index: None,
                    ..
                },
            ) if number == SOURCE
                || number == DESTINATION
                    && matches!(address.segment, None | Some(EXTRA_SEGMENT)) =>
            {
                let segment = address.overriding_segment().filter(|_| number == SOURCE);
                instruction
                    .prefixes
                    .extend(segment.map(|segment| SEGMENTS[usize::from(segment)]));
                address.bytes
            }
            _ => return Err("these operands of a string instruction are not supported".into()),
        };
        instruction.string_bytes = size.or(instruction.string_bytes);
    }
    Ok(())
}
