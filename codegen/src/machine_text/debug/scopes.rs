//! The syntax of scopes and source locations.

use rcc_ir::{
    Field, FileId, Location, MetadataId, MetadataKind, MetadataNode, Scope, ScopeId,
    SourceLocation, Span, Subprogram,
};

use crate::machine::Fact;
use crate::machine_text::{Parsed, Parser, Printer, Syntax, record};

#[derive(Default)]
struct ScopeEntry {
    node: Option<MetadataId>,
    /// Only the first scope has none.
    parent: Option<ScopeId>,
    /// The number of the call's location, if the scope is the body of an inlined call.
    call: Option<LaterLocation>,
}

#[derive(Default)]
struct LocationEntry {
    file: Option<FileId>,
    line: u32,
    column: u32,
    discriminator: u32,
    /// None if the location has no position in the source.
    scope: Option<ScopeId>,
    point: u32,
    facts: Vec<Fact>,
}

/// A location that is named before it is defined.
#[derive(Clone, Copy, PartialEq)]
struct LaterLocation(Location);

record!(ScopeEntry { "node": node, "parent": parent, "call": call } from Self::default());

record!(LocationEntry {
    "file": file,
    "line": line,
    "column": column,
    "discriminator": discriminator,
    "scope": scope,
    "point": point,
    "facts": facts,
} from Self::default());

impl Printer<'_> {
    pub(super) fn debug_scopes(&mut self) {
        let scopes = &self.function.debug.scopes;
        self.heading("debugScopes", scopes.len());
        for (id, scope) in scopes.iter() {
            let is_inlined = id != ScopeId(0) && scope.instance == id;
            let entry = ScopeEntry {
                node: Some(scope.node),
                parent: (id != ScopeId(0)).then_some(scope.parent),
                call: is_inlined.then_some(LaterLocation(scope.call)),
            };
            let name = self.source_name(scope.node);
            self.entry("%scope.", id.0, &entry, name.as_deref());
        }
    }

    /// The first location stands for none, and is left out.
    pub(super) fn debug_locations(&mut self) {
        let function = self.function;
        let locations = &function.debug.locations;
        self.heading("debugLocations", locations.len().saturating_sub(1));
        for (id, location) in locations.iter().skip(1) {
            let entry = LocationEntry {
                file: location.has_position().then_some(location.file),
                line: location.line,
                column: location.column,
                discriminator: location.discriminator,
                scope: location.has_position().then_some(location.scope),
                point: location.point,
                facts: function.tracking.facts[location.facts.range()].to_vec(),
            };
            self.entry("%loc.", id.0, &entry, None);
        }
    }

    /// Writes a comment that says where in the source an instruction is from.
    pub fn source_position(&mut self, location: Location) {
        if self.shows_locations
            && let Some(position) = self.function.debug.position(location)
        {
            let file = self.context.module.debug.files.get(position.file);
            let name = file.name.escape_ascii();
            let SourceLocation { line, column, .. } = position;
            self.write(format_args!(" ; {name}:{line}:{column}"));
        }
    }
}

impl Parser<'_> {
    pub fn debug_scopes(&mut self) -> Parsed {
        self.entries("%scope.", 0, Self::add_scope)?;
        let debug = &mut self.function.debug;
        if !debug.scopes.is_empty() {
            debug.locations.push(SourceLocation::NOWHERE);
        }
        Ok(())
    }

    fn add_scope(&mut self, entry: ScopeEntry) -> Parsed {
        let Some(node) = entry.node else {
            return self.fail("a scope needs its node");
        };
        let id = ScopeId(self.function.debug.scopes.len() as u32);
        let body = |parent, call| {
            Ok(Scope {
                node,
                subprogram: self.subprogram(node)?,
                parent,
                instance: id,
                call,
            })
        };
        let scope = match (entry.parent, entry.call) {
            (None, None) if id == ScopeId(0) => body(id, Location::NONE)?,
            (None, _) => return self.fail("this scope needs a parent"),
            (Some(parent), Some(LaterLocation(call))) => body(parent, call)?,
            // A lexical block lies in the same body as its parent.
            (Some(parent), None) => Scope {
                node,
                parent,
                ..self.function.debug.scopes[parent]
            },
        };
        self.function.debug.scopes.push(scope);
        Ok(())
    }

    fn subprogram(&self, id: MetadataId) -> Parsed<Subprogram> {
        let node = self.node_of_kind(id, MetadataKind::Subprogram, "expected a DISubprogram")?;
        let file = match node.get(Field::File).node() {
            Some(file) => self.source_file(file)?,
            None => FileId::default(),
        };
        match Subprogram::new(id, &node, file, &self.context.module.debug) {
            Some(subprogram) => Ok(subprogram),
            None => self.fail("this subprogram is in no unit that has debug information"),
        }
    }

    fn source_file(&self, id: MetadataId) -> Parsed<FileId> {
        let files = &self.context.module.debug.files;
        let metadata = self.context.metadata;
        match metadata.and_then(|metadata| files.read(metadata, id).ok()) {
            Some(file) => Ok(file),
            None => self.fail("expected a DIFile"),
        }
    }

    fn node_of_kind(
        &self,
        id: MetadataId,
        kind: MetadataKind,
        complaint: &str,
    ) -> Parsed<MetadataNode> {
        let metadata = self.context.metadata;
        match metadata.and_then(|metadata| metadata.node(id).ok()) {
            Some(node) if node.kind == kind => Ok(node),
            _ => self.fail(complaint),
        }
    }

    pub fn debug_locations(&mut self) -> Parsed {
        self.entries("%loc.", 1, Self::add_location)
    }

    fn add_location(&mut self, entry: LocationEntry) -> Parsed {
        let has_scopes = !self.function.debug.scopes.is_empty();
        self.require(has_scopes, "debugScopes must come before any location")?;
        let has_both_or_neither = entry.file.is_some() == entry.scope.is_some();
        self.require(has_both_or_neither, "a position needs a file and a scope")?;
        let facts = Span::append(&mut self.function.tracking.facts, entry.facts);
        self.function.debug.locations.push(SourceLocation {
            file: entry.file.unwrap_or(SourceLocation::NOWHERE.file),
            line: entry.line,
            column: entry.column,
            discriminator: entry.discriminator,
            scope: entry.scope.unwrap_or(SourceLocation::NOWHERE.scope),
            point: entry.point,
            facts,
        });
        Ok(())
    }

    pub(super) fn check_inlined_calls(&self) -> Parsed {
        let debug = &self.function.debug;
        let is_defined = |scope: &Scope| (scope.call.0 as usize) < debug.locations.len();
        self.require(
            debug.scopes.raw.iter().all(is_defined),
            "the location of an inlined call is not defined",
        )
    }
}

impl Syntax for ScopeId {
    fn print(&self, printer: &mut Printer) {
        printer.write("%scope.").write(self.0);
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        let count = parser.function.debug.scopes.len();
        parser.known_index("%scope.", count).map(Self)
    }
}

impl Syntax for Location {
    fn print(&self, printer: &mut Printer) {
        printer.write("%loc.").write(self.0);
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        let count = parser.function.debug.locations.len();
        parser.known_index("%loc.", count).map(Self)
    }
}

impl Syntax for LaterLocation {
    fn print(&self, printer: &mut Printer) {
        printer.print(&self.0);
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        Ok(Self(Location(parser.index("%loc.")?)))
    }
}

/// A file is written as its `DIFile`, since its number depends on which worker met it first.
impl Syntax for FileId {
    fn print(&self, printer: &mut Printer) {
        let node = printer.context.module.debug.files.node_of(*self);
        printer.print(&node);
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        let node = parser.parse()?;
        parser.source_file(node)
    }
}
