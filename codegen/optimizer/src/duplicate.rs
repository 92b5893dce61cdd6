//! Gives edges their own copies of short blocks, which threads jumps and rotates loops.
//!
//! A copy names the same operands as its original, so the function is not in SSA form afterwards.
//! Each copied value is reported as a *twin* of its original, and SSA construction then finds the
//! definition that reaches each use. A copy has one edge, so the next walk folds its phis and often
//! its branch. Each edge gets at most one copy in a run.

use rcc_ir::{
    Block, BlockId, ControlFlow, DebugRecord, Dominators, Edge, EdgeId, EdgeKind, Function,
    LifetimeMark, Node, Opcode, RecordEffect, Span, Value,
};

use crate::copy::{Marks, copy_record, sort_marks};
use crate::program::Program;
use crate::size::weight;
use crate::ssa::Twin;

/// The largest block that is copied to thread a jump.
const THREADING_LIMIT: u32 = 8;
/// The largest header that is copied ahead of its loop.
const ROTATION_LIMIT: u32 = 16;
/// A block with more phis or edges than this is never copied.
const MAX_WIDTH: usize = 32;
/// How far a condition is followed to a phi.
const MAX_DEPTH: u32 = 3;

pub struct Duplicator<'a> {
    function: &'a mut Function,
    program: &'a dyn Program,
    flow: &'a ControlFlow,
    dominators: &'a Dominators,
    twins: &'a mut Vec<Twin>,
    first_copy: BlockId,
    copies: usize,
    restated: Vec<DebugRecord>,
}

impl<'a> Duplicator<'a> {
    pub fn new(
        function: &'a mut Function,
        program: &'a dyn Program,
        (flow, dominators): (&'a ControlFlow, &'a Dominators),
        twins: &'a mut Vec<Twin>,
    ) -> Self {
        let first_copy = BlockId(function.blocks.len() as u32);
        Self {
            function,
            program,
            flow,
            dominators,
            twins,
            first_copy,
            copies: 0,
            restated: Vec::new(),
        }
    }
    /// Copies a block for each edge whose arguments decide its branch.
    pub fn thread_jumps(&mut self) {
        for &block in self.flow.reverse_postorder() {
            if self.function.blocks[block].phis.is_empty()
                || !self.is_short_test(block, THREADING_LIMIT)
                || self.is_header(block)
            {
                continue;
            }
            let earlier = self.copies;
            let condition = self.function.nodes[self.function.terminator(block)].operand(0);
            for &source in self.flow.predecessors(block) {
                if let Some(edge) = self.edge_to_redirect(source, block)
                    && self.is_decided(condition, self.function.edge(edge), MAX_DEPTH)
                {
                    self.duplicate(edge);
                }
            }
            if self.copies > earlier {
                self.restate_records(block);
            }
        }
    }

    /// Copies the test at the top of a loop ahead of it, so that the original lies at the bottom.
    pub fn rotate_loops(&mut self) {
        for &header in self.flow.reverse_postorder() {
            let sources = self.flow.predecessors(header);
            let is_latch = |&source: &BlockId| self.dominators.dominates(header, source);
            let (&[entry, ref latches @ ..], &[first, second]) =
                (sources, self.function.successors(header))
            else {
                continue;
            };
            // The header leaves the loop if one successor leads to all the latches.
            let leads_on = |edge: Edge| {
                let reaches = |&latch| self.dominators.dominates(edge.target, latch);
                edge.target != header && latches.iter().all(reaches)
            };
            let only_jumps = |&latch: &BlockId| self.function.successors(latch).len() == 1;
            if !latches.is_empty()
                && latches.iter().all(is_latch)
                && (latches.len() > 1 || only_jumps(&latches[0]) || self.stays(latches[0], header))
                && leads_on(first) != leads_on(second)
                && self.is_short_test(header, ROTATION_LIMIT)
                && let Some(edge) = self.edge_to_redirect(entry, header)
            {
                self.duplicate(edge);
                self.restate_records(header);
            }
        }
    }

    /// Repeats the records of a copied block in each block that only it has led to. Its copies meet
    /// there, so a variable would otherwise be unknown.
    fn restate_records(&mut self, block: BlockId) {
        let records = Marks::of(self.function, block).records;
        let values = records
            .iter()
            .filter(|it| matches!(it.effect, RecordEffect::Value(_)));
        for edge in self.function.successors(block) {
            if edge.target < self.first_copy && self.flow.predecessors(edge.target) == [block] {
                let before = Value(self.function.blocks[edge.target].nodes.start);
                self.restated.extend(
                    values
                        .clone()
                        .map(|&record| DebugRecord { before, ..record }),
                );
            }
        }
    }

    /// Returns the number of copies. The restated records precede those that their blocks have already.
    pub fn finish(mut self) -> usize {
        if !self.restated.is_empty() {
            self.restated.append(&mut self.function.debug.records);
            self.function.debug.records = self.restated;
            sort_marks(self.function);
        }
        self.copies
    }

    /// Whether every other way out of a latch soon comes back to the header, or unwinds.
    fn stays(&self, latch: BlockId, header: BlockId) -> bool {
        let returns = |block| self.function.edge_between(block, header).is_some();
        (self.function.successors(latch).iter())
            .all(|it| it.target == header || it.kind == EdgeKind::Unwind || returns(it.target))
    }

    fn is_header(&self, block: BlockId) -> bool {
        let is_later = |&source| self.flow.position(source) >= self.flow.position(block);
        self.flow.predecessors(block).iter().any(is_later)
    }

    fn edge_to_redirect(&self, source: BlockId, block: BlockId) -> Option<EdgeId> {
        let is_narrow = self.function.successors(source).len() <= 8 * MAX_WIDTH;
        let edge = is_narrow.then(|| self.function.edge_between(source, block))??;
        (self.function.edge(edge).kind == EdgeKind::Normal).then_some(edge)
    }

    /// Whether the block ends in a branch or a switch, and is cheap and safe to copy.
    fn is_short_test(&self, block: BlockId, limit: u32) -> bool {
        let function = &*self.function;
        let Block { phis, edges, .. } = function.blocks[block];
        let mut nodes = function.nodes_of(block).rev().map(|(_, node)| node);
        let is_test = |last: &Node| matches!(last.opcode, Opcode::Branch | Opcode::Switch);
        let mut size = 0;
        let fits = |node: &Node| {
            size += weight(function, node);
            let is_plain = node.opcode.is_pure()
                || matches!(
                    node.opcode,
                    Opcode::Phi | Opcode::Load | Opcode::Store | Opcode::Assume
                );
            is_plain && size <= limit
        };
        nodes.next().is_some_and(is_test)
            && phis.len().max(edges.len()) <= MAX_WIDTH
            && nodes.all(fits)
            && !Marks::of(function, block).start_a_lifetime()
    }

    /// Whether `value` is a constant or an address if its block is entered by `edge`.
    fn is_decided(&self, value: Value, edge: &Edge, depth: u32) -> bool {
        use Opcode::*;
        let function = &*self.function;
        let node = &function.nodes[value];
        let phis = function.list(function.blocks[edge.target].phis);
        match node.opcode {
            Constant | SlotAddress | SymbolAddress => true,
            _ if depth == 0 || !function.is_in_block(value, edge.target) => false,
            Phi => (phis.iter().zip(function.list(edge.arguments)))
                .any(|(&phi, &argument)| phi == value && self.is_decided(argument, edge, 0)),
            ICmp | Add | Sub | And | Or | Xor | LShr | Trunc | ZExt | SExt => {
                (node.fixed_operands().iter()).all(|&it| self.is_decided(it, edge, depth - 1))
            }
            _ => false,
        }
    }

    /// Leads an edge to a new copy of its target.
    fn duplicate(&mut self, edge: EdgeId) {
        if !self.program.permits("copy a block") {
            return;
        }
        let function = &mut *self.function;
        let block = function.edge(edge).target;
        let old = function.blocks[block];
        let start = function.nodes.len();
        let copy_of = |value: Value| Value(value.0 - old.nodes.start + start as u32);
        for original in function.values(block) {
            let mut node = function.nodes[original];
            if node.opcode == Opcode::Switch {
                let start = function.cases.len();
                function.cases.extend_from_within(node.cases().range());
                let cases = Span::new(start, function.cases.len());
                node = Node::switch(Opcode::Switch, node.operand(0), cases).with_flags(node.flags);
            }
            let copy = function.push(node, function.locations[original]);
            if !node.opcode.is_floating() && node.ty != rcc_ir::Type::VOID {
                self.twins.push(Twin { original, copy });
            }
        }
        for mark in Marks::of(function, block).lifetimes.to_vec() {
            let position = copy_of(mark.position);
            function.lifetimes.push(LifetimeMark { position, ..mark });
        }
        for record in Marks::of(function, block).records.to_vec() {
            let is_own = |value: Value| old.nodes.range().contains(&(value.0 as usize));
            let rename = |value| if is_own(value) { copy_of(value) } else { value };
            copy_record(&mut function.debug, record, copy_of(record.before), rename);
        }
        let phis = Vec::from_iter(function.list(old.phis).iter().map(|&phi| copy_of(phi)));
        let first_edge = function.edges.len();
        function.edges.extend_from_within(old.edges.range());
        let copy = Block {
            nodes: Span::new(start, function.nodes.len()),
            phis: Span::append(&mut function.lists, phis),
            edges: Span::new(first_edge, function.edges.len()),
            label: None,
        };
        function.edge_mut(edge).target = function.blocks.push(copy);
        self.copies += 1;
    }
}
