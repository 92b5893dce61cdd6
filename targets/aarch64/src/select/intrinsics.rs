//! The functions that the rules and expansions of intrinsics call.

use rcc_codegen::machine::{MachineOpcode, Operand};
use rcc_codegen::select::Selector;
use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Builder, Extension, Node, Opcode, Type, Value};

use crate::registers::{X0, X1};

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
