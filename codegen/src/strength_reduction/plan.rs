//! Decides how a loop reaches its addresses and counts its trips.

use rcc_ir::{Function, UseCounts};
use smallvec::{SmallVec, smallvec};

use super::cost::{self, Cost};
use super::recurrences::{Access, Members, Recurrences};
use super::sum::Sum;
use crate::Context;
use crate::machine::Bank;
use crate::target::Addressing;

/// How many trips share the cost of what is computed ahead of the loop.
const TRIPS: f32 = 10.0;
/// A plan must save this many instructions on each trip.
const LEAST_GAIN: f32 = 0.25;
/// Registers that are left for the loop's other values.
const OTHER_REGISTERS: usize = 5;
/// The most copies of a body in which chains of addresses are looked for.
const MAX_UNROLLING: i64 = 16;
/// Chains are tried if at least this many streams have a step that is no constant.
const FEWEST_CHAINED_STREAMS: usize = 3;
/// No address scales its index by more than 16.
const MAX_INDEX_SHIFT: u32 = 4;
/// What it costs to step a pointer if an access can do that on the way. Offsets may prevent it.
const FOLDED_STEP_COST: f32 = 0.1;
const FOLDED_STEP_COST_WITH_OFFSETS: f32 = 0.5;

/// Accesses whose addresses differ by small constants.
#[derive(Clone)]
pub struct Stream {
    /// The lowest of the addresses on the first trip.
    pub start: Sum,
    pub step: Sum,
    pub accesses: SmallVec<[Access; 4]>,
    has_offsets: bool,
    needs: Members,
}

/// How a stream's addresses are made.
#[derive(Clone)]
pub enum Method {
    /// From a fixed base, which may be zero, and one of the loop's phis, shifted.
    Indexed { base: Sum, phi: usize, shift: u32 },
    /// From its start and a new distance, which all such streams of the same step share.
    Distance,
    /// From a new pointer.
    Pointer,
    /// From those of an earlier stream, and a fixed distance that is a share of their step.
    Chained { earlier: usize, distance: Sum },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Preference {
    Indices,
    Pointers,
    /// Indices that the loop needs anyway, even in place of its own pointers.
    Counters,
    /// For an unrolled loop whose stride is no constant, where each copy would otherwise take a
    /// register.
    Chains,
}

pub struct Plan {
    pub streams: Vec<(Stream, Method)>,
    /// Whether the exit tests a new counter for zero.
    pub counts_down: bool,
}

impl Plan {
    /// Adds `stream` as a successor of an earlier one, if it can.
    fn chain(&mut self, stream: &Stream, cost: &mut Cost) -> bool {
        let mut candidates = self.streams.iter().enumerate().rev();
        let link = candidates.find_map(|(position, (earlier, _))| {
            Some((position, stream.distance_from_earlier_copy(earlier)?))
        });
        let Some((earlier, distance)) = link else {
            return false;
        };
        let is_computed = self.streams.iter().any(|(_, method)| {
            matches!(method, Method::Chained { distance: known, .. } if *known == distance)
        });
        if !is_computed {
            cost.setup += distance.cost();
            cost.registers += 1;
        }
        cost.running += 1.0;
        let method = Method::Chained { earlier, distance };
        self.streams.push((stream.clone(), method));
        true
    }
}

impl Stream {
    /// The distance from `earlier`, if it is a whole share of their common step. That is so between
    /// the copies of an unrolled body.
    fn distance_from_earlier_copy(&self, earlier: &Self) -> Option<Sum> {
        let distance = Sum {
            constant: 0,
            ..self.start.clone().plus(&earlier.start, -1)
        };
        let whole = self.step.terms.first()?.factor;
        let copies = whole.checked_div(distance.terms.first()?.factor)?;
        let divides = (2..=MAX_UNROLLING).contains(&copies) && distance.scaled(copies) == self.step;
        (divides && earlier.step == self.step).then_some(distance)
    }
}

/// The cheapest plan, if that is clearly cheaper than the loop as it is.
pub fn choose(
    function: &Function,
    found: &Recurrences,
    uses: &UseCounts,
    context: &Context,
) -> Option<Plan> {
    let planner = Planner {
        found,
        addressing: &context.target.actions().addressing,
        escaping: cost::escaping(found, uses),
    };
    let present = cost::present(function, found, planner.addressing, planner.escaping);
    let most_registers = present.registers.max(spare_registers(found, context));
    let trips = if context.attributes.optimize_for_size {
        1.0
    } else {
        TRIPS
    };
    let total = |cost: &Cost| cost.running + cost.setup as f32 / trips;

    let streams = planner.streams();
    let strided = streams.iter().filter(|it| it.step.as_constant().is_none());
    let chains = (strided.count() >= FEWEST_CHAINED_STREAMS).then_some(Preference::Chains);
    [Preference::Indices, Preference::Pointers]
        .into_iter()
        .chain(chains)
        .chain(
            (found.variables.len() > 1 && planner.escaping.len() > 0)
                .then_some(Preference::Counters),
        )
        .map(|preference| planner.plan(&streams, preference))
        .filter(|(_, cost)| cost.registers <= most_registers)
        .filter(|(_, cost)| total(cost) + LEAST_GAIN <= present.running)
        .min_by(|(_, first), (_, second)| total(first).total_cmp(&total(second)))
        .map(|(plan, _)| plan)
}

/// How many registers a plan may take without causing spills.
fn spare_registers(found: &Recurrences, context: &Context) -> usize {
    if found.has_calls {
        return 0;
    }
    let available = context
        .target
        .registers()
        .bank(Bank::INTEGER)
        .allocation_order
        .len();
    available.saturating_sub(OTHER_REGISTERS)
}

struct Planner<'a> {
    found: &'a Recurrences,
    addressing: &'a Addressing,
    /// The recurrences that the loop needs whatever the plan.
    escaping: Members,
}

impl Planner<'_> {
    fn streams(&self) -> Vec<Stream> {
        let mut streams = Vec::<Stream>::new();
        for &access in &self.found.accesses {
            let address = &self.found.all[access.address];
            let near = streams.iter_mut().find(|stream| {
                let takes_offsets = !access.is_scalable && !stream.accesses[0].is_scalable;
                stream.step == address.step
                    && self.are_near(&stream.start, &address.start)
                    && (takes_offsets || stream.start == address.start)
            });
            if let Some(stream) = near {
                stream.has_offsets |= stream.start.constant != address.start.constant;
                stream.start.constant = stream.start.constant.min(address.start.constant);
                stream.needs |= address.needs;
                stream.accesses.push(access);
            } else {
                streams.push(Stream {
                    start: address.start.clone(),
                    step: address.step.clone(),
                    accesses: smallvec![access],
                    has_offsets: false,
                    needs: address.needs,
                });
            }
        }
        streams
    }

    fn are_near(&self, first: &Sum, second: &Sum) -> bool {
        first.terms == second.terms
            && first.constant.abs_diff(second.constant) <= self.addressing.offset_limit
    }

    fn takes_index(&self, stream: &Stream, shift: u32) -> bool {
        stream
            .accesses
            .iter()
            .all(|access| access.takes_index(self.addressing, shift, stream.has_offsets))
    }

    fn method(&self, stream: &Stream, streams: &[Stream], preference: Preference) -> Method {
        // A variable that the addresses never depended on might be undefined, unless it starts at a
        // constant.
        let all = self.found.variables.iter().map(|variable| variable.phi);
        let is_counter = |&phi: &usize| {
            self.escaping.contains(phi) && self.found.all[phi].start.as_constant().is_some()
        };
        if preference == Preference::Counters
            && let Some(indexed) = all
                .clone()
                .filter(is_counter)
                .find_map(|phi| self.index_by(stream, phi))
        {
            return indexed;
        }
        let mut phis = all.filter(|&phi| stream.needs.contains(phi));
        let is_pointer = |&phi: &usize| {
            let variable = &self.found.all[phi];
            variable.step == stream.step && self.are_near(&variable.start, &stream.start)
        };
        if let Some(phi) = phis.clone().find(is_pointer) {
            return Method::Indexed {
                base: Sum::default(),
                phi,
                shift: 0,
            };
        }
        let starts_chain = preference == Preference::Chains && stream.step.as_constant().is_none();
        if preference == Preference::Pointers || starts_chain {
            return Method::Pointer;
        }
        if let Some(indexed) = phis.find_map(|phi| self.index_by(stream, phi)) {
            return indexed;
        }
        let can_share = |other: &&Stream| other.step == stream.step && self.takes_index(other, 0);
        if can_share(&stream) && streams.iter().filter(can_share).count() > 1 {
            Method::Distance
        } else {
            Method::Pointer
        }
    }

    /// Reaches `stream` with one of the loop's own variables as the index.
    fn index_by(&self, stream: &Stream, phi: usize) -> Option<Method> {
        let variable = &self.found.all[phi];
        let shift =
            (0..=MAX_INDEX_SHIFT).find(|&shift| variable.step.scaled(1 << shift) == stream.step)?;
        let mut base = stream.start.clone().plus(&variable.start, -1 << shift);
        let offset_is_free = self.addressing.takes_index(1, 0, true)
            && base.constant.unsigned_abs() <= self.addressing.offset_limit;
        if offset_is_free {
            base.constant = 0;
        }
        self.takes_index(stream, shift)
            .then_some(Method::Indexed { base, phi, shift })
    }

    fn plan(&self, streams: &[Stream], preference: Preference) -> (Plan, Cost) {
        let mut cost = Cost::default();
        let mut members = self.escaping;
        let mut plan = Plan {
            streams: Vec::new(),
            counts_down: false,
        };
        for stream in streams {
            if preference == Preference::Chains && plan.chain(stream, &mut cost) {
                continue;
            }
            let method = self.method(stream, streams, preference);
            let base = if let Method::Indexed { base, phi, .. } = &method {
                members |= Members::only(*phi);
                base
            } else {
                let is_new_step = plan.streams.iter().all(|(it, _)| it.step != stream.step);
                self.add_step(&mut cost, stream, &method, is_new_step);
                &stream.start
            };
            cost.setup += base.cost();
            cost.registers += usize::from(!base.is_zero());
            plan.streams.push((stream.clone(), method));
        }
        plan.counts_down = self.add_down_counter(&mut cost, members);
        if !plan.counts_down {
            members |= cost.add_exit_test(self.found);
        }
        cost.add_members(self.found, members);
        (plan, cost)
    }

    /// If no variable of the exit test is among `members`, a counter that runs down to zero takes
    /// their place. Returns whether that is so.
    fn add_down_counter(&self, cost: &mut Cost, members: Members) -> bool {
        let Some(exit) = self.found.exit else {
            return false;
        };
        let counter = &self.found.all[exit.counter];
        let is_shared = |phi| counter.needs.contains(phi) && members.contains(phi);
        if self.found.variables.iter().any(|it| is_shared(it.phi)) {
            return false;
        }
        let bound = self.found.all[exit.bound].start.clone();
        cost.running += 1.0;
        cost.setup += bound.plus(&counter.start, -1).plus(&counter.step, 1).cost();
        cost.registers += 1;
        true
    }

    /// Adds what it costs to step the new pointer or distance of `stream`.
    fn add_step(&self, cost: &mut Cost, stream: &Stream, method: &Method, is_new_step: bool) {
        let constant = stream.step.as_constant();
        if is_new_step && constant.is_none() {
            cost.setup += stream.step.cost();
            cost.registers += 1;
        }
        if matches!(method, Method::Pointer) {
            let is_folded =
                constant.is_some_and(|step| step.unsigned_abs() <= self.addressing.free_step_limit);
            cost.running += match (is_folded, stream.has_offsets) {
                (false, _) => 1.0,
                (true, true) => FOLDED_STEP_COST_WITH_OFFSETS,
                (true, false) => FOLDED_STEP_COST,
            };
            cost.setup += 1;
        } else if is_new_step {
            cost.running += 1.0;
            cost.setup += 1;
            cost.registers += 1;
        }
    }
}
