//! Joins the intervals of registers that a phi, a tied operand or a copy connects, hottest first.
//!
//! The code stays in SSA form. Joined registers form a variable, named by its leader, whose
//! interval has the segments of them all. Registers that hold the same value, and so could overlap,
//! have already become one by copy propagation; any overlap that is left is a conflict. Each
//! connection is tried once, at a cost of at least the segments of the shorter interval, so after a
//! budget of steps only the phis of rigid entries, which must be joined, still are.

mod affinity;
mod merger;

use rcc_ir::IndexVec;

use self::affinity::{Affinity, Connection, Obstacle};
use self::merger::Merger;
use crate::Error;
use crate::analysis::{Intervals, Structure, Tie};
use crate::machine::{Class, Effects, MachineFunction, Register, Virtual};
use crate::target::Description;
use crate::trace::{count, trace};

const STEPS_PER_POINT: usize = 64;

#[derive(Default)]
pub struct Coalescer {
    leaders: IndexVec<Virtual, Virtual>,
    /// Of a leader: the widest among its registers.
    classes: IndexVec<Virtual, Class>,
    affinities: Vec<Affinity>,
    /// Sort keys, with a position in `affinities` in the low half.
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
        self.affinities
            .retain(|affinity| affinity.frequency.is_infinite());
        self.join_all(usize::MAX, intervals);
        Ok(())
    }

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
        self.collect(function, structure, intervals, descriptions);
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
            let Affinity {
                frequency,
                first,
                second,
                alternative,
                ..
            } = affinity;
            if self.merger.steps > budget && frequency.is_finite() {
                trace!(
                    COALESCER,
                    "{} more are kept: the budget is spent",
                    self.affinities.len() - position
                );
                break;
            }
            let is_commuted = alternative.is_some_and(|other| self.find(other) == self.find(first));
            let is_required = frequency.is_infinite();
            let mut outcome = self.join(
                first,
                alternative.filter(|_| is_commuted).unwrap_or(second),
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
            joins += usize::from(outcome.is_ok());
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
        /// Phis go first among equals: that settles which way an instruction in a loop should
        /// commute.
        const PHI_FACTOR: f32 = 1.01;
        // Joining a constant with one of its users would oblige the others to copy it.
        let is_shared_constant = |register: Virtual| {
            intervals.values[register].is_cheap && intervals.values[register].use_count > 1
        };
        self.affinities.clear();
        for &block in structure.order() {
            let phis = function.phis(block);
            let edges = if phis.is_empty() {
                &[]
            } else {
                structure.incoming(block)
            };
            let is_rigid = !phis.is_empty() && structure.has_rigid_entry(block);
            for &edge in edges {
                let is_critical =
                    edges.len() > 1 && function.blocks[edge.source].successors.len() > 1;
                let factor = if is_critical {
                    CRITICAL_FACTOR
                } else {
                    PHI_FACTOR
                };
                let frequency = if is_rigid {
                    f32::INFINITY
                } else {
                    structure.edge_frequency(function, edge) * factor
                };
                for (&first, &second) in phis.iter().zip(function.arguments(edge.edge(function))) {
                    let affinity = Affinity {
                        connection: Connection::Phi,
                        block,
                        frequency,
                        first,
                        second,
                        alternative: None,
                    };
                    if !intervals.values[second].is_undefined {
                        self.add(affinity, !is_critical && is_shared_constant(second));
                    }
                }
            }
            let frequency = structure.frequencies[block];
            for &instruction in function
                .code(block)
                .iter()
                .filter(|instruction| !instruction.has(Effects::FRAME_SETUP))
            {
                let tied = || {
                    Tie::of(function, instruction, descriptions)
                        .map(|tie| (tie.defined, tie.used, tie.alternative))
                };
                let copied = function
                    .as_copy(instruction)
                    .map(|(to, from)| (to, from, None));
                if let Some((to, from, alternative)) = copied.or_else(tied)
                    && let (Some(first), Some(second)) = (to.as_virtual(), from.as_virtual())
                {
                    let connection = if copied.is_some() {
                        Connection::Copy
                    } else {
                        Connection::Tie
                    };
                    let is_better_kept = alternative.is_none() && is_shared_constant(second);
                    let alternative = alternative.and_then(Register::as_virtual);
                    self.add(
                        Affinity {
                            connection,
                            block,
                            frequency,
                            first,
                            second,
                            alternative,
                        },
                        is_better_kept,
                    );
                } else if let Some((to, from, _)) = copied {
                    trace!(
                        COALESCER,
                        "COPY of %{} in bb.{}: kept as a hint, since its other side is a physical register",
                        to.as_virtual().or(from.as_virtual()).unwrap_or_default().0,
                        block.0
                    );
                }
            }
        }
    }

    #[inline]
    fn add(&mut self, affinity: Affinity, has_shared_constant: bool) {
        if has_shared_constant {
            trace!(
                COALESCER,
                "{affinity}: kept, since {}",
                Obstacle::SharedConstant
            );
        } else {
            self.affinities.push(affinity);
        }
    }

    fn find(&mut self, mut register: Virtual) -> Virtual {
        while self.leaders[register] != register {
            self.leaders[register] = self.leaders[self.leaders[register]];
            register = self.leaders[register];
        }
        register
    }

    /// Returns the variable of both.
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
