//! The walk that does most of the optimiser's work: one copy of a function, along its dominator
//! tree.
//!
//! Dead nodes are skipped, and the others go through [`Numbering`]. A branch whose outcome is known
//! becomes a jump. The walk counts the *entries* of each block, which are the edges to it from
//! blocks that it does not dominate. A block that loses them all is dead, and one that has a single
//! jump left is copied as part of its predecessor. Except in an irreducible loop, all entries of a
//! block are copied before the block is, so its phis and its memory are known by then.
//!
//! Nothing is revisited, so the time is linear in the size of the function. What only a second look
//! would show is left to the next walk.

mod compares;
mod constants;
mod facts;
mod memory;
mod numbering;
mod selects;
mod switches;
#[cfg(test)]
mod tests;
mod values;
mod widening;

use rcc_ir::{
    BlockId, Builder, ControlFlow, Dominators, Edge, Function, IndexVec, Inserter, Location, Node,
    Opcode, Rewriter, Span, Type, Value, ValueMap, Values,
};
use smallvec::SmallVec;

use self::memory::Memory;

use self::numbering::{Numbering, Tables};
use crate::alias::Aliasing;
use crate::copy::{self, Marks};
use crate::liveness::Liveness;
use crate::program::Program;

/// What a walk does besides its usual work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extra {
    Nothing,
    WidenVariables,
    FormSelects,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Status {
    #[default]
    Waiting,
    Copied,
    Dead,
}

#[derive(Clone, Default)]
struct BlockState {
    status: Status,
    entries: u32,
    has_back_edge: bool,
    /// The arguments of each entry that has been copied.
    arrivals: SmallVec<[Span; 2]>,
    /// What memory holds on all of those.
    memory: Memory,
    /// The number that a value equals on the latest of them.
    outcome: Option<(Value, i64)>,
}

#[derive(Default)]
pub struct Walker {
    tables: Tables,
    map: ValueMap,
    liveness: Liveness,
    blocks: IndexVec<BlockId, BlockState>,
    /// Whether each phi of the input has one in the output.
    is_kept: IndexVec<Value, bool>,
    is_widened: IndexVec<Value, bool>,
}

impl Walker {
    /// Other passes share this, so that metadata is decoded only once.
    pub fn aliasing(&mut self) -> &mut Aliasing {
        &mut self.tables.aliasing
    }
    pub fn run(
        &mut self,
        function: &mut Function,
        program: &dyn Program,
        (flow, dominators): (&ControlFlow, &Dominators),
        extra: Extra,
    ) {
        self.is_widened.reset(function.nodes.len(), false);
        if extra == Extra::WidenVariables {
            widening::choose(function, flow, &mut self.is_widened);
            if !self.is_widened.raw.contains(&true) {
                return;
            }
        }
        self.liveness.compute(function, flow);
        self.count_entries(function.blocks.len(), flow, dominators);
        self.is_kept.reset(function.nodes.len(), false);
        self.tables.aliasing.survey(function, flow);
        self.tables.clear(function.nodes.len());
        function.resolve_debug_constants();
        self.tables.simplifier.start_early_copy_of(function);
        copy::begin(function, self.tables.simplifier.function_mut());
        let numbering = Numbering {
            tables: &mut self.tables,
            program,
            input: function,
            dominators,
            block: BlockId::ENTRY,
        };
        let mut walk = Walk {
            rewriter: Rewriter::new(function, numbering, &mut self.map),
            flow,
            dominators,
            liveness: &self.liveness,
            blocks: &mut self.blocks,
            is_kept: &mut self.is_kept,
            is_widened: &self.is_widened,
            extra,
        };
        for &block in dominators.preorder() {
            walk.visit(block);
        }
        walk.rewriter.finish();
        self.drop_unused_arguments(function);
        copy::replace(function, self.tables.simplifier.function_mut());
        if extra == Extra::WidenVariables {
            widening::describe_by_phis(function);
        }
    }

    fn count_entries(&mut self, block_count: usize, flow: &ControlFlow, dominators: &Dominators) {
        self.blocks.reset(block_count, BlockState::default());
        for &block in flow.reverse_postorder() {
            let state = &mut self.blocks[block];
            for &source in flow.predecessors(block) {
                let goes_back = dominators.dominates(block, source);
                state.has_back_edge |= goes_back;
                state.entries += u32::from(!goes_back);
            }
        }
    }

    /// Edges are copied with an argument for each phi of the input, since it is not yet known then
    /// which phis will stay.
    fn drop_unused_arguments(&mut self, input: &Function) {
        let output = self.tables.simplifier.function_mut();
        for edge in &mut output.edges {
            let phis = input.list(input.blocks[edge.target].phis);
            let mut end = edge.arguments.start as usize;
            for (position, &phi) in edge.arguments.range().zip(phis) {
                output.lists[end] = output.lists[position];
                end += usize::from(self.is_kept[phi]);
            }
            edge.arguments.end = end as u32;
        }
    }
}

struct Walk<'a> {
    rewriter: Rewriter<'a, Numbering<'a>>,
    flow: &'a ControlFlow,
    dominators: &'a Dominators,
    liveness: &'a Liveness,
    blocks: &'a mut IndexVec<BlockId, BlockState>,
    is_kept: &'a mut IndexVec<Value, bool>,
    is_widened: &'a IndexVec<Value, bool>,
    extra: Extra,
}

impl Walk<'_> {
    fn visit(&mut self, block: BlockId) {
        if self.blocks[block].status != Status::Waiting {
            return;
        }
        let above = self.dominators.parent(block);
        if above.is_some_and(|above| self.blocks[above].status == Status::Dead) {
            return self.kill(block);
        }
        self.begin_block(block);
        let mut next = Some(block);
        while let Some(block) = next {
            self.blocks[block].status = Status::Copied;
            self.rewriter.output.block = block;
            next = match self.copy_nodes(block) {
                true => self.copy_terminator(block),
                false => self.end_unreachably(block),
            };
        }
    }

    fn begin_block(&mut self, block: BlockId) {
        self.rewriter.cursor_mut().location = Location::NONE;
        self.rewriter.enter(block);
        self.rewriter.output.block = block;
        let state = &mut self.blocks[block];
        let has_all_entries = state.arrivals.len() == state.entries as usize;
        let tables = &mut *self.rewriter.output.tables;
        tables.memory = std::mem::take(&mut state.memory);
        if !has_all_entries {
            tables.memory = Memory::default();
        } else if state.has_back_edge {
            tables.memory.forget_mutable();
        }
        if let (Some((value, bits)), 1, true) = (state.outcome, state.entries, has_all_entries) {
            (tables.facts).learn(tables.simplifier.function(), block, value, bits);
        }
        self.receive_phis(block, has_all_entries);
    }

    fn receive_phis(&mut self, block: BlockId, has_all_entries: bool) {
        let input = self.rewriter.input;
        let phis = input.list(input.blocks[block].phis);
        if phis.is_empty() {
            return;
        }
        let latches = self.flow.predecessors(block).iter();
        let back_edges: SmallVec<[_; 4]> = latches
            .filter(|&&source| self.dominators.dominates(block, source))
            .filter_map(|&source| input.edge_between(source, block))
            .map(|edge| input.list(input.edge(edge).arguments))
            .collect();
        let mut kept = Values::new();
        for (position, &phi) in phis.iter().enumerate() {
            if !self.liveness.is_live(phi) {
                continue;
            }
            let is_settled = has_all_entries
                && !self.is_widened[phi]
                && back_edges.iter().all(|it| it[position] == phi);
            match is_settled
                .then(|| self.only_argument(block, position))
                .flatten()
            {
                Some(argument) => self.rewriter.define(phi, argument),
                None => kept.push(phi),
            }
        }
        let types: rcc_ir::Types = (kept.iter())
            .map(|&phi| {
                if self.is_widened[phi] {
                    widening::WIDE
                } else {
                    input.ty(phi)
                }
            })
            .collect();
        for (copy, phi) in self.rewriter.append_phis(&types).into_iter().zip(kept) {
            self.is_kept[phi] = true;
            self.define_phi(phi, copy);
        }
    }

    fn define_phi(&mut self, phi: Value, mut value: Value) {
        if self.is_widened[phi] {
            value = widening::narrowed(&mut self.rewriter, value);
        }
        self.rewriter.define(phi, value);
    }

    /// The value that all entries pass to a phi, apart from those that pass nothing in particular.
    fn only_argument(&self, block: BlockId, position: usize) -> Option<Value> {
        let output = &self.rewriter.output;
        let arrivals = self.blocks[block].arrivals.iter();
        let arguments = arrivals.map(|&span| output.function().list(span)[position]);
        let mut defined = arguments.clone().filter(|&it| !output.is_undefined(it));
        let Some(first) = defined.next() else {
            return arguments.clone().next();
        };
        // The result of an invoke is missing in some of the blocks that its own dominates.
        let is_at_hand = output.node(first).opcode != Opcode::Result && output.is_available(first);
        let is_only = match is_at_hand {
            true => defined.all(|it| it == first),
            false => arguments.clone().all(|it| it == first),
        };
        is_only.then_some(first)
    }

    /// Returns whether the block's terminator can be reached.
    fn copy_nodes(&mut self, block: BlockId) -> bool {
        let input = self.rewriter.input;
        let mut marks = Marks::of(input, block);
        for (value, node) in input.nodes_of(block) {
            let opcode = node.opcode;
            if opcode.is_floating() || opcode == Opcode::Phi {
                continue;
            }
            if !self.liveness.is_live(value) {
                self.salvage(value, node);
                continue;
            }
            let due = marks.take_before(value);
            due.copy_to(self.rewriter.cursor_mut());
            for mark in due.lifetimes {
                self.rewriter.output.tables.memory.renew(mark.slot);
            }
            self.rewriter.locate_at(value);
            if !opcode.is_terminator() {
                let copy = self.rewriter.copy_node(*node);
                self.rewriter.define(value, copy);
            }
            if opcode == Opcode::Call && ends_the_way(&input.calls[node.call_site()]) {
                return false;
            }
        }
        true
    }

    fn end_unreachably(&mut self, block: BlockId) -> Option<BlockId> {
        for edge in self.rewriter.input.successors(block) {
            self.drop_edge(block, edge.target);
        }
        self.rewriter
            .end_block(Node::new(Opcode::Unreachable, Type::VOID, []), &[]);
        None
    }

    /// A debug record can name the low bits of a value, so it needs no truncation.
    #[inline]
    fn salvage(&mut self, dead: Value, node: &Node) {
        let is_alias =
            || node.opcode == Opcode::Bitcast && node.ty == self.rewriter.input.ty(node.operand(0));
        if (node.opcode == Opcode::Trunc && !node.ty.is_vector() || is_alias())
            && let Some(source) = self.rewriter.copy_of(node.operand(0))
        {
            self.rewriter.define(dead, source);
        }
    }

    /// Returns the block to go on with, if the output's block has not ended.
    fn copy_terminator(&mut self, block: BlockId) -> Option<BlockId> {
        let input = self.rewriter.input;
        let original = &input.nodes[input.terminator(block)];
        let node = self.rewriter.translate(*original);
        let edges = input.successors(block);
        if let Some(taken) = self.taken_edge(&node, edges.len()) {
            for edge in edges.iter().filter(|it| it.target != edges[taken].target) {
                self.drop_edge(block, edge.target);
            }
            let arguments = self.arguments_of(&edges[taken]);
            return self.jump(block, edges[taken], &arguments);
        }
        if node.opcode == Opcode::Branch
            && let Some((edge, arguments)) = self.join_arms(block, original)
        {
            return self.jump(block, edge, &arguments);
        }
        match node.opcode {
            Opcode::Switch => return self.copy_switch(block, node),
            Opcode::Branch => self.copy_branch(node, edges),
            _ => self.fork(node, edges.iter().map(|&edge| (edge, None))),
        }
        None
    }

    fn taken_edge(&self, terminator: &Node, edge_count: usize) -> Option<usize> {
        let selector = || self.rewriter.output.known_number(terminator.operand(0));
        match terminator.opcode {
            Opcode::Jump | Opcode::Switch if edge_count == 1 => Some(0),
            Opcode::Branch | Opcode::Switch => {
                let bits =
                    selector().filter(|_| self.rewriter.output.program.permits("fold a branch"))?;
                Some(self.rewriter.input.edge_for(terminator, bits) as usize)
            }
            _ => None,
        }
    }

    fn arguments_of(&mut self, edge: &Edge) -> Values {
        let input = self.rewriter.input;
        let phis = input.list(input.blocks[edge.target].phis);
        (phis.iter().zip(input.list(edge.arguments)))
            .map(|(&phi, &argument)| match self.liveness.is_live(phi) {
                true if self.is_widened[phi] => {
                    let narrow = self.rewriter.mapped(argument);
                    self.rewriter.unary(Opcode::SExt, widening::WIDE, narrow)
                }
                true => self.rewriter.mapped(argument),
                false => Value::default(),
            })
            .collect()
    }

    fn jump(&mut self, block: BlockId, edge: Edge, arguments: &[Value]) -> Option<BlockId> {
        let input = self.rewriter.input;
        let state = &self.blocks[edge.target];
        let merges = state.status == Status::Waiting
            && state.entries == 1
            && !state.has_back_edge
            && input.blocks[edge.target].label.is_none()
            && !self.dominators.dominates(edge.target, block);
        if !merges {
            let edge = self.arrive(Edge { weight: 0, ..edge }, arguments, None);
            self.rewriter.jump(edge);
            return None;
        }
        for (&phi, &argument) in input
            .list(input.blocks[edge.target].phis)
            .iter()
            .zip(arguments)
        {
            if self.liveness.is_live(phi) {
                self.define_phi(phi, argument);
            }
        }
        Some(edge.target)
    }

    fn copy_branch(&mut self, mut branch: Node, edges: &[Edge]) {
        let mut edges = [edges[0], edges[1]];
        if let Some((inverse, -1)) = self.rewriter.split_constant(branch.operand(0), Opcode::Xor) {
            branch.set_operand(0, inverse);
            edges.reverse();
        }
        self.fork(branch, edges.into_iter().zip([Some(-1), Some(0)]));
    }

    /// Ends the block. Each edge comes with the only value that the terminator's operand can have
    /// there, if there is one.
    fn fork(&mut self, terminator: Node, edges: impl Iterator<Item = (Edge, Option<i64>)>) {
        let mut copies = SmallVec::<[Edge; 2]>::new();
        for (edge, outcome) in edges {
            let arguments = self.arguments_of(&edge);
            let outcome = outcome.map(|bits| (terminator.operand(0), bits));
            copies.push(self.arrive(edge, &arguments, outcome));
        }
        self.rewriter.end_block(terminator, &copies);
    }

    /// Makes an edge of the output, and tells its target what is known on it.
    fn arrive(&mut self, edge: Edge, arguments: &[Value], outcome: Option<(Value, i64)>) -> Edge {
        let arguments = self.rewriter.list_of(arguments);
        let state = &mut self.blocks[edge.target];
        if state.status == Status::Waiting {
            let memory = &self.rewriter.output.tables.memory;
            if state.arrivals.is_empty() {
                state.memory.clone_from(memory);
            } else {
                state.memory.meet(memory);
            }
            state.arrivals.push(arguments);
            state.outcome = outcome;
        }
        edge.with_arguments(arguments)
    }

    /// Takes away an entry. Returns whether that leaves its target without any.
    fn lose_entry(&mut self, source: BlockId, target: BlockId) -> bool {
        if self.dominators.dominates(target, source) {
            return false;
        }
        let state = &mut self.blocks[target];
        state.entries -= 1;
        state.entries == 0 && state.status == Status::Waiting
    }

    fn drop_edge(&mut self, source: BlockId, target: BlockId) {
        if self.lose_entry(source, target) {
            self.kill(target);
        }
    }

    fn kill(&mut self, block: BlockId) {
        let mut pending = SmallVec::<[_; 8]>::from_slice(&[block]);
        while let Some(block) = pending.pop() {
            self.blocks[block].status = Status::Dead;
            for edge in self.rewriter.input.successors(block) {
                if self.lose_entry(block, edge.target) {
                    pending.push(edge.target);
                }
            }
        }
    }
}

/// Whether nothing runs after a call. Some calls must keep what follows them all the same.
fn ends_the_way(site: &rcc_ir::CallSite) -> bool {
    site.never_returns && !site.is_invoke && site.tail != rcc_ir::Tail::Required
}
