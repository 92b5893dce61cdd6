//! Infers which functions never unwind, so that the calls of them need no landing pads.

use rcc_ir::{Function, Linkage, Opcode};

use crate::program::Program;

/// Another copy of a weak function may have been optimised less, so nothing is inferred from one.
pub fn is_impossible(function: &Function, program: &dyn Program) -> bool {
    let module = program.module();
    let symbol = &module.symbols[function.symbol];
    let is_exact =
        symbol.is_defined && symbol.linkage != Linkage::Weak && module.has_final_definition(symbol);
    is_exact
        && !program.attributes(function.symbol).is_naked
        && function.nodes.raw.iter().all(|node| match node.opcode {
            Opcode::Call => function.calls[node.call_site()].never_unwinds,
            Opcode::InlineAssembly => !function.statement(node).may_unwind,
            _ => true,
        })
}

pub fn mark_calls(function: &mut Function, program: &dyn Program) {
    for node in function
        .nodes
        .raw
        .iter()
        .filter(|it| it.opcode == Opcode::Call)
    {
        let summary = function
            .direct_callee(node)
            .and_then(|it| program.summary(it));
        function.calls[node.call_site()].never_unwinds |=
            summary.is_some_and(|it| it.never_unwinds);
    }
}
