//! Finds the points at which each debug record is in force.
//!
//! Points are numbered in reverse postorder, and a new one starts with each block and after each
//! run of records. A variable is cut into pieces that no record divides. At the start of a block a
//! piece has the claim that it has at the end of all predecessors, or none.
//!
//! A piece is followed only from its first record to the last block of its scope, within a budget.
//! The lifetime of a slot that holds a variable is followed in the same way, with its marks in the
//! place of records.

use std::cell::OnceCell;

use rcc_ir::{
    Claim, ClaimId, ControlFlow, DebugFact, DebugOperand, Fragment, Function, FunctionDebug,
    IndexVec, Interval, Location, MetadataId, Opcode, Operator, Piece, ScopeId, SlotId,
    SourceLocation, Span, Tenure, Value, VariableId,
};
use rustc_hash::FxHashMap;

use super::Budget;
use super::solver::{Event, Solver};
use crate::Context;
use crate::analysis::Groups;

/// How many stores, and how many records, may share an `AssignId`.
const MAX_LINKS: usize = 16;

/// Tells whether a store has already happened at the record that takes effect before a node.
type StoreOrder<'a> = &'a dyn Fn(&Function, Value, Value) -> bool;

#[derive(Clone, Copy)]
enum Owner {
    Variable(VariableId),
    Slot(SlotId),
}

#[derive(Default)]
pub struct VariableFlow {
    flow: ControlFlow,
    /// Each with the node before which it happens.
    unplaced: Vec<(Value, Owner, Event)>,
    stores: Vec<(MetadataId, Value)>,
    /// The slot that holds all of a variable whose assignments are tracked, and the claim that says
    /// so.
    homes: FxHashMap<VariableId, (SlotId, ClaimId)>,
    events: Groups<VariableId, Event>,
    lifetimes: Groups<SlotId, Event>,
    /// The scopes of the variables that each slot holds.
    tenants: Groups<SlotId, ScopeId>,
    /// The position of the last block with code of each scope.
    scope_ends: IndexVec<ScopeId, u32>,
    bounds: Vec<u32>,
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

    pub fn run_with(&mut self, function: &mut Function, context: &Context, precedes: StoreOrder) {
        if function.debug.records.is_empty() {
            function.debug.operands.clear();
            return;
        }
        settle_constants(function);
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

    fn list_events(&mut self, function: &mut Function, optimizes: bool, precedes: StoreOrder) {
        self.unplaced.clear();
        self.stores.clear();
        self.stores.extend(
            function
                .debug
                .assignments
                .iter()
                .map(|&(node, id)| (id, node)),
        );
        self.stores.sort_unstable();
        self.find_homes(&function.debug);
        for record in &function.debug.records {
            let debug = &function.debug;
            let event = |claim: ClaimId, stated: ClaimId, is_lasting| {
                let fragment = debug
                    .claims
                    .raw
                    .get(stated.0 as usize)
                    .map_or(Fragment::WHOLE, |it| it.fragment);
                let claim = if claim != ClaimId::NONE && is_defined(debug, claim) {
                    claim
                } else {
                    ClaimId::NONE
                };
                Event::unplaced(fragment, claim, is_lasting)
            };
            let event = match record.fact {
                DebugFact::Label => event(ClaimId::NONE, ClaimId::NONE, false),
                DebugFact::Value(claim) => event(claim, claim, false),
                DebugFact::Declare(claim) if !is_defined(debug, claim) => continue,
                DebugFact::Declare(claim) => {
                    event(claim, claim, !optimizes || slot_of(debug, claim).is_some())
                }
                DebugFact::Assign { value, address, .. } if !is_defined(debug, address) => {
                    event(value, value, false)
                }
                // Memory has the value only once a store has put it there.
                DebugFact::Assign {
                    value,
                    assignment,
                    address,
                } => {
                    let in_memory =
                        event(self.in_home(debug, record.variable, address), value, false);
                    let first = self.stores.partition_point(|&(id, _)| id < assignment);
                    let linked = self.stores[first..]
                        .iter()
                        .take(MAX_LINKS)
                        .take_while(|&&(id, _)| id == assignment);
                    let mut is_stored = false;
                    for &(_, store) in linked {
                        if function.nodes[store].opcode == Opcode::SlotAddress
                            || precedes(function, store, record.before)
                        {
                            is_stored = true;
                        } else {
                            self.unplaced.push((
                                Value(store.0 + 1),
                                Owner::Variable(record.variable),
                                in_memory,
                            ));
                        }
                    }
                    if is_stored {
                        in_memory
                    } else {
                        event(value, value, false)
                    }
                }
            };
            self.unplaced
                .push((record.before, Owner::Variable(record.variable), event));
        }
    }

    /// Adds the marks of the slots that the events so far look into.
    fn list_lifetimes(&mut self, function: &Function) {
        let debug = &function.debug;
        for &(_, owner, Event { claim, .. }) in self
            .unplaced
            .iter()
            .filter(|(.., event)| event.claim != ClaimId::NONE)
        {
            if let Owner::Variable(variable) = owner {
                debug
                    .slots_read_by(claim)
                    .for_each(|slot| self.tenants.add(slot, debug.variables[variable].scope));
            }
        }
        self.tenants.group(function.slots.len());
        for mark in &function.lifetimes {
            if let Some(slot) = mark.slot.filter(|&slot| !self.tenants.of(slot).is_empty()) {
                let event = Event::unplaced(
                    Fragment::WHOLE,
                    if mark.is_start {
                        ClaimId::ALIVE
                    } else {
                        ClaimId::NONE
                    },
                    false,
                );
                self.unplaced
                    .push((mark.position, Owner::Slot(slot), event));
            }
        }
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
                .tenants
                .of(slot)
                .iter()
                .map(|&scope| self.scope_ends[scope])
                .fold(last.position, u32::max);
            let start = debug.intervals.len();
            if self.solver.solve(events, end, budget).is_some() {
                self.solver
                    .write_intervals(events, end, &mut debug.intervals);
            }
            debug.tenures.push(Tenure {
                slot,
                intervals: Span::new(start, debug.intervals.len()),
            });
        }
    }

    fn find_homes(&mut self, debug: &FunctionDebug) {
        self.homes.clear();
        for record in &debug.records {
            if let DebugFact::Assign { address, .. } = record.fact
                && debug.claims[address].fragment == Fragment::WHOLE
                && let Some((slot, 0)) = slot_of(debug, address)
            {
                self.homes.entry(record.variable).or_insert((slot, address));
            }
        }
    }

    /// Makes all the addresses within a variable's home one claim, so that they agree where paths
    /// meet.
    fn in_home(&self, debug: &FunctionDebug, variable: VariableId, address: ClaimId) -> ClaimId {
        let expected = i64::from(debug.claims[address].fragment.start / 8);
        let home = self
            .homes
            .get(&variable)
            .filter(|&&(slot, _)| slot_of(debug, address) == Some((slot, expected)));
        home.map_or(address, |&(_, whole)| whole)
    }

    /// Gives each node a location with its point, and each event its place.
    fn number_points(&mut self, function: &mut Function) {
        self.flow.compute(function.blocks.len(), |block| {
            function.successors(block).iter().map(|edge| edge.target)
        });
        self.unplaced.sort_by_key(|&(before, ..)| before);
        self.scope_ends.reset(function.debug.scopes.len(), 0);
        self.solver.clear();
        let mut point = 0;
        for (&block, position) in self.flow.reverse_postorder().iter().zip(0..) {
            point += 1;
            let predecessors = self
                .flow
                .predecessors(block)
                .iter()
                .map(|&block| self.flow.position(block) as u32);
            self.solver.add_block(point, predecessors);
            let nodes = function.blocks[block].nodes;
            let mut waiting = &self.unplaced[self
                .unplaced
                .partition_point(|(before, ..)| before.0 < nodes.start)..];
            let mut latest = None;
            for value in function.values(block) {
                while let Some((&(_, owner, event), rest)) =
                    waiting.split_first().filter(|(it, _)| it.0 <= value)
                {
                    point += u32::from(latest.take().is_some());
                    add_event(
                        &mut self.events,
                        &mut self.lifetimes,
                        owner,
                        Event {
                            position,
                            point,
                            ..event
                        },
                    );
                    waiting = rest;
                }
                let location = &mut function.locations[value];
                if latest.is_none_or(|(old, _)| old != *location) {
                    let source = function.debug.locations[*location];
                    if source.has_position() {
                        self.scope_ends[source.scope] = position;
                    }
                    latest = Some((*location, at_point(&mut function.debug, *location, point)));
                }
                *location = latest.map_or(*location, |(_, new)| new);
            }
        }
        self.solver.add_block(point + 1, []);
        for (scope, &rcc_ir::Scope { parent, .. }) in function.debug.scopes.iter().rev() {
            self.scope_ends[parent] = self.scope_ends[parent].max(self.scope_ends[scope]);
        }
    }

    fn follow(
        &mut self,
        debug: &mut FunctionDebug,
        variable: VariableId,
        budget: &mut Budget,
    ) -> Option<()> {
        let events = self.events.span(variable).range();
        let events = &mut self.events.items[events];
        if debug.variables[variable].is_label {
            let Event {
                position, point, ..
            } = *events.first()?;
            let points = Span {
                start: point,
                end: self.solver.end_of(position),
            };
            let intervals = Span::append(
                &mut debug.intervals,
                [Interval {
                    points,
                    claim: ClaimId::NONE,
                }],
            );
            debug.pieces.push(Piece {
                fragment: Fragment::WHOLE,
                intervals,
            });
            return Some(());
        }
        unify_claims(debug, events);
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
        for fragment in self.bounds.windows(2).map(|pair| Fragment {
            start: pair[0],
            end: pair[1],
        }) {
            self.own_events.clear();
            self.own_events.extend(
                events
                    .iter()
                    .filter(|event| event.fragment.contains(fragment)),
            );
            let start = debug.intervals.len();
            if let Some(&Event { claim, .. }) =
                self.own_events.iter().find(|event| event.is_lasting)
            {
                debug.intervals.push(Interval {
                    points: Interval::ALL_POINTS,
                    claim,
                });
            } else if let Some(last) = self.own_events.last() {
                let end = self.scope_ends[debug.variables[variable].scope].max(last.position);
                self.solver.solve(&self.own_events, end, budget)?;
                self.solver
                    .write_intervals(&self.own_events, end, &mut debug.intervals);
            }
            let intervals = Span::new(start, debug.intervals.len());
            debug
                .pieces
                .extend((!intervals.is_empty()).then_some(Piece {
                    fragment,
                    intervals,
                }));
        }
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

/// Replaces the operands that are floating nodes by what they stand for.
fn settle_constants(function: &mut Function) {
    for operand in &mut function.debug.operands {
        let DebugOperand::Value { value, bits } = *operand else {
            continue;
        };
        let node = &function.nodes[value];
        *operand = match node.opcode {
            Opcode::SlotAddress => {
                let slot = SlotId(node.data());
                DebugOperand::Slot {
                    slot,
                    offset: node.immediate(),
                    alignment: function.slots[slot].alignment,
                }
            }
            Opcode::SymbolAddress => {
                DebugOperand::Symbol(rcc_ir::SymbolId(node.data()), node.immediate())
            }
            Opcode::Constant if !node.ty.is_vector() => DebugOperand::Constant {
                halves: [node.immediate() as u64 & u64::MAX >> (64 - bits), 0],
                bits,
            },
            opcode if opcode.is_floating() => DebugOperand::Undefined,
            _ => continue,
        };
    }
}

fn is_defined(debug: &FunctionDebug, claim: ClaimId) -> bool {
    let Claim {
        operands,
        operators,
        ..
    } = debug.claims[claim];
    let is_empty = operands.is_empty() && operators.is_empty();
    !is_empty && !debug.operands[operands.range()].contains(&DebugOperand::Undefined)
}

/// The slot and the offset that a claim computes, if it starts from a slot. The offset of all but a
/// sum is the largest.
fn slot_of(debug: &FunctionDebug, claim: ClaimId) -> Option<(SlotId, i64)> {
    let Claim {
        operands,
        operators,
        ..
    } = debug.claims[claim];
    let [DebugOperand::Slot { slot, offset, .. }] = debug.operands[operands.range()] else {
        return None;
    };
    Some(match debug.operators[operators.range()] {
        [] => (slot, offset),
        [Operator::Add(more)] => (slot, offset.wrapping_add(more as i64)),
        _ => (slot, i64::MAX),
    })
}

/// The last node of each block, ascending.
fn terminators_of(function: &Function) -> Vec<Value> {
    let nodes = function.nodes.iter();
    let terminators = nodes.filter(|(_, node)| node.opcode.is_terminator());
    terminators.map(|(value, _)| value).collect()
}

fn at_point(debug: &mut FunctionDebug, location: Location, point: u32) -> Location {
    let source = &mut debug.locations[location];
    if source.point == point || source.point == 0 && location != Location::NONE {
        source.point = point;
        return location;
    }
    let copy = SourceLocation { point, ..*source };
    debug.locations.push(copy)
}

/// Lets events that say the same have the same claim.
fn unify_claims(debug: &FunctionDebug, events: &mut [Event]) {
    /// How many earlier events each is compared with.
    const REACH: usize = 24;
    let meaning = |claim: ClaimId| {
        let Claim {
            operators,
            operands,
            fragment,
            is_address,
        } = *debug.claims.raw.get(claim.0 as usize)?;
        Some((
            &debug.operands[operands.range()],
            &debug.operators[operators.range()],
            fragment,
            is_address,
        ))
    };
    for position in 1..events.len() {
        let own = meaning(events[position].claim);
        if let Some(twin) = events[..position]
            .iter()
            .rev()
            .take(REACH)
            .find(|other| meaning(other.claim) == own)
        {
            events[position].claim = twin.claim;
        }
    }
}
