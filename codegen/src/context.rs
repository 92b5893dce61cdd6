//! What every pass may consult, and how it reports failure.

use rcc_ir::{
    Attributes, Convention, Hardening, Linkage, MetadataSource, Module, Signature, SymbolId,
    SymbolKind, TlsModel, Visibility,
};

use crate::target::{CallingConvention, Dialect, Target};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RelocationModel {
    /// For an executable at a fixed address.
    Static,
    /// For a position-independent executable.
    #[default]
    Pie,
    /// For a shared library.
    Pic,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// This is false at `-O0`.
    pub optimize: bool,
    pub relocation_model: RelocationModel,
    pub dialect: Dialect,
    pub function_sections: bool,
    pub data_sections: bool,
    /// How many bits the offsets of thread-local variables may need; 0 for the target's usual
    /// limit.
    pub tls_size: u8,
    /// Every function gets an entry in `.debug_frame`.
    pub force_debug_frame: bool,
    /// The version of DWARF to write, in place of the module's.
    pub dwarf_version: Option<u16>,
    /// Debug information gets `.debug_aranges`.
    pub address_ranges: bool,
    /// The file in which debuggers will look for the debug entries, if those are split off.
    pub split_dwarf_file: Option<Vec<u8>>,
    /// Whether the code is verified after each pass, and the register allocation is checked.
    pub verify_machine_code: bool,
    pub time_passes: bool,
}

/// The surroundings of the function being compiled.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    /// The target, set up for this function's CPU and features.
    pub target: &'a dyn Target,
    pub attributes: &'a Attributes,
    /// Listings take the names of variables from here.
    pub metadata: Option<&'a dyn MetadataSource>,
}

impl Context<'_> {
    pub fn optimize(&self) -> bool {
        self.options.optimize && !self.attributes.no_optimization
    }

    pub fn hardening(&self) -> Hardening {
        self.attributes.hardening.or(&self.module.hardening)
    }

    /// The calling convention of a signature, or an error if the target lacks it.
    #[inline]
    pub fn convention(&self, signature: &Signature) -> Result<&'static CallingConvention, Error> {
        if signature.convention == Convention::C {
            return Ok(self.target.convention());
        }
        let mut others = self.target.other_conventions().iter();
        match others.find(|(kind, _)| *kind == signature.convention) {
            Some((_, found)) if !signature.is_variadic || !found.va_list.is_empty() => Ok(found),
            found => {
                let name = signature.convention.name();
                let place = found.map_or("on this target", |_| "with `...`");
                Err(Error(format!(
                    "calling convention {name} is not supported {place}"
                )))
            }
        }
    }

    /// Whether code can compute the symbol's address from its own, without the GOT.
    pub fn is_near(&self, symbol: SymbolId) -> bool {
        let symbol = &self.module.symbols[symbol];
        let may_be_null = !symbol.is_defined && symbol.linkage == Linkage::Weak;
        if may_be_null
            || symbol.is_absolute
            || matches!(symbol.kind, SymbolKind::IndirectFunction { .. })
        {
            return false;
        }
        matches!(symbol.linkage, Linkage::Private | Linkage::Internal)
            || symbol.visibility != Visibility::Default
            || match self.options.relocation_model {
                RelocationModel::Static => symbol.is_defined || symbol.is_dso_local,
                RelocationModel::Pie => symbol.is_defined,
                RelocationModel::Pic => false,
            }
    }

    /// The most specific way of reaching a thread-local that is known to work.
    pub fn thread_model(&self, symbol: SymbolId) -> TlsModel {
        let known = match self.options.relocation_model {
            RelocationModel::Pic => TlsModel::GeneralDynamic,
            _ if self.is_near(symbol) => TlsModel::LocalExec,
            _ => TlsModel::InitialExec,
        };
        let model = self.module.symbols[symbol]
            .thread_local
            .map_or(known, |stated| stated.max(known));
        // A GOT entry holds an offset of any size, and linkers turn the load from it into wide
        // moves.
        let is_beyond_reach =
            self.options.tls_size > self.target.object_format().thread_offset_bits;
        if is_beyond_reach {
            model.min(TlsModel::InitialExec)
        } else {
            model
        }
    }
}

/// Why a function or variable cannot be compiled. The driver adds its name and position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub String);
