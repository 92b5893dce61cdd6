//! The syntax of a whole function: its name, its tables and its body.
//!
//! What the LLVM function declares stays with that: the signature, the attributes and the prefix
//! data.

use rcc_ir::{Clause, Function, SymbolId};

use super::{Names, Parsed, Parser, Printer, Progress, Syntax, SyntaxError};
use crate::Context;
use crate::debug::VariableFlow;
use crate::machine::{Frame, FrameSlot, MachineFunction, PoolConstant, RegisterSet, SlotKind};
use crate::verify::verify;

const KEYS: &[&str] = &[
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
/// It comes first, since the locations that the other keys speak of depend on it.
const LIFETIMES_KEY: &str = "debugLifetimes";
const MAX_SLOT_SIZE: u64 = 1 << 48;

pub fn print(function: &MachineFunction, progress: &Progress, context: &Context) -> String {
    let MachineFunction {
        symbol,
        frame,
        constants,
        jump_tables,
        assembly,
        exceptions,
        ..
    } = function;
    let mut printer = Printer::new(function, context);
    printer.write("name: ").print(symbol);
    if !function.debug.tenures.is_empty() {
        printer
            .write("\n")
            .write(LIFETIMES_KEY)
            .write(": ")
            .print(&true);
    }
    printer.write("\nform: ").print(&progress.form);
    printer.write("\nframeInfo: ").print(frame).write("\n");
    printer.table("stack", "%stack.", &frame.slots.raw);
    printer.table("constants", "%const.", constants);
    printer.table("jumpTables", "%jump-table.", jump_tables);
    printer.table("inlineAsm", "%asm.", assembly);
    if *exceptions != Default::default() {
        printer.write("exceptions: ").print(exceptions).write("\n");
    }
    printer.table("joined", "%variable.", &progress.joined);
    printer.debug_tables();
    printer.write("body:\n").blocks();
    printer.listing.text
}

impl Printer<'_> {
    pub(super) fn table(&mut self, key: &str, prefix: &str, entries: &[impl Syntax]) {
        self.annotated_table(key, prefix, 0, entries, |_, _| {});
    }

    /// The entries are numbered from `first`. `annotate` may add a comment to the one with a given
    /// number.
    pub(super) fn annotated_table(
        &mut self,
        key: &str,
        prefix: &str,
        first: usize,
        entries: &[impl Syntax],
        annotate: impl Fn(&mut Self, usize),
    ) {
        if !entries.is_empty() {
            self.write(key).write(":\n");
        }
        for (number, entry) in (first..).zip(entries) {
            annotate(
                self.write("  ")
                    .write(prefix)
                    .write(number)
                    .write(": ")
                    .print(entry),
                number,
            );
            self.write("\n");
        }
    }
}

/// The function that `text` holds the code of.
pub fn saved_name(text: &[u8], context: &Context, names: &Names) -> Result<SymbolId, SyntaxError> {
    Parser::new(text, &mut MachineFunction::default(), context, names).name_line()
}

/// Replaces `function` by the verified contents of `text`. `declared` is the LLVM function of the
/// same name.
pub fn parse(
    text: &[u8],
    declared: &mut Function,
    function: &mut MachineFunction,
    context: &Context,
    names: &Names,
) -> Result<Progress, SyntaxError> {
    function.clear();
    let mut parser = Parser::new(text, function, context, names);
    parser.function.symbol = parser.name_line()?;
    if !parser.lifetimes_line()? {
        declared.lifetimes.clear();
    }
    VariableFlow::default().run(declared, context);
    parser.adopt(declared)?;
    let progress = parser.tables()?;
    let offsets = parser.blocks()?;
    verify(function, progress.form, context).map_err(|fault| {
        let first = function.blocks[fault.block].instructions.start as usize;
        let offset = fault.position.map_or(offsets.blocks[&fault.block], |it| {
            offsets.instructions[first + it]
        });
        SyntaxError {
            offset,
            message: fault.message,
        }
    })?;
    Ok(progress)
}

impl Parser<'_> {
    fn name_line(&mut self) -> Parsed<SymbolId> {
        self.key(&["name"])?;
        let symbol = self.parse()?;
        self.end_line().map(|()| symbol)
    }

    /// Whether the lifetime marks of the LLVM function start points of their own.
    fn lifetimes_line(&mut self) -> Parsed<bool> {
        if !self.sees(LIFETIMES_KEY) {
            return Ok(false);
        }
        self.key(&[LIFETIMES_KEY])?;
        let are_followed = self.parse()?;
        self.end_line().map(|()| are_followed)
    }

    fn adopt(&mut self, declared: &mut Function) -> Parsed {
        let convention = self
            .context
            .convention(&declared.signature)
            .or_else(|error| self.fail(error.0))?;
        self.function.exception_registers = RegisterSet::of(&convention.exception);
        self.function.frame.signature = declared.signature;
        self.function.prefix = declared.prefix.take();
        self.adopt_debug(&mut declared.debug);
        Ok(())
    }

    /// All that precedes the first block.
    fn tables(&mut self) -> Parsed<Progress> {
        let mut progress = Progress::default();
        let mut seen = Vec::new();
        loop {
            let key = self.key(KEYS)?;
            self.require(!seen.contains(&key), "this key is given twice")?;
            seen.push(key);
            match key {
                "form" => progress.form = self.parse()?,
                "frameInfo" => self.frame()?,
                "stack" => self.slots()?,
                "constants" => self.function.constants = self.table("%const.", check_constant)?,
                "jumpTables" => self.function.jump_tables = self.table("%jump-table.", |_| None)?,
                "inlineAsm" => self.function.assembly = self.table("%asm.", |_| None)?,
                "exceptions" => self.exceptions()?,
                "joined" => progress.joined = self.table("%variable.", |_| None)?,
                "debugLocations" => self.debug_locations()?,
                "debugValues" => self.debug_operands()?,
                "debugState" => self.debug_state()?,
                _ => {
                    return self
                        .check_tracked_values()
                        .and_then(|()| self.end_line())
                        .map(|()| progress);
                }
            }
            if matches!(key, "form" | "frameInfo" | "exceptions") {
                self.end_line()?;
            }
        }
    }

    fn frame(&mut self) -> Parsed {
        let stated: Frame = self.parse()?;
        let frame = &mut self.function.frame;
        *frame = Frame {
            slots: std::mem::take(&mut frame.slots),
            signature: frame.signature,
            ..stated
        };
        Ok(())
    }

    fn slots(&mut self) -> Parsed {
        let slots = self.table("%stack.", check_slot)?;
        let has_room = |slot: &FrameSlot| {
            let SlotKind::Guest(host) = slot.kind else {
                return true;
            };
            slots.get(host as usize).is_some_and(|host| {
                matches!(host.kind, SlotKind::Local(_)) && host.size >= slot.size
            })
        };
        self.require(
            slots.iter().all(has_room),
            "the host of a guest must be a local that is at least as large",
        )?;
        self.function.frame.slots = slots.into();
        Ok(())
    }

    /// `check` says what is wrong with an entry.
    pub(super) fn table<T: Syntax>(
        &mut self,
        prefix: &str,
        check: fn(&T) -> Option<&'static str>,
    ) -> Parsed<Vec<T>> {
        self.table_from(0, prefix, check)
    }

    pub(super) fn table_from<T: Syntax>(
        &mut self,
        first: usize,
        prefix: &str,
        check: fn(&T) -> Option<&'static str>,
    ) -> Parsed<Vec<T>> {
        self.end_line()?;
        let mut entries = Vec::new();
        while self.sees(prefix) {
            let index = self.index(prefix)?;
            let offset = self.token;
            if index as usize != first + entries.len() {
                return self.fail(format!(
                    "expected {prefix}{}: entries are numbered in order",
                    first + entries.len()
                ));
            }
            self.expect(":")?;
            let entry = self.parse()?;
            if let Some(message) = check(&entry) {
                return Err(SyntaxError {
                    offset,
                    message: message.into(),
                });
            }
            entries.push(entry);
            self.end_line()?;
        }
        Ok(entries)
    }

    fn exceptions(&mut self) -> Parsed {
        self.function.exceptions = self.parse()?;
        let rcc_ir::Exceptions {
            pads,
            types,
            filters,
            ..
        } = &self.function.exceptions;
        let is_known = |clause: &Clause| match *clause {
            Clause::Catch(selector) => (1..=types.len()).contains(&(selector as usize)),
            Clause::Filter(position) => (position as usize) < filters.len(),
            Clause::Cleanup => true,
        };
        self.require(
            pads.is_sorted_by(|a, b| a.block < b.block),
            "the pads must be in the order of their blocks",
        )?;
        self.require(
            filters
                .iter()
                .all(|&selector| selector as usize <= types.len()),
            "a filter names no type",
        )?;
        self.require(
            pads.iter().flat_map(|pad| &pad.clauses).all(is_known),
            "a clause names no type or filter",
        )
    }
}

fn check_slot(slot: &FrameSlot) -> Option<&'static str> {
    let is_sound = slot.alignment.is_power_of_two() && slot.size <= MAX_SLOT_SIZE;
    (!is_sound).then_some("this slot is too large, or its alignment is no power of two")
}

fn check_constant(constant: &PoolConstant) -> Option<&'static str> {
    (!matches!(constant.bytes, 4 | 8 | 16 | 32)).then_some("a constant has 4, 8, 16 or 32 bytes")
}
