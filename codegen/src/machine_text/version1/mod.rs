//! Converts a function of format version 1 as it is loaded. No other module knows how that version
//! differs from the current one.
//!
//! **Debug information.** Version 1 left out the scopes, the variables and the locations of the
//! source. They are rebuilt from the LLVM function in the file, by the reader and the variable
//! analysis. The file's own locations are numbered on from those, and its values replace theirs by
//! position. So, for a body that version 1 could hold, the reader and the analysis must go on
//! making the same locations, points and operands in the same order; the files in
//! `testsuite/machine-ir/` check that. Where the analysis has changed, this module asks for the old
//! behaviour.
//!
//! **Rows.** An instruction whose row has gone, or takes other operands now, has an entry in
//! `rows.rs`.

mod rows;

use rcc_ir::{DebugOperand, Function, Location, ScopeId, SourceLocation, Span, Value};

pub use self::rows::row_conversion;
use super::{Parsed, Parser, Printer, Syntax, record};
use crate::debug::VariableFlow;
use crate::machine::{Fact, Register, RegisterFile, RegisterSet, Virtual};

/// The keys of a function that follow its name and `debugLifetimes`.
pub const KEYS: &[&str] = &[
    "form",
    "frameInfo",
    "stack",
    "constants",
    "jumpTables",
    "inlineAsm",
    "exceptions",
    "joined",
    "debugLocations",
    "debugValues",
    "debugState",
    "body",
];

/// The registers of AVX-512. Version 1 lacked them, so its calls do not say that they destroy them.
pub fn later_registers(file: &RegisterFile) -> RegisterSet {
    let number = |name| file.names.iter().position(|it| *it == name);
    let bounds = number("xmm16").zip(number("k7"));
    let numbers = bounds.into_iter().flat_map(|(first, last)| first..=last);
    numbers.map(|number| Register(number as u32)).collect()
}

/// Rebuilds the debug information that the file leaves out. The parser is just past the name.
pub fn rebuild_debug(parser: &mut Parser, declared: &mut Function) -> Parsed {
    // Lifetime marks start points of their own only in files that say so.
    let mut follows_lifetimes = false;
    if parser.sees("debugLifetimes") {
        parser.key(&["debugLifetimes"])?;
        follows_lifetimes = parser.line()?;
    }
    if !follows_lifetimes {
        declared.lifetimes.clear();
    }
    VariableFlow::default().run_with(declared, parser.context, &store_precedes);
    std::mem::swap(&mut parser.function.debug, &mut declared.debug);
    // Until `debugValues` says more, nothing is known of what the LLVM function computes.
    parser.function.debug.rename_values(|_| None);
    Ok(())
}

/// Version 1 looked back only a fixed number of nodes for the store of a `#dbg_assign`. A store
/// further back started a point of its own, and so changed the numbers of locations.
fn store_precedes(function: &Function, store: Value, record: Value) -> bool {
    const MAX_DISTANCE: u32 = 64;
    let ends_block = |node| function.nodes[Value(node)].opcode.is_terminator();
    (store.0 + 1..=store.0 + MAX_DISTANCE).contains(&record.0)
        && !(store.0..record.0).any(ends_block)
}

/// Reads the table under `key`, if it differs from that of the current version.
pub fn table(parser: &mut Parser, key: &str) -> Option<Parsed> {
    match key {
        "debugLocations" => {
            let first = parser.function.debug.locations.len();
            Some(parser.entries("%loc.", first, add_location))
        }
        "debugValues" => Some(debug_values(parser)),
        _ => None,
    }
}

/// A location that a machine pass made.
#[derive(Default)]
struct LocationEntry {
    /// A location in the same file. None if this one has no position.
    in_file_of: Option<Location>,
    line: u32,
    column: u32,
    discriminator: u32,
    scope: u32,
    point: u32,
    facts: Vec<Fact>,
}

record!(LocationEntry {
    "file": in_file_of,
    "line": line,
    "column": column,
    "discriminator": discriminator,
    "scope": scope,
    "point": point,
    "facts": facts,
} from Self::default());

fn add_location(parser: &mut Parser, entry: LocationEntry) -> Parsed {
    let has_scope = (entry.scope as usize) < parser.function.debug.scopes.len();
    parser.require(has_scope, "a debug location names no scope")?;
    let debug = &mut parser.function.debug;
    let mut location = SourceLocation {
        line: entry.line,
        column: entry.column,
        discriminator: entry.discriminator,
        point: entry.point,
        facts: Span::append(&mut parser.function.tracking.facts, entry.facts),
        ..SourceLocation::NOWHERE
    };
    if let Some(model) = entry.in_file_of.and_then(|model| debug.position(model)) {
        location.file = model.file;
        location.scope = ScopeId(entry.scope);
    }
    debug.locations.push(location);
    Ok(())
}

/// A debug value. Version 1 gave a register by its number, and not by its name.
struct ValueEntry(DebugOperand);

impl Syntax for ValueEntry {
    fn print(&self, _: &mut Printer) {
        unreachable!("version 1 is never written");
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        const FIRST_UNTRACKED: u32 = 64;
        const FIRST_VIRTUAL: u32 = 128;
        if !parser.eat_word("register") {
            return parser.parse().map(Self);
        }
        let old_number = parser.index("")?;
        let bits = parser.parse()?;
        let Register(number) = match old_number {
            ..FIRST_UNTRACKED => Register(old_number),
            FIRST_UNTRACKED..FIRST_VIRTUAL => return Ok(Self(DebugOperand::Undefined)),
            FIRST_VIRTUAL.. => Virtual(old_number - FIRST_VIRTUAL).into(),
        };
        Ok(Self(DebugOperand::Register { number, bits }))
    }
}

fn debug_values(parser: &mut Parser) -> Parsed {
    let entries: Vec<ValueEntry> = parser.table("%value.")?;
    let needed = parser.function.debug.operands.len();
    parser.require(entries.len() >= needed, "a debug record lacks its operand")?;
    parser.set_debug_values(entries.into_iter().map(|entry| entry.0).collect())
}
