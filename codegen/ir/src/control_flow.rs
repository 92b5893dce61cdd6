//! The shape of a function's control flow, for IR and machine IR alike: block order, predecessors
//! and dominators.
//!
//! Dominators come from semidominators with path compression, and ancestors are searched along
//! skew-binary jump pointers, so the worst case is O(edges × log blocks).

use crate::{BlockId, Function, IndexVec, Span};

const UNREACHED: u32 = u32::MAX;

/// Block order and predecessors. Only blocks that the entry reaches take part.
#[derive(Clone, Debug, Default)]
pub struct ControlFlow {
    order: Vec<BlockId>,
    positions: IndexVec<BlockId, u32>,
    /// The blocks as the depth-first search met them, each with its parent's place in this list.
    visits: Vec<(BlockId, u32)>,
    visit_numbers: IndexVec<BlockId, u32>,
    successor_spans: IndexVec<BlockId, Span>,
    successors: Vec<BlockId>,
    predecessor_spans: IndexVec<BlockId, Span>,
    predecessors: Vec<BlockId>,
    stack: Vec<(BlockId, Span)>,
}

impl ControlFlow {
    pub fn compute_of(&mut self, function: &Function) {
        self.compute_order_of(function);
        self.collect_predecessors(function.blocks.len());
    }

    /// Leaves out the predecessors.
    pub fn compute_order_of(&mut self, function: &Function) {
        self.compute_order(function.blocks.len(), |block| {
            function.successors(block).iter().map(|edge| edge.target)
        });
    }

    pub fn compute<I: Iterator<Item = BlockId>>(
        &mut self,
        block_count: usize,
        successors: impl Fn(BlockId) -> I,
    ) {
        self.compute_order(block_count, successors);
        self.collect_predecessors(block_count);
    }

    /// Leaves out the predecessors.
    pub fn compute_order<I: Iterator<Item = BlockId>>(
        &mut self,
        block_count: usize,
        successors: impl Fn(BlockId) -> I,
    ) {
        self.order.clear();
        self.visits.clear();
        self.successors.clear();
        self.positions.reset(block_count, UNREACHED);
        self.visit_numbers.reset(block_count, UNREACHED);
        self.successor_spans.reset(block_count, Span::default());
        if block_count > 0 {
            self.visit(BlockId::ENTRY, 0, successors(BlockId::ENTRY));
        }
        while let Some((block, remaining)) = self.stack.last_mut() {
            if remaining.is_empty() {
                self.order.push(*block);
                self.stack.pop();
                continue;
            }
            // The successor searched last comes first in the result, so going backwards keeps to
            // source order.
            remaining.end -= 1;
            let next = self.successors[remaining.end as usize];
            let parent = self.visit_numbers[*block];
            if self.visit_numbers[next] == UNREACHED {
                self.visit(next, parent, successors(next));
            }
        }
        self.order.reverse();
        for (position, &block) in self.order.iter().enumerate() {
            self.positions[block] = position as u32;
        }
    }

    #[inline(always)]
    fn visit(&mut self, block: BlockId, parent: u32, successors: impl Iterator<Item = BlockId>) {
        self.visit_numbers[block] = self.visits.len() as u32;
        self.visits.push((block, parent));
        let start = self.successors.len();
        successors.for_each(|successor| self.successors.push(successor));
        match &mut self.successors[start..] {
            [] | [_] => {}
            [first, second] => (*first, *second) = ((*first).min(*second), (*first).max(*second)),
            many => many.sort_unstable(),
        }
        let span = Span::new(start, self.successors.len());
        self.successor_spans[block] = span;
        self.stack.push((block, span));
    }

    fn collect_predecessors(&mut self, block_count: usize) {
        self.predecessor_spans.reset(block_count, Span::default());
        for &target in &self.successors {
            self.predecessor_spans[target].end += 1;
        }
        let mut start = 0;
        for span in &mut self.predecessor_spans.raw {
            let count = span.end;
            *span = Span { start, end: start };
            start += count;
        }
        self.predecessors.clear();
        self.predecessors
            .resize(self.successors.len(), BlockId::ENTRY);
        for &block in &self.order {
            for &target in &self.successors[self.successor_spans[block].range()] {
                let span = &mut self.predecessor_spans[target];
                self.predecessors[span.end as usize] = block;
                span.end += 1;
            }
        }
    }

    #[inline]
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.order
    }

    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.positions[block] != UNREACHED
    }

    /// The place of a reachable block in [`Self::reverse_postorder`].
    #[inline]
    pub fn position(&self, block: BlockId) -> usize {
        self.positions[block] as usize
    }

    pub fn has_cycle(&self) -> bool {
        let goes_back = |&block: &BlockId| {
            self.predecessors(block)
                .iter()
                .any(|&it| self.position(it) >= self.position(block))
        };
        self.order.iter().any(goes_back)
    }

    /// One entry for each edge from a reachable block, in reverse postorder.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[self.predecessor_spans[block].range()]
    }
}

#[derive(Clone, Copy, Debug)]
struct TreeNode {
    parent: BlockId,
    /// An ancestor, chosen so that any other is a logarithmic number of hops away.
    jump: BlockId,
    depth: u32,
    /// The subtree takes `size` places of the preorder, from `first` on.
    first: u32,
    size: u32,
}

/// A block during the search for semidominators. All three fields are visit numbers.
#[derive(Clone, Copy, Debug)]
struct Candidate {
    ancestor: u32,
    semidominator: u32,
    /// The least semidominator on the way to `ancestor`.
    least: u32,
}

/// The dominator tree of the reachable blocks.
#[derive(Clone, Debug, Default)]
pub struct Dominators {
    tree: IndexVec<BlockId, TreeNode>,
    preorder: Vec<BlockId>,
    candidates: Vec<Candidate>,
    path: Vec<u32>,
    next_places: IndexVec<BlockId, u32>,
}

impl Dominators {
    pub fn compute(&mut self, flow: &ControlFlow) {
        let root = BlockId::ENTRY;
        self.tree.reset(
            flow.positions.len(),
            TreeNode {
                parent: root,
                jump: root,
                depth: 0,
                first: UNREACHED,
                size: 0,
            },
        );
        self.find_semidominators(flow);
        for (number, &(block, search_parent)) in flow.visits.iter().enumerate().skip(1) {
            let limit = self.candidates[number].semidominator;
            let parent = self.ancestor(flow.visits[search_parent as usize].0, |it| {
                flow.visit_numbers[it] <= limit
            });
            let above = self.tree[parent];
            let far = self.tree[above.jump];
            let hops_match = above.depth - far.depth == far.depth - self.tree[far.jump].depth;
            let node = &mut self.tree[block];
            node.parent = parent;
            node.depth = above.depth + 1;
            node.jump = if hops_match { far.jump } else { parent };
        }
        self.number_subtrees(flow);
    }

    fn find_semidominators(&mut self, flow: &ControlFlow) {
        self.candidates.clear();
        let numbered = flow.visits.iter().zip(0..);
        self.candidates
            .extend(numbered.map(|(&(_, ancestor), own)| Candidate {
                ancestor,
                semidominator: own,
                least: own,
            }));
        for (number, &(block, parent)) in flow.visits.iter().enumerate().skip(1).rev() {
            let mut least = parent;
            for &predecessor in flow.predecessors(block) {
                least = least.min(self.least_above(flow.visit_numbers[predecessor], number as u32));
            }
            self.candidates[number].semidominator = least;
            self.candidates[number].least = least;
        }
    }

    /// The least semidominator among `start` and those of its ancestors that were visited after
    /// `current`.
    fn least_above(&mut self, start: u32, current: u32) -> u32 {
        let mut top = start;
        while self.candidates[top as usize].ancestor > current {
            self.path.push(top);
            top = self.candidates[top as usize].ancestor;
        }
        let Candidate {
            ancestor,
            mut least,
            ..
        } = self.candidates[top as usize];
        while let Some(below) = self.path.pop() {
            let candidate = &mut self.candidates[below as usize];
            least = least.min(candidate.least);
            candidate.ancestor = ancestor;
            candidate.least = least;
        }
        least
    }

    fn number_subtrees(&mut self, flow: &ControlFlow) {
        for &block in flow.order.iter().rev() {
            self.tree[block].size += 1;
            let TreeNode { parent, size, .. } = self.tree[block];
            if block != BlockId::ENTRY {
                self.tree[parent].size += size;
            }
        }
        self.preorder.clear();
        self.preorder.resize(flow.order.len(), BlockId::ENTRY);
        self.next_places.reset(self.tree.len(), 0);
        for &block in &flow.order {
            let node = &mut self.tree[block];
            node.first = self.next_places[node.parent];
            self.next_places[node.parent] += node.size;
            self.next_places[block] = node.first + 1;
            self.preorder[node.first as usize] = block;
        }
    }

    /// The nearest of `block` and its ancestors that is high enough, as the entry must be.
    fn ancestor(&self, mut block: BlockId, is_high_enough: impl Fn(BlockId) -> bool) -> BlockId {
        while block != BlockId::ENTRY && !is_high_enough(block) {
            let node = &self.tree[block];
            block = if is_high_enough(node.jump) {
                node.parent
            } else {
                node.jump
            };
        }
        block
    }

    /// The immediate dominator; `None` for the entry and for unreachable blocks.
    #[inline]
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        let node = &self.tree[block];
        (node.depth > 0).then_some(node.parent)
    }

    /// A reachable block dominates itself. False if either block is unreachable.
    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let above = &self.tree[above];
        self.tree[below].first.wrapping_sub(above.first) < above.size
    }

    /// 0 for the entry.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.tree[block].depth
    }

    /// The deepest block that dominates both of two reachable blocks.
    pub fn common(&self, first: BlockId, second: BlockId) -> BlockId {
        self.ancestor(first, |block| self.dominates(block, second))
    }

    /// The reachable blocks, each directly followed by those it dominates. Siblings are in reverse
    /// postorder.
    #[inline]
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flow_of(graph: &[Vec<u32>], removed: Option<BlockId>) -> ControlFlow {
        let mut flow = ControlFlow::default();
        flow.compute(graph.len(), |block| {
            graph[block.0 as usize]
                .iter()
                .map(|&target| BlockId(target))
                .filter(move |&it| Some(it) != removed)
        });
        flow
    }

    #[test]
    fn order_keeps_to_the_source() {
        let flow = flow_of(&[vec![2, 1], vec![3], vec![3], vec![], vec![3]], None);
        assert_eq!(flow.reverse_postorder(), [0, 1, 2, 3].map(BlockId));
        assert_eq!(flow.predecessors(BlockId(3)), [1, 2].map(BlockId));
    }

    #[test]
    fn dominators_match_their_definition() {
        let mut state = 1u32;
        let mut random = |limit: u32| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 16) % limit
        };
        let mut dominators = Dominators::default();
        for _ in 0..1000 {
            let graph: Vec<Vec<u32>> = (0..16)
                .map(|_| (0..=random(2)).map(|_| 1 + random(15)).collect())
                .collect();
            let flow = flow_of(&graph, None);
            dominators.compute(&flow);
            for &above in &flow.reverse_postorder()[1..] {
                let without = flow_of(&graph, Some(above));
                for &below in flow.reverse_postorder() {
                    assert_eq!(
                        dominators.dominates(above, below),
                        !without.is_reachable(below),
                        "{graph:?}"
                    );
                    let shared = |it: &&BlockId| {
                        dominators.dominates(**it, above) && dominators.dominates(**it, below)
                    };
                    assert_eq!(
                        Some(&dominators.common(above, below)),
                        dominators.preorder().iter().rfind(shared)
                    );
                }
            }
        }
    }
}
