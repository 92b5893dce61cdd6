//! Numbers the ways out of each `asm goto` again, after some have come to lead to one block.
//!
//! Such labels must share a way, since tools that patch or check the statement take them for one
//! address. The last result of a statement is used by the switch that ends its block, if at all.

use rcc_ir::{Case, Function, Node, Opcode, Span, Value};

pub fn renumber(function: &mut Function) {
    if function.assembly.iter().all(|it| it.label_count == 0) {
        return;
    }
    for block in function.blocks.indices() {
        for value in function.values(block) {
            let node = &function.nodes[value];
            if node.opcode == Opcode::InlineAssembly && function.statement(node).label_count > 0 {
                renumber_statement(function, value, function.terminator(block));
            }
        }
    }
}

/// Whether `value` tells which way a statement has taken.
pub fn is_exit(function: &Function, value: Value) -> bool {
    let node = &function.nodes[value];
    let producer = node
        .operands_if(Opcode::Result)
        .map(|[it]| &function.nodes[it]);
    let statement = producer
        .filter(|it| it.opcode == Opcode::InlineAssembly)
        .map(|it| function.statement(it));
    statement.is_some_and(|it| it.label_count > 0 && node.position() + 1 == it.results.len())
}

fn renumber_statement(function: &mut Function, value: Value, terminator: Value) {
    let position = function.nodes[value].data() as usize;
    let Some(exit) = function.results(value).find(|&it| is_exit(function, it)) else {
        let statement = &mut function.assembly[position];
        statement.label_exits.fill(0);
        statement.label_count = 0;
        statement.results.pop();
        return;
    };
    let switch = function.nodes[terminator];
    if switch.operands_if(Opcode::Switch) != Some([exit]) {
        return;
    }
    let old = function.assembly[position].label_exits.iter();
    let exits = Vec::from_iter(old.map(|&it| function.edge_for(&switch, it.into())));
    let count = exits.iter().copied().max().unwrap_or(0).max(1);
    let cases = (1..=count)
        .filter(|it| exits.contains(it))
        .map(|edge| Case {
            value: edge.into(),
            edge,
        });
    let cases = Span::append(&mut function.cases, cases);
    function.nodes[terminator] = Node::switch(Opcode::Switch, exit, cases).with_flags(switch.flags);
    function.assembly[position].label_exits = exits;
    function.assembly[position].label_count = count;
}
