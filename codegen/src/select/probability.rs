//! Estimates how often each edge is taken, where the input has no branch weights.

use rcc_ir::{BlockId, Condition, EdgeKind, Function, IndexVec, Opcode, Type, Value};

/// The weight of an edge to a cold block, beside 1 for any other.
const COLD_WEIGHT: f32 = 1.0 / 2000.0;
/// The weight of an edge to a landing pad.
const UNWIND_WEIGHT: f32 = COLD_WEIGHT * COLD_WEIGHT;
/// What a stated weight of zero counts as, since no edge may be impossible.
const ZERO_WEIGHT: f32 = 0.5;
/// The probability of a compare about which nothing is known.
const EVEN: f32 = 0.5;
/// The probability of a compare that usually fails.
const UNLIKELY: f32 = 0.375;

/// Marks the blocks from which every path meets a cold call or `unreachable`.
pub fn find_cold_blocks(
    function: &Function,
    reverse_postorder: &[BlockId],
    is_cold: &mut IndexVec<BlockId, bool>,
) {
    let has_cold_calls = function.calls.raw.iter().any(|call| call.is_cold);
    for &block in reverse_postorder.iter().rev() {
        let calls_cold = |value| {
            let node = &function.nodes[value];
            matches!(node.opcode, Opcode::Call | Opcode::TailCall)
                && function.calls[node.call_site()].is_cold
        };
        let leads_to_cold = match function.successors(block) {
            [] => function.nodes[function.terminator(block)].opcode == Opcode::Unreachable,
            [next, _] if function.unwind_edge(block).is_some() => is_cold[next.target],
            edges => edges.iter().all(|edge| is_cold[edge.target]),
        };
        is_cold[block] = leads_to_cold || has_cold_calls && function.values(block).any(calls_cold);
    }
}

/// The weight of the block's edge at `position`, relative to its other edges.
pub fn weight(
    function: &Function,
    block: BlockId,
    position: usize,
    is_cold: &IndexVec<BlockId, bool>,
) -> f32 {
    let edges = function.successors(block);
    let terminator = &function.nodes[function.terminator(block)];
    let has_weights = edges[0].weight > 0 || edges[edges.len() - 1].weight > 0;
    let guess = match edges[position].weight {
        _ if edges[position].kind == EdgeKind::Unwind => return UNWIND_WEIGHT,
        0 if has_weights => ZERO_WEIGHT,
        0 if terminator.opcode == Opcode::Branch => {
            let taken = likelihood(function, terminator.operand(0));
            if position == 0 { taken } else { 1.0 - taken }
        }
        0 => 1.0,
        stated => stated as f32,
    };
    if is_cold[edges[position].target] {
        guess * COLD_WEIGHT
    } else {
        guess
    }
}

/// Guesses how often `boolean` is true. Values are seldom zero, null, -1 or negative, and floats
/// are seldom equal or NaN.
fn likelihood(function: &Function, boolean: Value) -> f32 {
    let node = &function.nodes[boolean];
    if !matches!(node.opcode, Opcode::ICmp | Opcode::FCmp) {
        return EVEN;
    }
    let [left, right] = node.operands();
    let tests_bits = function.nodes[left].opcode == Opcode::And;
    let is_unlikely = |condition| match (condition, function.constant(right)) {
        (Condition::EQ, Some(0 | -1)) => !tests_bits,
        (Condition::EQ, None) => function.ty(left) == Type::POINTER,
        (Condition::SLT, Some(0 | 1))
        | (Condition::SLE, Some(0 | -1))
        | (Condition::FOEQ | Condition::FUNO, _) => true,
        _ => false,
    };
    if is_unlikely(node.condition()) {
        UNLIKELY
    } else if is_unlikely(node.condition().inverse()) {
        1.0 - UNLIKELY
    } else {
        EVEN
    }
}
