//! Pointers into x86's segments. As values they are plain offsets, and each access adds its segment.

use rcc_ir::{Node, Opcode, Type, Value};

use super::{Argument, Builder, Intrinsic, Operand};
use crate::error::{Result, fail};

impl Builder<'_> {
    #[cold]
    pub(super) fn segment_address(&mut self, pointer: Operand) -> Result<Value> {
        match pointer.ty.segment() {
            Some(segment) if pointer.ty.is_scalar_pointer() => {
                let node = Node::new(Opcode::SegmentAddress, Type::POINTER, [pointer.value]);
                Ok(self.push(node.with_detail(segment as u16)))
            }
            _ => fail!(self.offset, "an address must have type ptr"),
        }
    }

    /// The node for an argument that is not an aggregate. If it is a pointer, it will be accessed.
    #[inline]
    pub(super) fn accessed(&mut self, argument: &Argument) -> Result<Value> {
        match argument.operand.ty.segment() {
            None => self.single(argument.operand),
            Some(_) if argument.operand.ty.is_scalar_pointer() => {
                self.segment_address(argument.operand)
            }
            Some(_) => fail!(
                self.offset,
                "gathers and scatters are not supported in the address spaces of fs and gs"
            ),
        }
    }

    /// The node for the argument at `position` of an intrinsic, which is not an aggregate.
    #[inline]
    pub(super) fn intrinsic_argument(
        &mut self,
        intrinsic: Intrinsic,
        position: usize,
        argument: &Argument,
    ) -> Result<Value> {
        let is_accessed = match intrinsic {
            Intrinsic::Masked(opcode, _) => position == usize::from(opcode == Opcode::MaskedStore),
            Intrinsic::Direct(_) | Intrinsic::Prefetch | Intrinsic::LoadRelative => true,
            _ => false,
        };
        if is_accessed {
            self.accessed(argument)
        } else {
            self.single(argument.operand)
        }
    }
}
