//! The target-independent intrinsics that read and write the processor's control registers.

use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Access, Builder, Opcode, Type, Value, Values};

/// How to read and to write each control register, and where its rounding mode lies.
const CONTROLS: [(&str, &str, i64); 2] = [
    ("internal.get.x87.control", "internal.set.x87.control", 10),
    ("internal.get.sse.control", "internal.set.sse.control", 13),
];

fn read_control(builder: &mut dyn LegalBuilder, name: &str) -> Value {
    builder
        .vendor(name, &[], &[Type::I32])
        .expect("it needs no feature")[0]
}

/// The entry at the low two bits of `index`, among four numbers of two bits.
fn look_up(builder: &mut dyn LegalBuilder, entries: [i64; 4], index: Value) -> Value {
    let table = builder.constant(
        Type::I32,
        entries.iter().rfold(0, |table, entry| table << 2 | entry),
    );
    let index = builder.with_constant(Opcode::And, index, 3);
    let shift = builder.binary(Opcode::Add, index, index);
    let entry = builder.binary(Opcode::LShr, table, shift);
    builder.with_constant(Opcode::And, entry, 3)
}

/// The processor counts to nearest, down, up and to zero; C counts to zero, to nearest, up and
/// down.
pub fn get_rounding(builder: &mut dyn LegalBuilder, _: Type) -> Value {
    let (get, _, shift) = CONTROLS[0];
    let control = read_control(builder, get);
    let mode = builder.with_constant(Opcode::LShr, control, shift);
    look_up(builder, [1, 3, 2, 0], mode)
}

pub fn set_rounding(builder: &mut dyn LegalBuilder, _: Type, mode: Value) -> Values {
    let mode = look_up(builder, [3, 0, 2, 1], mode);
    for (get, set, shift) in CONTROLS {
        let control = read_control(builder, get);
        let others = builder.with_constant(Opcode::And, control, !(3 << shift));
        let field = builder.with_constant(Opcode::Shl, mode, shift);
        let control = builder.binary(Opcode::Or, others, field);
        builder.vendor(set, &[control], &[]);
    }
    Values::new()
}

/// Writes 23 bytes of code that calls `function` with a static chain. Front ends count on no more.
pub fn write_trampoline(
    builder: &mut dyn LegalBuilder,
    _: Type,
    memory: Value,
    function: Value,
    chain: Value,
) -> Values {
    const MOVABS_R11: i64 = 0xbb49;
    const MOVABS_R10: i64 = 0xba49;
    const JMP_R11: i64 = 0xe3_ff41;
    let parts = [
        builder.constant(Type::I16, (MOVABS_R11 as i16).into()),
        function,
        builder.constant(Type::I16, (MOVABS_R10 as i16).into()),
        chain,
        builder.constant(Type::I16, (JMP_R11 as i16).into()),
        builder.constant(Type::I8, ((JMP_R11 >> 16) as i8).into()),
    ];
    let mut offset = 0;
    for part in parts {
        let address = builder.offset(memory, offset);
        builder.store(part, address, Access::default());
        offset += builder.ty(part).bytes();
    }
    Values::new()
}
