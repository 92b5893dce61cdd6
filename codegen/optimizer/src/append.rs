//! Adds blocks to a function whose other nodes stay where they are, so that analyses of those hold.

use std::mem::swap;

use rcc_ir::{
    BlockId, Builder, Cursor, Edge, EdgeId, Function, Location, Node, Opcode, Span, Type, Value,
    Values,
};

/// Lets `build` append to `function` through a cursor.
pub fn with_cursor<T>(function: &mut Function, build: impl FnOnce(&mut Cursor) -> T) -> T {
    let mut cursor = Cursor::default();
    swap(&mut cursor.function, function);
    let result = build(&mut cursor);
    swap(&mut cursor.function, function);
    result
}

/// Leads a normal edge to a new block, and starts to fill that. Returns the edge as it was.
pub fn divert(cursor: &mut Cursor, id: EdgeId) -> Edge {
    let block = cursor.new_block();
    let edge = cursor.function.edge_mut(id);
    let old = Edge { weight: 0, ..*edge };
    edge.target = block;
    edge.arguments = Span::default();
    cursor.enter(block);
    cursor.location = Location::NONE;
    old
}

pub fn arguments_of(function: &Function, edge: Edge) -> Values {
    function.list(edge.arguments).into()
}

pub fn edge_with(cursor: &mut Cursor, target: BlockId, arguments: &[Value]) -> Edge {
    Edge::to(target).with_arguments(cursor.list_of(arguments))
}

pub fn branch(cursor: &mut Cursor, condition: Value, edges: [Edge; 2]) {
    cursor.end_block(Node::new(Opcode::Branch, Type::VOID, [condition]), &edges);
}

/// Makes a jump of the node `last`, which ends `block` from now on.
pub fn cut_short(function: &mut Function, block: BlockId, last: Value, edge: Edge) {
    function.nodes[last] = Node::new(Opcode::Jump, Type::VOID, []);
    function.blocks[block].nodes.end = last.0 + 1;
    function.blocks[block].edges = Span::append(&mut function.edges, [Edge { weight: 0, ..edge }]);
}

/// A node that only stands for `value`. The next walk removes it.
pub fn alias_of(function: &Function, value: Value) -> Node {
    Node::new(Opcode::Bitcast, function.ty(value), [value])
}
