//! Estimates how much of a body is left once its arguments are known.
//!
//! Constants are followed through arithmetic to the branches that they decide, and accesses to the
//! caller's slots are free, since they will become values. The estimate stops at its limit.

use rcc_ir::{BlockId, Function, IndexVec, Node, Opcode, Value};

use crate::program::Body;
use crate::simplify::evaluate;
use crate::size::weight;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    Nothing,
    Number(i64),
    /// A fixed address in a slot of the caller.
    Local,
}

impl Known {
    pub fn of(node: &Node) -> Self {
        match node.opcode {
            Opcode::Constant if node.ty.word_bits().is_some() => Self::Number(node.immediate()),
            Opcode::SlotAddress => Self::Local,
            _ => Self::Nothing,
        }
    }

    fn number(self) -> Option<i64> {
        match self {
            Self::Number(bits) => Some(bits),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Estimator {
    values: IndexVec<Value, Known>,
    is_reached: IndexVec<BlockId, bool>,
}

impl Estimator {
    /// Gives some size above `limit` if the true one is.
    pub fn size(&mut self, body: &Body, arguments: &[Known], limit: u32) -> u32 {
        if body.size <= limit || arguments.iter().all(|&it| it == Known::Nothing) {
            return body.size;
        }
        let function = &body.function;
        self.values.reset(function.nodes.len(), Known::Nothing);
        self.is_reached.reset(function.blocks.len(), false);
        self.is_reached[BlockId::ENTRY] = true;
        let mut size = 0;
        for &block in &body.order {
            if self.is_reached[block] && size <= limit {
                size += self.block_size(function, block, arguments);
            }
        }
        size
    }

    fn known(&self, function: &Function, value: Value) -> Known {
        match &function.nodes[value] {
            node if node.opcode == Opcode::Constant => Known::of(node),
            _ => self.values[value],
        }
    }

    fn block_size(&mut self, function: &Function, block: BlockId, arguments: &[Known]) -> u32 {
        let mut size = 0;
        let mut taken = None;
        for (value, node) in function.nodes_of(block) {
            let of = |position| self.known(function, node.operand(position));
            let is_free = match node.opcode {
                Opcode::Load | Opcode::Store => of(node.pointer_position()) == Known::Local,
                Opcode::Branch | Opcode::Switch => {
                    taken = of(0).number().map(|bits| function.edge_for(node, bits));
                    taken.is_some()
                }
                Opcode::Select => of(0).number().is_some(),
                _ => {
                    self.values[value] = self.result_of(function, node, arguments);
                    self.values[value] != Known::Nothing
                }
            };
            size += if is_free { 0 } else { weight(function, node) };
        }
        for (edge, position) in function.successors(block).iter().zip(0..) {
            self.is_reached[edge.target] |= taken.is_none_or(|taken| taken == position);
        }
        size
    }

    fn result_of(&self, function: &Function, node: &Node, arguments: &[Known]) -> Known {
        let of = |position| self.known(function, node.operand(position));
        match node.opcode {
            Opcode::Parameter => arguments[node.position()],
            Opcode::Add if of(0) == Known::Local && of(1).number().is_some() => Known::Local,
            Opcode::IsConstant => Known::Number(-i64::from(of(0).number().is_some())),
            _ => evaluate(function, node, |value| self.known(function, value).number())
                .map_or(Known::Nothing, Known::Number),
        }
    }
}
