//! Turns debug metadata into DWARF entries.
//!
//! The first worker to mention a node describes it, as a tree that refers to other nodes only by
//! number. So each node is described once, and a list of those still to be done takes the place of
//! recursion.

mod calls;
mod entities;
mod function;
mod macros;
mod names;
mod types;

use std::borrow::Cow;
use std::sync::{Mutex, OnceLock, PoisonError};

use rcc_ir::{
    Field, Index, InputError, MetadataId, MetadataKind, MetadataNode, MetadataSource,
    MetadataValue, Module, NameTable, SymbolId, SymbolKind, UnitId,
};
use rcc_objwriter::Object;
use rcc_objwriter::dwarf::constants::{self as dw, DwAt};
use rcc_objwriter::dwarf::{
    self, Batch, EntryId, EntryWriter, File, Format, Interner, NameIndex, Pools, StringId, Unit,
};
use rustc_hash::FxHashMap;

use crate::Options;
use crate::target::ObjectFormat;

/// Bounds the walks along chains of scopes and of types, which could be cycles.
const MAX_CHAIN: usize = 1 << 10;
const RECENT_STRINGS: usize = 1 << 11;

/// What a tree describes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Entity {
    Node(MetadataId),
    /// A function of which only the symbol's name is known.
    Callee(StringId),
}

/// What all workers share.
pub struct Catalog<'a> {
    module: &'a Module,
    metadata: &'a dyn MetadataSource,
    split_name: Option<&'a [u8]>,
    pools: Pools,
    /// Each with whether a worker has claimed it.
    entities: Interner<Entity, bool>,
    /// By `GlobalVariable`. Made when first needed.
    storage: OnceLock<FxHashMap<MetadataId, Vec<entities::Storage>>>,
    faults: Mutex<Vec<InputError>>,
}

impl<'a> Catalog<'a> {
    pub fn new(
        module: &'a Module,
        metadata: &'a dyn MetadataSource,
        options: &'a Options,
        format: &ObjectFormat,
        is_for_text: bool,
    ) -> Self {
        // Line tables are no smaller for being split.
        let has_entries = module.debug.units.raw.iter().any(|unit| unit.is_full);
        let split_name = options.split_dwarf_file.as_deref().filter(|_| has_entries);
        let version = options
            .dwarf_version
            .unwrap_or(module.debug.dwarf_version)
            .clamp(2, 5);
        let name_index = module
            .debug
            .units
            .raw
            .iter()
            .find_map(|unit| unit.name_table)
            .map(|table| match table {
                NameTable::Gnu => NameIndex::Gnu,
                NameTable::Standard if version >= 5 => NameIndex::Hashed,
                NameTable::Standard => NameIndex::Public,
            });
        let pools = Pools::new(Format {
            architecture: format.architecture,
            version,
            is_symbolic: is_for_text,
            is_split: split_name.is_some(),
            name_index,
            has_address_ranges: options.address_ranges,
        });
        let (entities, storage, faults) = Default::default();
        Self {
            module,
            metadata,
            split_name,
            pools,
            entities,
            storage,
            faults,
        }
    }

    /// What was wrong with the metadata. It does not depend on who described what.
    pub fn take_faults(&self) -> Vec<InputError> {
        std::mem::take(&mut self.faults.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// `batches` are in source order.
    pub(crate) fn add_sections(&mut self, object: &mut Object, batches: &[&Batch]) {
        let debug = &self.module.debug;
        let files = debug.files.all();
        let files = files.iter().map(|file| File {
            directory: &file.directory,
            name: &file.name,
            md5: file.md5,
            source: &file.source,
        });
        let split_name = self.split_name.unwrap_or_default();
        let units = debug.units.raw.iter().take(if self.split_name.is_some() {
            1
        } else {
            usize::MAX
        });
        let units = units.map(|unit| Unit {
            file: unit.file.0,
            producer: &unit.producer,
            language: unit.language,
            split_name,
        });
        let (files, units): (Vec<_>, Vec<_>) = (files.collect(), units.collect());
        dwarf::add_sections(object, &mut self.pools, &files, &units, batches);
    }

    /// Split units cannot refer to each other, so there all are made one.
    fn unit_number(&self, unit: UnitId) -> u32 {
        if self.split_name.is_some() {
            0
        } else {
            unit.index() as u32
        }
    }

    fn checked<T: Default>(&self, result: Result<T, Box<InputError>>) -> T {
        result.unwrap_or_else(|fault| {
            self.faults
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(*fault);
            T::default()
        })
    }

    /// An empty tuple for anything but a node.
    fn read(&self, value: MetadataValue) -> MetadataNode {
        const USUAL_FIELDS: usize = 14;
        let Some(id) = value.node() else {
            return MetadataNode::default();
        };
        let mut node = MetadataNode {
            fields: Vec::with_capacity(USUAL_FIELDS),
            ..MetadataNode::default()
        };
        self.checked(self.metadata.read(id, &mut node).map(|()| node))
    }

    /// Empty unless the field is a string.
    fn text(&self, node: &MetadataNode, field: Field) -> Cow<'a, [u8]> {
        self.checked(self.metadata.text(node.get(field)))
    }

    /// The nodes in a field that is a list.
    fn list(&self, node: &MetadataNode, field: Field) -> impl Iterator<Item = MetadataId> + use<> {
        self.read(node.get(field))
            .fields
            .into_iter()
            .filter_map(|(_, item)| item.node())
    }
}

/// Whether debug information may hold the address of a symbol.
pub fn has_plain_address(module: &Module, symbol: SymbolId) -> bool {
    let symbol = &module.symbols[symbol];
    symbol.is_defined
        && symbol.thread_local.is_none()
        && matches!(symbol.kind, SymbolKind::Function | SymbolKind::Variable)
}

/// One worker's describer.
pub struct Describer<'a> {
    catalog: &'a Catalog<'a>,
    out: EntryWriter<'a>,
    /// The nodes that this worker has claimed and not yet described. Some have been read already.
    pending: Vec<(MetadataId, EntryId, Option<MetadataNode>)>,
    pending_callees: Vec<(EntryId, StringId)>,
    entries: FxHashMap<MetadataId, EntryId>,
    /// For a scope: the tree that its contents go under.
    parents: FxHashMap<MetadataId, Option<EntryId>>,
    files: FxHashMap<MetadataId, u32>,
    /// By variable, in bits.
    sizes: FxHashMap<MetadataId, u32>,
    /// Spares the workers from fighting over the pool for common names. A newcomer replaces what is
    /// in its bucket.
    recent_strings: Vec<Option<(MetadataId, StringId)>>,
    buffers: function::Buffers,
}

impl<'a> Describer<'a> {
    pub fn new(catalog: &'a Catalog<'a>) -> Self {
        let (pending, pending_callees, entries, parents, files, sizes, buffers) =
            Default::default();
        let out = EntryWriter::new(&catalog.pools);
        let recent_strings = vec![None; RECENT_STRINGS];
        Self {
            catalog,
            out,
            pending,
            pending_callees,
            entries,
            parents,
            files,
            sizes,
            recent_strings,
            buffers,
        }
    }

    /// Describes what a unit has besides its functions.
    pub fn describe_unit(&mut self, unit: UnitId) -> Batch {
        let catalog = self.catalog;
        let compiled = &self.catalog.module.debug.units[unit];
        let node = catalog.read(if compiled.is_full {
            MetadataValue::Node(compiled.node)
        } else {
            MetadataValue::Null
        });
        for field in [
            Field::Globals,
            Field::Enums,
            Field::RetainedTypes,
            Field::Imports,
        ] {
            for id in catalog.list(&node, field) {
                let variable = || catalog.read(MetadataValue::Node(id)).get(Field::Var).node();
                if let Some(id) = if field == Field::Globals {
                    variable()
                } else {
                    Some(id)
                } {
                    let entry = self.entry(id);
                    self.out.add_root(entry);
                }
            }
        }
        self.macros(&node);
        self.describe_pending();
        self.out.finish(catalog.unit_number(unit))
    }

    #[inline]
    fn entry(&mut self, id: MetadataId) -> EntryId {
        self.entry_for(id, None)
    }

    /// The tree for a node, which this worker will describe if no other has mentioned it.
    fn entry_for(&mut self, id: MetadataId, node: Option<MetadataNode>) -> EntryId {
        *self.entries.entry(id).or_insert_with(|| {
            let (number, is_new) = self.catalog.entities.claim(Entity::Node(id));
            self.pending
                .extend(is_new.then_some((id, EntryId::of_entity(number), node)));
            EntryId::of_entity(number)
        })
    }

    /// The name for the concrete tree of a node, which needs no abstract one.
    fn concrete_entry(&self, id: MetadataId) -> EntryId {
        EntryId::of_entity(
            self.catalog
                .entities
                .number(&Entity::Node(id), |&entity| entity),
        )
        .concrete()
    }

    fn describe_pending(&mut self) {
        while let Some((id, entry, node)) = self.pending.pop() {
            let node = node.unwrap_or_else(|| self.catalog.read(MetadataValue::Node(id)));
            match node.kind {
                MetadataKind::Subprogram => self.abstract_subprogram(entry, &node),
                MetadataKind::LexicalBlock | MetadataKind::LocalVariable | MetadataKind::Label => {
                    self.abstract_local(entry, &node);
                }
                MetadataKind::GlobalVariable => self.global_variable(id, entry, &node),
                MetadataKind::Namespace | MetadataKind::Module => self.namespace(entry, &node),
                MetadataKind::ImportedEntity => self.import(entry, &node),
                _ => self.any_type(entry, &node),
            }
            self.out.close_tree();
        }
    }

    /// The tree under which a node goes. What a lexical block holds goes directly under its
    /// function.
    fn parent(&mut self, node: &MetadataNode) -> Option<EntryId> {
        let scope = node.get(Field::Scope).node()?;
        if let Some(&known) = self.parents.get(&scope) {
            return known;
        }
        let parent = self
            .enclosing(scope, false)
            .and_then(|(id, node)| match node.kind {
                MetadataKind::Subprogram => Some(self.entry_for(id, Some(node)).concrete()),
                MetadataKind::Namespace | MetadataKind::Module | MetadataKind::CompositeType => {
                    Some(self.entry_for(id, Some(node)))
                }
                _ => None,
            });
        self.parents.insert(scope, parent);
        parent
    }

    /// The innermost scope from `id` on that has an entry.
    fn enclosing(
        &self,
        mut id: MetadataId,
        takes_blocks: bool,
    ) -> Option<(MetadataId, MetadataNode)> {
        for _ in 0..MAX_CHAIN {
            let node = self.catalog.read(MetadataValue::Node(id));
            match node.kind {
                MetadataKind::LexicalBlock if takes_blocks => return Some((id, node)),
                MetadataKind::LexicalBlock | MetadataKind::LexicalBlockFile => {
                    id = node.get(Field::Scope).node()?
                }
                _ => return Some((id, node)),
            }
        }
        None
    }

    /// Leaves the attribute out if it is empty.
    fn string(&mut self, name: DwAt, node: &MetadataNode, field: Field) {
        let (catalog, MetadataValue::String(id)) = (self.catalog, node.get(field)) else {
            return;
        };
        let recent = &mut self.recent_strings[id.index() % RECENT_STRINGS];
        if recent.is_none_or(|(known, _)| known != id) {
            *recent = catalog
                .pools
                .string(&catalog.checked(catalog.metadata.string(id)))
                .map(|string| (id, string));
        }
        if let Some((_, string)) = *recent {
            self.out.string(name, string);
        }
    }

    fn name(&mut self, node: &MetadataNode) {
        self.string(dw::DW_AT_name, node, Field::Name);
    }

    /// Leaves the attribute out unless `target` is a node.
    fn refer(&mut self, name: DwAt, target: MetadataValue) {
        if let Some(id) = target.node() {
            let entry = self.entry(id);
            self.out.reference(name, entry);
        }
    }

    /// Where a node is declared.
    fn position(&mut self, node: &MetadataNode) {
        let (Some(file), line @ 1..) = (node.get(Field::File).node(), node.number(Field::Line))
        else {
            return;
        };
        let file = self.file(file);
        self.out.file(dw::DW_AT_decl_file, file);
        self.out.unsigned(dw::DW_AT_decl_line, line);
    }

    fn file(&mut self, id: MetadataId) -> u32 {
        let Catalog {
            module, metadata, ..
        } = *self.catalog;
        *self.files.entry(id).or_insert_with(|| {
            self.catalog
                .checked(module.debug.files.read(metadata, id))
                .0
        })
    }

    fn alignment(&mut self, node: &MetadataNode) {
        self.out
            .nonzero(dw::DW_AT_alignment, node.number(Field::Align) / 8);
    }
}

fn flags_of(node: &MetadataNode) -> rcc_ir::DebugFlags {
    rcc_ir::DebugFlags::from_bits_retain(node.number(Field::Flags) as u32)
}

/// Zero is no tag.
fn tag_of(node: &MetadataNode) -> dw::DwTag {
    Some(dw::DwTag(node.number(Field::Tag) as u16))
        .filter(|tag| tag.0 != 0)
        .unwrap_or(dw::DW_TAG_unspecified_type)
}
