//! Finds the blocks in which each variable needs a phi: those in the iterated dominance frontier of
//! its definitions, and in which it is live.
//!
//! The work for a variable is linear in the blocks where it is live and in their frontiers, so the
//! worst case is the product of variables and blocks.

use rcc_ir::{BlockId, ControlFlow, Dominators, IndexVec, index_type};
use smallvec::SmallVec;

index_type! {
    /// A piece of a slot, or a value together with its twins.
    pub Variable
}

const NONE: Variable = Variable(u32::MAX);

/// The latest variable of which each fact was true of a block.
#[derive(Clone, Copy)]
struct Stamps {
    defines: Variable,
    is_live: Variable,
    is_joined: Variable,
}

#[derive(Default)]
pub struct Placement {
    /// For each variable, the latest blocks that were seen to define it and to read it on entry.
    latest: IndexVec<Variable, [Option<BlockId>; 2]>,
    /// Each with whether it is a definition.
    events: Vec<(Variable, bool, BlockId)>,
    frontiers: IndexVec<BlockId, SmallVec<[BlockId; 4]>>,
    stamps: IndexVec<BlockId, Stamps>,
    pending: Vec<BlockId>,
    joins: Vec<BlockId>,
    phis: IndexVec<BlockId, SmallVec<[Variable; 4]>>,
}

impl Placement {
    pub fn start(&mut self, variable_count: usize) {
        self.latest.reset(variable_count, [None; 2]);
        self.events.clear();
    }

    /// The reads and the definitions of a block must be noted together, and in order.
    #[inline]
    pub fn note_read(&mut self, variable: Variable, block: BlockId) {
        let latest = &mut self.latest[variable];
        if !latest.contains(&Some(block)) {
            latest[1] = Some(block);
            self.events.push((variable, false, block));
        }
    }

    #[inline]
    pub fn note_definition(&mut self, variable: Variable, block: BlockId) {
        if self.latest[variable][0].replace(block) != Some(block) {
            self.events.push((variable, true, block));
        }
    }

    #[inline]
    pub fn phis_of(&self, block: BlockId) -> &[Variable] {
        &self.phis[block]
    }

    pub fn place(&mut self, block_count: usize, flow: &ControlFlow, dominators: &Dominators) {
        self.find_frontiers(block_count, flow, dominators);
        self.phis.reset(block_count, SmallVec::new());
        let unstamped = Stamps {
            defines: NONE,
            is_live: NONE,
            is_joined: NONE,
        };
        self.stamps.reset(block_count, unstamped);
        let mut events = std::mem::take(&mut self.events);
        events.sort_unstable();
        for group in events.chunk_by(|first, second| first.0 == second.0) {
            let variable = group[0].0;
            let (reads, definitions) = group.split_at(group.partition_point(|it| !it.1));
            if reads.is_empty() {
                continue;
            }
            self.find_joins(variable, definitions.iter().map(|it| it.2));
            if self.joins.is_empty() {
                continue;
            }
            self.find_live_blocks(variable, reads.iter().map(|it| it.2), flow);
            for &block in &self.joins {
                if self.stamps[block].is_live == variable {
                    self.phis[block].push(variable);
                }
            }
        }
        self.events = events;
    }

    fn find_frontiers(&mut self, block_count: usize, flow: &ControlFlow, dominators: &Dominators) {
        self.frontiers.reset(block_count, SmallVec::new());
        for &join in flow.reverse_postorder() {
            let top = dominators.parent(join);
            for &source in flow.predecessors(join) {
                let mut next = Some(source);
                while let Some(block) = next
                    && next != top
                    && self.frontiers[block].last() != Some(&join)
                {
                    self.frontiers[block].push(join);
                    next = dominators.parent(block);
                }
            }
        }
    }

    fn find_joins(&mut self, variable: Variable, definitions: impl Iterator<Item = BlockId>) {
        self.joins.clear();
        for block in definitions {
            self.stamps[block].defines = variable;
            self.pending.push(block);
        }
        while let Some(block) = self.pending.pop() {
            for &join in &self.frontiers[block] {
                if std::mem::replace(&mut self.stamps[join].is_joined, variable) != variable {
                    self.joins.push(join);
                    self.pending.push(join);
                }
            }
        }
    }

    fn find_live_blocks(
        &mut self,
        variable: Variable,
        reads: impl Iterator<Item = BlockId>,
        flow: &ControlFlow,
    ) {
        self.pending.extend(reads);
        while let Some(block) = self.pending.pop() {
            if std::mem::replace(&mut self.stamps[block].is_live, variable) != variable {
                let sources = flow.predecessors(block).iter();
                let passes_on = |&&source: &&BlockId| self.stamps[source].defines != variable;
                self.pending.extend(sources.filter(passes_on));
            }
        }
    }
}
