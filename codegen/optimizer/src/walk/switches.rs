//! Copies a switch without the cases that the facts exclude, or that do as its default does.

use rcc_ir::{BlockId, Builder, Case, Node, Opcode, Span};

use super::Walk;

/// A larger switch keeps all its cases.
const MAX_EXAMINED: usize = 32;

impl Walk<'_> {
    /// `switch` has its operand from the output. Returns the block to go on with, if only the
    /// default is left.
    pub(super) fn copy_switch(&mut self, block: BlockId, switch: Node) -> Option<BlockId> {
        let input = self.rewriter.input;
        let (edges, selector) = (input.successors(block), switch.operand(0));
        let all = &input.cases[switch.cases().range()];
        let output = &self.rewriter.output;
        let is_excluded = |case: &Case| {
            case.edge == 0
                || all.len() <= MAX_EXAMINED
                    && output.differs_from(selector, case.value)
                    && output.program.permits("drop a case")
        };
        let mut cases = Vec::from_iter(all.iter().copied().filter(|it| !is_excluded(it)));

        // For each edge: how many cases take it, and the value of one.
        let mut takers = vec![(0, 0); edges.len()];
        for case in &cases {
            takers[case.edge as usize] = (takers[case.edge as usize].0 + 1, case.value);
        }
        let mut kept = vec![(edges[0], None)];
        let mut positions = vec![0; edges.len()];
        for (position, (&edge, (count, value))) in edges.iter().zip(takers).enumerate().skip(1) {
            positions[position] = kept.len() as u32;
            match count {
                0 => self.drop_edge(block, edge.target),
                _ => kept.push((edge, (count == 1).then_some(value))),
            }
        }
        if kept.len() == 1 {
            let arguments = self.arguments_of(&edges[0]);
            return self.jump(block, edges[0], &arguments);
        }
        cases
            .iter_mut()
            .for_each(|case| case.edge = positions[case.edge as usize]);
        let cases = Span::append(&mut self.rewriter.function_mut().cases, cases);
        self.fork(
            Node::switch(Opcode::Switch, selector, cases).with_flags(switch.flags),
            kept.into_iter(),
        );
        None
    }
}
