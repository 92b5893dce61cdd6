//! Conversions between scalable vectors.

use rcc_ir::{
    Access, Builder, Condition, Extension, Inserter, Node, Opcode, Type, Value, Values, low_bits,
};

use super::memory::has_own_layout;
use crate::legalize::Legalizer;
use crate::target::{ScalableLayout, VECTOR_BITS, container, lane_width};

/// The vector of this element that fills a register.
pub(super) fn packed(ty: Type) -> Type {
    ty.scalable(VECTOR_BITS / ty.element_bits())
}

/// The lanes of each register in which a conversion between two types is done.
fn common_lanes(from: Type, to: Type) -> u32 {
    let [from, to] = [from, to].map(|ty| ScalableLayout::of(ty).part.lanes());
    from.min(to)
}

impl Legalizer<'_> {
    pub(super) fn bitcast_scalable(&mut self, node: Node) -> Value {
        let source = node.operand(0);
        let from = self.ty(source);
        if from.lanes() != node.ty.lanes() && !(has_own_layout(from) && has_own_layout(node.ty)) {
            return self.regroup_bits(source, node.ty);
        }
        if from.lanes() != node.ty.lanes()
            && !(ScalableLayout::is_packed(from) && ScalableLayout::is_packed(node.ty))
        {
            let memory = self.scalable_memory(from.bytes());
            self.store(source, memory, Access::default());
            return self.load(node.ty, memory, Access::default());
        }
        if from.lanes() == node.ty.lanes()
            && let Some(bits) = self.constant_of(source)
        {
            return self.constant(node.ty, bits & low_bits(from.element_bits()) as i64);
        }
        let part = ScalableLayout::of(node.ty).part;
        let parts: Values = self
            .scalable_parts(source)
            .into_iter()
            .map(|it| self.view(it, part))
            .collect();
        self.join_scalable(node.ty, &parts)
    }

    /// Cuts each lane into pieces of a width that divides that of both types, and joins those again.
    fn regroup_bits(&mut self, source: Value, ty: Type) -> Value {
        let from = self.ty(source);
        let divides = |bits: &u32| [from, ty].iter().all(|it| it.element_bits() % bits == 0);
        let bits = (1..=ty.element_bits()).rfind(divides).unwrap_or(1);
        if from.bits() / bits > Type::MAX_SCALABLE_LANES {
            return self.unsupported(Node::new(Opcode::Bitcast, ty, [source]));
        }
        let piece = Type::integer(bits);
        let source = self.bits_of(source);
        let cut = |start| {
            let lowered = self.with_constant(Opcode::LShr, source, start);
            self.resize(lowered, from.with_element(piece), Extension::Any)
        };
        let fields: Values = (0..from.element_bits())
            .step_by(bits as usize)
            .map(cut)
            .collect();
        let pieces = match fields[..] {
            [only] => only,
            _ => self.interleave(piece.scalable(from.bits() / bits), &fields),
        };
        let mut joined = self.constant(ty.as_integer(), 0);
        for position in 0..ty.element_bits() / bits {
            let field = match ty.element_bits() == bits {
                true => pieces,
                false => self.deinterleave(ty.with_element(piece), pieces, position),
            };
            let wide = self.resize(field, ty.as_integer(), Extension::Zero);
            let raised = self.with_constant(Opcode::Shl, wide, position * bits);
            joined = self.binary(Opcode::Or, joined, raised);
        }
        self.bitcast(ty, joined)
    }

    pub(super) fn resize_scalable(&mut self, node: Node) -> Value {
        let source = node.operand(0);
        let from = self.ty(source);
        let extension = match node.opcode {
            Opcode::ZExt => Extension::Zero,
            Opcode::SExt => Extension::Sign,
            _ => Extension::Any,
        };
        if from.element() == Type::I1 {
            let truth = if extension == Extension::Sign { -1 } else { 1 };
            let [if_true, if_false] = [truth, 0].map(|bits| self.constant(node.ty, bits));
            return self.select(source, if_true, if_false);
        }
        if node.ty.element() == Type::I1 {
            let lowest = self.with_constant(Opcode::And, source, 1);
            return self.compare_with(Condition::NE, lowest, 0);
        }
        let parts = self.unpack_to(source, common_lanes(from, node.ty), extension);
        self.join_scalable(node.ty, &parts)
    }

    /// A target converts between floats of any widths, and between a float and an integer that is at
    /// least as wide. Like `FpToSiSat`, it saturates.
    pub(super) fn convert_scalable(&mut self, node: Node) -> Value {
        use Opcode::*;
        let source = node.operand(0);
        let (from, to) = (self.ty(source), node.ty);
        let integers = to.with_element(Type::integer(lane_width(from).max(lane_width(to))));
        let rounds_singles = |this: &Self| {
            from.element() == Type::F32
                && this.has_vendor("internal.scalable.FpTrunc", &[packed(from)], &[packed(to)])
        };
        match node.opcode {
            FpExt if from.element() == Type::BF16 && to.element() == Type::F32 => {
                self.widen_brain_floats(source)
            }
            _ if from.element() == Type::BF16 => {
                let singles = self.widen_brain_floats(source);
                self.emit(node.with_operand(0, singles))
            }
            _ if to.element() == Type::BF16 && !rounds_singles(self) => self.loop_over_lanes(node),
            FpExt | FpTrunc => self.convert_parts(node.opcode, source, to),
            SiToFp | UiToFp => {
                let wide = self.resize(
                    source,
                    integers,
                    Extension::of_signedness(node.opcode == SiToFp),
                );
                self.convert_parts(node.opcode, wide, to)
            }
            FpToSiRounded => {
                let rounded = self.unary(Rint, from, source);
                self.unary(FpToSi, to, rounded)
            }
            opcode => {
                let plain = if matches!(opcode, FpToSi | FpToSiSat) {
                    FpToSi
                } else {
                    FpToUi
                };
                let mut wide = self.convert_parts(plain, source, integers);
                if opcode != plain && to != integers {
                    wide = self.clamp_lanes(wide, to.element_bits(), plain == FpToSi);
                }
                self.resize(wide, to, Extension::Any)
            }
        }
    }

    fn widen_brain_floats(&mut self, floats: Value) -> Value {
        let ty = self.ty(floats).with_element(Type::F32);
        let bits = self.bits_of(floats);
        let wide = self.resize(bits, ty.as_integer(), Extension::Zero);
        let raised = self.with_constant(Opcode::Shl, wide, Type::BF16.bits());
        self.bitcast(ty, raised)
    }

    fn clamp_lanes(&mut self, value: Value, bits: u32, is_signed: bool) -> Value {
        if !is_signed {
            return self.with_constant(Opcode::UMin, value, low_bits(bits) as i64);
        }
        let most = low_bits(bits - 1) as i64;
        let bounded = self.with_constant(Opcode::SMin, value, most);
        self.with_constant(Opcode::SMax, bounded, !most)
    }

    /// The narrower of the two types lies in the low bits of the other's lanes.
    fn convert_parts(&mut self, opcode: Opcode, source: Value, to: Type) -> Value {
        let from = self.ty(source);
        let lanes = common_lanes(from, to);
        let mut parts = self.spread_as(source, lanes, packed(from));
        for part in &mut parts {
            let converted = self.scalable_result(&format!("{opcode:?}"), &[*part], packed(to));
            let register = self.scalable_parts(converted)[0];
            *part = self.view(register, container(to, lanes));
        }
        self.join_scalable(to, &parts)
    }
}
