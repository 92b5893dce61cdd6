//! Operations that work on each lane of scalable vectors.

use rcc_ir::{Builder, Extension, Flags, Inserter, Node, Opcode, Type, Value, Values};
use rcc_optimizer::Simplify;
use smallvec::SmallVec;

use crate::legalize::Legalizer;
use crate::legalize::operations::has_vector_expansion;
use crate::target::{Action, Actions, ScalableLayout, VECTOR_BITS, container, lane_width};

/// No target divides narrower lanes.
const DIVIDED_LANE: Type = Type::I32;

fn is_division(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem
    )
}

impl Legalizer<'_> {
    pub(super) fn compute_scalable(&mut self, node: Node) -> Value {
        use Opcode::*;
        let data = match node.opcode {
            Select => node.ty,
            _ => self.ty(self.operands(&node)[0]),
        };
        let (element, bits) = (data.element(), data.element_bits());
        match node.opcode {
            Select if !self.ty(node.operand(0)).is_vector() => {
                let condition = self.splat(data.with_element(Type::I1), node.operand(0));
                self.emit(node.with_operand(0, condition))
            }
            Math | PowI | FRem => self.loop_over_lanes(node),
            _ if element == Type::I1
                && let Some(logic) = self.as_logic(node) =>
            {
                logic
            }
            Select if !self.actions.is_legal(data) => self.compute_on_parts(node, None),
            _ if self.has_types(&node, Actions::is_legal)
                && (bits > 1 || matches!(node.opcode, And | Or | Xor | Select)) =>
            {
                self.compute_on_registers(node)
            }
            And | Or | Xor => self.compute_on_parts(node, None),
            FNeg | FAbs | CopySign | IsFloatClass if element == Type::BF16 => {
                self.expand_directly(node)
            }
            _ if element == Type::BF16 => self.compute_as_singles(node),
            _ if bits != lane_width(data) => {
                self.in_wider_lanes(node, Type::integer(lane_width(data)))
            }
            opcode
                if is_division(opcode)
                    && bits < DIVIDED_LANE.bits()
                    && self.constant_of(node.operand(1)).is_none() =>
            {
                self.in_wider_lanes(node, DIVIDED_LANE)
            }
            _ => self.compute_on_parts(node, Some(data)),
        }
    }

    /// Does an operation on each part. With the type of its `data`, that is done in lanes of just its
    /// width, and so also on whatever lies between the lanes of an unpacked vector. No operation traps.
    fn compute_on_parts(&mut self, node: Node, data: Option<Type>) -> Value {
        let lanes = ScalableLayout::of(data.unwrap_or(node.ty)).part.lanes();
        let seen_as = |ty: Type| match data {
            Some(data) => ty.scalable(VECTOR_BITS / data.element_bits()),
            None if ty.is_float()
                && ty.element() != Type::BF16
                && lanes * ty.element_bits() == VECTOR_BITS =>
            {
                ty.scalable(lanes)
            }
            None => container(ty, lanes),
        };
        let operands: SmallVec<[Values; 3]> = (node.fixed_operands().iter())
            .map(|&operand| self.spread_as(operand, lanes, seen_as(self.ty(operand))))
            .collect();
        let flags = if data.is_some_and(Type::is_float) {
            node.flags
        } else {
            Flags::empty()
        };
        let template = node.with_type(seen_as(node.ty)).with_flags(flags);
        let compute = |position: usize| {
            let registers: Values = operands.iter().map(|parts| parts[position]).collect();
            let part = self.with_operands(template, &registers);
            let result = self.emit(part);
            self.view(result, container(node.ty, lanes))
        };
        let parts: Values = (0..operands[0].len()).map(compute).collect();
        self.join_scalable(node.ty, &parts)
    }

    /// Applies the action of a node whose types are legal.
    fn compute_on_registers(&mut self, mut node: Node) -> Value {
        use Opcode::*;
        let simpler = match node.opcode {
            ICmp | FCmp => self.simplify_scalable_compare(&mut node),
            Select => self.simplify_logic(&mut node),
            And | Or | Xor if node.ty.element() == Type::I1 => self.simplify_logic(&mut node),
            Abs => self.absolute_difference(node.operand(0)),
            _ => self.simplify(&mut node),
        };
        if let Some(simpler) = simpler {
            return simpler;
        }
        match (
            self.actions.operation(node.opcode, self.action_type(&node)),
            node.opcode,
        ) {
            (Action::Legal, _) => self.legalize_operation(node, Action::Legal),
            (_, opcode) if is_division(opcode) && node.ty.element_bits() < DIVIDED_LANE.bits() => {
                self.in_wider_lanes(node, DIVIDED_LANE)
            }
            (_, URem | SRem | UShlSat | SShlSat | UMulOverflows | SMulOverflows) => {
                self.expand_directly(node)
            }
            (_, opcode) if has_vector_expansion(opcode) => self.expand_directly(node),
            _ => self.unsupported(node),
        }
    }

    /// `abs(a - b)  =>  max(a, b) - min(a, b)`, which targets do at once, if that cannot overflow.
    fn absolute_difference(&mut self, difference: Value) -> Option<Value> {
        let terms: [Value; 2] = self.node(difference).operands_if(Opcode::Sub)?;
        let bits = self.ty(difference).element_bits() - 1;
        let fit = |extension| {
            terms
                .iter()
                .all(|&it| self.is_extended(it, bits, extension))
        };
        (fit(Extension::Zero) || fit(Extension::Sign)).then(|| {
            let [most, least] =
                [Opcode::SMax, Opcode::SMin].map(|it| self.binary(it, terms[0], terms[1]));
            self.binary(Opcode::Sub, most, least)
        })
    }

    /// Does an operation on integers in lanes of a wider `element`.
    fn in_wider_lanes(&mut self, node: Node, element: Type) -> Value {
        let Some(extensions) = self.operand_extensions(&node) else {
            return self.loop_over_lanes(node);
        };
        let wide = node.ty.with_element(element);
        let mut extensions = extensions.into_iter();
        let widened = self.map_operands(node.with_flags(Flags::empty()), |this, operand| {
            this.resize(operand, wide, extensions.next().unwrap_or_default())
        });
        if node.opcode == Opcode::ICmp {
            return self.emit(widened);
        }
        let result = self.emit(widened.with_type(wide));
        self.resize(result, node.ty, Extension::Any)
    }

    /// Does an operation on `bf16` in `f32`.
    fn compute_as_singles(&mut self, node: Node) -> Value {
        let wide = node.ty.with_element(Type::F32);
        let widened = self.map_operands(node, |this, operand| {
            this.unary(Opcode::FpExt, wide, operand)
        });
        if node.opcode == Opcode::FCmp {
            return self.emit(widened);
        }
        let result = self.emit(widened.with_type(wide));
        self.unary(Opcode::FpTrunc, node.ty, result)
    }
}
