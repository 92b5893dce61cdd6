//! Resolves forward references when a function is complete: values that are used before their
//! definition, the targets of edges, and the inputs of phis.
//!
//! A value that is not yet defined is a placeholder. That is an `Undefined` node, marked in its
//! `detail`, whose `data` names its replacement, or the node itself at first. Usually only phis use
//! placeholders. If anything else did, all operands of the function are rewritten.

use rcc_ir::{Block, BlockId, Edge, IndexVec, Location, Node, Opcode, Span, Type, Value};

use super::control::{LabelState, PhiInput};
use super::{Builder, Operand};
use crate::error::{Error, Result, error};
use crate::module::{Constant, SourceType, Types};

const PLACEHOLDER: u16 = 1;
const NO_INPUT: Value = Value(u32::MAX);

#[derive(Default)]
pub(super) struct State {
    placeholders: Vec<Value>,
    has_early_operand: bool,
    deferred: Vec<(Operand, Constant)>,
    /// For each block, its edge to the block whose phis are being connected.
    edges_from: IndexVec<BlockId, Option<u32>>,
}

impl State {
    pub fn clear(&mut self) {
        self.placeholders.clear();
        self.deferred.clear();
        self.has_early_operand = false;
    }
}

impl Builder<'_> {
    /// Makes an operand that stands for a value until [`Self::replace`] is called.
    pub fn placeholder(&mut self, types: &Types, ty: SourceType) -> Result<Operand> {
        self.assemble(types, ty, |builder, ty, _| {
            let own = Value(builder.function.nodes.len() as u32);
            builder.buffers.finish.placeholders.push(own);
            builder.push(placeholder_node(ty, own))
        })
    }

    /// Notes that something other than a phi uses a placeholder.
    pub fn note_early_operand(&mut self) {
        self.buffers.finish.has_early_operand = true;
    }

    #[inline]
    pub(super) fn is_placeholder(&self, value: Value) -> bool {
        let node = &self.function.nodes[value];
        node.opcode == Opcode::Undefined && node.detail == PLACEHOLDER
    }

    pub fn replace(&mut self, types: &Types, placeholder: Operand, definition: Operand) {
        for (&old, &new) in self
            .leaves(types, placeholder)
            .iter()
            .zip(&self.leaves(types, definition))
        {
            let new = self.resolve(new);
            self.set_replacement(old, new);
        }
    }

    #[inline]
    fn replacement(&self, placeholder: Value) -> Value {
        Value(self.function.nodes[placeholder].data())
    }

    #[inline]
    fn set_replacement(&mut self, placeholder: Value, replacement: Value) {
        let node = &mut self.function.nodes[placeholder];
        *node = node.with_data(replacement.0);
    }

    /// Follows replacements to their end, and halves the path for next time, as union-find does.
    #[inline]
    fn resolve(&mut self, mut value: Value) -> Value {
        while self.is_placeholder(value) && self.replacement(value) != value {
            let next = self.replacement(value);
            if self.is_placeholder(next) {
                self.set_replacement(value, self.replacement(next));
            }
            value = self.replacement(value);
        }
        value
    }

    /// Builds a constant as the input of a phi. One that needs instructions cannot be built among
    /// the phis, so it gets a placeholder and is built when the function is finished.
    pub fn phi_constant(&mut self, types: &Types, constant: Constant) -> Result<Operand> {
        if self.is_floating(&constant) {
            return self.constant(types, &constant);
        }
        let placeholder = self.placeholder(types, constant.ty)?;
        self.buffers.finish.deferred.push((placeholder, constant));
        Ok(placeholder)
    }

    /// Completes and verifies the function. Every label must have been given a block.
    pub fn finish(mut self, types: &Types) -> Result {
        for edge in &mut self.function.edges {
            edge.target = self.buffers.control.labels.raw[edge.target.0 as usize]
                .block
                .unwrap_or_default();
        }
        self.buffers
            .finish
            .edges_from
            .reset(self.function.blocks.len(), None);
        for label in self.buffers.control.labels.indices() {
            self.connect_phis(self.buffers.control.labels[label])?;
        }
        if !self.buffers.finish.deferred.is_empty() {
            self.build_deferred_constants(types)?;
        }
        if self.buffers.finish.has_early_operand {
            self.rewrite_operands();
        }
        for &placeholder in &self.buffers.finish.placeholders {
            self.function.nodes[placeholder] =
                Node::new(Opcode::Undefined, self.function.ty(placeholder), []);
        }
        self.place_by_profile();
        if self.declares_scopes {
            self.function.hints.forget_scopes();
        }
        let verdict = self.buffers.verifier.verify(self.function);
        verdict.map_err(|violation| self.error_at(violation.value, &violation.message))
    }

    fn error_at(&self, value: Value, message: &str) -> Box<Error> {
        let origins = &self.buffers.origins;
        let earlier = &origins[..origins.partition_point(|&(first, _)| first <= value)];
        error(
            earlier
                .last()
                .map_or(self.start, |&(_, offset)| offset as usize),
            message,
        )
    }

    /// Gives each edge into a block a list of `phi_count` arguments that are still missing.
    fn reserve_arguments(&mut self, label: LabelState, phi_count: usize) {
        let edges = &self.buffers.control.edges;
        let mut next = label.last_edge;
        while let Some(edge) = next {
            let state = &edges[edge as usize];
            self.buffers.finish.edges_from[state.source] = Some(edge);
            let missing = std::iter::repeat_n(NO_INPUT, phi_count);
            self.function.edges[edge as usize].arguments =
                Span::append(&mut self.function.lists, missing);
            next = state.previous;
        }
    }

    /// Turns the inputs of a block's phis into arguments of the edges that lead to it.
    fn connect_phis(&mut self, label: LabelState) -> Result {
        let Some(block) = label
            .block
            .filter(|&block| !self.function.blocks[block].phis.is_empty())
        else {
            return Ok(());
        };
        let phis = self.function.blocks[block].phis;
        let start = self.function.lists.len();
        self.reserve_arguments(label, phis.len());
        let fail_at_phi = |this: &Self, position: usize, message| {
            Err(this.error_at(this.function.list(phis)[position], message))
        };
        for index in label.inputs.range() {
            let PhiInput {
                position,
                source,
                value,
            } = self.buffers.control.inputs[index];
            let source = self.buffers.control.labels[source]
                .block
                .unwrap_or_default();
            let edge = self.buffers.finish.edges_from[source]
                .map(|edge| self.function.edges[edge as usize]);
            let Some(edge) = edge.filter(|edge| edge.target == block) else {
                return fail_at_phi(
                    self,
                    position as usize,
                    "this phi names a block that is not a predecessor",
                );
            };
            let value = self.resolve(value);
            let old = std::mem::replace(
                &mut self.function.lists[(edge.arguments.start + position) as usize],
                value,
            );
            if old != NO_INPUT && self.are_distinct(old, value) {
                return fail_at_phi(
                    self,
                    position as usize,
                    "this phi has different inputs for one predecessor",
                );
            }
        }
        match self.function.lists[start..]
            .iter()
            .position(|&argument| argument == NO_INPUT)
        {
            Some(index) => fail_at_phi(
                self,
                index % phis.len(),
                "this phi lacks an input for a predecessor",
            ),
            None => Ok(()),
        }
    }

    /// Whether two values are known to differ. Each use of a constant has a node of its own, so
    /// only simple constants can be told apart.
    fn are_distinct(&self, first: Value, second: Value) -> bool {
        let left = self.function.nodes[first];
        let right = self.function.nodes[second];
        match left.opcode {
            Opcode::WideConstant | Opcode::VectorConstant | Opcode::Undefined => {
                left.opcode != right.opcode
            }
            opcode if opcode.is_floating() => left != right,
            _ => first != second,
        }
    }

    /// Builds the constants that `phi_constant` has put off. They go into a new block, which takes
    /// over the entry block's terminator and so dominates all other blocks.
    fn build_deferred_constants(&mut self, types: &Types) -> Result {
        let start = self.function.nodes.len();
        for (placeholder, constant) in std::mem::take(&mut self.buffers.finish.deferred) {
            let definition = self.constant(types, &constant)?;
            self.replace(types, placeholder, definition);
        }
        self.first_node = start;
        self.end_instruction();
        self.locate_new_nodes(Location::NONE);
        self.note_early_operand();
        let function = &mut *self.function;
        let old = function.terminator(BlockId::ENTRY);
        // An invoke's call and results stay with its edges.
        for value in (function.invoke(BlockId::ENTRY).unwrap_or(old).0..old.0).map(Value) {
            let moved = function.push(function.nodes[value], function.locations[value]);
            function.nodes[value] = placeholder_node(function.ty(moved), moved);
            self.buffers.finish.placeholders.push(value);
        }
        let terminator = std::mem::replace(
            &mut function.nodes[old],
            Node::new(Opcode::Jump, Type::VOID, []),
        );
        function.push(terminator, function.locations[old]);
        let nodes = Span::new(start, function.nodes.len());
        let edges = function.blocks[BlockId::ENTRY].edges;
        let target = function.blocks.push(Block {
            nodes,
            edges,
            ..Block::default()
        });
        function.blocks[BlockId::ENTRY].edges = Span::append(
            &mut function.edges,
            [Edge {
                target,
                ..Edge::default()
            }],
        );
        Ok(())
    }

    fn rewrite_operands(&mut self) {
        for index in 0..self.function.lists.len() {
            self.function.lists[index] = self.resolve(self.function.lists[index]);
        }
        for value in self.function.nodes.indices() {
            for position in 0..self.function.nodes[value].fixed_operands().len() {
                let operand = self.resolve(self.function.nodes[value].operand(position));
                self.function.nodes[value].set_operand(position, operand);
            }
        }
    }
}

fn placeholder_node(ty: Type, replacement: Value) -> Node {
    Node::new(Opcode::Undefined, ty, [])
        .with_detail(PLACEHOLDER)
        .with_data(replacement.0)
}
