//! How each value is used, which decides what a pattern may absorb.

use rcc_ir::{BlockId, Function, IndexVec, Opcode, Span, Value};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct UseKinds: u8 {
        /// As anything but (the base of) the address of a load or store.
        const VALUE = 1;
        const IN_OTHER_BLOCK = 2;
        /// As the argument of a phi.
        const ON_EDGE = 4;
        /// With a constant added.
        const WITH_OFFSET = 8;
        /// Selection has let a later node define it.
        const AS_TWIN = 16;
        /// It is needed for its effect.
        const FOR_EFFECT = 32;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Uses by live nodes, saturating.
    pub count: u8,
    pub kinds: UseKinds,
    /// Equal for two nodes if they share a block and no effect comes after the first and before the
    /// second.
    pub epoch: u32,
}

/// Visits users before definitions, so the uses of dead nodes never count.
pub fn count(
    function: &Function,
    reverse_postorder: &[BlockId],
    usages: &mut IndexVec<Value, Usage>,
) {
    usages.reset(function.nodes.len(), Usage::default());
    let mut epoch = 0;
    for &block in reverse_postorder.iter().rev() {
        let span = function.blocks[block].nodes;
        for edge in function.successors(block) {
            for &argument in function.list(edge.arguments) {
                note(usages, argument, span, UseKinds::VALUE | UseKinds::ON_EDGE);
            }
        }
        for (value, node) in function
            .nodes_of(block)
            .rev()
            .filter(|(_, node)| !node.opcode.is_floating())
        {
            let has_effect = node.has_effect();
            let usage = &mut usages[value];
            epoch += u32::from(has_effect);
            usage.epoch = epoch;
            usage.kinds |= if has_effect {
                UseKinds::FOR_EFFECT
            } else {
                UseKinds::empty()
            };
            if !has_effect && usage.count == 0 {
                continue;
            }
            let [first, second, _] = node.words;
            match node.opcode {
                Opcode::Load => note(usages, first, span, UseKinds::empty()),
                Opcode::Store => {
                    note(usages, first, span, UseKinds::VALUE);
                    note(usages, second, span, UseKinds::empty());
                }
                Opcode::InlineAssembly => note_assembly(function, value, span, usages),
                Opcode::Add if function.constant(second).is_some() => {
                    note(
                        usages,
                        first,
                        span,
                        (usages[value].kinds - UseKinds::ON_EDGE) | UseKinds::WITH_OFFSET,
                    );
                    note(usages, second, span, UseKinds::VALUE);
                }
                _ => function
                    .operands_of(node)
                    .iter()
                    .for_each(|&operand| note(usages, operand, span, UseKinds::VALUE)),
            }
        }
    }
}

/// Nothing asks for the register of a statement, so one whose results are used counts as needed for
/// its effect.
#[inline(never)]
fn note_assembly(
    function: &Function,
    value: Value,
    block: Span,
    usages: &mut IndexVec<Value, Usage>,
) {
    usages[value].kinds |= UseKinds::FOR_EFFECT;
    let statement = &function.assembly[function.nodes[value].data() as usize];
    for (&operand, is_base) in function
        .operands(value)
        .iter()
        .zip(super::assembly::address_bases(statement))
    {
        note(
            usages,
            operand,
            block,
            if is_base {
                UseKinds::empty()
            } else {
                UseKinds::VALUE
            },
        );
    }
}

#[inline]
fn note(usages: &mut IndexVec<Value, Usage>, value: Value, block: Span, kinds: UseKinds) {
    let usage = &mut usages[value];
    usage.count = usage.count.saturating_add(1);
    let is_local = value.0.wrapping_sub(block.start) < block.end - block.start;
    usage.kinds |= kinds
        | if is_local {
            UseKinds::empty()
        } else {
            UseKinds::IN_OTHER_BLOCK
        };
}
