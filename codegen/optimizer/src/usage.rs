//! Finds what all uses of an internal symbol have in common: the constants that every call of a
//! function passes, and whether a variable is only ever loaded.

use rcc_ir::{Function, Linkage, Module, Node, Opcode, SymbolId, SymbolKind, Value};

#[derive(Clone, Copy, PartialEq)]
enum Argument {
    /// A function passes its own parameter on to itself.
    Unchanged,
    Constant(Node),
    Varying,
}

/// Some mentions of one symbol, each a direct call or a plain load.
#[derive(Clone, Default)]
pub struct Usage {
    count: u32,
    arguments: Vec<Argument>,
}

impl Usage {
    /// The mentions in `function` of the internal symbols.
    pub fn within(function: &Function, module: &Module) -> Vec<(SymbolId, Self)> {
        let mention = |node: &Node| {
            let (address, kind) = match node.opcode {
                Opcode::Call => (function.operands_of(node)[0], SymbolKind::Function),
                Opcode::Load if node.is_plain() => (node.pointer(), SymbolKind::Variable),
                _ => return None,
            };
            let address = &function.nodes[address];
            let id = (address.opcode == Opcode::SymbolAddress).then(|| address.symbol())?;
            let is_wanted = is_internal(module, id) && module.symbols[id].kind == kind;
            is_wanted.then(|| {
                (
                    id,
                    Self {
                        count: 1,
                        arguments: arguments_of(function, module, node),
                    },
                )
            })
        };
        function.nodes.raw.iter().filter_map(mention).collect()
    }

    pub fn add(&mut self, other: Self) {
        if self.count == 0 {
            return *self = other;
        }
        self.count += other.count;
        if self.arguments.len() != other.arguments.len() {
            self.arguments.clear();
        }
        for (own, given) in self.arguments.iter_mut().zip(other.arguments) {
            *own = match (*own, given) {
                (Argument::Unchanged, only) | (only, Argument::Unchanged) => only,
                _ if *own == given => given,
                _ => Argument::Varying,
            };
        }
    }

    /// The constant that every call passes at a position, if they all have `count` arguments.
    pub(crate) fn constant_at(&self, position: usize, count: usize) -> Option<Node> {
        match self.arguments.get(position)? {
            &Argument::Constant(constant) if self.arguments.len() == count => Some(constant),
            _ => None,
        }
    }

    pub fn count(&self) -> u32 {
        self.count
    }
}

fn is_internal(module: &Module, id: SymbolId) -> bool {
    matches!(
        module.symbols[id].linkage,
        Linkage::Private | Linkage::Internal
    )
}

fn arguments_of(function: &Function, module: &Module, node: &Node) -> Vec<Argument> {
    let Some(callee) = (node.opcode == Opcode::Call)
        .then(|| function.direct_callee(node))
        .flatten()
    else {
        return Vec::new();
    };
    let argument = |(position, &value): (usize, &Value)| match function.nodes[value] {
        given
            if given.opcode == Opcode::Parameter
                && callee == function.symbol
                && given.position() == position =>
        {
            Argument::Unchanged
        }
        given if given.opcode == Opcode::Constant => Argument::Constant(given),
        given if given.opcode == Opcode::SymbolAddress && is_nameable(module, given.symbol()) => {
            Argument::Constant(given)
        }
        _ => Argument::Varying,
    };
    function.operands_of(node)[1..]
        .iter()
        .enumerate()
        .map(argument)
        .collect()
}

/// Whether any section may hold the symbol's address. The linker may drop a group, and nothing
/// outside of it may then name its locals.
pub fn is_nameable(module: &Module, id: SymbolId) -> bool {
    let symbol = &module.symbols[id];
    matches!(symbol.kind, SymbolKind::Function | SymbolKind::Variable)
        && symbol.thread_local.is_none()
        && !(symbol.comdat.is_some() && is_internal(module, id))
}
