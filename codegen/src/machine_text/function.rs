//! The syntax of a whole function: its name, its tables and its body.
//!
//! The signature, the attributes and the annotations are not in the text. They are taken from the
//! LLVM function of the same name.

use rcc_ir::{Clause, Exceptions, Function, SymbolId};

use super::blocks::Offsets;
use super::{Names, Parsed, Parser, Printer, Progress, SyntaxError, Version, version1};
use crate::Context;
use crate::machine::{
    Form, Frame, FrameSlot, MachineFunction, PoolConstant, RegisterSet, SlotKind,
};
use crate::verify::verify;

/// The keys that follow a function's name.
const KEYS: &[&str] = &[
    "form",
    "frameInfo",
    "stack",
    "constants",
    "jumpTables",
    "inlineAsm",
    "exceptions",
    "joined",
    "debugScopes",
    "debugLocations",
    "debugValues",
    "debugExpressions",
    "debugVariables",
    "debugSlotLifetimes",
    "debugRetained",
    "debugState",
    "body",
];
const MAX_SLOT_SIZE: u64 = 1 << 48;

pub fn print(function: &MachineFunction, progress: &Progress, context: &Context) -> String {
    let mut printer = Printer::new(function, context);
    printer.line("name", &function.symbol);
    printer.line("form", &progress.form);
    printer.line("frameInfo", &function.frame);
    printer.table("stack", "%stack.", &function.frame.slots.raw);
    printer.table("constants", "%const.", &function.constants);
    printer.table("jumpTables", "%jump-table.", &function.jump_tables);
    printer.table("inlineAsm", "%asm.", &function.assembly);
    if function.exceptions != Exceptions::default() {
        printer.line("exceptions", &function.exceptions);
    }
    printer.table("joined", "%variable.", &progress.joined);
    printer.debug_tables();
    printer.write("body:\n").blocks();
    printer.listing.text
}

/// The function whose code `text` holds.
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
    parser.adopt_declaration(declared)?;
    if names.version == Version::One {
        version1::rebuild_debug(&mut parser, declared)?;
    }
    let progress = parser.tables()?;
    let offsets = parser.blocks()?;
    function.frame.reserved |= context.target.reserved_registers();
    if names.version == Version::One {
        function.frame.reserved |= version1::later_registers(context.target.registers());
    }
    function.detect_stack_registers(context.target.registers());
    verify_parsed(function, progress.form, context, &offsets)?;
    Ok(progress)
}

/// Runs the verifier, and traces a fault back to its place in the text.
fn verify_parsed(
    function: &MachineFunction,
    form: Form,
    context: &Context,
    offsets: &Offsets,
) -> Parsed {
    verify(function, form, context).map_err(|fault| {
        let first = function.blocks[fault.block].instructions.start as usize;
        let offset = match fault.position {
            Some(position) => offsets.instructions[first + position],
            None => offsets.blocks[&fault.block],
        };
        SyntaxError {
            offset,
            message: fault.message,
        }
    })
}

impl Parser<'_> {
    fn name_line(&mut self) -> Parsed<SymbolId> {
        self.key(&["name"])?;
        self.line()
    }

    fn adopt_declaration(&mut self, declared: &mut Function) -> Parsed {
        let convention = self
            .context
            .convention(&declared.signature)
            .or_else(|error| self.fail(error.0))?;
        self.function.exception_registers = RegisterSet::of(&convention.exception);
        self.function.frame.signature = declared.signature;
        self.function.annotations = declared.annotations.take();
        Ok(())
    }

    /// Reads all that lies between the name and the first block.
    fn tables(&mut self) -> Parsed<Progress> {
        let is_old = self.names.version == Version::One;
        let mut progress = Progress::default();
        let mut seen = Vec::new();
        loop {
            let key = self.key(if is_old { version1::KEYS } else { KEYS })?;
            if key == "body" {
                break;
            }
            self.require(!seen.contains(&key), "this key is given twice")?;
            seen.push(key);
            if is_old && let Some(outcome) = version1::table(self, key) {
                outcome?;
            } else {
                self.value_of(key, &mut progress)?;
            }
        }
        self.check_debug_tables()?;
        self.end_line()?;
        Ok(progress)
    }

    fn value_of(&mut self, key: &str, progress: &mut Progress) -> Parsed {
        match key {
            "form" => progress.form = self.line()?,
            "frameInfo" => self.frame()?,
            "stack" => self.slots()?,
            "constants" => self.entries("%const.", 0, Self::add_constant)?,
            "jumpTables" => self.function.jump_tables = self.table("%jump-table.")?,
            "inlineAsm" => self.function.assembly = self.table("%asm.")?,
            "exceptions" => self.exceptions()?,
            "joined" => progress.joined = self.table("%variable.")?,
            "debugScopes" => self.debug_scopes()?,
            "debugLocations" => self.debug_locations()?,
            "debugValues" => self.debug_values()?,
            "debugExpressions" => self.debug_expressions()?,
            "debugVariables" => self.debug_variables()?,
            "debugSlotLifetimes" => self.slot_lifetimes()?,
            "debugRetained" => self.function.debug.retained = self.line()?,
            "debugState" => self.debug_state()?,
            _ => unreachable!("each key has its case"),
        }
        Ok(())
    }

    fn frame(&mut self) -> Parsed {
        let stated: Frame = self.line()?;
        let frame = &mut self.function.frame;
        *frame = Frame {
            slots: std::mem::take(&mut frame.slots),
            addresses: std::mem::take(&mut frame.addresses),
            signature: frame.signature,
            ..stated
        };
        Ok(())
    }

    fn slots(&mut self) -> Parsed {
        self.entries("%stack.", 0, Self::add_slot)?;
        let slots = &self.function.frame.slots.raw;
        let fits_its_host = |slot: &FrameSlot| {
            let SlotKind::Guest(host) = slot.kind else {
                return true;
            };
            slots.get(host as usize).is_some_and(|host| {
                matches!(host.kind, SlotKind::Local(_)) && host.size >= slot.size
            })
        };
        self.require(
            slots.iter().all(fits_its_host),
            "the host of a guest must be a local that is at least as large",
        )
    }

    fn add_slot(&mut self, slot: FrameSlot) -> Parsed {
        self.require(
            slot.alignment.is_power_of_two() && slot.size <= MAX_SLOT_SIZE,
            "this slot is too large, or its alignment is no power of two",
        )?;
        self.function.frame.slots.push(slot);
        Ok(())
    }

    fn add_constant(&mut self, constant: PoolConstant) -> Parsed {
        self.require(
            matches!(constant.bytes, 4 | 8 | 16 | 32 | 64),
            "a constant has 4, 8, 16, 32 or 64 bytes",
        )?;
        self.function.constants.push(constant);
        Ok(())
    }

    fn exceptions(&mut self) -> Parsed {
        let exceptions: Exceptions = self.parse()?;
        let Exceptions {
            pads,
            types,
            filters,
            ..
        } = &exceptions;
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
        )?;
        self.function.exceptions = exceptions;
        self.end_line()
    }
}
