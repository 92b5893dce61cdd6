//! The users of each value.
//!
//! Nodes name only their operands. A pass that must go the other way computes this table when it
//! first needs it, in time linear in the function's size.

use crate::{Function, IndexVec, Span, Value};

/// Keeps its buffers between functions.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// Empty until it is computed.
    spans: IndexVec<Value, Span>,
    users: Vec<Value>,
}

impl Uses {
    /// Forgets the function that this describes.
    #[inline]
    pub fn clear(&mut self) {
        self.spans.clear();
    }

    /// Describes `function`, unless that has been done since the last `clear`.
    pub fn ensure(&mut self, function: &Function) -> &Self {
        if self.spans.is_empty() {
            self.compute(function);
        }
        self
    }

    fn compute(&mut self, function: &Function) {
        self.spans.reset(function.nodes.len(), Span::default());
        for_each_use(function, |_, used| self.spans[used].end += 1);
        let mut start = 0;
        for span in &mut self.spans.raw {
            let count = span.end;
            *span = Span { start, end: start };
            start += count;
        }
        self.users.resize(start as usize, Value(0));
        for_each_use(function, |user, used| {
            let span = &mut self.spans[used];
            self.users[span.end as usize] = user;
            span.end += 1;
        });
    }

    /// The nodes that use `value`, once for each use. The user of an edge's argument is the
    /// terminator. Those of one block are together, and in order. A value that is newer than the
    /// table has none.
    #[inline]
    pub fn of(&self, value: Value) -> &[Value] {
        let span = self.spans.raw.get(value.0 as usize);
        span.map_or(&[], |span| &self.users[span.range()])
    }
}

/// Calls `visit(user, used)`.
#[inline]
fn for_each_use(function: &Function, mut visit: impl FnMut(Value, Value)) {
    for block in function.blocks.indices() {
        for (user, node) in function.nodes_of(block) {
            for &operand in function.operands_of(node) {
                visit(user, operand);
            }
        }
        for edge in function.successors(block) {
            for &argument in function.list(edge.arguments) {
                visit(function.terminator(block), argument);
            }
        }
    }
}
