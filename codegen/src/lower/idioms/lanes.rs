//! Vectors that the input fills one lane at a time, or shuffles in several steps.

use rcc_ir::{ANY_LANE, Builder, Mask, Node, Opcode, Value, Values};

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

/// `shuffle(shuffle(a, b), shuffle(c))  =>  shuffle(a, c)`, if the lanes come from two vectors of
/// one type, and some inner shuffle changes the length. The input's optimiser leaves those.
pub fn compose_shuffles(rewriter: &mut LegalRewriter, shuffle: &Node) -> Option<Value> {
    let input = rewriter.input;
    let widens = |&operand: &Value| {
        let node = &input.nodes[operand];
        node.opcode == Opcode::Shuffle && input.ty(node.operand(0)).lanes() < node.ty.lanes()
    };
    if !shuffle.operands::<2>().iter().any(widens) {
        return None;
    }
    let mut sources = Values::new();
    let mut mask = Mask::new();
    for position in 0..shuffle.ty.lanes() {
        let mut origin = source_of(rewriter, shuffle, position);
        if let Some((vector, lane)) = origin.filter(|it| widens(&it.0)) {
            origin = source_of(rewriter, &input.nodes[vector], lane);
        }
        mask.push(origin.map_or(ANY_LANE, |(vector, lane)| {
            let index = sources
                .iter()
                .position(|&it| it == vector)
                .unwrap_or(sources.len());
            sources.extend((index == sources.len()).then_some(vector));
            index as u32 * input.ty(vector).lanes() + lane
        }));
        if sources.len() > 2 {
            return None;
        }
    }
    let both = [*sources.first()?, *sources.last()?];
    (input.ty(both[0]) == input.ty(both[1])).then(|| {
        let [first, second] = both.map(|it| rewriter.mapped(it));
        rewriter.shuffle(first, second, mask)
    })
}

/// The operand and its lane that a lane of `shuffle` comes from.
fn source_of(rewriter: &LegalRewriter, shuffle: &Node, position: u32) -> Option<(Value, u32)> {
    let count = rewriter.input.ty(shuffle.operand(0)).lanes();
    let lane = rewriter.function().mask(shuffle)[position as usize];
    (lane != ANY_LANE).then(|| (shuffle.operand((lane / count) as usize), lane % count))
}
