//! The end of a function that is being made, where new nodes go.

use std::mem::swap;

use super::Inserter;
use crate::{Block, BlockId, Function, Location, Node, Value};

/// Bounds on the size of the table of recent nodes. The largest still fits the first-level cache.
const FEWEST_BUCKETS: usize = 64;
const MOST_BUCKETS: usize = 4096;

const EMPTY_BUCKET: Value = Value(u32::MAX);

/// Blocks are filled one at a time, in any order. A cursor keeps its buffers between functions.
#[derive(Clone, Debug, Default)]
pub struct Cursor {
    pub function: Function,
    /// The location that new nodes get.
    pub location: Location,
    block: BlockId,
    block_start: Value,
    /// Pure nodes by their hash, for value numbering. A newcomer replaces the node in its bucket.
    /// It is empty if values are not numbered.
    recent: Vec<Value>,
}

impl Cursor {
    /// Starts a new body for `input`, with the same slots and as many blocks, all empty.
    ///
    /// The tables that hold no values are moved out of `input`, so that a copied node's positions
    /// in them stay valid. Calls, signatures, cases and inline assembly are left to the caller.
    pub fn start_copy_of(&mut self, input: &mut Function) {
        let output = &mut self.function;
        output.clear();
        output.symbol = input.symbol;
        output.calls_returns_twice = input.calls_returns_twice;
        swap(&mut output.limbs, &mut input.limbs);
        swap(&mut output.masks, &mut input.masks);
        swap(&mut output.runtime_names, &mut input.runtime_names);
        swap(&mut output.exceptions, &mut input.exceptions);
        swap(&mut output.debug, &mut input.debug);
        output.annotations = input.annotations.take();
        output.slots.raw.extend_from_slice(&input.slots.raw);
        let emptied = input.blocks.raw.iter().map(|block| Block {
            label: block.label,
            ..Block::default()
        });
        output.blocks.raw.extend(emptied);
        self.recent.clear();
        self.location = Location::NONE;
        self.enter(BlockId::ENTRY);
    }

    /// Starts a new function in its entry block.
    pub fn start_empty(&mut self, symbol: crate::SymbolId) {
        self.function.clear();
        self.function.symbol = symbol;
        self.function.blocks.push(Block::default());
        self.recent.clear();
        self.location = Location::NONE;
        self.enter(BlockId::ENTRY);
    }

    /// Lets `append` reuse equal nodes, in a function of about `node_count` of them.
    pub fn number_values(&mut self, node_count: usize) {
        let buckets = (2 * node_count).next_power_of_two();
        self.recent.clear();
        self.recent
            .resize(buckets.clamp(FEWEST_BUCKETS, MOST_BUCKETS), EMPTY_BUCKET);
    }

    /// Starts to fill `block`.
    #[inline]
    pub fn enter(&mut self, block: BlockId) {
        self.block = block;
        self.block_start = self.next_value();
    }

    /// The block that is being filled.
    #[inline]
    pub fn block(&self) -> BlockId {
        self.block
    }

    #[inline]
    pub fn block_start(&self) -> Value {
        self.block_start
    }

    /// The value that the next new node will define.
    #[inline]
    pub fn next_value(&self) -> Value {
        Value(self.function.nodes.len() as u32)
    }

    /// Whether `value` lies in the block that is being filled.
    #[inline]
    pub fn is_local(&self, value: Value) -> bool {
        value >= self.block_start
    }

    /// Adds `node` without looking for an equal one.
    #[inline(always)]
    pub fn push(&mut self, node: Node) -> Value {
        self.function.push(node, self.location)
    }

    /// An equal pure node of this block, which then keeps only the flags that both have. If there
    /// is none, the caller must push `node` next.
    #[inline]
    pub fn find_equal(&mut self, node: &Node) -> Option<Value> {
        if self.recent.is_empty() || !node.opcode.is_pure() {
            return None;
        }
        let bucket = (node.fingerprint() >> 48) as usize & (self.recent.len() - 1);
        let candidate = self.recent[bucket];
        let is_available = self.is_local(candidate) || node.opcode.is_floating();
        if let Some(old) = self.function.nodes.raw.get_mut(candidate.0 as usize)
            && old.with_flags(node.flags) == *node
            && is_available
        {
            old.flags &= node.flags;
            return Some(candidate);
        }
        self.recent[bucket] = self.next_value();
        None
    }
}

/// A bare cursor takes every node as it is.
impl Inserter for Cursor {
    #[inline]
    fn cursor(&self) -> &Cursor {
        self
    }

    #[inline]
    fn cursor_mut(&mut self) -> &mut Cursor {
        self
    }

    #[inline]
    fn append(&mut self, node: Node) -> Value {
        self.find_equal(&node).unwrap_or_else(|| self.push(node))
    }

    #[inline]
    fn emit(&mut self, node: Node) -> Value {
        self.append(node)
    }
}
