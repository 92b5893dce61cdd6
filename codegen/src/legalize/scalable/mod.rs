//! Scalable vectors: their types and their operations.
//!
//! The number of lanes is unknown, so nothing here may unroll, and no shuffle can be used. A vector
//! lives in one or more registers, its *parts*, which have as many lanes as fit and as divide its own.
//!
//! | Type | Held as |
//! |---|---|
//! | `nxv8i32`, `nxv12f32` | Two or three `nxv4i32`. The parts of an illegal type are always integers |
//! | `nxv4i8` | *Unpacked*, in the low bits of each lane of an `nxv4i32`. The other bits are arbitrary |
//! | `nxv3i32`, `nxv1i64` | *Padded*: as the type with one more lane, whose last `vscale` lanes are arbitrary |
//! | `nxv32i1` | Two predicates. The bits of a predicate that lie between its lanes are arbitrary |
//!
//! Registers are moved about by intrinsics named `internal.scalable.*`, which a target with such
//! vectors must have. What has no short way goes through memory, or through a loop over the lanes.
//! The work is linear in the number of parts.

mod arithmetic;
mod conversions;
mod lanes;
mod memory;
mod parts;
mod permutations;
mod predicates;
mod reductions;

use rcc_ir::{Builder, Condition, Inserter, Node, Opcode, Type, Value, Values};

pub use self::memory::Addresses;
use super::Legalizer;

impl Legalizer<'_> {
    /// Legalizes a node whose result or first operand is scalable.
    #[inline(never)]
    pub(super) fn legalize_scalable(&mut self, node: Node) -> Value {
        use Opcode::*;
        match node.opcode {
            _ if !self.actions.has_scalable_vectors() => self.refuse_scalable(node.ty),
            _ if self.would_outgrow(0) => self.outgrown(node.ty),
            Load | Store => self.access_scalable(node),
            Freeze => self.freeze(node.operand(0)),
            Bitcast => self.bitcast_scalable(node),
            Trunc | ZExt | SExt => self.resize_scalable(node),
            FpExt | FpTrunc | SiToFp | UiToFp | FpToSi | FpToUi | FpToSiSat | FpToUiSat
            | FpToSiRounded => self.convert_scalable(node),
            Splat => self.splat_scalable(node.ty, node.operand(0)),
            Steps => self.number_lanes(node.ty),
            ActiveLanes => self.lanes_below(node.ty, node.operands()),
            ExtractLane => self.extract_scalable_lane(node),
            InsertLane => self.insert_scalable_lane(node),
            Reduce | OrderedReduce => self.reduce_scalable(node),
            PartialSum => self.add_slices(node),
            Reverse => self.reverse_lanes(node.operand(0)),
            Splice => self.splice_lanes(node),
            Interleave => self.interleave(node.ty, &self.listed(&node)),
            Deinterleave => self.deinterleave(node.ty, node.operand(0), node.data()),
            InsertVector => self.insert_vector(node),
            ExtractVector => self.extract_vector(node.ty, node.operand(0), node.data()),
            _ => self.compute_scalable(node),
        }
    }

    #[cold]
    pub(super) fn refuse_scalable(&mut self, ty: Type) -> Value {
        self.fail(
            ty,
            "scalable vectors need the feature 'sve', which is not enabled",
        )
    }

    /// The results of the intrinsic `internal.scalable.{name}`.
    fn scalable_results(&mut self, name: &str, operands: &[Value], results: &[Type]) -> Values {
        let name = format!("internal.scalable.{name}");
        self.vendor(&name, operands, results).unwrap_or_else(|| {
            self.fail(Type::VOID, format!("the target lacks a form of @{name}"));
            results.iter().map(|&ty| self.undefined(ty)).collect()
        })
    }

    fn scalable_result(&mut self, name: &str, operands: &[Value], ty: Type) -> Value {
        self.scalable_results(name, operands, &[ty])[0]
    }

    /// A loop that gives `step` the number of each lane of `ty`, and what it gave for the last.
    fn fold_lanes(
        &mut self,
        ty: Type,
        start: Value,
        step: impl FnOnce(&mut Self, Value, Value) -> Value,
    ) -> Value {
        let first = self.constant(Type::I64, 0);
        let last = self.repeat(&[first, start], |this, state| {
            let total = step(this, state[0], state[1]);
            let next = this.offset(state[0], 1);
            let end = this.vscale(ty.lanes());
            (
                Values::from_slice(&[next, total]),
                this.compare(Condition::NE, next, end),
            )
        });
        last[1]
    }

    /// Does an operation on one lane at a time.
    fn loop_over_lanes(&mut self, node: Node) -> Value {
        let nothing = self.undefined(node.ty);
        self.fold_lanes(node.ty, nothing, |this, index, vector| {
            let scalar =
                this.map_operands(node, |this, operand| match this.ty(operand).is_scalable() {
                    true => this.lane_at(operand, index),
                    false => operand,
                });
            let lane = this.emit(scalar.with_type(node.ty.element()));
            this.emit(Node::new(
                Opcode::InsertLane,
                node.ty,
                [vector, lane, index],
            ))
        })
    }

    fn lane_at(&mut self, vector: Value, index: Value) -> Value {
        let ty = self.ty(vector).element();
        self.emit(Node::new(Opcode::ExtractLane, ty, [vector, index]))
    }
}
