//! Which section holds what.

use super::symbols::object_id;
use rcc_ir::{DataAddress, Initializer, Module, Symbol, SymbolId};
use rcc_objwriter::{SectionFlags, SectionHeader};

use super::symbols::object_name;
use crate::{Options, RelocationModel};

/// The priority of constructors and destructors that state none.
const DEFAULT_PRIORITY: u32 = 65535;

/// The headers that it returns are in no group yet.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
}

impl<'a> Placement<'a> {
    pub fn function(self, id: SymbolId) -> SectionHeader<'a> {
        let is_cold = self.options.optimize && self.module.attributes[self.module.symbols[id].attributes].is_cold;
        let usual = SectionHeader::named(if is_cold { ".text.unlikely" } else { ".text" }, SectionFlags::CODE);
        self.specialize(id, usual, self.options.function_sections)
    }

    /// For a jump table or an exception table, which shares the fate of its function when the linker drops sections.
    pub fn table(self, name: &'static str, function: SymbolId) -> SectionHeader<'a> {
        let usual = SectionHeader::named(name, SectionFlags::ALLOCATED);
        let is_separate = self.options.function_sections || self.module.symbols[function].comdat.is_some();
        if is_separate { self.separate(function, usual) } else { usual }
    }

    pub fn variable(self, id: SymbolId, initializer: &Initializer) -> SectionHeader<'a> {
        let symbol = &self.module.symbols[id];
        if let Some(header) = mergeable(symbol, initializer) {
            return header;
        }
        let is_zero = initializer.addresses.is_empty() && initializer.bytes.iter().all(|&byte| byte == 0);
        let name = match (symbol.thread_local, symbol.is_constant) {
            (Some(_), _) if is_zero => ".tbss",
            (Some(_), _) => ".tdata",
            (None, true) if initializer.addresses.iter().any(|address| self.is_filled_at_load(address)) => {
                ".data.rel.ro"
            }
            (None, true) => ".rodata",
            (None, false) if is_zero => ".bss",
            (None, false) => ".data",
        };
        self.specialize(id, SectionHeader::named(name, SectionFlags::ALLOCATED), self.options.data_sections)
    }

    fn is_filled_at_load(self, address: &DataAddress) -> bool {
        let is_fixed_distance = address.minus.is_some() && self.module.symbols[address.symbol].is_dso_local;
        self.options.relocation_model != RelocationModel::Static && !is_fixed_distance
    }

    /// Applies what the symbol itself says about its section.
    fn specialize(self, id: SymbolId, usual: SectionHeader<'a>, wants_separate: bool) -> SectionHeader<'a> {
        let symbol = &self.module.symbols[id];
        let mut header = match &symbol.section {
            Some(name) => SectionHeader::new(&**name, usual.flags),
            None if wants_separate || symbol.comdat.is_some() || symbol.is_retained || symbol.associated.is_some() => {
                self.separate(id, usual)
            }
            None => usual,
        };
        header.flags.set(SectionFlags::RETAINED, symbol.is_retained);
        if let Some(other) = symbol.associated.filter(|&other| self.module.symbols[other].is_defined) {
            (header.linked_to, header.flags) = (Some(object_id(other)), header.flags | SectionFlags::LINK_ORDER);
        }
        header
    }

    fn separate(self, id: SymbolId, usual: SectionHeader<'a>) -> SectionHeader<'a> {
        SectionHeader { name: [&usual.name, &b"."[..], &object_name(self.module, id)].concat().into(), ..usual }
    }
}

/// The section of a constant that the linker may merge with equal ones.
fn mergeable(symbol: &Symbol, initializer: &Initializer) -> Option<SectionHeader<'static>> {
    let is_plain = symbol.thread_local.is_none() && symbol.section.is_none() && symbol.comdat.is_none();
    let is_value = symbol.is_constant && symbol.is_address_insignificant && initializer.addresses.is_empty();
    if !is_plain || !is_value || symbol.is_retained {
        return None;
    }
    match (initializer.string_element_size, symbol.size) {
        (Some(element_size @ (1 | 2 | 4)), _) => Some(strings(element_size, symbol.alignment)),
        (_, size @ (4 | 8 | 16 | 32)) if u64::from(symbol.alignment) <= size => Some(constants(size as u8)),
        _ => None,
    }
}

fn strings(element_size: u8, alignment: u32) -> SectionHeader<'static> {
    let name = format!(".rodata.str{element_size}.{alignment}");
    SectionHeader::new(name.into_bytes(), SectionFlags::ALLOCATED | SectionFlags::STRINGS).mergeable(element_size)
}

pub fn constants(size: u8) -> SectionHeader<'static> {
    SectionHeader::new(format!(".rodata.cst{size}").into_bytes(), SectionFlags::ALLOCATED).mergeable(size)
}

/// `array` is `.init_array` or `.fini_array`.
pub fn structors(array: &str, priority: u32) -> SectionHeader<'static> {
    let name = if priority == DEFAULT_PRIORITY { array.to_owned() } else { format!("{array}.{priority}") };
    SectionHeader::new(name.into_bytes(), SectionFlags::DATA)
}
