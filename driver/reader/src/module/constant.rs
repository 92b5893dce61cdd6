//! Constants as the input states them, and the folding that brings them closer to plain bits and
//! addresses.

use rcc_ir::{Condition, MetadataValue, Opcode, SymbolId, Type};
use smallvec::SmallVec;

use super::walk::{Step, Walk};
use super::{SourceType, Types};

/// The 64-bit words of a number, least significant first, with zeros above the type's width.
pub type Limbs = SmallVec<[u64; 2]>;

#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    pub ty: SourceType,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Undefined,
    /// All bits are zero, whatever the type.
    Zero,
    /// The bits of a scalar.
    Bits(Limbs),
    /// A symbol and an offset, as a pointer or an `i64`.
    Address(SymbolId, i64),
    /// `dso_local_equivalent`: the address of a function, or of a stub in this image that leads to
    /// it.
    LocalEquivalent(SymbolId),
    /// An array of integers or floats of 1, 2, 4 or 8 bytes, as it lies in memory.
    Bytes(Vec<u8>),
    /// The parts of an aggregate or the lanes of a vector. Those of a scalable vector are all alike.
    Elements(Vec<Constant>),
    /// A conversion, an arithmetic operation, a `select` or a move of lanes that did not fold.
    Operation(Opcode, Vec<Constant>),
    Comparison(Condition, Vec<Constant>),
}

/// Wraps `limbs` to the width of `ty`, or extends them with `fill`.
pub fn fit_limbs(mut limbs: Limbs, ty: Type, fill: u64) -> Limbs {
    let count = ty.element_bits().div_ceil(64);
    limbs.resize(count as usize, fill);
    if let Some(top) = limbs.last_mut() {
        *top &= u64::MAX >> (count * 64 - ty.element_bits());
    }
    limbs
}

impl Constant {
    /// A scalar, or a vector with `value` in every lane.
    pub fn integer(ty: SourceType, value: i64) -> Self {
        let limbs = fit_limbs(
            Limbs::from_slice(&[value as u64]),
            ty.lowered(),
            (value >> 63) as u64,
        );
        Self {
            ty: ty.vector(0),
            form: Form::Bits(limbs),
        }
        .spread(ty.lowered())
    }

    /// Repeats a scalar in the lanes of `shape`, if that is a vector.
    pub fn spread(self, shape: Type) -> Self {
        if !shape.is_vector() || self.ty.lowered().is_vector() {
            return self;
        }
        Self {
            ty: self.ty.shaped_like(shape),
            form: Form::Elements(vec![self; shape.lanes() as usize]),
        }
    }

    /// The sign-extended value of a scalar of at most 64 bits.
    pub fn as_integer(&self) -> Option<i64> {
        let ty = self.ty.lowered();
        let unused = 64u32
            .checked_sub(ty.bits())
            .filter(|_| ty != Type::VOID && !ty.is_vector())?;
        match &self.form {
            Form::Zero => Some(0),
            Form::Bits(limbs) => Some((limbs[0] as i64) << unused >> unused),
            _ => None,
        }
    }

    pub fn as_metadata(&self) -> MetadataValue {
        let ty = self.ty.lowered();
        match &self.form {
            _ if ty == Type::VOID || ty.is_vector() || ty.bits() > 128 => MetadataValue::Unknown,
            Form::Zero => MetadataValue::Constant(ty, 0),
            Form::Bits(limbs) => MetadataValue::Constant(
                ty,
                limbs
                    .iter()
                    .rfold(0, |bits, &limb| bits << 64 | u128::from(limb)),
            ),
            &Form::Address(symbol, offset) => MetadataValue::Address(symbol, offset),
            _ => MetadataValue::Unknown,
        }
    }

    /// Lane `index` of a vector, if that needs no computing. A scalar stands for all lanes.
    pub fn lane(&self, index: usize) -> Option<Self> {
        match &self.form {
            _ if !self.ty.lowered().is_vector() => Some(self.clone()),
            Form::Elements(lanes) => Some(Self {
                ty: self.ty.vector(0),
                form: lanes.get(index)?.form.clone(),
            }),
            Form::Zero | Form::Undefined => Some(Self {
                ty: self.ty.vector(0),
                form: self.form.clone(),
            }),
            _ => None,
        }
    }

    /// Applies a conversion. Without an opcode, only the type changes.
    pub fn convert(self, opcode: Option<Opcode>, ty: SourceType) -> Self {
        let form = match (opcode, &self.form) {
            (None, _) | (Some(Opcode::Trunc | Opcode::Bitcast), Form::Undefined) => self.form,
            // An extension of `undef` is not `undef`, because it cannot give every value of the new
            // type.
            (_, Form::Zero | Form::Undefined) => Form::Zero,
            (Some(Opcode::SExt), _) if let Some(value) = self.as_integer() => {
                return Self::integer(ty, value);
            }
            (Some(Opcode::Trunc | Opcode::ZExt | Opcode::Bitcast), Form::Bits(limbs))
                if !ty.lowered().is_vector() =>
            {
                Form::Bits(fit_limbs(limbs.clone(), ty.lowered(), 0))
            }
            (Some(opcode), _) => Form::Operation(opcode, vec![self]),
        };
        Self { ty, form }
    }

    pub fn combine(self, opcode: Opcode, right: Self) -> Self {
        let ty = self.ty;
        let form = match (opcode, &self.form, self.as_integer(), right.as_integer()) {
            (Opcode::Add, _, Some(left), Some(right)) => {
                return Self::integer(ty, left.wrapping_add(right));
            }
            (Opcode::Sub, _, Some(left), Some(right)) => {
                return Self::integer(ty, left.wrapping_sub(right));
            }
            (Opcode::Mul, _, Some(left), Some(right)) => {
                return Self::integer(ty, left.wrapping_mul(right));
            }
            (Opcode::Xor, _, Some(left), Some(right)) => return Self::integer(ty, left ^ right),
            (Opcode::And, _, Some(left), Some(right)) => return Self::integer(ty, left & right),
            (Opcode::Or, _, Some(left), Some(right)) => return Self::integer(ty, left | right),
            (Opcode::Shl, _, Some(left), Some(right @ 0..64)) => {
                return Self::integer(ty, left << right);
            }
            (Opcode::Add, _, _, Some(0)) | (Opcode::Mul, _, _, Some(1)) => return self,
            (Opcode::Add, &Form::Address(symbol, offset), _, Some(more)) => {
                Form::Address(symbol, offset.wrapping_add(more))
            }
            _ => Form::Operation(opcode, vec![self, right]),
        };
        Self { ty, form }
    }

    pub fn compare(self, condition: Condition, right: Self) -> Result<Self, &'static str> {
        if self.ty != right.ty || self.ty.lowered() == Type::VOID {
            return Err("a comparison needs two scalars or vectors of one type");
        }
        let ty = SourceType::Plain(self.ty.lowered().with_element(Type::I1));
        Ok(Self {
            ty,
            form: Form::Comparison(condition, vec![self, right]),
        })
    }

    pub fn select(self, yes: Self, no: Self) -> Result<Self, &'static str> {
        if yes.ty != no.ty
            || [self.ty, yes.ty]
                .iter()
                .any(|ty| ty.lowered() == Type::VOID)
        {
            return Err(
                "a constant select needs a condition, and two scalars or vectors of one type",
            );
        }
        Ok(match self.as_integer() {
            Some(0) => no,
            Some(_) => yes,
            None => Self {
                ty: yes.ty,
                form: Form::Operation(Opcode::Select, vec![self, yes, no]),
            },
        })
    }

    /// Applies `dso_local_equivalent`.
    pub fn local_equivalent(self) -> Self {
        if let Form::Address(function, 0) = self.form {
            Self {
                form: Form::LocalEquivalent(function),
                ..self
            }
        } else {
            self
        }
    }

    pub fn negate(self) -> Result<Self, &'static str> {
        let ty = self.ty;
        let negation = Self {
            ty,
            form: Form::Operation(Opcode::FNeg, vec![self]),
        };
        if ty.lowered().is_float() {
            Ok(negation)
        } else {
            Err("fneg needs a float")
        }
    }

    pub fn extract_lane(self, index: Self) -> Result<Self, &'static str> {
        if !self.ty.lowered().is_vector() || !index.ty.is_scalar_integer() {
            return Err("extractelement needs a vector and an integer");
        }
        Ok(Self {
            ty: self.ty.vector(0),
            form: Form::Operation(Opcode::ExtractLane, vec![self, index]),
        })
    }

    pub fn insert_lane(self, lane: Self, index: Self) -> Result<Self, &'static str> {
        if !self.ty.lowered().is_vector()
            || lane.ty != self.ty.vector(0)
            || !index.ty.is_scalar_integer()
        {
            return Err(
                "insertelement needs a vector, a value for one of its lanes, and an integer",
            );
        }
        Ok(Self {
            ty: self.ty,
            form: Form::Operation(Opcode::InsertLane, vec![self, lane, index]),
        })
    }

    pub fn shuffle(self, second: Self, mask: Self) -> Result<Self, &'static str> {
        let shape = mask.ty.lowered();
        if !self.ty.lowered().is_vector() || second.ty != self.ty || !shape.is_vector() {
            return Err("shufflevector needs two vectors of one type, and a mask");
        }
        if shape.is_scalable()
            && mask.form == Form::Zero
            && let Form::Operation(Opcode::InsertLane, parts) = &self.form
            && parts[2].as_integer() == Some(0)
        {
            return Ok(parts[1].clone().spread(shape));
        }
        Ok(Self {
            ty: self.ty.shaped_like(shape),
            form: Form::Operation(Opcode::Shuffle, vec![self, second, mask]),
        })
    }

    /// Like `lane`, but a lane that needs computing becomes an expression with a copy of the whole
    /// vector.
    fn any_lane(&self, index: usize) -> Result<Self, &'static str> {
        /// Nested expressions would otherwise grow by the number of lanes at each level.
        const MAX_COPIED_PARTS: usize = 1 << 12;
        match self.lane(index) {
            Some(lane) => Ok(lane),
            None if self.ty.lowered().is_scalable() => {
                Err("a scalable getelementptr needs plain constants")
            }
            None if self.part_count() * self.ty.lowered().lanes() as usize > MAX_COPIED_PARTS => {
                Err("this vector getelementptr has too many parts")
            }
            None => self
                .clone()
                .extract_lane(Self::integer(SourceType::Plain(Type::I64), index as i64)),
        }
    }

    fn part_count(&self) -> usize {
        match &self.form {
            Form::Elements(parts) | Form::Operation(_, parts) | Form::Comparison(_, parts) => {
                1 + parts.iter().map(Self::part_count).sum::<usize>()
            }
            _ => 1,
        }
    }

    /// A constant `getelementptr`.
    pub fn element_address(
        self,
        types: &Types,
        pointee: SourceType,
        indices: &[Self],
    ) -> Result<Self, &'static str> {
        let shapes = indices
            .iter()
            .chain([&self])
            .map(|operand| operand.ty.lowered());
        if let Some(shape) = shapes.into_iter().find(|ty| ty.is_vector()) {
            let lanes = (0..shape.lanes() as usize).map(|lane| {
                let indices = indices
                    .iter()
                    .map(|index| index.any_lane(lane))
                    .collect::<Result<Vec<_>, _>>()?;
                self.any_lane(lane)?
                    .element_address(types, pointee, &indices)
            });
            return Ok(Self {
                ty: self.ty.shaped_like(shape),
                form: Form::Elements(lanes.collect::<Result<_, _>>()?),
            });
        }
        let word = SourceType::Plain(Type::I64);
        let mut walk = Walk::new(pointee);
        let mut offset = 0i64;
        let mut computed = Vec::new();
        for index in indices {
            let resize = resizing(index.ty.lowered(), Type::I64, Opcode::SExt);
            let scaled = |scale| {
                index
                    .clone()
                    .convert(resize, word)
                    .combine(Opcode::Mul, Self::integer(word, scale))
            };
            let vscale = Self {
                ty: word,
                form: Form::Operation(Opcode::VScale, Vec::new()),
            };
            computed.push(
                match walk.step(types, index.ty, index.as_integer(), &mut offset)? {
                    Step::Folded => continue,
                    Step::Scaled(scale) => scaled(scale),
                    Step::ScaledByLength(scale) => vscale.combine(Opcode::Mul, scaled(scale)),
                    Step::Length(bytes) => vscale.combine(Opcode::Mul, Self::integer(word, bytes)),
                },
            );
        }
        let address = self.combine(Opcode::Add, Self::integer(word, offset));
        Ok(if computed.is_empty() {
            address
        } else {
            address.combine(Opcode::Add, Self::sum(computed))
        })
    }

    /// Adds the terms as a balanced tree, so that the expression stays shallow.
    fn sum(mut terms: Vec<Self>) -> Self {
        match terms.split_off(terms.len() / 2) {
            mut last if terms.is_empty() => last.swap_remove(0),
            rest => Self::sum(terms).combine(Opcode::Add, Self::sum(rest)),
        }
    }
}

/// The operation, if any, that brings integers to the width of `to`.
pub fn resizing(from: Type, to: Type, extension: Opcode) -> Option<Opcode> {
    match from.element_bits().cmp(&to.element_bits()) {
        std::cmp::Ordering::Less => Some(extension),
        std::cmp::Ordering::Equal => None,
        std::cmp::Ordering::Greater => Some(Opcode::Trunc),
    }
}
