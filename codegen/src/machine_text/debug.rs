//! The syntax of what passes have added to a function's debug information.
//!
//! Scopes, variables and the locations of the source follow from the LLVM function. The text has
//! the locations made since, which are numbered on from those, and what has become of each operand
//! of the debug records.

use rcc_ir::{DebugOperand, Field, FunctionDebug, Location, ScopeId, SourceLocation, Span};
use rustc_hash::FxHashMap;

use super::{Parsed, Parser, Printer, Syntax, record, variants};
use crate::debug::MAX_OPERAND_DEPTH;
use crate::machine::{Fact, Place, SlotAddress, TrackedValue, Tracking, Virtual};

/// A location that a pass has made.
#[derive(Default)]
struct Derived {
    /// A location of the source with the same file, unless it has no position.
    like: Option<Location>,
    line: u32,
    column: u32,
    discriminator: u32,
    scope: u32,
    point: u32,
    facts: Vec<Fact>,
}

#[derive(Default)]
struct State {
    replacements: Vec<(Virtual, Virtual)>,
    values: Vec<TrackedValue>,
    openings: Vec<(rcc_ir::BlockId, Fact)>,
    addresses: Vec<Option<SlotAddress>>,
}

record!(Derived {
    "file": like, "line": line, "column": column, "discriminator": discriminator, "scope": scope, "point": point,
    "facts": facts,
} from Self::default());

record!(State { "replaced": replacements, "values": values, "openings": openings, "slots": addresses }
    from Self::default());

record!(TrackedValue { "bytes": bytes, "argument": argument } from Self { bytes: 0, argument: None });

record!(SlotAddress { "base": base, "offset": offset } from Self { base: None, offset: 0 });

variants!(Place { "register": Register { 0: register }, "slot": Slot { 0: slot } });

variants!(Fact {
    "holds": Holds { 0: place, 1: value },
    "defines": Defines { 0: register, 1: value },
    "moves": Moves { to: destination, from: source, bytes: size },
    "passes": Passes { 0: register, 1: operand },
    "calls": Calls { 0: operand },
});

variants!(DebugOperand {
    "undefined": Undefined,
    "node": Value { value: node, bits: width },
    "constant": Constant { halves: value, bits: width },
    "symbol": Symbol { 0: symbol, 1: offset },
    "slot": Slot { slot: own, offset: bytes, alignment: boundary },
    "register": Register { number: register, bits: width },
    "tracked": Tracked { number: value, bits: width },
    "operation": Operation { operator: code, operands: inputs, bits: width },
    "extension": Extension { operand: input, bits: width, is_signed: has_sign },
});

impl Syntax for rcc_ir::Value {
    fn print(&self, printer: &mut Printer) {
        printer.write(self.0);
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        parser.fail("machine IR has no nodes")
    }
}

impl<A: Syntax, B: Syntax> Syntax for (A, B) {
    fn print(&self, printer: &mut Printer) {
        printer.print(&self.0).write(" ").print(&self.1);
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        Ok((parser.parse()?, parser.parse()?))
    }
}

macro_rules! pairs {
    ($($type:ty),*) => {$(
        impl Syntax for [$type; 2] {
            fn print(&self, printer: &mut Printer) {
                printer.print(&<($type, $type)>::from(*self));
            }

            fn parse(parser: &mut Parser) -> Parsed<Self> {
                parser.parse::<($type, $type)>().map(Self::from)
            }
        }
    )*};
}

pairs!(u32, u64);

impl Printer<'_> {
    pub(super) fn debug_tables(&mut self) {
        let debug = &self.function.debug;
        let tracking = &self.function.tracking;
        let (stated, derived) = debug.locations.raw.split_at(debug.source_locations);
        let stated = stated
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, location)| location.has_position());
        let models: FxHashMap<_, _> = stated
            .map(|(index, location)| (location.file, Location(index as u32)))
            .collect();
        let describe = |location: &SourceLocation| {
            let SourceLocation {
                file,
                line,
                column,
                discriminator,
                scope,
                point,
                facts,
            } = *location;
            let like = models
                .get(&file)
                .copied()
                .filter(|_| location.has_position());
            let scope = like.map_or(0, |_| scope.0);
            let facts = tracking.facts[facts.range()].to_vec();
            Derived {
                like,
                line,
                column,
                discriminator,
                scope,
                point,
                facts,
            }
        };
        let (derived, owners): (Vec<_>, _) = (
            derived.iter().map(describe).collect(),
            self.owners_of_operands(),
        );
        self.annotated_table(
            "debugLocations",
            "%loc.",
            debug.source_locations,
            &derived,
            |_, _| {},
        );
        self.annotated_table(
            "debugValues",
            "%value.",
            0,
            &debug.operands,
            |printer, number| {
                if let Some(name) = owners.get(&number) {
                    printer.write(" ; ").write(name.escape_ascii());
                }
            },
        );
        if !debug.operands.is_empty() {
            let Tracking {
                replacements,
                values,
                openings,
                ..
            } = tracking.clone();
            let addresses = self.function.frame.addresses.raw.clone();
            self.write("debugState: ")
                .print(&State {
                    replacements,
                    values,
                    openings,
                    addresses,
                })
                .write("\n");
        }
    }

    /// A comment that says where in the source an instruction is from.
    pub(super) fn source_position(&mut self, location: Location) {
        if let Some(position) = self
            .function
            .debug
            .position(location)
            .filter(|_| self.shows_locations)
        {
            let file = self.context.module.debug.files.get(position.file);
            self.write(format_args!(
                " ; {}:{}:{}",
                file.name.escape_ascii(),
                position.line,
                position.column
            ));
        }
    }

    /// For each operand of a record that is ever in force, the name of its variable.
    fn owners_of_operands(&self) -> FxHashMap<usize, Vec<u8>> {
        let debug = &self.function.debug;
        let mut owners = FxHashMap::default();
        let Some(metadata) = self.context.metadata else {
            return owners;
        };
        for variable in &debug.variables.raw {
            let name = metadata
                .node(variable.node)
                .and_then(|node| metadata.text(node.get(Field::Name)));
            let Some(name) = name.ok().filter(|name| !name.is_empty()) else {
                continue;
            };
            let intervals = debug.pieces[variable.pieces.range()]
                .iter()
                .flat_map(|it| &debug.intervals[it.intervals.range()]);
            let claims =
                intervals.filter_map(|interval| debug.claims.raw.get(interval.claim.0 as usize));
            owners.extend(
                claims
                    .flat_map(|claim| claim.operands.range())
                    .map(|operand| (operand, name.to_vec())),
            );
        }
        owners
    }
}

impl Parser<'_> {
    /// Without a table of operands, nothing is known of the values that the LLVM function computes.
    pub(super) fn adopt_debug(&mut self, declared: &mut FunctionDebug) {
        std::mem::swap(&mut self.function.debug, declared);
        self.function.debug.rename_values(|_| None);
    }

    pub(super) fn debug_locations(&mut self) -> Parsed {
        let derived = self.table_from(self.function.debug.locations.len(), "%loc.", |_| None)?;
        for Derived {
            like,
            line,
            column,
            discriminator,
            scope,
            point,
            facts,
        } in derived
        {
            self.require(
                (scope as usize) < self.function.debug.scopes.len(),
                "a debug location names no scope",
            )?;
            let debug = &mut self.function.debug;
            let facts = Span::append(&mut self.function.tracking.facts, facts);
            let model = like.and_then(|like| debug.position(like));
            let position = model.map_or(SourceLocation::NOWHERE, |&it| SourceLocation {
                scope: ScopeId(scope),
                ..it
            });
            debug.locations.push(SourceLocation {
                line,
                column,
                discriminator,
                point,
                facts,
                ..position
            });
        }
        Ok(())
    }

    pub(super) fn debug_operands(&mut self) -> Parsed {
        let operands: Vec<DebugOperand> = self.table("%value.", |_| None)?;
        self.require(
            operands.len() >= self.function.debug.operands.len(),
            "a debug record lacks its operand",
        )?;
        let is_sound =
            (0..operands.len() as u32).all(|own| is_shallow(&operands, own, MAX_OPERAND_DEPTH));
        self.function.debug.operands = operands;
        self.require(
            is_sound,
            "a debug operand is made from too many others, or from one that is not defined",
        )
    }

    pub(super) fn debug_state(&mut self) -> Parsed {
        let State {
            replacements,
            values,
            openings,
            addresses,
        } = self.parse()?;
        let tracking = &mut self.function.tracking;
        tracking.replacements = replacements;
        tracking.values = values;
        tracking.openings = openings;
        self.function.frame.addresses = addresses.into();
        self.end_line()
    }

    /// To be called when all tables have been read.
    pub(super) fn check_tracked_values(&mut self) -> Parsed {
        let Tracking {
            values,
            facts,
            openings,
            ..
        } = &self.function.tracking;
        let facts = facts.iter().chain(openings.iter().map(|(_, fact)| fact));
        let of_facts = facts.clone().filter_map(|fact| fact.value());
        let has_operands = facts
            .filter_map(|fact| fact.operand())
            .all(|it| (it as usize) < self.function.debug.operands.len());
        let of_operands =
            self.function
                .debug
                .operands
                .iter()
                .filter_map(|operand| match *operand {
                    DebugOperand::Tracked { number, .. } => Some(number),
                    _ => None,
                });
        let is_sound = has_operands
            && of_facts
                .chain(of_operands)
                .all(|value| (value as usize) < values.len())
            && values
                .iter()
                .filter_map(|value| value.argument)
                .all(|register| register.is_tracked_physical());
        self.require(is_sound, "a tracked value is not defined")
    }
}

fn is_shallow(operands: &[DebugOperand], position: u32, depth: u32) -> bool {
    let is_input = |input| depth > 1 && is_shallow(operands, input, depth - 1);
    operands
        .get(position as usize)
        .is_some_and(|operand| match *operand {
            DebugOperand::Operation { operands, .. } => operands.into_iter().all(is_input),
            DebugOperand::Extension { operand, .. } => is_input(operand),
            _ => true,
        })
}
