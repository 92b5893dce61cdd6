//! The offsets that the indices of a `getelementptr` stand for.

use super::{Shape, SourceType, Types};

/// Follows the indices of a `getelementptr` through a type.
pub struct Walk {
    current: SourceType,
    is_first: bool,
}

pub enum Step {
    /// The index was added to the constant offset.
    Folded,
    /// The index is to be multiplied by this.
    Scaled(i64),
    /// The index is to be multiplied by this, and by `vscale`.
    ScaledByLength(i64),
    /// Whatever the index, the offset is this times `vscale`.
    Length(i64),
}

impl Walk {
    pub fn new(pointee: SourceType) -> Self {
        Self {
            current: pointee,
            is_first: true,
        }
    }

    /// Steps into the current type by an index of type `ty`. `known` is the index's value, if that
    /// is constant.
    #[inline(always)]
    pub fn step(
        &mut self,
        types: &Types,
        ty: SourceType,
        known: Option<i64>,
        offset: &mut i64,
    ) -> std::result::Result<Step, &'static str> {
        if !ty.is_integer() {
            return Err("the indices of a getelementptr must be integers");
        }
        self.current = match types.shape(self.current) {
            _ if self.is_first && !types.fits_memory(self.current) => {
                return Err("getelementptr needs a type with a size");
            }
            _ if std::mem::take(&mut self.is_first) => self.current,
            Some(Shape::Array { element, .. }) => *element,
            Some(_) => {
                let index = known.ok_or("an index into a struct must be a constant")?;
                let field = types
                    .member(self.current, index as u64)
                    .ok_or("the struct has no such field")?;
                self.current = field.ty;
                if types.is_scalable(field.ty) {
                    return Ok(Step::Length(field.offset as i64));
                }
                *offset = offset.wrapping_add(field.offset as i64);
                return Ok(Step::Folded);
            }
            None if self.current.lowered().is_vector() => self.current.vector(0),
            None => return Err("getelementptr has more indices than its type has levels"),
        };
        let scale = types.size(self.current) as i64;
        if types.is_scalable(self.current) && known != Some(0) {
            return Ok(Step::ScaledByLength(scale));
        }
        if known.is_none() && scale != 0 {
            return Ok(Step::Scaled(scale));
        }
        *offset = offset.wrapping_add(known.unwrap_or(0).wrapping_mul(scale));
        Ok(Step::Folded)
    }
}
