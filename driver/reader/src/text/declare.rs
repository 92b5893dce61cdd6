//! The second pass over a module, which turns the index into the tables that workers read.

use rcc_ir::{
    AttributesId, Comdat, ComdatId, MetadataId, MetadataSource, MetadataValue, Symbol, SymbolId,
    SymbolKind,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::attributes::Group;
use super::header::Trailer;
use super::index::{GlobalEntity, GlobalKind, Index};
use super::metadata::Offsets;
use super::{Global, Name, Source, Tables, chunks};
use crate::Crew;
use crate::build::Intrinsic;
use crate::error::{Result, error, fail};
use crate::module::{
    Attachment, DataLayout, Declarations, FunctionAttributes, Presence, Properties, UnknownNames,
    attach_to_symbol,
};

pub fn declare<'a>(
    source: &'a [u8],
    vendor_intrinsics: &'static rcc_ir::VendorIntrinsics,
    unknown: UnknownNames,
    crew: Crew,
) -> Result<Source<'a>> {
    let chunks = chunks::index(source, crew)?;
    let metadata = Offsets::of(&chunks)?;
    let mut index = Index::default();
    chunks.into_iter().for_each(|chunk| index.append(chunk));
    let tables = Tables {
        source,
        vendor_intrinsics,
        unknown,
        metadata,
        ..Tables::default()
    };
    let out = Source {
        declarations: Declarations::new(),
        tables,
    };
    let mut declarer = Declarer {
        out,
        comdats: FxHashMap::default(),
        attribute_sets: FxHashMap::default(),
    };
    declarer.settings(&index)?;
    declarer.out.define_types(&index.types)?;
    declarer.comdats(&index.comdats)?;
    declarer.groups(&index.groups)?;
    declarer.names(&index.globals)?;
    declarer.labels(&index);
    for entity in &index.globals {
        declarer.global(entity)?;
    }
    declarer.out.declarations.finish_globals()?;
    read_properties(&declarer.out, &index)?.apply(&mut declarer.out.declarations)?;
    Ok(declarer.out)
}

fn read_properties(source: &Source, index: &Index) -> Result<Properties> {
    let lists = index.named_metadata.iter().map(|(name, offset)| {
        let nodes = || {
            Ok(source
                .node(MetadataId(*offset as u32))?
                .items()
                .filter_map(MetadataValue::node)
                .collect())
        };
        (name.text(), *offset, nodes)
    });
    Properties::read(source, lists, source.tables.unknown)
}

struct Declarer<'a> {
    out: Source<'a>,
    comdats: FxHashMap<Name<'a>, ComdatId>,
    /// Keyed by the offsets of the attributes and groups that a function names.
    attribute_sets: FxHashMap<SmallVec<[usize; 4]>, (AttributesId, FunctionAttributes)>,
}

impl<'a> Declarer<'a> {
    fn settings(&mut self, index: &Index) -> Result {
        let Source {
            declarations: Declarations { module, layout, .. },
            tables,
        } = &mut self.out;
        module.assembly.clone_from(&index.assembly);
        if let Some(offset) = index.source_name {
            module.source_name = tables.cursor(offset).string()?.into();
        }
        if let Some(offset) = index.triple {
            module.triple = Some(tables.cursor(offset).text()?).filter(|triple| !triple.is_empty());
        }
        if let Some(offset) = index.layout {
            *layout = DataLayout::parse(&tables.cursor(offset).text()?)
                .map_err(|why| error(offset, why))?;
        }
        Ok(())
    }

    fn comdats(&mut self, comdats: &[(Name<'a>, usize)]) -> Result {
        for (name, offset) in comdats {
            let mut cursor = self.out.tables.cursor(*offset);
            cursor.expect_word("comdat")?;
            let is_deduplicated = cursor.is_at_word("any");
            if !is_deduplicated && !cursor.is_at_word("nodeduplicate") {
                return Err(
                    cursor.expected("`any` or `nodeduplicate`, the kinds of comdat that ELF has")
                );
            }
            let id = self.out.declarations.module.comdats.push(Comdat {
                name: self.symbol_name(name),
                is_deduplicated,
            });
            if self.comdats.insert(name.clone(), id).is_some() {
                fail!(*offset, "comdat ${name} is defined twice");
            }
        }
        Ok(())
    }

    fn groups(&mut self, groups: &[(u32, usize)]) -> Result {
        self.attribute_sets
            .insert(SmallVec::new(), Default::default());
        for &(number, offset) in groups {
            let mut attributes = FunctionAttributes::default();
            self.out
                .tables
                .cursor(offset)
                .attribute_list(&self.out.tables, &mut attributes)?;
            let group = Group {
                offset,
                at_call: attributes.at_call,
            };
            if self.out.tables.groups.insert(number, group).is_some() {
                fail!(offset, "attribute group #{number} is defined twice");
            }
        }
        Ok(())
    }

    /// Numbers the symbols, so that anything can then refer to any of them.
    fn names(&mut self, entities: &[GlobalEntity<'a>]) -> Result {
        let Source {
            declarations,
            tables,
        } = &mut self.out;
        tables.globals.reserve(entities.len());
        declarations.module.symbols.raw.reserve(entities.len());
        for GlobalEntity {
            kind,
            name,
            start,
            end,
        } in entities
        {
            let intrinsic = Intrinsic::named(name.text(), tables.vendor_intrinsics);
            let global = match kind {
                GlobalKind::Declaration => declarations.reserve(intrinsic, None, *start)?,
                GlobalKind::Definition => {
                    declarations.reserve(intrinsic, Some(SymbolKind::Function), *start)?
                }
                GlobalKind::Other if is_annotation(&tables.source[*start..*end]) => {
                    Global::Unemitted
                }
                GlobalKind::Other => {
                    declarations.reserve(intrinsic, Some(SymbolKind::Variable), *start)?
                }
            };
            if tables.globals.insert(name.clone(), global).is_some() {
                fail!(*start, "@{name} is declared twice");
            }
        }
        Ok(())
    }

    fn symbol_name(&self, name: &Name) -> Box<[u8]> {
        match name {
            Name::Text(text) => text.strip_prefix(b"\x01").unwrap_or(text).into(),
            Name::Number(number) => self.unused_name(format!("__unnamed_{number}")),
        }
    }

    fn unused_name(&self, mut name: String) -> Box<[u8]> {
        while self
            .out
            .tables
            .globals
            .contains_key(&Name::Text(name.as_bytes().into()))
        {
            name.push('_');
        }
        name.into_bytes().into()
    }

    /// Gives a symbol to each block whose address is taken. A malformed address is reported later,
    /// where it is used.
    fn labels(&mut self, index: &Index<'a>) {
        let mut bodies = None;
        for &offset in &index.block_addresses {
            let mut cursor = self.out.tables.cursor(offset);
            cursor.word();
            let (true, Ok(name), true, Ok(block)) = (
                cursor.eat(b'('),
                cursor.name(b'@'),
                cursor.eat(b','),
                cursor.name(b'%'),
            ) else {
                continue;
            };
            let bodies = bodies.get_or_insert_with(|| {
                let defined = (index.globals)
                    .iter()
                    .filter(|entity| entity.kind == GlobalKind::Definition);
                defined
                    .map(|entity| &entity.name)
                    .collect::<rustc_hash::FxHashSet<_>>()
            });
            if let Some(&Global::Symbol(function)) = self
                .out
                .tables
                .globals
                .get(&name)
                .filter(|_| bodies.contains(&name))
            {
                let name = self.unused_name(format!(
                    "block.{}",
                    self.out.declarations.module.symbols.len()
                ));
                let labels = self.out.tables.labels.entry(function).or_default();
                labels
                    .entry(block)
                    .or_insert_with(|| (self.out.declarations.add_label(name, function), offset));
            }
        }
    }

    fn global(&mut self, entity: &GlobalEntity<'a>) -> Result {
        let id = match self.out.tables.globals[&entity.name] {
            Global::Symbol(id) => id,
            Global::Intrinsic(_) => return Ok(()),
            Global::Unemitted => return self.out.special_variable(entity),
        };
        let mut symbol = Symbol {
            name: self.symbol_name(&entity.name),
            ..Symbol::default()
        };
        if entity.kind != GlobalKind::Other {
            return self.function(entity, id, symbol);
        }
        let trailer = self.out.variable_or_alias(entity, &mut symbol)?;
        for &(attachment, node) in &trailer.attachments {
            match attachment {
                Attachment::Debug => self
                    .out
                    .declarations
                    .module
                    .debug
                    .variables
                    .push((id, node)),
                _ => attach_to_symbol(&mut symbol, &self.out, attachment, node)?,
            }
        }
        self.define(entity, id, symbol, &trailer)?;
        let key = self.attribute_set(&trailer.attributes)?;
        self.out
            .declarations
            .give_attributes(id, &self.attribute_sets[&key])
    }

    fn define(
        &mut self,
        entity: &GlobalEntity<'a>,
        id: SymbolId,
        mut symbol: Symbol,
        trailer: &Trailer<'a>,
    ) -> Result {
        if let Some((offset, name)) = &trailer.comdat {
            let name = name.as_ref().unwrap_or(&entity.name);
            let Some(&comdat) = self.comdats.get(name) else {
                fail!(*offset, "comdat ${name} is never defined")
            };
            symbol.comdat = Some(comdat);
        }
        self.out
            .declarations
            .define(id, symbol, entity.start, entity.end - entity.start);
        Ok(())
    }

    fn function(&mut self, entity: &GlobalEntity<'a>, id: SymbolId, mut symbol: Symbol) -> Result {
        let mut parser = self.out.module_parser(entity.start);
        let (header, presence) = parser.header(&mut symbol)?;
        let trailer = parser.trailer(&mut symbol, entity.end)?;
        symbol.is_defined =
            entity.kind == GlobalKind::Definition && presence != Presence::Elsewhere;
        symbol.has_foreign_copy = entity.kind == GlobalKind::Definition && !symbol.is_defined;
        for &(attachment, node) in &header.attachments {
            attach_to_symbol(&mut symbol, &self.out, attachment, node)?;
        }
        self.define(entity, id, symbol, &trailer)?;
        let key = self.attribute_set(&trailer.attributes)?;
        let result = (header.call.result, header.call.result_attributes);
        let parameters = header.parameters.iter().map(|it| (it.ty, it.attributes));
        self.out.declarations.describe_function(
            id,
            &self.attribute_sets[&key],
            header.call.convention,
            result,
            parameters,
            entity.start,
        )
    }

    /// Returns the key of a set of attributes in `attribute_sets`, and reads the set if it is new.
    fn attribute_set(&mut self, offsets: &[usize]) -> Result<SmallVec<[usize; 4]>> {
        let tables = &self.out.tables;
        let group_offset = |offset| {
            Some(
                tables
                    .groups
                    .get(&tables.cursor(offset).numbered(b'#')?)?
                    .offset,
            )
        };
        let key: SmallVec<_> = offsets
            .iter()
            .map(|&offset| group_offset(offset).unwrap_or(offset))
            .collect();
        if !self.attribute_sets.contains_key(&key) {
            let mut attributes = FunctionAttributes::default();
            offsets.iter().try_for_each(|&offset| {
                tables
                    .cursor(offset)
                    .attribute_or_group(tables, &mut attributes)
            })?;
            let id = self
                .out
                .declarations
                .module
                .attributes
                .push(attributes.kept.clone());
            self.attribute_sets.insert(key.clone(), (id, attributes));
        }
        Ok(key)
    }
}

/// Whether a variable lies in the section "llvm.metadata", and so only serves annotations. A string
/// that merely mentioned the section would have its quotes escaped.
fn is_annotation(entity: &[u8]) -> bool {
    let last = &entity[entity.len().saturating_sub(96)..];
    let start = last
        .windows(15)
        .position(|window| window == b"\"llvm.metadata\"");
    start.is_some_and(|start| last[..start].trim_ascii_end().ends_with(b"section"))
}
