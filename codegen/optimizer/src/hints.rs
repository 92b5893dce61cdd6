//! What front ends tell and ask the optimiser. None of it may reach the back end.

use rcc_ir::{
    Builder, Condition, DebugOperand, Flags, Function, Node, Opcode, RecordEffect, Span, Type,
    Value,
};

use crate::copy::abandoned;
use crate::program::Program;

/// The weights of the expected edge, and of any other.
const LIKELY: u32 = 2000;
const UNLIKELY: u32 = 1;
/// How far a condition is followed to an `Expect`.
const MAX_DEPTH: u32 = 5;

/// Turns each `Expect` into the weights of the branch that it decides.
pub fn weigh_branches(function: &mut Function) {
    for block in function.blocks.indices() {
        let terminator = function.nodes[function.terminator(block)];
        let expected = || expected(function, terminator.operand(0), MAX_DEPTH);
        let likely = match terminator.opcode {
            Opcode::Branch => expected().map(|bits| u32::from(bits == 0)),
            Opcode::Switch => expected().map(|bits| function.edge_for(&terminator, bits)),
            _ => None,
        };
        let edges = &mut function.edges[function.blocks[block].edges.range()];
        if likely.is_some() && edges.iter().all(|edge| edge.weight == 0) {
            for (edge, position) in edges.iter_mut().zip(0..) {
                edge.weight = if likely == Some(position) {
                    LIKELY
                } else {
                    UNLIKELY
                };
            }
        }
    }
    for node in &mut function.nodes.raw {
        if node.opcode == Opcode::Expect {
            *node = Node::new(Opcode::Bitcast, node.ty, [node.operand(0)]);
        }
    }
}

fn expected(function: &Function, value: Value, depth: u32) -> Option<i64> {
    let node = &function.nodes[value];
    let source = || expected(function, node.operand(0), depth.checked_sub(1)?);
    let constant = || function.constant(node.operand(1));
    let bits = match node.opcode {
        Opcode::Expect => constant()?,
        Opcode::Trunc | Opcode::SExt => source()?,
        Opcode::ZExt => source()? & rcc_ir::low_bits(function.ty(node.operand(0)).bits()) as i64,
        Opcode::Xor => source()? ^ constant()?,
        Opcode::ICmp if node.condition().is_equality() => {
            ((source()? == constant()?) == (node.condition() == Condition::EQ)).into()
        }
        _ => return None,
    };
    node.ty.word_bits()?;
    Some(Node::constant(node.ty, bits).immediate())
}

/// The optimiser does not follow assignments to their stores, so such variables become unknown.
pub fn forget_assignments(function: &mut Function) {
    let debug = &mut function.debug;
    debug.assignments.clear();
    for position in 0..debug.records.len() {
        let record = debug.records[position];
        if matches!(record.effect, RecordEffect::Assign { .. }) {
            debug.records[position] = abandoned(debug, record, record.before).unwrap_or(record);
        }
    }
}

/// Whether a load or a parameter is known not to give zero.
pub fn promises_non_zero(node: &Node) -> bool {
    node.flags.contains(Flags::NON_ZERO | Flags::DEFINED) && node.ty == Type::POINTER
}

/// States what a load or a parameter has promised of the `value` that takes its place.
#[inline]
pub fn pass_on_promise(builder: &mut impl Builder, promiser: &Node, value: Value) {
    if promises_non_zero(promiser) && !builder.node(value).opcode.is_floating() {
        let operands = [value, builder.constant(promiser.ty, 0)];
        builder.emit(Node::new(Opcode::Assume, Type::VOID, operands).with_condition(Condition::NE));
    }
}

/// Assumptions have done their work once the branches are final, and are then only in the way.
pub fn drop_assumptions(function: &mut Function) {
    let nodes = function.nodes.raw.iter_mut();
    nodes
        .filter(|node| node.opcode == Opcode::Assume)
        .for_each(|node| *node = Node::VACANT);
}

/// Clears the flags and the data that only the optimiser understands.
pub fn strip(function: &mut Function) {
    // The type of a callee that has become known needs no check.
    for node in function
        .nodes
        .raw
        .iter()
        .filter(|it| it.opcode == Opcode::Call)
    {
        if function.direct_callee(node).is_some() {
            function.calls[node.call_site()].callee_type = None;
        }
    }
    for node in &mut function.nodes.raw {
        *node = match node.opcode {
            Opcode::Assume => Node::VACANT,
            Opcode::Parameter => node.with_flags(Flags::empty()).with_detail(0),
            Opcode::Add => node.with_flags(node.flags - Flags::WITHIN_OBJECT),
            Opcode::Load | Opcode::Store => node
                .with_flags(node.flags - (Flags::SCOPED | Flags::NON_ZERO | Flags::DEFINED))
                .with_data(0),
            _ => continue,
        };
    }
}

/// The answer to an `IsConstant` or an `ObjectSize`, if it can no longer change.
pub fn answer(function: &Function, program: &dyn Program, question: &Node) -> Option<i64> {
    let subject = &function.nodes[question.operand(0)];
    let size = match (question.opcode, subject.opcode) {
        (Opcode::IsConstant, opcode) => return opcode.is_constant().then_some(1),
        (_, Opcode::SlotAddress) if !function.slots[subject.slot()].is_scalable => {
            function.slots[subject.slot()].size
        }
        (_, Opcode::SymbolAddress) => {
            let module = program.module();
            let symbol = &module.symbols[subject.symbol()];
            let is_variable = symbol.kind == rcc_ir::SymbolKind::Variable;
            (is_variable && module.has_final_definition(symbol)).then_some(symbol.size)?
        }
        _ => return None,
    };
    Some(size.saturating_sub(subject.immediate() as u64) as i64)
}

/// Answers the questions that are left, and drops the selectors that only inlining needs. Returns
/// whether there was a question.
pub fn settle(function: &mut Function, program: &dyn Program) -> bool {
    let mut has_answered = false;
    for value in function.nodes.indices() {
        let node = function.nodes[value];
        if matches!(node.opcode, Opcode::IsConstant | Opcode::ObjectSize) {
            let is_maximum = node.opcode == Opcode::ObjectSize && node.detail == 0;
            let bits = answer(function, program, &node).unwrap_or(-i64::from(is_maximum));
            function.nodes[value] = Node::constant(node.ty, bits);
            has_answered = true;
        } else if function.resumed(&node).is_some() {
            let Span { start, end } = node.span();
            function.nodes[value] = node.with_span(Span {
                start,
                end: end - 1,
            });
            function.calls[node.call_site()].signature.parameters.end -= 1;
        }
    }
    has_answered
}

/// Removes the slots whose address nothing uses.
pub fn drop_unused_slots(function: &mut Function) {
    let mut names = rcc_ir::IndexVec::from(vec![None; function.slots.len()]);
    let old = std::mem::take(&mut function.slots);
    for node in &mut function.nodes.raw {
        if node.opcode == Opcode::SlotAddress {
            let slot = node.slot();
            let name = names[slot].get_or_insert_with(|| function.slots.push(old[slot]));
            *node = node.with_data(name.0);
        }
    }
    function.lifetimes.retain_mut(|mark| {
        let was_computed = mark.slot.is_none();
        mark.slot = mark.slot.and_then(|slot| names[slot]);
        was_computed || mark.slot.is_some()
    });
    for operand in &mut function.debug.operands {
        if let DebugOperand::Slot { slot, .. } = operand {
            match names[*slot] {
                Some(name) => *slot = name,
                None => *operand = DebugOperand::Undefined,
            }
        }
    }
}
