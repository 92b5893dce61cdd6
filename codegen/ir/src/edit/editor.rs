//! Changes single nodes and edges of a function.
//!
//! During an edit, values and blocks keep their numbers, so a pass's analyses stay usable. New
//! nodes go to the end of the node vector, and a linked list says where they belong. The range of a
//! block therefore lacks its new nodes, and that of a split block may hold only its terminator.
//! When the edit ends, each block that has changed is copied to the end of the vector in its new
//! order, and one walk renames all operands.
//!
//! Each change takes constant time, or that of the list which it extends. An edit that changes
//! nothing copies nothing.

use std::mem::{replace, swap};

use super::{Builder, Cursor, Inserter};
use crate::{
    Block, BlockId, Edge, EdgeId, EdgeKind, Function, IndexVec, Location, Node, Opcode, Span, Type,
    Value,
};

/// What precedes the first node of a block.
const START: Value = Value(u32::MAX);

/// An editor is a builder, whose nodes go to its insertion point. It keeps its buffers between
/// functions.
#[derive(Debug, Default)]
pub struct Editor {
    /// Holds the function during an edit.
    edited: Cursor,
    /// The node before which new ones go.
    insertion_point: Value,
    /// For each node, the one before it in its block. It is empty until something changes.
    previous: IndexVec<Value, Value>,
    /// The nodes that are dropped, each with the value that takes over its uses.
    replacements: Vec<(Value, Value)>,
    /// For `finish`: the new name of each value, and the nodes of one block from last to first.
    names: IndexVec<Value, Value>,
    backwards: Vec<Value>,
}

impl Editor {
    /// Lets `change` edit `function`, which it reaches through the editor.
    pub fn edit(&mut self, function: &mut Function, change: impl FnOnce(&mut Self)) {
        self.previous.clear();
        self.replacements.clear();
        swap(&mut self.edited.function, function);
        change(self);
        swap(&mut self.edited.function, function);
        if !self.previous.is_empty() {
            self.finish(function);
        }
    }

    /// New nodes will go before `value`, and have its location.
    pub fn insert_before(&mut self, value: Value) {
        let opcode = self.node(value).opcode;
        assert!(
            !matches!(opcode, Opcode::Phi | Opcode::Result),
            "nothing may come before a phi, or between a call and its results"
        );
        self.insertion_point = value;
        self.edited.location = self.function().locations[value];
    }

    /// New nodes will go as late in `block` as they can: before its invoke, or else its terminator.
    pub fn insert_at_end(&mut self, block: BlockId) {
        let function = self.function();
        let last = function.invoke(block).unwrap_or(function.terminator(block));
        self.insert_before(last);
    }

    /// Changes the operands or the operation of `value`.
    pub fn set_node(&mut self, value: Value, node: Node) {
        self.function_mut().nodes[value] = node;
    }

    /// Drops `old`, which is no phi, and gives its uses to `new`.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.link_nodes();
        debug_assert_ne!(self.node(old).opcode, Opcode::Phi);
        self.set_node(old, Node::VACANT);
        self.replacements.push((old, new));
    }

    /// Adds a phi after the others of `block`. Each edge to the block then needs
    /// [another argument](Self::add_argument).
    pub fn add_phi(&mut self, block: BlockId, ty: Type) -> Value {
        let phi = self.push(Node::new(Opcode::Phi, ty, []), Location::NONE, START);
        let phis = self.extended(self.function().blocks[block].phis, phi);
        self.function_mut().blocks[block].phis = phis;
        phi
    }

    pub fn add_argument(&mut self, edge: EdgeId, argument: Value) {
        let arguments = self.extended(self.function().edge(edge).arguments, argument);
        self.function_mut().edge_mut(edge).arguments = arguments;
    }

    /// Leads `edge` to another block, whose phis take `arguments`.
    pub fn redirect_edge(&mut self, edge: EdgeId, target: BlockId, arguments: &[Value]) {
        let arguments = self.list_of(arguments);
        let edge = self.function_mut().edge_mut(edge);
        edge.target = target;
        edge.arguments = arguments;
    }

    /// Puts a new block on a normal edge. Returns that block, and the edge from it to the old
    /// target.
    pub fn split_edge(&mut self, edge: EdgeId) -> (BlockId, EdgeId) {
        let old = *self.function().edge(edge);
        assert_eq!(old.kind, EdgeKind::Normal, "this edge cannot be split");
        let block = self.new_block();
        let onward = self.end_with_jump(block, Edge { weight: 0, ..old }, START);
        self.redirect_edge(edge, block, &[]);
        (block, onward)
    }

    /// Moves `first`, all later nodes of `block` and its edges to a new block, and jumps there.
    pub fn split_block(&mut self, block: BlockId, first: Value) -> BlockId {
        self.insert_before(first);
        self.link_nodes();
        let Block { nodes, edges, .. } = self.function().blocks[block];
        let tail = self.function_mut().blocks.push(Block {
            nodes: Span {
                start: first.0.clamp(nodes.start, nodes.end - 1),
                ..nodes
            },
            edges,
            ..Block::default()
        });
        let last_kept = replace(&mut self.previous[first], START);
        self.end_with_jump(block, Edge::to(tail), last_kept);
        tail
    }

    /// Replaces the branch or the switch that ends `block` by a jump along one of its edges.
    /// The other ways may become unreachable.
    pub fn fold_branch(&mut self, block: BlockId, taken: EdgeId) {
        let terminator = self.function().terminator(block);
        self.set_node(terminator, Node::new(Opcode::Jump, Type::VOID, []));
        self.function_mut().blocks[block].edges = Span {
            start: taken.0,
            end: taken.0 + 1,
        };
    }

    fn end_with_jump(&mut self, block: BlockId, edge: Edge, previous: Value) -> EdgeId {
        let jump = Node::new(Opcode::Jump, Type::VOID, []);
        let jump = self.push(jump, Location::NONE, previous);
        let function = self.function_mut();
        let edges = Span::append(&mut function.edges, [edge]);
        function.blocks[block].edges = edges;
        function.blocks[block].nodes = Span {
            start: jump.0,
            end: jump.0 + 1,
        };
        EdgeId(edges.start)
    }

    /// A copy of `list`, with `last` after its entries.
    fn extended(&mut self, list: Span, last: Value) -> Span {
        let lists = &mut self.function_mut().lists;
        let start = lists.len();
        lists.extend_from_within(list.range());
        lists.push(last);
        Span::new(start, lists.len())
    }

    fn push(&mut self, node: Node, location: Location, previous: Value) -> Value {
        self.link_nodes();
        self.previous.push(previous);
        self.function_mut().push(node, location)
    }

    /// Prepares for the first change that needs a new layout.
    fn link_nodes(&mut self) {
        if !self.previous.is_empty() {
            return;
        }
        let function = &self.edited.function;
        let count = function.nodes.len() as u32;
        self.previous
            .raw
            .extend((0..count).map(|it| Value(it.wrapping_sub(1))));
        for block in function.blocks.raw.iter().filter(|it| !it.is_removed()) {
            self.previous[Value(block.nodes.start)] = START;
        }
    }

    fn finish(&mut self, function: &mut Function) {
        self.names.clear();
        self.names.raw.extend(function.nodes.indices());
        for block in function.blocks.indices() {
            if self.has_changed(function, block) {
                self.lay_out(function, block);
            }
        }
        for mark in &mut function.lifetimes {
            mark.position = self.names[mark.position];
        }
        function.lifetimes.sort_by_key(|mark| mark.position);
        // A value that has taken over uses may itself have been replaced later.
        for &(old, new) in self.replacements.iter().rev() {
            self.names[old] = self.names[new];
        }
        function.rename_values(|value| self.names[value]);
    }

    /// Whether the nodes of `block` are no longer just those of its range.
    fn has_changed(&self, function: &Function, block: BlockId) -> bool {
        let Block { nodes, phis, .. } = function.blocks[block];
        let [first, rest @ ..] = &self.previous.raw[nodes.range()] else {
            return false;
        };
        let last_phi = function.list(phis).last();
        *first != START
            || (nodes.start..)
                .zip(rest)
                .any(|(expected, found)| found.0 != expected)
            || last_phi.is_some_and(|&phi| !function.is_in_block(phi, block))
    }

    /// Moves the phis of `block`, and then its other nodes, to the end of the node vector.
    fn lay_out(&mut self, function: &mut Function, block: BlockId) {
        let mut value = function.terminator(block);
        while value != START {
            if function.nodes[value].opcode != Opcode::Phi {
                self.backwards.push(value);
            }
            value = self.previous[value];
        }
        self.backwards
            .extend(function.list(function.blocks[block].phis).iter().rev());
        let start = function.nodes.len();
        while let Some(value) = self.backwards.pop() {
            let node = replace(&mut function.nodes[value], Node::VACANT);
            self.names[value] = function.push(node, function.locations[value]);
        }
        function.blocks[block].nodes = Span::new(start, function.nodes.len());
    }
}

impl Inserter for Editor {
    #[inline]
    fn cursor(&self) -> &Cursor {
        &self.edited
    }

    #[inline]
    fn cursor_mut(&mut self) -> &mut Cursor {
        &mut self.edited
    }

    fn append(&mut self, node: Node) -> Value {
        self.link_nodes();
        let previous = self.previous[self.insertion_point];
        let value = self.push(node, self.edited.location, previous);
        self.previous[self.insertion_point] = value;
        value
    }

    fn emit(&mut self, node: Node) -> Value {
        self.append(node)
    }
}
