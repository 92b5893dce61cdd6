//! Spills bundles: gives variables their stack slots, and finds what their uses still need.
//!
//! A use needs nothing if it is a move, or if its instruction can take the slot as an operand. Any
//! other use becomes a minimal bundle, for a reload before it or a store after it.

use rcc_ir::{SlotId, Span};
use smallvec::SmallVec;

use super::bundles::{Access, BundleId, Bundles, Problem, Stage, Use, commute};
use crate::analysis::{Point, Range};
use crate::machine::{Class, Instruction, MachineFunction, Operand, Role, Virtual};

/// How many slots are tried for sharing before a new one is made.
const SLOT_PROBES: usize = 32;
/// Bounds the cost of adding a variable to a shared slot.
const MAX_RANGES_PER_SLOT: usize = 512;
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
    /// For each instruction, by its step: whether it already takes a slot as an operand.
    is_folded: Vec<bool>,
}

impl Spiller {
    pub fn reset(&mut self, end: Point) {
        self.slots.clear();
        self.is_folded.clear();
        self.is_folded.resize(end.step(), false);
    }

    /// Notes that `variable` will be spilled in places, and gives it a slot if it needs one.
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
        known.slot = Some(self.find_slot(class, ranges, function));
    }

    /// A slot that is free throughout `ranges`. Variables that never overlap share one.
    fn find_slot(
        &mut self,
        class: Class,
        ranges: &[Range],
        function: &mut MachineFunction,
    ) -> SlotId {
        let probes = if function.frame.calls_returns_twice {
            0
        } else {
            SLOT_PROBES
        };
        let mut latest = self.slots.iter_mut().rev().take(probes);
        if let Some(shared) = latest.find(|it| it.bytes == class.bytes && it.has_room_for(ranges)) {
            shared.ranges.extend_from_slice(ranges);
            shared.ranges.sort();
            return shared.slot;
        }
        let slot = function.add_spill_slot(class);
        self.slots.push(SharedSlot {
            slot,
            bytes: class.bytes,
            ranges: ranges.to_vec(),
        });
        slot
    }

    /// Spills the bundle, except for runs of uses with no call or block boundary among them.
    pub fn cluster(
        &mut self,
        id: BundleId,
        bundles: &mut Bundles,
        function: &mut MachineFunction,
        problem: &Problem,
    ) {
        let bundle = bundles.all[id];
        self.mark_split(bundle.variable, bundles, function, problem);
        let mut first = bundle.uses.start as usize;
        while first < bundle.uses.end as usize {
            let last = last_of_cluster(id, first, bundles, problem);
            if last == first {
                self.spill_use(bundle.variable, first, bundles, function, problem);
            } else {
                let uses = &bundles.uses.items;
                let range = Range::new(uses[first].extent.start, uses[last].extent.end);
                let ranges = Span::append(&mut bundles.ranges, [range]);
                let uses = Span::new(first, last + 1);
                bundles.add(
                    bundle.variable,
                    ranges,
                    uses,
                    Stage::Cluster,
                    bundle.generation,
                );
            }
            first = last + 1;
        }
    }

    /// Spills the bundle, except at the instructions that need it in a register.
    pub fn spill(
        &mut self,
        id: BundleId,
        bundles: &mut Bundles,
        function: &mut MachineFunction,
        problem: &Problem,
    ) {
        let bundle = bundles.all[id];
        self.mark_split(bundle.variable, bundles, function, problem);
        for position in bundle.uses.range() {
            self.spill_use(bundle.variable, position, bundles, function, problem);
        }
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
            // The definition of a variable that is rematerialised is simply dropped.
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
    /// commuted to that end: `%3 = ADD %1, %2  =>  %3 = ADD %2, [slot of %1]`.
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
        let Some(Folding {
            position,
            must_commute,
        }) = Folding::of(variable, instruction, function, problem)
        else {
            return false;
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

/// The position of the last use that can be in one cluster with the bundle's use at `first`.
fn last_of_cluster(id: BundleId, first: usize, bundles: &Bundles, problem: &Problem) -> usize {
    let bundle = &bundles.all[id];
    let numbering = &problem.intervals.numbering;
    let max_distance = if problem.is_memory_bound(bundle.variable) {
        MAX_USE_DISTANCE
    } else {
        u32::MAX
    };
    let uses = &bundles.uses.items[first..bundle.uses.end as usize];
    let start = uses[0].extent.start;
    let ranges = bundles.ranges_of(id);
    let range = ranges[ranges.partition_point(|range| range.end <= start)];
    let limit = range.end.min(numbering.range(numbering.block(start)).end);
    let belong_together = |pair: &&[Use]| {
        let between = Range::new(pair[0].extent.start, pair[1].extent.end);
        !(pair[0].access | pair[1].access).contains(Access::ON_EDGE)
            && between.end <= limit
            && between.len() <= max_distance
            && !bundles.occupancy.crosses_call(between)
    };
    first + uses.windows(2).take_while(belong_together).count()
}

/// Where a slot could stand for a variable in an instruction, if the target has such a form.
struct Folding {
    position: usize,
    /// The variable comes to that position only by commuting.
    must_commute: bool,
}

impl Folding {
    /// The variable must be a single operand, or a definition with its tied use.
    fn of(
        variable: Virtual,
        instruction: Instruction,
        function: &MachineFunction,
        problem: &Problem,
    ) -> Option<Self> {
        let operands = function.operands(instruction);
        let mention = |(position, operand): (usize, &Operand)| {
            let (register, role) = operand.as_virtual()?;
            (problem.coalescer.leader(register) == variable).then_some((position, role))
        };
        let mentions: SmallVec<[_; 4]> = operands.iter().enumerate().filter_map(mention).collect();
        let has_tie = || {
            operands
                .iter()
                .any(|operand| matches!(operand, Operand::Register(_, Role::Tied(_))))
        };
        let commutes = problem.descriptions[usize::from(instruction.opcode.0)].commutes;
        let in_place = |position| {
            Some(Self {
                position,
                must_commute: false,
            })
        };
        match mentions[..] {
            [(1, _)] if commutes && operands[2].virtual_use().is_some() => Some(Self {
                position: 2,
                must_commute: true,
            }),
            [(position, Role::Use)] => in_place(position),
            [(position, Role::Def)] if !has_tie() => in_place(position),
            [(position, Role::Def), (_, Role::Tied(definition))]
                if position == definition.into() =>
            {
                in_place(position)
            }
            _ => None,
        }
    }
}

impl SharedSlot {
    fn has_room_for(&self, ranges: &[Range]) -> bool {
        self.ranges.len() < MAX_RANGES_PER_SLOT
            && ranges.iter().all(|range| {
                let next = self.ranges.get(
                    self.ranges
                        .partition_point(|other| other.end <= range.start),
                );
                next.is_none_or(|other| other.start >= range.end)
            })
    }
}
