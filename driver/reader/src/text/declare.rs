//! The second pass: turns the index into the module's frozen tables.

use rcc_ir::{Attributes, AttributesId, Comdat, ComdatId, Linkage, Span, Symbol, SymbolId, SymbolKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::attributes::{FunctionAttributes, Group};
use super::header::{Presence, Trailer};
use super::index::{GlobalEntity, GlobalKind, Index};
use super::skip::occurrences;
use super::{Cursor, Declarations, Global, Name, Parser, Prototype};
use crate::Definition;
use crate::build::{DataLayout, Intrinsic, Shape, TypeTable};
use crate::error::{Result, error, fail};

pub fn declare<'a>(source: &'a [u8], vendor_intrinsics: &'a [&'static str]) -> Result<Declarations<'a>> {
    let mut index = Index::scan(source)?;
    let mut declarer = Declarer::default();
    let tables = &mut declarer.out.tables;
    (tables.source, tables.vendor_intrinsics) = (source, vendor_intrinsics);
    tables.metadata = std::mem::take(&mut index.metadata);
    declarer.settings(&index)?;
    declarer.types(&index.types)?;
    declarer.comdats(&index.comdats)?;
    declarer.groups(&index.groups)?;
    declarer.names(&index.globals)?;
    declarer.labels(&index.globals);
    for entity in &index.globals {
        declarer.global(entity)?;
    }
    declarer.resolve_aliases()?;
    declarer.apply_used_lists();
    declarer.out.read_named_metadata(&index.named_metadata)?;
    Ok(declarer.out)
}

#[derive(Default)]
pub struct Declarer<'a> {
    pub(super) out: Declarations<'a>,
    no_types: TypeTable,
    comdats: FxHashMap<Name<'a>, ComdatId>,
    /// Keyed by the offsets of the attributes and groups that a function names.
    attribute_sets: FxHashMap<SmallVec<[usize; 4]>, (AttributesId, FunctionAttributes)>,
    /// Aliases and ifuncs, with their offsets.
    pub(super) aliases: Vec<(SymbolId, usize)>,
    pub(super) retained: Vec<SymbolId>,
}

impl<'a> Declarer<'a> {
    pub(super) fn parser(&mut self, offset: usize) -> Parser<'a, '_> {
        Parser::new(&self.out.tables, &self.no_types, &mut self.out.types, offset)
    }

    fn settings(&mut self, index: &Index) -> Result {
        let Declarations { module, tables, .. } = &mut self.out;
        module.assembly.clone_from(&index.assembly);
        if let Some(offset) = index.source_name {
            module.source_name = tables.cursor(offset).string()?.into();
        }
        if let Some(offset) = index.triple {
            module.triple = Some(tables.cursor(offset).text()?).filter(|triple| !triple.is_empty());
        }
        if let Some(offset) = index.layout {
            tables.layout = DataLayout::parse(&tables.cursor(offset).text()?).map_err(|why| error(offset, why))?;
        }
        Ok(())
    }

    /// Defines each type after those that it mentions.
    fn types(&mut self, types: &[(Name<'a>, usize)]) -> Result {
        let mut waiting = FxHashMap::default();
        for (name, offset) in types {
            if waiting.insert(name, *offset).is_some() {
                fail!(*offset, "type %{name} is defined twice");
            }
        }
        let mut stack: Vec<_> = types.iter().rev().map(|(name, _)| (name.clone(), None)).collect();
        while let Some((name, ready_at)) = stack.pop() {
            if let Some(offset) = ready_at {
                self.define_type(name, offset)?;
            } else if let Some(offset) = waiting.remove(&name) {
                let mut cursor = self.out.tables.cursor(offset);
                cursor.expect_word("type")?;
                stack.push((name, Some(cursor.position)));
                stack.extend(mentioned_types(cursor)?.into_iter().map(|name| (name, None)));
            }
        }
        Ok(())
    }

    fn define_type(&mut self, name: Name<'a>, offset: usize) -> Result {
        let mut parser = self.parser(offset);
        let ty = if parser.eat_word("opaque") {
            parser.types.intern(Shape::Opaque).map_err(|why| error(offset, why))?
        } else {
            parser.ty()?
        };
        self.out.tables.named_types.insert(name, ty);
        Ok(())
    }

    fn comdats(&mut self, comdats: &[(Name<'a>, usize)]) -> Result {
        for (name, offset) in comdats {
            let mut cursor = self.out.tables.cursor(*offset);
            cursor.expect_word("comdat")?;
            let is_deduplicated = cursor.is_at_word("any");
            if !is_deduplicated && !cursor.is_at_word("nodeduplicate") {
                return Err(cursor.expected("`any` or `nodeduplicate`, the kinds of comdat that ELF has"));
            }
            let id = self.out.module.comdats.push(Comdat { name: self.symbol_name(name), is_deduplicated });
            if self.comdats.insert(name.clone(), id).is_some() {
                fail!(*offset, "comdat ${name} is defined twice");
            }
        }
        Ok(())
    }

    fn groups(&mut self, groups: &[(u32, usize)]) -> Result {
        self.out.module.attributes.push(Attributes::default());
        self.attribute_sets.insert(SmallVec::new(), Default::default());
        for &(number, offset) in groups {
            let mut attributes = FunctionAttributes::default();
            attributes.read_group(self.out.tables.cursor(offset))?;
            let Attributes { is_cold, returns_twice, .. } = attributes.kept;
            if self.out.tables.groups.insert(number, Group { offset, is_cold, returns_twice }).is_some() {
                fail!(offset, "attribute group #{number} is defined twice");
            }
        }
        Ok(())
    }

    /// Numbers the symbols, so that anything can then refer to any of them.
    fn names(&mut self, entities: &[GlobalEntity<'a>]) -> Result {
        let Declarations { module, tables, .. } = &mut self.out;
        tables.globals.reserve(entities.len());
        module.symbols.raw.reserve(entities.len());
        for GlobalEntity { kind, name, start, end } in entities {
            let global = match (kind, Intrinsic::named(name.text(), tables.vendor_intrinsics)) {
                (GlobalKind::Declaration, Some(intrinsic)) => Global::Intrinsic(intrinsic),
                (GlobalKind::Definition, Some(_)) => fail!(*start, "names that start with `llvm.` cannot be defined"),
                (GlobalKind::Other, Some(_)) => Global::Unemitted,
                (GlobalKind::Other, None) if is_annotation(&tables.source[*start..*end]) => Global::Unemitted,
                _ => Global::Symbol(module.symbols.push(Symbol::default())),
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
        while self.out.tables.globals.contains_key(&Name::Text(name.as_bytes().into())) {
            name.push('_');
        }
        name.into_bytes().into()
    }

    /// Gives a symbol to each block whose address is taken. A malformed mention is reported where it is read.
    fn labels(&mut self, entities: &[GlobalEntity<'a>]) {
        let mut bodies = None;
        for mut cursor in occurrences(self.out.tables.source, "blockaddress") {
            let offset = cursor.position;
            cursor.word();
            let (true, Ok(name), true, Ok(block)) =
                (cursor.eat(b'('), cursor.name(b'@'), cursor.eat(b','), cursor.name(b'%'))
            else {
                continue;
            };
            let bodies = bodies.get_or_insert_with(|| {
                let defined = entities.iter().filter(|entity| entity.kind == GlobalKind::Definition);
                defined.map(|entity| &entity.name).collect::<rustc_hash::FxHashSet<_>>()
            });
            if let Some(&Global::Symbol(function)) =
                self.out.tables.globals.get(&name).filter(|_| bodies.contains(&name))
            {
                let name = self.unused_name(format!("block.{}", self.out.module.symbols.len()));
                let (kind, linkage) = (SymbolKind::Label { function }, Linkage::Private);
                let symbol = Symbol { name, kind, linkage, is_defined: true, is_dso_local: true, ..Symbol::default() };
                let labels = self.out.tables.labels.entry(function).or_default();
                labels.entry(block).or_insert_with(|| (self.out.module.symbols.push(symbol), offset));
            }
        }
        self.out.tables.prototypes.reset(self.out.module.symbols.len(), Prototype::default());
    }

    fn global(&mut self, entity: &GlobalEntity<'a>) -> Result {
        let id = match self.out.tables.globals[&entity.name] {
            Global::Symbol(id) => id,
            Global::Intrinsic(_) => return Ok(()),
            Global::Unemitted => return self.special_variable(entity),
        };
        let mut symbol = Symbol { name: self.symbol_name(&entity.name), ..Symbol::default() };
        let trailer = match entity.kind {
            GlobalKind::Other => self.variable_or_alias(entity, id, &mut symbol)?,
            _ => self.function(entity, id, &mut symbol)?,
        };
        if let Some((offset, name)) = trailer.comdat {
            let name = name.as_ref().unwrap_or(&entity.name);
            let Some(&comdat) = self.comdats.get(name) else { fail!(offset, "comdat ${name} is never defined") };
            symbol.comdat = Some(comdat);
        }
        if symbol.is_defined && matches!(symbol.kind, SymbolKind::Function | SymbolKind::Variable) {
            self.out.definitions.push(Definition {
                symbol: id,
                offset: entity.start,
                length: entity.end - entity.start,
            });
        }
        self.out.module.symbols[id] = symbol;
        Ok(())
    }

    fn function(&mut self, entity: &GlobalEntity<'a>, id: SymbolId, symbol: &mut Symbol) -> Result<Trailer<'a>> {
        let mut parser = self.parser(entity.start);
        let (header, presence) = parser.header(symbol)?;
        let trailer = parser.trailer(symbol, entity.end)?;
        symbol.is_defined = entity.kind == GlobalKind::Definition && presence != Presence::Elsewhere;
        let is_local = matches!(symbol.linkage, Linkage::Private | Linkage::Internal);
        if symbol.linkage == Linkage::Common || is_local && !symbol.is_defined {
            fail!(entity.start, "this function cannot have this linkage");
        }
        let (attributes_id, attributes) = self.attribute_set(&trailer.attributes)?;
        (symbol.attributes, symbol.alignment) = (*attributes_id, symbol.alignment.max(attributes.alignment));
        let FunctionAttributes { refused, is_forbidden, no_tail_calls, .. } = *attributes;
        let tables = &mut self.out.tables;
        if let Some(offset) = refused.filter(|_| symbol.is_defined) {
            let name = tables.cursor(offset).bare_name()?;
            fail!(offset, "function attribute `{name}` of @{} is not supported", entity.name);
        }
        let parameters =
            Span::append(&mut tables.parameters, header.parameters.iter().map(|it| (it.ty, it.attributes)));
        tables.prototypes[id] =
            Prototype { result: header.call.result_attributes, parameters, is_forbidden, no_tail_calls };
        Ok(trailer)
    }

    fn attribute_set(&mut self, offsets: &[usize]) -> Result<&(AttributesId, FunctionAttributes)> {
        let tables = &self.out.tables;
        let group_offset = |offset| Some(tables.groups.get(&tables.cursor(offset).numbered(b'#')?)?.offset);
        let key: SmallVec<_> = offsets.iter().map(|&offset| group_offset(offset).unwrap_or(offset)).collect();
        if !self.attribute_sets.contains_key(&key) {
            let mut attributes = FunctionAttributes::default();
            offsets.iter().try_for_each(|&offset| attributes.read(&mut tables.cursor(offset), tables))?;
            let id = self.out.module.attributes.push(attributes.kept.clone());
            self.attribute_sets.insert(key.clone(), (id, attributes));
        }
        Ok(&self.attribute_sets[&key])
    }
}

fn mentioned_types(mut cursor: Cursor<'_>) -> Result<Vec<Name<'_>>> {
    let (mut end, mut names) = (cursor, Vec::new());
    end.skip_item()?;
    while cursor.position < end.position {
        if cursor.peek() == b'%' { names.push(cursor.name(b'%')?) } else { cursor.skip_token()? }
    }
    Ok(names)
}

/// Whether a variable only serves annotations. A string that mentioned the section would escape its quotes.
fn is_annotation(entity: &[u8]) -> bool {
    entity.windows(23).rev().take(64).any(|window| window == b"section \"llvm.metadata\"")
}
