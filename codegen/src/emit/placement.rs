//! Which section holds what.

use rcc_ir::{DataAddress, Initializer, Module, Symbol, SymbolId};
use rcc_objwriter::{SectionFlags, SectionHeader, SectionKind};

use super::symbols::object_name;
use crate::encoded::object_id;
use crate::{Options, RelocationModel};

/// The priority of constructors and destructors that state none.
const DEFAULT_PRIORITY: u32 = 65535;

/// The sections in which LLVM's tools keep what only they read, so that a program need not load it,
/// with their types.
const TOOL_SECTIONS: &[(&str, SectionKind)] = &[
    (".llvm.lto", SectionKind::Other(0x6fff_4c0c)),
    (".llvm.offloading", SectionKind::Other(0x6fff_4c0b)),
    (".llvmbc", SectionKind::Data),
    (".llvmcmd", SectionKind::Data),
    ("__llvm_covdata", SectionKind::Data),
    ("__llvm_covfun", SectionKind::Data),
    ("__llvm_covmap", SectionKind::Data),
    ("__llvm_covnames", SectionKind::Data),
];

/// Where a symbol goes unless it names a section itself.
struct Usual {
    name: &'static str,
    flags: SectionFlags,
    /// What a pragma names instead.
    replacement: Option<&'static str>,
    /// Such as "hot".
    prefix: Option<&'static str>,
    wants_separate: bool,
}

/// The headers that it returns are in no group yet.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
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
            name: ".text",
            flags: SectionFlags::CODE,
            replacement: attributes.sections.code,
            prefix,
            wants_separate: self.options.function_sections,
        };
        self.specialize(id, usual)
    }

    /// For a jump table or an exception table, which shares the fate of its function when the
    /// linker drops sections.
    pub fn table(self, name: &'static str, function: SymbolId) -> SectionHeader<'a> {
        let usual = SectionHeader::named(name, SectionFlags::ALLOCATED);
        let is_separate =
            self.options.function_sections || self.module.symbols[function].comdat.is_some();
        if is_separate {
            self.separate(function, usual)
        } else {
            usual
        }
    }

    pub fn variable(self, id: SymbolId, initializer: &Initializer) -> SectionHeader<'a> {
        let symbol = &self.module.symbols[id];
        let names = self.module.attributes[symbol.attributes].sections;
        if let Some(header) = mergeable(symbol, initializer).filter(|_| names.constants.is_none()) {
            return header;
        }
        let is_zero =
            initializer.addresses.is_empty() && initializer.bytes.iter().all(|&byte| byte == 0);
        let (name, replacement) = match (symbol.thread_local, symbol.is_constant) {
            (Some(_), _) if is_zero => (".tbss", None),
            (Some(_), _) => (".tdata", None),
            (None, true)
                if initializer
                    .addresses
                    .iter()
                    .any(|address| self.is_filled_at_load(address)) =>
            {
                (".data.rel.ro", names.relocated_constants)
            }
            (None, true) => (".rodata", names.constants),
            (None, false) if is_zero => (".bss", names.zeros),
            (None, false) => (".data", names.data),
        };
        let usual = Usual {
            name,
            flags: SectionFlags::ALLOCATED,
            replacement,
            prefix: symbol.section_prefix,
            wants_separate: self.options.data_sections,
        };
        self.specialize(id, usual)
    }

    fn is_filled_at_load(self, address: &DataAddress) -> bool {
        let is_fixed_distance = address.minus.is_some()
            && (address.allows_stub || self.module.symbols[address.symbol].is_dso_local);
        self.options.relocation_model != RelocationModel::Static && !is_fixed_distance
    }

    /// Applies what the symbol itself says about its section.
    fn specialize(self, id: SymbolId, usual: Usual) -> SectionHeader<'a> {
        let symbol = &self.module.symbols[id];
        let mut header = SectionHeader::named(usual.name, usual.flags);
        if let Some(name) = usual
            .replacement
            .filter(|name| !name.is_empty() && symbol.section.is_none())
        {
            header.name = name.as_bytes().into();
        } else if let Some(name) = &symbol.section {
            header = named_section(name, header.flags);
        } else {
            if let Some(prefix) = usual.prefix {
                header.name = format!("{}.{prefix}", usual.name).into_bytes().into();
            }
            if usual.wants_separate
                || symbol.comdat.is_some()
                || symbol.is_retained
                || symbol.associated.is_some()
            {
                header = self.separate(id, header);
            } else if usual.prefix.is_some() {
                // The last dot tells `.text.hot.` from the section of a function that is called
                // `hot`.
                header.name.to_mut().push(b'.');
            }
        }
        if symbol.is_excluded {
            header.flags = SectionFlags::EXCLUDED;
        }
        header.flags.set(SectionFlags::RETAINED, symbol.is_retained);
        if let Some(other) = symbol
            .associated
            .filter(|&other| self.module.symbols[other].is_defined)
        {
            (header.linked_to, header.flags) = (
                Some(object_id(other)),
                header.flags | SectionFlags::LINK_ORDER,
            );
        }
        header
    }

    fn separate(self, id: SymbolId, usual: SectionHeader<'a>) -> SectionHeader<'a> {
        SectionHeader {
            name: [&usual.name, &b"."[..], &object_name(self.module, id)]
                .concat()
                .into(),
            ..usual
        }
    }
}

fn named_section(name: &[u8], flags: SectionFlags) -> SectionHeader<'_> {
    match TOOL_SECTIONS
        .iter()
        .find(|(known, _)| known.as_bytes() == name)
    {
        Some(&(_, kind)) => SectionHeader {
            kind,
            ..SectionHeader::new(name, SectionFlags::empty())
        },
        None => SectionHeader::new(name, flags),
    }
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
        (Some(element_size @ (1 | 2 | 4)), _) => Some(strings(element_size, symbol.alignment)),
        (_, size @ (4 | 8 | 16 | 32)) if u64::from(symbol.alignment) <= size => {
            Some(constants(size as u8))
        }
        _ => None,
    }
}

fn strings(element_size: u8, alignment: u32) -> SectionHeader<'static> {
    let name = format!(".rodata.str{element_size}.{alignment}");
    SectionHeader::new(
        name.into_bytes(),
        SectionFlags::ALLOCATED | SectionFlags::STRINGS,
    )
    .mergeable(element_size)
}

pub fn constants(size: u8) -> SectionHeader<'static> {
    SectionHeader::new(
        format!(".rodata.cst{size}").into_bytes(),
        SectionFlags::ALLOCATED,
    )
    .mergeable(size)
}

/// `array` is `.init_array` or `.fini_array`.
pub fn structors(array: &str, priority: u32) -> SectionHeader<'static> {
    let name = if priority == DEFAULT_PRIORITY {
        array.to_owned()
    } else {
        format!("{array}.{priority}")
    };
    SectionHeader::new(name.into_bytes(), SectionFlags::DATA)
}
