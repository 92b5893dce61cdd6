//! Leaves the back end a function without removed blocks, in an order like that of its source.

use rcc_ir::{Block, BlockId, ControlFlow, Function, IndexVec, Location, Node, Opcode, Span, Type};

/// Numbers the blocks in reverse postorder. One that nothing reaches stays only for its label.
pub fn renumber_blocks(function: &mut Function, flow: &mut ControlFlow) {
    flow.compute_order_of(function);
    let old = std::mem::take(&mut function.blocks);
    let mut names = IndexVec::from(vec![BlockId::ENTRY; old.len()]);
    for &block in flow.reverse_postorder() {
        names[block] = function.blocks.push(old[block]);
    }
    for (id, &Block { label, .. }) in old.iter() {
        if label.is_some() && !flow.is_reachable(id) {
            let end = function.push(
                Node::new(Opcode::Unreachable, Type::VOID, []),
                Location::NONE,
            );
            function.blocks.push(Block {
                nodes: Span {
                    start: end.0,
                    end: end.0 + 1,
                },
                label,
                ..Block::default()
            });
        }
    }
    for edge in &mut function.edges {
        edge.target = names[edge.target];
    }
    let pads = &mut function.exceptions.pads;
    pads.retain(|pad| flow.is_reachable(pad.block));
    pads.iter_mut().for_each(|pad| pad.block = names[pad.block]);
    pads.sort_unstable_by_key(|pad| pad.block);
}
