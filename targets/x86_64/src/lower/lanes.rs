//! Moves between scalars and lanes. SSE2 reaches only lane 0 and 16-bit lanes; the rest takes
//! shuffles, or SSE4.1.

use super::has;
use crate::features::SSE41;
use rcc_codegen::legalize::{Legalizer, Values};
use rcc_ir::{ANY_LANE, Node, Opcode, Type, Value};

fn position(legalizer: &Legalizer, index: Value) -> u32 {
    legalizer
        .constant_of(index)
        .expect("variable indices have gone through memory") as u32
}

fn in_first_lane(legalizer: &mut Legalizer, ty: Type, scalar: Value) -> Value {
    let empty = legalizer.undefined(ty);
    legalizer.with_lane(empty, 0, scalar)
}

pub fn build(legalizer: &mut Legalizer, node: Node) -> Option<Value> {
    let ty = node.ty;
    let lanes = Values::from_slice(legalizer.operands(&node));
    match ty {
        Type::V8I16 | Type::V2F64 => None,
        _ if has(legalizer, SSE41) => None,
        Type::V16I8 => {
            let words: Values = lanes
                .chunks(2)
                .map(|pair| join_bytes(legalizer, pair[0], pair[1]))
                .collect();
            let vector = legalizer.build_vector(Type::V8I16, &words);
            Some(legalizer.bitcast(ty, vector))
        }
        // Interleave ever longer runs of lanes.
        _ => {
            let count = ty.lanes();
            let mut runs: Values = lanes
                .into_iter()
                .map(|lane| in_first_lane(legalizer, ty, lane))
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
                    .map(|pair| legalizer.shuffle(pair[0], pair[1], (0..count).map(source)))
                    .collect();
            }
            Some(runs[0])
        }
    }
}

fn join_bytes(legalizer: &mut Legalizer, low: Value, high: Value) -> Value {
    if legalizer.is_undefined(high) {
        return low;
    }
    let low = legalizer.with_constant(Opcode::And, low, 0xff);
    let high = legalizer.with_constant(Opcode::Shl, high, 8);
    legalizer.binary(Opcode::Or, low, high)
}

pub fn insert(legalizer: &mut Legalizer, node: Node) -> Value {
    let [vector, scalar, index] = node.words;
    let ty = node.ty;
    let position = position(legalizer, index);
    let has_instruction = if ty == Type::V2F64 {
        position == 1
    } else {
        ty == Type::V8I16 || has(legalizer, SSE41)
    };
    if has_instruction || position == 0 && legalizer.is_undefined(vector) {
        return legalizer.append(node);
    }
    if ty == Type::V16I8 {
        let mut pair = [scalar; 2];
        let neighbour = legalizer.constant(Type::I64, (position ^ 1).into());
        pair[(position as usize ^ 1) % 2] = legalizer.emit(Node::new(
            Opcode::ExtractLane,
            Type::I32,
            [vector, neighbour],
        ));
        let words = legalizer.bitcast(Type::V8I16, vector);
        let word = join_bytes(legalizer, pair[0], pair[1]);
        let result = legalizer.with_lane(words, position / 2, word);
        return legalizer.bitcast(ty, result);
    }
    let single = in_first_lane(legalizer, ty, scalar);
    let filled = legalizer.node(vector);
    let has_only_first = filled.opcode == Opcode::InsertLane
        && legalizer.is_undefined(filled.words[0])
        && legalizer.constant_of(filled.words[2]) == Some(0);
    let source = |lane| match lane {
        _ if lane == position => ty.lanes(),
        1.. if has_only_first => ANY_LANE,
        _ => lane,
    };
    legalizer.shuffle(vector, single, (0..ty.lanes()).map(source))
}

pub fn extract(legalizer: &mut Legalizer, node: Node) -> Value {
    let vector = node.words[0];
    let position = position(legalizer, node.words[1]);
    match legalizer.ty(vector) {
        ty if ty.is_integer() && has(legalizer, SSE41) => legalizer.append(node),
        Type::V16I8 => {
            let words = legalizer.bitcast(Type::V8I16, vector);
            let index = legalizer.constant(Type::I64, (position / 2).into());
            let word = legalizer.emit(Node::new(Opcode::ExtractLane, Type::I32, [words, index]));
            let lowered = legalizer.with_constant(Opcode::LShr, word, position % 2 * 8);
            legalizer.with_constant(Opcode::And, lowered, 0xff)
        }
        ty if position == 0 || ty == Type::V8I16 || ty == Type::V2F64 => legalizer.append(node),
        ty => {
            let moved = legalizer.shuffle(
                vector,
                vector,
                (0..ty.lanes()).map(|lane| if lane == 0 { position } else { ANY_LANE }),
            );
            legalizer.lane(moved, 0)
        }
    }
}
