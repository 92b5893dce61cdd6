//! Debug information. Files and units are numbered once for the module; everything else is read by the function
//! that mentions it. Chains of scopes and of inlined calls are followed in loops, with a limit that catches cycles.

use std::sync::Arc;

use rcc_ir::{
    CompileUnit, FileId, FunctionDebug, Location, Scope, ScopeId, SourceFile, SourceLocation, Subprogram, UnitId,
};
use rustc_hash::FxHashMap;

use super::cursor::hex_digit;
use super::skip::occurrences;
use super::{Cursor, Source};
use crate::error::{Result, fail};

const MAX_CHAIN: usize = 1 << 16;

/// The DWARF codes of languages; any other is taken for C.
#[rustfmt::skip]
const LANGUAGES: &[(&str, u16)] = &[
    ("C89", 0x01), ("C", 0x02), ("C99", 0x0c), ("C11", 0x1d), ("C17", 0x2c), ("C_plus_plus", 0x04),
    ("C_plus_plus_03", 0x19), ("C_plus_plus_11", 0x1a), ("C_plus_plus_14", 0x21), ("C_plus_plus_17", 0x2a),
    ("C_plus_plus_20", 0x2b), ("ObjC", 0x10), ("D", 0x13), ("Go", 0x16), ("Haskell", 0x18), ("Rust", 0x1c),
    ("Swift", 0x1e), ("Julia", 0x1f), ("Zig", 0x27), ("Fortran90", 0x08), ("Fortran95", 0x0e),
];
const LANGUAGE_C: u16 = 0x02;

/// Both are keyed by the offset of a node.
#[derive(Default)]
pub struct Tables {
    files: FxHashMap<usize, FileId>,
    units: FxHashMap<usize, UnitId>,
}

impl Source<'_> {
    pub(super) fn read_units(&mut self, units: &[usize]) -> Result {
        if units.is_empty() {
            return Ok(());
        }
        let mut known = FxHashMap::default();
        for node in occurrences(self.tables.source, "!DIFile") {
            let file = source_file(node)?;
            let key = (file.directory.clone(), file.name.clone(), file.md5);
            let id = *known.entry(key).or_insert_with(|| self.declarations.module.debug.files.push(file));
            self.tables.debug.files.insert(node.position, id);
        }
        if self.declarations.module.debug.files.is_empty() {
            fail!(units[0], "a compile unit needs a file");
        }
        units.iter().try_for_each(|&offset| self.read_unit(offset))
    }

    fn read_unit(&mut self, offset: usize) -> Result {
        let (mut unit, mut is_emitted) = (CompileUnit { language: LANGUAGE_C, ..CompileUnit::default() }, false);
        self.tables.cursor(offset).fields(|name, value| {
            match name {
                b"file" => unit.file = file(&self.tables, value)?.unwrap_or_default(),
                b"producer" => unit.producer = value.string()?.into(),
                b"emissionKind" => is_emitted = !matches!(value.word(), b"NoDebug" | b"0"),
                b"language" => unit.language = language(value),
                _ => {}
            }
            Ok(())
        })?;
        if is_emitted {
            self.tables.debug.units.insert(offset, self.declarations.module.debug.units.push(unit));
        }
        Ok(())
    }
}

fn language(value: &Cursor) -> u16 {
    let name = value.peek_word().strip_prefix(b"DW_LANG_");
    let named = LANGUAGES.iter().find(|(known, _)| Some(known.as_bytes()) == name).map(|&(_, code)| code);
    named.or(value.small_number(0).map(|(code, _)| code as u16)).unwrap_or(LANGUAGE_C)
}

fn source_file(node: Cursor) -> Result<SourceFile> {
    let mut file = SourceFile::default();
    node.fields(|name, value| {
        match name {
            b"filename" => file.name = value.string()?.into(),
            b"directory" => file.directory = value.string()?.into(),
            // Of the kinds of checksum, only MD5 has sixteen bytes.
            b"checksum" => {
                let pairs = value.raw_string()?.chunks_exact(2);
                let bytes: Option<Vec<u8>> = pairs.map(|it| Some(hex_digit(it[0])? << 4 | hex_digit(it[1])?)).collect();
                file.md5 = bytes.and_then(|bytes| bytes.try_into().ok());
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(file)
}

fn optional_node(tables: &super::Tables, value: &mut Cursor) -> Result<Option<usize>> {
    if value.eat_word("null") { Ok(None) } else { value.metadata(tables).map(Some) }
}

fn file(tables: &super::Tables, value: &mut Cursor) -> Result<Option<FileId>> {
    Ok(optional_node(tables, value)?.and_then(|node| tables.debug.files.get(&node).copied()))
}

/// A `DILocation` as it is written.
#[derive(Clone, Copy, Default)]
struct Position {
    node: usize,
    line: u32,
    column: u32,
    scope: Option<usize>,
    inlined_at: Option<usize>,
}

/// What has been read for the current function, keyed by the offsets of nodes.
#[derive(Default)]
pub struct Cache {
    locations: FxHashMap<usize, Location>,
    /// For a subprogram or a lexical block: the subprogram, and the file.
    lexical_scopes: FxHashMap<usize, (usize, FileId)>,
    subprograms: FxHashMap<usize, Option<Arc<Subprogram>>>,
    inlined_scopes: FxHashMap<(usize, Location), ScopeId>,
    calls: Vec<Position>,
    blocks: Vec<(usize, Option<FileId>)>,
}

impl Cache {
    /// Starts a function whose `!dbg` attachment is `node`.
    pub(super) fn begin(&mut self, tables: &super::Tables, debug: &mut FunctionDebug, node: usize) -> Result {
        self.locations.clear();
        self.lexical_scopes.clear();
        self.subprograms.clear();
        self.inlined_scopes.clear();
        if !tables.debug.units.is_empty()
            && let Some(subprogram) = self.subprogram(tables, node)?
        {
            debug.scopes.push(Scope { subprogram, call: Location::NONE });
            debug.locations.push(SourceLocation::default());
        }
        Ok(())
    }

    /// `None` if its unit emits nothing.
    fn subprogram(&mut self, tables: &super::Tables, node: usize) -> Result<Option<Arc<Subprogram>>> {
        if let Some(known) = self.subprograms.get(&node) {
            return Ok(known.clone());
        }
        let mut subprogram = Subprogram { identity: node as u32, is_external: true, ..Subprogram::default() };
        let mut unit = None;
        tables.cursor(node).fields(|name, value| {
            match name {
                b"name" => subprogram.name = value.string()?.into(),
                b"linkageName" => subprogram.linkage_name = value.string()?.into(),
                b"file" => subprogram.file = file(tables, value)?.unwrap_or_default(),
                b"line" => subprogram.line = value.unsigned()? as u32,
                b"scopeLine" => subprogram.scope_line = value.unsigned()? as u32,
                b"unit" => unit = optional_node(tables, value)?.and_then(|node| tables.debug.units.get(&node)),
                b"isLocal" => subprogram.is_external = !value.eat_word("true"),
                b"spFlags" => loop {
                    subprogram.is_external &= value.word() != b"DISPFlagLocalToUnit";
                    if !value.eat(b'|') {
                        break;
                    }
                },
                _ => {}
            }
            Ok(())
        })?;
        let subprogram = unit.map(|&unit| Arc::new(Subprogram { unit, ..subprogram }));
        self.subprograms.insert(node, subprogram.clone());
        Ok(subprogram)
    }

    fn lexical_scope(&mut self, tables: &super::Tables, mut node: usize) -> Result<(usize, FileId)> {
        self.blocks.clear();
        let mut found = loop {
            if let Some(&known) = self.lexical_scopes.get(&node) {
                break known;
            }
            if tables.cursor(node).is_at_word("!DISubprogram") {
                self.blocks.push((node, None));
                break (node, self.subprogram(tables, node)?.map_or(FileId(0), |subprogram| subprogram.file));
            }
            let (mut parent, mut own_file) = (None, None);
            tables.cursor(node).fields(|name, value| {
                match name {
                    b"scope" => parent = optional_node(tables, value)?,
                    b"file" => own_file = file(tables, value)?,
                    _ => {}
                }
                Ok(())
            })?;
            self.blocks.push((node, own_file));
            let Some(parent) = parent.filter(|_| self.blocks.len() < MAX_CHAIN) else {
                fail!(node, "this scope lies in no subprogram");
            };
            node = parent;
        };
        while let Some((block, file)) = self.blocks.pop() {
            found.1 = file.unwrap_or(found.1);
            self.lexical_scopes.insert(block, found);
        }
        Ok(found)
    }

    pub(super) fn location(
        &mut self,
        tables: &super::Tables,
        debug: &mut FunctionDebug,
        node: usize,
    ) -> Result<Location> {
        self.calls.clear();
        let mut next = Some(node);
        let mut call = loop {
            let Some(node) = next else { break Location::NONE };
            if let Some(&known) = self.locations.get(&node) {
                break known;
            }
            if self.calls.len() == MAX_CHAIN {
                fail!(node, "this location is inlined into itself");
            }
            let position = position(tables, node)?;
            self.calls.push(position);
            next = position.inlined_at;
        };
        while let Some(position) = self.calls.pop() {
            call = self.add_location(tables, debug, position, call)?;
            self.locations.insert(position.node, call);
        }
        Ok(call)
    }

    fn add_location(
        &mut self,
        tables: &super::Tables,
        debug: &mut FunctionDebug,
        position: Position,
        call: Location,
    ) -> Result<Location> {
        let Some(scope) = position.scope else { fail!(position.node, "a location needs a scope") };
        let (owner, file) = self.lexical_scope(tables, scope)?;
        let scope = match self.inlined_scopes.get(&(owner, call)) {
            _ if call == Location::NONE => ScopeId(0),
            Some(&scope) => scope,
            None => {
                // Code from a unit without debug information counts as part of the call.
                let Some(subprogram) = self.subprogram(tables, owner)? else { return Ok(call) };
                *self.inlined_scopes.entry((owner, call)).or_insert(debug.scopes.push(Scope { subprogram, call }))
            }
        };
        Ok(debug.locations.push(SourceLocation { file, line: position.line, column: position.column, scope }))
    }
}

fn position(tables: &super::Tables, node: usize) -> Result<Position> {
    let mut position = Position { node, ..Position::default() };
    tables.cursor(node).fields(|name, value| {
        match name {
            b"line" => position.line = value.unsigned()? as u32,
            b"column" => position.column = value.unsigned()? as u32,
            b"scope" => position.scope = optional_node(tables, value)?,
            b"inlinedAt" => position.inlined_at = optional_node(tables, value)?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(position)
}
