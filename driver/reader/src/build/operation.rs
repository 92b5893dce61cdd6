//! Arithmetic, comparisons, conversions and operations on lanes.

use rcc_ir::{ANY_LANE, Condition, Flags, Node, Opcode, Type, Value};

use super::{Builder, Operand};
use crate::error::{Result, error, fail};
use crate::module::{Constant, Form, SourceType, Types, resizing};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Numeric(Opcode),
    Bits,
    AddressSpace,
    PointerToInteger,
    IntegerToPointer,
}

impl Cast {
    /// Returns the operation that does the conversion, or `None` if the value stays as it is.
    #[inline]
    pub fn lower(
        self,
        types: &Types,
        from: SourceType,
        to: SourceType,
        offset: usize,
    ) -> Result<Option<Opcode>> {
        use SourceType::Plain;
        let source = from.lowered();
        let result = to.lowered();
        let opcode = match (self, from, to) {
            (_, SourceType::Aggregate(_), _) | (.., SourceType::Aggregate(_)) => None,
            (Self::Numeric(opcode), Plain(_), Plain(_)) => Some(Some(opcode)),
            (Self::Bits, ..)
                if from.is_pointer() == to.is_pointer() && from.segment() == to.segment() =>
            {
                Some((source != result).then_some(Opcode::Bitcast))
            }
            (Self::AddressSpace, ..) if from.is_pointer() && to.is_pointer() => Some(None),
            (Self::PointerToInteger, pointer, Plain(_))
            | (Self::IntegerToPointer, Plain(_), pointer)
                if pointer.is_pointer() =>
            {
                Some(resizing(source, result, Opcode::ZExt))
            }
            _ => None,
        };
        let is_valid = |opcode: &Option<Opcode>| {
            opcode.map_or(source == result, |it| it.converts(source, result))
        };
        opcode.filter(is_valid).ok_or_else(|| {
            error(
                offset,
                format_args!(
                    "this cast cannot turn {} into {}",
                    types.describe(from),
                    types.describe(to)
                ),
            )
        })
    }
}

impl Builder<'_> {
    #[inline]
    pub(super) fn is_literal(&self, value: Value) -> bool {
        self.function.nodes[value].opcode <= Opcode::VectorConstant
    }

    /// Builds a node with two operands. If they commute, a constant goes second.
    #[inline]
    pub(super) fn arithmetic(
        &mut self,
        opcode: Opcode,
        ty: Type,
        left: Value,
        right: Value,
        flags: Flags,
    ) -> Value {
        let operands = if opcode.is_commutative() && self.is_literal(left) {
            [right, left]
        } else {
            [left, right]
        };
        self.push(Node::new(opcode, ty, operands).with_flags(flags))
    }

    #[inline]
    pub fn binary(
        &mut self,
        opcode: Opcode,
        left: Operand,
        right: Operand,
        flags: Flags,
    ) -> Result<Operand> {
        let SourceType::Plain(ty) = left.ty else {
            fail!(self.offset, "arithmetic needs integers or floats")
        };
        if opcode == Opcode::FRem
            && let Some(value) = self.fold_float(opcode, ty, &[left.value, right.value])
        {
            return Ok(Operand { ty: left.ty, value });
        }
        Ok(Operand {
            ty: left.ty,
            value: self.arithmetic(opcode, ty, left.value, right.value, flags),
        })
    }

    pub fn negate(&mut self, operand: Operand, flags: Flags) -> Result<Operand> {
        let node = Node::new(Opcode::FNeg, operand.ty.lowered(), [self.single(operand)?]);
        Ok(Operand {
            ty: operand.ty,
            value: self.push(node.with_flags(flags)),
        })
    }

    #[inline]
    pub(super) fn comparison(
        &mut self,
        condition: Condition,
        left: Value,
        right: Value,
        flags: Flags,
    ) -> Value {
        let opcode = if condition.is_float() {
            Opcode::FCmp
        } else {
            Opcode::ICmp
        };
        let ty = self.function.ty(left).with_element(Type::I1);
        let (condition, operands) = if self.is_literal(left) {
            (condition.swapped(), [right, left])
        } else {
            (condition, [left, right])
        };
        self.push(
            Node::new(opcode, ty, operands)
                .with_condition(condition)
                .with_flags(flags),
        )
    }

    #[inline]
    pub fn compare(
        &mut self,
        condition: Condition,
        left: Operand,
        right: Operand,
        flags: Flags,
    ) -> Result<Operand> {
        let value = self.comparison(condition, self.single(left)?, right.value, flags);
        Ok(Operand {
            ty: SourceType::Plain(self.function.ty(value)),
            value,
        })
    }

    #[inline]
    pub fn cast(
        &mut self,
        types: &Types,
        cast: Cast,
        from: Operand,
        ty: SourceType,
        flags: Flags,
    ) -> Result<Operand> {
        let source = self.single(from)?;
        let value = match cast.lower(types, from.ty, ty, self.offset)? {
            Some(opcode) => self.push(Node::new(opcode, ty.lowered(), [source]).with_flags(flags)),
            None => source,
        };
        Ok(Operand { ty, value })
    }

    /// Brings each lane of an integer to the width of `element`.
    pub(super) fn resize(&mut self, value: Value, element: Type, extension: Opcode) -> Value {
        let from = self.function.ty(value);
        let ty = from.with_element(element);
        match (
            resizing(from, element, extension),
            self.function.constant(value),
        ) {
            (None, _) => value,
            (Some(Opcode::ZExt), Some(bits)) if from.element_bits() < 64 => {
                self.integer(ty, bits & (u64::MAX >> (64 - from.element_bits())) as i64)
            }
            (Some(opcode), _) => self.node(opcode, ty, [value]),
        }
    }

    /// Converts a length or a lane index to an `i64`.
    pub(super) fn unsigned_word(&mut self, operand: Operand) -> Result<Value> {
        if !operand.ty.is_scalar_integer() {
            fail!(self.offset, "a length or an index must be an integer");
        }
        Ok(self.resize(operand.value, Type::I64, Opcode::ZExt))
    }

    pub fn extract_lane(&mut self, vector: Operand, index: Operand) -> Result<Operand> {
        let ty = vector.ty.vector(0);
        let operands = [self.single(vector)?, self.unsigned_word(index)?];
        Ok(Operand {
            ty,
            value: self.node(Opcode::ExtractLane, ty.lowered(), operands),
        })
    }

    pub fn insert_lane(
        &mut self,
        vector: Operand,
        lane: Operand,
        index: Operand,
    ) -> Result<Operand> {
        let operands = [
            self.single(vector)?,
            self.single(lane)?,
            self.unsigned_word(index)?,
        ];
        Ok(Operand {
            ty: vector.ty,
            value: self.node(Opcode::InsertLane, vector.ty.lowered(), operands),
        })
    }

    pub fn shuffle(&mut self, first: Operand, second: Operand, mask: &Constant) -> Result<Operand> {
        let operands = [self.single(first)?, self.single(second)?];
        let shape = mask.ty.lowered();
        if !shape.is_vector() || shape.element() != Type::I32 {
            fail!(self.offset, "a shuffle mask must be a vector of i32");
        }
        if shape.is_scalable() || first.ty.lowered().is_scalable() {
            return self.repeat_first_lane(first, mask);
        }
        let start = self.function.masks.len() as u32;
        for position in 0..shape.lanes() as usize {
            let lane = if let Form::Elements(lanes) = &mask.form {
                &lanes[position]
            } else {
                mask
            };
            self.function.masks.push(match &lane.form {
                Form::Undefined => ANY_LANE,
                Form::Zero => 0,
                Form::Bits(limbs) if limbs[0] < 2 * u64::from(first.ty.lowered().lanes()) => {
                    limbs[0] as u32
                }
                _ => fail!(
                    self.offset,
                    "each entry of a shuffle mask must be the number of a lane, or poison"
                ),
            });
        }
        let ty = first.ty.vector(shape.lanes());
        Ok(Operand {
            ty,
            value: self.push(Node::new(Opcode::Shuffle, ty.lowered(), operands).with_data(start)),
        })
    }
}
