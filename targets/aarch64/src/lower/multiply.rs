//! Products of vectors. One instruction extends and multiplies, if both factors are extended in the
//! same way, and lanes of 64 bits have no other, unless there is SVE.

use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Builder, Extension, Node, Opcode, Type, Value};

use crate::features::SVE;

/// The opcodes that extend the low and the high half of a vector.
const EXTENSIONS: [(Extension, [Opcode; 2]); 2] = [
    (Extension::Zero, [Opcode::ZExtLow, Opcode::ZExtHigh]),
    (Extension::Sign, [Opcode::SExtLow, Opcode::SExtHigh]),
];

pub fn lower(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let is_needed = node.ty == Type::V2I64 && builder.features() & SVE == 0;
    let factors = node.operands::<2>();
    let half = factors
        .iter()
        .find_map(|&it| extended_half(builder.node(it).opcode));
    let widened = half.or(is_needed.then_some(0)).and_then(|half| {
        EXTENSIONS.iter().find_map(|&(extension, opcodes)| {
            let [left, right] =
                factors.map(|it| narrow_factor(builder, it, extension, half, is_needed));
            Some([left?, right?].map(|it| builder.append(Node::new(opcodes[half], node.ty, [it]))))
        })
    });
    let factors = widened.or((!is_needed).then_some(factors))?;
    Some(builder.append(Node::new(Opcode::Mul, node.ty, factors)))
}

fn extended_half(opcode: Opcode) -> Option<usize> {
    EXTENSIONS
        .iter()
        .find_map(|(_, opcodes)| opcodes.iter().position(|&it| it == opcode))
}

/// A vector of which this half extends to `factor`. It takes an instruction only if `is_needed`.
fn narrow_factor(
    builder: &mut dyn LegalBuilder,
    factor: Value,
    extension: Extension,
    half: usize,
    is_needed: bool,
) -> Option<Value> {
    let node = builder.node(factor);
    let bits = node.ty.element_bits() / 2;
    let ty = Type::integer(bits).vector(2 * node.ty.lanes());
    if !builder.fits(factor, bits, extension) {
        return None;
    }
    Some(match node.opcode {
        opcode if extended_half(opcode) == Some(half) => node.operand(0),
        Opcode::Constant => builder.constant(ty, node.immediate()),
        Opcode::Splat => {
            let scalar = builder.resize(node.operand(0), Type::I32, Extension::Any);
            builder.unary(Opcode::Splat, ty, scalar)
        }
        _ => is_needed.then(|| builder.emit(Node::new(Opcode::Narrow, ty, [factor, factor])))?,
    })
}
