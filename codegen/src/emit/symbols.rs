//! How the symbols of a module, and those that code generation adds, appear in the output.
//!
//! A symbol of the module has the same number in the object. Private and generated names are
//! temporary. After that prefix, a private name has a dot and a generated one a letter, so the two
//! cannot clash.

use std::borrow::Cow;

use rcc_ir::{Linkage, Module, Symbol, SymbolId, SymbolKind, Visibility};
use rcc_objwriter::{self as obj, TEMPORARY_PREFIX};

use crate::machine::{MachineFunction, Modifier, PoolConstant, Reference};
use crate::{Context, RelocationModel};

/// A symbol that code refers to, though the module need not have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Auxiliary {
    Runtime(&'static str),
    /// A thread-local variable of the runtime library.
    ThreadLocal(&'static str),
    Constant(PoolConstant),
    JumpTable {
        function: SymbolId,
        index: u32,
    },
    /// A local name for this object's definition of an exported symbol.
    LocalAlias(SymbolId),
    /// Holds the address of a symbol, for tables that must need no relocation at load time.
    Pointer(SymbolId),
    /// Holds the address of a personality routine.
    Personality(SymbolId),
    /// A function's exception table.
    Handlers(SymbolId),
}

impl Auxiliary {
    pub fn name(self) -> String {
        let stem = match self {
            Self::Runtime(name) | Self::ThreadLocal(name) => return name.to_owned(),
            Self::Constant(PoolConstant { bits, bytes }) => {
                let highest = bits.iter().rposition(|&quarter| quarter != 0).unwrap_or(0);
                let quarters = bits[..=highest].iter().rev();
                quarters.fold(format!("C{bytes}"), |name, it| format!("{name}_{it:x}"))
            }
            Self::JumpTable { function, index } => format!("JT{}_{index}", function.0),
            Self::LocalAlias(symbol) => format!("local{}", symbol.0),
            Self::Pointer(symbol) => format!("pointer{}", symbol.0),
            Self::Personality(routine) => format!("personality{}", routine.0),
            Self::Handlers(function) => format!("handlers{}", function.0),
        };
        [TEMPORARY_PREFIX, &stem].concat()
    }
}

/// The symbol that an address in machine code stands for.
pub enum Referent {
    Module(SymbolId),
    Auxiliary(Auxiliary),
}

impl Referent {
    #[inline]
    pub fn of(
        reference: Reference,
        modifier: Modifier,
        function: &MachineFunction,
        context: &Context,
    ) -> Self {
        Self::Auxiliary(match reference {
            Reference::Symbol(symbol)
                if matches!(
                    modifier,
                    Modifier::Direct | Modifier::GotOffset | Modifier::Tiny
                ) && needs_local_alias(symbol, context) =>
            {
                Auxiliary::LocalAlias(symbol)
            }
            Reference::Symbol(symbol) => return Self::Module(symbol),
            Reference::Runtime(index) => {
                let name = function.runtime_names[index as usize];
                match modifier {
                    Modifier::GotThreadOffset | Modifier::Descriptor | Modifier::DescriptorCall => {
                        Auxiliary::ThreadLocal(name)
                    }
                    _ => Auxiliary::Runtime(name),
                }
            }
            Reference::Constant(index) => Auxiliary::Constant(function.constants[index as usize]),
            Reference::JumpTable(index) => Auxiliary::JumpTable {
                function: function.symbol,
                index,
            },
        })
    }
}

/// In a shared library the linker refuses a direct reference to an exported symbol, whatever
/// `dso_local` promises.
#[inline]
fn needs_local_alias(symbol: SymbolId, context: &Context) -> bool {
    context.options.relocation_model == RelocationModel::Pic && {
        let symbol = &context.module.symbols[symbol];
        symbol.is_dso_local
            && symbol.is_defined
            && (symbol.linkage, symbol.visibility) == (Linkage::External, Visibility::Default)
            && symbol.comdat.is_none()
            && !symbol.is_absolute
            && !matches!(symbol.kind, SymbolKind::IndirectFunction { .. })
    }
}

/// The name that a symbol of the module has in the output.
pub fn object_name(module: &Module, id: SymbolId) -> Cow<'_, [u8]> {
    let Symbol { name, linkage, .. } = &module.symbols[id];
    match linkage {
        Linkage::Private if obj::is_plain_name(name) => {
            [TEMPORARY_PREFIX.as_bytes(), b".", name].concat().into()
        }
        Linkage::Private => format!("{TEMPORARY_PREFIX}private{}", id.0)
            .into_bytes()
            .into(),
        _ => Cow::Borrowed(name),
    }
}

/// The name of the first contents of an emulated thread-local.
pub fn template_name(id: SymbolId) -> String {
    format!("{TEMPORARY_PREFIX}template{}", id.0)
}

/// The object's symbol for `id`, still undefined.
pub fn declare(module: &Module, id: SymbolId) -> obj::Symbol<'_> {
    let symbol = &module.symbols[id];
    let binding = match symbol.linkage {
        Linkage::Private => obj::Binding::Temporary,
        Linkage::Internal => obj::Binding::Local,
        Linkage::External | Linkage::Common => obj::Binding::Global,
        Linkage::Weak => obj::Binding::Weak,
    };
    let visibility = match symbol.visibility {
        Visibility::Default => obj::Visibility::Default,
        Visibility::Hidden => obj::Visibility::Hidden,
        Visibility::Protected => obj::Visibility::Protected,
    };
    let kind = match symbol.kind {
        _ if symbol.thread_local.is_some() && !module.emulates_thread_locals => {
            obj::SymbolKind::ThreadLocal
        }
        SymbolKind::Function if symbol.is_defined => obj::SymbolKind::Function,
        SymbolKind::Variable if symbol.is_defined => obj::SymbolKind::Variable,
        SymbolKind::IndirectFunction { .. } => obj::SymbolKind::IndirectFunction,
        _ => obj::SymbolKind::Unknown,
    };
    let is_variant_pcs = module
        .underlying(id)
        .is_some_and(|(id, _)| module.symbols[id].has_vector_convention);
    obj::Symbol {
        name: object_name(module, id),
        binding,
        kind,
        visibility,
        is_variant_pcs,
        ..obj::Symbol::default()
    }
}
