//! The syntax of variables, of the expressions that give their values, and of the ranges of points
//! in which each expression holds.

use rcc_ir::{
    DebugExpression, ExpressionId, Fragment, Interval, MetadataId, Operator, ScopeId, SlotId,
    SlotLifetime, Span, Variable, VariablePiece,
};

use super::values::ValueNumber;
use crate::machine_text::{Parsed, Parser, Printer, Syntax, record, variants};

struct ExpressionEntry {
    values: Vec<ValueNumber>,
    operators: Vec<Operator>,
    fragment: Fragment,
    is_address: bool,
}

#[derive(Default)]
struct VariableEntry {
    node: Option<MetadataId>,
    scope: ScopeId,
    argument: u16,
    is_label: bool,
    pieces: Vec<PieceEntry>,
}

#[derive(PartialEq)]
struct PieceEntry {
    fragment: Fragment,
    intervals: Vec<Interval>,
}

#[derive(Default)]
struct LifetimeEntry {
    slot: Option<SlotId>,
    points: Vec<Span>,
}

record!(ExpressionEntry {
    "values": values,
    "operators": operators,
    "fragment": fragment,
    "address": is_address,
} from Self {
    values: Vec::new(),
    operators: Vec::new(),
    fragment: Fragment::WHOLE,
    is_address: false,
});

record!(VariableEntry {
    "node": node,
    "scope": scope,
    "argument": argument,
    "label": is_label,
    "pieces": pieces,
} from Self::default());

record!(PieceEntry { "fragment": fragment, "ranges": intervals }
    from Self { fragment: Fragment::WHOLE, intervals: Vec::new() });

record!(LifetimeEntry { "slot": slot, "points": points } from Self::default());

variants!(Operator {
    "value": Argument { 0: position },
    "constant": Constant { bits: value, is_signed: has_sign },
    "add": Add { 0: addend },
    "convert": Convert { bits: width, is_signed: has_sign },
    "load": Load { bytes: size },
    "register": Register { number: number, offset: offset },
    "dwarf": Plain { 0: code },
});

impl Printer<'_> {
    pub(super) fn debug_expressions(&mut self) {
        let debug = &self.function.debug;
        self.heading("debugExpressions", debug.expressions.len());
        for (id, expression) in debug.expressions.iter() {
            let values = expression.operands.start..expression.operands.end;
            let entry = ExpressionEntry {
                values: values.map(ValueNumber).collect(),
                operators: debug.operators[expression.operators.range()].to_vec(),
                fragment: expression.fragment,
                is_address: expression.is_address,
            };
            self.entry("%expr.", id.0, &entry, None);
        }
    }

    pub(super) fn debug_variables(&mut self) {
        let debug = &self.function.debug;
        let piece_entry = |piece: &VariablePiece| PieceEntry {
            fragment: piece.fragment,
            intervals: debug.intervals[piece.intervals.range()].to_vec(),
        };
        self.heading("debugVariables", debug.variables.len());
        for (id, variable) in debug.variables.iter() {
            let pieces = &debug.pieces[variable.pieces.range()];
            let entry = VariableEntry {
                node: Some(variable.node),
                scope: variable.scope,
                argument: variable.argument,
                is_label: variable.is_label,
                pieces: pieces.iter().map(piece_entry).collect(),
            };
            let name = self.source_name(variable.node);
            self.entry("%local.", id.0, &entry, name.as_deref());
        }
    }

    pub(super) fn slot_lifetimes(&mut self) {
        let debug = &self.function.debug;
        self.heading("debugSlotLifetimes", debug.slot_lifetimes.len());
        for (number, lifetime) in (0..).zip(&debug.slot_lifetimes) {
            let intervals = &debug.intervals[lifetime.intervals.range()];
            let entry = LifetimeEntry {
                slot: Some(lifetime.slot),
                points: intervals.iter().map(|interval| interval.points).collect(),
            };
            self.entry("%lifetime.", number, &entry, None);
        }
    }
}

impl Parser<'_> {
    pub fn debug_expressions(&mut self) -> Parsed {
        self.entries("%expr.", 0, Self::add_expression)
    }

    fn add_expression(&mut self, entry: ExpressionEntry) -> Parsed {
        let values = &entry.values;
        let are_consecutive = values.is_sorted_by(|a, b| a.0 + 1 == b.0);
        self.require(are_consecutive, "these values must be consecutive")?;
        let first = values.first().map_or(0, |value| value.0 as usize);
        let debug = &mut self.function.debug;
        debug.expressions.push(DebugExpression {
            operators: Span::append(&mut debug.operators, entry.operators),
            operands: Span::new(first, first + values.len()),
            fragment: entry.fragment,
            is_address: entry.is_address,
        });
        Ok(())
    }

    pub fn debug_variables(&mut self) -> Parsed {
        self.entries("%local.", 0, Self::add_variable)
    }

    fn add_variable(&mut self, entry: VariableEntry) -> Parsed {
        let has_scopes = !self.function.debug.scopes.is_empty();
        self.require(has_scopes, "debugScopes must come before any variable")?;
        let Some(node) = entry.node else {
            return self.fail("a variable needs its node");
        };
        self.require(
            (entry.pieces).is_sorted_by(|a, b| a.fragment.end <= b.fragment.start),
            "pieces must ascend without overlap",
        )?;
        let first_piece = self.function.debug.pieces.len();
        for piece in entry.pieces {
            self.add_piece(piece)?;
        }
        let debug = &mut self.function.debug;
        debug.variables.push(Variable {
            node,
            scope: entry.scope,
            argument: entry.argument,
            is_label: entry.is_label,
            pieces: Span::new(first_piece, debug.pieces.len()),
        });
        Ok(())
    }

    fn add_piece(&mut self, entry: PieceEntry) -> Parsed {
        let PieceEntry {
            fragment,
            intervals,
        } = entry;
        let is_empty = intervals.is_empty() || fragment.start == fragment.end;
        self.require(!is_empty, "a piece needs some bits and a range")?;
        let covers_piece = |interval: &Interval| {
            let expressions = &self.function.debug.expressions;
            interval.expression == ExpressionId::NONE
                || expressions[interval.expression].fragment.contains(fragment)
        };
        self.require(
            intervals.iter().all(covers_piece),
            "an expression must cover all bits of its piece",
        )?;
        let intervals = self.add_intervals(intervals)?;
        self.function.debug.pieces.push(VariablePiece {
            fragment,
            intervals,
        });
        Ok(())
    }

    pub fn slot_lifetimes(&mut self) -> Parsed {
        self.entries("%lifetime.", 0, Self::add_lifetime)
    }

    fn add_lifetime(&mut self, entry: LifetimeEntry) -> Parsed {
        let Some(slot) = entry.slot else {
            return self.fail("a lifetime needs its slot");
        };
        let previous = self.function.debug.slot_lifetimes.last();
        self.require(
            previous.is_none_or(|previous| previous.slot < slot),
            "lifetimes must be in the order of their slots",
        )?;
        let alive = |points| Interval {
            points,
            expression: ExpressionId::ALIVE,
        };
        let intervals = self.add_intervals(entry.points.into_iter().map(alive).collect())?;
        self.function
            .debug
            .slot_lifetimes
            .push(SlotLifetime { slot, intervals });
        Ok(())
    }

    fn add_intervals(&mut self, intervals: Vec<Interval>) -> Parsed<Span> {
        self.require(
            intervals.is_sorted_by(|a, b| a.points.end <= b.points.start),
            "ranges must ascend without overlap",
        )?;
        Ok(Span::append(&mut self.function.debug.intervals, intervals))
    }
}

/// A half-open range, as `start to end`. An end that is as large as can be is written `end`.
impl Syntax for Span {
    fn print(&self, printer: &mut Printer) {
        printer.write(self.start).write(" to ");
        match self.end {
            u32::MAX => printer.write("end"),
            end => printer.write(end),
        };
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        let start = parser.parse()?;
        parser.one_of(&["to"])?;
        let end = match parser.eat_word("end") {
            true => u32::MAX,
            false => parser.parse()?,
        };
        parser.require(start <= end, "this range ends before it starts")?;
        Ok(Self { start, end })
    }
}

impl Syntax for Fragment {
    fn print(&self, printer: &mut Printer) {
        let Self { start, end } = *self;
        printer.print(&Span { start, end });
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        let Span { start, end } = parser.parse()?;
        Ok(Self { start, end })
    }
}

/// A range of points and its expression, as `2 to 5: %expr.0`. A label's range has no expression.
impl Syntax for Interval {
    fn print(&self, printer: &mut Printer) {
        printer.print(&self.points);
        if self.expression != ExpressionId::NONE {
            printer.write(": %expr.").write(self.expression.0);
        }
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        let points = parser.parse()?;
        let count = parser.function.debug.expressions.len();
        let expression = match parser.eat(":") {
            true => ExpressionId(parser.known_index("%expr.", count)?),
            false => ExpressionId::NONE,
        };
        Ok(Self { points, expression })
    }
}
