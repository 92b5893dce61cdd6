//! Finds the latest node that equals a given one, apart from its flags.
//!
//! Most values have few users. So a node is listed with its latest operand, which lies near it in
//! memory, and only if that has no room in a hash table.

use rcc_ir::{Flags, Function, IndexVec, Node, Value};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct ValueTable {
    users: IndexVec<Value, [Value; 2]>,
    others: FxHashMap<Node, Value>,
}

impl ValueTable {
    /// What an entry holds until it is first set.
    pub const NONE: Value = Value(u32::MAX);

    pub fn clear(&mut self, node_count: usize) {
        self.users.clear();
        self.others.clear();
        // Clearing takes as long as the table is large, so a small function gets a small one.
        if self.others.capacity() > 64 * node_count.max(64) {
            self.others.shrink_to(node_count);
        }
    }

    /// Must be called for each node of the function.
    #[inline]
    pub fn add_value(&mut self) {
        self.users.push([Self::NONE; 2]);
    }

    #[inline]
    pub fn entry(&mut self, function: &Function, node: &Node) -> &mut Value {
        let key = node.with_flags(Flags::empty());
        let suits = |user: &&mut Value| {
            **user == Self::NONE || function.nodes[**user].with_flags(Flags::empty()) == key
        };
        let latest = node.fixed_operands().iter().max();
        let listed = latest.and_then(|&it| self.users[it].iter_mut().find(suits));
        listed.unwrap_or_else(|| self.others.entry(key).or_insert(Self::NONE))
    }
}
