//! A function body: nodes in one vector, blocks as ranges of it, and pools for whatever has a
//! variable length.
//!
//! Phis have no operands. Each edge instead carries an argument for every phi of its target, so
//! splitting a block or an edge never touches another block, and every use of a value is dominated
//! by its definition.

use crate::{
    AbiValue, CallId, CallSite, FunctionDebug, IndexVec, Location, Node, Opcode, Shape, Signature,
    Span, SymbolId, Type, Value, index_type,
};

index_type!(pub BlockId);
index_type!(pub SlotId);
index_type! {
    /// A position in `Function::edges`.
    pub EdgeId
}

impl BlockId {
    /// No edge leads to the entry block.
    pub const ENTRY: Self = Self(0);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Block {
    /// Its nodes, ending in the terminator. Blocks may lie in the node vector in any order.
    pub nodes: Span,
    /// Its `Phi` nodes, in `Function::lists`.
    pub phis: Span,
    /// Its outgoing edges, in `Function::edges`.
    pub edges: Span,
    /// The symbol by which `blockaddress` refers to this block.
    pub label: Option<SymbolId>,
}

impl Block {
    /// A pass leaves a block that nothing reaches empty, so that the others keep their numbers.
    #[inline]
    pub fn is_removed(&self) -> bool {
        self.nodes.is_empty()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EdgeKind {
    #[default]
    Normal,
    /// Taken through a block's address, so it cannot be split.
    Indirect,
    /// Leaves in the middle of the block's last call, and cannot be split.
    Unwind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Edge {
    pub target: BlockId,
    pub kind: EdgeKind,
    /// Relative to the block's other edges; all are 0 when nothing is known.
    pub weight: u32,
    /// A value for each phi of the target, in `Function::lists`.
    pub arguments: Span,
}

impl Edge {
    #[inline]
    pub fn to(target: BlockId) -> Self {
        Self {
            target,
            ..Self::default()
        }
    }

    /// Weights that do not fit are clamped.
    #[inline]
    pub fn with_weight(self, weight: u64) -> Self {
        let weight = weight.try_into().unwrap_or(u32::MAX);
        Self { weight, ..self }
    }

    #[inline]
    pub fn with_arguments(self, arguments: Span) -> Self {
        Self { arguments, ..self }
    }
}

/// One case of a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    /// Sign-extended. Readers turn switches on more than 64 bits into compares.
    pub value: i64,
    /// A position among the block's edges.
    pub edge: u32,
}

/// Stack memory that lasts as long as the function runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub size: u64,
    /// Whether the size is multiplied by `vscale`.
    pub is_scalable: bool,
    pub alignment: u32,
    /// Assessed only in functions that ask for a stack protector.
    pub risk: crate::Risk,
    /// The slot, at least as large and as aligned, whose memory this one uses. That has no host
    /// itself.
    pub host: Option<SlotId>,
}

impl Slot {
    /// Memory of a fixed size for the compiler's own use.
    pub const fn new(size: u64, alignment: u32) -> Self {
        Self {
            size,
            is_scalable: false,
            alignment,
            risk: crate::Risk::None,
            host: None,
        }
    }
}

/// Where the contents of a slot start or cease to matter. It is no node, so it keeps nothing from
/// folding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LifetimeMark {
    /// The node before which it lies.
    pub position: Value,
    /// `None` if the address is computed, and so could be that of any slot.
    pub slot: Option<SlotId>,
    pub is_start: bool,
}

/// The entry of a shuffle mask for a lane whose value does not matter.
pub const ANY_LANE: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub symbol: SymbolId,
    pub signature: Signature,
    /// Whether it calls a `returns_twice` function such as `setjmp`.
    pub calls_returns_twice: bool,
    /// It writes code to memory that is usually on the stack. The legalizer drops this.
    pub makes_trampolines: bool,
    /// It has asked whether a value is a constant, or how large an object is, and the answers are
    /// yet to be folded into its branches. The legalizer drops this.
    pub asks_about_constants: bool,
    /// After legalization: the most space that any call needs at `OutgoingAddress`.
    pub outgoing_bytes: u32,
    /// After legalization: the size of its own arguments on the stack.
    pub incoming_bytes: u32,
    pub nodes: IndexVec<Value, Node>,
    pub locations: IndexVec<Value, Location>,
    /// In source order. Some may be unreachable.
    pub blocks: IndexVec<BlockId, Block>,
    pub edges: Vec<Edge>,
    pub slots: IndexVec<SlotId, Slot>,
    /// In the order of their positions. The legalizer drops them.
    pub lifetimes: Vec<LifetimeMark>,
    pub calls: IndexVec<CallId, CallSite>,
    pub assembly: Vec<crate::InlineAssembly>,
    pub lists: Vec<Value>,
    pub limbs: Vec<u64>,
    pub masks: Vec<u32>,
    pub cases: Vec<Case>,
    pub abi_values: Vec<AbiValue>,
    pub runtime_names: Vec<&'static str>,
    pub exceptions: crate::Exceptions,
    pub annotations: Option<Box<crate::Annotations>>,
    /// What its section's name has after `.text`, such as "hot". The legalizer drops it, and the
    /// next field too.
    pub section_prefix: Option<&'static str>,
    /// Its `!dbg` attachment, even if no debug information is to be written.
    pub subprogram: Option<crate::MetadataId>,
    pub debug: FunctionDebug,
    pub hints: crate::Hints,
}

impl Function {
    /// Whether the lifetime marks are enough to tell that two slots are never in use together.
    pub fn may_share_slots(&self) -> bool {
        let marks = &self.lifetimes;
        marks.len() >= 3
            && !self.calls_returns_twice
            && marks.iter().all(|mark| mark.slot.is_some())
    }

    /// Empties the function, keeping its allocations.
    pub fn clear(&mut self) {
        self.signature = Signature::default();
        self.calls_returns_twice = false;
        self.makes_trampolines = false;
        self.asks_about_constants = false;
        self.outgoing_bytes = 0;
        self.incoming_bytes = 0;
        self.nodes.clear();
        self.locations.clear();
        self.blocks.clear();
        self.edges.clear();
        self.slots.clear();
        self.lifetimes.clear();
        self.calls.clear();
        self.assembly.clear();
        self.lists.clear();
        self.limbs.clear();
        self.masks.clear();
        self.cases.clear();
        self.abi_values.clear();
        self.runtime_names.clear();
        self.exceptions.clear();
        self.annotations = None;
        self.section_prefix = None;
        self.subprogram = None;
        self.debug.clear();
        self.hints.clear();
    }

    /// Renames the operands, the arguments of edges, the lists of phis and the values of variables.
    pub(crate) fn rename_values(&mut self, new_name: impl Fn(Value) -> Value) {
        for node in &mut self.nodes.raw {
            for operand in node.fixed_operands_mut() {
                *operand = new_name(*operand);
            }
        }
        for value in &mut self.lists {
            *value = new_name(*value);
        }
        self.debug.rename_values(|value| Some(new_name(value)));
    }

    #[inline]
    pub fn push(&mut self, node: Node, location: Location) -> Value {
        self.locations.push(location);
        self.nodes.push(node)
    }

    /// Adds a floating node that lies in no block.
    pub fn float(&mut self, node: Node) -> Value {
        debug_assert!(node.opcode.is_floating(), "{node:?}");
        self.push(node, Location::NONE)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value].ty
    }

    #[inline]
    pub fn list(&self, span: Span) -> &[Value] {
        &self.lists[span.range()]
    }

    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        self.operands_of(&self.nodes[value])
    }

    #[inline]
    pub fn operands_of<'a>(&'a self, node: &'a Node) -> &'a [Value] {
        match node.opcode.shape() {
            Shape::List => self.list(node.span()),
            Shape::Floating | Shape::Fixed(_) => node.fixed_operands(),
        }
    }

    /// The type of the value that a load, a store or an atomic operation moves.
    #[inline]
    pub fn accessed_type(&self, access: &Node) -> Type {
        match access.opcode {
            Opcode::Store => self.ty(access.stored_value()),
            _ => access.ty,
        }
    }

    /// The bytes that such an access touches, which may be fewer than its type has.
    #[inline]
    pub fn accessed_bytes(&self, access: &Node) -> u32 {
        match access.access().narrow_bytes {
            0 => self.accessed_type(access).bytes(),
            bytes => bytes.into(),
        }
    }

    /// The lane of the sources that each lane of a `Shuffle` takes.
    #[inline]
    pub fn mask(&self, shuffle: &Node) -> &[u32] {
        &self.masks[shuffle.data() as usize..][..shuffle.ty.lanes() as usize]
    }

    /// The name of the routine or the register that a node refers to.
    #[inline]
    pub fn name_in(&self, node: &Node) -> &'static str {
        self.runtime_names[node.data() as usize]
    }

    /// The description of an `InlineAssembly` node.
    #[inline]
    pub fn statement(&self, node: &Node) -> &crate::InlineAssembly {
        &self.assembly[node.data() as usize]
    }

    /// The `Result` nodes of a call, inline assembly or an intrinsic, in order. Nothing may come
    /// between them and their producer, which the verifier checks.
    #[inline]
    pub fn results(&self, producer: Value) -> impl Iterator<Item = Value> {
        let later = (producer.0 + 1..self.nodes.len() as u32).map(Value);
        later.take_while(move |&value| {
            self.nodes[value].operands_if(Opcode::Result) == Some([producer])
        })
    }

    /// The bits of `value`, if it is a `Constant`.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<i64> {
        let node = &self.nodes[value];
        (node.opcode == Opcode::Constant).then(|| node.immediate())
    }

    /// The first operand and the constant second operand of `value`, if it has this binary opcode.
    #[inline]
    pub fn split_constant(&self, value: Value, opcode: Opcode) -> Option<(Value, i64)> {
        let [left, right] = self.nodes[value].operands_if(opcode)?;
        Some((left, self.constant(right)?))
    }

    /// The nodes in a block's range, floating ones included.
    #[inline]
    pub fn values(&self, block: BlockId) -> impl DoubleEndedIterator<Item = Value> + use<> {
        let Span { start, end } = self.blocks[block].nodes;
        (start..end).map(Value)
    }

    /// The same, each with its node.
    #[inline]
    pub fn nodes_of(&self, block: BlockId) -> impl DoubleEndedIterator<Item = (Value, &Node)> {
        let span = self.blocks[block].nodes;
        let nodes = self.nodes.raw[span.range()].iter().enumerate();
        nodes.map(move |(position, node)| (Value(span.start + position as u32), node))
    }

    #[inline]
    pub fn is_in_block(&self, value: Value, block: BlockId) -> bool {
        self.blocks[block].nodes.contains(value.0)
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> Value {
        Value(self.blocks[block].nodes.end - 1)
    }

    #[inline]
    pub fn successors(&self, block: BlockId) -> &[Edge] {
        &self.edges[self.blocks[block].edges.range()]
    }

    #[inline]
    pub fn edge(&self, edge: EdgeId) -> &Edge {
        &self.edges[edge.0 as usize]
    }

    #[inline]
    pub fn edge_mut(&mut self, edge: EdgeId) -> &mut Edge {
        &mut self.edges[edge.0 as usize]
    }

    /// Whether the block does nothing but say that it is never reached.
    pub fn is_only_unreachable(&self, block: BlockId) -> bool {
        let mut opcodes = self.nodes_of(block).map(|(_, node)| node.opcode);
        opcodes.find(|opcode| !opcode.is_floating()) == Some(Opcode::Unreachable)
    }

    /// The edge from `source` to `target`, if there is one.
    pub fn edge_between(&self, source: BlockId, target: BlockId) -> Option<EdgeId> {
        let Span { start, end } = self.blocks[source].edges;
        (start..end)
            .map(EdgeId)
            .find(|&edge| self.edge(edge).target == target)
    }

    /// The edge that an exception in the block's last call takes.
    #[inline]
    pub fn unwind_edge(&self, block: BlockId) -> Option<&Edge> {
        self.successors(block)
            .get(1)
            .filter(|edge| edge.kind == EdgeKind::Unwind)
    }

    /// The call from which the block's unwind edge leaves. An invoked intrinsic leaves an edge that
    /// is never taken.
    #[inline]
    pub fn invoke(&self, block: BlockId) -> Option<Value> {
        self.unwind_edge(block)?;
        let last = self.values(block).rev().skip(1).find(|&value| {
            let opcode = self.nodes[value].opcode;
            opcode != Opcode::Result && !opcode.is_floating()
        })?;
        let node = &self.nodes[last];
        (node.opcode == Opcode::Call && self.calls[node.call_site()].is_invoke).then_some(last)
    }

    /// The position of the edge that a branch or a switch takes if its operand has these bits.
    pub fn edge_for(&self, terminator: &Node, bits: i64) -> u32 {
        if terminator.opcode == Opcode::Branch {
            return (bits == 0).into();
        }
        let mut cases = self.cases[terminator.cases().range()].iter();
        cases
            .find(|case| case.value == bits)
            .map_or(0, |case| case.edge)
    }

    /// The function that a `Call` names, unless it goes through a pointer.
    pub fn direct_callee(&self, call: &Node) -> Option<SymbolId> {
        let callee = &self.nodes[self.operands_of(call)[0]];
        (callee.opcode == Opcode::SymbolAddress && callee.immediate() == 0).then(|| callee.symbol())
    }

    /// The exception and the selector, if `node` is a `resume` that was read for the optimiser.
    pub fn resumed(&self, node: &Node) -> Option<[Value; 2]> {
        let (Opcode::Call, &[callee, exception, selector]) = (node.opcode, self.operands_of(node))
        else {
            return None;
        };
        let callee = &self.nodes[callee];
        (callee.opcode == Opcode::RuntimeAddress && self.name_in(callee) == crate::RESUME_ROUTINE)
            .then_some([exception, selector])
    }

    /// The position of `name` in `runtime_names`, which gains it if need be.
    pub fn runtime_name(&mut self, name: &'static str) -> u32 {
        let known = self.runtime_names.iter().position(|other| *other == name);
        known.unwrap_or_else(|| {
            self.runtime_names.push(name);
            self.runtime_names.len() - 1
        }) as u32
    }
}
