//! Blocks, edges and branches of the output.

mod switch;

use rcc_ir::{BlockId, Edge, EdgeKind, Extension, Flags, Node, Opcode, Span, Type, Value};
use smallvec::SmallVec;

use super::types::Types;
use super::{Legalizer, Values};

/// How many levels of `and` and `or` a branch condition is taken apart into.
const DEEPEST_SPLIT: u32 = 4;

fn edge_to(target: BlockId, weight: u32) -> Edge {
    Edge {
        target,
        weight,
        ..Edge::default()
    }
}

impl Legalizer<'_> {
    pub(super) fn new_block(&mut self) -> BlockId {
        self.output.blocks.push(rcc_ir::Block::default())
    }

    pub(super) fn enter(&mut self, block: BlockId) {
        (self.block, self.block_start) = (block, self.output.nodes.len() as u32);
    }

    /// Starts to fill `block`, and returns its phis. Narrow integers cross edges zero-extended.
    pub(super) fn begin_block(
        &mut self,
        block: BlockId,
        phi_types: impl Iterator<Item = Type> + Clone,
    ) -> Values {
        self.enter(block);
        let mut types = Types::new();
        phi_types
            .clone()
            .for_each(|ty| self.register_types(ty, &mut types));
        let phis: Values = types
            .iter()
            .map(|&ty| self.append(Node::new(Opcode::Phi, ty, [])))
            .collect();
        self.output.blocks[block].phis = self.list_of(&phis);
        let mut rest = &phis[..];
        phi_types
            .map(|ty| self.assemble(ty, Extension::Zero, &mut rest))
            .collect()
    }

    pub(super) fn end_block(&mut self, terminator: Node, edges: &[Edge]) {
        let end = self.append(terminator).0 + 1;
        let block = &mut self.output.blocks[self.block];
        block.nodes = Span {
            start: self.block_start,
            end,
        };
        block.edges = Span::append(&mut self.output.edges, edges.iter().copied());
    }

    fn edge_arguments(&mut self, values: &[Value]) -> Span {
        let mut registers = Values::new();
        values
            .iter()
            .for_each(|&value| self.flatten(value, Extension::Zero, &mut registers));
        self.list_of(&registers)
    }

    #[inline]
    pub(super) fn copy_edge(&mut self, edge: Edge) -> Edge {
        if edge.arguments.is_empty() {
            return edge;
        }
        let arguments = self.all_mapped(self.input.list(edge.arguments));
        Edge {
            arguments: self.edge_arguments(&arguments),
            ..edge
        }
    }

    /// Ends the block with the call just made, so that nothing in it comes too late for the landing
    /// pad.
    pub(super) fn leave_call(&mut self, unwind: Edge) {
        let next = self.new_block();
        self.end_block(
            Node::new(Opcode::Jump, Type::VOID, []),
            &[
                edge_to(next, 0),
                Edge {
                    weight: 0,
                    ..unwind
                },
            ],
        );
        self.enter(next);
    }

    pub(super) fn copy_terminator(&mut self, block: BlockId, terminator: Value) {
        let input = self.input;
        if let [edge] = *input.successors(block)
            && input.nodes[terminator].opcode == Opcode::Jump
        {
            let edge = self.copy_edge(edge);
            return self.jump(edge);
        }
        let mut edges = SmallVec::<[Edge; 2]>::new();
        for &edge in input
            .successors(block)
            .iter()
            .filter(|edge| edge.kind != EdgeKind::Unwind)
        {
            edges.push(self.copy_edge(edge));
        }
        let node = input.nodes[terminator];
        let operands = self.all_mapped(input.operands(terminator));
        match node.opcode {
            Opcode::Return => {
                self.leave_function();
                self.lower_return(&operands)
            }
            Opcode::Jump => self.end_block(node, &edges),
            Opcode::Switch => {
                self.lower_switch(operands[0], &input.cases[node.cases().range()], &edges)
            }
            Opcode::Branch => {
                let splits = self.optimize && !node.flags.contains(Flags::UNPREDICTABLE);
                self.branch(
                    operands[0],
                    [edges[0], edges[1]],
                    if splits { DEEPEST_SPLIT } else { 0 },
                );
            }
            _ => {
                let node = self.with_operands(node, &operands);
                self.end_block(node, &edges);
            }
        }
    }

    fn jump(&mut self, edge: Edge) {
        self.end_block(Node::new(Opcode::Jump, Type::VOID, []), &[edge]);
    }

    /// A condition made of two compares becomes two branches, so that neither has to be put in a
    /// register.
    fn branch(&mut self, condition: Value, [taken, other]: [Edge; 2], splits: u32) {
        let condition = self.promoted(condition, Extension::Zero);
        let node = self.node(condition);
        let [first, second, _] = node.words;
        match node.opcode {
            _ if taken.target == other.target => self.jump(taken),
            Opcode::Constant => self.jump(if node.immediate() != 0 { taken } else { other }),
            Opcode::Xor if self.constant_of(second) == Some(1) && splits > 0 => {
                self.branch(first, [other, taken], splits - 1)
            }
            Opcode::And | Opcode::Or if splits > 0 && self.is_worth_splitting(condition) => {
                let next = self.new_block();
                let settled = usize::from(node.opcode == Opcode::And);
                let mut rest = [taken, other];
                rest[settled].weight = rest[settled].weight.div_ceil(2);
                let mut early = rest;
                early[1 - settled] = edge_to(next, rest[0].weight.saturating_add(rest[1].weight));
                self.branch(first, early, splits - 1);
                self.enter(next);
                self.branch(second, rest, splits - 1);
            }
            _ => self.end_block(
                Node::new(Opcode::Branch, Type::VOID, [condition]),
                &[taken, other],
            ),
        }
    }

    /// Goes to `target` in the rare case that `condition` holds.
    pub(super) fn branch_away(&mut self, condition: Value, target: BlockId) {
        let next = self.new_block();
        self.branch(condition, [edge_to(target, 1), edge_to(next, 1 << 20)], 0);
        self.enter(next);
    }

    /// Branches on `condition`, and gives what `arm` makes on the way taken. `odds` weigh its
    /// holding and its failing.
    pub(super) fn choose(
        &mut self,
        condition: Value,
        odds: [u32; 2],
        arm: impl Fn(&mut Self, bool) -> Value,
    ) -> Value {
        if let Some(known) = self.constant_of(condition) {
            return arm(self, known != 0);
        }
        let [if_false, if_true, join] = [(); 3].map(|()| self.new_block());
        self.branch(
            condition,
            [edge_to(if_true, odds[0]), edge_to(if_false, odds[1])],
            0,
        );
        let [ty, _] = [if_false, if_true].map(|block| {
            self.enter(block);
            let value = arm(self, block == if_true);
            let arguments = self.edge_arguments(&[value]);
            self.jump(Edge {
                arguments,
                ..edge_to(join, 0)
            });
            self.ty(value)
        });
        self.begin_block(join, std::iter::once(ty))[0]
    }

    fn is_worth_splitting(&self, condition: Value) -> bool {
        let [first, second, _] = self.node(condition).words;
        let is_test = |value| {
            matches!(
                self.node(value).opcode,
                Opcode::ICmp | Opcode::FCmp | Opcode::And | Opcode::Or
            )
        };
        [first, second]
            .iter()
            .all(|&value| self.known(value).ones == 1 && self.constant_of(value).is_none())
            && (is_test(first) || is_test(second))
    }

    /// A loop that runs `body` at least once. From a state, it gives the next state and whether to
    /// go round again. Returns the last state.
    pub fn repeat(
        &mut self,
        start: &[Value],
        body: impl FnOnce(&mut Self, &[Value]) -> (Values, Value),
    ) -> Values {
        let header = self.new_block();
        let exit = self.new_block();
        let types: Types = start.iter().map(|&value| self.ty(value)).collect();
        let arguments = self.edge_arguments(start);
        self.jump(Edge {
            arguments,
            ..edge_to(header, 0)
        });
        let state = self.begin_block(header, types.iter().copied());
        let (next, again) = body(self, &state);
        let arguments = self.edge_arguments(&next);
        self.branch(
            again,
            [
                Edge {
                    arguments,
                    ..edge_to(header, 0)
                },
                edge_to(exit, 0),
            ],
            0,
        );
        self.enter(exit);
        next
    }
}
