//! Finds the blocks in which each variable needs a phi: those in the iterated dominance frontier of
//! its definitions, and in which it is live.
//!
//! Either set can be as large as the function, but seldom both. A variable that is live in few blocks
//! needs only the frontier among those. One whose frontier is small gets a phi in all of it, and the
//! next walk drops the dead ones. Only if both are large is the work that of variables times blocks.

use rcc_ir::{BlockId, ControlFlow, Dominators, IndexVec, index_type};
use smallvec::SmallVec;

index_type! {
    /// A piece of a slot, or a value together with its twins.
    pub Variable
}

/// How many blocks a first search may visit, for each that reads or defines the variable.
const BUDGET_PER_EVENT: usize = 16;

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
    /// Blocks in which the variable is live, and whose predecessors have not been looked at.
    unexplored: Vec<BlockId>,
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
        self.joins.clear();
        let mut events = std::mem::take(&mut self.events);
        events.sort_unstable();
        for group in events.chunk_by(|first, second| first.0 == second.0) {
            self.place_variable(group, flow);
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

    /// `events` are all those of one variable, with the reads first.
    fn place_variable(&mut self, events: &[(Variable, bool, BlockId)], flow: &ControlFlow) {
        let variable = events[0].0;
        let (reads, definitions) = events.split_at(events.partition_point(|it| !it.1));
        if reads.is_empty() {
            return;
        }
        definitions
            .iter()
            .for_each(|it| self.stamps[it.2].defines = variable);
        let definitions = definitions.iter().map(|it| it.2);
        let budget = BUDGET_PER_EVENT * events.len();
        self.unexplored.clear();
        self.unexplored.extend(reads.iter().map(|it| it.2));
        let is_short_lived = self.find_live_blocks(variable, flow, budget);
        if is_short_lived || !self.find_joins(variable, definitions.clone(), Some(budget)) {
            self.find_live_blocks(variable, flow, usize::MAX);
            self.find_joins(variable, definitions, None);
        }
        for &block in &self.joins {
            self.phis[block].push(variable);
        }
    }

    /// Finds all joins if they are within `budget`, and returns whether they are. Without a budget,
    /// finds those in which the variable is live.
    fn find_joins(
        &mut self,
        variable: Variable,
        definitions: impl Iterator<Item = BlockId>,
        budget: Option<usize>,
    ) -> bool {
        for join in self.joins.drain(..) {
            self.stamps[join].is_joined = NONE;
        }
        self.pending.clear();
        self.pending.extend(definitions);
        while let Some(block) = self.pending.pop() {
            for &join in &self.frontiers[block] {
                let stamps = &mut self.stamps[join];
                if (budget.is_some() || stamps.is_live == variable) && stamps.is_joined != variable
                {
                    stamps.is_joined = variable;
                    self.joins.push(join);
                    self.pending.push(join);
                }
            }
            if budget.is_some_and(|it| self.joins.len() > it) {
                return false;
            }
        }
        true
    }

    /// Goes on from the unexplored blocks. Returns whether it has found all within `budget`.
    fn find_live_blocks(&mut self, variable: Variable, flow: &ControlFlow, budget: usize) -> bool {
        for _ in 0..budget {
            let Some(block) = self.unexplored.pop() else {
                return true;
            };
            if std::mem::replace(&mut self.stamps[block].is_live, variable) != variable {
                let sources = flow.predecessors(block).iter();
                let passes_on = |&&source: &&BlockId| self.stamps[source].defines != variable;
                self.unexplored.extend(sources.filter(passes_on));
            }
        }
        false
    }
}
