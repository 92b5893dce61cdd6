//! Takes edges past empty blocks, joins the cases of a switch that lead to the same place, and
//! removes the edges that are never taken. Nothing is copied.

use rcc_ir::{
    BlockId, DebugRecord, Edge, EdgeId, EdgeKind, Function, IndexVec, Node, Opcode, Span, Type,
    UseCounts,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::copy::{Marks, abandoned, sort_marks};

/// An edge passes at most this many blocks in one run, which ends the walk around an empty loop.
const MAX_HOPS: usize = 6;

#[derive(Default)]
pub struct Shortcuts {
    uses: UseCounts,
    entries: IndexVec<BlockId, u32>,
    /// For each block, the latest block that was seen to lead to it.
    sources: IndexVec<BlockId, Option<BlockId>>,
    /// The records of the blocks that were passed, each with the block that the edge then reached.
    skipped: Vec<(DebugRecord, BlockId)>,
}

impl Shortcuts {
    pub fn run(&mut self, function: &mut Function) {
        self.uses.clear();
        self.entries.reset(function.blocks.len(), 0);
        self.sources.reset(function.blocks.len(), None);
        for block in function.blocks.indices() {
            drop_impossible_edge(function, block);
            for edge in function.successors(block) {
                self.entries[edge.target] += 1;
            }
        }
        for block in function.blocks.indices() {
            for edge in function.successors(block) {
                self.sources[edge.target] = Some(block);
            }
            let Span { start, end } = function.blocks[block].edges;
            for edge in (start..end).map(EdgeId) {
                self.shorten(function, block, edge);
            }
            self.join_cases(function, block);
        }
        self.abandon_records(function);
    }

    fn shorten(&mut self, function: &mut Function, source: BlockId, id: EdgeId) {
        let first_skipped = self.skipped.len();
        for _ in 0..MAX_HOPS {
            let edge = *function.edge(id);
            let Some(onward) = self.way_through(function, source, edge) else {
                break;
            };
            let marks = Marks::of(function, edge.target);
            let skipped = marks.records.iter().map(|&record| (record, onward.target));
            self.skipped.extend(skipped);
            self.sources[edge.target] = None;
            self.sources[onward.target] = Some(source);
            *function.edge_mut(id) = Edge {
                target: onward.target,
                arguments: self.arguments_through(function, edge, onward),
                ..edge
            };
        }
        for (_, reached) in &mut self.skipped[first_skipped..] {
            *reached = function.edge(id).target;
        }
    }

    /// No two edges may share a target, so some are left with an empty block on their way. Their cases
    /// take an equal edge instead, and the next walk drops those that have none.
    fn join_cases(&mut self, function: &mut Function, block: BlockId) {
        let edges = function.successors(block);
        if edges.len() < 2 || function.nodes[function.terminator(block)].opcode != Opcode::Switch {
            return;
        }
        let mut first_ways = FxHashMap::default();
        let mut ways = Vec::with_capacity(edges.len());
        for (&edge, position) in edges.iter().zip(0..) {
            let onward = Some(past_idle_block(function, edge))
                .filter(|&it| it != edge && is_silent(function, edge.target))
                .unwrap_or(edge);
            let first = *first_ways
                .entry((onward.target, function.list(onward.arguments)))
                .or_insert(position);
            if first != position {
                for passed in [edge, edges[first as usize]]
                    .into_iter()
                    .filter(|it| it.target != onward.target)
                {
                    let records = Marks::of(function, passed.target).records.iter();
                    self.skipped
                        .extend(records.map(|&record| (record, onward.target)));
                }
            }
            ways.push(first);
        }
        let first_edge = function.blocks[block].edges.start as usize;
        for (position, &way) in ways
            .iter()
            .enumerate()
            .filter(|(position, way)| *position != **way as usize)
        {
            let weight = std::mem::take(&mut function.edges[first_edge + position].weight);
            let kept = &mut function.edges[first_edge + way as usize];
            kept.weight = kept.weight.saturating_add(weight);
        }
        let cases = function.nodes[function.terminator(block)].cases();
        function.cases[cases.range()]
            .iter_mut()
            .for_each(|case| case.edge = ways[case.edge as usize]);
    }

    /// The only edge of the block that `edge` leads to, if that block does nothing else. Blocks
    /// that can be merged are left to the walk, which keeps their records.
    fn way_through(&mut self, function: &Function, source: BlockId, edge: Edge) -> Option<Edge> {
        let block = edge.target;
        let &[onward] = function.successors(block) else {
            return None;
        };

        let merges = self.entries[onward.target] == 1
            || self.entries[block] == 1 && function.successors(source).len() == 1;
        let may_pass = edge.kind == EdgeKind::Normal
            && !merges
            && self.sources[onward.target] != Some(source)
            && is_idle(function, block);
        (may_pass && self.only_passes_phis_on(function, block, onward)).then_some(onward)
    }

    fn only_passes_phis_on(&mut self, function: &Function, block: BlockId, onward: Edge) -> bool {
        const MAX_PHIS: usize = 16;
        let phis = function.list(function.blocks[block].phis);
        let arguments = function.list(onward.arguments);
        let passed = |phi| arguments.iter().filter(|&&it| it == phi).count();
        phis.len() <= MAX_PHIS
            && phis
                .iter()
                .all(|&phi| self.uses.ensure(function).of(phi) == passed(phi))
    }

    fn arguments_through(&mut self, function: &mut Function, edge: Edge, onward: Edge) -> Span {
        let phis = function.list(function.blocks[edge.target].phis);
        let given = function.list(edge.arguments);
        let arguments: SmallVec<[_; 8]> = (function.list(onward.arguments).iter())
            .map(|it| (phis.iter().position(|phi| phi == it)).map_or(*it, |at| given[at]))
            .collect();
        for &argument in &arguments {
            self.uses.add(argument);
        }
        Span::append(&mut function.lists, arguments)
    }

    /// The new records precede those that a block has already.
    fn abandon_records(&mut self, function: &mut Function) {
        if self.skipped.is_empty() {
            return;
        }
        let later = std::mem::take(&mut function.debug.records);
        for (record, block) in self.skipped.drain(..) {
            let first = rcc_ir::Value(function.blocks[block].nodes.start);
            let record = abandoned(&mut function.debug, record, first);
            function.debug.records.extend(record);
        }
        function.debug.records.extend(later);
        sort_marks(function);
    }
}

/// Drops the unwind edge of a call that cannot unwind, or a way out of a branch that leads only to
/// `unreachable`.
fn drop_impossible_edge(function: &mut Function, block: BlockId) {
    let &[first, second] = function.successors(block) else {
        return;
    };
    let terminator = function.terminator(block);
    if second.kind == EdgeKind::Unwind {
        if let Some(call) = function.invoke(block) {
            let site = &mut function.calls[function.nodes[call].call_site()];
            if !site.never_unwinds {
                return;
            }
            site.is_invoke = false;
        }
        function.blocks[block].edges.end -= 1;
    } else if function.nodes[terminator].opcode == Opcode::Branch {
        if is_dead_end(function, second.target) {
            function.blocks[block].edges.end -= 1;
        } else if is_dead_end(function, first.target) {
            function.blocks[block].edges.start += 1;
        } else {
            return;
        }
        function.nodes[terminator] = Node::new(Opcode::Jump, Type::VOID, []);
    }
}

/// Whether a block does nothing but jump, so that an edge may pass it by.
fn is_idle(function: &Function, block: BlockId) -> bool {
    let is_free = |(_, node): (_, &Node)| {
        node.opcode.is_floating()
            || matches!(node.opcode, Opcode::Phi | Opcode::Assume | Opcode::Jump)
    };
    function.nodes_of(block).all(is_free) && !Marks::of(function, block).must_stay(function)
}

/// The edge out of the block that `edge` leads to, if that does nothing and has no phis.
pub fn past_idle_block(function: &Function, edge: Edge) -> Edge {
    match function.successors(edge.target) {
        &[onward] if edge.arguments.is_empty() && is_idle(function, edge.target) => onward,
        _ => edge,
    }
}

/// What a block states on its own way in need not hold on another.
fn is_silent(function: &Function, block: BlockId) -> bool {
    function
        .nodes_of(block)
        .all(|(_, node)| node.opcode != Opcode::Assume)
        && Marks::of(function, block).lifetimes.is_empty()
}

pub fn is_dead_end(function: &Function, block: BlockId) -> bool {
    function.nodes[function.terminator(block)].opcode == Opcode::Unreachable
        && (function.nodes_of(block).rev().skip(1)).all(|(_, node)| node.opcode.is_floating())
}
