//! Source positions and inlined calls. A function reads the metadata that it mentions.
//!
//! Chains of scopes and of inlined calls are followed in loops, with a limit that catches cycles.

use std::sync::Arc;

use rcc_ir::{
    Field, FileId, Location, MetadataId, MetadataKind, MetadataNode, Scope, ScopeId, SourceLocation, Subprogram,
    SubprogramFlags,
};
use rustc_hash::FxHashMap;

use super::Builder;
use crate::error::{Result, fail};
use crate::module::source_file;

const MAX_CHAIN: usize = 1 << 16;

/// A `DILocation` as the input states it.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub line: u32,
    pub column: u32,
    pub scope: MetadataId,
    pub inlined_at: Option<MetadataId>,
}

/// What has been read for the current function.
#[derive(Default)]
pub(super) struct State {
    pub node: MetadataNode,
    locations: FxHashMap<MetadataId, Location>,
    files: FxHashMap<MetadataId, FileId>,
    /// For a subprogram or a lexical block: the subprogram, and the file.
    lexical_scopes: FxHashMap<MetadataId, (MetadataId, FileId)>,
    /// `None` if its unit emits nothing.
    subprograms: FxHashMap<MetadataId, Option<Arc<Subprogram>>>,
    inlined_scopes: FxHashMap<(MetadataId, Location), ScopeId>,
    calls: Vec<(MetadataId, Position)>,
    blocks: Vec<(MetadataId, Option<FileId>)>,
}

impl Builder<'_> {
    /// Takes the function's own `!dbg` attachment.
    pub fn set_subprogram(&mut self, id: MetadataId) -> Result {
        if self.declarations.units.is_empty() {
            return Ok(());
        }
        let state = &mut self.buffers.lines;
        state.locations.clear();
        state.files.clear();
        state.lexical_scopes.clear();
        state.subprograms.clear();
        state.inlined_scopes.clear();
        let (owner, _) = self.lexical_scope(id)?;
        if let Some(subprogram) = self.buffers.lines.subprograms[&owner].clone() {
            self.keeps_debug_records =
                self.declarations.keeps_debug_records && self.module.debug.units[subprogram.unit].is_full;
            self.function.debug.scopes.push(Scope { subprogram, call: Location::NONE });
            self.function.debug.locations.push(SourceLocation::default());
        }
        Ok(())
    }

    /// The location of a `DILocation`.
    #[inline]
    pub fn location(&mut self, id: MetadataId) -> Result<Location> {
        if self.function.debug.scopes.is_empty() { Ok(Location::NONE) } else { self.follow_calls(Some(id)) }
    }

    /// The location of a position that is no node.
    #[inline]
    pub fn location_at(&mut self, position: Position) -> Result<Location> {
        if self.function.debug.scopes.is_empty() {
            return Ok(Location::NONE);
        }
        let call = self.follow_calls(position.inlined_at)?;
        self.add_location(position, call)
    }

    #[inline]
    fn follow_calls(&mut self, mut next: Option<MetadataId>) -> Result<Location> {
        self.buffers.lines.calls.clear();
        let mut call = loop {
            let Some(id) = next else { break Location::NONE };
            if let Some(&known) = self.buffers.lines.locations.get(&id) {
                break known;
            }
            if self.buffers.lines.calls.len() == MAX_CHAIN {
                fail!(self.metadata.offset(id), "this location is inlined into itself");
            }
            let position = self.position(id)?;
            self.buffers.lines.calls.push((id, position));
            next = position.inlined_at;
        };
        while let Some((id, position)) = self.buffers.lines.calls.pop() {
            call = self.add_location(position, call)?;
            self.buffers.lines.locations.insert(id, call);
        }
        Ok(call)
    }

    fn position(&mut self, id: MetadataId) -> Result<Position> {
        let node = &mut self.buffers.lines.node;
        self.metadata.read(id, node)?;
        let Some(scope) = node.get(Field::Scope).node() else {
            fail!(self.metadata.offset(id), "a location needs a scope")
        };
        let (line, column) = (node.number(Field::Line) as u32, node.number(Field::Column) as u32);
        Ok(Position { line, column, scope, inlined_at: node.get(Field::InlinedAt).node() })
    }

    fn add_location(&mut self, Position { line, column, scope, .. }: Position, call: Location) -> Result<Location> {
        let known = self.buffers.lines.lexical_scopes.get(&scope).copied();
        let (owner, file) = known.map_or_else(|| self.lexical_scope(scope), Ok)?;
        let (state, debug) = (&mut self.buffers.lines, &mut self.function.debug);
        let scope = if call == Location::NONE {
            ScopeId(0)
        } else if let Some(&scope) = state.inlined_scopes.get(&(owner, call)) {
            scope
        } else {
            // Code from a unit without debug information counts as part of the call.
            let Some(subprogram) = state.subprograms[&owner].clone() else { return Ok(call) };
            *state.inlined_scopes.entry((owner, call)).or_insert(debug.scopes.push(Scope { subprogram, call }))
        };
        Ok(debug.locations.push(SourceLocation { file, line, column, scope }))
    }

    #[inline(never)]
    fn lexical_scope(&mut self, mut id: MetadataId) -> Result<(MetadataId, FileId)> {
        self.buffers.lines.blocks.clear();
        let mut found = loop {
            if let Some(&known) = self.buffers.lines.lexical_scopes.get(&id) {
                break known;
            }
            self.metadata.read(id, &mut self.buffers.lines.node)?;
            let file = self.file_of_node()?;
            let state = &mut self.buffers.lines;
            state.blocks.push((id, file));
            if state.node.kind == MetadataKind::Subprogram {
                self.add_subprogram(id, file.unwrap_or_default())?;
                break (id, FileId::default());
            }
            let Some(parent) = state.node.get(Field::Scope).node().filter(|_| state.blocks.len() < MAX_CHAIN) else {
                fail!(self.metadata.offset(id), "this scope lies in no subprogram");
            };
            id = parent;
        };
        while let Some((block, file)) = self.buffers.lines.blocks.pop() {
            found.1 = file.unwrap_or(found.1);
            self.buffers.lines.lexical_scopes.insert(block, found);
        }
        Ok(found)
    }

    /// The file of the node that has just been read.
    fn file_of_node(&mut self) -> Result<Option<FileId>> {
        let state = &mut self.buffers.lines;
        let Some(id) = state.node.get(Field::File).node() else { return Ok(None) };
        if let Some(&known) = state.files.get(&id) {
            return Ok(Some(known));
        }
        let file = source_file(&self.module.debug.files, self.metadata, id)?;
        state.files.insert(id, file);
        Ok(Some(file))
    }

    /// Notes the node that has just been read.
    fn add_subprogram(&mut self, id: MetadataId, file: FileId) -> Result {
        let State { node, subprograms, .. } = &mut self.buffers.lines;
        let Some(&unit) = node.get(Field::Unit).node().and_then(|unit| self.declarations.units.get(&unit)) else {
            subprograms.insert(id, None);
            return Ok(());
        };
        let flags = SubprogramFlags::from_bits_retain(node.number(Field::SpFlags) as u32);
        let subprogram = Subprogram {
            node: id,
            unit,
            name: self.metadata.text(node.get(Field::Name))?.into(),
            linkage_name: self.metadata.text(node.get(Field::LinkageName))?.into(),
            file,
            line: node.number(Field::Line) as u32,
            scope_line: node.number(Field::ScopeLine) as u32,
            is_external: !flags.contains(SubprogramFlags::LocalToUnit) && node.number(Field::IsLocal) == 0,
        };
        subprograms.insert(id, Some(Arc::new(subprogram)));
        Ok(())
    }
}
