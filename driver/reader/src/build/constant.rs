//! Constants as the input states them, and the folding that brings them closer to plain bits and addresses.

use rcc_ir::{Condition, MetadataValue, Opcode, SymbolId, Type};
use smallvec::SmallVec;

use super::address::{Step, Walk};
use super::{SourceType, Types};

/// Least significant first, with zeros above the type's width.
pub type Limbs = SmallVec<[u64; 2]>;

#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    pub ty: SourceType,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Undefined,
    /// Of any type.
    Zero,
    /// A scalar.
    Bits(Limbs),
    /// A symbol and an offset, as a pointer or an `i64`.
    Address(SymbolId, i64),
    /// An array of integers or floats of 1, 2, 4 or 8 bytes, as it lies in memory.
    Bytes(Vec<u8>),
    /// The parts of an aggregate or the lanes of a vector.
    Elements(Vec<Constant>),
    /// A conversion, an arithmetic operation or a `select` that did not fold.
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
        let limbs = fit_limbs(Limbs::from_slice(&[value as u64]), ty.lowered(), (value >> 63) as u64);
        Self { ty: ty.vector(0), form: Form::Bits(limbs) }.spread(ty.lowered())
    }

    /// Repeats a scalar in the lanes of `shape`, if that is a vector.
    pub fn spread(self, shape: Type) -> Self {
        if !shape.is_vector() || self.ty.lowered().is_vector() {
            return self;
        }
        Self { ty: self.ty.vector(shape.lanes()), form: Form::Elements(vec![self; shape.lanes() as usize]) }
    }

    /// The bits, sign-extended, of a scalar that has at most 64.
    pub fn as_integer(&self) -> Option<i64> {
        let ty = self.ty.lowered();
        let unused = 64u32.checked_sub(ty.bits()).filter(|_| ty != Type::VOID && !ty.is_vector())?;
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
            Form::Bits(limbs) => {
                MetadataValue::Constant(ty, limbs.iter().rfold(0, |bits, &limb| bits << 64 | u128::from(limb)))
            }
            &Form::Address(symbol, offset) => MetadataValue::Address(symbol, offset),
            _ => MetadataValue::Unknown,
        }
    }

    /// Lane `index` of a vector; a scalar stands for all lanes.
    fn lane(&self, index: usize) -> Option<Self> {
        match &self.form {
            _ if !self.ty.lowered().is_vector() => Some(self.clone()),
            Form::Elements(lanes) => lanes.get(index).cloned(),
            Form::Zero | Form::Undefined => Some(Self { ty: self.ty.vector(0), form: self.form.clone() }),
            _ => None,
        }
    }

    /// `None` as the opcode changes only the type.
    pub fn convert(self, opcode: Option<Opcode>, ty: SourceType) -> Self {
        let form = match (opcode, &self.form) {
            (None, _) | (_, Form::Zero | Form::Undefined) => self.form,
            (Some(Opcode::SExt), _) if let Some(value) = self.as_integer() => return Self::integer(ty, value),
            (Some(Opcode::Trunc | Opcode::ZExt | Opcode::Bitcast), Form::Bits(limbs)) if !ty.lowered().is_vector() => {
                Form::Bits(fit_limbs(limbs.clone(), ty.lowered(), 0))
            }
            (Some(opcode), _) => Form::Operation(opcode, vec![self]),
        };
        Self { ty, form }
    }

    pub fn combine(self, opcode: Opcode, right: Self) -> Self {
        let ty = self.ty;
        let form = match (opcode, &self.form, self.as_integer(), right.as_integer()) {
            (Opcode::Add, _, Some(left), Some(right)) => return Self::integer(ty, left.wrapping_add(right)),
            (Opcode::Sub, _, Some(left), Some(right)) => return Self::integer(ty, left.wrapping_sub(right)),
            (Opcode::Mul, _, Some(left), Some(right)) => return Self::integer(ty, left.wrapping_mul(right)),
            (Opcode::Xor, _, Some(left), Some(right)) => return Self::integer(ty, left ^ right),
            (Opcode::And, _, Some(left), Some(right)) => return Self::integer(ty, left & right),
            (Opcode::Or, _, Some(left), Some(right)) => return Self::integer(ty, left | right),
            (Opcode::Shl, _, Some(left), Some(right @ 0..64)) => return Self::integer(ty, left << right),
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
        Ok(Self { ty, form: Form::Comparison(condition, vec![self, right]) })
    }

    pub fn select(self, yes: Self, no: Self) -> Result<Self, &'static str> {
        if yes.ty != no.ty || [self.ty, yes.ty].iter().any(|ty| ty.lowered() == Type::VOID) {
            return Err("a constant select needs a condition, and two scalars or vectors of one type");
        }
        Ok(match self.as_integer() {
            Some(0) => no,
            Some(_) => yes,
            None => Self { ty: yes.ty, form: Form::Operation(Opcode::Select, vec![self, yes, no]) },
        })
    }

    /// A constant `getelementptr`.
    pub fn element_address(self, types: &Types, pointee: SourceType, indices: &[Self]) -> Result<Self, &'static str> {
        let shapes = indices.iter().chain([&self]).map(|operand| operand.ty.lowered());
        if let Some(shape) = shapes.into_iter().find(|ty| ty.is_vector()) {
            const UNFOLDED: &str = "this vector getelementptr cannot be computed at compile time";
            let lanes = (0..shape.lanes() as usize).map(|lane| {
                let indices: Option<Vec<_>> = indices.iter().map(|index| index.lane(lane)).collect();
                self.lane(lane).ok_or(UNFOLDED)?.element_address(types, pointee, &indices.ok_or(UNFOLDED)?)
            });
            return Ok(Self {
                ty: self.ty.vector(shape.lanes()),
                form: Form::Elements(lanes.collect::<Result<_, _>>()?),
            });
        }
        let word = SourceType::Plain(Type::I64);
        let (mut walk, mut offset, mut computed) = (Walk::new(pointee), 0i64, None);
        for index in indices {
            let Step::Scaled(scale) = walk.step(types, index.ty, index.as_integer(), &mut offset)? else { continue };
            let resize = super::resizing(index.ty.lowered(), Type::I64, Opcode::SExt);
            let term = index.clone().convert(resize, word).combine(Opcode::Mul, Self::integer(word, scale));
            if computed.replace(term).is_some() {
                return Err("a constant getelementptr may have only one computed index");
            }
        }
        let address = self.combine(Opcode::Add, Self::integer(word, offset));
        Ok(computed.into_iter().fold(address, |address, term| address.combine(Opcode::Add, term)))
    }
}
