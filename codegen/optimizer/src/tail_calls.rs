//! Lets calls become jumps, in a function whose frame holds nothing that a callee could use.

use rcc_ir::{
    BlockId, Builder, ControlFlow, Cursor, Function, Inserter, Node, Opcode, Passing, Span, Tail,
    Value, Values,
};

use crate::append::{cut_short, edge_with, with_cursor};
use crate::inline::has_signature_of;
use crate::program::Program;

fn may_leave_frame(function: &Function, program: &dyn Program) -> bool {
    use Opcode::*;
    let parameters = &function.abi_values[function.signature.parameters.range()];
    let is_copied = |it: &rcc_ir::AbiValue| matches!(it.passing, Passing::Copied(_));
    let exposes_frame = |opcode| {
        matches!(
            opcode,
            SlotAddress | DynamicAlloca | VaStart | FrameAddress | StackSave
        )
    };
    !program.attributes(function.symbol).forbids_tail_calls
        && !function.calls_returns_twice
        && !parameters.iter().any(is_copied)
        && !function.nodes.raw.iter().any(|it| exposes_frame(it.opcode))
}

/// The back end decides which of the marked calls are last in their function.
pub fn mark(function: &mut Function, program: &dyn Program) {
    if !may_leave_frame(function, program) {
        return;
    }
    for site in &mut function.calls.raw {
        if site.tail == Tail::No && !site.is_invoke && !site.keeps_frame {
            site.tail = Tail::Allowed;
        }
    }
}

/// Makes a loop of a function that ends by calling itself. Returns how many calls became jumps.
pub fn remove_recursion(
    function: &mut Function,
    program: &dyn Program,
    flow: &ControlFlow,
) -> usize {
    let blocks = flow.reverse_postorder().iter();
    let calls = Vec::from_iter(
        blocks.filter_map(|&block| Some((block, last_recursive_call(function, block)?))),
    );
    if calls.is_empty()
        || !may_loop(function, program)
        || !program.permits("make a loop of recursion")
    {
        return 0;
    }
    function.hints.forget_scopes();
    with_cursor(function, |cursor| {
        let (header, positions) = open_entry(cursor);
        for &(block, call) in &calls {
            let arguments: Values = positions
                .iter()
                .map(|&it| cursor.function.operands(call)[1 + it])
                .collect();
            let edge = edge_with(cursor, header, &arguments);
            let block = if block == BlockId::ENTRY {
                header
            } else {
                block
            };
            cut_short(&mut cursor.function, block, call, edge);
        }
    });
    calls.len()
}

fn may_loop(function: &Function, program: &dyn Program) -> bool {
    let module = program.module();
    let parameters = &function.abi_values[function.signature.parameters.range()];
    let traced = &program.attributes(function.symbol).instrumentation;
    may_leave_frame(function, program)
        && module.has_final_definition(&module.symbols[function.symbol])
        && !traced.reports_calls()
        && parameters.iter().all(|it| it.passing != Passing::Error)
}

/// The block's call of its own function, if nothing follows but the return of its results.
fn last_recursive_call(function: &Function, block: BlockId) -> Option<Value> {
    let does_work = |(_, node): &(Value, &Node)| {
        !node.opcode.is_floating()
            && !matches!(node.opcode, Opcode::Result | Opcode::Phi | Opcode::Assume)
    };
    let last_work = |block| function.nodes_of(block).rev().skip(1).find(does_work);
    let (call, node) = last_work(block).filter(|(_, node)| node.opcode == Opcode::Call)?;
    let site = &function.calls[node.call_site()];
    let is_plain =
        !site.is_invoke && !site.keeps_frame && has_signature_of(function, site, function);
    (function.direct_callee(node)? == function.symbol && is_plain).then_some(())?;
    let (last, phis, arguments) = match function.successors(block) {
        [edge]
            if last_work(edge.target).is_none()
                && function.nodes[function.terminator(block)].opcode == Opcode::Jump =>
        {
            (
                edge.target,
                function.blocks[edge.target].phis,
                edge.arguments,
            )
        }
        _ => (block, Span::default(), Span::default()),
    };
    let is_result = |(position, value): (usize, &Value)| {
        let phi = function.list(phis).iter().position(|it| it == value);
        let given = &function.nodes[phi.map_or(*value, |it| function.list(arguments)[it])];
        given.operands_if(Opcode::Result) == Some([call]) && given.position() == position
    };
    let end = &function.nodes[function.terminator(last)];
    (end.opcode == Opcode::Return && function.operands_of(end).iter().enumerate().all(is_result))
        .then_some(call)
}

/// Moves the entry's nodes to a new block, whose phis are the old parameters. Returns that block,
/// and the position of each of those parameters.
fn open_entry(cursor: &mut Cursor) -> (BlockId, Vec<usize>) {
    let function = &mut cursor.function;
    let entry = function.nodes_of(BlockId::ENTRY);
    let parameters = Vec::from_iter(
        entry
            .filter(|it| it.1.opcode == Opcode::Parameter)
            .map(|(value, &node)| (value, node)),
    );
    let header = function.blocks.push(function.blocks[BlockId::ENTRY]);
    function.blocks[header].phis =
        Span::append(&mut function.lists, parameters.iter().map(|it| it.0));
    for &(value, node) in &parameters {
        function.nodes[value] = Node::new(Opcode::Phi, node.ty, []);
    }
    cursor.enter(BlockId::ENTRY);
    let arguments: Values = parameters.iter().map(|it| cursor.append(it.1)).collect();
    let edge = edge_with(cursor, header, &arguments);
    cursor.jump(edge);
    (
        header,
        parameters.iter().map(|it| it.1.position()).collect(),
    )
}
