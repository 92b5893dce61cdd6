//! What each address of a finished function belongs to: its line, its scopes and its point.
//!
//! Code without a location belongs to what precedes it, or at the start of a block to what follows
//! it, since the block before may be unrelated. A block with no location at all, such as the moves
//! on an edge, has line 0 and goes on at the point where its only predecessor ends. Whatever
//! precedes the first line is the prologue.

use rcc_ir::{BlockId, FunctionDebug, IndexVec, Location, ScopeId, SourceLocation, Span};
use rcc_objwriter::dwarf::{Place, Row};

use crate::analysis::Groups;
use crate::encoded::{Placed, has_bytes};
use crate::machine::{Effects, MachineFunction};

/// A file and a line.
type Line = (u32, u32);

/// The lines on which the ways into a block end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arrivals {
    None,
    On(Line),
    Mixed,
}

#[derive(Default)]
pub struct CodeMap {
    pub rows: Vec<Row>,
    /// The point of the code from each offset on; 0 where it is unknown. The first offset is 0.
    pub points: Vec<(u32, u32)>,
    /// For each scope: the runs of code that belong to it or to scopes within it, in order.
    pub runs: Groups<ScopeId, Span>,
    scope: ScopeId,
    run_starts: IndexVec<ScopeId, u32>,
    /// The line of the latest row at which a debugger stops.
    statement: Option<Line>,
    arrivals: IndexVec<BlockId, Arrivals>,
    /// For a block with one way in: the last location there that has a point. With several ways, no
    /// location.
    origins: IndexVec<BlockId, Option<Location>>,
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
        let subprogram = debug.scopes.raw[0].subprogram;
        let opening = Place {
            file: subprogram.file.0,
            line: subprogram.scope_line,
            ..Place::default()
        };
        self.rows.clear();
        self.rows.push(Row {
            offset: 0,
            place: opening,
            is_statement: true,
            ends_prologue: false,
        });
        self.points.clear();
        self.points.push((0, 0));
        self.run_starts.reset(debug.scopes.len(), 0);
        self.scope = ScopeId(0);
        self.statement = None;
        self.find_arrivals(function);
        for (block, code) in placed.walk(function) {
            let start = placed.block_offset(block);
            let mut unmarked = Some(start);
            let mut unlocated = Some(start);
            for (instruction, offset) in
                code.filter(|&(instruction, _)| has_bytes(function, instruction))
            {
                let location = &debug.locations[instruction.location];
                if location.point != 0 {
                    self.enter_point(unmarked.take().unwrap_or(offset), location.point);
                }
                let is_in_prologue = self.statement.is_none();
                if location.has_position()
                    && !instruction.has(Effects::FRAME_SETUP)
                    && !(is_in_prologue && location.line == 0)
                {
                    let arrivals = unlocated.map(|_| self.arrivals[block]);
                    let offset = unlocated
                        .take()
                        .filter(|_| !is_in_prologue)
                        .unwrap_or(offset);
                    self.enter_place(offset, place(location), arrivals);
                    self.enter_scope(debug, offset, location.scope);
                }
            }
            if start < placed.block_end(block) {
                let origin = &debug.locations[self.origins[block].unwrap_or(Location::NONE)];
                unmarked
                    .into_iter()
                    .for_each(|offset| self.enter_point(offset, origin.point));
                if unlocated.is_some() && self.statement.is_some() {
                    let file = self.rows.last().map_or(opening.file, |row| row.place.file);
                    self.enter_place(
                        start,
                        Place {
                            file,
                            ..Place::default()
                        },
                        None,
                    );
                    self.enter_scope(
                        debug,
                        start,
                        if origin.has_position() {
                            origin.scope
                        } else {
                            ScopeId(0)
                        },
                    );
                }
            }
        }
        self.enter_scope(debug, size, ScopeId(0));
        self.runs.add(
            ScopeId(0),
            Span {
                start: 0,
                end: size,
            },
        );
        self.runs.group(debug.scopes.len());
    }

    fn find_arrivals(&mut self, function: &MachineFunction) {
        self.arrivals.reset(function.blocks.len(), Arrivals::None);
        self.origins.reset(function.blocks.len(), None);
        for &block in &function.layout {
            let mut locations = function
                .code(block)
                .iter()
                .rev()
                .map(|it| &function.debug.locations[it.location]);
            let last = locations
                .find(|location| location.line != 0)
                .map(|last| Arrivals::On((last.file.0, last.line)));
            let mut exits = function
                .code(block)
                .iter()
                .rev()
                .map(|instruction| instruction.location);
            let exit = exits.find(|&location| function.debug.locations[location].point != 0);
            for edge in &function.blocks[block].successors {
                let origin = &mut self.origins[edge.target];
                *origin = Some(exit.filter(|_| origin.is_none()).unwrap_or(Location::NONE));
                let known = &mut self.arrivals[edge.target];
                let last = last.unwrap_or(Arrivals::Mixed);
                *known = if *known == Arrivals::None || *known == last {
                    last
                } else {
                    Arrivals::Mixed
                };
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

    /// Debuggers stop at statements, and should stop once for each visit to a line. `arrivals` are
    /// for a block's first.
    #[inline]
    fn enter_place(&mut self, offset: u32, place: Place, arrivals: Option<Arrivals>) {
        let line = (place.file, place.line);
        let ends_prologue = self.statement.is_none();
        let is_statement = place.line != 0
            && match (self.statement.replace(line), arrivals) {
                (None, _) => true,
                (_, Some(arrivals)) => arrivals != Arrivals::On(line),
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

    /// Each step of the walk between two scopes starts or ends a run, so the time follows the size
    /// of the result.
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
