//! What the passes over one function may know of the rest of the module.

use rcc_ir::{
    Attributes, BlockId, Builder, ControlFlow, Function, Initializer, MetadataSource, Module, Node,
    Opcode, SymbolId, SymbolKind, Type, Value,
};

use crate::usage::Usage;

/// The answers must not depend on how far other threads have come.
pub trait Program {
    fn module(&self) -> &Module;

    fn metadata(&self) -> &dyn MetadataSource;

    /// Whether the module has its own symbol of this name, which is that of a short library routine.
    fn defines(&self, routine: &str) -> bool;

    /// The attributes of a function, with what the command line adds.
    fn attributes(&self, function: SymbolId) -> &Attributes;

    /// The contents of a variable that nothing changes, and that no other definition can replace.
    fn contents(&self, variable: SymbolId) -> Option<&Initializer>;

    /// What is known of a function, if that is optimised before the current one.
    fn summary(&self, function: SymbolId) -> Option<&Summary>;

    /// Whether any code or data of the module refers to the function.
    fn is_mentioned(&self, function: SymbolId) -> bool;

    /// Whether nothing refers to the function but one call.
    fn has_one_use(&self, function: SymbolId) -> bool;

    /// What the calls of a function have in common, if nothing else refers to it.
    fn usage(&self, function: SymbolId) -> Option<&Usage>;

    /// Announces a pass, and returns whether it may run. This and the next refuse only in the search
    /// for a fault.
    fn begins(&self, pass: &'static str, is_optional: bool) -> bool;

    /// Whether an optional change may be made.
    fn permits(&self, step: &'static str) -> bool;
}

#[derive(Default)]
pub struct Summary {
    pub(crate) parameters: rcc_ir::Types,
    pub(crate) behaviour: Behaviour,
    /// It is absent if no call could inline it.
    pub(crate) body: Option<Body>,
}

/// What holds for every call of a function. The masks have a bit for each of its first parameters.
#[derive(Clone, Copy, Default)]
pub struct Behaviour {
    pub never_unwinds: bool,
    /// It writes only to its own frame.
    pub never_writes: bool,
    pub always_returns: bool,
    pub never_returns: bool,
    /// The pointers that it neither keeps nor returns.
    pub borrowed: u32,
    pub unused: u32,
}

/// A function that is ready to be inlined.
pub struct Body {
    pub(crate) function: Function,
    /// Its reachable blocks, in reverse postorder.
    pub(crate) order: Vec<BlockId>,
    /// About how many instructions it has.
    pub(crate) size: u32,
}

impl Body {
    pub(crate) fn new(function: &Function, flow: &ControlFlow, size: u32) -> Self {
        Self {
            function: function.clone(),
            order: flow.reverse_postorder().to_vec(),
            size,
        }
    }
}

/// The constant that a load of `ty` from a floating address gives, if that is known.
pub(crate) fn load_constant(
    builder: &mut impl Builder,
    program: &dyn Program,
    address: Node,
    ty: Type,
) -> Option<Value> {
    let is_plain = !ty.is_vector() && ty.bits() <= 64 && ty.bits().is_multiple_of(8);
    if address.opcode != Opcode::SymbolAddress || !is_plain {
        return None;
    }
    let contents = program.contents(address.symbol())?;
    let symbols = &program.module().symbols;
    let start = u64::try_from(address.immediate()).ok()?;
    let end = start + u64::from(ty.bytes());
    if end > symbols[address.symbol()].size {
        return None;
    }
    let addresses = &contents.addresses;
    let next = addresses.partition_point(|it| it.offset + u64::from(it.size) <= start);
    if let Some(held) = addresses.get(next).filter(|it| it.offset < end) {
        let target = &symbols[held.symbol];
        let is_whole = (held.offset, held.size, ty) == (start, 8, Type::POINTER);
        let is_simple = held.minus.is_none()
            && !held.allows_stub
            && target.thread_local.is_none()
            && !matches!(target.kind, SymbolKind::Absolute { .. });
        let node = Node::address(Opcode::SymbolAddress, held.symbol.0, held.addend);
        return (is_whole && is_simple).then(|| builder.append(node));
    }
    let byte = |offset| contents.bytes.get(offset as usize).copied().unwrap_or(0);
    let bits = (start..end).rfold(0, |bits, offset| bits << 8 | i64::from(byte(offset)));
    Some(builder.constant(ty, bits))
}
