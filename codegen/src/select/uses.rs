//! How each value is used, which decides what a pattern may absorb.

use rcc_ir::{BlockId, Function, IndexVec, Node, Opcode, Span, Value};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct UseKinds: u8 {
        /// It is used as anything but the address of a load or store, or the base of one.
        const VALUE = 1;
        const IN_OTHER_BLOCK = 2;
        /// It is the argument of a phi.
        const ON_EDGE = 4;
        /// A constant is added to it.
        const WITH_OFFSET = 8;
        /// Selection has let a later node define it.
        const AS_TWIN = 16;
        /// It is needed for its effect.
        const FOR_EFFECT = 32;
        /// It may be an operand of a `Sub`.
        const IN_DIFFERENCE = 64;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// How many uses by live nodes it has. The count saturates.
    pub count: u8,
    pub kinds: UseKinds,
    /// This is equal for two nodes if they share a block and no effect comes after the first and
    /// before the second.
    pub epoch: u32,
}

type Usages = IndexVec<Value, Usage>;

/// Visits users before definitions, so the uses of dead nodes never count.
pub fn count(function: &Function, reverse_postorder: &[BlockId], usages: &mut Usages) {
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
            if node.opcode.is_floating() {
                continue;
            }
            let has_effect = node.has_effect();
            let usage = &mut usages[value];
            epoch += u32::from(has_effect);
            usage.epoch = epoch;
            usage.kinds |= kinds_if(has_effect, UseKinds::FOR_EFFECT);
            if has_effect || usage.count > 0 {
                note_operands(function, value, node, span, usages);
            }
        }
    }
}

/// Counts the uses by a live node, which lies in `block`.
#[inline(always)]
fn note_operands(function: &Function, value: Value, node: &Node, block: Span, usages: &mut Usages) {
    match node.opcode {
        Opcode::Load => note(usages, node.pointer(), block, UseKinds::empty()),
        Opcode::Store => {
            note(usages, node.stored_value(), block, UseKinds::VALUE);
            note(usages, node.pointer(), block, UseKinds::empty());
        }
        Opcode::InlineAssembly => note_assembly(function, value, block, usages),
        // The base is used as its sum is, since an addressing mode can absorb the offset.
        Opcode::Add if function.constant(node.operand(1)).is_some() => {
            let [base, offset] = node.operands();
            let inherited = usages[value].kinds - UseKinds::ON_EDGE;
            note(usages, base, block, inherited | UseKinds::WITH_OFFSET);
            note(usages, offset, block, UseKinds::VALUE);
        }
        Opcode::Sub => {
            for operand in node.operands::<2>() {
                note(
                    usages,
                    operand,
                    block,
                    UseKinds::VALUE | UseKinds::IN_DIFFERENCE,
                );
            }
        }
        _ => {
            for &operand in function.operands_of(node) {
                note(usages, operand, block, UseKinds::VALUE);
            }
        }
    }
}

/// Nothing asks for the register of a statement, so a statement whose results are used counts as
/// needed for its effect.
#[inline(never)]
fn note_assembly(function: &Function, value: Value, block: Span, usages: &mut Usages) {
    usages[value].kinds |= UseKinds::FOR_EFFECT;
    let bases = super::assembly::address_bases(function.statement(&function.nodes[value]));
    for (&operand, is_base) in function.operands(value).iter().zip(bases) {
        note(usages, operand, block, kinds_if(!is_base, UseKinds::VALUE));
    }
}

/// Counts one use of `value` by a node of `block`.
#[inline]
fn note(usages: &mut Usages, value: Value, block: Span, kinds: UseKinds) {
    let usage = &mut usages[value];
    usage.count = usage.count.saturating_add(1);
    let is_local = value.0.wrapping_sub(block.start) < block.end - block.start;
    usage.kinds |= kinds | kinds_if(!is_local, UseKinds::IN_OTHER_BLOCK);
}

#[inline(always)]
fn kinds_if(condition: bool, kinds: UseKinds) -> UseKinds {
    if condition { kinds } else { UseKinds::empty() }
}
