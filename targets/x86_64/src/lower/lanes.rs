//! Moves between scalars and lanes. SSE2 reaches only lane 0 and 16-bit lanes; the rest takes
//! shuffles, or SSE4.1.

use super::has;
use crate::features::SSE41;
use rcc_codegen::target::LegalBuilder;
use rcc_ir::{ANY_LANE, Builder, Node, Opcode, Type, Value, Values};

fn position(builder: &dyn LegalBuilder, index: Value) -> u32 {
    builder
        .constant_of(index)
        .expect("variable indices have gone through memory") as u32
}

fn in_first_lane(builder: &mut dyn LegalBuilder, ty: Type, scalar: Value) -> Value {
    let empty = builder.undefined(ty);
    builder.with_lane(empty, 0, scalar)
}

pub fn build(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let ty = node.ty;
    let lanes = Values::from_slice(builder.operands(&node));
    match ty {
        Type::V8I16 | Type::V2F64 => None,
        _ if has(builder, SSE41) => None,
        Type::V16I8 => {
            let words: Values = lanes
                .chunks(2)
                .map(|pair| join_bytes(builder, pair[0], pair[1]))
                .collect();
            let vector = builder.build_vector(Type::V8I16, &words);
            Some(builder.bitcast(ty, vector))
        }
        // Interleave ever longer runs of lanes.
        _ => {
            let count = ty.lanes();
            let mut runs: Values = lanes
                .into_iter()
                .map(|lane| in_first_lane(builder, ty, lane))
                .collect();
            for length in (0..count.ilog2()).map(|log2| 1 << log2) {
                let source = |lane: u32| {
                    [lane, count + lane - length]
                        .get((lane / length) as usize)
                        .copied()
                        .unwrap_or(ANY_LANE)
                };
                runs = runs
                    .chunks(2)
                    .map(|pair| builder.shuffle(pair[0], pair[1], (0..count).map(source)))
                    .collect();
            }
            Some(runs[0])
        }
    }
}

fn join_bytes(builder: &mut dyn LegalBuilder, low: Value, high: Value) -> Value {
    if builder.is_undefined(high) {
        return low;
    }
    let low = builder.with_constant(Opcode::And, low, 0xff);
    let high = builder.with_constant(Opcode::Shl, high, 8);
    builder.binary(Opcode::Or, low, high)
}

pub fn insert(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let [vector, scalar, index] = node.operands();
    let ty = node.ty;
    let position = position(builder, index);
    let has_instruction = if ty == Type::V2F64 {
        position == 1
    } else {
        ty == Type::V8I16 || has(builder, SSE41)
    };
    if has_instruction || position == 0 && builder.is_undefined(vector) {
        return builder.append(node);
    }
    // A byte is inserted together with its neighbour, as a word.
    if ty == Type::V16I8 {
        let mut pair = [scalar; 2];
        let neighbour = position ^ 1;
        pair[neighbour as usize % 2] = builder.lane_as(Type::I32, vector, neighbour);
        let words = builder.bitcast(Type::V8I16, vector);
        let word = join_bytes(builder, pair[0], pair[1]);
        let result = builder.with_lane(words, position / 2, word);
        return builder.bitcast(ty, result);
    }
    let single = in_first_lane(builder, ty, scalar);
    let filled = builder.node(vector);
    let has_only_first = filled.opcode == Opcode::InsertLane
        && builder.is_undefined(filled.operand(0))
        && builder.constant_of(filled.operand(2)) == Some(0);
    let source = |lane| match lane {
        _ if lane == position => ty.lanes(),
        1.. if has_only_first => ANY_LANE,
        _ => lane,
    };
    builder.shuffle(vector, single, (0..ty.lanes()).map(source))
}

pub fn extract(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let vector = node.operand(0);
    let position = position(builder, node.operand(1));
    match builder.ty(vector) {
        ty if ty.is_integer() && has(builder, SSE41) => builder.append(node),
        Type::V16I8 => {
            let words = builder.bitcast(Type::V8I16, vector);
            let word = builder.lane_as(Type::I32, words, position / 2);
            let lowered = builder.with_constant(Opcode::LShr, word, position % 2 * 8);
            builder.with_constant(Opcode::And, lowered, 0xff)
        }
        ty if position == 0 || ty == Type::V8I16 || ty == Type::V2F64 => builder.append(node),
        ty => {
            let moved = builder.shuffle(
                vector,
                vector,
                (0..ty.lanes()).map(|lane| if lane == 0 { position } else { ANY_LANE }),
            );
            builder.lane(moved, 0)
        }
    }
}
