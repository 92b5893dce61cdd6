//! Chooses the section of each function, variable and table.

use rcc_ir::{CodeModel, DataAddress, Initializer, Module, Symbol, SymbolId};
use rcc_objwriter::{Contents, SectionFlags, SectionHeader};

use super::symbols::object_name;
use crate::encoded::object_id;
use crate::{Options, RelocationModel};

/// Where a symbol goes unless it names a section itself.
struct Usual {
    contents: Contents,
    /// The section that a pragma names instead.
    replacement: Option<&'static str>,
    /// A word such as "hot", by which the linker gathers sections.
    prefix: Option<&'static str>,
    /// Whether the options give each symbol of its kind a section of its own.
    wants_separate: bool,
}

/// The headers that its methods return are in no group yet.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub has_large_sections: bool,
}

impl<'a> Placement<'a> {
    /// `prefix` is what the function's body says of its section.
    pub fn function(self, id: SymbolId, prefix: Option<&'static str>) -> SectionHeader<'a> {
        let attributes = &self.module.attributes[self.module.symbols[id].attributes];
        let prefix = match self.options.optimize {
            true if attributes.is_hot => Some("hot"),
            true if attributes.is_cold => prefix.or(Some("unlikely")),
            _ => prefix,
        };
        let usual = Usual {
            contents: Contents::Code,
            replacement: attributes.sections.code,
            prefix,
            wants_separate: self.options.function_sections,
        };
        self.specialize(id, usual)
    }

    /// The section of a jump table or an exception table, which shares the fate of its function
    /// when the linker drops sections.
    pub fn table(self, contents: Contents, function: SymbolId) -> SectionHeader<'a> {
        let usual = SectionHeader::standard(contents);
        let is_separate =
            self.options.function_sections || self.module.symbols[function].comdat.is_some();
        if is_separate {
            self.separate(function, usual)
        } else {
            usual
        }
    }

    pub fn jump_table(self, function: SymbolId) -> SectionHeader<'a> {
        self.for_code_model(self.table(Contents::Constants, function))
    }

    /// The section for pooled constants of this size.
    pub fn pool(self, bytes: u8) -> SectionHeader<'a> {
        self.for_code_model(SectionHeader::mergeable_constants(bytes))
    }

    /// In the large model, all that only code refers to may lie far away.
    fn for_code_model(self, header: SectionHeader<'a>) -> SectionHeader<'a> {
        match self.options.code_model {
            CodeModel::Large if self.has_large_sections => header.large(),
            _ => header,
        }
    }

    fn is_large(self, id: SymbolId) -> bool {
        self.has_large_sections && self.options.is_large(self.module, id)
    }

    fn sized(self, id: SymbolId, header: SectionHeader<'a>) -> SectionHeader<'a> {
        if self.is_large(id) {
            header.large()
        } else {
            header
        }
    }

    /// The section for the record of an emulated thread-local.
    pub fn emulation_record(self, id: SymbolId) -> SectionHeader<'a> {
        self.of_emulated(id, Contents::Data)
    }

    /// The section for its first contents.
    pub fn template(self, id: SymbolId, initializer: &Initializer) -> SectionHeader<'a> {
        let is_relocated = self.is_relocated(initializer);
        self.of_emulated(
            id,
            if is_relocated {
                Contents::RelocatedConstants
            } else {
                Contents::Constants
            },
        )
    }

    fn of_emulated(self, id: SymbolId, contents: Contents) -> SectionHeader<'a> {
        let usual = Usual {
            contents,
            replacement: None,
            prefix: None,
            wants_separate: self.options.data_sections,
        };
        self.subdivide(
            id,
            self.sized(id, SectionHeader::standard(contents)),
            &usual,
        )
    }

    pub fn variable(self, id: SymbolId, initializer: &Initializer) -> SectionHeader<'a> {
        let symbol = &self.module.symbols[id];
        let names = self.module.attributes[symbol.attributes].sections;
        if let Some(header) = mergeable(symbol, initializer).filter(|_| names.constants.is_none()) {
            return self.sized(id, header);
        }
        let is_zero = !self.options.stores_zeros && is_zero(initializer);
        let (contents, replacement) = match (symbol.thread_local, symbol.is_constant) {
            (Some(_), _) if is_zero => (Contents::ThreadZeros, None),
            (Some(_), _) => (Contents::ThreadData, None),
            (None, true) if self.is_relocated(initializer) => {
                (Contents::RelocatedConstants, names.relocated_constants)
            }
            (None, true) => (Contents::Constants, names.constants),
            (None, false) if is_zero => (Contents::Zeros, names.zeros),
            (None, false) => (Contents::Data, names.data),
        };
        let usual = Usual {
            contents,
            replacement,
            prefix: symbol.section_prefix,
            wants_separate: self.options.data_sections,
        };
        self.specialize(id, usual)
    }

    fn is_relocated(self, initializer: &Initializer) -> bool {
        initializer
            .addresses
            .iter()
            .any(|it| self.is_filled_at_load(it))
    }

    fn is_filled_at_load(self, address: &DataAddress) -> bool {
        let is_fixed_distance = address.minus.is_some()
            && (address.allows_stub || self.module.symbols[address.symbol].is_dso_local);
        self.options.relocation_model != RelocationModel::Static && !is_fixed_distance
    }

    /// Applies what the symbol itself says about its section.
    fn specialize(self, id: SymbolId, usual: Usual) -> SectionHeader<'a> {
        let symbol = &self.module.symbols[id];
        let standard = self.sized(id, SectionHeader::standard(usual.contents));
        let replacement = usual.replacement.filter(|name| !name.is_empty());
        let mut header = match (&symbol.section, replacement) {
            (Some(name), _) => SectionHeader::stated(name, standard.flags),
            (None, Some(name)) => SectionHeader {
                name: name.as_bytes().into(),
                ..standard
            },
            (None, None) => self.subdivide(id, standard, &usual),
        };
        if symbol.is_excluded {
            header.flags = SectionFlags::EXCLUDED;
        }
        header.flags.set(SectionFlags::RETAINED, symbol.is_retained);
        if let Some(other) = symbol.associated
            && self.module.symbols[other].is_defined
        {
            header.linked_to = Some(object_id(other));
            header.flags |= SectionFlags::LINK_ORDER;
        }
        header
    }

    /// Adds the prefix to a standard section, and the symbol's name if the linker must be able to
    /// keep or drop the symbol alone.
    fn subdivide(
        self,
        id: SymbolId,
        standard: SectionHeader<'a>,
        usual: &Usual,
    ) -> SectionHeader<'a> {
        let symbol = &self.module.symbols[id];
        let is_separate = usual.wants_separate
            || symbol.comdat.is_some()
            || symbol.is_retained
            || symbol.associated.is_some();
        match usual.prefix.map(str::as_bytes) {
            Some(prefix) if is_separate => self.separate(id, standard.subsection(prefix)),
            // The empty name tells this from the section of a function that is called `hot`.
            Some(prefix) => standard.subsection(prefix).subsection(b""),
            None if is_separate => self.separate(id, standard),
            None => standard,
        }
    }

    fn separate(self, id: SymbolId, shared: SectionHeader<'a>) -> SectionHeader<'a> {
        shared.subsection(&object_name(self.module, id))
    }
}

pub fn is_zero(initializer: &Initializer) -> bool {
    initializer.addresses.is_empty() && initializer.bytes.iter().all(|&byte| byte == 0)
}

/// The section of a constant that the linker may merge with equal ones.
fn mergeable(symbol: &Symbol, initializer: &Initializer) -> Option<SectionHeader<'static>> {
    let is_plain =
        symbol.thread_local.is_none() && symbol.section.is_none() && symbol.comdat.is_none();
    let is_value =
        symbol.is_constant && symbol.is_address_insignificant && initializer.addresses.is_empty();
    if !is_plain || !is_value || symbol.is_retained || symbol.is_excluded {
        return None;
    }
    match (initializer.string_element_size, symbol.size) {
        (Some(element_size @ (1 | 2 | 4)), _) => Some(SectionHeader::mergeable_strings(
            element_size,
            symbol.alignment,
        )),
        (_, size @ (4 | 8 | 16 | 32)) if u64::from(symbol.alignment) <= size => {
            Some(SectionHeader::mergeable_constants(size as u8))
        }
        _ => None,
    }
}
