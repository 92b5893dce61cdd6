//! 16-bit floats: held as their bits, and computed in a wider float.

use rcc_ir::ANY_LANE;
use rcc_ir::{Extension, Node, Opcode, Type, Value};

use crate::legalize::{Legalizer, Values};

/// Bounds the work of joining groups of four lanes, which is quadratic.
const LONGEST_CONVERTED: u32 = 64;

fn is_soft(ty: Type) -> bool {
    ty == Type::F16 || ty == Type::BF16
}

/// Such a vector is held as its lanes, but is loaded, stored and passed as a vector of integers.
pub fn is_soft_vector(ty: Type) -> bool {
    ty.is_vector() && is_soft(ty.element())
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
                if node.ty == Type::F32 {
                    single
                } else {
                    self.unary(Opcode::FpExt, node.ty, single)
                }
            }
            Opcode::FpTrunc | Opcode::SiToFp | Opcode::UiToFp if node.ty == Type::BF16 => {
                self.convert_to_bfloat(node)
            }
            Opcode::FpTrunc => self.convert_soft(node),
            _ => self.compute_wider(node),
        }
    }

    /// Converts and computes four lanes at a time, if the target has instructions that convert
    /// them.
    pub(super) fn soften_vector(&mut self, node: Node) -> Option<Value> {
        use Opcode::*;
        let source = self.ty(node.words[0]);
        let singles = node.ty.with_element(Type::F32);
        match (node.opcode, source.element(), node.ty.element()) {
            (FpExt, Type::F16, Type::F32) => {
                let bits = self.bits_of(node.words[0]);
                self.convert_fours("internal.extend.halves", bits, singles)
            }
            (FpTrunc, Type::F32, Type::F16) => {
                let bits = self.convert_fours(
                    "internal.truncate.singles",
                    node.words[0],
                    node.ty.as_integer(),
                )?;
                Some(self.bitcast(node.ty, bits))
            }
            (FAdd | FSub | FMul | FDiv, Type::F16, _) => {
                let [left, right] = [0, 1].map(|index| {
                    self.soften_vector(Node::new(FpExt, singles, [node.words[index]]))
                });
                let result = self.binary(node.opcode, left?, right?);
                Some(self.unary(FpTrunc, node.ty, result))
            }
            _ => None,
        }
    }

    fn convert_fours(&mut self, intrinsic: &str, source: Value, ty: Type) -> Option<Value> {
        if ty.lanes() > LONGEST_CONVERTED {
            return None;
        }
        let mut result = self.undefined(ty);
        for start in (0..ty.lanes()).step_by(4) {
            let four = self.shuffle(
                source,
                source,
                (start..start + 4).map(|lane| if lane < ty.lanes() { lane } else { ANY_LANE }),
            );
            let converted = self.vendor(intrinsic, &[four], &[ty.vector(4)])?[0];
            let placed = self.shuffle(
                converted,
                converted,
                (0..ty.lanes()).map(|lane| {
                    if lane / 4 == start / 4 {
                        lane % 4
                    } else {
                        ANY_LANE
                    }
                }),
            );
            result = self.shuffle(
                result,
                placed,
                (0..ty.lanes()).map(|lane| {
                    if lane < start {
                        lane
                    } else {
                        ty.lanes() + lane
                    }
                }),
            );
        }
        Some(result)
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
        self.context
            .target
            .lower_custom(self, node)
            .unwrap_or_else(|| self.call_library(node))
    }

    /// Rounding twice does no harm where the wider type has more than twice the precision, or holds
    /// the exact result.
    fn compute_wider(&mut self, node: Node) -> Value {
        let is_from_integer = matches!(node.opcode, Opcode::SiToFp | Opcode::UiToFp);
        let wide = if is_from_integer || node.opcode == Opcode::Fma {
            Type::F64
        } else {
            Type::F32
        };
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
        let result = self.emit(Node {
            ty: wide,
            ..widened
        });
        self.unary(Opcode::FpTrunc, node.ty, result)
    }
}
