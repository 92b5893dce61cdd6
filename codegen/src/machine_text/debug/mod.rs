//! The syntax of a function's debug information.
//!
//! The text holds all of it. Only metadata nodes are taken from the module, by name, so a file does
//! not depend on what the reader or any pass would make of the LLVM function. A table may refer
//! only to those that are printed before it, except that a scope names the location of its call and
//! a fact names its value.

mod scopes;
mod values;
mod variables;

use rcc_ir::{Field, MetadataId};

use super::{Parsed, Parser, Printer, Syntax};

impl Printer<'_> {
    pub fn debug_tables(&mut self) {
        let debug = &self.function.debug;
        self.debug_scopes();
        self.debug_locations();
        self.debug_values();
        self.debug_expressions();
        self.debug_variables();
        self.slot_lifetimes();
        if !debug.retained.is_empty() {
            self.line("debugRetained", &debug.retained);
        }
        self.debug_state();
    }

    /// The `name` field of a node, for a comment.
    fn source_name(&self, node: MetadataId) -> Option<String> {
        let metadata = self.context.metadata?;
        let node = metadata.node(node).ok()?;
        let name = metadata.text(node.get(Field::Name)).ok()?;
        (!name.is_empty()).then(|| name.escape_ascii().to_string())
    }
}

impl Parser<'_> {
    /// Checks the references that may point forward, once all tables have been read.
    pub fn check_debug_tables(&mut self) -> Parsed {
        self.check_inlined_calls()?;
        self.check_tracked_values()
    }
}

impl Syntax for MetadataId {
    fn print(&self, printer: &mut Printer) {
        let metadata = printer.context.metadata;
        let metadata = metadata.expect("debug information comes with its metadata");
        printer.write('!').write(metadata.name_of(*self));
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        parser.expect("!")?;
        let name = String::from_utf8_lossy(parser.tail());
        let found = parser.context.metadata.and_then(|metadata| {
            let id = metadata.named(name.parse().ok()?)?;
            metadata.node(id).is_ok().then_some(id)
        });
        match found {
            Some(id) => Ok(id),
            None => parser.fail(format!("the module has no node !{name}")),
        }
    }
}
