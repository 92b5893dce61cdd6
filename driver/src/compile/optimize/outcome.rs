//! Brings a module into line with what the optimiser has made of it.

use rcc_ir::{
    Function, IndexVec, Initializer, Linkage, Module, NewConstant, Node, Opcode, Symbol, SymbolId,
    SymbolKind,
};

/// The new body of each function that the module still defines.
pub type Functions = IndexVec<SymbolId, Option<Box<Function>>>;

pub struct Outcome {
    pub functions: Functions,
    /// How often each symbol is still used.
    pub uses: IndexVec<SymbolId, u32>,
}

pub struct Optimized {
    pub functions: Functions,
    /// The variables that the optimiser has added.
    pub constants: Vec<(SymbolId, Initializer)>,
}

impl Outcome {
    pub fn enter_in(mut self, module: &mut Module) -> Optimized {
        drop_unused(module, &self.uses);
        let mut constants = Vec::new();
        for function in self.functions.raw.iter_mut().flatten() {
            name_constants(function, module, &mut constants);
        }
        Optimized {
            functions: self.functions,
            constants,
        }
    }
}

/// Gives a symbol to each new constant that the function still uses.
fn name_constants(
    function: &mut Function,
    module: &mut Module,
    named: &mut Vec<(SymbolId, Initializer)>,
) {
    let constants = std::mem::take(&mut function.hints.constants);
    if constants.is_empty() {
        return;
    }
    let mut symbols = vec![None; constants.len()];
    for node in function
        .nodes
        .raw
        .iter_mut()
        .filter(|it| it.opcode == Opcode::ConstantAddress)
    {
        let position = node.data() as usize;
        let id = *symbols[position].get_or_insert_with(|| {
            let id = module
                .symbols
                .push(symbol_for(&constants[position], named.len()));
            named.push((id, constants[position].contents.clone()));
            id
        });
        *node = Node::address(Opcode::SymbolAddress, id.0, 0);
    }
}

fn symbol_for(constant: &NewConstant, number: usize) -> Symbol {
    Symbol {
        name: format!("rcc.constant.{number}").into_bytes().into(),
        kind: SymbolKind::Variable,
        is_defined: true,
        linkage: Linkage::Private,
        is_dso_local: true,
        is_address_insignificant: true,
        is_constant: true,
        alignment: constant.alignment,
        size: constant.contents.bytes.len() as u64,
        ..Symbol::default()
    }
}

/// Turns the definitions that nothing needs into declarations, of which no trace is written.
fn drop_unused(module: &mut Module, uses: &IndexVec<SymbolId, u32>) {
    let is_dropped = |symbol: &Symbol, id| symbol.is_defined && uses[id] == 0;
    let is_gone = |id| is_dropped(&module.symbols[id], id);
    let owner = |id| match module.symbols[id].kind {
        SymbolKind::Label { function } => function,
        _ => id,
    };
    let gone = Vec::from_iter(module.symbols.indices().filter(|&id| is_gone(owner(id))));
    (module.call_counts).retain(|it| !is_gone(it.caller) && !is_gone(it.callee));
    for id in gone {
        let symbol = &mut module.symbols[id];
        symbol.is_defined = false;
        symbol.linkage = Linkage::External;
        symbol.visibility = Default::default();
        symbol.comdat = None;
    }
}
