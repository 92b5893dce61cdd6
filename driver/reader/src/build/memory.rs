//! Loads, stores and atomic operations.

use rcc_ir::{Access, Condition, Flags, Node, Opcode, Ordering, Type, Update, Value};

use super::{Builder, Operand};
use crate::error::{Result, fail};
use crate::module::{SourceType, Types};

#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryAccess {
    pub flags: Flags,
    pub ordering: Ordering,
    /// The alignment in bytes, or `None` for that of the type.
    pub alignment: Option<u32>,
}

impl MemoryAccess {
    /// Marks `node` as an access to the part at `offset`.
    #[inline]
    pub(super) fn apply(self, node: Node, offset: u64) -> Node {
        let access = Access {
            ordering: self.ordering,
            ..Access::aligned(u64::from(self.alignment.unwrap_or(1)) | offset)
        };
        node.with_access(access).with_flags(self.flags)
    }
}

impl Builder<'_> {
    /// Fills in the alignment, and refuses atomic accesses to aggregates.
    #[inline]
    fn complete(
        &self,
        types: &Types,
        ty: SourceType,
        mut access: MemoryAccess,
    ) -> Result<MemoryAccess> {
        access
            .alignment
            .get_or_insert_with(|| types.alignment(ty) as u32);
        if ty.lowered() == Type::VOID && types.is_scalable(ty) && !types.fits_memory(ty) {
            fail!(
                self.offset,
                "memory cannot hold a mix of scalable vectors and other types"
            );
        }
        if access.ordering != Ordering::NotAtomic && ty.lowered() == Type::VOID {
            fail!(
                self.offset,
                "an atomic access needs an integer, a pointer or a float"
            );
        }
        Ok(access)
    }

    #[inline(always)]
    pub fn load(
        &mut self,
        types: &Types,
        ty: SourceType,
        address: Operand,
        access: MemoryAccess,
    ) -> Result<Operand> {
        let address = self.pointer(address)?;
        let access = self.complete(types, ty, access)?;
        if ty.lowered() == Type::VOID {
            return self.load_leaves(types, ty, address, access);
        }
        Ok(Operand {
            ty,
            value: self.push(access.apply(Node::new(Opcode::Load, ty.lowered(), [address]), 0)),
        })
    }

    #[inline(never)]
    fn load_leaves(
        &mut self,
        types: &Types,
        ty: SourceType,
        address: Value,
        access: MemoryAccess,
    ) -> Result<Operand> {
        self.assemble(types, ty, |builder, ty, offset| {
            let address = builder.leaf_address(address, ty, offset);
            builder.push(access.apply(Node::new(Opcode::Load, ty, [address]), offset))
        })
    }

    #[inline(always)]
    pub fn store(
        &mut self,
        types: &Types,
        value: Operand,
        address: Operand,
        access: MemoryAccess,
    ) -> Result {
        let address = self.pointer(address)?;
        let access = self.complete(types, value.ty, access)?;
        if value.ty.lowered() == Type::VOID {
            self.store_leaves(types, value, address, access);
        } else {
            self.push(access.apply(
                Node::new(Opcode::Store, Type::VOID, [value.value, address]),
                0,
            ));
        }
        Ok(())
    }

    #[inline(never)]
    fn store_leaves(
        &mut self,
        types: &Types,
        value: Operand,
        address: Value,
        access: MemoryAccess,
    ) {
        let leaves = self.leaves(types, value);
        let mut position = 0;
        types.for_each_leaf(value.ty, 0, &mut |ty, offset| {
            let operands = [leaves[position], self.leaf_address(address, ty, offset)];
            self.push(access.apply(Node::new(Opcode::Store, Type::VOID, operands), offset));
            position += 1;
        });
    }

    pub fn atomic_update(
        &mut self,
        types: &Types,
        update: Update,
        [address, value]: [Operand; 2],
        access: MemoryAccess,
    ) -> Result<Operand> {
        let node = Node::new(
            Opcode::AtomicUpdate,
            value.ty.lowered(),
            [value.value, self.pointer(address)?],
        );
        let node = self.complete(types, value.ty, access)?.apply(node, 0);
        Ok(Operand {
            ty: value.ty,
            value: self.push(node.with_access(Access {
                update,
                ..node.access()
            })),
        })
    }

    /// Builds a `cmpxchg`. `access` has the ordering for success, and the node gets one that covers
    /// both outcomes.
    pub fn compare_exchange(
        &mut self,
        types: &mut Types,
        [address, expected, replacement]: [Operand; 3],
        mut access: MemoryAccess,
        on_failure: Ordering,
    ) -> Result<Operand> {
        access.ordering = match (access.ordering, on_failure) {
            (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
            (on_success, _) => on_success.max(on_failure),
        };
        let operands = [
            self.single(expected)?,
            self.single(replacement)?,
            self.pointer(address)?,
        ];
        let node = Node::new(Opcode::CompareExchange, expected.ty.lowered(), operands);
        let old = self.push(self.complete(types, expected.ty, access)?.apply(node, 0));
        let succeeded = self.comparison(Condition::EQ, old, expected.value, Flags::empty());
        self.pair(
            types,
            Operand {
                ty: expected.ty,
                value: old,
            },
            succeeded,
        )
    }

    /// Builds a `va_arg`.
    pub fn next_argument(&mut self, ty: SourceType, list: Operand) -> Result<Operand> {
        if ty.lowered() == Type::VOID || ty.lowered().bits() > 128 || ty.lowered().is_scalable() {
            fail!(
                self.offset,
                "va_arg supports only scalars and vectors of at most 128 bits"
            );
        }
        let list = self.pointer(list)?;
        Ok(Operand {
            ty,
            value: self.node(Opcode::VaArgument, ty.lowered(), [list]),
        })
    }

    pub fn fence(&mut self, access: MemoryAccess) {
        self.push(access.apply(Node::new(Opcode::Fence, Type::VOID, []), 0));
    }
}
