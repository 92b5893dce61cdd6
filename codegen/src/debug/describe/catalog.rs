//! The state that the workers share while they describe a module, and its access to metadata.

use super::entities;
use crate::Options;
use crate::target::ObjectFormat;
use rcc_ir::{
    Field, Index, InputError, MetadataId, MetadataNode, MetadataSource, MetadataValue, Module,
    NameTable, UnitId,
};
use rcc_objwriter::dwarf::{self, Batch, File, Format, Interner, NameIndex, Pools, StringId, Unit};
use rcc_objwriter::{Crew, Object};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::sync::{Mutex, OnceLock, PoisonError};

/// Bounds the walks along chains of scopes and of types, which could be cycles.
pub const MAX_CHAIN: usize = 1 << 10;

/// What a tree describes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Entity {
    Node(MetadataId),
    /// A function of which only the symbol's name is known.
    Callee(StringId),
}

/// The state that all workers share.
pub struct Catalog<'a> {
    pub(super) module: &'a Module,
    pub(super) metadata: &'a dyn MetadataSource,
    split_name: Option<&'a [u8]>,
    pub(super) pools: Pools,
    /// Numbers the entities, and notes for each whether a worker has claimed it.
    pub(super) entities: Interner<Entity, bool>,
    /// The storage of each `GlobalVariable` node. It is found when first needed.
    pub(super) storage: OnceLock<FxHashMap<MetadataId, Vec<entities::Storage>>>,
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
        // Line tables alone gain nothing from a split.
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

        Self {
            module,
            metadata,
            split_name,
            pools,
            entities: Interner::default(),
            storage: OnceLock::new(),
            faults: Mutex::default(),
        }
    }

    /// The errors that were found in the metadata. They do not depend on which worker described
    /// what.
    pub fn take_faults(&self) -> Vec<InputError> {
        std::mem::take(&mut self.faults.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Adds all debug sections to the object. `batches` must be in source order.
    pub(crate) fn add_sections(&mut self, object: &mut Object, batches: &[&Batch], crew: Crew) {
        let debug = &self.module.debug;
        let files = debug.files.all();
        let files = files.iter().map(|file| File {
            directory: &file.directory,
            name: &file.name,
            md5: file.md5,
            source: &file.source,
        });
        let split_name = self.split_name.unwrap_or_default();
        let unit_count = if self.split_name.is_some() {
            1
        } else {
            debug.units.len()
        };
        let units = debug.units.raw.iter().take(unit_count).map(|unit| Unit {
            file: unit.file.0,
            producer: &unit.producer,
            language: unit.language,
            split_name,
        });
        let files: Vec<_> = files.collect();
        let units: Vec<_> = units.collect();
        dwarf::add_sections(object, &mut self.pools, &files, &units, batches, crew);
    }

    /// Split units cannot refer to each other, so split DWARF merges all units into one.
    pub(super) fn unit_number(&self, unit: UnitId) -> u32 {
        if self.split_name.is_some() {
            0
        } else {
            unit.index() as u32
        }
    }

    /// Records an error, and goes on with an empty result.
    pub(super) fn checked<T: Default>(&self, result: Result<T, Box<InputError>>) -> T {
        result.unwrap_or_else(|fault| {
            self.faults
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(*fault);
            T::default()
        })
    }

    /// Reads a node. Any other value gives an empty tuple.
    pub(super) fn read(&self, value: MetadataValue) -> MetadataNode {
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

    /// The string in a field, or an empty one if the field holds something else.
    pub(super) fn text(&self, node: &MetadataNode, field: Field) -> Cow<'a, [u8]> {
        self.checked(self.metadata.text(node.get(field)))
    }

    /// The nodes in a field that is a list.
    pub(super) fn list(
        &self,
        node: &MetadataNode,
        field: Field,
    ) -> impl Iterator<Item = MetadataId> + use<> {
        self.read(node.get(field))
            .fields
            .into_iter()
            .filter_map(|(_, item)| item.node())
    }
}
