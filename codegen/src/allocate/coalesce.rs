//! Joins the intervals of registers that a phi, a tied operand or a copy connects, hottest first.
//!
//! ```text
//! %2 = COPY %1   =>   nothing, if %1 and %2 are never live together
//! ```
//!
//! The code stays in SSA form. Joined registers form a variable, named by its leader, whose
//! interval has the segments of them all. Registers that hold the same value, and so could overlap,
//! have already become one by copy propagation; any overlap that is left is a conflict. Each
//! connection is tried once, at a cost of at least the segments of the shorter interval, so after a
//! budget of steps only the phis of rigid entries, which must be joined, still are.

mod affinity;
mod collect;
mod merger;

use rcc_ir::IndexVec;

use self::affinity::{Affinity, Obstacle};
use self::merger::Merger;
use crate::Error;
use crate::analysis::{Intervals, Structure};
use crate::machine::{Class, MachineFunction, Virtual};
use crate::target::Description;
use crate::trace::{count, trace};

/// The budget of steps, for each point of the function.
const STEPS_PER_POINT: usize = 64;

#[derive(Default)]
pub struct Coalescer {
    /// A union-find forest. Once all joins are made, each entry is the leader itself.
    leaders: IndexVec<Virtual, Virtual>,
    /// For each leader: the widest class among the registers of its variable.
    classes: IndexVec<Virtual, Class>,
    affinities: Vec<Affinity>,
    /// The sort key of each affinity, with its position in `affinities` in the low half.
    order: Vec<u64>,
    merger: Merger,
}

impl Coalescer {
    pub fn run(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        intervals: &mut Intervals,
        descriptions: &[Description],
    ) {
        self.prepare(function, structure, intervals, descriptions);
        self.join_all(
            STEPS_PER_POINT * intervals.numbering.end().0 as usize,
            intervals,
        );
    }

    /// Makes the joins that `joined` lists, and beyond them only those that must be made.
    pub fn restore(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        intervals: &mut Intervals,
        joined: &[Vec<Virtual>],
        descriptions: &[Description],
    ) -> Result<(), Error> {
        self.prepare(function, structure, intervals, descriptions);
        for (&leader, members) in joined.iter().filter_map(|variable| variable.split_first()) {
            for &member in members {
                let are_leaders =
                    leader != member && [leader, member].iter().all(|&it| self.leaders[it] == it);
                if !are_leaders || self.absorb(leader, member, intervals).is_err() {
                    return Err(Error(format!(
                        "%{} and %{} cannot be joined",
                        leader.0, member.0
                    )));
                }
            }
        }
        self.affinities.retain(Affinity::is_required);
        self.join_all(usize::MAX, intervals);
        Ok(())
    }

    /// Lists the registers of each variable that has several, with its leader first.
    pub fn joined(&self) -> Vec<Vec<Virtual>> {
        let mut members: Vec<_> = self
            .leaders
            .iter()
            .filter(|&(register, &leader)| register != leader)
            .collect();
        members.sort_by_key(|&(_, leader)| leader);
        let variables = members.chunk_by(|a, b| a.1 == b.1);
        variables
            .map(|group| {
                [*group[0].1]
                    .into_iter()
                    .chain(group.iter().map(|it| it.0))
                    .collect()
            })
            .collect()
    }

    fn prepare(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        intervals: &Intervals,
        descriptions: &[Description],
    ) {
        self.leaders.clear();
        self.leaders.raw.extend(function.classes.indices());
        self.classes.raw.clone_from(&function.classes.raw);
        collect::affinities(
            function,
            structure,
            intervals,
            descriptions,
            &mut self.affinities,
        );
        self.merger.reset();
    }

    fn join_all(&mut self, budget: usize, intervals: &mut Intervals) {
        // Positive floats are ordered like their bits.
        let key = |(affinity, position): (&Affinity, u64)| {
            u64::from(!affinity.frequency.to_bits()) << 32 | position
        };
        self.order.clear();
        self.order.extend(self.affinities.iter().zip(0..).map(key));
        self.order.sort_unstable();
        let mut joins = 0;
        for position in 0..self.order.len() {
            let affinity = self.affinities[self.order[position] as u32 as usize];
            if self.merger.steps > budget && !affinity.is_required() {
                trace!(
                    COALESCER,
                    "{} more are kept: the budget is spent",
                    self.affinities.len() - position
                );
                break;
            }
            joins += usize::from(self.try_affinity(affinity, intervals));
        }
        self.merger.finish(intervals);
        count("register-coalescer", "moves joined", joins);
        count(
            "register-coalescer",
            "moves kept",
            self.affinities.len() - joins,
        );
        for register in self.leaders.indices() {
            self.leaders[register] = self.find(register);
        }
    }

    /// Returns whether its registers are now one variable.
    #[inline]
    fn try_affinity(&mut self, affinity: Affinity, intervals: &mut Intervals) -> bool {
        let Affinity {
            first,
            second,
            alternative,
            ..
        } = affinity;
        let is_required = affinity.is_required();
        let already_joined = alternative.filter(|&other| self.find(other) == self.find(first));
        let mut outcome = self.join(
            first,
            already_joined.unwrap_or(second),
            is_required,
            intervals,
        );
        if let (Err(obstacle), Some(other)) = (outcome, alternative) {
            trace!(
                COALESCER,
                "{affinity}: {obstacle}, so %{} is tried by commuting", other.0
            );
            outcome = self.join(first, other, is_required, intervals);
        }
        match outcome {
            Ok(leader) => trace!(
                COALESCER,
                "{affinity}: joined in %{}, since they never overlap", leader.0
            ),
            Err(obstacle) => trace!(COALESCER, "{affinity}: kept, since {obstacle}"),
        }
        outcome.is_ok()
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

    fn find(&mut self, mut register: Virtual) -> Virtual {
        while self.leaders[register] != register {
            self.leaders[register] = self.leaders[self.leaders[register]];
            register = self.leaders[register];
        }
        register
    }

    /// Makes one variable of those of two registers, and returns it.
    fn join(
        &mut self,
        first: Virtual,
        second: Virtual,
        is_required: bool,
        intervals: &mut Intervals,
    ) -> Result<Virtual, Obstacle> {
        let mut long = self.find(first);
        let mut short = self.find(second);
        // A variable is bound to memory as a whole, which one cold value must not do to a hot one.
        let is_bound = |variable: Virtual| intervals.values[variable].is_memory_bound;
        if intervals.is_crowded && !is_required && is_bound(long) != is_bound(short) {
            return Err(Obstacle::MemoryBound);
        }
        if intervals.segments[long].len() < intervals.segments[short].len() {
            (long, short) = (short, long);
        }
        self.absorb(long, short, intervals).map(|()| long)
    }

    /// Adds the variable `short` to the variable `long`, which stays the leader.
    #[inline]
    fn absorb(
        &mut self,
        long: Virtual,
        short: Virtual,
        intervals: &mut Intervals,
    ) -> Result<(), Obstacle> {
        if long == short {
            return Ok(());
        }
        if self.classes[long].bank != self.classes[short].bank {
            return Err(Obstacle::Banks);
        }
        self.merger.merge(long, short, intervals)?;
        self.leaders[short] = long;
        intervals.values[long].is_memory_bound |= intervals.values[short].is_memory_bound;
        self.classes[long].bytes = self.classes[long].bytes.max(self.classes[short].bytes);
        Ok(())
    }
}
