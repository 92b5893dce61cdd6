//! The vendor intrinsics of a target, as `rcc-tables` generates them from its pattern files.
//!
//! Forms hold positions and no pointers, so that the loader never touches the long tables.

use std::ops::Range;

use crate::Type;

/// A set of a target's features, one bit for each.
pub type Features = u128;

/// What a parameter accepts, besides its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VendorRole {
    Value,
    Pointer,
    /// A value that is added to an address.
    Offset,
    /// A constant from the first bound to the second; for a vector, the same one in every lane.
    Immediate(i32, i32),
    /// The constant 1, 2, 4 or 8.
    Scale,
    /// As `Scale`, but calls do not pass it: it is the size in the `elementtype` of their pointer.
    Width,
    /// x86's constant for the current rounding mode (4), or for one of the four modes without
    /// exceptions (8 to 11).
    Rounding,
    /// The same for an operation that does not round: 4, or else 8 or 12 for no exceptions.
    Quieting,
    /// A constant number of degrees below 360: the first, plus a multiple of the second.
    Angle(i32, i32),
}

impl VendorRole {
    /// The number that a constant of `ty` stands for, if this role is a constant's and accepts it.
    pub fn accept(self, ty: Type, bits: i64) -> Option<i64> {
        let unsigned = (bits as u64 & u64::MAX >> (64 - ty.element_bits())) as i64;
        [bits, unsigned].into_iter().find(|number| match self {
            Self::Immediate(least, most) => (least.into()..=most.into()).contains(number),
            Self::Rounding => matches!(number, 4 | 8..=11),
            Self::Quieting => matches!(number, 4 | 8 | 12),
            Self::Angle(least, step) => {
                (0..360).contains(number) && number % i64::from(step) == least.into()
            }
            _ => self.is_constant() && matches!(number, 1 | 2 | 4 | 8),
        })
    }

    pub fn is_constant(self) -> bool {
        !matches!(self, Self::Value | Self::Pointer | Self::Offset)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VendorBehaviour {
    Pure,
    /// It touches memory or the machine's state, or has several results.
    Effect,
    /// An effect whose results differ from one run to the next.
    Varies,
    /// An effect that a program cannot count on surviving.
    Traps,
}

#[derive(Debug)]
pub struct VendorSignature {
    pub parameters: &'static [(Type, VendorRole)],
    pub results: &'static [Type],
}

/// An intrinsic at one choice of types. Its position is the `detail` of its nodes.
#[derive(Clone, Copy, Debug)]
pub struct VendorForm {
    pub name: u16,
    pub signature: u16,
    pub behaviour: VendorBehaviour,
    /// The target's bits for all that it needs.
    pub features: Features,
    /// Other features that serve as well, or else the same again.
    pub alternative: Features,
}

impl VendorForm {
    pub fn is_enabled(&self, enabled: Features) -> bool {
        self.features & !enabled == 0 || self.alternative & !enabled == 0
    }
}

#[derive(Debug)]
pub struct VendorIntrinsics {
    /// Sorted, and without `llvm.` or type suffixes.
    pub names: &'static [&'static str],
    pub signatures: &'static [VendorSignature],
    /// Sorted by name.
    pub forms: &'static [VendorForm],
    /// How the names of a family start, and the unsupported feature that it needs.
    pub refused: &'static [(&'static str, &'static str)],
}

impl VendorIntrinsics {
    pub const NONE: &'static Self = &Self {
        names: &[],
        signatures: &[],
        forms: &[],
        refused: &[],
    };

    /// Starts the names that only the target's own lowerings may use.
    pub const INTERNAL: &'static str = "internal.";

    /// The position of a name.
    pub fn find(&self, name: &str) -> Option<u16> {
        self.names
            .binary_search(&name)
            .ok()
            .map(|position| position as u16)
    }

    fn forms_of(&self, name: u16) -> Range<usize> {
        self.forms.partition_point(|form| form.name < name)
            ..self.forms.partition_point(|form| form.name <= name)
    }

    /// The position of the form of `name` that has these types.
    pub fn resolve(&self, name: u16, parameters: &[Type], results: &[Type]) -> Option<u16> {
        self.forms_of(name).map(|form| form as u16).find(|&form| {
            let signature = self.signature(form);
            signature.results == results
                && signature.parameters.iter().map(|(ty, _)| ty).eq(parameters)
        })
    }

    pub fn name(&self, form: u16) -> &'static str {
        self.names[usize::from(self.forms[usize::from(form)].name)]
    }

    pub fn signature(&self, form: u16) -> &'static VendorSignature {
        &self.signatures[usize::from(self.forms[usize::from(form)].signature)]
    }

    /// The unsupported feature that an intrinsic of this name needs.
    pub fn refusal(&self, name: &str) -> Option<&'static str> {
        self.refused
            .iter()
            .find(|(start, _)| name.starts_with(start))
            .map(|(_, feature)| *feature)
    }
}

impl Default for &'static VendorIntrinsics {
    fn default() -> Self {
        VendorIntrinsics::NONE
    }
}

/// Each target has one table.
impl PartialEq for VendorIntrinsics {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for VendorIntrinsics {}
