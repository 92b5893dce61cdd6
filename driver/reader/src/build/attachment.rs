//! Applies the metadata that is attached to functions and instructions, other than locations.

use rcc_ir::{Flags, MetadataId, MetadataValue, Opcode, Value};
use smallvec::SmallVec;

use super::Builder;
use crate::error::{Result, fail};
use crate::module::{Attachment, read_section_prefix};

impl Builder<'_> {
    /// The nodes that the current instruction has made.
    pub fn instruction_nodes(&self) -> std::ops::Range<usize> {
        self.first_node..self.function.nodes.len()
    }

    /// Applies an attachment of the function itself.
    pub fn attach_to_function(&mut self, attachment: Attachment, id: MetadataId) -> Result {
        match attachment {
            Attachment::Debug => self.set_subprogram(id)?,
            Attachment::TypeSignature => self.set_type_signature(id)?,
            Attachment::TypeId => self.set_type_id(id)?,
            Attachment::AddressLists => self.annotations().own_lists = self.address_lists(id)?,
            Attachment::Profile => {
                self.entry_count = self
                    .profile_counts(id, b"function_entry_count")?
                    .first()
                    .copied()
            }
            Attachment::SectionPrefix => {
                self.function.section_prefix = read_section_prefix(self.metadata, id)?
            }
            Attachment::AbsoluteSymbol | Attachment::Associated | Attachment::Exclude => {
                fail!(
                    self.start,
                    "!absolute_symbol, !associated and !exclude are not supported on a function's body"
                )
            }
            Attachment::Assignment
            | Attachment::Hint(_)
            | Attachment::Invariant
            | Attachment::Unpredictable => {}
        }
        Ok(())
    }

    /// Puts the function in the hot or the cold section if the module's profile says so. With a
    /// profile, branch weights are execution counts.
    pub(super) fn place_by_profile(&mut self) {
        let (Some(thresholds), Some(entries)) = (self.declarations.profile, self.entry_count)
        else {
            return;
        };
        let heaviest = self
            .function
            .edges
            .iter()
            .map(|edge| u64::from(edge.weight))
            .max();
        let busiest = if entries == 0 {
            0
        } else {
            entries.max(heaviest.unwrap_or(0))
        };
        self.function.section_prefix = thresholds
            .section_prefix(busiest)
            .or(self.function.section_prefix);
    }

    /// Applies an attachment to the instruction that made `nodes`, at any time before the function
    /// is finished.
    pub fn attach(
        &mut self,
        nodes: std::ops::Range<usize>,
        attachment: Attachment,
        id: MetadataId,
    ) -> Result {
        let Some(last) = nodes.clone().last().map(|index| Value(index as u32)) else {
            return Ok(());
        };
        let (opcodes, flag): (&[_], _) = match attachment {
            Attachment::Profile if self.function.nodes[last].opcode == Opcode::Select => {
                self.function.nodes[last].detail =
                    rcc_ir::BranchBias::from_weights(&self.branch_weights(id)?) as u16;
                return Ok(());
            }
            Attachment::Profile => {
                return self
                    .branch_weights(id)
                    .map(|weights| self.weigh_successors(last, &weights));
            }
            Attachment::AddressLists => return self.list_nodes(nodes, id),
            Attachment::Hint(hint) => return self.attach_hint(nodes, hint, id),
            Attachment::Unpredictable => (&[Opcode::Select, Opcode::Branch], Flags::UNPREDICTABLE),
            Attachment::Invariant => (&[Opcode::Load], Flags::INVARIANT),
            Attachment::Assignment => {
                self.function
                    .debug
                    .assignments
                    .extend(self.keeps_debug_records.then_some((last, id)));
                return Ok(());
            }
            // The readers handle locations themselves, and the other kinds apply to symbols.
            _ => return Ok(()),
        };
        for node in self.function.nodes.raw[nodes]
            .iter_mut()
            .filter(|node| opcodes.contains(&node.opcode))
        {
            node.flags |= flag;
        }
        Ok(())
    }

    fn branch_weights(&mut self, id: MetadataId) -> Result<SmallVec<[u32; 8]>> {
        let counts = self.profile_counts(id, b"branch_weights")?;
        Ok(counts
            .into_iter()
            .map(|count| count.try_into().unwrap_or(u32::MAX))
            .collect())
    }

    /// Returns the counts in a `!prof` node, or none if the node is not of this `kind`.
    fn profile_counts(&mut self, id: MetadataId, kind: &[u8]) -> Result<SmallVec<[u64; 4]>> {
        let node = &mut self.buffers.lines.node;
        self.metadata.read(id, node)?;
        if *self
            .metadata
            .text(node.items().next().unwrap_or(MetadataValue::Null))?
            != *kind
        {
            return Ok(SmallVec::new());
        }
        let count = |item| {
            if let MetadataValue::Constant(_, bits) = item {
                Some(bits as u64)
            } else {
                None
            }
        };
        Ok(node.items().filter_map(count).collect())
    }
}
