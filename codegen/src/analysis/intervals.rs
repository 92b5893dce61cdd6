//! Live intervals: for each virtual register, the segments of the function in which it holds a
//! value.
//!
//! Every segment names its value, which is the SSA register whose definition reaches it. So once
//! intervals have been joined, any point can still ask which definition it sees and whether that is
//! a phi. A phi is defined at the head of its block, and its arguments live to the ends of their
//! blocks. Intervals are found by walking up from the uses, which costs the blocks in which a value
//! is live; most values never leave their block and need no walk. A value that enters a loop is
//! live in all of it, so the walk passes a loop whose blocks lie together in one step.
//!
//! The walks and the lengths of the intervals are charged to a budget, which allows
//! `AVERAGE_LIVE_VALUES` at each point. A function that exceeds it is left to `crowded.rs`, so the
//! work here and in allocation stays linear.

mod crowded;

use rcc_ir::{BlockId, IndexVec};
use smallvec::SmallVec;

use super::{Numbering, Point, Range, Structure, Tie};
use crate::machine::{Effects, MachineFunction, MachineOpcode, Virtual};
use crate::target::Description;

/// The budget allows so many live values at each point, which is several times as many as a bank
/// has registers.
const AVERAGE_LIVE_VALUES: u64 = 128;
/// This much is added to the budget, so that small functions never meet it. All costs are in
/// points.
const LEAST_BUDGET: u64 = 1 << 20;
/// What the walk pays to follow one edge.
const EDGE_COST: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub range: Range,
    pub value: Virtual,
}

#[derive(Clone, Copy, Default)]
pub struct Value {
    /// The range from its definition to its last use in that block. It is empty if nothing defines
    /// the value.
    pub local: Range,
    /// Its position among the phis of its block, if it is one.
    pub phi: Option<u32>,
    /// Whether its value is arbitrary, so that it needs no place as the argument of a phi.
    pub is_undefined: bool,
    /// Whether computing it again costs no more than copying it.
    pub is_cheap: bool,
    /// Whether its interval may cover points at which it is dead, so it must not keep a register
    /// from block to block. Once values are joined, the leader says this for them all.
    pub is_memory_bound: bool,
    pub use_count: u8,
    /// The start of a list in `Intervals::distant_uses`.
    last_distant_use: Option<u32>,
}

/// A use outside the block of the definition.
struct DistantUse {
    end: Point,
    previous: Option<u32>,
}

#[derive(Default)]
pub struct Intervals {
    pub numbering: Numbering,
    pub values: IndexVec<Virtual, Value>,
    /// The segments of each interval, which are in order and disjoint.
    pub segments: IndexVec<Virtual, SmallVec<[Segment; 2]>>,
    /// Whether any value may be memory-bound.
    pub is_crowded: bool,
    distant_uses: Vec<DistantUse>,
    /// For each block: the value that was last found live on entry, and how far it lives from
    /// there.
    live_in: IndexVec<BlockId, Option<(Virtual, Point)>>,
    /// The starts of the blocks to which the current value is live on entry.
    reached: Vec<Point>,
    /// A bit for each position in the order of blocks. All are clear between two sorts.
    marks: Vec<u64>,
}

impl Intervals {
    pub fn compute(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        descriptions: &[Description],
    ) {
        self.find_local_parts(function, structure, descriptions);
        let budget = LEAST_BUDGET + AVERAGE_LIVE_VALUES * u64::from(self.numbering.end().0);
        self.is_crowded = !self.trace_all(structure, budget);
        if self.is_crowded {
            self.trace_best(function, structure, budget);
        }
    }

    /// Binds no value to memory, whatever that costs.
    pub fn compute_exactly(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        descriptions: &[Description],
    ) {
        self.find_local_parts(function, structure, descriptions);
        self.is_crowded = !self.trace_all(structure, u64::MAX);
    }

    fn find_local_parts(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        descriptions: &[Description],
    ) {
        self.numbering.compute(function, structure);
        self.values.reset(function.classes.len(), Value::default());
        self.distant_uses.clear();
        for &block in structure.order() {
            self.scan(function, block, descriptions);
        }
        self.live_in.reset(function.blocks.len(), None);
        let local_segment = |(value, known): (Virtual, &Value)| {
            let segment = Segment {
                range: known.local,
                value,
            };
            SmallVec::from_buf_and_len([segment; 2], usize::from(known.local.len() > 0))
        };
        self.segments.clear();
        self.segments
            .raw
            .extend(self.values.iter().map(local_segment));
    }

    /// Completes all intervals. Returns whether the budget was enough.
    fn trace_all(&mut self, structure: &Structure, budget: u64) -> bool {
        let mut values = self.values.indices();
        let spend = |left: u64, value| left.checked_sub(self.trace(value, structure, left));
        values.try_fold(budget, spend).is_some()
    }

    /// Notes the definitions and the uses in `block`.
    fn scan(&mut self, function: &MachineFunction, block: BlockId, descriptions: &[Description]) {
        let Range { start, end } = self.numbering.range(block);
        for (&phi, position) in function.phis(block).iter().zip(0..) {
            self.values[phi] = Value {
                local: Range::new(start, start.next_gap()),
                phi: Some(position),
                ..Value::default()
            };
        }
        for (gap, instruction) in self.numbering.code(function, block) {
            let tie = Tie::of(function, instruction, descriptions);
            for (position, operand) in function.operands(instruction).iter().enumerate() {
                let Some((value, role)) = operand.as_virtual() else {
                    continue;
                };
                let extent = Tie::extent(tie, gap, position, value.into(), role);
                if role.is_def() {
                    let is_undefined = instruction.opcode == MachineOpcode::UNDEFINED;
                    let is_cheap = instruction.has(Effects::CHEAP)
                        && function.is_rematerializable(instruction);
                    self.values[value] = Value {
                        local: extent,
                        is_undefined,
                        is_cheap,
                        ..Value::default()
                    };
                } else {
                    self.note_use(value, start, extent.end);
                }
            }
        }
        for &argument in function.blocks[block]
            .successors
            .iter()
            .flat_map(|edge| function.arguments(edge))
        {
            if !self.values[argument].is_undefined {
                self.note_use(argument, start, end);
            }
        }
    }

    #[inline]
    fn note_use(&mut self, value: Virtual, block_start: Point, end: Point) {
        let value = &mut self.values[value];
        value.use_count = value.use_count.saturating_add(1);
        if value.local.start >= block_start {
            value.local.end = value.local.end.max(end);
        } else {
            let previous = value
                .last_distant_use
                .replace(self.distant_uses.len() as u32);
            self.distant_uses.push(DistantUse { end, previous });
        }
    }

    /// Completes the interval of `value`, and returns its cost. If that exceeds `allowance`, it may
    /// be incomplete.
    #[inline]
    fn trace(&mut self, value: Virtual, structure: &Structure, allowance: u64) -> u64 {
        let Value {
            local,
            last_distant_use,
            ..
        } = self.values[value];
        if last_distant_use.is_none() || local.len() == 0 {
            return local.len().into();
        }
        self.trace_distant_uses(value, structure, allowance)
    }

    /// Extends the interval of `value` from its own block to its distant uses.
    fn trace_distant_uses(&mut self, value: Virtual, structure: &Structure, allowance: u64) -> u64 {
        let mut next = self.values[value].last_distant_use;
        while let Some(position) = next {
            let DistantUse { end, previous } = self.distant_uses[position as usize];
            self.reach(value, self.numbering.block(end.previous()), end);
            next = previous;
        }
        let mut local = self.values[value].local;
        let cost = self.walk_to_definition(value, &mut local, structure, allowance);
        if cost > allowance {
            self.reached.clear();
            return cost;
        }
        cost + self.make_segments(value, local, structure)
    }

    /// Adds the blocks between the definition and those in `reached`, and extends `local` if the
    /// value leaves its block. Returns the cost, and stops once that exceeds `allowance`.
    #[inline]
    fn walk_to_definition(
        &mut self,
        value: Virtual,
        local: &mut Range,
        structure: &Structure,
        allowance: u64,
    ) -> u64 {
        let defining_block = self.numbering.block(local.start);
        let mut done = 0;
        let mut cost = 0;
        while let Some(&start) = self.reached.get(done) {
            done += 1;
            let predecessors = structure.flow.predecessors(self.numbering.block(start));
            cost += EDGE_COST * predecessors.len() as u64;
            if cost > allowance {
                break;
            }
            for &predecessor in predecessors {
                let end = self.numbering.range(predecessor).end;
                if predecessor == defining_block {
                    local.end = end;
                    continue;
                }
                let follows_definition =
                    |&header: &BlockId| self.numbering.range(header).start > local.start;
                let whole_loop = structure
                    .loops
                    .closed_by(predecessor)
                    .filter(follows_definition);
                self.reach(value, whole_loop.unwrap_or(predecessor), end);
            }
        }
        cost
    }

    /// Turns `local` and the blocks in `reached` into the segments of `value`. Returns their
    /// length.
    #[inline]
    fn make_segments(&mut self, value: Virtual, local: Range, structure: &Structure) -> u64 {
        // The definition dominates the other blocks, so it comes first.
        self.sort_reached(structure);
        let mut range = local;
        let segments = &mut self.segments[value];
        segments.clear();
        for start in self.reached.drain(..) {
            if start > range.end {
                segments.push(Segment { range, value });
                range.start = start;
            }
            let end = self.live_in[self.numbering.block(start)].map_or(start, |(_, end)| end);
            range.end = range.end.max(end);
        }
        segments.push(Segment { range, value });
        segments
            .iter()
            .map(|segment| segment.range.len())
            .sum::<u32>()
            .into()
    }

    /// If `reached` has more entries than a bit set of all blocks has words, marking them there is
    /// quicker than comparing them.
    #[inline]
    fn sort_reached(&mut self, structure: &Structure) {
        const WORD: usize = u64::BITS as usize;
        let order = structure.order();
        let words = order.len().div_ceil(WORD);
        if self.reached.len() <= words + 1 {
            return self.reached.sort_unstable();
        }
        self.marks.resize(words, 0);
        for start in self.reached.drain(..) {
            let position = structure.flow.position(self.numbering.block(start));
            self.marks[position / WORD] |= 1 << (position % WORD);
        }
        for (word, blocks) in self.marks.iter_mut().zip(order.chunks(WORD)) {
            while *word != 0 {
                let block = blocks[word.trailing_zeros() as usize];
                self.reached.push(self.numbering.range(block).start);
                *word &= *word - 1;
            }
        }
    }

    /// Notes that `value` is live from the start of `block` up to `end`.
    #[inline]
    fn reach(&mut self, value: Virtual, block: BlockId, end: Point) {
        match &mut self.live_in[block] {
            Some((known, known_end)) if *known == value => *known_end = end.max(*known_end),
            entry => {
                *entry = Some((value, end));
                self.reached.push(self.numbering.range(block).start);
            }
        }
    }

    /// The value that the interval of `register` holds at `point`.
    pub fn value_at(&self, register: Virtual, point: Point) -> Option<Virtual> {
        let segments = &self.segments[register];
        let segment =
            segments.get(segments.partition_point(|segment| segment.range.end <= point))?;
        (segment.range.start <= point).then_some(segment.value)
    }
}
