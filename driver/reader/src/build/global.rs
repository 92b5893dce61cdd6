//! Sorts global names into symbols, intrinsics and special variables.

use rcc_ir::{Symbol, SymbolId, SymbolKind};

use super::Intrinsic;
use crate::error::{Result, fail};
use crate::module::Declarations;

/// What a global name stands for.
#[derive(Clone, Copy)]
pub enum Global {
    Symbol(SymbolId),
    Intrinsic(Intrinsic),
    /// A variable such as `llvm.used`, which instructs the compiler and gets no symbol.
    Unemitted,
}

impl Declarations {
    /// Numbers a global, so that anything can refer to it. `kind` is `None` for a function that is
    /// only declared.
    pub fn reserve(
        &mut self,
        intrinsic: Option<Intrinsic>,
        kind: Option<SymbolKind>,
        offset: usize,
    ) -> Result<Global> {
        Ok(match (intrinsic, kind) {
            (None, _) => Global::Symbol(self.add_symbol(Symbol::default())),
            (Some(intrinsic), None) => Global::Intrinsic(intrinsic),
            (_, Some(SymbolKind::Function)) => {
                fail!(offset, "names that start with `llvm.` cannot be defined")
            }
            _ => Global::Unemitted,
        })
    }
}
