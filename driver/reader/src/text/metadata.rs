//! Metadata nodes. A node is known by the offset of its text, and parsed only when something needs it.

use rustc_hash::FxHashMap;

use super::{Cursor, Tables};
use crate::error::{Result, fail};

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
        let dense = self.dense.get(number as usize).filter(|&&offset| offset != 0);
        dense.or_else(|| self.sparse.get(&number)).map(|&offset| offset as usize)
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

    /// Takes a node or a reference to one, and gives the offset of the node's `!`.
    #[inline]
    pub(super) fn metadata(&mut self, tables: &Tables) -> Result<usize> {
        let start = self.position;
        let mut node = *self;
        match self.numbered(b'!') {
            Some(number) if let Some(offset) = tables.metadata.get(number) => node.position = offset,
            Some(number) => fail!(start, "!{number} is never defined"),
            None => self.skip_metadata()?,
        }
        node.eat_word("distinct");
        Ok(node.position)
    }

    /// Enters a node of the form `!{...}`.
    pub fn open_tuple(&mut self) -> Result {
        self.expect(b'!')?;
        self.expect(b'{')
    }

    /// Calls `item` at each item of the tuple that starts here. What `item` leaves of it is skipped.
    pub fn tuple(mut self, mut item: impl FnMut(&mut Self) -> Result) -> Result {
        self.open_tuple()?;
        let mut is_first = true;
        while self.has_item(b'}', std::mem::take(&mut is_first))? {
            item(&mut self)?;
            self.skip_list_item(b'}')?;
        }
        Ok(())
    }

    /// Calls `field` at each value of a node such as `!DIFile(name: value)`. What it leaves of the value is skipped.
    #[inline]
    pub fn fields(mut self, mut field: impl FnMut(&[u8], &mut Self) -> Result) -> Result {
        self.expect(b'!')?;
        self.word();
        self.expect(b'(')?;
        let mut is_first = true;
        while self.has_item(b')', std::mem::take(&mut is_first))? {
            let name = self.word();
            self.expect(b':')?;
            field(name, &mut self)?;
            self.skip_list_item(b')')?;
        }
        Ok(())
    }

    /// Appends the weights of a `!prof` node, if it has branch weights.
    pub fn branch_weights(self, weights: &mut Vec<u32>) -> Result {
        let mut has_weights = false;
        self.tuple(|item| {
            has_weights |= item.rest().starts_with(b"!\"branch_weights\"");
            if has_weights && (item.eat_word("i32") || item.eat_word("i64")) {
                let is_negative = item.eat(b'-');
                let magnitude = item.unsigned()?.min(u32::MAX.into()) as u32;
                weights.push(if is_negative { magnitude.wrapping_neg() } else { magnitude });
            }
            Ok(())
        })
    }
}

impl<'a> Tables<'a> {
    #[inline]
    pub fn cursor(&self, position: usize) -> Cursor<'a> {
        Cursor { source: self.source, position }
    }
}
