//! Builds struct and array values. The IR has no such values, so each is taken apart into its
//! scalars and vectors, which are called its leaves.

use rcc_ir::{Flags, Node, Opcode, Type, Value};

use super::{Builder, Leaves, Operand};
use crate::error::{Result, fail};
use crate::module::{MAX_LEAVES, MAX_VALUE_BYTES, Shape, SourceType, Types};

impl Builder<'_> {
    /// Checks that an aggregate is small enough to be a value. Every aggregate operand has passed
    /// this check.
    #[inline]
    pub(super) fn check_value_type(&self, types: &Types, ty: SourceType) -> Result {
        if !types.is_sized(ty) {
            fail!(
                self.offset,
                "a value cannot have type {}",
                types.describe(ty)
            );
        }
        if types.leaf_count(ty) > MAX_LEAVES {
            fail!(
                self.offset,
                "an aggregate value may have at most {MAX_LEAVES} elements; copy larger ones in memory"
            );
        }
        if matches!(ty, SourceType::Aggregate(_)) && types.size(ty) > MAX_VALUE_BYTES {
            let most = MAX_VALUE_BYTES >> 10;
            fail!(
                self.offset,
                "an aggregate value may have at most {most} KiB; copy larger ones in memory"
            );
        }
        Ok(())
    }

    #[inline]
    pub(super) fn leaves(&self, types: &Types, operand: Operand) -> Leaves {
        match operand.ty {
            SourceType::Aggregate(_) => self.buffers.aggregates.leaves(types, operand),
            SourceType::VOID => Leaves::new(),
            _ => Leaves::from_buf_and_len([operand.value; 4], 1),
        }
    }

    #[inline]
    pub(super) fn gather(&mut self, types: &Types, ty: SourceType, leaves: &[Value]) -> Operand {
        let SourceType::Aggregate(_) = ty else {
            return Operand {
                ty,
                value: leaves[0],
            };
        };
        self.buffers.aggregates.add(types, ty, leaves)
    }

    /// Builds an operand leaf by leaf. `make` gets the type and the offset of each.
    #[inline]
    pub(super) fn assemble(
        &mut self,
        types: &Types,
        ty: SourceType,
        mut make: impl FnMut(&mut Self, Type, u64) -> Value,
    ) -> Result<Operand> {
        if ty.lowered() != Type::VOID {
            return Ok(Operand {
                ty,
                value: make(self, ty.lowered(), 0),
            });
        }
        self.check_value_type(types, ty)?;
        let mut leaves = Leaves::new();
        types.for_each_leaf(ty, 0, &mut |ty, offset| leaves.push(make(self, ty, offset)));
        Ok(self.gather(types, ty, &leaves))
    }

    /// Builds the struct of a value and a flag.
    pub(super) fn pair(
        &mut self,
        types: &mut Types,
        first: Operand,
        flag: Value,
    ) -> Result<Operand> {
        let fields = [first.ty, SourceType::Plain(self.function.ty(flag))].into();
        let ty = types.intern(Shape::Struct {
            fields,
            is_packed: false,
        });
        let ty = ty.map_err(|why| crate::error::error(self.offset, why))?;
        Ok(self.gather(types, ty, &[first.value, flag]))
    }

    /// The type of the member that `indices` lead to.
    fn member_type(
        &self,
        types: &Types,
        mut ty: SourceType,
        indices: &[u64],
    ) -> Result<SourceType> {
        for &index in indices {
            let Some(member) = types.member(ty, index) else {
                fail!(self.offset, "{} has no member {index}", types.describe(ty));
            };
            ty = member.ty;
        }
        Ok(ty)
    }

    pub fn extract_value(
        &mut self,
        types: &Types,
        aggregate: Operand,
        indices: &[u64],
    ) -> Result<Operand> {
        self.member_type(types, aggregate.ty, indices)?;
        Ok(indices.iter().fold(aggregate, |whole, &index| {
            self.buffers.aggregates.member(types, whole, index)
        }))
    }

    pub fn insert_value(
        &mut self,
        types: &Types,
        whole: Operand,
        part: Operand,
        indices: &[u64],
    ) -> Result<Operand> {
        let ty = self.member_type(types, whole.ty, indices)?;
        if ty != part.ty {
            fail!(
                self.offset,
                "the member has type {}, not {}",
                types.describe(ty),
                types.describe(part.ty)
            );
        }
        Ok(self.buffers.aggregates.replace(types, whole, indices, part))
    }

    pub fn freeze(&mut self, types: &Types, operand: Operand) -> Operand {
        let mut leaves = self.leaves(types, operand);
        for leaf in &mut leaves {
            *leaf = self.node(Opcode::Freeze, self.function.ty(*leaf), [*leaf]);
        }
        self.gather(types, operand.ty, &leaves)
    }

    pub fn select(
        &mut self,
        types: &Types,
        [condition, yes, no]: [Operand; 3],
        flags: Flags,
    ) -> Result<Operand> {
        if yes.ty != no.ty {
            fail!(
                self.offset,
                "select cannot choose between {} and {}",
                types.describe(yes.ty),
                types.describe(no.ty)
            );
        }
        let condition = self.single(condition)?;
        let nodes = &mut self.function.nodes;
        let mut choose = |yes: Value, no: Value| {
            let ty = nodes[no].ty;
            let flags = if ty.is_float() { flags } else { Flags::empty() };
            nodes.push(Node::new(Opcode::Select, ty, [condition, yes, no]).with_flags(flags))
        };
        let value = match yes.ty {
            SourceType::Aggregate(_) => {
                self.buffers
                    .aggregates
                    .merge(types, yes.ty, [yes.value, no.value], &mut choose)
            }
            _ => choose(yes.value, no.value),
        };
        Ok(Operand { ty: yes.ty, value })
    }
}
