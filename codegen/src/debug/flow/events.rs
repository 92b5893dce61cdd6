//! Turns debug records and lifetime marks into the events that the solver follows.

use rcc_ir::DebugRecord;
use rcc_ir::{
    DebugExpression, DebugOperand, ExpressionId, Fragment, Function, FunctionDebug, MetadataId,
    Opcode, Operator, RecordEffect, SlotId, Value, VariableId,
};

use super::solver::Event;
use super::{Owner, StoreOrder, VariableFlow};

/// At most this many stores with one `AssignId` are linked to a record.
const MAX_LINKS: usize = 16;

impl VariableFlow {
    pub(super) fn list_events(
        &mut self,
        function: &Function,
        optimizes: bool,
        precedes: StoreOrder,
    ) {
        let debug = &function.debug;
        self.unplaced.clear();
        self.stores.clear();
        self.stores
            .extend(debug.assignments.iter().map(|&(node, id)| (id, node)));
        self.stores.sort_unstable();
        self.find_homes(debug);
        for record in &debug.records {
            let event = match record.effect {
                RecordEffect::Label => Event::unplaced(Fragment::WHOLE, ExpressionId::NONE),
                RecordEffect::Value(value) => event_for(debug, value, value),
                RecordEffect::Declare(address) if !is_defined(debug, address) => continue,
                // Optimised code may lose an address that is no slot's, so that is followed like
                // any value.
                RecordEffect::Declare(address) => Event {
                    is_lasting: !optimizes || slot_of(debug, address).is_some(),
                    ..event_for(debug, address, address)
                },
                RecordEffect::Assign {
                    value,
                    assignment,
                    address,
                } => {
                    // Memory has the value only once a store has put it there.
                    let in_memory = is_defined(debug, address).then(|| {
                        event_for(debug, self.in_home(debug, record.variable, address), value)
                    });
                    in_memory
                        .filter(|&event| {
                            self.link_stores(function, record, assignment, event, precedes)
                        })
                        .unwrap_or_else(|| event_for(debug, value, value))
                }
            };
            self.unplaced
                .push((record.before, Owner::Variable(record.variable), event));
        }
    }

    /// Adds the event `in_memory` after each store of an assignment that does not precede its
    /// record. Returns whether any store does precede it.
    fn link_stores(
        &mut self,
        function: &Function,
        record: &DebugRecord,
        assignment: MetadataId,
        in_memory: Event,
        precedes: StoreOrder,
    ) -> bool {
        let first = self.stores.partition_point(|&(id, _)| id < assignment);
        let linked = self.stores[first..]
            .iter()
            .take(MAX_LINKS)
            .take_while(|&&(id, _)| id == assignment);
        let mut is_stored = false;
        for &(_, store) in linked {
            // An `alloca` counts as the store of an undefined value.
            let is_alloca = function.nodes[store].opcode == Opcode::SlotAddress;
            if is_alloca || precedes(function, store, record.before) {
                is_stored = true;
            } else {
                let after_store = Value(store.0 + 1);
                self.unplaced
                    .push((after_store, Owner::Variable(record.variable), in_memory));
            }
        }
        is_stored
    }

    /// Adds an event for each lifetime mark of a slot that some variable's expression reads.
    pub(super) fn list_lifetimes(&mut self, function: &Function) {
        let debug = &function.debug;
        for &(_, owner, event) in &self.unplaced {
            if let Owner::Variable(variable) = owner
                && event.expression != ExpressionId::NONE
            {
                for slot in debug.slots_read_by(event.expression) {
                    self.slot_scopes.add(slot, debug.variables[variable].scope);
                }
            }
        }
        self.slot_scopes.group(function.slots.len());
        for mark in &function.lifetimes {
            if let Some(slot) = mark
                .slot
                .filter(|&slot| !self.slot_scopes.of(slot).is_empty())
            {
                let state = if mark.is_start {
                    ExpressionId::ALIVE
                } else {
                    ExpressionId::NONE
                };
                let event = Event::unplaced(Fragment::WHOLE, state);
                self.unplaced
                    .push((mark.position, Owner::Slot(slot), event));
            }
        }
    }

    fn find_homes(&mut self, debug: &FunctionDebug) {
        self.homes.clear();
        for record in &debug.records {
            if let RecordEffect::Assign { address, .. } = record.effect
                && debug.expressions[address].fragment == Fragment::WHOLE
                && let Some((slot, 0)) = slot_of(debug, address)
            {
                self.homes.entry(record.variable).or_insert((slot, address));
            }
        }
    }

    /// Replaces an address within a variable's own slot by the address of the whole slot. All such
    /// assignments then have one expression, which survives where paths meet.
    fn in_home(
        &self,
        debug: &FunctionDebug,
        variable: VariableId,
        address: ExpressionId,
    ) -> ExpressionId {
        let expected = i64::from(debug.expressions[address].fragment.start / 8);
        let home = self
            .homes
            .get(&variable)
            .filter(|&&(slot, _)| slot_of(debug, address) == Some((slot, expected)));
        home.map_or(address, |&(_, whole)| whole)
    }
}

/// The event that gives `expression` to the fragment that `stated` covers.
fn event_for(debug: &FunctionDebug, expression: ExpressionId, stated: ExpressionId) -> Event {
    let known = if is_defined(debug, expression) {
        expression
    } else {
        ExpressionId::NONE
    };
    Event::unplaced(debug.expressions[stated].fragment, known)
}

fn is_defined(debug: &FunctionDebug, expression: ExpressionId) -> bool {
    let DebugExpression {
        operands,
        operators,
        ..
    } = debug.expressions[expression];
    let is_empty = operands.is_empty() && operators.is_empty();
    !is_empty && !debug.operands[operands.range()].contains(&DebugOperand::Undefined)
}

/// The slot and the offset that an expression computes, if it starts from a slot's address. The
/// offset is `i64::MAX` unless the expression only adds a constant.
fn slot_of(debug: &FunctionDebug, expression: ExpressionId) -> Option<(SlotId, i64)> {
    let DebugExpression {
        operands,
        operators,
        ..
    } = debug.expressions[expression];
    let [DebugOperand::Slot { slot, offset, .. }] = debug.operands[operands.range()] else {
        return None;
    };
    Some(match debug.operators[operators.range()] {
        [] => (slot, offset),
        [Operator::Add(more)] => (slot, offset.wrapping_add(more as i64)),
        _ => (slot, i64::MAX),
    })
}
