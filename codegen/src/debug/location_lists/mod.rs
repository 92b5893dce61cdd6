//! Builds the location list of a variable. It joins the expression that the variable has at each
//! point with the place that each value has at each address.
//!
//! Only the code of the variable's scope is looked at. An entry extends over other code if the same
//! location holds where the scope resumes, so a variable that never moves within its scope needs no
//! list.

mod writer;

use std::ops::Range;

use rcc_ir::{ExpressionId, IndexVec, Module, SlotId, Span, Variable};
use rcc_objwriter::dwarf::{Expression, Format};
use smallvec::SmallVec;

use super::Budget;
use super::code::CodeMap;
use super::value_locations::ValueLocations;
use crate::machine::{MachineFunction, RegisterFile};
use writer::Writer;

/// An expression for each piece of a variable.
type PieceExpressions = SmallVec<[ExpressionId; 8]>;

/// A finished function, with the results of the analyses that describing it needs.
#[derive(Clone, Copy)]
pub struct FinishedFunction<'a> {
    pub module: &'a Module,
    pub format: Format,
    pub registers: &'static RegisterFile,
    pub function: &'a MachineFunction,
    pub code: &'a CodeMap,
    pub value_locations: &'a ValueLocations,
    /// For each slot that shares its memory with another, the intervals in which it is alive. It is
    /// empty if no slot does.
    pub shared_lifetimes: &'a IndexVec<SlotId, Option<Span>>,
}

pub enum VariableLocation<'a> {
    OptimizedOut,
    /// One location holds throughout the variable's scope.
    Single(&'a Expression),
    List(&'a [(Range<u32>, Expression)]),
}

#[derive(Default)]
pub struct Locator {
    /// The first `count` entries are in use. The rest are kept for their allocations.
    entries: Vec<(Range<u32>, Expression)>,
    count: usize,
    /// The offset at which a new entry must start to be merged with the last one.
    resumption: u32,
    whole: Expression,
    part: Expression,
}

impl Locator {
    /// `bits` is the size of the variable. It may be `UNKNOWN_SIZE` unless the variable is in
    /// pieces.
    pub fn locate(
        &mut self,
        finished: FinishedFunction,
        variable: &Variable,
        bits: u32,
        budget: &mut Budget,
    ) -> VariableLocation<'_> {
        let debug = &finished.function.debug;
        let runs = finished.code.runs.of(variable.scope);
        let mut pieces = &debug.pieces[variable.pieces.range()];
        pieces = &pieces[..pieces.partition_point(|piece| piece.fragment.start < bits)];
        let is_own_parameter =
            variable.argument != 0 && debug.scopes[variable.scope].instance.0 == 0;
        let mut writer = Writer {
            pieces,
            bits,
            allows_entry_values: is_own_parameter,
            ..Writer::new(finished, 0)
        };
        self.count = 0;
        let points = &finished.code.points;
        let mut position = 0;
        for (index, &run) in runs.iter().enumerate().filter(|_| !pieces.is_empty()) {
            if budget.is_spent() {
                break;
            }
            position += points[position..].partition_point(|&(offset, _)| offset <= run.start) - 1;
            let first = position;
            self.locate_in_run(&mut writer, run, &mut position);
            if self.count > 0 && self.resumption == run.end {
                self.resumption = runs.get(index + 1).map_or(run.end, |next| next.start);
            }
            budget.spend((1 + position - first) * pieces.len());
        }
        match (&self.entries[..self.count], runs) {
            ([], _) => VariableLocation::OptimizedOut,
            ([(code, only)], [first, ..])
                if code.start == first.start && code.end == runs[runs.len() - 1].end =>
            {
                VariableLocation::Single(only)
            }
            (entries, _) => VariableLocation::List(entries),
        }
    }

    /// How a debugger that is in a callee can compute an operand of the call that ends at `end`.
    pub fn value_in_call(
        &mut self,
        finished: FinishedFunction,
        operand: u32,
        end: u32,
        is_tail: bool,
    ) -> Option<&Expression> {
        let mut writer = Writer {
            has_frame: !is_tail,
            ..Writer::new(finished, end - 1)
        };
        self.whole.clear();
        writer.push(
            finished.function.debug.operands[operand as usize],
            0,
            &mut self.whole,
        )?;
        Some(&self.whole)
    }

    /// Adds the entries for one run of the scope's code. `position` is an index into
    /// `CodeMap::points`, which moves from the start of the run to its end.
    fn locate_in_run(&mut self, writer: &mut Writer, run: Span, position: &mut usize) {
        let points = &writer.finished.code.points;
        let mut expressions = PieceExpressions::new();
        let mut next_expressions = PieceExpressions::new();
        let mut start = run.start;
        let mut unchanged = writer.expressions_at(points[*position].1, &mut expressions);
        while let Some(&(offset, point)) = points
            .get(*position + 1)
            .filter(|&&(offset, _)| offset < run.end)
        {
            *position += 1;
            if !(unchanged.start..unchanged.end).contains(&point) {
                unchanged = writer.expressions_at(point, &mut next_expressions);
                if next_expressions != expressions {
                    self.add(writer, start..offset, &expressions);
                    std::mem::swap(&mut expressions, &mut next_expressions);
                    start = offset;
                }
            }
        }
        self.add(writer, start..run.end, &expressions);
    }

    /// Adds the entries for a range of code in which the expressions stay the same, although their
    /// values may move.
    fn add(&mut self, writer: &mut Writer, mut code: Range<u32>, expressions: &[ExpressionId]) {
        while !code.is_empty()
            && expressions
                .iter()
                .any(|&expression| expression != ExpressionId::NONE)
        {
            writer.at = code.start;
            writer.until = code.end;
            self.whole.clear();
            if writer
                .write_variable(expressions, &mut self.whole, &mut self.part)
                .is_some()
            {
                self.push(code.start..writer.until);
            }
            code.start = writer.until;
        }
    }

    /// Adds `self.whole` as the location for `code`, or extends the last entry if that is the same.
    fn push(&mut self, code: Range<u32>) {
        let is_adjacent = std::mem::replace(&mut self.resumption, code.end) == code.start;
        if let Some((last, _)) = self.entries[..self.count]
            .last_mut()
            .filter(|it| is_adjacent && it.1 == self.whole)
        {
            last.end = code.end;
            return;
        }
        self.entries
            .resize_with(self.entries.len().max(self.count + 1), Default::default);
        self.entries[self.count].0 = code;
        std::mem::swap(&mut self.entries[self.count].1, &mut self.whole);
        self.count += 1;
    }
}

impl<'a> Writer<'a> {}

/// Fills `FinishedFunction::shared_lifetimes`.
pub fn find_shared_lifetimes(
    function: &MachineFunction,
    shared_lifetimes: &mut IndexVec<SlotId, Option<Span>>,
) {
    let frame = &function.frame;
    let guests = || {
        frame
            .slots
            .indices()
            .filter(|&slot| frame.host(slot) != slot)
    };
    shared_lifetimes.clear();
    if function.debug.slot_lifetimes.is_empty() || guests().next().is_none() {
        return;
    }
    shared_lifetimes.reset(frame.slots.len(), None);
    for slot in guests().flat_map(|guest| [guest, frame.host(guest)]) {
        let found = function
            .debug
            .slot_lifetimes
            .binary_search_by_key(&slot, |lifetime| lifetime.slot);
        shared_lifetimes[slot] = found
            .ok()
            .map(|position| function.debug.slot_lifetimes[position].intervals);
    }
}
