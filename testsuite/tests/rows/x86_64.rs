//! The rows that the compiler selects, as its encoder and its printer see them.

use rcc_codegen::machine::{MachineOpcode, Modifier, Operand, Reference, Register, Role};
use rcc_codegen::target::{Dialect, Reach};
use rcc_x86_64::instructions::{
    Bank, DESCRIPTIONS, FINDGOT, Kind, ROWS, Row, Scheme, TLSDESCCALL, URDMSR, only_llvm, row,
};

use crate::x86_64_text::assert_agrees;
use crate::{External, Sample, check, combinations};

fn register(number: u32) -> Operand {
    Operand::used(Register(number))
}

fn symbol(modifier: Modifier, addend: i32) -> Operand {
    Operand::Address {
        reference: Reference::Runtime(0),
        modifier,
        addend,
    }
}

/// Every base that encodes specially, every scale, and displacements on both sides of each limit.
fn addresses() -> Vec<Vec<Operand>> {
    let none = Operand::None;
    let number = Operand::Immediate;
    let offsets = [0, 127, 128, -128, -129, i32::MAX.into(), i32::MIN.into()];
    let mut all = vec![
        vec![none, none, number(1), symbol(Modifier::Direct, 12)],
        vec![none, register(9), number(4), number(8)],
    ];
    for (position, base) in [0, 4, 5, 12, 13, 15, 3].into_iter().enumerate() {
        all.push(vec![register(base), none, number(1), number(0)]);
        all.push(vec![
            register(base),
            none,
            number(1),
            number(offsets[position]),
        ]);
        all.push(vec![
            register(base),
            register([1, 12, 5][position % 3]),
            number(1 << (position % 4)),
            number(offsets[6 - position]),
        ]);
    }
    all
}

fn edge_values(kind: Kind, scheme: Scheme) -> Vec<Vec<Operand>> {
    let singles: Vec<Operand> = match kind {
        Kind::Memory(_) | Kind::IndirectMemory(_) => return addresses(),
        Kind::Fixed(_) => return vec![Vec::new()],
        Kind::Integer(_) | Kind::IndirectRegister(_) => {
            [0, 3, 4, 5, 7, 8, 12, 15].map(register).into()
        }
        Kind::Gathered(..) => {
            return vec![vec![
                register(13),
                register(30),
                Operand::Immediate(4),
                Operand::Immediate(64),
            ]];
        }
        Kind::Vector(_) if scheme == Scheme::Evex => [16, 24, 32, 47].map(register).into(),
        Kind::Vector(_) => [16, 23, 24, 31].map(register).into(),
        Kind::StackPosition => [1, 0, 7].map(Operand::Immediate).into(),
        Kind::Special(Bank::Mask) => [49, 48, 55].map(register).into(),
        Kind::Immediate(bytes) => {
            let largest = i64::MAX >> (64 - 8 * bytes);
            [2, 0, 1, -1, 127, 128, -128, -129, largest, !largest]
                .map(Operand::Immediate)
                .into()
        }
        Kind::Label => vec![symbol(Modifier::Direct, 0)],
        Kind::Condition => (0..16).map(Operand::Immediate).collect(),
        // The rest are in rows that only the assembler has, or that are replaced before emission.
        _ => Vec::new(),
    };
    singles.into_iter().map(|operand| vec![operand]).collect()
}

fn samples() -> Vec<Sample> {
    let mut samples = Vec::new();
    for (number, row) in (MachineOpcode::FIRST_OF_TARGET..).zip(ROWS) {
        let choices: Vec<_> = row
            .fields
            .iter()
            .map(|field| edge_values(field.kind, row.form.scheme))
            .collect();
        let is_named = !DESCRIPTIONS[usize::from(number)]
            .name
            .starts_with("UNNAMED");
        if !is_named || choices.iter().any(Vec::is_empty) {
            continue;
        }
        for mut operands in combinations(&choices) {
            if DESCRIPTIONS[usize::from(number)].roles.get(1) == Some(&Role::Tied(0)) {
                operands.insert(0, operands[0]);
            }
            samples.push((MachineOpcode(number), operands));
        }
    }
    samples
}

/// llvm-mc exchanges operands to shorten a VEX prefix, so the next test checks those rows.
#[test]
fn named_rows_agree_with_llvm_mc() {
    let mut samples = samples();
    samples.retain(|(opcode, _)| row(*opcode).form.scheme == Scheme::Legacy || only_llvm(*opcode));
    // llvm-mc exchanges these two operands, which the compiler keeps equal.
    samples.retain(|(opcode, operands)| *opcode != URDMSR || operands[0] == operands[1]);
    // The second operand becomes an index, which `rsp` cannot be.
    samples.retain(|(opcode, operands)| *opcode != FINDGOT || operands[1] != register(4));
    // A descriptor is named without an offset, for which the call would have no room.
    for (_, operands) in samples.iter_mut().filter(|it| it.0 == TLSDESCCALL) {
        operands[3] = symbol(Modifier::Descriptor, 0);
        operands[..2].fill(Operand::None);
    }
    // `fadd %st, %st(0)` is the text of two rows, of which the compiler uses only the other.
    samples.retain(|(opcode, operands)| {
        let kinds: Vec<_> = row(*opcode).fields.iter().map(|field| field.kind).collect();
        !matches!(
            (&kinds[..], &operands[..]),
            ([Kind::StackPosition, _], [Operand::Immediate(0)])
        )
    });
    check(
        &rcc_x86_64::DEFINITION,
        "+sse4.1,+popcnt,+bmi,+lzcnt",
        &samples,
    );
}

/// Samples have no mask, which a gather with EVEX needs; and some rows need a result that is none of
/// their inputs.
fn is_valid(row: &Row, operands: &[Operand]) -> bool {
    let gathers = row
        .fields
        .iter()
        .any(|it| matches!(it.kind, Kind::Gathered(..)));
    let lacks_mask = gathers && row.form.scheme == Scheme::Evex;
    let overlaps = row.form.has_distinct_result && operands[1..].contains(&operands[0]);
    !(row.is_pseudo || lacks_mask || overlaps)
}

fn assert_text_agrees(dialect: Dialect, header: &str) {
    let target = (rcc_x86_64::DEFINITION.configure)(&Default::default(), &mut Vec::new()).unwrap();
    let mut lines = Vec::new();
    for (opcode, operands) in samples() {
        if is_valid(row(opcode), &operands) && !only_llvm(opcode) {
            let mut text = String::new();
            target.print(
                opcode,
                &operands,
                Reach::Long,
                dialect,
                &External,
                &mut text,
            );
            lines.push(text.trim().to_owned());
        }
    }
    assert_eq!(assert_agrees(&[], header, &lines), lines.len());
}

#[test]
fn named_rows_print_what_both_assemblers_take() {
    assert_text_agrees(Dialect::Gnu, "");
}

#[test]
fn named_rows_print_intel_syntax_that_both_assemblers_take() {
    assert_text_agrees(Dialect::Intel, ".intel_syntax noprefix");
}
