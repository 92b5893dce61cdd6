//! Builds a function's source locations, lexical scopes and inlined calls from the metadata that it
//! mentions.
//!
//! Chains of scopes and of inlined calls are followed in loops, with a limit that catches cycles.

use rcc_ir::{
    Field, FileId, Location, MetadataId, MetadataKind, MetadataNode, Position, Scope, ScopeId,
    SourceLocation, Subprogram,
};
use rustc_hash::FxHashMap;

use super::Builder;
use crate::error::{Result, fail};

const MAX_CHAIN: usize = 1 << 16;

/// What is known of a scope's metadata node, from the node itself and from those around it.
#[derive(Clone, Copy, Default)]
struct ScopeNode {
    /// `None` if the compile unit asks for no debug information.
    subprogram: Option<Subprogram>,
    /// The innermost lexical block or subprogram, and the scope around that.
    block: MetadataId,
    outer: Option<MetadataId>,
    file: FileId,
    discriminator: u32,
}

#[derive(Default)]
pub(super) struct State {
    /// A buffer for the node that is being read.
    pub node: MetadataNode,
    /// `files` and `scope_nodes` are caches that last from one function to the next.
    files: FxHashMap<MetadataId, FileId>,
    scope_nodes: FxHashMap<MetadataId, ScopeNode>,
    locations: FxHashMap<MetadataId, Location>,
    /// The function's scopes, by their block and the inlined call that they belong to.
    scopes: FxHashMap<(MetadataId, Location), ScopeId>,
    /// The arguments and the result of the latest search for a scope, which the next instruction
    /// usually repeats.
    latest: Option<((MetadataId, Location), SourceLocation)>,
    /// The stacks of `follow_calls`, `read_scope_node` and `scope`.
    calls: Vec<(MetadataId, Position)>,
    unread: Vec<(MetadataId, Option<FileId>, Option<u32>)>,
    unmade: Vec<MetadataId>,
}

/// Empties a cache that has grown large. Most nodes serve only one function, and reading the others
/// again costs less than a table that outgrows the processor's cache.
fn clear_if_large<T>(known: &mut FxHashMap<MetadataId, T>) {
    const MAX_ENTRIES: usize = 3000;
    if known.len() > MAX_ENTRIES.max(known.capacity() / 8) {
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
        clear_if_large(&mut self.buffers.lines.scope_nodes);
        clear_if_large(&mut self.buffers.records.declared);
        let Some(subprogram) = self.scope_node(id)?.subprogram else {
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

    /// Returns the location for a `DILocation` node.
    #[inline]
    pub fn location(&mut self, id: MetadataId) -> Result<Location> {
        if self.function.debug.scopes.is_empty() {
            Ok(Location::NONE)
        } else {
            self.follow_calls(Some(id))
        }
    }

    /// Returns the location for a position that bitcode states inline, without a node.
    #[inline]
    pub fn location_at(&mut self, position: Position) -> Result<Location> {
        if self.function.debug.scopes.is_empty() {
            return Ok(Location::NONE);
        }
        let call = self.follow_calls(position.inlined_at)?;
        self.add_location(position, call)
    }

    /// Adds the locations of a chain of inlined calls, outermost first, and returns the innermost.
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
        if let Some(position) = self.metadata.plain_position(id) {
            return Ok(position);
        }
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
                let scope_node @ ScopeNode {
                    file,
                    discriminator,
                    ..
                } = self.scope_node(scope)?;
                // Code from a unit without debug information counts as part of the call.
                let Some(subprogram) = scope_node.subprogram else {
                    return Ok(call);
                };
                let own = self.scope(scope_node, subprogram, call);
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

    /// Returns the scope for a node, unless the node belongs to another function than the one whose
    /// body is `instance`.
    pub(super) fn scope_within(
        &mut self,
        id: MetadataId,
        instance: ScopeId,
    ) -> Result<Option<ScopeId>> {
        let scope_node = self.scope_node(id)?;
        let Scope {
            subprogram, call, ..
        } = self.function.debug.scopes[instance];
        let belongs = scope_node
            .subprogram
            .is_some_and(|own| own.node == subprogram.node);
        Ok(belongs.then(|| self.scope(scope_node, subprogram, call)))
    }

    /// Finds or makes a scope, and those around it. Lexical blocks get scopes only if variables are
    /// described.
    fn scope(
        &mut self,
        mut scope_node: ScopeNode,
        subprogram: Subprogram,
        call: Location,
    ) -> ScopeId {
        let state = &mut self.buffers.lines;
        let debug = &mut self.function.debug;
        let mut parent = loop {
            let outer = scope_node.outer.filter(|_| self.keeps_debug_records);
            let block = outer.map_or(subprogram.node, |_| scope_node.block);
            if outer.is_none() && call == Location::NONE {
                break ScopeId(0);
            } else if let Some(&known) = state.scopes.get(&(block, call)) {
                break known;
            }
            state.unmade.push(block);
            let Some(outer) = outer else {
                break debug.locations[call].scope;
            };
            scope_node = state.scope_nodes[&outer];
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
    fn scope_node(&mut self, id: MetadataId) -> Result<ScopeNode> {
        self.buffers
            .lines
            .scope_nodes
            .get(&id)
            .copied()
            .map_or_else(|| self.read_scope_node(id), Ok)
    }

    #[inline(never)]
    fn read_scope_node(&mut self, mut id: MetadataId) -> Result<ScopeNode> {
        self.buffers.lines.unread.clear();
        let mut found = loop {
            if let Some(&known) = self.buffers.lines.scope_nodes.get(&id) {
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
                found.outer = Some(found.block);
                found.block = id;
            }
            found.file = file.unwrap_or(found.file);
            found.discriminator = discriminator.unwrap_or(0);
            self.buffers.lines.scope_nodes.insert(id, found);
        }
        Ok(found)
    }

    /// Returns the file of the node that has just been read.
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

    /// Records the subprogram whose node has just been read.
    fn add_subprogram(&mut self, id: MetadataId, file: FileId) -> ScopeNode {
        let State {
            node, scope_nodes, ..
        } = &mut self.buffers.lines;
        let subprogram = Subprogram::new(id, node, file, &self.module.debug);
        *scope_nodes.entry(id).or_insert(ScopeNode {
            subprogram,
            block: id,
            file,
            ..ScopeNode::default()
        })
    }
}
