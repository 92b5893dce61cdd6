//! The first pass over a module. It finds where each top-level entity lies, without reading it.

use super::skip::occurrences;
use super::{Cursor, Name};
use crate::error::{Result, fail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobalKind {
    Declaration,
    Definition,
    /// A variable, alias or ifunc.
    Other,
}

pub struct GlobalEntity<'a> {
    pub kind: GlobalKind,
    pub name: Name<'a>,
    pub start: usize,
    pub end: usize,
}

/// The definition of a numbered node of metadata.
#[derive(Clone, Copy)]
pub struct NodeEntity {
    pub number: u32,
    pub start: u32,
    /// The offset of the text after the `=`.
    pub value: u32,
}

/// Where the entities lie. Each plain `usize` is the offset of the text after an `=`.
#[derive(Default)]
pub struct Index<'a> {
    pub source_name: Option<usize>,
    pub triple: Option<usize>,
    pub layout: Option<usize>,
    pub assembly: String,
    pub types: Vec<(Name<'a>, usize)>,
    pub comdats: Vec<(Name<'a>, usize)>,
    pub globals: Vec<GlobalEntity<'a>>,
    pub groups: Vec<(u32, usize)>,
    pub named_metadata: Vec<(Name<'a>, usize)>,
    pub nodes: Vec<NodeEntity>,
    /// The offset of each `blockaddress`.
    pub block_addresses: Vec<usize>,
}

impl<'a> Index<'a> {
    pub fn scan(source: &'a [u8], start: usize) -> Result<Self> {
        // This search is the quickest way to bring the text into the cache, so it goes first.
        let mut index = Self {
            block_addresses: occurrences(source, start, "blockaddress").collect(),
            ..Self::default()
        };
        let mut cursor = Cursor::new(source, start);
        while !cursor.is_at_end() {
            index.entity(&mut cursor)?;
        }
        Ok(index)
    }

    /// Adds what follows in the source, except for its numbered nodes.
    pub fn append(&mut self, later: Self) {
        self.source_name = later.source_name.or(self.source_name);
        self.triple = later.triple.or(self.triple);
        self.layout = later.layout.or(self.layout);
        self.assembly += &later.assembly;
        self.types.extend(later.types);
        self.comdats.extend(later.comdats);
        self.globals.extend(later.globals);
        self.groups.extend(later.groups);
        self.named_metadata.extend(later.named_metadata);
        self.block_addresses.extend(later.block_addresses);
    }

    fn entity(&mut self, cursor: &mut Cursor<'a>) -> Result {
        let start = cursor.position;
        let sigil = cursor.peek();
        if !matches!(sigil, b'!' | b'%' | b'$' | b'@' | b'^') {
            return self.keyword_entity(cursor);
        }
        let name = cursor.name(sigil)?;
        cursor.expect(b'=')?;
        let value = cursor.position;
        if sigil == b'!' {
            skip_metadata(cursor)?
        } else {
            // An entry of a summary may start with `module:`.
            if sigil == b'^' {
                cursor.word();
            }
            skip_to_entity(cursor)?
        }
        match (sigil, name) {
            (b'!', Name::Number(number)) => self.nodes.push(NodeEntity {
                number,
                start: start as u32,
                value: value as u32,
            }),
            (b'!', name) => self.named_metadata.push((name, value)),
            (b'%', name) => self.types.push((name, value)),
            (b'$', name) => self.comdats.push((name, value)),
            (b'@', name) => self.globals.push(GlobalEntity {
                kind: GlobalKind::Other,
                name,
                start,
                end: cursor.position,
            }),
            _ => {}
        }
        Ok(())
    }

    fn keyword_entity(&mut self, cursor: &mut Cursor<'a>) -> Result {
        let first = *cursor;
        let setting = match cursor.word() {
            b"define" => return self.function(cursor, GlobalKind::Definition, first.position),
            b"declare" => return self.function(cursor, GlobalKind::Declaration, first.position),
            b"attributes" => {
                let Some(number) = cursor.numbered(b'#') else {
                    return Err(cursor.expected("a group such as `#0`"));
                };
                cursor.expect(b'=')?;
                self.groups.push((number, cursor.position));
                return cursor.skip_item();
            }
            b"module" => {
                cursor.expect_word("asm")?;
                let line = cursor.assembly_text()?;
                if !line.is_empty() {
                    self.assembly.extend([&line, "\n"]);
                }
                return Ok(());
            }
            b"uselistorder" | b"uselistorder_bb" => return skip_to_entity(cursor),
            b"source_filename" => &mut self.source_name,
            b"target" if cursor.eat_word("triple") => &mut self.triple,
            b"target" if cursor.eat_word("datalayout") => &mut self.layout,
            b"target" => return Err(cursor.expected("`triple` or `datalayout`")),
            word if looks_like_c(word, first.rest()) => {
                fail!(
                    first.position,
                    "this looks like C source, not LLVM IR; compile it with `clang -S -emit-llvm` first"
                );
            }
            _ => return Err(first.expected("a top-level entity of LLVM IR")),
        };
        cursor.expect(b'=')?;
        *setting = Some(cursor.position);
        cursor.raw_string().map(drop)
    }

    fn function(&mut self, cursor: &mut Cursor<'a>, kind: GlobalKind, start: usize) -> Result {
        while cursor.peek() != b'@' {
            if cursor.is_at_end() || cursor.is_at_word("define") || cursor.is_at_word("declare") {
                fail!(start, "this function has no name that starts with `@`");
            }
            cursor.skip_item()?;
        }
        let name = cursor.name(b'@')?;
        cursor.skip_parentheses()?;
        if kind == GlobalKind::Declaration {
            skip_to_entity(cursor)?;
        } else {
            while cursor.peek() != b'{' {
                match cursor.peek_word() {
                    // Skip the keyword, the type and the value, since the last two may be in
                    // braces.
                    b"prefix" | b"prologue" => (0..3).try_for_each(|_| cursor.skip_item())?,
                    _ if starts_entity(cursor) => return Err(cursor.expected("a function body")),
                    _ if cursor.rest().starts_with(b"!{") => cursor.skip_metadata()?,
                    _ => cursor.skip_item()?,
                }
            }
            cursor.skip_item()?;
        }
        self.globals.push(GlobalEntity {
            kind,
            name,
            start,
            end: cursor.position,
        });
        Ok(())
    }
}

/// Finds the triple without reading the module. The answer may be wrong.
pub fn guess_triple(source: &[u8]) -> Option<String> {
    let start = memchr::memmem::find(source, b"target triple")?;
    String::from_utf8(source[start..].split(|&byte| byte == b'"').nth(1)?.to_vec()).ok()
}

fn looks_like_c(word: &[u8], rest: &[u8]) -> bool {
    const KEYWORDS: &str = "int void char short long float double signed unsigned const static extern inline typedef \
        struct union enum class namespace template using";
    let is_directive = |name: &&str| {
        rest.starts_with(b"#") && rest[1..].trim_ascii_start().starts_with(name.as_bytes())
    };
    KEYWORDS
        .split(' ')
        .any(|keyword| keyword.as_bytes() == word)
        || ["include", "define", "if", "pragma"]
            .iter()
            .any(is_directive)
        || rest.starts_with(b"//")
}

pub fn starts_entity(cursor: &Cursor) -> bool {
    match cursor.peek() {
        b'!' | b'%' | b'$' | b'@' | b'^' => {
            let mut ahead = *cursor;
            ahead.skip_token().is_ok() && ahead.peek() == b'='
        }
        b'd' | b'a' | b'm' | b's' | b't' | b'u' => match cursor.peek_word() {
            b"define" | b"declare" | b"attributes" | b"module" | b"source_filename" => true,
            b"uselistorder" | b"uselistorder_bb" => true,
            word => word == b"target" && cursor.peek_at(word.len()) != b'(',
        },
        _ => cursor.is_at_end(),
    }
}

fn skip_to_entity(cursor: &mut Cursor) -> Result {
    while !starts_entity(cursor) {
        cursor.skip_item()?;
    }
    Ok(())
}

/// Skips the definition of a metadata node. Most of a module with debug information is such nodes,
/// one to a line, so there is a fast path. It skips the whole line if that has no `=` or `@`, by
/// which another entity would show, and the next line starts another node.
fn skip_metadata(cursor: &mut Cursor) -> Result {
    let rest = cursor.rest();
    if let Some(length) = memchr::memchr3(b'\n', b'=', b'@', rest)
        && let [b')' | b'}', b'\n', b'!', ..] = rest[length.saturating_sub(1)..]
        && let Some((_, digits)) = cursor.small_number(length + 2)
        && rest[length + 2 + digits..].starts_with(b" = ")
    {
        cursor.position += length + 1;
        return Ok(());
    }
    cursor.skip_metadata()
}
