//! Vectors that are not exactly one register: operations that work lane by lane, and conversions.

use rcc_ir::{ANY_LANE, Builder, Extension, Inserter, Node, Opcode, Type, Value, Values};
use smallvec::SmallVec;

use super::masks::is_mask;
use crate::legalize::Legalizer;
use crate::legalize::operations::has_vector_expansion;
use crate::target::{
    Action, LegalBuilder, VECTOR_BITS, is_soft_vector, is_wide_vector, narrow_type,
};

impl Legalizer<'_> {
    /// The registers of a packed vector.
    pub fn parts(&mut self, value: Value) -> Values {
        let node = self.node(value);
        let ty = self.actions.part_type(node.ty);
        match node.opcode {
            Opcode::Parts => self.listed(&node),
            _ if node.ty == ty => Values::from_elem(value, 1),
            Opcode::VectorConstant => {
                let mut lanes = self.listed(&node);
                lanes.resize(
                    lanes.len().next_multiple_of(ty.lanes() as usize),
                    self.undefined(ty.element()),
                );
                lanes
                    .chunks(ty.lanes() as usize)
                    .map(|chunk| self.vector_constant(ty, chunk))
                    .collect()
            }
            _ => Values::from_elem(
                self.append(node.with_type(ty)),
                self.actions.part_count(node.ty),
            ),
        }
    }

    pub(super) fn legalize_vector(&mut self, node: Node) -> Value {
        use Opcode::*;
        let source = self.ty(self.operands(&node)[0]);
        if (is_mask(node.ty) || is_mask(source))
            && let Some(result) = self.legalize_mask(node)
        {
            return result;
        }
        match node.opcode {
            BuildVector => self.legalize_build(node),
            ExtractLane => self.legalize_extract(node),
            InsertLane => self.legalize_insert(node),
            Select | Shuffle if is_soft_vector(node.ty) => self.move_soft_lanes(node),
            Shuffle => self.legalize_shuffle(node),
            Reduce => self.legalize_reduce(node),
            Select if self.actions.is_packed(node.ty) => self.legalize_select(node),
            UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows => self.expand(node),
            ICmp | FCmp if self.actions.is_packed(source) => {
                let held = self.per_part(node.with_type(source.as_integer()));
                self.wrap(node.ty, held)
            }
            FpExt | FpTrunc | FAdd | FSub | FMul | FDiv
                if let Some(result) = self.soften_vector(node) =>
            {
                result
            }
            _ if !self.actions.is_packed(node.ty) || !self.actions.is_packed(source) => {
                self.unroll(node)
            }
            Trunc | FpTrunc => self.narrow_lanes(node),
            ZExt | SExt | FpExt => self.widen_lanes(node),
            SiToFp | UiToFp | FpToSi | FpToUi
                if source.element_bits() != node.ty.element_bits() =>
            {
                self.convert_across_widths(node)
            }
            _ if source.element_bits() != node.ty.element_bits() => self.unroll(node),
            UDiv | SDiv | URem | SRem
                if self.is_optimizing()
                    && self
                        .constant_of(node.operand(1))
                        .is_some_and(|divisor| divisor != 0) =>
            {
                self.per_part(node)
            }
            // Spare lanes must not be unrolled: they would cost time, and a division could trap on
            // them.
            opcode => match self
                .actions
                .operation(opcode, self.actions.part_type(self.action_type(&node)))
            {
                Action::Expand | Action::LibCall if !has_vector_expansion(opcode) => {
                    self.unroll(node)
                }
                _ => self.per_part(node),
            },
        }
    }

    /// Does a lane-wise operation on each register. All operands have lanes of the result's width.
    fn per_part(&mut self, node: Node) -> Value {
        let operands = Values::from_slice(self.operands(&node));
        let operands: SmallVec<[Values; 3]> = operands
            .iter()
            .map(|&operand| self.parts(operand))
            .collect();
        let mut results = Values::new();
        for index in 0..self.actions.part_count(node.ty) {
            let part = self.with_operands(
                node,
                &operands
                    .iter()
                    .map(|parts| parts[index])
                    .collect::<Values>(),
            );
            results.push(self.emit(part.with_type(self.actions.part_type(node.ty))));
        }
        self.join(node.ty, &results)
    }

    /// Does a lane-wise operation on each lane.
    pub fn unroll(&mut self, node: Node) -> Value {
        let operands = Values::from_slice(self.operands(&node));
        let mut results = Values::new();
        for position in 0..node.ty.lanes() {
            let lane = |operand| {
                if self.ty(operand).is_vector() {
                    self.lane(operand, position)
                } else {
                    operand
                }
            };
            let scalars: Values = operands.iter().copied().map(lane).collect();
            let scalar = self.with_operands(node, &scalars);
            results.push(self.emit(scalar.with_type(node.ty.element())));
        }
        self.build_vector(node.ty, &results)
    }

    fn legalize_select(&mut self, node: Node) -> Value {
        let condition = node.operand(0);
        let ty = node.ty.as_integer();
        let mask = if self.ty(condition).is_vector() {
            self.mask(condition, ty.element_bits())
        } else {
            let lane = self.resize(condition, ty.element(), Extension::Sign);
            self.splat(ty, lane)
        };
        self.per_part(node.with_operand(0, mask))
    }

    /// Halves the width of the lanes in steps, each of which joins two registers.
    fn narrow_lanes(&mut self, node: Node) -> Value {
        if let Some(result) = self.convert_by_intrinsic(node) {
            return result;
        }
        let mut parts = self.narrow_parts(node.operand(0));
        let mut ty = self.ty(parts[0]);
        while ty.element_bits() > node.ty.element_bits() {
            let spare = self.undefined(ty);
            ty = narrow_type(resized_element(ty, ty.element_bits() / 2));
            let narrow = |pair: &[Value]| {
                self.emit(Node::new(
                    Opcode::Narrow,
                    ty,
                    [pair[0], *pair.get(1).unwrap_or(&spare)],
                ))
            };
            parts = parts.chunks(2).map(narrow).collect();
        }
        self.join_narrow(node.ty, &parts)
    }

    /// Extends the lanes at once if the target can, and else doubles their width in steps.
    fn widen_lanes(&mut self, node: Node) -> Value {
        let halves = match node.opcode {
            Opcode::ZExt => [Opcode::ZExtLow, Opcode::ZExtHigh],
            _ => [Opcode::SExtLow, Opcode::SExtHigh],
        };
        let mut ty = self.ty(node.operand(0));
        let part = self.actions.part_type(node.ty);
        let is_one_step = !is_wide_vector(part) && part.element_bits() == 2 * ty.element_bits();
        if !is_one_step && self.actions.has(node.opcode, part) {
            let bits = VECTOR_BITS.max(part.lanes() * ty.element_bits());
            let parts = self.parts_of_width(node.operand(0), bits);
            let extend = |index: usize| {
                let source = self.lanes_from(&parts, index as u32 * part.lanes(), part.lanes());
                self.unary(halves[0], part, source)
            };
            let extended: Values = (0..node.ty.lanes().div_ceil(part.lanes()) as usize)
                .map(extend)
                .collect();
            return self.join(node.ty, &extended);
        }
        let mut parts = self.narrow_parts(node.operand(0));
        while ty != node.ty {
            ty = resized_element(ty, 2 * ty.element_bits());
            let extend =
                |index: usize| self.unary(halves[index % 2], narrow_type(ty), parts[index / 2]);
            parts = (0..ty.bits().div_ceil(VECTOR_BITS) as usize)
                .map(extend)
                .collect();
        }
        self.join_narrow(node.ty, &parts)
    }

    /// Changes the width of the lanes a register at a time, if the target has an intrinsic for that.
    fn convert_by_intrinsic(&mut self, node: Node) -> Option<Value> {
        let name = match node.opcode {
            Opcode::Trunc | Opcode::FpTrunc => "internal.truncate",
            Opcode::SiToFp | Opcode::FpToSi => "internal.convert.signed",
            _ => "internal.convert.unsigned",
        };
        let source = node.operand(0);
        let wider = std::cmp::max_by_key(node.ty, self.ty(source), |ty| ty.bits());
        let part = self.actions.part_type(wider);
        if !self.actions.has_predicates(part) {
            return None;
        }
        let count = part.lanes();
        let mut pieces = Values::new();
        for start in (0..node.ty.lanes()).step_by(count as usize) {
            let lanes =
                (start..start + count).map(|it| if it < node.ty.lanes() { it } else { ANY_LANE });
            let piece = self.shuffle(source, source, lanes);
            pieces.push(self.vendor(name, &[piece], &[node.ty.vector(count)])?[0]);
        }
        let joined = self.join_pieces(pieces);
        Some(self.shuffle(joined, joined, 0..node.ty.lanes()))
    }

    /// Lays vectors of one type end to end. If their number is no power of two, spare lanes follow.
    pub(in crate::legalize) fn join_pieces(&mut self, mut pieces: Values) -> Value {
        while pieces.len() > 1 {
            let lanes = 2 * self.ty(pieces[0]).lanes();
            let join = |pair: &[Value]| self.shuffle(pair[0], pair[pair.len() - 1], 0..lanes);
            pieces = pieces.chunks(2).map(join).collect();
        }
        pieces[0]
    }

    /// Converts between integers and floats in the target's way, or through integer lanes of the
    /// float's width.
    fn convert_across_widths(&mut self, node: Node) -> Value {
        if let Some(result) = self.convert_by_intrinsic(node) {
            return result;
        }
        let source = node.operand(0);
        let float = self.action_type(&node);
        let is_to_float = node.ty.is_float();
        let (integer, signed) = if is_to_float {
            (self.ty(source), Opcode::SiToFp)
        } else {
            (node.ty, Opcode::FpToSi)
        };
        if self
            .actions
            .operation(signed, self.actions.part_type(float))
            == Action::Custom
        {
            return self.lower_custom(node).unwrap_or_else(|| self.unroll(node));
        }
        if integer.element_bits() > float.element_bits()
            || !self.actions.has(signed, self.actions.part_type(float))
        {
            return self.unroll(node);
        }
        if is_to_float {
            let extension = Extension::of_signedness(node.opcode == signed);
            let extended = self.resize(source, float.as_integer(), extension);
            return self.unary(signed, float, extended);
        }
        let converted = self.unary(signed, float.as_integer(), source);
        self.unary(Opcode::Trunc, node.ty, converted)
    }
}

fn resized_element(ty: Type, bits: u32) -> Type {
    ty.with_element(if ty.is_float() {
        Type::float(bits)
    } else {
        Type::integer(bits)
    })
}
