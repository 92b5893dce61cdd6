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
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Uses by live nodes, saturating.
    pub count: u8,
    pub kinds: UseKinds,
    /// Equal for two nodes if they share a block and no effect comes after the first and before the second.
    pub epoch: u32,
}

/// Visits users before definitions, so the uses of dead nodes never count.
pub fn count(function: &Function, reverse_postorder: &[BlockId], usages: &mut IndexVec<Value, Usage>) {
    usages.reset(function.nodes.len(), Usage::default());
    let mut epoch = 0;
    for &block in reverse_postorder.iter().rev() {
        let span = function.blocks[block].nodes;
        for edge in function.successors(block) {
            for &argument in function.list(edge.arguments) {
                note(usages, argument, span, UseKinds::VALUE | UseKinds::ON_EDGE);
            }
        }
        for (value, node) in function.nodes_of(block).rev() {
            let has_effect = node.has_effect();
            epoch += u32::from(has_effect);
            usages[value].epoch = epoch;
            if !has_effect && usages[value].count == 0 {
                continue;
            }
            let (address, inherited) = match node.opcode {
                Opcode::Load => (0, UseKinds::empty()),
                Opcode::Store => (1, UseKinds::empty()),
                Opcode::Add if function.constant(node.words[1]).is_some() => {
                    (0, (usages[value].kinds - UseKinds::ON_EDGE) | UseKinds::WITH_OFFSET)
                }
                _ => (usize::MAX, UseKinds::empty()),
            };
            for (position, &operand) in function.operands_of(node).iter().enumerate() {
                note(usages, operand, span, if position == address { inherited } else { UseKinds::VALUE });
            }
        }
    }
}

#[inline]
fn note(usages: &mut IndexVec<Value, Usage>, value: Value, block: Span, kinds: UseKinds) {
    let usage = &mut usages[value];
    usage.count = usage.count.saturating_add(1);
    let is_local = value.0.wrapping_sub(block.start) < block.end - block.start;
    usage.kinds |= kinds | if is_local { UseKinds::empty() } else { UseKinds::IN_OTHER_BLOCK };
}
