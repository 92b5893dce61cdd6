//! Sends bundles home: gives variables their stack slots, and finds what their uses still need.

use rcc_ir::{SlotId, Span};
use smallvec::SmallVec;

use super::bundles::{Access, BundleId, Bundles, Problem, Stage, Use, commute};
use crate::analysis::{Point, Range};
use crate::machine::{MachineFunction, Operand, Role, Virtual};

/// How many slots are tried for sharing before a new one is made.
const SLOT_PROBES: usize = 32;
/// The most points from one use to the next in a cluster of a memory-bound variable.
const MAX_USE_DISTANCE: u32 = 256;

struct SharedSlot {
    slot: SlotId,
    bytes: u8,
    /// The ranges of its variables, in order.
    ranges: Vec<Range>,
}

#[derive(Default)]
pub(super) struct Spiller {
    slots: Vec<SharedSlot>,
    /// By step: whether the instruction already takes a slot as an operand.
    is_folded: Vec<bool>,
}

impl Spiller {
    pub fn reset(&mut self, end: Point) {
        self.slots.clear();
        self.is_folded.clear();
        self.is_folded.resize(end.step(), false);
    }

    /// Notes that `variable` will be at home in places, and gives it a slot if it needs one.
    pub fn mark_split(
        &mut self,
        variable: Virtual,
        bundles: &mut Bundles,
        function: &mut MachineFunction,
        problem: &Problem,
    ) {
        let known = &mut bundles.variables[variable];
        if std::mem::replace(&mut known.is_split, true) || known.remat.is_some() {
            return;
        }
        let class = problem.coalescer.class(variable);
        let ranges = &bundles.ranges[known.ranges.range()];
        let probes = if function.frame.calls_returns_twice {
            0
        } else {
            SLOT_PROBES
        };
        let mut candidates = self
            .slots
            .iter_mut()
            .rev()
            .take(probes)
            .filter(|shared| shared.bytes == class.bytes);
        known.slot = Some(
            match candidates.find(|shared| shared.has_room_for(ranges)) {
                Some(shared) => {
                    shared.ranges.extend_from_slice(ranges);
                    shared.ranges.sort();
                    shared.slot
                }
                None => {
                    let slot = function.add_spill_slot(class);
                    self.slots.push(SharedSlot {
                        slot,
                        bytes: class.bytes,
                        ranges: ranges.to_vec(),
                    });
                    slot
                }
            },
        );
    }

    /// Sends the bundle home, except for runs of uses with no call or block boundary among them.
    pub fn cluster(
        &mut self,
        id: BundleId,
        bundles: &mut Bundles,
        function: &mut MachineFunction,
        problem: &Problem,
    ) {
        let bundle = bundles.all[id];
        let numbering = &problem.intervals.numbering;
        self.mark_split(bundle.variable, bundles, function, problem);
        let max_distance = if problem.is_memory_bound(bundle.variable) {
            MAX_USE_DISTANCE
        } else {
            u32::MAX
        };
        let mut first = bundle.uses.start as usize;
        let end = bundle.uses.end as usize;
        while first < end {
            let start = bundles.uses.items[first].extent.start;
            let ranges = bundles.ranges_of(id);
            let range = ranges[ranges.partition_point(|range| range.end <= start)];
            let limit = range.end.min(numbering.range(numbering.block(start)).end);
            let continues = |pair: &&[Use]| {
                let between = Range::new(pair[0].extent.start, pair[1].extent.end);
                !(pair[0].access | pair[1].access).contains(Access::ON_EDGE)
                    && between.end <= limit
                    && between.len() <= max_distance
                    && !bundles.occupancy.crosses_call(between)
            };
            let last = first
                + bundles.uses.items[first..end]
                    .windows(2)
                    .take_while(continues)
                    .count();
            if last == first {
                self.spill_use(bundle.variable, first, bundles, function, problem);
            } else {
                let ranges = Span::append(
                    &mut bundles.ranges,
                    [Range::new(start, bundles.uses.items[last].extent.end)],
                );
                bundles.add(
                    bundle.variable,
                    ranges,
                    Span::new(first, last + 1),
                    Stage::Cluster,
                    bundle.generation,
                );
            }
            first = last + 1;
        }
    }

    /// Sends the bundle home, except at the instructions that need it in a register.
    pub fn spill(
        &mut self,
        id: BundleId,
        bundles: &mut Bundles,
        function: &mut MachineFunction,
        problem: &Problem,
    ) {
        let bundle = bundles.all[id];
        self.mark_split(bundle.variable, bundles, function, problem);
        bundle.uses.range().for_each(|position| {
            self.spill_use(bundle.variable, position, bundles, function, problem)
        });
    }

    fn spill_use(
        &mut self,
        variable: Virtual,
        position: usize,
        bundles: &mut Bundles,
        function: &mut MachineFunction,
        problem: &Problem,
    ) {
        let used = bundles.uses.items[position];
        let is_served = match bundles.variables[variable].slot {
            _ if !used.access.contains(Access::NEEDS_REGISTER) => true,
            Some(slot) => self.fold(variable, slot, used.extent.start, function, problem),
            // The definition of a variable with a recipe is simply dropped.
            None => used.access.contains(Access::WRITES),
        };
        if !is_served {
            let ranges = Span::append(&mut bundles.ranges, [used.extent]);
            bundles.add(
                variable,
                ranges,
                Span::new(position, position + 1),
                Stage::Minimal,
                0,
            );
        }
    }

    /// Whether the instruction at `point` can take `slot` in place of `variable`. It may be
    /// commuted to that end.
    fn fold(
        &mut self,
        variable: Virtual,
        slot: SlotId,
        point: Point,
        function: &mut MachineFunction,
        problem: &Problem,
    ) -> bool {
        if self.is_folded[point.step()] {
            return false;
        }
        let instruction = problem.intervals.numbering.instruction(function, point);
        let operands = function.operands(instruction);
        let mention = |(position, operand): (usize, &Operand)| {
            let (register, role) = operand.as_virtual()?;
            (problem.coalescer.leader(register) == variable).then_some((position, role))
        };
        let mentions: SmallVec<[_; 4]> = operands.iter().enumerate().filter_map(mention).collect();
        let has_tie = operands
            .iter()
            .any(|operand| matches!(operand, Operand::Register(_, Role::Tied(_))));
        let commutes = problem.descriptions[usize::from(instruction.opcode.0)].commutes;
        let (position, must_commute) = match mentions[..] {
            [(1, _)] if commutes && operands[2].virtual_use().is_some() => (2, true),
            [(position, Role::Use)] => (position, false),
            [(position, Role::Def)] if !has_tie => (position, false),
            [(position, Role::Def), (_, Role::Tied(partner))] if position == partner.into() => {
                (position, false)
            }
            _ => return false,
        };
        if must_commute {
            commute(function, instruction);
        }
        let pool_size = function.operands.len();
        let is_possible = problem
            .machine
            .fold_slot(function, instruction, position, slot)
            .is_some();
        function.operands.truncate(pool_size);
        if must_commute && !is_possible {
            commute(function, instruction);
        }
        self.is_folded[point.step()] = is_possible;
        is_possible
    }
}

impl SharedSlot {
    fn has_room_for(&self, ranges: &[Range]) -> bool {
        /// Bounds the cost of adding to a slot.
        const MAX_RANGES: usize = 512;
        self.ranges.len() < MAX_RANGES
            && ranges.iter().all(|range| {
                let next = self.ranges.get(
                    self.ranges
                        .partition_point(|other| other.end <= range.start),
                );
                next.is_none_or(|other| other.start >= range.end)
            })
    }
}
