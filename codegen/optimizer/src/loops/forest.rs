//! Finds the natural loops of a function, and how they nest.
//!
//! Only the innermost few levels of a nest count as loops. So each block is in a bounded number of
//! them, and the time is linear in the size of the function.

use rcc_ir::{
    BlockId, Builder, ControlFlow, Dominators, EdgeId, EdgeKind, Function, IndexVec, Types,
    index_type,
};
use smallvec::SmallVec;

use crate::append::{edge_with, with_cursor};

const MAX_HEIGHT: u32 = 5;

index_type!(pub LoopId);

pub struct Loop {
    /// In reverse postorder, so the header is first.
    pub blocks: Vec<BlockId>,
    pub parent: Option<LoopId>,
    /// It is 1 if no loop lies within.
    pub height: u32,
    /// The edges to the header from outside, with their sources.
    entries: SmallVec<[(BlockId, EdgeId); 2]>,
}

#[derive(Default)]
pub struct Forest {
    /// Those whose headers come later in reverse postorder are first.
    pub loops: IndexVec<LoopId, Loop>,
    innermost: IndexVec<BlockId, Option<LoopId>>,
    /// The header of the latest search that came to each block.
    visitors: IndexVec<BlockId, Option<BlockId>>,
    /// The blocks of the loops that have too many levels within.
    is_too_high: IndexVec<BlockId, bool>,
}

impl Loop {
    pub fn header(&self) -> BlockId {
        self.blocks[0]
    }

    /// The only way in, if code can be put on it.
    pub fn entry(&self, function: &Function) -> Option<(BlockId, EdgeId)> {
        match self.entries[..] {
            [only] if function.edge(only.1).kind == EdgeKind::Normal => Some(only),
            _ => None,
        }
    }
}

impl Forest {
    pub fn compute(&mut self, function: &Function, flow: &ControlFlow, dominators: &Dominators) {
        self.loops.clear();
        self.innermost.reset(function.blocks.len(), None);
        self.visitors.reset(function.blocks.len(), None);
        self.is_too_high.reset(function.blocks.len(), false);
        for &header in flow.reverse_postorder().iter().rev() {
            let sources = flow.predecessors(header).iter().copied();
            let latches = Vec::from_iter(sources.filter(|&it| dominators.dominates(header, it)));
            if !latches.is_empty() {
                self.add_loop(header, latches, flow);
            }
        }
        for &block in flow.reverse_postorder() {
            for edge in function.blocks[block]
                .edges
                .range()
                .map(|it| EdgeId(it as u32))
            {
                let target = function.edge(edge).target;
                if let Some(id) = self.innermost[target]
                    && self.loops[id].header() == target
                    && !self.contains(id, block)
                {
                    self.loops[id].entries.push((block, edge));
                }
            }
        }
    }

    fn add_loop(&mut self, header: BlockId, mut pending: Vec<BlockId>, flow: &ControlFlow) {
        let mut blocks = vec![header];
        let mut height = 1;
        self.visitors[header] = Some(header);
        while let Some(block) = pending.pop() {
            if self.visitors[block].replace(header) == Some(header) {
                continue;
            }
            height = height.max(
                self.around(block)
                    .last()
                    .map_or(1, |it| self.loops[it].height + 1),
            );
            if height > MAX_HEIGHT || self.is_too_high[block] {
                return blocks.iter().for_each(|&it| self.is_too_high[it] = true);
            }
            blocks.push(block);
            pending.extend(flow.predecessors(block));
        }
        blocks.sort_unstable_by_key(|&block| flow.position(block));
        let id = LoopId(self.loops.len() as u32);
        for &block in &blocks {
            match self.around(block).take_while(|&it| it != id).last() {
                Some(outermost) => self.loops[outermost].parent = Some(id),
                None => self.innermost[block] = Some(id),
            }
        }
        self.loops.push(Loop {
            blocks,
            parent: None,
            height,
            entries: SmallVec::new(),
        });
    }

    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loops that contain a block, from the inside out.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = LoopId> {
        self.outwards(self.innermost[block])
    }

    pub fn outwards(&self, first: Option<LoopId>) -> impl Iterator<Item = LoopId> {
        std::iter::successors(first, |&id| self.loops.raw.get(id.0 as usize)?.parent)
    }

    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.around(block).any(|it| it == id)
    }

    /// Leads all entries of each loop through one block. Returns whether that changed anything.
    pub fn merge_entries(&self, function: &mut Function) -> bool {
        let is_normal = |entry: &(BlockId, EdgeId)| function.edge(entry.1).kind == EdgeKind::Normal;
        let loops = self.loops.raw.iter();
        let chosen = Vec::from_iter(
            loops.filter(|it| it.entries.len() > 1 && it.entries.iter().all(is_normal)),
        );
        for found in &chosen {
            let phis = function.list(function.blocks[found.header()].phis);
            let types: Types = phis.iter().map(|&phi| function.ty(phi)).collect();
            with_cursor(function, |cursor| {
                let block = cursor.new_block();
                cursor.enter(block);
                let phis = cursor.append_phis(&types);
                let edge = edge_with(cursor, found.header(), &phis);
                cursor.jump(edge);
                for &(_, entry) in &found.entries {
                    cursor.function.edge_mut(entry).target = block;
                }
            });
        }
        !chosen.is_empty()
    }
}
