//! How code reaches symbols, given the relocation model and the code model.

use rcc_ir::{CodeModel, Linkage, Module, Symbol, SymbolId, SymbolKind, TlsModel, Visibility};

use super::{Context, Options, RelocationModel};

/// The stems of the sections that lie beyond the reach of 32 bits.
const LARGE_SECTIONS: [&str; 4] = [".lbss", ".ldata", ".lrodata", ".ltext"];
/// The starts of names that the linker defines, and that may mark the end of a large section.
const LINKER_MARKS: [&str; 3] = ["__start_", "__stop_", "__ehdr_start"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolAccess {
    /// By its distance from the code.
    Near,
    /// By a GOT entry that is near the code.
    Got,
    /// By all 64 bits of its address.
    Absolute,
    /// By its distance from the GOT, which may take 64 bits.
    FarLocal,
    /// By a GOT entry that may lie anywhere.
    FarGot,
}

impl SymbolAccess {
    #[inline]
    pub fn is_far(self) -> bool {
        !matches!(self, Self::Near | Self::Got)
    }
}

/// What each entry of a jump table holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableEntry {
    /// The distance from the table to the target, in 32 bits.
    ShortDistance,
    LongDistance,
    Address,
}

impl Options {
    /// Whether every address is a 32-bit number, sign-extended.
    #[inline]
    pub fn has_short_addresses(&self) -> bool {
        self.code_model == CodeModel::Kernel && self.relocation_model == RelocationModel::Static
    }

    pub fn table_entry(&self) -> TableEntry {
        match self.code_model {
            CodeModel::Large => TableEntry::LongDistance,
            _ if self.has_short_addresses() => TableEntry::Address,
            _ => TableEntry::ShortDistance,
        }
    }

    /// Whether a symbol belongs in a large section, on a target that has those.
    pub(crate) fn is_large(&self, module: &Module, id: SymbolId) -> bool {
        let (id, _) = module.underlying(id).unwrap_or((id, 0));
        let symbol = &module.symbols[id];
        let has_stem = |name: &[u8], stem: &str| {
            matches!(name.strip_prefix(stem.as_bytes()), Some([] | [b'.', ..]))
        };
        match (symbol.code_model, &symbol.section) {
            _ if symbol.thread_local.is_some() && !module.emulates_thread_locals => false,
            (Some(own @ (CodeModel::Small | CodeModel::Large)), _) => own == CodeModel::Large,
            (_, Some(name)) => LARGE_SECTIONS.iter().any(|stem| has_stem(name, stem)),
            _ if symbol.kind != SymbolKind::Variable => self.code_model == CodeModel::Large,
            _ => self.code_model >= CodeModel::Medium && self.may_pass_threshold(symbol),
        }
    }

    /// A size of zero is that of an array whose length another file knows.
    fn may_pass_threshold(&self, variable: &Symbol) -> bool {
        let is_mark = |start: &&str| variable.name.starts_with(start.as_bytes());
        variable.size == 0
            || variable.size > self.large_data_threshold
            || !variable.is_defined && LINKER_MARKS.iter().any(is_mark)
    }
}

impl Context<'_> {
    /// Whether code can compute the symbol's address from its own, without the GOT.
    #[inline]
    pub fn is_near(&self, symbol: SymbolId) -> bool {
        self.access(symbol) == SymbolAccess::Near
    }

    pub fn access(&self, id: SymbolId) -> SymbolAccess {
        let options = self.options;
        let symbol = &self.module.symbols[id];
        let is_ordinary = options.code_model < CodeModel::Kernel
            && !options.tags_variables
            && symbol.code_model.is_none()
            && symbol.section.is_none();
        let is_local = self.binds_locally(symbol);
        match is_local {
            _ if !is_ordinary => self.unusual_access(id, is_local),
            true => SymbolAccess::Near,
            false => SymbolAccess::Got,
        }
    }

    #[inline(never)]
    fn unusual_access(&self, id: SymbolId, is_local: bool) -> SymbolAccess {
        let options = self.options;
        let symbol = &self.module.symbols[id];
        // A tag lies in the top byte of an address, so a linker must not make a distance of it.
        let is_tagged = options.tags_variables && symbol.may_be_tagged();
        let has_large_sections = self.target.object_format().has_large_sections;
        let is_large = has_large_sections && options.is_large(self.module, id);
        // Without large sections, only whole addresses reach further than in the small model.
        let is_all_far = options.code_model == CodeModel::Large
            && (has_large_sections || options.relocation_model == RelocationModel::Static);
        match is_local {
            _ if is_tagged || is_all_far => self.far_access(is_local),
            // A kernel has no GOT, and reaches even the null address by its distance.
            _ if options.has_short_addresses() && !is_large && !symbol.is_absolute => {
                SymbolAccess::Near
            }
            _ if options.has_short_addresses() => SymbolAccess::Absolute,
            true if is_large => self.far_access(true),
            true => SymbolAccess::Near,
            false => SymbolAccess::Got,
        }
    }

    fn far_access(&self, is_local: bool) -> SymbolAccess {
        match is_local {
            _ if self.options.relocation_model == RelocationModel::Static => SymbolAccess::Absolute,
            true => SymbolAccess::FarLocal,
            false => SymbolAccess::FarGot,
        }
    }

    /// The access to a symbol of the runtime library.
    pub fn runtime_access(&self) -> SymbolAccess {
        match self.options.relocation_model {
            _ if self.options.code_model == CodeModel::Large => self.far_access(false),
            RelocationModel::Static if !self.module.runtime_binds_eagerly => SymbolAccess::Near,
            _ => SymbolAccess::Got,
        }
    }

    /// The access to jump tables and pooled constants.
    #[inline]
    pub fn table_access(&self) -> SymbolAccess {
        match self.options.code_model {
            CodeModel::Large => self.far_access(true),
            _ => SymbolAccess::Near,
        }
    }

    /// Whether the symbol is sure to be defined by the program or library that this code is part of.
    #[inline]
    fn binds_locally(&self, symbol: &Symbol) -> bool {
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
        let symbol = &self.module.symbols[symbol];
        let known = match (self.options.relocation_model, self.binds_locally(symbol)) {
            (RelocationModel::Pic, false) => TlsModel::GeneralDynamic,
            (RelocationModel::Pic, true) => TlsModel::LocalDynamic,
            (_, false) => TlsModel::InitialExec,
            (_, true) => TlsModel::LocalExec,
        };
        let model = symbol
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
