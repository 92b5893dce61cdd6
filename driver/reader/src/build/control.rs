//! Blocks, terminators and phis. Until the function is finished, the target of an edge is a
//! [`Label`].

use rcc_ir::{
    Block, BlockId, Case, Condition, Edge, EdgeKind, Flags, IndexVec, Node, Opcode, Span, SymbolId,
    Type, Value, index_type,
};

use super::{Builder, Operand};
use crate::error::{Result, fail};
use crate::module::{SourceType, Types};

index_type! {
    /// The name of a block, which may not have been read yet.
    pub Label
}

#[derive(Clone, Copy, Default)]
pub(super) struct LabelState {
    pub block: Option<BlockId>,
    /// The latest edge that leads to the block.
    pub last_edge: Option<u32>,
    pub inputs: Span,
}

/// What is known of an edge beyond what the IR keeps.
#[derive(Clone, Copy)]
pub(super) struct EdgeState {
    pub source: BlockId,
    /// The previous edge with the same target.
    pub previous: Option<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct PhiInput {
    /// The position of the phi among those of its block.
    pub position: u32,
    pub source: Label,
    pub value: Value,
}

#[derive(Default)]
pub(super) struct State {
    pub labels: IndexVec<Label, LabelState>,
    pub edges: Vec<EdgeState>,
    pub inputs: Vec<PhiInput>,
    current: Label,
    pub first_node: u32,
    first_edge: u32,
    phis: Vec<Value>,
    /// For each successor that a terminator listed, its edge, in order of blocks. Successors that
    /// are the same block share an edge.
    successors: Vec<u32>,
    case_values: Vec<i64>,
}

impl State {
    pub fn clear(&mut self) {
        self.labels.clear();
        self.edges.clear();
        self.inputs.clear();
        self.successors.clear();
        self.phis.clear();
        self.first_node = 0;
        self.first_edge = 0;
    }
}

impl Builder<'_> {
    pub fn new_label(&mut self) -> Label {
        self.buffers.control.labels.push(LabelState::default())
    }

    /// Starts a block. The previous one must have been terminated.
    pub fn begin_block(&mut self, label: Label) {
        let state = &mut self.buffers.control;
        state.current = label;

        state.labels[label].block = Some(BlockId(self.function.blocks.len() as u32));
        state.labels[label].inputs.start = state.inputs.len() as u32;
    }

    /// Makes `symbol` the address of a finished block.
    pub fn export_label(&mut self, label: Label, symbol: SymbolId) {
        if let Some(block) = self.buffers.control.labels[label].block {
            self.function.blocks[block].label = Some(symbol);
        }
    }

    /// Adds an edge from the current block to `target`, unless there is one. Returns its position
    /// among the block's edges.
    pub(super) fn edge(&mut self, target: Label, kind: EdgeKind) -> u32 {
        let state = &mut self.buffers.control;
        let previous = state.labels[target].last_edge;
        let edge = previous
            .filter(|&edge| edge >= state.first_edge)
            .unwrap_or_else(|| {
                state.edges.push(EdgeState {
                    source: BlockId(self.function.blocks.len() as u32),
                    previous,
                });
                self.function.edges.push(Edge {
                    target: BlockId(target.0),
                    kind,
                    ..Edge::default()
                });
                self.function.edges.len() as u32 - 1
            });
        state.labels[target].last_edge = Some(edge);
        state.successors.push(edge);
        edge - state.first_edge
    }

    pub(super) fn terminate(&mut self, terminator: Node) {
        self.push(terminator);
        let state = &mut self.buffers.control;
        let function = &mut *self.function;
        let nodes = Span {
            start: state.first_node,
            end: function.nodes.len() as u32,
        };
        let edges = Span {
            start: state.first_edge,
            end: function.edges.len() as u32,
        };
        let phis = Span::append(&mut function.lists, state.phis.drain(..));
        function.blocks.push(Block {
            nodes,
            phis,
            edges,
            label: None,
        });
        state.labels[state.current].inputs.end = state.inputs.len() as u32;
        state.first_node = nodes.end;
        state.first_edge = edges.end;
    }

    /// Sets branch weights, one for each successor that `terminator` listed. Does nothing if their
    /// number is wrong, or if the node is not a terminator.
    pub(super) fn weigh_successors(&mut self, terminator: Value, weights: &[u32]) {
        let blocks = &self.function.blocks.raw;
        let Ok(block) = blocks.binary_search_by_key(&terminator.0, |block| block.nodes.end - 1)
        else {
            return;
        };
        let all = &self.buffers.control.successors;
        let edges = blocks[block].edges;
        let [start, end] =
            [edges.start, edges.end].map(|limit| all.partition_point(|&edge| edge < limit));
        if end - start == weights.len() {
            for (&edge, &weight) in all[start..end].iter().zip(weights) {
                let total = &mut self.function.edges[edge as usize].weight;
                *total = total.saturating_add(weight);
            }
        }
    }

    pub fn jump(&mut self, target: Label) {
        self.edge(target, EdgeKind::Normal);
        self.terminate(Node::new(Opcode::Jump, Type::VOID, []));
    }

    pub fn branch(&mut self, condition: Operand, yes: Label, no: Label) -> Result {
        if condition.ty != SourceType::BOOLEAN {
            fail!(self.offset, "the condition of a branch must have type i1");
        }
        if yes == no {
            self.jump(yes);
        } else {
            self.edge(yes, EdgeKind::Normal);
            self.edge(no, EdgeKind::Normal);
            self.terminate(Node::new(Opcode::Branch, Type::VOID, [condition.value]));
        }
        Ok(())
    }

    /// Ends the block with a switch. Each case is a constant node of the selector's type.
    pub fn switch(
        &mut self,
        selector: Operand,
        default: Label,
        cases: &[(Value, Label)],
    ) -> Result {
        if !selector.ty.is_scalar_integer() {
            fail!(self.offset, "a switch needs an integer");
        }
        let is_wide = selector.ty.lowered().bits() > 64;
        let chosen = if is_wide {
            self.number_of_case(selector.value, cases)
        } else {
            selector.value
        };
        self.edge(default, EdgeKind::Normal);
        let start = self.function.cases.len() as u32;
        self.buffers.control.case_values.clear();
        for (number, &(constant, target)) in cases.iter().enumerate() {
            let value = self.function.constant(constant).unwrap_or(number as i64);
            let edge = self.edge(target, EdgeKind::Normal);
            self.function.cases.push(Case { value, edge });
            self.buffers.control.case_values.push(value);
        }
        let values = &mut self.buffers.control.case_values;
        values.sort_unstable();
        if let Some(pair) = values.windows(2).find(|pair| pair[0] == pair[1]) {
            fail!(self.offset, "duplicate case {} in this switch", pair[0]);
        }
        let end = self.function.cases.len() as u32;
        self.terminate(Node::new(
            Opcode::Switch,
            Type::VOID,
            [chosen, Value(start), Value(end)],
        ));
        Ok(())
    }

    /// Computes the position of the case that equals `selector`, or -1. This narrows a selector of
    /// more than 64 bits.
    fn number_of_case(&mut self, selector: Value, cases: &[(Value, Label)]) -> Value {
        let none = self.integer(Type::I32, -1);
        cases
            .iter()
            .zip(0..)
            .fold(none, |otherwise, (&(constant, _), number)| {
                let matches = self.comparison(Condition::EQ, selector, constant, Flags::empty());
                let number = self.integer(Type::I32, number);
                self.node(Opcode::Select, Type::I32, [matches, number, otherwise])
            })
    }

    pub fn indirect_jump(&mut self, address: Operand, targets: &[Label]) -> Result {
        let address = self.pointer(address)?;
        for &target in targets {
            self.edge(target, EdgeKind::Indirect);
        }
        self.terminate(Node::new(Opcode::IndirectJump, Type::VOID, [address]));
        Ok(())
    }

    pub fn return_value(&mut self, types: &Types, value: Operand) {
        let leaves = self.leaves(types, value);
        let span = Span::append(&mut self.function.lists, leaves);
        self.terminate(Node::spanning(Opcode::Return, Type::VOID, span));
    }

    pub fn unreachable(&mut self) {
        self.terminate(Node::new(Opcode::Unreachable, Type::VOID, []));
    }

    /// Builds a phi. Its inputs are added afterwards, by `phi_input`.
    pub fn phi(&mut self, types: &Types, ty: SourceType) -> Result<Operand> {
        self.assemble(types, ty, |builder, ty, _| {
            let phi = builder.node(Opcode::Phi, ty, []);
            builder.buffers.control.phis.push(phi);
            phi
        })
    }

    /// Gives the latest phi an input of its own type.
    pub fn phi_input(&mut self, types: &Types, input: Operand, source: Label) {
        let leaves = self.leaves(types, input);
        let state = &mut self.buffers.control;
        let first = (state.phis.len() - leaves.len()) as u32;
        for (&value, position) in leaves.iter().zip(first..) {
            state.inputs.push(PhiInput {
                position,
                source,
                value,
            });
        }
    }
}
