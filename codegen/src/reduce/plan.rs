//! Decides how a loop reaches its addresses and counts its trips.

use rcc_ir::{Function, IndexVec, Opcode, Value};
use smallvec::{SmallVec, smallvec};

use super::progressions::{Access, Members, Progressions, Variable};
use super::sum::Sum;
use crate::Context;
use crate::machine::Bank;
use crate::target::Addressing;

/// How many trips share the cost of what is computed ahead of the loop.
const TRIPS: f32 = 10.0;
/// In instructions for each trip.
const LEAST_GAIN: f32 = 0.25;
/// Registers that are left for the loop's other values.
const OTHER_REGISTERS: usize = 5;

/// Accesses whose addresses differ by small constants.
#[derive(Clone)]
pub struct Stream {
    /// That of the lowest address.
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
    fn chain(&mut self, stream: &Stream, price: &mut Price) -> bool {
        const MAX_UNROLLING: i64 = 16;
        let link = |(earlier, (other, _)): (usize, &(Stream, Method))| {
            let distance = Sum {
                constant: 0,
                ..stream.start.clone().plus(&other.start, -1)
            };
            let copies = stream
                .step
                .terms
                .first()?
                .factor
                .checked_div(distance.terms.first()?.factor)?;
            let divides =
                (2..=MAX_UNROLLING).contains(&copies) && distance.scaled(copies) == stream.step;
            (divides && other.step == stream.step).then_some((earlier, distance))
        };
        let Some((earlier, distance)) = self.streams.iter().enumerate().rev().find_map(link) else {
            return false;
        };
        if !self.streams.iter().any(
            |(_, it)| matches!(it, Method::Chained { distance: known, .. } if *known == distance),
        ) {
            price.setup += distance.cost();
            price.registers += 1;
        }
        price.running += 1.0;
        self.streams
            .push((stream.clone(), Method::Chained { earlier, distance }));
        true
    }
}

#[derive(Clone, Copy, Default)]
struct Price {
    /// Instructions on each trip, and ahead of the loop.
    running: f32,
    setup: usize,
    registers: usize,
}

pub fn choose(
    function: &Function,
    found: &Progressions,
    use_counts: &IndexVec<Value, u32>,
    context: &Context,
) -> Option<Plan> {
    let escapes = |value, known_uses| {
        use_counts
            .raw
            .get(value as usize)
            .is_some_and(|&count| count > known_uses)
    };
    let varying = found.all.iter().filter(|it| it.step != Sum::default());
    let mut kept = varying
        .filter(|it| escapes(it.value.0, it.known_uses))
        .fold(0, |kept, it| kept | it.needs);
    kept |= found
        .exit
        .filter(|exit| escapes(exit.compare.0, 1))
        .map_or(0, |exit| found.all[exit.counter].needs);
    let planner = Planner {
        function,
        found,
        addressing: &context.target.actions().addressing,
        kept,
    };

    let present = planner.present_price();
    let available = context
        .target
        .registers()
        .bank(Bank::INTEGER)
        .allocation_order
        .len();
    let most_registers = present.registers.max(if found.has_calls {
        0
    } else {
        available.saturating_sub(OTHER_REGISTERS)
    });
    let trips = if context.attributes.optimize_for_size {
        1.0
    } else {
        TRIPS
    };
    let total = |price: &Price| price.running + price.setup as f32 / trips;
    let streams = planner.streams();
    let may_chain = streams
        .iter()
        .filter(|stream| stream.step.as_constant().is_none())
        .count()
        > 2;
    let preferences = [
        Preference::Indices,
        Preference::Pointers,
        Preference::Chains,
    ];
    let plans = preferences[..2 + usize::from(may_chain)]
        .iter()
        .map(|&preference| planner.plan(&streams, preference));
    let good = plans.filter(|(_, price)| {
        price.registers <= most_registers && total(price) + LEAST_GAIN <= present.running
    });
    good.min_by(|(_, first), (_, second)| total(first).total_cmp(&total(second)))
        .map(|(plan, _)| plan)
}

struct Planner<'a> {
    function: &'a Function,
    found: &'a Progressions,
    addressing: &'a Addressing,
    /// What the loop needs whatever the plan.
    kept: Members,
}

impl Planner<'_> {
    fn add_members(&self, price: &mut Price, members: Members) {
        let members = self.found.closure(members);
        for (_, member) in self
            .found
            .all
            .iter()
            .enumerate()
            .filter(|(position, _)| members >> position & 1 != 0)
        {
            price.running += member.cost;
            price.registers += usize::from(member.is_held);
        }
    }

    /// Returns what the test needs.
    fn add_exit_test(&self, price: &mut Price) -> Members {
        let Some(exit) = self.found.exit else {
            return 0;
        };
        let [counter, bound] = [exit.counter, exit.bound].map(|position| &self.found.all[position]);
        price.running += f32::from(bound.start != Sum::default());
        counter.needs | bound.needs
    }

    fn present_price(&self) -> Price {
        let mut price = Price::default();
        let members = self.kept | self.add_exit_test(&mut price);
        let addresses = self
            .found
            .accesses
            .iter()
            .map(|access| self.unfolded(access));
        // A variable whose old and next value both give addresses is copied on each trip.
        for Variable { phi, next } in &self.found.variables {
            let mut users = addresses
                .clone()
                .filter(|needs| needs >> phi & 1 != 0)
                .skip_while(|needs| needs >> next & 1 == 0);
            price.running += f32::from(users.any(|needs| needs >> next & 1 == 0));
        }
        self.add_members(
            &mut price,
            addresses.fold(members, |members, needs| members | needs),
        );
        price
    }

    /// What an address needs that no addressing mode does for it.
    fn unfolded(&self, access: &Access) -> Members {
        let needs = |value| {
            self.found
                .position(value)
                .map_or(0, |position| self.found.all[position].needs)
        };
        let split = |value: Value, opcode| {
            let node = &self.function.nodes[value];
            (node.opcode == opcode && needs(value).count_ones() > 1)
                .then(|| (node.words[0], node.words[1]))
        };
        let with_constant = |value, opcode| {
            split(value, opcode).and_then(|(rest, it)| Some((rest, self.function.constant(it)?)))
        };
        let address = self.found.all[access.address].value;
        let (rest, offset) = with_constant(address, Opcode::Add).unwrap_or((address, 0));
        let takes = |shift: i64| {
            self.addressing
                .takes_index(access.bytes, shift as u32, offset != 0)
        };
        let Some((base, index)) = split(rest, Opcode::Add).filter(|_| takes(0)) else {
            return needs(rest);
        };
        let unshifted = with_constant(index, Opcode::Shl).filter(|&(_, shift)| takes(shift));
        needs(base) | needs(unshifted.map_or(index, |(index, _)| index))
    }

    fn streams(&self) -> Vec<Stream> {
        let mut streams = Vec::<Stream>::new();
        for &access in &self.found.accesses {
            let address = &self.found.all[access.address];
            let start = &address.start;
            let step = &address.step;
            let needs = address.needs;
            match streams
                .iter_mut()
                .find(|stream| stream.step == *step && self.are_near(&stream.start, start))
            {
                Some(stream) => {
                    stream.has_offsets |= stream.start.constant != start.constant;
                    stream.start.constant = stream.start.constant.min(start.constant);
                    stream.needs |= needs;
                    stream.accesses.push(access);
                }
                None => {
                    let start = start.clone();
                    let step = step.clone();
                    streams.push(Stream {
                        start,
                        step,
                        accesses: smallvec![access],
                        has_offsets: false,
                        needs,
                    });
                }
            }
        }
        streams
    }

    fn are_near(&self, first: &Sum, second: &Sum) -> bool {
        first.terms == second.terms
            && first.constant.abs_diff(second.constant) <= self.addressing.offset_limit
    }

    fn takes_index(&self, stream: &Stream, shift: u32) -> bool {
        stream.accesses.iter().all(|access| {
            self.addressing
                .takes_index(access.bytes, shift, stream.has_offsets)
        })
    }

    fn method(&self, stream: &Stream, streams: &[Stream], preference: Preference) -> Method {
        // A variable that the addresses never depended on might be undefined.
        let phis = self
            .found
            .variables
            .iter()
            .map(|variable| variable.phi)
            .filter(|phi| stream.needs >> phi & 1 != 0);
        let mut phis = phis.map(|phi| (phi, &self.found.all[phi]));
        let is_pointer =
            |start, step: &Sum| *step == stream.step && self.are_near(start, &stream.start);
        if let Some((phi, _)) = phis
            .clone()
            .find(|(_, variable)| is_pointer(&variable.start, &variable.step))
        {
            return Method::Indexed {
                base: Sum::default(),
                phi,
                shift: 0,
            };
        }
        if preference == Preference::Pointers
            || preference == Preference::Chains && stream.step.as_constant().is_none()
        {
            return Method::Pointer;
        }
        let indexed = phis.find_map(|(phi, variable)| {
            let shift = (0..=4).find(|&shift| variable.step.scaled(1 << shift) == stream.step)?;
            let mut base = stream.start.clone().plus(&variable.start, -1 << shift);
            if self.addressing.takes_index(1, 0, true)
                && base.constant.unsigned_abs() <= self.addressing.offset_limit
            {
                base.constant = 0;
            }
            self.takes_index(stream, shift)
                .then_some(Method::Indexed { base, phi, shift })
        });
        let can_share = |other: &&Stream| other.step == stream.step && self.takes_index(other, 0);
        let shares = can_share(&stream) && streams.iter().filter(can_share).count() > 1;
        indexed.unwrap_or(if shares {
            Method::Distance
        } else {
            Method::Pointer
        })
    }

    fn plan(&self, streams: &[Stream], preference: Preference) -> (Plan, Price) {
        let mut price = Price::default();
        let mut members = self.kept;
        let mut plan = Plan {
            streams: Vec::new(),
            counts_down: false,
        };
        for stream in streams {
            if preference == Preference::Chains && plan.chain(stream, &mut price) {
                continue;
            }
            let method = self.method(stream, streams, preference);
            let is_new_step = !plan
                .streams
                .iter()
                .any(|(earlier, _)| earlier.step == stream.step);
            let base = match &method {
                Method::Indexed { base, phi, .. } => {
                    members |= 1 << phi;
                    base
                }
                _ => {
                    self.add_step(&mut price, stream, &method, is_new_step);
                    &stream.start
                }
            };
            price.setup += base.cost();
            price.registers += usize::from(*base != Sum::default());
            plan.streams.push((stream.clone(), method));
        }
        let is_dead = |position: usize| {
            let shared = self.found.all[position].needs & members;
            self.found
                .variables
                .iter()
                .all(|variable| shared >> variable.phi & 1 == 0)
        };
        match self.found.exit.filter(|exit| is_dead(exit.counter)) {
            Some(exit) => {
                let [counter, bound] =
                    [exit.counter, exit.bound].map(|position| &self.found.all[position]);
                plan.counts_down = true;
                price.running += 1.0;
                price.setup += bound
                    .start
                    .clone()
                    .plus(&counter.start, -1)
                    .plus(&counter.step, 1)
                    .cost();
                price.registers += 1;
            }
            None => members |= self.add_exit_test(&mut price),
        }
        self.add_members(&mut price, members);
        (plan, price)
    }

    fn add_step(&self, price: &mut Price, stream: &Stream, method: &Method, is_new_step: bool) {
        let constant = stream.step.as_constant();
        if is_new_step && constant.is_none() {
            price.setup += stream.step.cost();
            price.registers += 1;
        }
        if matches!(method, Method::Pointer) {
            let is_free =
                constant.is_some_and(|step| step.unsigned_abs() <= self.addressing.free_step_limit);
            price.running += if !is_free {
                1.0
            } else if stream.has_offsets {
                0.5
            } else {
                0.1
            };
            price.setup += 1;
        } else if is_new_step {
            price.running += 1.0;
            price.setup += 1;
            price.registers += 1;
        }
    }
}
