//! The metadata of instructions, other than their locations.

use rcc_ir::{Flags, MetadataId, MetadataValue, Opcode, Value};
use smallvec::SmallVec;

use super::Builder;
use crate::error::Result;

/// The kinds that matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    Profile,
    Unpredictable,
    Invariant,
    Assignment,
}

impl Attachment {
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"prof" => Self::Profile,
            b"unpredictable" => Self::Unpredictable,
            b"invariant.load" => Self::Invariant,
            b"DIAssignID" => Self::Assignment,
            _ => return None,
        })
    }
}

impl Builder<'_> {
    /// The nodes that the current instruction has made.
    pub fn instruction_nodes(&self) -> std::ops::Range<usize> {
        self.first_node..self.function.nodes.len()
    }

    /// Applies an attachment to the instruction that made `nodes`, at any time before the function is finished.
    pub fn attach(&mut self, nodes: std::ops::Range<usize>, attachment: Attachment, id: MetadataId) -> Result {
        let Some(last) = nodes.clone().last().map(|index| Value(index as u32)) else { return Ok(()) };
        let (opcodes, flag): (&[_], _) = match attachment {
            Attachment::Profile if self.function.nodes[last].opcode == Opcode::Select => {
                self.function.nodes[last].detail = rcc_ir::Lean::from_weights(&self.branch_weights(id)?) as u16;
                return Ok(());
            }
            Attachment::Profile => return self.branch_weights(id).map(|weights| self.weigh_successors(last, &weights)),
            Attachment::Unpredictable => (&[Opcode::Select, Opcode::Branch], Flags::UNPREDICTABLE),
            Attachment::Invariant => (&[Opcode::Load], Flags::INVARIANT),
            Attachment::Assignment => {
                self.function.debug.assignments.extend(self.keeps_debug_records.then_some((last, id)));
                return Ok(());
            }
        };
        for node in self.function.nodes.raw[nodes].iter_mut().filter(|node| opcodes.contains(&node.opcode)) {
            node.flags |= flag;
        }
        Ok(())
    }

    /// Empty if the node is another kind of profile.
    fn branch_weights(&mut self, id: MetadataId) -> Result<SmallVec<[u32; 8]>> {
        let node = &mut self.buffers.lines.node;
        self.metadata.read(id, node)?;
        if *self.metadata.text(node.items().next().unwrap_or(MetadataValue::Null))? != *b"branch_weights" {
            return Ok(SmallVec::new());
        }
        let weight = |item| {
            if let MetadataValue::Constant(_, bits) = item { Some(bits.min(u32::MAX.into()) as u32) } else { None }
        };
        Ok(node.items().filter_map(weight).collect())
    }
}
