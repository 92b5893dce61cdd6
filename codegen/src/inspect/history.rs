//! A function after each pass, with what ties the copies together: its values and its source lines.

use std::fmt;
use std::ops::Range;

use rcc_ir::{Function, FunctionDebug, IndexVec, Location, Value};
use rustc_hash::FxHashMap;

use super::{Graph, Slot};
use crate::Context;
use crate::analysis::Point;
use crate::machine::{MachineFunction, Register, Virtual};
use crate::machine_text::{Listing, Mark, list_body};

#[derive(Debug, Default)]
pub struct History {
    pub steps: Vec<Step>,
    /// Absent at `-O0`, whose allocator has no intervals.
    pub chart: Option<Chart>,
    /// By position among the operands: the register that allocation put there, and the one that it
    /// replaced.
    origins: FxHashMap<u32, (Register, Virtual)>,
}

#[derive(Debug)]
pub struct Step {
    pub pass: &'static str,
    pub lines: Vec<Line>,
    /// Absent before selection.
    pub graph: Option<Graph>,
}

#[derive(Debug, Default)]
pub struct Line {
    pub text: String,
    /// A file's name and a line in it.
    pub source: Option<(String, u32)>,
    /// The parts of the text that stand for values, in order, each with a name that holds in all
    /// steps.
    pub values: Vec<(Range<usize>, String)>,
}

/// Where each variable is at each slot index.
#[derive(Debug, Default)]
pub struct Chart {
    pub blocks: Vec<(rcc_ir::BlockId, Range<u32>)>,
    pub rows: Vec<ChartRow>,
}

#[derive(Debug)]
pub struct ChartRow {
    /// The leader first.
    pub values: Vec<Virtual>,
    pub live: Vec<Range<u32>>,
    /// The parts of `live` that have a register, with its name.
    pub assigned: Vec<(Range<u32>, &'static str)>,
    /// Where it is in the rest: a stack slot, or `None` if it is computed again.
    pub slot: Option<rcc_ir::SlotId>,
    pub uses: Vec<u32>,
}

impl fmt::Display for Chart {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "********** REGISTER MAP **********")?;
        for row in &self.rows {
            write!(out, "\n%{} ->", row.values[0].0)?;
            for (range, register) in &row.assigned {
                write!(
                    out,
                    " ${register} [{},{})",
                    Slot(Point(range.start)),
                    Slot(Point(range.end))
                )?;
            }
            match row.slot {
                Some(slot) => write!(out, " %stack.{}", slot.0)?,
                None if row.assigned.is_empty() => write!(out, " computed again where it is used")?,
                None => {}
            }
        }
        Ok(())
    }
}

impl History {
    pub(crate) fn add_ir(&mut self, pass: &'static str, function: &Function, context: &Context) {
        let lines = rcc_ir::list(function, context.module)
            .into_iter()
            .map(|(text, value)| Line {
                source: value
                    .and_then(|value| source(&function.debug, function.locations[value], context)),
                values: numbered(&text, 'v')
                    .map(|(range, number)| (range, format!("{pass}.{number}")))
                    .collect(),
                text,
            });
        self.steps.push(Step {
            pass,
            lines: lines.collect(),
            graph: None,
        });
    }

    /// Gives the values of the last step the names of the registers that selection chose for them.
    pub(crate) fn link_values(&mut self, registers: &IndexVec<Value, Option<Virtual>>) {
        let lines = self
            .steps
            .last_mut()
            .into_iter()
            .flat_map(|step| &mut step.lines);
        for Line { text, values, .. } in lines {
            for ((_, name), (_, number)) in values.iter_mut().zip(numbered(text, 'v')) {
                if let Some(Some(register)) = registers.raw.get(number) {
                    *name = register.0.to_string();
                }
            }
        }
    }

    /// Allocation changes operands where they lie, except that it may exchange the inputs of an
    /// instruction.
    pub(crate) fn note_allocation(
        &mut self,
        original: &MachineFunction,
        allocated: &MachineFunction,
        chart: Option<Chart>,
        context: &Context,
    ) {
        let rows = chart.iter().flat_map(|chart| &chart.rows);
        let rows: FxHashMap<_, _> = rows
            .flat_map(|row| row.values.iter().map(move |&value| (value, row)))
            .collect();
        let ever_has = |value: Virtual, register: Register| {
            let name = context.target.registers().name(register);
            rows.get(&value)
                .is_none_or(|row| row.assigned.iter().any(|&(_, given)| given == name))
        };
        for &instruction in original
            .layout
            .iter()
            .flat_map(|&block| original.code(block))
        {
            let values = || {
                original
                    .operands(instruction)
                    .iter()
                    .filter_map(|operand| operand.virtual_use())
            };
            for position in instruction.operands.range() {
                if let Some((value, _)) = original.operands[position].as_virtual()
                    && let Some(register) = allocated.operands[position]
                        .register()
                        .filter(|it| it.is_tracked_physical())
                    && let Some(value) = [value]
                        .into_iter()
                        .chain(values())
                        .find(|&it| ever_has(it, register))
                {
                    self.origins.insert(position as u32, (register, value));
                }
            }
        }
        self.chart = chart;
    }

    pub(crate) fn add_machine(
        &mut self,
        pass: &'static str,
        function: &MachineFunction,
        joined: &[Vec<Virtual>],
        context: &Context,
    ) {
        let mut listing = list_body(function, context);
        for variable in joined {
            let names: Vec<_> = variable
                .iter()
                .map(|register| format!("%{}", register.0))
                .collect();
            listing.text += &format!("  ; joined: {}\n", names.join(", "));
        }
        let lines = self.machine_lines(&listing, function, context);
        self.steps.push(Step {
            pass,
            lines,
            graph: Some(Graph::of(function, context)),
        });
    }

    fn machine_lines(
        &self,
        listing: &Listing,
        function: &MachineFunction,
        context: &Context,
    ) -> Vec<Line> {
        let mut marks = listing.marks.iter().peekable();
        let mut start = 0;
        let mut lines = Vec::new();
        for text in listing.text.lines() {
            let values = numbered(text, '%')
                .map(|(range, number)| (range, number.to_string()))
                .collect();
            let mut line = Line {
                text: text.to_owned(),
                source: None,
                values,
            };
            while let Some((range, mark)) =
                marks.next_if(|(range, _)| range.end <= start + text.len())
            {
                match *mark {
                    Mark::Instruction(location) => {
                        line.source = source(&function.debug, location, context)
                    }
                    Mark::Operand(position) => {
                        let now = function.operands[position as usize].register();
                        let origin = self
                            .origins
                            .get(&position)
                            .filter(|(register, _)| Some(*register) == now);
                        let range = range.start - start..range.end - start;
                        line.values
                            .extend(origin.map(|(_, value)| (range, value.0.to_string())));
                    }
                    Mark::Block(_) => {}
                }
            }
            start += text.len() + 1;
            lines.push(line);
        }
        lines
    }
}

fn source(debug: &FunctionDebug, location: Location, context: &Context) -> Option<(String, u32)> {
    let place = debug
        .locations
        .raw
        .get(location.0 as usize)
        .filter(|it| location != Location::NONE && it.line > 0)?;
    Some((
        String::from_utf8_lossy(&context.module.debug.files.get(place.file).name).into_owned(),
        place.line,
    ))
}

/// The words of `text` that are `sigil` and a number.
fn numbered(text: &str, sigil: char) -> impl Iterator<Item = (Range<usize>, usize)> {
    text.match_indices(sigil).filter_map(|(start, _)| {
        let before = &text[..start];
        let after = &text[start + 1..];
        let word = after
            .split(|character: char| !character.is_ascii_alphanumeric())
            .next()?;
        before
            .ends_with([' ', '('])
            .then_some((start..start + 1 + word.len(), word.parse().ok()?))
    })
}
