//! Lets calls become jumps, in a function whose frame holds nothing that a callee could use.

use rcc_ir::{Attributes, Function, Opcode, Passing, Tail};

/// The back end decides which of the marked calls are last in their function.
pub fn mark(function: &mut Function, attributes: &Attributes) {
    use Opcode::*;
    let parameters = &function.abi_values[function.signature.parameters.range()];
    let is_copied = |it: &rcc_ir::AbiValue| matches!(it.passing, Passing::Copied(_));
    let exposes_frame = |opcode| {
        matches!(
            opcode,
            SlotAddress | DynamicAlloca | VaStart | FrameAddress | StackSave
        )
    };
    if attributes.forbids_tail_calls
        || function.calls_returns_twice
        || parameters.iter().any(is_copied)
        || function.nodes.raw.iter().any(|it| exposes_frame(it.opcode))
    {
        return;
    }
    for site in &mut function.calls.raw {
        if site.tail == Tail::No && !site.is_invoke && !site.keeps_frame {
            site.tail = Tail::Allowed;
        }
    }
}
