//! Changes single nodes and edges of a function.
//!
//! During an edit, values and blocks keep their numbers, so a pass's analyses stay usable. New
//! nodes go to the end of the node vector, and a linked list says where they belong. The range of a
//! block therefore lacks its new nodes, and that of a split block holds only its terminator. When
//! the edit ends, one copy puts all nodes in order and drops unreachable blocks.
//!
//! Each change takes constant time, or that of the list which it extends. An edit that changes
//! nothing copies nothing.

use std::mem::{swap, take};

use super::{Builder, Cursor, Inserter, Rewriter, ValueMap};
use crate::{
    Block, BlockId, ControlFlow, Edge, EdgeId, EdgeKind, Function, IndexVec, Location, Node,
    Opcode, Span, Type, Value,
};

/// An editor is a builder, whose nodes go to its insertion point. It keeps its buffers between
/// functions.
#[derive(Debug, Default)]
pub struct Editor {
    /// Holds the function during an edit.
    edited: Cursor,
    /// The node before which new ones go.
    insertion_point: Value,
    /// Empty until something changes.
    links: IndexVec<Value, Link>,
    layout: Layout,
}

#[derive(Clone, Copy, Debug)]
struct Link {
    /// The node before this one in its block.
    previous: Option<Value>,
    /// The value that takes over this one's uses.
    replacement: Option<Value>,
}

impl Editor {
    /// Lets `change` edit `function`, which it reaches through the editor.
    pub fn edit(&mut self, function: &mut Function, change: impl FnOnce(&mut Self)) {
        self.links.clear();
        swap(&mut self.edited.function, function);
        change(self);
        swap(&mut self.edited.function, function);
        if !self.links.is_empty() {
            self.layout.run(function, &self.links);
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

    /// Drops `old`, and gives its uses to `new`, which must be defined before it.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.link_nodes();
        self.links[old].replacement = Some(new);
    }

    /// Adds a phi after the others of `block`. Each edge to the block then needs
    /// [another argument](Self::add_argument).
    pub fn add_phi(&mut self, block: BlockId, ty: Type) -> Value {
        let phi = self.push(Node::new(Opcode::Phi, ty, []), Location::NONE, None);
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
        self.link_nodes();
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
        let onward = self.end_with_jump(block, Edge { weight: 0, ..old }, None);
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
        let last_kept = self.links[first].previous.take();
        self.end_with_jump(block, Edge::to(tail), last_kept);
        tail
    }

    /// Replaces the branch or the switch that ends `block` by a jump along one of its edges.
    pub fn fold_branch(&mut self, block: BlockId, taken: EdgeId) {
        self.link_nodes();
        let terminator = self.function().terminator(block);
        self.set_node(terminator, Node::new(Opcode::Jump, Type::VOID, []));
        self.function_mut().blocks[block].edges = Span {
            start: taken.0,
            end: taken.0 + 1,
        };
    }

    fn end_with_jump(&mut self, block: BlockId, edge: Edge, previous: Option<Value>) -> EdgeId {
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

    fn push(&mut self, node: Node, location: Location, previous: Option<Value>) -> Value {
        self.link_nodes();
        self.links.push(Link {
            previous,
            replacement: None,
        });
        self.function_mut().push(node, location)
    }

    /// Prepares for the first change that needs a new layout.
    fn link_nodes(&mut self) {
        if !self.links.is_empty() {
            return;
        }
        let function = &self.edited.function;
        let links = function.nodes.indices().map(|value| Link {
            previous: value.0.checked_sub(1).map(Value),
            replacement: None,
        });
        self.links.raw.extend(links);
        for block in function.blocks.raw.iter().filter(|it| !it.is_removed()) {
            self.links[Value(block.nodes.start)].previous = None;
        }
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
        let previous = self.links[self.insertion_point].previous;
        let value = self.push(node, self.edited.location, previous);
        self.links[self.insertion_point].previous = Some(value);
        value
    }

    fn emit(&mut self, node: Node) -> Value {
        self.append(node)
    }
}

/// Copies an edited function in the order of its links.
#[derive(Debug, Default)]
struct Layout {
    flow: ControlFlow,
    copy: Cursor,
    map: ValueMap,
    /// The nodes of one block, from the last to the first.
    pending: Vec<Value>,
    /// For each node of a reachable block: where its copy begins.
    positions: IndexVec<Value, Option<Value>>,
}

impl Layout {
    fn run(&mut self, function: &mut Function, links: &IndexVec<Value, Link>) {
        self.flow.compute_order_of(function);
        self.positions.reset(function.nodes.len(), None);
        self.copy.start_copy_of(function);
        let mut rewriter = Rewriter::new(function, take(&mut self.copy), &mut self.map);
        for &block in self.flow.reverse_postorder() {
            rewriter.begin_block(block);
            let terminator = function.terminator(block);
            let backwards = std::iter::successors(Some(terminator), |&it| links[it].previous);
            self.pending.extend(backwards);
            while let Some(value) = self.pending.pop() {
                self.positions[value] = Some(rewriter.cursor().next_value());
                rewriter.locate_at(value);
                let node = function.nodes[value];
                let copy = match links[value].replacement {
                    Some(replacement) => rewriter.mapped(replacement),
                    None if node.opcode.is_floating() || node.opcode == Opcode::Phi => continue,
                    None if value == terminator => break,
                    None => rewriter.copy_node(node),
                };
                rewriter.define(value, copy);
            }
            rewriter.copy_terminator(block);
        }
        self.copy = rewriter.finish();
        self.copy.function.take_unchanged_tables(function);
        swap(&mut self.copy.function, function);
        function.move_marks(|value| self.positions[value]);
    }
}
