//! Lists for many keys in one vector.

use rcc_ir::{Index, IndexVec, Span};

/// Items are added in any order of keys, then grouped at once. Those of one key keep their order.
pub struct Groups<K, T> {
    /// The items that have not been grouped yet.
    pub added: Vec<(K, T)>,
    spans: IndexVec<K, Span>,
    /// The grouped items, in the order of their keys.
    pub items: Vec<T>,
}

impl<K, T> Default for Groups<K, T> {
    fn default() -> Self {
        Self {
            added: Vec::new(),
            spans: IndexVec::default(),
            items: Vec::new(),
        }
    }
}

impl<K: Index, T: Copy> Groups<K, T> {
    #[inline]
    pub fn add(&mut self, key: K, item: T) {
        self.added.push((key, item));
    }

    /// Replaces the groups by the items added since the last call.
    pub fn group(&mut self, key_count: usize) {
        self.spans.reset(key_count, Span::default());
        // This is a counting sort: each span first counts its items, and is then filled from empty.
        for &(key, _) in &self.added {
            self.spans[key].end += 1;
        }
        let mut start = 0;
        for span in &mut self.spans.raw {
            let count = span.end;
            *span = Span { start, end: start };
            start += count;
        }
        // All items are about to be overwritten.
        self.items.truncate(self.added.len());
        self.items
            .extend(self.added[self.items.len()..].iter().map(|&(_, item)| item));
        for (key, item) in self.added.drain(..) {
            let span = &mut self.spans[key];
            self.items[span.end as usize] = item;
            span.end += 1;
        }
    }

    #[inline]
    pub fn span(&self, key: K) -> Span {
        self.spans[key]
    }

    #[inline]
    pub fn of(&self, key: K) -> &[T] {
        &self.items[self.spans[key].range()]
    }
}
