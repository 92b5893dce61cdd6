//! Changes to the control flow of machine code.

use rcc_ir::{BlockId, EdgeKind, Location, Span};
use smallvec::smallvec;

use super::{Instruction, MachineBlock, MachineFunction, Successor};

/// Changes where edges lead. Jump tables follow only in `finish`, so that each is rewritten once
/// for all its edges.
#[derive(Default)]
pub struct Redirector {
    table_edges: Vec<TableEdge>,
}

/// An edge of an indirect jump that has been redirected.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TableEdge {
    block: BlockId,
    from: BlockId,
    to: BlockId,
}

impl Redirector {
    /// Makes the branches of `block` that lead to `from` lead to `to`. Its successors stay as they
    /// are.
    pub fn redirect(
        &mut self,
        function: &mut MachineFunction,
        block: BlockId,
        from: BlockId,
        to: BlockId,
    ) {
        for position in function.first_terminator(block)..function.code(block).len() {
            let branch = function.code(block)[position];
            function.retarget(branch, from, to);
            if function.branch_target(branch).is_none() {
                self.table_edges.push(TableEdge { block, from, to });
            }
        }
    }

    pub fn finish(&mut self, function: &mut MachineFunction) {
        if self.table_edges.is_empty() {
            return;
        }
        self.table_edges.sort_unstable();
        for table in &mut function.jump_tables {
            for target in &mut table.targets {
                let key = |edge: &TableEdge| (edge.block, edge.from);
                if let Ok(position) = self
                    .table_edges
                    .binary_search_by_key(&(table.owner, *target), key)
                {
                    *target = self.table_edges[position].to;
                }
            }
        }
        self.table_edges.clear();
    }

    /// Puts a new block on the edge at `position` among the successors of `block`, last in the
    /// layout.
    ///
    /// The edge must be `Normal`, or the only `Indirect` one into its target, whose label then
    /// passes to the new block.
    pub fn split_edge(
        &mut self,
        function: &mut MachineFunction,
        block: BlockId,
        position: usize,
        make_jump: impl FnOnce(&mut MachineFunction, BlockId, Location) -> Instruction,
    ) -> BlockId {
        let edge = function.blocks[block].successors[position];
        let location = function
            .code(block)
            .last()
            .map_or(Location::default(), |last| last.location);
        let jump = make_jump(function, edge.target, location);
        let label = if edge.kind == EdgeKind::Indirect {
            function.blocks[edge.target].label.take()
        } else {
            None
        };
        let middle = function.blocks.push(MachineBlock {
            instructions: Span::append(&mut function.instructions, [jump]),
            successors: smallvec![Successor {
                kind: EdgeKind::Normal,
                probability: 1.0,
                ..edge
            }],
            label,
            ..MachineBlock::default()
        });
        function.blocks[block].successors[position] = Successor {
            target: middle,
            arguments: Span::default(),
            ..edge
        };
        self.redirect(function, block, edge.target, middle);
        function.layout.push(middle);
        middle
    }
}
