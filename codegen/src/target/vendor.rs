//! What becomes of a target's vendor intrinsics. `rcc-tables` generates the table.

use rcc_ir::{Type, Value, Values, VendorIntrinsics};

use super::{Feature, LegalBuilder};

/// What becomes of one form of a vendor intrinsic.
#[derive(Clone, Copy, Debug)]
pub enum VendorLowering {
    /// Rules select it, from this step on.
    Select(u16),
    /// A position in `VendorTable::expansions`.
    Expand(u16),
}

/// Makes other nodes of an intrinsic, given the type of its first result and its arguments.
pub type Expansion = fn(&mut dyn LegalBuilder, Type, &[Value]) -> Values;

pub struct VendorTable {
    pub intrinsics: &'static VendorIntrinsics,
    /// One for each form of `intrinsics`.
    pub lowerings: &'static [VendorLowering],
    pub expansions: &'static [Expansion],
    pub features: &'static [Feature],
}

/// What the expansion of an intrinsic may give.
pub trait IntoValues {
    fn into_values(self) -> Values;
}

impl IntoValues for Value {
    fn into_values(self) -> Values {
        Values::from_elem(self, 1)
    }
}

impl IntoValues for Values {
    fn into_values(self) -> Values {
        self
    }
}

impl<const COUNT: usize> IntoValues for [Value; COUNT] {
    fn into_values(self) -> Values {
        Values::from_slice(&self)
    }
}
