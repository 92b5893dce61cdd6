//! Which flat registers are live between blocks, and in which order they lie on the stack there.
//!
//! An edge has no place for code, so its source must leave the stack as its target expects it. That
//! joins the ends and the starts of blocks into *edge bundles*, each with one order. A bundle holds
//! every register that is live into one of its blocks, and the first block that reaches it decides
//! the order. Unwind edges belong to no bundle, since the stack is empty during a call.

use rcc_codegen::machine::{MachineFunction, RegisterSet};
use rcc_ir::{BlockId, ControlFlow, EdgeKind, Index, IndexVec};

use super::stack::{Order, Stack};
use super::{Access, liveness};

#[derive(Clone, Default)]
struct Bundle {
    live: RegisterSet,
    order: Option<Order>,
}

pub struct Edges {
    blocks: Vec<BlockId>,
    live_in: IndexVec<BlockId, RegisterSet>,
    /// A union-find forest over the start and the end of each block.
    parents: Vec<usize>,
    /// Indexed by the roots of that forest.
    bundles: Vec<Bundle>,
}

fn start_of(block: BlockId) -> usize {
    2 * block.index()
}

fn end_of(block: BlockId) -> usize {
    2 * block.index() + 1
}

fn successors(function: &MachineFunction, block: BlockId) -> impl Iterator<Item = BlockId> {
    let edges = function.blocks[block].successors.iter();
    edges
        .filter(|edge| edge.kind != EdgeKind::Unwind)
        .map(|edge| edge.target)
}

impl Edges {
    pub fn new(function: &MachineFunction) -> Self {
        let count = function.blocks.len();
        let mut flow = ControlFlow::default();
        flow.compute(count, |block| {
            function.blocks[block]
                .successors
                .iter()
                .map(|edge| edge.target)
        });
        let unreachable = function
            .layout
            .iter()
            .filter(|&&block| !flow.is_reachable(block));
        let mut edges = Self {
            blocks: flow
                .reverse_postorder()
                .iter()
                .chain(unreachable)
                .copied()
                .collect(),
            live_in: vec![RegisterSet::EMPTY; count].into(),
            parents: (0..2 * count).collect(),
            bundles: vec![Bundle::default(); 2 * count],
        };
        edges.find_live_in(function, &flow);
        edges.find_bundles(function);
        edges
    }

    /// Every block, and each after one of its predecessors if it has any.
    pub fn order(&self) -> Vec<BlockId> {
        self.blocks.clone()
    }

    /// A block is looked at again only when one of its successors has gained a register.
    fn find_live_in(&mut self, function: &MachineFunction, flow: &ControlFlow) {
        let mut destroyed =
            IndexVec::<BlockId, _>::from(vec![RegisterSet::EMPTY; function.blocks.len()]);
        for &block in &self.blocks {
            let code = function.code(block);
            self.live_in[block] = liveness(function, code, RegisterSet::EMPTY)[0];
            for &instruction in code {
                destroyed[block] |= Access::of(function, instruction).destroyed();
            }
        }
        let mut pending = flow.reverse_postorder().to_vec();
        while let Some(block) = pending.pop() {
            if function.exceptions.pad_at(block).is_some() {
                continue;
            }
            for &predecessor in flow.predecessors(block) {
                let gained =
                    self.live_in[block] - destroyed[predecessor] - self.live_in[predecessor];
                if !gained.is_empty() {
                    self.live_in[predecessor] |= gained;
                    pending.push(predecessor);
                }
            }
        }
    }

    fn find_bundles(&mut self, function: &MachineFunction) {
        for &source in &function.layout {
            for target in successors(function, source) {
                let root = self.root(end_of(source));
                let other = self.root(start_of(target));
                self.parents[other] = root;
            }
        }
        for &source in &function.layout {
            let root = self.root(end_of(source));
            let live = self.live_out(function, source);
            self.bundles[root].live |= live;
        }
    }

    fn root(&mut self, mut node: usize) -> usize {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }

    pub fn live_out(&self, function: &MachineFunction, block: BlockId) -> RegisterSet {
        successors(function, block).fold(RegisterSet::EMPTY, |live, target| {
            live | self.live_in[target]
        })
    }

    /// The stack at the start of `block`. It is empty in the entry and in a landing pad.
    pub fn entry_order(&mut self, block: BlockId) -> Order {
        let root = self.root(start_of(block));
        let Bundle { live, order } = &mut self.bundles[root];
        order.get_or_insert_with(|| live.iter().collect()).clone()
    }

    /// Brings the stack into the order that the successors of `block` expect.
    pub fn leave(&mut self, block: BlockId, stack: &mut Stack) {
        let root = self.root(end_of(block));
        let Bundle { live, order } = &mut self.bundles[root];
        stack.pop_all_but(*live);
        live.iter().for_each(|register| stack.supply(register));
        stack.arrange(order.get_or_insert_with(|| stack.order().clone()));
    }
}
