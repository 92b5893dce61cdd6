//! A function after each pass, with what ties the copies together: its values and its source lines.

use std::ops::Range;

use rcc_ir::{Function, FunctionDebug, IndexVec, Location, Value};
use rustc_hash::FxHashMap;

use super::{Graph, RegisterMap};
use crate::Context;
use crate::machine::{MachineFunction, Register, Virtual};
use crate::machine_text::{Listing, Mark, list_body};

#[derive(Debug, Default)]
pub struct History {
    pub steps: Vec<Step>,
    /// There is none at `-O0`, whose allocator has no intervals.
    pub register_map: Option<RegisterMap>,
    /// For a position in the pool of operands: the register that allocation put there, and the
    /// virtual register that it replaced.
    origins: FxHashMap<u32, (Register, Virtual)>,
}

#[derive(Debug)]
pub struct Step {
    pub pass: &'static str,
    pub lines: Vec<Line>,
    /// There is none before selection.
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

    /// Notes which virtual register each allocated operand stands for. Allocation changes operands
    /// where they lie, except that it may exchange the inputs of an instruction.
    pub(crate) fn note_allocation(
        &mut self,
        original: &MachineFunction,
        allocated: &MachineFunction,
        register_map: Option<RegisterMap>,
        context: &Context,
    ) {
        let rows = register_map
            .iter()
            .flat_map(|register_map| &register_map.rows);
        let rows: FxHashMap<_, _> = rows
            .flat_map(|row| row.values.iter().map(move |&value| (value, row)))
            .collect();
        let ever_has = |value: Virtual, register: Register| {
            let name = context.target.registers().name(register);
            rows.get(&value)
                .is_none_or(|row| row.assigned.iter().any(|&(_, given)| given == name))
        };
        let code = original
            .layout
            .iter()
            .flat_map(|&block| original.code(block));
        for &instruction in code {
            for position in instruction.operands.range() {
                let Some((stated, _)) = original.operands[position].as_virtual() else {
                    continue;
                };
                let register = allocated.operands[position].register();
                let Some(register) = register.filter(|it| it.is_tracked_physical()) else {
                    continue;
                };
                let operands = original.operands(instruction).iter();
                let inputs = operands.filter_map(|operand| operand.virtual_use());
                let mut candidates = std::iter::once(stated).chain(inputs);
                if let Some(value) = candidates.find(|&value| ever_has(value, register)) {
                    self.origins.insert(position as u32, (register, value));
                }
            }
        }
        self.register_map = register_map;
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

/// The name of the file and the line of a location, if it has them.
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

/// The words of `text` that consist of `sigil` and a number, each with that number.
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
