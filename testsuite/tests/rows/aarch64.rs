use rcc_aarch64::instructions::*;
use rcc_codegen::machine::{MachineOpcode, Modifier, Operand, Reference, Register, Role};
use rcc_objwriter::FixupKind;
use rcc_testsuite::{Scratch, Tool};

use crate::scalable::check_with_gnu;
use crate::{Sample, check, combinations, text_section};

const SP: u32 = 31;
const ZR: u32 = Register::untracked(0).0;

/// These get samples of their own. They are rows whose text means another row for most operands,
/// and aliases that llvm-mc and GNU as read differently.
/// `gnu_spellings_mean_what_their_plain_forms_do` checks the aliases.
const SAMPLED_APART: [MachineOpcode; 6] = [
    MOVSP,
    A_mov_wsp,
    A_mov_w_logical,
    A_mov_x_logical,
    A_uxtw_w,
    A_uxtw_x,
];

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

/// Offsets on both sides of each form's limits, and each way of extending an index.
fn addresses(size: u8) -> Vec<Vec<Operand>> {
    let offsets = [0, 1, 255, -1, -256, 256, 4095 << size].map(Operand::Immediate);
    let plain = offsets
        .into_iter()
        .chain([symbol(Modifier::Direct, 16)])
        .map(|offset| (Operand::None, offset));
    let extends = [2, 3, 6]
        .into_iter()
        .flat_map(|extend| [0, size].map(|shift| i64::from(extend << 3 | shift)));
    let indexed = extends.map(|extend| (register(21), Operand::Immediate(extend)));
    let bases = [SP, 0, 30].into_iter().cycle();
    plain
        .chain(indexed)
        .zip(bases)
        .map(|((index, rest), base)| vec![register(base), index, rest])
        .collect()
}

/// The registers of different fields never coincide, which some instructions forbid.
pub fn edge_values(field: usize, kind: Kind) -> Vec<Vec<Operand>> {
    let pairs = |pairs: &[[u8; 2]]| {
        pairs
            .iter()
            .map(|pair| pair.map(|n| Operand::Immediate(n.into())).into())
            .collect()
    };
    let largest = |bits: u8| (1_i64 << bits) - 1;
    let numbers: Vec<i64> = match kind {
        Kind::List(_, length) => {
            let list = |first: u32| {
                (first..first + u32::from(length))
                    .map(|number| register(32 + number % 32))
                    .collect()
            };
            return [0, 13, 31].map(list).into();
        }
        Kind::Pair(_) => {
            return [2 * field as u32, 30]
                .map(|number| vec![register(number)])
                .into();
        }
        Kind::Distinct(..) => {
            return [field, 30 - field]
                .map(|number| vec![register(number as u32)])
                .into();
        }
        Kind::Octet => return [2, 22].map(|number| vec![register(number)]).into(),
        Kind::Multiple { bits, size } => vec![0, 1 << size, largest(bits) << size],
        Kind::Step => return [0, 30].map(|number| vec![register(number)]).into(),
        Kind::RegisterOrStack(_) => {
            return [field as u32, 30, SP]
                .map(|number| vec![register(number)])
                .into();
        }
        Kind::Register(before, _) => {
            let first = if before.ends_with(['w', 'x']) { 0 } else { 32 };
            let numbers = [field, 15 - field, 30 - field].map(|number| first + number as u32);
            let zero = (matches!(before, "w" | "x") && field == 0).then_some(ZR);
            return numbers
                .into_iter()
                .chain(zero)
                .map(|number| vec![register(number)])
                .collect();
        }
        // GNU as checks these, in `scalable`.
        Kind::Scalable(_) => return Vec::new(),
        Kind::Memory(size) => return addresses(size),
        Kind::Extracted(bits) => return pairs(&[[0, 1], [0, bits], [bits - 1, 1], [3, 9]]),
        Kind::Deposited(bits) => return pairs(&[[1, 1], [1, bits - 1], [bits - 1, 1], [3, 9]]),
        Kind::Target(FixupKind::Arm64TlsDescriptorCall) => return Vec::new(),
        Kind::Target(_) | Kind::Page | Kind::Low => return vec![vec![symbol(Modifier::Direct, 8)]],
        Kind::High => return vec![vec![symbol(Modifier::ThreadOffset, 0)]],
        Kind::Lane(bits) | Kind::Unsigned(bits) | Kind::Rotation(bits) => vec![1, 0, largest(bits)],
        Kind::ListLane(size) | Kind::FactorLane(size) => (0..16 >> size).collect(),
        Kind::RightShift(bits) => vec![1, 1 << bits],
        Kind::HighBit => vec![32, 63],
        Kind::Addend => vec![0, 0xfff, 0x1000, 0xff_f000],
        Kind::Logical(32) => vec![
            1,
            -2,
            0x5555_5555,
            0x0ff0_0ff0,
            i32::MIN.into(),
            0x7fff_ffff,
            -0x7fff_ffff,
        ],
        Kind::Logical(_) => vec![
            1,
            -2,
            0x3333_3333_3333_3333,
            0xffff_ffff,
            i64::MIN,
            i64::MIN + 3,
            0xe000_0000_e000,
        ],
        Kind::LeftShift(bits) => vec![1, i64::from(bits) - 1],
        Kind::Shift(bits) => vec![1, i64::from(bits) - 1, 1 << 6 | 1, 2 << 6 | 31],
        Kind::Extend => vec![0, 1 << 3 | 4, 2 << 3 | 1, 4 << 3, 5 << 3 | 2, 6 << 3 | 3],
        Kind::Position { step, bits } => (0..1 << bits)
            .map(|count| count * i64::from(step))
            .collect(),
        Kind::Byte => vec![0, 0x1f, 0xe0, 0xff],
        Kind::ByteMask => vec![0, -1, 0xff00_ffff],
        Kind::Float => [1.0, -0.125, 31.0, 0.2421875]
            .map(|float: f64| float.to_bits() as i64)
            .into(),
        Kind::Condition | Kind::OppositeCondition | Kind::ConditionSuffix => (0..14).collect(),
        Kind::TopLane => vec![1],
        Kind::NegatedAddend => vec![-1, -0xfff, -0x1000, -0xff_f000],
        Kind::InvertedLogical(_) => vec![1, -2, 0xff0],
        Kind::Halfword { bits, is_inverted } => {
            let values = (0..bits)
                .step_by(16)
                .map(|shift| 0x7001 << shift)
                .chain([0]);
            values
                .map(|value: i64| if is_inverted { !value } else { value })
                .collect()
        }
        Kind::AnyExtend(_) => vec![3 << 3 | 1, 7 << 3, 7 << 3 | 4],
        Kind::Named(names) => names.keywords().map(|it| it.value.into()).collect(),
        Kind::Fixed(_) => vec![0],
        Kind::Offset { bits, size, .. } => {
            vec![0, largest(bits - 1) << size, !largest(bits - 1) << size]
        }
    };
    numbers
        .into_iter()
        .map(|number| vec![Operand::Immediate(number)])
        .collect()
}

/// Each way in which a pseudo-instruction expands, and the rows that can name register 31.
fn special_samples() -> Vec<Sample> {
    let [a, b, c, d] = [3, 4, 5, 6].map(register);
    let number = Operand::Immediate;
    let mut samples = vec![
        (MOVSP, vec![register(SP), a]),
        (A_mov_wsp, vec![a, register(SP)]),
        (A_mov_w_logical, vec![a, number(0x0ff0_0ff0)]),
        (
            A_mov_x_logical,
            vec![register(SP), number(0x3333_3333_3333_3333)],
        ),
        (MRSany, vec![a, number(0xffff)]),
        (STRW, vec![register(ZR), a, Operand::None, number(0)]),
        (CSINCX, vec![a, register(ZR), register(ZR), number(0)]),
        (TLSDESC, vec![symbol(Modifier::ThreadDynamic, 0)]),
    ];
    let constants = [
        0,
        -1,
        0xffff_0000,
        0x1234_5678,
        -0x1234_5678,
        0x5555_1234_5555_5555,
        0x1234_5678_9abc_def0,
    ];
    samples.extend(
        constants
            .into_iter()
            .flat_map(|value| [CONSTW, CONSTX].map(|row| (row, vec![a, number(value)]))),
    );
    let offsets = [0, 16, -0x1000, 0x12_3450, -0x1234_5670];
    samples.extend(offsets.map(|bytes| (OFFSET, vec![register(SP), register(SP), number(bytes)])));
    let modifiers = [Modifier::Direct, Modifier::Got, Modifier::GotThreadOffset];
    samples.extend(modifiers.map(|modifier| (ADDRESS, vec![a, symbol(modifier, 0)])));
    samples.extend(
        [POOLS, POOLD, POOLQ].map(|row| (row, vec![register(63), symbol(Modifier::Direct, 0)])),
    );
    for size in (0..4).map(number) {
        samples.push((SWAPLOOP, vec![a, b, c, size]));
        samples.push((UPDATELOOP, vec![a, b, c, d, number(0), size]));
        samples.push((CASLOOP, vec![a, b, c, d, size]));
    }
    samples
}

pub fn assemble_for(option: &str, text: &str) -> rcc_assembler::Assembled {
    let mut syntax = rcc_aarch64::syntax();
    assert_eq!(syntax.option(option), Ok(true));
    rcc_assembler::assemble(
        &[("rows.s", text.as_bytes())],
        &mut *syntax,
        &Default::default(),
    )
}

/// The code that rcc's assembler makes of `text`, or else its messages.
pub fn assemble(text: &str) -> Result<Vec<u8>, Vec<rcc_assembler::Message>> {
    let assembled = assemble_for("-march=all", text);
    assembled
        .object
        .map(|object| text_section(&object).to_vec())
        .ok_or(assembled.messages)
}

/// Operands at the edges of each real row.
pub fn row_samples() -> Vec<Sample> {
    let mut samples = Vec::new();
    for (number, row) in (MachineOpcode::FIRST_OF_TARGET..).zip(ROWS) {
        let mut choices: Vec<_> = row
            .fields
            .iter()
            .enumerate()
            .map(|(index, field)| edge_values(index, field.kind))
            .collect();
        // Only the first sixteen vectors can supply a halfword factor.
        if let Some(lane) = row
            .fields
            .iter()
            .position(|field| matches!(field.kind, Kind::FactorLane(1)))
        {
            choices[lane - 1].pop();
        }
        if row.is_pseudo
            || SAMPLED_APART.contains(&MachineOpcode(number))
            || choices.iter().any(Vec::is_empty)
        {
            continue;
        }
        for mut operands in combinations(&choices) {
            for (position, role) in DESCRIPTIONS[usize::from(number)].roles.iter().enumerate() {
                if let Role::Tied(definition) = *role {
                    operands.insert(position, operands[usize::from(definition)]);
                }
            }
            samples.push((MachineOpcode(number), operands));
        }
    }
    samples
}

/// Whether llvm-mc lacks the instruction, the spelling, or some of the names.
fn is_only_for_gnu(opcode: MachineOpcode) -> bool {
    let name = DESCRIPTIONS[usize::from(opcode.0)].name;
    let needed = extensions::TABLE.required(row(opcode).requirement);
    let spellings = ["_x_word", "_pre_zero", "shifted", "_rotated"];
    matches!(row(opcode).mnemonic, "mrs" | "msr" | "clearbhb")
        || needed.includes(extensions::TME)
        || spellings.iter().any(|end| name.ends_with(end))
}

#[test]
fn rows_agree_with_llvm_mc() {
    let (for_gnu, mut samples): (Vec<_>, Vec<_>) = row_samples()
        .into_iter()
        .partition(|(opcode, _)| is_only_for_gnu(*opcode));
    check_with_gnu(for_gnu);
    samples.retain(|(opcode, _)| !numbered(*opcode));
    samples.extend(special_samples());
    let (text, code) = check(&rcc_aarch64::DEFINITION, "+all,+lse", &samples);
    let assembled = assemble(&text).unwrap();
    for (index, (ours, theirs)) in assembled.chunks(4).zip(code.chunks(4)).enumerate() {
        let line = || {
            text.lines()
                .filter(|line| line.starts_with('\t') && !line.starts_with("\t."))
                .nth(index)
        };
        assert!(
            ours == theirs,
            "{:?} assembles to {ours:02x?}, not {theirs:02x?}",
            line()
        );
    }
    assert_eq!(assembled.len(), code.len());
}

#[test]
fn numbered_rows_mean_what_their_comments_say() {
    let mut samples = row_samples();
    samples.retain(|(opcode, _)| numbered(*opcode));
    let (text, code) = check(&rcc_aarch64::DEFINITION, "+all", &samples);
    let comment = |line: &str| format!("{}\n", line.split_once("//").unwrap().1);
    let comments: String = text.lines().map(comment).collect();
    let scratch = Scratch::default();
    let object = Tool::new("llvm-mc-22")
        .args(["-triple=aarch64", "-mattr=+all", "-filetype=obj", "-o", "-"])
        .arg(scratch.write("comments.s", &comments))
        .finish()
        .stdout;
    assert_eq!(text_section(&object), code);
    assert_eq!(assemble(&comments).unwrap(), code);
}
