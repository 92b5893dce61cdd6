//! Floats of 32 bits or more, in a function that has no registers for them.
//!
//! They are held as their bits. The runtime library computes with them, unless the target still has
//! `f80`, in which they are then computed.

use rcc_ir::{Builder, Extension, Inserter, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;
use crate::target::{TypeAction, promoted_type};

impl Legalizer<'_> {
    pub(super) fn compute_softly(&mut self, node: Node) -> Value {
        use Opcode::*;
        let source = self.operands(&node)[0];
        let actions = self.actions;
        let action = |ty| actions.type_action(ty);
        match node.opcode {
            FMulAdd | MinNum | MaxNum | Minimum | Maximum | FpToSiSat | FpToUiSat => {
                self.expand(node)
            }
            _ if let Some(result) = self.compute_extended(node) => result,
            _ => match (node.opcode, action(self.ty(source)), action(node.ty)) {
                (SiToFp | UiToFp, TypeAction::Expand, _)
                | (FpToSi | FpToUi, _, TypeAction::Expand) => self.legalize_wide(node),
                (FpToSi | FpToUi | FpToSiRounded, _, TypeAction::Promote) => {
                    let result = self.emit(node.with_type(promoted_type(node.ty)));
                    self.wrap(node.ty, result)
                }
                _ => {
                    let extension = Extension::of_signedness(node.opcode != UiToFp);
                    let node =
                        self.map_operands(node, |this, it| this.promoted_integer(it, extension));
                    self.call_library(node)
                }
            },
        }
    }

    fn promoted_integer(&mut self, value: Value, extension: Extension) -> Value {
        if self.ty(value).is_integer() {
            self.promoted(value, extension)
        } else {
            value
        }
    }

    /// Does the operation in `f80`, if the target has that.
    fn compute_extended(&mut self, node: Node) -> Option<Value> {
        let is_short = |ty| matches!(ty, Type::F32 | Type::F64);
        let source = self.operands(&node)[0];
        if !self.actions.is_legal(Type::F80) || !is_short(node.ty) && !is_short(self.ty(source)) {
            return None;
        }
        let mut extended = self.map_operands(node, |this, operand| {
            if !is_short(this.ty(operand)) {
                return operand;
            }
            let bits = this.bits_of(operand);
            this.convert_by("internal.extend.bits", bits, Type::F80)
        });
        if is_short(node.ty) {
            extended.ty = Type::F80;
        }
        let converted = self.operands(&extended)[0];
        let result = match (node.opcode, self.ty(converted), extended.ty) {
            (Opcode::FpExt | Opcode::FpTrunc, Type::F80, Type::F80) => converted,
            (Opcode::FpExt | Opcode::FpTrunc, ..) => return None,
            _ => self.emit(extended),
        };
        if !is_short(node.ty) {
            return Some(result);
        }
        let bits = self.convert_by("internal.truncate.to.bits", result, node.ty.as_integer());
        Some(self.wrap(node.ty, bits))
    }

    fn convert_by(&mut self, intrinsic: &str, value: Value, ty: Type) -> Value {
        self.vendor(intrinsic, &[value], &[ty])
            .expect("a target with f80 has it")[0]
    }
}
