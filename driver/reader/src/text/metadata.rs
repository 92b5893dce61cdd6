//! References to metadata. A node is known by the offset of its text, so one that is written in
//! place has an id too.

use rcc_ir::MetadataId;
use rustc_hash::FxHashMap;

use super::{Cursor, Tables};
use crate::build::Attachment;
use crate::error::{Result, error, fail};
use crate::module::verdicts;

/// Where each numbered node lies. Offset 0 stands for none.
#[derive(Default)]
pub struct Offsets {
    dense: Vec<u32>,
    /// Numbers too large for the size of the source to justify a table.
    sparse: FxHashMap<u32, u32>,
}

impl Offsets {
    pub fn define(&mut self, number: u32, offset: usize, name_offset: usize) -> Result {
        let index = number as usize;
        if self.get(number).is_some() {
            fail!(name_offset, "!{number} is defined twice");
        }
        if index > offset {
            self.sparse.insert(number, offset as u32);
        } else if index < self.dense.len() {
            self.dense[index] = offset as u32;
        } else {
            self.dense.resize(index, 0);
            self.dense.push(offset as u32);
        }
        Ok(())
    }

    #[inline]
    fn get(&self, number: u32) -> Option<usize> {
        let dense = self
            .dense
            .get(number as usize)
            .filter(|&&offset| offset != 0);
        dense
            .or_else(|| self.sparse.get(&number))
            .map(|&offset| offset as usize)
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

    /// Takes an attachment, from after its `!`. Gives nothing if that is harmless.
    #[inline]
    pub(super) fn attachment(
        &mut self,
        tables: &Tables,
    ) -> Result<Option<(Attachment, MetadataId)>> {
        let start = self.position;
        let name = self.word();
        match verdicts::attachment(name)
            .accept("metadata", name, tables.unknown)
            .map_err(|why| error(start, why))?
        {
            Some(attachment) => Ok(Some((attachment, self.metadata(tables)?))),
            None => self.skip_metadata().map(|()| None),
        }
    }

    /// Takes a node or a reference to one.
    #[inline(always)]
    pub(super) fn metadata(&mut self, tables: &Tables) -> Result<MetadataId> {
        let start = self.position;
        let offset = match self.numbered(b'!') {
            Some(number) if let Some(offset) = tables.metadata.get(number) => offset,
            Some(number) => fail!(start, "!{number} is never defined"),
            None => self.skip_metadata().map(|()| start)?,
        };
        Ok(MetadataId(offset as u32))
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
