//! Lowers the intrinsics for constrained floating point.
//!
//! An operation becomes its ordinary node, with a `Pin` on each operand and on the result. So it
//! runs exactly once, in order with calls that read or change the environment. Vectors go lane by
//! lane, since spare lanes could raise exceptions. That is right for any rounding mode and
//! exception behaviour, so those arguments are ignored.

use rcc_ir::{Condition, Flags, Node, Opcode, Type, Value};

use super::intrinsic::{direct_opcode, libm_routine};
use super::{Builder, Leaves};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strict {
    Operation(Opcode),
    Math(&'static str),
    /// The predicate once it is known, and whether a quiet NaN raises an exception.
    Compare(Option<Condition>, bool),
}

impl Strict {
    pub fn named(stem: &str) -> Option<Self> {
        use Opcode::*;
        Some(Self::Operation(
            match stem.strip_prefix("experimental.constrained.")? {
                "fadd" => FAdd,
                "fsub" => FSub,
                "fmul" => FMul,
                "fdiv" => FDiv,
                "frem" => FRem,
                "fpext" => FpExt,
                "fptrunc" => FpTrunc,
                "fptosi" => FpToSi,
                "fptoui" => FpToUi,
                "sitofp" => SiToFp,
                "uitofp" => UiToFp,
                name @ ("fcmp" | "fcmps") => return Some(Self::Compare(None, name == "fcmps")),
                name if let Some((name, _)) = libm_routine(name) => return Some(Self::Math(name)),
                name => direct_opcode(name).filter(|opcode| opcode.is_pure())?,
            },
        ))
    }
}

impl Builder<'_> {
    pub(super) fn strict(
        &mut self,
        operation: Strict,
        ty: Type,
        values: &[Value],
    ) -> Result<Value> {
        if ty.is_vector() {
            return self.lane_by_lane(ty, values, |builder, lanes| {
                builder.strict(operation, ty.element(), lanes)
            });
        }
        let pinned: Leaves = values.iter().map(|&value| self.pin(value)).collect();
        let result = match (operation, &pinned[..]) {
            (Strict::Operation(opcode), _) => self.direct(opcode, ty, &pinned, Flags::empty())?,
            (Strict::Math(name), _) if libm_routine(name) == Some((name, pinned.len())) => {
                self.math(name, ty, &pinned, Flags::empty())
            }
            (Strict::Compare(Some(condition), signals), &[left, right]) => {
                if signals {
                    self.signal_if_unordered(left, right);
                }
                self.comparison(condition, left, right, Flags::empty())
            }
            _ => return Err(self.mismatch()),
        };
        Ok(self.pin(result))
    }

    fn pin(&mut self, value: Value) -> Value {
        self.node(Opcode::Pin, self.function.ty(value), [value])
    }

    /// Raises the invalid-operation exception if either operand is a NaN. It multiplies zero by
    /// infinity in that case, and by zero otherwise.
    fn signal_if_unordered(&mut self, left: Value, right: Value) {
        let is_unordered = self.comparison(Condition::FUNO, left, right, Flags::empty());
        let [zero, infinity] = [0.0, f32::INFINITY]
            .map(|it| self.push(Node::constant(Type::F32, it.to_bits().into())));
        let factor = self.node(Opcode::Select, Type::F32, [is_unordered, infinity, zero]);
        let factor = self.pin(factor);
        let product = self.node(Opcode::FMul, Type::F32, [factor, zero]);
        self.pin(product);
    }
}
