//! Vectors that are not exactly one register, and the operations that work lane by lane.

use rcc_ir::{Builder, Extension, Inserter, Node, Opcode, Value, Values};
use smallvec::SmallVec;

use super::masks::is_mask;
use crate::legalize::Legalizer;
use crate::legalize::operations::has_vector_expansion;
use crate::target::{Action, is_soft_vector};
use crate::trace::count;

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
            SiToFp | UiToFp | FpToSi | FpToUi | FpToSiSat | FpToUiSat | FpToSiRounded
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
                Action::Expand | Action::LibCall
                    if !has_vector_expansion(opcode) && !self.expands_whole(&node) =>
                {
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
        count("legalize", "vector operations done lane by lane", 1);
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
}
