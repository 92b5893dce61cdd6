//! Finds metadata nodes. The id of a node is the offset of its text, so one that is written in
//! place has an id too.

use std::sync::OnceLock;

use rcc_ir::{MetadataId, MetadataName};
use rustc_hash::FxHashMap;

use super::index::{Index, NodeEntity};
use super::{Cursor, Tables};
use crate::error::{Result, error, fail};
use crate::module::{Attachment, verdicts};

/// Where each numbered node lies. Offset 0 stands for none.
#[derive(Default)]
pub struct Offsets {
    dense: Vec<u32>,
    /// The nodes whose numbers are not below the count of nodes. LLVM leaves few gaps.
    sparse: FxHashMap<u32, u32>,
    /// The number of the node at each offset. This table and the next are built only for machine
    /// IR.
    numbers: OnceLock<FxHashMap<u32, u32>>,
    line_starts: OnceLock<Vec<u32>>,
}

impl Offsets {
    pub fn of(chunks: &[Index]) -> Result<Self> {
        let count = chunks.iter().map(|chunk| chunk.nodes.len()).sum();
        let mut offsets = Self {
            dense: vec![0; count],
            ..Self::default()
        };
        let mut nodes = chunks.iter().flat_map(|chunk| &chunk.nodes);
        nodes.try_for_each(|&node| offsets.define(node))?;
        Ok(offsets)
    }

    fn define(
        &mut self,
        NodeEntity {
            number,
            start,
            value,
        }: NodeEntity,
    ) -> Result {
        let earlier = match self.dense.get_mut(number as usize) {
            Some(offset) => std::mem::replace(offset, value),
            None => self.sparse.insert(number, value).unwrap_or(0),
        };
        if earlier != 0 {
            fail!(start as usize, "!{number} is defined twice");
        }
        Ok(())
    }

    #[inline]
    pub fn id(&self, number: u32) -> Option<MetadataId> {
        let offset = (self.dense.get(number as usize)).or_else(|| self.sparse.get(&number));
        offset.copied().filter(|&it| it != 0).map(MetadataId)
    }

    pub fn name_of(&self, id: MetadataId, source: &[u8]) -> MetadataName {
        let numbers = self.numbers.get_or_init(|| {
            let dense = self.dense.iter().copied().zip(0..);
            let sparse = (self.sparse.iter()).map(|(&number, &offset)| (offset, number));
            dense.chain(sparse).collect()
        });
        if let Some(&number) = numbers.get(&id.0) {
            return MetadataName::Number(number);
        }
        let starts = self.line_starts(source);
        let line = starts.partition_point(|&start| start <= id.0);
        let column = id.0 - starts[line - 1] + 1;
        MetadataName::Local(line as u32, column)
    }

    pub fn named(&self, name: MetadataName, source: &[u8]) -> Option<MetadataId> {
        let offset = match name {
            MetadataName::Number(number) => return self.id(number),
            MetadataName::Local(line, column) => {
                let line_start = *self
                    .line_starts(source)
                    .get(line.checked_sub(1)? as usize)?;
                line_start as usize + column.checked_sub(1)? as usize
            }
        };
        (offset < source.len()).then_some(MetadataId(offset as u32))
    }

    fn line_starts(&self, source: &[u8]) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let later = memchr::memchr_iter(b'\n', source).map(|end| end as u32 + 1);
            std::iter::once(0).chain(later).collect()
        })
    }
}

impl<'a> Cursor<'a> {
    /// Skips a node, a string or a reference.
    #[inline]
    pub fn skip_metadata(&mut self) -> Result {
        if self.numbered(b'!').is_some() {
            return Ok(());
        }
        self.eat_word("distinct");
        self.expect(b'!')?;
        if matches!(self.peek(), b'{' | b'"') {
            return self.skip_item();
        }
        self.word();
        self.skip_parentheses()
    }

    /// Parses an attachment, starting after its `!`. Returns `None` if it can be ignored.
    #[inline]
    pub(super) fn attachment(
        &mut self,
        tables: &Tables,
    ) -> Result<Option<(Attachment, MetadataId)>> {
        self.wanted_attachment(tables, false)
    }

    /// The same on an instruction, where hints may count.
    pub(super) fn wanted_attachment(
        &mut self,
        tables: &Tables,
        keeps_hints: bool,
    ) -> Result<Option<(Attachment, MetadataId)>> {
        let start = self.position;
        let name = self.word();
        match verdicts::attachment(name)
            .accept("metadata", name, tables.unknown)
            .map_err(|why| error(start, why))?
            .filter(|it| it.is_wanted(keeps_hints))
        {
            Some(attachment) => Ok(Some((attachment, self.metadata(tables)?))),
            None => self.skip_metadata().map(|()| None),
        }
    }

    /// Takes a node or a reference to one.
    #[inline(always)]
    pub(super) fn metadata(&mut self, tables: &Tables) -> Result<MetadataId> {
        let start = self.position;
        match self.numbered(b'!') {
            Some(number) if let Some(id) = tables.metadata.id(number) => Ok(id),
            Some(number) => fail!(start, "!{number} is never defined"),
            None => self.skip_metadata().map(|()| MetadataId(start as u32)),
        }
    }
}

impl<'a> Tables<'a> {
    #[inline]
    pub fn cursor(&self, position: usize) -> Cursor<'a> {
        Cursor {
            source: self.source,
            position,
        }
    }
}
