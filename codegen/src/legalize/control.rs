//! Phis, edges and branches of legal types, and the control flow that expansions make.

use rcc_ir::{BlockId, Builder, Edge, Extension, Node, Opcode, Span, Type, Types, Value, Values};
use rcc_optimizer::Simplify;

use super::Legalizer;

/// How many levels of `and` and `or` a branch condition is taken apart into.
const DEEPEST_SPLIT: u32 = 4;

impl Legalizer<'_> {
    /// The weight of an edge that is nearly always taken, where the other edge weighs 1.
    pub const LIKELY: u32 = 1 << 20;

    /// Gives the block phis for the registers of these types. Narrow integers cross edges
    /// zero-extended.
    pub(super) fn legal_phis(&mut self, types: &[Type]) -> Values {
        let registers = self.register_types_within(types);
        let phis = self.append_phis(&registers);
        let mut rest = &phis[..];
        let assemble = |&ty| self.assemble_within(ty, Extension::Zero, &mut rest);
        types.iter().map(assemble).collect()
    }

    pub(super) fn legal_arguments(&mut self, values: &[Value]) -> Span {
        let mut registers = Values::new();
        for &value in values {
            self.flatten_within(value, Extension::Zero, &mut registers);
        }
        self.list_of(&registers)
    }

    fn edge_with(&mut self, target: BlockId, values: &[Value]) -> Edge {
        Edge::to(target).with_arguments(self.legal_arguments(values))
    }

    /// Takes the first edge if `condition` holds, and else the second.
    pub fn branch(&mut self, condition: Value, edges: [Edge; 2]) {
        self.branch_in_steps(condition, edges, 0);
    }

    /// The same, but a condition that is made of compares becomes a branch on each, so that none
    /// has to be put in a register.
    pub fn branch_short_circuit(&mut self, condition: Value, edges: [Edge; 2]) {
        self.branch_in_steps(condition, edges, DEEPEST_SPLIT);
    }

    fn branch_in_steps(&mut self, condition: Value, [taken, other]: [Edge; 2], splits: u32) {
        let condition = self.promoted(condition, Extension::Zero);
        let node = self.node(condition);
        match node.opcode {
            _ if taken.target == other.target => self.jump(taken),
            Opcode::Constant => self.jump(if node.immediate() != 0 { taken } else { other }),
            // branch(!c, a, b)  =>  branch(c, b, a)
            Opcode::Xor if splits > 0 && self.constant_of(node.operand(1)) == Some(1) => {
                self.branch_in_steps(node.operand(0), [other, taken], splits - 1)
            }
            Opcode::And | Opcode::Or if splits > 0 && self.is_worth_splitting(&node) => {
                self.split_branch(&node, [taken, other], splits - 1)
            }
            _ => {
                let branch = Node::new(Opcode::Branch, Type::VOID, [condition]);
                self.end_block(branch, &[taken, other]);
            }
        }
    }

    fn is_worth_splitting(&self, condition: &Node) -> bool {
        use Opcode::*;
        let operands = condition.operands::<2>();
        let is_boolean = |value| self.known(value).ones == 1 && self.constant_of(value).is_none();
        let is_test = |value| matches!(self.node(value).opcode, ICmp | FCmp | And | Or);
        operands.into_iter().all(is_boolean) && operands.into_iter().any(is_test)
    }

    /// branch(c & d, a, b)  =>  branch(c, next, b); next: branch(d, a, b)
    fn split_branch(&mut self, condition: &Node, edges: [Edge; 2], splits: u32) {
        let [first, second] = condition.operands();
        let next = self.new_block();
        // Either test can lead along this edge, and each is taken to do so half of the time.
        let shared = usize::from(condition.opcode == Opcode::And);
        let mut late = edges;
        late[shared].weight = late[shared].weight.div_ceil(2);
        let mut early = late;
        let late_weight = u64::from(late[0].weight) + u64::from(late[1].weight);
        early[1 - shared] = Edge::to(next).with_weight(late_weight);
        self.branch_in_steps(first, early, splits);
        self.enter(next);
        self.branch_in_steps(second, late, splits);
    }

    /// Goes to `target` in the rare case that `condition` holds.
    pub fn branch_away(&mut self, condition: Value, target: BlockId) {
        let next = self.new_block();
        let onward = Edge::to(next).with_weight(Self::LIKELY.into());
        self.branch(condition, [Edge::to(target).with_weight(1), onward]);
        self.enter(next);
    }

    /// Branches on `condition`, and gives what `arm` makes on the way taken. `odds` weigh its
    /// holding and its failing.
    pub fn choose(
        &mut self,
        condition: Value,
        odds: [u32; 2],
        arm: impl Fn(&mut Self, bool) -> Value,
    ) -> Value {
        if let Some(known) = self.constant_of(condition) {
            return arm(self, known != 0);
        }
        let if_false = self.new_block();
        let if_true = self.new_block();
        let join = self.new_block();
        let taken = Edge::to(if_true).with_weight(odds[0].into());
        let other = Edge::to(if_false).with_weight(odds[1].into());
        self.branch(condition, [taken, other]);
        let mut ty = Type::VOID;
        for block in [if_false, if_true] {
            self.enter(block);
            let value = arm(self, block == if_true);
            ty = self.ty(value);
            let edge = self.edge_with(join, &[value]);
            self.jump(edge);
        }
        self.enter(join);
        self.legal_phis(&[ty])[0]
    }

    /// A loop that runs `body` at least once. From a state, that gives the next state and whether
    /// to go round again. Returns the last state.
    pub(super) fn repeat(
        &mut self,
        start: &[Value],
        body: impl FnOnce(&mut Self, &[Value]) -> (Values, Value),
    ) -> Values {
        let header = self.new_block();
        let exit = self.new_block();
        let types: Types = start.iter().map(|&value| self.ty(value)).collect();
        let entry = self.edge_with(header, start);
        self.jump(entry);
        self.enter(header);
        let state = self.legal_phis(&types);
        let (next, goes_on) = body(self, &state);
        let back_edge = self.edge_with(header, &next);
        self.branch(goes_on, [back_edge, Edge::to(exit)]);
        self.enter(exit);
        next
    }
}
