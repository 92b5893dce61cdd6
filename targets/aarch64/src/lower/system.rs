//! System registers, and the target-independent intrinsics that need them or the runtime.

use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Access, Builder, Node, Opcode, Type, Value, Values};

use crate::instructions::ADR;
use crate::instructions::keywords::Names;

/// Where the rounding mode lies in `fpcr`. It counts from "to nearest", which is 1 for C.
const ROUNDING_SHIFT: u32 = 22;

/// Takes a register's name, or its five fields between colons.
fn encoding(names: Names, name: &str) -> Option<i64> {
    let name = match name.split(':').collect::<Vec<_>>()[..] {
        [op0, op1, n, m, op2] => format!("s{op0}_{op1}_c{n}_c{m}_{op2}"),
        // GNU as 2.40 has no name for this one.
        [name] if name.eq_ignore_ascii_case("gcspr_el0") => "s3_3_c2_c5_1".into(),
        _ => name.to_ascii_lowercase(),
    };
    names.value(name.as_bytes())
}

fn read(builder: &mut dyn LegalBuilder, name: &str) -> Option<Value> {
    let number = builder.constant(Type::I32, encoding(Names::ReadableRegister, name)?);
    Some(builder.vendor("internal.mrs", &[number], &[Type::I64])?[0])
}

fn write(builder: &mut dyn LegalBuilder, name: &str, value: Value) -> Option<Value> {
    let number = builder.constant(Type::I32, encoding(Names::WritableRegister, name)?);
    builder
        .vendor("internal.msr", &[number, value], &[])
        .map(|_| value)
}

pub fn access_register(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    match (node.opcode, builder.function().name_in(&node)) {
        (Opcode::ReadRegister, "fp") => {
            Some(builder.emit(Node::new(Opcode::FrameAddress, node.ty, [])))
        }
        (Opcode::ReadRegister, "pc") => Some(builder.native(ADR, node.ty, &[], 0)),
        (Opcode::ReadRegister, name) => read(builder, name),
        (_, name) => write(builder, name, node.operand(0)),
    }
}

pub fn read_counter(builder: &mut dyn LegalBuilder, _: Type) -> Value {
    read(builder, "cntvct_el0").expect("the register has a name")
}

pub fn get_rounding(builder: &mut dyn LegalBuilder, ty: Type) -> Value {
    let control = read(builder, "fpcr").expect("the register has a name");
    let mode = builder.with_constant(Opcode::LShr, control, ROUNDING_SHIFT);
    let mode = builder.unary(Opcode::Trunc, ty, mode);
    let next = builder.offset(mode, 1);
    builder.with_constant(Opcode::And, next, 3)
}

pub fn set_rounding(builder: &mut dyn LegalBuilder, _: Type, mode: Value) -> Values {
    let control = read(builder, "fpcr").expect("the register has a name");
    let mode = builder.offset(mode, -1);
    let others = builder.with_constant(Opcode::And, control, !(3 << ROUNDING_SHIFT));
    let mode = builder.with_constant(Opcode::And, mode, 3);
    let mode = builder.unary(Opcode::ZExt, Type::I64, mode);
    let field = builder.with_constant(Opcode::Shl, mode, ROUNDING_SHIFT);
    let control = builder.binary(Opcode::Or, others, field);
    write(builder, "fpcr", control);
    Values::new()
}

pub fn clear_cache(builder: &mut dyn LegalBuilder, _: Type, start: Value, end: Value) -> Values {
    builder.call_runtime("__clear_cache", Type::VOID, &[start, end]);
    Values::new()
}

/// Writes 32 bytes: code that calls `function` with a static chain, and then those two addresses.
pub fn write_trampoline(
    builder: &mut dyn LegalBuilder,
    ty: Type,
    memory: Value,
    function: Value,
    chain: Value,
) -> Values {
    const CHAIN_OFFSET: i32 = 16;
    const FUNCTION_OFFSET: i32 = 24;
    const BR_X17: i32 = 0xd61f_0220_u32 as i32;
    let load_literal = |register: i32, distance: i32| 0x5800_0000 | (distance / 4) << 5 | register;
    let code = [
        load_literal(15, CHAIN_OFFSET),
        load_literal(17, FUNCTION_OFFSET - 4),
        BR_X17,
    ];
    let words = code.map(|word| builder.constant(Type::I32, word.into()));
    let parts = (0..).step_by(4).zip(words);
    for (offset, part) in parts.chain([(CHAIN_OFFSET, chain), (FUNCTION_OFFSET, function)]) {
        let address = builder.offset(memory, offset);
        builder.store(part, address, Access::default());
    }
    let end = builder.offset(memory, size_of_val(&code) as u32);
    clear_cache(builder, ty, memory, end)
}
