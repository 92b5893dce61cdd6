//! The functions that the rules and expansions of intrinsics call.

use rcc_codegen::machine::{MachineOpcode, Operand};
use rcc_codegen::select::Selector;
use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Builder, Extension, Node, Opcode, Type, Value};

use crate::instructions::LD64B;
use crate::registers::{X0, X1};

/// The number of a system register that programs may use, given its last three fields.
const fn user_register(n: i64, m: i64, op2: i64) -> i64 {
    3 << 14 | 3 << 11 | n << 7 | m << 3 | op2
}

pub const RNDR: i64 = user_register(2, 4, 0);
pub const RNDRRS: i64 = user_register(2, 4, 1);
pub const FPCR: i64 = user_register(4, 4, 0);
pub const FPSR: i64 = user_register(4, 4, 1);

/// The operand of `prfm`. Code cannot be fetched for writing; as in LLVM, that gives a hint without
/// meaning.
pub fn prefetch_hint(
    selector: &Selector,
    write: Value,
    level: Value,
    stream: Value,
    data: Value,
) -> i64 {
    let [write, level, stream, data] =
        [write, level, stream, data].map(|part| selector.node(part).immediate());
    write << 4 | (data ^ 1) << 3 | level << 1 | stream
}

/// The operand of `rprfm`.
pub fn range_hint(selector: &Selector, write: Value, stream: Value) -> i64 {
    selector.node(stream).immediate() << 2 | selector.node(write).immediate()
}

/// Leaves 64 bytes in `x0` to `x7`.
pub fn load_octet(selector: &mut Selector, address: Value) {
    let address = selector.operand(address);
    selector.emit(LD64B, &[Operand::defined(X0), address]);
}

/// Leaves the pair in `x0` and `x1`.
pub fn load_pair(selector: &mut Selector, address: Value, opcode: MachineOpcode) {
    let address = selector.operand(address);
    selector.emit(
        opcode,
        &[Operand::defined(X0), Operand::defined(X1), address],
    );
}

pub fn reduce_lanes(
    builder: &mut dyn LegalBuilder,
    ty: Type,
    vector: Value,
    by: Opcode,
    extension: Extension,
) -> Value {
    let total = builder.emit(
        Node::new(Opcode::Reduce, builder.ty(vector).element(), [vector]).with_detail(by as u16),
    );
    builder.resize(total, ty, extension)
}
