//! Chooses among several ways to do a shuffle by making each, and counting its instructions.
//!
//! Selection drops the nodes of the ways that lose. A way hands on only shuffles of a simpler kind:
//! two sources across blocks, one across blocks, two within blocks, one within blocks. So the depth
//! of the search is fixed.

use rcc_ir::{ANY_LANE, Builder, Mask, Opcode, Value};
use smallvec::SmallVec;

use super::Shuffle;
use crate::instructions::*;

const INSTRUCTION: u32 = 10;
/// What an instruction costs more if it has a longer latency, or takes two steps.
const SLOWNESS: u32 = 2;
/// A table takes a register, and a load unless it is used in a loop.
const TABLE: u32 = 3;
/// No way has more nodes than this.
const MOST_NODES: usize = 64;

impl Shuffle<'_> {
    pub(super) fn cheapest(&self, ways: impl IntoIterator<Item = Option<Value>>) -> Option<Value> {
        ways.into_iter().flatten().min_by_key(|&way| self.cost(way))
    }

    /// The cost of the nodes that lead from the sources to `result`. A source that only joins two
    /// halves counts too, since a way may do without it.
    fn cost(&self, result: Value) -> u32 {
        let mut nodes = SmallVec::<[Value; MOST_NODES]>::from_elem(result, 1);
        let mut cost = 0;
        let mut next = 0;
        while next < nodes.len().min(MOST_NODES) {
            let value = nodes[next];
            next += 1;
            let node = self.builder.node(value);
            let only_joins = matches!(node.opcode, Opcode::Concatenate | Opcode::Bitcast);
            if !only_joins && self.sources.iter().any(|&it| self.is_piece(value, it)) {
                continue;
            }
            cost += self.cost_of_node(value);
            if node.opcode.is_floating() || node.opcode == Opcode::Load {
                continue;
            }
            for &operand in self.builder.operands(&node) {
                if !nodes.contains(&operand) {
                    nodes.push(operand);
                }
            }
        }
        cost
    }

    /// Whether `value` is `source`, or what that has been cast or joined from.
    fn is_piece(&self, value: Value, source: Value) -> bool {
        let node = self.builder.node(source);
        let is_cast = node.opcode == Opcode::Bitcast
            && self.builder.node(node.operand(0)).opcode != Opcode::Bitcast;
        value == source
            || (is_cast || node.opcode == Opcode::Concatenate)
                && self
                    .builder
                    .operands(&node)
                    .iter()
                    .any(|&it| self.is_piece(value, it))
    }

    fn cost_of_node(&self, value: Value) -> u32 {
        let node = self.builder.node(value);
        let crosses = || {
            [PERMQrr, PERMPDrr, PERMDrr, PERMPSrr, PERM2F128rr]
                .iter()
                .any(|it| it.0 == node.detail)
        };
        match node.opcode {
            Opcode::Bitcast | Opcode::LowHalf | Opcode::Undefined => 0,
            Opcode::Concatenate if self.builder.is_undefined(node.operand(1)) => 0,
            Opcode::Constant | Opcode::VectorConstant => TABLE,
            Opcode::Load => INSTRUCTION - SLOWNESS,
            Opcode::Concatenate | Opcode::HighHalf | Opcode::Select => INSTRUCTION + SLOWNESS,
            Opcode::Native if crosses() => INSTRUCTION + SLOWNESS,
            _ => INSTRUCTION,
        }
    }

    /// Does the shuffle `first`, and then takes the lanes of `mask` from its result, if it has them
    /// all. Both masks have lanes of one width, and `permute` does the second step.
    pub(super) fn combine_and_permute(
        &mut self,
        first: &[u32],
        mask: &[u32],
        combine: impl FnOnce(&mut Self, &[u32]) -> Option<Value>,
        permute: impl FnOnce(&mut Self, Value, &[u32]) -> Option<Value>,
    ) -> Option<Value> {
        let find = |&lane: &u32| match lane {
            ANY_LANE => Some(ANY_LANE),
            _ => first.iter().position(|&it| it == lane).map(|it| it as u32),
        };
        let second: Mask = mask.iter().map(find).collect::<Option<_>>()?;
        let combined = combine(self, first)?;
        permute(self, combined, &second)
    }
}
