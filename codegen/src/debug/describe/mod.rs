//! Turns debug metadata into DWARF entries.
//!
//! The first worker to mention a node claims it, and describes it as a tree of entries that refers
//! to other nodes only by number. So each node is described once. A work list takes the place of
//! recursion.

mod calls;
mod catalog;
mod entities;
mod function;
mod macros;
mod members;
mod names;
mod types;

use rcc_ir::{
    Field, Index, MetadataId, MetadataKind, MetadataNode, MetadataValue, Module, SymbolId,
    SymbolKind, UnitId,
};
use rcc_objwriter::dwarf::constants::{self as dw, DwAt};
use rcc_objwriter::dwarf::{Batch, EntryId, EntryWriter, StringId};
use rustc_hash::FxHashMap;

pub use catalog::Catalog;
use catalog::{Entity, MAX_CHAIN};

/// The size of each worker's cache of strings.
const RECENT_STRINGS: usize = 1 << 11;

/// Whether debug information may hold the address of a symbol.
pub fn has_plain_address(module: &Module, symbol: SymbolId) -> bool {
    let symbol = &module.symbols[symbol];
    symbol.is_defined
        && symbol.thread_local.is_none()
        && matches!(symbol.kind, SymbolKind::Function | SymbolKind::Variable)
}

/// Writes debug entries. Each worker has its own.
pub struct Describer<'a> {
    catalog: &'a Catalog<'a>,
    out: EntryWriter<'a>,
    /// The nodes that this worker has claimed and not yet described. Some have been read already.
    pending: Vec<(MetadataId, EntryId, Option<MetadataNode>)>,
    pending_callees: Vec<(EntryId, StringId)>,
    entries: FxHashMap<MetadataId, EntryId>,
    /// For each scope, the tree that its contents go under.
    parents: FxHashMap<MetadataId, Option<EntryId>>,
    files: FxHashMap<MetadataId, u32>,
    /// The size of each variable, in bits.
    sizes: FxHashMap<MetadataId, u32>,
    /// A direct-mapped cache, which keeps workers from contending for the pool over common names.
    recent_strings: Vec<Option<(MetadataId, StringId)>>,
    buffers: function::Buffers,
}

impl<'a> Describer<'a> {
    pub fn new(catalog: &'a Catalog<'a>) -> Self {
        Self {
            catalog,
            out: EntryWriter::new(&catalog.pools),
            pending: Vec::new(),
            pending_callees: Vec::new(),
            entries: FxHashMap::default(),
            parents: FxHashMap::default(),
            files: FxHashMap::default(),
            sizes: FxHashMap::default(),
            recent_strings: vec![None; RECENT_STRINGS],
            buffers: function::Buffers::default(),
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
                let entity = match field {
                    // This list holds pairs of a variable and an expression.
                    Field::Globals => catalog.read(MetadataValue::Node(id)).get(Field::Var).node(),
                    _ => Some(id),
                };
                if let Some(entity) = entity {
                    let entry = self.entry(entity);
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

    /// The id of a node's concrete tree. This does not claim the node, so it gets no abstract tree.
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

    /// The innermost scope that has an entry, starting with `id` itself. Lexical blocks count only
    /// if `takes_blocks`.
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

    /// Writes a string attribute, unless the string is empty.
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

    /// Writes a reference attribute, if `target` is a node.
    fn refer(&mut self, name: DwAt, target: MetadataValue) {
        if let Some(id) = target.node() {
            let entry = self.entry(id);
            self.out.reference(name, entry);
        }
    }

    /// Writes the file and line where a node is declared.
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

/// A node that states no tag is an unspecified type.
fn tag_of(node: &MetadataNode) -> dw::DwTag {
    Some(dw::DwTag(node.number(Field::Tag) as u16))
        .filter(|tag| tag.0 != 0)
        .unwrap_or(dw::DW_TAG_unspecified_type)
}
