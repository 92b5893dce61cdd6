//! Source positions, lexical blocks and inlined calls. A function reads the metadata that it
//! mentions.
//!
//! Chains of scopes and of inlined calls are followed in loops, with a limit that catches cycles.

use rcc_ir::{
    Field, FileId, Location, MetadataId, MetadataKind, MetadataNode, Scope, ScopeId,
    SourceLocation, Subprogram,
};
use rustc_hash::FxHashMap;

use super::Builder;
use crate::error::{Result, fail};

const MAX_CHAIN: usize = 1 << 16;

/// A `DILocation` as the input states it.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub line: u32,
    pub column: u32,
    pub scope: MetadataId,
    pub inlined_at: Option<MetadataId>,
}

/// What the node of a scope says, together with those around it.
#[derive(Clone, Copy, Default)]
struct Lexical {
    /// None if its unit emits nothing.
    subprogram: Option<Subprogram>,
    /// The innermost lexical block or subprogram, and the scope around that.
    block: MetadataId,
    outer: Option<MetadataId>,
    file: FileId,
    discriminator: u32,
}

#[derive(Default)]
pub(super) struct State {
    pub node: MetadataNode,
    /// These two hold from one function to the next.
    files: FxHashMap<MetadataId, FileId>,
    lexical: FxHashMap<MetadataId, Lexical>,
    locations: FxHashMap<MetadataId, Location>,
    /// By block and inlined call.
    scopes: FxHashMap<(MetadataId, Location), ScopeId>,
    /// The arguments and the result of the latest search for a scope.
    latest: Option<((MetadataId, Location), SourceLocation)>,
    calls: Vec<(MetadataId, Position)>,
    unread: Vec<(MetadataId, Option<FileId>, Option<u32>)>,
    unmade: Vec<MetadataId>,
}

/// Most nodes serve one function. Reading the others again now and then costs less than a table
/// that outgrows the cache.
fn forget_if_crowded<T>(known: &mut FxHashMap<MetadataId, T>) {
    const CROWD: usize = 3000;
    if known.len() > CROWD.max(known.capacity() / 8) {
        known.clear();
    }
}

impl Builder<'_> {
    /// Takes the function's own `!dbg` attachment.
    pub(super) fn set_subprogram(&mut self, id: MetadataId) -> Result {
        self.function.subprogram.get_or_insert(id);
        if self.module.debug.units.is_empty() || !self.function.debug.scopes.is_empty() {
            return Ok(());
        }
        forget_if_crowded(&mut self.buffers.lines.lexical);
        forget_if_crowded(&mut self.buffers.records.declared);
        let Some(subprogram) = self.lexical(id)?.subprogram else {
            return Ok(());
        };
        let state = &mut self.buffers.lines;
        let debug = &mut self.function.debug;
        state.locations.clear();
        state.scopes.clear();
        state.latest = None;
        self.buffers.records.variables.clear();
        let own = ScopeId(0);
        let call = Location::NONE;
        debug.scopes.push(Scope {
            node: subprogram.node,
            subprogram,
            parent: own,
            instance: own,
            call,
        });
        debug.locations.push(SourceLocation::NOWHERE);
        self.keeps_debug_records = self.module.debug.units[subprogram.unit].is_full;
        subprogram
            .retained
            .filter(|_| self.keeps_debug_records)
            .map_or(Ok(()), |list| self.retain_nodes(list))
    }

    /// The location of a `DILocation`.
    #[inline]
    pub fn location(&mut self, id: MetadataId) -> Result<Location> {
        if self.function.debug.scopes.is_empty() {
            Ok(Location::NONE)
        } else {
            self.follow_calls(Some(id))
        }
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
                fail!(
                    self.metadata.offset(id),
                    "this location is inlined into itself"
                );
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
        let line = node.number(Field::Line) as u32;
        let column = node.number(Field::Column) as u32;
        Ok(Position {
            line,
            column,
            scope,
            inlined_at: node.get(Field::InlinedAt).node(),
        })
    }

    fn add_location(
        &mut self,
        Position {
            line,
            column,
            scope,
            ..
        }: Position,
        call: Location,
    ) -> Result<Location> {
        let around = match self.buffers.lines.latest {
            Some((key, around)) if key == (scope, call) => around,
            _ => {
                let lexical @ Lexical {
                    file,
                    discriminator,
                    ..
                } = self.lexical(scope)?;
                // Code from a unit without debug information counts as part of the call.
                let Some(subprogram) = lexical.subprogram else {
                    return Ok(call);
                };
                let own = self.scope(lexical, subprogram, call);
                let around = SourceLocation {
                    file,
                    discriminator,
                    scope: own,
                    ..SourceLocation::NOWHERE
                };
                self.buffers.lines.latest = Some(((scope, call), around));
                around
            }
        };
        Ok(self.function.debug.locations.push(SourceLocation {
            line,
            column,
            ..around
        }))
    }

    /// The scope for a node, if that lies in the function of which `instance` is the body.
    pub(super) fn scope_within(
        &mut self,
        id: MetadataId,
        instance: ScopeId,
    ) -> Result<Option<ScopeId>> {
        let lexical = self.lexical(id)?;
        let Scope {
            subprogram, call, ..
        } = self.function.debug.scopes[instance];
        let belongs = lexical
            .subprogram
            .is_some_and(|own| own.node == subprogram.node);
        Ok(belongs.then(|| self.scope(lexical, subprogram, call)))
    }

    /// Blocks count only where there are variables.
    fn scope(&mut self, mut lexical: Lexical, subprogram: Subprogram, call: Location) -> ScopeId {
        let state = &mut self.buffers.lines;
        let debug = &mut self.function.debug;
        let mut parent = loop {
            let outer = lexical.outer.filter(|_| self.keeps_debug_records);
            let block = outer.map_or(subprogram.node, |_| lexical.block);
            if outer.is_none() && call == Location::NONE {
                break ScopeId(0);
            } else if let Some(&known) = state.scopes.get(&(block, call)) {
                break known;
            }
            state.unmade.push(block);
            let Some(outer) = outer else {
                break debug.locations[call].scope;
            };
            lexical = state.lexical[&outer];
        };
        while let Some(node) = state.unmade.pop() {
            let own = ScopeId(debug.scopes.len() as u32);
            let instance = if node == subprogram.node {
                own
            } else {
                debug.scopes[parent].instance
            };
            parent = debug.scopes.push(Scope {
                node,
                subprogram,
                parent,
                instance,
                call,
            });
            state.scopes.insert((node, call), own);
        }
        parent
    }

    #[inline]
    fn lexical(&mut self, id: MetadataId) -> Result<Lexical> {
        self.buffers
            .lines
            .lexical
            .get(&id)
            .copied()
            .map_or_else(|| self.read_lexical(id), Ok)
    }

    #[inline(never)]
    fn read_lexical(&mut self, mut id: MetadataId) -> Result<Lexical> {
        self.buffers.lines.unread.clear();
        let mut found = loop {
            if let Some(&known) = self.buffers.lines.lexical.get(&id) {
                break known;
            }
            self.metadata.read(id, &mut self.buffers.lines.node)?;
            let file = self.file_of_node()?;
            let State { node, unread, .. } = &mut self.buffers.lines;
            if node.kind == MetadataKind::Subprogram {
                break self.add_subprogram(id, file.unwrap_or_default());
            }
            let is_block = node.kind != MetadataKind::LexicalBlockFile;
            unread.push((
                id,
                file,
                (!is_block).then(|| node.number(Field::Discriminator) as u32),
            ));
            let Some(parent) = node
                .get(Field::Scope)
                .node()
                .filter(|_| unread.len() < MAX_CHAIN)
            else {
                fail!(self.metadata.offset(id), "this scope lies in no subprogram");
            };
            id = parent;
        };
        while let Some((id, file, discriminator)) = self.buffers.lines.unread.pop() {
            if discriminator.is_none() {
                (found.block, found.outer) = (id, Some(found.block));
            }
            found.file = file.unwrap_or(found.file);
            found.discriminator = discriminator.unwrap_or(0);
            self.buffers.lines.lexical.insert(id, found);
        }
        Ok(found)
    }

    /// The file of the node that has just been read.
    fn file_of_node(&mut self) -> Result<Option<FileId>> {
        let state = &mut self.buffers.lines;
        let Some(id) = state.node.get(Field::File).node() else {
            return Ok(None);
        };
        if let Some(&known) = state.files.get(&id) {
            return Ok(Some(known));
        }
        let file = self.module.debug.files.read(self.metadata, id)?;
        state.files.insert(id, file);
        Ok(Some(file))
    }

    /// Notes the node that has just been read.
    fn add_subprogram(&mut self, id: MetadataId, file: FileId) -> Lexical {
        let State { node, lexical, .. } = &mut self.buffers.lines;
        let subprogram = Subprogram::new(id, node, file, &self.module.debug);
        *lexical.entry(id).or_insert(Lexical {
            subprogram,
            block: id,
            file,
            ..Lexical::default()
        })
    }
}
