//! The `debug-variables` pass, which finds where each debug record is in force.
//!
//! A record says what a variable is from its position on, but later passes move and delete code. So
//! this pass cuts the function into numbered *points*, and gives each node's location its point. A
//! new point starts with each block and after each run of records, in reverse postorder. From then
//! on the records are gone, and each variable has intervals of points instead.
//!
//! A variable is cut into pieces that no record divides, and each piece is a forward data-flow
//! problem. At the start of a block, a piece has the expression that it has at the end of every
//! predecessor, or else none. The lifetime of a slot that holds a variable is solved in the same
//! way, with lifetime marks in the place of records.
//!
//! The worst case is the number of pieces times the number of blocks. So a piece is followed only
//! from its first record to the last block of its scope, and a budget bounds the total.

mod events;
mod solver;

use std::cell::OnceCell;

use rcc_ir::{
    BlockId, ControlFlow, DebugExpression, ExpressionId, Fragment, Function, FunctionDebug,
    IndexVec, Interval, Location, MetadataId, ScopeId, SlotId, SlotLifetime, SourceLocation, Span,
    Value, VariableId, VariablePiece,
};
use rustc_hash::FxHashMap;

use super::Budget;
use crate::Context;
use crate::analysis::Groups;

use solver::{Event, Solver};

/// Tells whether a store has already happened at the record that takes effect before a node.
type StoreOrder<'a> = &'a dyn Fn(&Function, Value, Value) -> bool;

/// What an event is about.
#[derive(Clone, Copy)]
enum Owner {
    Variable(VariableId),
    Slot(SlotId),
}

#[derive(Default)]
pub struct VariableFlow {
    flow: ControlFlow,
    /// The events that have no point yet, each with the node before which it happens.
    unplaced: Vec<(Value, Owner, Event)>,
    /// Each store that has an `AssignId`, sorted by that id.
    stores: Vec<(MetadataId, Value)>,
    /// For a variable whose assignments are tracked: the slot that holds all of it, and the
    /// expression for that slot's address.
    homes: FxHashMap<VariableId, (SlotId, ExpressionId)>,
    events: Groups<VariableId, Event>,
    lifetimes: Groups<SlotId, Event>,
    /// The scopes of the variables that each slot holds.
    slot_scopes: Groups<SlotId, ScopeId>,
    /// For each scope, the position in reverse postorder of the last block with code of it.
    scope_ends: IndexVec<ScopeId, u32>,
    /// The bit positions at which the current variable is cut into pieces.
    bounds: Vec<u32>,
    /// The events of the current piece.
    own_events: Vec<Event>,
    solver: Solver,
}

impl VariableFlow {
    pub fn run(&mut self, function: &mut Function, context: &Context) {
        let terminators = OnceCell::new();
        let is_earlier_in_block = |function: &Function, store: Value, record: Value| {
            let terminators = terminators.get_or_init(|| terminators_of(function));
            let block_of = |node| terminators.partition_point(|&end| end < node);
            store < record && block_of(store) == block_of(record)
        };
        self.run_with(function, context, &is_earlier_in_block);
    }

    /// Like `run`, with another rule for which stores precede a record.
    pub fn run_with(&mut self, function: &mut Function, context: &Context, precedes: StoreOrder) {
        if function.debug.records.is_empty() {
            function.debug.operands.clear();
            return;
        }
        function.resolve_debug_constants();
        self.list_events(function, context.optimize(), precedes);
        let follows_lifetimes = context.optimize() && function.may_share_slots();
        if follows_lifetimes {
            self.list_lifetimes(function);
        }
        if self.unplaced.iter().all(|(.., event)| event.is_lasting) {
            for &(_, owner, event) in &self.unplaced {
                add_event(&mut self.events, &mut self.lifetimes, owner, event);
            }
        } else {
            self.number_points(function);
        }
        let debug = &mut function.debug;
        let mut budget = Budget::for_instructions(function.nodes.len());
        if follows_lifetimes {
            self.follow_lifetimes(debug, function.slots.len(), &mut budget);
        }
        self.events.group(debug.variables.len());
        for variable in debug.variables.indices() {
            let start = debug.pieces.len();
            if self.follow(debug, variable, &mut budget).is_none() {
                debug.pieces.truncate(start);
            }
            debug.variables[variable].pieces = Span::new(start, debug.pieces.len());
        }
        debug.records.clear();
        debug.assignments.clear();
    }

    fn follow_lifetimes(
        &mut self,
        debug: &mut FunctionDebug,
        slot_count: usize,
        budget: &mut Budget,
    ) {
        self.lifetimes.group(slot_count);
        for slot in (0..slot_count as u32).map(SlotId) {
            let events = self.lifetimes.of(slot);
            let Some(last) = events.last() else { continue };
            let end = self
                .slot_scopes
                .of(slot)
                .iter()
                .map(|&scope| self.scope_ends[scope])
                .fold(last.position, u32::max);
            let start = debug.intervals.len();
            if self.solver.solve(events, end, budget).is_some() {
                self.solver
                    .write_intervals(events, end, &mut debug.intervals);
            }
            debug.slot_lifetimes.push(SlotLifetime {
                slot,
                intervals: Span::new(start, debug.intervals.len()),
            });
        }
    }

    /// Gives each node a location with its point, and each event its block and point.
    fn number_points(&mut self, function: &mut Function) {
        self.flow.compute(function.blocks.len(), |block| {
            function.successors(block).iter().map(|edge| edge.target)
        });
        self.unplaced.sort_by_key(|&(before, ..)| before);
        self.scope_ends.reset(function.debug.scopes.len(), 0);
        self.solver.clear();
        let mut point = 0;
        for position in 0..self.flow.reverse_postorder().len() {
            let block = self.flow.reverse_postorder()[position];
            let predecessors = self
                .flow
                .predecessors(block)
                .iter()
                .map(|&block| self.flow.position(block) as u32);
            self.solver.add_block(point + 1, predecessors);
            point = self.number_block(function, block, position as u32, point + 1);
        }
        self.solver.add_block(point + 1, []);
        for (scope, &rcc_ir::Scope { parent, .. }) in function.debug.scopes.iter().rev() {
            self.scope_ends[parent] = self.scope_ends[parent].max(self.scope_ends[scope]);
        }
    }

    /// Numbers the points of the block at `position` from `point` on, and returns the last.
    fn number_block(
        &mut self,
        function: &mut Function,
        block: BlockId,
        position: u32,
        mut point: u32,
    ) -> u32 {
        let first_node = function.blocks[block].nodes.start;
        let first_event = self
            .unplaced
            .partition_point(|(before, ..)| before.0 < first_node);
        let mut waiting = &self.unplaced[first_event..];
        // The old and the new location of the previous node, if that is at the current point.
        let mut previous = None;
        for value in function.values(block) {
            while let [(before, owner, event), rest @ ..] = waiting
                && *before <= value
            {
                if previous.take().is_some() {
                    point += 1;
                }
                let placed = Event {
                    position,
                    point,
                    ..*event
                };
                add_event(&mut self.events, &mut self.lifetimes, *owner, placed);
                waiting = rest;
            }
            let old = function.locations[value];
            let new = match previous {
                Some((previous_old, new)) if previous_old == old => new,
                _ => {
                    if let Some(scope) = function.debug.scope_of(old) {
                        self.scope_ends[scope] = position;
                    }
                    at_point(&mut function.debug, old, point)
                }
            };
            previous = Some((old, new));
            function.locations[value] = new;
        }
        point
    }

    /// Adds the pieces of a variable, with their intervals. Gives None if the budget runs out.
    fn follow(
        &mut self,
        debug: &mut FunctionDebug,
        variable: VariableId,
        budget: &mut Budget,
    ) -> Option<()> {
        if debug.variables[variable].is_label {
            return self.place_label(debug, variable);
        }
        let span = self.events.span(variable);
        let events = &mut self.events.items[span.range()];
        unify_expressions(debug, events);
        self.bounds.clear();
        self.bounds.extend(
            events
                .iter()
                .flat_map(|event| [event.fragment.start, event.fragment.end]),
        );
        self.bounds.dedup();
        self.bounds.sort_unstable();
        self.bounds.dedup();
        budget.spend(self.bounds.len() * events.len())?;
        for position in 1..self.bounds.len() {
            let fragment = Fragment {
                start: self.bounds[position - 1],
                end: self.bounds[position],
            };
            self.follow_piece(debug, variable, fragment, budget)?;
        }
        Some(())
    }

    fn follow_piece(
        &mut self,
        debug: &mut FunctionDebug,
        variable: VariableId,
        fragment: Fragment,
        budget: &mut Budget,
    ) -> Option<()> {
        let events = self.events.of(variable).iter();
        self.own_events.clear();
        self.own_events
            .extend(events.filter(|event| event.fragment.contains(fragment)));
        let start = debug.intervals.len();
        if let Some(lasting) = self.own_events.iter().find(|event| event.is_lasting) {
            debug.intervals.push(Interval {
                points: Interval::ALL_POINTS,
                expression: lasting.expression,
            });
        } else if let Some(last) = self.own_events.last() {
            let end = self.scope_ends[debug.variables[variable].scope].max(last.position);
            self.solver.solve(&self.own_events, end, budget)?;
            self.solver
                .write_intervals(&self.own_events, end, &mut debug.intervals);
        }
        let intervals = Span::new(start, debug.intervals.len());
        if !intervals.is_empty() {
            debug.pieces.push(VariablePiece {
                fragment,
                intervals,
            });
        }
        Some(())
    }

    fn place_label(&self, debug: &mut FunctionDebug, label: VariableId) -> Option<()> {
        let event = self.events.of(label).first()?;
        let interval = Interval {
            points: Span {
                start: event.point,
                end: self.solver.end_of(event.position),
            },
            expression: ExpressionId::NONE,
        };
        let intervals = Span::append(&mut debug.intervals, [interval]);
        debug.pieces.push(VariablePiece {
            fragment: Fragment::WHOLE,
            intervals,
        });
        Some(())
    }
}

fn add_event(
    variables: &mut Groups<VariableId, Event>,
    slots: &mut Groups<SlotId, Event>,
    owner: Owner,
    event: Event,
) {
    match owner {
        Owner::Variable(variable) => variables.add(variable, event),
        Owner::Slot(slot) => slots.add(slot, event),
    }
}

/// The last node of each block, ascending.
fn terminators_of(function: &Function) -> Vec<Value> {
    let nodes = function.nodes.iter();
    let terminators = nodes.filter(|(_, node)| node.opcode.is_terminator());
    terminators.map(|(value, _)| value).collect()
}

/// `location` with the given point. The first point that needs a location takes it over, and later
/// ones get copies.
fn at_point(debug: &mut FunctionDebug, location: Location, point: u32) -> Location {
    let source = &mut debug.locations[location];
    if source.point == point || source.point == 0 && location != Location::NONE {
        source.point = point;
        return location;
    }
    let copy = SourceLocation { point, ..*source };
    debug.locations.push(copy)
}

/// Makes equal expressions of one variable share an id, so that they agree where paths meet.
fn unify_expressions(debug: &FunctionDebug, events: &mut [Event]) {
    /// Each event is compared with this many earlier ones, which keeps the work linear.
    const MAX_COMPARISONS: usize = 24;
    let meaning = |expression: ExpressionId| {
        let DebugExpression {
            operators,
            operands,
            fragment,
            is_address,
        } = *debug.expressions.raw.get(expression.0 as usize)?;
        Some((
            &debug.operands[operands.range()],
            &debug.operators[operators.range()],
            fragment,
            is_address,
        ))
    };
    for position in 1..events.len() {
        let own = meaning(events[position].expression);
        if let Some(twin) = events[..position]
            .iter()
            .rev()
            .take(MAX_COMPARISONS)
            .find(|other| meaning(other.expression) == own)
        {
            events[position].expression = twin.expression;
        }
    }
}
