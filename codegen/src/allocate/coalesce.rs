//! Joins the intervals of registers that a phi, a tied operand or a copy connects, hottest first.
//!
//! The code stays in SSA form. Joined registers form a variable, named by its leader, whose interval has the segments
//! of them all. Registers that hold the same value, and so could overlap, have already become one by copy propagation;
//! any overlap that is left is a conflict. Each connection is tried once. Joining costs the segments of the longer
//! interval at worst, so after a budget of steps only the phis of rigid entries, which must be joined, still are.

use rcc_ir::{Index, IndexVec};

use crate::analysis::{Intervals, Segment, Structure, Tie};
use crate::machine::{Class, MachineFunction, Register, Virtual};
use crate::target::Description;

const STEPS_PER_POINT: usize = 64;

struct Affinity {
    frequency: f32,
    first: Virtual,
    second: Virtual,
    /// Tried instead of `second` if that fails: the operand with which it commutes.
    alternative: Option<Virtual>,
}

#[derive(Default)]
pub struct Coalescer {
    leaders: IndexVec<Virtual, Virtual>,
    /// Of a leader: the widest among its registers.
    classes: IndexVec<Virtual, Class>,
    affinities: Vec<Affinity>,
    steps: usize,
}

impl Coalescer {
    pub fn run(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        intervals: &mut Intervals,
        descriptions: &[Description],
    ) {
        self.leaders.clear();
        self.leaders.raw.extend(function.classes.indices());
        self.classes.raw.clone_from(&function.classes.raw);
        self.collect(function, structure, intervals, descriptions);
        self.affinities.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
        self.steps = 0;
        let budget = STEPS_PER_POINT * intervals.numbering.end().0 as usize;
        for position in 0..self.affinities.len() {
            let Affinity { frequency, first, second, alternative } = self.affinities[position];
            if self.steps > budget && frequency.is_finite() {
                break;
            }
            let is_commuted = alternative.is_some_and(|other| self.find(other) == self.find(first));
            if !is_commuted
                && !self.join(first, second, intervals)
                && let Some(other) = alternative
            {
                self.join(first, other, intervals);
            }
        }
        for register in self.leaders.indices() {
            self.leaders[register] = self.find(register);
        }
    }

    /// The variable to which `register` belongs.
    #[inline]
    pub(super) fn leader(&self, register: Virtual) -> Virtual {
        self.leaders[register]
    }

    #[inline]
    pub(super) fn class(&self, variable: Virtual) -> Class {
        self.classes[variable]
    }

    fn collect(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        intervals: &Intervals,
        descriptions: &[Description],
    ) {
        /// Moves on a critical edge need a block, and often a jump, of their own.
        const CRITICAL_FACTOR: f32 = 1.5;
        /// Phis go first among equals: that settles which way an instruction in a loop should commute.
        const PHI_FACTOR: f32 = 1.01;
        // Joining a constant with one of its users would oblige the others to copy it.
        let is_shared_constant =
            |register: Virtual| intervals.values[register].is_cheap && intervals.values[register].use_count > 1;
        self.affinities.clear();
        for &block in structure.order() {
            let phis = function.phis(block);
            let edges = if phis.is_empty() { &[] } else { structure.incoming(block) };
            let is_rigid = !phis.is_empty() && structure.has_rigid_entry(block);
            for &edge in edges {
                let is_critical = edges.len() > 1 && function.blocks[edge.source].successors.len() > 1;
                let factor = if is_critical { CRITICAL_FACTOR } else { PHI_FACTOR };
                let frequency =
                    if is_rigid { f32::INFINITY } else { structure.edge_frequency(function, edge) * factor };
                for (&first, &second) in phis.iter().zip(function.arguments(edge.edge(function))) {
                    if !intervals.values[second].is_undefined && (is_critical || !is_shared_constant(second)) {
                        self.affinities.push(Affinity { frequency, first, second, alternative: None });
                    }
                }
            }
            let frequency = structure.frequencies[block];
            for &instruction in function.code(block) {
                let tied =
                    || Tie::of(function, instruction, descriptions).map(|tie| (tie.defined, tie.used, tie.alternative));
                let copied = function.as_copy(instruction).map(|(to, from)| (to, from, None));
                if let Some((to, from, alternative)) = copied.or_else(tied)
                    && let (Some(first), Some(second)) = (to.as_virtual(), from.as_virtual())
                    && (alternative.is_some() || !is_shared_constant(second))
                {
                    let alternative = alternative.and_then(Register::as_virtual);
                    self.affinities.push(Affinity { frequency, first, second, alternative });
                }
            }
        }
    }

    fn find(&mut self, mut register: Virtual) -> Virtual {
        while self.leaders[register] != register {
            self.leaders[register] = self.leaders[self.leaders[register]];
            register = self.leaders[register];
        }
        register
    }

    /// Returns whether the two are now one variable.
    fn join(&mut self, first: Virtual, second: Virtual, intervals: &mut Intervals) -> bool {
        let (mut long, mut short) = (self.find(first), self.find(second));
        if intervals.segments[long].len() < intervals.segments[short].len() {
            (long, short) = (short, long);
        }
        let Ok([kept, added]) = intervals.segments.raw.get_disjoint_mut([long.index(), short.index()]) else {
            return true;
        };
        self.steps += added.len();
        if self.classes[long].bank != self.classes[short].bank || overlap(kept, added) {
            return false;
        }
        // Merges from the back, in place, moving the kept segments in whole runs.
        let mut unmoved = kept.len();
        kept.extend_from_slice(added);
        for (earlier, &segment) in added.iter().enumerate().rev() {
            let position = kept[..unmoved].partition_point(|other| other.range.start < segment.range.start);
            kept.copy_within(position..unmoved, position + earlier + 1);
            kept[position + earlier] = segment;
            self.steps += (unmoved - position) / 8;
            unmoved = position;
        }
        added.clear();
        self.leaders[short] = long;
        self.classes[long].bytes = self.classes[long].bytes.max(self.classes[short].bytes);
        true
    }
}

fn overlap(mut long: &[Segment], short: &[Segment]) -> bool {
    short.iter().any(|segment| {
        long = &long[long.partition_point(|other| other.range.end <= segment.range.start)..];
        long.first().is_some_and(|other| other.range.start < segment.range.end)
    })
}
