//! Maps each address of a finished function to its line, its scopes and its point.
//!
//! An instruction without a location belongs to the one before it. At the start of a block it
//! belongs to the one after it instead, since the previous block may be unrelated. A block with no
//! location at all, such as the moves on an edge, has line 0 and continues at the point where its
//! only predecessor ends. Whatever precedes the first line is the prologue.

use std::ops::Range;

use rcc_ir::{BlockId, FunctionDebug, IndexVec, Location, ScopeId, SourceLocation, Span};
use rcc_objwriter::dwarf::{Place, Row};

use crate::analysis::Groups;
use crate::encoded::{Placed, has_bytes};
use crate::machine::{Effects, Instruction, MachineFunction};

/// A file and a line.
type Line = (u32, u32);

/// The line on which a block's predecessors end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum EntryLine {
    Unreached,
    Same(Line),
    Mixed,
}

#[derive(Default)]
pub struct CodeMap {
    pub rows: Vec<Row>,
    /// Pairs of an offset and the point of the code from there on. The first offset is 0, and point
    /// 0 means that the point is unknown.
    pub points: Vec<(u32, u32)>,
    /// For each scope: the runs of code that belong to it or to scopes within it, in order.
    pub runs: Groups<ScopeId, Span>,
    scope: ScopeId,
    run_starts: IndexVec<ScopeId, u32>,
    /// The line of the latest row that is a statement, which is where a debugger stops.
    statement: Option<Line>,
    entry_lines: IndexVec<BlockId, EntryLine>,
    /// For a block with one predecessor: the last location there that has a point. A block with
    /// several has `Location::NONE`.
    inherited: IndexVec<BlockId, Option<Location>>,
}

pub fn place(location: &SourceLocation) -> Place {
    Place {
        file: location.file.0,
        line: location.line,
        column: location.column,
        discriminator: location.discriminator,
    }
}

impl CodeMap {
    pub fn compute(&mut self, function: &MachineFunction, placed: &Placed, size: u32) {
        let debug = &function.debug;
        self.start_function(debug);
        self.find_entry_lines(function);
        for (block, code) in placed.walk(function) {
            let offsets = placed.block_offset(block)..placed.block_end(block);
            let code = code.filter(|&(instruction, _)| has_bytes(function, instruction));
            self.add_block(debug, block, offsets, code);
        }
        self.enter_scope(debug, size, ScopeId(0));
        self.runs.add(ScopeId(0), Span::new(0, size as usize));
        self.runs.group(debug.scopes.len());
    }

    /// The first row has the line on which the function's body opens.
    fn start_function(&mut self, debug: &FunctionDebug) {
        let subprogram = debug.scopes.raw[0].subprogram;
        self.rows.clear();
        self.rows.push(Row {
            offset: 0,
            place: Place {
                file: subprogram.file.0,
                line: subprogram.scope_line,
                ..Place::default()
            },
            is_statement: true,
            ends_prologue: false,
        });
        self.points.clear();
        self.points.push((0, 0));
        self.run_starts.reset(debug.scopes.len(), 0);
        self.scope = ScopeId(0);
        self.statement = None;
    }

    /// `code` gives the block's instructions, each with its offset.
    #[inline]
    fn add_block(
        &mut self,
        debug: &FunctionDebug,
        block: BlockId,
        offsets: Range<u32>,
        code: impl Iterator<Item = (Instruction, u32)>,
    ) {
        let mut has_point = false;
        let mut has_line = false;
        for (instruction, offset) in code {
            let location = &debug.locations[instruction.location];
            if location.point != 0 {
                let start = if has_point { offset } else { offsets.start };
                self.enter_point(start, location.point);
                has_point = true;
            }
            let is_in_prologue = self.statement.is_none();
            if !location.has_position()
                || instruction.has(Effects::FRAME_SETUP)
                || is_in_prologue && location.line == 0
            {
                continue;
            }
            let entry_line = (!has_line).then(|| self.entry_lines[block]);
            let start = if has_line || is_in_prologue {
                offset
            } else {
                offsets.start
            };
            self.enter_place(start, place(location), entry_line);
            self.enter_scope(debug, start, location.scope);
            has_line = true;
        }
        if offsets.is_empty() {
            return;
        }
        let inherited = &debug.locations[self.inherited[block].unwrap_or(Location::NONE)];
        if !has_point {
            self.enter_point(offsets.start, inherited.point);
        }
        if !has_line && self.statement.is_some() {
            self.enter_line_zero(debug, offsets.start, inherited);
        }
    }

    /// Starts code that has no line, and that lies in the scope of `inherited`.
    fn enter_line_zero(&mut self, debug: &FunctionDebug, offset: u32, inherited: &SourceLocation) {
        let previous = self.rows.last().expect("the function has its first row");
        let place = Place {
            file: previous.place.file,
            ..Place::default()
        };
        self.enter_place(offset, place, None);
        let scope = if inherited.has_position() {
            inherited.scope
        } else {
            ScopeId(0)
        };
        self.enter_scope(debug, offset, scope);
    }

    fn find_entry_lines(&mut self, function: &MachineFunction) {
        let locations = &function.debug.locations;
        self.entry_lines
            .reset(function.blocks.len(), EntryLine::Unreached);
        self.inherited.reset(function.blocks.len(), None);
        for &block in &function.layout {
            let backwards = || {
                function
                    .code(block)
                    .iter()
                    .rev()
                    .map(|instruction| instruction.location)
            };
            let last_line = match backwards().find(|&id| locations[id].line != 0) {
                Some(id) => EntryLine::Same((locations[id].file.0, locations[id].line)),
                None => EntryLine::Mixed,
            };
            let last_with_point = backwards().find(|&id| locations[id].point != 0);
            for edge in &function.blocks[block].successors {
                let inherited = &mut self.inherited[edge.target];
                *inherited = match (*inherited, last_with_point) {
                    (None, Some(location)) => Some(location),
                    _ => Some(Location::NONE),
                };
                let known = &mut self.entry_lines[edge.target];
                let agrees = *known == EntryLine::Unreached || *known == last_line;
                *known = if agrees { last_line } else { EntryLine::Mixed };
            }
        }
    }

    #[inline]
    fn enter_point(&mut self, offset: u32, point: u32) {
        match self.points.last_mut() {
            Some(last) if last.0 == offset => last.1 = point,
            Some(last) if last.1 == point => {}
            _ => self.points.push((offset, point)),
        }
    }

    /// Adds a row to the line table, if it says something new. Debuggers stop at statements, and
    /// should stop once for each visit to a line. `entry_line` is given for the first row of a
    /// block.
    #[inline]
    fn enter_place(&mut self, offset: u32, place: Place, entry_line: Option<EntryLine>) {
        let line = (place.file, place.line);
        let ends_prologue = self.statement.is_none();
        let is_statement = place.line != 0
            && match (self.statement.replace(line), entry_line) {
                (None, _) => true,
                (_, Some(entry_line)) => entry_line != EntryLine::Same(line),
                (Some(latest), None) => latest != line,
            };
        if is_statement || self.rows.last().is_some_and(|last| last.place != place) {
            self.rows.push(Row {
                offset,
                place,
                is_statement,
                ends_prologue,
            });
        }
    }

    /// Walks from the current scope up to the common ancestor and down to `entering`. Each step
    /// ends or starts a run, so the time is proportional to the size of the result.
    #[inline]
    fn enter_scope(&mut self, debug: &FunctionDebug, offset: u32, mut entering: ScopeId) {
        let mut leaving = std::mem::replace(&mut self.scope, entering);
        while leaving != entering {
            if leaving > entering {
                if self.run_starts[leaving] < offset {
                    self.runs.add(
                        leaving,
                        Span {
                            start: self.run_starts[leaving],
                            end: offset,
                        },
                    );
                }
                leaving = debug.scopes[leaving].parent;
            } else {
                self.run_starts[entering] = offset;
                entering = debug.scopes[entering].parent;
            }
        }
    }
}
