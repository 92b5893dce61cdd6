//! From a mnemonic as written to the rows that it may mean.
//!
//! A row's mnemonic has a stem and perhaps a size suffix. A name means the rows that have it as
//! their stem, and those whose stem and suffix it spells together. No other letter is ever dropped.

use rcc_assembler::ExtensionSet;
use rcc_codegen::machine::MachineOpcode;

use super::fit::has_vector;
use super::operand::{Direction, Hints};
use super::processor::needs;
use super::settings::Settings;
use super::signature::Signature;
use crate::instructions::{
    BY_MNEMONIC, CONDITION_NAMES, Kind, Row, SUFFIX_MARK, row, stem_and_suffix,
};

/// Other names of stems.
#[rustfmt::skip]
const ALIASES: [(&str, &str); 29] = [
    ("cbw", "cbtw"), ("cwde", "cwtl"), ("cdqe", "cltq"), ("cwd", "cwtd"), ("cdq", "cltd"), ("cqo", "cqto"),
    ("sal", "shl"), ("loopz", "loope"), ("loopnz", "loopne"), ("retf", "lret"), ("ud2a", "ud2"), ("ud2b", "ud1"),
    ("smov", "movs"), ("scmp", "cmps"), ("ssto", "stos"), ("slod", "lods"), ("ssca", "scas"),
    ("fucompi", "fucomip"), ("fcompi", "fcomip"),
    ("fcmovnae", "fcmovb"), ("fcmovae", "fcmovnb"), ("fcmovna", "fcmovbe"), ("fcmova", "fcmovnbe"),
    ("fxsaveq", "fxsave64"), ("fxrstorq", "fxrstor64"), ("xsaveq", "xsave64"), ("xrstorq", "xrstor64"),
    ("xsaveoptq", "xsaveopt64"), ("xstorerng", "xstore"),
];

/// What comes before and after the condition, in the stems that have one.
const CONDITIONAL: [(&str, &str); 4] = [("j", ""), ("set", ""), ("cmov", ""), ("cmp", "xadd")];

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
const SPELT_IMMEDIATES: [(&str, &str, &str); 7] = [
    ("cmp", "eq lt le unord neq nlt nle ord", "cmp"),
    (
        "vcmp",
        "eq lt le unord neq nlt nle ord eq_uq nge ngt false neq_oq ge gt true eq_os lt_oq le_oq unord_s neq_us nlt_uq \
         nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq gt_oq true_us",
        "vcmp",
    ),
    ("vpcmp", "eq lt le - neq nlt nle", "vpcmp"),
    ("vpcom", "lt le gt ge eq neq false true", "vpcom"),
    (
        "vcmp",
        "eq_oq lt_os le_os unord_q neq_uq nlt_us nle_us ord_q - nge_us ngt_us false_oq - ge_os gt_os true_uq",
        "vcmp",
    ),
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

/// x87 stems that mean a wait, and then the instruction that has an `n` after its `f`.
const WAITING: [&str; 9] = [
    "fstcw", "fstsw", "fstenv", "fsave", "finit", "fclex", "feni", "fdisi", "fsetpm",
];

/// A row that a mnemonic may mean.
#[derive(Debug)]
pub struct Candidate {
    pub row: &'static Row,
    pub signature: Signature,
}

/// What a mnemonic means.
#[derive(Debug, Default)]
pub struct Mnemonic {
    /// The rows that the mode and the processor have, from the most wanted.
    pub candidates: Vec<Candidate>,
    /// The condition code that the name spells.
    pub condition: u8,
    /// A last operand that the name spells.
    pub immediate: Option<i64>,
    /// The size that the name's suffix gives, if all its rows have that.
    pub suffix_bytes: Option<u8>,
    /// What an ending such as `.s` or `.d32` asks for.
    pub hints: Option<Hints>,
    pub waits: bool,
    pub keeps_order: bool,
    pub is_branch: bool,
    pub is_far: bool,
    /// The rows of all modes and processors.
    pub rows: Vec<MachineOpcode>,
}

/// The rows that have this stem, whatever their suffix. The mark sorts before all letters and
/// digits, so they are neighbours.
fn rows_of_stem(stem: &str) -> impl Iterator<Item = MachineOpcode> {
    let start = BY_MNEMONIC.partition_point(|(name, _)| *name < stem);
    let has_stem = move |name: &str| {
        let rest = name.strip_prefix(stem);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(SUFFIX_MARK))
    };
    let entries = BY_MNEMONIC[start..]
        .iter()
        .take_while(move |(name, _)| has_stem(name));
    entries.flat_map(|(_, rows)| rows.iter().copied())
}

/// The size of integer that a suffix gives.
pub fn suffix_bytes(suffix: &str) -> Option<u8> {
    match suffix {
        "b" => Some(1),
        "w" | "s" => Some(2),
        "l" => Some(4),
        "q" => Some(8),
        _ => None,
    }
}

/// The suffix of the rows that a written suffix means. Rows have AT&T's.
fn row_suffix<'a>(stem: &str, written: &'a str, is_intel: bool) -> Option<&'a str> {
    let is_x87 = stem.starts_with('f');
    let is_x87_integer = stem.starts_with("fi")
        || ["env", "save", "rstor"]
            .iter()
            .any(|state| stem.ends_with(state));
    match written {
        "q" if is_x87 => is_x87_integer.then_some("ll"),
        _ if !is_intel => Some(written),
        "w" if is_x87_integer => Some("s"),
        "w" if is_x87 => None,
        "d" if is_x87 && !is_x87_integer => Some("s"),
        "d" => Some("l"),
        "b" | "w" | "q" | "t" => Some(written),
        _ => None,
    }
}

fn condition_named(name: &str) -> Option<u8> {
    let usual = CONDITION_NAMES.into_iter().zip(0..);
    let found = usual
        .chain(CONDITION_ALIASES)
        .find(|(known, _)| *known == name);
    found.map(|(_, code)| code)
}

/// Whether text that gives no size prefers this row to those of other sizes.
fn has_usual_size(row: &Row, settings: &Settings) -> bool {
    match stem_and_suffix(row) {
        (_, "") => true,
        _ if has_vector(row) => true,
        (stem, suffix) if stem.starts_with('f') && row.form.operand_bytes == 0 => suffix == "s",
        (_, suffix) => {
            suffix_bytes(suffix) == Some(settings.unstated_bytes(row.form.unstated_size))
        }
    }
}

/// Takes an older spelling of a pseudo-prefix off the end of a name.
fn split_hint(name: &str) -> (&str, Option<Hints>) {
    let mut hints = Hints::default();
    let Some((rest, ending)) = name.rsplit_once('.') else {
        return (name, None);
    };
    match ending {
        "s" => hints.direction = Some(Direction::Unusual),
        "d8" => hints.displacement_bytes = Some(1),
        "d32" => hints.displacement_bytes = Some(4),
        _ => return (name, None),
    }
    (rest, Some(hints))
}

impl Mnemonic {
    pub fn find(name: &str, settings: &Settings) -> Option<Self> {
        let (name, hints) = split_hint(name);
        let mut found = Self {
            hints,
            ..Self::default()
        };
        found.add_rows(name, "", settings);
        let is_stem = !found.rows.is_empty();
        // A whole name, such as `shrd` or `cmovl`, is no shorter one with a suffix. The exceptions are
        // a few such as `movq` and `movsb`, whose operands tell which is meant.
        let may_have_suffix = !is_stem || name.starts_with("mov") || name == "cmpsd";
        for suffix_length in [1, 2] {
            if may_have_suffix
                && let Some((stem, written)) =
                    name.split_at_checked(name.len().saturating_sub(suffix_length))
                && matches!(written.as_bytes(), [_] | b"ll")
                && let Some(suffix) = row_suffix(stem, written, settings.is_intel)
            {
                found.add_rows(stem, suffix, settings);
                found.suffix_bytes = found
                    .suffix_bytes
                    .or(suffix_bytes(suffix).filter(|_| !is_stem));
            }
        }
        if found.rows.is_empty() {
            found.add_rows_with_immediate(name)?;
        }
        found.rank(settings);
        Some(found)
    }

    /// Adds the rows of a stem that have `suffix`, or all of them if that is empty.
    fn add_rows(&mut self, stem: &str, suffix: &str, settings: &Settings) {
        let alias = ALIASES.iter().find(|(alias, _)| *alias == stem);
        let stem = alias.map_or(stem, |(_, usual)| usual);
        let mut rows: Vec<_> = rows_of_stem(stem).collect();
        let has_suffix =
            |opcode: &MachineOpcode| suffix.is_empty() || stem_and_suffix(row(*opcode)).1 == suffix;
        let has_intel_meaning = settings.is_intel || settings.has_intel_mnemonics;
        match stem {
            "jmp" | "call" => rows.extend(rows_of_stem(&format!("l{stem}"))),
            "ljmp" | "lcall" => self.is_far = true,
            _ if WAITING.contains(&stem) => {
                rows.extend(rows_of_stem(&format!("fn{}", &stem[1..])));
                self.waits = true;
            }
            _ if has_intel_meaning && (stem.starts_with("fsub") || stem.starts_with("fdiv")) => {
                exchange_reversed(stem, &mut rows)
            }
            _ if rows.is_empty() => {
                for (before, after) in CONDITIONAL {
                    let middle = stem
                        .strip_prefix(before)
                        .and_then(|rest| rest.strip_suffix(after));
                    if let Some(condition) = middle.and_then(condition_named) {
                        rows.extend(rows_of_stem(&format!("{before}?{after}")));
                        self.condition = condition;
                    }
                }
            }
            _ => {}
        }
        self.rows.extend(rows.into_iter().filter(has_suffix));
    }

    /// Takes a name of `SPELT_IMMEDIATES`.
    ///
    /// `cmpltps a, b  =>  cmpps a, b, 1`
    fn add_rows_with_immediate(&mut self, name: &str) -> Option<()> {
        let ends_with_immediate = |&opcode: &MachineOpcode| {
            row(opcode)
                .fields
                .last()
                .is_some_and(|field| field.kind == Kind::Immediate(1))
        };
        for (start, spellings, stem) in SPELT_IMMEDIATES {
            let Some(rest) = name.strip_prefix(start) else {
                continue;
            };
            for (spelling, value) in spellings.split_whitespace().zip(0..) {
                // The ending is the type of the elements, as in `ps` or `ub`.
                if let Some(ending) = rest
                    .strip_prefix(spelling)
                    .filter(|ending| matches!(ending.len(), 1 | 2))
                {
                    self.rows.extend(
                        rows_of_stem(&format!("{stem}{ending}")).filter(ends_with_immediate),
                    );
                    if !self.rows.is_empty() {
                        self.immediate = Some(value);
                        return Some(());
                    }
                }
            }
        }
        None
    }

    /// Orders the rows, and chooses the candidates among them.
    fn rank(&mut self, settings: &Settings) {
        self.rows.sort_by_cached_key(|&opcode| {
            let row = row(opcode);
            (
                row.form.scheme as u8,
                !has_usual_size(row, settings),
                !row.form.is_preferred,
                opcode.0,
            )
        });
        let rows = self.rows.iter().map(|&opcode| row(opcode));
        self.keeps_order = rows.clone().any(|row| row.form.keeps_order);
        self.is_branch = rows
            .clone()
            .any(|row| matches!(stem_and_suffix(row).0, "ljmp" | "lcall"));
        let is_unrestricted = settings.processor.has(ExtensionSet::ALL);
        let available = rows.filter(|row| {
            settings.mode.has(row) && (is_unrestricted || settings.processor.has(needs(row)))
        });
        self.candidates = available
            .map(|row| Candidate {
                row,
                signature: Signature::of_row(row),
            })
            .collect();
    }
}

/// The two syntaxes exchange the plain and the reversed name of a subtraction or a division whose
/// destination is not the top of the stack.
fn exchange_reversed(stem: &str, rows: &mut Vec<MachineOpcode>) {
    let (operation, rest) = stem.split_at("fsub".len());
    let other = match rest.strip_prefix('r') {
        Some(rest) => format!("{operation}{rest}"),
        None => format!("{operation}r{rest}"),
    };
    let is_exchanged =
        |opcode: &MachineOpcode| matches!(row(*opcode).form.opcode.as_slice(), [0xdc | 0xde, _]);
    if !rows.is_empty() {
        rows.retain(|opcode| !is_exchanged(opcode));
        rows.extend(rows_of_stem(&other).filter(is_exchanged));
    }
}
