//! Named metadata: the module's flags, its producers and its compile units.

use super::{Cursor, Name, Source};
use crate::error::{Result, error};

impl Source<'_> {
    pub(super) fn read_named_metadata(&mut self, lists: &[(Name, usize)]) -> Result {
        let mut units = Vec::new();
        for (name, offset) in lists {
            if !matches!(name.text(), b"llvm.module.flags" | b"llvm.ident" | b"llvm.dbg.cu") {
                continue;
            }
            self.tables.cursor(*offset).tuple(|item| {
                let node = self.tables.cursor(item.metadata(&self.tables)?);
                match name.text() {
                    b"llvm.module.flags" => return self.read_flag(node),
                    b"llvm.ident" => return self.read_producer(node),
                    _ => units.push(node.position),
                }
                Ok(())
            })?;
        }
        if self.declarations.has_debug_version { self.read_units(&units) } else { Ok(()) }
    }

    fn read_producer(&mut self, node: Cursor) -> Result {
        node.tuple(|item| {
            item.expect(b'!')?;
            let producer = item.string()?.into();
            if !self.declarations.module.producers.contains(&producer) {
                self.declarations.module.producers.push(producer);
            }
            Ok(())
        })
    }

    fn read_flag(&mut self, mut node: Cursor) -> Result {
        node.open_tuple()?;
        node.skip_list_item(b'}')?;
        node.expect(b',')?;
        let start = node.position;
        node.expect(b'!')?;
        let name = node.text()?;
        node.expect(b',')?;
        node.word();
        let number = node.small_number(0).map(|(value, _)| value).or(node.is_at_word("false").then_some(0));
        let text = if node.eat(b'!') && node.peek() == b'"' { node.string()? } else { Default::default() };
        self.declarations.set_flag(&name, number, &text).map_err(|why| error(start, why))
    }
}
