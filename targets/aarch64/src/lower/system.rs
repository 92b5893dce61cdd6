//! System registers, and the target-independent intrinsics that need them or the runtime.

use rcc_codegen::legalize::{Legalizer, Values};
use rcc_ir::{Node, Opcode, Type, Value};

use crate::instructions::keywords::Names;

/// Where the rounding mode lies in `fpcr`. It counts from "to nearest", which is 1 for C.
const ROUNDING_SHIFT: u32 = 22;

/// Takes a register's name, or its five fields between colons.
fn encoding(names: Names, name: &str) -> Option<i64> {
    let name = match name.split(':').collect::<Vec<_>>()[..] {
        [op0, op1, n, m, op2] => format!("s{op0}_{op1}_c{n}_c{m}_{op2}"),
        _ => name.to_ascii_lowercase(),
    };
    names.value(name.as_bytes())
}

fn read(legalizer: &mut Legalizer, name: &str) -> Option<Value> {
    let number = legalizer.constant(Type::I32, encoding(Names::ReadableRegister, name)?);
    Some(legalizer.vendor("internal.mrs", &[number], &[Type::I64])?[0])
}

fn write(legalizer: &mut Legalizer, name: &str, value: Value) -> Option<Value> {
    let number = legalizer.constant(Type::I32, encoding(Names::WritableRegister, name)?);
    legalizer
        .vendor("internal.msr", &[number, value], &[])
        .map(|_| value)
}

pub fn access_register(legalizer: &mut Legalizer, node: Node) -> Option<Value> {
    match (
        node.opcode,
        legalizer.output.runtime_names[node.data() as usize],
    ) {
        (Opcode::ReadRegister, "fp") => {
            Some(legalizer.emit(Node::new(Opcode::FrameAddress, node.ty, [])))
        }
        (Opcode::ReadRegister, name) => read(legalizer, name),
        (_, name) => write(legalizer, name, node.words[0]),
    }
}

pub fn read_counter(legalizer: &mut Legalizer, _: Type) -> Value {
    read(legalizer, "cntvct_el0").expect("the register has a name")
}

pub fn get_rounding(legalizer: &mut Legalizer, ty: Type) -> Value {
    let control = read(legalizer, "fpcr").expect("the register has a name");
    let mode = legalizer.with_constant(Opcode::LShr, control, ROUNDING_SHIFT);
    let mode = legalizer.unary(Opcode::Trunc, ty, mode);
    let next = legalizer.offset(mode, 1);
    legalizer.with_constant(Opcode::And, next, 3)
}

pub fn set_rounding(legalizer: &mut Legalizer, _: Type, mode: Value) -> Values {
    let control = read(legalizer, "fpcr").expect("the register has a name");
    let mode = legalizer.offset(mode, -1);
    let others = legalizer.with_constant(Opcode::And, control, !(3 << ROUNDING_SHIFT));
    let mode = legalizer.with_constant(Opcode::And, mode, 3);
    let mode = legalizer.unary(Opcode::ZExt, Type::I64, mode);
    let field = legalizer.with_constant(Opcode::Shl, mode, ROUNDING_SHIFT);
    let control = legalizer.binary(Opcode::Or, others, field);
    write(legalizer, "fpcr", control);
    Values::new()
}

pub fn clear_cache(legalizer: &mut Legalizer, _: Type, start: Value, end: Value) -> Values {
    legalizer.call_runtime("__clear_cache", Type::VOID, &[start, end]);
    Values::new()
}
