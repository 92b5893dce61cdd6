//! Finds metadata nodes and strings by their numbers.
//!
//! The module's strings and nodes are numbered first. Those of a function follow, so their numbers
//! mean something only inside that function. A [`MetadataId`] must mean the same everywhere, so the
//! id of a function's own node is its number plus the function's offset in bytes.

use std::sync::PoisonError;

use rcc_ir::MetadataId;

use super::bits::Bits;
use super::codes::{block, metadata as code};
use super::coding::Coding;
use super::index::Index;
use super::record::{Record, bytes_of};
use super::stream::{Block, Extent};
use super::values::Entry;
use super::{FunctionBlock, Source, Tables, corrupt};
use crate::error::{Error, Result, error, within};
use crate::module::{Attachment, Properties, attach_to_symbol, verdicts};

/// One block of metadata. Its strings are numbered first.
#[derive(Default)]
pub struct Table {
    coding: Coding,
    /// The offset of each string, and of the end of the last.
    strings: Vec<u32>,
    /// The position of each record.
    nodes: Vec<usize>,
}

impl Table {
    fn of_function(tables: &Tables, extent: Extent) -> Result<Box<Self>> {
        let mut table = Self::scan(tables.enter(extent), |_| {})?;
        let mut known = tables
            .local_abbreviations
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        match known.get(&table.coding.abbreviations) {
            Some(same) => table.coding.abbreviations = same.clone(),
            None => _ = known.insert(table.coding.abbreviations.clone()),
        }
        Ok(Box::new(table))
    }

    /// Notes where each string and node of a block lies. All other records are passed to `other`.
    fn scan(mut block: Block, mut other: impl FnMut(&Record)) -> Result<Self> {
        let mut table = Self::default();
        let mut record = Record::default();
        let mut indexed_from = 0usize;
        loop {
            table
                .nodes
                .extend(std::iter::from_fn(|| block.skip_plain_record(defines_node)));
            if !block.next_record(&mut record)? {
                return Ok(Self {
                    coding: block.coding,
                    ..table
                });
            }
            match record.code {
                code if defines_node(code) => table.nodes.push(record.position),
                code::STRINGS => table.locate_strings(block.bits.bytes, &record)?,
                // An index follows the nodes and says where each lies, so they can be skipped.
                code::INDEX_OFFSET => {
                    indexed_from = block.bits.position;
                    let distance = (record.get(0) | record.get(1) << 32) as usize;
                    block.bits.position =
                        indexed_from.saturating_add(distance).min(block.coding.end);
                }
                code::INDEX => table.nodes.extend(record.operands.iter().map(|&distance| {
                    indexed_from = indexed_from.saturating_add(distance as usize);
                    indexed_from
                })),
                _ => other(&record),
            }
        }
    }

    /// Finds the strings in a record's blob, which holds all their lengths and then all their
    /// bytes.
    fn locate_strings(&mut self, bytes: &[u8], record: &Record) -> Result {
        let count = record.get(0);
        let lengths_size = record.get(1);
        let blob = &record.blob;
        let invalid = || corrupt(record.offset(), "the strings of the metadata are invalid");
        if self.len() != 0 || lengths_size > blob.len() as u64 || count > lengths_size * 2 {
            return Err(invalid());
        }
        let mut lengths = Bits {
            bytes,
            position: blob.start * 8,
        };
        let mut end = blob.start as u64 + lengths_size;
        self.strings.reserve_exact(1 + count as usize);
        self.strings.push(end as u32);
        self.strings.extend((0..count).map(|_| {
            end = end.saturating_add(lengths.variable(6));
            end as u32
        }));
        if end > blob.end as u64 {
            Err(invalid())
        } else {
            Ok(())
        }
    }

    #[inline]
    fn string_count(&self) -> usize {
        self.strings.len().saturating_sub(1)
    }

    #[inline]
    fn len(&self) -> usize {
        self.string_count() + self.nodes.len()
    }
}

fn defines_node(record_code: u32) -> bool {
    use code::{GLOBAL_ATTACHMENTS, INDEX, INDEX_OFFSET, KIND, NAME, NAMED_LIST, STRINGS};
    !matches!(
        record_code,
        STRINGS | INDEX_OFFSET | INDEX | NAME | NAMED_LIST | KIND | GLOBAL_ATTACHMENTS
    )
}

pub enum Place<'s> {
    /// The offset of a string, and its bytes.
    String(usize, &'s [u8]),
    Record(&'s Coding, usize),
}

/// The metadata that the records of the module, or of one function, can name.
#[derive(Clone, Copy)]
pub struct View<'s> {
    pub source: &'s Source<'s>,
    pub function: Option<&'s FunctionBlock>,
}

impl<'s> View<'s> {
    /// Returns the view in which `id` can be named, and its number there.
    pub fn of(source: &'s Source, id: MetadataId) -> (Self, u64) {
        let beyond = (id.0 as usize).checked_sub(source.tables.metadata.len());
        let function = beyond.and_then(|offset| source.tables.function_at(offset));
        (
            Self { source, function },
            u64::from(id.0) - function.map_or(0, |function| function.offset() as u64),
        )
    }

    #[inline]
    pub fn id(&self, number: u64, offset: usize) -> Result<MetadataId> {
        let id = match (
            number.checked_sub(self.source.tables.metadata.len() as u64),
            self.function,
        ) {
            (None, _) => Some(number),
            (Some(local), Some(function))
                if local < (function.extent.end - function.extent.start) as u64 / 8 =>
            {
                Some(number + function.offset() as u64)
            }
            _ => None,
        };
        id.and_then(|id| id.try_into().ok())
            .map(MetadataId)
            .ok_or_else(|| undefined(offset))
    }

    /// Returns the table that holds a string or node, and its position there.
    #[inline(always)]
    fn find(&self, number: u64, offset: usize) -> Result<(&'s Table, usize)> {
        let tables = &self.source.tables;
        let (table, index) = match (
            (number as usize).checked_sub(tables.metadata.len()),
            self.function,
        ) {
            (None, _) => return Ok((&tables.metadata, number as usize)),
            (
                Some(local),
                Some(FunctionBlock {
                    metadata,
                    metadata_extent: Some(extent),
                    ..
                }),
            ) => {
                let table = metadata.get_or_init(|| Table::of_function(tables, *extent));
                (&**table.as_ref().map_err(Clone::clone)?, local)
            }
            _ => return Err(undefined(offset)),
        };
        if index < table.len() {
            Ok((table, index))
        } else {
            Err(undefined(offset))
        }
    }

    #[inline(always)]
    pub fn is_string(&self, number: u64, offset: usize) -> Result<bool> {
        self.find(number, offset)
            .map(|(table, index)| index < table.string_count())
    }

    #[inline]
    pub fn place(&self, number: u64, offset: usize) -> Result<Place<'s>> {
        let tables = &self.source.tables;
        let (table, index) = self.find(number, offset)?;
        if let Some(&[start, end, ..]) = table.strings.get(index..) {
            return Ok(Place::String(
                start as usize,
                &tables.bytes[start as usize..end as usize],
            ));
        }
        Ok(Place::Record(
            &table.coding,
            table.nodes[index - table.string_count()],
        ))
    }

    pub fn record(&self, number: u64, offset: usize, record: &mut Record) -> Result {
        match self.place(number, offset)? {
            Place::Record(coding, position) => {
                coding.record_at(self.source.tables.bytes, position, record)
            }
            Place::String(..) => Err(corrupt(
                offset,
                "a string stands where a metadata node must",
            )),
        }
    }
}

#[cold]
fn undefined(offset: usize) -> Box<Error> {
    corrupt(offset, "a metadata node is never defined")
}

impl<'a> Source<'a> {
    pub(super) fn read_metadata(&mut self, index: &Index<'a>) -> Result {
        if let Some(block) = index.block(block::METADATA_KINDS)? {
            self.read_attachment_kinds(block)?;
        }
        let Some(block) = index.block(block::METADATA)? else {
            return Ok(());
        };
        let offset = block.bits.offset();
        let mut name = Vec::new();
        let mut lists = Vec::new();
        let mut attachments = Vec::new();
        self.tables.metadata =
            Table::scan(block, |record| match (record.code, &record.operands[..]) {
                (code::NAME, operands) => name = bytes_of(operands),
                (code::NAMED_LIST, operands) => {
                    lists.push((std::mem::take(&mut name), operands.to_vec()))
                }
                (code::GLOBAL_ATTACHMENTS, [global, pairs @ ..]) => {
                    attachments.extend(
                        pairs
                            .as_chunks()
                            .0
                            .iter()
                            .map(|&[kind, number]| (*global, kind, number)),
                    );
                }
                _ => {}
            })?;
        for (global, kind, number) in attachments {
            self.attach_to_global(
                global,
                kind,
                View {
                    source: self,
                    function: None,
                }
                .id(number, offset)?,
                offset,
            )?;
        }
        let view = View {
            source: self,
            function: None,
        };
        let lists = lists.iter().map(|(name, numbers)| {
            (&name[..], offset, || {
                numbers
                    .iter()
                    .map(|&number| view.id(number, offset))
                    .collect()
            })
        });
        Properties::read(self, lists, self.tables.unknown)?.apply(&mut self.declarations)
    }

    /// Reads the names of the kinds of attachment. A file lists kinds that it never uses, so an
    /// unsupported one is an error only where it is used.
    fn read_attachment_kinds(&mut self, mut block: Block) -> Result {
        let mut record = Record::default();
        while block.next_record(&mut record)? {
            let number = record.take()?;
            let name = bytes_of(record.rest());
            if let Some(kind) = verdicts::attachment(&name)
                .accept("metadata", &name, self.tables.unknown)
                .transpose()
            {
                self.tables.attachment_kinds.insert(number, kind);
            }
        }
        Ok(())
    }

    fn attach_to_global(
        &mut self,
        global: u64,
        kind: u64,
        node: MetadataId,
        offset: usize,
    ) -> Result {
        let Entry::Symbol(id) = self.tables.entry(&[], global) else {
            return Ok(());
        };
        let module = &mut self.declarations.module;
        match self
            .tables
            .attachment(kind, offset)
            .map_err(|error| within(&module.symbols[id].name, error))?
        {
            Some(Attachment::Debug) if module.symbols[id].kind == rcc_ir::SymbolKind::Variable => {
                module.debug.variables.push((id, node));
            }
            Some(attachment) => {
                let mut symbol = std::mem::take(&mut module.symbols[id]);
                attach_to_symbol(&mut symbol, self, attachment, node)?;
                self.declarations.module.symbols[id] = symbol;
            }
            None => {}
        }
        Ok(())
    }
}

impl Tables<'_> {
    /// Returns `None` if this kind of attachment can be ignored.
    #[inline]
    pub(super) fn attachment(&self, kind: u64, offset: usize) -> Result<Option<Attachment>> {
        match self.attachment_kinds.get(&kind) {
            Some(Ok(attachment)) => Ok(Some(*attachment)),
            Some(Err(why)) => Err(error(offset, why)),
            None => Ok(None),
        }
    }
}
