//! Folds the lanes of scalable vectors.

use rcc_ir::{
    Builder, Condition, Extension, Inserter, LaneTest, Node, Opcode, Type, Value, Values,
};

use super::conversions::packed;
use crate::legalize::Legalizer;
use crate::target::{ScalableLayout, lane_width};

impl Legalizer<'_> {
    pub(super) fn reduce_scalable(&mut self, node: Node) -> Value {
        use Opcode::*;
        let (vector, operation) = (node.operand(0), node.reduction());
        let ty = self.ty(vector);
        let start = (node.opcode == OrderedReduce).then(|| node.operand(1));
        match (ty.element(), operation) {
            (Type::I1, _) => self.reduce_predicate(operation, vector),
            (Type::BF16, _) | (_, Mul | FMul) => self.reduce_by_loop(operation, vector, start),
            _ if ty.element_bits() != lane_width(ty) => {
                let extension = Extension::of_signedness(matches!(operation, SMin | SMax));
                let wide = Type::integer(lane_width(ty));
                let lanes = self.resize(vector, ty.with_element(wide), extension);
                let total = self.emit(Node::reduce(operation, wide, lanes));
                self.resize(total, node.ty, Extension::Any)
            }
            _ => self.reduce_parts(operation, vector, start),
        }
    }

    fn reduce_parts(
        &mut self,
        operation: Opcode,
        vector: Value,
        mut total: Option<Value>,
    ) -> Value {
        let ty = self.ty(vector);
        let ScalableLayout {
            part, is_padded, ..
        } = ScalableLayout::of(ty);
        let (view, is_ordered) = (packed(ty), total.is_some());
        let mut parts = self.spread_as(vector, part.lanes(), view);
        if !is_padded && !is_ordered {
            let combined = parts
                .into_iter()
                .reduce(|left, right| self.binary(operation, left, right));
            parts = combined.into_iter().collect();
        }
        let own = self.own_lanes(ty);
        let masks = self.unpack_to(own, part.lanes(), Extension::Any);
        for (part, mask) in parts.into_iter().zip(masks) {
            let mask = self.scalable_result("only.lanes", &[mask], view.with_element(Type::I1));
            total = Some(match total {
                Some(start) if is_ordered => {
                    self.scalable_result("ordered.sum", &[mask, start, part], ty.element())
                }
                earlier => {
                    let folded = self.scalable_result(
                        &format!("reduce.{operation:?}"),
                        &[mask, part],
                        ty.element(),
                    );
                    earlier.map_or(folded, |earlier| self.binary(operation, earlier, folded))
                }
            });
        }
        total.expect("a vector has a part")
    }

    fn reduce_predicate(&mut self, operation: Opcode, predicate: Value) -> Value {
        use Opcode::*;
        let ty = self.ty(predicate);
        match operation {
            Or | UMax | SMin => {
                let own = self.own_lanes(ty);
                let predicate = self.binary(And, predicate, own);
                let parts = self.scalable_parts(predicate).into_iter();
                let any = parts.reduce(|left, right| self.binary(Or, left, right));
                self.test_lanes(any.expect("a vector has a part"), LaneTest::Any)
            }
            Add | Xor => {
                let bytes = self.resize(predicate, ty.with_element(Type::I8), Extension::Zero);
                let parity = self.emit(Node::reduce(Xor, Type::I8, bytes));
                self.resize(parity, Type::I1, Extension::Any)
            }
            _ => {
                let opposite = self.not(predicate);
                let has_exception = self.reduce_predicate(Or, opposite);
                self.not(has_exception)
            }
        }
    }

    fn reduce_by_loop(&mut self, operation: Opcode, vector: Value, start: Option<Value>) -> Value {
        let ty = self.ty(vector);
        let first = start.unwrap_or_else(|| self.undefined(ty.element()));
        self.fold_lanes(ty, first, |this, index, total| {
            let lane = this.lane_at(vector, index);
            let folded = this.binary(operation, total, lane);
            if start.is_some() {
                return folded;
            }
            let is_first = this.compare_with(Condition::EQ, index, 0);
            this.select(is_first, lane, folded)
        })
    }

    /// Does a `PartialSum` by adding one slice after another.
    pub(super) fn add_slices(&mut self, node: Node) -> Value {
        let [total, terms] = node.operands();
        let operation = if node.ty.is_float() {
            Opcode::FAdd
        } else {
            Opcode::Add
        };
        let starts = (0..self.ty(terms).lanes()).step_by(node.ty.lanes() as usize);
        let slices: Values = starts
            .map(|start| self.extract_vector(node.ty, terms, start))
            .collect();
        slices
            .into_iter()
            .fold(total, |total, slice| self.binary(operation, total, slice))
    }
}
