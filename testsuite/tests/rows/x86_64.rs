use std::collections::BTreeMap;

use rcc_codegen::machine::{MachineOpcode, Modifier, Operand, Reference, Register, Role};
use rcc_codegen::target::{Dialect, Reach};
use rcc_testsuite::{Scratch, Tool, rcc};
use rcc_x86_64::instructions::{Bank, DESCRIPTIONS, Kind, ROWS, Scheme, row};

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
    let or_memory = |kind| {
        let registers = edge_values(kind, scheme)
            .into_iter()
            .map(|register| [register, vec![Operand::None; 3]].concat());
        registers.chain(addresses()).collect()
    };
    let singles: Vec<Operand> = match kind {
        Kind::Memory(_) | Kind::IndirectMemory => return addresses(),
        Kind::Fixed(_) => return vec![Vec::new()],
        Kind::Integer(_) | Kind::IndirectRegister => {
            [0, 3, 4, 5, 7, 8, 12, 15].map(register).into()
        }
        Kind::IntegerOrMemory(bytes, _) => return or_memory(Kind::Integer(bytes)),
        Kind::VectorOrMemory(bytes, _) => return or_memory(Kind::Vector(bytes)),
        Kind::Gathered(..) => {
            return vec![vec![
                register(13),
                register(30),
                Operand::Immediate(4),
                Operand::Immediate(64),
            ]];
        }
        Kind::Vector(_) if scheme == Scheme::Evex => {
            [16, 24, Register::untracked(16).0, Register::untracked(31).0]
                .map(register)
                .into()
        }
        Kind::Vector(_) => [16, 23, 24, 31].map(register).into(),
        // Rows with these are replaced before emission.
        Kind::FlatStackRegister => Vec::new(),
        Kind::StackPosition => [1, 0, 7].map(Operand::Immediate).into(),
        Kind::Special(Bank::Mask | Bank::Mmx) => [1, 0, 7].map(register).into(),
        Kind::Special(_) => [0, 3].map(register).into(),
        Kind::Immediate(bytes) => {
            let largest = i64::MAX >> (64 - 8 * bytes);
            [2, 0, 1, -1, 127, 128, -128, -129, largest, !largest]
                .map(Operand::Immediate)
                .into()
        }
        Kind::Absolute => [8, 1 << 40].map(Operand::Immediate).into(),
        Kind::Label => vec![symbol(Modifier::Direct, 0)],
        Kind::Condition => (0..16).map(Operand::Immediate).collect(),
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
        if choices.iter().any(Vec::is_empty) {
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

/// The assembler's own rows need not be the shortest for their text, and llvm-mc exchanges operands
/// to shorten a VEX prefix, so the next test checks those rows.
#[test]
fn named_rows_agree_with_llvm_mc() {
    let mut samples = samples();
    samples.retain(|(opcode, _)| {
        !DESCRIPTIONS[usize::from(opcode.0)]
            .name
            .starts_with("UNNAMED")
            && row(*opcode).form.scheme == Scheme::Legacy
    });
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

/// The text of a sample, and the same with each decoration that its row allows.
fn spellings(opcode: MachineOpcode, operands: &[Operand], text: &str) -> Vec<String> {
    let row = row(opcode);
    let text = text.trim();
    if row.form.scheme != Scheme::Evex {
        return vec![format!(
            "{}{text}",
            if row.form.needs_hint { "{vex} " } else { "" }
        )];
    }
    if row
        .fields
        .iter()
        .any(|field| matches!(field.kind, Kind::Gathered(..)))
    {
        return vec![format!("{text}{{%k3}}")];
    }
    let mut all = vec![format!("{{evex}} {text}")];
    all.extend((!row.form.is_unmasked).then(|| format!("{text}{{%k5}}")));
    let source = row.fields.iter().find_map(|field| match field.kind {
        Kind::VectorOrMemory(_, bytes) => Some((
            bytes,
            operands[usize::from(field.position) + 2] != Operand::None,
        )),
        _ => None,
    });
    match source {
        Some((bytes, true)) if row.form.broadcasts => {
            all.push(text.replacen(
                ')',
                &format!("){{1to{}}}", bytes / if row.form.is_wide { 8 } else { 4 }),
                1,
            ));
        }
        Some((64, false)) if row.form.rounds => all.push(text.replacen('\t', " {ru-sae}, ", 1)),
        _ => {}
    }
    all
}

/// The bytes that rcc's assembler makes of one instruction, if it takes it.
fn assembled(line: &str) -> Option<Vec<u8>> {
    let sources = [("", line.as_bytes())];
    let object =
        rcc_assembler::assemble(&sources, &mut *rcc_x86_64::syntax(), &Default::default()).object?;
    Some(crate::text_section(&object).to_vec())
}

/// A name that differs from a row's by a last letter is often another instruction, as `vcvtph2psx`
/// is.
#[test]
fn no_mnemonic_is_taken_for_another() {
    const SLOT: usize = 16;
    let target = (rcc_x86_64::DEFINITION.configure)(None, "", &mut Vec::new()).unwrap();
    let mut samples = samples();
    samples.dedup_by_key(|(opcode, _)| *opcode);
    let mut accepted = BTreeMap::new();
    for (opcode, operands) in samples
        .into_iter()
        .filter(|(opcode, _)| !row(*opcode).is_pseudo)
    {
        let mut text = String::new();
        target.print(
            opcode,
            &operands,
            Reach::Short,
            Dialect::Gnu,
            &External,
            &mut text,
        );
        let (name, operands) = text.trim().split_once('\t').unwrap_or((text.trim(), ""));
        let longer = "bwlqxyzstd".chars().map(|letter| format!("{name}{letter}"));
        for name in longer
            .chain([name[..name.len() - 1].to_owned()])
            .filter(|name| !name.starts_with('.'))
        {
            let line = format!("{name} {operands}");
            accepted.extend(assembled(&line).map(|bytes| (line, bytes)));
        }
    }

    let scratch = Scratch::default();
    let object = scratch.path("names.o");
    let gnu_as = |lines: &BTreeMap<String, _>| {
        let source: String = lines
            .keys()
            .map(|line| format!("{line}; .balign {SLOT}, 0\n"))
            .collect();
        Tool::new("x86_64-linux-gnu-as")
            .arg("-W")
            .arg(scratch.write("names.s", source))
            .output(&object)
            .attempt()
    };
    // A needless suffix, which GNU as refuses, names no other instruction.
    let complaints = gnu_as(&accepted).stderr;
    let refused: Vec<usize> = complaints
        .lines()
        .filter_map(|line| line.split(':').nth(1)?.parse().ok())
        .collect();
    let numbered = accepted
        .into_iter()
        .zip(1..)
        .filter(|(_, number)| !refused.contains(number));
    let accepted: BTreeMap<_, _> = numbered.map(|(entry, _)| entry).collect();
    assert!(
        accepted.len() > 500,
        "only {} spellings are accepted",
        accepted.len()
    );
    assert_eq!(gnu_as(&accepted).code, Some(0));
    let theirs = std::fs::read(object).unwrap();
    let pairs = accepted
        .iter()
        .zip(crate::text_section(&theirs).chunks(SLOT));
    let different: Vec<_> = pairs
        .filter(|((_, ours), theirs)| !theirs.starts_with(ours))
        .collect();
    assert!(different.is_empty(), "{different:02x?}");
}

#[test]
fn every_row_assembles_as_in_gnu_as() {
    const SLOT: usize = 16;
    let target = (rcc_x86_64::DEFINITION.configure)(None, "", &mut Vec::new()).unwrap();
    let mut lines = Vec::new();
    for (opcode, operands) in samples()
        .into_iter()
        .filter(|(opcode, _)| !row(*opcode).is_pseudo)
    {
        let mut text = String::new();
        target.print(
            opcode,
            &operands,
            Reach::Long,
            Dialect::Gnu,
            &External,
            &mut text,
        );
        lines.extend(spellings(opcode, &operands, &text));
    }
    // Without a suffix or a register, the size of these cannot be told.
    let narrowing = ["pd2ps", "pd2dq", "pd2udq", "qq2ps", "fpclassp"];
    lines.retain(|line| !(line.contains('(') && narrowing.iter().any(|name| line.contains(name))));

    let scratch = Scratch::default();
    let source = scratch.write(
        "rows.s",
        lines
            .iter()
            .map(|line| format!("{line}; .balign {SLOT}, 0\n"))
            .collect::<String>(),
    );
    let [ours, theirs] = [
        rcc().args(["as", "--target=x86_64"]),
        Tool::new("x86_64-linux-gnu-as").arg("-W"),
    ]
    .map(|tool| {
        tool.arg(&source).output(&scratch.path("rows.o")).run();
        crate::text_section(&std::fs::read(scratch.path("rows.o")).unwrap()).to_vec()
    });
    let differences = lines
        .iter()
        .zip(ours.chunks(SLOT).zip(theirs.chunks(SLOT)))
        .filter(|(_, (ours, theirs))| ours != theirs);
    let report: Vec<_> = differences
        .map(|(line, (ours, theirs))| format!("{line}: {ours:02x?}, not {theirs:02x?}"))
        .collect();
    assert!(
        report.is_empty() && ours.len() == SLOT * lines.len(),
        "{}",
        report.join("\n")
    );
}
