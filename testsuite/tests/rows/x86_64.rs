use rcc_codegen::machine::{MachineOpcode, Modifier, Operand, Reference, Register, Role};
use rcc_x86_64::instructions::{DESCRIPTIONS, Kind, ROWS};

use crate::{check, combinations};

fn register(number: u32) -> Operand {
    Operand::used(Register(number))
}

fn symbol(modifier: Modifier, addend: i32) -> Operand {
    Operand::Address { reference: Reference::Runtime(0), modifier, addend }
}

/// Every base that encodes specially, every scale, and displacements on both sides of each limit.
fn addresses() -> Vec<Vec<Operand>> {
    let (none, number) = (Operand::None, Operand::Immediate);
    let offsets = [0, 127, 128, -128, -129, i32::MAX.into(), i32::MIN.into()];
    let mut all =
        vec![vec![none, none, number(1), symbol(Modifier::Direct, 12)], vec![none, register(9), number(4), number(8)]];
    for (position, base) in [0, 4, 5, 12, 13, 15, 3].into_iter().enumerate() {
        all.push(vec![register(base), none, number(1), number(0)]);
        all.push(vec![register(base), none, number(1), number(offsets[position])]);
        all.push(vec![
            register(base),
            register([1, 12, 5][position % 3]),
            number(1 << (position % 4)),
            number(offsets[6 - position]),
        ]);
    }
    all
}

fn edge_values(kind: Kind) -> Vec<Vec<Operand>> {
    let singles: Vec<Operand> = match kind {
        Kind::Memory(_) | Kind::IndirectMemory => return addresses(),
        Kind::Fixed(_) => return vec![Vec::new()],
        Kind::Integer(_) | Kind::IndirectRegister => [0, 3, 4, 5, 7, 8, 12, 15].map(register).into(),
        Kind::Vector => [16, 23, 24, 31].map(register).into(),
        Kind::Immediate(bytes) => {
            let largest = i64::MAX >> (64 - 8 * bytes);
            [2, 0, 1, -1, 127, 128, -128, -129, largest, !largest].map(Operand::Immediate).into()
        }
        Kind::Label => vec![symbol(Modifier::Plt, 0)],
        Kind::Condition => (0..16).map(Operand::Immediate).collect(),
    };
    singles.into_iter().map(|operand| vec![operand]).collect()
}

#[test]
fn rows_agree_with_llvm_mc() {
    let mut samples = Vec::new();
    for (number, row) in (MachineOpcode::FIRST_OF_TARGET..).zip(ROWS) {
        let choices: Vec<_> = row.fields.iter().map(|field| edge_values(field.kind)).collect();
        for mut operands in combinations(&choices) {
            if DESCRIPTIONS[usize::from(number)].roles.get(1) == Some(&Role::Tied(0)) {
                operands.insert(0, operands[0]);
            }
            samples.push((MachineOpcode(number), operands));
        }
    }
    check(&rcc_x86_64::DEFINITION, "+sse4.1,+popcnt,+bmi,+lzcnt", &samples);
}
