//! 16-bit floats: held as their bits, and computed in a wider float.

use rcc_ir::{Extension, Node, Opcode, Type, Value};

use crate::legalize::{Legalizer, Values};

fn is_soft(ty: Type) -> bool {
    ty == Type::F16 || ty == Type::BF16
}

impl Legalizer<'_> {
    /// The bits of a 16-bit float.
    pub(super) fn softened(&mut self, value: Value) -> Value {
        let node = self.node(value);
        match node.opcode {
            Opcode::Parts => Value(node.data()),
            Opcode::Constant => self.constant(Type::I16, node.immediate()),
            _ => self.undefined(Type::I16),
        }
    }

    pub(super) fn soften(&mut self, node: Node) -> Value {
        let [first, second, third] = node.words;
        match node.opcode {
            Opcode::FNeg | Opcode::FAbs | Opcode::CopySign => self.expand(node),
            Opcode::Select => {
                let [if_true, if_false] = [second, third].map(|value| self.softened(value));
                let bits = self.select(first, if_true, if_false);
                self.wrap(node.ty, bits)
            }
            Opcode::FpExt => {
                let single = self.soft_to_single(first);
                if node.ty == Type::F32 { single } else { self.unary(Opcode::FpExt, node.ty, single) }
            }
            Opcode::FpTrunc | Opcode::SiToFp | Opcode::UiToFp if node.ty == Type::BF16 => self.convert_to_bfloat(node),
            Opcode::FpTrunc => self.convert_soft(node),
            _ => self.compute_wider(node),
        }
    }

    fn soft_to_single(&mut self, value: Value) -> Value {
        if self.ty(value) == Type::F16 {
            return self.convert_soft(Node::new(Opcode::FpExt, Type::F32, [value]));
        }
        let bits = self.softened(value);
        let word = self.promoted(bits, Extension::Any);
        let raised = self.with_constant(Opcode::Shl, word, 16);
        self.bitcast(Type::F32, raised)
    }

    /// A target may have instructions for these conversions; otherwise the runtime does them.
    fn convert_soft(&mut self, node: Node) -> Value {
        self.context.target.lower_custom(self, node).unwrap_or_else(|| self.call_library(node))
    }

    /// Rounding twice does no harm where the wider type has more than twice the precision, or holds the exact result.
    fn compute_wider(&mut self, node: Node) -> Value {
        let is_from_integer = matches!(node.opcode, Opcode::SiToFp | Opcode::UiToFp);
        let wide = if is_from_integer || node.opcode == Opcode::Fma { Type::F64 } else { Type::F32 };
        let mut operands = Values::from_slice(self.operands(&node));
        for operand in &mut operands {
            if is_soft(self.ty(*operand)) {
                *operand = self.unary(Opcode::FpExt, wide, *operand);
            }
        }
        let widened = self.with_operands(node, &operands);
        if !is_soft(node.ty) {
            return self.emit(widened);
        }
        let result = self.emit(Node { ty: wide, ..widened });
        self.unary(Opcode::FpTrunc, node.ty, result)
    }
}
