//! Checks a function of a module that was made for another architecture than the one it is compiled
//! for.
//!
//! A front end applies a part of its target's ABI itself: it lays out `va_list`, and decides how
//! structures and `long double` are passed. Where that shows in the IR, code for another target
//! would be garbage.

use rcc_codegen::Context;
use rcc_ir::{AbiValue, Function, Module, Node, Opcode, Passing, Type, Value};

/// Says how the function depends on the ABI that it was made for, if it visibly does.
pub fn dependence(function: &Function, context: &Context) -> Option<&'static str> {
    let nodes = &function.nodes.raw;
    let has_extended_float = nodes.iter().any(|node| node.ty == Type::F80);
    if has_extended_float && !context.target.actions().is_legal(Type::F80) {
        return Some("its use of x86_fp80");
    }
    if depends_on_va_list_layout(function, context) {
        return Some("the layout of its va_list");
    }
    let mut external_calls = nodes
        .iter()
        .filter(|node| calls_external(function, context.module, node));
    external_calls.find_map(|call| {
        let signature = function.calls[call.call_site()].signature;
        let values = [signature.parameters, signature.results]
            .map(|span| &function.abi_values[span.range()]);
        values.into_iter().flatten().find_map(lowered_value)
    })
}

fn calls_external(function: &Function, module: &Module, node: &Node) -> bool {
    let is_external = |callee: Value| {
        let address = function.nodes[callee];
        address.opcode == Opcode::SymbolAddress && !module.symbols[address.symbol()].is_defined
    };
    node.opcode == Opcode::Call && is_external(function.operands_of(node)[0])
}

/// Describes an argument or a result whose form the front end chose for its own target.
fn lowered_value(value: &AbiValue) -> Option<&'static str> {
    match value.passing {
        Passing::Copied(_) => Some("a byval argument of an external function"),
        _ if matches!(value.ty, Type::F80 | Type::F128) => {
            Some("a long double in a call to an external function")
        }
        _ if value.ty.is_float() && value.group > 1 => {
            Some("a structure of floats in a call to an external function")
        }
        _ => None,
    }
}

/// Whether the function depends on the layout of a `va_list`. It does unless each list is a slot
/// that is large enough, and that nothing looks into but the intrinsics, `va_arg` and the C
/// library.
fn depends_on_va_list_layout(function: &Function, context: &Context) -> bool {
    let slot_at = |address: Value| {
        let node = function.nodes[address];
        (node.opcode == Opcode::SlotAddress).then(|| node.slot())
    };
    let needed: u32 = context
        .target
        .convention()
        .va_list
        .iter()
        .map(|field| field.ty().bytes())
        .sum();
    let mut is_list = vec![false; function.slots.len()];
    for node in function
        .nodes
        .raw
        .iter()
        .filter(|node| matches!(node.opcode, Opcode::VaStart | Opcode::VaCopy))
    {
        match slot_at(function.operands_of(node)[0]) {
            Some(slot) if function.slots[slot].size >= needed.into() => {
                is_list[slot.0 as usize] = true
            }
            _ => return true,
        }
    }
    let names_list = |&value: &Value| slot_at(value).is_some_and(|slot| is_list[slot.0 as usize]);
    function.nodes.raw.iter().any(|node| {
        function.operands_of(node).iter().any(names_list)
            && !matches!(
                node.opcode,
                Opcode::VaStart | Opcode::VaCopy | Opcode::VaArgument
            )
            && !calls_external(function, context.module, node)
    })
}
