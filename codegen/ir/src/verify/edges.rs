//! The rules for a block's terminator and its edges.

use super::{Verdict, require};
use crate::{BlockId, Edge, EdgeKind, Function, IndexVec, Opcode, Value};

/// `last_sources` has, for each block, the latest block that was seen to lead to it.
pub(super) fn check(
    function: &Function,
    block: BlockId,
    last_sources: &mut IndexVec<BlockId, BlockId>,
) -> Verdict {
    let terminator = function.terminator(block);
    let require = |holds, message| require(holds, terminator, message);
    require(
        function.nodes[terminator].opcode.is_terminator(),
        "a block must end in a terminator",
    )?;
    require(
        fit_terminator(function, block),
        "the block's edges do not fit its terminator",
    )?;
    for edge in function.successors(block) {
        check_edge(function, edge, terminator)?;
        let previous = std::mem::replace(&mut last_sources[edge.target], block);
        require(previous != block, "two edges share a target")?;
    }
    Ok(())
}

fn fit_terminator(function: &Function, block: BlockId) -> bool {
    let count = function.successors(block).len();
    let terminator = &function.nodes[function.terminator(block)];
    match terminator.opcode {
        Opcode::Jump => count == 1 + usize::from(function.unwind_edge(block).is_some()),
        Opcode::Branch => count == 2,
        Opcode::Switch | Opcode::TableJump => {
            let cases = &function.cases[terminator.cases().range()];
            count > 0 && cases.iter().all(|case| (case.edge as usize) < count)
        }
        Opcode::IndirectJump => true,
        _ => count == 0,
    }
}

#[inline]
fn check_edge(function: &Function, edge: &Edge, terminator: Value) -> Verdict {
    let require = |holds, message| require(holds, terminator, message);
    let target = function.blocks.raw.get(edge.target.0 as usize);
    let Some(target) = target.filter(|block| !block.is_removed()) else {
        return require(false, "an edge leads to no block");
    };
    require(
        edge.target != BlockId::ENTRY,
        "the entry block cannot be branched to",
    )?;
    let is_pad = function.exceptions.pad_at(edge.target).is_some();
    require(
        is_pad == (edge.kind == EdgeKind::Unwind),
        "an invoke must unwind to a landing pad, and nothing else may lead to one",
    )?;
    require(
        edge.arguments.len() == target.phis.len(),
        "an edge needs one argument for each phi",
    )
}
