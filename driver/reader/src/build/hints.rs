//! Keeps what only the optimiser uses: assumptions, and the metadata of accesses and loops.

use rcc_ir::{Condition, Flags, MetadataId, Node, Opcode, Type};

use super::{Builder, Operand};
use crate::error::Result;
use crate::module::SourceType;
use crate::module::verdicts::Hint;

impl Builder<'_> {
    #[inline]
    pub fn keeps_hints(&self) -> bool {
        self.module.keeps_hints
    }

    pub(super) fn assume(&mut self, condition: Operand) {
        if condition.ty != SourceType::BOOLEAN {
            return;
        }
        let (operands, relation) = match self.function.nodes[condition.value] {
            compare if compare.opcode == Opcode::ICmp => (compare.operands(), compare.condition()),
            _ => ([condition.value, self.integer(Type::I1, 0)], Condition::NE),
        };
        self.push(Node::new(Opcode::Assume, Type::VOID, operands).with_condition(relation));
    }

    pub(super) fn attach_hint(
        &mut self,
        nodes: std::ops::Range<usize>,
        hint: Hint,
        id: MetadataId,
    ) -> Result {
        if hint == Hint::Loop {
            self.function.hints.forbids_unrolling |= self.forbids_unrolling(id)?;
            return Ok(());
        }
        let hints = &mut self.function.hints;
        let nodes = self.function.nodes.raw[nodes].iter_mut();
        for node in nodes.filter(|it| matches!(it.opcode, Opcode::Load | Opcode::Store)) {
            let mut tags = hints.tags_of(node);
            match hint {
                Hint::AccessType => tags.ty = Some(id),
                Hint::Scopes => tags.scopes = Some(id),
                Hint::ExcludedScopes => tags.excluded = Some(id),
                Hint::NonZero => node.flags |= Flags::NON_ZERO,
                Hint::Defined | Hint::Loop => node.flags |= Flags::DEFINED,
            }
            *node = hints.tagged(*node, tags);
        }
        Ok(())
    }

    fn forbids_unrolling(&self, id: MetadataId) -> Result<bool> {
        for property in self.metadata.node(id)?.items().filter_map(|it| it.node()) {
            if let Some(name) = self.metadata.node(property)?.items().next()
                && *self.metadata.text(name)? == *b"llvm.loop.unroll.disable"
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
