//! Operations on the lanes of scalable vectors. No shuffle can list those lanes, so each has a node of
//! its own, whose types the verifier checks.

use rcc_ir::{Node, Opcode, Span, Type, Value};

use super::lanes::Lanes;
use super::{Builder, Operand};
use crate::error::{Result, fail};
use crate::module::{Constant, Form, Types};

impl Builder<'_> {
    /// `vscale` times `factor`, which is a constant if the function states the length of its vectors.
    pub(super) fn vscale(&mut self, factor: u32) -> Value {
        match self.attributes().vscale {
            Some(vscale) => self.integer(Type::I64, (vscale * factor).into()),
            None => self.push(Node::vscale(factor as i32)),
        }
    }

    pub(super) fn require_fixed(&self, ty: Type) -> Result {
        if ty.is_scalable() {
            fail!(
                self.offset,
                "this intrinsic is not supported for scalable vectors"
            );
        }
        Ok(())
    }

    /// Refuses a scalable vector among the unnamed arguments of a call.
    #[inline]
    pub fn check_unnamed(&self, types: &Types, argument: Operand) -> Result {
        if types.is_scalable(argument.ty) {
            fail!(
                self.offset,
                "a scalable vector cannot be an unnamed argument"
            );
        }
        Ok(())
    }

    /// The only shuffle that a scalable vector has.
    pub(super) fn repeat_first_lane(
        &mut self,
        vector: Operand,
        mask: &Constant,
    ) -> Result<Operand> {
        let ty = vector.ty.shaped_like(mask.ty.lowered());
        let source = self.function.nodes[vector.value];
        let is_valid = source.ty.is_scalable() && ty.lowered().is_scalable();
        let value = match mask.form {
            Form::Undefined if is_valid => self.node(Opcode::Undefined, ty.lowered(), []),
            Form::Zero if is_valid => {
                let scalar = match source.operands_if(Opcode::InsertLane) {
                    Some([_, scalar, index]) if self.function.constant(index) == Some(0) => scalar,
                    _ => self.lane(vector.value, 0),
                };
                self.vector(ty.lowered(), &[scalar])
            }
            _ => fail!(
                self.offset,
                "the mask for scalable vectors must be scalable, and all zeros or poison"
            ),
        };
        Ok(Operand { ty, value })
    }

    /// Gives None if no vector is scalable, or if the operation needs no node of its own.
    pub(super) fn rearrange_scalable(
        &mut self,
        operation: Lanes,
        ty: Type,
        values: &[Value],
    ) -> Result<Option<Value>> {
        if !ty.is_scalable() && !values.iter().any(|&it| self.function.ty(it).is_scalable()) {
            return Ok(None);
        }
        let number = |value| {
            self.immediate(value)
                .map(|it| it.clamp(i16::MIN.into(), i16::MAX.into()) as i32)
        };
        let node = match (operation, values) {
            (Lanes::Reverse, &[vector]) => Node::new(Opcode::Reverse, ty, [vector]),
            (Lanes::Splice(sign), &[first, second, amount]) => match number(amount)? {
                0 => return Ok(Some(if sign < 0 { second } else { first })),
                amount => Node::new(Opcode::Splice, ty, [first, second])
                    .with_data((amount * sign as i32) as u32),
            },
            (Lanes::Insert, &[whole, part, start]) => {
                Node::new(Opcode::InsertVector, ty, [whole, part]).with_data(number(start)? as u32)
            }
            (Lanes::Extract, &[whole, start]) => {
                Node::new(Opcode::ExtractVector, ty, [whole]).with_data(number(start)? as u32)
            }
            (Lanes::Interleave, _) => {
                let span = Span::append(&mut self.function.lists, values.iter().copied());
                Node::spanning(Opcode::Interleave, ty, span)
            }
            (Lanes::ActiveMask, &[first, limit]) => {
                Node::new(Opcode::ActiveLanes, ty, [first, limit])
            }
            (Lanes::PartialReduce(_), &[total, terms]) => {
                Node::new(Opcode::PartialSum, ty, [total, terms])
            }
            _ => return Ok(None),
        };
        Ok(Some(self.push(node)))
    }
}
