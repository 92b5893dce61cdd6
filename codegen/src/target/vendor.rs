//! What becomes of a target's vendor intrinsics. `rcc-tables` generates the table.

use rcc_ir::{Type, Value, VendorIntrinsics};

use super::Feature;
use crate::legalize::{Legalizer, Values};

/// What becomes of one form of a vendor intrinsic.
#[derive(Clone, Copy, Debug)]
pub enum VendorLowering {
    /// Rules select it, from this step on.
    Select(u16),
    /// A position in `VendorTable::expansions`.
    Expand(u16),
}

/// Makes other nodes of an intrinsic, given the type of its first result and its arguments.
pub type Expansion = fn(&mut Legalizer, Type, &[Value]) -> Values;

pub struct VendorTable {
    pub intrinsics: &'static VendorIntrinsics,
    /// One for each form of `intrinsics`.
    pub lowerings: &'static [VendorLowering],
    pub expansions: &'static [Expansion],
    pub features: &'static [Feature],
}
