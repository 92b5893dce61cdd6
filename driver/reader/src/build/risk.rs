//! Finds the arrays among a function's locals, for the stack protector.

use rcc_ir::{Risk, StackProtection, Type};
use rustc_hash::FxHashSet;

use super::Builder;
use crate::module::{Shape, SourceType, Types};

const DEFAULT_BUFFER_BYTES: u32 = 8;

impl Builder<'_> {
    /// Classifies a local of `bytes` bytes. It is one value of `ty`, or several if `is_array` is
    /// set.
    pub(super) fn risk(&self, types: &Types, ty: SourceType, is_array: bool, bytes: u64) -> Risk {
        let hardening =
            &self.module.attributes[self.module.symbols[self.function.symbol].attributes].hardening;
        if hardening.protection == StackProtection::None {
            return Risk::None;
        }
        let is_strong = hardening.protection >= StackProtection::Strong;
        let of_array = |bytes: u64| match bytes
            >= hardening
                .buffer_bytes
                .unwrap_or(DEFAULT_BUFFER_BYTES)
                .into()
        {
            true => Risk::LargeArray,
            false if is_strong => Risk::SmallArray,
            false => Risk::None,
        };
        if is_array {
            return of_array(bytes);
        }
        let mut risk = Risk::None;
        let mut pending = vec![ty];
        let mut seen = FxHashSet::default();
        while let Some(ty) = pending.pop() {
            match types.shape(ty) {
                Some(&Shape::Array { element, .. })
                    if is_strong || element == SourceType::Plain(Type::I8) =>
                {
                    risk = risk.max(of_array(types.size(ty)));
                }
                Some(Shape::Struct { fields, .. }) if seen.insert(ty) => pending.extend(fields),
                _ => {}
            }
        }
        risk
    }
}
