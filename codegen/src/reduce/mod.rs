//! Loop strength reduction: gives the addresses of an innermost loop the cheapest variables to
//! step.
//!
//! Integers that change by the same amount on each trip are found (`progressions.rs`), a few ways
//! of serving the loop's accesses and its exit test are priced against the code as it is
//! (`plan.rs`), and the best is written (`rewrite.rs`). Only operands change, so every old node
//! keeps its value, and those that are no longer needed die later.
//!
//! Loops are bounded in blocks and in progressions, so the work is linear.

mod plan;
mod progressions;
mod rewrite;
mod sum;

use rcc_ir::{BlockId, ControlFlow, EdgeKind, Function, IndexVec, Value};
use smallvec::{SmallVec, smallvec};

use self::progressions::Progressions;
use crate::Context;

const MAX_BLOCKS: usize = 16;

/// A loop with one way in, one way round, and no loop inside.
struct Loop {
    /// In reverse postorder: the header is first, and the latch last.
    blocks: SmallVec<[BlockId; MAX_BLOCKS]>,
    /// Positions in `Function::edges`.
    entry: usize,
    back_edge: usize,
}

impl Loop {
    fn headed_by(header: BlockId, function: &Function, flow: &ControlFlow) -> Option<Self> {
        let &[outside, latch] = flow.predecessors(header) else {
            return None;
        };
        let first = flow.position(header);
        if flow.position(latch) < first {
            return None;
        }
        let (mut blocks, mut walked): (SmallVec<_>, _) = (smallvec![latch], 0);
        while let Some(&block) = blocks.get(walked) {
            walked += 1;
            for &earlier in flow.predecessors(block).iter().filter(|_| block != header) {
                if !(first..flow.position(block)).contains(&flow.position(earlier))
                    || blocks.len() > MAX_BLOCKS
                {
                    return None;
                }
                if !blocks.contains(&earlier) {
                    blocks.push(earlier);
                }
            }
        }
        blocks.sort_unstable_by_key(|&block| flow.position(block));
        let edge_from = |source: BlockId| {
            let found = function.blocks[source]
                .edges
                .range()
                .find(|&edge| function.edges[edge].target == header);
            found.filter(|&edge| function.edges[edge].kind == EdgeKind::Normal)
        };
        Some(Self {
            blocks,
            entry: edge_from(outside)?,
            back_edge: edge_from(latch)?,
        })
    }

    fn header(&self) -> BlockId {
        self.blocks[0]
    }

    fn latch(&self) -> BlockId {
        self.blocks[self.blocks.len() - 1]
    }
}

#[derive(Default)]
pub struct StrengthReducer {
    flow: ControlFlow,
    /// As they were before the pass. Empty until a loop needs them.
    use_counts: IndexVec<Value, u32>,
    progressions: Progressions,
}

impl StrengthReducer {
    pub fn run(&mut self, function: &mut Function, context: &Context) {
        let goes_back = |block| {
            function
                .successors(block)
                .iter()
                .any(|edge| edge.target <= block)
        };
        if !function.blocks.indices().any(goes_back) {
            return;
        }
        self.flow.compute(function.blocks.len(), |block| {
            function.successors(block).iter().map(|edge| edge.target)
        });
        self.use_counts.clear();
        for &header in self.flow.reverse_postorder() {
            let Some(found) = Loop::headed_by(header, function, &self.flow) else {
                continue;
            };
            if !self.progressions.find(function, &found) {
                continue;
            }
            if self.use_counts.is_empty() {
                count_uses(function, &mut self.use_counts);
            }
            if let Some(plan) =
                plan::choose(function, &self.progressions, &self.use_counts, context)
            {
                rewrite::apply(function, &found, &self.progressions, &plan);
            }
        }
    }
}

fn count_uses(function: &Function, counts: &mut IndexVec<Value, u32>) {
    counts.reset(function.nodes.len(), 0);
    let operands = function
        .nodes
        .indices()
        .flat_map(|value| function.operands(value));
    let arguments = function
        .edges
        .iter()
        .flat_map(|edge| function.list(edge.arguments));
    operands
        .chain(arguments)
        .for_each(|&used| counts[used] += 1);
}
