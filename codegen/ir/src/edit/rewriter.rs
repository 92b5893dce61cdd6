//! Copies a function node by node, so that a pass can put other nodes in the place of any.
//!
//! Blocks must be copied in an order in which definitions precede their uses, such as reverse
//! postorder. They keep their numbers, and one that is not copied stays empty. A floating node is
//! copied when it is first used, so unused ones vanish.

use super::{Builder, Cursor, Inserter, Types, Values};
use crate::{BlockId, Edge, Function, IndexVec, Location, Node, Opcode, Shape, Span, Type, Value};

const UNMAPPED: Value = Value(u32::MAX);

/// From the values of the input to those of the copy. A pass keeps it between functions.
#[derive(Clone, Debug, Default)]
pub struct ValueMap(IndexVec<Value, Value>);

/// An inserter that a function can be copied to. One that changes types overrides these methods.
pub trait Destination: Inserter {
    /// Copies a floating node of `input` that has no lanes.
    #[inline]
    fn copy_floating(&mut self, node: Node, _input: &Function) -> Value {
        self.append(node)
    }

    /// Gives the block that has just been entered its phis, and returns the values they stand for.
    fn receive_arguments(&mut self, types: &[Type]) -> Values {
        self.append_phis(types)
    }

    /// The arguments of an edge that passes `values` to those phis.
    fn edge_arguments(&mut self, values: &[Value]) -> Span {
        self.list_of(values)
    }
}

impl Destination for Cursor {}

/// The rewriter is a builder too: what it makes goes to its output.
pub struct Rewriter<'a, D> {
    pub input: &'a Function,
    pub output: D,
    map: &'a mut IndexVec<Value, Value>,
}

impl<'a, D: Destination> Rewriter<'a, D> {
    /// The output's cursor must have [started a copy](Cursor::start_copy_of) of `input`.
    pub fn new(input: &'a Function, output: D, map: &'a mut ValueMap) -> Self {
        map.0.reset(input.nodes.len(), UNMAPPED);
        Self {
            input,
            output,
            map: &mut map.0,
        }
    }

    /// Tells debug information the new names of its values, and returns the output.
    pub fn finish(mut self) -> D {
        let new_name = |value| Some(self.map[value]).filter(|&new| new != UNMAPPED);
        self.output.function_mut().debug.rename_values(new_name);
        self.output
    }

    /// Makes `copy` stand for the input's `value` from now on.
    #[inline]
    pub fn define(&mut self, value: Value, copy: Value) {
        self.map[value] = copy;
    }

    /// The output value that stands for a value of the input, if there is one yet.
    pub fn copy_of(&self, value: Value) -> Option<Value> {
        Some(self.map[value]).filter(|&copy| copy != UNMAPPED)
    }

    /// Defines the `Result` nodes of the input's `producer`.
    #[inline]
    pub fn define_results(&mut self, producer: Value, copies: &[Value]) {
        for result in self.input.results(producer) {
            self.map[result] = copies[self.input.nodes[result].position()];
        }
    }

    /// The output value that stands for a value of the input.
    #[inline]
    pub fn mapped(&mut self, value: Value) -> Value {
        match self.map[value] {
            UNMAPPED => self.map_floating(value),
            known => known,
        }
    }

    pub fn all_mapped(&mut self, values: &[Value]) -> Values {
        let mut copies = Values::new();
        for &value in values {
            copies.push(self.mapped(value));
        }
        copies
    }

    #[inline(never)]
    fn map_floating(&mut self, value: Value) -> Value {
        let node = self.input.nodes[value];
        debug_assert!(node.opcode.is_floating(), "{value:?} is not yet defined");
        let copy = if node.opcode == Opcode::VectorConstant {
            let lanes = self.all_mapped(self.input.list(node.span()));
            self.vector_constant(node.ty, &lanes)
        } else {
            self.output.copy_floating(node, self.input)
        };
        // An address that has become arithmetic lies in one block, so other uses compute it anew.
        if self.node(copy).opcode.is_floating() {
            self.map[value] = copy;
        }
        copy
    }

    /// Gives new nodes the source location of the input's `value`.
    #[inline]
    pub fn locate_at(&mut self, value: Value) {
        self.cursor_mut().location = self.input.locations[value];
    }

    /// Starts the copy of `block`, and defines its phis.
    #[inline]
    pub fn begin_block(&mut self, block: BlockId) {
        self.cursor_mut().location = Location::NONE;
        self.enter(block);
        let phis = self.input.list(self.input.blocks[block].phis);
        if !phis.is_empty() {
            let types: Types = phis.iter().map(|&phi| self.input.ty(phi)).collect();
            let copies = self.output.receive_arguments(&types);
            for (&phi, &copy) in phis.iter().zip(&copies) {
                self.define(phi, copy);
            }
        }
    }

    /// A node of the input, with the output's values for operands. It is not added.
    #[inline]
    pub fn translate(&mut self, mut node: Node) -> Node {
        if node.opcode.shape() == Shape::List {
            return self.translate_list(node);
        }
        for operand in node.fixed_operands_mut() {
            *operand = self.mapped(*operand);
        }
        node
    }

    #[inline(never)]
    fn translate_list(&mut self, node: Node) -> Node {
        let operands = self.all_mapped(self.input.list(node.span()));
        node.with_span(self.list_of(&operands))
    }

    /// Emits a node of the input.
    #[inline]
    pub fn copy_node(&mut self, node: Node) -> Value {
        let node = self.translate(node);
        self.emit(node)
    }

    /// An edge of the input, with the output's values for arguments.
    #[inline]
    pub fn copy_edge(&mut self, edge: Edge) -> Edge {
        if edge.arguments.is_empty() {
            return edge.with_arguments(Span::default());
        }
        let values = self.all_mapped(self.input.list(edge.arguments));
        let arguments = self.output.edge_arguments(&values);
        Edge { arguments, ..edge }
    }
}

impl<D: Inserter> Inserter for Rewriter<'_, D> {
    #[inline]
    fn cursor(&self) -> &Cursor {
        self.output.cursor()
    }

    #[inline]
    fn cursor_mut(&mut self) -> &mut Cursor {
        self.output.cursor_mut()
    }

    #[inline]
    fn append(&mut self, node: Node) -> Value {
        self.output.append(node)
    }

    #[inline]
    fn emit(&mut self, node: Node) -> Value {
        self.output.emit(node)
    }
}
