//! Widens the loop variables that index arrays to the size of an address.
//!
//! A chosen phi becomes a wide one, and its old uses get a truncation that is marked as losing
//! nothing. Extensions and compares then see through that truncation, and through arithmetic that
//! does not overflow. All of this rests on flags, so none of it is among the rules.

use rcc_ir::{
    BlockId, Builder, ControlFlow, Extension, Flags, Function, IndexVec, Node, Opcode, Type, Value,
};

const NARROW: Type = Type::I32;
pub const WIDE: Type = Type::I64;
/// How many operations may lie between a variable and its extension.
const MAX_DEPTH: u32 = 3;

/// Marks the phis that step without overflow, and whose values are extended.
pub fn choose(function: &Function, flow: &ControlFlow, is_chosen: &mut IndexVec<Value, bool>) {
    let mut steps = IndexVec::from(vec![false; function.nodes.len()]);
    for &block in flow.reverse_postorder() {
        find_steps(function, flow, block, &mut steps);
    }
    for node in function
        .nodes
        .raw
        .iter()
        .filter(|it| it.opcode == Opcode::SExt && it.ty == WIDE)
    {
        has_source(function, node.operand(0), MAX_DEPTH, &mut |value| {
            is_chosen[value] |= steps[value];
            false
        });
    }
}

fn find_steps(
    function: &Function,
    flow: &ControlFlow,
    header: BlockId,
    steps: &mut IndexVec<Value, bool>,
) {
    let phis = function.list(function.blocks[header].phis);
    let sources = flow.predecessors(header);
    let is_latch = |&&source: &&BlockId| flow.position(source) >= flow.position(header);
    // The arguments are extended just before the terminator, where an invoke leaves no room.
    let has_room = |&source: &BlockId| function.unwind_edge(source).is_none();
    if phis.is_empty() || !sources.iter().all(has_room) {
        return;
    }
    let latches = sources.iter().filter(is_latch);
    for edge in latches.filter_map(|&latch| function.edge_between(latch, header)) {
        for (&phi, &next) in phis
            .iter()
            .zip(function.list(function.edge(edge).arguments))
        {
            let next = &function.nodes[next];
            let is_step = next.opcode == Opcode::Add && is_exact(next) && next.operand(0) == phi;
            steps[phi] |= is_step && next.ty == NARROW;
        }
    }
}

/// Whether the node gives the same number at any greater width.
fn is_exact(node: &Node) -> bool {
    use Opcode::*;
    matches!(node.opcode, Add | Sub | Mul | Shl) && node.flags.contains(Flags::NO_SIGNED_WRAP)
}

/// Whether `accept` holds for `value`, or for one from which exact arithmetic computes it.
fn has_source(
    function: &Function,
    value: Value,
    depth: u32,
    accept: &mut impl FnMut(Value) -> bool,
) -> bool {
    let node = &function.nodes[value];
    let mut operands = node.fixed_operands().iter();
    accept(value)
        || depth > 0
            && is_exact(node)
            && operands.any(|&it| has_source(function, it, depth - 1, accept))
}

/// The old value of a phi that has become `wide`.
pub fn narrowed(builder: &mut impl Builder, wide: Value) -> Value {
    builder.emit(Node::new(Opcode::Trunc, NARROW, [wide]).with_flags(Flags::NO_SIGNED_WRAP))
}

fn is_narrowed(function: &Function, value: Value) -> bool {
    let node = &function.nodes[value];
    let is_wide_phi = |source: &Node| source.opcode == Opcode::Phi && source.ty == WIDE;
    node.opcode == Opcode::Trunc
        && node.flags.contains(Flags::NO_SIGNED_WRAP)
        && is_wide_phi(&function.nodes[node.operand(0)])
}

/// Lets debug records name the low bits of the wide phis, since the truncations may not last.
pub fn describe_by_phis(function: &mut Function) {
    let mut debug = std::mem::take(&mut function.debug);
    let source = |value| function.nodes[value].operand(0);
    debug.rename_values(|value| {
        Some(if is_narrowed(function, value) {
            source(value)
        } else {
            value
        })
    });
    function.debug = debug;
}

/// What takes the place of an extension or a compare of a widened variable.
pub fn see_through(builder: &mut impl Builder, node: &Node) -> Option<Value> {
    let function = builder.function();
    let is_widened =
        |value, depth| has_source(function, value, depth, &mut |it| is_narrowed(function, it));
    let extend = |builder: &mut _, value| Builder::resize(builder, value, WIDE, Extension::Sign);
    match node.opcode {
        Opcode::SExt if node.ty == WIDE && is_widened(node.operand(0), MAX_DEPTH) => {
            let source = builder.node(node.operand(0));
            if source.opcode == Opcode::Trunc {
                return Some(source.operand(0));
            }
            let operands = source.operands::<2>().map(|it| extend(builder, it));
            Some(
                builder.emit(
                    Node::new(source.opcode, WIDE, operands).with_flags(Flags::NO_SIGNED_WRAP),
                ),
            )
        }
        Opcode::ICmp if is_widened(node.operand(0), 1) => {
            let [left, right] = node.operands().map(|it| extend(builder, it));
            Some(builder.compare(node.condition(), left, right))
        }
        _ => None,
    }
}

/// Does what the rules would do to a difference or a product, but keeps its promise not to overflow.
pub fn keep_exact(builder: &mut impl Builder, node: &Node) -> Option<Value> {
    let width = node.ty.word_bits().filter(|_| is_exact(node))?;
    let bits = builder.constant_of(node.operand(1))?;
    let (opcode, bits) = match node.opcode {
        Opcode::Sub if bits != -1 << (width - 1) => (Opcode::Add, -bits),
        Opcode::Mul if bits > 1 && bits.count_ones() == 1 => (Opcode::Shl, bits.ilog2().into()),
        _ => return None,
    };
    let operands = [node.operand(0), builder.constant(node.ty, bits)];
    Some(builder.emit(Node::new(opcode, node.ty, operands).with_flags(Flags::NO_SIGNED_WRAP)))
}
