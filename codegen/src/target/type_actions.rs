//! How a target holds a value of each type in its registers.

use rcc_ir::{Type, Types};

use super::{Actions, ScalableLayout, VECTOR_BITS};

/// What to do with a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeAction {
    Legal,
    /// An integer lives in the low bits of a register. A vector of `i1` lives in wider lanes of 0
    /// or -1, or in a predicate register.
    Promote,
    /// An integer lives in 64-bit limbs.
    Expand,
    /// A float lives as its bits: one of 16 bits always, and others if there are no vector
    /// registers.
    Soften,
    /// A vector lives in the low lanes of one register.
    Widen,
    /// A vector lives in several registers, the last of which may be partly used.
    Split,
    /// A vector lives as its lanes.
    Scalarize,
    /// A scalable vector lives in registers as its [`ScalableLayout`] says.
    Regroup,
    Unsupported,
}

/// Whether a legal type is a vector of more than `VECTOR_BITS`.
#[inline]
pub fn is_wide_vector(ty: Type) -> bool {
    ty.bits() > VECTOR_BITS
}

/// The vector of this element that fills a narrow register.
pub fn narrow_type(ty: Type) -> Type {
    ty.vector(VECTOR_BITS / ty.element_bits())
}

/// The vector of half as many lanes.
pub fn half_type(ty: Type) -> Type {
    ty.vector(ty.lanes() / 2)
}

/// The register type for an integer of at most 64 bits.
#[inline]
pub fn promoted_type(ty: Type) -> Type {
    if ty.bits() <= 32 {
        Type::I32
    } else {
        Type::I64
    }
}

/// How a vector of `i1` is held when nothing suggests a width: so that it fills a register.
pub fn default_mask_type(ty: Type) -> Type {
    let bits = VECTOR_BITS / ty.lanes().next_power_of_two();
    ty.with_element(Type::integer(bits.clamp(8, 64)))
}

/// Whether `ty` is a 16-bit float.
pub fn is_soft(ty: Type) -> bool {
    ty == Type::F16 || ty == Type::BF16
}

/// A vector of 16-bit floats is held as its lanes, but is loaded, stored and passed as a vector of
/// integers.
pub fn is_soft_vector(ty: Type) -> bool {
    ty.is_vector() && is_soft(ty.element())
}

impl Actions {
    #[inline]
    pub fn type_action(&self, ty: Type) -> TypeAction {
        let bits = ty.element_bits();
        if self.is_legal(ty) {
            TypeAction::Legal
        } else if !ty.is_vector() {
            match (ty.is_integer(), bits) {
                (true, ..64) => TypeAction::Promote,
                (true, _) => TypeAction::Expand,
                (false, _) if ty == Type::F80 => TypeAction::Unsupported,
                (false, _) => TypeAction::Soften,
            }
        } else if ty.is_scalable() {
            TypeAction::Regroup
        } else if ty.element() == Type::I1 {
            TypeAction::Promote
        } else if bits > 64 || !self.is_legal(narrow_type(ty)) {
            TypeAction::Scalarize
        } else if ty.bits() < VECTOR_BITS {
            TypeAction::Widen
        } else {
            TypeAction::Split
        }
    }

    /// Whether `ty` is a vector that lives in vector registers with its own lane width.
    pub fn is_packed(&self, ty: Type) -> bool {
        use TypeAction::*;
        ty.is_vector() && matches!(self.type_action(ty), Legal | Widen | Split)
    }

    /// Whether `ty` is a packed vector that lives in wide registers.
    pub fn is_held_wide(&self, ty: Type) -> bool {
        self.is_packed(ty) && is_wide_vector(self.part_type(ty))
    }

    /// The register type for the parts of a packed vector.
    pub fn part_type(&self, ty: Type) -> Type {
        if ty.bits() > VECTOR_BITS {
            let bits = ty.bits().next_power_of_two().min(self.vector_bits());
            ty.vector(bits / ty.element_bits())
        } else {
            narrow_type(ty)
        }
    }

    pub fn part_count(&self, ty: Type) -> usize {
        ty.bits().div_ceil(self.part_type(ty).bits()) as usize
    }

    /// Appends the types of the registers in which a value of type `ty` crosses an edge or a call.
    pub fn register_types(&self, ty: Type, types: &mut Types) {
        use std::iter::repeat_n;
        match self.type_action(ty) {
            TypeAction::Legal | TypeAction::Unsupported => types.push(ty),
            TypeAction::Promote if ty.is_vector() => {
                self.register_types(default_mask_type(ty), types)
            }
            TypeAction::Promote => types.push(promoted_type(ty)),
            TypeAction::Soften if self.has_vectors() => types.push(Type::F32),
            TypeAction::Soften => self.register_types(ty.as_integer(), types),
            TypeAction::Expand => {
                types.extend(repeat_n(Type::I64, ty.bits().div_ceil(64) as usize))
            }
            TypeAction::Widen | TypeAction::Split => {
                types.extend(repeat_n(self.part_type(ty), self.part_count(ty)))
            }
            TypeAction::Regroup => {
                let layout = ScalableLayout::of(ty);
                types.extend(repeat_n(layout.part, layout.count))
            }
            TypeAction::Scalarize if is_soft_vector(ty) => {
                self.register_types(ty.as_integer(), types)
            }
            TypeAction::Scalarize => {
                (0..ty.lanes()).for_each(|_| self.register_types(ty.element(), types))
            }
        }
    }

    /// The same, for several values.
    pub fn all_register_types(&self, values: impl IntoIterator<Item = Type>) -> Types {
        let mut types = Types::new();
        for ty in values {
            self.register_types(ty, &mut types);
        }
        types
    }
}
