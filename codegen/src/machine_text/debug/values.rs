//! The syntax of the values that debug expressions use, and of what tracks them through the code.

use rcc_ir::{BlockId, DebugOperand};
use rustc_hash::FxHashMap;

use crate::debug::MAX_OPERAND_DEPTH;
use crate::machine::{Fact, Place, Register, SlotAddress, TrackedValue, Virtual};
use crate::machine_text::{Parsed, Parser, Printer, Syntax, record, variants};

/// A position in `FunctionDebug::operands`.
#[derive(Clone, Copy, PartialEq)]
pub struct ValueNumber(pub u32);

/// The number of a register, which is written as the register's name.
struct RegisterNumber(u32);

#[derive(Default)]
struct State {
    replacements: Vec<(Virtual, Virtual)>,
    values: Vec<TrackedValue>,
    openings: Vec<(BlockId, Fact)>,
    addresses: Vec<Option<SlotAddress>>,
}

record!(State {
    "replaced": replacements,
    "values": values,
    "openings": openings,
    "slots": addresses,
} from Self::default());

record!(TrackedValue { "bytes": bytes, "argument": argument }
    from Self { bytes: 0, argument: None });

record!(SlotAddress { "base": base, "offset": offset, "scaled_offset": scaled_offset }
    from Self { base: None, offset: 0, scaled_offset: 0 });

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
    "register": Register { number: register as RegisterNumber, bits: width },
    "tracked": Tracked { number: value, bits: width },
    "operation": Operation { operator: code, operands: inputs, bits: width },
    "extension": Extension { operand: input, bits: width, is_signed: has_sign },
});

impl Syntax for ValueNumber {
    fn print(&self, printer: &mut Printer) {
        printer.write("%value.").write(self.0);
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        let count = parser.function.debug.operands.len();
        parser.known_index("%value.", count).map(Self)
    }
}

impl Syntax for RegisterNumber {
    fn print(&self, printer: &mut Printer) {
        printer.print(&Register(self.0));
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        parser.parse().map(|Register(number)| Self(number))
    }
}

impl Syntax for rcc_ir::Value {
    fn print(&self, printer: &mut Printer) {
        printer.write(self.0);
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        parser.fail("machine IR has no nodes")
    }
}

/// A pair is written as its two parts, with a space between.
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
    pub(super) fn debug_values(&mut self) {
        let operands = &self.function.debug.operands;
        let names = self.variable_names_by_operand();
        self.heading("debugValues", operands.len());
        for (number, operand) in (0..).zip(operands) {
            let name = names.get(&number).map(String::as_str);
            self.entry("%value.", number, operand, name);
        }
    }

    /// For each operand of an expression that holds somewhere: the name of its variable.
    fn variable_names_by_operand(&self) -> FxHashMap<u32, String> {
        let debug = &self.function.debug;
        let mut names = FxHashMap::default();
        for variable in &debug.variables.raw {
            let Some(name) = self.source_name(variable.node) else {
                continue;
            };
            let operands = debug.pieces[variable.pieces.range()]
                .iter()
                .flat_map(|piece| &debug.intervals[piece.intervals.range()])
                .filter_map(|interval| debug.expressions.raw.get(interval.expression.0 as usize))
                .flat_map(|expression| expression.operands.start..expression.operands.end);
            names.extend(operands.map(|operand| (operand, name.clone())));
        }
        names
    }

    pub(super) fn debug_state(&mut self) {
        let function = self.function;
        if function.debug.operands.is_empty() {
            return;
        }
        let state = State {
            replacements: function.tracking.replacements.clone(),
            values: function.tracking.values.clone(),
            openings: function.tracking.openings.clone(),
            addresses: function.frame.addresses.raw.clone(),
        };
        self.line("debugState", &state);
    }
}

impl Parser<'_> {
    pub fn debug_values(&mut self) -> Parsed {
        let operands = self.table("%value.")?;
        self.set_debug_values(operands)
    }

    pub fn set_debug_values(&mut self, operands: Vec<DebugOperand>) -> Parsed {
        let mut positions = 0..operands.len() as u32;
        self.require(
            positions.all(|position| is_shallow(&operands, position, MAX_OPERAND_DEPTH)),
            "a debug operand is made from too many others, or from one that is not defined",
        )?;
        self.function.debug.operands = operands;
        Ok(())
    }

    pub fn debug_state(&mut self) -> Parsed {
        let state: State = self.line()?;
        let tracking = &mut self.function.tracking;
        tracking.replacements = state.replacements;
        tracking.values = state.values;
        tracking.openings = state.openings;
        self.function.frame.addresses = state.addresses.into();
        Ok(())
    }

    pub(super) fn check_tracked_values(&self) -> Parsed {
        let debug = &self.function.debug;
        let tracking = &self.function.tracking;
        let is_value = |number: u32| (number as usize) < tracking.values.len();
        let is_operand = |position: u32| (position as usize) < debug.operands.len();

        let opening_facts = tracking.openings.iter().map(|(_, fact)| fact);
        let facts_are_sound =
            tracking.facts.iter().chain(opening_facts).all(|fact| {
                fact.value().is_none_or(is_value) && fact.operand().is_none_or(is_operand)
            });
        let operands_are_sound = debug.operands.iter().all(|operand| match *operand {
            DebugOperand::Tracked { number, .. } => is_value(number),
            _ => true,
        });
        let mut arguments = tracking.values.iter().filter_map(|value| value.argument);
        let arguments_are_sound = arguments.all(|register| register.is_tracked_physical());
        self.require(
            facts_are_sound && operands_are_sound && arguments_are_sound,
            "a tracked value is not defined",
        )?;

        // Passes note what they do with values in the locations of instructions.
        let has_values = !debug.operands.is_empty() || !tracking.values.is_empty();
        self.require(
            !has_values || !debug.scopes.is_empty(),
            "a function with debug values needs debug scopes",
        )
    }
}

/// Whether the operand at `position` exists, and is a tree of at most `depth` levels.
fn is_shallow(operands: &[DebugOperand], position: u32, depth: u32) -> bool {
    let is_input = |input| depth > 1 && is_shallow(operands, input, depth - 1);
    match operands.get(position as usize) {
        None => false,
        Some(&DebugOperand::Operation { operands, .. }) => operands.into_iter().all(is_input),
        Some(&DebugOperand::Extension { operand, .. }) => is_input(operand),
        Some(_) => true,
    }
}
