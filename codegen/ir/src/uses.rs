//! The uses of each value: how many there are, or which nodes make them.
//!
//! Nodes name only their operands. A pass that must go the other way computes one of these tables
//! when it first needs it, in time linear in the function's size. Both keep their buffers between
//! functions, and know of no uses for a value that is newer than they are.

use crate::{Function, IndexVec, Span, Value};

#[derive(Clone, Debug, Default)]
pub struct UseCounts {
    /// Empty until it is computed.
    counts: IndexVec<Value, u32>,
}

impl UseCounts {
    /// Forgets the function that this describes.
    #[inline]
    pub fn clear(&mut self) {
        self.counts.clear();
    }

    /// Describes `function`, unless that has been done since the last `clear`.
    pub fn ensure(&mut self, function: &Function) -> &Self {
        if self.counts.is_empty() {
            self.counts.reset(function.nodes.len(), 0);
            for_each_use(function, |_, used| self.counts[used] += 1);
        }
        self
    }

    /// Counts a new use, if the counts have been computed.
    pub fn add(&mut self, value: Value) {
        if let Some(count) = self.counts.raw.get_mut(value.0 as usize) {
            *count += 1;
        }
    }

    #[inline]
    pub fn of(&self, value: Value) -> usize {
        self.counts
            .raw
            .get(value.0 as usize)
            .map_or(0, |&count| count as usize)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Uses {
    counts: UseCounts,
    /// Empty until it is computed.
    spans: IndexVec<Value, Span>,
    users: Vec<Value>,
}

impl Uses {
    /// Forgets the function that this describes.
    #[inline]
    pub fn clear(&mut self) {
        self.counts.clear();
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
        let mut start = 0;
        for &count in &self.counts.ensure(function).counts.raw {
            self.spans.push(Span { start, end: start });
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
    /// terminator. The users in one block are together, and in order.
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
