//! Defines the module's named types, in an order in which each follows those that it contains.

use rustc_hash::FxHashMap;

use super::{Cursor, Name, Source};
use crate::error::{Result, error, fail};
use crate::module::Shape;

impl<'a> Source<'a> {
    /// Defines each type after those that it mentions.
    pub(super) fn define_types(&mut self, types: &[(Name<'a>, usize)]) -> Result {
        let mut waiting = FxHashMap::default();
        for (name, offset) in types {
            if waiting.insert(name, *offset).is_some() {
                fail!(*offset, "type %{name} is defined twice");
            }
        }
        let mut stack: Vec<_> = types
            .iter()
            .rev()
            .map(|(name, _)| (name.clone(), None))
            .collect();
        while let Some((name, ready_at)) = stack.pop() {
            if let Some(offset) = ready_at {
                self.define_type(name, offset)?;
            } else if let Some(offset) = waiting.remove(&name) {
                let mut cursor = self.tables.cursor(offset);
                cursor.expect_word("type")?;
                stack.push((name, Some(cursor.position)));
                stack.extend(
                    mentioned_types(cursor)?
                        .into_iter()
                        .map(|name| (name, None)),
                );
            }
        }
        Ok(())
    }

    fn define_type(&mut self, name: Name<'a>, offset: usize) -> Result {
        let mut parser = self.module_parser(offset);
        let ty = if parser.eat_word("opaque") {
            parser
                .types
                .intern(Shape::Opaque)
                .map_err(|why| error(offset, why))?
        } else {
            parser.ty()?
        };
        self.tables.named_types.insert(name, ty);
        Ok(())
    }
}

/// The named types that a type holds, and does not merely point to.
fn mentioned_types(mut cursor: Cursor<'_>) -> Result<Vec<Name<'_>>> {
    let mut end = cursor;
    let mut names = Vec::new();
    end.skip_item()?;
    while cursor.position < end.position {
        match cursor.peek() {
            b'%' => {
                names.extend(Some(cursor.name(b'%')?).filter(|_| !cursor.is_at_pointer_suffix()))
            }
            b'(' => cursor.skip_parentheses()?,
            _ => cursor.skip_token()?,
        }
    }
    Ok(names)
}
