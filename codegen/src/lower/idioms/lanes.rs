//! Vectors that the input fills one lane at a time.

use rcc_ir::{Builder, Node, Opcode, Value, Values};

use crate::lower::LegalRewriter;

/// Bounds the work for each insertion.
const MAX_LANES: u32 = 32;

/// `insert(insert(v, a, 0), b, 1)  =>  build(a, b)`, if the chain sets all lanes in order.
pub fn build_from_insertions(rewriter: &mut LegalRewriter, insertion: &Node) -> Option<Value> {
    let input = rewriter.input;
    let ty = insertion.ty;
    if ty.lanes() > MAX_LANES || !rewriter.output.actions.is_packed(ty) {
        return None;
    }
    let mut link = insertion;
    let mut scalars = Values::new();
    for position in (0..ty.lanes()).rev() {
        let [vector, scalar, index] = link.operands_if(Opcode::InsertLane)?;
        if input.constant(index) != Some(position.into()) {
            return None;
        }
        scalars.push(scalar);
        link = &input.nodes[vector];
    }
    scalars.reverse();
    let lanes = rewriter.all_mapped(&scalars);
    Some(rewriter.build_vector(ty, &lanes))
}
