//! Doubles the width of integer lanes.

use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Builder, Extension, Node, Opcode, Type, Value};

use super::has;
use crate::features::SSE41;

/// sext(x)  =>  interleave(x, x) >> bits, before SSE4.1.
pub fn sign_extend(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let source = node.operand(0);
    let count = node.ty.lanes();
    let start = if node.opcode == Opcode::SExtLow {
        0
    } else {
        count
    };
    let is_mask = builder.fits(source, 1, Extension::Sign);
    if has(builder, SSE41) && !is_mask {
        let upper = builder.lanes_from(&[source], start, count);
        return Some(builder.unary(Opcode::SExtLow, node.ty, upper));
    }
    if node.ty == Type::V2I64 && !is_mask {
        return None;
    }
    let doubled = builder.shuffle(source, source, (0..2 * count).map(|lane| start + lane / 2));
    let doubled = builder.bitcast(node.ty, doubled);
    Some(match is_mask {
        true => doubled,
        false => builder.with_constant(Opcode::AShr, doubled, node.ty.element_bits() / 2),
    })
}
