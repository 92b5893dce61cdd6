//! Live intervals as text: their segments and value numbers, and the code with the definition that
//! reaches each use.

use std::fmt::{self, Write};

use rcc_ir::{BlockId, IndexVec};

use crate::Context;
use crate::analysis::{Intervals, Point, Structure};
use crate::machine::{MachineFunction, Virtual};
use crate::machine_text::print_instruction;

/// A point, with a letter for its place in the instruction: the boundary, early clobbers, clobbers,
/// or results.
#[derive(Clone, Copy)]
pub struct SlotIndex(pub Point);

impl fmt::Display for SlotIndex {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const LETTERS: [char; 4] = ['B', 'e', 'c', 'r'];
        let Self(point) = self;
        let letter = LETTERS[point.0 as usize % LETTERS.len()];
        out.pad(&format!("{}{letter}", point.gap().0))
    }
}

pub fn list_intervals(
    title: &str,
    function: &MachineFunction,
    structure: &Structure,
    intervals: &Intervals,
    context: &Context,
) -> String {
    let name = context.module.symbols[function.symbol].name.escape_ascii();
    let text = format!("********** INTERVALS of @{name} {title} **********\n");
    let numbers = vec![None; function.classes.len()].into();
    let mut lister = Lister {
        function,
        structure,
        intervals,
        context,
        numbers,
        text,
    };
    let _ = lister.all();
    lister.text
}

struct Lister<'a> {
    function: &'a MachineFunction,
    structure: &'a Structure,
    intervals: &'a Intervals,
    context: &'a Context<'a>,
    /// For each value: the interval that holds it, and its number there.
    numbers: IndexVec<Virtual, Option<(Virtual, usize)>>,
    text: String,
}

impl Lister<'_> {
    fn all(&mut self) -> fmt::Result {
        for register in self.function.classes.indices() {
            self.interval(register)?;
        }
        self.text.push_str("********** MACHINEINSTRS **********");
        for &block in self.structure.order() {
            self.block(block)?;
        }
        Ok(())
    }

    fn interval(&mut self, register: Virtual) -> fmt::Result {
        let segments = &self.intervals.segments[register];
        let mut values = Vec::new();
        if segments.is_empty() {
            return Ok(());
        }
        write!(self.text, "%{} ", register.0)?;
        for segment in segments {
            let (_, number) = *self.numbers[segment.value].get_or_insert_with(|| {
                values.push(segment.value);
                (register, values.len() - 1)
            });
            write!(
                self.text,
                "[{},{}:{number})",
                SlotIndex(segment.range.start),
                SlotIndex(segment.range.end)
            )?;
        }
        for &value in &values {
            let definition = self.definition(value);
            write!(self.text, "  {definition}")?;
            if values.len() > 1 {
                write!(self.text, "(%{})", value.0)?;
            }
        }
        writeln!(self.text)
    }

    fn definition(&self, value: Virtual) -> String {
        let known = self.intervals.values[value];
        let number = self.numbers[value].map_or(0, |(_, number)| number);
        format!(
            "{number}@{}{}",
            SlotIndex(known.local.start),
            if known.phi.is_some() { "-phi" } else { "" }
        )
    }

    /// Names the definition that reaches a use. It asks the interval and not the code, so that a
    /// wrong interval shows.
    fn reaching(&self, used: Virtual, point: Point) -> String {
        let holder = self.numbers[used].map_or(used, |(holder, _)| holder);
        match self.intervals.value_at(holder, point) {
            Some(value) if holder == used => format!("%{} <- {}", used.0, self.definition(value)),
            Some(value) => format!("%{} <- {} of %{}", used.0, self.definition(value), holder.0),
            None => format!("%{} is undefined", used.0),
        }
    }

    fn block(&mut self, block: BlockId) -> fmt::Result {
        let function = self.function;
        let numbering = &self.intervals.numbering;
        let start = SlotIndex(numbering.range(block).start);
        write!(
            self.text,
            "\n{start:<8}bb.{}:  ; frequency {:.3}",
            block.0, self.structure.frequencies[block]
        )?;
        for (position, phi) in function.phis(block).iter().enumerate() {
            let edges = self.structure.incoming(block).iter().map(|&incoming| {
                let argument = function.arguments(incoming.edge(function))[position];
                let source = format!("%{}, %bb.{}", argument.0, incoming.source.0);
                (
                    source,
                    self.reaching(argument, numbering.range(incoming.source).end.previous()),
                )
            });
            let (sources, reaching): (Vec<_>, Vec<_>) = edges.unzip();
            self.line(
                start,
                &format!("%{} = PHI {}", phi.0, sources.join(", ")),
                &reaching,
            )?;
        }
        for (gap, instruction) in numbering.code(function, block) {
            let uses = function
                .operands(instruction)
                .iter()
                .filter_map(|operand| operand.virtual_use());
            let reaching: Vec<_> = uses.map(|used| self.reaching(used, gap)).collect();
            self.line(
                SlotIndex(gap),
                &print_instruction(function, instruction, self.context),
                &reaching,
            )?;
        }
        Ok(())
    }

    fn line(&mut self, slot: SlotIndex, code: &str, reaching: &[String]) -> fmt::Result {
        match reaching {
            [] => write!(self.text, "\n{slot:<8}  {code}"),
            _ => write!(
                self.text,
                "\n{slot:<8}  {code:<56} ; {}",
                reaching.join(", ")
            ),
        }
    }
}
