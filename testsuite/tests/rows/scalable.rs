//! Checks the rows of SVE and SME against GNU as.

use rcc_aarch64::instructions::scalable::{self, FIRST_SELECTOR, Numbers, Scalable};
use rcc_aarch64::instructions::{DESCRIPTIONS, Field, Kind, ROWS};
use rcc_codegen::machine::{MachineOpcode, Operand, Register, Role};
use rcc_codegen::target::{Dialect, Encoding, Reach};
use rcc_testsuite::{Scratch, Tool};

use crate::aarch64::{assemble, edge_values};
use crate::{External, Sample, text_section};

const FIRST_VECTOR: u32 = 32;
const FIRST_PREDICATE: u32 = 64;
/// The most values that any field is given. It is enough for each bit of a number.
const SAMPLES_PER_ROW: usize = 11;

fn register(number: u32) -> Operand {
    Operand::used(Register(number))
}

/// Both limits, and a number for each bit.
fn edges(numbers: Numbers) -> Vec<i64> {
    let (least, greatest) = numbers.limits();
    let powers = (0..9).map(|bit| least + (i64::from(numbers.step.abs()) << bit));
    let within = powers.filter(|&value| value < greatest);
    [least, greatest].into_iter().chain(within).collect()
}

/// The machine operands that a field is tried with.
fn values(index: usize, field: &Field) -> Vec<Vec<Operand>> {
    let Kind::Scalable(kind) = field.kind else {
        return edge_values(index, field.kind);
    };
    let registers = |first: u32, count: u8, length: u8| {
        let count = u32::from(count);
        let list =
            |start| (start..start + u32::from(length)).map(move |n| register(first + n % 32));
        let starts = [index as u32, count - 1, count - 2 - index as u32, 0];
        starts.map(|start| list(start).collect()).to_vec()
    };
    let numbers = match kind {
        Scalable::Register(it) if it.letter == b'p' => {
            return registers(FIRST_PREDICATE, it.count, 1);
        }
        Scalable::Register(it) => return registers(FIRST_VECTOR, it.count, 1),
        Scalable::List { count, .. } => return registers(FIRST_VECTOR, 32, count),
        Scalable::Base { .. } => return registers(FIRST_VECTOR, 32, 1),
        Scalable::Index(it) if it.element.is_some() => return registers(FIRST_VECTOR, 32, 1),
        Scalable::Index(it) => {
            let zero = it
                .is_optional
                .then(|| vec![Operand::used(Register::untracked(0))]);
            return registers(0, 31, 1).into_iter().chain(zero).collect();
        }
        Scalable::Repeated { .. } | Scalable::Copy { .. } | Scalable::RepeatedOffset { .. } => {
            return vec![Vec::new()];
        }
        Scalable::ShiftedByte { bits, is_signed } => {
            let least = if is_signed { -128 } else { 0 };
            let shift = if bits > 8 { 8 } else { 0 };
            let pairs = [
                [least, 0],
                [least + 255, 0],
                [0, shift],
                [least + 255, shift],
                [1, shift],
            ];
            return pairs.map(|pair| pair.map(Operand::Immediate).into()).into();
        }
        Scalable::Selection { mask, .. } => {
            let selectors = (FIRST_SELECTOR..FIRST_SELECTOR + 4).cycle();
            let offsets = edges(Numbers::unsigned(mask)).into_iter().chain([0, 0]);
            let selection =
                |(selector, offset)| vec![register(selector), Operand::Immediate(offset)];
            return selectors.zip(offsets).map(selection).collect();
        }
        Scalable::Number(numbers, _) => edges(numbers),
        Scalable::Either(first, second) => [first, second].map(|it| it.to_bits() as i64).into(),
        Scalable::Logical { bits, usage } => [1, -2, 0x3c, 0x3ff, 0x1ff0, -0x3ff1]
            .into_iter()
            .filter(|&value| scalable::logical(value, bits, usage).is_some())
            .collect(),
        Scalable::Tile(tile) => (0..tile.count.into()).rev().collect(),
        Scalable::TileSet => vec![0, 1, 0x82, 0xff],
    };
    let operand = |number| vec![Operand::Immediate(number)];
    numbers.into_iter().map(operand).collect()
}

pub fn samples() -> Vec<Sample> {
    let mut samples = Vec::new();
    for (number, row) in (MachineOpcode::FIRST_OF_TARGET..).zip(ROWS) {
        if !scalable::is_scalable(MachineOpcode(number)) {
            continue;
        }
        let fields = row.fields.iter().enumerate();
        let choices: Vec<_> = fields.map(|(index, field)| values(index, field)).collect();
        let count = choices.iter().map(Vec::len).max().unwrap_or(1);
        for sample in 0..count.min(SAMPLES_PER_ROW) {
            let parts = choices
                .iter()
                .flat_map(|values| &values[sample % values.len()]);
            let mut operands: Vec<_> = parts.copied().collect();
            if DESCRIPTIONS[usize::from(number)].roles.get(1) == Some(&Role::Tied(0)) {
                operands.insert(1, operands[0]);
            }
            samples.push((MachineOpcode(number), operands));
        }
    }
    samples
}

fn assemble_with_gnu(text: &str) -> Vec<u8> {
    let scratch = Scratch::default();
    let object = scratch.path("rows.o");
    Tool::new("aarch64-linux-gnu-as")
        .args(["-march=all", "-W"])
        .arg(scratch.write("rows.s", text))
        .output(&object)
        .run();
    text_section(&std::fs::read(object).unwrap()).to_vec()
}

#[test]
fn rows_agree_with_gnu_as() {
    check_with_gnu(samples());
}

pub fn check_with_gnu(samples: Vec<Sample>) {
    let target = (rcc_aarch64::DEFINITION.configure)(&Default::default(), &mut Vec::new()).unwrap();
    let mut encoding = Encoding::default();
    let mut text = String::new();
    for (opcode, operands) in samples {
        target.encode(opcode, &operands, Reach::Long, &mut encoding);
        target.print(
            opcode,
            &operands,
            Reach::Long,
            Dialect::Gnu,
            &External,
            &mut text,
        );
    }
    let theirs = assemble_with_gnu(&text);
    for (maker, ours) in [
        ("encoder", encoding.bytes),
        ("assembler", assemble(&text).unwrap()),
    ] {
        let words = text.lines().zip(ours.chunks(4).zip(theirs.chunks(4)));
        let wrong: Vec<_> = words
            .filter(|(_, (ours, theirs))| ours != theirs)
            .take(20)
            .collect();
        assert!(
            wrong.is_empty(),
            "the {maker} and GNU as differ: {wrong:02x?}"
        );
        assert_eq!(ours.len(), theirs.len());
    }
}
