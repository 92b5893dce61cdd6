//! What the merging of loads and stores must know about memory.

use rcc_ir::{Builder, Cursor, Node, Opcode, Value};

/// The most earlier stores among which a neighbour is looked for.
const MAX_OPEN_STORES: usize = 16;

/// What the offset of an address is added to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Value(Value),
    /// A symbol or a slot, as a floating address with an offset of 0.
    Object(Node),
}

/// The bytes that a load or a store touches.
#[derive(Clone, Copy)]
pub struct Extent {
    pub base: Base,
    pub offset: i64,
    pub bytes: u32,
}

impl Extent {
    pub fn of(builder: &impl Builder, access: &Node) -> Self {
        let pointer = access.pointer();
        let sum = builder.split_constant(pointer, Opcode::Add);
        let (base, offset) = sum.unwrap_or((pointer, 0));
        let node = builder.node(base);
        let (base, offset) = match node.opcode {
            Opcode::SymbolAddress | Opcode::SlotAddress => (
                Base::Object(node.with_immediate(0)),
                offset.wrapping_add(node.immediate()),
            ),
            _ => (Base::Value(base), offset),
        };
        Self {
            base,
            offset,
            bytes: builder.function().accessed_bytes(access),
        }
    }
}

/// The latest effects of the function that is being made. They are brought up to date only when
/// they are asked for, and then each node is looked at once.
#[derive(Debug, Default)]
pub struct RecentEffects {
    /// The first node that has not been looked at.
    unseen: Value,
    latest: Option<Value>,
    /// The plain stores of this block after which only pure nodes and other such stores have come.
    pub open_stores: Vec<Value>,
}

impl RecentEffects {
    pub fn clear(&mut self) {
        self.unseen = Value(0);
        self.latest = None;
        self.open_stores.clear();
    }

    pub fn update(&mut self, cursor: &Cursor) {
        if !cursor.is_local(self.unseen) {
            self.clear();
            self.unseen = cursor.block_start();
        }
        let end = cursor.next_value();
        for value in (self.unseen.0..end.0).map(Value) {
            self.note(value, &cursor.function.nodes[value]);
        }
        self.unseen = end;
    }

    #[inline]
    fn note(&mut self, value: Value, node: &Node) {
        if node.opcode.is_pure() || node.opcode == Opcode::Parts {
            return;
        }
        if node.has_effect() {
            self.latest = Some(value);
        }
        if !is_plain_store(node) {
            return self.open_stores.clear();
        }
        if self.open_stores.len() == MAX_OPEN_STORES {
            self.open_stores.remove(0);
        }
        self.open_stores.push(value);
    }

    /// Whether no effect has come after `value`, a node of this block.
    pub fn none_since(&self, value: Value) -> bool {
        self.latest.is_none_or(|effect| effect < value)
    }
}

pub fn is_plain_store(node: &Node) -> bool {
    node.opcode == Opcode::Store && node.flags.is_empty() && !node.is_atomic()
}
