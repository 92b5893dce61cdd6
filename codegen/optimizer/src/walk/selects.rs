//! Replaces a branch around a little pure code by selects.

use rcc_ir::{BlockId, Builder, Edge, Flags, Inserter, Node, Opcode, Type, Value, Values};

use super::{Extra, Status, Walk};
use crate::copy::{Marks, abandoned};
use crate::size::weight;

/// The most instructions of both arms together, and the most selects.
const MAX_SPECULATED: u32 = 3;
const MAX_SELECTS: usize = 2;

/// One way from a branch to the block where both meet.
#[derive(Clone, Copy)]
struct Arm {
    /// The block on the way, if there is one.
    block: Option<BlockId>,
    onward: Edge,
    size: u32,
}

impl Walk<'_> {
    /// If it can, computes both arms here and returns the edge to where they meet, with its
    /// arguments. Arms that do nothing are always joined.
    pub(super) fn join_arms(&mut self, block: BlockId, branch: &Node) -> Option<(Edge, Values)> {
        let input = self.rewriter.input;
        let edges: [Edge; 2] = input.successors(block).try_into().ok()?;
        let arms = self.meeting_arms(edges)?;
        let join = arms[0].onward.target;
        let phis = input.list(input.blocks[join].phis);
        let [first, second] = arms.map(|arm| input.list(arm.onward.arguments));
        let differs = |&at: &usize| self.liveness.is_live(phis[at]) && first[at] != second[at];
        let chosen = Vec::from_iter((0..phis.len()).filter(differs));
        let size = arms[0].size + arms[1].size;
        let [light, heavy] = [u32::min, u32::max].map(|it| it(edges[0].weight, edges[1].weight));
        let pays = self.extra == Extra::FormSelects
            && size <= MAX_SPECULATED
            && chosen.len() <= MAX_SELECTS
            && chosen
                .iter()
                .all(|&at| is_cheap_to_choose(input.ty(phis[at])))
            && heavy / rcc_ir::BranchBias::ODDS <= light;
        if !pays && (size > 0 || !chosen.is_empty())
            || !self.rewriter.output.program.permits("join two arms")
        {
            return None;
        }
        let condition = self.rewriter.mapped(branch.operand(0));
        for skipped in arms.iter().filter_map(|arm| arm.block) {
            self.speculate(skipped);
        }
        self.rewriter.locate_at(input.terminator(block));
        let mut arguments = self.arguments_of(&arms[0].onward);
        for at in chosen {
            let operands = [condition, arguments[at], self.rewriter.mapped(second[at])];
            let select = Node::new(Opcode::Select, input.ty(phis[at]), operands);
            let flags = branch.flags & Flags::UNPREDICTABLE;
            arguments[at] = self.rewriter.emit(select.with_flags(flags));
        }
        self.drop_edge(block, join);
        Some((arms[0].onward, arguments))
    }

    fn meeting_arms(&self, edges: [Edge; 2]) -> Option<[Arm; 2]> {
        let [first, second] = edges.map(|onward| {
            let direct = Arm {
                block: None,
                onward,
                size: 0,
            };
            [Some(direct), self.arm_through(onward.target)]
        });
        let mut pairs = first
            .into_iter()
            .flatten()
            .flat_map(|left| second.into_iter().flatten().map(move |right| [left, right]));
        pairs.find(|[left, right]| left.onward.target == right.onward.target)
    }

    /// The arm that consists of `block`, if that may run without need.
    fn arm_through(&self, block: BlockId) -> Option<Arm> {
        let input = self.rewriter.input;
        let &[onward] = input.successors(block) else {
            return None;
        };
        let is_plain = self.flow.predecessors(block).len() == 1
            && input.blocks[block].phis.is_empty()
            && input.blocks[block].label.is_none()
            && input.nodes[input.terminator(block)].opcode == Opcode::Jump;
        let mut size = 0;
        let may_run = |(value, node): (Value, &Node)| {
            let is_needed = self.is_work(value, node);
            size += if is_needed {
                weight(input, node).max(node.opcode.eq(&Opcode::Add).into())
            } else {
                0
            };
            !is_needed || is_cheap(node) && size <= MAX_SPECULATED
        };
        let is_arm = is_plain
            && input.nodes_of(block).rev().skip(1).all(may_run)
            && !Marks::of(input, block).must_stay(input);
        let block = Some(block);
        is_arm.then_some(Arm {
            block,
            onward,
            size,
        })
    }

    /// An assumption of an arm would not hold on the other way.
    fn is_work(&self, value: Value, node: &Node) -> bool {
        self.liveness.is_live(value)
            && !node.opcode.is_floating()
            && !matches!(node.opcode, Opcode::Jump | Opcode::Assume)
    }

    fn speculate(&mut self, block: BlockId) {
        let input = self.rewriter.input;
        self.blocks[block].status = Status::Copied;
        // The line of an arm would mislead, since its code now runs on either way.
        self.rewriter.cursor_mut().location = rcc_ir::Location::NONE;
        for (value, node) in input.nodes_of(block) {
            if self.is_work(value, node) {
                let copy = self.rewriter.copy_node(*node);
                self.rewriter.define(value, copy);
            }
        }
        let before = self.rewriter.cursor().next_value();
        let debug = &mut self.rewriter.function_mut().debug;
        for &record in Marks::of(input, block).records {
            let record = abandoned(debug, record, before);
            debug.records.extend(record);
        }
    }
}

fn is_cheap_to_choose(ty: Type) -> bool {
    ty.word_bits().is_some() || matches!(ty, Type::F32 | Type::F64)
}

fn is_cheap(node: &Node) -> bool {
    use Opcode::*;
    let is_simple = matches!(
        node.opcode,
        Add | Sub
            | And
            | Or
            | Xor
            | Shl
            | LShr
            | AShr
            | Trunc
            | ZExt
            | SExt
            | ICmp
            | Select
            | FNeg
            | Bitcast
    );
    is_simple && is_cheap_to_choose(node.ty)
}
