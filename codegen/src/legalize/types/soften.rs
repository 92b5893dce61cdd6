//! 16-bit floats: held as their bits, and computed in a wider float unless the target has
//! instructions for them.

use rcc_ir::{ANY_LANE, Builder, Extension, Inserter, Node, Opcode, Type, Value, Values};

use crate::legalize::Legalizer;
use crate::target::is_soft;

/// Bounds the work of joining groups of four lanes, which is quadratic.
const LONGEST_CONVERTED: u32 = 64;

impl Legalizer<'_> {
    /// The bits of a float that is held as those.
    pub(super) fn softened(&mut self, value: Value) -> Value {
        let node = self.node(value);
        match node.opcode {
            _ if let Some(bits) = node.holder() => bits,
            Opcode::Constant => self.constant(node.ty.as_integer(), node.immediate()),
            Opcode::WideConstant => self.append(node.with_type(node.ty.as_integer())),
            _ => self.undefined(node.ty.as_integer()),
        }
    }

    /// Does `node` by the intrinsic `internal.half.OPCODE`, if the target has that for its types.
    pub(super) fn compute_natively(&mut self, node: Node) -> Option<Value> {
        use Opcode::*;
        if matches!(node.opcode, BuildVector | ExtractLane | InsertLane) {
            return None;
        }
        let name = format!("internal.half.{:?}", node.opcode);
        let operands = Values::from_slice(self.operands(&node));
        Some(self.vendor(&name, &operands, &[node.ty])?[0])
    }

    pub(super) fn soften(&mut self, node: Node) -> Value {
        match node.opcode {
            Opcode::FNeg | Opcode::FAbs | Opcode::CopySign => self.expand(node),
            Opcode::Select => {
                let [condition, arms @ ..] = node.operands::<3>();
                let [if_true, if_false] = arms.map(|value| self.softened(value));
                let bits = self.select(condition, if_true, if_false);
                self.wrap(node.ty, bits)
            }
            _ if !is_soft(node.ty) && !is_soft(self.ty(self.operands(&node)[0])) => {
                self.compute_softly(node)
            }
            Opcode::FpExt => {
                let single = self.soft_to_single(node.operand(0));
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

    /// Does a select or a shuffle of 16-bit floats on their bits.
    pub(super) fn move_soft_lanes(&mut self, node: Node) -> Value {
        let mut operands = Values::from_slice(self.operands(&node));
        for operand in &mut operands {
            *operand = self.bits_of(*operand);
        }
        let on_bits = self.with_operands(node, &operands);
        let bits = self.emit(on_bits.with_type(node.ty.as_integer()));
        self.bitcast(node.ty, bits)
    }

    /// Converts and computes several lanes at a time, if the target has instructions that convert
    /// them.
    pub(super) fn soften_vector(&mut self, node: Node) -> Option<Value> {
        use Opcode::*;
        let source = self.ty(node.operand(0));
        let singles = node.ty.with_element(Type::F32);
        match (node.opcode, source.element(), node.ty.element()) {
            (FpExt, Type::F16, Type::F32) => {
                let bits = self.bits_of(node.operand(0));
                self.convert_halves("internal.extend.halves", bits, singles)
            }
            (FpTrunc, Type::F32, Type::F16) => {
                let bits = self.convert_halves(
                    "internal.truncate.singles",
                    node.operand(0),
                    node.ty.as_integer(),
                )?;
                Some(self.bitcast(node.ty, bits))
            }
            (FAdd | FSub | FMul | FDiv, Type::F16, _) => {
                let [left, right] = [0, 1].map(|index| {
                    self.soften_vector(Node::new(FpExt, singles, [node.operand(index)]))
                });
                let result = self.binary(node.opcode, left?, right?);
                Some(self.unary(FpTrunc, node.ty, result))
            }
            _ => None,
        }
    }

    /// Converts all lanes at once if the intrinsic can, and else four at a time.
    fn convert_halves(&mut self, intrinsic: &str, source: Value, ty: Type) -> Option<Value> {
        if let Some(results) = self.vendor(intrinsic, &[source], &[ty]) {
            return Some(results[0]);
        }
        if ty.lanes() > LONGEST_CONVERTED {
            return None;
        }
        let mut result = self.undefined(ty);
        for start in (0..ty.lanes()).step_by(4) {
            let taken = |lane| if lane < ty.lanes() { lane } else { ANY_LANE };
            let four = self.shuffle(source, source, (start..start + 4).map(taken));
            let converted = self.vendor(intrinsic, &[four], &[ty.vector(4)])?[0];
            let moved = |lane| {
                if lane / 4 == start / 4 {
                    lane % 4
                } else {
                    ANY_LANE
                }
            };
            let placed = self.shuffle(converted, converted, (0..ty.lanes()).map(moved));
            let merged = |lane| {
                if lane < start {
                    lane
                } else {
                    ty.lanes() + lane
                }
            };
            result = self.shuffle(result, placed, (0..ty.lanes()).map(merged));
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
        let own = self
            .actions
            .has_vectors()
            .then(|| self.lower_custom(node))
            .flatten();
        own.unwrap_or_else(|| self.call_library(node))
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
        let widened = self.map_operands(node, |this, operand| {
            if is_soft(this.ty(operand)) {
                this.unary(Opcode::FpExt, wide, operand)
            } else {
                operand
            }
        });
        if !is_soft(node.ty) {
            return self.emit(widened);
        }
        let result = self.emit(widened.with_type(wide));
        self.unary(Opcode::FpTrunc, node.ty, result)
    }
}
