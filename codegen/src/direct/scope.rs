//! Which functions, types and operations the walk takes.

use rcc_ir::{CallSite, Convention, FloatUse, Function, Opcode, Passing, Tail};

use crate::Context;
use crate::lower::has_stack_guard;
use crate::target::STACK_ALIGNMENT;

/// Whether nothing that the function asks for as a whole rules the walk out. Samples are compiled
/// without attributes, so none may matter here.
pub fn includes(function: &Function, context: &Context) -> bool {
    has_plain_attributes(context)
        && has_plain_frame(function, context)
        && has_plain_signature(function)
        && function.annotations.is_none()
        // Programs count on the code behind such a question to be folded away.
        && !function.asks_about_constants
}

fn has_plain_attributes(context: &Context) -> bool {
    let attributes = context.attributes;
    attributes.float_use == FloatUse::Any
        && !attributes.has_strict_floats
        && !attributes.no_jump_tables
        && !attributes.is_naked
        && !attributes.instrumentation.reports_calls()
}

fn has_plain_frame(function: &Function, context: &Context) -> bool {
    let attributes = context.attributes;
    let mut slots = function.slots.raw.iter();
    slots.all(|slot| slot.alignment <= STACK_ALIGNMENT && !slot.is_scalable)
        && context.stack_alignment() == STACK_ALIGNMENT
        && !attributes.realigns_stack
        && attributes.frame_alignment == 0
        && !attributes.hardening.has_safe_stack
        && !has_stack_guard(function, attributes.hardening.protection)
        && !function.calls_returns_twice
}

fn has_plain_signature(function: &Function) -> bool {
    let signature = &function.signature;
    let mut parameters = function.abi_values[signature.parameters.range()].iter();
    signature.convention == Convention::C
        && !signature.is_variadic
        && parameters.all(|it| matches!(it.passing, Passing::Value | Passing::ResultAddress))
}

pub fn includes_call(site: &CallSite) -> bool {
    site.signature.convention == Convention::C
        && site.tail != Tail::Required
        && site.callee_type.is_none()
}

/// Whether a node with this opcode means the same in a sample as in its own function.
pub fn includes_operation(opcode: Opcode) -> bool {
    use Opcode::*;
    (Select..=InsertLane).contains(&opcode)
        || (AtomicUpdate..=Prefetch).contains(&opcode)
        || matches!(
            opcode,
            Freeze | Reduce | Trap | DebugTrap | Vendor | VendorEffect
        )
        || matches!(opcode, DynamicAlloca | StackSave | StackRestore)
}
