//! Hands the debug information of the IR to the DWARF writer.

use rcc_ir::{Index, Location, Module, SourceLocation, SymbolId, UnitId};
use rcc_objwriter::Object;
use rcc_objwriter::dwarf::{self, File, Format, FunctionRecords, Place, Row, Scope, Unit};

use super::encode::{Placed, has_encoding};
use super::symbols::object_id;
use super::{Body, Output};
use crate::assembly::template::Statement;
use crate::machine::{Effects, Instruction, MachineFunction};

fn format(module: &Module, output: &Output) -> Format {
    Format { version: module.debug.dwarf_version.clamp(4, 5), is_symbolic: output.is_assembly() }
}

fn place(location: &SourceLocation) -> Place {
    Place { file: location.file.0, line: location.line, column: location.column }
}

pub fn describe(
    function: &MachineFunction,
    module: &Module,
    output: &Output,
    placed: &Placed,
    size: u32,
    rows: &mut Vec<Row>,
) -> (UnitId, FunctionRecords) {
    find_rows(function, placed, rows);
    let debug = &function.debug;
    let scopes = debug.scopes.raw.iter().map(|rcc_ir::Scope { subprogram, call }| {
        let call = if *call == Location::NONE { SourceLocation::default() } else { debug.locations[*call] };
        Scope {
            identity: subprogram.node.0,
            name: &subprogram.name,
            linkage_name: &subprogram.linkage_name,
            declaration: Place { file: subprogram.file.0, line: subprogram.line, column: 0 },
            is_external: subprogram.is_external,
            caller: call.scope.0,
            call: place(&call),
        }
    });
    let records = FunctionRecords::new(format(module, output), &scopes.collect::<Vec<_>>(), rows, size);
    (debug.scopes.raw[0].subprogram.unit, records)
}

/// Code without a location belongs to the row before it, or at the start of a block to the row after it, since the
/// block before may be unrelated. Whatever precedes the first location is the prologue.
fn find_rows(function: &MachineFunction, placed: &Placed, rows: &mut Vec<Row>) {
    let subprogram = &function.debug.scopes.raw[0].subprogram;
    let opening = Place { file: subprogram.file.0, line: subprogram.scope_line, column: 0 };
    rows.clear();
    rows.push(Row { offset: 0, place: opening, scope: 0, ends_prologue: false });
    let is_located = |&(instruction, _): &(Instruction, u32)| {
        instruction.location != Location::NONE
            && (has_encoding(instruction) || Statement::of(function, instruction).is_some())
            && !instruction.effects.contains(Effects::FRAME_SETUP)
    };
    let mut in_prologue = true;
    for (block, code) in placed.walk(function) {
        let mut block_start = (!in_prologue).then(|| placed.block_offset(block));
        for (instruction, offset) in code.filter(is_located) {
            let location = &function.debug.locations[instruction.location];
            if in_prologue && location.line == 0 {
                continue;
            }
            let offset = block_start.take().unwrap_or(offset);
            let row = Row { offset, place: place(location), scope: location.scope.0, ends_prologue: in_prologue };
            if in_prologue || rows.last().is_some_and(|last| (last.place, last.scope) != (row.place, row.scope)) {
                rows.push(row);
            }
            in_prologue = false;
        }
    }
}

pub fn add_sections(object: &mut Object, module: &Module, output: &Output, bodies: &[(SymbolId, Body)]) {
    let debug = &module.debug;
    let files = debug.files.all();
    let files = files.iter().map(|file| File { directory: &file.directory, name: &file.name, md5: file.md5 });
    let units = debug.units.raw.iter();
    let mut units: Vec<_> = units
        .map(|unit| Unit {
            file: unit.file.0,
            producer: &unit.producer,
            language: unit.language,
            functions: Vec::new(),
        })
        .collect();
    for (symbol, body) in bodies {
        if let Body::Function(code) = body
            && let Some((unit, records)) = &code.debug
        {
            units[unit.index()].functions.push((object_id(*symbol), records));
        }
    }
    dwarf::add_sections(object, format(module, output), &files.collect::<Vec<_>>(), &units);
}
