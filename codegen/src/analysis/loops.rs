//! The forest of natural loops.
//!
//! A cycle with several entries is no loop. Nor is one nested deeper than `MAX_DEPTH`, whose blocks
//! count to the loop around it: that bounds every walk up the forest, and the total length of the
//! loops' block lists.

use rcc_ir::{BlockId, ControlFlow, IndexVec, index_type};

use super::Groups;

const MAX_DEPTH: u32 = 12;

index_type! {
    /// A loop is numbered before the one around it.
    pub LoopId
}

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// The depth of an outermost loop is 1.
    pub depth: u32,
    /// During the search, this is its parent in a union-find forest: a loop around it, or itself.
    /// Afterwards, it is the loop that its blocks count to.
    representative: LoopId,
    /// How many blocks it has, and the last place that one of them has in reverse postorder.
    size: usize,
    last: usize,
    /// It and the loops inside it take `subtree_size` places in a preorder of the forest, from
    /// `rank` on.
    rank: u32,
    subtree_size: u32,
}

#[derive(Default)]
pub struct Loops {
    pub all: IndexVec<LoopId, Loop>,
    innermost: IndexVec<BlockId, Option<LoopId>>,
    members: Groups<LoopId, BlockId>,
    /// See `closed_by`.
    closed: IndexVec<BlockId, Option<BlockId>>,
    pending: Vec<BlockId>,
}

impl Loops {
    /// `closes_loop` takes an edge that leads backwards. If it accepts one whose target does not dominate its source, the
    /// loop has side entries, and is good only for guessing frequencies.
    pub(super) fn compute(
        &mut self,
        block_count: usize,
        flow: &ControlFlow,
        closes_loop: impl Fn(BlockId, BlockId) -> bool,
    ) {
        self.all.clear();
        self.innermost.reset(block_count, None);
        for (position, &header) in flow.reverse_postorder().iter().enumerate().rev() {
            let latest_first = flow.predecessors(header).iter().rev();
            for &latch in latest_first.take_while(|&&it| flow.position(it) >= position) {
                if closes_loop(latch, header) {
                    self.pending.push(latch);
                }
            }
            if !self.pending.is_empty() {
                self.collect(header, flow);
            }
        }
        self.closed.reset(block_count, None);
        if !self.all.is_empty() {
            self.find_contiguous_loops(flow);
            self.number_in_preorder();
            self.limit_depth();
            self.list_members(flow);
        }
    }

    fn limit_depth(&mut self) {
        for id in self.all.indices().rev() {
            let parent = self.all[id].parent.map(|parent| self.all[parent]);
            self.all[id].depth = parent.map_or(1, |parent| parent.depth + 1);
            self.all[id].representative = parent
                .filter(|parent| parent.depth >= MAX_DEPTH)
                .map_or(id, |parent| parent.representative);
        }
    }

    fn list_members(&mut self, flow: &ControlFlow) {
        for &block in flow.reverse_postorder() {
            self.innermost[block] = self.innermost[block].map(|id| self.all[id].representative);
            for id in std::iter::successors(self.innermost[block], |&id| self.all[id].parent) {
                self.members.add(id, block);
            }
        }
        self.members.group(self.all.len());
    }

    /// Makes a loop of the blocks from which `pending` is reached without passing `header`.
    fn collect(&mut self, header: BlockId, flow: &ControlFlow) {
        let id = LoopId(self.all.len() as u32);
        self.all.push(Loop {
            header,
            parent: None,
            depth: 0,
            representative: id,
            size: 0,
            last: 0,
            rank: 0,
            subtree_size: 1,
        });
        self.innermost[header] = Some(id);
        while let Some(block) = self.pending.pop() {
            if flow.position(block) < flow.position(header) {
                continue;
            }
            let Some(mut inner) = self.innermost[block] else {
                self.innermost[block] = Some(id);
                self.pending.extend(flow.predecessors(block));
                continue;
            };
            while inner != id {
                let next = std::mem::replace(&mut self.all[inner].representative, id);
                if next == inner {
                    self.all[inner].parent = Some(id);
                    self.pending
                        .extend(flow.predecessors(self.all[inner].header));
                    break;
                }
                inner = next;
            }
        }
    }

    fn find_contiguous_loops(&mut self, flow: &ControlFlow) {
        for (position, &block) in flow.reverse_postorder().iter().enumerate() {
            if let Some(id) = self.innermost[block] {
                self.all[id].size += 1;
                self.all[id].last = position;
            }
        }
        for id in self.all.indices() {
            let Loop {
                header,
                parent,
                size,
                last,
                ..
            } = self.all[id];
            if flow.position(header) + size == last + 1 {
                self.closed[flow.reverse_postorder()[last]] = Some(header);
            }
            if let Some(parent) = parent.map(|parent| &mut self.all[parent]) {
                parent.size += size;
                parent.last = parent.last.max(last);
            }
        }
    }

    /// Lets `contains` answer in one step.
    fn number_in_preorder(&mut self) {
        let mut ranked = 0;
        for id in self.all.indices() {
            let Loop {
                parent,
                subtree_size,
                ..
            } = self.all[id];
            let taken_by_earlier =
                parent.map_or(&mut ranked, |parent| &mut self.all[parent].subtree_size);
            self.all[id].rank =
                std::mem::replace(taken_by_earlier, *taken_by_earlier + subtree_size);
        }
        for id in self.all.indices().rev() {
            self.all[id].rank += self.all[id]
                .parent
                .map_or(0, |parent| self.all[parent].rank);
        }
    }

    /// The header of the outermost loop, of any depth, whose blocks are contiguous in reverse
    /// postorder and end with `block`.
    #[inline]
    pub fn closed_by(&self, block: BlockId) -> Option<BlockId> {
        self.closed[block]
    }

    #[inline]
    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loop of which `block` is the header.
    #[inline]
    pub fn headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block].filter(|&id| self.all[id].header == block)
    }

    #[inline]
    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        let Loop {
            rank, subtree_size, ..
        } = self.all[id];
        self.innermost[block]
            .is_some_and(|inner| self.all[inner].rank.wrapping_sub(rank) < subtree_size)
    }

    /// The blocks of a loop in reverse postorder, with those of its inner loops. A loop that is
    /// nested too deeply has none.
    pub fn blocks(&self, id: LoopId) -> &[BlockId] {
        self.members.of(id)
    }
}
