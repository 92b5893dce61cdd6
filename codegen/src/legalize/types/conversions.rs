//! Conversions between vectors of integers and of floats, whose lanes differ in width.

use rcc_ir::{Builder, Extension, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;
use crate::target::Action;

impl Legalizer<'_> {
    /// Converts in the target's way, or through lanes of one width.
    pub(super) fn convert_across_widths(&mut self, node: Node) -> Value {
        let float = self.action_type(&node);
        let signed = if node.ty.is_float() {
            Opcode::SiToFp
        } else {
            Opcode::FpToSi
        };
        let is_custom = self
            .actions
            .operation(signed, self.actions.part_type(float))
            == Action::Custom;
        let converted = match node.opcode {
            Opcode::FpToSiSat | Opcode::FpToUiSat => self.saturate_across_widths(node),
            Opcode::FpToSiRounded => self.convert_as_doubles(node),
            _ => None
                .or_else(|| self.convert_by_intrinsic(node))
                .or_else(|| is_custom.then(|| self.lower_custom(node))?)
                .or_else(|| self.convert_at_float_width(node))
                .or_else(|| self.convert_as_doubles(node)),
        };
        converted.unwrap_or_else(|| self.unroll(node))
    }

    /// The integers are the narrower, so a signed number of the float's width holds any of them.
    fn convert_at_float_width(&mut self, node: Node) -> Option<Value> {
        let source = node.operand(0);
        let float = self.action_type(&node);
        let integer = if node.ty.is_float() {
            self.ty(source)
        } else {
            node.ty
        };
        if integer.element_bits() > float.element_bits() {
            return None;
        }
        let extension =
            Extension::of_signedness(matches!(node.opcode, Opcode::SiToFp | Opcode::FpToSi));
        if node.ty.is_float() {
            let extended = self.resize(source, float.as_integer(), extension);
            return Some(self.unary(Opcode::SiToFp, float, extended));
        }
        let converted = self.unary(Opcode::FpToSi, float.as_integer(), source);
        Some(self.narrow_in_range(converted, node.ty, extension))
    }

    /// fptosi.i64(x.f32)  =>  fptosi(fpext(x)), if the target converts doubles in its vectors.
    fn convert_as_doubles(&mut self, node: Node) -> Option<Value> {
        let is_direct = self.actions.operation(Opcode::FpToSi, Type::V2F64) == Action::Legal;
        (is_direct && node.ty.element() == Type::I64).then(|| {
            let doubles = self.unary(
                Opcode::FpExt,
                node.ty.with_element(Type::F64),
                node.operand(0),
            );
            self.unary(node.opcode, node.ty, doubles)
        })
    }

    /// fptoui_sat.i8(x)  =>  saturate(fptosi_sat.i32(x))
    fn saturate_across_widths(&mut self, node: Node) -> Option<Value> {
        let source = node.operand(0);
        let wide = self.ty(source).as_integer();
        let bits = node.ty.element_bits();
        if bits > wide.element_bits() {
            return self.convert_as_doubles(node);
        }
        if !self
            .actions
            .has(Opcode::FpToSiSat, self.actions.part_type(self.ty(source)))
        {
            return None;
        }
        let extension = Extension::of_signedness(node.opcode == Opcode::FpToSiSat);
        let converted = self.unary(Opcode::FpToSiSat, wide, source);
        if self.can_saturate(wide, node.ty, extension) {
            return Some(self.saturate(converted, node.ty, extension));
        }
        let raised = self.with_constant(Opcode::SMax, converted, 0);
        let clamped = self.with_constant(Opcode::SMin, raised, (1_i64 << bits) - 1);
        (extension == Extension::Zero).then(|| self.resize(clamped, node.ty, extension))
    }
}
