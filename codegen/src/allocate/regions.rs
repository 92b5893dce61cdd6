//! Splits a bundle into the region in which one free register serves it best, and the remainder.
//!
//! The bundle is cut into *stretches*: each use, and what lies between uses within a block. For a
//! given register, a stretch is blocked if the register is taken there. Two probabilities then flow
//! along the control-flow edges: that the value *arrives* at a stretch in the register, having
//! passed a use and nothing blocked since, and that it is *wanted*, reaching a use before anything
//! blocked. Holding the register over a stretch costs a reload whenever the value does not arrive
//! and saves one whenever it is wanted, so it pays where the two sum to more than 1.
//!
//! This one rule puts reloads after cold calls, at the borders of loops and before clusters of
//! uses. It is worked out for many registers at once, in a fixed number of sweeps, so a split is
//! linear in the blocks and uses of the bundle.

use rcc_ir::{BlockId, IndexVec, Span};

use super::bundles::{Access, Bundle, BundleId, Bundles, Problem, Stage, Use};
use super::greedy::SAVE_COST;
use super::lanes::{LANES, Lanes, Mask};
use crate::analysis::Range;
use crate::machine::{MachineFunction, Register, RegisterSet};

const SWEEPS: usize = 3;
/// A little over 1, so that rounding never decides and ties go to the shorter region.
const THRESHOLD: f32 = 1.01;
/// What a move gains by finding its operand in a register, as a share of a reload.
const MOVE_BENEFIT: f32 = 0.6;

#[derive(Clone, Copy, Default)]
struct Stretch {
    range: Range,
    block: BlockId,
    uses: Span,
    is_use: bool,
    /// How often control enters it.
    frequency: f32,
    /// What holding a register here saves, less a reload for each entry. Links pay that back.
    benefit: f32,
    /// How often it writes the variable.
    writes: f32,
    /// The shares of its entries that bring the value by a phi's move, and of its exits that take
    /// it by one.
    supply: f32,
    demand: f32,
    links: Span,
    free: RegisterSet,
    open: Mask,
    held: Mask,
    /// Its place among the active stretches, counted from 1. The others share place 0.
    rank: u32,
}

#[derive(Clone, Copy)]
struct Link {
    target: u32,
    frequency: f32,
}

#[derive(Default)]
pub(super) struct Regions {
    stretches: Vec<Stretch>,
    links: Vec<Link>,
    /// The stretch that begins each block. Entries from earlier splits are recognised by its range.
    heads: IndexVec<BlockId, u32>,
    candidates: Vec<Register>,
    inflows: Vec<Lanes>,
    arrives: Vec<Lanes>,
    wanted: Vec<Lanes>,
    masks: Vec<Mask>,
    /// The positions of the stretches that some register might hold.
    active: Vec<usize>,
    sweeps: usize,
}

impl Regions {
    /// The size of the last split.
    pub fn steps(&self) -> usize {
        self.stretches.len()
    }

    /// Adds the assigned region and the remainder to `bundles`, unless no region pays.
    pub fn split(
        &mut self,
        id: BundleId,
        bundles: &mut Bundles,
        function: &MachineFunction,
        problem: &Problem,
    ) -> bool {
        self.cut(id, bundles, function, problem);
        self.choose_candidates(id, bundles, problem);
        if self.candidates.is_empty() {
            return false;
        }
        self.link(function, problem);
        self.narrow();
        self.find_arrivals();
        self.find_wants();
        self.decide();
        let Some(lane) = self.best_lane(id, bundles) else {
            return false;
        };
        if let Some(region) =
            self.gather(id, bundles, Stage::Splittable, |held| held >> lane & 1 != 0)
        {
            bundles.assign(region, self.candidates[lane]);
        }
        self.gather(id, bundles, Stage::Remainder, |held| held >> lane & 1 == 0);
        true
    }

    fn cut(
        &mut self,
        id: BundleId,
        bundles: &Bundles,
        function: &MachineFunction,
        problem: &Problem,
    ) {
        let structure = problem.structure;
        let numbering = &problem.intervals.numbering;
        let can_remat = bundles.variables[bundles.all[id].variable].remat.is_some();
        let uses = &bundles.uses.items[..bundles.all[id].uses.end as usize];
        let mut next = bundles.all[id].uses.start as usize;
        self.stretches.clear();
        self.heads.raw.resize(function.blocks.len(), 0);
        for (block, mut rest) in bundles
            .ranges_of(id)
            .iter()
            .flat_map(|&range| numbering.by_block(range))
        {
            while rest.start < rest.end {
                let mut frequency = structure.frequencies[block];
                if rest.start == numbering.range(block).start {
                    self.heads[block] = self.stretches.len() as u32;
                    if structure.loops.headed_by(block).is_some() {
                        // The estimate for a loop is capped, so its edges need not add up to it.
                        frequency = structure
                            .incoming(block)
                            .iter()
                            .map(|&edge| structure.edge_frequency(function, edge))
                            .sum();
                    }
                }
                let mut stretch = Stretch {
                    range: rest,
                    block,
                    frequency,
                    benefit: -frequency,
                    ..Stretch::default()
                };
                let first = next;
                while let Some(used) = uses
                    .get(next)
                    .filter(|used| used.extent.start < stretch.range.end)
                {
                    if !used.access.contains(Access::ON_EDGE) {
                        stretch.is_use = used.extent.start == rest.start;
                        stretch.range.end = if stretch.is_use {
                            used.extent.end
                        } else {
                            used.extent.start
                        };
                        if !stretch.is_use {
                            break;
                        }
                    }
                    stretch.include(used, can_remat);
                    next += 1;
                }
                stretch.uses = Span::new(first, next);
                rest.start = stretch.range.end;
                self.stretches.push(stretch);
            }
        }
    }

    fn link(&mut self, function: &MachineFunction, problem: &Problem) {
        let numbering = &problem.intervals.numbering;
        self.links.clear();
        self.sweeps = 1;
        for position in 0..self.stretches.len() {
            let Stretch { range, block, .. } = self.stretches[position];
            let frequency = problem.structure.frequencies[block];
            let starts_at = |target: u32, point| {
                self.stretches
                    .get(target as usize)
                    .is_some_and(|next| next.range.start == point)
            };
            let first = self.links.len();
            if range.end == numbering.range(block).end {
                for edge in &function.blocks[block].successors {
                    let target = self.heads[edge.target];
                    if starts_at(target, numbering.range(edge.target).start) {
                        self.links.push(Link {
                            target,
                            frequency: frequency * edge.probability,
                        });
                        if target as usize <= position {
                            self.sweeps = SWEEPS;
                        }
                    }
                }
            } else if starts_at(position as u32 + 1, range.end) {
                self.links.push(Link {
                    target: position as u32 + 1,
                    frequency,
                });
            }
            self.stretches[position].links = Span::new(first, self.links.len());
        }
    }

    /// Picks the registers that are free most often, and notes where each is.
    fn choose_candidates(&mut self, id: BundleId, bundles: &Bundles, problem: &Problem) {
        let class = problem.coalescer.class(bundles.all[id].variable);
        let registers = problem.allocatable.of(class.bank);
        let find_free = |stretch: &mut Stretch, among: RegisterSet| {
            // Nothing can be moved on the way into a rigid entry, so a split variable is at home
            // there.
            let is_head =
                stretch.range.start == problem.intervals.numbering.range(stretch.block).start;
            if !(is_head & problem.structure.has_rigid_entry(stretch.block)) {
                stretch.free = bundles.occupancy.free(&[stretch.range], class, among);
            }
            stretch.free
        };
        let with_uses = self
            .stretches
            .iter_mut()
            .filter(|stretch| !stretch.uses.is_empty());
        let useful = with_uses.fold(RegisterSet::EMPTY, |useful, stretch| {
            let uses = bundles.uses.items[stretch.uses.range()].iter();
            let subsets = uses.map(|used| bundles.subsets.registers(used.subset));
            useful | find_free(stretch, subsets.fold(registers, |all, subset| all & subset))
        });
        self.stretches
            .iter_mut()
            .filter(|stretch| stretch.uses.is_empty())
            .for_each(|it| _ = find_free(it, useful));
        self.candidates.clear();
        self.candidates
            .extend(problem.allocatable.in_order(class.bank, useful));
        if self.candidates.len() > LANES {
            let mut blocked = [0.0f32; Register::UNITS];
            for stretch in &self.stretches {
                (useful - stretch.free)
                    .iter()
                    .for_each(|register| blocked[register.0 as usize] += stretch.frequency);
            }
            self.candidates
                .sort_by(|a, b| blocked[a.0 as usize].total_cmp(&blocked[b.0 as usize]));
            self.candidates.truncate(LANES);
        }
        let mut lanes = [0; Register::UNITS];
        self.candidates
            .iter()
            .enumerate()
            .for_each(|(lane, register)| lanes[register.0 as usize] = 1 << lane);
        let mut free = RegisterSet::EMPTY;
        let mut open = 0;
        for stretch in &mut self.stretches {
            open = (free ^ stretch.free)
                .iter()
                .fold(open, |open, changed| open ^ lanes[changed.0 as usize]);
            free = stretch.free;
            stretch.open = open;
        }
    }

    /// Closes the stretches that lead to no use, or follow none. Under pressure that is most of
    /// them.
    fn narrow(&mut self) {
        let seed = |stretch: &Stretch, share: f32| {
            if stretch.is_use || share > 0.0 {
                Mask::MAX
            } else {
                0
            }
        };
        self.masks.clear();
        self.masks.resize(self.stretches.len(), 0);
        for _ in 0..self.sweeps {
            for (position, stretch) in self.stretches.iter().enumerate().rev() {
                let links = self.links[stretch.links.range()].iter();
                self.masks[position] = stretch.open
                    & links.fold(seed(stretch, stretch.demand), |mask, link| {
                        mask | self.masks[link.target as usize]
                    });
            }
        }
        self.stretches
            .iter_mut()
            .zip(&mut self.masks)
            .for_each(|(stretch, mask)| stretch.open = std::mem::take(mask));
        for _ in 0..self.sweeps {
            for (position, stretch) in self
                .stretches
                .iter()
                .enumerate()
                .filter(|(_, stretch)| stretch.open != 0)
            {
                let leaves = stretch.open & (self.masks[position] | seed(stretch, stretch.supply));
                self.links[stretch.links.range()]
                    .iter()
                    .for_each(|link| self.masks[link.target as usize] |= leaves);
            }
        }
        self.active.clear();
        for (position, stretch) in self.stretches.iter_mut().enumerate() {
            stretch.open &= self.masks[position] | seed(stretch, stretch.supply);
            if stretch.open != 0 {
                self.active.push(position);
                stretch.rank = self.active.len() as u32;
            }
        }
        self.inflows.clear();
        self.wanted.clear();
        for lanes in [&mut self.inflows, &mut self.arrives, &mut self.wanted] {
            lanes.resize(self.active.len() + 1, Lanes::ZERO);
        }
    }

    /// Starts from the hope that the value comes round every loop in the register.
    fn find_arrivals(&mut self) {
        let rank = |link: &Link| self.stretches[link.target as usize].rank as usize;
        for &position in &self.active {
            let stretch = &self.stretches[position];
            for link in self.links[stretch.links.range()]
                .iter()
                .filter(|link| link.target as usize <= position)
            {
                self.inflows[rank(link)].add(&Lanes::of(stretch.open), link.frequency);
            }
        }
        for _ in 0..self.sweeps {
            for stretch in self
                .active
                .iter()
                .map(|&position| &self.stretches[position])
            {
                let mut leaves = Lanes::all(if stretch.is_use { 1.0 } else { stretch.supply });
                leaves.add(
                    &std::mem::replace(&mut self.inflows[stretch.rank as usize], Lanes::ZERO),
                    stretch.frequency.recip(),
                );
                leaves.limit(&Lanes::of(stretch.open));
                self.arrives[stretch.rank as usize] = leaves;
                for link in &self.links[stretch.links.range()] {
                    self.inflows[rank(link)].add(&leaves, link.frequency);
                }
            }
        }
    }

    fn find_wants(&mut self) {
        for _ in 0..self.sweeps {
            for stretch in self
                .active
                .iter()
                .rev()
                .map(|&position| &self.stretches[position])
            {
                let mut wanted = Lanes::all(if stretch.is_use { 1.0 } else { stretch.demand });
                for link in &self.links[stretch.links.range()] {
                    wanted.add(
                        &self.wanted[self.stretches[link.target as usize].rank as usize],
                        link.frequency / stretch.frequency,
                    );
                }
                wanted.limit(&Lanes::of(stretch.open));
                self.wanted[stretch.rank as usize] = wanted;
            }
        }
    }

    /// Applies the rule, then lets go of stretches that lead to nothing held and of uses that stand
    /// alone.
    fn decide(&mut self) {
        for &position in &self.active {
            let stretch = &mut self.stretches[position];
            let mut sum = self.arrives[stretch.rank as usize];
            sum.add(&self.wanted[stretch.rank as usize], 1.0);
            stretch.held = sum.above(THRESHOLD);
        }
        let connected = &mut self.masks;
        connected.fill(0);
        for &position in self.active.iter().rev() {
            let Stretch {
                links,
                is_use,
                demand,
                mut held,
                ..
            } = self.stretches[position];
            let links = &self.links[links.range()];
            let onward = links.iter().fold(0, |onward, link| {
                onward | self.stretches[link.target as usize].held
            });
            if !is_use && demand == 0.0 {
                held &= onward;
            }
            self.stretches[position].held = held;
            connected[position] |= onward;
            links
                .iter()
                .for_each(|link| connected[link.target as usize] |= held);
        }
        for &position in &self.active {
            if self.stretches[position].is_use {
                self.stretches[position].held &= connected[position];
            }
        }
    }

    fn best_lane(&self, id: BundleId, bundles: &Bundles) -> Option<usize> {
        /// A gain below this share of the bundle's cost is not worth another round.
        const LEAST_SHARE: f32 = 0.001;
        let [mut gains, mut stores_saved] = [Lanes::ZERO; 2];
        for stretch in self
            .active
            .iter()
            .map(|&position| &self.stretches[position])
        {
            let held = Lanes::of(stretch.held);
            gains.add(&held, stretch.benefit);
            stores_saved.add(&held, stretch.writes);
            for link in &self.links[stretch.links.range()] {
                let onward = self.stretches[link.target as usize].held;
                gains.add(&Lanes::of(stretch.held & onward), link.frequency);
                if stretch.held & !onward != 0 {
                    stores_saved.add(&Lanes::of(stretch.held & !onward), -link.frequency);
                }
            }
        }
        let hints = bundles.hints(id, RegisterSet::ALL);
        let mut best = None;
        let mut best_gain = bundles.all[id].cost * LEAST_SHARE;
        for (lane, &register) in self.candidates.iter().enumerate() {
            // The value is stored after each write or at each exit, whichever is rarer.
            let mut gain = gains.0[lane] + stores_saved.0[lane].max(0.0);
            gain -= if bundles.no_save_needed.contains(register) {
                0.0
            } else {
                SAVE_COST
            };
            if let Some((_, saved)) = hints
                .iter()
                .find(|(hint, _)| *hint == register && gain > 0.0)
            {
                gain += saved.min(gain) * 0.5;
            }
            if gain > best_gain * THRESHOLD {
                best = Some(lane);
                best_gain = gain;
            }
        }
        best
    }

    /// Makes a bundle of the chosen stretches, if they have any use.
    fn gather(
        &self,
        id: BundleId,
        bundles: &mut Bundles,
        stage: Stage,
        is_chosen: impl Fn(Mask) -> bool,
    ) -> Option<BundleId> {
        let Bundle {
            variable,
            generation,
            ..
        } = bundles.all[id];
        let first_range = bundles.ranges.len();
        let first_use = bundles.uses.items.len();
        for stretch in self
            .stretches
            .iter()
            .filter(|stretch| is_chosen(stretch.held))
        {
            bundles.extend(first_range, stretch.range);
            bundles.uses.items.extend_from_within(stretch.uses.range());
        }
        let ranges = Span::new(first_range, bundles.ranges.len());
        let uses = Span::new(first_use, bundles.uses.items.len());
        (!uses.is_empty()).then(|| bundles.add(variable, ranges, uses, stage, generation + 1))
    }
}

impl Stretch {
    fn include(&mut self, used: &Use, can_remat: bool) {
        let reads = used.access.contains(Access::READS);
        let is_on_edge = used.access.contains(Access::ON_EDGE);
        if reads {
            self.benefit += used.frequency
                * if used.access.contains(Access::NEEDS_REGISTER) {
                    1.0
                } else {
                    MOVE_BENEFIT
                };
        } else if !can_remat {
            // A definition fills the register without a reload.
            self.benefit += used.frequency;
        }
        if used.access.contains(Access::WRITES) && !can_remat {
            self.writes += used.frequency;
        }
        if is_on_edge {
            *(if reads {
                &mut self.demand
            } else {
                &mut self.supply
            }) += used.frequency / self.frequency;
        }
    }
}
