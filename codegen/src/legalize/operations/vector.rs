//! Expansions of operations that move the lanes of a legal vector.

use rcc_ir::{
    ANY_LANE, Builder, Condition, Extension, Inserter, Node, Opcode, Type, Value, Values,
};

use crate::legalize::Legalizer;
use crate::target::is_wide_vector;

impl Legalizer<'_> {
    pub(super) fn expand_lanes(&mut self, node: Node) -> Value {
        let ty = node.ty;
        match node.opcode {
            _ if node.opcode != Opcode::Narrow && is_wide_vector(self.action_type(&node)) => {
                self.halve(node)
            }
            Opcode::BuildVector => self.build_by_insertion(node),
            Opcode::Splat => {
                let empty = self.undefined(ty);
                let single = self.with_lane(empty, 0, node.operand(0));
                self.shuffle(single, single, (0..ty.lanes()).map(|_| 0))
            }
            Opcode::ExtractLane => self.extract_variable(node),
            Opcode::InsertLane => self.insert_variable(node),
            Opcode::Shuffle => self.unroll_shuffle(node),
            Opcode::Reduce => self.reduce_by_halving(node),
            Opcode::LaneMask => self.gather_lane_bits(node.operand(0)),
            Opcode::Narrow => {
                let [first, second] = node.operands().map(|source| self.bitcast(ty, source));
                self.shuffle(first, second, (0..ty.lanes()).map(|lane| 2 * lane))
            }
            _ => self.extend_by_interleaving(node),
        }
    }

    /// Extends half of a vector's lanes by interleaving them with their upper halves.
    fn extend_by_interleaving(&mut self, node: Node) -> Value {
        let vector = node.operand(0);
        let source = self.ty(vector);
        let upper = match node.opcode {
            Opcode::ZExtLow | Opcode::ZExtHigh => self.constant(source, 0),
            _ => {
                let is_negative = self.compare_with(Condition::SLT, vector, 0);
                self.boolean_as(source, is_negative)
            }
        };
        let start = match node.opcode {
            Opcode::ZExtLow | Opcode::SExtLow => 0,
            _ => node.ty.lanes(),
        };
        let mask = (0..source.lanes()).map(|lane| start + lane / 2 + lane % 2 * source.lanes());
        let pairs = self.shuffle(vector, upper, mask);
        self.bitcast(node.ty, pairs)
    }

    fn build_by_insertion(&mut self, node: Node) -> Value {
        let lanes = Values::from_slice(self.operands(&node));
        let constant = |&lane: &Value| match self.constant_of(lane) {
            Some(bits) => self.constant(node.ty.element(), bits),
            None => self.undefined(node.ty.element()),
        };
        let constants: Values = lanes.iter().map(constant).collect();
        let mut result = self.vector_constant(node.ty, &constants);
        for (position, lane) in (0..).zip(lanes) {
            if self.constant_of(lane).is_none() {
                result = self.with_lane(result, position, lane);
            }
        }
        result
    }

    fn reduce_by_halving(&mut self, node: Node) -> Value {
        let mut vector = node.operand(0);
        let operation = node.reduction();
        let count = self.ty(vector).lanes();
        for half in (0..count.ilog2()).rev().map(|log2| 1 << log2) {
            let upper = self.shuffle(
                vector,
                vector,
                (0..count).map(|lane| if lane < half { lane + half } else { ANY_LANE }),
            );
            vector = self.binary(operation, vector, upper);
        }
        self.lane_as(node.ty, vector, 0)
    }

    /// Leaves each lane with its own bit, and adds the lanes up.
    fn gather_lane_bits(&mut self, mask: Value) -> Value {
        let mut ty = self.ty(mask);
        let weights = self.vector_of(ty, |lane| 1 << (lane % 8));
        let mut bits = self.binary(Opcode::And, mask, weights);
        if ty == Type::V16I8 {
            let paired = self.shuffle(bits, bits, (0..16).map(|lane| lane / 2 + lane % 2 * 8));
            ty = Type::V8I16;
            bits = self.bitcast(ty, paired);
        }
        let total = self.emit(Node::reduce(Opcode::Add, ty.element(), bits));
        self.resize(total, Type::I32, Extension::Zero)
    }

    /// For a compare in its legal form, whose lanes are 0 or -1.
    pub(super) fn unroll_compare(&mut self, node: Node) -> Value {
        let [left, right] = node.operands().map(|operand| self.lanes(operand));
        let compare = |(left, right)| {
            let holds = self.compare(node.condition(), left, right);
            self.resize(holds, node.ty.element(), Extension::Sign)
        };
        let lanes: Values = left.into_iter().zip(right).map(compare).collect();
        self.build_vector(node.ty, &lanes)
    }
}
