//! The target-independent intrinsics that read and write the processor's control registers.

use rcc_codegen::legalize::{Legalizer, Values};
use rcc_ir::{Opcode, Type, Value};

/// How to read and to write each control register, and where its rounding mode lies.
const CONTROLS: [(&str, &str, i64); 2] = [
    ("internal.get.x87.control", "internal.set.x87.control", 10),
    ("internal.get.sse.control", "internal.set.sse.control", 13),
];

fn read_control(legalizer: &mut Legalizer, name: &str) -> Value {
    legalizer
        .vendor(name, &[], &[Type::I32])
        .expect("it needs no feature")[0]
}

/// The entry at the low two bits of `index`, among four numbers of two bits.
fn look_up(legalizer: &mut Legalizer, entries: [i64; 4], index: Value) -> Value {
    let table = legalizer.constant(
        Type::I32,
        entries.iter().rfold(0, |table, entry| table << 2 | entry),
    );
    let index = legalizer.with_constant(Opcode::And, index, 3);
    let shift = legalizer.binary(Opcode::Add, index, index);
    let entry = legalizer.binary(Opcode::LShr, table, shift);
    legalizer.with_constant(Opcode::And, entry, 3)
}

/// The processor counts to nearest, down, up and to zero; C counts to zero, to nearest, up and
/// down.
pub fn get_rounding(legalizer: &mut Legalizer, _: Type) -> Value {
    let (get, _, shift) = CONTROLS[0];
    let control = read_control(legalizer, get);
    let mode = legalizer.with_constant(Opcode::LShr, control, shift);
    look_up(legalizer, [1, 3, 2, 0], mode)
}

pub fn set_rounding(legalizer: &mut Legalizer, _: Type, mode: Value) -> Values {
    let mode = look_up(legalizer, [3, 0, 2, 1], mode);
    for (get, set, shift) in CONTROLS {
        let control = read_control(legalizer, get);
        let others = legalizer.with_constant(Opcode::And, control, !(3 << shift));
        let field = legalizer.with_constant(Opcode::Shl, mode, shift);
        let control = legalizer.binary(Opcode::Or, others, field);
        legalizer.vendor(set, &[control], &[]);
    }
    Values::new()
}
