//! Intrinsics that rearrange or count the lanes of vectors.

use rcc_ir::{Condition, Flags, Node, Opcode, Type, Value};

use super::{Builder, Leaves, Operand};
use crate::error::Result;
use crate::module::{SourceType, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Reverse,
    /// Holds the sign by which the last argument is multiplied to give the first lane. A negative
    /// lane counts back from the start of the second vector.
    Splice(i64),
    Insert,
    Extract,
    Interleave,
    Deinterleave,
    Steps,
    ActiveMask,
    FirstSet,
    LastActive,
    /// Folds the lanes of a longer vector into those of a shorter one.
    PartialReduce(Opcode),
    /// Whether each lane equals any lane of a second vector.
    Match,
    VScale,
}

impl Lanes {
    pub fn named(stem: &str) -> Option<Self> {
        let stem = stem.strip_prefix("experimental.").unwrap_or(stem);
        Some(
            match stem.trim_end_matches(|last: char| last.is_ascii_digit()) {
                "vector.reverse" => Self::Reverse,
                "vector.splice" | "vector.splice.left" => Self::Splice(1),
                "vector.splice.right" => Self::Splice(-1),
                "vector.insert" => Self::Insert,
                "vector.extract" => Self::Extract,
                "vector.interleave" => Self::Interleave,
                "vector.deinterleave" => Self::Deinterleave,
                "stepvector" => Self::Steps,
                "vscale" => Self::VScale,
                "vector.match" => Self::Match,
                "get.active.lane.mask" => Self::ActiveMask,
                "cttz.elts" => Self::FirstSet,
                "vector.extract.last.active" => Self::LastActive,
                "vector.partial.reduce.add" => Self::PartialReduce(Opcode::Add),
                "vector.partial.reduce.fadd" => Self::PartialReduce(Opcode::FAdd),
                _ => return None,
            },
        )
    }
}

impl Builder<'_> {
    pub(super) fn rearrange(
        &mut self,
        operation: Lanes,
        ty: Type,
        values: &[Value],
    ) -> Result<Value> {
        let count = ty.lanes();
        let lanes_of = |this: &Self, value| this.function.ty(value).lanes();
        if let Some(result) = self.rearrange_scalable(operation, ty, values)? {
            return Ok(result);
        }
        match (operation, values) {
            (Lanes::VScale, []) if ty.word_bits().is_some() => {
                let vscale = self.vscale(1);
                Ok(self.resize(vscale, ty, Opcode::ZExt))
            }
            (Lanes::Match, &[vector, wanted, mask]) => self.match_any(vector, wanted, mask),
            (Lanes::Reverse, [_]) => self.pick(ty, values, |lane| (0, count - 1 - lane)),
            (Lanes::Splice(sign), &[first, second, amount]) => {
                let amount = self
                    .immediate(amount)?
                    .clamp(-i64::from(count), count.into())
                    * sign;
                let start = if amount < 0 || sign < 0 {
                    amount + i64::from(count)
                } else {
                    amount
                } as u32;
                self.pick(ty, &[first, second], |lane| {
                    ((start + lane) / count, (start + lane) % count)
                })
            }
            (Lanes::Insert, &[whole, part, start]) => {
                let start = self.immediate(start)? as u32;
                let length = lanes_of(self, part);
                let source = |lane: u32| {
                    lane.checked_sub(start)
                        .filter(|&at| at < length)
                        .map_or((0, lane), |at| (1, at))
                };
                self.pick(ty, &[whole, part], source)
            }
            (Lanes::Extract, &[whole, start]) => {
                let start = self.immediate(start)? as u32;
                self.pick(ty, &[whole], |lane| (0, start.saturating_add(lane)))
            }
            (Lanes::Interleave, [_, ..]) => self.pick(ty, values, |lane| {
                (lane % values.len() as u32, lane / values.len() as u32)
            }),
            (Lanes::Steps, []) if ty.is_vector() && ty.is_integer() => Ok(self.steps(ty)),
            (Lanes::ActiveMask, &[base, limit])
                if ty.is_vector() && self.function.ty(base).is_integer() =>
            {
                let wide = ty.with_element(self.function.ty(base));
                let left = self.node(Opcode::USubSat, wide.element(), [limit, base]);
                let steps = self.steps(wide);
                let left = self.vector(wide, &vec![left; count as usize]);
                Ok(self.comparison(Condition::ULT, steps, left, Flags::empty()))
            }
            (Lanes::FirstSet, &[vector, _]) if self.function.ty(vector).is_integer() => {
                let end = self.lane_count(self.function.ty(vector));
                let index = self.extreme_index(Opcode::UMin, vector, end)?;
                Ok(self.resize(index, ty, Opcode::ZExt))
            }
            (Lanes::LastActive, &[vector, mask, otherwise])
                if self.function.ty(mask).is_integer() =>
            {
                let none = self.integer(Type::I16, -1);
                let index = self.extreme_index(Opcode::SMax, mask, none)?;
                let zero = self.integer(Type::I16, 0);
                let is_found = self.comparison(Condition::SGE, index, zero, Flags::empty());
                let index = self.node(Opcode::SMax, Type::I16, [index, zero]);
                let index = self.resize(index, Type::I64, Opcode::ZExt);
                let lane = self.node(Opcode::ExtractLane, ty, [vector, index]);
                Ok(self.node(Opcode::Select, ty, [is_found, lane, otherwise]))
            }
            (Lanes::PartialReduce(opcode), &[start, whole]) => (0..lanes_of(self, whole))
                .step_by(count as usize)
                .try_fold(start, |total, first| {
                    let part = self.pick(ty, &[whole], |lane| (0, first + lane))?;
                    Ok(self.node(opcode, ty, [total, part]))
                }),
            _ => Err(self.mismatch()),
        }
    }

    pub(super) fn deinterleave(
        &mut self,
        types: &Types,
        result: SourceType,
        whole: Operand,
    ) -> Result<Operand> {
        self.check_value_type(types, result)?;
        let whole = self.single(whole)?;
        let mut shapes = Vec::new();
        types.for_each_leaf(result, 0, &mut |ty, _| shapes.push(ty));
        let stride = shapes.len() as u32;
        let parts = (0..).zip(shapes).map(|(first, ty)| match ty.is_scalable() {
            true if ty.lanes() * stride == self.function.ty(whole).lanes() => {
                Ok(self.push(Node::new(Opcode::Deinterleave, ty, [whole]).with_data(first)))
            }
            _ => self.pick(ty, &[whole], |lane| (0, first + lane * stride)),
        });
        let parts = parts.collect::<Result<Leaves>>()?;
        Ok(self.gather(types, result, &parts))
    }

    /// Builds a vector from lanes of `vectors`. For each lane of the result, `source` returns which
    /// vector to take it from, and which lane of that.
    fn pick(
        &mut self,
        ty: Type,
        vectors: &[Value],
        source: impl Fn(u32) -> (u32, u32),
    ) -> Result<Value> {
        let fits = |(vector, lane)| {
            vectors
                .get(vector as usize)
                .is_some_and(|&it| lane < self.function.ty(it).lanes())
        };
        let is_scalable =
            ty.is_scalable() || vectors.iter().any(|&it| self.function.ty(it).is_scalable());
        if !ty.is_vector() || is_scalable || !(0..ty.lanes()).map(&source).all(fits) {
            return Err(self.mismatch());
        }
        let first = vectors[0];
        let last = vectors[vectors.len() - 1];
        if vectors.len() <= 2 && self.function.ty(first) == self.function.ty(last) {
            let start = self.function.masks.len() as u32;
            let length = self.function.ty(first).lanes();
            self.function.masks.extend(
                (0..ty.lanes())
                    .map(source)
                    .map(|(vector, lane)| vector * length + lane),
            );
            return Ok(self.push(Node::new(Opcode::Shuffle, ty, [first, last]).with_data(start)));
        }
        let lanes: Leaves = (0..ty.lanes())
            .map(source)
            .map(|(vector, lane)| self.lane(vectors[vector as usize], lane))
            .collect();
        Ok(self.vector(ty, &lanes))
    }

    /// Builds the vector `<0, 1, 2, ...>`.
    fn steps(&mut self, ty: Type) -> Value {
        if ty.is_scalable() {
            return self.node(Opcode::Steps, ty, []);
        }
        let lanes: Leaves = (0..ty.lanes())
            .map(|lane| self.integer(ty.element(), lane.into()))
            .collect();
        self.vector(ty, &lanes)
    }

    /// The number of lanes of a vector, as an `i16`.
    fn lane_count(&mut self, ty: Type) -> Value {
        let count = match ty.is_scalable() {
            true => self.vscale(ty.lanes()),
            false => return self.integer(Type::I16, ty.lanes().into()),
        };
        self.resize(count, Type::I16, Opcode::ZExt)
    }

    /// `match(v, <a, b>, mask)  =>  (v == a | v == b) & mask`
    fn match_any(&mut self, vector: Value, wanted: Value, mask: Value) -> Result<Value> {
        let [ty, list, booleans] = [vector, wanted, mask].map(|it| self.function.ty(it));
        if !ty.is_integer() || list != ty.vector(list.lanes()) || !ty.is_vector() {
            return Err(self.mismatch());
        }
        let mut found = self.integer(booleans, 0);
        for position in 0..list.lanes() {
            let lane = self.lane(wanted, position);
            let lane = self.spread(lane, ty);
            let is_equal = self.comparison(Condition::EQ, vector, lane, Flags::empty());
            found = self.arithmetic(Opcode::Or, booleans, found, is_equal, Flags::empty());
        }
        Ok(self.arithmetic(Opcode::And, booleans, found, mask, Flags::empty()))
    }

    /// Computes the lowest or the highest position of a lane that is not zero, as an `i16`. The
    /// result is `otherwise` if all lanes are zero.
    fn extreme_index(&mut self, extreme: Opcode, vector: Value, otherwise: Value) -> Result<Value> {
        let ty = self.function.ty(vector);
        if !ty.is_vector() {
            return Err(self.mismatch());
        }
        let indices = ty.with_element(Type::I16);
        let zero = self.integer(ty, 0);
        let is_set = self.comparison(Condition::NE, vector, zero, Flags::empty());
        let steps = self.steps(indices);
        let otherwise = self.spread(otherwise, indices);
        let chosen = self.node(Opcode::Select, indices, [is_set, steps, otherwise]);
        Ok(self.reduce(extreme, Type::I16, chosen, Flags::empty()))
    }

    /// Extracts a lane. A scalar stands for itself in every lane.
    pub(super) fn lane(&mut self, value: Value, position: u32) -> Value {
        let ty = self.function.ty(value);
        if !ty.is_vector() {
            return value;
        }
        let index = self.integer(Type::I64, position.into());
        self.node(Opcode::ExtractLane, ty.element(), [value, index])
    }

    /// Builds a vector by applying `scalar` to each lane of the operands.
    pub(super) fn lane_by_lane(
        &mut self,
        ty: Type,
        operands: &[Value],
        mut scalar: impl FnMut(&mut Self, &[Value]) -> Result<Value>,
    ) -> Result<Value> {
        self.require_fixed(ty)?;
        let mut results = Leaves::new();
        for position in 0..ty.lanes() {
            let lanes: Leaves = operands
                .iter()
                .map(|&operand| self.lane(operand, position))
                .collect();
            results.push(scalar(self, &lanes)?);
        }
        Ok(self.vector(ty, &results))
    }
}
