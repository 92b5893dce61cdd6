//! Finds the loops that are simple enough to rewrite.

use rcc_ir::{BlockId, ControlFlow, EdgeId, EdgeKind, Function};
use smallvec::{SmallVec, smallvec};

const MAX_BLOCKS: usize = 16;

/// A loop with one way in, one way round, and no loop inside.
pub struct Loop {
    /// In reverse postorder: the header is first, and the latch last.
    pub blocks: SmallVec<[BlockId; MAX_BLOCKS]>,
    pub entry: EdgeId,
    pub back_edge: EdgeId,
}

impl Loop {
    pub fn headed_by(header: BlockId, function: &Function, flow: &ControlFlow) -> Option<Self> {
        let &[outside, latch] = flow.predecessors(header) else {
            return None;
        };
        if flow.position(latch) < flow.position(header) {
            return None;
        }
        let edge_from = |source| {
            let edge = function.edge_between(source, header)?;
            (function.edge(edge).kind == EdgeKind::Normal).then_some(edge)
        };
        Some(Self {
            blocks: blocks_between(header, latch, flow)?,
            entry: edge_from(outside)?,
            back_edge: edge_from(latch)?,
        })
    }

    pub fn header(&self) -> BlockId {
        self.blocks[0]
    }

    pub fn latch(&self) -> BlockId {
        self.blocks[self.blocks.len() - 1]
    }
}

/// Walks back from the latch. It gives up at an inner loop, a side entrance or too many blocks.
fn blocks_between(
    header: BlockId,
    latch: BlockId,
    flow: &ControlFlow,
) -> Option<SmallVec<[BlockId; MAX_BLOCKS]>> {
    let mut blocks: SmallVec<_> = smallvec![latch];
    let mut walked = 0;
    while let Some(&block) = blocks.get(walked) {
        walked += 1;
        if block == header {
            continue;
        }
        let inside = flow.position(header)..flow.position(block);
        for &earlier in flow.predecessors(block) {
            if !inside.contains(&flow.position(earlier)) || blocks.len() > MAX_BLOCKS {
                return None;
            }
            if !blocks.contains(&earlier) {
                blocks.push(earlier);
            }
        }
    }
    blocks.sort_unstable_by_key(|&block| flow.position(block));
    Some(blocks)
}
