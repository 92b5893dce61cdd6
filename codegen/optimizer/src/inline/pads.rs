//! Joins the landing pads of a callee with those of its caller.
//!
//! A frame is visited once by each phase of unwinding. So a pad of the callee must also catch what
//! the pad of the invoke does, and where the callee resumes, it jumps into that pad's code instead.

use rcc_ir::{
    BlockId, Builder, Clause, Cursor, Edge, EdgeKind, Exceptions, Function, LandingPad, Location,
    Node, Opcode, Span, Types, Value, Values,
};

/// Gives the caller the callee's personality, and its types in the same order.
pub fn adopt_types(outer: &mut Exceptions, inner: &Exceptions) {
    if inner.pads.is_empty() && !inner.shows_selectors {
        return;
    }
    outer.personality = outer.personality.or(inner.personality);
    outer.shows_selectors |= inner.shows_selectors;
    for &ty in &inner.types {
        outer.selector(ty);
    }
}

/// The clauses of a pad of the callee, followed by those `around` the call.
pub fn clauses(
    outer: &mut Exceptions,
    inner: &Exceptions,
    own: &[Clause],
    around: &[Clause],
) -> Vec<Clause> {
    let renumbered =
        |outer: &mut Exceptions, selector: u32| outer.selector(inner.types[selector as usize - 1]);
    let mut joined = Vec::new();
    for &clause in own {
        joined.push(match clause {
            Clause::Catch(selector) => Clause::Catch(renumbered(outer, selector)),
            Clause::Filter(start) => {
                let listed = inner.filters[start as usize..]
                    .iter()
                    .take_while(|&&it| it != 0);
                let list = listed.map(|&it| renumbered(outer, it)).collect();
                outer.filter(list)
            }
            Clause::Cleanup => clause,
        });
    }
    for clause in around {
        if !joined.contains(clause) {
            joined.push(*clause);
        }
    }
    joined.sort_by_key(|&clause| clause == Clause::Cleanup);
    joined
}

/// The nodes by which a pad takes the exception and the selector.
pub fn exception_nodes(function: &Function, pad: BlockId) -> Values {
    let ahead = function
        .nodes_of(pad)
        .take_while(|(_, node)| !node.has_effect());
    let nodes = ahead.filter(|(_, node)| node.opcode == Opcode::Exception);
    nodes.map(|(value, _)| value).collect()
}

/// Turns each of these pads into an ordinary block, which takes the exception as further phis, and
/// puts a new pad ahead of it. The function's pads must be in order.
pub fn open(cursor: &mut Cursor, pads: &mut Vec<BlockId>) {
    pads.sort_unstable();
    pads.dedup();
    let fronts = Vec::from_iter(pads.iter().map(|&pad| put_in_front(cursor, pad)));
    let front_of = |block| pads.binary_search(&block).map_or(block, |at| fronts[at]);
    let function = &mut cursor.function;
    for edge in &mut function.edges {
        if edge.kind == EdgeKind::Unwind {
            edge.target = front_of(edge.target);
        }
    }
    for LandingPad { block, .. } in &mut function.exceptions.pads {
        *block = front_of(*block);
    }
    function.exceptions.pads.sort_by_key(|pad| pad.block);
    pads.clear();
}

fn put_in_front(cursor: &mut Cursor, pad: BlockId) -> BlockId {
    let mut phis = Values::from_slice(cursor.function.list(cursor.function.blocks[pad].phis));
    let types: Types = phis.iter().map(|&phi| cursor.ty(phi)).collect();
    let front = cursor.new_block();
    cursor.location = Location::NONE;
    cursor.enter(front);
    let mut arguments = cursor.append_phis(&types);
    for value in exception_nodes(&cursor.function, pad) {
        let node = cursor.node(value);
        arguments.push(cursor.push(node));
        become_phi(&mut cursor.function, value);
        phis.push(value);
    }
    cursor.function.blocks[pad].phis = cursor.list_of(&phis);
    let arguments: Span = cursor.list_of(&arguments);
    cursor.jump(Edge::to(pad).with_arguments(arguments));
    front
}

pub fn become_phi(function: &mut Function, value: Value) {
    function.nodes[value] = Node::new(Opcode::Phi, function.ty(value), []);
}
