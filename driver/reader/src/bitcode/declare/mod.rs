//! The second pass over a module, which turns the index into the tables that workers read.

mod symbols;

use std::sync::OnceLock;

use rcc_ir::{Comdat, Initializer, Symbol, SymbolKind, VendorIntrinsics};
use rustc_hash::FxHashSet;

use crate::bitcode::codes::{block, constant, function, module as code};
use crate::bitcode::constant::Constants;
use crate::bitcode::global::{GlobalRecord, Property};
use crate::bitcode::index::Index;
use crate::bitcode::module_values::ModuleValues;
use crate::bitcode::record::{Record, bytes_of};
use crate::bitcode::stream::{Extent, Item};
use crate::bitcode::values::{ConstantScanner, Entry};
use crate::bitcode::{FunctionBlock, Source, Tables, corrupt};
use crate::build::{DataWriter, Global, Intrinsic};
use crate::error::{Result, error, fail, within};
use crate::module::{DataLayout, Declarations, Presence, UnknownNames};
use crate::{Definition, Scratch};

/// The work of a function is estimated in bytes of text. One byte of bitcode stands for about this
/// many.
const TEXT_PER_BYTE: usize = 8;
const COMDAT_ANY: u64 = 1;
const COMDAT_NO_DEDUPLICATE: u64 = 4;

pub fn declare<'a>(
    source: &'a [u8],
    vendor_intrinsics: &'static VendorIntrinsics,
    unknown: UnknownNames,
) -> Result<Source<'a>> {
    let mut index = Index::default();
    index.scan(source, |_| false)?;
    let tables = Tables {
        bytes: index.bytes,
        shared: index.shared.clone(),
        unknown,
        ..Tables::default()
    };
    let out = Source {
        declarations: Declarations::new(),
        tables,
    };
    let mut declarer = Declarer {
        out,
        index,
        names: FxHashSet::default(),
        unnamed_count: 0,
        block_addresses: Vec::new(),
    };
    declarer.settings()?;
    declarer.types_and_attributes()?;
    declarer.bundle_tags()?;
    let order = declarer.reserve_symbols(vendor_intrinsics)?;
    let bodies = declarer.locate_constants_and_bodies()?;
    declarer.labels();
    for id in order {
        let name = declarer.out.tables.names[id];
        declarer
            .global(id, bodies[id])
            .map_err(|error| within(name, error))?;
    }
    declarer.out.declarations.finish_globals()?;
    declarer.out.read_metadata(&declarer.index)?;
    Ok(declarer.out)
}

pub fn read_initializer(
    source: &Source,
    definition: &Definition,
    scratch: &mut Scratch,
) -> Result<Initializer> {
    let types = source.declarations.worker_types(&mut scratch.types);
    let (ty, id) = source.tables.initializers[&definition.symbol];
    let mut writer = DataWriter::new(&source.declarations.module, types.size(ty));
    Constants::of_module(&source.tables, &types, definition.offset).write(
        &mut writer,
        id,
        ty,
        0,
    )?;
    source.declarations.check_initializer(
        definition.symbol,
        writer.finish(&types, ty),
        definition.offset,
    )
}

struct Declarer<'a> {
    out: Source<'a>,
    index: Index<'a>,
    names: FxHashSet<&'a [u8]>,
    unnamed_count: usize,
    /// The blocks whose address is taken, each as the value number of a function and the number of
    /// the block.
    block_addresses: Vec<(u64, u64)>,
}

impl Declarer<'_> {
    fn settings(&mut self) -> Result {
        let Declarations { module, layout, .. } = &mut self.out.declarations;
        let index = &self.index;
        let Ok(assembly) = str::from_utf8(&index.assembly) else {
            fail!(0, "assembly that is not UTF-8 is not supported")
        };
        module.assembly = assembly
            .split('\n')
            .filter(|line| !line.is_empty())
            .flat_map(|line| [line, "\n"])
            .collect();
        module.source_name = index.source_name[..].into();
        module.triple = Some(String::from_utf8_lossy(&index.triple).into_owned())
            .filter(|triple| !triple.is_empty());
        *layout = DataLayout::parse(&String::from_utf8_lossy(&index.layout))
            .map_err(|why| error(0, why))?;
        for record in &index.comdats {
            let name = index.name(record)?;
            let selection = record.get(Property::Selection);
            if !matches!(selection, COMDAT_ANY | COMDAT_NO_DEDUPLICATE) {
                fail!(
                    record.offset,
                    "comdat ${} must be `any` or `nodeduplicate`, the kinds that ELF has",
                    name.escape_ascii()
                );
            }
            module.comdats.push(Comdat {
                name: unescaped(name),
                is_deduplicated: selection == COMDAT_ANY,
            });
        }
        Ok(())
    }

    fn types_and_attributes(&mut self) -> Result {
        let mut types = self.out.declarations.module_types();
        let tables = &mut self.out.tables;
        if let Some(block) = self.index.block(block::TYPES)? {
            tables.types.read(block, &mut types)?;
        }
        if let Some(block) = self.index.block(block::ATTRIBUTE_GROUPS)? {
            tables
                .attributes
                .read_groups(block, &tables.types, &types, tables.unknown)?;
        }
        self.index
            .block(block::ATTRIBUTE_LISTS)?
            .map_or(Ok(()), |block| tables.attributes.read_lists(block))
    }

    fn bundle_tags(&mut self) -> Result {
        let Some(mut block) = self.index.block(block::BUNDLE_TAGS)? else {
            return Ok(());
        };
        let mut record = Record::default();
        while block.next_record(&mut record)? {
            self.out.tables.bundle_tags.push(bytes_of(&record.operands));
        }
        Ok(())
    }

    /// Numbers the symbols in the order that they have in text, so that both formats give the same
    /// object file. Returns that order.
    fn reserve_symbols(
        &mut self,
        vendor_intrinsics: &'static VendorIntrinsics,
    ) -> Result<Vec<usize>> {
        let Source {
            declarations,
            tables,
            ..
        } = &mut self.out;
        let globals = &self.index.globals;
        let mut order: Vec<usize> = (0..globals.len()).collect();
        order.sort_by_key(|&id| (globals[id].code == code::FUNCTION, globals[id].code));
        tables.names = globals
            .iter()
            .map(|record| self.index.name(record))
            .collect::<Result<_>>()?;
        tables.values = ModuleValues::of_globals(globals.len());
        declarations.expect_globals(globals.len());
        self.names.reserve(globals.len());
        for &id in &order {
            let record = &globals[id];
            let name = tables.names[id];
            if !name.is_empty() && !self.names.insert(name) {
                fail!(record.offset, "@{} is declared twice", name.escape_ascii());
            }
            let kind = match record.code {
                code::FUNCTION => record.has_body().then_some(SymbolKind::Function),
                _ => Some(SymbolKind::Variable),
            };
            let is_annotation = record.code == code::VARIABLE
                && record.section(&self.index)? == Some(b"llvm.metadata");
            let global = match is_annotation {
                true => Global::Unemitted,
                false => declarations.reserve(
                    Intrinsic::named(name, vendor_intrinsics),
                    kind,
                    record.offset,
                )?,
            };
            tables.values.listed[id] = match global {
                Global::Symbol(symbol) => {
                    let ty = record.pointer_type(&declarations.layout)?;
                    if ty.segment().is_some() {
                        tables.in_segments.insert(symbol, ty);
                    }
                    Entry::Symbol(symbol)
                }
                Global::Intrinsic(intrinsic) => {
                    tables.intrinsics.push(intrinsic);
                    Entry::Intrinsic(tables.intrinsics.len() as u32 - 1)
                }
                Global::Unemitted => Entry::Unemitted,
            };
        }
        Ok(order)
    }

    /// Finds the module's constants and function bodies. Returns the body of each global that has
    /// one.
    fn locate_constants_and_bodies(&mut self) -> Result<Vec<Option<Extent>>> {
        let mut record = Record::default();
        if let Some(mut block) = self.index.block(block::CONSTANTS)? {
            let Tables { types, values, .. } = &mut self.out.tables;
            let mut scanner = ConstantScanner::default();
            while let Some(entry) = scanner.next(&mut block, &mut record, types)? {
                values.add_constant(entry, scanner, record.position);
                self.block_addresses.extend(block_address(&record));
            }
            self.out.tables.constants = block.coding;
        }
        self.out
            .tables
            .functions
            .reserve(self.index.functions.len());
        let mut bodies = Vec::new();
        let mut extents = std::mem::take(&mut self.index.functions).into_iter();
        for id in 0..self.index.globals.len() {
            let global = &self.index.globals[id];
            let name = self.out.tables.names[id];
            let prototype = global.prototype();
            let missing = || within(name, corrupt(global.offset, "the body is missing"));
            let body = global
                .has_body()
                .then(|| extents.next().ok_or_else(missing))
                .transpose()?;
            if let Some(extent) = body {
                let metadata_extent = self
                    .scan_preamble(extent, &mut record)
                    .map_err(|error| within(name, error))?;
                self.out.tables.add_function(FunctionBlock {
                    extent,
                    prototype,
                    metadata_extent,
                    metadata: OnceLock::new(),
                });
            }
            bodies.push(body);
        }
        extents.next().map_or(Ok(bodies), |extent| {
            Err(corrupt(extent.start / 8, "a body belongs to no function"))
        })
    }

    /// Scans what precedes a function's instructions. Collects the block addresses among its
    /// constants, and returns where its metadata lies.
    fn scan_preamble(&mut self, extent: Extent, record: &mut Record) -> Result<Option<Extent>> {
        let mut body = self.out.tables.enter(extent);
        let mut metadata = None;
        loop {
            match body.next(record)? {
                Item::Record if record.code == function::BLOCK_COUNT => {}
                Item::Block(inner) if inner.id == block::METADATA => metadata = Some(inner),
                Item::Block(inner) if inner.id == block::CONSTANTS => {
                    let mut constants = self.out.tables.enter(inner);
                    while constants.next_head(record)? {
                        self.block_addresses.extend(block_address(record));
                    }
                }
                _ => return Ok(metadata),
            }
        }
    }

    /// Gives a symbol to each block whose address is taken. A malformed address is reported later,
    /// where it is used.
    fn labels(&mut self) {
        for &(id, block) in &self.block_addresses {
            if self
                .index
                .globals
                .get(id as usize)
                .is_some_and(GlobalRecord::has_body)
                && let Entry::Symbol(function) = self.out.tables.values.listed[id as usize]
            {
                let name = self.unused_name(format!(
                    "block.{}",
                    self.out.declarations.module.symbols.len()
                ));
                let labels = self.out.tables.labels.entry(function).or_default();
                labels
                    .entry(block)
                    .or_insert_with(|| self.out.declarations.add_label(name, function));
            }
        }
    }

    fn unused_name(&self, mut name: String) -> Box<[u8]> {
        while self.names.contains(name.as_bytes()) {
            name.push('_');
        }
        name.into_bytes().into()
    }

    fn global(&mut self, position: usize, body: Option<Extent>) -> Result {
        let record = &self.index.globals[position];
        let name = self.out.tables.names[position];
        self.unnamed_count += usize::from(name.is_empty());
        let id = match self.out.tables.values.listed[position] {
            Entry::Symbol(id) => id,
            Entry::Unemitted => return self.out.special_variable(record, name),
            _ => return Ok(()),
        };
        let name = if name.is_empty() {
            self.unused_name(format!("__unnamed_{}", self.unnamed_count - 1))
        } else {
            unescaped(name)
        };
        let mut symbol = Symbol {
            name,
            ..Symbol::default()
        };
        let presence = record.describe(&mut symbol, &self.index)?;
        match record.code {
            code::VARIABLE => self.out.variable(record, id, symbol, presence),
            code::FUNCTION => {
                symbol.has_foreign_copy = body.is_some() && presence == Presence::Elsewhere;
                self.out.function(record, id, symbol, body)
            }
            _ => self.out.alias(record, id, symbol),
        }
    }
}

/// If the constant is the address of a block, returns the function and the block. Any function may
/// use that address, so it needs a symbol before bodies are read.
#[inline]
fn block_address(record: &Record) -> Option<(u64, u64)> {
    (record.code == constant::BLOCK_ADDRESS).then(|| (record.get(1), record.get(2)))
}

/// Removes the leading byte 1 with which LLVM marks a name that must not be mangled.
fn unescaped(name: &[u8]) -> Box<[u8]> {
    name.strip_prefix(b"\x01").unwrap_or(name).into()
}
