//! What AVX-512 adds to the rows that the compiler selects.
//!
//! Most VEX rows have an EVEX *twin*: the same instruction, in a longer encoding that can also name
//! the registers from 16 on and a mask. Patterns name the VEX row. The encoder takes the twin if the
//! operands need it, as an assembler does. A row with no twin that the features allow is confined to
//! the first 16 registers.
//!
//! *Decorations* are further operands, after the row's own and its implicit ones: an immediate with
//! their bits, then any mask, and then any register that gives the lanes which the mask leaves out.

use std::sync::{LazyLock, Mutex};

use rcc_assembler::ExtensionSet;
use rcc_codegen::machine::{Bank, Constraint, Effects, MachineOpcode, Operand, RegisterSet};
use rcc_codegen::target::{Description, Features};

use super::{
    BY_MNEMONIC, DESCRIPTIONS, Field, Kind, ROWS, Row, Scheme, extensions, row, stem_and_suffix,
};
use crate::features::*;
use crate::registers::{UPPER_VECTORS, XMM};

// The bits of the immediate that starts the decorations.
pub const ZEROES: i64 = 1;
pub const BROADCASTS: i64 = 2;
/// No exceptions are raised.
pub const QUIET: i64 = 4;
/// The two bits from `ROUNDING_SHIFT` on are the rounding mode.
pub const ROUNDS: i64 = 8;
pub const ROUNDING_SHIFT: u32 = 4;

/// The features on which it depends whether a twin can be used.
const TWIN_FEATURES: Features = AVX512F
    | AVX512VL
    | AVX512BW
    | AVX512DQ
    | VAES
    | VPCLMULQDQ
    | GFNI
    | AVX512VNNI
    | AVX512IFMA
    | AVX512BF16;

static TWINS: LazyLock<Vec<Option<&'static Row>>> =
    LazyLock::new(|| ROWS.iter().map(find_twin).collect());

/// The assembler's rows that have this row's mnemonic, with any suffix.
pub fn namesakes(named: &Row) -> impl Iterator<Item = &'static Row> {
    let (stem, _) = stem_and_suffix(named);
    let entries = &BY_MNEMONIC[BY_MNEMONIC.partition_point(|(name, _)| *name < stem)..];
    let rows = entries
        .iter()
        .flat_map(|(_, rows)| *rows)
        .map(|&it| row(it));
    rows.take_while(move |other| stem_and_suffix(other).0 == stem)
}

fn find_twin(short: &Row) -> Option<&'static Row> {
    if short.form.scheme != Scheme::Vex {
        return None;
    }
    namesakes(short).find(|long| {
        long.form.scheme == Scheme::Evex
            && long.form.length == short.form.length
            && long.fields.len() == short.fields.len()
            && std::iter::zip(long.fields, short.fields).all(|(long, short)| covers(long, short))
    })
}

/// Whether the field of an EVEX row takes what that of a VEX row does, in the same place.
fn covers(long: &Field, short: &Field) -> bool {
    long.place == short.place
        && match (long.kind, short.kind) {
            (Kind::VectorOrMemory(bytes, _), Kind::Vector(wanted))
            | (Kind::IntegerOrMemory(bytes, _), Kind::Integer(wanted))
            | (
                Kind::VectorOrMemory(_, bytes) | Kind::IntegerOrMemory(_, bytes),
                Kind::Memory(wanted),
            ) => bytes == wanted,
            (long, short) => long == short,
        }
}

/// The row itself if it has an EVEX encoding, and else its twin, if the features allow that.
pub fn evex_row(opcode: MachineOpcode, enabled: ExtensionSet) -> Option<&'static Row> {
    let own = row(opcode);
    if own.form.scheme == Scheme::Evex {
        return Some(own);
    }
    let twin = TWINS[usize::from(opcode.0 - MachineOpcode::FIRST_OF_TARGET)]?;
    let required = extensions::TABLE.required(twin.requirement);
    enabled.includes(required).then_some(twin)
}

/// The extensions of the assembler's that these features stand for.
pub fn extensions_of(features: Features) -> ExtensionSet {
    let enabled = FEATURES
        .iter()
        .filter(|it| features & TWIN_FEATURES & it.bit != 0);
    let extension = |name| {
        let mut all = extensions::TABLE.extensions.iter();
        all.find(|it| it.name == name || it.features.contains(&name))
    };
    let found = enabled.filter_map(|feature| extension(feature.name));
    found.fold(ExtensionSet::default(), |all, it| all.union(it.implied))
}

/// The decorations among an instruction's operands, or else nothing.
#[inline]
pub fn decorations(opcode: MachineOpcode, operands: &[Operand]) -> &[Operand] {
    let description = &DESCRIPTIONS[usize::from(opcode.0)];
    let further = operands.get(description.roles.len()..).unwrap_or_default();
    let is_number = |it: &Operand| matches!(it, Operand::Immediate(_));
    // The number after a return or a tail call is an amount of stack.
    match further.iter().position(is_number) {
        Some(start)
            if !description
                .effects
                .intersects(Effects::CALL | Effects::RETURN) =>
        {
            &further[start..]
        }
        _ => &[],
    }
}

/// Whether an instruction has an operand that only EVEX can express.
pub fn is_needed(opcode: MachineOpcode, operands: &[Operand]) -> bool {
    let own = operands
        .iter()
        .take(DESCRIPTIONS[usize::from(opcode.0)].roles.len());
    own.copied().any(is_upper) || !decorations(opcode, operands).is_empty()
}

/// Whether an operand is one of the vector registers from 16 on.
pub fn is_upper(operand: Operand) -> bool {
    operand
        .register()
        .is_some_and(|it| it.is_tracked_physical() && UPPER_VECTORS.contains(it))
}

/// The descriptions of all rows, for a function that has 32 vector registers.
pub fn descriptions(enabled: ExtensionSet) -> &'static [Description] {
    static KNOWN: Mutex<Vec<(ExtensionSet, &'static [Description])>> = Mutex::new(Vec::new());
    let mut known = KNOWN.lock().expect("making a table does not panic");
    if let Some(&(_, table)) = known.iter().find(|(set, _)| *set == enabled) {
        return table;
    }
    let mut table = DESCRIPTIONS.to_vec();
    let opcodes = (MachineOpcode::FIRST_OF_TARGET..).map(MachineOpcode);
    for (opcode, _) in opcodes.zip(ROWS).filter(|(_, row)| !row.is_pseudo) {
        let description = &mut table[usize::from(opcode.0)];
        if evex_row(opcode, enabled).is_some() {
            // The register that a mask merges with is tied to the result.
            description.may_tie = true;
        } else {
            description.constraints = confinement(description);
        }
    }
    known.push_mut((enabled, table.leak())).1
}

/// Constraints that keep each vector operand to the first 16 registers.
fn confinement(description: &Description) -> &'static [Constraint] {
    let positions = 0..description.roles.len();
    let vectors = positions.filter(|&position| description.bank(position) == Some(Bank::VECTOR));
    let confine = |position| Constraint {
        position: position as u8,
        length: 1,
        among: RegisterSet::of(&XMM),
    };
    vectors.map(confine).collect::<Vec<_>>().leak()
}
